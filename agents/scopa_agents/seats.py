"""One agent playing many seats at once, in games that are rows of state."""

import copy
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from scopa_agents.agent import Agent, BatchAgent, check_answer, plays_batches, reset_agent
from scopa_agents.external.agent import ProcessAgent
from scopa_agents.loading import AgentOrSpec, load
from scopa_agents.replies import ReplyCounts
from scopa_env import Rules, View
from scopa_env.cards import encode_move
from scopa_env.checks import public_seed
from scopa_env.engine.determinize import conceal_rows
from scopa_env.engine.rng import advance_seeds
from scopa_env.engine.state import STATE, Array, States, aligned_empty


class Seats:
    """Each slot is one seat of one game, with a seed and a memory of its own.

    A `BatchAgent` has no memory, so one serves all slots in a single call. Any other agent is
    built, or deep-copied, once for each slot. Either way an agent is shown views only.
    """

    _views: States = np.empty(0, STATE)  # for the views, which no agent keeps
    last_reply_counts: ReplyCounts | None = None  # of the last move, if a language model made it

    def __init__(self, agent: AgentOrSpec, rules: Rules, slots: int) -> None:
        self._source = agent
        self._rules = rules
        self._prototype = load(agent)
        self._seeds = np.zeros(slots, np.int64)
        self._members: dict[int, Agent] = {}

    def state_dict(self) -> dict[str, Any]:
        """Plain values and agents, for an environment's pickle."""
        parts = "source", "prototype", "seeds", "members"
        return {part: getattr(self, f"_{part}") for part in parts}

    @classmethod
    def from_state_dict(cls, state: dict[str, Any], rules: Rules) -> Self:
        """The agent is not loaded again: its file may have changed or gone."""
        seats = cls(state["prototype"], rules, len(state["seeds"]))
        seats._source, seats._members = state["source"], dict(state["members"])
        seats._seeds[:] = state["seeds"]
        return seats

    @property
    def is_batched(self) -> bool:
        return plays_batches(self._prototype)

    @property
    def is_program(self) -> bool:
        return isinstance(self._prototype, ProcessAgent)

    def begin(self, slots: Array, seeds: Array) -> None:
        """A new game starts in each of these slots [N], with these int64 seeds [N]."""
        self._seeds[slots] = seeds
        if self.is_batched:
            return
        for slot, seed in zip(slots.tolist(), seeds.tolist(), strict=True):
            if slot not in self._members:
                self._members[slot] = self._new_member()
            reset_agent(self._members[slot], public_seed(seed))

    def moves(self, states: States, rows: Array, slots: Array) -> Array:
        """A legal move's code [N] for the seat to move in each of `rows` [N], played by `slots`."""
        if len(self._views) < len(rows):
            self._views = aligned_empty(len(rows), STATE)
        views = self._views[: len(rows)]
        conceal_rows(states, rows, views)
        if self.is_batched:
            seeds = self._seeds[slots]
            advance_seeds(seeds)
            self._seeds[slots] = seeds
            return cast(BatchAgent, self._prototype).choose_moves(self._rules, views, seeds)
        codes = np.empty(len(rows), np.int64)
        for index, slot in enumerate(slots.tolist()):
            view = View(self._rules, views[index].tobytes())
            codes[index] = encode_move(check_answer(view, self._members[slot].act(view)))
            self.last_reply_counts = getattr(self._members[slot], "last_reply_counts", None)
        return codes

    def close(self) -> None:
        """End the processes of the outside bots that have been started for these seats."""
        for agent in self._members.values():
            if isinstance(agent, ProcessAgent):
                agent.close()

    def _new_member(self) -> Agent:
        if isinstance(self._source, str | Path):
            return load(self._source)
        return copy.deepcopy(self._prototype)
