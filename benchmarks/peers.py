"""Measure this package beside other libraries, and rewrite docs/performance.md.

    pip install -c constraints.txt -e ".[train,peers]"
    python benchmarks/peers.py

It takes about three minutes, and needs Linux and a machine that is doing nothing else.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import own_costs
import report

from scopa_cli.benchmark import GAMES_PER_BATCH, Workload, aec_steps, interfaces, measure
from scopa_env import Layout, Rules

STEPS_PER_SCAN = 16
PEERS = ("pgx", "jax", "envpool", "open_spiel", "rlcard")

Sized = tuple[Workload, int]  # and the number of values in its observation


def pgx_steps(name: str, games: int = GAMES_PER_BATCH) -> Sized:
    """Under jit, vmap and scan, with the random actions drawn inside."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    step_all = jax.vmap(auto_reset(env.step, env.init))

    def step(state: pgx.State, key: jax.Array) -> tuple[pgx.State, tuple[jax.Array, ...]]:
        for_actions, for_deals = jax.random.split(key)
        # One draw a game: a little faster than Pgx's own act_randomly.
        counts = state.legal_action_mask.cumsum(axis=1)
        drawn = jax.random.uniform(for_actions, (games, 1)) * counts[:, -1:]
        actions = (counts <= drawn).sum(axis=1)
        state = step_all(state, actions, jax.random.split(for_deals, games))
        # What is not returned, XLA does not compute.
        return state, (state.observation, state.legal_action_mask, state.rewards)

    @jax.jit
    def scan(state: pgx.State, key: jax.Array) -> tuple[object, ...]:
        keys = jax.random.split(key, STEPS_PER_SCAN + 1)
        return *jax.lax.scan(step, state, keys[1:]), keys[0]

    key = jax.random.key(1)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, games))

    def run() -> int:
        nonlocal state, key
        state, _, key = jax.block_until_ready(scan(state, key))
        return STEPS_PER_SCAN * games

    return run, state.observation[0].size


def envpool_steps(name: str) -> Sized:
    """With one thread. A step that only resets is counted too."""
    import envpool

    env = envpool.make(name, "gymnasium", num_envs=GAMES_PER_BATCH, num_threads=1, seed=1)
    (observation, info), generator = env.reset(), np.random.default_rng(1)

    def run() -> int:
        nonlocal info
        for _ in range(STEPS_PER_SCAN):
            counts = info["legal_action_mask"].cumsum(axis=1)
            drawn = generator.random((GAMES_PER_BATCH, 1)) * counts[:, -1:]
            *_, info = env.step((counts <= drawn).sum(axis=1))
        return STEPS_PER_SCAN * GAMES_PER_BATCH

    return run, observation[0].size


def openspiel_steps(name: str) -> Sized:
    """Through the observer's buffer, which is filled in place. Only players' moves count."""
    import pyspiel
    from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

    game, choice = pyspiel.load_game(name), random.Random(1).choice
    has_plain_tensor = game.get_type().provides_observation_tensor
    observer = make_observation(game, None if has_plain_tensor else INFO_STATE_OBS_TYPE)

    def run() -> int:
        steps = 0
        while steps < 500:
            state = game.new_initial_state()
            while not state.is_terminal():
                player = state.current_player()
                if player >= 0:
                    observer.set_from(state, player)
                    state.legal_actions_mask()
                    steps += 1
                state.apply_action(choice(state.legal_actions()))  # these games deal uniformly
        return steps

    return run, observer.tensor.size


def hearts_moves(count_dealing: bool) -> Sized:
    """Without observations. OpenSpiel deals by actions: 52 cards and the direction of passing."""
    import pyspiel

    game, choice = pyspiel.load_game("hearts"), random.Random(1).choice
    uncounted = 0 if count_dealing else 53

    def run() -> int:
        steps = 0
        for _ in range(10):
            state = game.new_initial_state()
            while not state.is_terminal():
                state.apply_action(choice(state.legal_actions()))
            steps += state.move_number() - uncounted
        return steps

    return run, 0


def leduc_steps(wrapped: bool) -> Sized:
    from pettingzoo.classic.rlcard_envs import leduc_holdem

    env = leduc_holdem.env() if wrapped else leduc_holdem.raw_env()
    return aec_steps(env), env.observation_space("player_0")["observation"].shape[0]


def beside_peers(seconds: float) -> dict[str, object]:
    # Before JAX is imported, which sizes its thread pools by the cores that it may use.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["JAX_PLATFORMS"] = "cpu"
    ours, size = interfaces(Rules()), Layout(observation="compact").size
    moves_size = Layout(observation="moves").size
    rows = {
        "batch": (ours["batch"], size),
        "batch_moves": (ours["batch_moves"], moves_size),
        "pgx_kuhn": pgx_steps("kuhn_poker"),
        "pgx_leduc": pgx_steps("leduc_holdem"),
        "envpool_leduc": envpool_steps("LeducHoldem-v1"),
        "aec": (ours["aec"], size),
        "aec_moves": (ours["aec_moves"], moves_size),
        "openspiel_leduc": openspiel_steps("leduc_poker"),
        "openspiel_hearts": openspiel_steps("hearts"),
        "pettingzoo_bare": leduc_steps(wrapped=False),
        "pettingzoo_wrapped": leduc_steps(wrapped=True),
        "game": (ours["game"], 0),
        "hearts_moves": hearts_moves(count_dealing=False),
        "hearts_actions": hearts_moves(count_dealing=True),
        "playouts": (ours["playouts"], 0),
    }
    rates = measure({name: workload for name, (workload, _) in rows.items()}, seconds, repeats=9)
    return {name: {**rates[name], "observation": size} for name, (_, size) in rows.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=2.0, help="for each row")
    parser.add_argument("--out", type=Path, help="write the JSON here, and leave the docs alone")
    parser.add_argument("--no-training", action="store_true", help="leave out what needs torch")
    given = parser.parse_args()
    peers = {name: version(name) for name in PEERS}
    os.environ.pop("OMP_NUM_THREADS", None)  # it would hold back the rows that use every core

    bench = [*own_costs.SCOPA, "bench", "--full", "--json", f"--seconds={given.seconds}"]
    results = json.loads(subprocess.run(bench, stdout=subprocess.PIPE, check=True).stdout)
    results["machine"]["versions"] |= peers
    print("Measuring start-up and training...", file=sys.stderr)
    results["start_up"] = own_costs.start_up_seconds()
    if not given.no_training:
        results["training"] = own_costs.training_rate(10 * given.seconds)
    print("Measuring the peers...", file=sys.stderr)
    results["parts"] = own_costs.parts_of_a_step(given.seconds)
    results["gymnasium"] = own_costs.gymnasium_rates(given.seconds)
    results["peers"] = beside_peers(given.seconds)

    (given.out or report.RESULTS).write_text(json.dumps(results, indent=2) + "\n")
    print(report.peers(results))
    if not given.out:
        report.rewrite_docs()


if __name__ == "__main__":
    main()
