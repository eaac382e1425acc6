"""The server: it listens on this machine alone, and answers only our own page, which has the token.

The routes are no public interface: they change with the page.
"""

import errno
import secrets
import socket
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Lock
from typing import Any

from flask import Blueprint, Flask, Response, abort, redirect, request, send_from_directory
from werkzeug import serving, wrappers
from werkzeug.exceptions import HTTPException

from scopa_agents.viewer.page import TEMPLATES, deck_data, label_of
from scopa_cli.web import hints
from scopa_cli.web.games import GameRegistry
from scopa_cli.web.hints import Json
from scopa_cli.web.storage import RefusalError, with_metadata
from scopa_env import Move, ScopaError, records
from scopa_env.checks import check_choice, check_int, wrong_type
from scopa_env.rulebook import rulebook

HOST = "127.0.0.1"
LARGEST_REQUEST = 64_000
LARGEST_FILE = 4_000_000

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

_STATIC = Path(__file__).with_name("static")
_SHARED = ("table.js", "table.css")
# Windows takes these from its registry, where they are often wrong.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_CARD_PIXELS = 250
_NEED_KERNELS = ("/api/games", "/api/files", "/api/records")
_LISTED = 50

_changing_warnings = Lock()


class _QuietHandler(serving.WSGIRequestHandler):
    timeout = 30  # a connection that says nothing gives its thread back

    def log(self, *_details: Any) -> None:
        """The page asks several times a second."""


class Access:
    """Everything under /api needs the token. The page itself holds nothing of the person's."""

    def __init__(self, token: str) -> None:
        self.token = token
        # Any user can read the browser's command line, so the address there works only once.
        self.launch_code = secrets.token_hex(24)

    def check(self) -> wrappers.Response | None:
        if _is_secret(request.args.get("launch", ""), self.launch_code):
            self.launch_code = secrets.token_hex(24)
            return redirect(f"/?token={self.token}")
        sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
        is_known = _is_secret(sent or request.args.get("token", ""), self.token)
        if request.path.startswith("/api/") and not is_known:
            abort(403, "open the whole address that scopa serve has printed, with its token")
        return None


def _is_secret(sent: str, secret: str) -> bool:
    return sent.isascii() and secrets.compare_digest(sent, secret)


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise ScopaError(f"port {port} {cause}: choose another with --port") from None


def make_server(
    listening: socket.socket, registry: GameRegistry, access: Access, is_ready: Event | None = None
) -> serving.BaseWSGIServer:
    """Requests about games wait for `is_ready`."""
    port, app = listening.getsockname()[1], make_app(registry, access, is_ready)
    return serving.make_server(
        HOST, port, app, threaded=True, request_handler=_QuietHandler, fd=listening.fileno()
    )


def make_app(registry: GameRegistry, access: Access, is_ready: Event | None) -> Flask:
    def wait() -> None:
        if is_ready and request.path.startswith(_NEED_KERNELS):
            is_ready.wait()

    app = Flask(__name__, static_folder=None)
    # Another name would be a stranger's, which they have pointed at this machine.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    for step in (_guard, access.check, wait):
        app.before_request(step)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(ScopaError, _explain)
    app.register_blueprint(make_routes(registry))
    return app


def _guard() -> None:
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if request.origin not in (None, f"http://{request.host}"):
        abort(403, "only the page of scopa serve may ask this")
    if is_foreign and request.path != "/":  # a link to the page itself is harmless
        abort(403, "only the page of scopa serve may ask this")
    if request.method == "POST":
        largest = LARGEST_FILE if request.endpoint == "table.read_file" else LARGEST_REQUEST
        if request.content_length is None:
            abort(411, "a request must state its length")
        if request.content_length > largest:
            abort(413, f"this request may have at most {largest:,} bytes")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _explain(error: Exception) -> tuple[dict[str, str], int]:
    if isinstance(error, HTTPException):
        return {"error": str(error.description)}, error.code or 500
    return {"error": str(error)}, error.status if isinstance(error, RefusalError) else 400


def make_routes(registry: GameRegistry) -> Blueprint:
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

    @routes.get("/api/lobby")
    def lobby() -> Json:
        return registry.lobby.as_json() | {"largestFile": LARGEST_FILE}

    @routes.post("/api/rules")
    def rules() -> Json:
        return {"rulebook": rulebook(registry.lobby.rules(_body()))}

    @routes.post("/api/files")
    def read_file() -> Json:
        return games_in(request.get_data())

    @routes.get("/api/games")
    def games() -> Json:
        return registry.store.listing(max(request.args.get("count", _LISTED, int), 0))

    @routes.post("/api/games")
    def begin() -> Json:
        body = _body()
        if "record" in body:
            return {"id": registry.open_record(records.loads(body["record"]))}
        rules = registry.lobby.rules(body)
        return {"id": registry.deal(rules, registry.lobby.specs(body, rules))}

    @routes.get("/api/games/<game>")
    def state(game: str) -> Json:
        since, checksum = (max(request.args.get(key, 0, int), 0) for key in ("since", "checksum"))
        return registry.live_game(game).state(since, checksum, "open" in request.args)

    @routes.delete("/api/games/<game>")
    def remove(game: str) -> Json:
        registry.remove(game)
        return {}

    @routes.post("/api/games/<game>/move")
    def move(game: str) -> Json:
        body = _body()
        registry.live_game(game).play(_at(body), Move.parse(body.get("move", "")))
        return {}

    @routes.post("/api/games/<game>/give-up")
    def give_up(game: str) -> Json:
        _body()
        registry.live_game(game).give_up()
        return {}

    @routes.post("/api/games/<game>/hints/<kind>")
    def hint(game: str, kind: str) -> Json:
        body = _body()
        check_choice("hint", kind, hints.KINDS)
        return registry.live_game(game).hint(
            kind, registry.lobby.spec(body.get("adviser")), _at(body)
        )

    @routes.get("/api/games/<game>/record")
    def record(game: str) -> Response:
        return _download(f"scopa-{game}.jsonl", [registry.live_game(game).record()])

    @routes.get("/api/records")
    def all_records() -> Response:
        return _download("scopa-games.jsonl", registry.store.played_to_the_end())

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


def games_in(content: bytes) -> Json:
    """Each game's label and line, up to the first line that is no game. A note tells of that."""
    games, trouble = [], ""
    with TemporaryDirectory() as folder, _changing_warnings, warnings.catch_warnings():
        warnings.simplefilter("error", records.RecordWarning)
        path = Path(folder, "games.jsonl")
        path.write_bytes(content)
        try:
            for record in records.read(path):
                line = records.dumps(with_metadata(record, None))
                games.append({"label": label_of(record), "record": line})
        except records.RecordWarning as warning:
            trouble = str(warning).removeprefix(f"{path}, ")
        except records.RecordError as error:
            trouble = f"line {error.line}: {error.cause}"
            trouble += "; the rest of the file is left out" if games else ""
    if not games:
        raise ScopaError(trouble or "the file holds no games")
    return {"games": games, "note": trouble}
