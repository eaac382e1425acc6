"""Whom the learner plays besides itself: its own past versions, or any agent."""

from collections import deque

from scopa_agents import Agent
from scopa_agents.crowd import Crowd
from scopa_agents.runs import Run
from scopa_agents.trained import agent_of
from scopa_env.engine.state import Array
from scopa_train.config import TrainConfig

Weights = dict[str, Array]


class Rivals:
    def __init__(self, config: TrainConfig, run: Run) -> None:
        self._config, self._run, self._rules = config, run, config.game_rules
        self._pool: deque[tuple[Weights, Agent]] = deque(maxlen=config.pool_size)
        self._crowds: list[Crowd] = []
        self._share = {"self": 0.0, "pool": 0.5}.get(config.opponent, 1.0)
        if config.opponent_share is not None:
            self._share = config.opponent_share
        if config.opponent not in ("self", "pool"):
            self._crowds = [self._crowd(config.opponent) for _ in range(config.threads or 1)]

    def for_shard(self, shard: int, games: int, seed: int) -> tuple[Crowd | None, int]:
        """Who plays against the learner in a shard's next batch, and in how many of its games."""
        contested = round(self._share * games)
        if contested and self._crowds:
            return self._crowds[shard], contested
        if contested and self._pool:
            return self._crowd(self._pool[seed % len(self._pool)][1]), contested
        return None, 0

    def wants_snapshot(self, iteration: int) -> bool:
        return self._config.opponent == "pool" and iteration % self._config.pool_every == 0

    def remember(self, weights: Weights) -> None:
        self._pool.append((weights, agent_of(self._run, weights, temperature=1.0)))

    def snapshots(self) -> list[Weights]:
        return [weights for weights, _ in self._pool]

    def _crowd(self, agent: Agent | str) -> Crowd:
        return Crowd(agent, self._rules, max(2, self._config.games) * self._rules.players)
