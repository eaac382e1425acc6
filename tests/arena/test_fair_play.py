"""What a bot cannot gain from: giving up, remembering decks, and starting again."""

import json

import numpy as np
import pytest

from scopa_agents import arena
from scopa_agents.arena import tally
from scopa_env import Rules, ScopaError, records
from scopa_env.scoring import widest_margin
from tests.support.arena import PYTHON, needs_posix, program, unruly, write_files

QUITTER = """
import json, sys
for message in map(json.loads, sys.stdin):
    answer = {"protocol": 1, "ready": True}
    if view := message.get("view"):
        lead = len(view["piles"][view["side"]]) * len(view["piles"]) - sum(map(len, view["piles"]))
        is_lost = view["stock"] == 0 and (-lead if view["rules"]["misere"] else lead) < -8
        is_lost &= "quit" in sys.argv
        answer = {"error": "enough"} if is_lost else {"move": view["legal_moves"][0]}
    print(json.dumps(answer), flush=True)
"""


def play(agents, rules=None, deals=12, **settings):
    return arena.tournament(agents, rules, deals, 1, workers=1, withdraw_after=0, **settings)


@pytest.mark.parametrize(
    "rules", [Rules(), Rules(misere=True), Rules(players=3), Rules(target=5)], ids=repr
)
def test_giving_up_when_behind_improves_no_figure(rules, tmp_path):
    (tmp_path / "bot.py").write_text(QUITTER)
    figures = []
    for habit in ("stay", "quit"):
        spec = f"a=exec:{PYTHON} -S {tmp_path}/bot.py {habit}"
        result = play([spec, "b=greedy"], rules, deals=6, fresh_decks=False)
        bot, other = sorted(result.standings, key=lambda each: each.name)
        figures.append([bot.margin, *bot.interval, bot.rating, bot.win_rate, -other.margin])
    assert bot.forfeits
    assert (np.array(figures[1]) <= figures[0]).all()
    assert figures[1][0] < figures[0][0]


def test_one_forfeit_cannot_blur_a_defeat_into_doubt():
    leads, games = np.array([-2, 0, 0, 0, 0, 0, 0, 0] * 12 + [-24]), tally.Tally(2)
    figures, is_clean = np.zeros((7, len(leads)), int), leads > -24
    figures[[tally._LEAD, tally._CLEAN_LEAD]] = leads, leads * is_clean
    figures[tally._GAMES], figures[tally._CLEAN_GAMES] = 2, 2 * is_clean
    games.add(figures)
    assert games.interval[1] < 0 < games.margin.interval[1]


def test_a_group_does_not_gain_by_losing_its_weakest_run():
    agents = ["a=greedy", "b=greedy", unruly("future", name="c"), "d=random", "e=random"]
    result = play(agents, groups={"x": list("abc"), "y": list("de")})
    assert not result.groups
    assert "The group x has lost a run, and is compared with no other." in result.notes


@pytest.mark.parametrize(
    ("rules", "widest"),
    [(Rules(), 24), (Rules(target=11), 34), (Rules(napola=True, re_bello=True, target=100), 134)],
)
def test_no_game_is_lost_by_more_than_a_forfeit(rules, widest):
    assert widest_margin(rules) == widest
    assert np.abs(arena.match("greedy", "random", rules, 500, 1).margins).max() < widest


@pytest.mark.parametrize("rules", [Rules(target=5), Rules(players=3)], ids=repr)
def test_with_fresh_decks_no_deck_is_dealt_twice(rules, tmp_path):
    agents = ["greedy", "random", "heuristic"]
    result = play(agents, rules, out=tmp_path, record=True, fresh_decks=True)
    arena.match(*agents[:2], rules, 12, 1, record=tmp_path / "games.jsonl", fresh_decks=True)
    games = list(records.read(tmp_path / "games.jsonl"))
    decks = [deck for game in games for deck in game.decks]
    assert len(set(decks)) == len(decks) >= len(games) > result.games
    assert result.fresh_decks
    assert result == play(agents[::-1], rules, fresh_decks=True)
    with pytest.raises(ScopaError, match="fresh_decks=True, not False"):
        play(agents, rules, out=tmp_path, fresh_decks=False)


