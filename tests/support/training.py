"""Runs that take a moment."""

import numpy as np

from scopa_agents.networks.agents import load_state
from scopa_agents.networks.runs import Run
from scopa_train.networks import MoveNetwork

TINY = {
    "games": 16,
    "minibatches": 4,
    "hidden": (16, 8),
    "seed": 1,
    "threads": 1,
    "eval_deals": 4,
    "evaluations": 2,
}
BATCH = 16 * 36
NETWORKS = "tests.support.networks"


def tensors_of(folder, name="latest"):
    return Run.open(folder).read(name).tensors


def assert_same_tensors(folder, other, name="latest"):
    first, second = tensors_of(folder, name), tensors_of(other, name)
    assert first.keys() == second.keys()
    for key, values in first.items():
        assert np.array_equal(values, second[key]), key


def network_in(folder):
    run = Run.open(folder)
    network = MoveNetwork(run.sizes, run.info.hidden)
    load_state(network, run.read().part("network."))
    return network
