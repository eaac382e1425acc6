import csv
import json
import re
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest

from scopa_agents import arena
from scopa_agents.arena.reports import as_text
from scopa_agents.arena.results import plain
from scopa_agents.viewer.formatting import without_folders
from scopa_agents.viewer.page import label_of, render_viewer, write_viewer
from scopa_env import Game, Rules, ScopaError, records
from scopa_env.drawing import save_gif
from scopa_env.records import Record
from tests.support.arena import unruly
from tests.support.browser import cards_in, chromium
from tests.support.games import played

MARKUP = "</script><img src=x onerror=\"document.title='hacked'\">{{7*7}}"
FORMULA = "=1+1;@SUM(A1)"


@pytest.fixture(scope="module")
def tournament(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tournament")
    agents = {
        MARKUP: "greedy",
        FORMULA: "random",
        "Niccolò": unruly("nonsense", 7),
        "gone": unruly("future"),
    }
    settings = {"workers": 1, "out": folder, "withdraw_after": 0, "fresh_decks": False}
    return folder, arena.tournament(agents, deals=12, seed=1, **settings)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_json_and_csv_hold_the_result(tournament):
    folder, result = tournament
    assert json.loads((folder / "results.json").read_text()) == plain(result)
    for row, standing in zip(read_csv(folder / "standings.csv"), result.standings, strict=True):
        assert row["name"] == as_text(standing.name)
        assert float(row["rating_interval_low"]) == standing.rating_interval[0]
        assert float(row["points_scope"]) == standing.points["scope"]
    margins = [float(row["margin"]) for row in read_csv(folder / "pairings.csv")]
    assert margins == [each.margin for each in result.pairings]
    assert len(read_csv(folder / "forfeits.csv")) == len(result.forfeits) > 0


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("Niccolò + b", "Niccolò + b"),
        (FORMULA, "'=1+1;'@SUM(A1)"),
        (" +1", "' +1"),
        ("-bot", "'-bot"),
        ("\t=1\r\n=2", r"\t=1\r\n=2"),
    ],
)
def test_no_cell_is_a_formula(text, cell):
    assert as_text(text) == cell


def test_the_page_holds_no_markup_but_its_own(tournament):
    page = (tournament[0] / "report.html").read_text(encoding="utf-8")
    assert page.count("<script") == page.count("</script>") == 2
    assert "<img" not in page
    assert "<b>misbehave" not in page


def test_forfeits_are_counted_by_cause_and_score_no_points(tmp_path):
    agents = [unruly("illegal", 3, name="a"), "greedy"]
    settings = {"workers": 1, "out": tmp_path, "record": True, "withdraw_after": 0}
    result = arena.tournament(agents, None, 10, 1, **settings)
    greedy, bot = result.standings
    games = [each for each in records.read(tmp_path / "games.jsonl") if not each.forfeit]
    scope = [each.game().rounds[0].score.scope[each.players.index("greedy")] for each in games]
    assert greedy.points["scope"] == pytest.approx(sum(scope) / len(scope), abs=0.1)
    assert bot.forfeits_by_cause["illegal"] == bot.forfeits == 20 - len(games) > 0
    assert read_csv(tmp_path / "standings.csv")[1]["forfeits_by_cause_illegal"] == str(bot.forfeits)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"Its forfeits by cause: an illegal move ({bot.forfeits})." in page


def test_the_page_has_its_date_and_says_whether_it_is_finished(tmp_path, monkeypatch):
    def stop(progress):
        if progress.played > 5:
            raise KeyboardInterrupt

    def heading(deals, **settings):
        with suppress(KeyboardInterrupt):
            arena.tournament(["greedy", "random"], None, deals, workers=1, out=tmp_path, **settings)
        page = (tmp_path / "report.html").read_text("utf-8")
        return re.search(r"<b>(\w+)\.</b> Written on ([\d-]+)", page).groups()

    monkeypatch.setattr("scopa_agents.arena.scheduler.PROGRESS_EVERY_SECONDS", -1)
    began = date.today()
    states, days = zip(heading(2), heading(500, progress=stop), heading(500), strict=True)
    assert states == ("Finished", "Unfinished", "Finished")
    assert all(began <= date.fromisoformat(day) <= date.today() for day in days)


