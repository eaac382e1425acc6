"""Running, resuming and reopening tournaments, and reading their settings from a file."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, chdir, closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scopa_agents.arena.entrants import read_entrants, tournament_rules, warn_of_unwatched
from scopa_agents.arena.executors import DaskExecutor, Executor, local_executor
from scopa_agents.arena.plan import Plan, check_deals, check_gauntlet, check_groups
from scopa_agents.arena.reports import PAGE, write_reports
from scopa_agents.arena.results import GroupComparison, Summary, TournamentResult
from scopa_agents.arena.resume import open_results
from scopa_agents.arena.scheduler import Scheduler, TournamentProgress
from scopa_agents.arena.store import Store
from scopa_agents.external.agent import Limits
from scopa_agents.loading import Team
from scopa_agents.settings import read_toml
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_bool, check_choice, check_int, check_list, check_path, check_seed
from scopa_env.settings import field_types, validate, validate_all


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
    progress: Callable[[TournamentProgress], None] | None = None,
) -> TournamentResult:
    """Play every pairing on the same deals, from every side, and rate the agents.

    Args:
        agents: Specs, patterns such as `students/*/bot.py`, objects or pairs. A mapping gives each
            a name.
        rules: A `Rules` or a preset's name. By default they are those of the training runs that
            play, or else `scopa`.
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
    agents = agents if isinstance(agents, Mapping) else check_list("agents", agents)
    with nullcontext() if relative_to is None else chdir(relative_to):
        rules = tournament_rules(agents, rules)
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
        pool = stack.enter_context(closing(_executor(workers, scheduler)))
        opened = open_results(folder, plan, entrants, not_given, replaced)
        plan, entrants, store = stack.enter_context(opened)
        if folder:
            warn_of_unwatched(entrants)
        Scheduler(plan, entrants, store, pool, record, progress).run()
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


def _executor(count: int | None, scheduler: str | None) -> Executor:
    if scheduler is not None:
        if count is not None:
            raise ScopaError("give workers or a scheduler, not both: a cluster has its own workers")
        return DaskExecutor(scheduler)
    return local_executor(count)


@dataclass
class _Keys:
    """The keys that a file may have, and their types."""

    agents: list[Any] | dict[str, Any] = field(default_factory=list)
    variant: str | None = None
    players: int | None = None
    target: int | None = None
    rules: dict[str, Any] | None = None
    deals: int | None = None
    seed: int | None = None
    out: Path | None = None
    gauntlet: bool | list[str] | None = None
    groups: dict[str, Any] | None = None
    workers: int | None = None
    scheduler: str | None = None
    move_time: float | None = None
    game_time: float | None = None
    start_time: float | None = None
    withdraw_after: int | None = None
    record: bool | None = None
    fresh_decks: bool | None = None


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
        settings = validate_all(values, field_types(_Keys))
        fields = {name: settings.pop(name) for name in ("players", "target") if name in settings}
        for name, value in settings.pop("rules", {}).items():
            if name in fields:
                raise ScopaError(f"{name} is given twice")
            if name in _Keys.__dataclass_fields__ and name not in Rules.__dataclass_fields__:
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
