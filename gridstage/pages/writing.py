"""`gridstage report DIR`."""

from os import PathLike
from pathlib import Path

from gridstage.folders import OutputError, replacing
from gridstage.pages.run import run_page
from gridstage.results import Results
from gridstage.storing import REPORT, is_report


def write_report(folder: str | PathLike[str]) -> Path:
    """Write report.html for the results stored in `folder`, auditing them whatever their size."""
    target = Path(folder, REPORT)
    if (target.exists() or target.is_symlink()) and not is_report(target):
        raise OutputError(f"{target} is not a report of Gridstage's; move it away first")
    page = run_page(Results.load(folder), always_audit=True)
    with replacing(target) as new:
        new.write_text(page, encoding="utf-8")
    return target
