"""Knowing the entrants of results from 0.3.0 and earlier, by the fingerprints of that time."""

import ast
import hashlib
import inspect
import itertools
import pickle
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np

from scopa_agents.arena.entrants import Entrant, Seat, fill_seats
from scopa_agents.arena.fingerprints import file_digest, hash_of, identity
from scopa_agents.arena.plan import Plan
from scopa_agents.arena.play import seats_of_teams
from scopa_agents.arena.store import Store
from scopa_agents.external.program import PACKAGES, Program
from scopa_agents.specs import Spec
from scopa_env import Rules, records
from scopa_env.cards import encode_move
from scopa_env.view import state_of

_SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts")
_RELATIVE_IMPORT = re.compile(r"""(?:require\s*\(|from|import\s*\(?)\s*["'](\.\.?/[^"'\0]+)""")
_OLD_OBJECT = re.compile(r" object(?: version=\S+)? ([0-9a-f]{16})")
_GAMES_REPEATED = 12


def source_fingerprint(members: Iterable[Spec | Program], rules: Rules) -> str:
    """It knows a bot by its source and what that imports. 0.3.0 added the second hash.

    A training run's checkpoints know its opponents so.
    """
    identities, more = [], []
    for member in members:
        found = identity(member, rules)
        if isinstance(member, Program) and not member.hosts_model:
            found = *found[:-1], _digests(member.sources, member.folder)
            more += _digests(member.more_sources, member.folder)
        identities.append(found)
    return "+".join(hash_of(part) for part in (identities, more) if part)


def is_as_stored(entrant: Entrant, fingerprint: str, spec: str, plan: Plan, store: Store) -> bool:
    found = source_fingerprint(entrant.watched, plan.rules)
    is_same = fingerprint in (found, found.partition("+")[0])
    return is_same or _is_object_as_stored(entrant, spec, plan, store)


def _digests(sources: Iterable[Path], folder: Path) -> list[str]:
    return [file_digest(path) for path in _with_imports(sources, folder)]


def _with_imports(sources: Iterable[Path], folder: Path) -> list[Path]:
    """These files, and the neighbours that they import, in Python or JavaScript."""
    found = list(dict.fromkeys(path.resolve() for path in sources))
    for path in found:
        top = found[0].parent
        root = top.parent if found[0].name == "__init__.py" else top
        if path.suffix == ".py":
            candidates = _python_imports(path, [root, folder])
        else:
            candidates = _script_imports(path) if path.suffix in _SCRIPT_SUFFIXES else iter(())
        for candidate in candidates:
            with suppress(OSError):
                if candidate.is_file() and candidate.resolve() not in found:
                    found.append(candidate.resolve())
    return found


def _python_imports(path: Path, roots: list[Path]) -> Iterator[Path]:
    try:
        nodes = ast.walk(ast.parse(path.read_bytes()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
        places = [path.joinpath(*[".."] * level).resolve()] if level else roots
        for alias, place in itertools.product(node.names, places):
            for part in f"{module}.{alias.name}".strip(".").split("."):
                if part in PACKAGES:
                    break
                place /= part
                yield from (place.with_suffix(".py"), place / "__init__.py")


def _script_imports(path: Path) -> Iterator[Path]:
    for name in _RELATIVE_IMPORT.findall(path.read_text(errors="replace")):
        yield from (path.parent / (name + end) for end in ("", *_SCRIPT_SUFFIXES, "/index.js"))


def _is_object_as_stored(entrant: Entrant, spec: str, plan: Plan, store: Store) -> bool:
    """Up to 0.3.0 an object was known by a hash of its pickle and its class's source.

    That cannot be taken again of one that holds any class of ours, which must then show that it is
    the same by making the moves of its stored games.
    """
    objects = [each.agent for each in entrant.watched if isinstance(each, Program)]
    pickled = [each for each in objects if isinstance(each, bytes)]
    hashes = _OLD_OBJECT.findall(spec)
    if not hashes or len(hashes) < len(pickled):
        return False
    for data, stored in zip(pickled, hashes, strict=False):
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
    games = [(each, line) for each in sorted(fixtures) for line in store.records(each, range(1))]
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
