"""Many agents by one pattern, such as `students/*/bot.py`, each named by what `*` matched."""

import glob
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from scopa_agents.external.program import split_command
from scopa_agents.specs import Spec, parse_spec, split_name
from scopa_env import ScopaError
from scopa_env.checks import check_path, show

MOST_FILES_LISTED = 5


def read_pattern(text: object) -> dict[str, Spec | ScopaError] | None:
    """Each hand-in by name, or what it lacks. None if this is no pattern."""
    if not isinstance(text, str) or "*" not in text:
        return None
    prefix, what = split_name(text)
    pattern, spec_for = _command_pattern(what) if what.startswith("exec:") else _path_pattern(what)
    parts = check_path("a pattern", pattern).parts
    starred = [index for index, part in enumerate(parts) if "*" in part]
    if not starred or os.path.lexists(Path(*parts[: starred[-1] + 1])):  # its name has a star
        return None
    head, tail = parts[: starred[-1] + 1], parts[starred[-1] + 1 :]
    only_stars = Path(*("*".join(map(glob.escape, part.split("*"))) for part in head))
    found: dict[str, Spec | ScopaError] = {}
    for place in map(Path, sorted(glob.glob(str(only_stars)))):  # noqa: PTH207 - skips hidden ones
        if place.name.startswith("__") or (tail and not place.is_dir()):
            continue
        name = "/".join(filter(None, [prefix, *(place.parts[index] for index in starred)]))
        path = place.joinpath(*tail)
        name = name if place.is_dir() else name.removesuffix(place.suffix)
        try:
            found[name] = spec_for(path) if os.path.lexists(path) else _missing(place, Path(*tail))
        except ScopaError as error:
            found[name] = error
    if not found:
        raise ScopaError(f"nothing matches the pattern {show(pattern)}")
    if not any(isinstance(each, Spec) for each in found.values()):
        cause = next(iter(found.values()))
        raise ScopaError(f"nothing matches the pattern {show(pattern)}: {cause}")
    return found


def _path_pattern(what: str) -> tuple[str, Callable[[Path], Spec]]:
    """A hand-in's path is never parsed, since a folder's name may hold anything."""
    what, kind = what.removeprefix("sb3:"), "sb3:" if what.startswith("sb3:") else ""
    head, _, _ = what.partition("*")
    if re.search(r":\s*\w+\s*=", head):  # the star is in an option
        return "", parse_spec
    pattern, colon, rest = what[len(head) :].partition(":")
    pattern, rest = head + pattern, colon + rest
    suffix = Path(pattern).suffix
    stand_in = parse_spec(f"{kind}{f'bot{suffix}' if suffix in ('.py', '.js') else '.'}{rest}")
    return pattern, lambda path: replace(stand_in, text=f"{kind}{path}{rest}", target=str(path))


def _command_pattern(what: str) -> tuple[str, Callable[[Path], Spec]]:
    """Only the bot's own file can be a pattern. A star after it is the bot's to read."""
    words = split_command(what.removeprefix("exec:"))
    at = next(
        (
            index
            for index, word in enumerate(words)
            if ("*" in word and Path(word).name != word) or (index and os.path.isfile(word))  # noqa: PTH113
        ),
        0,
    )

    def spec_for(path: Path) -> Spec:
        return parse_spec(f"exec:{shlex.join([*words[:at], str(path), *words[at + 1 :]])}")

    return words[at], spec_for


def _missing(folder: Path, wanted: Path) -> ScopaError:
    names = sorted(each.name for each in folder.glob("[!.]*"))
    listed = ", ".join(names[:MOST_FILES_LISTED]) + ", ..." * (len(names) > MOST_FILES_LISTED)
    return ScopaError(f"{folder} has no {wanted}; it {f'holds {listed}' if names else 'is empty'}")
