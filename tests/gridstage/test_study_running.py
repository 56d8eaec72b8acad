"""Workers, clusters, plug-ins and resuming, with real processes."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

import gridstage
from gridstage.studies.journal import open_journal

GRID = """
sites: {a: {actors: {ce: {type: ComputeElement, speed: 1000 MIPS}, odd: {type: Odd}}}}
workload:
  table: jobs.csv
  jobs: {j: {count: 5, runtime: {distribution: exponential, mean: 10}}}
"""
# It logs each run that begins, and from seed 4 on waits while the file named by GATE exists.
PLUGIN = """
import os, time
from functools import cached_property
from typing import NamedTuple
from actors import GridActor, register
from gridstage import Metric

RUNS = []

class Row(NamedTuple):
    size: int

@register
class Odd(GridActor):
    @cached_property
    def seed(self):
        return self._process.director.seed

    def on_start(self):
        from helper import SIZE
        print("a plug-in may print")
        RUNS.append(1)
        self.record("odds", Row(SIZE * len(RUNS)))
        with open(os.environ["LOG"], "a") as log:
            log.write(f"{self.seed}\\n")
        open(os.path.join(os.environ["PROCESSES"], str(os.getpid())), "w").close()
        while self.seed >= 4 and os.path.exists(os.environ["GATE"]):
            time.sleep(0.02)
        if str(self.seed) == os.environ.get("BAD"):
            raise ValueError("an odd day")
        if str(self.seed) == os.environ.get("FATAL"):
            os._exit(9)

@register
class Twice(Metric):
    name = "twice"
    def measure(self, results):
        return 2 * results.odds[0].size
"""
STUDY = shlex.split("study own/grid.yaml --plugin own/odd.py --vary sites.a.actors.ce.cores=1,2 --replications 6")
STUDY += ["--metric", "mean_response", "--metric", "twice"]


@pytest.fixture(autouse=True)
def _files(write, tmp_path, monkeypatch):
    for name, text in {
        "grid.yaml": GRID,
        "odd.py": PLUGIN,
        "helper.py": "SIZE = 3",
        "jobs.csv": "name,runtime\nx,4",
    }.items():
        write(f"own/{name}", text)
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    for folder in ("PROCESSES", "TMPDIR"):
        (tmp_path / folder).mkdir()
        monkeypatch.setenv(folder, str(tmp_path / folder))
    monkeypatch.chdir(tmp_path)


def tables(folder):
    return [Path(folder, f"{name}.csv").read_text() for name in ("runs", "cells", "comparisons")]


def begun():
    return Path("log").read_text().split() if Path("log").exists() else []


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def workers_are_gone():
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(is_gone(int(name)) for name in os.listdir("PROCESSES"))


def start(stack, *arguments, **options):
    process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *arguments], **options))
    stack.callback(process.kill)
    return process


def test_any_number_of_workers_gives_the_same_tables_and_no_run_inherits_state(cli):
    assert cli(*STUDY, "--workers", 1, "--out", "one")[0] == cli(*STUDY, "--workers", 2, "--out", "two")[0] == 0
    assert tables("one") == tables("two")
    assert gridstage.StudyResults.load("one").runs.column("twice") == [6] * 12


def test_a_killed_study_resumes_without_repeating_or_losing_a_run(cli):
    Path("gate").touch()
    with ExitStack() as stack:
        study = start(stack, "gridstage", *STUDY, "--workers", "1", "--out", "killed", stderr=subprocess.PIPE)
        until(lambda: "4" in begun())
        study.kill()
        assert set(study.communicate(timeout=60)[1].splitlines()) <= {b"a plug-in may print"}
    until(workers_are_gone)
    assert os.listdir("TMPDIR") == []
    Path("gate").unlink()
    Path("log").unlink()
    assert not Path("killed/runs.csv").exists()
    assert cli(*STUDY, "--out", "killed")[0] == 0
    assert sorted(begun()) == list("445566")
    cli(*STUDY, "--out", "whole")
    assert tables("killed") == tables("whole")


def test_ctrl_c_ends_the_workers_in_silence():
    Path("gate").touch()
    with ExitStack() as stack:
        study = start(stack, "gridstage", *STUDY, "--out", "out", stderr=subprocess.PIPE, start_new_session=True)
        until(lambda: "4" in begun())
        os.killpg(study.pid, signal.SIGINT)
        printed = set(study.communicate(timeout=60)[1].splitlines())
    assert (study.returncode, printed - {b"a plug-in may print"}) == (130, {b"gridstage: interrupted"})
    assert workers_are_gone()
    assert os.listdir("TMPDIR") == []


def test_a_file_in_the_working_folder_hides_no_module_from_the_workers(write):
    write("queue.py", "raise SystemExit('hidden')")
    program = "import gridstage; print(gridstage.study('example:heft-paper', metrics='makespan').cells[0].mean)"
    script = write("elsewhere/script.py", program)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("80.0\n", "")


def test_dask_workers_share_no_disk_and_one_may_die(cli, tmp_path):
    cli(*STUDY, "--out", "local")
    Path("log").unlink()
    Path("gate").touch()
    Path("elsewhere").mkdir()
    away = {"cwd": "elsewhere", "env": os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path / "elsewhere")}}
    on_loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        start(stack, "dask", "scheduler", *on_loopback, "--port", "0", "--scheduler-file", file, **away)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        worker = ["dask", "worker", address, *on_loopback, "--nthreads", "1"]
        doomed = start(stack, *worker, "--no-nanny", stderr=stack.enter_context(open("printed", "w")), **away)
        stack.callback(start(stack, *worker, **away).terminate)  # Its nanny makes this one a daemon.
        study = start(stack, "gridstage", *STUDY, "--scheduler", address, "--out", "cluster")
        until(lambda: sum(seed >= "4" for seed in begun()) == 2)
        shutil.rmtree("own")
        doomed.kill()
        Path("gate").unlink()
        assert study.wait(120) == 0
        until(workers_are_gone)
    assert tables("cluster") == tables("local")
    assert not re.search("Traceback|Warning", Path("printed").read_text())


@pytest.mark.parametrize(
    ("file", "more", "named"),
    [
        ("grid.yaml", "give_up: 1 h", "the scenario"),
        ("jobs.csv", "\ny,5", "jobs.csv"),
        ("helper.py", "0", "module helper"),
    ],
)
def test_a_change_is_named_and_never_mixed_in(cli, file, more, named):
    cli(*STUDY, "--replications", 1, "--out", "out")
    before = tables("out")
    with Path("own", file).open("a") as own:
        own.write(more)
    status, output = cli(*STUDY, "--replications", 1, "--out", "out")
    assert (status, tables("out")) == (2, before)
    assert named in output
    assert cli(*STUDY, "--replications", 1, "--out", "out", "--force")[0] == 0
    assert len(begun()) == 4


def test_more_runs_extend_a_study(cli):
    cli(*STUDY, "--replications", 2, "--out", "out")
    cli(*STUDY, "--replications", 3, "--out", "out")
    assert sorted(begun()) == list("112233")


def test_failed_runs_are_reported_and_the_others_go_on(cli, monkeypatch):
    monkeypatch.setenv("BAD", "2")
    monkeypatch.setenv("FATAL", "3")
    assert cli(*STUDY, "--workers", 2, "--out", "out")[0] == 1
    study = gridstage.StudyResults.load("out")
    assert study.runs.column("seed") == [1, 4, 5, 6] * 2
    assert "Failed runs are left out" in study.verdicts[0]
    assert [each.seed for each in study.failures] == [2, 3] * 2
    assert "status 9" in study.failures[1].error
    status, output = cli(*shlex.split(study.failures[0].repeat)[1:])
    assert status == 1
    assert "an odd day" in output


def test_a_plugin_that_exits_fails_only_its_run(cli):
    Path("own/odd.py").write_text(PLUGIN.replace("return 2 * results.odds[0].size", "raise SystemExit(3)"))
    status, output = cli(*STUDY, "--replications", 1, "--out", "out")
    assert status == 1
    assert "a plug-in called exit(3)" in output


def test_a_folder_in_use_or_with_other_files_is_refused(cli):
    assert "something other than a study" in cli(*STUDY, "--out", "own", "--force")[1]
    with open_journal(Path("out")):
        assert "another study is running" in cli(*STUDY, "--out", "out")[1]


HELPER = """
from types import SimpleNamespace
SIZE, BOX, NONE, offset = 3, SimpleNamespace(factor=1), object(), lambda: 0
def shifted(by=NONE):
    return offset() if by is NONE else 1000
