"""The page of `scopa serve` at each size: reading it, and choosing a capture on it."""

import re

import pytest

from scopa_env import Move, Rules, records
from scopa_env.records import Record
from tests.support.browser import (
    MY_CARD,
    PHONE,
    SHEET_BUTTON,
    card,
    choose,
    layout_faults,
    play_to_the_end,
    wait_for_moves,
    wait_for_text,
)
from tests.support.games import played
from tests.support.serving import captures_by_card, with_a_choice
from tests.support.setups import deck_from

pytestmark = pytest.mark.slow

SIZES = [(375, 553), (390, 664), (844, 340), (1024, 700), (1280, 800)]
# The 7 of coins can take 3c + 4s or 2c + 5s, the 9 of batons has a choice too, and the 1 has none.
TWO_WAYS = Record("scopa", [deck_from("3c 4s 2c 5s 7d 9b 1b")], [], ["You", "greedy"])
TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def at_each_size(page):
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate(TWO_FRAMES)
        yield


def assert_it_fits(page):
    assert not [fault for _ in at_each_size(page) for fault in layout_faults(page)]


def offered(page):
    return page.locator(".tray :enabled").evaluate_all("all => all.map(one => one.dataset.move)")


def test_the_lobby_shows_its_button_and_the_way_to_the_rules(served, visit):
    page = visit(served, **PHONE)
    choose(page, game="Scopone")
    wait_for_text(page, "#rules-title", "How to play Scopone")
    for _ in at_each_size(page):
        assert not layout_faults(page)
        if page.is_visible("#to-rules"):
            page.tap("#to-rules")
        assert 0 < page.locator("#chosen-rules p").first.bounding_box()["y"] < 200
        page.evaluate("scrollTo(0, 0)")


@pytest.mark.parametrize(("variant", "captures"), [("escoba", 5), ("scopone", 3), ("escoba", 12)])
def test_every_capture_and_the_way_out_are_in_view(served, visit, variant, captures):
    record = with_a_choice(Rules.preset(variant, target=11), captures)
    view = record.game().view()
    ((held, _),) = captures_by_card(view).most_common(1)
    page = visit(served, served.resume(record), **PHONE)
    card(page, held).tap()
    assert set(offered(page)) == {str(move) for move in view.legal_moves if move.card == held}
    for _ in at_each_size(page):
        assert not layout_faults(page)
        assert page.get_by_role("button", name="Put it back").is_visible()
        assert page.is_visible("#table") or captures > 5


def test_too_many_captures_to_list_are_picked_up_from_the_table(served, visit):
    table = "1d 1c 1s 1b 2c 2s 2b 3c 3s 3b"
    rules = Rules(table_size=10, redeal="never")
    record = Record(rules, [deck_from(f"{table} 10d 9d 8d")], [], ["You", "greedy"])
    page = visit(served, game := served.resume(record), **PHONE)
    card(page, "10d").tap()
    assert (offered(page), layout_faults(page)) == ([], [])
    for name in ("3c", "3s", "3b", "1s"):
        card(page, name).tap()
    wait_for_moves(page, 2)
    assert served.saved(game).moves[0] == Move.parse("10dx3c+3s+3b+1s")


def test_a_choice_is_called_off_in_every_way_and_nothing_is_played(served, visit):
    page = visit(served, game := served.resume(TWO_WAYS), **PHONE)
    greyed = page.locator(".near .card:not([role])").first
    for call_off in (
        card(page, "7d").tap,
        greyed.tap,
        greyed.dblclick,
        lambda: greyed.evaluate("card => { card.click(); card.click() }"),
        lambda: page.touchscreen.tap(25, 400),
        page.get_by_role("button", name="Put it back").tap,
        lambda: page.keyboard.press("Escape"),
    ):
        card(page, "7d").click()
        assert offered(page) == ["7dx2c+5s", "7dx3c+4s"]
        call_off()
        wait_for_text(page, "#status", "Your turn")
        assert (page.locator(MY_CARD).count(), page.is_visible(".tray")) == (3, False)
    assert served.saved(game).moves == ()


def test_a_capture_is_made_once_all_its_cards_are_picked_up(served, visit):
    page = visit(served, game := served.resume(TWO_WAYS))
    card(page, "7d").dblclick()
    card(page, "4s").dblclick()
    assert (offered(page), served.saved(game).moves) == (["7dx3c+4s"], ())
    card(page, "3c").click()
    wait_for_moves(page, 2)
    assert served.saved(game).moves[0] == Move.parse("7dx3c+4s")


