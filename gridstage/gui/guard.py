"""Who may talk to the server: only the browser that was given its address."""

import re
import secrets
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that an SSH tunnel works. A foreign name that resolves to loopback does not.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    # Vue compiles its templates in the page, and so needs eval.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    """ASGI middleware for both HTTP and the websocket. Other users of the machine can reach loopback too."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self.token = secrets.token_urlsafe(24)
        self._cookie = f"gridstage-{port}"  # a browser shares cookies between ports
        self._tickets: set[str] = set()

    def ticket(self) -> str:
        """A token that works once, for a browser's command line, which other users can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._intercept(HTTPConnection(scope))
        if answer is not None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (answer or self.app)(scope, receive, send_guarded)

    def _intercept(self, connection: HTTPConnection) -> Response | None:
        host = connection.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or connection.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("Gridstage answers only its own page, on 127.0.0.1 or localhost.", 403)
        given = parse_qs(connection.scope["query_string"].decode("latin-1")).get("token", [""])[0]
        if given in self._tickets or self._is_token(given):
            self._tickets.discard(given)
            # Not a redirect: after a click on another site, that would arrive without a strict cookie.
            welcome = HTMLResponse('<link rel="icon" href="data:,"><meta http-equiv="refresh" content="0; url=/">')
            welcome.headers["Cache-Control"] = "no-store"
            welcome.set_cookie(self._cookie, self.token, httponly=True, samesite="strict")
            return welcome
        if not self._is_token(connection.cookies.get(self._cookie, "")):
            return PlainTextResponse("Open the address that gridstage gui printed, with its token.", 403)
        return None

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self.token.encode())
