"""`gridstage report DIR`."""

from os import PathLike
from pathlib import Path

from gridstage.folders import OutputError, replacing
from gridstage.pages.run import run_page
from gridstage.pages.study import study_page
from gridstage.results import Results
from gridstage.storing import REPORT, is_report
from gridstage.studies.journal import JOURNAL
from gridstage.studies.results import MANIFEST, StudyResults


def write_report(folder: str | PathLike[str]) -> Path:
    """Write report.html for the study or the run stored in `folder`. A run is audited whatever its size."""
    target = Path(folder, REPORT)
    if (target.exists() or target.is_symlink()) and not is_report(target):
        raise OutputError(f"{target} is not a report of Gridstage's; move it away first")
    if Path(folder, MANIFEST).exists() or Path(folder, JOURNAL).exists():
        page = study_page(StudyResults.load(folder))
    else:
        page = run_page(Results.load(folder), always_audit=True)
    with replacing(target) as new:
        new.write_text(page, encoding="utf-8")
    return target
