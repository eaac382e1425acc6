"""Beginning a match or a tournament in a folder, or going on with the one that is there."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from scopa_agents.arena.entrants import Entrant
from scopa_agents.arena.plan import Plan
from scopa_agents.arena.reports import REPORT_FILES
from scopa_agents.arena.store import FILE_NAME, Store
from scopa_agents.external.errors import HostError, shortage_behind
from scopa_agents.locking import claim
from scopa_env import ScopaError
from scopa_env.checks import show


@contextmanager
def open_results(
    folder: Path | None,
    plan: Plan,
    entrants: Sequence[Entrant],
    not_given: Collection[str],
    replaced: Collection[str] = (),
) -> Iterator[tuple[Plan, list[Entrant], Store]]:
    """The plan, the entrants and the store, once they agree.

    The folder supplies the settings `not_given`, and the version of each `ppo` and `champion`.
    """
    with ExitStack() as stack:
        if folder:
            _refuse_to_overwrite(folder, plan)
            stack.enter_context(claim(folder, f"another {plan.kind} is running in {folder}"))
        store = stack.enter_context(Store(folder))
        if stored := store.plan():
            plan = replace(plan, **{name: getattr(stored, name) for name in not_given})
            _check_same_settings(plan, stored, store)
        begun = store.bots("fingerprint")
        entrants = [
            each.as_it_began(begun[each.name]) if each.name in begun.keys() - replaced else each
            for each in entrants
        ]
        bots = [(entrant.name, entrant.spec, entrant.fingerprint) for entrant in entrants]
        store.begin(plan, bots, _to_replay(plan, entrants, set(replaced), store))
        try:
            yield plan, entrants, store
        except Exception as error:
            lack = shortage_behind(error)
            if not lack and not isinstance(error, HostError):
                raise
            cause = f"the machine ran out of {lack}" if lack else error
            resuming = "; the same command will resume" if folder else ""
            raise HostError(f"{cause}: allow more, or use fewer workers{resuming}") from error


def _refuse_to_overwrite(folder: Path, plan: Plan) -> None:
    if not (folder / FILE_NAME).exists():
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


def _to_replay(
    plan: Plan, entrants: Sequence[Entrant], announced: set[str], store: Store
) -> set[str]:
    """The bots whose stored games must go. A replacement that was cut short just goes on."""
    fingerprints, under_way = store.bots("fingerprint"), store.bots("being_replaced")
    specs = store.bots("spec")
    changed = {
        each.name
        for each in entrants
        if each.name in specs and not each.is_as_stored(specs[each.name], fingerprints[each.name])
    }
    have_played = {name for row in store.coverage() for name in row[:2]}
    if unannounced := sorted(changed & have_played - announced):
        name = unannounced[0]
        remedy = f"give the new version another name, or replay its games (--replace {name})"
        raise ScopaError(
            f"{show(name)} has changed since it played in {store.path}: restore it, "
            + ("or choose another folder" if plan.is_match else remedy)
        )
    return changed | {name for name in announced if not under_way.get(name)}
