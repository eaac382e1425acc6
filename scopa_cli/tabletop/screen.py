"""Showing cards and reading answers. Nothing depends on colour, and all fits in 80 columns."""

import io
import sys
from collections.abc import Iterable, Mapping

from rich.console import Console
from rich.text import Text

from scopa_cli.terminal import printable
from scopa_env import Card, Move, ScopaError
from scopa_env.checks import check_choice
from scopa_env.narration import DECKS, FRENCH_SYMBOLS, card_name
from scopa_env.story import Sentence, by_rank, tell_choice

Piece = str | Text

_MARGIN = 7  # for the label beside a row of cards
_CARD_WIDTH = 7
_INKS = {
    "italian": ("#9a5b00", "#c00000", "#0040c0", "#00702a"),
    "french": ("#c00000", "#c00000", "#000000", "#000000"),
}
_SIGNS = {"italian": "◉Y†¡", "french": FRENCH_SYMBOLS}
_SUIT_WORDS = ("coin", "cup", "sword", "baton")
_TO_ASCII = str.maketrans("╭╮╰╯─│◉†¡", "++++-|O+!")


class Screen:
    def __init__(self, deck: str) -> None:
        self.deck = check_choice("deck", deck, DECKS)
        for stream in (sys.stdin, sys.stdout):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")
        self.console = Console(highlight=False, markup=False, emoji=False)
        self.is_interactive = sys.stdin.isatty() and sys.stdout.isatty()
        if deck == "french" and self.console.options.ascii_only:
            raise ScopaError("the French suit symbols need a terminal that shows UTF-8")

    def say(self, *pieces: Piece, style: str = "") -> None:
        self.console.print(Text.assemble(*pieces, style=style))

    def heading(self, title: str) -> None:
        self.say()
        self.console.rule(Text(title, "bold"), align="left", style="dim")

    def ask(self, prompt: str) -> str:
        """Raises EOFError when the input has ended."""
        answer = input(prompt).strip()
        if not self.is_interactive:
            self.say(printable(answer[:200]))
        return answer

    def card(self, card: Card) -> Text:
        return Text(card_name(card, self.deck), self._style(card))

    def cards(self, cards: Iterable[Card], between: str = " ") -> Text:
        return Text(between).join(map(self.card, by_rank(cards))) or Text("nothing")

    def sentence(self, pieces: Sentence) -> Text:
        return Text.assemble(
            *(each if isinstance(each, str) else self.card(each) for each in pieces)
        )

    def move(self, move: Move) -> Text:
        return self.sentence(tell_choice(move))

    def lay_out(self, label: str, cards: Iterable[Card], notes: Mapping[Card, str] = {}) -> None:
        """Cards as pictures, in as many rows as they need, each with any note under it."""
        ordered = by_rank(cards)
        if not ordered:
            self.say(f"{label:{_MARGIN}}(empty)\n")
        room = self.console.width - _MARGIN
        in_a_row = max(1, room // _CARD_WIDTH)
        gap = " " if len(ordered) * (_CARD_WIDTH + 1) <= room else ""
        for start in range(0, len(ordered), in_a_row):
            row = ordered[start : start + in_a_row]
            for number, lines in enumerate(zip(*map(self._picture, row), strict=True)):
                beside = label if number == 2 and not start else ""
                self.say(f"{beside:{_MARGIN}}", Text(gap).join(lines))
            under = gap.join(notes.get(card, "").center(_CARD_WIDTH) for card in row)
            self.say((" " * _MARGIN + under).rstrip(), style="dim")

    def _picture(self, card: Card) -> list[Text]:
        name = card_name(card, self.deck)
        foot = _SUIT_WORDS[card.suit] if self.deck == "italian" else name
        sign = _SIGNS[self.deck][card.suit]
        lines = ["╭─────╮", f"│{name:5}│", f"│{sign:^5}│", f"│{foot:>5}│", "╰─────╯"]
        if self.console.options.ascii_only:
            lines = [line.translate(_TO_ASCII) for line in lines]
        return [Text(line, self._style(card)) for line in lines]

    def _style(self, card: Card) -> str:
        # On paper of its own, a card reads on a dark terminal and on a light one.
        return f"{_INKS[self.deck][card.suit]} on #fffbe8"
