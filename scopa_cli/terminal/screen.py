"""Showing a game and reading answers. Nothing depends on colour, and all fits in 80 columns."""

import io
import sys
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scopa_cli.output import printable
from scopa_env import Card, Game, Move, ScopaError, View
from scopa_env.checks import check_choice
from scopa_env.text import (
    DECKS,
    FRENCH_SYMBOLS,
    Capture,
    Sentence,
    by_rank,
    card_name,
    cheer,
    counted,
    opening_sweep,
    play,
    primes_of,
    primes_title,
    score_lines,
    side_names,
    tell_deal,
    tell_move,
    tell_opening,
    tell_pile,
    tell_rest,
    why_it_goes_on,
    why_swept,
)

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
        return self.sentence(tell_move(move))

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


class Commentary:
    def __init__(self, screen: Screen, names: Sequence[str]) -> None:
        self.screen, self.names = screen, names

    def play(self, game: Game, move: Move) -> list[Text]:
        """Make a move, and return what there is to say of it."""
        event = play(game, move)
        lines = [self._line(tell_move(move, self.names[event.seat]), event.capture)]
        if event.why_no_scopa:
            lines.append(Text(event.why_no_scopa, "dim"))
        if event.rest:
            sides = side_names(self.names, game.rules)
            lines.append(self._line(tell_rest(event.rest, sides)))
        return lines

    def opening(self, view: View) -> None:
        """If the round has just opened, tell who dealt, and of any sweep of the dealer's."""
        if not view.history:
            self.screen.say(tell_deal(view, self.names), style="dim")
        if sweep := opening_sweep(view):
            self.screen.say(self._line(tell_opening(view, self.names), sweep))
            self.screen.say(why_swept(view), style="dim")

    def heading(self, game: Game, extra: str = "") -> None:
        view, target = game.view(), game.rules.target
        parts = [f"Round {len(game.rounds) + 1} of a game to {target}"] if target else []
        parts += [extra] if extra else []
        parts.append(f"{view.stock} to deal" if view.stock else "last hand")
        self.screen.heading(", ".join(parts).capitalize())

    def standing(self, view: View) -> None:
        names = side_names(self.names, view.rules)
        width = max(map(len, names))
        for side, name in enumerate(names):
            parts = tell_pile(view.piles[side], view.scope[side], view.rules)
            points = f"{counted(view.totals[side], 'point'):>9}  " if view.rules.target else ""
            self.screen.say(f"{name:{width}}  {points}", Text(", ".join(parts), "dim"))

    def score(self, game: Game) -> None:
        """The round that has just ended, by category, with the cards that make each prime."""
        screen, rules, finished = self.screen, game.rules, game.rounds[-1]
        names = side_names(self.names, rules)
        screen.heading(f"Score of round {len(game.rounds)}" if rules.target else "Score")
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        table.add_column(no_wrap=True)
        for name in names:
            table.add_column(Text(name), justify="right", overflow="fold")
        for category, amounts, points in score_lines(finished.score, rules):
            cells = zip(amounts, points, strict=True)
            table.add_row(category, *(_cell(amount, won) for amount, won in cells))
        table.add_row("This round", *map(str, finished.score.points), style="bold")
        if rules.target:
            table.add_row(f"Game to {rules.target}", *map(str, game.totals), style="bold")
        screen.console.print(table)
        screen.say(f"\n{primes_title(rules)}:")
        for name, prime in zip(names, primes_of(finished), strict=True):
            terms = (
                screen.sentence([card, f" {value}" if value else ""]) for card, value in prime.terms
            )
            added = Text(" + ").join(terms) + (" " if prime.terms else "")
            screen.say(f"  {name:{max(map(len, names))}}  ", added, prime.summary)
        if why := why_it_goes_on(game):
            screen.say(why)

    def _line(self, sentence: Sentence, capture: Capture | None = None) -> Text:
        line = Text.assemble((str(sentence[0]), "bold"), self.screen.sentence(sentence[1:]))
        if shout := cheer(capture):
            line.append(f"  {shout.upper()}", "bold magenta")
        return line


def _cell(amount: str, points: int) -> Text:
    won = f"+{points}" if points else "-"
    return Text.assemble((amount, "dim"), (f"{won:>4}", "bold green" if points else "dim"))
