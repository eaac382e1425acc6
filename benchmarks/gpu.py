"""`BatchEnv` and training on a GPU, beside Pgx on the same card. `make gpu` runs it.

With `--device cpu` it runs the same code on tensors in memory, at sizes that suit a processor.
With `--stand-in` it needs no GPU, and measures the host's share of the work.
"""

import argparse
import os
import statistics
import tempfile
import time
import timeit
from functools import partial

import torch

from scopa_cli.benchmark import Workload, measure, spell_rate
from scopa_env import BatchEnv
from scopa_train import train

STEPS = 40  # about a round, so that dealing and scoring have their share


def batch_steps(device: str, games: int, observation: str, **options: object) -> Workload:
    batch = BatchEnv(games, seed=1, observation=observation, device=device, threads=1, **options)
    batch.reset()

    def run() -> int:
        for _ in range(STEPS):
            out = batch.step(batch.sample_actions())
        out.done[0].item()  # waits for the device
        return STEPS * games

    return run


def training_rate(device: str, seconds: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = train(out=folder, device=device, minutes=seconds / 60, seed=1, evaluations=1)
    return result.steps / result.seconds


def report_host() -> None:
    from stand_in_gpu import stand_in_gpu, work_of_a_batch

    for observation in ("compact", "moves"):
        with stand_in_gpu(computes=False) as launched:
            batch = BatchEnv(16, seed=1, observation=observation, device="cpu", check_actions=False)
            batch.reset()
            step, before = partial(batch.step, batch.sample_actions()), launched.count
            seconds = timeit.repeat(step, timer=time.process_time, repeat=15, number=1000)
            launches = (launched.count - before) / 15_000
        milliseconds = statistics.median(seconds)
        print(f"An unchecked step of {observation}: {launches:g} launch, {milliseconds:.3f} ms")
    for settings in ({}, {"lookahead": True}, {"playouts": True}, {"network": "mlp"}):
        print("A training batch", settings, work_of_a_batch(games=1024, **settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=2.0, help="for each row")
    parser.add_argument("--stand-in", action="store_true")
    given = parser.parse_args()
    if given.stand_in:
        report_host()
        return
    on_gpu = given.device != "cpu"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX would take most of the card
    os.environ["JAX_PLATFORMS"] = "cuda" if on_gpu else "cpu"
    from peers import pgx_steps

    print(torch.cuda.get_device_name(given.device) if on_gpu else "CPU")
    for games in (4096, 65_536, 2**20) if on_gpu else (4096,):
        rows = {"Pgx, Leduc hold'em": pgx_steps("leduc_holdem", games)[0]}
        for name in ("moves", "compact"):
            rows[name] = batch_steps(given.device, games, name)
            rows[f"{name}, actions not checked"] = batch_steps(
                given.device, games, name, check_actions=False
            )
        rates = measure(rows, given.seconds, clock=time.perf_counter)
        for name, rate in rates.items():
            ratio = rate["median"] / rates["Pgx, Leduc hold'em"]["median"]
            print(
                f"{games:>9,} games  {name:<30}{spell_rate(rate['median']):>7} steps/s  {ratio:.2f}"
            )
    print(f"Training: {spell_rate(training_rate(given.device, 15 * given.seconds))} cards/s")


if __name__ == "__main__":
    main()
