"""What the built-in PPO sees, for anyone's algorithm."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from scopa_env.batch import BatchEnv
from scopa_env.cards import Move, decode_move
from scopa_env.checks import check_list, unknown, wrong_type
from scopa_env.engine.cards import NO_CARD
from scopa_env.engine.listing import count_moves, list_all_moves, next_actions
from scopa_env.engine.state import Array, States
from scopa_env.errors import ScopaError
from scopa_env.features import encode, v1, v2
from scopa_env.observations import Layout
from scopa_env.rules import Rules, resolve_rules
from scopa_env.view import View, state_on_turn

Games: TypeAlias = BatchEnv | View | Iterable[View]


class Sizes(NamedTuple):
    """The lengths of a network's inputs. They depend on the players and the features' version."""

    players: int
    position: int
    move: int
    state: int
    observation: int


@dataclass(frozen=True)
class MoveFeatures:
    """N games with M legal moves in all, listed game after game in `legal_moves` order."""

    position: Array  # [N, sizes.position] float32: what the mover knows and believes
    moves: Array  # [M, sizes.move] float32: the position that each move leaves
    owner: Array  # [M]: the game that a move belongs to
    starts: Array  # [N + 1]: game n has the moves starts[n] to starts[n + 1]
    actions: Array  # [M]: the next action toward each move
    _codes: Array

    def move(self, index: int) -> Move:
        return decode_move(int(self._codes[index]))


def feature_sizes(rules: Rules | str | None = None, version: int = 1) -> Sizes:
    if version not in encode.FEATURES_VERSIONS:
        raise ScopaError(unknown("features version", version, encode.FEATURES_VERSIONS))
    players, is_extended = resolve_rules(rules).players, version == 2
    return Sizes(
        players,
        v1.position_size(players) + is_extended * v2.POSITION_EXTRA,
        v1.move_size(players) + is_extended * v2.MOVE_EXTRA,
        v1.state_size(players) + is_extended * v2.STATE_EXTRA,
        Layout(players).size,
    )


def move_features(games: Games, version: int = 1) -> MoveFeatures:
    """Describe every legal move of the seat to move, from that seat's view alone.

    Where a `BatchEnv` game is in the middle of a capture, only the moves still open are listed.
    """
    rules, states = _rules_and_states(games)
    starts, codes = list_moves(states)
    position, moves = describe(feature_sizes(rules, version), states, starts, codes)
    owner = owners(starts)
    actions = np.empty_like(codes)
    next_actions(states, owner, codes, actions)
    still_open = actions != NO_CARD
    owner = owner[still_open]
    starts = np.searchsorted(owner, np.arange(len(states) + 1))
    return MoveFeatures(
        position, moves[still_open], owner, starts, actions[still_open], codes[still_open]
    )


def state_features(batch: BatchEnv, version: int = 1) -> Array:
    """[B, sizes.state] float32: each position with all hands open, as the critic sees it."""
    if not isinstance(batch, BatchEnv):
        raise wrong_type("batch", "a BatchEnv", batch)
    return describe_states(feature_sizes(batch.rules, version), batch._started())


def list_moves(states: States) -> tuple[Array, Array]:
    """Where each game's legal moves start [N + 1], and their codes [M]."""
    starts = np.zeros(len(states) + 1, np.int64)
    count_moves(states, starts)
    codes = np.empty(starts[-1], np.int64)
    list_all_moves(states, starts, codes)
    return starts, codes


def owners(starts: Array) -> Array:
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def describe(sizes: Sizes, states: States, starts: Array, codes: Array) -> tuple[Array, Array]:
    position = np.empty((len(states), sizes.position), np.float32)
    moves = np.empty((len(codes), sizes.move), np.float32)
    encode.describe_moves(states, starts, codes, position, moves)
    return position, moves


def describe_states(sizes: Sizes, states: States) -> Array:
    values = np.empty((len(states), sizes.state), np.float32)
    encode.describe_states(states, values)
    return values


def _rules_and_states(games: Games) -> tuple[Rules, States]:
    if isinstance(games, BatchEnv):
        return games.rules, games._started()
    views = [games] if isinstance(games, View) else check_list("games", games)
    states = [state_on_turn(view) for view in views]
    if len({view.rules.players for view in views}) != 1:
        raise ScopaError("give one view or more, all with the same number of players")
    return views[0].rules, np.concatenate(states)
