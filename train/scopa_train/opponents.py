"""Whom the learner plays against and beside, other than itself: past versions, and any agents."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scopa_agents import Agent, arena, load
from scopa_agents.agent import BatchAgent
from scopa_agents.arena.entrants import read_team
from scopa_agents.arena.migrations import source_fingerprint
from scopa_agents.external.errors import describe_exception
from scopa_agents.external.program import Program
from scopa_agents.opponents import Lineup, WeightedEntries, check_entry, weighted_entries
from scopa_agents.specs import Spec
from scopa_env import Rules, ScopaError
from scopa_env.checks import public_seed
from scopa_env.engine.rng import derive
from scopa_env.engine.state import Array, States
from scopa_train.config import OBJECT_MARK, POOL, ROLES, SELF, TrainConfig, stored_opponent
from scopa_train.networks import weights_of

Weights = dict[str, Array]
_MAX_PROCESSES = 64
_FINGERPRINT_DEALS = 8


class League:
    """One shard's agents in one role. Each game draws an entry, which is ready in every seat.

    A user's Python bot plays in this process, where its faults must not pass for ours.
    """

    def __init__(
        self, role: str, entries: list[tuple[Any, float]], rules: Rules, games: int
    ) -> None:
        self._role, self.past = role, _PastVersion()
        given = [(self.past if entry == POOL else entry, weight) for entry, weight in entries]
        for entry, _ in given:
            check_entry(role, entry, rules)
        self._lineup = Lineup(rules, games, WeightedEntries(given))

    def programs(self) -> int:
        """How many of its agents take a process for each seat."""
        return sum(agent.is_program for agent in self._lineup.agents.values())

    def begin(self, games: Array, seeds: Array) -> None:
        """These games [N] start, with a seed for each seat [N, players]."""
        with _errors_of(self._role):
            self._lineup.begin_all_seats(games, seeds)

    def moves(self, states: States, games: Array) -> Array:
        """A move's code [N] for each of these games [N], whose states [N] these are."""
        with _errors_of(self._role):
            return self._lineup.moves(states, np.arange(len(games)), games)

    def close(self) -> None:
        self._lineup.close()


class Seating(NamedTuple):
    league: League
    seats: Array  # [games, players] bool: where it plays in a batch


class Opponents:
    """`as_agent` makes an agent of a past version's weights, to play at a temperature."""

    def __init__(self, config: TrainConfig, as_agent: Callable[[Weights, float], Agent]) -> None:
        self._config, self._as_agent = config, as_agent
        self._pool: deque[tuple[Weights, Agent]] = deque(maxlen=config.pool_size)
        self._has_pool = False
        self._shares: dict[str, float] = {}  # of the games, by role
        self._leagues: dict[str, list[League]] = {}  # by role, one for each shard
        share = config.opponent_share
        if share is None:
            share = 0.5 if config.opponent == POOL else 1.0
        self._add_role("opponent", share)
        self._add_role("partner", 1.0)
        self._limit_processes()

    def _add_role(self, role: str, share: float) -> None:
        config = self._config
        entries = weighted_entries(role, getattr(config, role))
        others = [(entry, weight) for entry, weight in entries if entry != SELF and weight]
        self._has_pool |= any(entry == POOL for entry, _ in others)
        for entry, _ in others:
            if isinstance(entry, str) and OBJECT_MARK in entry:
                raise ScopaError(
                    f"this run played with {entry}, which no folder can hold: "
                    f"resume it from Python, and give the same {role} again"
                )
        self._shares[role] = share * (sum(w for _, w in others) / sum(w for _, w in entries))
        self._leagues[role] = [
            League(role, others, config.game_rules, max(2, config.batch_games()))
            for _ in range((config.threads or 1) if others else 0)
        ]

    def for_shard(self, shard: int, games: int, seed: int) -> list[Seating]:
        """Who plays besides the learner in a shard's next batch, and where."""
        rules = self._config.game_rules
        rows, seats = np.arange(games)[:, None], np.arange(rules.players)
        counts = {
            role: share and max(1, round(share * games)) for role, share in self._shares.items()
        }
        # Opponents have the first games, in which the learner's side goes by the row.
        is_other_side = (rows + seed % rules.sides - seats) % rules.sides != 0
        taken = {"opponent": (rows < counts["opponent"]) & is_other_side}
        if counts["partner"]:
            rng = np.random.default_rng(public_seed(derive(seed, -2)))
            is_drawn = rng.permutation(rows) < counts["partner"]
            one_of_each_pair = rng.integers(2, size=(games, 2))[:, seats % 2] == seats // 2
            taken["partner"] = is_drawn & one_of_each_pair & ~taken["opponent"]
        seatings = [
            Seating(self._leagues[role][shard], taken[role]) for role in ROLES if counts[role]
        ]
        for league, _ in seatings if self._pool else ():
            league.past.agent = self._pool[derive(seed, -1) % len(self._pool)][1]
        return seatings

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
        for league in chain(*self._leagues.values()):
            league.close()

    def _limit_processes(self) -> None:
        config, roles = self._config, self._leagues.items()
        programs = sum(each[0].programs() * self._shares[role] for role, each in roles if each)
        per_game = programs * config.game_rules.players
        if per_game * (games := config.batch_games()) > _MAX_PROCESSES:
            raise ScopaError(
                f"an exec: bot takes a process for each seat of each of {games} "
                f"games: add --set games={int(_MAX_PROCESSES / per_game)}, or fewer"
            )


def named_opponents(config: TrainConfig) -> dict[str, Any]:
    """The agents that a run trains with or is evaluated against, by the names that it stores."""
    opponents, partners = (
        [entry for entry, weight in weighted_entries(role, getattr(config, role)) if weight]
        for role in ROLES
    )
    agents = [each for each in opponents + partners if each not in (SELF, POOL)]
    agents.append(config.eval_opponent)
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
        return source_fingerprint(specs, rules)
    with _errors_of("opponent"):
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
def _errors_of(role: str) -> Iterator[None]:
    try:
        yield
    except ScopaError as error:
        raise ScopaError(f"the {role} failed: {error}") from error
    except Exception as error:
        raise ScopaError(f"the {role} failed: {describe_exception(error, Path.cwd())}") from error
