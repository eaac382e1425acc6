"""The work of `scopa replay`: which games, stepping through one, and where they go."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from rich.console import Console
from rich.text import Text

from scopa_agents.review import APPRAISER, Verdict, worst_moves
from scopa_agents.specs import parse_spec
from scopa_agents.stand_ins import stand_in_notes
from scopa_agents.viewer.formatting import describe_rules
from scopa_cli.output import printable
from scopa_cli.session import open_reviewer, seat_names, short_name
from scopa_cli.terminal.findings import Findings
from scopa_cli.terminal.screen import Commentary, Screen
from scopa_env import Game, Rules, ScopaError, records, to_position
from scopa_env.checks import show, unknown
from scopa_env.records import Record
from scopa_env.text import as_text, counted, side_names, tell_cost, tell_forfeit, tell_outcome

GAMES_ON_A_PAGE = 50
_NAMES_TO_SUGGEST = 100

Numbered = tuple[int, Record]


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
            told = screen.sentence(tell_cost(verdict.cost, verdict.preferred))
            screen.say(indent, Text("?? ", "bold red"), told)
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
            screen.say(printable(tell_forfeit(sides[forfeit.side], forfeit.reason)), style="bold")

    def _is_open(self, seat: int) -> bool:
        return self._seat in (None, seat)


@dataclass(frozen=True)
class Selection:
    file: Path
    game: int | None
    limit: int | None
    player: str | None
    seat: int | None
    skip_damaged: bool

    def games(self) -> Iterator[Numbered]:
        """At least one, with its number in the file. No more is read than is needed."""
        number = found = 0
        names: dict[str, None] = {}
        for number, record in enumerate(records.read(self.file, self.skip_damaged), start=1):
            if self.game not in (None, number):
                continue
            if len(names) < _NAMES_TO_SUGGEST:
                names |= dict.fromkeys(record.players)
            if self.seats(record):
                yield number, record
                found += 1
            if number == self.game or found == self.limit:
                break
        if not names:
            wanted = "" if self.game is None else f", so no game {self.game}"
            raise ScopaError(f"{self.file} holds {counted(number, 'game')}{wanted}")
        if self.player is not None and self.player not in names and not found:
            raise ScopaError(unknown("player", self.player, names))
        if not found:
            raise ScopaError(f"in no game does {self.player or 'anyone'} have seat {self.seat}")

    def seats(self, record: Record) -> list[int]:
        named = enumerate(record.players)
        return [at for at, name in named if self.player in (None, name) and self.seat in (None, at)]


class Replay(ExitStack):
    def __init__(
        self, screen: Screen, selection: Selection, agent: str | None, top: int, seed: int
    ) -> None:
        super().__init__()
        self._screen, self._selection, self._top = screen, selection, top
        self._findings = Findings(top)
        self._reviewer = None if agent is None else self.enter_context(open_reviewer(agent, seed))
        self._agent = agent or ""
        self._stand_ins: dict[Rules, tuple[str, ...]] = {}  # notes, for the rules met so far
        self._judge = "" if agent is None else short_name(parse_spec(agent).name)

    def show(self) -> None:
        """Each game in turn; but of many games under review, only what was found."""
        games: Iterator[Numbered] = self._selection.games()
        if self._reviewer is None:
            self._go_through(games)
            return
        first = list(islice(games, 2))
        if len(first) == 1:
            self._go_through(first)
        else:
            self._review_all(chain(first, games))
        self._findings.show(self._screen, self._judge)
        for note in self._stand_in_notes():
            self._screen.say(printable(note))
        if not self._reviewer.has_own_values:
            self._screen.say(f"\nThe better moves are {self._judge}'s, valued by {APPRAISER}.")
        if len(first) > 1 and self._findings.costliest:
            worst = self._findings.costliest[0].game
            self._screen.say(f"\nAdd --game {worst} to step through that game.")

    def as_json(self) -> str:
        self._review_all(self._selection.games())
        return json.dumps(self._findings.as_json() | {"notes": self._stand_in_notes()})

    def export(self, html: Path | None, gif: Path | None) -> None:
        most = 1 if html is None else self._selection.limit or GAMES_ON_A_PAGE
        games = list(islice(self._selection.games(), most))
        notes = [
            {index: self._note(verdict) for index, verdict in self._marks(*each).items()}
            for each in games
        ]
        if html is not None:
            from scopa_agents.viewer.page import write_viewer

            kept = [record for _, record in games]
            by_move = [
                [noted.get(index) for index in range(len(record.moves))]
                for record, noted in zip(kept, notes, strict=True)
            ]
            title = ". ".join([self._selection.file.name, *self._stand_in_notes()])
            numbers = [number for number, _ in games]
            write_viewer(html, kept, by_move, title, self._screen.deck, numbers)
            is_full = self._selection.limit is None and len(games) == GAMES_ON_A_PAGE
            more = " (the default --limit)" if is_full else ""
            self._screen.say(f"Wrote {counted(len(games), 'game')} to {printable(str(html))}{more}")
        if gif is not None:
            from scopa_env.drawing import save_gif

            save_gif(games[0][1], gif, self._selection.seat, self._screen.deck, notes[0])
            self._screen.say(f"Wrote game {games[0][0]} to {printable(str(gif))}")

    def _go_through(self, games: Iterable[Numbered]) -> None:
        for number, record in games:
            marks = self._marks(number, record)
            stepper = Stepper(self._screen, number, record, self._selection.seat, marks)
            if not self._screen.is_interactive:
                stepper.print_all()
                continue
            try:
                if not stepper.step():
                    return
            except (EOFError, KeyboardInterrupt):
                self._screen.say()
                return

    def _review_all(self, games: Iterable[Numbered]) -> None:
        """After Ctrl-C, what has been found so far is still reported."""
        with suppress(KeyboardInterrupt), Console(stderr=True).status("Reviewing") as status:
            for number, record in games:
                status.update(f"Reviewing game {number:,}; Ctrl-C reports on those before it")
                self._marks(number, record)

    def _marks(self, number: int, record: Record) -> dict[int, Verdict]:
        if self._reviewer is None:
            return {}
        verdicts = self._reviewer.review(record, self._selection.seats(record))
        if record.rules not in self._stand_ins:
            agents = [(self._judge, self._agent)]
            self._stand_ins[record.rules] = stand_in_notes(agents, record.rules)
        self._findings.add(number, record, verdicts)
        return {verdict.index: verdict for verdict in worst_moves(verdicts, self._top)}

    def _stand_in_notes(self) -> list[str]:
        return list(dict.fromkeys(chain(*self._stand_ins.values())))

    def _note(self, verdict: Verdict) -> str:
        return as_text(tell_cost(verdict.cost, verdict.preferred), self._screen.deck)
