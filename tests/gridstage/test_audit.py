"""Each rule must be able to fail: on records that were tampered with, and on runs with faulty plug-ins."""

import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from grids import ROOT, ce, link, one_site, run, se, site, store_and_farm, tape
from msgspec.structs import replace as amended

import topologies
from actors import NIC, ComputeElement, Count, Speed, register
from gridstage import Results, Table
from gridstage.audit import RULES
from tokens import DataFile, InputsReady, Job, SubmitJob, Supply


def grid():
    """store - near - far, with 10 s for a file on each link, and a slow link from store to far.

    first: A to near 0-10, computes 10-30. second: 30-40 on the same worker, for want of memory.
    relayed: A from near to far 35-45, computes 45-50, output 50-60. last: evicts A, B arrives 100-110.
    """
    return {
        "sites": {
            "store": site(se=se()),
            "near": site(ce=ce(cores=2, memory="4 GB"), se=se("1 GB"), nic={"type": "NIC"}),
            "far": site(ce=ce()),
        },
        "network": {"links": [link("store", "near"), link("near", "far"), link("store", "far", "1 MB/s")]},
        "files": {name: {"size": "1 GB", "at": "store"} for name in "AB"},
        "workload": {
            "jobs": {
                "first": {"site": "near", "length": "20000 MI", "memory": "3 GB", "inputs": "A"},
                "second": {"site": "near", "runtime": 10, "memory": "3 GB", "submit": 1},
                "relayed": {"site": "far", "runtime": 5, "submit": 35, "inputs": "A", "output": "1 GB"},
                "last": {"site": "near", "runtime": 1, "submit": 100, "inputs": "B"},
            }
        },
        "policies": {"source": "nearest"},
    }


def rules(results):
    return {violation.rule for violation in results.audit().violations}


def changed(results, table, index, **values):
    rows = list(results.tables[table])
    rows[index : index + 1] = [rows[index]._replace(**values)] if values else []
    return replace(results, tables={**results.tables, table: Table(results.tables[table].row_type, rows)})


def moved(results, job, placed, start, finish):
    """Changes both of a job's rows, so that they still agree with each other."""
    results = changed(results, "jobs", results.jobs.column("job").index(job), start=start, finish=finish)
    index = results.attempts.column("job").index(job)
    return changed(
        results,
        "attempts",
        index,
        arrived=min(placed, results.attempts[index].arrived),
        placed=placed,
        start=start,
        finish=finish,
    )


def against(results, **overrides):
    """The same events, with the records of another platform and workload."""
    other = run(results.scenario.varied({key.replace("__", "."): value for key, value in overrides.items()}))
    given = {name: other.tables[name] for name in ("submissions", "requests", "edges", "files")}
    return replace(results, scenario=other.scenario, tables={**results.tables, **given})


TAMPERING = [
    ("records", lambda r: changed(r, "jobs", 0, job="invented")),
    ("records", lambda r: changed(r, "attempts", 0, workers="7x1")),
    ("records", lambda r: changed(r, "routes", 0, link="wormhole")),
    ("records", lambda r: changed(r, "files", 0, element=None)),
    ("ends-once", lambda r: changed(r, "jobs", 1)),
    ("ends-once", lambda r: changed(r, "jobs", 1, job="first")),
    ("ends-once", lambda r: changed(r, "jobs", 1, status="failed")),
    ("ends-once", lambda r: changed(r, "jobs", 1, finish=39.0)),
    ("submission", lambda r: against(r, workload__jobs__last__submit=105)),
    ("submission", lambda r: moved(r, "second", 0.5, 30.0, 40.0)),
    ("submission", lambda r: against(r, workload__jobs__second__site="far")),
    ("speed", lambda r: moved(r, "first", 0.0, 10.0, 29.999)),
    ("speed", lambda r: against(r, sites__near__actors__ce__speed="999 MIPS")),
    ("cores", lambda r: against(r, workload__jobs__second__cores=2)),
    ("cores", lambda r: against(moved(r, "second", 29.0, 30.0, 40.0), sites__near__actors__ce__cores=1)),
    ("memory", lambda r: moved(r, "second", 29.0, 30.0, 40.0)),
    ("data", lambda r: moved(r, "first", 0.0, 9.0, 30.0)),
    ("data", lambda r: changed(r, "inputs", 0)),
    ("data", lambda r: changed(r, "transfers", 1)),
    ("data", lambda r: changed(r, "jobs", 2, returned=55.0)),
    ("data", lambda r: changed(r, "inputs", 0, found="hit")),
    ("data", lambda r: changed(r, "inputs", 0, found="master")),
    ("records", lambda r: changed(r, "transfers", 0, job="nobody")),
    ("submission", lambda r: changed(r, "transfers", 3, start=90.0)),
    ("route", lambda r: changed(r, "transfers", 0, route=r.transfers[1].route)),
    ("route", lambda r: against(r, sites__store__actors__se__bandwidth="1 TB/s")),
    ("route", lambda r: against(r, network__links__0__latency=11)),
    ("bandwidth", lambda r: changed(r, "transfers", 0, start=0.001)),
    ("bandwidth", lambda r: changed(r, "transfers", 3, start=9.0, finish=19.0)),
    ("bandwidth", lambda r: against(r, network__background__load=0.01)),
    ("bandwidth", lambda r: against(r, network__links__1__sharing="none", network__links__1__bandwidth="99 MB/s")),
    ("source", lambda r: against(r, files__B__at="near")),
    ("source", lambda r: changed(r, "transfers", 1, start=5.0)),
    ("source", lambda r: changed(r, "transfers", 1, bytes=1)),
    ("source", lambda r: changed(r, "transfers", 2, start=49.0)),
    ("cache", lambda r: changed(r, "replicas", 2)),
    ("cache", lambda r: against(r, sites__near__actors__se__capacity="999 MB")),
    ("cache", lambda r: changed(r, "replicas", 1, time=9.0)),
    ("eviction", lambda r: changed(r, "replicas", 2, element="store.se")),
    ("eviction", lambda r: changed(r, "replicas", 2, time=5.0)),
    ("eviction", lambda r: changed(r, "replicas", 2, time=20.0)),
    ("eviction", lambda r: changed(r, "replicas", 2, time=40.0)),
    ("summary", lambda r: replace(r, summary={**r.summary, "mean_response": 1.0})),
    ("summary", lambda r: changed(r, "sites", 1, utilisation=0.5)),
    ("summary", lambda r: changed(r, "jobs", 0, reason="only the digest notices")),
]


