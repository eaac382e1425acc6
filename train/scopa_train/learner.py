"""One PPO iteration: play a batch of rounds, then learn from it.

The batch is split into shards, one to a thread, each with single-threaded torch: these matrices
are too small for torch's own threads to pay. Gradients are added in a fixed order.
The network is in training mode for its gradient steps alone.
"""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scopa_agents.networks.torch_networks import load_state
from scopa_env import ScopaError
from scopa_env.checks import public_seed, seed_bits
from scopa_env.engine.chance import derive
from scopa_env.engine.state import Array
from scopa_train.advantages import minibatches
from scopa_train.cluster import Cluster
from scopa_train.config import JUDGES_OF_EVERY_MOVE, TrainConfig
from scopa_train.experience import Minibatch, precision
from scopa_train.memory import check_memory
from scopa_train.opponents import League, Opponents
from scopa_train.optimizers import Optimizer
from scopa_train.playouts import Playouts
from scopa_train.ppo import DIAGNOSTICS, loss_of
from scopa_train.selfplay import SelfPlay
from scopa_train.weights import weights_of

# No margin is wider than 35, so a squared error beyond this is no estimate at all.
_WORST_VALUE_LOSS = 1e4


class DivergedError(ScopaError):
    """The loss has run away."""


class Learner:
    def __init__(self, config: TrainConfig, network: Any, cluster: Cluster, pool: Executor) -> None:
        self.config, self.network, self.cluster, self._pool = config, network, cluster, pool
        self.optimizer = Optimizer(
            network, config.muon_rate > 0, config.weight_decay, config.bfloat16
        )
        self._parameters = list(self.optimizer.parameters.values())
        self._games = np.diff(np.linspace(0, config.games, (config.threads or 1) + 1, dtype=int))
        self._last_batches: list[Minibatch] = []
        self._takes_turns = False
        self.is_mid_update = False  # then the weights are those of no finished iteration
        network.eval()

    def iterate(self, iteration: int, done: float, opponents: Opponents) -> dict[str, float]:
        """`done` is the share of the budget that is spent. Returns the mean diagnostics."""
        config = self.config
        seed = derive(derive(seed_bits(config.seed or 0), iteration), self.cluster.rank)
        torch.manual_seed(public_seed(seed))  # for users' networks that draw numbers
        play = partial(self._play, seed, opponents)
        shards = list(self._pool.map(play, range(len(self._games))))
        pace = 1 - done
        entropy = config.final_entropy + pace * (config.entropy - config.final_entropy)
        steps = []
        self.network.train()
        for _ in range(config.epochs):
            for batches in zip(*shards, strict=True):
                self._last_batches = list(batches)
                steps.append(self._find_gradient(self._last_batches, entropy))
                self.is_mid_update = True
                self.optimizer.step(
                    pace * config.learning_rate, pace * config.muon_rate, self._pool
                )
        self.network.eval()
        self.cluster.follow_leader(self.network.buffers())  # a checkpoint holds only the leader's
        self.is_mid_update = False
        means = dict(zip((*DIAGNOSTICS, "grad_norm"), np.mean(steps, axis=0).tolist(), strict=True))
        return means | {"learning_rate": pace * config.learning_rate}

    def check_last_step(self) -> None:
        """Each step is vetted by the loss of the next. Before saving, vet the last one too."""
        if self._last_batches:
            self._find_gradient(self._last_batches, 0.0)

    def warm_up(self, opponents: Opponents) -> None:
        """Compile, and try the network and an opponent before a file is written."""
        for name in JUDGES_OF_EVERY_MOVE:
            if getattr(self.config, name) and self.network.sees == "observation":
                raise ScopaError(f"{name} needs a network that sees moves")
        config = replace(self.config, minibatches=1)
        (batch,) = self._gather(config, 2, 0, *opponents.for_shard(0, 2, 0))
        check_memory(self.config, batch, 2)
        weights, chance = weights_of(self.network), torch.get_rng_state()
        self.network.train()
        self._pool.submit(self._shard_gradient, 0.0, batch).result()
        load_state(self.network.eval(), weights)
        # Threads would race for dropout's draws and for running statistics.
        draws_numbers = not torch.equal(chance, torch.get_rng_state())
        self._takes_turns = draws_numbers or bool(list(self.network.buffers()))

    def _play(self, seed: int, opponents: Opponents, shard: int) -> list[Minibatch]:
        games, own_seed = int(self._games[shard]), derive(seed, shard)
        league, contested = opponents.for_shard(shard, games, derive(own_seed, -1))
        return self._gather(self.config, games, own_seed, league, contested)

    def _gather(
        self, config: TrainConfig, games: int, seed: int, league: League | None, contested: int
    ) -> list[Minibatch]:
        if config.playouts:
            return Playouts(config, self.network, games, seed).run()
        rounds = SelfPlay(config, self.network, games, seed, league, contested).run()
        return minibatches(rounds, config)

    def _shard_gradient(self, entropy: float, batch: Minibatch) -> Tensor:
        with precision(self.config, self.cluster.device):
            loss, diagnostics = loss_of(self.network, batch, self.config.clip, entropy)
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return torch.cat([diagnostics, *(each.reshape(-1) for each in gradients)])

    def _find_gradient(self, batches: list[Minibatch], entropy: float) -> Array:
        of_shard = partial(self._shard_gradient, entropy)
        if self._takes_turns:
            first, *others = (self._pool.submit(of_shard, batch).result() for batch in batches)
        else:
            first, *others = self._pool.map(of_shard, batches)
        mean = self.cluster.average(sum(others, first) / len(batches))
        diagnostics, gradient = mean[: len(DIAGNOSTICS)], mean[len(DIAGNOSTICS) :]
        norm = float(gradient.norm())
        figures = np.array([*diagnostics.tolist(), norm])
        value_loss = figures[DIAGNOSTICS.index("value_loss")]
        if not np.isfinite(figures).all() or value_loss > _WORST_VALUE_LOSS:
            raise DivergedError(f"value loss {value_loss:.3g}, gradient norm {norm:.3g}")
        gradient *= self.config.max_grad_norm / max(norm, self.config.max_grad_norm)
        parts = torch.split(gradient, [parameter.numel() for parameter in self._parameters])
        for parameter, part in zip(self._parameters, parts, strict=True):
            parameter.grad = part.view(parameter.shape)
        return figures
