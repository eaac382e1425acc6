"""An agent whose moves come from another process, by the protocol of docs/bot-protocol.md."""

import base64
import json
import math
import pickle
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field

from scopa_agents.agent import check_answer
from scopa_agents.external.errors import (
    BotError,
    HostError,
    shortage_behind,
    shortage_behind_failure,
)
from scopa_agents.external.process import Channel, child_environment, python_command
from scopa_agents.external.program import Program, program_for
from scopa_agents.specs import Spec
from scopa_env import IllegalMove, Move, Rules, ScopaError, View
from scopa_env.checks import show
from scopa_env.pickling import PICKLE_VERSION, Picklable
from scopa_env.rules import protocol_fields
from scopa_env.settings import validate_fields

PROTOCOL_VERSION = 1

Seconds = Annotated[float, Field(gt=0, le=1_000_000)]

# Our host for Python bots may have to compile, on a busy machine.
HOST_START_SECONDS = 600
MOST_TURNS = 2000

Result = TypeVar("Result")


def view_as_json(view: View) -> dict[str, Any]:
    swept = {"opening_sweep": _names(view.opening_sweep)} if view.rules.opening_sweeps else {}
    return {
        "rules": rules_as_json(view.rules),
        "seat": view.seat,
        "side": view.side,
        "leader": view.leader,
        "hand": _names(view.hand),
        "table": _names(view.table),
        "unseen": _names(view.unseen),
        "piles": [_names(pile) for pile in view.piles],
        "scope": view.scope,
        "totals": view.totals,
        "hand_counts": view.hand_counts,
        "stock": view.stock,
        "last_capturer": view.last_capturer,
        "history": [(seat, _name(move)) for seat, move in view.history],
        "legal_moves": _names(view.legal_moves),
        **swept,
    }


rules_as_json = cache(protocol_fields)
_name = cache(str)


def _names(items: Iterable[object]) -> list[str]:
    return list(map(_name, items))


@cache
def rules_from_json(items: tuple[tuple[str, Any], ...]) -> Rules:
    return Rules(**dict(items))


def read_answer(line: bytes, key: str) -> Any:
    """The value under `key` in a bot's line."""
    text = line.decode(errors="replace").strip().removeprefix("\ufeff")
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        hint = "standard output is for answers; print anything else to standard error"
        raise BotError("answer", f"answered {show(text)}, which is not JSON ({hint})") from None
    if isinstance(answer, dict) and isinstance(answer.get("error"), str):
        kind = "answer" if answer.get("kind") == "answer" else "crash"
        raise BotError(kind, answer["error"], str(answer.get("detail", "")))
    if not isinstance(answer, dict) or key not in answer:
        raise BotError("answer", f'answered {show(text)}, not an object with the key "{key}"')
    return answer[key]


def read_move(written: object) -> Move:
    if not isinstance(written, str):
        raise BotError("answer", f'its move must be text such as "7dx3c+4s", not {show(written)}')
    try:
        return _parse_move(written) if len(written) < 100 else Move.parse(written)
    except ScopaError as error:
        raise BotError("answer", f"answered a move that cannot be read: {error}") from None


_parse_move = cache(Move.parse)


@dataclass(frozen=True)
class Limits(Picklable):
    """Seconds of wall-clock time: for a move, for one seat's moves in a game, and to start."""

    move_time: Seconds = 60.0
    game_time: Seconds | None = None
    start_time: Seconds = 60.0

    def __post_init__(self) -> None:
        validate_fields(self)


