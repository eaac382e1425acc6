"""What to run for a bot that plays in a process of its own, and which files it is made of."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Self

from scopa_agents.external.errors import POSIX
from scopa_agents.external.python_bots import bot_file
from scopa_agents.specs import Spec
from scopa_env import ScopaError
from scopa_env.checks import show
from scopa_env.pickling import Picklable

OUTSIDE_KINDS = ("file", "module", "exec")

PACKAGES = ("scopa_env", "scopa_agents", "scopa_train")
# As in `--weights=a.bin`, `a.jar:b.jar` and `sh -c "cat a.txt"`.
PATH_IN_WORD = re.compile(r"""[^\s"'=:;]+""")
CODE = re.compile(r"\.(py|[cm]?js|ts|sh|rb|pl|lua|php|[rR]|jl|go|java|class|jar|dll|exe|wasm)")
_MODULE = re.compile(r"(?:(?:^|\s)-[A-Za-z]*?m\s*|\b(?:import|from)\s+)([\w.]+)")
_WORD = re.compile(r"""[^\s"'`;&|()<>=$]+""")
_LONGEST_SCRIPT = 100_000


@dataclass(frozen=True)
class Program(Picklable):
    """Either a command, or a Python agent for our own host to serve: a spec or a pickled object.

    Paths are absolute, since the process starts in `folder`. `sources` are its main files.
    """

    name: str
    text: str  # the spec, as it was given
    folder: Path
    command: tuple[str, ...] = ()
    agent: Spec | bytes | None = None
    sources: tuple[Path, ...] = ()
    more_sources: tuple[Path, ...] = ()  # the other code that its command names
    files: tuple[Path, ...] = ()  # all that it is made of, folders too
    home: Path | None = None  # the folder that they are in, but for those that its spec names
    is_home_shared: bool = False  # with files that have nothing to do with it
    module_root: Path | None = None  # from which a module that is not installed is imported
    imports: tuple[Path, ...] = ()  # the modules and packages that an object may need
    network: Path | None = None  # the file of a run's own network

    @property
    def hosts_model(self) -> bool:
        """Whether it is a run, a saved model or a built-in agent."""
        return isinstance(self.agent, Spec) and self.agent.kind not in OUTSIDE_KINDS

    @property
    def may_play_batches(self) -> bool:
        """A hand-in of code is never shown two games at once."""
        return self.hosts_model or isinstance(self.agent, bytes)

    @classmethod
    def hosting(cls, spec: Spec, sources: tuple[Path, ...] = ()) -> Self:
        return cls(spec.name, spec.text, Path.cwd(), agent=spec, sources=sources)


def program_for(spec: Spec) -> Program:
    """Find a spec's files, without running any of them."""
    if spec.kind == "exec":
        return _command_program(spec)
    if spec.kind == "file":
        path = bot_file(spec)
        return Program(
            spec.name, spec.text, path.parent, (), replace(spec, target=str(path)), (path,)
        )
    return Program.hosting(spec, _module_sources(spec.target))


def _module_sources(module: str) -> tuple[Path, ...]:
    sources, search = [], [*sys.path, str(Path.cwd())]
    for part in module.split("."):
        found = PathFinder.find_spec(part, search)
        if found is None:
            return _sources_by_any_finder(module)
        if found.origin:
            sources.append(Path(found.origin).absolute())
        # A namespace package's own list of folders would look for its parent among the imported.
        search = [str(Path(each, part)) for each in search if Path(each, part).is_dir()]
    return tuple(sources)


def _sources_by_any_finder(module: str) -> tuple[Path, ...]:
    """An editable install may be known only to a finder of its own."""
    top, *parts = module.split(".")
    for finder in sys.meta_path:
        if (found := finder.find_spec(top, None)) and found.origin:
            inner = Path(found.origin).parent.joinpath(*parts)
            files = (inner.with_suffix(".py"), inner / "__init__.py") if parts else [found.origin]
            if sources := tuple(Path(each) for each in files if Path(each).is_file()):
                return sources
    raise ScopaError(f"there is no module {show(module)}")


