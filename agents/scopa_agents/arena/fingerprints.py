"""How to tell later whether an entrant is still the same."""

import ast
import hashlib
import inspect
import itertools
import json
import pickle
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from scopa_agents.external.errors import shortage_behind
from scopa_agents.external.program import Program
from scopa_agents.networks.pretrained import ADDED_IN, pretrained_run
from scopa_agents.networks.runs import Run
from scopa_agents.search.champion import reads_partner
from scopa_agents.settings import guess_value
from scopa_agents.specs import BUILT_IN, Spec
from scopa_agents.versions import FIRST, LATEST
from scopa_env import Rules, ScopaError
from scopa_env.pickling import Picklable, listed_base
from scopa_env.rules import changed_fields

# In the text that stands for an object, this comes before its digest.
OBJECT_MARK = "#"

_SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts")
_RELATIVE_IMPORT = re.compile(r"""(?:require\s*\(|from|import\s*\(?)\s*["'](\.\.?/[^"'\0]+)""")


def fingerprint(members: Sequence[Spec | Program], rules: Rules) -> str:
    """A hash of what decides their play. Moving a bot's folder does not change it.

    What 0.2.0 did not watch has a second hash, so that the first stays the one that it stored.
    """
    programs = [member for member in members if isinstance(member, Program)]
    try:
        identities = [_identity(member, rules) for member in members]
        more = [_digest(path) for each in programs for path in _other_code(each)]
    except OSError as error:
        if shortage_behind(error):
            raise
        raise ScopaError(f"cannot read {error.filename}: {error.strerror}") from None
    parts = [json.dumps(part, sort_keys=True).encode() for part in (identities, more) if part]
    return "+".join(hashlib.sha256(part).hexdigest() for part in parts)


def object_digest(agent: object, rules: Rules) -> str:
    """Of an agent's values, and of the source of a user's own class. Our source does not count."""
    digest = hashlib.sha256()
    _ValuePickler(SimpleNamespace(write=digest.update), rules).dump(agent)
    if not type(agent).__module__.startswith("scopa_agents."):
        with suppress(OSError, TypeError):  # as in an interactive session
            digest.update(inspect.getsource(type(agent)).encode())
    return digest.hexdigest()[:16]


class _ValuePickler(pickle._Pickler):
    """Writes equal bytes for equal values, in any process. They are hashed, and never loaded."""

    def __init__(self, file: Any, rules: Rules) -> None:
        super().__init__(file, protocol=4)
        self._rules = rules

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, str):  # else it would matter which equal texts are one object
            return len(value), int.from_bytes(value.encode(errors="surrogatepass"))
        if isinstance(value, set | frozenset):
            return sorted(object_digest(each, self._rules) for each in value)
        if hasattr(value, "untyped_storage") and not isinstance(value, type):
            return value.detach().cpu().double().numpy()  # a tensor's pickle holds its address
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return list(value.shape), value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, Run):
            return value.info.id
        if isinstance(value, Rules):
            return changed_fields(value)
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Picklable):
            name = listed_base(type(value))[0]
            saved = value.__getstate__()
            values = saved[1] | saved[2] if isinstance(saved, tuple) else dict(saved)
            values.pop("_seeds", None)  # each game begins with a seed of its own
            if name in BUILT_IN:
                version = values.pop("version", LATEST)
                values["release"] = _last_changed(name, version, self._rules)
            return dict, (), None, None, iter([("class", name), *sorted(values.items())])
        if isinstance(value, type | FunctionType) and "<" in value.__qualname__:
            return bytes, (cloudpickle.dumps(value),)  # it has no name that could be imported
        return NotImplemented


def is_unchanged(current: str, stored: str) -> bool:
    return stored in (current, current.partition("+")[0])


def is_watched(member: Spec | Program) -> bool:
    if isinstance(member, Spec) or not member.command:
        return True
    return bool(member.sources or member.more_sources)


def _other_code(program: Program) -> list[Path]:
    return _with_imports(program.more_sources, program.folder)


def _identity(member: Spec | Program, rules: Rules) -> object:
    if isinstance(member, Program):
        files = [_digest(path) for path in _with_imports(member.sources, member.folder)]
        if isinstance(member.agent, Spec):
            return member.agent.attribute, _values(member.agent), files
        digest = member.text.rpartition(OBJECT_MARK)[2]
        return [Path(word).name for word in member.command] or digest, files
    options = _values(member) | {key: _weights(path) for key, path in member.option_paths().items()}
    if member.kind == "built_in":
        version = str(options.pop("version", LATEST))
        return member.target, options, _last_changed(member.target, version, rules)
    if member.kind == "run" and isinstance(step := options.get("checkpoint"), int):
        return options, _weights(Run.open(member.target).checkpoint_path(step))
    return options, _weights(Path(member.target))


def _values(spec: Spec) -> dict[str, object]:
    """Its options, in the form in which stored fingerprints have them."""
    return {name: guess_value(text) for name, text in spec.options.items()}


def _last_changed(agent: str, version: str, rules: Rules) -> str:
    """The release in which a built-in agent's play under these rules last changed.

    Any change must show here, or a resumed tournament would mix the games of two players.
    """
    if agent in ("random", "greedy"):
        return ""
    if agent in ("heuristic", "ismcts"):
        return "0.1.0"
    if agent == "champion" and reads_partner(version, rules):
        return "0.3.0"
    network = pretrained_run(rules, version=version)[0].folder.name
    if agent == "ppo":
        return ADDED_IN.get(network, FIRST if network == "scopa_large" else "0.1.0")
    return ADDED_IN.get(network, FIRST)


def _weights(path: Path) -> list[str]:
    """Those in a run's folder, or in a saved model, whose `.zip` may be left out."""
    files = sorted(path.glob("*.safetensors")) or [path, Path(f"{path}.zip")]
    return [_digest(each) for each in files if each.is_file()]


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
