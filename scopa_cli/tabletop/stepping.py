"""One recorded game: move by move at a terminal, or all at once into a pipe."""

from collections.abc import Mapping

from rich.text import Text

from scopa_agents.arena.wording import describe_rules
from scopa_agents.review import Verdict
from scopa_cli.tabletop.commentary import Commentary
from scopa_cli.tabletop.names import seat_names
from scopa_cli.tabletop.screen import Screen
from scopa_cli.terminal import printable
from scopa_env import Game, to_position
from scopa_env.checks import show
from scopa_env.narration import side_names
from scopa_env.records import Record
from scopa_env.story import tell_forfeit, tell_outcome


class Stepper:
    """`marks` holds the costly moves by index. With a `seat`, only that hand is open."""

    def __init__(
        self,
        screen: Screen,
        number: int,
        record: Record,
        seat: int | None,
        marks: Mapping[int, Verdict],
    ) -> None:
        self._screen, self._record, self._seat, self._marks = screen, record, seat, marks
        self._number = number
        self._names = seat_names(record.players)
        self._commentary = Commentary(screen, self._names)

    def print_all(self) -> None:
        self._introduce()
        screen, game = self._screen, self._record.game(0)
        for index in range(len(self._record.moves)):
            view = game.view()
            if not view.history:
                self._commentary.heading(game)
                self._commentary.opening(view)
            hand = Text("; hand ") + screen.cards(view.hand) if self._is_open(view.seat) else ""
            screen.say(f"{index + 1:3}. table ", screen.cards(view.table), hand)
            self._tell(game, index, indent=" " * 5)
        self._conclude(game)
        screen.say()

    def step(self) -> bool:
        """True if the person has gone on past the end, and False if they quit."""
        index, last = 0, len(self._record.moves)
        keys = "Enter next, b back, a number, e end, p position, "
        prompt = f"{keys}{'m next mark, ' if self._marks else ''}q quit> "
        self._show(index)
        while True:
            match answer := self._screen.ask(prompt).lower():
                case "" | "n" if index < last:
                    index += 1
                case "" | "n" | "q" | "quit":
                    return answer in ("", "n")
                case "b":
                    index = max(index - 1, 0)
                case "e":
                    index = last
                case "m" if self._marks:
                    later = [marked for marked in self._marks if marked > index]
                    index = min(later or self._marks)
                case "p":
                    print(to_position(self._record.game(index).view(self._seat)))
                    continue
                case _ if answer.isdecimal() and len(answer) < 9 and 1 <= int(answer) <= last:
                    index = int(answer) - 1
                case _:
                    self._screen.say(f"{show(answer)} is no command, and no move from 1 to {last}.")
                    continue
            self._show(index)

    def _show(self, index: int) -> None:
        screen, record = self._screen, self._record
        game = record.game(index)
        screen.console.clear()
        if index == 0:
            self._introduce()
        if index == len(record.moves):
            self._conclude(game)
            return
        view, move = game.view(), record.moves[index]
        self._commentary.heading(game, f"move {index + 1} of {len(record.moves)}")
        self._commentary.opening(view)
        self._commentary.standing(view)
        screen.lay_out("Table", view.table, dict.fromkeys(move.taken, "taken"))
        shown = view.seat if self._seat is None else self._seat
        screen.lay_out("Hand", game.view(shown).hand, {move.card: "played"})
        for seat in filter(self._is_open, range(record.rules.players)):
            if seat != shown:
                screen.say(f"Held by {self._names[seat]}: ", screen.cards(game.view(seat).hand))
        self._tell(game, index)

    def _tell(self, game: Game, index: int, indent: str = "") -> None:
        screen, rounds = self._screen, len(game.rounds)
        for line in self._commentary.play(game, self._record.moves[index]):
            screen.say(indent, line)
        if verdict := self._marks.get(index):
            cost = Text(f"?? cost {verdict.cost:.2f} points.", "bold red")
            screen.say(indent, cost, " Better: ", screen.move(verdict.preferred))
        if len(game.rounds) > rounds:
            self._commentary.score(game)

    def _introduce(self) -> None:
        rules = self._record.rules
        sides = " against ".join(side_names(self._names, rules))
        self._screen.say(f"Game {self._number}: {sides}", style="bold")
        self._screen.say(describe_rules(rules))

    def _conclude(self, game: Game) -> None:
        screen, forfeit = self._screen, self._record.forfeit
        sides = side_names(self._names, game.rules)
        screen.heading("The end")
        if game.over:
            screen.say(tell_outcome(game, sides), style="bold")
            return
        self._commentary.standing(game.view())
        screen.lay_out("Table", game.view().table)
        if self._is_open(game.seat):
            screen.lay_out("Hand", game.view().hand)
        if forfeit is None:
            screen.say(f"Left unfinished, with {self._names[game.seat]} to move.")
        else:
            screen.say(printable(tell_forfeit(forfeit, sides)), style="bold")

    def _is_open(self, seat: int) -> bool:
        return self._seat in (None, seat)