def _command_program(spec: Spec) -> Program:
    """The bot's file is the program, or the first file given to an installed one such as node."""
    first, *arguments = split_command(spec.target)
    program = shutil.which(os.path.expanduser(first))  # noqa: PTH111 - Path would drop a "./"
    if program is None and Path(first).name != first and _is_program(Path(first)):
        program = first  # an archive has lost its mode, which its private copy gets back
    if program is None:
        cause = "was not found"
        if Path(first).is_file():
            cause = 'is not executable: write it as in "exec:node bot.js" or "exec:./bot"'
        raise ScopaError(f"in {show(spec.text)}: the program {show(first)} {cause}")
    program = str(Path(program).absolute())
    sources = [path for each in arguments if (path := _existing(each)) and path.is_file()]
    if _is_own_program(Path(program), has_files=bool(sources)):
        sources.insert(0, Path(program))
    folder, command = Path.cwd(), (program, *arguments)
    if sources:
        folder = sources[0].parent
        command = (program, *(str(_existing(each) or each) for each in arguments))
    more = dict.fromkeys(path for path in code_named_by(command, folder) if path not in sources[:1])
    return Program(spec.name, spec.text, folder, command, None, tuple(sources[:1]), tuple(more))


def _is_program(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(8).removeprefix(b"\xef\xbb\xbf").startswith((b"#!", b"\x7fELF"))
    return False


def _is_own_program(program: Path, has_files: bool) -> bool:
    """With an installed one's name, it is another `node` if it is given a file, and else a bot."""
    if program.name.startswith("python"):
        return False
    installed = shutil.which(program.name)
    return installed is None or not (has_files or program.samefile(installed))


def _existing(argument: str) -> Path | None:
    """The file that an argument names, or the folder if it is written as a path."""
    try:
        path = Path(argument).expanduser().absolute()
        is_folder = path.is_dir() and Path(argument).name != argument
        return path if path.is_file() or is_folder else None
    except (OSError, RuntimeError):
        return None


def split_command(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if not POSIX:
        lexer.escape = ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise ScopaError(f"cannot read the command {show(command)}: {str(error).lower()}") from None
    if not words or "\0" in command:
        raise ScopaError("exec: needs a command, as in 'exec:node bot.js'")
    return words


def code_named_by(command: Sequence[str], folder: Path) -> Iterator[Path]:
    """Its files and Python modules, and those that its shell scripts name."""
    found = _code_in(command[1:], folder)
    yield from found
    for path in (Path(command[0]), *found):
        if _is_shell_script(path, folder):
            yield from _code_in(path.read_text(errors="replace").splitlines(), folder)


def _code_in(texts: Sequence[str], folder: Path) -> list[Path]:
    """A text may be a path, or hold commands of its own, as after `sh -c`."""
    whole = " ".join(texts)
    words = dict.fromkeys([*texts, *_WORD.findall(whole)])
    inside = [folder / word.lstrip("/") for word in words]  # as in "$(dirname $0)/bot.py"
    named = [*(folder / word for word in words), *inside]
    named += [Path(f"{each}.class") for each in inside]
    for module in _MODULE.findall(whole):
        place = folder.joinpath(*module.split("."))
        named += [Path(f"{place}.py"), place / "__init__.py", place / "__main__.py"]
    folders = filter(os.path.isdir, inside)  # as in `node .` and `java -cp classes Main`
    return _code(named) or _code(file for each in folders for file in sorted(each.glob("*")))


def _code(paths: Iterable[Path]) -> list[Path]:
    files = filter(os.path.isfile, paths)  # Path's own test raises on a long word
    return [file for file in files if CODE.fullmatch(file.suffix)]


def _is_shell_script(path: Path, folder: Path) -> bool:
    is_own = path.is_relative_to(folder) and os.access(path, os.R_OK)
    if not is_own or not path.is_file() or path.stat().st_size > _LONGEST_SCRIPT:
        return False
    return path.suffix == ".sh" or bool(re.match(rb"(\xef\xbb\xbf)?#!.*sh\b", path.read_bytes()))
