import pytest
from grids import one_site, store_and_farm

from gridstage import Results, WhatIf
from tokens import Job
from topologies import ScenarioError

FETCH = store_and_farm({"j": {"runtime": 5, "inputs": ["A"]}})


@pytest.mark.parametrize(("bandwidth", "arrival"), [("50 MB/s", 4 + 12), ("200 MB/s", 4 + 3)])
def test_a_transfer_feels_a_new_bandwidth_at_once(bandwidth, arrival, tmp_path):
    what_if = WhatIf(FETCH)
    what_if.run(until=4)
    for link in what_if.scenario.grid.topology.links:
        what_if.set_bandwidth(link.name, bandwidth)
    outcome = what_if.compare()
    assert {row.metric: row[1:] for row in outcome.differences}["makespan"] == (15, arrival + 5, arrival - 10)
    rate = int(bandwidth.split()[0]) * 1e6
    assert max(outcome.changed.links.column("utilisation")) == pytest.approx(1e9 / (4e8 + rate * (arrival + 1)))
    outcome.changed.save(tmp_path / "out")
    stored = Results.load(tmp_path / "out")
    assert stored.audit().ok
    stored.link_changes[:] = [row._replace(bandwidth=rate * 0.9) for row in stored.link_changes]
    assert "bandwidth" in {each.rule for each in stored.audit().violations}


@pytest.mark.parametrize("model", ["edgsim", "gridsim", "dgridsim-1", "dgridsim-4"])
def test_both_runs_are_the_same_up_to_the_intervention(model):
    what_if = WhatIf("example:edgsim", overrides={"workload.jobs.job.duration": "20 min", "model": model})
    what_if.run(until="10 min")
    what_if.submit(Job("extra", runtime=5.0))
    what_if.fail("site3", duration="5 min")
    outcome = what_if.compare()
    before, after = (
        [job for job in each.jobs if job.returned < 600] for each in (outcome.undisturbed, outcome.changed)
    )
    assert before == after != []
    assert outcome.changed.failures == [("site3", None, 600, 900)]
    assert {job.job: job.status for job in outcome.changed.jobs}["extra"] == "done"
    assert outcome.changed.audit().ok
    assert "jobs_submitted" in str(outcome)


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda run: run.fail("frm"), "did you mean 'farm'"),
        (lambda run: run.fail("farm.ce", workers=[1]), "farm.ce has 1"),
        (lambda run: run.set_bandwidth("nowhere", "1 MB/s"), "no link"),
        (lambda run: run.set_bandwidth(run.scenario.grid.topology.links[0].name, 5), "unit"),
        (lambda run: run.submit(Job("j", runtime=1.0)), "name of its own"),
        (lambda run: run.submit(Job("k", submit=9.0, runtime=1.0)), "submitted now"),
        (lambda run: run.submit(Job("k", runtime="1 min")), "plain numbers"),
        (lambda run: run.submit(Job("k", runtime=1.0, inputs=("A",))), "from grid.files"),
        (lambda run: (run.run(5), run.run(4)), "until"),
        (lambda run: (run.compare(), run.fail("farm")), "is over"),
    ],
)
def test_refusals(act, words):
    with pytest.raises(ScenarioError, match=words):
        act(WhatIf(FETCH))


def test_without_an_intervention_nothing_differs():
    what_if = WhatIf(one_site({"j": {"runtime": 5}}))
    what_if.run(until=2)
    outcome = what_if.compare()
    assert outcome.changed.summary == outcome.undisturbed.summary
