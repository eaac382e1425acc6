"""Finding the code that a command runs, without running it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

# Only such files are watched, since a bot may write to any other that it is given.
_CODE = re.compile(r"\.(py|[cm]?js|ts|sh|rb|pl|lua|php|[rR]|jl|go|java|class|jar|dll|exe|wasm)")
_MODULE = re.compile(r"(?:(?:^|\s)-[A-Za-z]*?m\s*|\b(?:import|from)\s+)([\w.]+)")
_WORD = re.compile(r"""[^\s"'`;&|()<>=$]+""")
_LONGEST_SCRIPT = 100_000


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
    return [file for file in files if _CODE.fullmatch(file.suffix)]


def _is_shell_script(path: Path, folder: Path) -> bool:
    is_own = path.is_relative_to(folder) and os.access(path, os.R_OK)
    if not is_own or path.stat().st_size > _LONGEST_SCRIPT:
        return False
    return path.suffix == ".sh" or bool(re.match(rb"#!.*sh\b", path.read_bytes()))
