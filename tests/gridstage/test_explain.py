import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from grids import ROOT, ce, link, one_site, run, site, star, store_and_farm

import gridstage
import topologies
from gridstage.explaining import explain
from tokens import Job, SubmitJob

CASES = ROOT / "tests" / "cases"
PLUGIN = """
from actors import BrokerPolicy, register

@register
class Last(BrokerPolicy):
    name = "last"

    def choose(self, job, offers):
        return offers[len(offers) - 1]
"""


def tells(scenario, job, *lines, **overrides):
    """The story has these lines in this order, spacing aside."""
    results = scenario if isinstance(scenario, gridstage.Results) else run(scenario, overrides=overrides)
    story = rest = re.sub(" +", " ", str(explain(results, job)))
    for line in lines:
        assert line in rest, story
        rest = rest.partition(line)[2]
    return story


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_a_late_job_waited_for_a_core_and_then_for_a_file():
    jobs = {"first": {"runtime": 20}, "j": {"submit": 5, "runtime": 30, "inputs": ["A"], "deadline": 40}}
    tells(
        store_and_farm(jobs, policies={"cache": False}),
        "j",
        "j finished on farm at 60 s, 55 s after submission.",
        "queueing 15 s, staging 10 s, computing 30 s.",
        "It was 15 s late. Its deadline allowed 40 s; its work left 10 s, and the rest took 25 s.",
        "5 s store.broker sent it to farm.ce.",
        "had A at store.se.",
        "20 s It got 1 core of farm.ce after waiting 15 s.",
        "other jobs held 1 of 1 core.",
        "freed by first.",
        "30 s 1 GB of A came from store.se to farm.ce, in 10 s.",
        "30 s It began to compute after waiting 10 s for input.",
    )


def test_the_broker_is_shown_as_stale_as_it_was():
    """The element reports at 1 s, and not again within 30 s. By 10 s it is full, which the broker has not been told."""
    jobs = {name: {"submit": at, "runtime": 100} for name, at in (("i", 0), ("k", 5), ("j", 10))}
    scenario = {**one_site(jobs), "sites": {"home": site(), "a": site(ce=ce(workers=2))}}
    scenario["network"] = {"links": [link("home", "a", latency=1)]}
    tells(scenario, "j", "10 s home.broker sent it to a.ce.", "a.ce 2 100 s 1 0 9 s ago 1\n", "11 s It reached a.ce.")


def test_what_the_broker_hears_just_after_deciding_is_not_what_it_knew():
    jobs = {"i": {"runtime": 100}, "j": {"submit": 10, "runtime": 100}}
    tells({**one_site(jobs, workers=2), "information": {"period": 0}}, "j", "a.ce 2 100 s 1 0 10 s ago 0\n")


def test_a_file_that_another_job_was_fetching():
    jobs = {"i": {"runtime": 1, "inputs": ["A"]}, "j": {"submit": 4, "runtime": 1, "inputs": ["A"]}}
    tells(store_and_farm(jobs, workers=2), "j", "10 s 1 GB of A came from store.se to farm.se, fetched for i, in 10 s.")


def test_pauses_and_shared_cores():
    tells(CASES / "core" / "first-input.yaml", "j", "12 s of computing; pauses for later inputs added 4 s.")
    tells(
        CASES / "failures" / "time-shared.yaml",
        "short",
        "while it ran: long.",
        "10 s of computing; sharing cores added 10 s.",
    )


@pytest.mark.parametrize("model", ["edgsim", "gridsim"])
def test_a_silent_death_and_when_it_was_noticed(model):
    tells(
        CASES / "failures" / "silent-death.yaml",
        "j",
        "10 s a.ce went down until 3,610 s.",
        "10 s It was thrown off a.ce after 10 s of computing.",
        "was the first to suspect a.ce, 25 s after it went down.",
        "35 s Attempt 1 was taken as lost: a.ce does not answer.",
        "sent it to b.ce.",
        "It suspected a.ce.",
        "35 s Attempt 2 reached b.ce.",
        model=model,
    )


