"""An agent whose moves come from another process, by the protocol of docs/bot-protocol.md."""

import base64
import json
import math
import pickle
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field

from scopa_agents.agent import check_answer
from scopa_agents.external.confinement import Confinement, Scratch
from scopa_agents.external.errors import (
    BatchError,
    BotError,
    HostError,
    shortage_behind,
    shortage_behind_failure,
)
from scopa_agents.external.process import Channel, child_environment, python_command, tracker
from scopa_agents.external.program import Program, program_for
from scopa_agents.external.protocol import (
    PROTOCOL_VERSION,
    read_answer,
    read_move,
    rules_as_json,
    view_as_json,
)
from scopa_agents.external.reaper import remove_scratch
from scopa_agents.replies import ReplyCounts
from scopa_agents.specs import Spec
from scopa_env import IllegalMove, Move, Rules, View
from scopa_env.checks import show
from scopa_env.engine.state import Array, States
from scopa_env.network_inputs import list_moves, owners
from scopa_env.pickling import PICKLE_VERSION, Picklable
from scopa_env.settings import validate_fields

Seconds = Annotated[float, Field(gt=0, le=1_000_000)]

# Our host for Python bots may have to compile, on a busy machine.
HOST_START_SECONDS = 600
MOST_TURNS = 2000