"""
SCRIPT = """
import sys
import gridstage
from actors import BrokerPolicy, Number, register
sys.path.append("own")
import helper

WEIGHT, helper.SIZE = map(int, sys.argv[1:])
helper.BOX.factor, helper.offset = 10, lambda: 1

@register
class First(BrokerPolicy):
    name = "first"
    class Settings(BrokerPolicy.Settings):
        bias: Number = 1
    limit: int = 3
    def choose(self, job, offers):
        return next(iter(offers))

@register
class Product(gridstage.Metric):
    name = "product"
    def measure(self, results):
        import late
        return WEIGHT * helper.SIZE * helper.BOX.factor + helper.shifted() + late.K

sites = {"a": {"actors": {"ce": {"type": "ComputeElement", "speed": "1 MIPS"}}}}
grid = {"sites": sites, "policies": {"broker": "first"}, "workload": {"jobs": {"j": {"runtime": 1}}}}
print(gridstage.study(grid, metrics="product", replications=1, out="out").cells[0].mean)
"""


def test_a_scripts_own_classes_and_constants_reach_the_workers_and_are_watched(write):
    script = write("script.py", SCRIPT)
    write("late.py", "K = 0")
    write("own/helper.py", HELPER)
    first, again, other, assigned = (
        subprocess.run([sys.executable, script, *numbers], capture_output=True, text=True)
        for numbers in ("25", "25", "35", "26")
    )
    assert (first.stdout, again.stdout) == ("101.0\n", "101.0\n"), first.stderr + again.stderr
    assert "plug-in product has changed" in other.stderr
    assert "module helper has changed" in assigned.stderr
    write("late.py", "K = 70")
    assert b"module late has changed" in subprocess.run([sys.executable, script, *"25"], capture_output=True).stderr


def test_a_module_edited_after_its_import_is_refused(cli):
    cli(*STUDY, "--replications", 1, "--out", "out")
    Path("own/odd.py").write_text(PLUGIN.replace("2 * results", "3 * results"))
    assert "has changed since it was imported" in cli(*STUDY, "--out", "other")[1]


def test_a_failure_in_a_metric_is_repeated_with_that_metric(cli):
    Path("own/odd.py").write_text(PLUGIN.replace("2 * results", "1 / 0 * results"))
    assert cli(*STUDY, "--replications", 1, "--out", "out")[0] == 1
    status, output = cli(*shlex.split(gridstage.StudyResults.load("out").failures[0].repeat)[1:])
    assert status == 1
    assert "ZeroDivisionError" in output


def test_force_discards_nothing_unless_the_study_can_begin(cli):
    cli(*STUDY, "--replications", 1, "--out", "out")
    assert cli(*STUDY, "--out", "out", "--force", "--scheduler", "tcp://127.0.0.1:port")[0] == 2
    assert cli(*STUDY, "--replications", 1, "--out", "out")[0] == 0
    assert len(begun()) == 2
