"""The games of `scopa serve`, over HTTP. test_serve_in_a_browser.py has the page."""

import errno
import json
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from scopa_agents.external.process import tracker
from scopa_agents.viewer.frames import FrameBuilder
from scopa_cli.session import Session, seat_names, short_names
from scopa_cli.web import games as live_games
from scopa_cli.web import storage
from scopa_env import PRESETS, Card, Game, Rules, records
from scopa_env.records import Record
from scopa_env.rulebook import rulebook
from tests.support.arena import ENVIRONMENT, unruly
from tests.support.games import played, record_of_blunder
from tests.support.serving import Served, patiently, saved_files, waiting_bot
from tests.support.terminal import run_scopa

DATA = Path(__file__).parents[1] / "data"


def test_a_whole_game_is_played_scored_and_downloaded(served):
    game = served.deal(game="scopa_a_coppie", partner="random", target=11)
    end = served.play(game)[-1]
    (record,) = served.download(f"{game}/record")
    assert record.finished
    assert record.players == ("You", "greedy", "random", "greedy")
    assert served.download("records") == [record]
    rounds = record.game().rounds
    sheets = [frame["score"] for frame in end["frames"] if "score" in frame]
    assert [tuple(sheet["points"]) for sheet in sheets] == [each.score.points for each in rounds]
    for sheet, each in zip(sheets, rounds, strict=True):
        sums = (sum(value for _, value in prime["terms"]) or None for prime in sheet["primes"])
        assert tuple(sums) == each.score.primes
    cheers = [frame for frame in end["frames"] if frame.get("cheer")]
    assert len(cheers) == sum(sum(each.score.scope) for each in rounds) > 0
    assert " won, " in end["frames"][-1]["text"][0]


def test_every_preset_is_offered_for_each_number_of_players_that_it_allows(served):
    lobby = served.ask("lobby")
    seatings = {game["name"]: game["seatings"] for game in lobby["games"]}
    assert tuple(seatings) == PRESETS
    assert [each["players"] for each in seatings["escoba"]] == [2, 3, 4, 4]
    assert [each["players"] for each in seatings["scopone"]] == [4, 4]
    assert (lobby["agents"][0]["title"], lobby["targets"]) == ("champion (hardest)", [11, 21])
    for name, allowed in seatings.items():
        game = served.deal(game=name, player="random", target=None, **allowed[-1])
        state, record = served.settled(game), served.saved(game)
        assert (record.finished, record.rules.players) == (True, allowed[-1]["players"])
        assert not re.search("_|house", state["title"] + served.ask("games")["games"][0]["rules"])
        for frame, following in zip(state["frames"], state["frames"][1:], strict=False):
            taken = frame.get("capture", {}).get("cards", [])
            table = {*frame["table"], *([] if taken else [frame["card"]])} - set(taken)
            assert set(following["table"]) == table


def test_a_seed_deals_the_game_of_scopa_play(served):
    dealt = Session.deal(Rules(), [None, "greedy"], "You", seed=3).record()
    assert served.saved(served.deal()) == dealt
    assert served.saved(served.deal()).decks != dealt.decks


def test_the_dealers_opening_sweep_is_shown_and_scored(tmp_path):
    with Served(tmp_path, seed=34) as served:
        states = served.play(served.deal(game="escoba", target=None))
    (opening,) = states[0]["frames"]
    assert sum(Card(card).rank for card in opening["table"]) == 30
    assert (opening["text"][:2], opening["cheer"]) == (["greedy", " dealt "], "Two scope!")
    assert [side["pile"] for side in opening["sides"]] == [0, 0]
    assert (states[0]["now"]["table"], states[0]["now"]["sides"][1]["scope"]) == ([], 2)
    sheet = states[-1]["frames"][-1]["score"]
    assert {line["category"]: line["points"] for line in sheet["lines"]}["Opening sweep"] == [0, 2]
    sevens = [card for prime in sheet["primes"] for card, _ in prime["terms"]]
    assert sorted(sevens) == [6, 16, 26, 36]
    assert "because it added up to 30" in opening["note"] == sheet["notes"][0]


