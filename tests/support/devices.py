"""Checks of the tensor path that hold on any device."""

import numpy as np
import torch

from scopa_env import BatchEnv
from scopa_env.network_inputs import history_features, move_features, state_features
from scopa_train import TrainConfig
from scopa_train.networks import BUILT_IN
from scopa_train.opponents import Opponents
from scopa_train.playouts import Playouts
from scopa_train.ppo import minibatches, ppo_loss
from scopa_train.rollout import SelfPlay

# Together they run every kernel of the trainer.
WAYS_TO_TRAIN = [
    {"lookahead": True, "reward": "win", "rules": {"target": 11}},
    {"network": "mlp", "opponent": ["greedy", "random"], "opponent_share": 0.5},
    {"playouts": True, "features": 2},
]


def assert_same(tensor, array, device):
    assert tensor.device.type == device
    found = tensor.cpu().numpy()
    assert (found.dtype, found.shape) == (array.dtype, array.shape)
    # A GPU fuses multiplications and additions, so its features differ in their last digits.
    tolerance = 1e-4 if device != "cpu" and array.dtype == np.float32 else 0
    assert np.allclose(found, array, rtol=0, atol=tolerance)


def assert_same_games(device, rules, games, steps, **options):
    ours, theirs = (BatchEnv(games, rules, 1, device=each, **options) for each in (device, None))
    outs = ours.reset(), theirs.reset()
    for _ in range(steps):
        for tensor, array in zip(*outs, strict=True):
            assert_same(tensor, array, device)
        actions = ours.sample_actions()
        assert_same(actions, theirs.sample_actions(), device)
        outs = ours.step(actions), theirs.step(actions.cpu().numpy())
    for describe in (BatchEnv.state, state_features, history_features):
        assert_same(describe(ours), describe(theirs), device)
    for name in ("position", "moves", "owner", "starts", "actions"):
        assert_same(
            getattr(move_features(ours), name), getattr(move_features(theirs), name), device
        )
    assert (ours.seeds, ours.view(games - 1)) == (theirs.seeds, theirs.view(games - 1))
    assert_same(ours.reset().observation, theirs.reset().observation, device)


def network_for(settings, device):
    config = TrainConfig(minibatches=2, **settings)
    torch.manual_seed(0)
    return config, BUILT_IN[config.network](config.sizes, (8,)).to(device)


def loss_of_a_batch(config, network):
    """Play a few games, and return their first minibatch with its loss."""
    if config.playouts:
        batch = Playouts(config, network, 8, 1).run()[0]
    else:
        others = Opponents(config, None).for_shard(0, 8, 1)
        batch = minibatches(SelfPlay(config, network, 8, 1, others).run(), config)[0]
    return batch, ppo_loss(network, batch, 0.2, 0.01)[0]
