"""Many agents by one pattern, such as `students/*/bot.py`, each named by what `*` matched."""

import glob
import hashlib
import logging
import lzma
import os
import re
import shlex
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from platformdirs import user_cache_dir

from scopa_agents.arena.bot_files import MOST_BYTES, MOST_FILES
from scopa_agents.external.errors import unreadable
from scopa_agents.external.program import CODE, split_command
from scopa_agents.locking import DATABASE, REPORT_FILES
from scopa_agents.specs import Spec, parse_spec, split_name
from scopa_env import ScopaError
from scopa_env.checks import check_path, show

MOST_FILES_LISTED = 5

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz)|rar|7z)$", re.IGNORECASE)
# What a teacher or a course system leaves beside the hand-ins.
_PAPERWORK = (".csv", ".xlsx", ".ods", ".html", ".md", ".toml", ".json", ".log")
_MOST_ARCHIVES_DEEP = 2


@dataclass(frozen=True)
class HandIn:
    place: Path  # what the pattern matched
    found: Spec | ScopaError  # its bot, or what it lacks
    root: Path | None = None  # its own folder or lone file; None if it shares the class's folder


@dataclass(frozen=True)
class Submissions:
    folder: Path  # that they are all in
    hand_ins: dict[str, HandIn]
    left_out: list[Path]


def read_pattern(text: object) -> Submissions | None:
    """None if this is no pattern."""
    if not isinstance(text, str) or "*" not in text:
        return None
    prefix, what = split_name(text)
    pattern, spec_for = _command_pattern(what) if what.startswith("exec:") else _path_pattern(what)
    parts = check_path("a pattern", re.sub(r"(\*/)?\*\*", "*", pattern)).parts
    starred = [index for index, part in enumerate(parts) if "*" in part]
    if not starred or os.path.lexists(Path(*parts[: starred[-1] + 1])):  # its name has a star
        return None
    head, tail = parts[: starred[-1] + 1], parts[starred[-1] + 1 :]
    places, left_out = _matches(head), list[Path]()
    found = [_hand_in(place, tail, spec_for, len(starred) > 1) for place in places]
    # A course system may deliver one hand-in as an archive, or lay it out otherwise.
    if len(starred) > 1:
        matched = {parent for place in places for parent in place.parents}
        rest = [each for each in _matches(parts[: starred[0] + 1]) if each not in matched]
        found += [_hand_in(each, parts[starred[0] + 1 :], spec_for) for each in rest]
    elif not tail and head[-1].startswith("*."):
        rest = [each for each in _matches((*head[:-1], "*")) if each not in places]
        left_out = [each for each in rest if not _may_hold(each, head[-1])]
        found += [_hand_in(each, head[-1:], spec_for) for each in rest if each not in left_out]
    if tail or len(starred) > 1:
        left_out = [each.place for each in found if _is_paperwork(each)]
    hand_ins = _by_name([each for each in found if each.place not in left_out], prefix, starred)
    if not any(isinstance(each.found, Spec) for each in hand_ins.values()):
        cause = f": {next(iter(hand_ins.values())).found}" if hand_ins else ""
        raise ScopaError(f"nothing matches the pattern {show(pattern)}{cause}")
    return Submissions(Path(*parts[: starred[0]]), hand_ins, left_out)


def warn_of_left_out(submissions: Submissions) -> None:
    if names := ", ".join(show(each.name) for each in submissions.left_out):
        message = "Not entered from %s, since the pattern finds no bot in them: %s."
        logging.getLogger(__name__).warning(message, submissions.folder, names)


def _matches(parts: tuple[str, ...]) -> list[Path]:
    only_stars = Path(*("*".join(map(glob.escape, part.split("*"))) for part in parts))
    found = map(Path, sorted(glob.glob(str(only_stars))))
    return [each for each in found if not _is_junk(each) and not _is_results(each)]


def _is_results(path: Path) -> bool:
    """And nothing else: a student may have left results beside a bot."""
    if not os.path.isdir(path):
        is_ours = path.name in REPORT_FILES or path.name.startswith(DATABASE)
        return is_ours and os.path.exists(path.parent / DATABASE)
    has_results = any(path.glob(DATABASE)) or any(path.glob(f"*/{DATABASE}"))
    return has_results and all(map(_is_results, _inside(path)))


def _may_hold(path: Path, pattern: str) -> bool:
    """Beside bots that are lone files, a package or a folder of data is there for them to use."""
    if path.is_dir():
        return not (path / "__init__.py").exists() and any(path.rglob(pattern))
    return bool(_ARCHIVE.search(path.name)) or fnmatchcase(path.name.lower(), pattern)


def _is_junk(path: Path) -> bool:
    return bool(re.fullmatch(r"\..*|__MACOSX|__\w+__(\.py)?|node_modules|Thumbs.db", path.name))


def _is_paperwork(hand_in: HandIn) -> bool:
    is_file = hand_in.place.is_file() and isinstance(hand_in.found, ScopaError)
    return is_file and hand_in.place.suffix.lower() in _PAPERWORK


