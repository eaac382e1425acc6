"""Who enters a tournament, and how to tell later whether they are still the same."""

import ast
import hashlib
import inspect
import itertools
import json
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cloudpickle

import scopa_env
from scopa_agents.arena.teams import PAIR_SIGN, Member, Team, read_team
from scopa_agents.loading import load_spec
from scopa_agents.outside.agent import ProcessAgent
from scopa_agents.outside.program import Program
from scopa_agents.specs import Spec
from scopa_env import Rules, ScopaError
from scopa_env.checks import check_list, show, wrong_type

_FIXED_FOR_GOOD = ("random", "greedy")
_SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts")
_RELATIVE_IMPORT = re.compile(r"""(?:require\s*\(|from|import\s*\(?)\s*["'](\.\.?/[^"'\0]+)""")


@dataclass(frozen=True)
class Entrant:
    name: str
    members: tuple[Spec | Program, ...]
    spec: str  # for people to read; nothing is ever loaded from it
    fingerprint: str

    @property
    def is_outside(self) -> bool:
        return any(isinstance(member, Program) for member in self.members)

    def check_unchanged(self) -> None:
        if fingerprint(self.members) != self.fingerprint:
            raise ScopaError(
                f"the files of {show(self.name)} are not those that this tournament began with: "
                "restore them, or replace the bot (--replace NAME)"
            )


def read_entrants(agents: Iterable[Team] | Mapping[str, Team], rules: Rules) -> list[Entrant]:
    if isinstance(agents, Mapping):
        for name in agents:
            if not isinstance(name, str) or not name:
                raise wrong_type("an agent's name", "text", name)
        teams = [(name, read_team(team, rules)[1]) for name, team in agents.items()]
    else:
        teams = [read_team(team, rules) for team in check_list("agents", agents)]
    if len(teams) < 2:
        raise ScopaError(f"a tournament needs at least two agents, not {len(teams)}")
    entrants: dict[str, Entrant] = {}
    for name, given in teams:
        if name in entrants:
            raise ScopaError(f"two agents are called {show(name)}: name one, as in other=SPEC")
        members = tuple(portable(member, name) for member in given)
        spec = PAIR_SIGN.join(member.text for member in members)
        name, spec = (text.encode(errors="replace").decode() for text in (name, spec))
        entrants[name] = Entrant(name, members, spec, fingerprint(members))
    return list(entrants.values())


def portable(member: Member, name: str) -> Spec | Program:
    """What any worker can seat. An object could hang like any bot, so it too gets a process."""
    if isinstance(member, Spec):
        load_spec(member)  # a mistake in its options shows before anything is written
    if isinstance(member, ProcessAgent):
        return member.program
    if isinstance(member, Spec | Program):
        return member
    try:
        pickled = cloudpickle.dumps(member)
    except Exception as error:
        raise ScopaError(
            f"{show(name)} cannot be sent to another process ({error}): give its spec instead"
        ) from error
    # cloudpickle's bytes for a script's own class differ from run to run; pickle's do not.
    identity = pickled
    with suppress(Exception):
        identity = pickle.dumps(member) + inspect.getsource(type(member)).encode()
    text = f"{type(member).__name__} object {hashlib.sha256(identity).hexdigest()[:16]}"
    return Program(name, text, Path.cwd(), agent=pickled)


def fingerprint(members: Iterable[Spec | Program]) -> str:
    """A hash of what decides their play. Moving a bot's folder does not change it."""
    try:
        described = json.dumps([_identity(member) for member in members], sort_keys=True)
    except OSError as error:
        raise ScopaError(f"cannot read {error.filename}: {error.strerror}") from None
    return hashlib.sha256(described.encode()).hexdigest()


def _identity(member: Spec | Program) -> object:
    if isinstance(member, Program):
        files = [_digest(path) for path in _with_imports(member.sources, member.folder)]
        if isinstance(member.agent, Spec):
            return member.agent.attribute, member.agent.options, files
        return [Path(word).name for word in member.command] or member.text, files
    if member.kind == "built_in":
        release = "" if member.target in _FIXED_FOR_GOOD else scopa_env.__version__
        return member.target, member.options, release
    path = Path(member.target)
    weights = sorted(path.glob("*.safetensors")) if path.is_dir() else [path]
    return member.options, [_digest(each) for each in weights if each.exists()]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
                if part in ("scopa_env", "scopa_agents", "scopa_train"):
                    break
                place /= part
                yield from (place.with_suffix(".py"), place / "__init__.py")


def _script_imports(path: Path) -> Iterator[Path]:
    for name in _RELATIVE_IMPORT.findall(path.read_text(errors="replace")):
        yield from (path.parent / (name + end) for end in ("", *_SCRIPT_SUFFIXES, "/index.js"))
