"""Produced files, rules and tape, where something is full, down or gone. 1 GB takes 10 s between sites."""

import pytest
from grids import audited, by_job, ce, link, refusal, se, site, star, tape


def grid(jobs=None, a=None, b=None, c=None, **rest):
    sites = {"a": a or site(se=se()), "b": b or site(ce=ce(), se=se()), "c": c or site(se=se())}
    return star(sites, jobs or {}, give_up="1 d") | rest


def archive(buffer="1 TB"):
    return site(se=se(buffer), tape=tape())


def made(size="1 GB", at="a", created=0, **more):
    return {"created": created, "size": size, "at": at, **more}


def met(results):
    return dict(results.rules.zipped("data", "met"))


def test_a_write_to_tape_goes_on_once_its_disk_is_back():
    scenario = grid(a=archive(), files={"f": made()}, rules={"r": {"data": "f", "at": "a.tape"}})
    assert 170 + 10 <= met(audited(scenario, failures=[{"target": "a.se", "at": 70, "for": 100}]))["f"] < 400


@pytest.mark.parametrize(("at", "keys"), [("a.tape", {}), ("a", {"transfers": {"active": 1}})])
def test_a_lost_file_does_not_arrive_from_a_queue(at, keys):
    files = {"f": made("10 GB", at, count=3)}
    scenario = grid({"j": {"submit": 1000, "runtime": 5, "inputs": "f3"}}, archive(), files=files, **keys)
    failures = [{"target": "a.se", "at": 10, "for": 10, "replicas": "lost"}]
    scenario["sites"]["a"]["actors"]["tape"]["cartridge"] = "1 TB"
    results = audited(scenario, failures=failures, rules={"r": {"data": "f", "at": "c"}})
    assert (results.summary["files_lost"], results.jobs[0].status) == (3, "failed")


@pytest.mark.parametrize("failure", [{"target": "c.se"}, {"target": "c", "for": "10 h"}])
def test_a_rule_turns_from_a_dead_place_to_another(failure):
    scenario = grid(files={"f": made()}, rules={"r": {"data": "f", "at": ["c", "b"]}})
    assert met(audited(scenario, failures=[{"at": 5, **failure}]))["f"] < 600


def test_a_file_that_lacks_room_does_not_block_a_smaller_one_of_its_rule():
    files = {"x": made("5 GB"), "big": made("6 GB", created=100), "small": made(created=200)}
    rules = {"r": {"data": ["big", "small"], "at": "c"}, "t": {"data": "x", "at": "c", "lifetime": 1000}}
    results = audited(grid(c=site(se=se("5 GB")), files=files, rules=rules))
    assert met(results) == {"x": 50, "big": None, "small": 1010}


def test_a_rule_moves_a_last_protection_to_make_room():
    files = {"x": made(at="c", keep=0), "f": made(created=100)}
    scenario = grid({"j": {"runtime": 1000, "inputs": "x"}}, c=site(se=se("1 GB")), files=files)
    assert met(audited(scenario, rules={"r": {"data": "f", "at": "c"}})) == {"f": 110}


def test_a_rule_is_not_given_up_while_its_copy_moves():
    results = audited(grid(files={"f": made("50 GB")}, rules={"r": {"data": "f", "at": "b"}}, give_up=100))
    assert met(results) == {"f": 500}


def test_a_rule_is_not_met_for_a_dataset_that_is_partly_deleted():
    files = {"f": made(count=4, interval=100, lifetime=150)}
    results = audited(grid(files=files, datasets={"d": {"of": "f"}}, rules={"r": {"data": "d", "at": "b"}}))
    assert met(results) == {"d": None}


@pytest.mark.parametrize("buffer", ["500 MB", "1.5 GB"])
def test_a_recall_passes_by_a_buffer_that_protected_data_fills(buffer):
    files = {"f": {"size": "1 GB", "at": "a.tape"}, "g": made(keep="1 h")}
    results = audited(grid({"j": {"submit": 10, "runtime": 5, "inputs": "f"}}, archive(buffer), files=files))
    assert results.jobs[0].finish == pytest.approx(10 + 60 + 5 + 10 + 5)


