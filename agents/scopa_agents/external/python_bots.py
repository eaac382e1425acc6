"""Building a Python bot from a file or a module, in this process."""

import hashlib
import importlib
import inspect
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, cast

from scopa_agents.external.errors import describe_exception
from scopa_agents.settings import parse_user_options
from scopa_agents.specs import Spec
from scopa_env import ScopaError
from scopa_env.checks import check_path, show, unknown

_UNIQUE = "scopa_bot_"
# The folders of the bots loaded so far, whose modules must give way to the next bot's own.
_bot_folders: set[Path] = set()


def load_python(spec: Spec) -> Any:
    return build_bot(find_class(spec), spec)


def build_bot(maker: Any, spec: Spec) -> Any:
    name = spec.attribute or maker.__name__
    options = parse_user_options(maker, spec.options)
    try:
        bot = maker(**options)
    except Exception as error:
        cause = describe_exception(error, _home(spec)[1])
        raise ScopaError(f"cannot build {name}: {cause}") from error
    if not callable(getattr(bot, "act", None)):
        raise ScopaError(f"{name} in {_home(spec)[0]} has no act(view) method")
    return bot


def find_class(spec: Spec, as_main: bool = False) -> Any:
    """The class that a `file` or `module` spec names. `as_main` gives a file this whole process."""
    home, folder = _home(spec)
    is_file = spec.kind == "file"
    # The `scopa` command, unlike `python`, does not look in the working folder by itself.
    if not is_file and str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        module = _import_file(folder / home, as_main) if is_file else importlib.import_module(home)
    except Exception as error:
        cause = describe_exception(error, folder)
        raise ScopaError(f"cannot {'load' if is_file else 'import'} {home}: {cause}") from error
    if not spec.attribute:
        return _only_bot(module, home)
    maker = getattr(module, spec.attribute, None)
    if not callable(maker):
        members = vars(module).items()
        classes = [name for name, each in members if hasattr(each, "act") or hasattr(each, "sees")]
        raise ScopaError(f"in {home}: {unknown('class', spec.attribute, classes)}")
    return maker


def _only_bot(module: ModuleType, home: str) -> type:
    """The one class with `act` that the file defines or, failing that, takes from elsewhere."""
    classes = {
        each: name
        for name, each in vars(module).items()
        if isinstance(each, type) and callable(getattr(each, "act", None))
        if not inspect.isabstract(each) and Protocol not in each.__bases__
    }
    bots = [each for each in classes if sys.modules.get(each.__module__) is module]
    bots = bots or [each for each in classes if not each.__module__.startswith("scopa_agents.")]
    if not bots:
        raise ScopaError(f"{home} has no class with an act(view) method")
    if len(bots) > 1:
        names = [classes[each] for each in bots]
        raise ScopaError(
            f"{home} has several bots ({', '.join(names)}): name one, as in {home}:{names[-1]}"
        )
    return bots[0]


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


def _import_file(path: Path, as_main: bool) -> ModuleType:
    """Run once for each content that the file has had, so that an edited bot is the new one.

    The module has the name that `import` would give it, since pickles and numba's cache store it.
    """
    source = path.read_bytes()
    unique = f"{_UNIQUE}{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}"
    if unique in sys.modules:
        return sys.modules[unique]
    _release_name(path.stem)
    _put_first(path.parent)
    shadowed = _give_way_to(path)
    name = unique if path.stem in sys.modules or "." in path.stem else path.stem
    loader = SourceFileLoader(name, str(path))  # which BOT.PY would not get by its name
    module = module_from_spec(cast(ModuleSpec, spec_from_file_location(name, path, loader=loader)))
    sys.modules[name] = sys.modules[unique] = module
    if as_main:  # what `python bot.py` has pickled names its classes so
        sys.modules["__main__"], sys.argv = module, [str(path)]
    try:
        exec(compile(source, path, "exec"), vars(module))
    except BaseException:
        for each in {name, unique}:
            del sys.modules[each]
        raise
    finally:
        if not as_main:  # the rest of this process needs its own
            sys.modules.update(shadowed)
    return module


def _give_way_to(bot: Path) -> dict[str, ModuleType]:
    """Take out the modules that `python bot.py` would not have yet, and would find beside it."""
    files = {each.stem: each for each in bot.parent.glob("*.py") if each != bot}
    files |= {each.parent.name: each for each in bot.parent.glob("*/__init__.py")}
    taken = {
        name
        for name, file in files.items()
        if name in sys.modules and not name.startswith(("scopa_", "__"))
        if getattr(sys.modules[name].__spec__, "origin", "")
        not in ("built-in", "frozen", str(file))
    }
    return {
        name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in taken
    }


def _release_name(name: str) -> None:
    """An earlier bot's file gives up the name, and its classes go by its unique one."""
    for unique, module in list(sys.modules.items()):
        if unique.startswith(_UNIQUE) and module is sys.modules.get(name):
            del sys.modules[name]
            for each in vars(module).values():
                if isinstance(each, type) and each.__module__ == name:
                    each.__module__ = unique


def _put_first(folder: Path) -> None:
    """Let `import utils` find this folder's, though another bot has imported one of its own."""
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if (folder / f"{top}.py").is_file() or (folder / top).is_dir():
            origin = Path(vars(module).get("__file__") or "")
            if any(_is_found_in(other, top, origin) for other in _bot_folders - {folder}):
                _release_name(name)
                sys.modules.pop(name, None)
    _bot_folders.add(folder)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()


def _is_found_in(folder: Path, top: str, origin: Path) -> bool:
    return origin == folder / f"{top}.py" or origin.is_relative_to(folder / top)
