"""`gridstage gui` as a process of its own, used through real Chromium and asked by strangers."""

import json
import re
import socket
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from gui_user import PATIENCE, serving, using

import gridstage
import topologies

PRICES = topologies.examples()["plugin"].with_name("prices.py")
MARKUP = "<img src=x onerror=console.error(1)>"
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def test_a_user_opens_an_example_edits_saves_steps_runs_and_reads_the_report(tmp_path):
    with using(tmp_path) as user:
        page, expect = user.page, user.expect
        user.dialog.get_by_text("edgsim", exact=True).click()
        user.reads("sites", "10")
        user.tab("General")
        user.choose("policies.broker", "most-data")
        user.tab("Jobs")
        user.type("workload.jobs.job.duration", "10 parsecs")
        expect(user.field("workload.jobs.job.duration")).to_contain_text("'parsecs' is not a unit of time")
        user.type("workload.jobs.job.duration", "10 min")
        page.locator('[data-more="workload.jobs.job"]').click()
        user.press("Other ways to give Output")
        page.get_by_text("A random value").click()
        user.choose("workload.jobs.job.output.distribution", "exponential")
        user.type("workload.jobs.job.output.mean", "5 MB")

        user.tab("Sites")
        user.press("Add site", page.locator(".body"))
        user.answer("site", "Add")
        expect(user.dialog).to_contain_text("the name 'site' is taken")
        user.answer("lab", "Add")
        user.press("Add actor", page.locator('[data-entry="sites.lab"]'))
        page.get_by_text("ComputeElement", exact=True).click()
        user.type("sites.lab.actors.ce.speed", "")
        expect(user.field("sites.lab.actors.ce.speed")).to_contain_text("speed is missing")
        user.type("sites.lab.actors.ce.speed", "3000 MIPS")
        user.tab("Network")
        user.press("Add link")
        expect(user.field("network.links.0.between")).to_contain_text("this needs a value")
        user.type("network.links.0.between", "lab, backbone")
        user.type("network.links.0.bandwidth", "10 Gb/s")
        user.verdict("Valid")

        page.reload()
        user.sees("edgsim (unsaved)")
        expect(user.field("network.links.0.between").locator("input")).to_have_value("lab, backbone")
        for name in ("mine.yaml", "mine.xml"):
            user.press("Save as")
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
            "sites.lab.actors.ce": {"type": "ComputeElement", "workers": 4, "speed": "3000 MIPS"},
            "network.links": [{"between": ["lab", "backbone"], "bandwidth": "10 Gb/s"}],
        }
        digest = gridstage.run("example:edgsim", overrides=changes).summary["digest"]
        user.sees(digest)
        assert {gridstage.run(tmp_path / name).summary["digest"] for name in ("mine.yaml", "mine.xml")} == {digest}
        slowest = user.report.locator("button.job").first
        slowest.click()
        expect(user.dialog).to_contain_text(f"{slowest.inner_text()} finished on")
        user.press("Close")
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
        expect(page.get_by_label("Folder")).to_have_value("out")
        expect(user.report).to_contain_text("Makespan")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.xml", "mine.yaml", "out"]


def test_plugins_appear_models_change_and_nothing_is_lost_or_rendered_unasked(tmp_path, write):
    text = topologies.examples()["plugin"].read_text().replace("dear:", f'"{MARKUP}":')
    text += "detection: {method: poll, period: 300 s}\n"
    file, other = write("<b>prices.yaml", text), write("other.yaml", "# mine")
    with using(tmp_path, file.name, "--plugin", PRICES) as user:
        page, expect = user.page, user.expect
        expect(page.locator(".plane")).to_contain_text(MARKUP)
        user.tab("General")
        page.locator('[data-more=""]').click()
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

        user.press("Save as")
        user.answer("../elsewhere.yaml", "Save")
        expect(user.dialog).to_contain_text("leads outside")
        user.answer(other.name, "Save")
        user.sees("all that it holds now would be lost")
        user.press("Cancel", page.get_by_role("dialog").filter(has_text="Replace"))
        user.press("Open")
        user.dialog.get_by_text("heft-paper", exact=True).click()
        user.press("Cancel", page.get_by_role("dialog").filter(has_text="Discard"))
        user.sees("<b>prices.yaml (unsaved)")
        user.dialog.get_by_text("heft-paper", exact=True).click()
        user.press("Discard")
        user.reads("edges", "15")
        assert page.locator("img[onerror]").count() == 0
    assert (file.read_text(), other.read_text()) == (text, "# mine")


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