def _by_name(hand_ins: list[HandIn], prefix: str, starred: list[int]) -> dict[str, HandIn]:
    """A file's name loses its extension, if it has a known one and the name is then its own."""

    def whole(place: Path) -> str:
        matched = (place.parts[index] for index in starred if index < len(place.parts))
        return "/".join(filter(None, [prefix, *matched]))

    def short(place: Path) -> str:
        name = whole(place)
        if place.is_dir():
            return name
        return (
            name.removesuffix(place.suffix)
            if CODE.fullmatch(place.suffix)
            else _ARCHIVE.sub("", name)
        )

    uses = Counter(name for each in hand_ins for name in {short(each.place), whole(each.place)})
    return {
        (short if uses[short(each.place)] == 1 else whole)(each.place): each for each in hand_ins
    }


def _hand_in(
    place: Path, tail: tuple[str, ...], spec_for: Callable[[Path], Spec], is_nested: bool = False
) -> HandIn:
    root: Path | None
    try:
        if tail:
            bot, root = _find(place, Path(*tail), place)
        else:
            bot, root = place, place if place.is_dir() else place.parent if is_nested else None
        if root and root.is_dir() and not bot.resolve().is_relative_to(root.resolve()):
            raise ScopaError(f"{bot} is a link to a file outside the hand-in")
        return HandIn(place, spec_for(bot), root)
    except ScopaError as error:
        return HandIn(place, error)
    except OSError as error:
        return HandIn(place, unreadable(error))


def _find(place: Path, wanted: Path, shown: Path, depth: int = 0) -> tuple[Path, Path]:
    """The bot's file, however deep it lies and in whatever letter case, and the hand-in's root."""
    if not place.is_dir():
        if _ARCHIVE.search(place.name):
            return _find(_unpacked(place, shown), wanted, shown, depth + 1)
        if wanted.suffix and place.suffix.lower() == wanted.suffix:
            return place, place
        raise ScopaError(f"{shown} is neither a folder nor an archive with {wanted} in it")
    if os.path.lexists(place / wanted):
        return place / wanted, place
    archives, level = [], [place]
    while level := [each for folder in level for each in _inside(folder)]:
        pattern = wanted.name.lower().replace("[", "[[]").replace("?", "[?]")
        bots = [each for each in level if fnmatchcase(each.name.lower(), pattern)]
        if len(bots) > 1:
            names = _listed([str(each.relative_to(place)) for each in bots])
            raise ScopaError(f"{shown} has more than one {wanted}: {names}")
        if bots:
            return bots[0], place
        archives += [each for each in level if _ARCHIVE.search(each.name) and each.is_file()]
    if len(archives) == 1 and depth < _MOST_ARCHIVES_DEEP:
        return _find(archives[0], wanted, shown / archives[0].relative_to(place), depth)
    while len(inside := _inside(place)) == 1 and _inside(inside[0]):
        place = inside[0]
    holds = f"holds {_listed([each.name for each in inside])}" if inside else "is empty"
    raise ScopaError(f"{shown} has no {wanted}; it {holds}")


def _inside(folder: Path) -> list[Path]:
    if not folder.is_dir() or (folder / "pyvenv.cfg").exists():
        return []
    entries = (each for each in folder.iterdir() if not (each.is_symlink() and each.is_dir()))
    return sorted(each for each in entries if not _is_junk(each))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:MOST_FILES_LISTED]) + ", ..." * (len(names) > MOST_FILES_LISTED)


def _unpacked(archive: Path, shown: Path) -> Path:
    """Into the user's cache, once for each content, so that the class's folder stays as it is."""
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]
    folder = Path(user_cache_dir("scopa-hand-ins"), digest)
    if folder.exists():
        return folder
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        whole, total = Path(temporary, "whole"), 0
        whole.mkdir()
        try:
            for count, (name, size, opening) in enumerate(_members(archive), 1):
                if (total := total + size) > MOST_BYTES or count > MOST_FILES:
                    raise ValueError(f"it holds over {MOST_BYTES >> 20} MB or {MOST_FILES:,} files")
                steps = PurePosixPath(name.replace("\\", "/").replace(":", "_")).parts
                path = whole.joinpath(*(each for each in steps if each.strip("./")))
                if name.endswith(("/", "\\")):
                    path.mkdir(parents=True, exist_ok=True)
                    continue
                path.parent.mkdir(parents=True, exist_ok=True)
                with opening() as source, path.open("wb") as target:
                    shutil.copyfileobj(source, target)
                path.chmod(0o700)
        except (
            zipfile.BadZipFile,
            tarfile.TarError,
            zlib.error,
            lzma.LZMAError,
            EOFError,
            RuntimeError,
            ValueError,
        ) as error:
            raise ScopaError(f"cannot unpack {shown}: {error}") from None
        with suppress(OSError):  # another process has just unpacked it too
            whole.rename(folder)
    return folder


def _members(archive: Path) -> Iterator[tuple[str, int, Callable[[], IO[bytes] | Any]]]:
    """The name and size of each file and folder, and what opens it. Links are left out."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for each in zipped.infolist():
                yield each.filename, each.file_size, partial(zipped.open, each)
    elif tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tarred:
            for member in (each for each in tarred if each.isfile() or each.isdir()):
                name = member.name + "/" * member.isdir()
                yield name, member.size, partial(tarred.extractfile, member)
    else:
        raise ValueError("it is not a whole zip or tar file")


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
            if ("*" in word and Path(word).name != word) or (index and os.path.isfile(word))
        ),
        0,
    )

    def spec_for(path: Path) -> Spec:
        return parse_spec(f"exec:{shlex.join([*words[:at], str(path), *words[at + 1 :]])}")

    return words[at], spec_for
