"""Building a Python bot from a file or a module, in this process."""

import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from scopa_agents.outside.errors import describe_exception
from scopa_agents.specs import Spec
from scopa_env import ScopaError
from scopa_env.checks import check_path, show, unknown

# The folders of the bots loaded so far, whose modules must give way to the next bot's own.
_bot_folders: set[Path] = set()


def load_python(spec: Spec) -> Any:
    maker = find_class(spec)
    try:
        bot = maker(**spec.options)
    except Exception as error:
        cause = describe_exception(error, _home(spec)[1])
        raise ScopaError(f"cannot build {spec.attribute}: {cause}") from error
    if not callable(getattr(bot, "act", None)):
        raise ScopaError(f"{spec.attribute} in {_home(spec)[0]} has no act(view) method")
    return bot


def find_class(spec: Spec) -> Any:
    """The class that a `file` or `module` spec names."""
    home, folder = _home(spec)
    is_file = spec.kind == "file"
    # The `scopa` command, unlike `python`, does not look in the working folder by itself.
    if not is_file and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        module = _import_file(folder / home) if is_file else importlib.import_module(home)
    except Exception as error:
        cause = describe_exception(error, folder)
        raise ScopaError(f"cannot {'load' if is_file else 'import'} {home}: {cause}") from error
    maker = getattr(module, spec.attribute, None)
    if not callable(maker):
        members = vars(module).items()
        classes = [name for name, each in members if hasattr(each, "act") or hasattr(each, "sees")]
        raise ScopaError(f"in {home}: {unknown('class', spec.attribute, classes)}")
    return maker


def _home(spec: Spec) -> tuple[str, Path]:
    """The name of a spec's file or module, and the folder of its own code."""
    if spec.kind == "file":
        return bot_file(spec).name, bot_file(spec).parent
    return spec.target, Path.cwd()


def bot_file(spec: Spec) -> Path:
    path = check_path("the bot's file", spec.target).absolute()
    if not path.is_file():
        raise ScopaError(f"there is no bot file {show(spec.target)}")
    return path


def _import_file(path: Path) -> ModuleType:
    """Run once for each content that the file has had, so that an edited bot is the new one."""
    source = path.read_bytes()
    name = f"scopa_bot_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if name in sys.modules:
        return sys.modules[name]
    _put_first(path.parent)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _put_first(folder: Path) -> None:
    """Let `import utils` find this folder's, though another bot has imported one of its own."""
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if (folder / f"{top}.py").is_file() or (folder / top).is_dir():
            origin = Path(vars(module).get("__file__") or "")
            if any(_is_found_in(other, top, origin) for other in _bot_folders - {folder}):
                del sys.modules[name]
    _bot_folders.add(folder)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()


def _is_found_in(folder: Path, top: str, origin: Path) -> bool:
    return origin == folder / f"{top}.py" or origin.is_relative_to(folder / top)
