"""From a position's line to a game: lay out the cards, take the known moves back, replay them."""

import random
from dataclasses import replace

from scopa_env.cards import Card, Move, encode_move, from_bits, spell, to_bits
from scopa_env.checks import check_seed, seed_bits
from scopa_env.engine import single
from scopa_env.engine.backwards import rebuild_deck
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.state import NOBODY, States
from scopa_env.errors import ScopaError
from scopa_env.game import Game
from scopa_env.moves import refusal
from scopa_env.positions.counting import Progress, captured_in_moves, draw_piles, progress_of
from scopa_env.positions.possible import check_possible, sides_of_plays
from scopa_env.positions.reading import Parts, read_parts
from scopa_env.positions.sampling import game_in
from scopa_env.rules import blank_states, deck_bits
from scopa_env.scoring import opening_scope
from scopa_env.view import View

_ATTEMPTS_AT_PILES = 300


def game_from_position(position: str, seed: int | None = None) -> Game:
    """The game that a line describes. `seed`, or the line's own, deals what the line leaves out."""
    return _set_up(read_parts(position), seed)


def view_from_position(position: str, seed: int | None = None) -> View:
    """The view of the line's `seat`, or of the seat to move. `seed` matters only for `piles=?`."""
    parts = read_parts(position)
    game = _set_up(parts, seed)
    seat = game.seat if parts.seat is None else parts.seat
    if parts.hands is not None and parts.hands[seat] is None:
        raise ScopaError(f"the view of seat {seat} needs its hand, which is given as ?")
    return game.view(seat)


def _set_up(parts: Parts, seed: int | None) -> Game:
    seed = check_seed(parts.seed if seed is None else seed)
    chance = random.Random(seed)
    if not parts.draws_piles:
        return _build(parts, seed, chance)
    cause = "the cards that are left make no such captures"
    for attempt in range(_ATTEMPTS_AT_PILES):
        if piles := draw_piles(parts, chance, patience=attempt / _ATTEMPTS_AT_PILES):
            try:
                return _build(replace(parts, piles=piles), seed, chance)
            except ScopaError as error:
                cause = str(error)
    raise ScopaError(f"no piles were found that fit this position: {cause}")


def _build(parts: Parts, seed: int, chance: random.Random) -> Game:
    progress = progress_of(parts)
    if parts.piles is None:
        parts = replace(parts, piles=captured_in_moves(parts, progress.plays))
    now = _lay_out(parts, progress, chance)
    now["seed"] = seed_bits(seed)
    start = _take_back(now, parts)
    now["opening"] = start["opening"] = _opening_sweep(start, parts)
    rebuild_deck(now)
    start["deck"] = now["deck"]
    _fill_in_the_past(start, parts)
    check_possible(start, parts.rules)
    game = game_in(start, parts.rules, seed)
    for move in parts.moves:
        game.play(move)
    if game.rounds and not game.over:
        raise ScopaError("the round is over and the game is not: give the next round's position")
    view = game.view()
    if parts.last_capturer not in (None, view.last_capturer):
        raise ScopaError(f"by the moves, side {view.last_capturer} captured last")
    if game._state["piles"].tolist() != now["piles"].tolist():
        raise ScopaError("the piles are not those that the moves leave")
    _begin_the_move(game, parts)
    return game


def _begin_the_move(game: Game, parts: Parts) -> None:
    """Make the choices by which the mover has narrowed its moves, which must leave two or more."""
    if parts.begun is None and not parts.skipped:
        return
    state = game._state
    if (begun := parts.begun) is not None:
        fitting = [
            move
            for move in game.legal_moves()
            if move.card == begun.card and set(begun.taken) <= set(move.taken)
        ]
        if len(fitting) < 2:
            raise ScopaError(f"begun={begun} does not leave the mover a choice of captures")
        state["pending"], state["picks"] = begun.card, to_bits(begun.taken)
    if len(game.legal_moves()) - parts.skipped < 2:
        raise ScopaError(f"skipped={parts.skipped} does not leave the mover a choice of moves")
    state["skipped"] = parts.skipped


