"""The games that are open: a few are in memory with their agents, and the rest on the shelf."""

from contextlib import ExitStack
from itertools import count
from threading import Lock

from scopa_agents.arena.frames import Storyboard
from scopa_cli.browser.errors import TooManyGamesError
from scopa_cli.browser.menu import Menu
from scopa_cli.browser.shelf import Kept, Shelf
from scopa_cli.browser.sitting import Sitting
from scopa_cli.tabletop.session import Session
from scopa_env import Rules
from scopa_env.checks import check_seed
from scopa_env.records import Record

MOST_IN_MEMORY = 8
PERSON = "You"


class Hall(ExitStack):
    """With a `seed`, the first game is that of `scopa play --seed`, and each next one adds 1."""

    def __init__(self, menu: Menu, shelf: Shelf, seed: int | None = None) -> None:
        super().__init__()
        self.menu, self.shelf = menu, shelf
        self._seeds = None if seed is None else count(check_seed(seed))
        self._lock = Lock()
        self._sittings: dict[str, Sitting] = {}  # the least recently used first
        self.callback(self._close_all)
        _rehearse()

    def deal(self, rules: Rules, specs: list[str | None]) -> str:
        with self._lock:
            seed = check_seed(None) if self._seeds is None else next(self._seeds)
            record = Session.deal(rules, specs, PERSON, seed).record()
            return self.shelf.add(Kept(record, tuple(specs), seed))

    def open_record(self, record: Record) -> str:
        with self._lock:
            return self.shelf.add(Kept(record))

    def sitting(self, game: str) -> Sitting:
        with self._lock:
            if game in self._sittings and self._sittings[game].is_outdated():
                self._sittings.pop(game).close()
            if game not in self._sittings:
                self.shelf.read(game)  # an unknown game must not cost another its place
                self._make_room()
            sitting = self._sittings.pop(game, None) or Sitting(game, self.shelf, self.menu)
            self._sittings[game] = sitting
            return sitting

    def remove(self, game: str) -> None:
        with self._lock:
            if game in self._sittings:
                self._sittings.pop(game).close()
            self.shelf.remove(game)

    def _make_room(self) -> None:
        if len(self._sittings) < MOST_IN_MEMORY:
            return
        idle = [game for game, sitting in self._sittings.items() if sitting.is_idle()]
        if not idle:
            raise TooManyGamesError(f"agents are busy in {MOST_IN_MEMORY} games: try again soon")
        self._sittings.pop(idle[0]).close()

    def _close_all(self) -> None:
        with self._lock:
            while self._sittings:
                self._sittings.popitem()[1].close()


def _rehearse() -> None:
    """Load every kernel that a request needs. Later, it would wait while an agent compiles."""
    session = Session.deal(Rules(target=11), [None, "random"], PERSON, seed=0)
    board = Storyboard(session.game, session.names)
    while not session.game.over:
        board.play(session.game.view().legal_moves[0])
    session.record()
