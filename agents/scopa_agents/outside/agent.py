"""An agent whose moves come from another process."""

import base64
import json
import math
import pickle
import time
from dataclasses import dataclass
from typing import Any

from scopa_agents.config import check_type
from scopa_agents.outside import protocol
from scopa_agents.outside.channel import Channel
from scopa_agents.outside.errors import BotError
from scopa_agents.outside.lifetime import child_environment, python_command
from scopa_agents.outside.program import Program, program_for
from scopa_agents.specs import Spec
from scopa_env import Move, ScopaError, View
from scopa_env.cards import encode_move
from scopa_env.checks import show
from scopa_env.engine.captures import is_legal
from scopa_env.moves import refusal
from scopa_env.snapshot import state_of

MAX_SECONDS = 1e6


@dataclass(frozen=True)
class Limits:
    """Seconds of wall-clock time: for a move, for one seat's moves in a game, and to start."""

    move_time: float = 60.0
    game_time: float | None = None
    start_time: float = 60.0

    def __post_init__(self) -> None:
        for name, kind in self.__annotations__.items():
            seconds = check_type(name, getattr(self, name), kind)
            if seconds is not None and not 0 < seconds <= MAX_SECONDS:
                raise ScopaError(f"{name} must be above 0 and at most a million s, not {seconds}")
            object.__setattr__(self, name, seconds)


class ProcessAgent:
    """Starts its process when first needed, and again after a failure, which is a `BotError`.

    A copy has a process of its own. In a `quiet` one, what the bot prints is kept for the error
    instead of shown, and the error does not repeat the bot's name.
    """

    def __init__(self, program: Program, limits: Limits | None = None, quiet: bool = False) -> None:
        self.program, self._limits, self._quiet = program, limits or Limits(), quiet
        self._channel: Channel | None = None
        self._seed = 0
        self._clock = math.inf
        self._start_seconds = 0.0

    def start(self) -> None:
        """Have the process running and ready."""
        if self._channel:
            return
        hello: dict[str, Any] = {"type": "hello", "protocol": protocol.VERSION}
        command, environment = list(self.program.command), child_environment()
        if not command:
            command, environment = python_command("scopa_agents.bot_host")
            hello["agent"] = base64.b64encode(pickle.dumps(self.program.agent)).decode()
        started, seconds = time.monotonic(), self._limits.start_time
        try:
            self._channel = Channel(command, self.program.folder, environment, not self._quiet)
            version = self._ask(hello, "protocol", seconds, f"took over {seconds:g} s to start")
            self._start_seconds = time.monotonic() - started
            if version != protocol.VERSION:
                wanted = f"this release speaks {protocol.VERSION}"
                raise BotError("answer", f"speaks protocol {show(version)}, and {wanted}")
        except BaseException as error:
            raise self._failed(error) from None

    def reset(self, seed: int) -> None:
        self._seed = int(seed) % 2**31
        self._clock = self._limits.game_time or math.inf
        if self._channel:
            try:
                self._channel.take_output()
                return self._new_game()
            except BotError:
                # What the last game left behind is no fault of this one, so it gets a new process.
                pass
        self.start()
        return self._new_game()

    def act(self, view: View) -> Move:
        if not self._channel:
            self.reset(self._seed)
        seconds = min(self._limits.move_time, self._clock)
        late = f"took over {seconds:g} s for a move"
        if self._clock <= self._limits.move_time:
            late = f"used up its {self._limits.game_time:g} s for the game"
        message = {"type": "move", "time_left": round(seconds, 3)} | self._show(view)
        started = time.monotonic()
        try:
            move = protocol.read_move(self._ask(message, "move", seconds, late))
            self._clock -= time.monotonic() - started
            if self._clock < 0:
                raise BotError("time", late)
            state = state_of(view)
            if not is_legal(state[0], encode_move(move)):
                raise BotError("illegal", str(refusal(state, move)))
        except BaseException as error:
            raise self._failed(error) from None
        return move

    def close(self) -> None:
        if self._channel:
            self._channel.close()
            self._channel = None

    def memory(self) -> int:
        """The bytes that the process holds."""
        return self._channel.memory() if self._channel else 0

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.program, self._limits, self._quiet), {"_seed": self._seed}

    def _show(self, view: View) -> dict[str, Any]:
        if self.program.command:
            return {"view": protocol.view_as_json(view)}
        return {"rules": protocol.rules_as_json(view.rules), "state": view._bytes.hex()}

    def _new_game(self) -> None:
        message = {"type": "new_game", "seed": self._seed}
        # A bot without reset() is built again, which takes no longer than its start-up did.
        seconds = self._limits.move_time + self._start_seconds
        try:
            self._ask(message, "ready", seconds, "took too long to begin a game")
        except BaseException as error:
            raise self._failed(error) from None

    def _ask(self, message: dict[str, Any], key: str, seconds: float, late: str) -> Any:
        assert self._channel
        line = self._channel.exchange(json.dumps(message, separators=(",", ":")).encode(), seconds)
        if line is None:
            hint = " (is each answer a whole line, and flushed?)"
            is_silent = self.program.command and message["type"] == "hello"
            raise BotError("time", late + hint if is_silent else late)
        return protocol.read_answer(line, key)

    def _failed(self, error: BaseException) -> BaseException:
        """End the process, whose next line could no longer be trusted to answer our next one."""
        output = self._channel.take_output() if self._channel else ""
        self.close()
        if not isinstance(error, BotError):
            return error
        name = "" if self._quiet else f"{self.program.name}: "
        failure = BotError(error.kind, name + error.reason, output + error.output)
        if error.output and not self._quiet:
            failure.add_note(f"In the bot's process:\n{error.output}")
        return failure


def load_exec(spec: Spec) -> ProcessAgent:
    return ProcessAgent(program_for(spec))
