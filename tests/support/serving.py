"""The server of `scopa serve` on a free port of 127.0.0.1, and a client that acts as its page."""

import json
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from threading import Thread

from scopa_cli.web.app import HOST, listen, make_server
from scopa_cli.web.games import GameRegistry
from scopa_cli.web.lobby import Lobby
from scopa_cli.web.storage import GameStore

WAITING_BOT = """
import pathlib, time

class Bot:
    def act(self, view):
        while not pathlib.Path(__file__).with_name("go").exists():
            time.sleep(0.01)
        return view.legal_moves[0]
"""


class Client:
    def __init__(self, port):
        self.port, self.address = port, f"http://{HOST}:{port}/"

    def send(self, method, path, body=None, **headers):
        """The status, the text and the headers of the answer. A dict is sent as JSON."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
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
        server = make_server(listening, self.registry)
        thread = Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        self.callback(thread.join)
        self.callback(server.shutdown)
        Client.__init__(self, server.port)
        self.folder = folder

    def kept(self, game):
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
