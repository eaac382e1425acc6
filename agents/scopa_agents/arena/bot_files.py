"""The files that a bot is made of: its folder, and what its spec names.

They are all that it can read when it is confined, and they are what is watched for changes.
"""

import itertools
import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from scopa_agents.external.confinement import SYSTEM
from scopa_agents.external.program import CODE, PACKAGES, PATH_IN_WORD, Program, program_for
from scopa_agents.networks.runs import RUN_FILE, Run
from scopa_agents.specs import Spec, network_spec
from scopa_env import ScopaError
from scopa_env.checks import require

MOST_BYTES, MOST_FILES = 500 << 20, 20_000
# In a folder that it shares, anything larger than this share of those limits is left out.
_SHARE = 0.1

# Notes and logs, and what editors, other tools and file managers leave in a folder.
_NEVER = re.compile(
    r".*(\.log|\.ipynb|\.md|~)|nohup\.out|slurm-.*\.out|\..*\.sw[a-p]|#.*#|(\.[_#~]|~\$).*"
    r"|\.(git|idea|vscode|ipynb_checkpoints|(mypy|pytest|ruff)_cache|DS_Store)"
    rf"|Thumbs\.db|desktop\.ini|__pycache__|__MACOSX|{'|'.join(PACKAGES)}"
)
_DOCUMENTS = (".html", ".gif", ".pdf", ".docx", ".xlsx", ".ods")
# Game records, and what a match or a tournament prints, as text or JSON: all have a seed.
_OUR_OUTPUT = re.compile(
    rb'\A.{0,3}\{"version":\d+,"rules":|\d games, seed -?\d'
    rb'|"seed": -?\d+,\s+"deals": \d+,\s+"games": '
)
# A folder with one of these is a Python environment, or holds results.
_NEVER_WITH = ("pyvenv.cfg", "conda-meta", "results.sqlite")


class TooLargeError(ScopaError):
    """A bot's folder is past the limits."""


def has_foreign_code(spec: Spec) -> bool:
    """Whether loading it runs code that is not ours, though it is no bot file."""
    if spec.kind == "sb3" and not find_spec("sb3_contrib"):  # no fault of the model's
        require("sb3_contrib", extra="sb3")
    if spec.kind == "sb3" and not _weights(spec):
        raise ScopaError(f"there is no saved model at {spec.target}")
    return spec.kind == "sb3" or (
        spec.kind == "run" and network_spec(Run.open(spec.target).info.network) is not None
    )


def places_of(member: Spec | Program) -> list[Path]:
    """Its main file and that file's folder, or its weights: what other bots must not read."""
    if isinstance(member, Spec):
        return [] if member.kind == "built_in" else [Path(member.target), *_weights(member)]
    if isinstance(member.agent, Spec) and member.agent.kind == "module":
        return []
    return [normal(each) for main in member.sources for each in (main, main.parent)]


def with_files(
    program: Program, root: Path | None, others: Collection[Path], more: Iterable[Path] = ()
) -> Program:
    """`root` is the file or folder that was handed in, if that is known. `others` are left out."""
    spec, named, is_shared = program.agent, [*program.sources, *more], False
    if isinstance(spec, bytes):
        return replace(program, imports=tuple(_loaded_packages()))
    if spec and spec.kind == "module" and spec.target.partition(".")[0] in PACKAGES:
        return program  # every bot's process has these
    if spec is None or spec.kind in ("file", "module"):
        home = _top_of_module(program, spec) if spec and spec.kind == "module" else program.folder
        words = spec.options.values() if spec else program.command[1:]
        named += _named_in(map(str, words), program.folder, others)
        listed = root or home
        if spec and spec.kind == "module" and is_installed(home):
            listed = home / spec.target.partition(".")[0]
    else:
        home, listed, named = Path(spec.target), None, _weights(spec)
        if network := spec.kind == "run" and network_spec(Run.open(spec.target).info.network):
            *packages, code = program_for(network).sources
            # A run that was handed in could name any file, so this opens no folder of data to it.
            is_shared = not code.is_relative_to(home)
            named += [*packages, code]
            named += _code_in(code.parent, others) if is_shared else _own(home, others)
            program = replace(program, network=code)
    if listed and not root:
        is_shared = _is_personal(listed) or any(_holds(listed, at) for at in (Path.cwd(), *others))
    files = [*named, *(_shared(listed, others) if is_shared else _own(listed, others))]
    files = sorted(set(map(normal, files)))
    if spec and spec.kind == "module" and not is_installed(home):
        program = replace(program, module_root=home)
    return replace(program, files=tuple(files), home=normal(home), is_home_shared=is_shared)


def _holds(folder: Path | None, path: Path) -> bool:
    return folder is not None and path.is_relative_to(normal(folder))


def _own(folder: Path | None, others: Collection[Path]) -> list[Path]:
    if folder is None or not folder.is_dir() or _is_personal(folder):
        return _code_in(folder, others) if folder and folder.is_dir() else []
    return _within_limits(_walk(normal(folder), folder.resolve(), others), folder, 1)


