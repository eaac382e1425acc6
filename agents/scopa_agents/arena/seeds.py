"""From a match's one seed to those of its decks and of its players.

The engine's seed mixing can be run backwards, so the two families start from separate keys, and
only a cryptographic hash ties those to the seed. A player's seed then says nothing of the decks.
"""

import hashlib

import numpy as np

from scopa_env import Rules
from scopa_env.engine.rng import derive_many
from scopa_env.engine.state import Array

# Every language's generators take a seed of this size.
PLAYER_SEED_BITS = 31


def deck_seeds(seed: int, deals: range) -> Array:
    """The int64 seed [D] that fixes the decks of each deal."""
    seeds = np.empty(len(deals), np.int64)
    derive_many(_key(seed, "decks"), deals.start, seeds)
    return seeds


def game_seeds(seed: int, deals: range, sides: int, label: str, is_fresh: bool) -> Array:
    """The int64 seeds [D, sides] of each game's decks. No other game or pairing has fresh ones."""
    if not is_fresh:
        return deck_seeds(seed, deals)[:, None].repeat(sides, axis=1)
    seeds = np.empty(len(deals) * sides, np.int64)
    derive_many(_key(seed, "fresh decks", label), deals.start * sides, seeds)
    return seeds.reshape(len(deals), sides)


def player_seeds(seed: int, deals: range, rules: Rules, label: str = "") -> Array:
    """The seed [D, sides, players] of each seat, in each game of each deal.

    A tournament labels each pairing. If they all had the same seeds, a bot's luck would repeat
    against every opponent, and a seed would tell it which deal it had met before.
    """
    per_deal = rules.sides * rules.players
    seeds = np.empty(len(deals) * per_deal, np.int64)
    derive_many(_key(seed, "players", label), deals.start * per_deal, seeds)
    seeds &= (1 << PLAYER_SEED_BITS) - 1
    return seeds.reshape(len(deals), rules.sides, rules.players)


def _key(seed: int, purpose: str, label: str = "") -> int:
    text = f"{hex(seed)}{label}".encode()
    digest = hashlib.blake2b(text, digest_size=8, person=purpose.encode()).digest()
    return int.from_bytes(digest, "little", signed=True)
