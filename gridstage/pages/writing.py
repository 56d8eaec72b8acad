"""`gridstage report DIR`."""

from os import PathLike
from pathlib import Path

from gridstage.audit import Audit
from gridstage.folders import replacing
from gridstage.pages.run import run_page
from gridstage.pages.study import study_page
from gridstage.results import Results
from gridstage.storing import REPORT, require_no_other_report
from gridstage.studies.journal import JOURNAL
from gridstage.studies.results import MANIFEST, StudyResults


def write_report(folder: str | PathLike[str]) -> Audit | None:
    """Write report.html for the study or the run stored in `folder`. Returns the audit of a run, whatever its size."""
    require_no_other_report(Path(folder))
    if Path(folder, MANIFEST).exists() or Path(folder, JOURNAL).exists():
        audit, page = None, study_page(StudyResults.load(folder))
    else:
        results = Results.load(folder)
        page = run_page(results, audit := results.audit())
    with replacing(Path(folder, REPORT)) as new:
        new.write_text(page, encoding="utf-8")
    return audit
