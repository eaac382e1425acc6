"""Advice on a move, an agent's belief about the hidden hands, and a game's costliest moves."""

import copy
import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self, runtime_checkable

import numpy as np

from scopa_agents.agent import Agent, ScoringAgent, check_answer, close_agent, reset_agent
from scopa_agents.external.agent import ProcessAgent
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
LEAST_MISTAKE = 0.1  # points

_MOST_SEARCHES = 8
_CONFIDENCE = 0.995
_ROUNDING = 1e-6
_MOST_NAMED = 4
# Three standard errors of the gap between two shares of a thousand equal samples, over sqrt(p q).
_CLEAR_GAP = 0.134


@dataclass(frozen=True)
class Belief:
    """For each other seat, the chance that it holds each unseen card.

    `source` is `guesses` for the deals that `champion` searches, `learned` for the belief network
    of `ppo`, `clues` for the odds that `heuristic` and the other networks are given, and `counting`
    where all deals are equally likely. It is `unplayed`, and they are so for every agent, until
    another seat has played from its present hand.
    """

    source: str
    chances: dict[int, dict[Card, float]]

    def likeliest(self, seat: int) -> list[Card]:
        """The few cards, if any, that lead all the others by more than sampling could explain."""
        chances = self.chances[seat]
        ranked = sorted(chances, key=chances.__getitem__, reverse=True)
        for count in range(min(_MOST_NAMED, len(ranked) - 1), 0, -1):
            last, following = chances[ranked[count - 1]], chances[ranked[count]]
            middle = (last + following) / 2
            if (last - following) ** 2 > _CLEAR_GAP**2 * middle * (1 - middle) + _ROUNDING:
                return ranked[:count]
        return []


def belief_of(agent: Agent, view: View) -> Belief:
    others = [seat for seat in range(view.rules.players) if seat != view.seat]
    if all(view.hand_counts[seat] == view.rules.hand_size for seat in others):
        source, held = "unplayed", _by_counting(view)
    elif isinstance(agent, ChampionAgent):
        source, held = "guesses", agent.hand_probs(view)
    elif isinstance(agent, PpoAgent) and (network := learned_belief(view.rules, agent.version)):
        source, held = "learned", _by_seat(network(state_on_turn(view)), view)
    elif isinstance(agent, HeuristicAgent | ScoringAgent):
        source, held = "clues", _by_seat(_by_clues(view), view)
    else:
        source, held = "counting", _by_counting(view)
    return Belief(
        source, {seat: {card: float(held[seat, card]) for card in view.unseen} for seat in others}
    )


def _by_counting(view: View) -> Array:
    return np.outer(view.hand_counts, np.ones(DECK_SIZE)) / max(len(view.unseen), 1)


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
    noise: float = 0.0
    """The largest cost that the search's own randomness could explain."""

    @property
    def is_mistake(self) -> bool:
        """Whether the cost is beyond the noise, and at least a tenth of a point."""
        return self.cost > self.noise and self.cost >= LEAST_MISTAKE


@dataclass(frozen=True)
class Advice:
    """An agent's move, and the margin expected after each legal one, the highest first."""

    preferred: Move
    values: dict[Move, float]
    are_its_own: bool
    """Whether the values are the agent's own, and not the appraiser's."""
    noise: tuple[float, ...] = ()
    """In the order of `values`, the largest gap to `preferred` that randomness could explain."""


def worst_moves(verdicts: Sequence[Verdict], top: int) -> list[Verdict]:
    """The moves of one game that are worth a mark, the costliest first."""
    marked = (verdict for verdict in verdicts if verdict.is_mistake)
    return heapq.nlargest(top, marked, key=lambda verdict: verdict.cost)


