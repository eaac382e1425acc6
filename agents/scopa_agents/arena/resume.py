"""Beginning a match or a tournament in a folder, or going on with the one that is there."""

import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from scopa_agents.arena.entrants import Entrant
from scopa_agents.arena.fingerprints import Fingerprint
from scopa_agents.arena.migrations import is_as_stored
from scopa_agents.arena.plan import Plan
from scopa_agents.arena.reports import outputs_in
from scopa_agents.arena.settings import Settings
from scopa_agents.arena.store import Store
from scopa_agents.external.confinement import NOT_CONFINED
from scopa_agents.external.errors import HostError, shortage_behind
from scopa_agents.locking import DATABASE, REPORT_FILES, claim
from scopa_env import ScopaError
from scopa_env.checks import show

_BEFORE_CONFINEMENT = f"{NOT_CONFINED} in the games that scopa-env 0.3.0 or earlier played."


@contextmanager
def open_results(
    plan: Plan,
    given: Settings,
    entrants: Sequence[Entrant],
    replaced: Collection[str] = (),
) -> Iterator[tuple[Plan, list[Entrant], Store]]:
    """The plan, the entrants and the store, once they agree.

    The folder supplies the settings that `given` leaves open, and the version of each `ppo` and
    `champion`.
    """
    folder = plan.out
    not_given = [name for name in ("seed", "deals", "fresh_decks") if getattr(given, name) is None]
    with ExitStack() as stack:
        if folder:
            _refuse_to_overwrite(folder, plan)
            stack.enter_context(claim(folder, f"another {plan.kind} is running in {folder}"))
        store = stack.enter_context(Store(folder))
        if stored := store.plan():
            inherited = [*not_given, "has_trials", "is_seed_given", "conditions", "renewals"]
            plan = replace(plan, **{name: getattr(stored, name) for name in inherited})
            _check_same_settings(plan, stored, store)
            if not plan.is_match and (stored.record or store.has_recorded()):
                plan = replace(plan, record=True)
            played = _have_played(store)
            if not plan.conditions and any(
                each.is_outside for each in entrants if each.name in played
            ):
                plan = replace(plan, conditions=(_BEFORE_CONFINEMENT,))
        begun = {name: Fingerprint.parse(text) for name, text in store.bots("fingerprint").items()}
        going_on = _have_played(store) - set(replaced)
        entrants = [
            each.as_it_began(begun[each.name]) if each.name in going_on else each
            for each in entrants
        ]
        changed = _changed(plan, entrants, set(replaced), store)
        plan = plan.renewing(changed)
        under_way = store.bots("being_replaced")  # a replacement that was cut short just goes on
        anew = {name for name in replaced if not under_way.get(name)}
        store.begin(plan, _bot_rows(entrants), changed | anew)
        if plan.trust and folder:
            stack.callback(_accept_own_writes, entrants, folder, store)
        try:
            yield plan, entrants, store
        except Exception as error:
            lack = shortage_behind(error)
            if not lack and not isinstance(error, HostError):
                raise
            cause = f"the machine ran out of {lack}" if lack else error
            resuming = "; the same command will resume" if folder else ""
            raise HostError(f"{cause}: allow more, or use fewer workers{resuming}") from error


def _bot_rows(entrants: Iterable[Entrant]) -> list[tuple[str, str, str]]:
    return [(each.name, each.spec + each.stand_in, str(each.fingerprint)) for each in entrants]


def _have_played(store: Store) -> set[str]:
    return {name for row in store.coverage() for name in row[:2]}


def _accept_own_writes(entrants: Sequence[Entrant], folder: Path, store: Store) -> None:
    """A trusted bot works in its own folder, and what it has written there is no change to it."""
    for entrant in entrants:
        with suppress(ScopaError, OSError):
            entrant.check_unchanged(may_write=True)
            now = entrant.with_new_files(outputs_in(folder))
            store.set_fingerprint(entrant.name, str(now.fingerprint))


def _refuse_to_overwrite(folder: Path, plan: Plan) -> None:
    if not (folder / DATABASE).exists():
        for name in REPORT_FILES:
            if (folder / name).exists():
                raise ScopaError(f"{folder / name} is not a {plan.kind}'s: choose another folder")


def _check_same_settings(plan: Plan, stored: Plan, store: Store) -> None:
    if plan.kind != stored.kind:
        raise ScopaError(f"{store.path} holds a {stored.kind}: choose another folder")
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
    if plan.deals < (played := store.last_deal()):
        raise ScopaError(f"{store.path} has {played:,} deals already: ask for at least so many")


def _changed(
    plan: Plan, entrants: Sequence[Entrant], announced: set[str], store: Store
) -> set[str]:
    """The bots that are not as they were. One that has played must be `announced`."""
    fingerprints, specs = store.bots("fingerprint"), store.bots("spec")
    changed = {
        each.name: files
        for each in entrants
        if each.name in specs
        and (files := each.changes_since(Fingerprint.parse(fingerprints[each.name]))) is not None
        and not is_as_stored(each, fingerprints[each.name], specs[each.name], plan, store)
    }
    if unannounced := sorted(changed.keys() & _have_played(store) - announced):
        name, entrant = next((each.name, each) for each in entrants if each.name == unannounced[0])
        flags = " ".join(f"--replace {shlex.quote(each)}" for each in unannounced)
        remedy = f"give the new version another name, or replay its games ({flags})"
        named = entrant.naming(changed[name] if " " in fingerprints[name] else [])
        raise ScopaError(
            f"{show(name)} has changed{named} since it played in {store.path}: restore it, "
            + ("or choose another folder" if plan.is_match else remedy)
        )
    return set(changed)
