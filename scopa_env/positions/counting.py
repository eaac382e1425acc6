"""How far a round has come, worked out from the cards that a position shows."""

import random
from dataclasses import dataclass

from scopa_env.errors import ScopaError
from scopa_env.moves import captures
from scopa_env.positions.possible import sides_of_plays
from scopa_env.positions.reading import Cards, Parts
from scopa_env.rules import Rules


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
