"""From a view or a position's line to a game: lay out the cards, take back the moves, replay."""

import random
from dataclasses import dataclass, replace

from scopa_env.cards import Card, Move, encode_move, from_bits, spell, to_bits
from scopa_env.checks import check_seed, seed_bits, wrong_type
from scopa_env.engine import single
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.determinize import rebuild_deck, reveal
from scopa_env.engine.single import ROUND_ENDED
from scopa_env.engine.state import NOBODY, States
from scopa_env.errors import ScopaError
from scopa_env.game import Game
from scopa_env.moves import captures, refusal
from scopa_env.positions.notation import Cards, Parts, read_parts
from scopa_env.positions.reachable import check_possible, sides_of_plays
from scopa_env.rules import Rules, blank_states, deck_bits
from scopa_env.scoring import opening_scope
from scopa_env.view import View, state_of

_ATTEMPTS_AT_PILES = 300


def sample_game(view: View, seed: int | None = None) -> Game:
    """A game that gives this view, with the unseen cards dealt uniformly at random.

    It depends on the view and the seed alone. It has the totals of earlier rounds, not the rounds.
    """
    if not isinstance(view, View):
        raise wrong_type("view", "a View", view)
    state, seed = state_of(view), check_seed(seed)
    reveal(state, seed_bits(seed))
    return game_in(state, view.rules, seed)


def game_in(state: States, rules: Rules, seed: int) -> Game:
    """A game that goes on from a sound row of state, which holds these rules and this seed."""
    game = Game(rules, seed)
    game.raw_state[:] = state
    game.resume(game.raw_state)
    if state["plays"][0] == rules.plays_per_round:
        game.follow(ROUND_ENDED)
    return game


@dataclass(frozen=True)
class Progress:
    """What follows from the number of cards that have been played."""

    rules: Rules
    leader: int
    plays: int

    @property
    def to_move(self) -> int:
        return (self.leader + self.plays) % self.rules.players

    @property
    def stock(self) -> int:
        return self.rules.plays_per_round - self._dealt_to_hands

    @property
    def _dealt_to_hands(self) -> int:
        deal = self.rules.players * self.rules.hand_size
        return min((self.plays // deal + 1) * deal, self.rules.plays_per_round)

    def held(self, seat: int) -> int:
        to_come = range(self.plays, self._dealt_to_hands)
        return sum((self.leader + play) % self.rules.players == seat for play in to_come)

    def hands_given(self, parts: Parts) -> list[Cards | None]:
        owner = self.to_move if parts.seat is None else parts.seat
        seats = range(self.rules.players)
        return parts.hands or [parts.hand if seat == owner else None for seat in seats]

    def misfit(self, parts: Parts) -> str | None:
        """Why the hands, the stock or the moves cannot be those of this point in the round."""
        for seat, hand in enumerate(self.hands_given(parts)):
            if hand is not None and len(hand) != self.held(seat):
                return f"seat {seat} holds {self.held(seat)}, not {len(hand)}"
        if parts.stock_size not in (None, self.stock):
            return f"the stock holds {self.stock}, not {parts.stock_size}"
        if len(parts.moves) > self.plays:
            return f"there cannot be {len(parts.moves)} moves"
        return None


def progress_of(parts: Parts) -> Progress:
    """Each card that is played adds one to the cards on the table and in the piles."""
    parts.named_cards()
    rules = parts.rules
    captured = _count_captured(parts) if parts.piles is None else sum(map(len, parts.piles))
    progress = Progress(rules, parts.leader, len(parts.table) + captured - rules.table_size)
    shown = f"{len(parts.table)} cards on the table and {captured} captured"
    advice = " (list the captured cards in piles=, or write piles=?)" if parts.piles is None else ""
    if progress.plays < 0:
        raise ScopaError(f"{shown} are fewer than the {rules.table_size} dealt face up{advice}")
    if misfit := progress.misfit(parts):
        raise ScopaError(f"with {shown}, {progress.plays} have been played, so {misfit}{advice}")
    return progress


def _count_captured(parts: Parts) -> int:
    return len(parts.opening) + sum(1 + len(move.taken) for move in parts.moves if move.taken)


def captured_in_moves(parts: Parts, plays: int) -> list[Cards]:
    piles: list[Cards] = [[] for _ in range(parts.rules.sides)]
    piles[parts.dealers_side] += parts.opening
    sides = sides_of_plays(parts.rules, parts.leader, plays)[plays - len(parts.moves) :]
    for side, move in zip(sides, parts.moves, strict=True):
        if move.taken:
            piles[side] += [move.card, *move.taken]
    return piles


def draw_piles(parts: Parts, chance: random.Random, patience: float) -> list[Cards] | None:
    """Piles of random captures, or None if this try ran out of them.

    As `patience` runs from 0 to 1, the points of the round that fit are tried, earliest first.
    """
    rules = parts.rules
    fewest = len(parts.table) + _count_captured(parts) - rules.table_size
    points = (Progress(rules, parts.leader, plays) for plays in range(rules.plays_per_round))
    fitting = [
        point.plays
        for point in points
        if point.plays >= fewest and parts.seat in (None, point.to_move) and not point.misfit(parts)
    ]
    if not fitting:
        raise ScopaError("no point of a round has this hand, table and stock for the seat to move")
    plays = fitting[int(patience * len(fitting))]
    piles = captured_in_moves(parts, plays)
    taken = {*parts.named_cards(), *(card for pile in piles for card in pile)}
    free = [card for card in rules.cards if card not in taken]
    turns = sides_of_plays(rules, parts.leader, plays - len(parts.moves))
    missing = plays - fewest
    while missing:
        capture = _draw_capture(free, missing, rules, chance)
        if not capture or not turns:
            return None
        piles[turns.pop(chance.randrange(len(turns)))] += capture
        free = [card for card in free if card not in capture]
        missing -= len(capture)
    return piles


def _draw_capture(free: Cards, missing: int, rules: Rules, chance: random.Random) -> Cards:
    """The cards of one capture that leaves either nothing missing, or room for another."""
    for _ in range(30 if len(free) > 1 else 0):
        card, *table = chance.sample(free, min(len(free), 5))
        options = [each for each in captures(card, table, rules) if len(each) < missing]
        if options := [each for each in options if len(each) != missing - 2]:
            return [card, *chance.choice(options)]
    return []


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
    if game.raw_state["piles"].tolist() != now["piles"].tolist():
        raise ScopaError("the piles are not those that the moves leave")
    _begin_the_move(game, parts)
    return game


def _begin_the_move(game: Game, parts: Parts) -> None:
    """Make the choices by which the mover has narrowed its moves, which must leave two or more."""
    if parts.begun is None and not parts.skipped:
        return
    state = game.raw_state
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