def test_ctrl_c_is_quiet_even_if_the_page_changes_at_that_very_moment(tmp_path, write):
    plugin = """
import asyncio
from nicegui import app

async def change_pages():
    for client in app.clients():
        client.content.update()
    await asyncio.sleep(0)

app.on_shutdown(change_pages)
"""
    with using(tmp_path, "example:heft-paper", "--plugin", str(write("late.py", plugin))) as user:
        user.verdict("Valid")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("gui")) as served:
        yield served


def ask(server, path, **headers):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)) as connection:
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            return response


@pytest.mark.parametrize(
    ("path", "headers", "welcome"),
    [("/", {}, 200), ("/_nicegui_ws/socket.io/?EIO=4&transport=websocket", WEBSOCKET, 101)],
    ids=["page", "websocket"],
)
def test_only_the_servers_own_page_is_answered(server, path, headers, welcome):
    whole = f"/{server.secret}{path}"
    assert ask(server, whole, **headers, Origin=f"http://127.0.0.1:{server.port}").status == welcome
    for foreign in (
        {"Host": f"example.test:{server.port}"},
        {"Host": f"localhost.example.test:{server.port}", "Origin": f"http://localhost.example.test:{server.port}"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert ask(server, whole, **headers, **foreign).status == 403, foreign
    for start in ("", "/guess%C3%A9", f"/{server.secret[:-1]}", "/report/.."):
        assert ask(server, start + path, **headers).status == 403, start


def test_the_secret_on_the_browsers_command_line_works_once(server):
    ticket = next(line for line in server.out if line.startswith("http")).strip().rpartition("/")[2]
    assert ticket != server.secret
    assert ask(server, f"/{ticket}").headers["Location"] == f"/{server.secret}/"
    assert ask(server, f"/{ticket}").status == 403


def test_the_page_cannot_be_framed_and_a_report_needs_its_own_secret(server):
    assert "frame-ancestors 'none'" in ask(server, f"/{server.secret}/").headers["Content-Security-Policy"]
    assert ask(server, "/report/guess").status == 403


def test_neither_another_port_nor_a_report_learns_the_secret(tmp_path, write):
    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(str(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b'<link rel="icon" href="data:,">')  # No second request would be answered.

    heard = []
    write("outside/report.html", "outside")
    write("work/inside/report.html", "<body><script>document.write(location, ' from ', document.referrer)</script>")
    (tmp_path / "work/link").symlink_to(tmp_path / "outside")
    with using(tmp_path / "work", "example:heft-paper") as user, HTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        page, secret = user.page, user.page.url.split("/")[3]
        user.tab("Execute")
        user.press("Reports")
        user.expect(user.report).to_contain_text("/report/")
        assert secret not in user.report.inner_text()
        address = page.frames[1].url
        assert page.request.get(address).headers["content-security-policy"].startswith("sandbox allow-scripts")
        (tmp_path / "work/inside").rename(tmp_path / "work/moved")
        (tmp_path / "work/link").rename(tmp_path / "work/inside")
        assert page.request.get(address).status == 403

        threading.Thread(target=neighbour.handle_request, daemon=True).start()
        page.evaluate("port => location = `http://127.0.0.1:${port}/`", neighbour.server_port)
        page.wait_for_url(f"http://127.0.0.1:{neighbour.server_port}/")
        assert secret not in heard[0]
        assert page.context.cookies() == []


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