def test_a_dispatch_that_a_dead_link_swallowed():
    scenario = {**one_site({"j": {"submit": 2, "runtime": 1}}), "sites": {"home": site(), "a": site(ce=ce())}}
    scenario |= {"network": {"links": [link("home", "a")]}, "failures": [{"target": "home-a", "at": 1, "for": 9}]}
    story = tells(
        scenario, "j", "1 s The link home-a went down until 10 s.", "2 s home.broker sent it", "taken as lost"
    )
    assert "It reached" not in story


def test_a_source_that_died():
    broke = "4 s The transfer of f from a.se to farm.se, begun at 0 s, broke off after 400 MB."
    tells(
        CASES / "failures" / "source-dies.yaml",
        "j",
        "4 s a.se went down for good.",
        broke,
        "19 s 1 GB of f came from b.se",
    )


@pytest.mark.parametrize("model", [f"dgridsim-{number}" for number in range(1, 5)])
def test_admission_and_rejection_by_reservation(model):
    jobs = {"i": {"runtime": 100, "deadline": 100}, "j": {"submit": 10, "runtime": 50, "deadline": 60}}
    results = run({**one_site(jobs), "model": model})
    tells(
        results, "i", "for 1 core of a.ce from 0 s to 100 s, which was granted.", "a.ce 1 100 s 0 1 none", "admitted it"
    )
    story = tells(results, "j", "j was rejected at 10 s: no core", "a.ce 1 50 s 1 0 10 s ago")
    assert "fastest cores" not in story


def test_a_deadline_that_nothing_could_meet():
    scenario = {**one_site({"j": {"runtime": 9, "deadline": 8}}), "model": "dgridsim-2"}
    tells(scenario, "j", "Its deadline allowed 8 s, and even on the fastest cores it was expected to compute for 9 s.")


def test_a_job_passed_to_a_buddy():
    tells(
        CASES / "realtime" / "buddy.yaml",
        "j2",
        "a.job_scheduler passed it to the site b.",
        "b.job_scheduler admitted it",
    )


@pytest.mark.parametrize(
    ("planner", "placed"), [("heft", "put it on b.ce from 15 s to 19 s"), ("dynamic", "sent it to b.ce")]
)
def test_a_task_waited_for_its_parent_and_its_data(planner, placed):
    tasks = {"s": {"runtime": 5, "site": "a"}, "t": {"runtime": 4, "site": "b"}}
    scenario = star({"a": site(ce=ce()), "b": site(ce=ce())}, {}, policies={"planner": planner})
    scenario["workload"] = {"workflows": {"w": {"tasks": tasks, "edges": [{"from": "s", "to": "t", "size": "1 GB"}]}}}
    came = "15 s 1 GB of the edge w/s>t came from a.ce to b.ce, in 10 s."
    assert placed in tells(scenario, "w/t", "parents 5 s, staging 10 s", "5 s Its parent, w/s, finished at a.", came)


def test_a_posted_job_is_told_from_the_records_alone():
    scenario = topologies.load(one_site({"j": {"runtime": 5}}))
    director = topologies.build(scenario)
    director.post("a.ui", SubmitJob(Job("extra", runtime=3.0)), at=1)
    director.run()
    results = gridstage.Results.of(scenario, director)
    assert "sent it" not in tells(results, "extra", "1 s It reached a.ce.", "after waiting 4 s", "another digest")
    with pytest.raises(topologies.ScenarioError, match="kept no trace"):
        explain(results, "extra").diagram()