Result = TypeVar("Result")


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

    def __init__(
        self,
        program: Program,
        limits: Limits | None = None,
        quiet: bool = False,
        confinement: Confinement | None = None,
    ) -> None:
        self.program, self.limits, self.quiet = program, limits or Limits(), quiet
        self.confinement = confinement
        self._scratch: Scratch | None = None
        self._plays_batches: bool | None = None
        self._spent = 0.0  # on this move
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
        self._spent = 0.0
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

    def plays_batches(self) -> bool:
        """Whether it hosts a `BatchAgent`, which then has `move_time` for each batch."""
        if not self.program.may_play_batches or self.limits.game_time:
            return False
        if self._plays_batches is None:
            with suppress(BotError):  # it will fail again in its game
                self.start()
        return bool(self._plays_batches)

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        """If a batch fails, each of its positions is asked alone, to find the games at fault."""
        self._spent, self._was_killed = 0.0, False
        try:
            return self._attempt(lambda: self._moves(rules, views, seeds))
        except BotError:
            if len(views) == 1:
                raise
        codes, errors = np.zeros(len(views), np.int64), {}
        for at in range(len(views)):
            try:
                codes[at] = self.choose_moves(rules, views[at : at + 1], seeds[at : at + 1])[0]
            except BotError as error:
                errors[at] = error
        if errors:
            raise BatchError(codes, errors)
        return codes

    def close(self) -> None:
        if self._channel:
            self._channel.close()
            self._channel = None

    def memory(self) -> int:
        """The bytes that the process holds."""
        return self._channel.memory() if self._channel else 0

    def __getstate__(self) -> Any:
        arguments: dict[str, Any] = {
            "program": self.program,
            "limits": self.limits,
            "quiet": self.quiet,
        }
        arguments |= {"confinement": self.confinement} if self.confinement else {}
        return PICKLE_VERSION, arguments, {"_seed": self._seed}

    def _attempt(self, step: Callable[[], Result]) -> Result:
        """A bot that was killed is started again once a game, since the system may have done it.

        It goes on from the same position, with the time that it had left, so it gains nothing.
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
        self._channel, agent = self._launch(command, environment), self.program.agent
        self.has_read_files = True
        hello: dict[str, Any] = {"type": "hello", "protocol": PROTOCOL_VERSION}
        if not self.program.command:
            self._await_host(self._channel)
            if self._scratch and isinstance(agent, Spec):
                agent = self._scratch.moved_spec(agent)
            hello["agent"] = _encoded(pickle.dumps(agent))
        seconds = self.limits.start_time
        version = self._ask(hello, "protocol", seconds, f"took over {seconds:g} s to start")
        self._start_seconds = self._channel.seconds
        if version != PROTOCOL_VERSION:
            wanted = f"this release speaks {PROTOCOL_VERSION}"
            raise BotError("answer", f"speaks protocol {show(version)}, and {wanted}")
        if self.program.may_play_batches:
            self._plays_batches = (
                self._ask({"type": "describe"}, "batches", seconds, "hung") is True
            )

    def _launch(self, command: list[str], environment: dict[str, str]) -> Channel:
        if not self.confinement:
            return Channel(command, self.program.folder, environment, not self.quiet)
        with tracker.lock:  # else a worker that is told to stop would leave half a copy behind
            self._scratch = scratch = Scratch(self.program, self.confinement)
            path, size = str(scratch.path), scratch.most_bytes
            try:
                command, environment = scratch.prepare(command, environment)
                return Channel(command, scratch.folder, environment, not self.quiet, path, size)
            except BaseException:
                remove_scratch(path)
                raise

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
                + ", or confinement may not suit it (see --memory and --trust)"
                * bool(self.confinement)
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
            message = self._move_message(view) | {"time_left": self.limits.move_time}
            self._ask(message, "move", self.limits.move_time, "took too long to catch up")

    def _move(self, view: View) -> Move:
        if not self._channel:
            self._begin_game()
        answer = self._ask_on_the_clock(self._move_message(view), "move")
        match answer:
            case [str(named), int(), int(), int()] if not self.program.command:  # a `TextAgent`
                answer, self.last_reply_counts = named, ReplyCounts(*answer[1:])
        move = read_move(answer)
        try:
            check_answer(view, move)
        except IllegalMove as error:
            raise BotError("illegal", str(error)) from None
        self._turns.append(view)
        return move

    def _moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        if not self._channel:
            self._start()
        message = {"type": "moves", "rules": rules_as_json(rules), "seeds": seeds.tolist()}
        answer = self._ask_on_the_clock(message | {"states": _encoded(views.tobytes())}, "moves")
        starts, legal = list_moves(views)
        with suppress(ValueError, TypeError, OverflowError):
            codes = np.array(answer, np.int64).reshape(len(views))
            if np.count_nonzero(codes[owners(starts)] == legal) == len(views):
                return codes
        raise BotError("illegal", "chose a move that is not legal")

    def _move_message(self, view: View) -> dict[str, Any]:
        if self.program.command:
            return {"type": "move", "view": view_as_json(view)}
        return {"type": "move", "rules": rules_as_json(view.rules), "state": view._bytes.hex()}

    def _ask_on_the_clock(self, message: dict[str, Any], key: str) -> Any:
        assert self._channel
        seconds = max(0, min(self.limits.move_time - self._spent, self._clock))
        late = f"took over {self.limits.move_time:g} s for a move"
        if self._clock <= seconds:
            late = f"used up its {self.limits.game_time:g} s for the game"
        try:
            answer = self._ask(message | {"time_left": round(seconds, 3)}, key, seconds, late)
        finally:
            self._spent += self._channel.seconds
            self._clock -= self._channel.seconds
        if self._clock < 0:
            raise BotError("time", late)
        return answer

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
            failure = BotError(error.kind, error.reason, output + error.output)
            if self._scratch:
                failure = self._scratch.explain(failure)
            if not self.quiet:
                named = f"{self.program.name}: {failure.reason}"
                failure = BotError(failure.kind, named, failure.output)
                if error.output:
                    failure.add_note(f"In the bot's process:\n{error.output}")
            lack, error = shortage_behind_failure(failure), failure
        else:
            lack = shortage_behind(error)
        if lack:
            return HostError(f"the machine ran out of {lack} for {self.program.name}")
        return error


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def load_exec(spec: Spec) -> ProcessAgent:
    return ProcessAgent(program_for(spec))