@pytest.mark.parametrize("key", ["Enter", "Space"])
def test_a_key_plays_nothing_while_it_is_held_or_the_focus_is_hidden(served, visit, key):
    page = visit(served, game := served.resume(TWO_WAYS))
    page.wait_for_selector(f"{MY_CARD}:focus")
    page.keyboard.press(key)
    page.keyboard.press("ArrowRight")
    for _ in range(4):
        page.keyboard.down(key)
    page.keyboard.up(key)
    assert offered(page) == ["7dx2c+5s", "7dx3c+4s"]
    page.keyboard.press("ArrowRight")
    page.keyboard.press(key)
    wait_for_moves(page, 2)
    assert served.saved(game).moves[0] == Move.parse("7dx3c+4s")


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_sheet_is_read_whole_and_a_held_key_does_not_skip_it(served, visit, players):
    rules = Rules(players=players, teams=False, target=11)
    record = Record.from_game(played(rules, 4, 36 - players), ["You", *["champion"] * 3][:players])
    page = visit(served, game := served.resume(record))
    page.wait_for_selector(f"{MY_CARD}:focus")
    assert_it_fits(page)
    page.keyboard.press("ArrowRight")
    page.keyboard.down("Enter")
    page.wait_for_selector(f"{SHEET_BUTTON}:focus")
    page.keyboard.down("Enter")
    assert_it_fits(page)
    primes = page.locator("tr", has_text="Primiera").locator(".amount").all_inner_texts()
    assert primes == [
        str(each or "none") for each in served.saved(game).game().rounds[0].score.primes
    ]


def test_a_sheet_says_why_the_last_card_made_no_scopa_and_why_a_tie_goes_on(served, visit):
    game = played(Rules(players=4, teams=False, target=2), 35, moves=32)
    page = visit(served, served.resume(Record.from_game(game, ["You", *["greedy"] * 3])))
    page.click(MY_CARD)
    page.wait_for_selector(SHEET_BUTTON)
    no_scopa, tie = page.locator(".notes p").all_inner_texts()
    assert ("the last card of the round" in no_scopa, "tied at 2" in tie) == (True, True)
    assert_it_fits(page)


def test_two_long_names_are_told_apart(served, visit):
    names = [f"runs/a-long-experiment/seed-{number}" for number in (1, 2)]
    record = records.dumps(Record.from_game(played(Rules(target=11), moves=40), names))
    page = visit(served, "games/" + served.ask("games", {"record": record})["id"])
    page.wait_for_selector(".near .card")
    assert [name[-6:] for name in page.locator(".name").all_inner_texts()] == ["seed-2", "seed-1"]
    assert_it_fits(page)


def test_a_name_stays_whole_beside_a_large_total(served, visit):
    game = played(Rules(players=4, target=31), 1, moves=5 * 36 + 3)
    assert min(game.totals) >= 10
    page = visit(served, served.resume(Record.from_game(game, ["You", *["champion"] * 3])))
    page.wait_for_selector(MY_CARD)
    assert_it_fits(page)


def test_a_game_for_four_by_touch_on_a_phone(served, visit):
    page = visit(served, **PHONE)
    choose(page, game="Scopone", opponent="greedy (easy)", partner="heuristic (medium)")
    page.tap("#more")
    page.select_option("#deck", "french")
    page.tap("#more")
    page.tap("#begin")
    page.get_by_role("button", name=re.compile("of (hearts|spades)")).first.wait_for()
    assert page.inner_text("#text") == "Dealer: Left. First to play: You."
    assert page.locator(".seat:has(.dealer:visible) .name").all_inner_texts() == ["Left"]
    assert_it_fits(page)
    page.set_viewport_size(PHONE["viewport"])
    page.get_by_role("radio", name="Rules").tap()
    assert page.locator("#rules p", has_text="your partner").is_visible()
    page.get_by_role("radio", name="Learn").tap()
    page.check("#believing")
    wait_for_text(page, "#belief", "every hidden card is as likely")
    assert page.locator(".chances caption").all_inner_texts() == ["Right", "Partner", "Left"]
    page.uncheck("#believing")
    page.select_option("#adviser", "ismcts")
    page.tap("#close")

    def tap():
        page.locator(MY_CARD).last.tap()
        if page.locator(".tray button").count():
            page.locator(".tray button").first.tap()

    record = play_to_the_end(page, served, tap, lambda: page.tap(SHEET_BUTTON))
    assert record.players == ("You", "greedy", "heuristic", "greedy")
    assert page.locator(".prime .chip:visible").count() == 8
