"""Lets only the browser that was given the server's address talk to it.

The secret is the first part of every path. A cookie would not do, since a browser sends it to every port of a host.
"""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

REPORTS = "report"
"""A report's script can read its own address, so each report has a secret of its own, which its route checks."""

# Any port, so that an SSH tunnel works. A foreign name that resolves to loopback does not.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    # Vue compiles its templates in the page, and so needs eval.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def new_secret() -> str:
    return secrets.token_urlsafe(24)


class Guard:
    """This ASGI middleware refuses any HTTP request or websocket that lacks the secret or comes from another page.

    Listening on loopback is not enough, since other users of the machine can reach that too.
    """

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self.app = app
        self._secret = secret
        self._tickets: set[str] = set()

    def ticket(self) -> str:
        """Return a secret that works once, for a browser's command line, which other users can read."""
        self._tickets.add(ticket := new_secret())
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
        """Return the refusal or the redirection that answers a request, or None to let it through."""
        host = connection.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or connection.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("Gridstage answers only its own page, on 127.0.0.1 or localhost.", 403)
        given = connection.scope["path"].removeprefix("/").partition("/")[0]
        if given in self._tickets:
            self._tickets.discard(given)
            return RedirectResponse(f"/{self._secret}/", headers={"Cache-Control": "no-store"})
        is_report = re.fullmatch(rf"/{REPORTS}/[\w-]+", connection.scope["path"])
        if not is_report and not secrets.compare_digest(given.encode(), self._secret.encode()):
            return PlainTextResponse("Open the whole address that gridstage gui printed.", 403)
        return None
