"""Chromium, and what a person does and sees in our pages."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from scopa_env import Card

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE = {"viewport": {"width": 375, "height": 553}, "has_touch": True, "is_mobile": True}
MY_CARD = ".near [role=button]"
SHEET_BUTTON = ".sheet .primary"
LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text("utf-8")
WHAT_IS_SHOWN = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    return {
        sheet: all(".sheet .sum:not(.game) td").map((cell) => Number(cell.textContent)),
        cards: all("#felt [data-card]").map((card) => Number(card.dataset.card)),
        isLast: all(".sheet a").length > 0,
    };
}"""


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


def card(page, name):
    """A card that can be pressed."""
    return page.locator(f".cards [role=button][data-card='{Card.parse(str(name)):d}']")


def choose(page, mode="Play", **fields):
    page.get_by_role("radio", name=mode).check()
    for name, label in fields.items():
        page.select_option(f"[name={name}]", label=label)


def game_of(page):
    page.wait_for_url("**#game/*")
    return "games/" + page.url.rpartition("/")[2]


def wait_for_text(page, selector, text):
    page.locator(selector, has_text=text).wait_for(state="attached")


def wait_for_moves(page, count):
    page.locator("#moves button").nth(count - 1).wait_for(state="attached")


def layout_faults(page):
    """What should be in view, and is cut off, covered or too small."""
    return page.evaluate(LAYOUT_FAULTS)


def play_to_the_end(page, served, make_move, go_on):
    """At each turn the table shows the person's view, and each score sheet the round's points."""
    game, sheets = game_of(page), []
    while True:
        page.wait_for_selector(f"{MY_CARD}, {SHEET_BUTTON}")
        shown = page.evaluate(WHAT_IS_SHOWN)
        assert not layout_faults(page)
        if not shown["sheet"]:
            view = served.saved(game).game().view(0)
            assert sorted(shown["cards"]) == sorted(view.hand + view.table)
            make_move()
            continue
        sheets.append(tuple(shown["sheet"]))
        if shown["isLast"]:
            assert sheets == [each.score.points for each in served.saved(game).game().rounds]
            return served.saved(game)
        go_on()
