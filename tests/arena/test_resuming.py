import json
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from scopa_agents import arena
from scopa_agents.arena.results import plain
from scopa_agents.arena.roster import read_entrants
from scopa_agents.networks.runs import Checkpoint, Run
from scopa_cli import tables
from scopa_env import Rules, ScopaError
from tests.support.arena import (
    PYTHON,
    ROOT,
    UNRULY_BOT,
    deals_stored,
    is_running,
    needs_posix,
    pids_in,
    program,
    query,
    start_scopa,
    unruly,
    wait_until,
    write_files,
)

TWO = ["a=greedy", "b=random"]
THREE = [*TWO, "c=random"]


def play(agents, deals=30, **settings):
    return arena.tournament(agents, deals=deals, **{"seed": 1, "workers": 1} | settings)


def blocks(folder):
    """They hold timings, so a block that was played again is a different row."""
    return set(query(folder, "SELECT * FROM blocks"))


@pytest.fixture
def frequent_progress(monkeypatch):
    monkeypatch.setattr("scopa_agents.arena.scheduler.PROGRESS_EVERY_SECONDS", 0)


def test_more_deals_and_another_bot_are_added_without_replaying(tmp_path):
    play(TWO, 10, out=tmp_path)
    before = blocks(tmp_path)
    assert play(THREE, 30, out=tmp_path, seed=None) == play(THREE, 30)
    assert before < blocks(tmp_path)
    assert play(TWO, None, out=tmp_path) == play(TWO, 30)
    assert deals_stored(tmp_path) == 90


def test_a_gap_between_stored_blocks_is_filled(tmp_path):
    result = play(THREE, 100, out=tmp_path)
    query(tmp_path, "DELETE FROM blocks WHERE first = 'a' AND start BETWEEN 1 AND 3")
    unfinished = arena.read_results(tmp_path)
    assert not unfinished.complete
    assert 0 < unfinished.games < result.games
    assert play(THREE, 100, out=tmp_path) == result


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rules": "napola"}, "napola=False, not True"),
        ({"seed": 2}, "seed=1, not 2"),
        ({"move_time": 1}, "move_time=5.0, not 1.0"),
        ({"deals": 5}, "has 30 deals already"),
        ({"agents": ["a=greedy", "b=greedy"]}, "'b' has changed .*--replace b"),
    ],
)
def test_what_would_not_fit_is_refused_and_nothing_changes(change, cause, tmp_path):
    result = play(TWO, out=tmp_path)
    with pytest.raises(ScopaError, match=cause):
        play(**{"agents": TWO} | change, out=tmp_path)
    assert arena.read_results(tmp_path) == result


def test_one_bot_is_replaced_even_in_two_sittings(tmp_path, frequent_progress):
    script, out = tmp_path / "bot.py", tmp_path / "out"
    shutil.copy(UNRULY_BOT, script)
    agents = [unruly("behave", script=script, name="new"), *TWO]
    play(agents, 6, out=out)
    others = {row for row in blocks(out) if "new" not in row}
    script.write_text(script.read_text().replace('"legal_moves"][0]', '"legal_moves"][-1]'))
    with pytest.raises(ScopaError, match="'new' has changed"):
        play(agents, 6, out=out)

    def stop_midway(progress):
        if progress.played > 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play(agents, 6, out=out, replace="new", progress=stop_midway)
    begun = blocks(out)
    assert play(agents, 6, out=out, replace="new") == play(agents, 6)
    assert others < begun < blocks(out)


def test_a_bot_edited_while_it_plays_stops_the_tournament(tmp_path, frequent_progress):
    script = tmp_path / "bot.py"
    shutil.copy(UNRULY_BOT, script)

    def edit(progress):
        if progress.played:
            script.write_text(UNRULY_BOT.read_text() + "# edited")

    with pytest.raises(ScopaError, match="files of 'exit' are not those"):
        play([unruly("exit", 4, script=script), "greedy"], progress=edit, withdraw_after=0)


def fingerprint_of(spec):
    return str(read_entrants([spec, "greedy"], Rules())[0].fingerprint)


@pytest.mark.parametrize(
    "spec",
    ["bot.py", "club.bot:Bot", f"exec:{PYTHON} bot.py", f"exec:{PYTHON} -m club.bot"],
    ids=["file", "module", "script", "command"],
)
def test_a_bot_is_every_file_in_its_folder(spec, tmp_path, monkeypatch):
    files = dict.fromkeys(["bot.py", "club/bot.py", "weights.json", "data/deep/table.bin"], "#")
    write_files(tmp_path / "here", files)
    monkeypatch.chdir(tmp_path / "here")
    seen = {fingerprint_of(spec)}
    write_files(Path(), dict.fromkeys(["run.log", "__pycache__/a", "out/results.sqlite"], ""))
    monkeypatch.chdir(shutil.copytree(tmp_path / "here", tmp_path / "moved"))
    assert fingerprint_of(spec) in seen
    for name in files:
        Path(name).write_text("\n")
        seen.add(fingerprint_of(spec))
    assert len(seen) == len(files) + 1


