"""Runs the examples of a page, from top to bottom, as a reader would.

Python blocks share one script. A block that begins `# Save as FILE` is written to that file. Shell
blocks are run in the tutorials alone, and without a shell, so that they suit PowerShell too.
A block after `<!-- not run -->` is left out.
"""

import os
import re
import shlex
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token


def script_of(page: Path) -> str:
    """Each block is on the lines that it has in the page, so that tracebacks match it."""
    script = ""
    for before, block in pairwise(MarkdownIt().parse(page.read_text("utf-8"))):
        if before.content.strip() != "<!-- not run -->" and (code := _code_of(block, page)):
            script += "\n" * (block.map[0] + 1 - script.count("\n")) + code
    return script


def _code_of(block: Token, page: Path) -> str:
    if saved := re.match(r"# Save as (\S+)\n", block.content):
        return (
            f"import pathlib; _file = pathlib.Path({saved[1]!r})\n"
            "_file.parent.mkdir(parents=True, exist_ok=True)\n"
            f"_file.write_text({block.content!r}, 'utf-8')\n"
        )
    if block.info == "sh" and page.parent.name == "tutorials":
        return "".join(map(_call_of, block.content.splitlines()))
    return block.content if block.info == "python" else ""


def _call_of(line: str) -> str:
    program, *words = shlex.split(line, comments=True)
    command = [sys.executable, *{"scopa": ["-m", "scopa_cli"], "python": []}[program], *words]
    return f"import subprocess; subprocess.check_call({command!r})\n"


def run_page(page: Path, folder: Path) -> str:
    """What the examples print."""
    script = folder / f"page_{page.stem.replace('-', '_')}.py"
    script.write_text(script_of(page), "utf-8")
    environment = os.environ | {"COLUMNS": "100"}
    command = [sys.executable, "-u", script]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)
