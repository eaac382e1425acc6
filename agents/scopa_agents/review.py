"""Advice on a move, an agent's belief about the hidden hands, and a game's costliest moves."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from scopa_agents.agent import Agent, ScoringAgent, check_answer, reset_agent
from scopa_agents.loading import AgentOrSpec, load
from scopa_agents.networks.pretrained import PpoAgent, learned_belief
from scopa_agents.scripted.agents import HeuristicAgent
from scopa_agents.search.champion import ChampionAgent
from scopa_env import Card, Move, View
from scopa_env.checks import check_int, check_list, wrong_type
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import Array
from scopa_env.features.belief import CLUE_COUNT, ODDS_COUNT, believe
from scopa_env.records import Record
from scopa_env.view import state_on_turn

__all__ = ["Reviewer", "Verdict"]

APPRAISER = "ismcts:iterations=10000"


@dataclass(frozen=True)
class Belief:
    """For each other seat, the chance that it holds each unseen card.

    `source` is `guesses` for the deals that `champion` searches, `learned` for the belief network
    of `ppo`, `clues` for the odds that `heuristic` and the other networks are given, and `counting`
    where all deals are equally likely.
    """

    source: str
    chances: dict[int, dict[Card, float]]


def belief_of(agent: Agent, view: View) -> Belief:
    if isinstance(agent, ChampionAgent):
        source, held = "guesses", agent.hand_probs(view)
    elif isinstance(agent, PpoAgent) and (network := learned_belief(view.rules, agent.version)):
        source, held = "learned", _by_seat(network(state_on_turn(view)), view)
    elif isinstance(agent, HeuristicAgent | ScoringAgent):
        source, held = "clues", _by_seat(_by_clues(view), view)
    else:
        source, held = "counting", np.outer(view.hand_counts, np.ones(DECK_SIZE))
        held /= max(len(view.unseen), 1)
    others = (seat for seat in range(view.rules.players) if seat != view.seat)
    return Belief(
        source, {seat: {card: float(held[seat, card]) for card in view.unseen} for seat in others}
    )


def _by_clues(view: View) -> Array:
    state = state_on_turn(view)[0]
    clues, chances = np.empty(CLUE_COUNT, np.int64), np.zeros(ODDS_COUNT, np.float32)
    believe(state, int(state["plays"]), clues, chances)
    return chances


def _by_seat(chances: Array, view: View) -> Array:
    from_the_viewer = chances.reshape(-1, DECK_SIZE)[: view.rules.players]
    return np.roll(from_the_viewer, view.seat, axis=0)


@runtime_checkable
class Appraiser(Protocol):
    def move_values(self, view: View) -> dict[Move, float]: ...


@dataclass(frozen=True)
class Verdict:
    """A move that had an alternative. `cost` is in points of the round's margin.

    It is negative where the appraiser thinks that the move played beats the agent's.
    """

    index: int
    """The move's place in the record's moves."""
    view: View
    played: Move
    preferred: Move
    cost: float


@dataclass(frozen=True)
class Advice:
    """An agent's move, and the margin expected after each legal one, the highest first."""

    preferred: Move
    values: dict[Move, float]
    are_its_own: bool
    """Whether the values are the agent's own, and not the appraiser's."""


class Reviewer:
    """Judges each move from its player's own view, so bad luck is never called a mistake.

    An agent with `move_values` prefers the move of highest value. Any other is asked for its move,
    and where that differs, `appraiser` puts a value on both.
    """

    def __init__(
        self, agent: AgentOrSpec = "champion", seed: int = 0, appraiser: AgentOrSpec = APPRAISER
    ) -> None:
        self._source, self._seed = agent, check_int("seed", seed, 0)
        first = load(agent)
        self._by_seat = {0: first}
        self._is_advising = False
        self.has_own_values = isinstance(first, Appraiser)
        valuer = first if self.has_own_values else load(appraiser)
        if not isinstance(valuer, Appraiser):
            raise wrong_type("appraiser", "an agent with move_values(view)", appraiser)
        self._appraiser = valuer

    def review(self, record: Record, seats: Iterable[int] | None = None) -> list[Verdict]:
        """A verdict for each choice that these seats made; by default, all seats."""
        if not isinstance(record, Record):
            raise wrong_type("record", "a Record", record)
        everyone = range(record.rules.players)
        chosen = everyone if seats is None else check_list("seats", seats)
        agents = {check_int("a seat", seat, 0, everyone[-1]): self._agent(seat) for seat in chosen}
        verdicts, self._is_advising = [], False
        for agent in agents.values():
            reset_agent(agent, self._seed)
        for index, (view, played) in enumerate(record.decisions()):
            if view.seat in agents:
                preferred, cost = self._judge(agents[view.seat], view, played)
                if len(view.legal_moves) > 1:
                    verdicts.append(Verdict(index, view, played, preferred, cost))
        return verdicts

    def advise(self, view: View) -> Advice:
        """For a move that is yet to be made. All advice is taken to be for one game."""
        agent = self._agent(0)
        if not self._is_advising:
            reset_agent(agent, self._seed)
            self._is_advising = True
        chosen = None if self.has_own_values else check_answer(view, agent.act(view))
        reset_agent(self._appraiser, self._seed)
        values = sorted(self._appraiser.move_values(view).items(), key=lambda each: -each[1])
        return Advice(chosen or values[0][0], dict(values), self.has_own_values)

    def belief(self, view: View) -> Belief:
        """What the agent takes the hidden hands to be. The seat must be to move."""
        if self.has_own_values:
            reset_agent(self._appraiser, self._seed)
        return belief_of(self._agent(0), view)

    def close(self) -> None:
        """End the processes of outside bots."""
        for agent in self._by_seat.values():
            getattr(agent, "close", lambda: None)()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.close()

    def _agent(self, seat: int) -> Agent:
        if seat not in self._by_seat:
            self._by_seat[seat] = load(copy.deepcopy(self._source))
        return self._by_seat[seat]

    def _judge(self, agent: Agent, view: View, played: Move) -> tuple[Move, float]:
        if isinstance(agent, Appraiser):
            if len(view.legal_moves) == 1:
                return played, 0.0
            values = agent.move_values(view)
            preferred = max(values, key=lambda move: (values[move], move == played))
        else:
            # Asked about forced moves too, since a bot with a memory expects every turn.
            preferred = check_answer(view, agent.act(view))
            if preferred == played:
                return played, 0.0
            reset_agent(self._appraiser, self._seed)
            values = self._appraiser.move_values(view)
        return preferred, values[preferred] - values[played]
