"""The page of `scopa serve`, used as a person uses it."""

import json
import re

import pytest

from scopa_cli.web.storage import SavedGame
from scopa_env import Card, Move, records
from scopa_env.records import Record
from tests.support.arena import unruly
from tests.support.browser import cards_in, chromium
from tests.support.games import played
from tests.support.serving import Served, waiting_bot
from tests.support.setups import deck_from

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
MY_CARD = ".near [role=button]"
SHEET_BUTTON = ".sheet .primary"
# Without a GPU, painting is most of what these tests cost.
SMALL_AND_STILL = {"viewport": {"width": 1000, "height": 640}, "reduced_motion": "reduce"}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
PACES = {"instant": "0", "quick": "0.45"}
# The 7 of coins can take 3c + 4s or 2c + 5s, and the 9 of batons has a choice too.
TWO_WAYS = "3c 4s 2c 5s 7d 9b 10b"
A_SWEEP = "7d 1c 1s 1b 10c 6c 5c"
WHAT_IS_SHOWN = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    return {
        sheet: all(".sheet .sum:not(.game) td").map((cell) => Number(cell.textContent)),
        cards: all("#felt [data-card]").map((card) => Number(card.dataset.card)),
        isLast: all(".sheet a").length > 0,
        overflows: document.documentElement.scrollWidth > document.documentElement.clientWidth,
    };
}"""
WATCH_THE_MOTION = """() => {
    window.seen = { moves: 0, cheers: [] };
    const { animate } = Element.prototype;
    Element.prototype.animate = function (...given) {
        seen.moves += 1;
        return animate.apply(this, given);
    };
    new MutationObserver(() => {
        const cheer = document.querySelector(".celebration");
        const moves = cheer?.getAnimations({ subtree: true }).length > 0;
        if (cheer) seen.cheers.push([cheer.textContent, moves]);
    }).observe(felt, { childList: true });
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def served(tmp_path):
    with Served(tmp_path / "games") as server:
        yield server


@pytest.fixture
def visit(browser):
    """Opens a page, and afterwards sees that it raised no error and asked no one else."""
    contexts, trouble = [], []

    def open_page(server, game="", pace="instant", **options):
        contexts.append(browser.new_context(**SMALL_AND_STILL | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(240_000)
        page.add_init_script(f"localStorage.setItem('pace', '{PACES[pace]}')")
        page.on("pageerror", trouble.append)
        page.on("request", lambda sent: server.address in sent.url or trouble.append(sent.url))
        page.on("dialog", lambda asked: asked.accept())
        page.goto(server.address + game.replace("games/", "#game/"))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not trouble


def set_up(served, first_cards):
    """A game of one round against `greedy`, from a deck that starts so."""
    record = Record("scopa", [deck_from(first_cards)], [], ["You", "greedy"])
    return "games/" + served.registry.store.add(SavedGame(record, (None, "greedy"), seed=1))


def card(page, name):
    return page.locator(f".cards [role=button][data-card='{Card.parse(name):d}']")


def choose(page, mode="Play", **fields):
    page.get_by_role("radio", name=mode).check()
    for name, label in fields.items():
        page.select_option(f"[name={name}]", label=label)


def game_of(page):
    page.wait_for_url("**#game/*")
    return "games/" + page.url.rpartition("/")[2]


def wait_for_text(page, selector, text):
    page.locator(selector, has_text=text).wait_for()


def wait_for_moves(page, count):
    page.locator("#moves button").nth(count - 1).wait_for(state="attached")


def play_to_the_end(page, served, make_move, go_on):
    """At each turn the table shows the person's view, and each score sheet the round's points."""
    game, sheets = game_of(page), []
    while True:
        page.wait_for_selector(f"{MY_CARD}, {SHEET_BUTTON}")
        shown = page.evaluate(WHAT_IS_SHOWN)
        assert not shown["overflows"]
        if not shown["sheet"]:
            view = served.kept(game).game().view(0)
            assert sorted(shown["cards"]) == sorted(view.hand + view.table)
            make_move()
            continue
        sheets.append(tuple(shown["sheet"]))
        if shown["isLast"]:
            assert sheets == [each.score.points for each in served.kept(game).game().rounds]
            return served.kept(game)
        go_on()


def test_a_game_to_11_against_champion_by_the_keyboard_alone(served, visit, tmp_path):
    page = visit(served)
    wait_for_text(page, "#chosen-rules", "11 points or more")
    while page.evaluate("document.activeElement.id") != "begin":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector(MY_CARD)
    assert page.get_attribute(":focus", "aria-label") == "2 of coins, takes nothing"
    page.keyboard.press("ArrowLeft")
    label = "knave of coins (8), takes ace of batons and 7 of swords"
    assert page.get_attribute(":focus", "aria-label") == label
    page.keyboard.press("h")
    wait_for_text(page, "#text", "champion would take")
    assert page.locator("#values button").count() == 3

    def press_enter():
        page.keyboard.press("Enter")
        if page.locator(".tray button").count():
            page.keyboard.press("Enter")

    record = play_to_the_end(page, served, press_enter, press_enter)
    assert record.players == ("You", "champion")
    assert page.inner_text(".sheet h2").startswith(f"{record.players[record.winner]} won")

    page.keyboard.press("Enter")
    page.wait_for_selector("button.mark")
    page.keyboard.press("Tab")
    number = int(re.search(r"move (\d+)", page.inner_text(":focus"))[1])
    page.keyboard.press("Enter")
    view = record.game(number - 1).view()
    assert (view.seat, cards_in(page, "#felt")) == (0, sorted(view.hand + view.table))
    better = page.locator(".card.better").evaluate_all("all => all.map(one => +one.dataset.card)")
    assert set(better) in [{move.card, *move.taken} for move in view.legal_moves]
    assert "Better: " in page.inner_text("#text")

    with page.expect_download() as download:
        page.press("#download", "Enter")
    assert list(records.read(download.value.path())) == [record]


def test_a_game_for_four_by_touch_on_a_phone(served, visit):
    page = visit(served, **PHONE)
    choose(page, game="Scopone", opponent="greedy", partner="heuristic")
    wait_for_text(page, "#chosen-rules", "your partner")
    page.select_option("#deck", "french")
    page.tap("#begin")
    page.get_by_role("button", name=re.compile("of (hearts|spades)")).first.wait_for()
    for box in (each.bounding_box() for each in page.locator(MY_CARD).all()):
        assert (box["width"] >= 44, box["y"] + box["height"] <= 640) == (True, True)
    page.check("#believing")
    page.wait_for_selector(".chances")
    assert page.locator(".chances").count() == 3
    page.uncheck("#believing")

    def tap():
        page.locator(MY_CARD).last.tap()
        if page.locator(".tray button").count():
            page.locator(".tray button").first.tap()

    record = play_to_the_end(page, served, tap, lambda: page.tap(SHEET_BUTTON))
    assert record.players == ("You", "greedy", "heuristic", "greedy")
    assert page.locator(".prime .card").count() == 8


def test_a_capture_is_picked_on_the_table(served, visit):
    game = set_up(served, TWO_WAYS)
    page = visit(served, game)
    card(page, "9b").click()
    page.keyboard.press("Escape")
    assert page.locator("#table [role=button]").count() == 0
    card(page, "7d").dblclick()
    offered = page.locator(".tray [data-move]").evaluate_all("all => all.map(b => b.dataset.move)")
    assert (offered, served.kept(game).moves) == (["7dx2c+5s", "7dx3c+4s"], ())
    card(page, "4s").click()
    wait_for_moves(page, 2)
    assert served.kept(game).moves[0] == Move.parse("7dx3c+4s")


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_a_scopa_is_celebrated_and_the_last_move_is_seen_again(served, visit, motion):
    page = visit(served, set_up(served, A_SWEEP), "quick", reduced_motion=motion)
    page.evaluate(WATCH_THE_MOTION)
    card(page, "10c").click()
    wait_for_text(page, "#text", "greedy laid")
    page.wait_for_selector(MY_CARD)
    seen, may_move = page.evaluate("seen"), motion != "reduce"
    assert (seen["cheers"][0], seen["moves"] > 0) == (["Scopa!", may_move], may_move)
    table = cards_in(page, "#table")
    assert page.evaluate("again.click(), table.children.length") == 0
    page.wait_for_selector(MY_CARD)
    assert cards_in(page, "#table") == table != []


def test_nothing_is_lost_by_a_double_click_a_reload_a_second_tab_or_a_restart(tmp_path, visit):
    with Served(tmp_path) as served:
        page = visit(served)
        choose(page, opponent="greedy")
        page.dblclick("#begin")
        game = game_of(page)
        card(page, "2d").dblclick()
        wait_for_text(page, "#text", "greedy")
        assert (len(served.ask("games")["games"]), served.ask(game)["at"]) == (1, 2)
        page.reload()
        card(page, "5b").wait_for()
        other = visit(served, game)
        card(other, "5b").click()
        wait_for_moves(page, 4)
    wait_for_text(page, "#alert", "does not answer")
    with Served(tmp_path, port=served.port) as served:
        page.wait_for_selector("#alert:empty", state="attached")
        served.play(game, turns=15)
        wait_for_moves(page, 34)
        page.click(MY_CARD)
        page.wait_for_selector(SHEET_BUTTON)
        page.reload()
        wait_for_text(page, ".sheet h2", "Round 1 is over")
        page.click(SHEET_BUTTON)
        page.wait_for_selector(MY_CARD)
        page.get_by_role("radio", name="Moves").check()
        page.locator("#moves button").last.click()
        assert (page.locator(MY_CARD).count(), page.text_content("#text")) == (0, "You laid 2")
        page.click("#rejoin")
        page.wait_for_selector(MY_CARD)
        page.click("#leave")
        page.get_by_role("button", name="Delete").click()
        wait_for_text(other, "#alert", "may have been deleted")


def test_agents_are_watched_with_open_hands_back_and_forth(served, visit):
    page = visit(served)
    choose(page, "Watch", game="Escoba", player="heuristic", opponent="random", target="One round")
    page.click("#begin")
    wait_for_text(page, "#status", "The game is over")
    record = served.kept(game_of(page))
    page.fill("#step", "7")
    for key, moves in (("#next", 8), ("#back", 7), ("#back", 6)):
        page.click(key)
        game = record.game(moves)
        assert cards_in(page, ".far") == list(game.view(1).hand)
        assert cards_in(page, "#table") == list(game.view().table)
    page.get_by_role("radio", name="Learn").check()
    page.select_option("#adviser", "ismcts")
    page.get_by_role("button", name="Review the game").click()
    wait_for_text(page, "#verdicts", "ismcts agrees with")


def test_a_file_of_records_is_stepped_through_and_its_names_stay_text(served, visit, tmp_path):
    record = Record.from_game(played("scopa_mini"), [MARKUP, "b"])
    records.write(tmp_path / "games.jsonl", [Record.from_game(played()), record])
    (tmp_path / "other.json").write_text(json.dumps({MARKUP: 1}))
    page = visit(served)
    choose(page, "Open a file")
    page.set_input_files("[name=file]", tmp_path / "other.json")
    wait_for_text(page, "#alert", "not a game record")
    page.set_input_files("[name=file]", tmp_path / "games.jsonl")
    page.select_option("[name=record]", "1")
    page.click("#begin")
    wait_for_text(page, ".near .name", MARKUP[:20])
    for view, _ in record.decisions():
        assert cards_in(page, ".moving") == list(view.hand)
        page.keyboard.press("ArrowRight")
    page.click("#leave")
    wait_for_text(page, "#games", MARKUP)
    assert page.locator("img[src=x]").count() == 0


def test_the_page_says_that_a_bot_thinks_and_stays_alive(tmp_path, visit):
    with Served(tmp_path, [waiting_bot(tmp_path)]) as served:
        page = visit(served, served.deal(opponent="slow"))
        card(page, "2d").click()
        wait_for_text(page, "#status", "slow is thinking")
        page.get_by_role("radio", name="Rules").check()
        assert "Settebello" in page.inner_text("#rules")
        (tmp_path / "go").touch()
        wait_for_text(page, "#status", "Your turn")


def test_a_bot_that_fails_is_named_with_its_reason(tmp_path, visit):
    with Served(tmp_path, [unruly("nonsense")]) as served:
        game = served.deal(opponent="nonsense")
        page = visit(served, game)
        page.select_option("#adviser", "greedy")
        served.play(game)
        wait_for_text(page, "#text", "Forfeited by nonsense")
        assert "<script>" in page.inner_text("#text")
        page.click("#uncover")
        wait_for_text(page, ".far:has([data-card])", "nonsense")
