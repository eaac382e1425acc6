"""The features of moves, which may hold the learned belief that `ppo` plays with."""

from scopa_agents.versions import LATEST
from scopa_env import BatchEnv, ScopaError, View, network_inputs
from scopa_env.checks import check_list
from scopa_env.network_inputs import Games, MoveFeatures, rules_and_states

WITH_BELIEF = "2+belief"


def move_features(games: Games, version: int | str = 1, score: bool = False) -> MoveFeatures:
    """Describe every legal move of the seat to move, from that seat's view alone.

    `games` is a `BatchEnv`, a `View` or a list of views. In the middle of a move, only the moves
    that are still open are listed. A batch with a device gives tensors on it.

    The version `"2+belief"` is what `ppo` sees in `scopetta` and `scopone`: version 2, in which its
    learned belief says who may hold which card. It needs a batch without a device.
    """
    if version != WITH_BELIEF:
        return network_inputs.move_features(games, version, score)  # type: ignore[arg-type]
    from scopa_agents.networks.pretrained import learned_belief

    if isinstance(games, BatchEnv) and games.device is not None:
        raise ScopaError(f"the features {WITH_BELIEF!r} need a batch without a device")
    games = games if isinstance(games, BatchEnv | View) else check_list("games", games)
    seen = network_inputs.move_features(games, 2, score)
    for game in [games] if isinstance(games, BatchEnv | View) else games:
        if not (belief := learned_belief(game.rules, LATEST)):
            raise ScopaError(f"the features {WITH_BELIEF!r} are for scopetta and scopone only")
    assert belief
    belief.describe(rules_and_states(games)[1], seen)
    return seen
