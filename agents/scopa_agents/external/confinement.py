"""Running a bot on a private copy of its files, with nothing else in reach but what it runs on."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_dir

from scopa_agents.external import sandbox
from scopa_agents.external.errors import MAX_REASON, BotError, HostError
from scopa_agents.external.program import PACKAGES, PATH_IN_WORD, Program
from scopa_agents.specs import Spec

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/snap")
_SYSTEM_FILES = (
    "dev/zero dev/random dev/urandom proc/cpuinfo proc/meminfo proc/stat proc/cgroups proc/sys/vm "
    "sys/devices/system/cpu sys/kernel/mm etc/ld.so.* etc/ld-musl* etc/passwd etc/group "
    "etc/nsswitch.conf etc/localtime etc/timezone etc/os-release etc/mime.types etc/java* "
    "etc/python* etc/perl etc/php* etc/R etc/mono etc/ssl/openssl.cnf etc/pki/tls/openssl.cnf "
    "etc/crypto-policies"
)
# What an installed language needs of the folder that holds its `bin`. The rest may be private.
_INSTALLED = "bin shims lib lib64 libexec conf versions version installs pyenv.d pyvenv.cfg release"
# The other variables may hold the user's secrets.
_PASSED_ON = re.compile(
    r"PATH|LANG|LC_\w+|TZ|\w+_NUM_THREADS|PYTHONHASHSEED|LD_LIBRARY_PATH|JAVA_HOME|NUMBA_\w+"
    r"|VIRTUAL_ENV|CONDA_PREFIX|PYENV_\w+"
)
_DENIED = re.compile(
    "permission ?denied|not permitted|read-only file system|EACCES|EPERM|EROFS|AccessDenied"
    "|name resolution|gaierror|getaddrinfo|UnknownHost",
    re.I,
)
_OUT_OF_MEMORY = re.compile(
    "MemoryError|out of memory|bad_alloc|(cannot|can't|failed to) allocate|allocation failed", re.I
)
_NOT_FOUND = re.compile(
    "no such file|not found|cannot find|can't open|no module named|ENOENT", re.I
)
_NAMED = re.compile(r"""'([^'\n]+)'|"([^"\n]+)"|([\w./-]*[./][\w/-]+)""")

NOT_CONFINED = "The bots were not confined"
TRUSTED = f"{NOT_CONFINED}, since --trust was given."


class Support(NamedTuple):
    """What this machine can do. Without Landlock, whose ABI is `level`, it can do nothing."""

    level: int
    has_namespace: bool


@cache
def support() -> Support:
    if not (level := sandbox.landlock_level()):
        return Support(0, False)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "tmp").mkdir()
        for tried in (Support(level, True), Support(level, False)):
            done = subprocess.run(_launcher(tried, scratch, [], 1 << 30), capture_output=True)
            if not done.returncode:
                return tried
    cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    raise HostError(f"cannot confine a bot ({cause}); --trust runs bots unconfined")


def _launcher(able: Support, scratch: str, readable: Iterable[Path], size: int) -> list[str]:
    policy = able._asdict() | {"scratch": scratch, "readable": [*map(str, readable)], "bytes": size}
    return [sys.executable, "-I", "-S", sandbox.__file__, json.dumps(policy)]


@dataclass(frozen=True)
class Confinement:
    """`memory` is in megabytes. Nothing `hidden` can be read, even inside a folder of libraries."""

    memory: int
    hidden: tuple[Path, ...] = ()

    def describe(self) -> str:
        """What it comes to on this machine."""
        if not (level := support().level):
            return f"{NOT_CONFINED}: that needs Linux 5.13 or later, with Landlock turned on."
        means = [f"Landlock ABI {level}", *["a mount namespace"] * support().has_namespace]
        reach = "no other files"
        if os.uname().machine in sandbox.MACHINES:
            means, reach = [*means, "seccomp"], f"{reach}, no network and no other process"
        return (
            f"Each bot was confined to a copy of its own files and {self.memory:,} MB of memory, "
            f"and could reach {reach} ({', '.join(means)})."
        )


