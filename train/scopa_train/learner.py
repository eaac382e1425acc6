"""One PPO iteration: play a batch of rounds, then learn from it.

The batch is split into shards, one to a thread, each with single-threaded torch: these matrices
are too small for torch's own threads to pay. Gradients are added in a fixed order.
The network is in training mode for its gradient steps alone.
"""

import os
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scopa_agents.networks.agents import load_state
from scopa_agents.networks.inputs import INPUTS
from scopa_env import ScopaError
from scopa_env.checks import seed_bits
from scopa_env.engine.rng import derive
from scopa_env.engine.state import STATE, Array
from scopa_env.threads import available_memory
from scopa_train.config import ALL_MOVES_METHODS, TrainConfig
from scopa_train.distributed import ProcessGroup
from scopa_train.networks import precision, weights_of
from scopa_train.opponents import Opponents, Seating
from scopa_train.optimizers import Optimizer
from scopa_train.playouts import Playouts
from scopa_train.ppo import DIAGNOSTICS, minibatches, ppo_loss
from scopa_train.rollout import Minibatch, SelfPlay, Size

# No margin is wider than 35, so a squared error beyond this is no estimate at all.
_MAX_VALUE_LOSS = 1e4
# As it is collected, as minibatches, and as the last iteration's, which are kept to check a step.
_BATCH_COPIES = 2.5
_ACTIVATION_BYTES = 12  # a float before and after its ReLU, and its gradient


class DivergedError(ScopaError):
    """The loss has run away."""


