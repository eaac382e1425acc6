"""Beginning a match or a tournament in a folder, or going on with the one that is there."""

import hashlib
import inspect
import pickle
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from scopa_agents.arena.entrants import Entrant, Seat, fill_seats
from scopa_agents.arena.fingerprints import is_unchanged
from scopa_agents.arena.plan import Plan
from scopa_agents.arena.play import seats_of_teams
from scopa_agents.arena.reports import REPORT_FILES
from scopa_agents.arena.settings import Settings
from scopa_agents.arena.store import FILE_NAME, Store
from scopa_agents.external.errors import HostError, shortage_behind
from scopa_agents.external.program import Program
from scopa_agents.locking import claim
from scopa_env import ScopaError, records
from scopa_env.cards import encode_move
from scopa_env.checks import show
from scopa_env.view import state_of

_OLD_OBJECT = re.compile(r" object(?: version=\S+)? ([0-9a-f]{16})")
_GAMES_REPEATED = 12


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
    not_given = [name for name in ("seed", "deals") if getattr(given, name) is None]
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
        bots = [(each.name, each.spec + each.stand_in, each.fingerprint) for each in entrants]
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
        if each.name in specs
        and not is_unchanged(each.fingerprint, fingerprints[each.name])
        and not _is_object_as_stored(each, specs[each.name], plan, store)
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


def _is_object_as_stored(entrant: Entrant, spec: str, plan: Plan, store: Store) -> bool:
    """Up to 0.3.0 an object was known by a hash of its pickle and its class's source.

    That cannot be taken again of one that holds any class of ours, which must then show that it is
    the same by making the moves of its stored games.
    """
    objects = [each.agent for each in entrant.watched if isinstance(each, Program)]
    pickled = [each for each in objects if isinstance(each, bytes)]
    hashes = _OLD_OBJECT.findall(spec)
    if not hashes or len(hashes) != len(pickled):
        return False
    for data, stored in zip(pickled, hashes, strict=True):
        if b"scopa_env" not in data and b"scopa_agents" not in data and _old_hash(data) != stored:
            return False
    return _repeats_stored_games(entrant, plan, store)


def _old_hash(pickled: bytes) -> str:
    agent = pickle.loads(pickled)
    with suppress(Exception):
        pickled = pickle.dumps(agent) + inspect.getsource(type(agent)).encode()
    return hashlib.sha256(pickled).hexdigest()[:16]


def _repeats_stored_games(entrant: Entrant, plan: Plan, store: Store) -> bool:
    rules, row = plan.rules, np.zeros(1, np.int64)
    fixtures = {(first, second) for first, second, *_ in store.coverage()}
    games = [(each, line) for each in sorted(fixtures) for line in store.records(each, deals=1)]
    games += [((each.first, each.second), each.record) for each in store.defeats(entrant.name)]
    with ExitStack() as stack:
        players = [
            stack.enter_context(closing(Seat(member, rules, plan.limits, quiet=True)))
            for member in fill_seats(entrant.members, max(seats_of_teams(rules)))
        ]
        for fixture, line in [each for each in games if entrant.name in each[0]][:_GAMES_REPEATED]:
            record = records.loads(line)
            side, seeds = record.metadata["game"], record.metadata["seeds"]
            own = (
                n for n in range(rules.players) if fixture[n % rules.sides != side] == entrant.name
            )
            seated = dict(zip(own, players, strict=False))
            for seat, player in seated.items():
                player.begin(row, np.array([seeds[seat]]))
            for view, move in record.decisions():
                mover = seated.get(view.seat)
                if mover and mover.moves(state_of(view), row, row)[0] != encode_move(move):
                    return False
    return True
