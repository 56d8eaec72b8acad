"""report.html as a file: when it is written, what it may replace, and how it behaves in a browser."""

import json
import re
import shlex
from pathlib import Path

import pytest
from browser import page  # noqa: F401
from grids import ce, one_site, run, se, site, star
from lxml import etree

import gridstage

JOB = one_site({"j": {"runtime": 10}})
HOSTILE = "</script><b>x</b><img src=//a.invalid>&amp;"


@pytest.fixture
def out(cli):
    run(JOB).save("out")
    return Path("out")


def test_the_page_is_the_same_whenever_it_is_written(cli, out):
    stored = (out / "report.html").read_text()
    assert "The audit is clean" in stored
    assert cli("report", out)[1].endswith("rules\nWrote out/report.html\n")
    assert (out / "report.html").read_text() == stored


def test_a_run_that_python_stores_is_audited(cli):
    run(JOB).save("out")
    assert "The audit is clean" in Path("out/report.html").read_text()


@pytest.mark.parametrize(("old", "new"), [("10.0", "4.0"), ("a.ce", "nowhere"), (",a,", ",nowhere,")])
def test_a_failed_audit_is_shown_even_if_the_records_cannot_be_drawn(cli, out, old, new):
    (out / "attempts.csv").write_text((out / "attempts.csv").read_text().replace(old, new))
    cli("report", out)
    assert 'role="alert">✗ Do not rely on the figures below. The audit failed' in (out / "report.html").read_text()


def test_a_folder_stored_without_a_page_gains_one_and_can_still_be_replaced(cli, out):
    summary = json.loads((out / "summary.json").read_text())
    summary["files"].remove("report.html")
    (out / "summary.json").write_text(json.dumps(summary))
    (out / "report.html").unlink()
    assert cli("report", out)[0] == 0
    run(one_site({"other": {"runtime": 1}})).save(out, force=True)
    assert gridstage.Results.load(out).jobs.column("job") == ["other"]


def test_a_users_own_page_is_never_lost(cli, out):
    (out / "report.html").write_text("<h1>Mine</h1>")
    for command in (("report", out), ("run", "example:heft-paper", "--out", out, "--force")):
        status, output = cli(*command)
        assert (status, "report.html" in output) == (2, True)
    assert (out / "report.html").read_text() == "<h1>Mine</h1>"


def test_a_folder_without_results_is_refused(cli):
    assert cli("report", "nothing")[0] == 2
    assert not Path("nothing").exists()


def test_a_study_folder_gets_a_studys_page(cli):
    gridstage.study(JOB, vary={"workload.jobs.j.runtime": [1, 2]}, replications=2, workers=1, out="study")
    assert cli("report", "study")[0] == 0
    assert "Paired differences" in Path("study/report.html").read_text()


def test_in_a_browser_figures_are_drawn_and_saved_and_names_stay_text(page, tmp_path):  # noqa: F811
    jobs = {
        HOSTILE: {"runtime": 50, "inputs": ["f"], "user": HOSTILE},
        "wide": {"runtime": 1, "cores": 9, "site": HOSTILE},
    }
    scenario = star(
        {"store": site(se=se()), HOSTILE: {"vo": "<i>vo</i>", **site(ce=ce(), se=se())}}, jobs, name=HOSTILE
    )
    scenario |= {
        "files": {"f": {"size": "1 GB", "at": "store"}},
        "failures": [{"target": HOSTILE, "at": 20, "for": 30}],
    }
    scenario["workload"] |= {
        "users": {HOSTILE: {"site": "store"}},
        "workflows": {"w": {"tasks": {"<b>t</b>": {"runtime": 99}}}},
    }
    run(scenario).save(tmp_path / "out")
    page.goto((tmp_path / "out" / "report.html").as_uri())
    page.wait_for_selector("[data-drawn]", timeout=120_000)
    assert page.locator("h1").inner_text() == HOSTILE
    assert page.locator(".plot:not(:has(.main-svg)), main img, main b, main i").count() == 0
    drawn = page.locator("svg text").all_text_contents()
    assert {"<b>t</b>", "<i>vo</i>"} < set(drawn)
    assert any(text.startswith("</script><b>x") for text in drawn)

    actors = page.locator("figure", has_text="Actors of a site")
    actors.locator("select").select_option(index=1)
    actors.get_by_text("1 core").wait_for()
    timeline = page.locator("figure", has_text="Timeline")
    for size, name in (("As shown", "timeline.svg"), ("One column", "timeline-85mm.svg")):
        timeline.get_by_text("Save SVG").click()
        with page.expect_download() as saved:
            timeline.get_by_text(size).click()
        assert saved.value.suggested_filename == name
        assert "computing" in saved.value.path().read_text()
    picture = etree.parse(saved.value.path()).getroot()
    points_in_a_unit = 85 / 25.4 * 72 / float(picture.get("viewBox").split()[2])
    sizes = re.findall(r"font-size: ([\d.]+)px", saved.value.path().read_text())
    assert picture.get("width") == "85mm"
    assert {round(float(size) * points_in_a_unit) for size in sizes} == {8}

    page.locator("button.job", has_text="</script>").click()
    assert shlex.split(page.locator("dialog code").inner_text())[-1] == HOSTILE


def test_in_a_narrow_window_a_studys_labels_leave_room_and_an_axis_can_be_logarithmic(page, tmp_path):  # noqa: F811
    vary = {"description": ["a long label " * 3 + end for end in "ab"], "workload.jobs.j.runtime": [1, 10, 100]}
    gridstage.study(JOB, vary=vary, replications=2, workers=1, out=tmp_path / "study")
    page.set_viewport_size({"width": 480, "height": 800})
    page.goto((tmp_path / "study" / "report.html").as_uri())
    page.wait_for_selector("[data-drawn]", timeout=120_000)
    for plot in page.locator(".plot").all():
        assert plot.locator(".nsewdrag").bounding_box()["width"] > 0.45 * plot.bounding_box()["width"]
    curve = page.locator("figure", has_text="Against workload")
    curve.get_by_label("Log x").check()
    page.wait_for_function("document.querySelector('.plot').layout.xaxis.type == 'log'")
    one, ten, hundred = (
        box["x"] + box["width"] / 2 for tick in curve.locator(".xtick").all() if (box := tick.bounding_box())
    )
    assert ten - one == pytest.approx(hundred - ten, abs=2)
