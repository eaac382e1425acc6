"""Whom the learner plays besides itself: its own past versions, and any agents."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from scopa_agents import Agent, arena, load
from scopa_agents.agent import BatchAgent
from scopa_agents.arena.entrants import read_team
from scopa_agents.arena.fingerprints import fingerprint
from scopa_agents.external.errors import describe_exception
from scopa_agents.external.program import Program
from scopa_agents.opponents import Lineup, WeightedEntries, weighted_entries
from scopa_agents.specs import Spec
from scopa_env import Rules, ScopaError
from scopa_env.engine.state import Array, States
from scopa_train.config import OBJECT_MARK, POOL, SELF, TrainConfig, stored_opponent
from scopa_train.networks import weights_of

Weights = dict[str, Array]
_MAX_PROCESSES = 64
_FINGERPRINT_DEALS = 8


class League:
    """The agents of one shard. Each game draws an entry, which fills the seats of the other sides.

    A user's Python bot plays in this process, where its faults must not pass for ours.
    """

    def __init__(self, entries: list[tuple[Any, float]], rules: Rules, games: int) -> None:
        self.past = _PastVersion()
        given = [(self.past if entry == POOL else entry, weight) for entry, weight in entries]
        self._lineup = Lineup(rules, games, WeightedEntries(given))

    def programs(self) -> int:
        """How many of its agents take a process for each seat."""
        return sum(agent.is_program for agent in self._lineup.agents.values())

    def begin(self, seeds: Array) -> None:
        """The first N games start, with a seed for each seat [N, players]."""
        with _opponent_errors():
            self._lineup.begin_all_seats(np.arange(len(seeds)), seeds)

    def moves(self, states: States, games: Array) -> Array:
        """A move's code [N] for each of these games [N], whose states [N] these are."""
        with _opponent_errors():
            return self._lineup.moves(states, np.arange(len(games)), games)

    def close(self) -> None:
        self._lineup.close()


class Opponents:
    """`as_agent` makes an agent of a past version's weights, to play at a temperature."""

    def __init__(self, config: TrainConfig, as_agent: Callable[[Weights, float], Agent]) -> None:
        self._config, self._as_agent = config, as_agent
        self._pool: deque[tuple[Weights, Agent]] = deque(maxlen=config.pool_size)
        entries = weighted_entries("opponent", config.opponent)
        others = [(entry, weight) for entry, weight in entries if entry != SELF and weight]
        self._has_pool = any(entry == POOL for entry, _ in others)
        for entry, _ in others:
            if isinstance(entry, str) and OBJECT_MARK in entry:
                raise ScopaError(
                    f"this run played against {entry}, which no folder can hold: "
                    "resume it from Python, and give the same opponent again"
                )
        share = config.opponent_share
        if share is None:
            share = 0.5 if config.opponent == POOL else 1.0
        self._share = share * (sum(w for _, w in others) / sum(w for _, w in entries))
        shards = (config.threads or 1) if others else 0
        self._leagues = [
            League(others, config.game_rules, max(2, config.batch_games())) for _ in range(shards)
        ]
        self._limit_processes()

    def for_shard(self, shard: int, games: int, seed: int) -> tuple[League | None, int]:
        """Who plays against the learner in a shard's next batch, and in how many of its games."""
        if not self._share:
            return None, 0
        if self._pool:
            self._leagues[shard].past.agent = self._pool[seed % len(self._pool)][1]
        return self._leagues[shard], max(1, round(self._share * games))

    @contextmanager
    def at_iteration(self, iteration: int, network: Any) -> Iterator[None]:
        """Add the network to the pool when that is due. An iteration that fails leaves no trace."""
        before = self._pool.copy()
        if self._has_pool and iteration % self._config.pool_every == 0:
            self.add_snapshot(weights_of(network))
        try:
            yield
        except BaseException:
            self._pool = before
            raise

    def add_snapshot(self, weights: Weights) -> None:
        self._pool.append((weights, self._as_agent(weights, 1.0)))

    def snapshots(self) -> list[Weights]:
        return [weights for weights, _ in self._pool]

    def close(self) -> None:
        for league in self._leagues:
            league.close()

    def _limit_processes(self) -> None:
        config, programs = self._config, sum(league.programs() for league in self._leagues[:1])
        per_game = programs * self._share * config.game_rules.players
        if per_game * (games := config.batch_games()) > _MAX_PROCESSES:
            raise ScopaError(
                f"an exec: opponent takes a process for each seat of each of {games} "
                f"games: add --set games={int(_MAX_PROCESSES / per_game)}, or fewer"
            )


def named_opponents(config: TrainConfig) -> dict[str, Any]:
    """The agents that a run trains or is evaluated against, by the names that it stores."""
    entries = [entry for entry, weight in weighted_entries("opponent", config.opponent) if weight]
    agents = [entry for entry in entries if entry not in (SELF, POOL)] + [config.eval_opponent]
    return dict(zip(stored_opponent(agents), agents, strict=True))


def opponent_fingerprints(config: TrainConfig) -> dict[str, str]:
    """By name, a hash of each opponent that has one."""
    agents, rules = named_opponents(config).items(), config.game_rules
    return {name: found for name, agent in agents if (found := _fingerprint(agent, rules))}


def _fingerprint(agent: Any, rules: Rules) -> str | None:
    """A spec is known by its files, as in a tournament.

    An object is known by its play, if that repeats: a pickle of its tensors would differ from one
    process to the next, and one of a function would leave out the network that it calls.
    """
    members = read_team(agent, rules)[1]
    specs = [member for member in members if isinstance(member, Spec | Program)]
    if len(specs) == len(members):
        return fingerprint(specs, rules)
    with _opponent_errors():
        first, second = (arena.match(agent, "random", rules, _FINGERPRINT_DEALS, 0) for _ in "12")
    return hashlib.sha256(first.margins.tobytes()).hexdigest() if first == second else None


class _PastVersion(BatchAgent):
    """Stands for whichever version is drawn for a batch. The warm-up comes before there is any."""

    def __init__(self) -> None:
        super().__init__()
        self.agent: Any = load("random")

    def choose_moves(self, rules: Rules, views: States, seeds: Array) -> Array:
        codes: Array = self.agent.choose_moves(rules, views, seeds)
        return codes


@contextmanager
def _opponent_errors() -> Iterator[None]:
    try:
        yield
    except ScopaError as error:
        raise ScopaError(f"the opponent failed: {error}") from error
    except Exception as error:
        raise ScopaError(f"the opponent failed: {describe_exception(error, Path.cwd())}") from error
