"""Times, counts and missing values read well in every report."""

import re

import pytest
from browser import page  # noqa: F401
from grids import ROOT, one_site, run

import gridstage
from gridstage.analysis.text_report import headline, text_report
from gridstage.explaining import explain
from gridstage.pages import run_page
from gridstage.pages.figures import briefly
from gridstage.results.formatting import readable, seconds


@pytest.mark.parametrize(
    ("time", "text", "brief"),
    [
        (-5, "-5 s", "-5 s"),
        (-900, "-900.0 s", "-15 min"),
        (-10_800, "-10,800.0 s (-3.0 h)", "-3.0 h"),
        (-2_592_000, "-2,592,000.0 s (-30.0 days)", "-30.0 days"),
    ],
)
def test_a_negative_time_is_written_like_a_positive_one_with_its_sign(time, text, brief):
    assert (seconds(time), briefly(time)) == (text, brief)
    assert (seconds(-time), briefly(-time)) == (text.replace("-", ""), brief.replace("-", ""))


def test_only_long_times_in_a_reason_are_rewritten():
    assert readable("for 2.592e+06 s: 10800 s, 60 s") == "for 30.0 days: 3.0 h, 60 s"
    assert readable("job10800 s or 10800 sites") == "job10800 s or 10800 sites"


def test_every_report_of_one_job_that_waited_a_month_reads_well():
    results = run(one_site({"j": {"runtime": 100}}) | {"failures": [{"target": "a.ce", "at": 1}]})
    html = run_page(results)
    for text in (html[html.index("<main") : html.index("</main>")], text_report(results), str(explain(results, "j"))):
        assert "was up in 30.0 days" in text
        assert not re.findall(r"e\+0\d s|(?<![\d.,])1 (?:job|core|attempt|core-second)s\b", text)


def test_a_mean_that_has_no_value_is_not_worded_as_one():
    results = run(one_site({"j": {"runtime": 10}}) | {"failures": [{"target": "a.ce", "at": 100}]})
    assert re.search("Detection +no outage noticed, 0 false suspicions", headline(results))


def test_the_text_of_a_tile_keeps_clear_of_its_edge(page, tmp_path):  # noqa: F811
    scenario = ROOT / "tests" / "stored" / "results-2" / "scenario.yaml"
    results = gridstage.run(scenario, overrides={"sites.b.prices.core_hour": 1e13})
    (tmp_path / "report.html").write_text(run_page(results), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    margins = """tiles => tiles.flatMap(tile => [...tile.children].map(part => {
        const text = document.createRange();
        text.selectNodeContents(part);
        return tile.getBoundingClientRect().right - text.getBoundingClientRect().right;
    }))"""
    for width in (1280, 800, 400):
        page.set_viewport_size({"width": width, "height": 900})
        assert min(page.eval_on_selector_all(".tiles div", margins)) >= 10
