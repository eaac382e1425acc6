"""The games that are open. Agents think in threads of their own, so no request waits for one."""

import logging
import time
import zlib
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import count
from threading import Lock, Thread

from scopa_agents.external.errors import HostError
from scopa_agents.viewer.formatting import rules_title, shortened
from scopa_agents.viewer.frames import LONGEST_LABEL, Frame, FrameBuilder
from scopa_cli.session import Session
from scopa_cli.web import hints
from scopa_cli.web.compiling import is_compiling
from scopa_cli.web.hints import Json
from scopa_cli.web.lobby import Lobby
from scopa_cli.web.storage import GameStore, NotNowError, SavedGame, TooManyGamesError
from scopa_env import Move, Rules, ScopaError, View, records
from scopa_env.checks import check_seed
from scopa_env.records import Forfeit, Record
from scopa_env.rulebook import rulebook

_WAIT_FOR_A_HINT = 0.3
_WAIT_FOR_THE_MACHINE = 2.0

MOST_IN_MEMORY = 8
PERSON = "You"


class LiveGame:
    """Each move is saved before any page hears of it."""

    def __init__(self, name: str, store: GameStore, lobby: Lobby) -> None:
        self._name, self._store = name, store
        self._stamp, saved = store.stamp(name), store.read(name)
        record = saved.record
        self._session = Session(record.game(0), record.players, saved.specs, saved.seed, True)
        self._session.forfeit = record.forfeit
        self._builder = FrameBuilder(
            self._session.game, self._session.names, record.moves, self._session.seat
        )
        # A spec runs code, so one from a file is loaded only if the command line has it too.
        self._absent = sorted({*filter(None, saved.specs)} - {*lobby.agents.values()})
        self._lock = self._session.lock
        self._threads = 0
        self._is_closed = self._is_saving_again = False
        self._unsaved = self._stalled = ""
        self._hints: dict[tuple[str, str], Future[Json]] = {}
        self._adviser_locks: defaultdict[str, Lock] = defaultdict(Lock)
        self._let_agents_play()

    def state(self, since: int, checksum: int, is_open: bool = False) -> Json:
        """The game as it stands, and its frames after those that the page has.

        The page has `since` frames. If their `checksum` is not ours, it is sent them all again.
        """
        with self._lock:
            self._save_again()
            session, builder = self._session, self._open_hands if is_open else self._builder
            if since > len(builder.frames) or checksum != _checksum(builder.frames[:since]):
                since = 0
            game = session.game
            now = builder.ending(session.forfeit) if self._is_over else builder.position()
            offered = game.view().legal_moves if self._is_persons_turn else ()
            return {
                "seating": builder.seating() | self._agents_names,
                "title": rules_title(game.rules),
                "rulebook": rulebook(game.rules),
                "seat": builder.seat,
                "since": since,
                "checksum": _checksum(builder.frames),
                "frames": builder.frames[since:],
                "now": None if game.over else now,
                "at": builder.moves,
                "moves": list(map(hints.describe_move, offered)),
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

    def hint(self, kind: str, adviser: str, at: int) -> Json:
        """The hint if it is ready. Asking again does not start it again."""
        with self._lock:
            if kind != "review":
                self._check_turn(at)
            elif not self._is_over:
                raise NotNowError("a game is reviewed once it is over")
            if (kind, adviser) not in self._hints:
                future = self._hints[kind, adviser] = Future()
                self._start(self._prepare, kind, adviser, self._session.game.view(), future)
            future = self._hints[kind, adviser]
        if not wait([future], _WAIT_FOR_A_HINT).done:
            return {"hint": None, "isCompiling": is_compiling()}
        with self._lock:
            if future.exception() and self._hints.get((kind, adviser)) is future:
                del self._hints[kind, adviser]  # so that asking again tries again
        return {"hint": future.result()}

    def is_idle(self) -> bool:
        with self._lock:
            return not self._threads  # an unsaved game has one, which keeps trying

    def is_outdated(self) -> bool:
        """Whether another server, or the person, has changed or deleted the game's file."""
        with self._lock:
            return self._store.stamp(self._name) != self._stamp

    def close(self) -> None:
        with self._lock:
            self._save_again()
            if self._unsaved and not self.is_outdated():
                line = records.dumps(self._session.record())
                logging.getLogger(__name__).error(
                    "A game could not be saved. Its record:\n%s", line
                )
            self._is_closed = True
            self._dismiss_agents()

    @cached_property
    def _agents_names(self) -> Json:
        """`agents` has the names of those that go by their place, such as Left."""
        session = self._session
        players = shortened(session.players, LONGEST_LABEL)
        by_place = session.seat is not None and len(players) > 2
        specs = session.specs if by_place else ()
        agents = [spec and name for name, spec in zip(players, specs, strict=False)]
        return {"players": players, "agents": agents}

    @cached_property
    def _open_hands(self) -> FrameBuilder:
        record = self.record()
        return FrameBuilder(record.game(0), self._session.names, record.moves)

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
        if at != self._builder.moves:
            raise NotNowError("the game has moved on, perhaps in another tab")
        if not self._is_persons_turn:
            raise NotNowError(self._why_stopped() or "it is not your turn")

    def _play(self, move: Move) -> None:
        self._builder.play(move)
        self._hints.clear()
        self._save()

    def _forfeit(self, forfeit: Forfeit) -> None:
        self._session.forfeit = forfeit
        self._hints.clear()
        self._save()

    def _save(self) -> None:
        """Refuses if another server has moved first. The next request then reads its game."""
        session = self._session
        saved = SavedGame(session.record(), tuple(session.specs), session.seed)
        try:
            self._stamp, self._unsaved = self._store.write(self._name, saved, self._stamp), ""
        except NotNowError:
            self._is_closed = True
            raise
        except ScopaError as error:
            self._unsaved = (
                f"{error}. It is saved as soon as it can be, so leave the server running"
            )
            if not self._is_saving_again:
                self._is_saving_again = True
                self._start(self._keep_saving)
        finally:
            self._dismiss_agents()

    def _save_again(self) -> None:
        if self._unsaved and not self._is_closed:
            with suppress(NotNowError):
                self._save()

    def _keep_saving(self) -> None:
        while self._is_saving_again:
            time.sleep(_WAIT_FOR_THE_MACHINE)
            with self._lock:
                self._save_again()
                self._is_saving_again = bool(self._unsaved) and not self._is_closed

    def _dismiss_agents(self) -> None:
        """End the processes of bots, once the game has no more use for them."""
        if not self._threads and (self._is_closed or self._is_over):
            self._session.close()

    def _start(self, work: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            try:
                with suppress(NotNowError):  # another server has taken the game on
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
                if not self._is_running:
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
                if self._hints.get((kind, adviser)) is not future:
                    raise NotNowError("the game has moved on")
                future.set_result(hints.prepare(kind, self._session, adviser, view))
            except Exception as error:
                future.set_exception(_as_reason(error))


def _checksum(frames: list[Frame]) -> int:
    return zlib.crc32(repr([frame["text"] for frame in frames]).encode())


def _as_reason(error: Exception) -> ScopaError:
    if isinstance(error, ScopaError):
        return error
    logging.getLogger(__name__).error("an agent has failed", exc_info=error)
    return ScopaError(f"{type(error).__name__}: {error}")


class GameRegistry(ExitStack):
    """With a `seed`, the first game is that of `scopa play --seed`, and each next one adds 1."""

    def __init__(self, lobby: Lobby, store: GameStore, seed: int | None = None) -> None:
        super().__init__()
        self.lobby, self.store = lobby, store
        self._seeds = None if seed is None else count(check_seed(seed))
        self._lock = Lock()
        self._live_games: dict[str, LiveGame] = {}  # the least recently used first
        self.callback(self._close_all)

    def deal(self, rules: Rules, specs: list[str | None]) -> str:
        with self._lock:
            seed = check_seed(None) if self._seeds is None else next(self._seeds)
            record = Session.deal(rules, specs, PERSON, seed).record()
            return self.store.add(SavedGame(record, tuple(specs), seed))

    def open_record(self, record: Record) -> str:
        with self._lock:
            return self.store.add(SavedGame(record))

    def live_game(self, game: str) -> LiveGame:
        with self._lock:
            if game in self._live_games and self._live_games[game].is_outdated():
                self._live_games.pop(game).close()
            if game not in self._live_games:
                self.store.read(game)  # an unknown game must not cost another its place
                self._make_room()
            live_game = self._live_games.pop(game, None) or LiveGame(game, self.store, self.lobby)
            self._live_games[game] = live_game
            return live_game

    def remove(self, game: str) -> None:
        with self._lock:
            self.store.remove(game)
            if game in self._live_games:
                self._live_games.pop(game).close()

    def _make_room(self) -> None:
        if len(self._live_games) < MOST_IN_MEMORY:
            return
        idle = [game for game, live_game in self._live_games.items() if live_game.is_idle()]
        if not idle:
            raise TooManyGamesError(f"agents are busy in {MOST_IN_MEMORY} games: try again soon")
        self._live_games.pop(idle[0]).close()

    def _close_all(self) -> None:
        with self._lock:
            while self._live_games:
                self._live_games.popitem()[1].close()
