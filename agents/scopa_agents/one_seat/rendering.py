"""What the one-seat environments render."""

from collections.abc import Sequence

from scopa_env import Game
from scopa_env.checks import check_choice
from scopa_env.engine.state import Array
from scopa_env.errors import ScopaError
from scopa_env.options import Options
from scopa_env.rendering import check_render_seat, render_frame, render_text
from scopa_env.text import DECKS


class Renderer:
    """A `seat` of None shows every hand, and `"own"` what the caller sees."""

    def __init__(
        self,
        mode: str | None,
        modes: Sequence[str],
        seat: int | str | None,
        deck: str,
        options: Options,
    ) -> None:
        self.mode = check_choice("render_mode", mode, [None, *modes])
        if isinstance(seat, str) and seat == "default":
            seat = options.settings.render_seat
        self._seat = check_render_seat(seat, options.rules.players)
        self._deck = check_choice("render_deck", deck, DECKS)

    def render(self, game: Game, own_seat: int) -> str | Array | None:
        if self.mode is None:
            raise ScopaError("render() needs a render_mode, such as render_mode='rgb_array'")
        seat = own_seat if isinstance(self._seat, str) else self._seat
        if self.mode == "rgb_array":
            return render_frame(game, seat, self._deck)
        text = render_text(game, seat)
        if self.mode == "ansi":
            return text
        print(text, end="\n\n")
        return None
