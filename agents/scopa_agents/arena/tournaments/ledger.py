"""Which deals have been played, and who has been withdrawn."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from scopa_agents.arena.tournaments.plan import Pair, Plan
from scopa_agents.arena.tournaments.store import ForfeitRow, Store

# A bot that fails one game in four gets through so many with a chance of one in a thousand.
_TELLING_GAMES = 24


class Ledger:
    """Withdrawals are judged deal by deal, once every pairing has played that far.

    So they follow from the games alone, whatever order those were played in.
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan = plan
        self.withdrawn: dict[str, str] = {
            name: f"could not start: {failure}"
            for name, failure in store.bots("start_failure").items()
            if name in plan.names
        }
        self.last_deal = dict.fromkeys(self.withdrawn, -1)  # of each bot that was withdrawn
        self.results = {fixture: np.zeros(3, np.int64) for fixture in plan.fixtures}
        self._unbroken = dict.fromkeys(plan.fixtures, 0)  # deals from the first, without a gap
        self._later: dict[Pair, dict[int, int]] = defaultdict(dict)  # other blocks: start, stop
        self._unjudged: list[tuple[int, str, str]] = []  # a heap of deal, bot, opponent
        self._forfeits: dict[str, Counter[str]] = defaultdict(Counter)  # by bot and opponent
        for first, second, start, stop, *results in store.coverage():
            self.add_block((first, second), range(start, stop), results)
        self.add_forfeits(store.forfeits())

    def is_active(self, pair: Pair) -> bool:
        return pair[0] not in self.withdrawn and pair[1] not in self.withdrawn

    def active_fixtures(self) -> list[Pair]:
        return list(filter(self.is_active, self.plan.fixtures))

    def all_look_sound(self, deals: int) -> bool:
        """Whether so many deals have shown that no bot is anywhere near being withdrawn."""
        fixtures = Counter(name for fixture in self.active_fixtures() for name in fixture)
        games = {name: count * deals * self.plan.rules.sides for name, count in fixtures.items()}
        return all(_TELLING_GAMES + 8 * self._forfeits[bot].total() <= games[bot] for bot in games)

    def progress(self) -> tuple[int, int]:
        """The deals played and planned, over all fixtures."""
        fixtures = self.active_fixtures()
        games = sum(int(self.results[fixture].sum()) for fixture in fixtures)
        return games // self.plan.rules.sides, self.plan.deals * len(fixtures)

    def gaps(self, fixture: Pair, within: range) -> Iterator[range]:
        """The deals still to be played."""
        start = max(within.start, self._unbroken[fixture])
        for begun, ended in [*sorted(self._later[fixture].items()), (within.stop, within.stop)]:
            if gap := range(start, min(begun, within.stop)):
                yield gap
            start = max(start, ended)

    def add_block(self, fixture: Pair, deals: range, results: Iterable[int]) -> None:
        if fixture in self.results and deals.start < self.plan.deals:
            self.results[fixture] += list(results)
            later = self._later[fixture]
            later[deals.start] = deals.stop
            while self._unbroken[fixture] in later:
                self._unbroken[fixture] = later.pop(self._unbroken[fixture])

    def add_forfeits(self, forfeits: Iterable[ForfeitRow]) -> None:
        """Call it after `add_block`, with that block's forfeits or none."""
        for row in forfeits:
            if (row.first, row.second) in self.results:
                heapq.heappush(self._unjudged, (row.deal, row.bot, row.opponent))
        while self._unjudged and self._unjudged[0][0] < self._deals_complete():
            self._judge(self._unjudged[0][0])

    def _deals_complete(self) -> int:
        return min((self._unbroken[fixture] for fixture in self.active_fixtures()), default=0)

    def _judge(self, deal: int) -> None:
        offenders = set()
        while self._unjudged and self._unjudged[0][0] == deal:
            _, bot, opponent = heapq.heappop(self._unjudged)
            if self.is_active((bot, opponent)):
                self._forfeits[bot][opponent] += 1
                offenders.add(bot)
        fixtures, out = self.active_fixtures(), set(self.withdrawn)
        for bot in sorted(offenders):
            games = (deal + 1) * self.plan.rules.sides * sum(bot in each for each in fixtures)
            count = sum(n for opponent, n in self._forfeits[bot].items() if opponent not in out)
            if 0 < self.plan.withdraw_after <= count and 4 * count >= games:
                self.withdrawn[bot] = f"forfeited {count} of its first {games} games"
                self.last_deal[bot] = deal
