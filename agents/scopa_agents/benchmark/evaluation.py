"""Scoring an entry in one track of the benchmark."""

import platform
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import scopa_env
from scopa_agents import arena, solving
from scopa_agents.arena.settings import Settings
from scopa_agents.benchmark.entries import Entry, Trained, read_entries
from scopa_agents.benchmark.result import Estimate, Evaluation, estimate, make_folder
from scopa_agents.benchmark.tracks import (
    BENCHMARK_VERSION,
    DIVISIONS,
    OTHER_DEALS_SHARE,
    TRACKS,
    Match,
    Track,
    budget_for,
)
from scopa_agents.loading import AgentOrSpec
from scopa_agents.replies import ReplyCounts
from scopa_agents.stand_ins import rules_for, stand_in_notes
from scopa_env import Rules, ScopaError
from scopa_env.checks import wrong_type
from scopa_env.engine.state import Array
from scopa_env.spelling import check_count, check_name

_LEAST_OTHER_DEALS = 20  # a few deals may well end alike, and give an interval of no width
_LIBRARIES = ("numpy", "numba", "torch")


def evaluate(
    agents: Entry | Sequence[Entry],
    track: str = "duel",
    *,
    name: str | None = None,
    division: str | None = None,
    cards: int | float | str | None = None,
    deals: int | float | str | None = None,
    points: int = 10,
    out: str | Path | None = None,
    workers: int | None = 1,
    move_time: float = 60.0,
    trust: bool = False,
    memory: int = Settings.memory,
    progress: Callable[[float], None] | None = None,
) -> Evaluation:
    """The benchmark score of an agent, or of a list with one agent for each training seed.

    A training run gives a learning curve too. So does a series of checkpoints in an agent's place:
    a dict from the cards played to the agent at that time, or a spec with `{cards}` in its path.

    Args:
        track: `duel`, `partners`, `stranger` or `exact`.
        name: What the result is called, by default after the agents.
        division: `moves` or `cards`. That of a run, an `sb3:` model or a `PolicyAgent` is known.
        cards: The cards that each seed played in training. A run or a series tells its own.
        deals: For a slow agent, play only the first so many of the track's deals.
        points: The most points of the curve. With 1 there is none.
        out: A folder for the JSON file and the page. They are named after the track, the division
            and `name`, with a number if another result has that file.
        workers: As in `arena.match`, and so are `move_time`, `trust` and `memory`.
        progress: Called now and then with the share of the work that is done.
    """
    track = check_name("track", track, TRACKS)
    if name is not None and not isinstance(name, str):
        raise wrong_type("name", "text", name)
    seeds = read_entries(agents)
    division, trained_on = _division(seeds, division), _cards(seeds, cards)
    points = min(check_count("points", points, 1), *(len(each.checkpoints) for each in seeds))
    scorer = _Scorer(track, deals, len(seeds), points, progress)
    _check_players(seeds, track)
    if out is not None:
        make_folder(out)
    play = partial(scorer.play, workers=workers, move_time=move_time, trust=trust, memory=memory)
    final = play([each.agent for each in seeds], scorer.track.matches, scorer.deals)
    total, breaches = estimate(final), _breach_notes(seeds)
    result = Evaluation(
        **vars(total),
        benchmark=BENCHMARK_VERSION,
        track=track,
        name=name or ", ".join(dict.fromkeys(each.name for each in seeds)),
        agents=tuple(each.spec for each in seeds),
        division=division,
        cards=trained_on,
        budget=None if breaches or trained_on is None else budget_for(trained_on),
        seed_scores=tuple(estimate(each[None]).score for each in final),
        columns=_columns(scorer, play, seeds, final),
        curve=_curve(scorer, partial(play, workers=1), seeds, total) if points > 1 else {},
        notes=(*_notes(seeds, scorer.track, total), *breaches, *scorer.replies.notes("It")),
        versions={"scopa-env": scopa_env.__version__, "python": platform.python_version()}
        | {each: str(sys.modules[each].__version__) for each in _LIBRARIES if each in sys.modules},
    )
    if out is not None:
        result.save(out)
    return result