def test_each_rule_changes_the_rules_text():
    base = {"players": 4, "ace_takes_all": True}
    changes = {
        "players": 3,
        "hand_size": 9,
        "table_size": 0,
        "redeal": "never",
        "capture": "fifteen",
        "target": 21,
        "suits": 2,
        "ranks": 7,
    }
    for name in Rules.__dataclass_fields__:
        fields = base | {"hand_size": 1} | ({"capture": "fifteen"} if "opening" in name else {})
        before = Rules(**fields)
        after = Rules(**fields | {name: changes.get(name, not getattr(before, name))})
        assert rulebook(before) != rulebook(after), name
    assert "1 point for the 5 of coins" in str(rulebook(Rules.preset("scopa_mini")))


def test_what_is_sent_depends_on_no_hidden_card_and_no_seed(served):
    """Two games that differ only in what the person cannot see give the same answers."""
    game = served.deal(game="scopa_a_coppie")
    served.play(game, turns=1)
    record = served.saved(game)
    unseen = record.game().view(0).unseen
    swapped = dict(zip(unseen, reversed(unseen), strict=True))
    deck = [swapped.get(card, card) for card in record.decks[0]]
    twin = Record(record.rules, [deck], record.moves, record.players, seed=99)
    assert twin.game().view(1).hand != record.game().view(1).hand
    specs = (None, "greedy", "greedy", "greedy")
    other = "games/" + served.registry.store.add(storage.SavedGame(twin, specs, seed=3))
    assert served.ask(other) == served.ask(game)
    for kind in ("hint", "belief"):
        assert served.hint(other, kind, "ismcts") == served.hint(game, kind, "ismcts")
    assert "once the game is over" in served.ask(f"{game}/record", status=409)
    review = {"adviser": "greedy", "at": 4}
    assert "once it is over" in served.ask(f"{game}/hints/review", review, status=409)
    assert served.download("records") == []
    assert str(record.seed) not in json.dumps([served.ask("games"), served.ask(game)])


def test_a_move_sent_twice_is_made_once(served):
    game = served.deal()
    move = {"at": 0, "move": served.ask(game)["moves"][0]["name"]}
    served.ask(f"{game}/move", move)
    assert "another tab" in served.ask(f"{game}/move", move, status=409)
    assert served.settled(game)["at"] == 2
    assert "not in the hand" in served.ask(f"{game}/move", move | {"at": 2}, status=400)


def test_the_server_answers_while_a_bot_thinks(tmp_path):
    with Served(tmp_path, [waiting_bot(tmp_path)]) as served:
        game = served.deal(opponent="slow")
        served.ask(f"{game}/move", {"at": 0, "move": "2d"})
        assert (served.ask(game)["isThinking"], served.ask(game)["moves"]) == (True, [])
        assert "not your turn" in served.ask(f"{game}/move", {"at": 1, "move": "5b"}, status=409)
        assert served.play(served.deal(), turns=1)[-1]["at"] == 2
        (tmp_path / "go").touch()
        assert served.settled(game)["at"] == 2


@pytest.mark.parametrize(("habit", "reason"), [("exit", "status 3"), ("illegal", "cannot play")])
def test_a_bot_that_fails_ends_the_game_with_its_reason(tmp_path, habit, reason):
    with Served(tmp_path, [unruly(habit)]) as served:
        game = served.deal(opponent=habit)
        end = served.play(game)[-1]
        (record,) = served.download(f"{game}/record")
    assert (end["isOver"], record.winner) == (True, 0)
    assert re.match(f"Forfeited by {habit}: .*{reason}", end["now"]["text"][0])


