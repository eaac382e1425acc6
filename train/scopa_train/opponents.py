"""Whom the learner plays besides itself: its own past versions, or any agent."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scopa_agents import Agent
from scopa_agents.outside.errors import describe_exception
from scopa_agents.seats import Seats
from scopa_agents.specs import parse_spec
from scopa_env import ScopaError
from scopa_env.engine.state import Array, States
from scopa_train.config import TrainConfig

Weights = dict[str, Array]
_MOST_PROCESSES = 64


class Opponents:
    """`as_agent` makes an agent of a past version's weights, to play at a temperature."""

    def __init__(self, config: TrainConfig, as_agent: Callable[[Weights, float], Agent]) -> None:
        self._config, self._as_agent, self._rules = config, as_agent, config.game_rules
        self._pool: deque[tuple[Weights, Agent]] = deque(maxlen=config.pool_size)
        self._seatings: list[Seats] = []
        self._share = {"self": 0.0, "pool": 0.5}.get(config.opponent, 1.0)
        if config.opponent_share is not None:
            self._share = config.opponent_share
        if config.opponent not in ("self", "pool"):
            self._limit_processes()
            self._seatings = [self._seating(config.opponent) for _ in range(config.threads or 1)]

    def for_shard(self, shard: int, games: int, seed: int) -> tuple[Seats | None, int]:
        """Who plays against the learner in a shard's next batch, and in how many of its games."""
        contested = round(self._share * games)
        if contested and self._seatings:
            return self._seatings[shard], contested
        if contested and self._pool:
            return self._seating(self._pool[seed % len(self._pool)][1]), contested
        return None, 0

    def wants_snapshot(self, iteration: int) -> bool:
        return self._config.opponent == "pool" and iteration % self._config.pool_every == 0

    def remember(self, weights: Weights) -> None:
        self._pool.append((weights, self._as_agent(weights, 1.0)))

    def snapshots(self) -> list[Weights]:
        return [weights for weights, _ in self._pool]

    def close(self) -> None:
        for seating in self._seatings:
            seating.close()

    def _seating(self, agent: Agent | str) -> Seats:
        return _Opponent(agent, self._rules, max(2, self._config.games) * self._rules.players)

    def _limit_processes(self) -> None:
        per_game = self._share * self._rules.players
        is_program = parse_spec(self._config.opponent).kind == "exec"
        if is_program and per_game * self._config.games > _MOST_PROCESSES:
            raise ScopaError(
                f"an exec: opponent takes a process for each seat of each of {self._config.games} "
                f"games: add --set games={int(_MOST_PROCESSES / per_game)}, or fewer"
            )


class _Opponent(Seats):
    """A user's Python bot plays in this process, where its faults must not pass for ours."""

    def begin(self, slots: Array, seeds: Array) -> None:
        with _blaming_the_opponent():
            super().begin(slots, seeds)

    def moves(self, states: States, rows: Array, slots: Array) -> Array:
        with _blaming_the_opponent():
            return super().moves(states, rows, slots)


@contextmanager
def _blaming_the_opponent() -> Iterator[None]:
    try:
        yield
    except ScopaError as error:
        raise ScopaError(f"the opponent failed: {error}") from error
    except Exception as error:
        raise ScopaError(f"the opponent failed: {describe_exception(error, Path.cwd())}") from error
