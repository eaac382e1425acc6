"""Train the belief that `ppo` plays with in `scopetta` and `scopone`, with hidden hands as targets.

python train/belief.py agents/scopa_agents/weights/belief.safetensors
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from scopa_agents.networks.belief import MAX_LOGIT, SHAPES
from scopa_agents.networks.pretrained import pretrained_run
from scopa_agents.seats import Seats
from scopa_env import Rules
from scopa_env.engine import core
from scopa_env.engine.cards import DECK_SIZE
from scopa_env.engine.determinize import movers_views
from scopa_env.engine.state import Array, States
from scopa_env.features import belief_inputs
from scopa_env.features.belief import SCALING_ROUNDS
from scopa_env.features.belief_inputs import OTHERS
from scopa_env.rules import blank_states
from scopa_train.optimizers import Optimizer

SEED = 1
VARIANTS = ("scopetta", "scopone")
NETWORK = "network"  # the variant's shipped network, with the clues for a belief
# The players of seats 0 to 3, and their rounds in each variant. Only the network's views are used.
TABLES = {
    (NETWORK, NETWORK, NETWORK, NETWORK): 8_000,
    (NETWORK, "ppo:version=0.2.0", NETWORK, "ppo:version=0.2.0"): 14_000,
    (NETWORK, "heuristic", NETWORK, "heuristic"): 8_000,
    (NETWORK, "ismcts:iterations=300", NETWORK, "ismcts:iterations=300"): 10_000,
    (NETWORK, "heuristic", "ismcts:iterations=300", NETWORK): 3_000,
    (NETWORK, "ismcts:iterations=300", "heuristic", NETWORK): 3_000,
}
STEPS, STAGES_A_STEP, VIEWS_A_STAGE = 12_000, 6, 96
ADAM_RATE, MUON_RATE, WEIGHT_DECAY = 0.004, 0.015, 0.01


class Rounds(NamedTuple):
    rules: Rules
    seeds: Array  # [N] of the deals
    moves: Array  # [N, plays]
    is_network: Array  # [N, seats]


class Belief(nn.ModuleDict):
    """The network of scopa_agents/networks/belief.py, for views with equally many plays."""

    def __init__(self) -> None:
        super().__init__({name: nn.Linear(*shape) for name, shape in SHAPES.items()})

    def forward(self, plays: Tensor, options: Tensor, cards: Tensor, hand_sizes: Tensor) -> Tensor:
        """[N, unseen card, other seat] probs."""
        pairs = (self["play"](plays)[:, :, None] + self["option"](options)).relu()
        found = self["evidence"](pairs).relu()
        by_seat = [found[:, first::OTHERS].sum(1) for first in reversed(range(OTHERS))]
        logits = self["odds"](self["summary"](torch.cat([*by_seat, cards], 2)).relu())
        probs = logits.clamp(-MAX_LOGIT, MAX_LOGIT).softmax(2)
        for _ in range(SCALING_ROUNDS):
            probs = probs * (hand_sizes[:, None] / (probs.sum(1, keepdim=True) + 1e-20))
            probs = probs / probs.sum(2, keepdim=True)
        return probs


def deal(rules: Rules, seeds: Array) -> tuple[States, Array]:
    states, rows = blank_states(rules, len(seeds)), np.arange(len(seeds))
    core.start_games(rows, states, seeds)
    return states, rows


def play_rounds(
    rules: Rules, tables: dict[tuple[str, ...], int], rng: np.random.Generator
) -> Rounds:
    parts = []
    for table, count in tables.items():
        for turn in range(rules.players):
            specs, seeds = np.roll(table, turn), rng.integers(2**63, size=count // rules.players)
            states, rows = deal(rules, seeds)
            own = pretrained_run(rules)[0].folder
            seats = [
                Seats(own if spec == NETWORK else str(spec), rules, len(rows)) for spec in specs
            ]
            for seat in seats:
                seat.begin(rows, rng.integers(2**63, size=len(rows)))
            for play in range(rules.plays_per_round):
                core.make_moves(rows, states, seats[play % rules.players].moves(states, rows, rows))
            parts.append((seeds, states["moves"], np.tile(specs == NETWORK, (len(rows), 1))))
    return Rounds(rules, *map(np.concatenate, zip(*parts, strict=True)))


def replay(rounds: Rounds, chosen: Array, plays: int) -> States:
    states, rows = deal(rounds.rules, rounds.seeds[chosen])
    for moves in rounds.moves[chosen, :plays].T.copy():
        core.make_moves(rows, states, moves)
    return states


def examples(states: States) -> tuple[tuple[Tensor, ...], Tensor]:
    """The inputs for the movers' views, and whether each other seat holds each unseen card."""
    count, done, views = len(states), int(states["plays"][0]), movers_views(states)
    hands = np.roll(states["hands"], -int(states["seat"][0]), axis=1)[:, None, 1:]
    held = hands >> np.arange(DECK_SIZE)[:, None] & 1
    held = held[held.any(axis=2)].reshape(count, -1, OTHERS).astype(np.float32)
    plays, unseen = done - done // (OTHERS + 1), held.shape[1]
    inputs = [
        torch.empty(count, plays, belief_inputs.PLAY_SIZE),
        torch.empty(count, plays, unseen, belief_inputs.OPTION_SIZE),
        torch.empty(count, unseen, belief_inputs.CARD_SIZE),
    ]
    belief_inputs.describe_all_evidence(views, *(each.flatten(1).numpy() for each in inputs))
    return (*inputs, torch.from_numpy(held.sum(axis=1))), torch.from_numpy(held)


def fit(all_rounds: list[Rounds], steps: int, rng: np.random.Generator) -> Belief:
    torch.manual_seed(int(rng.integers(2**63)))
    belief, losses = Belief(), []
    optimizer = Optimizer(belief, use_muon=True, weight_decay=WEIGHT_DECAY)
    viewers = [[np.flatnonzero(seat) for seat in rounds.is_network.T] for rounds in all_rounds]
    with ThreadPoolExecutor(1) as pool:
        for step in range(1, steps + 1):
            belief.zero_grad()
            for variant in rng.integers(len(all_rounds), size=STAGES_A_STEP):
                rounds = all_rounds[variant]
                plays = int(rng.integers(rounds.rules.plays_per_round - 1))
                chosen = rng.choice(viewers[variant][plays % rounds.rules.players], VIEWS_A_STAGE)
                inputs, held = examples(replay(rounds, chosen, plays))
                loss = -(belief(*inputs) * held).sum(2).log().mean()
                loss.backward()
                losses.append(loss.item())
            pace = min(step / 100, 1 - step / (steps + 1))
            optimizer.step(ADAM_RATE * pace, MUON_RATE * pace, pool)
            if step % 500 == 0:
                print(f"step {step}: {np.mean(losses):.4f} nats a card", flush=True)
                losses.clear()
    return belief


def save(belief: Belief, path: str) -> None:
    save_file({name: values.half() for name, values in belief.state_dict().items()}, path)


def main(path: str) -> None:
    Path(path).touch()  # a bad path should fail now, and not after the training
    torch.set_num_threads(1)
    rngs = np.random.default_rng(SEED).spawn(len(VARIANTS) + 1)
    rounds = [play_rounds(Rules.preset(name), TABLES, rngs.pop()) for name in VARIANTS]
    save(fit(rounds, STEPS, rngs.pop()), path)


if __name__ == "__main__":
    main(*sys.argv[1:])
