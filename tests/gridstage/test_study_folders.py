"""A study loses no file of the user's and no finished study, and never mixes in stale runs."""

import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from grids import one_site

import gridstage
from gridstage.plugins import load_plugin
from gridstage.results.folders import OutputError
from gridstage.studies.design import design
from gridstage.studies.engines import _without_contents_of_files

RUNTIME = "workload.jobs.j.runtime"
GRID = one_site({"j": {"runtime": 1}})


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(grid=GRID, values=(1, 2), **keys):
    return gridstage.study(grid, **{"vary": {RUNTIME: values}, "out": "out", "workers": 1, **keys})


def contents(folder="out"):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != "journal.sqlite")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


class Cancelled(Exception):
    pass


def cancel_after(runs):
    def progress(done, expected):
        if done >= runs:
            raise Cancelled

    return progress


def test_force_removes_only_what_gridstage_wrote(write):
    table = {"workload.table": str(write("jobs.csv", "name,runtime\nx,4"))}
    edited, untouched = (Path("out", file) for file in study(overrides=table).scenarios.values())
    (stored_input,) = Path("out").glob("scenarios/inputs/*/jobs.csv")
    edited.write_text(edited.read_text() + "# a remark\n")
    copies = [shutil.copy(untouched, "out/scenarios/copy.yaml"), shutil.copy(stored_input, f"{stored_input}.bak")]
    others = [write(f"out/{name}", "mine") for name in ("notes", "scenarios/0123456789abcdef.yaml", "scenarios/a/b")]
    own = {Path(path).resolve().relative_to(Path("out").resolve()).as_posix() for path in (edited, *copies, *others)}
    before = contents()
    new = study(values=[3], force=True)
    assert {name: contents()[name] for name in own} == {name: before[name] for name in own}
    assert {name for name in contents().keys() - own if name.startswith("scenarios")} == set(new.scenarios.values())


def test_a_stored_scenario_that_was_edited_is_not_overwritten():
    edited = Path("out", study().scenarios[f"{RUNTIME}=1"])
    edited.write_text("mine")
    with pytest.raises(OutputError, match="is not as Gridstage wrote it"):
        study(force=True)
    assert edited.read_text() == "mine"


def test_force_spares_the_stored_scenario_that_is_being_studied():
    source = Path("out", study().scenarios[f"{RUNTIME}=1"])
    study(source, values=[3], force=True)
    assert source.exists()


def test_a_finished_study_is_only_ever_extended():
    study()
    before = contents()
    other_grid = one_site({"j": {"runtime": 1, "count": 2}})
    for grid, values, words in (
        (other_grid, [3, 4], "a study of another scenario or of other values"),
        (other_grid, [2, 3], rf"the scenario \({RUNTIME}=2\) has changed"),
        (GRID, [3, 4], "a study of another scenario or of other values"),
        (GRID, [2, 3], f"a finished study with {RUNTIME}=1, which this one leaves out"),
    ):
        with pytest.raises(OutputError, match=words):
            study(grid, values)
    assert contents() == before
    assert study(values=[3, 2, 1]).cells.column("mean") == [3, 2, 1]


def test_a_study_that_never_finished_can_drop_a_value():
    with pytest.raises(Cancelled):
        study(values=[1, 2, 3], progress=cancel_after(2))
    assert study(values=[1, 3]).cells.column("mean") == [1, 3]


@pytest.mark.parametrize(("values", "force"), [([1, 2, 3, 4], False), ([5, 6, 7, 8], True)])
def test_the_old_results_stay_until_the_new_ones_are_complete(values, force):
    study()
    before = contents()
    with pytest.raises(Cancelled):
        study(values=values, force=force, progress=cancel_after(3))
    assert contents() == before
    assert study(values=values).cells.column("mean") == values
    assert len(os.listdir("out/scenarios")) == 4


def test_a_disk_that_fills_up_leaves_the_old_results(monkeypatch):
    def fail(*_, **__):
        raise OSError("No space left on device")

    before = study()
    with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):  # noqa: PT012
        patched.setattr(gridstage.Table, "write_csv", fail)
        study(values=[1, 2, 3])
    assert gridstage.StudyResults.load("out").cells == before.cells


def test_runs_keep_the_metrics_that_they_were_measured_with():
    study(metrics="max(jobs.finish)")
    study(metrics="count(jobs)")
    counts = []
    again = study(metrics="max(jobs.finish)", progress=lambda *both: counts.append(both))
    assert (again.cells.column("mean"), counts) == ([1, 2], [(2, 2)])