class _Scorer:
    """Plays a track's matches, and reports how much of the planned work is done."""

    def __init__(
        self,
        name: str,
        deals: int | float | str | None,
        seeds: int,
        points: int,
        progress: Callable[[float], None] | None,
    ) -> None:
        self.track, self.points, self._report = TRACKS[name], points, progress or (lambda _: None)
        self.replies = ReplyCounts()
        track, matches = self.track, len(self.track.matches)
        if not matches and deals is not None:
            raise ScopaError(f"the track {name} goes through every deal, so it takes no deals")
        self.deals = self.fewer_deals = 1  # of each match
        if matches:
            asked = track.deals if deals is None else deals
            self.deals = check_count("deals", asked, 2 * matches, track.deals) // matches
            self.fewer_deals = max(
                min(self.deals, _LEAST_OTHER_DEALS), self.deals // OTHER_DEALS_SHARE
            )
        others = max(points - 1, 0) * (matches or 1) + len(track.other_opponents)
        self._done, self._work = (
            0,
            seeds * ((matches or 1) * self.deals + others * self.fewer_deals),
        )

    def play(
        self, agents: list[AgentOrSpec], matches: Sequence[Match], deals: int, **options: Any
    ) -> Array:
        """Margins [agents, matches, deals]. Without matches, exploitabilities [agents, 1, 1]."""
        if not matches:
            return np.array([[[self._exploitability(agent)]] for agent in agents])
        return np.array(
            [[self._margins(agent, each, deals, options) for each in matches] for agent in agents]
        )

    def _margins(self, agent: AgentOrSpec, match: Match, deals: int, options: Any) -> Array:
        team: Any = agent
        if match.partner:
            team = (match.partner, agent) if match.is_second else (agent, match.partner)
        options = options | {"fresh_decks": False, "progress": lambda done, _: self._show(done)}
        result = arena.match(team, match.opponent, self.track.variant, deals, match.seed, **options)
        self._done += deals
        self.replies = self.replies.plus(result.replies[0])
        margins: Array = result.margins.mean(axis=1)
        return margins

    def _exploitability(self, agent: AgentOrSpec) -> float:
        found = solving.exploitability(agent, self.track.variant, progress=self._show)
        self._done += 1
        return found

    def _show(self, more: float) -> None:
        self._report((self._done + more) / self._work)


def _columns(
    scorer: _Scorer, play: Callable[..., Array], seeds: list[Trained], final: Array
) -> dict[str, Estimate]:
    partners = [match.partner for match in scorer.track.matches]
    columns = {
        f"beside {partner}": estimate(final[:, [each == partner for each in partners]])
        for partner in filter(None, partners)
    }
    for opponent in scorer.track.other_opponents:
        margins = play([each.agent for each in seeds], [Match(opponent)], scorer.fewer_deals)
        columns[f"against {opponent}"] = estimate(margins)
    return columns


def _curve(
    scorer: _Scorer, play: Callable[..., Array], seeds: list[Trained], final: Estimate
) -> dict[int, Estimate]:
    *earlier, last = dict.fromkeys(
        zip(*(each.spread(scorer.points) for each in seeds), strict=True)
    )
    curve = {}
    for cards in earlier:
        agents = [each.agent_at(count) for each, count in zip(seeds, cards, strict=True)]
        margins = play(agents, scorer.track.matches, scorer.fewer_deals)
        curve[sum(cards) // len(cards)] = estimate(margins)
    return curve | {sum(last) // len(last): final}


def _division(seeds: list[Trained], given: str | None) -> str | None:
    found = {each.division: each.name for each in seeds if each.division}
    if given is not None:
        found.setdefault(check_name("division", given, DIVISIONS), "the entry")
    if len(found) > 1:
        raise ScopaError(
            f"{found['moves']} is in the division moves, and {found['cards']} in cards: "
            "an entry's seeds must all see the same"
        )
    return next(iter(found), None)


def _cards(seeds: list[Trained], given: int | float | str | None) -> int | None:
    known = [max(each.checkpoints) for each in seeds if each.checkpoints]
    if given is not None:
        return check_count("cards", given, max(known, default=0))
    return max(known) if len(known) == len(seeds) else None


def _check_players(seeds: list[Trained], track: str) -> None:
    """Without a run, an agent's rules are those of `scopa`, which tell nothing."""
    players = Rules.preset(TRACKS[track].variant).players
    for each in seeds:
        if (own := rules_for([each.agent]).players) not in (players, Rules().players):
            raise ScopaError(
                f"{each.name} was trained for {own} players, and the track {track} has {players}: "
                "the tracks for four are partners and stranger"
            )


def _notes(seeds: list[Trained], track: Track, total: Estimate) -> list[str]:
    notes = stand_in_notes(((each.name, each.agent) for each in seeds), Rules.preset(track.variant))
    partial_note = f"It played only the first {total.deals:,} of the track's {track.deals:,} deals."
    return [*notes, *[partial_note] * (total.deals < track.deals)]


def _breach_notes(seeds: list[Trained]) -> list[str]:
    return [
        f"{each.name} is outside the protocol: it {' and '.join(dict.fromkeys(each.breaches))}."
        for each in seeds
        if each.breaches
    ]
