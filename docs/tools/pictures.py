"""Makes the pictures in docs/images: python -m docs.tools.pictures [NAME ...]"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from docs.tools.examples import run_page
from scopa_env.drawing import card_image

DOCS = Path(__file__).parents[1]
FOLDER = DOCS / "images"
SEED, MOVES = 28, 7


def draw_table() -> None:
    """A screenshot of `scopa serve`, with a hint."""
    with TemporaryDirectory() as games, sync_playwright() as playwright:
        flags = "--no-browser", "--port=0", f"--seed={SEED}", f"--games={games}"
        command = [sys.executable, "-m", "scopa_cli", "serve", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1280, "height": 800})
                page.set_default_timeout(300_000)
                page.goto(server.stdout.readline().split()[-1])
                play_until_the_hint(page)
                page.screenshot(path=FOLDER / "table.png", animations="disabled")
            finally:
                server.terminate()
    keep(FOLDER / "table.png")


def keep(picture: Path) -> None:
    few_colours = Image.open(picture).convert("RGB").quantize(256, kmeans=2)
    few_colours.save(FOLDER / picture.name, optimize=True)


def play_until_the_hint(page: Page) -> None:
    page.click("#begin:has-text('Deal')")
    page.check("#believing")
    for _ in range(MOVES):
        page.wait_for_selector(".near [role=button]")
        page.click("#hint")
        page.click("#values .preferred")
    page.wait_for_selector(".near [role=button]")
    page.click("#hint")
    page.wait_for_selector("#values .preferred")
    page.mouse.move(0, 0)
    page.wait_for_selector("#belief:not([inert]) .chances")


def draw_deck() -> None:
    sheet = Image.new("RGBA", (10 * 96, 4 * 150))
    for card in range(40):
        sheet.paste(card_image(card, width=90), (96 * (card % 10) + 3, 150 * (card // 10) + 3))
    sheet.save(FOLDER / "deck.png", optimize=True)


def draw_chart(tutorial: str, chart: str) -> None:
    with TemporaryDirectory() as folder:
        print(run_page(DOCS / "tutorials" / tutorial, Path(folder)))
        keep(Path(folder, chart))


def draw_report() -> None:
    """A screenshot of the report that the tournament's tutorial ends with."""
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        print(run_page(DOCS / "tutorials" / "tournament.md", Path(folder)))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 1130})
        page.goto(Path(folder, "class", "report.html").as_uri())
        page.screenshot(path=Path(folder, "report.png"))
        keep(Path(folder, "report.png"))


PICTURES = {
    "table": draw_table,
    "deck": draw_deck,
    "curve": partial(draw_chart, "train.md", "curve.png"),
    "caution": partial(draw_chart, "benchmark.md", "caution.png"),
    "report": draw_report,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        PICTURES[name]()
