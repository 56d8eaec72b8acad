"""Files that appear during a run: production, outputs, datasets, choices among them, room and lifetimes."""

from collections import Counter

import pytest
from grids import audited, by_job, ce, link, refusal, run, se, site, star, store_and_farm
from probes import Do, Probe

import topologies
from gridstage import Results
from gridstage.analysis.text_report import headline
from tokens import CreateFile, DataFile, Fetch, Job, SubmitJob

MODELS = list(topologies.models())
RAW = {"count": 3, "interval": 100, "size": "1 GB", "at": "store"}


def producing(jobs, room="1 TB", **raw):
    scenario = store_and_farm(jobs, "")
    scenario["sites"]["store"] = site(se=se(room))
    return scenario | {"files": {"raw": RAW | raw}}


def two_farms(jobs, **rest):
    return star({name: site(ce=ce(), se=se()) for name in "ab"}, jobs, **rest)


MAKE = {"runtime": 50, "site": "a", "outputs": {"made": {"size": "1 GB"}}}
USE = {"runtime": 10, "site": "b", "inputs": "made"}


@pytest.mark.parametrize("model", MODELS)
def test_a_chain_of_jobs_follows_production_in_every_model(model):
    jobs = {
        "merge": {"for_each": "all", "runtime": 1},
        "reco": {"for_each": "raw", "runtime": 20, "outputs": {"aod": {"size": "1 GB"}}},
    }
    results = audited(producing(jobs), model=model, datasets={"all": {"of": "aod"}})
    assert by_job(results, "finish") == pytest.approx({"reco1": 30, "reco2": 130, "reco3": 230, "merge": 231})
    assert [file.name for file in results.submitted["merge"].inputs] == ["aod1", "aod2", "aod3"]


def test_xml_says_the_same(tmp_path):
    scenario = topologies.load("example:wlcg", overrides={"workload.jobs.analysis.count": 5})
    twin = tmp_path / "twin.xml"
    twin.write_text(topologies.converted(scenario, twin))
    assert topologies.load(twin).spec.model_dump(exclude={"sites"}) == scenario.spec.model_dump(exclude={"sites"})


def test_a_job_for_each_file_is_the_same_as_jobs_that_name_them():
    named = {f"j{n}": {"submit": 100 * (n - 1), "runtime": 20, "inputs": f"raw{n}"} for n in (1, 2, 3)}
    each = run(producing({"j": {"for_each": "raw", "runtime": 20}}))
    assert (each.jobs, each.transfers) == (run(producing(named)).jobs, run(producing(named)).transfers)


def test_a_triggered_job_is_not_submitted_before_its_own_time():
    results = audited(producing({"j": {"for_each": "raw", "submit": 150, "runtime": 1}}))
    assert results.jobs.column("submit") == [150, 150, 200]


def test_production_lasts_for_its_duration_and_so_does_the_run():
    results = audited(producing({"j": {"runtime": 1}}, count=None, created=5, duration=250))
    assert list(results.files.zipped("file", "time")) == [("raw1", 5), ("raw2", 105), ("raw3", 205)]


def test_a_write_goes_at_the_elements_pace():
    scenario = producing({"j": {"for_each": "raw", "runtime": 1}})
    scenario["sites"]["store"]["actors"]["se"]["write_bandwidth"] = "50 MB/s"
    assert audited(scenario).jobs.column("submit") == [20, 120, 220]


def test_a_write_waits_until_a_lifetime_frees_its_room():
    results = audited(producing({}, "1 GB", lifetime=250))
    assert [row.time for row in results.files if row.event == "written"] == [0, 250, 500]
    assert list(results.occupancy.zipped("time", "protected", "cached")) == [(0, 1e9, 0)]


def test_the_last_copy_stays_after_its_keep():
    results = audited(producing({}, "2 GB", keep=10))
    assert (results.summary["files_unwritten"], "evicted" in results.replicas.column("event")) == (1, False)
    assert "1 not written, since store.se has no room: raw3 (1 GB)" in headline(results)