@pytest.mark.parametrize(("rule", "tamper"), TAMPERING)
def test_tampering_breaks_its_rule(rule, tamper):
    results = run(grid())
    assert results.audit()
    assert rule in rules(tamper(results))


def booked():
    """j1 and j2 each have a worker from 40 to 50 s, and 25 MB/s until then. j3 is rejected for want of a path."""
    jobs = {"j": {"count": 3, "runtime": 10, "deadline": 50, "inputs": "A"}}
    return run(store_and_farm(jobs, workers=3, model="dgridsim-2"), overrides={"network.star.bandwidth": "50 MB/s"})


RESERVATION_TAMPERING = [
    ("overbooking", lambda r: changed(r, "reservations", 1, amount=26e6)),
    ("overbooking", lambda r: changed(r, "reservations", 3, resource="farm.ce/0")),
    ("overbooking", lambda r: changed(r, "reservations", 0, time=45.0)),
    ("reserved-use", lambda r: changed(r, "reservations", 0, end=49.0)),
    ("reserved-use", lambda r: changed(r, "reservations", 1, amount=24e6)),
    ("reserved-use", lambda r: changed(r, "transfers", 0, flow=None)),
    ("leak", lambda r: changed(r, "cancellations", 0)),
    ("on-time", lambda r: changed(r, "jobs", 0, finish=50.1)),
    ("on-time", lambda r: changed(r, "jobs", 2, status="failed")),
]


@pytest.mark.parametrize(("rule", "tamper"), RESERVATION_TAMPERING)
def test_tampering_with_reservations_breaks_its_rule(rule, tamper):
    assert booked().audit()
    assert rule in rules(tamper(booked()))


def lively():
    """raw appears at 10 s and is streamed to the farm until 30 s. The two cold files are recalled in turn."""
    jobs = {
        "scan": {"for_each": "raw", "runtime": 20, "access": "stream", "outputs": {"made": {"size": "1 GB"}}},
        "old": {"count": 2, "submit": 50, "runtime": 1, "inputs": {"among": "cold", "popularity": "in-turn"}},
    }
    scenario = store_and_farm(jobs, workers=2, transfers={"active": 1})
    scenario["sites"]["store"] = site(se=se(), tape=tape())
    files = {"raw": {"created": 10, "at": "store"}, "cold": {"count": 2, "at": "store.tape"}}
    return run(scenario | {"files": {name: own | {"size": "1 GB"} for name, own in files.items()}})


def with_replica_event(results, event, file, element):
    rows = [*results.replicas, results.replicas.row_type(999.0, event, file, element, 10**9)]
    return replace(results, tables={**results.tables, "replicas": Table(results.replicas.row_type, rows)})


