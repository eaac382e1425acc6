"""Running, resuming and reopening tournaments."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, chdir, closing, nullcontext
from pathlib import Path
from typing import Any

from scopa_agents.arena.tournaments.cluster import Cluster
from scopa_agents.arena.tournaments.director import Director, Progress
from scopa_agents.arena.tournaments.entrants import read_entrants, warn_of_unwatched
from scopa_agents.arena.tournaments.folder import open_results
from scopa_agents.arena.tournaments.plan import Plan, check_deals, check_gauntlet, check_groups
from scopa_agents.arena.tournaments.reports import PAGE, write_reports
from scopa_agents.arena.tournaments.results import GroupComparison, TournamentResult
from scopa_agents.arena.tournaments.store import Store
from scopa_agents.arena.tournaments.summary import Summary
from scopa_agents.arena.tournaments.workers import Workers, local_workers
from scopa_agents.outside.agent import Limits
from scopa_agents.partnerships import Team
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_bool, check_choice, check_int, check_list, check_path, check_seed
from scopa_env.rules import resolve_rules


def tournament(
    agents: Iterable[Team] | Mapping[str, Team],
    rules: Rules | str | None = None,
    deals: int | float | str | None = None,
    seed: int | None = None,
    *,
    out: str | Path | None = None,
    gauntlet: bool | Iterable[str] = False,
    groups: Mapping[str, Iterable[str]] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    move_time: float = 5.0,
    game_time: float | None = None,
    start_time: float = 60.0,
    withdraw_after: int = 10,
    record: bool = False,
    fresh_decks: bool = False,
    replace: str | Iterable[str] = (),
    relative_to: str | Path | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> TournamentResult:
    """Play every pairing on the same deals, from every side, and rate the agents.

    Args:
        agents: Specs, patterns such as `students/*/bot.py`, objects or pairs. A mapping gives each
            a name.
        rules: A `Rules` or a preset's name. The default is `scopa`.
        deals: The deals of each pairing: by default those of `out`, or else 1,000.
        seed: Fixes the decks and the agents' random numbers. By default it is that of `out`, or
            else it is drawn.
        out: The folder for results and reports. If it has results already, only what is missing is
            played. Without it, Python writes nothing and the command picks a folder under
            `tournaments/`.
        gauntlet: Only the first agent, or each agent in a list of names, plays the others.
        groups: Groups of agents to compare, as a list of names for each group.
        workers: The number of processes, by default one for each core.
        scheduler: The address of a Dask scheduler, whose workers then play the games.
        move_time: The seconds that a bot has for a move.
        game_time: The seconds that a bot has for all of one seat's moves in a game.
        start_time: The seconds that a bot has to start.
        withdraw_after: A bot is withdrawn once it has forfeited this many games, if they are at
            least a quarter of its games. With 0, only a bot that cannot start is withdrawn.
        record: Keep every game, in `games.jsonl`.
        fresh_decks: Give every game decks of its own, so that no bot can remember them.
        replace: The names of bots that have changed, and whose games are to be played again.
        relative_to: The folder from which the paths in specs are counted.
        progress: Called now and then with the tournament's progress.
    """
    rules = resolve_rules(rules)
    with nullcontext() if relative_to is None else chdir(relative_to):
        entrants = read_entrants(agents, rules)
    names = tuple(entrant.name for entrant in entrants)
    plan = Plan(
        rules=rules,
        seed=check_seed(seed),
        deals=check_deals(deals),
        limits=Limits(move_time, game_time, start_time),
        withdraw_after=check_int("withdraw_after", withdraw_after, 0),
        names=names,
        gauntlet=check_gauntlet(gauntlet, names),
        groups=check_groups(groups, names),
        fresh_decks=check_bool("fresh_decks", fresh_decks),
    )
    not_given = [name for name, value in {"seed": seed, "deals": deals}.items() if value is None]
    announced = [replace] if isinstance(replace, str) else check_list("replace", replace)
    replaced = {check_choice("agent to replace", name, names) for name in announced}
    folder = None if out is None else check_path("out", out).absolute()
    if check_bool("record", record) and folder is None:
        raise ScopaError("record=True needs a folder to write to: give out= too")
    with ExitStack() as stack:
        pool = stack.enter_context(closing(_workers(workers, scheduler)))
        opened = open_results(folder, plan, entrants, not_given, replaced)
        plan, entrants, store = stack.enter_context(opened)
        if folder:
            warn_of_unwatched(entrants)
        Director(plan, entrants, store, pool, record, progress).run()
        pool.close()
        summary = Summary(store)
        if folder:
            write_reports(summary, store, folder, record)
        store.finish()
        return summary.result


def read_results(folder: str | Path) -> TournamentResult:
    """The results in a tournament's folder, finished or not. No bot is loaded or run."""
    with Store(check_path("folder", folder), create=False) as store:
        return Summary(store).result


def compare_groups(
    first: Iterable[Team], second: Iterable[Team], **settings: Any
) -> GroupComparison:
    """Is one way of training better than another? Every run of each plays every run of the other.

    The interval is over the runs, which should differ in their seeds alone. `settings` are those
    of `tournament`.
    """
    groups = {
        group: {f"{group}-{number}": run for number, run in enumerate(check_list(group, runs), 1)}
        for group, runs in (("first", first), ("second", second))
    }
    agents = groups["first"] | groups["second"]
    result = tournament(agents, gauntlet=list(groups["first"]), groups=groups, **settings)
    if not result.groups:
        raise ScopaError(f"{result.withdrawn[0].bot} {result.withdrawn[0].reason}")
    return result.groups[0]


def default_folder(settings: Mapping[str, Any]) -> Path:
    """A new folder, unless these very settings were begun in one and not finished."""
    ignored = ("workers", "scheduler", "replace")
    key = json.dumps({k: v for k, v in settings.items() if k not in ignored}, default=repr)
    stem = hashlib.sha256(key.encode()).hexdigest()[:8]
    folders = (Path("tournaments", f"{stem}-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not (folder / PAGE).exists())


def _workers(count: int | None, scheduler: str | None) -> Workers:
    if scheduler is not None:
        if count is not None:
            raise ScopaError("give workers or a scheduler, not both: a cluster has its own workers")
        return Cluster(scheduler)
    return local_workers(count)