def test_a_cached_copy_elsewhere_lets_the_first_go_only_when_its_room_is_wanted():
    jobs = {"j": {"for_each": "raw", "runtime": 1}}
    tight, roomy = (audited(producing(jobs, room, keep=10)) for room in ("2 GB", "3 GB"))
    assert (tight.summary["jobs_done"], tight.files[-1].time) == (3, 200)
    assert (tight.occupancy[2].element, max(row.protected for row in tight.occupancy if "farm" in row.element)) == (
        "farm.se",
        1e9,
    )
    assert not any(row.protected for row in roomy.occupancy if row.element == "farm.se")


def test_a_small_write_passes_one_that_finds_no_room():
    files = {
        "first": {"created": 0, "size": "1 GB", "at": "store", "keep": 5},
        "large": {"created": 1, "size": "1.5 GB", "at": "store"},
        "small": {"created": 2, "size": "1 GB", "at": "store"},
    }
    results = audited(producing({}, "2 GB"), files=files)
    assert [(row.file, row.time) for row in results.files if row.event == "written"] == [("first", 0), ("small", 2)]


def test_an_output_takes_the_room_that_a_queued_job_has_prefetched_into():
    jobs = {
        "make": {"runtime": 50, "outputs": {"made": {"size": "1 GB"}}},
        "blocker": {"runtime": 100},
        "reader": {"runtime": 1, "inputs": "A"},
    }
    results = audited(store_and_farm(jobs, cache="1 GB"))
    assert (results.files[-1].time, by_job(results, "start")["reader"]) == (50, 160)


def test_an_output_of_a_diskless_site_goes_to_its_users_site():
    scenario = star({"home": site(se=se()), "a": site(ce=ce())}, {"make": MAKE})
    results = audited(scenario)
    assert (results.files[0].element, results.files[0].time, results.jobs[0].returned) == ("home.se", 60, 50)


def test_a_job_whose_output_finds_no_room_is_done_and_its_reader_fails():
    scenario = two_farms({"make": MAKE, "use": USE})
    scenario["sites"]["a"] = site(ce=ce(), se=se("1 MB"))
    results = audited(scenario)
    assert by_job(results, "status") == {"make": "done", "use": "failed"}
    assert results.jobs[1].reason == "made will never exist: its job make could not write it"
    assert (results.summary["files_unwritten"], results.jobs[1].returned) == (1, 50)


def test_an_output_that_dies_with_its_worker_is_made_again():
    make = MAKE | {"outputs": {"made": {"size": "1 GB", "at": "b"}}}
    results = audited(two_farms({"make": make, "use": USE}), failures=[{"target": "a.ce", "at": 55, "for": 1}])
    assert by_job(results, "attempts") == {"make": 2, "use": 1}
    assert by_job(results, "start")["use"] == by_job(results, "finish")["make"] + 10


@pytest.mark.parametrize("model", MODELS)
def test_a_lost_last_copy_is_reported_and_fails_its_readers(model):
    failures = [{"target": "a.se", "at": 60, "for": 10, "replicas": "lost"}]
    results = audited(two_farms({"make": MAKE, "use": USE | {"submit": 100}}), model=model, failures=failures)
    assert (results.jobs[1].status, results.jobs[1].reason) == ("failed", "the last copy of made was lost at a.se")
    assert [tuple(row) for row in results.lost_files] == [("made", 1e9, 60, "a.se")]


def test_a_job_that_waits_for_a_repair_learns_that_its_file_is_lost():
    failures = [{"target": "a.se", "at": 55, "for": 100, "replicas": "lost"}]
    use = audited(two_farms({"make": MAKE, "use": USE}), failures=failures).jobs[1]
    assert (use.reason, 155 <= use.returned < 200) == ("the last copy of made was lost at a.se", True)


def test_a_reader_does_not_wait_for_ever_for_a_file_at_a_site_that_is_cut_off():
    scenario = producing({"j": {"runtime": 1, "inputs": "raw2"}}) | {"services": "farm", "give_up": 500}
    (job,) = audited(scenario, failures=[{"target": "store", "at": 50}]).jobs
    assert (job.status, job.returned) == ("failed", 600)


