"""The README and the docs: their examples run, their tables are current, their links resolve."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
import typer.main
import yaml
from cogapp import Cog
from markdown_it import MarkdownIt

import scopa_env
from docs.tools.examples import run_page, script_of
from scopa_cli.main import app
from tests.support.terminal import run_scopa

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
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


def command_lines(page):
    """The words of each line of a shell block, and of each span of code in the text."""
    for token in tokens_of(page):
        if token.type == "code_inline" or (token.type == "fence" and token.info in ("", "sh")):
            for line in token.content.replace("\\\n", " ").splitlines():
                line = re.sub(r".* -m scopa_cli ", "scopa ", line)
                if re.match(r"(scopa|make) (?!--help|--version)", line):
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
def test_the_examples_run_and_print_what_a_tutorial_shows(page, tmp_path):
    printed = " ".join(run_page(page, tmp_path).split())
    if page in TUTORIALS:
        shown = "".join(token.content for token in tokens_of(page) if token.info == "text")
        for line in shown.splitlines():
            assert " ".join(line.split()) in printed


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


def test_the_readme_and_the_site_list_every_page():
    names = {page.relative_to(ROOT).as_posix() for page in PAGES[1:]}
    assert names <= set(links_of(PAGES[0]))
    assert names <= set((ROOT / "mkdocs.yml").read_text("utf-8").split())


@each([page for page in PAGES if "[[[cog" in page.read_text("utf-8")])
def test_what_is_generated_is_current(page):
    status = Cog().main(["cog", "--check", "-U", "-I", str(ROOT / "benchmarks"), str(page)])
    assert status == 0, "run: make pages"


@pytest.mark.slow
def test_the_site_is_not_built_with_a_broken_link_or_anchor(tmp_path):
    copy, left_out = tmp_path / "copy", shutil.ignore_patterns(".*", "build", "runs", "site")
    shutil.copytree(ROOT, copy, ignore=left_out)
    readme = (copy / "README.md").read_text("utf-8")
    for link, fault in [
        ("docs/gone.md", "page does not exist"),
        ("docs/rules.md#gone", "anchor does not exist"),
        ("bots/gone.py", "bots/gone.py, which does not exist"),
    ]:
        (copy / "README.md").write_text(f"{readme}\n[a]({link})\n", "utf-8")
        command = [sys.executable, copy / "docs/tools/build_site.py"]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert done.returncode == 1
        assert fault in done.stdout + done.stderr


def test_the_version_is_the_same_everywhere(monkeypatch, capsys):
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert citation["version"] == scopa_env.__version__
    assert run_scopa(monkeypatch, capsys, ["--version"]) == f"scopa-env {scopa_env.__version__}\n"
    assert f"\n## {scopa_env.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
