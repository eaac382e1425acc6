import json
import os
import pickle
import secrets
import warnings
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from scopa_agents import arena, load
from scopa_agents.arena import executors, scheduler
from scopa_agents.arena.seeds import deck_seeds, player_seeds
from scopa_agents.scripted.agents import GreedyAgent
from scopa_env import Game, Rules, ScopaError, records
from tests.support.arena import FirstMove, deals_stored, unruly

ALL_SHAPES = [
    Rules(),
    Rules(players=3, misere=True),
    Rules(players=4, teams=False, napola=True, target=5),
    Rules.preset("scopone", re_bello=True, target=11),
]


class OneAtATime:
    def __init__(self, spec):
        self.agent = load(spec)

    def reset(self, seed):
        self.agent.reset(seed)

    def act(self, view):
        return self.agent.act(view)


@pytest.mark.parametrize("rules", ALL_SHAPES, ids=repr)
def test_the_figures_are_those_of_the_recorded_games(rules, tmp_path):
    result = arena.match("a=greedy", "b=random", rules, 12, 1, record=tmp_path / "games.jsonl")
    games = list(records.read(tmp_path / "games.jsonl"))
    assert len(games) == result.games == 12 * rules.sides
    margins, scope, outcomes = np.zeros((12, rules.sides)), 0, defaultdict(int)
    for record in games:
        deal, side, end = record.metadata["deal"], record.metadata["game"], record.game()
        assert record.players.index("a") == side
        assert record.decks[0] == games[deal * rules.sides].decks[0]
        margins[deal, side] = end.margins[side]
        scope += sum(each.score.scope[side] for each in end.rounds)
        outcomes[end.winner == side, end.margins[side] == max(end.margins)] += 1
    assert result.margins == pytest.approx(margins)
    assert result.margin == pytest.approx(margins.mean())
    assert result.margin_by_side == pytest.approx(margins.mean(axis=0))
    expected = stats.ttest_1samp(margins.mean(axis=1), 0).confidence_interval()
    assert result.interval == pytest.approx(tuple(expected))
    assert (result.wins, result.ties) == (outcomes[True, True], outcomes[False, True])
    assert result.losses == outcomes[False, False]
    assert result.points["scope"][0] == pytest.approx(scope / result.games)
    lead = sum(own - other for own, other in result.points.values())
    assert lead == pytest.approx(-result.margin if rules.misere else result.margin)


@pytest.mark.parametrize("rules", ALL_SHAPES, ids=repr)
def test_batches_and_single_moves_play_the_same_games(rules, tmp_path):
    arena.match("greedy", "random", rules, 6, 2, record=tmp_path / "batched")
    arena.match(OneAtATime("greedy"), OneAtATime("random"), rules, 6, 2, record=tmp_path / "single")
    batched, single = (records.read(tmp_path / name) for name in ("batched", "single"))
    assert [each.moves for each in batched] == [each.moves for each in single]


@pytest.mark.parametrize("sprt", [False, True])
def test_results_do_not_depend_on_how_play_is_divided(sprt, monkeypatch):
    whole = arena.match("greedy", "random", deals=300, seed=3, sprt=sprt)
    monkeypatch.setattr(scheduler, "LONGEST_JOB", 7)
    monkeypatch.setattr("scopa_agents.arena.play.BATCH", 3)
    divided = arena.match("greedy", "random", deals=300, seed=3, sprt=sprt)
    assert divided == whole
    assert np.array_equal(divided.margins, whole.margins)


def test_a_seed_is_drawn_and_repeats_the_match():
    first, second = (arena.match("random", "random", deals=20) for _ in range(2))
    assert first.seed != second.seed
    assert arena.match("random", "random", deals=20, seed=first.seed) == first
    assert pickle.loads(pickle.dumps(first)) == first


def test_the_seeds_of_this_release_are_kept():
    assert deck_seeds(1, range(2, 3)).tolist() == [919951495288010524]
    assert player_seeds(1, range(2, 3), Rules()).tolist() == [
        [[1404007341, 1349266093], [597732472, 1851504500]]
    ]


def test_partners_share_no_agent_and_no_seed_deals_the_deck():
    seats, seeds, hands = defaultdict(set), [], []

    class Spy(FirstMove):
        def reset(self, seed):
            self.game = len(seeds)
            seeds.append(seed)

        def act(self, view):
            seats[self.game].add(view.seat)
            if len(view.hand) == 10:
                hands.append((view.hand, Game(view.rules, seeds[self.game]).view(view.seat).hand))
            return super().act(view)

    arena.match(Spy(), Spy(), "scopone", deals=5, seed=1)
    assert len(set(seeds)) == len(seats) == 5 * 2 * 4
    assert all(len(each) == 1 for each in seats.values())
    assert all(real != guessed for real, guessed in hands)