def _lay_out(parts: Parts, progress: Progress, chance: random.Random) -> States:
    rules, named = parts.rules, parts.named_cards()
    hidden = [card for card in rules.cards if card not in named]
    chance.shuffle(hidden)
    state, dealt = blank_states(rules), rules.deck_size - progress.stock
    for seat, hand in enumerate(progress.hands_given(parts)):
        held = progress.held(seat)
        state["hands"][0, seat] = to_bits(hand or [hidden.pop() for _ in range(held)])
    state["deck"][0, dealt : rules.deck_size] = parts.stock or hidden
    state["table"] = to_bits(parts.table)
    state["piles"][0, : rules.sides] = [to_bits(pile) for pile in parts.piles or []]
    state["round"], state["leader"], state["seat"] = parts.round, parts.leader, progress.to_move
    state["plays"], state["dealt"] = progress.plays, dealt
    first_known = progress.plays - len(parts.moves)
    state["moves"][0, first_known : progress.plays] = [encode_move(move) for move in parts.moves]
    return state


def _take_back(now: States, parts: Parts) -> States:
    """The position before the known moves, without its scope, totals and last capturer."""
    rules, start = parts.rules, now.copy()
    state = start[0]
    if state["plays"] == rules.plays_per_round:
        if len(parts.moves) < rules.plays_per_round:
            raise ScopaError("every card has been played: that position needs all of the moves")
        captured = {card for move in parts.moves if move.taken for card in _cards_of(move)}
        captured |= set(parts.opening)
        state["table"] = deck_bits(rules) ^ to_bits(captured)
        state["piles"] &= to_bits(captured)
    for move in reversed(parts.moves):
        in_hands = int(state["dealt"]) - rules.table_size - int(state["plays"])
        if in_hands == rules.players * rules.hand_size:
            state["hands"] = 0
            state["dealt"] -= in_hands
        state["plays"] -= 1
        state["seat"] = seat = (int(state["seat"]) - 1) % rules.players
        state["hands"][seat] |= 1 << move.card
        side, cards = rules.side_of(seat), to_bits(_cards_of(move))
        if cards & ~int(state["piles"][side] if move.taken else state["table"]):
            place = f"in the pile of side {side}" if move.taken else "on the table"
            raise ScopaError(f"after the move {move}, {spell(_cards_of(move))} must be {place}")
        if move.taken:
            state["piles"][side] ^= cards
        state["table"] ^= to_bits(move.taken or [move.card])
    state["moves"] = NO_MOVE
    return start


def _opening_sweep(start: States, parts: Parts) -> int:
    """As the line gives it; or the dealer's pile, if that side has it before its first play."""
    if parts.opening or not parts.rules.opening_sweeps:
        return to_bits(parts.opening)
    has_played = start["plays"][0] >= parts.rules.sides
    return 0 if has_played else int(start["piles"][0, parts.dealers_side])


def _cards_of(move: Move) -> tuple[Card, ...]:
    return move.card, *move.taken


def _fill_in_the_past(start: States, parts: Parts) -> None:
    """Set what was scored before the known moves: all that is stated, less what they score."""
    opening = from_bits(start["opening"][0])
    start["scope"][0, parts.dealers_side] = opening_scope(opening)
    rules, after = parts.rules, start.copy()
    for move in parts.moves:
        if single.try_move(after, encode_move(move)) == single.REFUSED:
            raise refusal(after, move)
    for name, stated in (("scope", parts.scope), ("totals", parts.totals)):
        if stated is not None:
            start[name][0, : rules.sides] += stated - after[name][0, : rules.sides]
    sides = sides_of_plays(rules, parts.leader, int(start["plays"][0]))
    sides = [parts.dealers_side] * bool(opening) + sides
    latest = next((side for side in reversed(sides) if start["piles"][0, side]), NOBODY)
    if after["last_capturer"][0] == NOBODY and parts.last_capturer is not None:
        latest = parts.last_capturer
    start["last_capturer"] = latest
