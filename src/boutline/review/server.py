"""The web server of `boutline review`. It listens on this machine only, behind a secret address.

No request names a file. It can ask only for the page's own files, and for recordings by their name.
"""

import json
import secrets
import socket
import struct
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from boutline.core.errors import InputError
from boutline.core.files import atomic_file, exclusive
from boutline.review.desk import Desk
from boutline.review.export import labelled_video

LOOPBACK = "127.0.0.1"
STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
VALUES, PICTURES = 512, 16
"""The frames in one answer."""
MOST_BYTES = 2**20
POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'"
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Asked:
    """A request's parameters and body."""

    def __init__(self, request: Request, body: bytes) -> None:
        self.query, self.body = request.query_params, body

    def __getitem__(self, name: str) -> str:
        if name not in self.query:
            raise InputError(f"the request lacks '{name}'")
        return self.query[name]

    def number(self, name: str) -> int:
        if not (self[name].isascii() and self[name].isdigit() and len(self[name]) < 15):
            raise InputError(f"'{name}' must be a whole number")
        return int(self[name])


def application(desk: Desk, token: str) -> Starlette:
    def scene(asked: Asked) -> Any:
        return desk.track(asked["track"]).scenes[asked["recording"]]

    def chunk(asked: Asked, size: int) -> range:
        first = asked.number("chunk") * size
        return range(first, min(first + size, scene(asked).frames))

    def about(asked: Asked) -> Any:
        return scene(asked).describe() | {"chunks": {"values": VALUES, "pictures": PICTURES}}

    def values(asked: Asked) -> Response:
        return Response(scene(asked).values(chunk(asked, VALUES)).astype("<f4").tobytes())

    def pictures(asked: Asked) -> Response:
        """JPEG files, each after its length."""
        if not (film := (shown := scene(asked)).film):
            raise InputError("this recording has no video")
        files = map(film.jpeg, film.numbers(chunk(asked, PICTURES), shown.frames, shown.fps))
        return Response(b"".join(struct.pack("<I", len(file)) + file for file in files))

    def timeline(asked: Asked) -> Any:
        edges = asked.number("start"), asked.number("end")
        return desk.timeline(asked["track"], asked["recording"], *edges)

    def queue(asked: Asked) -> Any:
        return desk.track(asked["track"]).queue(asked["mode"], asked.query.get("behaviour"))

    def report(asked: Asked) -> Response:
        page = desk.report(asked["track"]).read_bytes()
        return HTMLResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})

    def export(asked: Asked) -> Response:
        track, query = desk.track(asked["track"]), asked.query
        stretch = None
        if "recording" in query:
            stretch = asked["recording"], asked.number("start"), asked.number("end")
        film = labelled_video(track, track.predicted, stretch, query.get("behaviour"))
        return Response(film, media_type="video/mp4")

    def static(file: Path) -> Callable[[Asked], Response]:
        return lambda asked: Response(file.read_bytes(), media_type=TYPES[file.suffix])

    routes = [
        _route("/", static(STATIC / "index.html")),
        *(_route(f"/{f.name}", static(f)) for f in STATIC.iterdir() if f.suffix in TYPES),
        _route("/state", lambda asked: desk.state()),
        *(_route(f"/{f.__name__}", f) for f in (about, values, pictures, timeline, queue, report)),
        _route("/export", export, "POST"),
        _route("/act", lambda asked: desk.act(asked.body), "POST"),
        _route("/learn", lambda asked: desk.learn(asked["track"]), "POST"),
        _route(
            "/draw", lambda asked: desk.draw_checks(asked["track"], asked.number("count")), "POST"
        ),
    ]
    hosts = Middleware(TrustedHostMiddleware, [LOOPBACK, "localhost"], www_redirect=False)
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)], middleware=[hosts, Middleware(Guard, token)]
    )


def _route(path: str, answer: Callable[[Asked], Any], method: str = "GET") -> Route:
    """Bad input gets the status 400, and a disk that fails 507, which the page tries again."""

    async def endpoint(request: Request) -> Response:
        body = b""
        async for part in request.stream():
            if len(body := body + part) > MOST_BYTES:
                return PlainTextResponse("the request is too large", 413)
        try:
            found = await run_in_threadpool(answer, Asked(request, body))
        except (InputError, OSError) as error:
            return PlainTextResponse(str(error), 400 if isinstance(error, InputError) else 507)
        return found if isinstance(found, Response) else JSONResponse(found)

    return Route(path, endpoint, methods=[method])


class Guard:
    """Lets through only the addresses that begin with the token, and keeps that from leaking."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Content-Security-Policy", POLICY)
                headers.update({"Referrer-Policy": "no-referrer", "Cache-Control": "no-store"})
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        given = scope["path"].removeprefix("/").partition("/")[0]
        refusal = PlainTextResponse("Open the address that `boutline review` has printed.", 403)
        allowed = secrets.compare_digest(given.encode(), self.token.encode())
        await (self.app if allowed else refusal)(scope, receive, send_with_headers)


def serve(desk: Desk, port: int = 0, browser: bool = True) -> None:
    """Until it is interrupted.

    It takes the address that it had last time if it can. A page that was left open then goes on,
    and saves what it could not while the server was away.
    """
    file, last = desk.work / "address.json", {}
    with suppress(OSError, ValueError):
        last = json.loads(file.read_bytes())
    running = f"it is open already, at http://{LOOPBACK}:{last.get('port')}/{last.get('token')}/"
    with exclusive(desk.work / "lock", InputError(running, desk.job.description)):
        try:
            listener = socket.create_server((LOOPBACK, port or last.get("port", 0)))
        except OSError as error:
            if port:
                raise InputError(f"the port {port} cannot be used ({error.strerror})") from None
            listener, last = socket.create_server((LOOPBACK, 0)), {}
        port, token = listener.getsockname()[1], last.get("token") or secrets.token_urlsafe(24)
        with atomic_file(file) as draft:
            draft.touch(0o600)
            draft.write_text(json.dumps({"port": port, "token": token}))
        (desk.work / ".gitignore").write_text("*\n")

        address = f"http://{LOOPBACK}:{port}/{token}/"
        print(f"Reviewing at {address}", flush=True)
        print(f"Every action is saved in {desk.journal.path}. Ctrl+C ends it.", flush=True)
        desk.start()
        if browser:
            webbrowser.open(address)
        options: dict[str, Any] = {"log_level": "warning", "lifespan": "off", "ws": "none"}
        config = uvicorn.Config(application(desk, token), timeout_graceful_shutdown=1, **options)
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            desk.learner.stop()