def test_without_its_plug_in_a_run_has_a_report_the_records_story_and_its_traces_diagram(cli, write, monkeypatch):
    from actors.plugin.registry import REGISTRY

    write("last.py", PLUGIN)
    built_in = {kind: dict(known) for kind, known in REGISTRY._kinds.items()}
    cli(
        "run",
        CASES / "failures" / "silent-death.yaml",
        "--plugin=last.py",
        "--set=policies.broker=last",
        "--trace",
        "--out=out",
    )
    assert "home.broker sent it to b.ce" in cli("explain", "out", "j", "--plugin=last.py")[1]
    monkeypatch.setattr(REGISTRY, "_kinds", built_in)
    status, story = cli("explain", "out", "j", "--diagram=j.svg")
    assert (status, "sent it" in story) == (0, False)
    assert "it needs last from a plug-in; name its file with --plugin" in story
    assert "JobEnded done" in texts(Path("j.svg").read_text())
    assert cli("report", "out")[0] == 0


def test_a_diagram_has_one_jobs_tokens_and_is_the_same_from_a_trace(tmp_path, monkeypatch):
    name = "<j> & 'co' \"x\""
    scenario = store_and_farm({name: {"runtime": 5, "inputs": ["A"]}, "k": {"runtime": 5, "inputs": ["B"]}}, workers=2)
    replayed = explain(run(scenario), name).diagram()
    shown = texts(replayed)
    assert shown[0] == f"The tokens of {name}"
    wanted = [
        "SubmitJob",
        "RunJob",
        "Transfer A",
        "20 s",
        "InputsReady A",
        "25 s",
        "JobEnded done",
    ]  # B shares the link
    assert [text for text in shown if text in wanted] == wanted
    assert not any(text and text.endswith(" B") for text in shown)
    traced = run(scenario, trace=True)
    traced.save(tmp_path / "out")
    monkeypatch.delattr(topologies, "build")
    assert explain(traced, name).diagram() == replayed
    assert explain(gridstage.Results.load(tmp_path / "out"), name).diagram() == replayed


def test_a_long_story_and_its_diagram_keep_their_ends():
    failures = [{"target": "a.ce", "at": 60 * number + 10, "for": 5} for number in range(40)]
    story = explain(run({**one_site({"j": {"runtime": 100}}), "failures": failures}), "j")
    assert re.search(r"(?s)It was submitted.*events left out.*recorded as done", str(story))
    assert re.search(r"SubmitJob.*tokens left out.*JobEnded done", story.diagram())


@pytest.mark.parametrize("typed", ["n8", "Paper/n8", "papr/n8"])
def test_a_wrong_name_gets_the_likely_one(typed):
    with pytest.raises(topologies.ScenarioError, match="did you mean 'paper/n8'"):
        explain(run("example:heft-paper"), typed)


def test_checkpointed_work_is_not_blamed_on_the_failure():
    scenario = star({"home": site(), "a": site(ce=ce()), "b": site(ce=ce())}, {"j": {"runtime": 1000, "deadline": 900}})
    more = {"failures": [{"target": "a.ce", "at": 810}], "recovery": {"checkpoint": {"interval": 100}}}
    tells(scenario | more, "j", "had kept 80.0% of its work", "its work alone took 1,000 s")


def test_an_outage_that_left_a_job_no_element_is_told():
    scenario = one_site({"j": {"submit": 40, "runtime": 5}}) | {"failures": [{"target": "a.ce", "at": 0, "for": 200}]}
    tells(scenario, "j", "being placed 160 s", "a.ce went down until 200 s", "200 s a.broker sent it")


def test_a_task_that_ran_again_waited_twice_for_its_parent():
    tasks = {"p": {"runtime": 20}, "q": {"runtime": 100}}
    scenario = one_site({}) | {"failures": [{"target": "a.ce", "at": 70, "for": 100}]}
    results = run(scenario | {"workload": {"workflows": {"w": {"tasks": tasks, "edges": [{"from": "p", "to": "q"}]}}}})
    # q runs from 20 s and is missed at 95 s. p is planned again at 185 s, and so ends at 205 s.
    spent = "waiting for parents 130 s, earlier attempts 75 s, computing 100 s"
    tells(results, "w/q", spent, "20 s Its parent, w/p, finished", "205 s Its parent, w/p, finished")
