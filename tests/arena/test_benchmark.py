"""The benchmark: what is frozen, its intervals, its entries and its files."""

import hashlib
import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import scopa_agents
from scopa_agents import Evaluation, PolicyAgent, arena, evaluate, solving
from scopa_agents.arena.seeds import deck_seeds
from scopa_agents.benchmark.result import estimate
from scopa_agents.benchmark.tracks import PPO, SEED, TRACKS, budget_for
from scopa_agents.networks.pretrained import BELIEF, pretrained_run
from scopa_env import Game, Rules, ScopaError
from scopa_env.checks import public_seed
from scopa_env.records import Record
from tests.support.terminal import call_scopa, run_scopa

DATA = Path(__file__).parents[1] / "data"


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def first_legal(observation="moves", name=None):
    return PolicyAgent(lambda _, mask: mask.argmax(axis=1), observation, batched=True, name=name)


@pytest.mark.parametrize(
    ("track", "expected"),
    [
        ("duel", "a1a3d283dfb49254"),
        ("partners", "d751f4a28471e354"),
        ("stranger", "a574e00bb3e39f8f"),
    ],
)
def test_the_deals_are_frozen(track, expected):
    variant, _, deals, matches, _ = TRACKS[track]
    seeds = np.concatenate([deck_seeds(m.seed, range(deals // len(matches))) for m in matches])
    assert len(set(seeds.tolist())) == deals
    games = [Game(variant, public_seed(seed)) for seed in seeds[::100]]
    decks = [list(map(str, Record.from_game(game).decks[0])) for game in games]
    assert digest(seeds.tolist(), decks) == expected


class Witness:
    """Notes all that it is shown, and so every move of the others."""

    seen = []  # noqa: RUF012

    def act(self, view):
        plays = [f"{seat} {move}" for seat, move in view.history]
        self.seen.append((view.seat, sorted(map(str, view.hand)), plays))
        return min(view.legal_moves, key=str)


@pytest.mark.parametrize(
    ("track", "expected"),
    [
        ("duel", "0a0add8876f31314"),
        ("partners", "5a5b09b844a58f4a"),
        ("stranger", "236ee1ecebc1a7ff"),
    ],
)
def test_the_opponents_and_partners_play_as_they_always_have(track, expected):
    Witness.seen.clear()
    result = evaluate(Witness(), track, deals=32)
    assert digest(sorted(Witness.seen), result.score) == expected


def test_the_opponents_weights_are_frozen():
    named = [("scopa", "0.3.0"), ("scopetta", "0.3.0"), ("scopetta", "0.2.0")]
    runs = [pretrained_run(Rules.preset(name), None, version)[0] for name, version in named]
    files = [*(run.checkpoint_path("latest") for run in runs), BELIEF]
    assert (
        digest(*(hashlib.sha256(file.read_bytes()).hexdigest() for file in files))
        == "503d79f6a4007e9f"
    )


def test_a_score_is_the_arenas_margin():
    result = evaluate("heuristic", deals=100)
    match = arena.match("heuristic", PPO, "scopa", 100, SEED)
    assert (result.score, *result.interval) == pytest.approx((match.margin, *match.interval), 1e-4)
    other = arena.match("heuristic", "greedy", "scopa", 10, SEED)
    assert result.columns["against greedy"].score == pytest.approx(other.margin)
    assert result.notes == ("It played only the first 100 of the track's 10,000 deals.",)


def test_copies_of_one_agent_do_not_narrow_the_interval_and_unlike_seeds_widen_it():
    alone = evaluate("heuristic", deals=50)
    copies = [scopa_agents.load("heuristic") for _ in range(3)]
    assert evaluate(copies, deals=50).interval == pytest.approx(alone.interval)
    mixed = evaluate(["heuristic", "random", "greedy"], deals=50)
    assert mixed.seed_scores[0] == alone.score
    assert mixed.score == pytest.approx(np.mean(mixed.seed_scores), abs=1e-4)
    assert np.ptp(mixed.interval) > 3 * np.ptp(alone.interval)


@pytest.mark.parametrize("seeds", [3, 10])
@pytest.mark.parametrize("spread_of_seeds", [0.0, 0.05, 0.15, 1.0])
def test_the_interval_covers_the_truth_whatever_varies_most(seeds, spread_of_seeds):
    rng, trials, covered = np.random.default_rng(1), 1000, 0
    for _ in range(trials):
        values = rng.normal(0, spread_of_seeds, (seeds, 1, 1)) + rng.normal(0, 0.7, 100)
        low, high = estimate(values + rng.normal(0, 1.0, (seeds, 1, 100))).interval
        covered += low < 0 < high
    assert 0.93 < covered / trials < 0.995


def test_a_stranger_score_is_the_mean_over_partners_and_both_seats():
    Witness.seen.clear()
    result = evaluate(Witness(), "stranger", deals=16)
    assert len(result.columns) == 4
    assert result.score == pytest.approx(np.mean([each.score for each in result.columns.values()]))
    assert np.bincount([seat for seat, *_ in Witness.seen]).tolist() == [8 * 9] * 4


@pytest.mark.slow
def test_the_exact_score_is_the_exploitability():
    result = evaluate("greedy", "exact")
    assert result.score == pytest.approx(solving.exploitability("greedy", "scopa_mini"), abs=1e-5)
    assert (result.interval, result.deals) == ((result.score, result.score), 0)


def test_a_series_gives_a_curve_and_a_budget():
    series = {0: "random", 500: "greedy", "1k": "heuristic"}
    later = {10: "random", 510: "greedy", 1010: scopa_agents.load("heuristic")}
    done = []
    result = evaluate([series, later], deals=200, progress=done.append)
    assert list(result.curve) == [5, 505, 1005]
    assert result.curve[5].score == evaluate("random", deals=20).score
    assert (result.curve[1005].score, result.cards, result.budget) == (result.score, 1010, "500k")
    assert done == sorted(done)
    assert done[-1] == 1
    long = dict.fromkeys(range(10, 1001, 10), "greedy")
    assert list(evaluate(long, deals=2, points=4).curve) == [250, 500, 750, 1000]
    assert not evaluate(long, deals=2, points=1).curve


def test_budgets_allow_for_the_last_batch():
    cards = [509_000, 511_000, 60_000_000]
    assert list(map(budget_for, cards)) == ["500k", "50M", None]


def test_a_series_of_files(tmp_path):
    folder = tmp_path / "seed [1]"
    for cards in ("0100", "20", "best"):
        shutil.copytree(DATA / "run-v1", folder / f"after_{cards}")
    result = evaluate(f"mine={folder}/after_{{cards}}:temperature=1", deals=2)
    assert (result.name, list(result.curve)) == ("mine", [20, 100])
    assert result.agents[0].endswith("after_0100:temperature=1")
    shutil.copytree(folder, tmp_path / "seed 2")
    for last in ("{cards}", "best"):
        seeds = evaluate(f"{tmp_path}/seed */after_{last}", deals=2).agents
        assert [Path(each).parent.name for each in seeds] == ["seed 2", "seed [1]"]


def test_the_division_is_found_or_declared():
    assert evaluate(first_legal(), deals=2).division == "moves"
    assert evaluate(first_legal("history"), deals=2).division == "cards"
    assert evaluate("greedy", deals=2).division is None
    declared = evaluate(Witness(), division="Cards", cards="2M", deals=2)
    assert (declared.division, declared.cards, declared.budget) == ("cards", 2_000_000, "50M")


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        ("greedy", {"track": "dual"}, "did you mean 'duel'"),
        ([], {}, "no agent"),
        ({}, {}, "series of checkpoints is empty"),
        ({"last": "greedy"}, {}, "a checkpoint's cards must be an integer"),
        ([["greedy", "random"]], {}, "one agent for each seed"),
        ("greedy + random", {"track": "partners"}, "one agent for each seed"),
        ("runs/{cards}", {}, "nothing matches"),
        ("greedy", {"deals": 10_001}, "deals must be"),
        ("greedy", {"track": "stranger", "deals": 8}, "deals must be"),
        ("greedy", {"track": "exact", "deals": 8}, "takes no deals"),
        ({500: "greedy"}, {"cards": 100}, "cards must be"),
        (first_legal(), {"division": "cards"}, "PolicyAgent is in the division moves"),
        ([first_legal(), first_legal("compact")], {}, "must all see the same"),
        (3, {}, "an agent must be"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_anything_is_written(
    tmp_path, agents, options, message
):
    with pytest.raises(ScopaError, match=message):
        evaluate(agents, out=tmp_path / "results", **options)
    assert not (tmp_path / "results").exists()


def test_the_files_hold_the_result_and_a_name_stays_text(tmp_path):
    agent = first_legal(name="../<script>è")
    result = evaluate({100: "random", 200: agent}, deals=20, out=tmp_path)
    evaluate("greedy", deals=2, out=tmp_path)
    assert {path.stem for path in tmp_path.iterdir()} == {"duel-moves-script-è", "duel-greedy"}
    assert Evaluation.read(tmp_path / "duel-moves-script-è.json") == result
    page = (tmp_path / "duel-moves-script-è.html").read_text("utf-8")
    assert "<script" not in page
    assert all(part in page for part in ("&lt;script&gt;", f"{result.score:+.3f}", "image/svg"))
    assert all(f"against {name}" in page for name in ("random", "greedy", "heuristic"))


def test_a_file_of_version_1_opens_whole():
    file = DATA / "evaluation-v1.json"
    result = Evaluation.read(file)
    assert json.loads(result.to_json()) == json.loads(file.read_text())
    assert result.curve[result.cards].score == result.score


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-9], "is damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "upgrade it"),
        (lambda text: text.replace('"seed_scores"', '"seeds"'), "is damaged: seed_scores"),
        (lambda text: text.replace('"duel"', '"dual"'), "unknown track 'dual'"),
        (lambda text: "[]", "is not a scopa-evaluation file"),
    ],
)
def test_a_damaged_or_later_file_is_refused(tmp_path, change, message):
    (tmp_path / "a.json").write_text(change((DATA / "evaluation-v1.json").read_text()))
    with pytest.raises(ScopaError, match=message):
        Evaluation.read(tmp_path / "a.json")


def test_the_command_prints_and_writes_the_same_result(tmp_path, monkeypatch, capsys):
    flags = ["evaluate", "greedy", "heuristic", "--deals=20"]
    printed = json.loads(run_scopa(monkeypatch, capsys, [*flags, "--json", f"--out={tmp_path}"]))
    (file,) = tmp_path.glob("*.json")
    assert printed == json.loads(file.read_text())
    assert printed["score"] == scopa_agents.evaluate(["greedy", "heuristic"], deals=20).score
    assert f"heuristic: {printed['score']:+.3f} (95%" in run_scopa(monkeypatch, capsys, flags)
    status, _, errors = call_scopa(monkeypatch, capsys, *flags, f"--out={file}")
    assert (status, "cannot make the folder" in errors) == (2, True)


def test_a_result_replaces_no_other(tmp_path):
    first = evaluate("greedy", deals=4, name="lr=1e-3")
    results = [first, replace(first, name="LR=1e+3"), evaluate("greedy", deals=2, name=first.name)]
    (tmp_path / "duel-lr-1e-3-3.json").write_text("a file of the user's")
    paths = [result.save(tmp_path) for result in results]
    assert [result.save(tmp_path) for result in results] == paths
    assert [Evaluation.read(path) for path in paths] == results
    assert (tmp_path / "duel-lr-1e-3-3.json").read_text() == "a file of the user's"


def test_a_short_evaluation_gives_the_other_opponents_enough_deals():
    assert {each.deals for each in evaluate("random", deals=30).columns.values()} == {20}


@dataclass
class Weighted:
    weights: np.ndarray

    def act(self, view):
        return max(view.legal_moves, key=lambda move: self.weights[len(move.taken)])


def test_one_agent_cannot_stand_for_two_seeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(pretrained_run(Rules())[0].folder, "run")
    agent = Weighted(np.arange(12))
    for first, again in [
        ("greedy", "other=Greedy"),
        ("run", "./run/"),
        ("run", tmp_path / "run"),
        (agent, agent),
        (agent, {100: agent}),
    ]:
        with pytest.raises(ScopaError, match="is given twice"):
            evaluate([first, "random", again], deals=2)


def test_seeds_may_be_dataclasses_that_hold_arrays():
    seeds = [Weighted(np.arange(12)), Weighted(-np.arange(12))]
    scores = tuple(evaluate(each, deals=4).score for each in seeds)
    assert evaluate(seeds, deals=4).seed_scores == scores


def test_the_command_shows_the_score_of_each_seed(monkeypatch, capsys):
    printed = run_scopa(monkeypatch, capsys, ["evaluate", "greedy", "random", "--deals=4"])
    rows = [line.split()[1:] for line in printed.splitlines() if line.startswith("seed ")]
    assert rows == [
        [each, f"{evaluate(each, deals=4).score:+.3f}"] for each in ("greedy", "random")
    ]
