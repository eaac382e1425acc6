"""The README and the docs: their Python runs, their commands exist, and their links resolve."""

import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
import typer.main
import yaml
from markdown_it import MarkdownIt

import scopa_env
from scopa_cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = [ROOT / "notebooks/README.md", *sorted(ROOT.glob("notebooks/*.ipynb"))]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def tokens_of(page):
    text = page.read_text("utf-8")
    if page.suffix == ".ipynb":
        cells = nbformat.reads(text, as_version=4).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    blocks = MarkdownIt().enable("table").parse(text)
    return [token for block in blocks for token in (block, *(block.children or ()))]


def script_of(page):
    """The Python blocks, each on the lines that it has in the page, so that tracebacks match it."""
    script, tokens = "", tokens_of(page)
    for before, token in pairwise(tokens):
        if token.info == "python" and before.content.strip() != "<!-- not run -->":
            script += "\n" * (token.map[0] + 1 - script.count("\n")) + token.content
    return script


def command_lines(page):
    """The words of each line of a shell block, and of each span of code in the text."""
    for token in tokens_of(page):
        if token.type == "code_inline" or (token.type == "fence" and token.info in ("", "sh")):
            for line in token.content.replace("\\\n", " ").splitlines():
                line = re.sub(r".* -m scopa_cli ", "scopa ", line)
                if re.match(r"(scopa|make) (?!--help)", line):
                    yield shlex.split(line, comments=True)


def links_of(page):
    for token in tokens_of(page):
        if token.type in ("link_open", "image"):
            yield token.attrs.get("href") or token.attrs["src"]
        elif token.type in ("html_block", "html_inline"):
            yield from re.findall(r'(?:src|href)="([^"]+)"', token.content)


def anchors_of(page):
    tokens = tokens_of(page)
    titles = (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.content.lower()).replace(" ", "-") for title in titles}


@pytest.mark.slow
@each([page for page in PAGES if script_of(page)])
def test_the_python_runs(page, tmp_path):
    script = tmp_path / f"page_{page.stem.replace('-', '_')}.py"
    script.write_text(script_of(page), "utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@each(PAGES + NOTEBOOKS)
def test_the_commands_and_their_flags_exist(page):
    commands = typer.main.get_command(app).commands
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for program, name, *words in command_lines(page):
        assert name in (targets if program == "make" else commands)
        if program == "scopa":
            known = {flag for option in commands[name].params for flag in option.opts}
            flags = {word.partition("=")[0] for word in words if word.startswith("--")}
            assert flags <= known | {"--help"}, f"scopa {name}"


@each(PAGES + NOTEBOOKS)
def test_the_relative_links_resolve(page):
    for link in map(urlsplit, links_of(page)):
        if not link.scheme:
            target = page.parent / unquote(link.path) if link.path else page
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors_of(target), link.geturl()


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links_of(PAGES[0]))


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert citation["version"] == scopa_env.__version__