def test_a_bot_that_the_machine_cannot_start_is_tried_again(tmp_path, monkeypatch):
    def fail(*_arguments):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(live_games, "_WAIT_FOR_THE_MACHINE", 0.01)
    with Served(tmp_path, [unruly("behave")]) as served:
        game = served.deal(opponent="behave")
        with monkeypatch.context() as short_of_files:
            short_of_files.setattr(tracker, "start", fail)
            served.ask(f"{game}/move", {"at": 0, "move": "2d"})
            assert "ran out of open files" in patiently(lambda: served.ask(game)["trouble"])
        state = served.settled(game)
        assert (state["at"], state["trouble"]) == (2, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_records_is_opened_with_all_hands(served, encoding):
    games = [Record.from_game(played(), ["Niccolò", "exec:touch ran"]), record_of_blunder()]
    text = "\r\n".join(map(records.dumps, games)).replace("\\u00f2", "ò")
    found = served.ask("files", text.encode(encoding))
    assert [records.loads(each["record"]) for each in found["games"]] == games
    state = served.ask("games/" + served.ask("games", found["games"][1])["id"])
    assert (state["isOver"], state["isThinking"], state["moves"]) == (True, False, [])
    assert None not in state["frames"][0]["hands"][1]


def test_a_bad_line_of_a_file_is_named(served):
    line = records.dumps(record_of_blunder())
    for ending, cause in (("[]\n", "must be a JSON object"), (line[:50], "cut off")):
        found = served.ask("files", f"{line}\n{ending}".encode())
        assert len(found["games"]) == 1
        assert re.match(f"line 2: .*{cause}", found["note"])
    assert "line 1: not JSON" in served.ask("files", b"a,b\n1,2\n", status=400)
    assert "no games" in served.ask("files", b"", status=400)


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"opponent": "exec:touch ran"}, "unknown agent"),
        ({"partner": "bot.py:Bot", "players": 4}, "unknown agent"),
        ({"player": "ismcts:iterations=4000000"}, "unknown agent"),
        ({"opponent": ["greedy"]}, "unknown agent"),
        ({"game": {}}, "unknown game"),
        ({"players": 5}, "from 2 to 4"),
        ({"target": "11"}, "must be an integer"),
        ({"record": 7}, "must be text"),
    ],
)
def test_the_page_can_choose_only_from_the_lobby(served, choice, cause):
    assert cause in served.ask("games", choice, status=400)
    assert not saved_files(served)


def test_an_adviser_is_chosen_from_the_lobby_too(served):
    body = {"adviser": "exec:touch ran", "at": 0}
    assert "unknown agent" in served.ask(f"{served.deal()}/hints/hint", body, status=400)


def test_only_our_own_page_is_answered(served):
    own = f"localhost:{served.port}"
    choice = {"opponent": "greedy"}
    for headers, status in [
        ({"Host": f"scopa.example:{served.port}"}, 400),
        ({"Host": "localhost.example"}, 400),
        ({"Host": "scopa.example", "Origin": "http://scopa.example"}, 400),
        ({"Origin": "http://scopa.example"}, 403),
        ({"Origin": "http://localhost"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
    ]:
        assert served.send("POST", "/api/games", choice, **headers)[0] == status, headers
        assert served.send("GET", "/api/games", **headers)[0] == status, headers
    assert served.send("POST", "/api/games", "{}", Content_Type="text/plain")[0] == 415
    assert not saved_files(served)
    assert served.send("POST", "/api/games", choice, Host=own, Origin=f"http://{own}")[0] == 200
    assert "frame-ancestors 'none'" in served.send("GET", "/")[2]["Content-Security-Policy"]


def test_requests_that_are_too_large_or_make_no_sense_are_refused(served):
    as_json = {"Content_Type": "application/json"}
    for path, length in (("/api/games", 64_001), ("/api/files", 4_000_001)):
        assert served.send("POST", path, b"", Content_Length=str(length))[0] == 413
    assert served.send("POST", "/api/files", iter([]))[0] == 411
    for body in ("[" * 60_000, "[]", "{", "9" * 60_000):
        assert served.send("POST", "/api/games", body, **as_json)[0] == 400
    for path in ("/api/games/..", "/static/..%2Fstore.py", "/static/viewer.html"):
        assert served.send("GET", path)[0] == 404


@pytest.mark.filterwarnings("ignore:.*was trained for")
def test_the_lobby_opens_on_a_named_run_and_on_house_rules(tmp_path):
    run = f"mine={DATA / 'run-v1'}"
    with Served(tmp_path, [run], Rules(napola=True, re_bello=True)) as served:
        lobby = served.ask("lobby")
        assert [agent["name"] for agent in lobby["agents"][:2]] == ["mine", "champion"]
        game = served.deal(opponent="mine", **lobby["first"])
        assert served.saved(game).rules == Rules(napola=True, re_bello=True, target=11)
        assert served.play(game, turns=1)[-1]["at"] == 2
        three = {"opponent": "mine", "players": 3}
        assert "trained for 2 players" in served.ask("games", three, status=400)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gredy"], "did you mean 'greedy'"),
        (["missing.py:Bot"], "there is no bot file"),
        (["a=greedy", "a=random"], "two agents are named 'a'"),
        (["--games", __file__], "cannot keep games in"),
        ([], "is in use: choose another with --port"),
    ],
)
def test_a_mistake_on_the_command_line_is_one_line(served, monkeypatch, capsys, arguments, cause):
    command = ["serve", "--no-browser", "--port", served.port, "--games", served.folder, *arguments]
    (line,) = run_scopa(monkeypatch, capsys, command, status=2).splitlines()
    assert cause in line


