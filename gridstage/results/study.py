"""What a study found, and its folder."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from gridstage.results.folders import replacing
from gridstage.results.formatting import columns, figure
from gridstage.results.reading import read_table
from gridstage.results.tables import Table
from gridstage.results.writing import REPORT, require_no_other_report
from topologies import ScenarioError
from topologies.errors import Place
from topologies.reading import read_text

FORMAT = 1
SCENARIOS = "scenarios"
JOURNAL = "journal.sqlite"
MANIFEST = "study.json"
_TABLES = ("runs", "cells", "comparisons")
_SHOWN = 40


class Failure(NamedTuple):
    cell: str
    seed: int
    error: str
    repeat: str
    """The command that runs it again."""


class _Manifest(BaseModel):
    format: int
    name: str
    factors: list[str]
    level: float
    units: dict[str, str]
    scenarios: dict[str, str]
    seconds: dict[str, float]
    verdicts: list[str]
    notes: list[str]
    failures: list[Failure]


@dataclass(frozen=True, repr=False)
class StudyResults:
    name: str
    factors: Sequence[str]
    """The varied keys, which are the first columns of `runs` and `cells`."""
    level: float
    units: Mapping[str, str]
    """By metric."""
    scenarios: Mapping[str, str]
    """Each cell's file in the study's folder, by the label that `comparisons` gives it."""
    seconds: Mapping[str, float]
    """Each cell's mean processor time for a run. It is the one figure that differs when a study is repeated."""
    verdicts: Sequence[str]
    notes: Sequence[str]
    failures: Sequence[Failure]
    runs: Table[Any]
    cells: Table[Any]
    comparisons: Table[Any]

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> StudyResults:
        path = Path(folder, MANIFEST)
        if not path.exists() and Path(folder, JOURNAL).exists():
            raise ScenarioError(f"the study in {folder} is not finished; run it again to resume")
        try:
            keys = dict(_Manifest.model_validate_json(read_text(path)))
        except ValidationError as error:
            raise ScenarioError(f"not a study of Gridstage's: {error.errors()[0]['msg']}", Place(str(path))) from None
        if (stored := keys.pop("format")) != FORMAT:
            raise ScenarioError(f"the format is {stored}, and this Gridstage reads {FORMAT}", Place(str(path)))
        keys |= {name: read_table(Path(folder, f"{name}.csv")) for name in _TABLES}
        return cls(**keys)

    def write(self, folder: Path, page: str) -> None:
        """The manifest comes last, and so says that the rest is there."""
        for name in _TABLES:
            with replacing(folder / f"{name}.csv") as new, new.open("w", encoding="utf-8", newline="") as file:
                getattr(self, name).write_csv(file)
        manifest = _Manifest(format=FORMAT, **{key: value for key, value in vars(self).items() if key not in _TABLES})
        texts = {"report.txt": self.report(), REPORT: page, MANIFEST: manifest.model_dump_json(indent=2)}
        for name, text in texts.items():
            with replacing(folder / name) as new:
                new.write_text(text + "\n", encoding="utf-8")

    def report(self, most: int | None = None) -> str:
        """With at most that many lines in each section."""
        rows = [(*self.factors, "metric", "runs", "mean", f"{self.level * 100:g}% interval")]
        for *settings, metric, count, mean, low, high in self.cells:
            interval = "-" if low is None else f"{figure(low)} to {figure(high)}"
            rows.append((*settings, metric, count, figure(mean, self.units[metric]), interval))
        failures = [
            f"Failed: {cell}, seed {seed}: {error}\n  Repeat it with: {how}" for cell, seed, error, how in self.failures
        ]
        sections = [[f"{self.name}: {len(self.runs):,} runs", *columns(rows)], self.verdicts]
        sections += [[f"Note: {note}" for note in self.notes], failures]
        return "\n\n".join("\n".join(_first(lines, most)) for lines in sections if lines)

    def __str__(self) -> str:
        return self.report(_SHOWN)

    def __repr__(self) -> str:
        return f"<StudyResults of {self.name}: {len(self.runs):,} runs>"


def prepare_folder(folder: Path, *, afresh: bool) -> None:
    """Earlier tables go, since they would pass for this study's. The journal can give them again."""
    require_no_other_report(folder)
    for name in (MANIFEST, "report.txt", REPORT, *(f"{name}.csv" for name in _TABLES)):
        (folder / name).unlink(missing_ok=True)
    if afresh:
        shutil.rmtree(folder / SCENARIOS, ignore_errors=True)


def _first(lines: Sequence[str], most: int | None) -> Sequence[str]:
    return lines if most is None or len(lines) <= most else [*lines[:most], f"  and {len(lines) - most:,} more"]
