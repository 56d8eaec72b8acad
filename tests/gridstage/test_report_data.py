"""The life of data in a report and in a job's story, against arithmetic."""

from grids import ce, link, run, se, site
from report_page import Page, page_of

from gridstage.explaining import explain
from gridstage.pages import run_page

TAPE = {"type": "TapeLibrary", "rate": "100 MB/s", "mount": 60, "seek": 20, "cartridge": "1 TB", "buffer": "se"}


def grid(files, jobs, **more):
    """A file of 1 GB takes 10 s from the store to the farm."""
    sites = {"store": site(se=se(), tape=TAPE), "farm": site(ce=ce(workers=3), se={**se(), "capacity": "10 GB"})}
    return {
        "sites": sites,
        "network": {"links": [link("store", "farm")]},
        "files": files,
        "workload": {"jobs": jobs},
        **more,
    }


def page_and_story(scenario, job):
    results = run(scenario)
    return Page(run_page(results)), str(explain(results, job))


def test_a_wait_for_a_file_that_does_not_exist_yet():
    scenario = grid({"A": {"size": "1 GB", "at": "store", "created": 50}}, {"j": {"runtime": 5, "inputs": ["A"]}})
    page, story = page_and_story(scenario, "j")
    assert page.bars("Timeline", "j") == [(0, 50, "waiting for files"), (50, 60, "staging"), (60, 65, "computing")]
    assert page.lead.startswith("The bottleneck: 1 job waited 50 s for files that did not exist yet")
    assert " 0 s  It had to wait for A, which did not exist yet." in story
    assert "50 s  A was written to store.se, after a wait of 50 s." in story


def test_asking_the_catalog_is_no_wait_for_a_file():
    files = {"A": {"size": "1 GB", "at": "store", "created": 5}}
    scenario = grid(files, {"j": {"submit": 50, "runtime": 5, "inputs": ["A"], "origin": "farm"}})
    scenario["network"]["links"][0]["latency"] = 1
    scenario["sites"]["store"]["actors"]["catalog"] = {"type": "ReplicaCatalog"}
    scenario["services"] = "farm"
    assert run(scenario).file_waits == [("j", 50, 52)]
    page, story = page_and_story(scenario, "j")
    assert "waiting for files" not in page.traces("Timeline")
    assert "did not exist" not in story


def test_tape_mounts_recall_times_and_the_wait_for_them():
    files = {name: {"size": "1 GB", "at": "store.tape"} for name in "AB"}
    page, story = page_and_story(grid(files, {name.lower(): {"runtime": 1, "inputs": [name]} for name in "AB"}), "b")
    # A is in the buffer after 60 + 20 + 10 s, and B after 20 + 10 s more.
    assert page.table("Tape libraries") == [["store.tape", "1", "0", "2", "105.0 s", "120.0 s"]]
    assert sum(page.traces("Tape mounts")["for a recall"]["y"]) == 1
    assert sum(page.traces("Recall times")["files"]["y"]) == 2
    assert [(row[0], row[3]) for row in page.table("What held jobs up")] == [
        ("a recall from the tape of store.tape", "105.0 s"),
        ("data over the link store → farm", "10 s"),
    ]
    assert "B was recalled from cartridge 1 of store.tape, 120 s after it was asked for." in story
    assert "waiting for a drive 90 s, seeking 20 s, reading 10 s." in story


def test_transfer_queues_and_the_wait_in_them():
    files = {name: {"size": "1 GB", "at": "store"} for name in "ABC"}
    jobs = {name.lower(): {"runtime": 24, "inputs": [name]} for name in "ABC"}
    page, story = page_and_story(grid(files, jobs, transfers={"active": 1, "setup": 2}), "c")  # 12 s each, in turn
    assert list(map(page.series("Transfer queues", "waiting"), (6, 18, 30))) == [2, 1, 0]
    assert page.table("Waits in transfer queues")[1] == ["store → farm", "3", "2", "12 s", "24 s"]
    assert "It waited for the transfer queue store → farm (24 s); data over the link store → farm (10 s); " in story
    assert "24 s  C left the transfer queue from store to farm, after waiting 24 s." in story


def test_storage_over_time_and_the_time_to_meet_a_rule():
    files = {"A": {"size": "2 GB", "at": "store", "created": 10}}
    rules = {"near": {"data": "A", "at": "farm", "lifetime": 60}}  # copied from 10 to 30, and protected until 70
    page = page_of(grid(files, {"j": {"runtime": 120}}, rules=rules))
    for name, values in (("protected", [0, 2, 0]), ("cached", [0, 0, 2]), ("capacity", [10, 10, 10])):
        assert list(map(page.series("Storage", name, "farm.se"), (5, 50, 100))) == values
    assert page.table("Rules") == [["near", "1 of 1", "2 GB", "20 s", "20 s", "-"]]
    assert sum(page.figure("Time to meet a rule")["data"][0]["y"]) == 1


def test_hits_by_bytes_weigh_each_file():
    files = {"big": {"size": "3 GB", "at": "store"}, "small": {"size": "1 GB", "at": "store"}}
    jobs = {"j": {"runtime": 1, "inputs": ["big"]}, "k": {"submit": 50, "runtime": 20, "inputs": ["big", "small"]}}
    page = page_of(grid(files, jobs))
    assert [max(page.traces("Cache hits", by)["hit"]["y"]) for by in ("By files", "By bytes")] == [50, 75]


def test_a_file_without_room_is_reported():
    page = page_of(grid({"A": {"size": "11 GB", "at": "farm", "created": 1}}, {"j": {"runtime": 9}}))
    assert page.table("Files not written or lost")[0][:2] == ["A", "11 GB"]
    assert "Of the new files, 1 could not be written." in page.lead
