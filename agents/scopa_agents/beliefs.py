"""What an agent takes the hidden hands to be, from one seat's view."""

from dataclasses import dataclass

import numpy as np

from scopa_agents.base import Agent
from scopa_agents.networks.shipped import PpoAgent, learned_belief
from scopa_agents.scorers import ScoringAgent
from scopa_agents.scripted.heuristic import HeuristicAgent
from scopa_agents.search.champion import ChampionAgent
from scopa_env import Card, View
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.state import Array
from scopa_env.features.belief import CLUE_COUNT, ODDS_COUNT, believe
from scopa_env.view import state_on_turn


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
        source, held = "guesses", agent._hand_chances(view)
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
