"""Starts and stops the web server."""

import socket
import threading
import webbrowser
from contextlib import suppress
from math import inf
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import app, binding, ui

from actors.plugin.registry import load_entry_points
from gridstage.gui.canvas import library_style
from gridstage.gui.editing.workspace import Workspace
from gridstage.gui.guard import Guard, new_secret
from gridstage.gui.page import Page
from gridstage.gui.reports import report_routes
from gridstage.gui.session import Session
from gridstage.results.folders import OutputError

_ASSETS = Path(__file__).parent / "assets"
_SECONDS_TO_RECONNECT = 30  # long, since a busy run can keep the server from answering at once


def serve(scenario: str | None, *, port: int, open_browser: bool) -> None:
    """Serve the working directory on loopback until Ctrl-C, with `scenario` open if one is given.

    Port 0 stands for any that is free. Raises `OutputError` if the port cannot be used.
    """
    load_entry_points()
    session = Session(Workspace(Path.cwd()), scenario)
    if not 0 <= port < 2**16:
        raise OutputError(f"cannot listen on port {port}; give a number up to 65535")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise OutputError(
            f"cannot listen on port {port} ({error.strerror}); choose another, or leave --port out"
        ) from None
    port = listener.getsockname()[1]
    secret = new_secret()
    guard = Guard(_application(session, secret), secret)
    address = f"http://127.0.0.1:{port}/"
    config = uvicorn.Config(guard, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=3)
    try:
        with listener, suppress(KeyboardInterrupt):
            print(f"Gridstage is at {address}{secret}/\nPress Ctrl-C to stop it.", flush=True)
            if open_browser:
                threading.Thread(target=webbrowser.open, args=[address + guard.ticket()], daemon=True).start()
            uvicorn.Server(config).run([listener])
    finally:
        session.close()


def _application(session: Session, secret: str) -> FastAPI:
    """Return the web application, with the page under the path `secret` and the reports beside it."""

    @ui.page("/")
    def index() -> None:
        Page(session)

    style, canvas, script = ((_ASSETS / name).read_text("utf-8") for name in ("style.css", "canvas.css", "page.js"))
    ui.add_css(library_style() + style + canvas, shared=True)
    ui.add_head_html(f'<script type="module">{script}</script>', shared=True)
    binding.MAX_PROPAGATION_TIME = inf  # A busy run slows the page, and NiceGUI's warning of that helps no user.
    app.on_shutdown(_close_pages)
    application = FastAPI(openapi_url=None)
    application.include_router(report_routes(session))
    ui.run_with(
        application,
        mount_path=f"/{secret}",
        title="Gridstage",
        favicon=(_ASSETS / "icon.svg").read_text("utf-8"),
        language="en-US",
        tailwind=False,
        reconnect_timeout=_SECONDS_TO_RECONNECT,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return application


def _close_pages() -> None:
    """End each page's task. Python 3.11 loses the order to cancel it if the page has changed at that very moment."""
    for client in list(app.clients()):
        client.delete()
