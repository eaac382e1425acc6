"""Any policy over observation and mask, as an agent."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from scopa_agents.base import BatchAgent
from scopa_agents.policy_kernels import draw_actions, name_cards, observe_rows
from scopa_env import IllegalMove, Layout, Rules, ScopaError
from scopa_env.checks import check_bool, check_choice, wrong_type
from scopa_env.engine.batched import ALL_FINE, first_bad_action
from scopa_env.engine.cards import DECK_SIZE, NO_MOVE
from scopa_env.engine.state import Array, States
from scopa_env.moves import action_refusal
from scopa_env.observations import OBSERVATIONS, check_version
from scopa_env.rules import copy_states


class PolicyAgent(BatchAgent):
    """Plays by `fn(observation, mask) -> action`, which is asked once for each action of a move.

    With `batched`, `fn` takes [N, size] and [N, 40] and returns N actions, for any N, and keeps no
    memory. Without, every seat gets a deep copy of `fn`, whose `reset(seed)`, if it has one, is
    called before each game. With `sample`, `fn` returns 40 probabilities in place of each action,
    and a legal action is drawn from them with the seat's seed.
    """

    def __init__(
        self,
        fn: Callable[[Array, Array], Any],
        observation: str = "compact",
        version: int = 0,
        batched: bool = False,
        sample: bool = False,
    ) -> None:
        if isinstance(fn, type) or not callable(fn):
            raise wrong_type("the policy", "a function of an observation and a mask", fn)
        self.fn = fn
        self.observation = check_choice("observation", observation, OBSERVATIONS)
        self.version = check_version(version)
        self.batched = check_bool("batched", batched)
        self.sample = check_bool("sample", sample)
        super().reset(0)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        if not self.batched and (forget := getattr(self.fn, "reset", None)):
            forget(seed)

    def _plays_batches(self) -> bool:
        kind = type(self)
        return self.batched and kind.act is PolicyAgent.act and kind.reset is PolicyAgent.reset

    def _choose(self, rules: Rules, views: States, seeds: Array) -> Array:
        size = _observation_size(rules.players, self.observation, self.version)
        views, streams = copy_states(views), seeds.copy()
        moves = np.empty(len(views), np.int64)
        rows = np.arange(len(views))
        while count := len(rows):
            observation = np.empty((count, size), np.int8)
            mask, legal = np.empty((count, DECK_SIZE), np.int8), np.empty(count, np.int64)
            observe_rows(views, rows, observation, mask, legal)
            answer = self._ask(observation, mask)
            if self.sample:
                actions = np.empty(count, np.int64)
                draw_actions(_legal_weights(answer, legal), streams, rows, actions)
            else:
                actions = _legal_actions(answer, legal, views, rows)
            name_cards(views, rows, actions, moves)
            rows = rows[moves[rows] == NO_MOVE]
        return moves

    def _ask(self, observation: Array, mask: Array) -> Array:
        """The policy's answers as an array: [N] actions, or [N, 40] probabilities."""
        shape = mask.shape if self.sample else mask.shape[:1]
        answer = self.fn(observation, mask) if self.batched else self.fn(observation[0], mask[0])
        expected = "probabilities" if self.sample else "actions" if self.batched else "an action"
        try:
            # A torch tensor may need a gradient, or lie on another device.
            values = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        except (TypeError, ValueError):
            raise wrong_type("the policy's answer", expected, answer) from None
        if values.dtype.kind not in ("iuf" if self.sample else "iu"):
            expected += "" if self.sample else " of an integer type"
            raise wrong_type("the policy's answer", expected, answer)
        if values.shape != shape and (self.batched or values.shape != shape[1:]):
            raise ScopaError(
                f"the policy must return {expected} of the shape "
                f"{shape if self.batched else shape[1:]}, not {values.shape}"
            )
        return values.reshape(shape)


@cache
def _observation_size(players: int, observation: str, version: int) -> int:
    return Layout(players, observation, version).size


def _as_masks(legal: Array) -> Array:
    # Made anew, since the policy may have written to the masks that it was given.
    return legal[:, None] >> np.arange(DECK_SIZE) & 1


def _legal_actions(answer: Array, legal: Array, views: States, rows: Array) -> Array:
    actions = answer.astype(np.int64)
    bad = first_bad_action(legal, actions, False)
    if bad == ALL_FINE:
        return actions
    action = int(answer[bad])
    if not 0 <= action < DECK_SIZE:
        raise IllegalMove(f"the policy's action {action} names no card: actions are from 0 to 39")
    reason = action_refusal(views[rows[bad : bad + 1]], action, _as_masks(legal)[bad])
    raise IllegalMove(f"the policy ignored the mask: {reason}")


def _legal_weights(answer: Array, legal: Array) -> Array:
    weights = np.where(_as_masks(legal), answer, 0).astype(np.float64, order="C")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ScopaError("the policy's probabilities must be finite and not negative")
    if not weights.any(axis=1).all():
        raise IllegalMove("the policy ignored the mask: every legal action has probability 0")
    return weights
