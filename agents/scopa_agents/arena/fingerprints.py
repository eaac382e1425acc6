"""How to tell later whether an entrant is still the same."""

import builtins
import dis
import hashlib
import inspect
import io
import json
import pickle
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import _lru_cache_wrapper, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, Self

import cloudpickle
import numpy as np

from scopa_agents.arena.bot_files import is_installed
from scopa_agents.external.errors import unreadable
from scopa_agents.external.program import PACKAGES, Program
from scopa_agents.networks.pretrained import ADDED_IN, pretrained_run
from scopa_agents.networks.runs import Run
from scopa_agents.search.champion import reads_partner
from scopa_agents.settings import guess_value
from scopa_agents.specs import BUILT_IN, Spec
from scopa_agents.versions import FIRST, LATEST
from scopa_env import Rules
from scopa_env.pickling import Picklable, listed_base
from scopa_env.rules import changed_fields

# In the text that stands for an object, this comes before its digest.
OBJECT_MARK = "#"
# What Python itself keeps in a class.
_BOOKKEEPING = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")


@dataclass(frozen=True)
class Fingerprint:
    """All that decides an entrant's play. Moving a bot's folder does not change it."""

    identity: str = ""  # a hash of its options, and of the weights or values of one of our agents
    files: dict[str, str] = field(default_factory=dict)  # a hash of each, by `file_keys`

    @classmethod
    def of(cls, members: Sequence[Spec | Program], rules: Rules) -> Self:
        try:
            files = {key: file_digest(path)[:16] for key, path in file_keys(members).items()}
            return cls(hash_of([identity(member, rules) for member in members]), files)
        except OSError as error:
            raise unreadable(error) from None

    @classmethod
    def parse(cls, text: str) -> Self:
        found, _, files = text.partition(" ")
        return cls(found, json.loads(files or "{}"))

    def __str__(self) -> str:
        return f"{self.identity} {json.dumps(self.files)}" if self.files else self.identity

    def changed_files(self, other: "Fingerprint") -> list[str]:
        return sorted({key for key, _ in self.files.items() ^ other.files.items()})


def file_keys(members: Sequence[Spec | Program]) -> dict[str, Path]:
    """Their files, by the path from the bot's folder. One that lies outside it is `../NAME`."""
    keys: dict[str, Path] = {}
    for program in (each for each in members if isinstance(each, Program) and each.home):
        for path in (each for each in program.files if each.is_file()):
            is_inside = program.home in path.parents
            key = (
                path.relative_to(program.home or "").as_posix() if is_inside else f"../{path.name}"
            )
            while keys.setdefault(key, path) != path:
                key += "'"
    return keys


def hash_of(values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def pickle_of(agent: object) -> bytes:
    """For another process, with the code of a notebook or a script in it."""
    _CodePickler(file := io.BytesIO()).dump(agent)
    return file.getvalue()


def _reduce_cached(cached: Any) -> Any:
    """Python sends a function with `functools.cache` by its name, even from a notebook."""
    if cached.__module__ != "__main__":
        return cached.__qualname__
    return _cached, (cached.__wrapped__, cached.cache_parameters())


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


_REDUCERS = ChainMap({_lru_cache_wrapper: _reduce_cached}, cloudpickle.Pickler.dispatch_table)


class _CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    dispatch_table = _REDUCERS


def object_digest(agent: object, rules: Rules) -> str:
    """Of an agent's values, and the user's own code that they name. Our source does not count."""
    digest = hashlib.sha256()
    try:
        _ValuePickler(SimpleNamespace(write=digest.update), rules).dump(agent)
    except (pickle.PicklingError, TypeError, RecursionError):
        digest.update(pickle_of(agent))  # another process may take it for a changed one
    if not type(agent).__module__.startswith(("scopa_agents.", "__main__")):
        with suppress(OSError, TypeError):
            digest.update(inspect.getsource(type(agent)).encode())
    return digest.hexdigest()[:16]


class _ValuePickler(pickle._Pickler):
    """Writes equal bytes for equal values, in any process. They are hashed, and never loaded."""

    dispatch_table = _REDUCERS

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
        if isinstance(value, type | FunctionType | CodeType | ModuleType) and (
            parts := _definition(value)
        ):
            return list, (), None, iter(parts)
        return NotImplemented


def _definition(value: type | FunctionType | CodeType | ModuleType) -> tuple[object, ...]:
    """What stands for it, if its name does not. A notebook's code has no file, so its parts do."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_exceptiontable
    if isinstance(value, ModuleType):
        return value.__name__, _digest_of_own(value.__name__)
    if value.__module__ == "builtins" and not hasattr(builtins, value.__name__):
        return (value.__name__,)
    if value.__module__ != "__main__" and "<" not in value.__qualname__:
        source = _digest_of_own(value.__module__)
        return (value.__qualname__, source) if source else ()
    if isinstance(value, type):
        members = sorted(each for each in vars(value).items() if each[0] not in _BOOKKEEPING)
        return value.__bases__, members
    used = [value.__globals__.get(name) for name in _globals_in(value.__code__)]
    used = [getattr(each, "py_func", each) for each in used]  # numba's wrapper has a random id
    return value.__code__, value.__defaults__, value.__kwdefaults__, value.__closure__, used


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        yield from _globals_in(inner)


def _digest_of_own(module: str | None) -> str:
    """Of a module's file, unless it is ours, Python's or installed."""
    file = Path(getattr(sys.modules.get(module or ""), "__file__", None) or "")
    is_known = str(module).partition(".")[0] in {*PACKAGES, *sys.stdlib_module_names}
    return "" if is_known or not file.is_file() or is_installed(file) else file_digest(file)


def identity(member: Spec | Program, rules: Rules) -> tuple[object, ...]:
    """Stored fingerprints are hashes of this, so its form must stay."""
    if isinstance(member, Program):
        if isinstance(member.agent, Spec) and member.hosts_model:
            return identity(member.agent, rules)
        main = [file_digest(path) for path in member.sources]
        if isinstance(member.agent, Spec):
            return member.agent.attribute, _values(member.agent), main
        digest = member.text.rpartition(OBJECT_MARK)[2]
        return [Path(word).name for word in member.command] or digest, main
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
    return [file_digest(each) for each in files if each.is_file()]


def file_digest(path: Path) -> str:
    status = path.stat()
    return _digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(1 << 16)
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
