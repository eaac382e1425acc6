"""A run of one fixture's deals, packed for storing, and what its forfeits count as."""

import json
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from scopa_agents.arena.bounds import whitewash, widest_margin
from scopa_agents.arena.kernels import LOSS, TIE, WIN
from scopa_agents.arena.playing import Outcomes
from scopa_agents.arena.tournaments.plan import Pair
from scopa_env import Rules
from scopa_env.engine.state import Array

# `lead` is the margin times the number of other sides, and `result` is the first bot's.
GAME = np.dtype([("lead", "<i2"), ("result", "i1"), ("forfeited", "?")])


@dataclass(frozen=True)
class Block:
    """It is stored whole or not at all. A forfeited game is read as a whitewash."""

    first: str
    second: str
    start: int
    stop: int
    wins: int
    ties: int
    losses: int
    games: bytes  # zlib of GAME [D, G]
    sums: str  # JSON: points [G, S, C] over `scored` [G] games; seconds and plays by team

    @classmethod
    def pack(cls, fixture: Pair, outcomes: Outcomes) -> Self:
        games = np.zeros(outcomes.results.shape, GAME)
        games["lead"], games["result"] = outcomes.leads, outcomes.results
        points = outcomes.points.sum(axis=0)
        for fault in outcomes.faults:
            at = fault.deal - outcomes.deals.start, fault.game
            games["forfeited"][at] = True
            points[fault.game] -= outcomes.points[at]
        sums = {
            "points": points.tolist(),
            "scored": (~games["forfeited"]).sum(axis=0).tolist(),
            "seconds": outcomes.seconds,
            "plays": outcomes.plays,
        }
        wins, ties, losses = _counts(games)
        packed = zlib.compress(games.tobytes(), level=1)
        start, stop = outcomes.deals.start, outcomes.deals.stop
        return cls(*fixture, start, stop, wins, ties, losses, packed, json.dumps(sums))

    def unpack(self, rules: Rules) -> Array:
        """GAME [D, G]."""
        shape = self.stop - self.start, rules.sides
        inflater = zlib.decompressobj()
        raw = inflater.decompress(self.games, shape[0] * shape[1] * GAME.itemsize + 1)
        games = np.frombuffer(bytearray(raw), GAME).reshape(shape)
        if not inflater.eof or _counts(games) != (self.wins, self.ties, self.losses):
            raise ValueError("a block's games are not those that it counts")
        forfeited = games["forfeited"]
        signs = np.where(games["result"][forfeited] == WIN, 1, -1)
        games["lead"][forfeited] = signs * widest_margin(rules) * (rules.sides - 1)
        return games

    def points(self, games: Array, rules: Rules) -> tuple[Array, Array]:
        """The points [G, S, C], and how many games [G] they are summed over."""
        sums, forfeited = json.loads(self.sums), games["forfeited"]
        points = np.array(sums["points"], np.int64)
        # Version 1 left out the other games of a deal with a forfeit too.
        scored = sums.get("scored", (~forfeited.any(axis=1)).sum())
        for deal, game in np.argwhere(forfeited):
            first_scores = (games["result"][deal, game] == WIN) != rules.misere
            points[game, (np.arange(rules.sides) == game) == first_scores] += whitewash(rules)
        return points, scored + forfeited.sum(axis=0)


def _counts(games: Array) -> tuple[int, ...]:
    return tuple(int(np.count_nonzero(games["result"] == result)) for result in (WIN, TIE, LOSS))