@pytest.mark.parametrize("trust", [False, True])
def test_changed_weights_are_refused_and_a_bots_own_writes_are_not(trust, tmp_path):
    writes = "open('notes.txt', 'a').write(open('weights').read())"
    write_files(tmp_path, {"anna/bot.py": program(writes), "anna/weights": "1"})
    agents = [f"anna=exec:{PYTHON} -S {tmp_path}/anna/bot.py", "greedy"]
    for deals in (1, 2):
        assert play(agents, deals, out=tmp_path / "out", trust=trust).games == 2 * deals
    (tmp_path / "anna/weights").write_text("-1")
    with pytest.raises(ScopaError, match=r"'anna' has changed \(weights\) since"):
        play(agents, 3, out=tmp_path / "out", trust=trust)


def test_a_bot_in_the_working_folder_is_not_changed_by_later_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"a.py": program("assert not os.path.exists('later')"), "notes": "first"})
    agents = [f"a=exec:{PYTHON} -S a.py", "greedy"]
    play(agents, 1, out="out")
    write_files(tmp_path, {"later": "", "b.py": program()})
    result = play([*agents, f"b=exec:{PYTHON} -S b.py"], 2, out="out")
    assert (result.games, result.forfeits) == (12, ())
    for text in ("edited", ""):
        write_files(tmp_path, {"notes": text})
        with pytest.raises(ScopaError, match=r"changed \(notes; a folder of its own"):
            play(agents, 3, out="out")


def test_what_an_editor_leaves_in_a_bots_folder_is_no_change(tmp_path):
    write_files(tmp_path, {"anna/bot.py": "#"})
    before = fingerprint_of(f"{tmp_path}/anna/bot.py")
    left = ".bot.py.swp bot.py~ #bot.py# ._bot.py .idea/a.xml .ipynb_checkpoints/bot.py Thumbs.db"
    write_files(tmp_path / "anna", dict.fromkeys(left.split(), "x"))
    assert fingerprint_of(f"{tmp_path}/anna/bot.py") == before


def test_saved_output_beside_a_bot_is_no_part_of_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"bot.py": "#"})
    before = fingerprint_of("bot.py")
    tables.show(play(TWO, 1, out="out"))
    arena.match(*TWO, deals=1, record="games.jsonl", out="match")
    write_files(tmp_path, {"shown.txt": capsys.readouterr().out, "tee.txt": ""})
    shutil.copy("match/results.json", "match.json")
    for name in ("results.json", "report.html"):
        shutil.copy(f"out/{name}", name)
    assert fingerprint_of("bot.py") == before


@pytest.mark.parametrize(
    ("agent", "in_version_0_1", "variant", "is_the_same"),
    [
        ("heuristic", "5075213c08af", "scopa", True),
        ("ismcts", "24afa1611427", "scopa", True),
        ("ppo", "683d26dac4f0", "napola", True),
        ("ppo:version=0.2.0", "683d26dac4f0", "scopone", True),
        ("ppo", "683d26dac4f0", "scopone", False),
        ("ppo", "683d26dac4f0", "scopa", False),
        ("champion", "57d72abf819c", "scopone", False),
    ],
)
def test_an_upgrade_changes_only_agents_that_play_otherwise(
    agent, in_version_0_1, variant, is_the_same
):
    entrant = read_entrants([agent, "greedy"], Rules.preset(variant))[0]
    assert entrant.fingerprint.identity.startswith(in_version_0_1) == is_the_same


@needs_posix
def test_a_program_is_watched_though_an_installed_one_has_its_name(tmp_path):
    file, seen = tmp_path / "sh", set()
    for source in ("#!/bin/sh\n", "#!/bin/sh\n# edited\n"):
        file.write_text(source)
        file.chmod(0o755)
        seen.add(fingerprint_of(f"exec:'{file}'"))
    assert len(seen) == 2


@pytest.mark.parametrize("spec", ["run", "champion:run=run,effort=1"])
def test_a_run_is_found_from_the_config_file_and_its_weights_are_watched(spec, tmp_path):
    run = Run.open(shutil.copytree(ROOT / "tests/data/run-v1", tmp_path / "run"))
    (tmp_path / "t.toml").write_text(f"agents = ['a={spec}', 'greedy']\nout = 'out'\ndeals = 2")
    settings = arena.read_config(tmp_path / "t.toml") | {"workers": 1}
    assert arena.tournament(**settings).games == 4
    stored = run.read()
    run.write("latest", Checkpoint({k: 2 * v for k, v in stored.tensors.items()}, stored.progress))
    with pytest.raises(ScopaError, match="'a' has changed"):
        arena.tournament(**settings)


