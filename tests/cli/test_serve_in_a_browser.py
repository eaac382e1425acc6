"""The page of `scopa serve`, used as a person uses it."""

import json
import re
import shutil

import pytest

from scopa_env import records
from scopa_env.records import Record
from tests.support.arena import unruly
from tests.support.browser import (
    MY_CARD,
    SHEET_BUTTON,
    card,
    cards_in,
    choose,
    game_of,
    play_to_the_end,
    wait_for_moves,
    wait_for_text,
)
from tests.support.games import played, record_of_blunder
from tests.support.serving import Served, saved_files, unable_to_save, waiting_bot

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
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


def test_a_game_to_11_against_champion_by_the_keyboard_alone(served, visit, tmp_path):
    page = visit(served)
    wait_for_text(page, "#chosen-rules", "11 points or more")
    while page.evaluate("document.activeElement.id") != "begin":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector(MY_CARD)
    assert page.get_attribute(":focus", "aria-label") == "lay 2 of coins"
    page.keyboard.press("ArrowLeft")
    label = "take ace of batons + 7 of swords with knave of coins (8)"
    assert page.get_attribute(":focus", "aria-label") == label
    assert "Esc put back" in page.inner_text("#keys")
    page.keyboard.press("h")
    wait_for_text(page, "#text", "champion would take")
    assert page.locator("#values button").count() == 3
    page.select_option("#adviser", "ismcts")
    assert "would" not in page.inner_text("#text")
    assert page.locator("#values button, .advised").count() == 0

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

    page.route("**/hints/review", lambda _unanswered: None)
    page.select_option("#adviser", "greedy")
    assert page.locator(".verdict, .better, .cost, button.mark").count() == 0


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_a_scopa_is_celebrated_and_the_last_move_is_seen_again(served, visit, motion):
    game = served.resume(Record("scopa", record_of_blunder().decks, [], ["You", "greedy"]))
    page = visit(served, game, "quick", reduced_motion=motion)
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
        choose(page, opponent="greedy (easy)")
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
    choose(page, "Watch", game="Escoba", player="greedy (easy)", opponent="random (easiest)")
    choose(page, "Watch", target="One round")
    page.click("#begin")
    wait_for_text(page, "#status", "The game is over")
    record = served.saved(game_of(page))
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
    wait_for_text(page, ".near .name", MARKUP[:15])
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
        assert len(saved_files(served)) == 1


def test_an_adviser_that_fails_says_why_and_the_game_goes_on(tmp_path, visit):
    with Served(tmp_path, [unruly("exit")]) as served:
        served.play(game := served.deal(), turns=3)
        page = visit(served, game)
        page.wait_for_selector(MY_CARD)
        page.select_option("#adviser", "exit")
        page.click("#hint")
        page.get_by_role("button", name="Try again").wait_for()
        assert re.match("No answer from exit: .*status 3", page.inner_text("#text"))
        page.locator(f"{MY_CARD}:not([aria-label*=captures])").first.click()
        wait_for_moves(page, 8)


def test_pause_stays_pause_while_a_slow_agent_thinks(tmp_path, visit):
    with Served(tmp_path, [waiting_bot(tmp_path)]) as served:
        page = visit(served, served.deal(player="greedy", opponent="slow"))
        wait_for_text(page, "#status", "slow is thinking")
        page.get_by_role("button", name="Pause").click()
        (tmp_path / "go").touch()
        page.wait_for_selector("#next[aria-disabled=false]")
        assert (page.inner_text("#run"), page.input_value("#step")) == ("Play", "1")


def test_a_watched_game_outlives_a_restart_even_if_its_last_moves_were_not_saved(tmp_path, visit):
    bot = waiting_bot(tmp_path)
    with Served(tmp_path, [bot]) as served:
        page = visit(served, game := served.deal(player="random", opponent="slow"))
        wait_for_text(page, "#status", "slow is thinking")
        with unable_to_save(served, game):
            (tmp_path / "go").touch()
            wait_for_text(page, "#status", "The game is over")
            assert "cannot save the game" in page.text_content("#alert")
            served.close()
    (tmp_path / "go").unlink()
    with Served(tmp_path, [bot], port=served.port) as served:
        wait_for_text(page, "#status", "slow is thinking")
        assert page.locator("#moves button").count() == 1
        (tmp_path / "go").touch()
        wait_for_text(page, "#status", "The game is over")
        assert page.locator("#moves button").count() == len(served.ask(game)["frames"])


def test_a_hint_and_a_review_come_once_the_server_is_back(tmp_path, visit):
    with Served(tmp_path) as served:
        ended = served.deal(game="scopa_mini")
        served.play(ended)
        playing, reviewing = visit(served, served.deal()), visit(served, ended)
        for page, ready in ((playing, MY_CARD), (reviewing, SHEET_BUTTON)):
            page.wait_for_selector(ready)
    playing.click("#hint")
    reviewing.select_option("#adviser", "ismcts")
    wait_for_text(playing, "#alert", "does not answer")
    with Served(tmp_path, port=served.port):
        wait_for_text(playing, "#text", "champion would")
        wait_for_text(reviewing, "#verdicts", "ismcts agrees with")
        assert playing.text_content("#alert") == ""


def test_the_page_needs_the_token_once_and_takes_it_out_of_the_address(served, visit):
    served.deal()
    page = visit(served, link=served.address)
    wait_for_text(page, "#alert", "with its token")
    for link in (served.link(), served.address):
        page.goto(link)
        wait_for_text(page, "#games", "Continue")
        assert page.url == served.address


def test_the_lobby_keeps_what_was_picked_and_lists_every_game(served, visit):
    served.play(served.deal(game="scopa_d_assi"))
    (first,) = saved_files(served)
    for number in range(52):
        shutil.copy(first, served.folder / f"{number:016x}.jsonl")
    page = visit(served)
    page.get_by_role("button", name="Show older games (3 more)").click()
    page.locator("#games li", has_text="Scopa d'assi, 2 players").nth(52).wait_for()
    choose(page, seating="Three", target="One round", opponent="ismcts (hard)")
    assert "possible deals" in page.inner_text("#about")
    for game in ("Scopone", "Escoba", "Scopa d'assi"):
        choose(page, game=game)
    page.click("#begin")
    wait_for_text(page, "#title", "Scopa d'assi, 3 players, one round")


def test_the_table_says_why_the_dealer_swept_it(tmp_path, visit):
    with Served(tmp_path, seed=34) as served:
        page = visit(served, served.deal(game="escoba"))
        page.wait_for_selector(MY_CARD)
        assert "because it added up to 30" in page.inner_text("#text")
