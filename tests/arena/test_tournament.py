import json
import logging

import numpy as np
import pytest
from scipy import stats

from scopa_agents import PolicyAgent, arena
from scopa_agents.arena import tally
from scopa_env import Rules, ScopaError, records
from tests.support.arena import ROOT, unruly

THREE = ["a=greedy", "b=random", "c=random"]
RUN = ROOT / "tests/data/run-v1"


def play(agents=THREE, rules=None, deals=40, **settings):
    return arena.tournament(agents, rules, deals, **{"seed": 1, "workers": 1} | settings)


def test_a_pairing_is_the_match_of_the_same_seed():
    agents = ["a=greedy", unruly("behave", name="b")]  # they leave nothing to chance
    (cell,) = play(agents, deals=20, fresh_decks=False).pairings
    match = arena.match(*agents, deals=20, seed=1)
    for name in ("margin", "interval", "wins", "ties", "losses", "win_rate_interval", "verdict"):
        assert getattr(cell, name) == getattr(match, name)


@pytest.mark.parametrize(
    "rules",
    [Rules(), Rules(players=3), Rules(players=4, teams=False, target=5), Rules(players=4)],
    ids=repr,
)
def test_standings_are_those_of_the_recorded_games(rules, tmp_path):
    result = play(rules=rules, deals=6, out=tmp_path, record=True)
    games = list(records.read(tmp_path / "games.jsonl"))
    assert len(games) == result.games == 3 * 6 * rules.sides * (1 + (rules.sides > 2))
    assert len({(each.metadata["deal"], each.decks[0]) for each in games}) == 6
    seeds = [seed for each in games for seed in each.metadata["seeds"]]
    assert len(set(seeds)) == len(seeds)
    for standing in result.standings:
        by_deal, wins, points = [[] for _ in range(6)], 0, [[] for _ in range(rules.sides)]
        for record in (each for each in games if standing.name in each.players):
            lone, end = record.metadata["game"], record.game()
            is_lone = record.players[lone] == standing.name
            by_deal[record.metadata["deal"]].append(end.margins[lone] * (1 if is_lone else -1))
            wins += end.winner == lone if is_lone else end.margins[lone] < max(end.margins)
            for side in range(rules.sides):
                if record.players[side] == standing.name:
                    points[side].append(end.totals[side])
        expected = stats.ttest_1samp(np.mean(by_deal, axis=1), 0).confidence_interval()
        assert standing.interval == pytest.approx(tuple(expected))
        assert standing.wins == wins
        assert standing.points_by_side == pytest.approx(np.mean(points, axis=1))
        assert sum(standing.points.values()) == pytest.approx(np.mean(points))
        assert standing.seconds_per_move > 0


def test_results_depend_on_the_seed_alone(monkeypatch, capfd):
    result = play(deals=1100)
    assert play(deals=1100, workers=2) == result
    assert not capfd.readouterr().err
    assert play(deals=1100, seed=2) != result
    monkeypatch.setattr(tally, "WINDOW", tally.BUNDLES)
    assert play(THREE[::-1], deals=1100) == result


@pytest.mark.slow
def test_networks_and_searches_play_the_same_in_workers():
    agents = [RUN, "ppo", "champion:effort=50", "ismcts:iterations=20"]
    assert play(agents, deals=20, workers=2) == play(agents, deals=20)


def test_a_seed_is_drawn_and_recorded():
    result = play(seed=None)
    assert play(seed=result.seed) == result != play(seed=None)


def test_it_says_which_bots_cannot_be_told_apart():
    result = play(deals=300)
    best, second, third = result.standings
    assert best.name == "a"
    assert best.rating_interval[0] > second.rating_interval[1]
    assert sum(each.rating for each in result.standings) == pytest.approx(0, abs=1e-4)
    (note,) = result.notes
    assert note.startswith(f"{second.name} and {third.name} cannot be told apart")
    assert "would take about" in note


def test_in_a_gauntlet_only_the_first_plays_everyone():
    result = play(THREE[::-1], gauntlet=True)
    assert [sorted((each.first, each.second)) for each in result.pairings] == [
        ["a", "c"],
        ["b", "c"],
    ]


def test_mixed_pairs_enter_under_one_name():
    agents = ["greedy", "mixed=greedy + random", ("random", "random")]
    names = [each.name for each in play(agents, "scopone", 100).standings]
    assert names == ["greedy", "mixed", "random + random"]


def test_groups_are_compared_over_their_runs():
    comparison = arena.compare_groups(["greedy"] * 3, ["random"] * 2, deals=200, seed=1, workers=1)
    assert comparison.runs == (3, 2)
    assert comparison.interval[0] < 1.62 < comparison.interval[1]
    assert comparison.verdict == "first is stronger than second."
    uneven = arena.compare_groups(["greedy", "random"], ["random"] * 2, deals=200, workers=1)
    assert uneven.verdict == "first and second cannot be told apart on these runs."


