"""The site is laid out as the repository is, so that one link serves in both."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
PAGES = ("README.md", "CHANGELOG.md", "docs/**/*.md", "notebooks/README.md")
KEPT_AS_THEY_ARE = (".md", ".png", ".svg", ".ipynb")
LINK = re.compile(r'(?:\]\(|<img src=")([^)"#:]+)[)"#]')
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """The theme's files, the pages, and whatever in the repository they link to."""
    pages = [page for pattern in PAGES for page in ROOT.glob(pattern)]
    linked = {
        (page.parent / link).resolve()
        for page in pages
        for link in LINK.findall(page.read_text("utf-8"))
    }
    ours = [_file(path, config) for path in sorted({*pages, *linked}) if path.exists()]
    return Files([*(each for each in files if each.src_dir != config.docs_dir), *ours])


def _file(path: Path, config: MkDocsConfig) -> File:
    """Source code is served as plain text, and a folder as the list of its files."""
    name = path.relative_to(ROOT).as_posix()
    file = File(name, str(ROOT), config.site_dir, config.use_directory_urls)
    if path.suffix not in KEPT_AS_THEY_ARE:
        file.dest_uri = f"{name}.txt"
    if path.is_dir():
        file.content_string = "\n".join(sorted(f"{name}/{each.name}" for each in path.iterdir()))
    return file


def on_page_markdown(markdown: str, **_others: object) -> str:
    """Python-Markdown would read cog's closing comment as one more row of a table."""
    return COMMENT.sub("", markdown)
