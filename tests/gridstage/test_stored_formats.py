"""What released versions stored must open whole. The folders in tests/stored are never made again."""

import shutil
from pathlib import Path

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
    again = run(f"old/{next(iter(study.scenarios.values()))}", seed=1).summary
    for figure in ("mean_response", "max_response", "core_seconds", "bytes_moved", "attempts_lost"):
        assert again[figure] == getattr(study.runs[0], figure)
    assert cli("report", "old")[0] == 0


def test_a_study_of_format_1_with_its_journal_is_kept_until_it_is_replaced_by_force(cli):
    shutil.copytree(STORED / "study-1-with-journal", "old")
    before = StudyResults.load("old")
    assert before.report() + "\n" == Path("old/report.txt").read_text()
    again = ["study", "example:heft-paper", "--vary", "policies.handoff=direct,via-broker", "--out", "old"]
    status, output = cli(*again)
    assert (status, StudyResults.load("old")) == (2, before)
    assert "has changed since the runs in old were made" in output
    assert cli(*again, "--force")[0] == 0
    wanted = StudyResults.load("old").scenarios.values()
    assert sorted(f"scenarios/{path.name}" for path in Path("old/scenarios").iterdir()) == sorted(wanted)


def test_results_of_format_1_are_audited_against_their_files_as_those_were_read_then(cli):
    shutil.copytree(STORED / "results-1-imports", "old")
    stored, again = Results.load("old"), run("old/scenario.yaml")
    assert stored.audit().ok
    assert again.summary["core_seconds"] == stored.summary["core_seconds"] == 800 + 20 + 999 + 20 + 3
    again.save("new")
    assert run("new/scenario.yaml").summary["digest"] == again.summary["digest"]
    corrected = run("old/scenario.yaml", overrides={"imports": 2, "workload.trace.ignore": "memory"})
    assert corrected.summary["core_seconds"] == 400 + 20 + 40 + 20 + 3


def test_results_of_format_2(cli):
    shutil.copytree(STORED / "results-2", "old")
    results = Results.load("old")
    assert results.audit().ok
    assert [results.summary[key] for key in ("jobs_done", "jobs_killed", "files_written", "rules_met")] == [3, 1, 6, 3]
    assert cli("report", "old")[0] == cli("explain", "old", "reco1")[0] == 0
