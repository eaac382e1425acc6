"""What holds in every position that play can reach.

The check of the table also guards the kernels: a table that passes it, and every table that
follows from one, gives no hand more than MAX_MOVES moves.
"""

from scopa_env.cards import Card, from_bits, spell, to_bits
from scopa_env.engine import single
from scopa_env.engine.determinize import never_laid
from scopa_env.engine.state import NOBODY, States
from scopa_env.errors import ScopaError
from scopa_env.rules import Rules, blank_states, copy_states, resolve_rules
from scopa_env.scoring import opening_scope, side_ahead


def check_possible(game: States, rules: Rules) -> None:
    """Check a row whose cards are all there, in the right numbers, and whose round is not over."""
    _check_totals(game, rules)
    _check_opening(game, rules)
    for side in range(rules.sides):
        _check_pile(game, rules, side)
    _check_table(game, rules)


def sides_of_plays(rules: Rules, leader: int, plays: int) -> list[int]:
    return [(leader + play) % rules.sides for play in range(plays)]


def _sides_so_far(game: States, rules: Rules) -> list[int]:
    return sides_of_plays(rules, int(game["leader"][0]), int(game["plays"][0]))


def _check_totals(game: States, rules: Rules) -> None:
    totals = game["totals"][0, : rules.sides].tolist()
    if rules.target is None:
        if any(totals) or game["round"][0]:
            raise ScopaError("a single round is led by seat 0 and has no totals: add target=")
    elif min(totals) < 0:
        raise ScopaError("the totals are less than the last round alone has scored")
    elif game["round"][0] and not any(totals):
        raise ScopaError("after the first round, which seat 0 leads, someone has points in totals=")
    elif max(totals) >= rules.target and side_ahead(game) is not None:
        raise ScopaError(f"with totals of {totals} the game to {rules.target} has already ended")


def _dealers_side(game: States, rules: Rules) -> int:
    return (int(game["leader"][0]) - 1) % rules.sides


def _check_opening(game: States, rules: Rules) -> None:
    """Where the opening table is known, deal it again and see whether the dealer sweeps it."""
    opening, side = int(game["opening"][0]), _dealers_side(game, rules)
    if opening & ~int(game["piles"][0, side]):
        raise ScopaError(f"the opening sweep must be in the pile of side {side}, which dealt")
    dealt = copy_states(game)
    single.deal_again(dealt)
    if opening and dealt["opening"][0] != opening:
        raise ScopaError(
            f"{spell(from_bits(opening))} is no opening sweep: that takes capture=fifteen, "
            f"opening_sweeps=true, and {rules.table_size} cards that sum to 15 or 30"
        )
    if not game["plays"][0] and dealt["opening"][0] != opening:
        cards = spell(from_bits(dealt["opening"][0]))
        raise ScopaError(f"the dealer would have swept the opening table {cards}")
    if game["scope"][0, side] < opening_scope(from_bits(opening)):
        raise ScopaError(f"the scope of side {side} must count its opening sweep")


def _check_pile(game: States, rules: Rules, side: int) -> None:
    pile, scope = from_bits(game["piles"][0, side]), int(game["scope"][0, side])
    turns, opening = _sides_so_far(game, rules).count(side), from_bits(game["opening"][0])
    most_captures = min(len(pile) // 2, turns)
    if rules.opening_sweeps and rules.capture == "fifteen" and side == _dealers_side(game, rules):
        # A line need not name an opening sweep, which may be two scope from three kings.
        most_captures = min((len(pile) + 1) // 2, turns + (opening_scope(opening) or 2))
    if pile and not most_captures:
        raise ScopaError(f"side {side} cannot have captured {spell(pile)} by now")
    if not 0 <= scope <= most_captures:
        raise ScopaError(f"the scope of side {side} do not fit its captures")
    # The cards of one capture, the played one among them, sum to 15 or to twice its rank.
    total, step = sum(card.rank for card in pile), 15 if rules.capture == "fifteen" else 2
    if total % step and not (rules.ace_takes_all and any(card.rank == 1 for card in pile)):
        raise ScopaError(
            f"the ranks in the pile of side {side} sum to {total}, "
            f"but captures always sum to a multiple of {step}"
        )


def _check_table(game: States, rules: Rules) -> None:
    table, last = from_bits(game["table"][0]), int(game["last_capturer"][0])
    dealt_face_up = _never_laid(table, rules)
    if len(dealt_face_up) > (0 if game["scope"].any() else rules.table_size):
        cause = "after a scopa" if game["scope"].any() else f"with table_size={rules.table_size}"
        raise ScopaError(
            f"{spell(dealt_face_up)} cannot lie on the table together {cause}: "
            "whichever came last would have captured"
        )
    if game["piles"].any() if last == NOBODY else not game["piles"][0, last]:
        raise ScopaError("the side that captured last must be one with cards in its pile")
    latest_first = _sides_so_far(game, rules)[::-1]
    laid_since = latest_first.index(last) if last in latest_first else len(latest_first)
    if laid_since > len(table) - len(dealt_face_up):
        cause = "nothing has been captured" if last == NOBODY else f"side {last} captured last"
        raise ScopaError(f"{cause}, so more cards must have been laid on the table than it shows")
    sweeps_score = rules.ace_sweep_scores or not rules.ace_takes_all
    if last != NOBODY and len(table) == laid_since and sweeps_score and not game["scope"][0, last]:
        raise ScopaError(f"side {last} must have emptied the table: count its scopa in scope=")


def _never_laid(table: tuple[Card, ...], rules: Rules) -> tuple[Card, ...]:
    if rules.ace_blocked_by_ace:  # the ace that blocked another may have been captured since
        rules = resolve_rules(rules, ace_takes_all=False)
    return from_bits(never_laid(blank_states(rules), to_bits(table)))
