"""What released versions stored must open whole. The folders in tests/stored are never made again."""

import shutil

from grids import ROOT, run

from gridstage import Results, StudyResults

STORED = ROOT / "tests" / "stored"


def test_results_of_format_1(cli):
    shutil.copytree(STORED / "results-1", "old")
    results = Results.load("old")
    assert results.audit().ok
    assert run("old/scenario.yaml").tables == results.tables
    assert cli("report", "old")[0] == cli("explain", "old", "fit")[0] == 0
    assert cli("run", "example:heft-paper", "--out", "old", "--force")[0] == 0


def test_a_study_of_format_1(cli):
    shutil.copytree(STORED / "study-1", "old")
    study = StudyResults.load("old")
    assert (len(study.runs), len(study.cells), len(study.comparisons)) == (4, 2, 1)
    assert run(f"old/{next(iter(study.scenarios.values()))}", seed=1).summary["digest"] == study.runs[0].digest
    assert cli("report", "old")[0] == 0