def test_only_the_tournaments_own_file_of_games_is_kept_up_to_date(tmp_path):
    play(TWO, 2, out=tmp_path)
    (tmp_path / "games.jsonl").write_text("mine")
    play(TWO, 3, out=tmp_path)
    assert (tmp_path / "games.jsonl").read_text() == "mine"
    play(THREE, 3, out=tmp_path, record=True)
    play(TWO, 3, out=tmp_path)
    assert '"c"' not in (tmp_path / "games.jsonl").read_text()


def test_opening_results_runs_nothing(tmp_path):
    agents = [unruly("behave", 1, tmp_path / "pids"), "greedy"]
    result = play(agents, 2, out=tmp_path / "out", trust=True)
    (tmp_path / "pids").unlink()
    assert arena.read_results(tmp_path / "out") == result
    assert not (tmp_path / "pids").exists()


def test_other_peoples_files_and_a_running_tournament_are_left_alone(tmp_path):
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(ScopaError, match="choose another folder"):
        play(TWO, out=tmp_path)
    with pytest.raises(ScopaError, match="another tournament is running"):
        play(TWO, out=tmp_path / "out", progress=lambda _: play(TWO, out=tmp_path / "out"))


def figures(result):
    for standing in result["standings"]:
        del standing["seconds_per_move"]
    return result


def finish(*arguments):
    with start_scopa(*arguments) as process:
        printed, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return figures(json.loads(printed))


@pytest.mark.slow
def test_after_kill_9_the_same_command_ends_as_an_unbroken_run(tmp_path):
    agents = [unruly("exit", 30), *TWO]
    command = ["tournament", *agents, "--deals", 200, "--out", tmp_path, "--workers", 2, "--json"]
    with start_scopa(*command) as process:
        wait_until(lambda: deals_stored(tmp_path) > 50)
        process.kill()
    before = blocks(tmp_path)
    resumed = finish(*command)
    assert before < blocks(tmp_path)
    assert resumed == figures(plain(play(agents, 200, seed=resumed["seed"])))


@pytest.mark.slow
def test_after_a_full_disk_the_same_command_ends_as_an_unbroken_run(tmp_path):
    resource = pytest.importorskip("resource", reason="it needs POSIX's limits")
    expected = figures(plain(play(TWO, 50_000)))
    command = ["tournament", *TWO, "--deals", 50_000, "--seed", 1, "--out", tmp_path, "--json"]
    command += ["--workers", 1]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with start_scopa(*command, preexec_fn=limit_files) as process:
        errors = process.communicate(timeout=300)[1]
    assert process.returncode == 2
    assert "the same command will resume" in errors
    assert 0 < deals_stored(tmp_path) < 50_000
    assert finish(*command) == expected


@pytest.mark.slow
def test_a_lost_worker_is_replaced(frequent_progress):
    killed = []

    def kill_a_worker(progress):
        if progress.played > 2000 and not killed:
            children = psutil.Process().children()
            killed.append(next(each for each in children if each.cmdline()[-1].endswith("worker")))
            killed[0].kill()

    assert play(TWO, 30_000, workers=2, progress=kill_a_worker) == play(TWO, 30_000)
    assert killed


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
@needs_posix
def test_no_process_is_left_behind(ending, workers, tmp_path):
    pids = tmp_path / "pids"
    agents = unruly("fork_and_hang", 1, pids), "greedy", "random"
    command = ["tournament", *agents, "--move-time", 500, "--withdraw-after", 0, "--trust"]

    with start_scopa(*command, "--workers", workers, cwd=tmp_path) as run:
        wait_until(lambda: len(pids_in(pids)) >= 2 * workers)
        family = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
        run.send_signal(getattr(signal, ending))
        errors = run.communicate(timeout=60)[1]
    wait_until(lambda: not any(map(is_running, family + pids_in(pids))), seconds=10)
    assert "Traceback" not in errors
    if ending == "SIGINT":
        assert run.returncode == 130
        assert "the same command resumes" in errors


def test_of_a_kept_checkpoint_its_own_file_is_watched(tmp_path):
    run = Run.open(shutil.copytree(ROOT / "tests/data/run-v1", tmp_path / "run"))
    stored, kept = run.read(), run.checkpoint_path(100)
    kept.parent.mkdir()
    shutil.copy(run.checkpoint_path("latest"), kept)
    agents = [f"a={run.folder}:checkpoint=100", "greedy"]
    play(agents, 2, out=tmp_path / "out")
    run.write("latest", Checkpoint({k: 2 * v for k, v in stored.tensors.items()}, stored.progress))
    assert play(agents, 3, out=tmp_path / "out").games == 6
    shutil.copy(run.checkpoint_path("latest"), kept)
    with pytest.raises(ScopaError, match="'a' has changed"):
        play(agents, 4, out=tmp_path / "out")