class Reviewer:
    """Judges each move from its player's own view, so bad luck is never called a mistake.

    An agent with `move_values` prefers the move of highest value. Any other is asked for its move,
    and where that differs, `appraiser` puts a value on both. A value is the mean of up to eight
    searches, whose spread gives its noise. Advice and review agree on the same position.
    """

    def __init__(
        self, agent: AgentOrSpec = "champion", seed: int = 0, appraiser: AgentOrSpec = APPRAISER
    ) -> None:
        self._source, self._seed = agent, check_int("seed", seed, 0)
        first = load(agent)
        self._by_seat = {0: first}
        self._is_advising = False
        self.has_own_values = _has_values(first)
        self._appraiser = first if self.has_own_values else load(appraiser)
        if not _has_values(self._appraiser):
            raise wrong_type("appraiser", "an agent with move_values(view)", appraiser)

    def review(self, record: Record, seats: Iterable[int] | None = None) -> list[Verdict]:
        """A verdict for each choice that these seats made; by default, all seats."""
        if not isinstance(record, Record):
            raise wrong_type("record", "a Record", record)
        everyone = range(record.rules.players)
        wanted = everyone if seats is None else check_list("seats", seats)
        agents = {check_int("a seat", seat, 0, everyone[-1]): self._agent(seat) for seat in wanted}
        verdicts, self._is_advising = [], False
        for agent in agents.values():
            reset_agent(agent, self._seed)
        for index, (view, played) in enumerate(record.decisions()):
            if view.seat not in agents:
                continue
            # Asked about forced moves too, since a bot with a memory expects every turn.
            chosen = self._choice(agents[view.seat], view)
            if len(view.legal_moves) > 1:
                verdicts.append(Verdict(index, view, played, *self._judge(view, played, chosen)))
        return verdicts

    def advise(self, view: View, earlier: Iterable[View] = ()) -> Advice:
        """For a move that is yet to be made. All advice is taken to be for one game.

        `earlier` has the seat's views at its earlier turns, for a bot with a memory.
        """
        if view not in self._given:
            agent = self._agent(0)
            if not self._is_advising:
                reset_agent(agent, self._seed)
                self._shown.clear()
            self._is_advising = False  # a bot that fails here begins again next time
            for turn in (*(each for each in earlier if each not in self._shown), view):
                chosen = self._choice(agent, turn)
                self._shown.add(turn)
            self._is_advising = True
            self._given[view] = self._appraise(view, chosen)
        return self._given[view]

    def belief(self, view: View) -> Belief:
        """What the agent takes the hidden hands to be. The seat must be to move."""
        if self.has_own_values:
            reset_agent(self._appraiser, self._seed)
        return belief_of(self._agent(0), view)

    def close(self) -> None:
        """End the processes of outside bots."""
        for agent in (*self._by_seat.values(), self._appraiser):
            close_agent(agent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.close()

    @cached_property
    def _given(self) -> dict[View, Advice]:
        """Kept, since a search by the clock, or a bot that ignores its seed, would vary."""
        return {}

    @cached_property
    def _shown(self) -> set[View]:
        return set()

    def _agent(self, seat: int) -> Agent:
        seat = 0 if self.has_own_values else seat  # values need no memory, so one serves all
        if seat not in self._by_seat:
            self._by_seat[seat] = load(copy.deepcopy(self._source))
        return self._by_seat[seat]

    def _choice(self, agent: Agent, view: View) -> Move | None:
        return None if self.has_own_values else check_answer(view, agent.act(view))

    def _judge(self, view: View, played: Move, chosen: Move | None) -> tuple[Move, float, float]:
        """The preferred move, the cost and its noise."""
        if view not in self._given and chosen == played:
            return played, 0.0, 0.0
        advice = self._given.get(view) or self._appraise(view, chosen)
        cost = advice.values[advice.preferred] - advice.values[played]
        is_as_good = advice.are_its_own and not cost
        noise = advice.noise[list(advice.values).index(played)]
        return played if is_as_good else advice.preferred, cost, noise

    def _appraise(self, view: View, chosen: Move | None) -> Advice:
        """Search again until no gap to the preferred move is in doubt. The seeds never vary."""
        from scipy.special import stdtrit  # slow to import

        moves, searches = view.legal_moves, []
        for seed in np.random.SeedSequence(self._seed).generate_state(_MOST_SEARCHES).tolist():
            found = _move_values(self._appraiser, view, seed)
            searches.append([found[move] for move in moves])
            if (count := len(searches)) == 1:
                continue
            values = np.array(searches, float)  # [search, move]
            means = values.mean(0)
            best = int(means.argmax()) if chosen is None else moves.index(chosen)
            gaps = values[:, [best]] - values
            noise = stdtrit(count - 1, _CONFIDENCE) * gaps.std(0, ddof=1) / np.sqrt(count)
            if (np.abs(gaps.mean(0)) + _ROUNDING >= noise).all():
                break
        order = np.argsort(-means, kind="stable")
        ranked = {moves[at]: float(means[at]) for at in order}
        return Advice(moves[best], ranked, self.has_own_values, tuple(noise[order].tolist()))


def _has_values(agent: Agent) -> bool:
    return agent.has_values() if isinstance(agent, ProcessAgent) else isinstance(agent, Appraiser)


def _move_values(agent: Agent, view: View, seed: int) -> dict[Move, float]:
    if isinstance(agent, ProcessAgent):
        return agent.ask_for_values(view, seed)
    assert isinstance(agent, Appraiser)
    reset_agent(agent, seed % 2**31)
    return agent.move_values(view)
