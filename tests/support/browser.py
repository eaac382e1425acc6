"""Chromium, for the tests of our pages."""

import shutil
from contextlib import contextmanager

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "install Chromium, as .ci/run does"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


def cards_in(page, selector):
    """The numbers of the cards that lie face up there, in order."""
    cards = page.locator(f"{selector} [data-card]")
    return sorted(cards.evaluate_all("all => all.map(each => Number(each.dataset.card))"))
