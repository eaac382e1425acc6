"""Reading an agent spec: `[name=]what[:key=value,...]`. Nothing is imported or run here."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from scopa_agents.settings import parse_assignments
from scopa_env import ScopaError
from scopa_env.checks import check_path, show, unknown, wrong_type
from scopa_env.pickling import Picklable
from scopa_env.spelling import meant_unless_path

BUILT_IN = ("random", "greedy", "heuristic", "ismcts", "ppo", "champion")

_NAME = re.compile(r"([\w-]+)=(.*)", re.DOTALL)
_OPTIONS = re.compile(r"(.+?):(\s*\w+\s*=.*)", re.DOTALL)
_NEXT_OPTION = re.compile(r",(?!\d{3}(?:,|\s*$))")  # but not the comma of 10,000
_FILE_BOT = re.compile(r"(.+\.py):(\w+)", re.IGNORECASE)
_MODULE_BOT = re.compile(r"(\w+(?:\.\w+)*):(\w+)")
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts")


@dataclass(frozen=True)
class Spec(Picklable):
    """`kind` is one of `built_in`, `run`, `file`, `module`, `sb3` and `exec`."""

    text: str  # as it was given, less the display name
    name: str
    kind: str
    target: str  # a built-in's name, a path, a module or a command
    attribute: str = ""  # the class in a module, or in a file that has several
    options: dict[str, str] = field(default_factory=dict)  # as they were typed

    def option_paths(self) -> dict[str, Path]:
        """The options that name a file or folder which decides how the agent plays."""
        key = {"built_in": "run", "sb3": "vecnormalize"}.get(self.kind, "")
        text = str(self.options.get(key))
        return {} if text.lower() == "none" else {key: check_path(key, text)}


def parse_spec(spec: str | Path) -> Spec:
    if isinstance(spec, Path):
        return Spec(str(spec), str(spec), "run", str(spec))
    if not isinstance(spec, str):
        raise wrong_type("an agent spec", "text such as 'greedy'", spec)
    given_name, text = split_name(spec)
    name = given_name or text
    if text.startswith("exec:"):
        return Spec(text, name, "exec", text.removeprefix("exec:").strip())
    what, options = text, {}
    if with_options := _OPTIONS.fullmatch(text):
        what, options = with_options[1], parse_assignments(_NEXT_OPTION.split(with_options[2]))
    if (built_in := meant_unless_path(what, BUILT_IN)) in BUILT_IN:
        text = built_in + text.removeprefix(what)
        return Spec(text, given_name or text, "built_in", built_in, options=options)
    if what.startswith("sb3:"):
        return Spec(text, name, "sb3", what.removeprefix("sb3:"), options=options)
    if bot := _FILE_BOT.fullmatch(what):
        return Spec(text, name, "file", bot[1], bot[2], options)
    if what and _is_folder(what):
        return Spec(text, name, "run", what, options=options)
    if what.partition(":")[0] in BUILT_IN:
        raise ScopaError(f"in {show(text)}: options are written as key=value")
    if bot := _MODULE_BOT.fullmatch(what):
        return Spec(text, name, "module", bot[1], bot[2], options)
    if what.lower().endswith(".py"):
        return Spec(text, name, "file", what, options=options)
    if what.endswith(".zip"):
        raise ScopaError(f"if {show(what)} is a Stable-Baselines3 model, put sb3: in front")
    if what.endswith(_SCRIPTS):
        raise ScopaError(f'give the command that runs {show(what)}, as in "exec:node bot.js"')
    if "/" in what or "\\" in what:
        raise ScopaError(f"there is no training run at {show(what)}")
    raise ScopaError(unknown("agent", what, BUILT_IN))


def network_spec(name: str) -> Spec | None:
    """The class that a run's `network` names, if it is a user's."""
    spec = parse_spec(name) if ":" in name else None
    return spec if spec and spec.kind in ("file", "module") else None


def split_name(spec: str) -> tuple[str, str]:
    """The display name, which may be empty, and the rest."""
    named = _NAME.fullmatch(spec.strip())
    return (named[1], named[2].strip()) if named else ("", spec.strip())


def _is_folder(path: str) -> bool:
    try:
        return Path(path).expanduser().is_dir()
    except (OSError, RuntimeError):  # too long, or a home folder that does not exist
        return False
