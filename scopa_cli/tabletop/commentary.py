"""Telling what happens in a game: the moves, the standing, and each round's score."""

from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from scopa_cli.tabletop.screen import Screen
from scopa_env import Card, Game, Move, View
from scopa_env.engine.scoring import PRIME_VALUES
from scopa_env.narration import counted, final_view, score_lines, side_names


class Commentary:
    def __init__(self, screen: Screen, names: Sequence[str]) -> None:
        self.screen, self.names = screen, names

    def play(self, game: Game, move: Move) -> list[Text]:
        """Make a move, and return what there is to say of it."""
        screen, before, rounds = self.screen, game.view(), len(game.rounds)
        game.play(move)
        round_ended = len(game.rounds) > rounds
        after = final_view(game.rounds[-1]) if round_ended else game.view()
        line = Text.assemble((self.names[before.seat], "bold"), " ")
        if move.taken:
            line += Text.assemble("took ", screen.cards(move.taken, " + "), " with ")
        line += Text("" if move.taken else "laid ") + screen.card(move.card)
        if after.scope != before.scope:
            line.append("  SCOPA!", "bold magenta")
        left = {*before.table, move.card} - {*move.taken, *([move.card] if move.taken else [])}
        if not (round_ended and left and after.last_capturer is not None):
            return [line]
        side = side_names(self.names, game.rules)[after.last_capturer]
        return [
            line,
            Text.assemble(f"{side} captured last, and took the rest: ", screen.cards(left)),
        ]

    def heading(self, game: Game, extra: str = "") -> None:
        view, target = game.view(), game.rules.target
        parts = [f"Round {len(game.rounds) + 1} of a game to {target}"] if target else []
        parts += [extra] if extra else []
        parts.append(f"{view.stock} to deal" if view.stock else "last hand")
        self.screen.heading(", ".join(parts).capitalize())

    def standing(self, view: View) -> None:
        names = side_names(self.names, view.rules)
        width = max(map(len, names))
        for side, (name, pile) in enumerate(zip(names, view.piles, strict=True)):
            parts = [counted(len(pile), "card"), counted(sum(c.suit == 0 for c in pile), "coin")]
            parts += ["settebello"] if Card.parse("7d") in pile else []
            parts += [counted(view.scope[side], "scopa", "scope")] if view.scope[side] else []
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
        screen.say("\nPrimes, from the best card of each suit:")
        piles = final_view(finished).piles
        for name, pile, prime in zip(names, piles, finished.score.primes, strict=True):
            screen.say(f"  {name:{max(map(len, names))}}  ", self._prime(pile, prime))

    def outcome(self, game: Game) -> str:
        if game.winner is None:
            return f"A tie, {' to '.join(map(str, game.totals))}."
        others = [total for side, total in enumerate(game.totals) if side != game.winner]
        points = " to ".join(map(str, [game.totals[game.winner], *others]))
        note = " (fewest points wins)" if game.rules.misere else ""
        return f"{side_names(self.names, game.rules)[game.winner]} won, {points}{note}."

    def _prime(self, pile: Sequence[Card], prime: int | None) -> Text:
        if prime is None:
            return Text("no prime: a suit is missing" if pile else "no prime: no cards")
        suits = ([card for card in pile if card.suit == suit] for suit in range(4))
        best = [max(cards, key=_prime_value) for cards in suits if cards]
        terms = (Text.assemble(self.screen.card(card), f" {_prime_value(card)}") for card in best)
        return Text(" + ").join(terms) + Text(f" = {prime}")


def _prime_value(card: Card) -> int:
    return int(PRIME_VALUES[card.rank - 1])


def _cell(amount: str, points: int) -> Text:
    won = f"+{points}" if points else "-"
    return Text.assemble((amount, "dim"), (f"{won:>4}", "bold green" if points else "dim"))