@pytest.mark.parametrize("created", [None, 0])
def test_a_lifetime_deletes_every_copy_but_not_under_a_reader(created):
    jobs = {"early": {"runtime": 100, "inputs": "raw1"}, "late": {"submit": 60, "runtime": 1, "inputs": "raw1"}}
    results = audited(producing(jobs, interval=None, created=created, lifetime=50))
    assert by_job(results, "reason") == {"early": "", "late": "raw1 was deleted at the end of its lifetime"}
    assert [row.time for row in results.replicas if (row.event, row.element) == ("deleted", "farm.se")] == [110]


def test_tasks_read_and_write_catalogued_files():
    scenario = two_farms({"make": MAKE, "last": {"runtime": 1, "site": "b", "inputs": "plot"}})
    task = {"runtime": 10, "site": "b", "inputs": "made", "outputs": {"plot": {"size": 0}}}
    scenario["workload"]["workflows"] = {"w": {"tasks": {"t": task}}}
    assert by_job(audited(scenario), "finish") == {"make": 50, "w/t": 70, "last": 71}


@pytest.mark.parametrize(
    ("law", "weights"),
    [({}, [1, 1, 1]), ({"popularity": "recent"}, [1 / 3, 1 / 2, 1]), ({"popularity": "zipf"}, [1, 1 / 2, 1 / 3])],
)
def test_a_choice_is_among_the_files_that_exist(law, weights):
    jobs = {"j": {"count": 3000, "submit": 250, "runtime": 0, "inputs": {"among": "raw", **law}}}
    counts = Counter(run(producing(jobs, count=9, size=0)).requests.column("file"))
    assert counts == pytest.approx({f"raw{n}": 3000 * each / sum(weights) for n, each in enumerate(weights, 1)}, abs=90)


def test_a_choice_waits_for_enough_files_and_does_not_depend_on_the_policy():
    jobs = {"j": {"count": 20, "interval": 20, "runtime": 1, "inputs": {"among": "raw", "count": 2}}}
    one, other = (audited(producing(jobs, count=6), policies={"prefetch": each}) for each in ("ahead", "none"))
    assert (one.jobs[0].start, tuple(one.file_waits[0])) == (120, ("j1", 0, 100))
    assert one.requests == other.requests


def test_a_plugin_creates_a_file_and_has_it_fetched():
    file, answers = DataFile("new", 10**9), []

    async def orders(actor):
        answers.append((await actor.ask("store.nic", CreateFile(file)), actor.now))
        answers.append((await actor.ask("farm.nic", Fetch(file)), actor.now))

    scenario = topologies.load(store_and_farm({}))
    director = topologies.build(scenario)
    director.post(director.add("store.plugin", Probe), Do(orders), at=5)
    director.post("store.ui", SubmitJob(Job("j", runtime=1, inputs=(file,))), at=50)
    director.run()
    results = Results.of(scenario, director)
    assert [(answer.refusal, time) for answer, time in answers] == [("", 5), ("", 15)]
    assert (results.jobs[0].start, results.inputs[0].found, results.audit().ok) == (50, "hit", True)


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        (producing({"j": {"for_each": "row", "runtime": 1}}), "did you mean 'raw'"),
        (producing({"j": {"for_each": "raw", "count": 2, "runtime": 1}}), "give no count"),
        (producing({}, interval=None, keep=5), "never evicted"),
        (two_farms({"j": MAKE | {"inputs": "made"}}), "wait for each other"),
        (two_farms({"j": MAKE, "k": MAKE}), "used twice"),
        (star({"a": site(ce=ce())}, {"j": MAKE}), "give it an at"),
        (producing({}, count=None, interval="1 ms", duration="1 d"), "too many files"),
        (producing({}) | {"datasets": {"x": {"of": "y"}, "y": {"of": "x"}}}, "no file 'y'"),
        (
            {"sites": {"a": {}, "b": {}}, "network": {"links": [link("a", "b")]}, "transfers": {"error_rate": 1}},
            "limit",
        ),
    ],
)
def test_what_cannot_work_is_refused(scenario, words):
    assert words in refusal(scenario)
