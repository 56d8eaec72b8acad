"""A plug-in's `InputFile` settings are inputs of the scenario, wherever they are written."""

import shutil
from pathlib import Path

import pytest
from grids import refusal, run

import topologies
from gridstage.gui.editing.workspace import Workspace
from gridstage.plugins import load_plugin
from topologies.scenario import read_source

PLUGIN = """
from pathlib import Path
from typing import NamedTuple
from actors import BrokerPolicy, GridActor, InputFile, register

class Row(NamedTuple):
    text: str

@register
class Reader(GridActor):
    class Settings(GridActor.Settings):
        data: list[InputFile]

    def on_start(self):
        for each in self.settings.data:
            with open(each) as file:
                self.record("texts", Row(file.read()))

@register
class Told(BrokerPolicy):
    name = "told"

    class Settings(BrokerPolicy.Settings):
        site: InputFile

    def choose(self, job, offers):
        return next(offer for offer in offers if offer.site == Path(self.settings.site).read_text())
"""
GRID = """
include: parts/parts.yaml
sites:
  a: {use: reading}
  b: {use: reading, with: {source: {File: data.txt}}}
  c: {use: reading, actors: {reader: {data: [{file: data.txt}, {file: parts/data.txt}]}}}
network: {star: {bandwidth: 1 Gb/s}}
workload: {jobs: {j: {runtime: 1}}}
policies: {broker: {name: told, site: {file: site.txt}}}
"""
PARTS = """
composites:
  reading:
    parameters: {source: {file: data.txt}}
    actors:
      ce: {type: ComputeElement, speed: 1 MIPS}
      reader: {type: Reader, data: $source}
"""


@pytest.fixture(autouse=True)
def _files(write, tmp_path, monkeypatch):
    files = {"grid.yaml": GRID, "parts/parts.yaml": PARTS, "data.txt": "outer", "parts/data.txt": "inner"}
    for name, text in (files | {"site.txt": "b"}).items():
        write(f"own/{name}", text)
    load_plugin(write("reader.py", PLUGIN))
    monkeypatch.chdir(tmp_path)


def what_was_read(scenario, **options):
    results = run(scenario, **options)
    return results.texts.column("text"), results.jobs[0].site


def test_a_path_counts_from_where_it_is_written(write):
    assert what_was_read("own/grid.yaml") == (["inner", "outer", "outer", "inner"], "b")
    write("site.txt", "c")
    assert what_was_read("own/grid.yaml", overrides={"policies.broker.site.file": "site.txt"})[1] == "c"


def test_the_files_are_saved_with_the_results_and_survive_conversion(cli):
    expected = what_was_read("own/grid.yaml")
    assert cli("convert", "own/grid.yaml", "grid.xml")[0] == 0
    assert what_was_read("grid.xml") == expected
    assert cli("run", "own/grid.yaml", "--out", "out")[0] == 0
    shutil.rmtree("own")
    assert what_was_read("out/scenario.yaml") == expected
    assert cli("audit", "out")[0] == 0


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"policies.broker.site": "site.txt"}, "write a file as {file: site.txt}"),
        ({"policies.broker.site.file": "nowhere.txt"}, "cannot read"),
        ({"composites.reading.actors.reader.data": {"file": "$source"}}, "expected text"),
    ],
)
def test_refusals(overrides, words):
    assert words in refusal("own/grid.yaml", overrides=overrides)


def test_a_file_that_only_a_model_names_is_refused(write):
    reader = "site:\n  extra: {type: Reader, data: {file: own/data.txt}}\n"
    model = topologies.models()["edgsim"].read_text().replace("\nsite:\n", f"\n{reader}")
    grid = {"model": write("model.yaml", model), "sites": {"a": {}}}
    assert "the scenario itself must name the file own/data.txt" in refusal(grid)


def test_the_gui_keeps_them_within_its_folder():
    with pytest.raises(topologies.ScenarioError, match=r"site\.txt leads outside"):
        Workspace(Path("own/parts")).require_inputs(read_source("own/grid.yaml"))
