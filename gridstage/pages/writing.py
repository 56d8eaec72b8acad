"""Writes the report of a stored run or study, for `gridstage report DIR`."""

from os import PathLike
from pathlib import Path

from gridstage.analysis.migrating import load_results
from gridstage.audit import Audit, audit_of
from gridstage.pages.run import run_page
from gridstage.pages.study import study_page
from gridstage.results.folders import replacing
from gridstage.results.study import JOURNAL, MANIFEST, StudyResults
from gridstage.results.writing import REPORT, require_no_other_report


def write_report(folder: str | PathLike[str]) -> Audit | None:
    """Write report.html for the study or the run stored in `folder`. Return the audit if it is a run."""
    require_no_other_report(Path(folder))
    if Path(folder, MANIFEST).exists() or Path(folder, JOURNAL).exists():
        audit, page = None, study_page(StudyResults.load(folder))
    else:
        results = load_results(Path(folder))
        page = run_page(results, audit := audit_of(results))
    with replacing(Path(folder, REPORT)) as new:
        new.write_text(page, encoding="utf-8")
    return audit