PLUGIN = """
import importlib, os, sqlite3, tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
import numpy
from actors import GridActor, InputFile, register

def beside(name):
    return Path(__file__).with_name(name)

class Row(NamedTuple):
    value: float

def from_database():
    with closing(sqlite3.connect("file:own/data.db?mode=ro", uri=True)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]

def if_there():
    try:
        return Path("own/later.txt").read_text()
    except FileNotFoundError:
        return 1

@register
class Reader(GridActor):
    class Settings(GridActor.Settings):
        data: InputFile | None = None

    def on_start(self):
        with open("log", "a") as log, tempfile.TemporaryDirectory() as folder:
            log.write("a run")
            Path(folder, "own output").write_text("x")
            Path(folder, "own output").read_text()
        self.record("values", Row(float(READING)))
"""


def reader(write, reading, folder="own", at_import="", **settings):
    """Give a grid with a plug-in that records what the expression `reading` gives."""
    write(f"{folder}/data.txt", "1")
    load_plugin(write(f"{folder}/reader.py", PLUGIN.replace("READING", reading) + at_import))
    actors = {**GRID["sites"]["a"]["actors"], "reader": {"type": "Reader", **settings}}
    return GRID | {"sites": {"a": {"actors": actors}}}


def value_read(grid, **keys):
    results = study(grid, values=[1], metrics="max(values.value)", **keys)
    assert not results.failures
    return results.cells[0].mean


def test_an_input_file_is_sent_to_the_workers_and_watched(write):
    grid = reader(write, "Path(self.settings.data).read_text()", data={"file": "own/data.txt"})
    assert value_read(grid, progress=lambda *_: Path("own/data.txt").unlink(missing_ok=True)) == 1
    write("own/data.txt", "2")
    with pytest.raises(OutputError, match=r"the input .*data\.txt has changed"):
        value_read(grid)


def set_database_to(value):
    database = sqlite3.connect("own/data.db")
    database.execute(f"PRAGMA user_version = {value}")
    database.close()


@pytest.mark.parametrize(
    ("reading", "file", "text"),
    [
        ("Path('own/data.txt').read_text()", "data.txt", "2"),
        ("numpy.loadtxt(beside('data.txt'))", "data.txt", "2"),
        ("if_there()", "later.txt", "2"),
        ("importlib.import_module('hid' + 'den').VALUE", "hidden.py", "VALUE = 2.0"),
        ("from_database()", "data.db", None),
    ],
)
def test_a_change_in_a_file_that_a_plugin_opened_is_noticed(write, reading, file, text):
    grid = reader(write, reading)
    write("own/hidden.py", "VALUE = 1")
    set_database_to(1)
    assert value_read(grid) == value_read(grid) == 1
    assert Path("log").read_text() == "a run"
    assert not [name for name in contents() if name.endswith(file)]
    set_database_to(2) if text is None else write(f"own/{file}", text)
    with pytest.raises(OutputError, match=f"{file}, which a plug-in opened, has changed"):
        value_read(grid)
    assert value_read(grid, force=True) == 2


def test_a_copy_of_the_users_folder_does_not_reuse_runs_that_read_the_original(cli, write):
    write("own/grid.yaml", str(reader(write, "beside('data.txt').read_text()")))
    command = "study {0}/grid.yaml --plugin {0}/reader.py --out {0}/out"
    assert cli(*command.format("own").split())[0] == 0
    shutil.copytree("own", "copy")
    write("copy/data.txt", "2")
    arguments = [sys.executable, "-m", "gridstage", *command.format("copy").split()]
    assert b"the folder of the plug-in reader.py has changed" in subprocess.run(arguments, capture_output=True).stderr


def test_a_file_that_changes_during_a_study_forbids_a_winner(write):
    def change_after_a_run(done, _):
        if done == 1:
            write("own/data.txt", "22")

    results = study(reader(write, "Path('own/data.txt').read_text()"), progress=change_after_a_run)
    assert "wins" not in results.verdicts[0]
    assert "the runs did not all read the same own/data.txt" in results.verdicts[0]


def test_what_a_module_read_from_a_file_is_not_sent_to_a_cluster(write):
    write("own/private.txt", "a private text")
    grid = reader(write, "SCALE", at_import="SCALE, TEXT = 'as written', beside('private.txt').read_text()")
    sys.modules["reader"].SCALE = "changed by the script"
    sent = pickle.dumps(_without_contents_of_files(design(grid, {}, [], {}).inputs))
    assert b"a private text" not in sent
    assert b"changed by the script" in sent


def test_a_study_from_another_first_seed_does_not_replace_a_finished_one():
    study()
    before = contents()
    with pytest.raises(OutputError, match="the first seed has changed"):
        study(seed=500)
    assert contents() == before
