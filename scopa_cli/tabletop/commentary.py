"""Telling what happens in a game: the moves, the standing, and each round's score."""

from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from scopa_cli.tabletop.screen import Screen
from scopa_env import Game, Move, View, story
from scopa_env.narration import counted, score_lines, side_names


class Commentary:
    def __init__(self, screen: Screen, names: Sequence[str]) -> None:
        self.screen, self.names = screen, names

    def play(self, game: Game, move: Move) -> list[Text]:
        """Make a move, and return what there is to say of it."""
        event = story.play(game, move)
        lines = [self._line(story.tell_play(event, self.names), event.capture)]
        if event.rest:
            sides = side_names(self.names, game.rules)
            lines.append(self._line(story.tell_rest(event.rest, sides)))
        return lines

    def opening(self, view: View) -> None:
        """Tell of the dealer's sweep, if the round has just opened with one."""
        if sweep := story.opening_sweep(view):
            self.screen.say(self._line(story.tell_opening(view, self.names), sweep))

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
            parts = story.tell_pile(view.piles[side], view.scope[side], view.rules)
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
        screen.say(f"\n{story.primes_title(rules)}:")
        for name, prime in zip(names, story.primes_of(finished), strict=True):
            terms = (
                screen.sentence([card, f" {value}" if value else ""]) for card, value in prime.terms
            )
            added = Text(" + ").join(terms) + (" " if prime.terms else "")
            screen.say(f"  {name:{max(map(len, names))}}  ", added, prime.summary)

    def _line(self, sentence: story.Sentence, capture: story.Capture | None = None) -> Text:
        line = Text.assemble((str(sentence[0]), "bold"), self.screen.sentence(sentence[1:]))
        if cheer := story.cheer(capture):
            line.append(f"  {cheer.upper()}", "bold magenta")
        return line


def _cell(amount: str, points: int) -> Text:
    won = f"+{points}" if points else "-"
    return Text.assemble((amount, "dim"), (f"{won:>4}", "bold green" if points else "dim"))