def test_groups_of_policies_play_in_this_process_and_in_batches():
    sizes = []

    def first_action(observations, masks):
        sizes.append(len(masks))
        return masks.argmax(axis=1)

    runs = [PolicyAgent(first_action, batched=True) for _ in range(2)]
    comparison = arena.compare_groups(runs, ["greedy"] * 2, deals=100, seed=1)
    assert max(sizes) > 1
    assert comparison.margin == arena.match(runs[0], "greedy", deals=100, seed=1).margin


def test_equal_bots_share_a_place():
    result = play(["a=greedy", "b=greedy", "c=heuristic"], deals=200, gauntlet=["c"])
    places = [(each.name, each.place, each.is_above_next) for each in result.standings]
    assert places == [("c", 1, True), ("a", 2, False), ("b", 2, None)]


def test_progress_brings_a_leaderboard():
    told = []
    result = play(progress=told.append)
    assert (told[0].played, told[-1].played, told[-1].planned) == (0, 120, 120)
    for leader, standing in zip(told[-1].leaders, result.standings, strict=True):
        assert (leader.name, leader.wins) == (standing.name, standing.wins)
        assert leader.rating == pytest.approx(standing.rating)


@pytest.mark.parametrize("first_deals", [1, 3])
def test_a_tournament_that_keeps_its_games_goes_on_doing_so(first_deals, tmp_path):
    play(THREE[:2], deals=first_deals, out=tmp_path, record=True)
    play(THREE[:2], deals=5, out=tmp_path)
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 10


def test_asking_for_records_late_says_what_is_missing(tmp_path, caplog):
    play(THREE[:2], deals=3, out=tmp_path)
    with caplog.at_level(logging.WARNING):
        play(THREE[:2], deals=5, out=tmp_path, record=True)
    assert "lacks 4 games" in caplog.text


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"agents": ["greedy"]}, "at least two"),
        ({"agents": "greedy random"}, "agents must be a list"),
        ({"agents": ["greedy", "greedy"]}, "two agents are called 'greedy'"),
        ({"agents": ["greedy", "random:sed=1"]}, "did you mean 'seed'"),
        ({"agents": ["greedy", "missing.py:Bot"]}, "no bot file"),
        ({"agents": ["greedy", "no.such.module:Bot"]}, "no module"),
        ({"agents": ["greedy", RUN], "rules": "scopone"}, "trained for 2 players"),
        ({"workers": 0}, "workers must be from 1"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"scheduler": "", "workers": None}, "scheduler must be an address"),
        ({"move_time": 0}, "move_time must be above 0"),
        ({"gauntlet": ["d"]}, "unknown agent in gauntlet"),
        ({"groups": {"x": ["a", "b"], "y": ["c"]}}, "at least two runs"),
        ({"groups": {"x": ["a", "b"], "y": ["b", "c"]}}, "'b' is in two groups"),
        ({"replace": "d"}, "unknown agent to replace"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(settings, cause, tmp_path):
    with pytest.raises(ScopaError, match=cause):
        play(**settings, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_config_file_gives_the_same_tournament(tmp_path):
    text = f"agents = {json.dumps(THREE)}\nvariant = 'napola'\nplayers = 3\nout = 'results'\n"
    text += "deals = 9\nseed = 1\nworkers = 1\n[rules]\nmisere = true\n"
    (tmp_path / "t.toml").write_text(text, "utf-8-sig", newline="\r\n")
    result = arena.tournament(**arena.read_config(tmp_path / "t.toml"))
    assert result == play(rules=Rules(players=3, napola=True, misere=True), deals=9)
    assert arena.read_results(tmp_path / "results") == result


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("deal = 5", "unknown key 'deal'; did you mean 'deals'"),
        ("deals = 'five'", "deals must be an integer"),
        ("deals = 10.000", "deals must be an integer"),
        ("agents = 'greedy'", "agents must be a list or a table"),
        ("agents = [1, 2]", "each of agents must be text"),
        ("[rules]\nnapolla = true", "did you mean 'napola'"),
        ("[rules]\nvariant = 'scopone'", "variant belongs at the top"),
        ("[rules]\ndeals = 5", "deals belongs at the top"),
        ("players = 3\n[rules]\nplayers = 2", "players is given twice"),
    ],
)
def test_a_mistake_in_a_config_file_is_named(text, cause, tmp_path):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(ScopaError, match=f"t.toml: .*{cause}"):
        arena.read_config(tmp_path / "t.toml")
