"""Where two agents choose differently, and what each difference is worth.

They play each other, and at every turn the one that is not to move is asked too.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from scopa_agents.agent import reset_agent
from scopa_agents.arena.entrants import Member, Seat, fill_seats
from scopa_agents.arena.plan import Plan
from scopa_agents.arena.play import Table, seats_of_teams
from scopa_agents.arena.roster import read_opponents
from scopa_agents.arena.settings import Deals, Settings
from scopa_agents.arena.stats import Interval, Mean
from scopa_agents.loading import AgentOrSpec, Team, load
from scopa_agents.replies import ReplyCounts
from scopa_agents.review import APPRAISER, Appraiser
from scopa_agents.stand_ins import rules_for, stand_in_notes
from scopa_env import Move, Rules, View
from scopa_env.cards import decode_move
from scopa_env.checks import check_int, check_seed, wrong_type
from scopa_env.engine.state import Array, States
from scopa_env.positions import to_position
from scopa_env.settings import validate
from scopa_env.view import view_of

JSON_VERSION = 1
# By whether the first agent's move captures, and whether the second's does.
KINDS = {
    (True, False): "only the first captures",
    (False, True): "only the second captures",
    (True, True): "they capture differently",
    (False, False): "they place different cards",
}
_THOUSANDTHS = 1000  # a Mean adds whole numbers

# A position with a choice, and the move of each agent.
_Choice = tuple[View, Move, Move]


@dataclass(frozen=True)
class Difference:
    """`gain` is what the first agent's move is worth over the second's, in points of margin."""

    position: str
    moves: tuple[str, str]
    gain: float


@dataclass(frozen=True)
class Kind:
    """The differences of one kind, and their gain to the first agent in points a game."""

    name: str
    count: int
    gain: float


@dataclass(frozen=True)
class Comparison:
    """Where two agents choose differently. Intervals are 95%."""

    names: tuple[str, str]
    rules: Rules
    seed: int
    deals: int
    positions: int
    """How many positions had a choice of moves."""
    differences: int
    """In how many of them the two chose differently."""
    share: float
    """`differences` over `positions`."""
    share_interval: Interval
    gain: float
    """What the first agent's moves are worth over the second's, in points a game, as the appraiser
    sees it."""
    gain_interval: Interval
    kinds: tuple[Kind, ...]
    """The differences by kind: only one agent captures, both do, or neither does."""
    costliest: tuple[tuple[Difference, ...], tuple[Difference, ...]]
    """For each agent, the differences that cost it most, the worst first."""
    version: int = JSON_VERSION
    notes: tuple[str, ...] = ()
    """Sentences that name any network that stood in under these rules."""


def compare(
    a: Team,
    b: Team,
    rules: Rules | str | None = None,
    deals: int | float | str = 50,
    seed: int | None = None,
    *,
    appraiser: AgentOrSpec = APPRAISER,
    top: int = 5,
    move_time: float = 60.0,
    trust: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Show both agents every position of a match between them, with the same random numbers.

    Where they differ, `appraiser` puts a value on both moves from that seat's view alone.
    The `top` differences that cost each agent the most are kept. Outside bots are confined as in
    a match, unless `trust` is set.
    """
    rules, seed, count = rules_for([a, b], rules), check_seed(seed), validate("deals", deals, Deals)
    entrants = read_opponents((a, b), rules, (), trust, is_watched=False)
    plan = Plan.of(Settings(move_time=move_time, trust=trust), entrants, rules=rules)
    (name_a, team_a), (name_b, team_b) = ((each.name, each.members) for each in entrants)
    findings = _Findings(appraiser, rules, check_int("top", top, 0))
    choices: list[_Choice] = []
    with ExitStack() as stack:

        def seats(members: Sequence[Member], size: int) -> list[Seat]:
            filled = (plan.seat(each) for each in fill_seats(members, size))
            return [stack.enter_context(closing(each)) for each in filled]

        first, second = (
            [
                _SharedSeat(both, team, rules, choices)
                for both in zip(seats(team_a, size), seats(team_b, size), strict=True)
            ]
            for team, size in enumerate(seats_of_teams(rules))
        )
        table = Table(rules, seed, [(first, second)])
        for deal in range(count):
            outcomes = table.play(range(deal, deal + 1))
            if outcomes.faults:
                raise outcomes.faults[0].error
            findings.add_deal(choices, seed=int(outcomes.seeds.flat[0]))
            choices.clear()
            if progress:
                progress(deal + 1, count)
    agents = [(name_a, team_a), (name_b, team_b), ("The appraiser", appraiser)]
    result = findings.result((name_a, name_b), seed, count)
    return replace(result, notes=stand_in_notes(agents, rules))


