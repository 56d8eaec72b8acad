"""The limit on active transfers, their set-up and their errors."""

import pytest
from grids import audited, by_job, refusal, store_and_farm


def test_a_limit_that_is_never_reached_changes_nothing():
    scenario = store_and_farm({name: {"runtime": 7, "inputs": name} for name in "ABC"}, workers=2)
    assert audited(scenario, transfers={"active": 9}).jobs == audited(scenario).jobs


def test_a_job_that_holds_cores_passes_the_copies_of_a_rule():
    scenario = store_and_farm({"j": {"submit": 1, "runtime": 1, "inputs": "D"}}, "ABCD")
    results = audited(scenario, transfers={"active": 1}, rules={"r": {"data": ["A", "B", "C"], "at": "farm"}})
    assert list(results.transfer_queue.zipped("file", "admitted")) == [("A", 0), ("D", 10), ("B", 20), ("C", 30)]


def test_a_prefetch_in_the_way_pauses_and_keeps_its_bytes():
    jobs = {
        "short": {"runtime": 4},
        "wide": {"runtime": 100},
        "next": {"runtime": 100, "inputs": "B", "access": "stream"},
        "last": {"runtime": 1, "inputs": "A"},
    }
    results = audited(store_and_farm(jobs, workers=2), transfers={"active": 1})
    moved = [(row.file, row.bytes, row.start, row.status) for row in results.transfers]
    assert moved == [("A", 4e8, 0, "paused"), ("B", 1e9, 4, "done"), ("A", 6e8, 104, "done")]


def test_errors_cost_what_theory_says():
    """With the chance p, a transfer needs p / (1 - p) more tries on average, each of which moves half the file."""
    scenario = store_and_farm({"j": {"count": 1500, "runtime": 0, "inputs": "A"}}, policies={"cache": False})
    summary = audited(scenario, transfers={"error_rate": "25%"}).summary
    assert (summary["jobs_done"], summary["transfer_errors"]) == (1500, pytest.approx(500, rel=0.15))
    assert summary["bytes_moved"] == pytest.approx(1500e9 * (1 + 1 / 6), rel=0.03)


def test_outputs_and_edges_are_set_up_too():
    scenario = store_and_farm({"j": {"runtime": 1, "output": "1 GB"}})
    assert by_job(audited(scenario, transfers={"setup": 3}), "returned") == {"j": 14}
    assert by_job(audited(scenario, transfers={"setup": 3}, model="dgridsim-1"), "returned") == {"j": 14}


def test_it_is_refused_where_every_transfer_is_reserved():
    assert "there are none" in refusal(store_and_farm({}, model="dgridsim-1", transfers={"active": 1}))


@pytest.mark.parametrize("watching", [{}, {"detection": {"method": "poll", "timeout": 40}}])
def test_a_transfer_that_is_called_off_gives_up_its_turn_at_once(watching):
    """The first job is killed 4 s into its transfer, and the second's then takes 10 s."""
    jobs = {"killed": {"runtime": 1, "inputs": "A", "walltime": 4}, "next": {"runtime": 1, "inputs": "B"}}
    results = audited(store_and_farm(jobs, workers=2, policies={"cache": False}, **watching), transfers={"active": 1})
    assert results.jobs[1].start == 14
