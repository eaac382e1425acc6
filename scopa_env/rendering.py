"""What an environment's `render()` gives."""

from typing import Any

import gymnasium
import numpy as np

from scopa_env.cards import Card, Move, from_bits, spell
from scopa_env.checks import check_choice, check_int, show
from scopa_env.engine.cards import NO_CARD
from scopa_env.engine.state import Array
from scopa_env.errors import ScopaError
from scopa_env.game import Game
from scopa_env.options import Options
from scopa_env.text import DECKS, as_text, card_name, tell_move, tell_opening

OWN_SEAT = "own"
RENDER_ARGUMENTS = ["render_mode", "render_seat", "render_deck"]


class Renders:
    """An environment's three render options. A `render_seat` of None shows every hand."""

    metadata: dict[str, Any]
    options: Options
    render_mode: str | None

    def _set_rendering(
        self, mode: str | None, seat: int | str | None, deck: str, players: int
    ) -> None:
        self.render_mode = check_choice("render_mode", mode, [None, *self.metadata["render_modes"]])
        if isinstance(seat, str) and seat != OWN_SEAT:
            raise ScopaError(
                f"render_seat must be a seat's number, 'own' or None, not {show(seat)}"
            )
        if not isinstance(seat, str | None):
            seat = check_int("render_seat", seat, 0, players - 1)
        self.render_seat, self.render_deck = seat, check_choice("render_deck", deck, DECKS)

    def _render_arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in RENDER_ARGUMENTS}

    def _warn_of_no_mode(self) -> None:
        """Gymnasium's and PettingZoo's own environments only warn, and scripts rely on that."""
        gymnasium.logger.warn("render() needs a render_mode, such as render_mode='rgb_array'")

    def _render(self, game: Game, own_seat: int) -> str | Array | None:
        if self.render_mode is None:
            self._warn_of_no_mode()
            return None
        seat = own_seat if isinstance(self.render_seat, str) else self.render_seat
        if self.render_mode == "rgb_array":
            return render_frame(game, seat, self.render_deck)
        text = render_text(game, seat, self.options.settings.renders_notation)
        if self.render_mode == "ansi":
            return text
        print(text, end="\n\n")
        return None


def render_text(game: Game, seat: int | None, in_notation: bool = False) -> str:
    text = _describe(game, seat, in_notation)
    if _was_forfeited(game):
        return text.rpartition("\n")[0] + f"\nSeat {game.seat} forfeits"
    if begun := _move_begun(game, seat):
        picks = spell(begun.taken) or "nothing yet"
        text += f"\nChoosing a capture for {begun.card}: picked {picks}"
    return text


def render_frame(game: Game, seat: int | None, deck: str) -> Array:
    """[height, width, 3] uint8."""
    from scopa_env.drawing import draw_table  # loads Pillow and matplotlib

    begun, caption = _move_begun(game, seat), None
    if _was_forfeited(game):
        caption = f"Seat {game.seat} forfeits"
    elif begun:
        caption = f"Seat {game.seat} is choosing a capture for {card_name(begun.card, deck)}"
    shown = game if seat is None else game.view(seat)
    return np.array(draw_table(shown, deck, move=begun, caption=caption))


def _describe(game: Game, viewer: int | None, in_notation: bool) -> str:
    """The whole table with every hand open, or only the viewer's."""
    rules, view = game.rules, game.view()
    target = f" to {rules.target}" if rules.target else ""
    lines = [
        f"Round {len(game.rounds) + (not game.over)}{target}, {view.stock} cards in the stock",
        f"  table   {spell(view.table) or '-'}",
    ]
    for seat in range(rules.players):
        marker = ">" if seat == view.to_move else " "
        cards = game.view(seat).hand
        hand = spell(cards) if viewer in (None, seat) else " ".join("?" * len(cards))
        lines.append(f"{marker} seat {seat}  {hand or '-'}")
    for side, pile in enumerate(view.piles):
        lines.append(
            f"  side {side}  cards {len(pile)}, scope {view.scope[side]}, total {view.totals[side]}"
        )
    if view.history:
        mover, move = view.history[-1]
        told = as_text(tell_move(move, f"seat {mover}"))
        lines.append("Last move: " + (f"seat {mover} played {move}" if in_notation else told))
    elif view.opening_sweep:
        names = [f"Seat {seat}" for seat in range(rules.players)]
        lines.append(as_text(tell_opening(view, names)))
    if game.over:
        lines.append("A tie" if game.winner is None else f"Side {game.winner} wins")
    return "\n".join(lines)


def _was_forfeited(game: Game) -> bool:
    return game.over and any(game.view().hand_counts)


def _move_begun(game: Game, seat: int | None) -> Move | None:
    state = game.raw_state[0]
    if state["pending"] == NO_CARD or seat not in (None, game.seat):
        return None
    return Move(Card(state["pending"]), from_bits(state["picks"]))
