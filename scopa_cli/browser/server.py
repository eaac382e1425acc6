"""Listening on this machine alone, and answering only our own page."""

import errno
import socket
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug import serving
from werkzeug.exceptions import HTTPException

from scopa_cli.browser.errors import RefusalError
from scopa_cli.browser.hall import Hall
from scopa_cli.browser.routes import LARGEST_FILE, make_routes
from scopa_env import ScopaError

HOST = "127.0.0.1"
LARGEST_REQUEST = 64_000

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _QuietHandler(serving.WSGIRequestHandler):
    timeout = 30  # a connection that says nothing gives its thread back

    def log(self, *_details: Any) -> None:
        """The page asks several times a second."""


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise ScopaError(f"port {port} {cause}: choose another with --port") from None


def make_server(listening: socket.socket, hall: Hall) -> serving.BaseWSGIServer:
    port, app = listening.getsockname()[1], make_app(hall)
    return serving.make_server(
        HOST, port, app, threaded=True, request_handler=_QuietHandler, fd=listening.fileno()
    )


def make_app(hall: Hall) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Another name would be a stranger's, which they have pointed at this machine.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    app.before_request(_guard)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(ScopaError, _explain)
    app.register_blueprint(make_routes(hall))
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
