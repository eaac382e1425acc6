"""Running, resuming and reopening tournaments, and reading their settings from a file."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, chdir, closing, nullcontext, suppress
from pathlib import Path
from typing import Any

from scopa_agents.arena.executors import DaskExecutor, Executor, local_executor
from scopa_agents.arena.plan import Plan, find_name
from scopa_agents.arena.reports import PAGE, RESULTS, outputs_in, write_reports
from scopa_agents.arena.results import GroupComparison, Summary, TournamentResult
from scopa_agents.arena.resume import open_results
from scopa_agents.arena.roster import read_entrants, tournament_rules
from scopa_agents.arena.scheduler import Scheduler, TournamentProgress
from scopa_agents.arena.settings import Settings
from scopa_agents.arena.store import Store
from scopa_agents.loading import Team
from scopa_agents.settings import read_toml
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_list, check_path
from scopa_env.settings import field_types, validate, validate_all


def tournament(
    agents: Iterable[Team] | Mapping[str, Team],
    rules: Rules | str | None = None,
    deals: int | float | str | None = None,
    seed: int | None = None,
    *,
    replace: str | Iterable[str] = (),
    relative_to: str | Path | None = None,
    progress: Callable[[TournamentProgress], None] | None = None,
    **settings: Any,
) -> TournamentResult:
    """Play every pairing from every side, and rate the agents.

    Args:
        agents: Specs, patterns such as `students/*/bot.py`, objects or pairs. A mapping gives each
            a name.
        rules: A `Rules` or a preset's name. By default they are those of the training runs that
            play, or else `scopa`.
        deals: The deals of each pairing: by default those of `out`, or else 1,000.
        seed: By default that of `out`, or else it is drawn.
        replace: The names of bots that have changed, and whose games are to be played again.
        relative_to: The folder from which the paths in specs are counted.
        progress: Called now and then with the tournament's progress.
        settings: Any of the [tournament's settings](settings.md#tournaments), such as `out`,
            `gauntlet`, `workers` or `move_time`.
    """
    settings |= {"deals": deals, "seed": seed}
    return _run(agents, False, rules, replace, relative_to, progress, **settings)


def _run(
    agents: Iterable[Team] | Mapping[str, Team],
    as_in_a_match: bool,
    /,
    rules: Rules | str | None = None,
    replace: str | Iterable[str] = (),
    relative_to: str | Path | None = None,
    progress: Callable[[TournamentProgress], None] | None = None,
    **settings: Any,
) -> TournamentResult:
    agents = agents if isinstance(agents, Mapping) else check_list("agents", agents)
    given = Settings(**validate_all(settings, field_types(Settings)))
    outputs = outputs_in(given.out)
    with nullcontext() if relative_to is None else chdir(relative_to):
        rules = tournament_rules(agents, rules)
        entrants = read_entrants(agents, rules, outputs, given.trust, as_in_a_match)
    plan = Plan.of(given, entrants, rules=rules)
    announced = [replace] if isinstance(replace, str) else check_list("replace", replace)
    replaced = {find_name("agent to replace", name, plan.names) for name in announced}
    folder = plan.out
    if plan.record and folder is None:
        raise ScopaError("record=True needs a folder to write to: give out= too")
    with ExitStack() as stack:
        pool = stack.enter_context(closing(_executor(plan.workers, plan.scheduler)))
        opened = open_results(plan, given, entrants, replaced)
        plan, entrants, store = stack.enter_context(opened)
        try:
            Scheduler(plan, entrants, store, pool, progress).run()
        except KeyboardInterrupt:
            pool.close()
            if folder:  # else an earlier report would pass for the last word
                write_reports(Summary(store), store, folder)
            raise
        pool.close()
        summary = Summary(store)
        if folder:
            write_reports(summary, store, folder)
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
    of `tournament`. The runs are your own, so they play as in a match: only a bot's file or command
    gets a process and time limits, and objects play in this process unless you give `workers`.
    """
    groups = {
        group: {f"{group}-{number}": run for number, run in enumerate(check_list(group, runs), 1)}
        for group, runs in (("first", first), ("second", second))
    }
    agents = groups["first"] | groups["second"]
    if not settings.get("scheduler") and not all(
        isinstance(a, str | Path) for a in agents.values()
    ):
        settings.setdefault("workers", 1)  # a worker may take longer to import torch than to play
    result = _run(agents, True, gauntlet=list(groups["first"]), groups=groups, **settings)
    if not result.groups:
        raise ScopaError(f"{result.withdrawn[0].bot} {result.withdrawn[0].reason}")
    return result.groups[0]


def default_folder(settings: Mapping[str, Any]) -> Path:
    """A new folder, unless these very settings were begun in one and not finished."""
    ignored = ("workers", "scheduler", "replace")
    key = json.dumps({k: v for k, v in settings.items() if k not in ignored}, default=repr)
    stem = hashlib.sha256(key.encode()).hexdigest()[:8]
    folders = (Path("tournaments", f"{stem}-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not _is_finished(folder))


def _is_finished(folder: Path) -> bool:
    with suppress(OSError, ValueError, KeyError):
        return (folder / PAGE).exists() and bool(
            json.loads((folder / RESULTS).read_bytes())["complete"]
        )
    return (folder / PAGE).exists()


def _executor(count: int | None, scheduler: str | None) -> Executor:
    if scheduler is not None:
        if count is not None:
            raise ScopaError("give workers or a scheduler, not both: a cluster has its own workers")
        return DaskExecutor(scheduler)
    return local_executor(count)


_KEYS = field_types(Settings) | {
    "agents": list[Any] | dict[str, Any],
    "variant": str,
    "players": int,
    "target": int,
    "rules": dict[str, Any],
}


def read_config(path: str | Path, variant: str | None = None, **rule_fields: Any) -> dict[str, Any]:
    """The arguments for `tournament` in a file, whose paths start at the file's own folder.

    `variant` and `rule_fields` override the file's rules.
    """
    return config_with(path, None, variant, rule_fields)


def config_with(
    path: str | Path, teams: list[str] | None, variant: str | None, rule_fields: dict[str, Any]
) -> dict[str, Any]:
    """As `read_config`. `teams` replace the file's agents, and so may decide the rules."""
    file = check_path("the settings file", path)
    values = read_toml(file)
    try:
        settings = validate_all(values, _KEYS)
        fields = {name: settings.pop(name) for name in ("players", "target") if name in settings}
        for name, value in settings.pop("rules", {}).items():
            if name in fields:
                raise ScopaError(f"{name} is given twice")
            if name in _KEYS and name not in Rules.__dataclass_fields__:
                raise ScopaError(f"{name} belongs at the top of the file, above [rules]")
            fields[name] = value
        own_variant = settings.pop("variant", None)
        agents = settings.setdefault("agents", [])
        for agent in agents.values() if isinstance(agents, dict) else agents:
            validate("each of agents", agent, str | list[str])
        settings["agents"] = agents = teams or agents
        with nullcontext() if teams else chdir(file.parent):
            settings["rules"] = tournament_rules(
                agents, variant or own_variant, **fields | rule_fields
            )
    except ScopaError as error:
        raise type(error)(f"{file}: {error}") from None
    if "out" in settings:
        settings["out"] = file.parent / check_path("out", settings["out"])
    return settings | {"relative_to": None if teams else file.parent.absolute()}
