"""What a bot cannot gain from: giving up, and remembering decks."""

import sys

import numpy as np
import pytest

from scopa_agents import arena
from scopa_agents.arena import tally
from scopa_env import Rules, ScopaError, records
from scopa_env.scoring import widest_margin
from tests.support.arena import unruly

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
        spec = f"a=exec:{sys.executable} -S {tmp_path}/bot.py {habit}"
        result = play([spec, "b=greedy"], rules, deals=6)
        bot, other = sorted(result.standings, key=lambda each: each.name)
        sign = -1 if rules.misere else 1
        points = sign * sum(bot.points.values()), -sign * sum(other.points.values())
        figures.append([bot.margin, *bot.interval, bot.rating, bot.win_rate, *points])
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
        play(agents, rules, out=tmp_path)
