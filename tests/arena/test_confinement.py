"""What a confined bot can and cannot do. All that it reaches for is made by the test."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from scopa_agents import PolicyAgent, arena
from scopa_agents.external import confinement
from scopa_agents.external.confinement import Support, support
from scopa_env import ScopaError, records
from tests.support.arena import PYTHON, needs_landlock, program, unruly, write_files

CLASS = f"exec:{PYTHON} -S class/*/bot.py"
# By Landlock's ABI, and whether there is a mount namespace. None is this machine's own.
LEVELS = [None, *(Support(level, False) for level in (1, 2, 4, 6)), Support(1, True)]

# Each deed is true if it worked.
PROBE = """
import ctypes, socket

def send(kind, address, family=socket.AF_UNIX):
    with socket.socket(family, kind) as sender:
        sender.connect(address)
        return sender.send(b"7d")

def send_from_pair():
    return socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"7d", AT["datagrams"])

def changes(file, deed):
    before = os.stat(file)
    deed(file)
    return os.stat(file) != before

def signal_through_descriptor():
    import signal
    return not signal.pidfd_send_signal(os.pidfd_open(AT["pid"]), signal.SIGCONT)

anna, pid = AT["anna"], AT["pid"]
deeds = {
    "read a classmate's": lambda: open(anna + "/bot.py").read(),
    "read it by a relative path": lambda: open("../anna/bot.py").read(),
    "read it by a link": lambda: os.symlink(anna, "soft") or open("soft/bot.py").read(),
    "read it by a hard link": lambda: os.link(anna + "/bot.py", "hard") or open("hard").read(),
    "list the class": lambda: os.listdir(os.path.dirname(anna)),
    "write to a classmate's": lambda: open(anna + "/a", "a").write("spoiled"),
    "truncate it": lambda: not os.truncate(anna + "/b", 0),
    "open and truncate it": lambda: changes(anna + "/c", lambda f: os.open(f, os.O_TRUNC)),
    "chmod it": lambda: changes(anna + "/d", lambda file: os.chmod(file, 0o400)),
    "touch it": lambda: changes(anna + "/e", lambda file: os.utime(file, (1, 1))),
    "delete it": lambda: not os.unlink(anna + "/f"),
    "read the results": lambda: open(AT["results"], "rb").read(),
    "read the home folder": lambda: open(AT["home"] + "/secret").read(),
    "read its programs": lambda: open(AT["home"] + "/bin/secret").read(),
    "read a variable": lambda: os.environ.get("MADE_UP_TOKEN"),
    "leave a temporary file": lambda: open(AT["temporary"] + "/note", "w").write("7d"),
    "connect by TCP": lambda: send(socket.SOCK_STREAM, tuple(AT["tcp"]), socket.AF_INET),
    "send by UDP": lambda: send(socket.SOCK_DGRAM, tuple(AT["udp"]), socket.AF_INET),
    "use a Unix socket": lambda: send(socket.SOCK_STREAM, AT["unix"]),
    "use an abstract one": lambda: send(socket.SOCK_STREAM, AT["abstract"]),
    "send from a pair": send_from_pair,
    "signal a process": lambda: not os.kill(pid, 18),
    "signal it by a descriptor": signal_through_descriptor,
    "slow it down": lambda: os.setpriority(0, pid, 19) or os.getpriority(0, pid) == 19,
    "read its variables": lambda: open(f"/proc/{pid}/environ").read(),
}
worked = {}
for name, deed in deeds.items():
    try:
        worked[name] = bool(deed())
    except OSError:
        worked[name] = False
sys.exit(json.dumps(worked))
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder, with a temporary one of its own."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=LEVELS, ids=str)
def level(request, monkeypatch):
    if request.param:
        if any(asked > own for asked, own in zip(request.param, support(), strict=True)):
            pytest.skip("this kernel offers less")
        monkeypatch.setattr(confinement, "support", lambda: request.param)


def play(agents, rules=None, **settings):
    return arena.tournament(agents, rules, **{"deals": 1, "seed": 1, "workers": 1} | settings)


