"""Serves one Python agent over the bot protocol, in a process of its own.

It speaks a private dialect: `warm_up` comes first, `hello` brings the agent, and `move` the view's
own bytes. An agent that `describe` finds to play batches may be sent `moves`, with many views.
"""

import base64
import contextlib
import json
import os
import pickle
import random
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, cast

import numpy as np

from scopa_agents.agent import Agent, BatchAgent, as_move, plays_batches, reset_agent
from scopa_agents.external.errors import MAX_OUTPUT, describe_exception
from scopa_agents.external.process import take_streams
from scopa_agents.external.protocol import PROTOCOL_VERSION, rules_from_json
from scopa_agents.external.python_bots import build_bot, find_class
from scopa_agents.loading import load, load_spec
from scopa_agents.specs import Spec
from scopa_env import Game, IllegalMove, ScopaError, View, score_round
from scopa_env.engine.state import STATE, aligned_empty
from scopa_env.positions import sample_game


class _Host:
    def __init__(self) -> None:
        self.folder = Path.cwd()

    def answer(self, message: dict[str, Any]) -> dict[str, Any]:
        try:
            return dict(getattr(self, message["type"])(message))
        except SystemExit as leaving:  # Python's own way out is so slow that it passes for silence
            _exit_at_once(leaving.code)
        except Exception as error:
            if isinstance(error, ScopaError) and message["type"] == "hello":  # from the loader
                return {"error": str(error), "detail": _traceback(error.__cause__)}
            reason = f"raised {describe_exception(error, self.folder)}"
            return {"error": reason, "detail": _traceback(error)}

    def warm_up(self, _message: dict[str, Any]) -> dict[str, Any]:
        load_kernels()
        return {"ready": True}

    def hello(self, message: dict[str, Any]) -> dict[str, Any]:
        sys.dont_write_bytecode = True
        _seed_generators(0)
        self._build = _builder(pickle.loads(base64.b64decode(message["agent"])))
        self.agent = self._build()
        if self.describe(message)["batches"]:
            with contextlib.suppress(Exception):  # it may be made for other rules
                self.agent.act(Game(seed=0).view())  # compiles it, if need be
        return {"protocol": PROTOCOL_VERSION}

    def describe(self, _message: dict[str, Any]) -> dict[str, Any]:
        return {"batches": plays_batches(self.agent)}

    def moves(self, message: dict[str, Any]) -> dict[str, Any]:
        rules, seeds = rules_from_json(tuple(message["rules"].items())), message["seeds"]
        views = aligned_empty(len(seeds), STATE)
        views.view(np.uint8)[:] = np.frombuffer(base64.b64decode(message["states"]), np.uint8)
        _seed_generators(seeds[0] % 2**31)
        agent = cast(BatchAgent, self.agent)
        return {"moves": agent.choose_moves(rules, views, np.array(seeds, np.int64)).tolist()}

    def new_game(self, message: dict[str, Any]) -> dict[str, Any]:
        """No game may depend on those that this process happened to play before it."""
        _seed_generators(message["seed"])
        if reset := getattr(self.agent, "reset", None):
            reset(message["seed"])
        else:
            self.agent = self._build()
        return {"ready": True}

    def move(self, message: dict[str, Any]) -> dict[str, Any]:
        move: object = self.agent.act(_view_in(message))
        try:
            named, counts = str(as_move(move)), getattr(self.agent, "last_reply_counts", None)
            return {"move": [named, *counts] if counts else named}
        except IllegalMove as error:
            return {"error": str(error), "kind": "answer"}

    def has_values(self, _message: dict[str, Any]) -> dict[str, Any]:
        return {"has_values": hasattr(self.agent, "move_values")}

    def values(self, message: dict[str, Any]) -> dict[str, Any]:
        _seed_generators(message["seed"])
        reset_agent(self.agent, message["seed"])
        view = _view_in(message)
        values = self.agent.move_values(view)  # type: ignore[attr-defined]
        return {"values": [float(values[move]) for move in view.legal_moves]}


def _view_in(message: dict[str, Any]) -> View:
    return View(rules_from_json(tuple(message["rules"].items())), bytes.fromhex(message["state"]))


def load_kernels() -> None:
    """Those that any bot may use, so that no move is charged for it."""
    game = Game(seed=0)
    view = game.view()
    game.play(view.legal_moves[0])
    _ = view.hand_counts, score_round(view.piles, view.scope), sample_game(view, 0)


def _builder(source: Spec | bytes) -> Callable[[], Agent]:
    if isinstance(source, bytes):
        return lambda: load(pickle.loads(source))
    if source.kind not in ("file", "module"):
        return lambda: load_spec(source)
    maker = find_class(source, as_main=True)  # once, so that an edit changes no game under way
    return lambda: build_bot(maker, source)


def _exit_at_once(code: object) -> NoReturn:
    with contextlib.suppress(ValueError):  # the bot has closed it
        print("" if isinstance(code, int | None) else code, end="", flush=True)
    os._exit(code if isinstance(code, int) else int(code is not None))


def _seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def _traceback(error: BaseException | None) -> str:
    """From the bot's first frame on."""
    if error is None:
        return ""
    frames, ours = error.__traceback__, Path(__file__).parent
    while frames and Path(frames.tb_frame.f_code.co_filename).is_relative_to(ours):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))[-MAX_OUTPUT:]


def main() -> None:
    requests, answers = take_streams()
    sys.stdout = printed = sys.stderr
    host = _Host()
    for line in requests:
        answer = host.answer(json.loads(line))
        with contextlib.suppress(ValueError):  # the bot has closed it
            printed.flush()
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()
