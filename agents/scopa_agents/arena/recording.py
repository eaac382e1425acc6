"""The arena's games as records."""

from collections.abc import Sequence

from scopa_agents.arena.playing import Outcomes
from scopa_env.cards import decode_move
from scopa_env.checks import public_seed
from scopa_env.records import Forfeit, Record


def record_of(outcomes: Outcomes, names: Sequence[str], deal: int, game: int) -> Record:
    """One game whose moves were kept, with each seat's seed, so that it can be played again."""
    rules, row = outcomes.rules, deal - outcomes.deals.start
    faults = (each for each in outcomes.faults if (each.deal, each.game) == (deal, game))
    fault = next(faults, None)
    return Record(
        rules,
        decks=[],
        moves=map(decode_move, fault.moves if fault else outcomes.moves[deal, game]),
        players=[names[seat % rules.sides != game] for seat in range(rules.players)],
        seed=public_seed(outcomes.decks[row, game]),
        forfeit=Forfeit(rules.side_of(fault.seat), fault.error.reason) if fault else None,
        metadata={"deal": deal, "game": game, "seeds": outcomes.seeds[row, game]},
    )
