"""What a study found, and its folder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from gridstage.results.folders import scratch_in
from gridstage.results.formatting import columns, figure
from gridstage.results.notebook import html_table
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
    """This records a run of a study that ended in an error."""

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
    exact: list[str] = []


@dataclass(frozen=True, repr=False)
class StudyResults:
    """This holds the tables, verdicts and notes of a study."""

    name: str
    factors: Sequence[str]
    """The varied keys, which are the first columns of `runs` and `cells`."""
    level: float
    units: Mapping[str, str]
    """The unit of each metric, by its name."""
    scenarios: Mapping[str, str]
    """Each cell's file in the study's folder, by the label that `comparisons` gives it."""
    seconds: Mapping[str, float]
    """Each cell's mean processor time for a run. It is the one figure that differs when a study is repeated."""
    verdicts: Sequence[str]
    notes: Sequence[str]
    failures: Sequence[Failure]
    exact: Sequence[str]
    """The labels of the cells that are known to draw no random numbers."""
    runs: Table[Any]
    cells: Table[Any]
    comparisons: Table[Any]

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> StudyResults:
        """Read a finished study from its folder. Raises `topologies.ScenarioError` if there is none."""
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
        """Write the tables and reports. Earlier ones stay until all the new ones are ready."""
        manifest = _Manifest(format=FORMAT, **{key: value for key, value in vars(self).items() if key not in _TABLES})
        texts = {"report.txt": self.report(), REPORT: page, MANIFEST: manifest.model_dump_json(indent=2)}
        with scratch_in(folder) as scratch:
            for name in _TABLES:
                with (scratch / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                    getattr(self, name).write_csv(file)
            for name, text in texts.items():
                (scratch / name).write_text(text + "\n", encoding="utf-8")
            require_no_other_report(folder)
            # The manifest goes first and comes back last, so a mix of old and new files never passes for a study.
            (folder / MANIFEST).unlink(missing_ok=True)
            for name in (*(f"{name}.csv" for name in _TABLES), *texts):
                (scratch / name).replace(folder / name)

    def report(self, most: int | None = None) -> str:
        """Return the text of report.txt, with at most `most` lines in each section."""
        rows: list[tuple[Any, ...]] = [(*self.factors, "metric", "runs", "mean", f"{self.level * 100:g}% interval")]
        rows += self.means_as_text()
        failures = [
            f"Failed: {cell}, seed {seed}: {error}\n  Repeat it with: {how}" for cell, seed, error, how in self.failures
        ]
        title = f"{self.name}: {len(self.runs):,} {'run' if len(self.runs) == 1 else 'runs'}"
        sections = [[title, *columns(rows)], self.verdicts]
        sections += [[f"Note: {note}" for note in self.notes], failures]
        return "\n\n".join("\n".join(_first(lines, most)) for lines in sections if lines)

    def means_as_text(self) -> Iterator[tuple[Any, ...]]:
        """Yield the rows of `cells` for people: the settings, the metric, the runs, the mean and its interval."""
        exact = set(self.exact)
        labels = (label for label in self.scenarios for _ in self.units)
        for label, (*settings, metric, count, mean, low, high) in zip(labels, self.cells, strict=False):
            interval = "exact" if label in exact and count else interval_text(low, high)
            yield *settings, metric, count, figure(mean, self.units[metric]), interval

    def _repr_html_(self) -> str:
        header = *self.factors, "metric", "runs", "mean", f"{self.level * 100:g}% interval"
        failed = [f"Failed: {cell}, seed {seed}: {error}" for cell, seed, error, _ in self.failures]
        return html_table(self.name, header, self.means_as_text(), [*failed, *self.notes, *self.verdicts])

    def __str__(self) -> str:
        return self.report(_SHOWN)

    def __repr__(self) -> str:
        return f"<StudyResults of {self.name}: {len(self.runs):,} runs>"


def interval_text(low: float | None, high: float | None) -> str:
    """Write an interval with as many digits as it takes to tell its ends apart."""
    if low is None or high is None:
        return "-"
    ends = figure(low), figure(high)
    for digits in range(5, 18):
        if ends[0] == ends[1] and low != high:
            ends = f"{low:,.{digits}g}", f"{high:,.{digits}g}"
    return " to ".join(ends)


def _first(lines: Sequence[str], most: int | None) -> Sequence[str]:
    return lines if most is None or len(lines) <= most else [*lines[:most], f"  and {len(lines) - most:,} more"]
