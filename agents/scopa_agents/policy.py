"""Any policy over observation and mask, as an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scopa_agents.agent import BatchAgent, Named, reset_agent
from scopa_agents.sampling import add_to_options, draw_actions
from scopa_env import IllegalMove, Layout, Rules, ScopaError
from scopa_env.action_checks import why_illegal
from scopa_env.checks import check_bool, check_choice, wrong_type
from scopa_env.engine import core
from scopa_env.engine.actions import ALLOWED
from scopa_env.engine.cards import NO_MOVE
from scopa_env.engine.state import Array, States
from scopa_env.observations import (
    MOVERS,
    check_showable,
    check_slots,
    layout_for,
    masks_of,
    show_kernel,
)
from scopa_env.pickling import Picklable
from scopa_env.rules import copy_states
from scopa_env.versions import LATEST, check_observation, check_version


class PolicyAgent(BatchAgent, Named, Picklable):
    """Turns a policy over the environment's observations into an agent.

    Args:
        fn: Called as `fn(observation, mask)` for each action, and some moves take several. Unless
            `batched` is set, every seat gets a deep copy of `fn`, whose `reset(seed)`, if it has
            one, is called before each game. So a recurrent policy keeps its memory in a callable
            object; a closure's variables are not copied.
        observation: The observation that the policy was trained on, by default `moves`. So are
            `version` and `slots`. `compact` and `history` come as int8.
        batched: `fn` takes [N, size] and [N, actions], for any N, and returns N actions. The rows
            change from call to call, so it can keep no memory. It is shared and not copied: for a
            fixed opponent, give it a copy of your network.
        sample: `fn` returns a probability for every action, and a legal one is drawn with the
            seat's seed.
        on_illegal: With `raise`, an action outside the mask raises `IllegalMove`. Give `wrap` for a
            policy that was trained without masks: its actions then mean what they did in training.
        name: What results and reports call it.
    """

    def __init__(
        self,
        fn: Callable[[Array, Array], Any],
        observation: str | None = None,
        version: int = LATEST,
        batched: bool = False,
        sample: bool = False,
        slots: int | None = None,
        on_illegal: str = "raise",
        name: str | None = None,
    ) -> None:
        if isinstance(fn, type) or not callable(fn):
            raise wrong_type("the policy", "a function of an observation and a mask", fn)
        self.fn = fn
        self.observation = check_observation(observation, version)
        self.version = check_version(version)
        self.batched = check_bool("batched", batched)
        self.sample = check_bool("sample", sample)
        self.slots: int | None = check_slots(self.observation, slots)
        self.on_illegal = check_choice("on_illegal", on_illegal, ("raise", "wrap"))
        self._set_name(name)
        super().reset(0)

    def reset(self, seed: int) -> None:
        super().reset(seed)
        if not self.batched:
            reset_agent(self.fn, seed)

    def plays_batches(self) -> bool:
        return self.batched and self._keeps("act", "reset")

    def has_move_probs(self) -> bool:
        """Whether it draws its moves from `fn`'s probabilities, and keeps no memory."""
        may_remember = not self.batched and hasattr(self.fn, "reset")
        return self.sample and not may_remember and self._keeps("act", "reset", "choose_moves")

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        layout = self._layout(rules)
        check_showable(views, layout)
        views, streams = copy_states(views), seeds.copy()
        rows, moves = np.arange(len(views)), np.empty(len(views), np.int64)
        while len(rows):
            legal, answer = self._ask(views, rows, layout)
            if self.sample:
                actions = np.empty(len(rows), np.int64)
                draw_actions(answer, streams, rows, actions)
            else:
                actions = answer.astype(np.int64)
            if self.on_illegal == "wrap":
                core.wrap_actions(legal, actions, layout.slots)
            bad = core.first_fault(legal, actions, layout.slots, ALLOWED)
            if bad != core.ALL_FINE:
                raise _refusal(views[rows[bad : bad + 1]], int(answer[bad]), layout)
            core.name_moves(rows, views, actions, layout.slots, moves)
            rows = rows[moves[rows] == NO_MOVE]
        return moves

    def move_probs(self, rules: Rules, views: States, starts: Array, codes: Array) -> Array:
        """[M], for the moves that `list_moves` gives: the sum over all actions that make each."""
        layout, probs = self._layout(rules), np.zeros(len(codes))
        owner = np.arange(len(views))
        reach: Array = np.ones(len(views))
        while len(views):
            legal, weights = self._ask(views, np.arange(len(views)), layout)
            if self.on_illegal == "wrap":
                weights = _wrapped(weights, legal, layout)
            weights *= (reach / weights.sum(axis=1))[:, None]
            rows, actions = np.argwhere(weights).T.copy()
            views, owner, reach = views.take(rows), owner[rows], weights[rows, actions]
            moves = np.empty(len(rows), np.int64)
            core.name_moves(np.arange(len(rows)), views, actions, layout.slots, moves)
            add_to_options(owner, moves, reach, starts, codes, probs)
            # The cards of a capture can be named in any order, and all orders go on as one.
            begun = np.flatnonzero(moves == NO_MOVE)
            named = np.column_stack([owner, views["pending"], views["picks"]])[begun]
            _, kept, same = np.unique(named, return_index=True, return_inverse=True, axis=0)
            views, owner = views.take(begun[kept]), owner[begun[kept]]
            reach = np.bincount(same.ravel(), reach[begun])
        return probs

    def _keeps(self, *methods: str) -> bool:
        return all(getattr(type(self), name) is getattr(PolicyAgent, name) for name in methods)

    def _layout(self, rules: Rules) -> Layout:
        return layout_for(rules, self.observation, self.version, self.slots)

    def _ask(self, views: States, rows: Array, layout: Layout) -> tuple[Array, Array]:
        """Each row's mask as one integer, and [N] actions or [N, actions] weights to draw by."""
        count = len(rows)
        observation = np.empty((count, layout.size), layout.dtype)
        mask, legal = np.empty((count, layout.actions), np.int8), np.empty(count, np.int64)
        show_kernel(layout)(rows, views, MOVERS, legal, observation, mask)
        if self.batched:
            answer = self._call(observation, mask)
        else:
            answer = np.array(list(map(self._call, observation, mask)))
        if self.sample:  # the masks are made anew, since the policy may have written to its own
            answer = _legal_weights(answer, masks_of(legal, layout) | (self.on_illegal == "wrap"))
        return legal, answer

    def _call(self, observation: Array, mask: Array) -> Array:
        """The policy's answer, as an array of the right kind and shape."""
        shape, answer = mask.shape if self.sample else mask.shape[:-1], self.fn(observation, mask)
        expected = "probabilities" if self.sample else "actions" if self.batched else "an action"
        try:
            # A torch tensor may need a gradient, or lie on another device.
            values = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        except (TypeError, ValueError):
            raise wrong_type("the policy's answer", expected, answer) from None
        if values.dtype.kind not in ("iuf" if self.sample else "iu"):
            expected += "" if self.sample else " of an integer type"
            raise wrong_type("the policy's answer", expected, answer)
        if values.shape != shape and (self.batched or values.shape != (1, *shape)):
            raise ScopaError(
                f"the policy must return {expected} of the shape {shape}, not {values.shape}"
            )
        return values.reshape(shape).copy()  # the policy may use its array again


def _wrapped(weights: Array, legal: Array, layout: Layout) -> Array:
    """Each masked action's weight goes to the legal action that it plays."""
    rows, actions = np.argwhere(weights).T.copy()
    moved, wrapped = weights[rows, actions], np.zeros_like(weights)
    core.wrap_actions(legal[rows], actions, layout.slots)
    np.add.at(wrapped, (rows, actions), moved)
    return wrapped


def _refusal(view: States, action: int, layout: Layout) -> IllegalMove:
    reason = why_illegal(view, action, layout)
    if not 0 <= action < layout.actions:
        return IllegalMove(f"the policy's {reason}")
    return IllegalMove(
        f"the policy ignored the mask: {reason}. If it was trained without masks, give "
        "PolicyAgent on_illegal='wrap'"
    )


def _legal_weights(answer: Array, masks: Array) -> Array:
    weights = np.where(masks, answer, 0).astype(np.float64, order="C")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ScopaError("the policy's probabilities must be finite and not negative")
    if not weights.any(axis=1).all():
        raise IllegalMove("the policy ignored the mask: every legal action has probability 0")
    return weights