def test_each_game_of_the_page_has_the_number_that_replay_takes(tournament):
    page = (tournament[0] / "report.html").read_text(encoding="utf-8")
    shown = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])["games"]
    files = {each["file"] for each in shown}
    kept = {name: list(records.read(tournament[0] / name)) for name in files}
    assert files == {"forfeits.jsonl", "samples.jsonl"}
    assert len({each["address"] for each in shown}) == len(shown)
    for game in shown:
        assert game["label"] == label_of(kept[game["file"]][game["number"] - 1])


def test_notes_must_fit_their_game():
    with pytest.raises(ScopaError, match="36 moves, but 1 notes"):
        render_viewer([Record.from_game(played())], [["only one"]])


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a file, and afterwards sees that it asked for nothing else and raised no error."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda sent: sent.is_navigation_request() or trouble.append(sent.url))
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert not trouble


@pytest.mark.slow
def test_the_report_in_a_browser(tournament, visit):
    from playwright.sync_api import expect

    folder, result = tournament
    page = visit(folder / "report.html")
    assert page.title() == "Scopa tournament"
    names = page.locator("#ratings .name").all_text_contents()
    assert names == [each.name for each in result.standings]
    points, bars = (page.locator(f"#ratings .{part}").all() for part in ("point", "whisker"))
    places = [point.bounding_box()["x"] for point in points]
    assert places == sorted(places, reverse=True)
    for place, bar in zip(places, (each.bounding_box() for each in bars), strict=True):
        assert bar["x"] < place < bar["x"] + bar["width"]

    cells = page.locator("#cross-table td")
    bracketed = set()
    for each in result.pairings:
        cell = cells.nth(3 * names.index(each.first) + names.index(each.second))
        is_unclear = each.interval[0] <= 0 <= each.interval[1]
        assert cell.inner_text().startswith(f"{'(' * is_unclear}{each.margin:+.2f}")
        bracketed.add(is_unclear)
    assert bracketed == {True, False}
    colours = cells.evaluate_all("all => all.map(each => getComputedStyle(each).backgroundColor)")
    assert len(set(colours)) == 7
    assert page.locator("#categories .stack i").count() == 3 * 5
    assert "speaks protocol 2" in page.inner_text("#withdrawn")

    page.get_by_role("link", name="Show").first.click()
    expect(page.locator("#status")).to_contain_text("scopa replay forfeits.jsonl --game 1")
    assert page.text_content("#text") == f"Forfeited by Niccolò: {result.forfeits[0].reason}"
    page.click("#back")
    shown = page.text_content("#status"), page.text_content("#text")
    page.select_option("#game", index=0)
    assert page.text_content("#status") != shown[0]
    for step in (page.go_back, page.reload):
        step()
        expect(page.locator("#status")).to_have_text(shown[0])
        assert page.text_content("#text") == shown[1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["match", "tournament"])
def test_on_a_phone_whole_names_and_all_categories_are_in_view(kind, visit, tmp_path):
    names = [f"Maria_Alessandra_Della_Rovere_assignsubmission_file_{n}" for n in (101, 102)]
    agents, rules = [f"{names[0]}=greedy", f"{names[1]}=random"], Rules(napola=True, re_bello=True)
    if kind == "match":
        arena.match(*agents, rules, 5, out=tmp_path)
    else:
        arena.tournament(agents, rules, 5, out=tmp_path, workers=1)
    page = visit(tmp_path / "report.html")
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    text = page.inner_text("#categories")
    assert all(word in text for word in (*names, "Scope", "Napola", "Re bello", "Primiera"))
    fits = """all => all.filter(each => each.offsetWidth).every(each =>
        each.getBoundingClientRect().right <= 390 && each.scrollWidth <= each.clientWidth + 1)"""
    assert page.locator(":is(#categories, #ratings, #result) :is(th, td)").evaluate_all(fits)


