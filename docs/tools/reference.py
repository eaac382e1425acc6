"""The reference as Markdown, from the code. The pages call this through cog: `make pages`.

Docstrings are read without importing their modules, so SB3 and OpenSpiel need not be installed.
"""

import dataclasses
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

import griffe
import typer.main

from benchmarks.publishing import table
from scopa_cli.main import app

ROOT = Path(__file__).parents[2]
LINE_WIDTH = 88
# The plain types of settings whose annotations also hold bounds.
ALIASES = {
    "Count": "int",
    "_Width": "int",
    "Positive": "float",
    "NonNegative": "float",
    "Share": "float",
}
# Members of public classes that only our own modules call, on rows of the engine's state.
INTERNAL = {"choose_moves", "plays_batches", "raw_state", "started_game", "started_states"}
INTERNAL |= {"follow", "resume", "skip_turn"}


def commands() -> str:
    """Each command's usage and flags, as `--help` has them."""
    parts = []
    for name, command in typer.main.get_command(app).commands.items():
        context = typer.Context(command, info_name=name)
        usage = " ".join(["scopa", name, *command.collect_usage_pieces(context)])
        records = (each.get_help_record(context) for each in command.params)
        rows = [(f"`{flag}`", " ".join(text.split())) for flag, text in records]
        parts += [f"## `scopa {name}`", command.help, f"```text\n{usage}\n```"]
        parts.append(table(("Argument", "Meaning"), rows))
    return "\n\n".join(parts)


def fields(path: str) -> str:
    """A dataclass's fields, each of which must have a docstring."""
    members = _find(path).members
    rows = [
        (f"`{each.name}`", _default(each.default), _one_line(members[each.name].docstring.value))
        for each in dataclasses.fields(resolve_name(path))
    ]
    return table(("Name", "Default", "Meaning"), rows)


def api(module: str, *results: str) -> str:
    """All that a module lists in `__all__`, and then the classes of results that it returns."""
    public = [_find(f"{module}.{name}") for name in _find(module).exports]
    parts = [f"## `{module}`"]
    for each in [*public, *map(_find, results)]:
        if each.is_class or each.is_function:
            parts += [f"### `{each.name}`", *_describe(each)]
    return "\n\n".join(parts)


@cache
def _packages() -> griffe.ModulesCollection:
    folders = [ROOT, ROOT / "agents", ROOT / "train"]
    loader = griffe.GriffeLoader(search_paths=folders, allow_inspection=False)
    for package in "scopa_env", "scopa_agents", "scopa_train":
        loader.load(package)
    return loader.modules_collection


def _find(path: str) -> griffe.Object:
    return _resolved(_packages()[path])


def _resolved(found: griffe.Object | griffe.Alias) -> griffe.Object:
    return found.final_target if found.is_alias else found


def _describe(thing: griffe.Class | griffe.Function) -> Iterator[str]:
    called = thing if thing.is_function else thing.members.get("__init__")
    if called and called.lineno:  # a dataclass's fields say as much as its constructor would
        yield f"```text\n{_signature(thing.name, called, LINE_WIDTH)}\n```"
    for section in thing.docstring.parse("google", warn_unknown_params=False, warnings=False):
        if isinstance(section, griffe.DocstringSectionParameters):
            rows = [(f"`{each.name}`", _one_line(each.description)) for each in section.value]
            yield table(("Argument", "Meaning"), rows)
        else:
            yield section.value
    if thing.is_class and (members := list(_members(thing))):
        yield "\n".join(members)


def _members(owner: griffe.Class) -> Iterator[str]:
    for name, member in (owner.members | owner.inherited_members).items():
        member = _resolved(member)
        text = f": {_one_line(member.docstring.value)}" if member.docstring else ""
        if name.startswith("_") or name in INTERNAL:
            continue
        if member.is_function:
            yield f"- `{_signature(name, member)}`{text}"
        elif member.annotation:
            kind = re.sub(r"Annotated\[(\w+), .*\]", r"\1", str(member.annotation))
            typed = re.sub(r"\w+", lambda word: ALIASES.get(word[0], word[0]), str(kind))
            yield f"- `{name}: {typed}`{text}"


def _signature(name: str, function: griffe.Function, width: int | None = None) -> str:
    kinds, words = griffe.ParameterKind, []
    for each in function.parameters:
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(each.kind, "")
        if each.kind is kinds.keyword_only and not any(word[0] == "*" for word in words):
            words.append("*")
        if each.name not in ("self", "cls"):
            typed = f": {each.annotation}" if each.annotation else ""
            default = f" = {each.default}" if each.default and not stars else ""
            words.append(f"{stars}{each.name}{typed}{default}")
    result = "" if str(function.returns) == "None" else f" -> {function.returns}"
    line = f"{name}({', '.join(words)}){result}"
    if width is None or len(line) <= width:
        return line
    return "".join([f"{name}(\n", *(f"    {word},\n" for word in words), f"){result}"])


def _default(value: object) -> str:
    """Nothing, where the text beside it has to say what the default is."""
    if isinstance(value, str):
        return f'`"{value}"`'
    return f"`{value}`" if isinstance(value, int | float) else ""


def _one_line(text: str) -> str:
    return " ".join(text.split())
