"""What the page may ask. This is no public interface: it changes with the page."""

from pathlib import Path
from threading import Lock
from typing import Any

from flask import Blueprint, Response, request, send_from_directory

from scopa_agents.arena.decks import deck_data
from scopa_agents.arena.pages import TEMPLATES
from scopa_cli.browser import lessons
from scopa_cli.browser.hall import Hall
from scopa_cli.browser.rulebook import rulebook
from scopa_cli.browser.uploads import games_in
from scopa_env import Move, ScopaError, records
from scopa_env.checks import check_choice, check_int, wrong_type

LARGEST_FILE = 4_000_000

Json = dict[str, Any]

_STATIC = Path(__file__).with_name("static")
_SHARED = ("table.js", "table.css")
# Windows takes these from its registry, where they are often wrong.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_CARD_PIXELS = 250


def make_routes(hall: Hall) -> Blueprint:
    routes, drawing = Blueprint("table", __name__), Lock()

    @routes.get("/")
    @routes.get("/static/<name>")
    def page(name: str = "index.html") -> Response:
        folder = TEMPLATES if name in _SHARED else _STATIC
        return send_from_directory(folder, name, mimetype=_TYPES.get(Path(name).suffix))

    @routes.get("/api/decks/<name>")
    def deck(name: str) -> Json:
        with drawing:  # matplotlib is not for several threads
            return deck_data(name, _CARD_PIXELS)

    @routes.get("/api/menu")
    def menu() -> Json:
        return hall.menu.as_json() | {"largestFile": LARGEST_FILE}

    @routes.post("/api/rules")
    def rules() -> Json:
        return {"rulebook": rulebook(hall.menu.rules(_body()))}

    @routes.post("/api/files")
    def read_file() -> Json:
        return games_in(request.get_data())

    @routes.get("/api/games")
    def games() -> Json:
        return hall.shelf.listing()

    @routes.post("/api/games")
    def begin() -> Json:
        body = _body()
        if "record" in body:
            return {"id": hall.open_record(records.loads(body["record"]))}
        rules = hall.menu.rules(body)
        return {"id": hall.deal(rules, hall.menu.specs(body, rules))}

    @routes.get("/api/games/<game>")
    def state(game: str) -> Json:
        return hall.sitting(game).state(max(request.args.get("since", 0, int), 0))

    @routes.delete("/api/games/<game>")
    def remove(game: str) -> Json:
        hall.remove(game)
        return {}

    @routes.post("/api/games/<game>/move")
    def move(game: str) -> Json:
        body = _body()
        hall.sitting(game).play(_at(body), Move.parse(body.get("move", "")))
        return {}

    @routes.post("/api/games/<game>/give-up")
    def give_up(game: str) -> Json:
        _body()
        hall.sitting(game).give_up()
        return {}

    @routes.post("/api/games/<game>/lessons/<kind>")
    def lesson(game: str, kind: str) -> Json:
        body = _body()
        check_choice("lesson", kind, lessons.KINDS)
        return hall.sitting(game).lesson(kind, hall.menu.spec(body.get("adviser")), _at(body))

    @routes.get("/api/games/<game>/record")
    def record(game: str) -> Response:
        return _download(f"scopa-{game}.jsonl", [hall.sitting(game).record()])

    @routes.get("/api/records")
    def all_records() -> Response:
        return _download("scopa-games.jsonl", hall.shelf.played_to_the_end())

    return routes


def _body() -> Json:
    try:
        body = request.get_json()
    except RecursionError:
        raise ScopaError("the JSON is nested too deeply") from None
    if not isinstance(body, dict):
        raise wrong_type("the request", "a JSON object", body)
    return body


def _at(body: Json) -> int:
    """The number of moves that the page has seen, so that a stale request is known for one."""
    return check_int("at", body.get("at"), 0)


def _download(name: str, games: list[records.Record]) -> Response:
    lines = "".join(f"{records.dumps(game)}\n" for game in games)
    headers = {"Content-Disposition": f"attachment; filename={name}"}
    return Response(lines, mimetype="application/jsonl", headers=headers)
