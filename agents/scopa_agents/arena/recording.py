"""The arena's games as records."""

from collections.abc import Sequence

from scopa_agents.arena.playing import Outcomes
from scopa_agents.arena.seeds import deck_seeds, player_seeds
from scopa_env.cards import decode_move
from scopa_env.checks import public_seed
from scopa_env.records import Forfeit, Record


def record_of(outcomes: Outcomes, seed: int, names: Sequence[str], deal: int, game: int) -> Record:
    """One game whose moves were kept, with each seat's seed, so that it can be played again."""
    rules, deals = outcomes.rules, range(deal, deal + 1)
    faults = (each for each in outcomes.faults if (each.deal, each.game) == (deal, game))
    fault = next(faults, None)
    return Record(
        rules,
        decks=[],
        moves=map(decode_move, fault.moves if fault else outcomes.moves[deal, game]),
        players=[names[seat % rules.sides != game] for seat in range(rules.players)],
        seed=public_seed(deck_seeds(seed, deals)[0]),
        forfeit=Forfeit(rules.side_of(fault.seat), fault.error.reason) if fault else None,
        metadata={"deal": deal, "game": game, "seeds": player_seeds(seed, deals, rules)[0, game]},
    )
