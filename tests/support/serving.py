"""The server of `scopa serve` on a free port of 127.0.0.1, and a client that acts as its page."""

import json
import re
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from threading import Thread
from threading import enumerate as all_threads

from numba.core.dispatcher import Dispatcher

from scopa_cli.web.app import HOST, Access, listen, make_server
from scopa_cli.web.compiling import start_compiling
from scopa_cli.web.games import GameRegistry
from scopa_cli.web.lobby import Lobby
from scopa_cli.web.storage import GameStore, SavedGame
from scopa_env import Game, records
from scopa_env.records import Record

WAITING_BOT = """
import pathlib, time

class Bot:
    def act(self, view):
        while not pathlib.Path(__file__).with_name("go").exists():
            time.sleep(0.01)
        return view.legal_moves[0]
"""


class Client:
    def __init__(self, port, token):
        self.port, self.token, self.address = port, token, f"http://{HOST}:{port}/"

    @classmethod
    def at(cls, printed):
        port, token = re.search(r"127\.0\.0\.1:(\d+)/\?token=(\w+)", printed).groups()
        return cls(int(port), token)

    def send(self, method, path, body=None, **headers):
        """The status, the text and the headers of the answer. A dict is sent as JSON."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers.setdefault("Authorization", f"Bearer {self.token}")
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        with closing(HTTPConnection(HOST, self.port, timeout=300)) as connection:
            connection.request(method, path, body, headers)
            answer = connection.getresponse()
            return answer.status, answer.read().decode(), answer.headers

    def ask(self, path, body=None, status=200):
        """What the API answers; or its message, if it is meant to refuse with `status`."""
        answered, text, _ = self.send("GET" if body is None else "POST", f"/api/{path}", body)
        assert answered == status, text
        return json.loads(text) if status == 200 else json.loads(text)["error"]

    def download(self, path):
        status, text, _ = self.send("GET", f"/api/{path}")
        assert status == 200
        return [records.loads(line) for line in text.splitlines()]

    def deal(self, **choice):
        return "games/" + self.ask("games", {"opponent": "greedy"} | choice)["id"]

    def settled(self, game):
        """The game's state, once no agent is thinking."""
        return patiently(lambda: not (state := self.ask(game))["isThinking"] and state)

    def play(self, game, turns=None):
        """Make the first move on offer, so many times or to the end. Returns each state seen."""
        states = [self.settled(game)]
        while states[-1]["moves"] and len(states) - 1 != turns:
            state = states[-1]
            self.ask(f"{game}/move", {"at": state["at"], "move": state["moves"][0]["name"]})
            states.append(self.settled(game))
        return states

    def hint(self, game, kind, adviser):
        body = {"adviser": adviser, "at": self.ask(game)["at"]}
        return patiently(lambda: self.ask(f"{game}/hints/{kind}", body)["hint"])


class Served(Client, ExitStack):
    def __init__(self, folder, agents=(), rules=None, seed=3, port=0):
        ExitStack.__init__(self)
        listening = self.enter_context(listen(port))
        self.registry = self.enter_context(
            GameRegistry(Lobby(agents, rules), GameStore(folder), seed)
        )
        self.access = Access(self.registry.store.token)
        server = make_server(listening, self.registry, self.access)
        thread = Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        self.callback(thread.join)
        self.callback(server.shutdown)
        Client.__init__(self, server.port, self.access.token)
        self.folder = folder

    def resume(self, record):
        """A game that goes on from this record, with the person at seat 0 among `greedy`s."""
        specs = (None, *["greedy"] * (record.rules.players - 1))
        return "games/" + self.registry.store.add(SavedGame(record, specs, seed=1))

    def link(self, game=""):
        return f"{self.address}?token={self.token}{game.replace('games/', '#game/')}"

    def saved(self, game):
        """The whole record, as only the server knows it."""
        return self.registry.store.read(game.removeprefix("games/")).record


def patiently(attempt, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := attempt()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def waiting_bot(folder):
    """The spec of a bot named `slow`, which thinks until the folder has a file named `go`."""
    (folder / "slow.py").write_text(WAITING_BOT)
    return f"slow={folder / 'slow.py'}:Bot"


def saved_files(server):
    return list(server.folder.glob("*.jsonl"))


@contextmanager
def unable_to_save(server, game):
    in_the_way = server.folder / f"{game.removeprefix('games/')}.jsonl.partial"
    in_the_way.mkdir()
    yield
    in_the_way.rmdir()


def kernels_loaded_late(folder):
    """Those that a game with hints needs, and that had not been compiled in the lobby."""

    def loaded():
        modules = [each for name, each in list(sys.modules.items()) if name.startswith("scopa_")]
        kernels = [each for module in modules for each in vars(module).values()]
        return {
            (each.__name__, str(key))
            for each in kernels
            if isinstance(each, Dispatcher)
            for key in each.overloads
        }

    start_compiling()
    for thread in all_threads()[1:]:
        thread.join()
    early = loaded()
    with Served(folder) as served:
        game = served.deal(opponent="champion", partner="ppo", game="scopa_a_coppie")
        served.play(game, turns=1)
        for kind in ("hint", "belief"):
            served.hint(game, kind, "champion")
        served.play(game)
        served.hint(game, "review", "heuristic")
        served.ask("games")
    return sorted(loaded() - early)


def captures_by_card(view):
    return Counter(move.card for move in view.legal_moves if move.taken)


def with_a_choice(rules, captures):
    """A record that stops where seat 0 has cards to spare, and one with so many captures."""
    for seed in range(10_000):
        game = Game(rules, seed)
        while not game.rounds:
            view = game.view()
            most = max(captures_by_card(view).values(), default=0)
            if (view.seat, most) == (0, captures) and len(view.hand) > 1:
                return Record.from_game(game, ["You", *["greedy"] * (view.rules.players - 1)])
            game.play(min(view.legal_moves, key=lambda move: len(move.taken)))
    raise LookupError(captures)


if __name__ == "__main__":
    print(kernels_loaded_late(sys.argv[1]))
