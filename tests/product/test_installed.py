"""The package as others get it: in a clean venv, read-only, and far from the checkout.

One venv has the wheel without extras, and one a git URL with `train`. The two hold the same files
and metadata, so what works from either source works from the other.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

import pytest

import scopa_env
from tests.support.serving import Client

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PACKAGES = ("scopa_env", "agents/scopa_agents", "train/scopa_train", "scopa_cli")
SHIPPED = ("random", "greedy", "heuristic", "ismcts:iterations=50", "ppo", "champion:effort=200")

ENVIRONMENTS = """
import gymnasium, pettingzoo, scopa_env

env = pettingzoo.make("aec", "scopa/scopa-v1", render_mode="rgb_array")
env.reset(seed=1)
for agent in env.agent_iter():
    observation, _, over, _, _ = env.last()
    env.step(None if over else int(observation["action_mask"].argmax()))
one_seat = gymnasium.make("scopa_agents:Scopa-v1")
_, info = one_seat.reset(seed=1)
observation, *_ = one_seat.step(int(info["action_mask"].argmax()))
print(len(env.unwrapped.game.rounds[0].moves), *env.render().shape, len(observation))
"""

SPAWNED = """
import multiprocessing
import gymnasium, scopa_agents, scopa_env

def finish(batch):
    return [batch.step(batch.sample_actions()).rewards.tolist() for _ in range(50)]

def margin(agent):
    return scopa_agents.arena.match(agent, "greedy", deals=20, seed=1).margin

def tournament(workers):
    agents = ["greedy", "random"]
    return scopa_agents.arena.tournament(agents, deals=20, seed=1, workers=workers).pairings

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    batch, agent = scopa_env.BatchEnv(8, seed=1), scopa_agents.load("ppo")
    batch.reset()
    with multiprocessing.Pool(1) as pool:
        print(pool.apply(finish, [batch]) == finish(batch))
        print(pool.apply(margin, [agent]) == margin(agent))
        print(pool.apply(tournament, [2]) == tournament(1))
    name = "scopa_agents:Scopa-v1"
    apart = gymnasium.make_vec(name, 2, vectorization_mode="async")
    print((apart.reset(seed=1)[0] == gymnasium.make_vec(name, 2).reset(seed=[1, 2])[0]).all())
    apart.close()
"""


def start(*command, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.Popen(
        list(map(str, command)),
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    printed, errors = process.communicate()
    assert process.returncode == status, printed + errors
    return errors if status else printed


def run(*command, folder):
    return finish(start(*command, folder=folder))


def files_of(packages):
    return {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for package in packages
        for path in package.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }


@dataclass
class Install:
    home: Path

    def start(self, program, *arguments):
        scripts = self.home / "venv" / ("Scripts" if os.name == "nt" else "bin")
        return start(scripts / program, *arguments, folder=self.home)

    def run(self, program, *arguments, status=0):
        return finish(self.start(program, *arguments), status)

    def find(self, name):
        (found,) = self.home.glob(f"venv/**/site-packages/{name}")
        return found

    def packages(self):
        return [self.find(Path(package).name) for package in PACKAGES]

    def versions(self):
        listed = json.loads(self.run("pip", "list", "--format=json"))
        return {normal(each["name"]): each["version"].partition("+")[0] for each in listed}


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def installed(home, requirement):
    venv.create(home / "venv", with_pip=True, symlinks=os.name != "nt")
    install = Install(home)
    pins = ROOT / "constraints.txt"
    install.run("pip", "install", "--no-compile", "--constraint", pins, requirement)
    packages = install.packages()
    before = files_of(packages)
    paths = [*packages, *(path for package in packages for path in package.rglob("*"))]
    for path in paths:
        path.chmod(0o555)
    yield install
    assert files_of(packages) == before  # permissions do not bind root
    for path in paths:
        path.chmod(0o755)
    shutil.rmtree(home / "venv")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed or not, as a repository of its own."""
    copy = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"
    for arguments in ("init",), ("add", "."), ("commit", "--message", "Copy"):
        run(*git, *arguments, folder=copy)
    return copy


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    home = tmp_path_factory.mktemp("from wheel")
    # The wheel is built from the sdist, which is thereby checked too.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", home, folder=repository)
    (wheel,) = home.glob("*.whl")
    yield from installed(home, wheel)


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    home = tmp_path_factory.mktemp("from git")
    url = repository.as_uri().replace("file://", "file://localhost")  # an older pip wants a host
    yield from installed(home, f"scopa-env[train] @ git+{url}")