def test_nothing_of_the_persons_is_served_without_the_token(served):
    game = served.deal()
    requests = [("GET", "games"), ("GET", "lobby"), ("GET", "records"), ("GET", game)]
    requests += [("DELETE", game), ("POST", "games"), ("POST", f"{game}/give-up")]
    for (method, path), token in product(requests, ("", served.token[:-1], "\xe9")):
        status, text, _ = served.send(method, f"/api/{path}", {}, Authorization=f"Bearer {token}")
        assert (status, "with its token" in text) == (403, True)
    assert (len(saved_files(served)), served.ask(game)["isOver"]) == (1, False)
    assert served.token not in served.send("GET", "/", Authorization="")[1]
    assert served.send("GET", f"/api/records?token={served.token}", Authorization="")[0] == 200


def test_the_address_that_the_browser_is_started_with_works_once(served):
    launch = f"/?launch={served.access.launch_code}"
    first, second = (served.send("GET", launch, Authorization="")[2] for _ in range(2))
    assert (first["Location"], second["Location"]) == (f"/?token={served.token}", None)


@pytest.mark.skipif(sys.platform == "win32", reason="a file's mode is POSIX's")
def test_the_token_lasts_only_while_it_is_private(tmp_path):
    first, again = (storage.GameStore(tmp_path / "games").token for _ in range(2))
    assert (first, (tmp_path / "games").stat().st_mode & 0o77) == (again, 0)
    (tmp_path / "games/.token").chmod(0o644)
    assert storage.GameStore(tmp_path / "games").token != first
    assert (tmp_path / "games/.token").stat().st_mode & 0o77 == 0


def test_all_hands_are_shown_only_after_the_game_and_nothing_is_added(served):
    game = served.deal(target=None)
    assert "once the game is over" in served.ask(f"{game}?open", status=409)
    hidden, shown = served.play(game)[-1], served.ask(f"{game}?open")
    assert [None in state["frames"][0]["hands"][1] for state in (hidden, shown)] == [True, False]
    opened = {"record": records.dumps(record_of_blunder())}
    assert served.ask("games", opened) == served.ask("games", opened)
    assert served.ask("games")["total"] == 2


def test_what_a_newcomer_would_wonder_at_is_explained():
    seen = set()
    for seed in range(40):
        record = Record.from_game(played(Rules.preset("asso_pigliatutto", target=3), seed))
        builder = FrameBuilder(record.game(0), ["a", "b"])
        for move in record.moves:
            builder.play(move)
        for frame in builder.frames:
            assert frame["dealer"] == frame["round"] % 2
            if "card" in frame:
                clears = 0 < len(frame["table"]) == len(frame.get("capture", {}).get("cards", ()))
                assert bool(frame["note"]) == (clears and not frame["cheer"])
                seen.add(frame["note"])
            elif "score" in frame:
                goes_on = max(side["total"] for side in frame["sides"]) >= 3
                goes_on &= frame is not builder.frames[-1]
                assert ("tied at" in str(frame["score"]["notes"])) == goes_on
                seen.update(frame["score"]["notes"])
    assert builder.frames[0]["opening"] == "Dealer: b. First to play: a."
    assert all(words in str(seen) for words in ("the last card", "the ace's", "tied at"))


@pytest.mark.parametrize(
    "pattern",
    [
        "runs/a-long-experiment/seed-{}",
        "runs/a-long-experiment/{}/checkpoints/best",
        "{}" + "x" * 40,
        "runs/a-long-experiment/rate-{1}/with-the-default-network/seed-{2}/best",
    ],
)
def test_long_names_stay_apart(pattern):
    names = [pattern.format(number, at // 2, at % 2) for at, number in enumerate((1, 2, 10, 11))]
    assert len(set(short_names(names))) == 4
    labels = FrameBuilder(Game("scopone"), seat_names(names)).seating()["labels"]
    assert len(set(labels)) == 4
    assert max(map(len, labels)) <= 16


@pytest.mark.slow
def test_all_that_a_game_needs_is_compiled_in_the_lobby(tmp_path):
    """In a process of its own, where nothing has been loaded yet."""
    command = [sys.executable, "-m", "tests.support.serving", tmp_path]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, check=False)
    assert done.stdout.strip() == b"[]", done.stderr