def test_a_mixed_pair_has_one_of_each(tmp_path):
    result = arena.match((FirstMove(), "greedy"), "random", "scopone", 3, record=tmp_path / "games")
    assert result.names == ("FirstMove + greedy", "random")
    for record in records.read(tmp_path / "games"):
        side = record.metadata["game"]
        agents = {side: FirstMove(), side + 2: load("greedy")}
        for view, move in record.decisions():
            assert view.side != side or agents[view.seat].act(view) == move


def test_the_sequential_test_stops_when_it_has_decided(tmp_path):
    better = arena.match("greedy", "random", seed=1, sprt=True, record=tmp_path / "games")
    assert (better.sprt, better.verdict) == ("better", "greedy is stronger than random.")
    assert len(better.margins) == better.deals < 300
    assert len(list(records.read(tmp_path / "games"))) == better.games
    assert arena.match("random", "greedy", seed=1, sprt=True).sprt == "worse"
    assert arena.match("greedy", "greedy", seed=1, sprt=True).sprt == "equal"
    assert arena.match("random", "random", deals=40, seed=1, sprt=True).sprt == "undecided"


def test_the_results_of_release_0_2_are_kept():
    result = arena.match("greedy", "random", Rules(players=3), 300, 5)
    assert (result.margin, result.wins) == (1.1288888888888888, 438)
    assert result.interval == pytest.approx((1.0055888350065374, 1.2521889427712403))
    assert result.points["scope"] == (0.2822222222222222, 0.2127777777777778)


@pytest.mark.slow
@pytest.mark.parametrize("sprt", [False, True])
def test_any_number_of_workers_gives_the_same_match(sprt, tmp_path, monkeypatch):
    class OwnObject(GreedyAgent):
        pass

    monkeypatch.setattr(executors, "WORTH_WORKERS_SECONDS", 1e-9)
    results = [
        arena.match(
            OwnObject(), "heuristic", None, 400, 1, sprt=sprt, workers=n, record=tmp_path / str(n)
        )
        for n in (1, 2, None)
    ]
    assert results[0] == results[1] == results[2]
    assert (results[0].deals < 400) == sprt
    assert len({(tmp_path / str(n)).read_text() for n in (1, 2, None)}) == 1


@pytest.mark.slow
def test_a_failure_after_the_deal_that_decides_is_no_part_of_the_match(monkeypatch):
    sound = arena.match(unruly("behave"), "greedy", seed=1, sprt=True)
    late_seed = player_seeds(1, range(sound.deals, sound.deals + 1), Rules())[0, 0, 0]
    failing = unruly("exit", late_seed, name="behave")
    monkeypatch.setattr(scheduler, "_next_size", lambda deals, seconds: 1000)
    assert arena.match(failing, "greedy", seed=1, sprt=True) == sound
    with pytest.raises(arena.BotError):
        arena.match(failing, "greedy", deals=sound.deals + 1, seed=1)


@pytest.mark.parametrize("sprt", [False, arena.Sprt(0.5)])
def test_a_match_in_a_folder_resumes_and_has_a_report(sprt, tmp_path):
    def play(**settings):
        return arena.match("random", "random", Rules(players=3), sprt=sprt, **settings)

    def stop(played, planned):
        if played > 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play(deals=400, seed=1, out=tmp_path, progress=stop)
    told, stored = [], deals_stored(tmp_path)
    result = play(out=tmp_path, progress=lambda *call: told.append(call))
    assert told[0] == (stored, 400)
    assert result == play(deals=400, seed=1) == play(out=tmp_path)
    assert stored < result.deals == deals_stored(tmp_path)
    assert json.loads((tmp_path / "results.json").read_text())["margins"] == result.margins.tolist()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert result.verdict in page
    assert page.count("Its heaviest defeats") == 2


def test_a_folder_takes_no_other_match(tmp_path):
    arena.match("a=greedy", "b=random", deals=5, out=tmp_path)
    for attempt, cause in (
        (lambda: arena.match("b=random", "a=greedy", out=tmp_path), "agents=a against b"),
        (lambda: arena.match("a=greedy", "b=greedy", out=tmp_path), "'b' has changed"),
        (lambda: arena.match("a=greedy", "b=random", out=tmp_path, sprt=True), "sprt=None"),
        (lambda: arena.tournament(["a=greedy", "b=random"], out=tmp_path), "holds a match"),
        (lambda: arena.read_results(tmp_path), "holds a match"),
    ):
        with pytest.raises(ScopaError, match=cause):
            attempt()


