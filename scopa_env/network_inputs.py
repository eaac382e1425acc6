"""What the built-in PPO sees, for anyone's algorithm."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from scopa_env.batch import BatchEnv
from scopa_env.cards import Move, decode_move
from scopa_env.checks import check_bool, check_list, unknown, wrong_type
from scopa_env.devices import Values, library_of
from scopa_env.engine.core import count_moves, list_all_moves, next_actions, next_slots
from scopa_env.engine.state import Array, States
from scopa_env.errors import ScopaError
from scopa_env.features import encode, v1, v2, writers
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

    @property
    def play(self) -> int:
        """One play of the round's history."""
        return encode.play_size(self.players)


@dataclass(frozen=True)
class MoveFeatures:
    """N games with M legal moves in all, listed game after game in `legal_moves` order."""

    position: Array
    """[N, sizes.position] float32: what the mover knows and believes."""
    moves: Array
    """[M, sizes.move] float32: the position that each move leaves."""
    owner: Array
    """[M]: the game that each move belongs to."""
    starts: Array
    """[N + 1]: game n has the moves from `starts[n]` up to `starts[n + 1]`."""
    actions: Array
    """[M]: the next action toward each move, in an environment."""
    _codes: Array

    def move(self, index: int) -> Move:
        """The move in one row of `moves`."""
        return decode_move(int(self._codes[index]))


def feature_sizes(rules: Rules | str | None = None, version: int = 1, score: bool = False) -> Sizes:
    """The lengths of a network's inputs.

    With `score`, the position and the state end with the totals, the scope and the target, which a
    network that plays to win needs. The other features functions take `score` and `version` in the
    same sense.
    """
    if version not in encode.FEATURES_VERSIONS:
        raise ScopaError(unknown("features version", version, encode.FEATURES_VERSIONS))
    players, is_extended = resolve_rules(rules).players, version == 2
    score_size = check_bool("score", score) * writers.score_size(players)
    return Sizes(
        players,
        v1.position_size(players) + is_extended * v2.POSITION_EXTRA + score_size,
        v1.move_size(players) + is_extended * v2.MOVE_EXTRA,
        v1.state_size(players) + is_extended * v2.STATE_EXTRA + score_size,
        Layout(players, "compact").size,
    )


def move_features(games: Games, version: int = 1, score: bool = False) -> MoveFeatures:
    """`scopa_agents.move_features`, for the versions that need no learned belief."""
    rules, states = rules_and_states(games)
    starts, codes = list_moves(states)
    position, moves = describe(feature_sizes(rules, version, score), states, starts, codes)
    actions = library_of(codes).empty_like(codes)
    if isinstance(games, BatchEnv) and games.layout.slots:
        next_slots(states, starts, games.layout.slots, actions)
    else:
        next_actions(states, starts, codes, actions)
    return MoveFeatures(position, moves, owners(starts), starts, actions, codes)


def state_features(batch: BatchEnv, version: int = 1, score: bool = False) -> Values:
    """[B, sizes.state] float32: each position with all hands open, as the critic sees it."""
    if not isinstance(batch, BatchEnv):
        raise wrong_type("batch", "a BatchEnv", batch)
    return describe_states(feature_sizes(batch.rules, version, score), batch.started_states())


def history_features(games: Games) -> Array:
    """[N, plays in a round, sizes.play] float32: each game's round so far, then rows of zeros.

    A row has 40 flags for the card, 40 for those taken, and one for each seat from the mover on.
    """
    rules, states = rules_and_states(games)
    library = library_of(states)
    plays: Array = library.asarray(describe_histories(rules, states), dtype=library.float32)
    return plays


def list_moves(states: Values) -> tuple[Values, Values]:
    """Where each game's open moves start [N + 1], and their codes [M]."""
    library = library_of(states)
    counts = library.zeros(len(states) + 1, dtype=library.int64, device=states.device)
    count_moves(states, counts[1:])
    starts = counts.cumsum(0)
    codes = library.empty(int(starts[-1]), dtype=library.int64, device=states.device)
    list_all_moves(states, starts, codes)
    return starts, codes


def owners(starts: Array) -> Array:
    counts, library = starts[1:] - starts[:-1], library_of(starts)
    owner: Array = (
        np.arange(len(counts)).repeat(counts)
        if library is np
        else library.repeat_interleave(counts)
    )
    return owner


def describe(sizes: Sizes, states: Values, starts: Values, codes: Values) -> tuple[Values, Values]:
    position, moves = _empty_rows(states, sizes.position), _empty_rows(codes, sizes.move)
    encode.describe_moves(states, starts, codes, position, moves)
    return position, moves


def describe_states(sizes: Sizes, states: Values) -> Values:
    values = _empty_rows(states, sizes.state)
    encode.describe_states(states, values)
    return values


def describe_histories(rules: Rules, states: Values) -> Values:
    """As `history_features`, in int8."""
    library, shape = library_of(states), (rules.plays_per_round, encode.play_size(rules.players))
    plays: Values = library.empty((len(states), *shape), dtype=library.int8, device=states.device)
    encode.describe_histories(states, plays)
    return plays


def _empty_rows(rows: Values, size: int) -> Values:
    library = library_of(rows)
    values: Values = library.empty((len(rows), size), dtype=library.float32, device=rows.device)
    return values


def rules_and_states(games: Games) -> tuple[Rules, States]:
    if isinstance(games, BatchEnv):
        return games.rules, games.started_states()
    views = [games] if isinstance(games, View) else check_list("games", games)
    states = [state_on_turn(view) for view in views]
    if len({view.rules.players for view in views}) != 1:
        raise ScopaError("give one view or more, all with the same number of players")
    return max((view.rules for view in views), key=attrgetter("plays_per_round")), np.concatenate(
        states
    )