class Learner:
    def __init__(
        self, config: TrainConfig, network: Any, group: ProcessGroup, pool: Executor
    ) -> None:
        self.config, self.network, self.group, self._pool = config, network, group, pool
        self.optimizer = Optimizer(
            network, config.muon_rate > 0, config.weight_decay, config.bfloat16
        )
        self._parameters = list(self.optimizer.parameters.values())
        self._games = np.diff(
            np.linspace(0, config.batch_games(), (config.threads or 1) + 1, dtype=int)
        )
        self._last_batches: list[Minibatch] = []
        self._expected: dict[int, list[Size]] = {}  # the last rollout's sizes, by its games
        self._runs_serially = False
        self.is_mid_update = False  # then the weights are those of no finished iteration
        network.eval()

    def iterate(self, iteration: int, done: float, opponents: Opponents) -> dict[str, float]:
        """`done` is the share of the budget that is spent. Returns the mean diagnostics."""
        config = self.config
        seed = derive(derive(seed_bits(config.seed or 0), iteration), self.group.rank)
        self.group.seed_torch(seed)  # for users' networks that draw numbers
        play = partial(self._play, seed, opponents)
        shards = list(self._pool.map(play, range(len(self._games))))
        frac = 1 - done
        entropy_coef = config.final_entropy + frac * (config.entropy - config.final_entropy)
        steps = []
        self.network.train()
        for _ in range(config.epochs):
            for batches in zip(*shards, strict=True):
                self._last_batches = list(batches)
                steps.append(self._compute_gradient(self._last_batches, entropy_coef))
                self.is_mid_update = True
                self.optimizer.step(
                    frac * config.learning_rate, frac * config.muon_rate, self._pool
                )
        self.network.eval()
        self.group.broadcast_tensors(self.network.buffers())  # a checkpoint holds only one set
        self.is_mid_update = False
        means = dict(zip((*DIAGNOSTICS, "grad_norm"), np.mean(steps, axis=0).tolist(), strict=True))
        return means | {"learning_rate": frac * config.learning_rate}

    def check_last_step(self) -> None:
        """Each step is checked by the loss of the next. Before saving, check the last one too."""
        if self._last_batches:
            self._compute_gradient(self._last_batches, 0.0)

    def warm_up(self, opponents: Opponents) -> None:
        """Compile, and try the network and an opponent before a file is written."""
        for name in ALL_MOVES_METHODS:
            if getattr(self.config, name) and not INPUTS[self.network.sees].scores_moves:
                raise ScopaError(f"{name} needs a network that sees moves")
        config = replace(self.config, minibatches=1)
        (batch,) = self._collect(config, 2, 0, opponents.for_shard(0, 2, 0))
        check_memory(self.config, batch, 2)
        weights, rng_state = weights_of(self.network), torch.get_rng_state()
        self.network.train()
        self._pool.submit(self._shard_gradient, 0.0, batch).result()
        load_state(self.network.eval(), weights)
        # Threads would race for dropout's draws and for running statistics.
        draws_numbers = not torch.equal(rng_state, torch.get_rng_state())
        on_cpu = self.group.device.type == "cpu"  # another device's draws are not seen here
        self._runs_serially = draws_numbers or bool(list(self.network.buffers())) or not on_cpu

    def _play(self, seed: int, opponents: Opponents, shard: int) -> list[Minibatch]:
        games, own_seed = int(self._games[shard]), derive(seed, shard)
        others = opponents.for_shard(shard, games, own_seed)
        return self._collect(self.config, games, own_seed, others)

    def _collect(
        self, config: TrainConfig, games: int, seed: int, others: list[Seating]
    ) -> list[Minibatch]:
        if config.playouts:
            return Playouts(config, self.network, games, seed).run()
        collector = SelfPlay(config, self.network, games, seed, others)
        rollout = collector.run(self._expected.get(games, ()))
        # Other agents make the host wait anyway, and a user's network may mix its rows.
        if rollout.values.is_cuda and config.network == "moves" and not others:
            self._expected[games] = rollout.sizes
        return minibatches(rollout, config)

    def _shard_gradient(self, entropy_coef: float, batch: Minibatch) -> Tensor:
        with precision(self.config, self.group.device):
            loss, diagnostics = ppo_loss(self.network, batch, self.config.clip, entropy_coef)
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return torch.cat([diagnostics, *(each.reshape(-1) for each in gradients)])

    def _compute_gradient(self, batches: list[Minibatch], entropy_coef: float) -> Array:
        of_shard = partial(self._shard_gradient, entropy_coef)
        if self._runs_serially:
            first, *others = (self._pool.submit(of_shard, batch).result() for batch in batches)
        else:
            first, *others = self._pool.map(of_shard, batches)
        mean = self.group.average(sum(others, first) / len(batches))
        diagnostics, gradient = mean[: len(DIAGNOSTICS)], mean[len(DIAGNOSTICS) :]
        figures = np.array(torch.cat([diagnostics, gradient.norm()[None]]).tolist())  # one wait
        norm, value_loss = float(figures[-1]), figures[DIAGNOSTICS.index("value_loss")]
        if not np.isfinite(figures).all() or value_loss > _MAX_VALUE_LOSS:
            raise DivergedError(f"value loss {value_loss:.3g}, gradient norm {norm:.3g}")
        gradient *= self.config.max_grad_norm / max(norm, self.config.max_grad_norm)
        parts = torch.split(gradient, [parameter.numel() for parameter in self._parameters])
        for parameter, part in zip(self._parameters, parts, strict=True):
            parameter.grad = part.view(parameter.shape)
        return figures


def bytes_per_game(config: TrainConfig, sample: Minibatch, games: int) -> float:
    """Worked out from a batch of a few games. A user's network counts as its `hidden` layers."""
    stored = sum(each.nbytes for each in (sample.critic_inputs, *(sample.decisions or ())))
    options = len(sample.decisions.probs) if sample.decisions else 0
    rows = (options + len(sample.critic_inputs)) / config.minibatches
    branches = 2 * options * STATE.itemsize if config.playouts else 0
    return (
        _BATCH_COPIES * stored + branches + rows * sum(config.hidden or ()) * _ACTIVATION_BYTES
    ) / games


def free_bytes(device: torch.device) -> int:
    """This process's share, within its container's limit."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return available_memory() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def check_memory(config: TrainConfig, sample: Minibatch, games: int) -> None:
    each, free = bytes_per_game(config, sample, games), free_bytes(sample.returns.device)
    needed = each * config.batch_games()
    if needed > free:
        raise ScopaError(
            f"a batch of {config.batch_games():,} games needs about {needed / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB are free: "
            f"add --set games={max(1, int(0.8 * free / each))}, or fewer"
        )
