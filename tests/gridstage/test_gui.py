"""`gridstage gui` as a process of its own, used through real Chromium and asked by strangers."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
from browser import watched_page
from grids import ROOT

import gridstage
import topologies

PATIENCE = 60
PRICES = topologies.examples()["plugin"].with_name("prices.py")
MARKUP = "<img src=x onerror=console.error(1)>"
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


@contextmanager
def serving(folder, *arguments):
    """Ctrl-C must end it with nothing to complain of."""
    command = [sys.executable, "-B", "-m", "gridstage", "gui", *arguments]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "BROWSER": "echo"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)/\?token=(\S+)", process.stdout.readline())
            assert address, process.stderr.read()
            yield SimpleNamespace(
                url=address[0], port=int(address[1]), token=address[2], folder=folder, out=process.stdout
            )
        finally:
            process.send_signal(signal.SIGINT)
            try:
                complaints = process.communicate(timeout=PATIENCE)[1]
            finally:
                process.kill()
        assert (process.returncode, complaints) == (0, "")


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


@contextmanager
def using(folder, *arguments):
    with watched_page() as page, serving(folder, "--no-browser", *arguments) as server:
        yield User(page, server)
        page.close()


def test_a_user_opens_an_example_edits_saves_steps_runs_and_reads_the_report(tmp_path):
    with using(tmp_path) as user:
        page, expect = user.page, user.expect
        user.dialog.get_by_text("edgsim", exact=True).click()
        user.reads("sites", "10")
        user.choose("policies.broker", "most-data")
        user.tab("Jobs")
        user.type("workload.jobs.job.duration", "10 parsecs")
        expect(user.field("workload.jobs.job.duration")).to_contain_text("'parsecs' is not a unit of time")
        user.type("workload.jobs.job.duration", "10 min")
        user.press("Other ways to give output")
        page.get_by_text("A random value").click()
        user.choose("workload.jobs.job.output.distribution", "exponential")
        user.type("workload.jobs.job.output.mean", "5 MB")

        user.tab("Sites")
        user.press("Add site")
        user.answer("site", "Add")
        expect(user.dialog).to_contain_text("the name 'site' is taken")
        user.answer("lab", "Add")
        user.press("Add actor", page.locator('[data-entry="sites.lab"]'))
        page.get_by_text("ComputeElement", exact=True).click()
        user.answer("farm", "Add")
        expect(page.locator('[data-fault="sites.lab.actors.farm"]')).to_contain_text("speed is missing")
        user.type("sites.lab.actors.farm.speed", "3000 MIPS")
        user.tab("Network")
        user.press("Add link")
        expect(user.field("network.links.0.between")).to_contain_text("between is missing")
        user.type("network.links.0.between", "lab, backbone")
        user.type("network.links.0.bandwidth", "10 Gb/s")
        user.verdict("Valid")

        page.reload()
        user.sees("edgsim (unsaved edits)")
        expect(user.field("network.links.0.between").locator("input")).to_have_value("lab, backbone")
        page.locator(".plot .points").last.locator(".point").last.click(force=True)
        expect(user.dialog.locator(".site")).to_contain_text("farm")
        user.press("Close")
        for name in ("mine.yaml", "mine.xml"):
            user.press("Save", page.locator("header"))
            user.answer(name, "Save")
            user.sees(f"Saved {name}")

        user.tab("Execute")
        user.press("Step")
        user.reads("state", "Paused")
        token = page.locator(".queue tbody td").nth(3).inner_text()
        user.press("Step")
        user.reads("tokens delivered", "1")
        expect(page.locator(".stepped tbody td").nth(3)).to_have_text(token)
        user.press("Resume")
        expect(user.report).to_contain_text("Makespan")
        changes = {
            "policies.broker": "most-data",
            "workload.jobs.job.duration": "10 min",
            "workload.jobs.job.output": {"distribution": "exponential", "mean": "5 MB"},
            "sites.lab.actors.farm": {"type": "ComputeElement", "speed": "3000 MIPS"},
            "network.links": [{"between": ["lab", "backbone"], "bandwidth": "10 Gb/s"}],
        }
        digest = gridstage.run("example:edgsim", overrides=changes).summary["digest"]
        user.sees(digest)
        assert {gridstage.run(tmp_path / name).summary["digest"] for name in ("mine.yaml", "mine.xml")} == {digest}
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert digest[:12] in download.value.path().read_text()
        user.press("Save results")
        user.answer("out", "Save")
        user.sees("Results are in out")
        assert json.loads((tmp_path / "out/summary.json").read_text())["digest"] == digest
        user.press("Undo")
        user.sees("The scenario has changed since this run began")
        user.press("Reports")
        expect(page.locator("iframe")).to_have_attribute("src", "/report/stored?folder=out")
        expect(user.report).to_contain_text("Makespan")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.xml", "mine.yaml", "out"]


def test_plugins_appear_models_change_and_nothing_is_lost_or_rendered_unasked(tmp_path, write):
    text = topologies.examples()["plugin"].read_text().replace("dear:", f'"{MARKUP}":')
    text += "detection: {method: poll, period: 300 s}\n"
    file = write("<b>prices.yaml", text)
    with using(tmp_path, file.name, "--plugin", PRICES) as user:
        page, expect = user.page, user.expect
        expect(page.locator(".plot")).to_contain_text("<img")
        expect(user.field("policies.broker.waiting_cost").locator("input")).to_have_value("2")
        user.type("services", MARKUP + "!")
        expect(user.field("services")).to_contain_text(f"there is no site '{MARKUP}!'")
        user.type("services", "")
        user.verdict("Valid")
        user.choose("model", "dgridsim-2")
        expect(user.field("policies.broker")).to_contain_text("cheapest does not fit this model")
        user.press("Use the default")
        user.verdict("Valid")
        user.field("policies.broker").locator(".q-field__control").click()
        expect(page.get_by_role("option")).to_have_text([re.compile("default: "), "bfacef-wdp", "facef", "facef-wdp"])
        page.keyboard.press("Escape")

        user.tab("Sites")
        user.sees(MARKUP)
        page.get_by_text("tariff", exact=True).click()
        user.type("composites.provider.actors.tariff.period", "0 s")
        user.tab("Failures")
        user.choose("detection", "phi-accrual")
        expect(user.field("detection.threshold")).to_be_visible()
        expect(user.field("detection.period").locator("input")).to_have_value("300 s")
        user.press("Show")
        expect(user.field("composites.provider.actors.tariff.period")).to_contain_text("must be above 0")

        user.press("Save")
        user.answer("../elsewhere.yaml", "Save")
        expect(user.dialog).to_contain_text("leads outside")
        user.answer(file.name, "Save")
        user.sees("with its comments")
        user.press("Cancel", page.get_by_role("dialog").filter(has_text="Replace"))
        user.press("Open")
        user.dialog.get_by_text("heft-paper", exact=True).click()
        user.press("Cancel", page.get_by_role("dialog").filter(has_text="Discard"))
        user.sees("<b>prices.yaml (unsaved edits)")
        user.dialog.get_by_text("heft-paper", exact=True).click()
        user.press("Discard")
        user.reads("edges", "15")
        assert page.locator("img").count() == 0
    assert file.read_text() == text


def test_a_user_pauses_and_cancels_a_run_and_launches_studies(tmp_path, write):
    write("long.yaml", f"include: {topologies.examples()['edgsim']}\nworkload: {{jobs: {{job: {{duration: 100 h}}}}}}")
    with using(tmp_path, "example:heft-paper") as user:
        page, expect = user.page, user.expect
        user.tab("Execute")
        user.press("Study")
        page.get_by_label("Varied key").fill("policies.planner")
        page.get_by_label("Values").fill("heft, cpup")
        page.get_by_label("Repeats").fill("2")
        page.get_by_label("Workers").fill("1")
        user.press("Launch")
        user.sees("did you mean 'cpop'")
        page.get_by_label("Values").fill("heft, cpop")
        user.press("Launch")
        user.reads("runs", "4 of 4")
        expect(user.report).to_contain_text("cpop")
        assert [row.makespan for row in gridstage.StudyResults.load(tmp_path / "study").runs] == [80, 80, 86, 86]

        user.press("Open")
        user.dialog.get_by_text("long.yaml").click()
        expect(page.locator(".file")).to_have_text("long.yaml")
        user.press("Do not vary this")
        page.get_by_label("Folder").fill("long")
        user.press("Launch")
        user.reads("runs", "0 of 2")
        user.press("Cancel")
        user.reads("state", "Cancelled")
        user.press("Launch")
        user.press("Continue")
        user.reads("state", "Running")

        user.press("Run")
        expect(page.get_by_role("button", name="Step", exact=True)).to_be_visible()
        start = page.locator(".card").first
        user.press("Run", start)
        user.press("Pause")
        user.reads("state", "Paused")
        expect(page.locator(".queue tbody tr").first).to_be_visible()
        user.press("Resume")
        user.reads("state", "Running")
        user.press("Cancel")
        user.reads("state", "Cancelled")
        user.press("Run", start)
        user.reads("state", "Running")  # Ctrl-C meets both a run and a study


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    top = tmp_path_factory.mktemp("gui")
    for folder in ("outside", "work/inside"):
        (top / folder).mkdir(parents=True)
        (top / folder / "report.html").write_text(folder)
    (top / "work/link").symlink_to(top / "outside")
    with serving(top / "work") as served:
        yield served


def ask(server, path="/", **headers):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)) as connection:
        connection.request("GET", path, headers={"Cookie": f"gridstage-{server.port}={server.token}", **headers})
        with connection.getresponse() as response:
            return response


@pytest.mark.parametrize(
    ("path", "headers", "welcome"),
    [
        ("/", {}, 200),
        ("/report/stored?folder=inside", {}, 200),
        ("/_nicegui_ws/socket.io/?EIO=4&transport=websocket", WEBSOCKET, 101),
    ],
    ids=["page", "report", "websocket"],
)
def test_only_the_servers_own_page_is_answered(server, path, headers, welcome):
    assert ask(server, path, **headers, Origin=f"http://127.0.0.1:{server.port}").status == welcome
    for foreign in (
        {"Host": f"example.test:{server.port}"},
        {"Host": f"localhost.example.test:{server.port}", "Origin": f"http://localhost.example.test:{server.port}"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Cookie": ""},
        {"Cookie": f"gridstage-{server.port}=guessé"},
    ):
        assert ask(server, path, **headers, **foreign).status == 403, foreign


def test_the_printed_token_becomes_a_strict_cookie(server):
    cookie = ask(server, f"/?token={server.token}", Cookie="").headers["Set-Cookie"]
    assert {f"gridstage-{server.port}={server.token}", "HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
    assert ask(server, "/?token=guess", Cookie="").status == 403


def test_the_token_on_the_browsers_command_line_works_once(server):
    ticket = next(line for line in server.out if line.startswith("http")).strip().partition("?")[2]
    assert [ask(server, f"/?{ticket}", Cookie="").status for _ in range(2)] == [200, 403]


def test_the_page_cannot_be_framed_and_a_report_is_sandboxed(server):
    assert "frame-ancestors 'none'" in ask(server).headers["Content-Security-Policy"]
    policy = ask(server, "/report/stored?folder=inside").headers["Content-Security-Policy"]
    assert policy.startswith("sandbox allow-scripts allow-downloads;")


def test_no_report_outside_the_folder_is_served(server):
    for folder in ("../outside", "link", server.folder.parent / "outside", "%00"):
        assert ask(server, f"/report/stored?folder={folder}").status == 403


def test_bad_input_ends_the_command_before_it_serves(cli, tmp_path, write):
    write("broken.yaml", "sites: [")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in (
            (["missing.yaml"], "cannot read"),
            (["broken.yaml"], "not valid YAML"),
            (["../other.yaml"], "leads outside"),
            (["--port", taken.getsockname()[1]], "cannot listen"),
            (["--port", 70000], "cannot listen"),
        ):
            status, output = cli("gui", "--no-browser", *arguments)
            assert (status, cause in output) == (2, True), output