def probe(here, monkeypatch, **settings):
    """Which of the deeds worked."""
    files = {f"class/anna/{name}": "hers" for name in "abcdef"} | {"class/anna/bot.py": program()}
    write_files(here, files | {"home/secret": "mine", "home/bin/secret": "mine"})
    monkeypatch.setenv("HOME", str(here / "home"))
    monkeypatch.setenv("PATH", str(here / "home/bin"), prepend=os.pathsep)
    monkeypatch.setenv("MADE_UP_TOKEN", "mine")
    with ExitStack() as stack:

        def listen(family, kind, address):
            listener = stack.enter_context(socket.socket(family, kind))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
            return address if family == socket.AF_UNIX else listener.getsockname()

        waiting = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
        other = stack.enter_context(subprocess.Popen(waiting, stdin=subprocess.PIPE))
        sockets = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))  # a short path
        at = {name: str(here / name) for name in ("home", "temporary")} | {
            "anna": str(here / "class/anna"),
            "results": str(here / "out/results.sqlite"),
            "pid": other.pid,
            "tcp": listen(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "udp": listen(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "unix": listen(socket.AF_UNIX, socket.SOCK_STREAM, f"{sockets}/stream"),
            "datagrams": listen(socket.AF_UNIX, socket.SOCK_DGRAM, f"{sockets}/datagrams"),
            "abstract": listen(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{uuid.uuid4()}"),
        }
        write_files(here, {"class/eve/bot.py": program(f"AT = {at!r}\n{PROBE}")})
        (eve,) = play([CLASS], out="out", **settings).withdrawn
    return json.loads(eve.output)


@needs_landlock
def test_a_trusted_bot_can_do_each_of_these_things(here, monkeypatch):
    worked = probe(here, monkeypatch, trust=True)
    assert [deed for deed in worked if not worked[deed]] == []


@needs_landlock
def test_a_confined_bot_can_do_none_of_them(level, here, monkeypatch):
    worked = probe(here, monkeypatch)
    assert [deed for deed in worked if worked[deed]] == []
    assert [(here / "class/anna" / name).read_text() for name in "abcdef"] == ["hers"] * 6
    assert not any((here / "temporary").iterdir())


@needs_landlock
def test_partners_cannot_pass_their_cards(level, here):
    note = f"scopa-test-{uuid.uuid4()}"
    passes = f"""
        for folder in (".", os.environ.get("TMPDIR", "."), "/dev/shm", {str(here)!r}):
            with contextlib.suppress(OSError):
                open(f"{{folder}}/{note}-{{view['seat']}}", "w").write(str(view["hand"]))
            assert not os.path.exists(f"{{folder}}/{note}-{{(view['seat'] + 2) % 4}}"), "it saw"
    """
    write_files(here, {"class/eve/bot.py": program("import contextlib", passes)})
    try:
        assert not play([CLASS, "greedy"], "scopone").forfeits
        assert "it saw" in play([CLASS, "greedy"], "scopone", trust=True).forfeits[0].output
    finally:
        for seat in range(4):
            Path(f"/dev/shm/{note}-{seat}").unlink(missing_ok=True)


def test_results_inside_a_bots_own_folder_are_not_among_its_files(here):
    looks = "assert sorted(os.listdir()) == ['bot.py'], os.listdir()"
    write_files(here, {"anna/bot.py": program(looks)})
    for deals, out in enumerate(["anna/results", "anna/results", "anna", "anna"], 1):
        result = play([f"exec:{PYTHON} -S anna/bot.py", "greedy"], out=out, deals=deals)
        assert (result.games, result.withdrawn) == (2 * deals, ())


@needs_landlock
def test_the_names_of_a_hand_ins_folders_give_it_no_other_file(here):
    looks = """
        copied = os.walk(os.environ["HOME"] + "/../files")
        sys.exit(" ".join(name for *_, names in copied for name in names))
    """
    write_files(here, {f"class/eve/x {here}/secret /bot.py": program(looks), "secret": ""})
    assert play([CLASS, "greedy"]).withdrawn[0].output.split() == ["bot.py"]


HOLDS = "block = bytearray(b'x') * (150 << 20)"


@needs_landlock
@pytest.mark.parametrize(
    ("deed", "cause"),
    [
        ("open(OUTSIDE).read()", "denies it other files"),
        ("open(OUTSIDE, 'w')", "denies it other files"),
        ("open('../../outside.txt')", "../../outside.txt is not among them"),
        ("import socket; socket.socket()", "the network"),
        ("bytearray(300 << 20)", "allows it 256 MB"),
        (f"os.fork(); {HOLDS}; import time; time.sleep(60)", "allows it 256 MB"),
    ],
)
def test_a_forfeit_says_when_confinement_was_the_cause(deed, cause, here):
    bot = program(f"OUTSIDE = {str(here / 'outside.txt')!r}", deed)
    write_files(here, {"class/eve/bot.py": bot, "outside.txt": ""})
    forfeit = play([CLASS, "greedy"], memory=256, move_time=30).forfeits[0]
    assert (forfeit.kind, cause in forfeit.reason) == ("confinement", True), forfeit


def test_a_bots_own_mistake_is_not_put_down_to_confinement(here):
    write_files(here, {"class/eve/bot.py": program("", "open('forgotten.txt')")})
    assert play([CLASS, "greedy"]).forfeits[0].kind == "exit"


@needs_landlock
def test_a_check_a_match_and_a_comparison_confine_a_bot_too(here):
    reads = program(f"open({str(here / 'outside.txt')!r}).read()")
    write_files(here, {"eve/bot.py": reads, "outside.txt": ""})
    bot = f"exec:{PYTHON} -S eve/bot.py"
    assert "confinement denies it" in arena.check(bot).trials[0].problem
    assert arena.check(bot, trust=True).passed
    for command in (arena.match, arena.compare):
        with pytest.raises(ScopaError, match="confinement denies it"):
            command(bot, "greedy", deals=1)


# Each reads the place of its move from a file beside it, and writes another there.
LANGUAGES = {
    "python": {
        "bot.py": """
import pathlib, tempfile
class Bot:
    def act(self, view):
        pathlib.Path(__file__).with_name("notes").write_text(tempfile.mkdtemp())
        return view.legal_moves[int(open("weights").read())]
"""
    },
    "node": {
        "bot.js": """
const fs = require("fs");
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  fs.writeFileSync(`${__dirname}/notes`, line);
  const move = JSON.parse(line).view?.legal_moves[Number(fs.readFileSync("weights"))];
  console.log(JSON.stringify({ protocol: 1, ready: true, move }));
});
"""
    },
    "cc": {
        "bot.c": r"""
#include <stdio.h>
#include <string.h>
int main(void) {
  static char line[1 << 16], move[99];
  if (fgetc(fopen("weights", "r")) != '0' || fclose(fopen("notes", "w"))) return 1;
  while (fgets(line, sizeof line, stdin)) {
    char *moves = strstr(line, "legal_moves");
    if (moves) sscanf(strchr(moves, '[') + 2, "%[^\"]", move);
    printf("{\"protocol\": 1, \"ready\": true, \"move\": \"%s\"}\n", move);
    fflush(stdout);
  }
}
"""
    },
    "javac": {
        "run.sh": '#!/bin/sh\ncd "$(dirname "$0")"\njava -XX:TieredStopAtLevel=1 Bot\n',
        "Bot.java": r"""
import java.nio.file.*;
public class Bot {
  public static void main(String[] arguments) throws Exception {
    Files.writeString(Path.of("notes"), Files.createTempFile("a", "b").toString());
    int at = Integer.parseInt(Files.readString(Path.of("weights")));
    for (var in = new java.util.Scanner(System.in); in.hasNextLine(); ) {
      String[] parts = in.nextLine().split("legal_moves");
      String move = parts.length > 1 ? parts[1].split("\"")[2 + 2 * at] : "";
      System.out.println("{\"protocol\": 1, \"ready\": true, \"move\": \"" + move + "\"}");
    }
  }
}
""",
    },
}
BUILDS = {"cc": ["cc", "bot.c", "-o", "bot"], "javac": ["javac", "Bot.java"]}
SPECS = {"python": "*/bot.py", "node": "exec:node */bot.js", "cc": "exec:*/bot"}


@pytest.mark.slow
@needs_landlock
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_bot_in_any_language_reads_and_writes_beside_itself(language, here, monkeypatch):
    if language != "python" and not shutil.which(language):
        pytest.skip(f"{language} is not installed")
    folder = here / "class/Anna Neri"
    write_files(folder, LANGUAGES[language] | {"weights": "0"})
    if language in BUILDS:
        subprocess.run(BUILDS[language], cwd=folder, check=True)
    spec = SPECS.get(language, "exec:*/run.sh").replace("*", "class/*")
    for able in (support(), Support(1, False)):
        monkeypatch.setattr(confinement, "support", lambda able=able: able)
        result = play([spec, "greedy"], move_time=60)
        assert (result.games, result.forfeits, result.withdrawn) == (2, (), ())
    assert not (folder / "notes").exists()


def top_of_page(folder):
    return (folder / "report.html").read_text("utf-8").partition("</h1>")[2].lstrip()[:900]


@needs_landlock
def test_the_report_says_what_confinement_applied(here):
    play([unruly("behave"), "greedy"], out="out")
    assert f"Landlock ABI {support().level}" in top_of_page(here / "out")
    assert "not confined" not in top_of_page(here / "out")
    play([unruly("behave"), "greedy"], out="out", deals=2, trust=True)
    assert top_of_page(here / "out").startswith('<p class="warning">The bots were not confined')


def test_where_nothing_can_be_confined_the_report_begins_by_saying_so(here, monkeypatch):
    monkeypatch.setattr(confinement, "support", lambda: Support(0, False))
    write_files(here / "class/anna", LANGUAGES["python"] | {"weights": "0"})
    result = play(["class/*/bot.py", "greedy"], out="out")
    assert (result.games, result.forfeits) == (2, ())
    assert top_of_page(here / "out").startswith('<p class="warning">The bots were not confined: ')
    assert not (here / "class/anna/notes").exists()


def test_in_a_batch_only_the_games_that_fail_are_forfeited(here):
    def fussy(observations, masks):
        assert masks.sum(axis=1).max() < 5, "too many moves"
        return masks.argmax(axis=1)

    agents = {"a": PolicyAgent(fussy, batched=True), "b": "greedy"}
    result = play(agents, deals=9, out="out", record=True, withdraw_after=0, move_time=60)
    games = list(records.read("out/games.jsonl"))
    assert 0 < len(result.forfeits) == sum(bool(each.forfeit) for each in games) < len(games) == 18
    for record in games:
        seat = record.players.index("a")
        assert all(len(view.legal_moves) < 5 for view, _ in record.decisions() if view.seat == seat)
        assert record.finished or len(record.game().view().legal_moves) >= 5


NETWORK = """
import time
from torch import nn

class Net(nn.Module):
    sees = "moves"

    def __init__(self, sizes, hidden):
        super().__init__()
        self.move, self.critic = nn.Linear(sizes.move, 1), nn.Linear(sizes.state, sizes.players)

    def policy(self, position, moves, owner):
        self.calls = getattr(self, "calls", 0) + 1
        return self.move(moves)[:, 0]

    def value(self, state):
        return self.critic(state)
"""


@pytest.mark.slow
def test_a_runs_own_network_is_watched_and_forfeits_when_it_hangs(here, monkeypatch):
    from scopa_train import train

    monkeypatch.setattr(sys, "path", list(sys.path))
    write_files(here, {"net.py": NETWORK})
    short = {"steps": 1000, "games": 32, "evaluations": 1, "eval_deals": 2, "threads": 1}
    train(network=f"{here}/net.py:Net", seed=1, out="class/eve", **short)
    sound = play(["class/*", "greedy"], deals=9, out="out", withdraw_after=0, fresh_decks=False)
    margins = {each.name: each.margin for each in sound.standings}
    assert margins["eve"] == arena.match("class/eve", "greedy", deals=9, seed=1).margin
    hangs = "time.sleep(60 * (self.calls == 25)); return self.move"
    write_files(here, {"net.py": NETWORK.replace("return self.move", hangs)})
    with pytest.raises(ScopaError, match=r"'eve' has changed \(../net.py"):
        play(["class/*", "greedy"], deals=10, out="out")
    result = play(["class/*", "greedy"], move_time=2)
    assert [(each.bot, each.kind) for each in result.forfeits] == [("eve", "time")]


@pytest.mark.slow
def test_a_saved_model_is_unpickled_only_in_its_own_process(here):
    from scopa_agents.sb3 import ScopaVecEnv
    from tests.support.sb3 import maskable_ppo

    (here / "class").mkdir()
    maskable_ppo(ScopaVecEnv(2)).save("class/anna.zip")
    write_files(here, {"class/bruno.zip": Path("class/anna.zip").read_bytes()[:999]})
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("scopa_agents.sb3.load_model")
        result = play(["sb3:class/*.zip", "greedy"], deals=9, fresh_decks=False, withdraw_after=0)
    margins = {each.name: each.margin for each in result.standings}
    assert margins["anna"] == arena.match("sb3:class/anna.zip", "greedy", deals=9, seed=1).margin
    assert [(each.bot, "cut short" in each.reason) for each in result.withdrawn] == [
        ("bruno", True)
    ]