def _shared(folder: Path | None, others: Collection[Path]) -> list[Path]:
    if folder is None or _is_personal(folder):
        return _own(folder, others)
    files, folder = [], normal(folder)
    for entry in _entries(folder, folder.resolve(), others):
        with suppress(TooLargeError, OSError):
            if not _is_unrelated(entry) and not _is_in_use(entry):
                below = _walk(entry, folder.resolve(), others) if entry.is_dir() else ()
                share = 1 if entry.name == "node_modules" else _SHARE
                files += _within_limits([entry], entry, 1) + _within_limits(below, entry, share)
    return _within_limits(files, folder, 1)


def _is_personal(folder: Path) -> bool:
    return any(_holds(folder, each) for each in (Path.home(), Path(tempfile.gettempdir())))


def _is_unrelated(path: Path) -> bool:
    """In a shared folder. A tournament's settings and game records would give decks away too."""
    if path.name.startswith(".") or path.is_dir() or CODE.fullmatch(path.suffix):
        return path.name.startswith(".")
    with path.open("rb") as file:
        head = file.read(1 << 16)
    is_settings = path.suffix == ".toml" and b"agents" in head
    # An empty file is about to be written, as by `tee`.
    return is_settings or not head or path.suffix in _DOCUMENTS or bool(_OUR_OUTPUT.search(head))


def _is_in_use(path: Path) -> bool:
    """Whether it is this process's script, or a file that its output goes to."""
    for used in (sys.argv[0], 1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.stat(used)):
                return True
    return False


def _code_in(folder: Path, others: Collection[Path]) -> list[Path]:
    entries = _entries(normal(folder), folder.resolve(), others)
    return [each for each in entries if CODE.fullmatch(each.suffix) and not _is_in_use(each)]


def _walk(folder: Path, top: Path, others: Collection[Path]) -> Iterator[Path]:
    waiting = [folder]
    while waiting:
        for entry in _entries(waiting.pop(), top, others):
            yield entry
            waiting += [entry] * entry.is_dir()


def _entries(folder: Path, top: Path, others: Collection[Path]) -> Iterator[Path]:
    """Of links, only those to a file within `top`: any other could lead to a classmate's."""
    for entry in sorted(folder.iterdir()):
        if entry in others or _NEVER.fullmatch(entry.name):
            continue
        if entry.is_symlink():
            target = Path(os.path.realpath(entry))
            is_anothers = any(
                target.is_relative_to(each) and not _holds(each, folder) for each in others
            )
            if target.is_file() and target.is_relative_to(top) and not is_anothers:
                yield entry
        elif entry.is_dir():
            if not any(os.path.exists(entry / name) for name in _NEVER_WITH):
                yield entry
        elif entry.is_file() and not entry.name.startswith("results.sqlite"):
            yield entry


def _within_limits(paths: Iterable[Path], folder: Path, share: float) -> list[Path]:
    kept, size = list[Path](), 0
    for path in paths:
        kept.append(path)
        size += path.stat().st_size
        if size > MOST_BYTES * share or len(kept) > MOST_FILES * share:
            raise TooLargeError(
                f"{folder} holds more than a bot may have ({MOST_BYTES >> 20} MB and "
                f"{MOST_FILES:,} files): give the bot a folder of its own, or use --trust"
            )
    return kept


def _named_in(words: Iterable[str], folder: Path, others: Collection[Path]) -> Iterator[Path]:
    """A word that is a path is never split: a hand-in's folders could spell out another one."""
    parts = (
        [word] if os.path.exists(folder / word) else PATH_IN_WORD.findall(word) for word in words
    )
    for text in itertools.chain.from_iterable(parts):
        path = normal(folder / text)
        if is_installed(path) or path in others or _NEVER.fullmatch(path.name):
            continue
        if os.path.isfile(path):
            yield path
        elif os.path.isdir(path) and Path(text).name != text and not _holds(path, folder):
            yield from (path, *_own(path, others))


def is_installed(path: Path) -> bool:
    in_system = any(_holds(Path(each), path) for each in SYSTEM) and not _holds(Path.cwd(), path)
    return in_system or "site-packages" in path.parts or _holds(Path(sys.prefix, "bin"), path)


def _top_of_module(program: Program, spec: Spec) -> Path:
    """The folder from which it is imported."""
    if not program.sources:
        return program.folder
    last = program.sources[-1]
    return last.parents[spec.target.count(".") + (last.name == "__init__.py")]


def _loaded_packages() -> Iterator[Path]:
    """What an object's pickle may name: all that this process has imported of the user's own."""
    for name, module in list(sys.modules.items()):
        found = getattr(module, "__dict__", {})
        if "." not in name and not name.startswith("__") and name not in sys.stdlib_module_names:
            for place in filter(None, [*found.get("__path__", [found.get("__file__")])][:1]):
                if not is_installed(Path(place)) and Path(place).name.partition(".")[0] == name:
                    yield Path(place).absolute()


def _weights(spec: Spec) -> list[Path]:
    named = [
        *([] if spec.kind == "built_in" else [Path(spec.target)]),
        *spec.option_paths().values(),
    ]
    files = [each for path in named for each in (path, Path(f"{path}.zip"), path / RUN_FILE)]
    if str(step := spec.options.get("checkpoint")).isdecimal():
        files.append(Run.open(spec.target).checkpoint_path(int(str(step))))
    else:
        files += (each for path in named for each in path.glob("*.safetensors"))
    return [each for each in files if each.is_file()]


def normal(path: Path) -> Path:
    return Path(os.path.abspath(path))
