"""The sources of failures."""

from pathlib import Path

import pytest
from grids import ce, link, refusal, run, se, site, star


def grid(*failures, **more):
    sites = {"home": site(se=se()), "farm": {"count": 3, **site(ce=ce(workers=4))}}
    return star(sites, {"j": {"runtime": 1, "submit": 1000}}, failures=list(failures), **more)


def outages(scenario):
    return [tuple(row) for row in run(scenario).failures]


def test_a_group_stands_for_each_copy():
    assert outages(grid({"target": "farm.ce", "at": 5, "for": 2})) == [(f"farm{n}.ce", None, 5, 7) for n in (1, 2, 3)]


def test_a_recurring_failure_counts_from_each_repair():
    rows = outages(grid({"target": "home.se", "time_to_failure": 300, "time_to_repair": 20}))
    assert [row[2:] for row in rows] == [(300, 320), (620, 640), (940, 960)]


def test_a_burst_draws_targets_times_and_workers():
    uniform = {"distribution": "uniform", "min": 1, "max": 3}
    rows = outages(grid({"target": {"among": "farm.ce"}, "count": 60, "at": uniform, "for": 1, "workers": uniform}))
    assert (len(rows), len({row[0] for row in rows}), len({row[2] for row in rows})) == (60, 3, 60)
    assert {len(row[1].split()) for row in rows} == {1, 2, 3}


def test_policies_and_models_meet_the_same_failures():
    random = {"distribution": "exponential", "mean": 100}
    failure = {"target": "farm.ce", "time_to_failure": random, "time_to_repair": 3, "workers": 1}
    first, *others = (
        [row for row in outages(grid(failure, **more)) if row[2] < 1000]
        for more in ({}, {"policies": {"broker": "random"}}, {"model": "dgridsim-3"}, {"detection": {"loss": 0.2}})
    )
    assert len(first) > 10
    assert others == [first] * 3


@pytest.mark.parametrize(
    "text",
    [
        "target,at,for\nfarm1,60,30\nhome.se,100,\n",
        "\ufeffOutages in May\r\n\r\nTarget;At;Until\r\nhome.se;100;\r\n;;\r\nfarm1;1 min;1,5 min\r\n",
    ],
)
def test_a_trace_is_read_as_people_save_it(tmp_path, text):
    Path(tmp_path, "down.csv").write_bytes(text.encode())
    assert outages(grid({"trace": str(tmp_path / "down.csv")})) == [
        ("farm1", None, 60, 90),
        ("home.se", None, 100, None),
    ]


@pytest.mark.parametrize(
    ("row", "words"),
    [("farm9,1,2", "farm9"), ("farm1,5,2", "until"), ("farm1,,2", "down.csv:2"), (",1,2", "down.csv:2")],
)
def test_a_bad_row_of_a_trace_is_named(tmp_path, row, words):
    Path(tmp_path, "down.csv").write_text(f"target,at,until\n{row}\n")
    assert words in refusal(grid({"trace": str(tmp_path / "down.csv")}))


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ({"target": "farm1.cx", "at": 1}, "farm1.ce"),
        ({"target": "farm1"}, "give a target with at"),
        ({"target": "farm1", "at": 1, "time_to_repair": 1}, "give a target with at"),
        ({"target": "home.se", "at": 1, "workers": 1}, "workers is for a compute element"),
        ({"target": "farm1.ce", "at": 1, "workers": 5}, "has 4 workers"),
        ({"target": "farm1.ce", "at": 1, "workers": [4]}, "numbered from 0"),
        ({"target": "farm1", "at": 1, "replicas": "lost"}, "replicas is for storage"),
        ({"target": "farm1", "at": 1, "count": 10**7}, "the limit"),
        ({"target": "farm1", "time_to_failure": 0, "time_to_repair": 0}, "time_to_failure"),
    ],
)
def test_a_bad_failure_is_refused(failure, words):
    assert words in refusal(grid(failure))


@pytest.mark.parametrize("workers", [[3, 0], "3,0", "3 0", "[3, 0]"])
def test_workers_can_be_named_in_text(workers):
    assert outages(grid({"target": "farm1.ce", "at": 1, "workers": workers}))[0][1] == "3 0"


def test_a_burst_has_as_many_failures_as_its_count():
    workers = {"distribution": "exponential", "mean": 1}
    assert len(outages(grid({"target": "farm.ce", "count": 50, "at": 1, "workers": workers}))) == 50


@pytest.mark.parametrize(("rows", "words"), [("", "no outage"), ("farm1,1700000000,5", "Unix")])
def test_a_trace_that_would_do_nothing_is_refused(tmp_path, rows, words):
    Path(tmp_path, "down.csv").write_text(f"target,at,for\n{rows}\n")
    assert words in refusal(grid({"trace": str(tmp_path / "down.csv")}))


def test_a_link_that_is_named_from_its_other_end_gets_its_name_suggested():
    sites = {name: site(ce=ce()) for name in ("hq", "east", "west")}
    network = {"links": [link("hq", "east"), link("west", "hq")]}
    failure, route = {"target": "east-hq", "at": 1}, {"from": "east", "to": "hq", "links": ["east-hq"]}
    assert "did you mean 'hq-east'?" in refusal({"sites": sites, "network": network, "failures": [failure]})
    assert "did you mean 'hq-east'?" in refusal({"sites": sites, "network": network | {"routes": [route]}})
