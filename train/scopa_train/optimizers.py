"""Muon for the hidden layers' matrices, and Adam for everything else."""

from concurrent.futures import Executor
from typing import Any

import torch
from torch import Tensor, nn

from scopa_env.engine.state import MAX_PLAYERS

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.775, 2.0315)


class Optimizer:
    """torch.optim.Muon works in bfloat16 alone, which crawls on a CPU that lacks it."""

    def __init__(
        self, network: nn.Module, use_muon: bool, weight_decay: float = 0.0, bfloat16: bool = False
    ) -> None:
        self._precision = torch.bfloat16 if bfloat16 else None
        self._weight_decay = weight_decay
        self.parameters = {name: p for name, p in network.named_parameters() if p.requires_grad}
        self._momenta = {
            name: torch.zeros_like(parameter)
            for name, parameter in self.parameters.items()
            if use_muon and parameter.ndim == 2 and min(parameter.shape) > MAX_PLAYERS
        }
        self._others = {name: p for name, p in self.parameters.items() if name not in self._momenta}
        self._adam = torch.optim.Adam([{"params": list(self._others.values())}], betas=(0.9, 0.99))

    def step(self, adam_rate: float, muon_rate: float, pool: Executor) -> None:
        """The parts are independent, so the pool's threads share them."""
        self._adam.param_groups[0]["lr"] = adam_rate
        parts = [pool.submit(self._muon_step, name, muon_rate) for name in self._momenta]
        for part in (*parts, pool.submit(self._adam.step)):
            part.result()

    @torch.no_grad()
    def _muon_step(self, name: str, rate: float) -> None:
        parameter, momentum = self.parameters[name], self._momenta[name]
        gradient: Any = parameter.grad
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        rows, columns = parameter.shape
        step = _orthogonalize(gradient.lerp(momentum, _MOMENTUM).to(self._precision))
        if self._weight_decay:
            parameter.mul_(1 - rate * self._weight_decay)
        parameter.sub_(step, alpha=rate * max(1, rows / columns) ** 0.5)

    def tensors(self) -> dict[str, Tensor]:
        saved = {f"{name}.momentum": momentum for name, momentum in self._momenta.items()}
        for name, parameter in self._others.items():
            saved |= {f"{name}.{key}": each for key, each in self._adam.state[parameter].items()}
        return saved

    def restore(self, saved: dict[str, Tensor]) -> None:
        for full_name, values in saved.items():
            name, _, key = full_name.rpartition(".")
            if name in self._momenta:
                self._momenta[name].copy_(values)
            else:
                parameter = self._others[name]
                device = "cpu" if key == "step" else parameter.device
                self._adam.state[parameter][key] = values.to(device, copy=True)


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Push every singular value near 1 with five Newton-Schulz steps."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = matrix.T if is_tall else matrix
    wide = wide.div(wide.norm().clamp(min=1e-7))
    linear, cubic, quintic = _QUINTIC
    for _ in range(5):
        gram = wide @ wide.T
        wide = wide.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), wide, beta=linear)
    return wide.T if is_tall else wide
