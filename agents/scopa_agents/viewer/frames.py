"""A game as the frames that templates/table.js draws. All play is worked out here, none there.

A frame is a position and what happens next in it: a `card` is played, a `capture` goes to a pile,
or the round's `score` is read. A card is its number, and None while it lies face down.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from typing import Any, TypeAlias

from scopa_agents.viewer.formatting import shortened, without_folders
from scopa_env import Card, Game, Move, Round, View
from scopa_env.records import Forfeit
from scopa_env.text import (
    Capture,
    Play,
    Sentence,
    by_rank,
    cheer,
    dealer,
    final_view,
    opening_sweep,
    play,
    primes_of,
    score_lines,
    side_names,
    tell_deal,
    tell_forfeit,
    tell_move,
    tell_opening,
    tell_outcome,
    tell_pile,
    tell_rest,
    why_it_goes_on,
    why_swept,
)

Frame: TypeAlias = dict[str, Any]

LONGEST_LABEL = 16


class FrameBuilder:
    """Makes the moves of a game that has had none yet, and keeps the frames of each.

    With a `seat`, they hold only what that seat sees. Otherwise all hands are open.
    """

    def __init__(
        self, game: Game, names: Sequence[str], moves: Iterable[Move] = (), seat: int | None = None
    ) -> None:
        self.game, self.names, self.seat = game, list(names), seat
        self.sides = side_names(names, game.rules)
        self.frames: list[Frame] = []
        self.moves = 0
        self._laid: list[Card] = []
        self._open_round()
        for move in moves:
            self.play(move)

    def seating(self) -> dict[str, Any]:
        """What stays the same in all frames."""
        rules, labels = self.game.rules, shortened(self.names, LONGEST_LABEL)
        return {
            "names": self.names,
            "labels": labels,
            "sides": side_names(labels, rules),
            "near": self.seat or 0,
            "isOpen": self.seat is None,
            "handSize": rules.hand_size,
            "target": rules.target,
        }

    def play(self, move: Move) -> None:
        before, totals = self.position(), self.game.totals
        event = play(self.game, move)
        told = tell_move(move, self.names[event.seat])
        made = {"index": self.moves, "card": move.card, "note": event.why_no_scopa}
        self._add(before | made, told, event.capture)
        self.moves += 1
        # Cards stay where they were laid, so that the eye can follow them.
        self._laid = [card for card in self._laid if card not in move.taken]
        self._laid += [] if move.taken else [move.card]
        if event.ended:
            self._close_round(event.ended, event, totals)

    def position(self) -> Frame:
        """The game as it stands, with nothing happening."""
        game, view = self.game, self.game.view(self.seat)
        return {
            "round": len(game.rounds) + 1,
            "seat": game.seat,
            "dealer": dealer(view),
            "opening": "" if view.history else tell_deal(view, self.names),
            "hands": [
                by_rank(game.view(seat).hand) if self.seat in (None, seat) else [None] * count
                for seat, count in enumerate(view.hand_counts)
            ],
            "table": list(self._laid),
            "stock": view.stock,
            "sides": _standing(view, view.totals),
        }

    def ending(self, forfeit: Forfeit | None) -> Frame:
        """The last frame of a game that stops short of its last card."""
        text = "The record ends here."
        if forfeit:
            text = tell_forfeit(self.sides[forfeit.side], without_folders(forfeit.reason))
        return self.position() | {"text": [text]}

    def _add(self, frame: Frame, text: Sentence, capture: Capture | None) -> None:
        taken = {"capture": asdict(capture), "cheer": cheer(capture)} if capture else {}
        self.frames.append(frame | {"text": text} | taken)

    def _open_round(self) -> None:
        view = self.game.view(self.seat)
        if sweep := opening_sweep(view):
            self._laid = by_rank(sweep.cards)
            dealt = self.position() | {"seat": None, "sides": _standing(view, view.totals, sweep)}
            self._add(dealt | {"note": why_swept(view)}, tell_opening(view, self.names), sweep)
        self._laid = by_rank(view.table)

    def _close_round(self, ended: Round, last: Play, totals: Sequence[int]) -> None:
        game, view, rest = self.game, final_view(ended), last.rest
        cleared = {"round": len(game.rounds), "hands": [[]] * game.rules.players, "stock": 0}
        cleared["dealer"] = dealer(view)
        if rest:
            left = cleared | {"table": self._laid, "sides": _standing(view, totals, rest)}
            self._add(left, tell_rest(rest, self.sides), rest)
        text = f"Round {len(game.rounds)} is over."
        notes = why_swept(view), last.why_no_scopa, why_it_goes_on(game)
        scored = {
            "table": [],
            "sides": _standing(view, game.totals),
            "score": {
                "lines": [line._asdict() for line in score_lines(ended.score, game.rules)],
                "points": ended.score.points,
                "primes": [prime._asdict() for prime in primes_of(ended)],
                "notes": [note for note in notes if note],
            },
            "text": [tell_outcome(game, self.sides) if game.over else text],
        }
        self.frames.append(cleared | scored)
        if not game.over:
            self._open_round()


def _standing(
    view: View, totals: Sequence[int], pending: Capture | None = None
) -> list[dict[str, Any]]:
    """Each side's, less a capture that the view has already counted."""
    sides = []
    for side, (scope, total) in enumerate(zip(view.scope, totals, strict=True)):
        pile: Collection[Card] = view.piles[side]
        if pending and pending.side == side:
            pile, scope = set(pile) - set(pending.cards), scope - pending.scope
        tally = tell_pile(pile, scope, view.rules)
        sides.append({"pile": len(pile), "scope": scope, "total": total, "tally": tally})
    return sides