def test_equal_agents_cannot_be_told_apart():
    result = arena.match("random", "random", deals=200, seed=1)
    assert result.deals_needed > 200
    assert "cannot be told apart" in result.verdict
    assert f"about {result.deals_needed:,} deals" in result.verdict


@pytest.mark.parametrize("rules", ["scopa", "scopone"])
def test_getting_ready_is_no_part_of_the_time_a_move(rules, monkeypatch):
    class SlowAtFirst(GreedyAgent):
        def choose_moves(self, rules, views, seeds):
            if int(views["hands"][0].sum()).bit_count() <= 3:  # as a search that starts late
                clock.now = 1000
            return super().choose_moves(rules, views, seeds)

    clock = SimpleNamespace(now=0, perf_counter=lambda: clock.now)
    monkeypatch.setattr("scopa_agents.arena.play.time", clock)
    assert arena.match(SlowAtFirst(), "random", rules, deals=2).seconds_per_move == (0, 0)
    assert clock.now == 1000


def test_progress_is_told_from_the_first_deal_to_the_last():
    calls = []
    arena.match("greedy", "random", deals=100, progress=lambda *call: calls.append(call))
    assert (calls[0], calls[-1]) == ((1, 100), (100, 100))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"deals": 0}, "deals must be from 1"),
        ({"deals": 2.5}, "deals must be an integer"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"rules": "scoponne"}, "did you mean 'scopone'"),
        ({"a": ("greedy", "random")}, "needs rules with partnerships"),
        ({"a": ["greedy"] * 3, "rules": "scopone"}, "a pair of agents, not 3"),
        ({"sprt": "yes"}, "true or false"),
        ({"move_time": float("nan")}, "move_time must be above 0"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ScopaError, match=cause):
        arena.match(**{"a": "greedy", "b": "random"} | arguments)


class Unrepeatable:
    def act(self, view):
        return secrets.choice(view.legal_moves)


def games_in(file):
    return sorted((each.metadata["deal"], each.metadata["game"]) for each in records.read(file))


@pytest.mark.parametrize("kept_bytes", [0, 700, None])
def test_a_match_that_stops_while_it_writes_records_has_each_game_once(kept_bytes, tmp_path):
    file, sizes = tmp_path / "games.jsonl", [0]

    def play(**settings):
        return arena.match(Unrepeatable(), "greedy", out=tmp_path / "out", record=file, **settings)

    def stop(played, planned):
        if played > 5:
            if kept_bytes is not None:  # of the last block
                os.truncate(file, sizes[-1] + kept_bytes)
            raise KeyboardInterrupt
        sizes.append(file.stat().st_size)

    with pytest.raises(KeyboardInterrupt):
        play(deals=20, progress=stop)
    with warnings.catch_warnings(action="ignore"):  # of the line that was cut
        result = play()
    assert games_in(file) == [(deal, game) for deal in range(20) for game in (0, 1)]
    margins = [each.game().margins[each.metadata["game"]] for each in records.read(file)]
    assert np.mean(margins) == pytest.approx(result.margin)


def test_records_that_are_asked_for_late_are_made_again_or_said_to_be_missing(tmp_path, caplog):
    for name, agent in (("same", "greedy"), ("other", Unrepeatable())):
        arena.match(agent, "random", deals=30, seed=1, out=tmp_path / name)
        for _ in range(2):
            file = tmp_path / f"{name}.jsonl"
            arena.match(agent, "random", deals=40, out=tmp_path / name, record=file)
    arena.match("greedy", "random", deals=40, seed=1, record=tmp_path / "unbroken.jsonl")
    assert (tmp_path / "same.jsonl").read_text() == (tmp_path / "unbroken.jsonl").read_text()
    assert f"other.jsonl lacks {80 - len(games_in(file))} earlier games" in caplog.text


def test_another_match_takes_nothing_out_of_a_file_of_records(tmp_path):
    for agent, deals in (("greedy", 5), ("random", 2)):
        settings = {"out": tmp_path / agent, "record": tmp_path / "games.jsonl"}
        arena.match(f"a={agent}", "greedy", None, deals, 1, **settings)
    assert len(games_in(tmp_path / "games.jsonl")) == 14
