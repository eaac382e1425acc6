"""What an agent is, and the bases of those that play many games in one call."""

from abc import ABC, abstractmethod
from typing import Protocol, TypeGuard, runtime_checkable

import numpy as np

from scopa_agents.sampling import draw_options, softmax
from scopa_env import IllegalMove, Move, Rules, View
from scopa_env.cards import decode_move, encode_move
from scopa_env.checks import check_int, seed_bits, show, wrong_type
from scopa_env.engine.actions import is_open
from scopa_env.engine.rng import advance_seeds
from scopa_env.engine.state import Array, States
from scopa_env.moves import refusal
from scopa_env.network_inputs import list_moves
from scopa_env.settings import NonNegative, validate
from scopa_env.view import state_of, state_on_turn


@runtime_checkable
class Agent(Protocol):
    """All that a bot needs. It may also have `reset(seed)`, which is called before each game."""

    def act(self, view: View) -> Move: ...


def reset_agent(agent: object, seed: int) -> None:
    if reset := getattr(agent, "reset", None):
        reset(seed)


def close_agent(agent: object) -> None:
    """End an outside bot's process."""
    if close := getattr(agent, "close", None):
        close()


class Named:
    """An agent that its user may give a name, which results show in place of its class's."""

    name: str | None = None

    def _set_name(self, name: str | None) -> None:
        if name is None:  # without the attribute, stored tournaments know the agent as before
            return
        if not isinstance(name, str) or not name.strip():
            raise wrong_type("name", "text", name)
        self.name = name


def name_of(agent: object) -> str:
    return (isinstance(agent, Named) and agent.name) or type(agent).__name__


def as_move(answer: object) -> Move:
    if not isinstance(answer, Move):
        raise IllegalMove(f"act() must return a Move, not {type(answer).__name__} {show(answer)}")
    return answer


def check_answer(view: View, answer: object) -> Move:
    """What an agent answered, if it is among the view's legal moves."""
    move, state = as_move(answer), state_of(view)
    if not is_open(state[0], encode_move(move)):
        raise refusal(state, move)
    return move


class BatchAgent(ABC):
    """An agent without memory: its move depends on the view and on a seed, new for each move."""

    def __init__(self, seed: int = 0) -> None:
        self.reset(seed)

    def reset(self, seed: int) -> None:
        self._seeds = np.array([seed_bits(check_int("seed", seed, 0))], np.int64)

    def act(self, view: View) -> Move:
        views = state_on_turn(view)
        return decode_move(int(self.choose_moves(view.rules, views, self._next_seeds())[0]))

    def plays_batches(self) -> bool:
        # A user's subclass that overrides `act` or `reset` must have them called.
        return type(self).act is BatchAgent.act and type(self).reset is BatchAgent.reset

    def skip_turn(self) -> None:
        """Use up a move's seed, so that a game taken up again goes on as it would have."""
        self._next_seeds()

    def _next_seeds(self) -> Array:
        advance_seeds(self._seeds)
        return self._seeds

    @abstractmethod
    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        """A legal move's code [B] for each concealed state [B], whose viewer is to move."""


def plays_batches(agent: object) -> TypeGuard[BatchAgent]:
    return isinstance(agent, BatchAgent) and agent.plays_batches()


class ScoringAgent(BatchAgent):
    """At `temperature` 0 it plays its best move; at 1 it draws one, as it did in training."""

    def __init__(self, temperature: float = 0.0, seed: int = 0) -> None:
        self.temperature: float = validate("temperature", temperature, NonNegative, "strict")
        super().__init__(seed)

    def move_probabilities(self, view: View) -> dict[Move, float]:
        """The policy's probability of each legal move, at temperature 1."""
        views = state_on_turn(view)
        probs = self.move_logits(view.rules, views, *list_moves(views))
        softmax(probs, 1.0, probs)
        return dict(zip(view.legal_moves, probs.tolist(), strict=True))

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        starts, codes = list_moves(views)
        logits = self.move_logits(rules, views, starts, codes)
        return pick_moves(logits, starts, codes, self.temperature, seeds)

    @abstractmethod
    def move_logits(self, rules: Rules, views: States, starts: Array, codes: Array) -> Array:
        """[M] float32, for the moves that `list_moves` gives."""


def pick_moves(
    logits: Array, starts: Array, codes: Array, temperature: float, seeds: Array
) -> Array:
    chosen = np.empty(len(seeds), np.int64)
    draw_options(seeds, logits, starts, temperature, logits, chosen)
    return codes.take(chosen)
