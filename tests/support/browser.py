"""Real Chromium for tests. Import the `page` fixture, or open pages with `watched_page`."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def is_local(url):
    parts = urlsplit(url)
    return parts.scheme in ("file", "data", "blob", "about") or parts.hostname in _LOOPBACK


@contextmanager
def watched_page(width=1280, height=900):
    """A page that fails the test on a console error, an uncaught exception or an outside request, which it blocks."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH; install it to run the browser tests")
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed; install gridstage[test]")
    faults = []

    def block(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        context = browser.new_context(viewport={"width": width, "height": height})
        context.route(lambda url: not is_local(url), block)
        context.on("console", lambda line: line.type == "error" and faults.append(f"console error: {line.text}"))
        context.on("weberror", lambda thrown: faults.append(f"uncaught: {thrown.error}"))
        page = context.new_page()
        page.on("websocket", lambda socket: is_local(socket.url) or faults.append(f"outside socket: {socket.url}"))
        try:
            yield page
        finally:
            browser.close()
    assert not faults, "\n".join(faults)


@pytest.fixture
def page():
    with watched_page() as opened:
        yield opened
