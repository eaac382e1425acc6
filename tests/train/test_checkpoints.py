"""Nothing is lost: interruptions, resuming, divergence and damaged files."""

import json
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import scopa_agents
from scopa_agents.networks.runs import Run
from scopa_env import ScopaError
from scopa_train import DivergedError, train
from tests.support.arena import ENVIRONMENT, SCOPA
from tests.support.games import played
from tests.support.training import BATCH, NETWORKS, TINY, assert_same_tensors, tensors_of

STORED = Path(__file__).parents[1] / "data" / "run-v1"
FLAGS = [
    "--seed=1",
    "--set=games=16",
    "--set=minibatches=4",
    "--set=hidden=16,8",
    "--set=eval_deals=4",
]


def interrupt_at(steps):
    def progress(row):
        if row["steps"] == steps:
            signal.raise_signal(signal.SIGINT)

    return progress


def logged_steps(folder):
    return [line.partition(",")[0] for line in (folder / "progress.csv").read_text().splitlines()]


@pytest.fixture
def run(tmp_path):
    return train(out=tmp_path / "run", steps=2 * BATCH, **TINY).folder


@pytest.mark.parametrize(
    "settings",
    [
        {"lookahead": True},
        {"playouts": True, "features": 2, "bfloat16": True, "weight_decay": 0.1, "threads": 2},
        {"threads": 2, "epochs": 2},
        {"opponent": "pool", "pool_every": 1, "pool_size": 3},
        {"opponent": {"self": 1, "pool": 2, "greedy": 1}, "pool_every": 2, "reward": "win"},
        {"opponent": "random", "network": "mlp", "muon_rate": 0},
        {"network": f"{NETWORKS}:Normalized", "threads": 2, "opponent": "pool"},
    ],
)
def test_ctrl_c_saves_and_resuming_ends_bit_for_bit(tmp_path, settings):
    settings = TINY | settings | {"steps": 10 * BATCH}
    whole = train(out=tmp_path / "whole", **settings)
    with pytest.raises(KeyboardInterrupt, match="--resume"):
        train(out=tmp_path / "broken", progress=interrupt_at(6 * BATCH), **settings)
    assert Run.open(tmp_path / "broken").read().progress["steps"] == 7 * BATCH
    resumed = train(out=tmp_path / "broken", resume=True)
    assert (resumed.steps, resumed.margin) == (whole.steps, whole.margin)
    assert_same_tensors(whole.folder, resumed.folder)
    assert_same_tensors(whole.folder, resumed.folder, "best")
    assert logged_steps(whole.folder) == logged_steps(resumed.folder)


def test_another_seed_gives_another_network(run, tmp_path):
    other = train(out=tmp_path / "other", steps=2 * BATCH, **TINY | {"seed": 2}).folder
    name = "network.move.weight"
    assert not np.array_equal(tensors_of(run)[name], tensors_of(other)[name])


@pytest.mark.slow
def test_resuming_after_kill_9_ends_bit_for_bit(tmp_path):
    command = [*SCOPA, "train", f"--steps={300 * BATCH}", "--set=checkpoint_seconds=0.3", *FLAGS]
    broken = tmp_path / "broken"
    subprocess.run([*command, f"--out={tmp_path / 'whole'}"], env=ENVIRONMENT, check=True)
    with subprocess.Popen([*command, f"--out={broken}"], env=ENVIRONMENT) as process:
        while not (broken / "progress.csv").exists() or len(logged_steps(broken)) < 50:
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert 0 < Run.open(broken).read().progress["steps"] < 300 * BATCH
    subprocess.run([*command, f"--out={broken}", "--resume"], env=ENVIRONMENT, check=True)
    assert_same_tensors(tmp_path / "whole", broken)
    assert logged_steps(tmp_path / "whole") == logged_steps(broken)


