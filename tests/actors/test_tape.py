import pytest
from grids import audited, by_job, ce, refusal, se, site, star, tape

import topologies


def archive(jobs, buffer="1 TB", **settings):
    """cold1 and cold2 lie on one cartridge, and cold3 on the next."""
    sites = {"t1": site(ce=ce(cores=4), se=se(buffer), tape=tape(**settings)), "far": site(ce=ce(cores=4), se=se())}
    files = {"cold": {"count": 3, "size": "1 GB", "at": "t1.tape"}}
    return star(sites, {name: {"runtime": 1, "site": "t1", **job} for name, job in jobs.items()}, files=files)


@pytest.mark.parametrize("model", list(topologies.models()))
def test_a_remote_job_gets_its_file_by_way_of_the_buffer(model):
    results = audited(archive({"j": {"inputs": "cold1", "site": "far"}}), model=model)
    assert results.jobs[0].start == pytest.approx(75 + 10)
    assert (results.transfers[0].from_element, results.transfers[0].finish) == ("t1.tape", 75)
    assert (results.summary["tape_mounts"], results.summary["mean_recall_time"]) == (1, 75)


@pytest.mark.parametrize(("deadline", "status"), [(100, "done"), (70, "rejected")])
def test_a_deadline_job_is_booked_once_its_file_is_on_disk(deadline, status):
    assert (
        audited(archive({"j": {"inputs": "cold1", "deadline": deadline}}), model="dgridsim-2").jobs[0].status == status
    )


def test_a_cartridge_stays_mounted_until_its_drive_needs_another():
    jobs = {"a": {"inputs": "cold1"}, "b": {"submit": 100, "inputs": "cold2"}, "c": {"submit": 200, "inputs": "cold3"}}
    assert by_job(audited(archive(jobs, unmount=30)), "start") == {"a": 75, "b": 115, "c": 305}


def test_tape_is_read_only_if_no_disk_has_the_file():
    scenario = archive({"j": {"inputs": "cold1"}})
    scenario["files"]["cold"]["at"] = ["t1.tape", "far"]
    assert (audited(scenario).jobs[0].start, len(audited(scenario).tape)) == (10, 0)
    assert audited(scenario, failures=[{"target": "far.se", "at": 0}]).jobs[0].start == 5 + 75


def test_tape_is_never_a_cache():
    scenario = archive({"j": {"inputs": "warm"}}, buffer=0)
    scenario["files"]["warm"] = {"size": "1 GB", "at": "far"}
    assert audited(scenario).transfers.column("purpose") == ["scratch"]


def test_a_job_reads_more_from_tape_than_the_buffer_holds():
    assert audited(archive({"j": {"inputs": "cold"}}, buffer="1 GB")).jobs[0].finish == pytest.approx(165 + 1 / 3)


def test_remote_recalls_wait_for_room_in_the_buffer():
    jobs = {"j": {"inputs": ["cold1", "cold2"], "site": "far"}}
    assert audited(archive(jobs, buffer="1 GB")).tape.column("taken") == [0, 85]


def test_queued_jobs_ask_for_their_files_together():
    jobs = {"blocker": {"cores": 4, "runtime": 500}, **{f"j{n}": {"inputs": f"cold{n}"} for n in (1, 3, 2)}}
    assert audited(archive(jobs)).summary["tape_mounts"] == 2


def test_more_drives_never_delay_a_job():
    jobs = {f"j{n}": {"inputs": f"cold{n}"} for n in (1, 2, 3)}
    assert [audited(archive(jobs, drives=n)).summary["makespan"] for n in (1, 2, 3)] == [166, 91, 91]


def test_a_produced_file_passes_through_the_buffer_which_then_has_room_again():
    files = {"raw": {"count": 3, "interval": 10, "size": "1 GB", "at": "t1.tape"}}
    results = audited(archive({}, buffer="1 GB"), files=files)
    assert list(results.tape.zipped("action", "cartridge", "finish")) == [
        ("write", 1, 75),
        ("write", 1, 90),
        ("write", 2, 165),
    ]


def test_a_rule_brings_a_file_from_another_site_to_tape():
    files = {"warm": {"size": "1 GB", "at": "far"}}
    assert audited(archive({}), files=files, rules={"r": {"data": "warm", "at": "t1.tape"}}).rules[0].met == 10 + 75


@pytest.mark.parametrize("at", [30, 70])
def test_a_recall_is_made_again_after_an_outage_of_the_library(at):
    results = audited(archive({"j": {"inputs": "cold1"}}), failures=[{"target": "t1.tape", "at": at, "for": 2}])
    assert results.jobs[0].start == at + 5 + 75


def test_the_buffer_must_be_a_storage_element_of_the_site():
    for buffer in ("ce", "far.se"):
        scenario = archive({})
        scenario["sites"]["t1"]["actors"]["tape"]["buffer"] = buffer
        assert "its buffer must be" in refusal(scenario)