DATA_TAMPERING = [
    ("existence", lambda r: changed(r, "files", 2, time=11.0)),
    ("existence", lambda r: changed(r, "files", 3, time=29.0)),
    ("stream", lambda r: changed(r, "transfers", 0, bytes=10)),
    ("stream", lambda r: changed(r, "transfers", 0, finish=25.0)),
    ("protection", lambda r: with_replica_event(r, "evicted", "raw", "store.se")),
    ("protection", lambda r: with_replica_event(r, "deleted", "raw", "store.se")),
    (
        "protection",
        lambda r: with_replica_event(
            with_replica_event(r, "released", "raw", "store.se"), "evicted", "raw", "store.se"
        ),
    ),
    ("limits", lambda r: changed(r, "transfers", 0, finish=999.0)),
    ("limits", lambda r: changed(r, "tape", 1, taken=60.0)),
]


@pytest.mark.parametrize(("rule", "tamper"), DATA_TAMPERING)
def test_tampering_with_the_life_of_data_breaks_its_rule(rule, tamper):
    assert lively().audit()
    assert rule in rules(tamper(lively()))


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ({"target": "near.ce", "at": 15}, "it runs on what is down"),
        ({"target": "near.ce", "at": 15, "workers": [0]}, "it runs on what is down"),
        ({"target": "store.se", "at": 5}, "it moves through what is down"),
        ({"target": "store-near", "at": 5}, "it moves through what is down"),
        ({"target": "near", "at": 42}, "it moves through what is down"),
        ({"target": "near.se", "at": 29.5}, "it reads A from what is down"),
    ],
)
def test_using_what_is_down_is_caught(failure, words):
    scenario = grid()
    scenario["workload"]["jobs"]["second"]["inputs"] = "A"
    results = run(scenario | {"failures": [{**failure, "at": 80, "for": 1}]})
    assert results.audit()
    moved = changed(results, "failures", 0, start=float(failure["at"]), finish=failure["at"] + 1.0)
    found = {each.detail for each in moved.audit().violations if each.rule == "dead"}
    assert words in found


@pytest.mark.parametrize(
    "tamper",
    [
        lambda r: changed(r, "transfers", 0),
        lambda r: changed(r, "transfers", 0, start=1.0),
        lambda r: changed(r, "transfers", 0, bytes=1),
        lambda r: changed(r, "transfers", len(r.transfers) - 1, finish=1000.0),
        lambda r: against(r, workload__workflows__paper__edges__0__from="n3"),
    ],
)
@pytest.mark.parametrize("handoff", ["direct", "via-broker"])
def test_a_task_that_runs_ahead_of_its_data_is_caught(tamper, handoff):
    assert "precedence" in rules(tamper(run("example:heft-paper", overrides={"policies.handoff": handoff})))


def test_every_rule_is_shown_to_fail():
    shown = {rule for rule, _ in TAMPERING + RESERVATION_TAMPERING + DATA_TAMPERING}
    assert {"dead", "precedence", "orders", "walltime", "overhead", *shown} == set(RULES)


def test_finishing_too_soon_after_a_late_input_is_caught():
    results = run(ROOT / "tests/cases/core/first-input.yaml")
    assert rules(moved(results, "j", 0.0, 0.0, 15.0)) >= {"data", "summary"}
    assert rules(against(results, policies__start="all-inputs")) == {"data"}


def test_a_varying_load_counts_against_the_bandwidth():
    background = {"load": {"distribution": "uniform", "min": 0.1, "max": 0.5}, "period": 4}
    results = run(grid(), overrides={"network.background": background})
    assert results.audit()
    assert "bandwidth" in rules(changed(results, "loads", 1, load=results.loads[1].load + 0.001))


class Hasty(ComputeElement):
    def on_run_job(self, order):
        super().on_run_job(amended(order, job=amended(order.job, length=None, runtime=1.0)))


class Oblivious(ComputeElement):
    def on_run_job(self, order):
        super().on_run_job(amended(order, job=amended(order.job, memory=0)))


class Overbooking(ComputeElement):
    def on_start(self):
        super().on_start()
        self._executor.pool.take = self._executor.pool.give_back = lambda placement: None


class Bottomless(NIC):
    def on_start(self):
        self._storage.stores["near.se"].free = 10**15


class Careless(NIC):
    def on_start(self):
        self._storage.lock = lambda replica, holder: None


class Clairvoyant(NIC):
    def on_stage_inputs(self, request):
        supplies = tuple(Supply(file, "miss", None, self.now) for file in request.order.job.inputs)
        self.send(self.sender, InputsReady(request.order.dispatch_id, supplies))


class Compressing(NIC):
    def on_transfer(self, transfer):
        super().on_transfer(amended(transfer, file=DataFile(transfer.file.name, 1)))


class Inventing(NIC):
    def on_start(self):
        self._storage.find = lambda file, reader: self._storage.stores["near.se"].master