@pytest.mark.slow
def test_two_gloo_ranks_train_one_network(tmp_path, unused_port):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={unused_port}", "--local-addr=127.0.0.1"]
    command = [*launch, "-m", "scopa_cli", "train", "--json", *FLAGS, "--set=threads=1"]
    environment = ENVIRONMENT | {"GLOO_SOCKET_IFNAME": "lo"}
    two = tmp_path / "two"

    def torchrun(*flags):
        done = subprocess.run(
            [*command, *flags], env=environment, stdout=subprocess.PIPE, check=True
        )
        return json.loads(done.stdout)

    assert torchrun(f"--out={two}", f"--steps={8 * BATCH}")["steps"] == 8 * BATCH
    assert Run.open(two).read().progress["iteration"] == 4
    # Rank 0 alone plays the same first games: only the other rank's gradient can tell them apart.
    one = train(out=tmp_path / "one", steps=4 * BATCH, **TINY).folder
    name = "network.move.weight"
    assert not np.array_equal(tensors_of(one)[name], tensors_of(two)[name])
    with pytest.raises(ScopaError, match="made by 2 processes, not 1"):
        train(out=two, resume=True)
    torchrun(f"--out={two}", f"--steps={300 * BATCH}", "--resume")
    assert scopa_agents.arena.match(two, "random", deals=300, seed=1).interval[0] > 1


@pytest.mark.slow
def test_a_mistake_that_the_first_rank_meets_ends_every_rank_with_one_line(run, unused_port):
    world = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(unused_port)}
    ranks = [
        subprocess.Popen(
            [*SCOPA, "train", f"--out={run}"],
            env=ENVIRONMENT | world | {"RANK": rank, "GLOO_SOCKET_IFNAME": "lo"},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    for process in ranks:
        assert "already holds a run" in process.communicate()[1].splitlines()[-1]
        assert process.returncode == 2


@pytest.fixture
def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_an_existing_run_or_folder_is_never_overwritten(run, tmp_path):
    before = {path: path.read_bytes() for path in run.glob("*.*")}
    with pytest.raises(ScopaError, match="already holds a run"):
        train(out=run, steps=1, **TINY)
    with pytest.raises(ScopaError, match="not an empty folder"):
        train(out=tmp_path, steps=1, **TINY)
    assert {path: path.read_bytes() for path in run.glob("*.*")} == before


def test_two_trainers_cannot_share_a_folder(tmp_path):
    def intrude(_row):
        train(out=tmp_path, resume=True)

    with pytest.raises(ScopaError, match="another process is training"):
        train(out=tmp_path, steps=2 * BATCH, progress=intrude, **TINY)


def test_resuming_takes_a_new_budget_and_no_other_change(run):
    with pytest.raises(ScopaError, match=r"cannot resume with clip = 0\.1: the run has 0\.2"):
        train(out=run, resume=True, clip=0.1)
    with pytest.raises(ScopaError, match="cannot resume with rules"):
        train(out=run, resume=True, rules={"napola": True})
    with pytest.raises(ScopaError, match=r"budget is for the whole run.* already had 1,152 steps"):
        train(out=run, resume=True, steps=BATCH)
    finished = train(out=run, resume=True)
    assert (finished.steps, type(finished.interval)) == (2 * BATCH, tuple)
    assert train(out=run, resume=True, steps=4 * BATCH).steps == 4 * BATCH


@pytest.mark.parametrize("setting", ["opponent", "eval_opponent"])
def test_a_run_does_not_resume_against_a_run_that_has_trained_on(run, tmp_path, setting):
    out = train(out=tmp_path / "second", steps=BATCH, **TINY | {setting: run}).folder
    train(out=out, resume=True, steps=2 * BATCH)
    train(out=run, resume=True, steps=3 * BATCH)
    before = {path: path.read_bytes() for path in out.glob("*.*")}
    with pytest.raises(ScopaError, match=r"the opponent .*run has changed.*--init .*second"):
        train(out=out, resume=True, steps=3 * BATCH)
    assert {path: path.read_bytes() for path in out.glob("*.*")} == before


def test_a_run_resumes_against_a_bot_only_as_its_file_was(tmp_path):
    bot, out = tmp_path / "bot.py", tmp_path / "run"
    source = "class Bot:\n    def act(self, view):\n        return view.legal_moves[{}]"
    bot.write_text(source.format(0))
    train(out=out, steps=BATCH, opponent=["self", str(bot)], **TINY)
    bot.write_text(source.format(-1))
    with pytest.raises(ScopaError, match=r"the opponent .*bot\.py has changed"):
        train(out=out, resume=True, steps=2 * BATCH)
    bot.write_text(source.format(0))
    assert train(out=out, resume=True, steps=2 * BATCH).steps == 2 * BATCH


class Picking:
    def __init__(self, pick):
        self.pick = pick

    def act(self, view):
        return self.pick(view.legal_moves)


def test_an_opponent_that_is_an_object_is_known_by_its_play(tmp_path):
    train(out=tmp_path, steps=BATCH, opponent=Picking(lambda moves: moves[0]), **TINY)
    with pytest.raises(ScopaError, match="the opponent <object 1: Picking> has changed"):
        train(out=tmp_path, resume=True, opponent=Picking(lambda moves: moves[-1]))
    same = Picking(lambda moves: next(iter(moves)))
    assert train(out=tmp_path, resume=True, steps=2 * BATCH, opponent=same).steps == 2 * BATCH


def test_an_object_whose_play_never_repeats_does_not_keep_a_run_from_resuming(tmp_path):
    chance = random.Random(1)
    erratic = Picking(lambda moves: chance.choice(moves))
    train(out=tmp_path, steps=BATCH, opponent=erratic, **TINY)
    assert train(out=tmp_path, resume=True, steps=2 * BATCH, opponent=erratic).steps == 2 * BATCH


def test_a_run_can_move_to_a_processor_that_lacks_bfloat16(tmp_path):
    train(out=tmp_path, steps=BATCH, bfloat16=True, **TINY)
    assert train(out=tmp_path, resume=True, steps=2 * BATCH, bfloat16=False).steps == 2 * BATCH
    assert Run.open(tmp_path).info.config["bfloat16"] is False


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"device": "cuda:99"}, "'cuda:99' is not available"),
        ({"games": 0}, r"run\.json is damaged: games must be"),
    ],
)
def test_resuming_goes_by_the_settings_in_the_folder(run, change, message):
    stored = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(stored | {"config": stored["config"] | change}))
    with pytest.raises(ScopaError, match=message):
        train(out=run, resume=True)


