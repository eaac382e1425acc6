"""Running, resuming and reopening tournaments."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, chdir, closing, contextmanager, nullcontext
from dataclasses import replace as with_fields
from pathlib import Path
from typing import Any

from scopa_agents.arena.matches import DEFAULT_DEALS, MAX_DEALS
from scopa_agents.arena.tournaments.cluster import Cluster
from scopa_agents.arena.tournaments.director import Director, Progress
from scopa_agents.arena.tournaments.entrants import Entrant, read_entrants
from scopa_agents.arena.tournaments.plan import Plan, check_gauntlet, check_groups
from scopa_agents.arena.tournaments.reports import PAGE, REPORT_FILES, write_reports
from scopa_agents.arena.tournaments.results import GroupComparison, TournamentResult
from scopa_agents.arena.tournaments.store import FILE_NAME, Store
from scopa_agents.arena.tournaments.summary import Summary
from scopa_agents.arena.tournaments.workers import Processes, ThisProcess, Workers
from scopa_agents.outside.agent import Limits
from scopa_agents.partnerships import Team
from scopa_env import Rules, ScopaError
from scopa_env.checks import (
    check_bool,
    check_choice,
    check_int,
    check_list,
    check_path,
    check_seed,
    show,
)
from scopa_env.rules import resolve_rules
from scopa_env.threads import usable_cores

MAX_WORKERS = 1024


def tournament(
    agents: Iterable[Team] | Mapping[str, Team],
    rules: Rules | str | None = None,
    deals: int | None = None,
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
    replace: str | Iterable[str] = (),
    relative_to: str | Path | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> TournamentResult:
    """Play every pairing on the same deals, from every side. docs/tournaments.md has the details.

    `agents` are specs, objects or pairs, or a mapping of names to those. Results and reports go to
    the folder `out`; if it has some already, only what is missing is played, and `deals` and
    `seed` default to the folder's. Paths in specs start at `relative_to`.
    """
    rules = resolve_rules(rules)
    with nullcontext() if relative_to is None else chdir(relative_to):
        entrants = read_entrants(agents, rules)
    names = tuple(entrant.name for entrant in entrants)
    plan = Plan(
        rules=rules,
        seed=check_seed(seed),
        deals=check_int("deals", DEFAULT_DEALS if deals is None else deals, 1, MAX_DEALS),
        limits=Limits(move_time, game_time, start_time),
        withdraw_after=check_int("withdraw_after", withdraw_after, 0),
        names=names,
        gauntlet=check_gauntlet(gauntlet, names),
        groups=check_groups(groups, names),
    )
    announced = [replace] if isinstance(replace, str) else check_list("replace", replace)
    replaced = {check_choice("agent to replace", name, names) for name in announced}
    folder = None if out is None else check_path("out", out).absolute()
    if check_bool("record", record) and folder is None:
        raise ScopaError("record=True needs a folder to write to: give out= too")
    with ExitStack() as stack:
        pool = stack.enter_context(closing(_workers(workers, scheduler)))
        if folder:
            stack.enter_context(_claim(folder))
        store = stack.enter_context(Store(folder))
        if stored := store.plan():
            plan = with_fields(
                plan,
                seed=stored.seed if seed is None else plan.seed,
                deals=stored.deals if deals is None else plan.deals,
            )
            _check_same_settings(plan, stored, store)
        bots = [(entrant.name, entrant.spec, entrant.fingerprint) for entrant in entrants]
        store.begin(plan, bots, _to_replay(entrants, replaced, store))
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
    count = check_int("workers", usable_cores() if count is None else count, 1, MAX_WORKERS)
    return Processes(count) if count > 1 else ThisProcess()


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    """Make the folder, and keep a second tournament out of it."""
    import filelock

    if not (folder / FILE_NAME).exists():
        for name in REPORT_FILES:
            if (folder / name).exists():
                raise ScopaError(f"{folder / name} is not a tournament's: choose another folder")
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise ScopaError(f"another tournament is running in {folder}") from None
    except OSError as error:
        raise ScopaError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def _check_same_settings(plan: Plan, stored: Plan, store: Store) -> None:
    differences = [
        f"{name}={stored.fixed[name]}, not {value}"
        for name, value in plan.fixed.items()
        if value != stored.fixed[name]
    ]
    if differences:
        raise ScopaError(
            f"{store.path} was played with other rules or settings ({'; '.join(differences)}): "
            "give the same, or choose another folder"
        )
    played = max((stop for _, _, _, stop, *_ in store.coverage()), default=0)
    if plan.deals < played:
        raise ScopaError(f"{store.path} has {played:,} deals already: ask for at least so many")


def _to_replay(entrants: list[Entrant], announced: set[str], store: Store) -> set[str]:
    """The bots whose stored games must go. A replacement that was cut short just goes on."""
    fingerprints, under_way = store.bots("fingerprint"), store.bots("being_replaced")
    changed = {
        entrant.name
        for entrant in entrants
        if fingerprints.get(entrant.name, entrant.fingerprint) != entrant.fingerprint
    }
    if unannounced := sorted(changed - announced):
        raise ScopaError(
            f"{show(unannounced[0])} has changed since it played in {store.path}: restore it, "
            f"give the new version another name, or replay its games (--replace {unannounced[0]})"
        )
    return changed | {name for name in announced if not under_way.get(name)}
