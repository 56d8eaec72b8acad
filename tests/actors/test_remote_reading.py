"""Streams, and reading through another site's cache."""

import pytest
from grids import audited, by_job, ce, link, refusal, se, site, store_and_farm

STREAM = {"access": "stream", "inputs": ["A", "B"]}


@pytest.mark.parametrize(("runtime", "finish"), [(0, 20), (8, 20), (50, 50)])
def test_the_slower_of_reading_and_computing_decides_and_nothing_is_kept(runtime, finish):
    results = audited(store_and_farm({"j": STREAM | {"runtime": runtime}}))
    job = results.jobs[0]
    assert (job.start, job.finish, job.computing, job.data_wait) == pytest.approx(
        (0, finish, runtime, finish - runtime)
    )
    assert not results.replicas


def test_a_slow_stream_leaves_the_rest_of_the_link_to_others():
    jobs = {"slow": STREAM | {"runtime": 100}, "copy": {"runtime": 1, "inputs": "C"}}
    assert by_job(audited(store_and_farm(jobs, workers=2)), "start")["copy"] == pytest.approx(1e9 / 80e6)


def test_streaming_what_the_site_has_is_the_same_as_copying_it():
    scenario = store_and_farm({"j": {"runtime": 30, "inputs": ["A", "B"]}})
    scenario["files"] = {name: {"size": "1 GB", "at": "farm"} for name in "AB"}
    copied = audited(scenario).jobs
    scenario["workload"]["jobs"]["j"]["access"] = "stream"
    assert audited(scenario).jobs == copied


def test_a_stream_goes_on_from_another_holder_where_it_stopped():
    scenario = store_and_farm({"j": {"runtime": 1, "access": "stream", "inputs": "A"}})
    scenario["sites"]["other"] = site(se=se())
    scenario["files"]["A"]["at"] = ["store", "other"]
    results = audited(scenario, failures=[{"target": "store.se", "at": 4}])
    assert list(results.transfers.zipped("source", "bytes", "finish")) == [("store", 4e8, 4), ("other", 6e8, 15)]


def test_a_checkpoint_saves_only_what_has_been_read():
    """2 GB take 20 s, and the work 4 s. When the worker dies at 12 s, two checkpoints of 1 s have their data."""
    failures, recovery = [{"target": "farm.ce", "at": 12, "workers": [0]}], {"checkpoint": {"interval": 1}}
    results = audited(store_and_farm({"j": STREAM | {"runtime": 4}}, workers=2), failures=failures, recovery=recovery)
    assert results.attempts.column("resumed") == [0, 0.5]
    assert sum(row.bytes for row in results.transfers if row.start >= 12) == 1e9


def test_the_broker_sends_a_stream_where_it_ends_first():
    """Remote, it takes 12 s. At the store's slower core it takes 16 s, which would beat copying first."""
    scenario = store_and_farm({"j": {"length": "12000 MI", "inputs": "A", "access": "stream"}})
    scenario["sites"]["store"] = site(ce=ce(speed="750 MIPS"), se=se())
    assert audited(scenario).jobs[0].finish == pytest.approx(12)


def behind_a_cache(jobs, cache="1 TB", last_link="1 GB/s", **rest):
    sites = {"store": site(se=se()), "hub": site(se=se(cache)), "leaf": site(ce=ce(cores=2)) | {"reads_through": "hub"}}
    links = [link("store", "hub"), link("hub", "leaf", last_link)]
    jobs = {name: {"runtime": 1, "inputs": "f", **job} for name, job in jobs.items()}
    files = {"f": {"size": "10 GB", "at": "store"}}
    return {"sites": sites, "network": {"links": links}, "files": files, "workload": {"jobs": jobs}, **rest}


def test_a_second_reader_joins_the_file_on_its_way_to_the_cache():
    results = audited(behind_a_cache({"first": {}, "second": {"submit": 50}}))
    assert (results.jobs.column("start"), results.inputs.column("found")) == ([100, 100], ["miss", "joined"])
    assert [row.bytes for row in results.links if (row.link, row.direction) == ("store-hub", "forward")] == [1e10]


def test_a_slow_last_link_does_not_slow_the_cache():
    results = audited(behind_a_cache({"j": {}}, last_link="50 MB/s"))
    assert sorted(results.transfers.column("finish")) == [100, 200]


def test_a_stream_through_the_cache_is_a_hit_the_second_time():
    stream = {"access": "stream", "read": "10%"}
    results = audited(behind_a_cache({"first": stream, "second": stream | {"submit": 500}}))
    assert (results.summary["byte_hit_rate"], results.jobs[1].finish) == (0.5, 501)


@pytest.mark.parametrize("change", [{"cache": "1 GB"}, {"failures": [{"target": "hub.se", "at": 0}]}])
def test_a_cache_that_cannot_help_is_passed_by(change):
    results = audited(behind_a_cache({"j": {}}, **change))
    assert (results.transfers.column("source"), results.jobs[0].start) == (["store"], 100 + 5 * ("failures" in change))


def test_the_reader_does_not_get_what_the_cache_never_got():
    results = audited(behind_a_cache({"j": {}}, failures=[{"target": "store.se", "at": 50, "for": 1}]))
    assert results.jobs[0].start == 50 + 5 + 100  # The cache waits for the timeout, and then tells the reader.


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        (behind_a_cache({}, cache=0), "no StorageElement with any capacity"),
        (behind_a_cache({}, model="dgridsim-1"), "reserved paths"),
        (store_and_farm({"j": STREAM | {"runtime": 1}}, model="dgridsim-1"), "cannot stream"),
        (store_and_farm({"j": {"runtime": 1, "access": "stream"}}), "without inputs"),
        (store_and_farm({"j": {"runtime": 1, "inputs": "A", "read": "5%"}}), "needs access: stream"),
        ({"sites": {"a": site(se=se()) | {"reads_through": "a"}}}, "through itself"),
    ],
)
def test_what_cannot_work_is_refused(scenario, words):
    assert words in refusal(scenario)
