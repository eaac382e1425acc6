"""The work of `scopa replay`: which games, what an agent makes of them, and where they go."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from rich.console import Console

from scopa_agents.review import APPRAISER, Reviewer, Verdict
from scopa_agents.specs import parse_spec
from scopa_cli.tabletop.blame import blaming
from scopa_cli.tabletop.findings import Findings, worst_moves
from scopa_cli.tabletop.names import short_name
from scopa_cli.tabletop.screen import Screen
from scopa_cli.tabletop.stepping import Stepper
from scopa_cli.terminal import printable
from scopa_env import ScopaError, records
from scopa_env.checks import unknown
from scopa_env.narration import counted
from scopa_env.records import Record

GAMES_ON_A_PAGE = 50
_NAMES_TO_SUGGEST = 100

Numbered = tuple[int, Record]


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
        self._reviewer = None if agent is None else self.enter_context(Reviewer(agent, seed))
        self._agent = agent or ""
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
        if not self._reviewer.has_own_values:
            self._screen.say(f"\nThe better moves are {self._judge}'s, valued by {APPRAISER}.")
        if len(first) > 1 and self._findings.costliest:
            worst = self._findings.costliest[0].game
            self._screen.say(f"\nAdd --game {worst} to step through that game.")

    def as_json(self) -> str:
        self._review_all(self._selection.games())
        return json.dumps(self._findings.as_json())

    def export(self, html: Path | None, gif: Path | None) -> None:
        most = 1 if html is None else self._selection.limit or GAMES_ON_A_PAGE
        games = list(islice(self._selection.games(), most))
        notes = [
            {index: self._note(verdict) for index, verdict in self._marks(*each).items()}
            for each in games
        ]
        if html is not None:
            from scopa_agents.arena.viewer import write_viewer

            kept = [record for _, record in games]
            by_move = [
                [noted.get(index) for index in range(len(record.moves))]
                for record, noted in zip(kept, notes, strict=True)
            ]
            write_viewer(html, kept, by_move, self._selection.file.name, self._screen.deck)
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
        with blaming(self._agent):
            verdicts = self._reviewer.review(record, self._selection.seats(record))
        self._findings.add(number, record, verdicts)
        return {verdict.index: verdict for verdict in worst_moves(verdicts, self._top)}

    def _note(self, verdict: Verdict) -> str:
        return (
            f"This cost {verdict.cost:.2f} points. Better: {self._screen.move(verdict.preferred)}"
        )
