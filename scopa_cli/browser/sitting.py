"""One open game. Agents think in threads of their own, so a request never waits for one."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Lock, RLock, Thread
from typing import Any

from scopa_agents.arena.frames import Storyboard
from scopa_agents.arena.wording import describe_rules
from scopa_agents.outside.errors import HostError
from scopa_cli.browser import lessons
from scopa_cli.browser.compiling import is_compiling
from scopa_cli.browser.errors import NotNowError
from scopa_cli.browser.menu import Menu
from scopa_cli.browser.rulebook import rulebook
from scopa_cli.browser.shelf import Kept, Shelf
from scopa_cli.tabletop.session import Session
from scopa_env import Move, ScopaError, View
from scopa_env.records import Forfeit, Record

Json = dict[str, Any]

_WAIT_FOR_A_LESSON = 0.3
_WAIT_FOR_THE_MACHINE = 2.0


class Sitting:
    """Each move of a person's game is saved before any page hears of it."""

    def __init__(self, name: str, shelf: Shelf, menu: Menu) -> None:
        self._name, self._shelf = name, shelf
        self._stamp, kept = shelf.stamp(name), shelf.read(name)
        record = kept.record
        self._session = Session(record.game(0), record.players, kept.specs, kept.seed, True)
        self._session.forfeit = record.forfeit
        self._board = Storyboard(self._session.game, self._session.names, self._session.seat)
        for move in record.moves:
            self._board.play(move)
        # A spec runs code, so one from a file is loaded only if the command line has it too.
        self._absent = sorted({*filter(None, kept.specs)} - {*menu.agents.values()})
        self._lock = RLock()
        self._threads = 0
        self._is_closed = False
        self._unsaved = self._stalled = ""
        self._lessons: dict[tuple[str, str], Future[Json]] = {}
        self._adviser_locks: defaultdict[str, Lock] = defaultdict(Lock)
        self._let_agents_play()

    def state(self, since: int) -> Json:
        """The frames from `since` on, and the game as it stands."""
        with self._lock:
            session, board = self._session, self._board
            game = session.game
            now = board.ending(session.forfeit) if self._is_over else board.position()
            offered = game.view().legal_moves if self._is_persons_turn else ()
            return {
                "seating": board.seating() | {"players": session.players},
                "title": describe_rules(game.rules),
                "rulebook": rulebook(game.rules),
                "seat": session.seat,
                "since": min(since, len(board.frames)),
                "frames": board.frames[since:],
                "now": None if game.over else now,
                "at": board.moves,
                "moves": list(map(lessons.describe_move, offered)),
                "isOver": self._is_over,
                "isWatched": bool(session.specs) and session.seat is None,
                "isThinking": self._is_agents_turn,
                "isCompiling": is_compiling(),
                "trouble": self._unsaved or self._why_stopped(),
            }

    def play(self, at: int, move: Move) -> None:
        with self._lock:
            self._check_turn(at)
            self._play(move)
            self._let_agents_play()

    def give_up(self) -> None:
        with self._lock:
            seat = self._session.seat
            if seat is None or self._is_over or self._is_closed:
                raise NotNowError("there is no game of yours to give up here")
            self._forfeit(Forfeit(self._session.game.rules.side_of(seat), "gave up."))

    def record(self) -> Record:
        with self._lock:
            if not self._is_over:
                raise NotNowError("a record shows every card, so it comes once the game is over")
            return self._session.record()

    def lesson(self, kind: str, adviser: str, at: int) -> Json:
        """The lesson if it is ready. Asking again does not start it again."""
        with self._lock:
            if kind != "review":
                self._check_turn(at)
            elif not self._is_over:
                raise NotNowError("a game is reviewed once it is over")
            if (kind, adviser) not in self._lessons:
                future = self._lessons[kind, adviser] = Future()
                self._start(self._prepare, kind, adviser, self._session.game.view(), future)
            future = self._lessons[kind, adviser]
        if not wait([future], _WAIT_FOR_A_LESSON).done:
            return {"lesson": None, "isCompiling": is_compiling()}
        return {"lesson": future.result()}

    def is_idle(self) -> bool:
        with self._lock:
            return not self._threads and not self._unsaved

    def is_outdated(self) -> bool:
        """Whether another server, or the person, has changed or deleted the game's file."""
        with self._lock:
            return not self._unsaved and self._shelf.stamp(self._name) != self._stamp

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._dismiss_agents()

    @property
    def _is_over(self) -> bool:
        return self._session.is_over or not self._session.specs

    @property
    def _is_running(self) -> bool:
        return not (self._is_over or self._is_closed or self._absent)

    @property
    def _is_persons_turn(self) -> bool:
        return self._is_running and self._session.game.seat == self._session.seat

    @property
    def _is_agents_turn(self) -> bool:
        return self._is_running and not self._is_persons_turn

    def _why_stopped(self) -> str:
        if self._absent and not self._is_over:
            return f"to go on, start scopa serve again and name {' and '.join(self._absent)}"
        return self._stalled if self._is_agents_turn else ""

    def _check_turn(self, at: int) -> None:
        if at != self._board.moves:
            raise NotNowError("the game has moved on, perhaps in another tab")
        if not self._is_persons_turn:
            raise NotNowError(self._why_stopped() or "it is not your turn")

    def _play(self, move: Move) -> None:
        self._board.play(move)
        if self._session.seat is not None or self._is_over:
            self._save()

    def _forfeit(self, forfeit: Forfeit) -> None:
        self._session.forfeit = forfeit
        self._save()

    def _save(self) -> None:
        session = self._session
        self._lessons.clear()
        try:
            kept = Kept(session.record(), tuple(session.specs), session.seed)
            self._shelf.write(self._name, kept)
            self._stamp, self._unsaved = self._shelf.stamp(self._name), ""
        except ScopaError as error:
            self._unsaved = f"{error}. You can play on, but a restart would lose these moves"
        self._dismiss_agents()

    def _dismiss_agents(self) -> None:
        """End the processes of bots, once the game has no more use for them."""
        if not self._threads and (self._is_closed or self._is_over):
            self._session.close()

    def _start(self, work: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            try:
                work(*arguments)
            finally:
                with self._lock:
                    self._threads -= 1
                    self._dismiss_agents()

        with self._lock:
            self._threads += 1
        Thread(target=run, daemon=True).start()

    def _let_agents_play(self) -> None:
        if self._is_agents_turn:
            self._start(self._play_agents, self._session.game.view())

    def _play_agents(self, view: View) -> None:
        while True:
            answer: Move | Forfeit
            try:
                answer, self._stalled = self._session.agents_move(view), ""
            except HostError as error:  # no fault of the bot's, so it does not lose by it
                self._stalled = f"{error}. Trying again"
                time.sleep(_WAIT_FOR_THE_MACHINE)
                if self._is_running:
                    continue
                return
            except Exception as error:
                answer = Forfeit(view.side, str(_as_reason(error)))
            with self._lock:
                if not self._is_running or self.is_outdated():
                    return
                if isinstance(answer, Forfeit):
                    self._forfeit(answer)
                else:
                    self._play(answer)
                if not self._is_agents_turn:
                    return
                view = self._session.game.view()

    def _prepare(self, kind: str, adviser: str, view: View, future: Future[Json]) -> None:
        with self._adviser_locks[adviser]:
            try:
                if self._lessons.get((kind, adviser)) is not future:
                    raise NotNowError("the game has moved on")
                future.set_result(lessons.prepare(kind, self._session, adviser, view))
            except Exception as error:
                future.set_exception(_as_reason(error))


def _as_reason(error: Exception) -> ScopaError:
    if isinstance(error, ScopaError):
        return error
    logging.getLogger(__name__).error("an agent has failed", exc_info=error)
    return ScopaError(f"{type(error).__name__}: {error}")