def test_the_wheel_holds_every_file_of_the_packages(from_wheel, repository):
    files = files_of(from_wheel.packages())
    assert files == files_of(repository / package for package in PACKAGES)
    assert {f"{Path(package).name}/py.typed" for package in PACKAGES} <= files.keys()
    assert "scopa_agents/weights/scopa/latest.safetensors" in files
    assert "scopa_agents/weights/belief.safetensors" in files
    assert "scopa_agents/viewer/templates/report.html" in files


def test_without_extras_there_is_no_torch_and_everything_is_pinned(from_wheel):
    versions = from_wheel.versions()
    assert not {"torch", "tensorboard", "dask"} & versions.keys()
    pins = re.findall(r"^(\S+)==(\S+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    pinned = {normal(name) for name, _ in pins}
    assert versions.keys() - pinned <= {"scopa-env", "pip", "setuptools"}


@pytest.mark.parametrize("command", [["train"], ["exploit", "greedy"]])
def test_without_extras_training_says_what_to_install(from_wheel, command):
    (line,) = from_wheel.run("scopa", *command, status=2).splitlines()
    assert 'pip install ".[train]"' in line


def test_the_environments_play_and_draw(from_wheel):
    assert from_wheel.run("python", "-c", ENVIRONMENTS).split() == ["36", "640", "960", "3", "764"]


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_scopa_serve_plays_a_game(source, request):
    install = request.getfixturevalue(source)
    assert install.run("scopa", "--version") == f"scopa-env {scopa_env.__version__}\n"
    with install.start("scopa", "serve", "--no-browser", "--port=0", "--games=games") as server:
        try:
            client = Client.at(server.stdout.readline())
            for path in "/", "/static/app.js", "/static/table.css", "/api/decks/french":
                assert client.send("GET", path)[0] == 200
            assert len(client.play(client.deal(), turns=3)) == 4
        finally:
            server.terminate()


def test_every_shipped_agent_and_a_bot_play_a_tournament(from_wheel):
    shutil.copy(ROOT / "bots" / "starter.py", from_wheel.home)
    agents = *SHIPPED, "starter.py:StarterBot"
    flags = "--deals", 2, "--workers", 1, "--move-time", 60, "--out", "results", "--json"
    result = json.loads(from_wheel.run("scopa", "tournament", *agents, *flags))
    assert [bot["games"] for bot in result["standings"]] == [4 * len(SHIPPED)] * len(agents)
    assert not result["forfeits"]
    assert "champion" in (from_wheel.home / "results" / "report.html").read_text("utf-8")


def test_spawned_processes_play_the_same_games(from_wheel):
    (from_wheel.home / "spawned.py").write_text(SPAWNED)
    assert from_wheel.run("python", "spawned.py").split() == ["True"] * 4


def test_a_git_url_installs_the_same_as_the_wheel(from_git, from_wheel):
    assert files_of(from_git.packages()) == files_of(from_wheel.packages())
    for name in "METADATA", "entry_points.txt":
        path = f"scopa_env-*.dist-info/{name}"
        assert from_git.find(path).read_text("utf-8") == from_wheel.find(path).read_text("utf-8")


def test_with_the_extra_a_run_trains_and_plays_where_there_is_no_torch(from_git, from_wheel):
    out = from_git.home / "run"
    settings = "--set", "games=64", "--set", "evaluations=1", "--set", "threads=1"
    from_git.run("scopa", "train", "--steps", 100_000, "--seed", 1, "--out", out, *settings)
    played = from_wheel.run("scopa", "match", out, "random", "--deals", 500, "--seed", 2, "--json")
    assert json.loads(played)["interval"][0] > 1
