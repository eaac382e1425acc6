"""Ways to set up and play games that several test files share."""

import contextlib
import random

import numpy as np
from hypothesis import strategies as st

from scopa_env import Card, Rules, ScopaError
from scopa_env.rules import resolve_rules

SWITCHES = (
    "single_first",
    "ace_takes_all",
    "ace_blocked_by_ace",
    "ace_sweep_scores",
    "last_sweep_scores",
    "primiera_needs_all_suits",
    "napola",
    "re_bello",
    "misere",
)
LATER_SWITCHES = ("opening_sweeps", "most_sevens", "fewest_cards")
DEALS = [
    {"players": players, "hand_size": hand, "table_size": table}
    for players in (2, 3, 4)
    for hand in range(1, 21)
    for table in range(11)
    if (40 - table) % (players * hand) == 0
]


def random_rules(rng, longest_target=12):
    """A mix of all fields. Half have a small deck."""
    rules = first_rules(rng, longest_target)
    later = {name: rng.random() < 0.5 for name in LATER_SWITCHES}
    is_small = rng.random() < 0.5
    while is_small:
        deck = {"suits": rng.randint(2, 4), "ranks": rng.randint(3, 10)}
        deal = {"hand_size": rng.randint(1, 6), "table_size": rng.randint(0, 10)}
        with contextlib.suppress(ScopaError):
            return resolve_rules(rules, **deck, **deal, **later)
    return resolve_rules(rules, **later)


def first_rules(rng, longest_target=12):
    """A mix of the fields of release 0.2.0. Stored feature sums depend on these very draws."""
    players = rng.choice([2, 3, 4])
    return Rules(
        **rng.choice([deal for deal in DEALS if deal["players"] == players]),
        teams=rng.choice([None, False, True]) if players == 4 else None,
        redeal=rng.choice(["four_of_a_kind", "three_kings", "never"]),
        capture=rng.choice(["match", "fifteen"]),
        target=rng.choice([None, rng.randint(1, longest_target)]),
        **{name: rng.random() < 0.5 for name in SWITCHES},
    )


any_rules = st.randoms(use_true_random=True).map(random_rules)
any_seed = st.integers(0, 2**64 - 1)


def cards(names):
    return [Card.parse(name) for name in names.split()]


def deck_from(names):
    """A deck that starts with the named cards; the others follow in card order."""
    first = cards(names)
    return first + [Card(card) for card in range(40) if card not in first]


def play_out(game, seed=0, moves=None):
    rng, count = random.Random(seed), 0
    while not game.over and count != moves:
        game.play(rng.choice(game.legal_moves()))
        count += 1
    return game


def legal_actions(env):
    return np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()


def is_over(env):
    return not env.agents or env.terminations[env.agent_selection]


def random_actions(masks, rng):
    return (rng.random(masks.shape) + masks).argmax(axis=1)
