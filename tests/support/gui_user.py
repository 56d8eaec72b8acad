"""`gridstage gui` as a process of its own, and someone who uses it through real Chromium."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

from browser import watched_page
from grids import ROOT

PATIENCE = 60


@contextmanager
def serving(folder, *arguments):
    """Ctrl-C must end it with nothing to complain of."""
    command = [sys.executable, "-B", "-m", "gridstage", "gui", *arguments]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "BROWSER": "echo"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)/(\S+)/", process.stdout.readline())
            assert address, process.stderr.read()
            yield SimpleNamespace(
                url=address[0], port=int(address[1]), secret=address[2], folder=folder, out=process.stdout
            )
        finally:
            process.send_signal(signal.SIGINT)
            try:
                complaints = process.communicate(timeout=PATIENCE)[1]
            finally:
                process.kill()
        assert (process.returncode, complaints) == (0, ""), complaints


class User:
    def __init__(self, page, server):
        from playwright.sync_api import expect

        expect.set_options(timeout=PATIENCE * 1000)
        page.set_default_timeout(PATIENCE * 1000)
        self.page, self.folder, self.expect = page, server.folder, expect
        self.dialog = page.get_by_role("dialog").last
        self.report = page.frame_locator("iframe").locator("body")
        page.goto(server.url)
        page.wait_for_function("window.did_handshake")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def field(self, key):
        return self.page.locator(".q-field", has=self.page.locator(f'[data-key="{key}"]'))

    def type(self, key, text):
        self.field(key).locator("input").fill(text)

    def choose(self, key, name):
        self.field(key).locator(".q-field__control").click()
        self.page.get_by_role("option", name=name, exact=True).click()

    def answer(self, text, verb):
        self.dialog.get_by_role("textbox").fill(text)
        self.press(verb, self.dialog)

    def sees(self, text):
        self.expect(self.page.get_by_text(text).first).to_be_visible()

    def reads(self, figure, value):
        self.expect(self.page.locator(f'[data-figure="{figure}"]')).to_have_text(value)

    def verdict(self, text):
        self.expect(self.page.locator(".verdict")).to_have_text(text)

    def holds(self, key, text):
        self.expect(self.field(key).locator("input")).to_have_value(text)

    def open(self, name):
        """Open a file or an example, and drop any edits."""
        is_edited = "unsaved" in self.page.locator(".file").inner_text()
        self.press("Open")
        self.dialog.get_by_text(name, exact=True).click()
        if is_edited:
            self.press("Discard")
        self.expect(self.page.get_by_role("dialog")).to_have_count(0)
        self.expect(self.page.locator(".file")).to_have_text(name)

    def save(self):
        self.expect(self.page.locator(".file")).to_contain_text("unsaved")
        self.press("Save")
        self.expect(self.page.locator(".file")).not_to_contain_text("unsaved")

    def node(self, name):
        return self.page.locator(f'[data-node="{name}"]')

    def spot(self, name):
        box = self.node(name).locator(".shape").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def take(self, tool):
        self.press(tool, self.page.locator(".toolbar"))
        self.expect(self.page.locator('.toolbar [aria-pressed="true"]')).to_contain_text(tool)

    def place(self, tool, x, y):
        self.take(tool)
        self.page.locator(".plane").click(position={"x": x, "y": y})

    def drag(self, start, end):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=4)
        mouse.up()


@contextmanager
def using(folder, *arguments):
    with watched_page() as page, serving(folder, "--no-browser", *arguments) as server:
        yield User(page, server)
        page.close()