def test_a_reserved_job_that_is_too_large_for_the_buffer_does_not_block_it():
    jobs = {"large": {"inputs": "f", "runtime": 5}, "small": {"submit": "10 d", "inputs": "f4", "runtime": 5}}
    files = {"f": {"count": 4, "size": "1 GB", "at": "a.tape"}}
    results = audited(grid(jobs, archive("3 GB"), files=files, model="dgridsim-2"))
    assert by_job(results, "status") == {"large": "failed", "small": "done"}


@pytest.mark.parametrize("prefetch", ["ahead", "none"])
def test_queued_jobs_cannot_read_a_file_after_its_lifetime(prefetch):
    scenario = grid({"j": {"count": 3, "runtime": 1000, "inputs": "f"}}, files={"f": made(lifetime=100)})
    assert audited(scenario, policies={"prefetch": prefetch}).jobs.column("status") == ["done", "failed", "failed"]


def test_jobs_that_choose_among_their_own_outputs_are_refused():
    jobs = {"j": {"count": 3, "runtime": 1, "inputs": {"among": "o"}, "outputs": {"o": {"size": "1 GB"}}}}
    assert "these wait for each other" in refusal(grid(jobs))


def test_an_output_goes_to_the_element_that_has_room():
    jobs = {"j": {"count": 3, "runtime": 1, "outputs": {"o": {"size": "1 GB"}}}}
    assert audited(grid(jobs, b=site(ce=ce(), small=se("1 GB"), large=se()))).summary["files_written"] == 3


def test_a_job_is_done_though_its_output_has_nowhere_to_go():
    scenario = grid({"j": {"runtime": 10, "outputs": {"o": {"size": "1 GB"}}}})
    summary = audited(scenario, failures=[{"target": "b.se", "at": 5}]).summary
    assert (summary["jobs_done"], summary["files_unwritten"]) == (1, 1)


def test_free_checkpoints_do_not_set_a_stream_up_again():
    scenario = grid({"j": {"runtime": 100, "inputs": "f", "access": "stream"}}, files={"f": made()})
    results = audited(scenario, transfers={"setup": 5}, recovery={"checkpoint": {"interval": 20, "cost": 0}})
    assert results.jobs[0].finish == pytest.approx(5 + 100)


def test_the_broker_knows_what_a_remote_cache_holds():
    sites = {
        "a": site(se=se(), ce=ce(speed="200 MIPS")),
        "cache": site(se=se()),
        "d": site(ce=ce()) | {"reads_through": "cache"},
    }
    jobs = {
        "warm": {"runtime": 1, "inputs": "f", "site": "d"},
        "j": {"submit": 5000, "length": "100000 MI", "inputs": "f"},
    }
    network = {"links": [link("a", "cache", "10 MB/s"), link("cache", "d", "1 GB/s")]}
    results = audited(star(sites, jobs), network=network, files={"f": {"size": "10 GB", "at": "a"}})
    assert by_job(results, "response")["j"] == pytest.approx(10 + 100)


def test_a_job_that_gives_its_cores_back_keeps_its_work():
    """It has computed for 900 of its 1,000 s on the local file when it stalls for the other."""
    files = {"big": {"size": "9 GB", "at": "b"}, "small": {"size": "1 GB", "at": "a"}}
    scenario = grid({"j": {"runtime": 1000, "inputs": ["big", "small"]}}, files=files)
    results = audited(scenario, failures=[{"target": "a.se", "at": 5, "for": 900}])
    assert results.attempts.column("status") == ["requeued", "done"]
    assert 905 + 10 + 100 - 10 <= results.jobs[0].finish < 1200


def test_a_job_that_gives_its_cores_back_fetches_no_file_twice():
    files = {"big": {"size": "10 GB", "at": "a"}, "small": {"size": "1 GB", "at": "c"}}
    scenario = grid({"j": {"runtime": 100, "inputs": ["big", "small"]}}, b=site(ce=ce()), files=files)
    results = audited(scenario, failures=[{"target": "c.se", "at": 5, "for": 20}], policies={"start": "all-inputs"})
    assert results.summary["bytes_moved"] < 15e9


def test_a_job_with_time_to_spare_outlasts_a_brief_outage_of_its_only_master():
    scenario = grid({"j": {"runtime": 10, "inputs": "f", "deadline": 3000}}, files={"f": {"size": "1 GB", "at": "a"}})
    results = audited(scenario, model="dgridsim-1", failures=[{"target": "a.se", "at": 3, "for": 2}])
    assert results.summary["satisfiability"] == 1