@pytest.mark.slow
def test_the_viewer_steps_through_a_game_card_by_card(visit, tmp_path):
    record = Record.from_game(played("hoyles"), [MARKUP, "b"])
    notes = [f"{MARKUP} {number}" for number in range(len(record.moves))]
    games = [Record.from_game(played("scopone", moves=3)), record]
    write_viewer(tmp_path / "games.html", games, [None, notes], title=MARKUP)
    page = visit(tmp_path / "games.html")
    assert len(cards_in(page, ".seat")) == 40
    page.select_option("#game", "1")
    for (view, move), note in zip(record.decisions(), notes[:36], strict=False):
        assert cards_in(page, "#table") == list(view.table)
        assert cards_in(page, ".moving") == list(view.hand)
        marked = page.locator(".marked").evaluate_all("all => all.map(each => each.dataset.card)")
        assert set(map(int, marked)) == {move.card, *move.taken}
        assert page.text_content("#note") == note
        page.keyboard.press("ArrowRight")
    assert "captured last, and took the rest" in page.text_content("#text")
    page.click("#next")
    points = page.locator(".sheet .sum").first.locator("td").all_text_contents()
    assert points == list(map(str, record.game().rounds[0].score.points))
    page.click("#back", click_count=2)
    assert page.text_content("#note") == notes[35]
    assert page.locator("img").first.evaluate(
        "image => image.decode().then(() => image.naturalWidth)"
    )
    page.click("#last")
    assert page.text_content("#text").startswith(f"{record.players[record.winner]} won, ")
    assert page.title() == MARKUP


@pytest.mark.parametrize("trust", [False, True])
def test_the_page_does_not_name_the_organiser_s_folders(trust, tmp_path, monkeypatch):
    home = tmp_path / "Anna Rossi"
    for name, code in {
        "crashes": "class Bot:\n    def act(self, view):\n        raise OSError(__file__)\n",
        "unready": "import json\njson.loads(__file__)\n",
    }.items():
        (home / name).mkdir(parents=True)
        (home / name / "bot.py").write_text(code)
    monkeypatch.chdir(home)
    result = arena.tournament(
        ["*/bot.py", "greedy"], deals=2, workers=1, trust=trust, out="results"
    )
    assert f"OSError: {home / 'crashes' / 'bot.py'}" in result.forfeits[0].output
    page = (home / "results" / "report.html").read_text("utf-8")
    assert "…/bot.py" in page
    assert "Rossi" not in page
    assert str(Path(json.__file__).parent) not in page


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/Anna D\'Amico/bot.py", line 4', 'File "…/bot.py", line 4'),
        (r"cannot open 'C:\\Program Files (x86)\\a\\w.pt'", "cannot open '…/w.pt'"),
        (r"\\server\class\bot.py and /srv/b.py", "…/bot.py and …/b.py"),
        ("at file:///home/anna/bot.js:3:9", "at file:…/bot.js:3:9"),
        (r"a / b / c, 1/2/3, ./a/b.py, '\x1b\x00', https://example.org/a/b", None),
    ],
)
def test_only_absolute_paths_lose_their_folders(text, expected):
    assert without_folders(text) == (expected or text)


def test_a_page_or_a_gif_replaces_only_its_own_kind(tmp_path):
    record, page, gif = Record.from_game(Game(seed=1)), tmp_path / "page", tmp_path / "gif"
    for _ in range(2):
        write_viewer(page, [record])
        save_gif(record, gif)
    before = page.read_bytes(), gif.read_bytes()
    with pytest.raises(ScopaError, match="is not a page"):
        write_viewer(gif, [record])
    with pytest.raises(ScopaError, match="is not a GIF"):
        save_gif(record, page)
    assert (page.read_bytes(), gif.read_bytes()) == before


def test_a_bot_s_folder_is_told_from_a_run(tmp_path):
    (tmp_path / "bot.py").touch()
    with pytest.raises(ScopaError, match=r"name its file, such as .*bot\.py"):
        arena.match(tmp_path, "greedy")
