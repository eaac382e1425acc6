"""Build the manual in site/, laid out as the repository is, so that one link serves in both."""

import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "build" / "pages"  # mkdocs.yml names it too
PAGES = ("README.md", "CHANGELOG.md", "docs/**/*.md", "notebooks/README.md")
KEPT_AS_THEY_ARE = (".png", ".svg", ".ipynb")
LINK = re.compile(r'(\]\(|<img src=")([^)"#:]+)(?=[)"#])')
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def copy_page(page: Path) -> None:
    # Python-Markdown would read cog's closing comment as one more row of a table.
    text = COMMENT.sub("", page.read_text("utf-8"))
    write(page, LINK.sub(partial(copy_target, page), text).encode())


def copy_target(page: Path, link: re.Match[str]) -> str:
    """Source code is served as plain text, and a folder as the list of its files."""
    path = (page.parent / link[2]).resolve()
    if path.suffix == ".md":  # Zensical checks these links, and their anchors
        return link[0]
    if not path.exists():
        sys.exit(f"{page.relative_to(ROOT)} links to {link[2]}, which does not exist")
    suffix = "" if path.suffix in KEPT_AS_THEY_ARE else ".txt"
    listing = "\n".join(sorted(each.name for each in path.glob("*"))).encode()
    write(Path(f"{path}{suffix}"), listing if path.is_dir() else path.read_bytes())
    return link[0].rstrip("/") + suffix


def write(path: Path, content: bytes) -> None:
    copy = SOURCES / path.relative_to(ROOT)
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(content)


if __name__ == "__main__":
    shutil.rmtree(SOURCES, ignore_errors=True)
    for pattern in PAGES:
        for page in ROOT.glob(pattern):
            copy_page(page)
    sys.exit(subprocess.call([sys.executable, "-m", "zensical", "build", "--clean"], cwd=ROOT))