class _SharedSeat:
    """Both agents are asked at every turn, and the move of one is played."""

    is_batched = is_program = False
    last_reply_counts: ReplyCounts | None = None

    def __init__(
        self, both: tuple[Seat, Seat], playing: int, rules: Rules, choices: list[_Choice]
    ) -> None:
        self._both, self._playing, self._rules, self._choices = both, playing, rules, choices

    def begin(self, slots: Array, seeds: Array) -> None:
        for seat in self._both:
            seat.begin(slots, seeds)

    def moves(self, states: States, rows: Array, slots: Array) -> Array:
        codes = [seat.moves(states, rows, slots) for seat in self._both]
        view = view_of(self._rules, states, int(states["seat"][0]))
        if len(view.legal_moves) > 1:
            first, second = (decode_move(int(code[0])) for code in codes)
            self._choices.append((view, first, second))
        return codes[self._playing]


class _Findings:
    def __init__(self, appraiser: AgentOrSpec, rules: Rules, top: int) -> None:
        judge = load(appraiser)
        if not isinstance(judge, Appraiser):
            raise wrong_type("appraiser", "an agent with move_values(view)", appraiser)
        self._appraiser, self._rules, self._top = judge, rules, top
        self._share, self._gain = Mean(), Mean(_THOUSANDTHS)
        self._counts: Counter[str] = Counter()
        self._gains: Counter[str] = Counter()
        self._costliest: tuple[list[Difference], list[Difference]] = [], []

    def add_deal(self, choices: list[_Choice], seed: int) -> None:
        reset_agent(self._appraiser, seed)
        gains, found = [], {}
        for view, first, second in (choice for choice in choices if choice[1] != choice[2]):
            values = self._appraiser.move_values(view)
            gains.append(round(_THOUSANDTHS * (values[first] - values[second])))
            kind = KINDS[bool(first.taken), bool(second.taken)]
            self._counts[kind] += 1
            self._gains[kind] += gains[-1]
            moves = str(first), str(second)
            difference = Difference(to_position(view), moves, gains[-1] / _THOUSANDTHS)
            found[view.hand, view.table] = difference  # the games of a deal may meet again
        self._share.add([len(gains)], len(choices))
        self._gain.add([sum(gains)], self._rules.sides**2)  # every side of every game was judged
        for sign, kept in zip((-1, 1), self._costliest, strict=True):
            kept += (each for each in found.values() if sign * each.gain > 0)
            kept[:] = heapq.nlargest(self._top, kept, key=lambda each: abs(each.gain))

    def result(self, names: tuple[str, str], seed: int, deals: int) -> Comparison:
        per_game = self._gain.count * _THOUSANDTHS
        return Comparison(
            names=names,
            rules=self._rules,
            seed=seed,
            deals=deals,
            positions=self._share.count,
            differences=self._share.total,
            share=self._share.value,
            share_interval=self._share.share_interval,
            gain=self._gain.value,
            gain_interval=self._gain.interval,
            kinds=tuple(
                Kind(kind, self._counts[kind], self._gains[kind] / per_game)
                for kind in KINDS.values()
            ),
            costliest=(tuple(self._costliest[0]), tuple(self._costliest[1])),
        )
