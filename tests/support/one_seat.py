"""Agents and loops for testing the Gymnasium environments."""

from typing import ClassVar

import numpy as np

ID = "scopa_agents:Scopa-v1"


class Tracing:
    """Notes its name and seat at every move, in a list that all copies share."""

    moves: ClassVar[list] = []

    def __init__(self, name):
        self.name = name

    def act(self, view):
        self.moves.append((self.name, view.seat))
        return view.legal_moves[0]


class Seeded:
    """Plays at random from its own generator, so it shows whose seed and memory it has."""

    def reset(self, seed):
        self.random = np.random.RandomState(seed)

    def act(self, view):
        return view.legal_moves[self.random.randint(len(view.legal_moves))]


class Failing:
    def act(self, view):
        raise ZeroDivisionError


def finish(env):
    """Play the lowest legal action to the end of the game."""
    while not env.step(env.action_masks().argmax())[2]:
        pass


def random_actions(masks, random):
    return (masks * (1 + random.random(masks.shape))).argmax(axis=-1)