class ProcessAgent(Picklable):
    """Starts its process when first needed, and again after a failure, which is a `BotError`.

    What the machine is to blame for is a `HostError`. A copy has a process of its own. In a
    `quiet` one, what the bot prints is kept for the error instead of shown, and the error does
    not repeat the bot's name.
    """

    def __init__(self, program: Program, limits: Limits | None = None, quiet: bool = False) -> None:
        self.program, self.limits, self.quiet = program, limits or Limits(), quiet
        self._channel: Channel | None = None
        self._seed = 0
        self._clock = math.inf
        self._start_seconds = 0.0
        self._turns: deque[View] = deque(maxlen=MOST_TURNS)  # of this game
        self._was_killed = False  # in this game
        self.has_read_files = False  # set by each start, for whoever watches them

    def start(self) -> None:
        """Have the process running and ready."""
        if not self._channel:
            self._attempt(self._start)

    def reset(self, seed: int) -> None:
        self._seed = int(seed) % 2**31
        self._clock = self.limits.game_time or math.inf
        self._turns.clear()
        self._was_killed = False
        if self._channel:
            self._channel.take_output()
            # What the last game left behind is no fault of this one, so it gets a new process.
            with suppress(BotError):
                return self._attempt(self._begin_game)
        self._was_killed = False
        return self._attempt(self._begin_game)

    def act(self, view: View) -> Move:
        if not self._channel:
            self.reset(self._seed)
        return self._attempt(lambda: self._move(view))

    def has_values(self) -> bool:
        """Whether it is a Python agent with `move_values`. Finding out starts its process."""
        if self.program.command:
            return False
        self.start()
        asking = {"type": "has_values"}, "has_values", self.limits.move_time, "took too long"
        return bool(self._attempt(lambda: self._ask(*asking)))

    def ask_for_values(self, view: View, seed: int) -> dict[Move, float]:
        """Such an agent's `move_values`, after a reset with `seed`."""
        seconds = self.limits.move_time
        message = {"type": "values", "seed": seed % 2**31, "state": view._bytes.hex()}
        message["rules"] = rules_as_json(view.rules)

        def ask() -> Any:
            if not self._channel:
                self._start()
            return self._ask(message, "values", seconds, f"took over {seconds:g} s for a move")

        return dict(zip(view.legal_moves, self._attempt(ask), strict=True))

    def close(self) -> None:
        if self._channel:
            self._channel.close()
            self._channel = None

    def memory(self) -> int:
        """The bytes that the process holds."""
        return self._channel.memory() if self._channel else 0

    def __getstate__(self) -> Any:
        arguments = {"program": self.program, "limits": self.limits, "quiet": self.quiet}
        return PICKLE_VERSION, arguments, {"_seed": self._seed}

    def _attempt(self, step: Callable[[], Result]) -> Result:
        """A bot that was killed is started again once a game, since the system may have done it.

        It goes on from the same position, so it cannot escape a bad game that way.
        """
        try:
            return step()
        except BaseException as error:
            tries_again = self._channel and self._channel.was_killed() and not self._was_killed
            failure = self._failed(error)
            if not (tries_again and isinstance(failure, BotError)):
                raise failure from None
        self._was_killed = True
        return self._attempt(step)

    def _start(self) -> None:
        command, environment = list(self.program.command), child_environment()
        if not command:
            command, environment = python_command("scopa_agents.bot_host")
        self._channel = Channel(command, self.program.folder, environment, not self.quiet)
        self.has_read_files = True
        hello: dict[str, Any] = {"type": "hello", "protocol": PROTOCOL_VERSION}
        if not self.program.command:
            self._await_host(self._channel)
            hello["agent"] = base64.b64encode(pickle.dumps(self.program.agent)).decode()
        seconds = self.limits.start_time
        version = self._ask(hello, "protocol", seconds, f"took over {seconds:g} s to start")
        self._start_seconds = self._channel.seconds
        if version != PROTOCOL_VERSION:
            wanted = f"this release speaks {PROTOCOL_VERSION}"
            raise BotError("answer", f"speaks protocol {show(version)}, and {wanted}")

    def _await_host(self, channel: Channel) -> None:
        """None of the bot's code has run yet, so nothing that goes wrong here is its fault."""
        try:
            self._ask({"type": "warm_up"}, "ready", HOST_START_SECONDS, "took too long")
        except BotError as error:
            last_words = channel.take_output().strip().rpartition("\n")[2]
            cause = f"{error.reason}: {last_words}".removesuffix(": ")
            raise HostError(
                f"Python could not start for {self.program.name} ({cause}); "
                "the machine may be out of memory or processes"
            ) from None

    def _begin_game(self) -> None:
        """A new process is shown the game's earlier turns again, in case it keeps notes."""
        if not self._channel:
            self._start()
        # A bot without reset() is built again, which takes no longer than its start-up did.
        seconds = self.limits.move_time + self._start_seconds
        message = {"type": "new_game", "seed": self._seed}
        self._ask(message, "ready", seconds, "took too long to begin a game")
        for view in self._turns:
            self._ask_for_move(view, self.limits.move_time, "took too long to catch up")

    def _move(self, view: View) -> Move:
        if not self._channel:
            self._begin_game()
        assert self._channel
        seconds = min(self.limits.move_time, self._clock)
        late = f"took over {seconds:g} s for a move"
        if self._clock <= self.limits.move_time:
            late = f"used up its {self.limits.game_time:g} s for the game"
        move = read_move(self._ask_for_move(view, seconds, late))
        self._clock -= self._channel.seconds
        if self._clock < 0:
            raise BotError("time", late)
        try:
            check_answer(view, move)
        except IllegalMove as error:
            raise BotError("illegal", str(error)) from None
        self._turns.append(view)
        return move

    def _ask_for_move(self, view: View, seconds: float, late: str) -> Any:
        message: dict[str, Any] = {"type": "move", "time_left": round(seconds, 3)}
        if self.program.command:
            message["view"] = view_as_json(view)
        else:
            message |= {"rules": rules_as_json(view.rules), "state": view._bytes.hex()}
        return self._ask(message, "move", seconds, late)

    def _ask(self, message: dict[str, Any], key: str, seconds: float, late: str) -> Any:
        assert self._channel
        line = self._channel.exchange(json.dumps(message, separators=(",", ":")).encode(), seconds)
        if line is None:
            hint = " (is each answer a whole line, and flushed?)"
            is_silent = self.program.command and message["type"] == "hello"
            raise BotError("time", late + hint if is_silent else late)
        return read_answer(line, key)

    def _failed(self, error: BaseException) -> BaseException:
        """End the process, whose next line could no longer be trusted to answer our next one."""
        output = self._channel.take_output() if self._channel else ""
        self.close()
        if isinstance(error, BotError):
            name = "" if self.quiet else f"{self.program.name}: "
            failure = BotError(error.kind, name + error.reason, output + error.output)
            if error.output and not self.quiet:
                failure.add_note(f"In the bot's process:\n{error.output}")
            lack, error = shortage_behind_failure(failure, self.program.folder), failure
        else:
            lack = shortage_behind(error)
        if lack:
            return HostError(f"the machine ran out of {lack} for {self.program.name}")
        return error


def load_exec(spec: Spec) -> ProcessAgent:
    return ProcessAgent(program_for(spec))
