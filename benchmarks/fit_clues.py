"""Fit the odds of the clues in scopa_env/features/belief.py to an agent's own games.

python benchmarks/fit_clues.py AGENT VARIANT
"""

import sys

import numpy as np

import scopa_agents
from scopa_env import Game
from scopa_env.features import belief
from scopa_env.view import state_of

GAMES, ROUNDS_OF_FITTING = 400, 25


def positions(spec: str, variant: str) -> list[tuple[np.void, np.ndarray, np.ndarray]]:
    """For each turn: the view, its clues, and which seat really holds which card."""
    agent, found = scopa_agents.load(spec), []
    for seed in range(GAMES):
        game = Game(variant, seed)
        while not game.over:
            view = game.view()
            state, clues = state_of(view)[0], np.empty(belief.CLUE_COUNT, np.int64)
            belief.gather_clues(state, len(view.history), clues)
            held = np.zeros((4, 40))
            for row in range(1, game.rules.players):
                held[row, list(game.view((game.seat + row) % game.rules.players).hand)] = 1
            found.append((state, clues, held))
            game.play(agent.act(view))
    return found


def main(spec: str, variant: str) -> None:
    states, clues, held = zip(*positions(spec, variant), strict=True)
    truth = np.array(held)[:, 1:]
    # [position, other seat, kind, card]
    marked = np.array(clues).reshape(-1, 4, belief.CLUE_KINDS, 1)[:, 1:] >> np.arange(40) & 1 > 0
    observed = np.einsum("nskc,nsc->k", marked, truth)
    odds = np.ones(belief.CLUE_KINDS, np.float32)
    chances = np.zeros((len(states), belief.ODDS_COUNT), np.float32)
    for _ in range(ROUNDS_OF_FITTING):
        for state, clue, out in zip(states, clues, chances, strict=True):
            belief.weigh_clues(state, clue, odds, out)
        believed = chances.reshape(-1, 4, 40)[:, 1:]
        odds *= ((observed + 1) / (np.einsum("nskc,nsc->k", marked, believed) + 1)) ** 0.5
        print(f"log loss a card {-np.log(believed[truth > 0]).mean():.4f}", file=sys.stderr)
    print([round(float(each), 2) for each in odds])


if __name__ == "__main__":
    main(*sys.argv[1:])