@pytest.mark.parametrize(
    ("plugin", "actor", "overrides", "rule"),
    [
        (Hasty, "ce", {}, "speed"),
        (Oblivious, "ce", {}, "memory"),
        (Overbooking, "ce", {"sites.near.actors.ce.cores": 1}, "cores"),
        (Bottomless, "nic", {}, "cache"),
        (Careless, "nic", {"workload.jobs.last.submit": 15, "workload.jobs.second.memory": 0}, "eviction"),
        (Clairvoyant, "nic", {}, "data"),
        (Compressing, "nic", {}, "source"),
        (Inventing, "nic", {}, "data"),
    ],
)
def test_a_faulty_plugin_is_caught_from_the_stored_results(tmp_path, plugin, actor, overrides, rule):
    register(plugin)
    run(grid(), overrides={f"sites.near.actors.{actor}.type": plugin.__name__, **overrides}).save(tmp_path / "out")
    assert rule in rules(Results.load(tmp_path / "out"))


@pytest.mark.parametrize(
    "case",
    [case for case in sorted(ROOT.glob("tests/cases/*/*.*ml")) if "refuse:" not in case.read_text()],
    ids=lambda case: case.name,
)
def test_the_cases_are_clean(case):
    assert run(case).audit().violations == ()


@pytest.mark.parametrize("name", list(topologies.examples()))
def test_the_examples_are_clean(cli, name):
    command = cli("new", name, "copy")[1].split("gridstage ")[1].split()
    assert cli(*command, "--out", "out")[0] == 0
    assert cli("audit", "out")[0] == 0


def test_a_posted_job_is_audited_too():
    scenario = topologies.load(one_site({}))
    director = topologies.build(scenario)
    director.post("a.ui", SubmitJob(Job("=extra", length=5e9)), at=3)
    director.run()
    results = Results.of(scenario, director)
    assert results.audit()
    assert "speed" in rules(moved(results, "=extra", 3.0, 3.0, 7.0))


def test_the_command_names_rule_time_and_entities(cli):
    run(grid()).save("out")
    path = Path("out/platform.json")
    path.write_text(re.sub(r'("capacity": ?)1000000000\b', r"\g<1>1000000", path.read_text()))
    status, output = cli("audit", "out")
    assert (status, "cache at 100 s: near.se, B: replicas take" in output) == (1, True)


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("jobs.csv", "30.0", "nan", "jobs.csv:2: expected a number"),
        ("jobs.csv", "finish", "end", "jobs.csv:1: the columns must be"),
        ("summary.json", '"format": 2', '"format": 99', "upgrade"),
        ("summary.json", "{", "", "not a summary"),
    ],
)
def test_unreadable_results_are_bad_input(cli, file, old, new, words):
    run(grid()).save("out")
    path = Path("out", file)
    path.write_text(path.read_text().replace(old, new, 1))
    status, output = cli("audit", "out")
    assert (status, words in output, cli("audit", "nowhere")[0]) == (2, True, 2)


def test_a_varying_load_cannot_be_left_out_or_made_up():
    background = {"load": {"distribution": "uniform", "min": 0.8, "max": 0.9}, "period": 4}
    assert "bandwidth" in rules(against(run(grid()), network__background=background))
    assert "bandwidth" in rules(
        changed(run(grid(), overrides={"network.background": background}), "loads", 0, load=-9.0)
    )


def test_a_plugins_own_defaults_and_tables_raise_no_false_alarm(tmp_path):
    class Odd(NamedTuple):
        value: object

    @register
    class Large(ComputeElement):
        class Settings(ComputeElement.Settings):
            cores: Count = 8
            speed: Speed = "5000 MIPS"

        def on_start(self):
            for value in (np.float32(-1e-4), Decimal("-1.50"), "a\rb", "-5", "", True, None):
                self.record("odd", Odd(value))

    sites = {"a": {"use": "empty", **site(ce={"type": "Large"})}}
    scenario = topologies.load({"composites": {"empty": {}}, "sites": sites})
    director = topologies.build(scenario)
    director.post("a.ui", SubmitJob(Job("j", runtime=30, deadline=5, cores=8, memory=2e9)))
    director.run()
    Results.of(scenario, director).save(tmp_path / "out")
    assert Results.load(tmp_path / "out").audit().violations == ()


def test_stored_results_are_audited_and_explained_as_they_were_drawn(cli):
    """Another generator stands for a numpy that draws other numbers."""
    assert cli("run", "example:edgsim", "--out", "out")[0] == 0
    job = Results.load("out").jobs[-1].job
    before = Path("out/report.html").read_bytes(), Results.load("out").submitted[job].inputs
    with mock.patch("numpy.random.default_rng", side_effect=lambda _: np.random.Generator(np.random.MT19937(1))):
        assert cli("audit", "out")[0] == cli("report", "out")[0] == 0
        status, story = cli("explain", "out", job)
    assert Path("out/report.html").read_bytes() == before[0]
    assert status == 0
    assert all(file.name in story for file in before[1])