def remembering(folder):
    """A bot that fails when it knows the opening table. So does one game in 90,000 by chance."""
    knows = """
        played = {each.partition("x")[0] for _, each in view["history"]}
        if len(played) < len(view["hand_counts"]):
            opening = frozenset(view["table"] + sum(view["piles"], [])) - played
            assert opening not in seen, "it knew the deck"
            seen.add(opening)
    """
    (folder / "bot.py").write_text(program("seen = set()", knows))
    return f"a=exec:{PYTHON} -S {folder}/bot.py"


def test_a_tournament_with_an_outside_bot_deals_fresh_decks_unless_asked_not_to(tmp_path):
    agents = [remembering(tmp_path), "greedy", "random"]
    fresh, paired = play(agents, deals=3), play(agents, deals=3, fresh_decks=False)
    assert (fresh.fresh_decks, fresh.forfeits) == (True, ())
    assert "it knew the deck" in paired.forfeits[0].output
    assert "The decks were paired, so a bot could have remembered them." in paired.notes
    assert not play(agents[1:], deals=3).fresh_decks


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3)], ids=repr)
def test_a_match_is_paired_but_no_process_sees_a_deck_twice(rules, tmp_path):
    bot, file = remembering(tmp_path), tmp_path / "out/games.jsonl"
    result = arena.match(bot, bot, rules, 4, 1, record=file)
    assert result.games == 4 * rules.sides
    assert len({each.decks[0] for each in records.read(file)}) == 4


def test_only_a_seed_that_was_given_is_in_the_page(tmp_path):
    for seed in (None, 987654321):
        out = tmp_path / str(seed)
        result = arena.tournament(["greedy", "random"], None, 1, seed, workers=1, out=out)
        arena.tournament(["greedy", "random"], None, 2, result.seed, workers=1, out=out)
        assert (str(result.seed) in (out / "report.html").read_text("utf-8")) == bool(seed)
        assert json.loads((out / "results.json").read_text())["seed"] == result.seed


@needs_posix
def test_a_bot_that_kills_itself_gets_only_the_time_that_it_had_left(tmp_path):
    dies = """
        if message["time_left"] == 30:
            time.sleep(0.2)
            os.kill(os.getpid(), 9)
        sys.exit(f"{message['time_left']}")
    """
    (tmp_path / "bot.py").write_text(program("import time", dies))
    result = play([f"exec:{PYTHON} -S {tmp_path}/bot.py", "greedy"], deals=1, move_time=30)
    assert [float(each.output) < 29.9 for each in result.forfeits] == [True, True]


def test_who_else_has_entered_does_not_decide_whether_a_bot_is_withdrawn(tmp_path):
    """In its first deal it fails against every opponent, since the decks are paired."""
    fails = "assert view['stock'] < 30 or view['hand'] != hand"
    first_deal = arena.match("greedy", "random", None, 1, 1, record=tmp_path / "games.jsonl")
    hand = [str(card) for card in next(records.read(tmp_path / "games.jsonl")).game(0).view().hand]
    (tmp_path / "dario").mkdir()
    (tmp_path / "dario/bot.py").write_text(program(f"hand = {hand}", fails))
    agents = [f"dario=exec:{PYTHON} -S {tmp_path}/dario/bot.py", unruly("exit", name="broken")]
    settings = {"workers": 1, "out": tmp_path / "out", "withdraw_after": 2, "fresh_decks": False}
    for size in (1, 5):
        others = [f"g{number}=greedy" for number in range(size)]
        result = arena.tournament(agents + others, None, 4, first_deal.seed, **settings)
        assert [each.bot for each in result.withdrawn] == ["broken"]
        assert result.withdrawn[0].reason.startswith("forfeited 2 of 2 trial games; the first time")
        assert sum(each.bot == "dario" for each in result.forfeits) == size


def test_a_changed_bot_meets_no_deck_that_the_report_could_show(tmp_path):
    agents, out = [f"a=exec:{PYTHON} -S {tmp_path}/a/bot.py", "greedy", "random"], tmp_path / "out"

    def decks_of(version, **settings):
        write_files(tmp_path, {"a/bot.py": program(f"# {version}")})
        arena.tournament(agents, deals=2, workers=1, out=out, record=True, **settings)
        games = list(records.read(out / "games.jsonl"))
        return [{g.decks[0] for g in games if ("a" in g.players) == own} for own in (True, False)]

    seen = [decks_of(version, replace="a") for version in (1, 2, 1)]
    assert len(set().union(*(own for own, _ in seen))) == 3 * 8
    assert seen[0][1] == seen[2][1]
    assert decks_of(1) == decks_of(1, replace="a") == seen[2]