@pytest.mark.parametrize(
    "settings", [{"learning_rate": 1e4}, {"network": f"{NETWORKS}:Explodes"}], ids=str
)
def test_divergence_stops_the_run_and_leaves_a_good_checkpoint(tmp_path, settings):
    with pytest.raises(DivergedError, match=r"diverged.*latest\.safetensors holds the last good"):
        train(out=tmp_path, steps=50 * BATCH, checkpoint_seconds=0, **settings, **TINY)
    assert all(np.abs(values).max() < 100 for values in tensors_of(tmp_path).values())
    view = played(moves=0).view()
    assert scopa_agents.load(tmp_path).act(view) in view.legal_moves


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:-1] + b"\x07"],
    ids=["empty", "cut off", "one byte"],
)
def test_a_damaged_checkpoint_is_refused_by_name(run, damage):
    path = run / "latest.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    for use in (lambda: scopa_agents.load(run), lambda: train(out=run, resume=True)):
        with pytest.raises(ScopaError, match=r"latest\.safetensors is damaged"):
            use()
    assert scopa_agents.load(f"{run}:checkpoint=best").act(played(moves=0).view())


def test_another_runs_checkpoint_is_refused_by_name(run, tmp_path):
    other = train(out=tmp_path / "other", steps=1, **TINY | {"seed": 2}).folder
    shutil.copy(other / "latest.safetensors", run)
    with pytest.raises(ScopaError, match=r"latest\.safetensors belongs to another run"):
        scopa_agents.load(run)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format version 2.*upgrade"),
        ({"version": "1"}, r"run\.json is damaged: version must be an integer"),
        ({"features_version": 3}, "later scopa-env"),
        ({"hidden": [16, 9]}, r"latest\.safetensors.*has the shape"),
        ({"hidden": "wide"}, r"run\.json is damaged: hidden must be a list"),
        ({"rules": {"players": 5}}, r"run\.json is damaged: players"),
    ],
)
def test_a_mismatched_run_file_is_refused(run, change, message):
    path = run / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ScopaError, match=message):
        scopa_agents.load(run)


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a limit on file sizes")
def test_a_write_that_fails_leaves_the_old_checkpoint_whole(run):
    import resource

    stored = Run.open(run)
    checkpoint, usual = stored.read(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            stored.write("latest", checkpoint)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert stored.read().progress == checkpoint.progress
    assert not list(run.glob("*.partial"))


def test_a_run_of_format_1_plays_as_it_did_and_resumes(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    expected = json.loads((folder / "probabilities.json").read_text())
    agent = scopa_agents.load(folder)
    for moves, probs in enumerate(expected):
        found = agent.move_probabilities(played(seed=moves, moves=moves).view())
        assert {str(move): p for move, p in found.items()} == pytest.approx(probs, abs=1e-4)
    before = Run.open(folder).read().progress["steps"]
    assert train(out=folder, resume=True, steps=before + BATCH).steps == before + BATCH
