import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from grids import ROOT, one_site, run

import topologies
from director import SimulationError
from gridstage import Results, Table
from tokens import Job, SubmitJob
from topologies.documents.files import read_document

CASE = ROOT / "tests/cases/core/first-input.yaml"


def test_check_counts(cli):
    status, output = cli("check", "example:cms-testbed", "--json")
    expected = {
        "sites": 20,
        "workers": 1800,
        "cores": 1800,
        "routers": 8,
        "links": 31,
        "files": 97,
        "jobs": 2000,
        "edges": 0,
    }
    assert (status, json.loads(output)) == (0, {**expected, "notes": []})


def test_list_shows_declared_settings(cli):
    status, output = cli("list")
    assert status == 0
    assert ["cores", "integer", "default", "1"] in [line.split()[:4] for line in output.splitlines()]
    assert all(name in output for name in ("edgsim", "earliest-finish", "lfu", "easy"))


@pytest.mark.usefixtures("example_plugins")
def test_the_schema_accepts_our_files_and_catches_a_typo(cli):
    schema = json.loads(cli("schema")[1])
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in [*topologies.examples().values(), *(ROOT / "tests/cases/core").glob("*.yaml")]:
        validator.validate(read_document(path))
    for name in ("misspelt-key", "no-unit"):
        assert not validator.is_valid(yaml.safe_load((ROOT / f"tests/cases/refusals/{name}.yaml").read_text()))


def test_out_holds_the_promised_files(cli):
    assert cli("run", CASE, "--out", "deep/out", "--trace")[0] == 0
    out = Path("deep/out")
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["mean_response"], summary["satisfiability"], summary["bytes_moved"]) == (16, None, 1e9)
    assert len((out / "trace.csv").read_text().splitlines()) == summary["tokens"] + 1
    assert "1 done" in (out / "report.txt").read_text()
    assert yaml.safe_load((out / "scenario.yaml").read_text())["policies"]["broker"] == "earliest-finish"
    assert [path.name for path in Path("deep").iterdir()] == ["out"]


def test_earlier_results_are_replaced_only_when_asked_and_other_files_never(cli, write):
    cli("run", CASE, "--out", "out")
    assert cli("run", CASE, "--out", "out")[0] == 2
    assert cli("run", CASE, "--out", "out", "--force", "--seed", 9)[0] == 0
    assert json.loads(Path("out/summary.json").read_text())["seed"] == 9
    for name in ("out/notes.txt", "mine/summary.json", "file"):
        mine = write(name, "mine")
        assert cli("run", CASE, "--out", Path(name).parts[0], "--force")[0] == 2
        assert mine.read_text() == "mine"


@pytest.mark.parametrize(("trouble", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left"), 1)])
def test_an_interruption_or_a_full_disk_leaves_what_was_there(cli, monkeypatch, tmp_path, trouble, status):
    def fail(_):
        raise trouble

    cli("run", CASE, "--out", "old")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    monkeypatch.setattr(Results, "report", fail)
    assert cli("run", CASE, "--out", "new")[0] == cli("run", CASE, "--out", "old", "--force", "--seed", 2)[0] == status
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


def test_new_and_convert_overwrite_nothing(cli, write):
    mine = write("here/scenario.yaml", "mine")
    assert cli("new", "edgsim", "here")[0] == cli("convert", CASE, mine)[0] == 2
    assert mine.read_text() == "mine"
    assert cli("convert", CASE, "x.txt")[0] == cli("new", "nothing", "there")[0] == cli("run", "gone.yaml")[0] == 2


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    run(one_site({name: {"runtime": 1} for name in ("=1+1", "@x", "'q", "-2")})).save(tmp_path / "out")
    rows = (tmp_path / "out/jobs.csv").read_text().splitlines()[1:]
    assert [row.partition(",")[0] for row in rows] == ["'=1+1", "'@x", "''q", "'-2"]


def test_tables_are_ready_for_pandas():
    import pandas

    results = run(one_site({"j": {"count": 2, "runtime": 3}}))
    assert isinstance(results.jobs, Table)
    assert list(pandas.DataFrame(results.jobs)["finish"]) == [3, 6]
    assert "bytes" in results.transfers.to_pandas().columns


def test_a_job_can_be_posted_and_an_unfinished_run_has_no_results():
    scenario = topologies.load(one_site({"j": {"runtime": 3}}))
    director = topologies.build(scenario)
    director.run(until=1)
    with pytest.raises(SimulationError, match="not ended"):
        Results.of(scenario, director)
    director.post("a.ui", SubmitJob(Job("extra", runtime=2.0)), at=50)
    director.run()
    assert Results.of(scenario, director).jobs.column("finish") == [3, 52]


@pytest.mark.parametrize(
    "keys", [{}, {"runtime": 1, "length": 1}, {"runtime": 1, "cores": 0}, {"runtime": -1}, {"runtime": 1, "site": "z"}]
)
def test_an_unsound_posted_job_is_named(keys):
    director = topologies.build(topologies.load(one_site({})))
    director.post("a.ui", SubmitJob(Job("odd", **keys)))
    with pytest.raises(SimulationError, match="job odd needs"):
        director.run()
