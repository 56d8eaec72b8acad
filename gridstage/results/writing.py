"""The result folder."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from director.columns import LONG
from director.garbage import give_memory_back
from gridstage.results.folders import OutputError, replacing
from gridstage.results.formats import FORMAT, TABLE_TYPES
from gridstage.results.parquet import require_parquet, write_parquet
from gridstage.results.run import RunData
from topologies import save_resolved

PLATFORM = "platform.json"
REPORT = "report.html"
_REPORT_MARK = b'<meta name="generator" content="Gridstage report">'


def require_writable(folder: Path, force: bool, manifest: str = "summary.json") -> None:
    """Raise unless results can go there without loss. `manifest` is the file in which earlier ones list theirs."""
    parent = next(each for each in folder.resolve().parents if each.exists()) if folder.resolve().parents else folder
    if not parent.is_dir() or not os.access(parent, os.W_OK) or (folder.exists() and not folder.is_dir()):
        raise OutputError(f"cannot make a folder {folder}; choose another place")
    if folder.resolve() == Path.cwd():
        raise OutputError("results take a folder of their own; name one inside the current folder")
    if not folder.exists() or not any(folder.iterdir()):
        return
    others = sorted(set(files_in(folder)) - _files_written(folder, manifest))
    if others or not _files_written(folder, manifest):
        example = f", such as {others[0]}" if others else ""
        raise OutputError(f"{folder} holds files that are not results{example}; choose another folder")
    if not force:
        raise OutputError(f"{folder} holds earlier results; choose another folder, or replace them with --force")


def store(
    results: RunData, folder: Path, force: bool, reports: Callable[[], Mapping[str, str]], *, parquet: bool
) -> None:
    """Write the folder whole or not at all. `reports` gives the texts for people, by the names of their files."""
    require_writable(folder, force)
    if parquet:
        require_parquet()
    if len(results.jobs) >= LONG:
        give_memory_back()  # A run's actors refer to each other, and the audit and the report need their memory.
    with replacing(folder) as new:
        new.mkdir()
        save_resolved(results.scenario, results.grid.services, new)
        (new / PLATFORM).write_bytes(msgspec.json.encode(results.platform_record) + b"\n")
        for name, table in {**results.tables, "trace": results.trace}.items():
            if table is not None:
                with (new / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                    table.write_csv(file)
                if parquet:
                    write_parquet(table, new / f"{name}.parquet", is_typed=name in TABLE_TYPES)
        for name, text in reports().items():
            (new / name).write_text(text, encoding="utf-8")
        summary = {**results.summary, "format": FORMAT, "files": sorted([*files_in(new), "summary.json"])}
        (new / "summary.json").write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        require_writable(folder, force)  # something may have appeared while we wrote


def is_report(path: Path) -> bool:
    """Say whether Gridstage wrote this page.

    A folder's list of files cannot tell, as `gridstage report` adds one later.
    """
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(200)


def require_no_other_report(folder: Path) -> None:
    path = folder / REPORT
    if (path.exists() or path.is_symlink()) and not is_report(path):
        raise OutputError(f"{path} is not a report of Gridstage's; move it away first")


def files_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]


def _files_written(folder: Path, manifest: str) -> set[str]:
    try:
        summary = json.loads((folder / manifest).read_bytes())
        report = {REPORT} if is_report(folder / REPORT) else set()
        return set(summary["files"]) - {REPORT} | report if "digest" in summary else set()
    except (OSError, ValueError, KeyError, TypeError):
        return set()