class Scratch:
    """One process's folder. Its copy of `/a/b` is `files/a/b`, so that relative paths hold.

    Where nothing can be confined, the copy still keeps a bot's writes away from its hand-in.
    """

    def __init__(self, program: Program, confinement: Confinement) -> None:
        self._program, self._confinement = program, confinement
        self.most_bytes = confinement.memory << 20 if support().level else 0
        self.path = Path(tempfile.mkdtemp(prefix="scopa-bot-")).resolve()
        self.folder = self._copy_of(program.folder)

    def prepare(
        self, command: list[str], environment: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """Copy the files, and give the command and environment that run the bot on them."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for file in self._program.files:
            with suppress(FileNotFoundError):  # whoever watches the files will say so
                self._copy(file)
        launcher: list[str] = []
        if support().level:
            is_own = Path(command[0]) in self._program.files
            launcher, environment = self._confine(
                sys.executable if is_own else command[0], environment
            )
        if module_root := self._program.module_root:
            search = str(self._copy_of(module_root)), environment["PYTHONPATH"]
            environment = environment | {"PYTHONPATH": os.pathsep.join(search)}
        return [*launcher, *map(self._moved, command)], environment

    def _confine(
        self, interpreter: str, environment: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """What to put before its command, and its environment."""
        temporary, home, links = (self.path / name for name in ("tmp", "home", "lib"))
        for folder in (temporary, home, links):
            folder.mkdir()
        places = *self._confinement.hidden, Path.home(), Path.cwd(), self.path.parent
        hidden = {each.resolve() for each in places}
        libraries, packages = _python_path(hidden)
        linked = {each.name: each for each in (*packages, *self._program.imports)}
        for name, package in linked.items():
            (links / name).symlink_to(package)
        kernels = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("scopa-env")).absolute()
        passed = {key: value for key, value in environment.items() if _PASSED_ON.fullmatch(key)}
        passed |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)) | {
            "HOME": str(home),
            "PYTHONPATH": os.pathsep.join(map(str, [links, *libraries])),
            "PYTHONUSERBASE": site.getuserbase(),
            "NUMBA_CACHE_DIR": str(kernels),
            "JAVA_TOOL_OPTIONS": f"-XX:MaxRAM={self.most_bytes} -XX:MaxRAMPercentage=60 "
            f"-XX:-UsePerfData -Djava.io.tmpdir={temporary} -Duser.home={home}",
        }
        needed = [*_system(), *_installed(interpreter), *libraries, kernels, *linked.values()]
        readable = _without({each.resolve() for each in needed}, hidden)
        return _launcher(support(), str(self.path), readable, self.most_bytes), passed

    def moved_spec(self, spec: Spec) -> Spec:
        options = {k: self._moved(v) if isinstance(v, str) else v for k, v in spec.options.items()}
        # A saved model's path may lack its .zip, and then names no file.
        target = (
            self._copy_of(Path(spec.target)) if spec.kind == "sb3" else self._moved(spec.target)
        )
        return replace(spec, target=str(target), options=options)

    def explain(self, error: BotError) -> BotError:
        """With the bot's own paths and, where its last words show a denial, with the cause."""
        copies, drive = str(self.path / "files"), self._program.folder.drive
        reason, output = (
            text.replace(copies, drive).replace(str(self.path), "")
            for text in (error.reason, error.output)
        )
        output = re.sub(r"Picked up JAVA_TOOL_OPTIONS.*\n", "", output)
        said = reason if error.kind == "crash" else output[-1500:] if error.kind == "exit" else ""
        if self.most_bytes and _DENIED.search(said):
            cause = "denies it other files, the network and other processes"
        elif self.most_bytes and _OUT_OF_MEMORY.search(said):
            cause = f"allows it {self._confinement.memory:,} MB of memory"
        elif _NOT_FOUND.search(said) and (missing := self._left_out(said)):
            cause = f"gives it only its own files, and {missing[-80:]} is not among them"
        else:
            return BotError(error.kind, reason, output)
        return BotError("confinement", f"{reason[: MAX_REASON - 170]}; confinement {cause}", output)

    def _left_out(self, said: str) -> str | None:
        """A file or module that the bot has named, and would have found but for confinement."""
        for name in map("".join, _NAMED.findall(said)):
            for path in (self._program.folder / name, self._program.folder / f"{name}.py"):
                is_own = Path(os.path.normpath(path)) in self._program.files
                is_relative = not Path(name).is_absolute()
                is_installed = path.is_relative_to(sys.base_prefix) or str(path).startswith(SYSTEM)
                if os.path.isfile(path) and not is_own and (is_relative or not is_installed):
                    return name
        return None

    def _copy_of(self, path: Path) -> Path:
        return self.path / "files" / os.path.splitdrive(os.path.normpath(path))[1].lstrip(os.sep)

    def _moved(self, word: str) -> str:
        """The word, with the copy in place of each absolute path that has one."""

        def move(path: str) -> str:
            is_path = Path(path).is_absolute() and Path(path).name
            return (
                str(copy) if is_path and os.path.exists(copy := self._copy_of(Path(path))) else path
            )

        whole = move(word)
        return whole if whole != word else PATH_IN_WORD.sub(lambda found: move(found[0]), word)

    def _copy(self, file: Path) -> None:
        """Windows and archives spoil line ends and modes, so a script's are mended."""
        copy = self._copy_of(file)
        if file.is_dir():
            copy.mkdir(parents=True, exist_ok=True)
            return
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        with copy.open("rb") as opened:
            head = opened.read(8).removeprefix(b"\xef\xbb\xbf")
        if head.startswith(b"#!") or file.suffix == ".sh":
            script = copy.read_bytes().removeprefix(b"\xef\xbb\xbf")
            if script.partition(b"\n")[0].endswith(b"\r"):
                script = script.replace(b"\r\n", b"\n")
            copy.write_bytes(script)
        if file.name == "run.json" and self._program.network:
            fields = json.loads(copy.read_bytes())
            path, network = str(self._program.network), fields["network"]
            fields["network"] = network.replace(path, str(self._copy_of(Path(path))), 1)
            copy.write_text(json.dumps(fields))
        copy.chmod(0o700)
        modified = file.stat().st_mtime_ns  # which `make` goes by
        os.utime(copy, ns=(modified, modified))


@cache
def _system() -> list[Path]:
    files = (path for pattern in _SYSTEM_FILES.split() for path in Path("/").glob(pattern))
    return [*map(Path, SYSTEM), *files]


def _installed(program: str) -> Iterator[Path]:
    """This Python, the bot's interpreter, and the languages that a start script may call."""
    folders = [Path(program).parent, Path(program).resolve().parent, *map(Path, os.get_exec_path())]
    prefixes = {each.parent for each in folders if each.name in ("bin", "shims")}
    prefixes = prefixes - {Path.home()} | {Path(sys.prefix), Path(sys.base_prefix)}
    yield Path(program)
    for prefix in filter(Path.is_absolute, prefixes):
        yield from (prefix / part for part in _INSTALLED.split())


def _python_path(hidden: set[Path]) -> tuple[list[Path], list[Path]]:
    """The folders of libraries that were added to Python's, and the packages that lie elsewhere.

    The folder that holds such a package, as a clone of a project does, may hold anything else too.
    """
    libraries, packages = list[Path](), list[Path]()
    standard = [
        Path(each).resolve() for each in (os.path.dirname(os.__file__), *site.getsitepackages())
    ]
    own = hidden | {each.parent for each in hidden if each.suffix == ".py"}
    for entry in dict.fromkeys(Path(each).resolve() for each in sys.path):
        if entry in own or any(entry.is_relative_to(each) for each in standard):
            continue
        if any(entry.glob("*.dist-info")):
            libraries.append(entry)
        else:
            packages += entry.glob("*.py")
            packages += (each.parent for each in entry.glob("*/__init__.py"))
    ours = (Path(sys.modules[name].__path__[0]) for name in PACKAGES if name in sys.modules)
    return libraries, [*packages[::-1], *ours]


def _without(folders: Iterable[Path], hidden: set[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds something hidden is allowed in pieces."""
    above = {parent for each in hidden for parent in each.parents}
    for folder in folders:
        if folder in hidden or not os.path.exists(folder):
            continue
        if folder in above:
            yield from _without(
                (each for each in folder.iterdir() if not each.is_symlink()), hidden
            )
        else:
            yield folder
