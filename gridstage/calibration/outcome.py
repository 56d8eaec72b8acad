"""Holds what a calibration found, and writes its folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gridstage.calibration.observations import Mask, Observations
from gridstage.calibration.scores import Score
from gridstage.calibration.trials import Trial
from gridstage.calibration.uncertainty import FittedValue
from gridstage.results.folders import replacing
from gridstage.results.formats import FORMAT
from gridstage.results.formatting import columns, counted, seconds
from gridstage.results.tables import Table
from gridstage.results.writing import REPORT, files_in, require_writable
from topologies import Scenario, save_resolved

MANIFEST = "calibration.json"
_PARTS = {"held_out": "held out", "fitting": "fitted to", "all": "in all"}


class ComparisonRow(NamedTuple):
    """This row of comparison.csv has one job's observed times, and its simulated times before and after the fit."""

    job: str
    part: str
    submit: float
    observed_start: float | None
    observed_finish: float | None
    start_before: float | None
    finish_before: float | None
    start: float | None
    finish: float | None


@dataclass(frozen=True, repr=False)
class Calibration:
    """This holds the fitted `scenario`, and its agreement with the observations before and after the fit."""

    scenario: Scenario
    estimates: Sequence[FittedValue]
    observations: Observations
    is_held_out: Mask
    first: Trial
    """This trial has the simulated times before the fit, and `last` has those after it."""
    last: Trial
    runs: int
    notes: Sequence[str]

    @property
    def fitted(self) -> dict[str, float]:
        """Return the value of each fitted key, in seconds, bytes or flop."""
        return {key: each.value for each in self.estimates for key in each.unknown.keys}

    @property
    def at_bound(self) -> list[str]:
        """Return the keys whose values ended at a bound."""
        return [key for each in self.estimates if each.bound for key in each.unknown.keys]

    @property
    def undetermined(self) -> list[str]:
        """Return the keys whose values the observations do not determine."""
        return [key for each in self.estimates if not each.is_determined for key in each.unknown.keys]

    @property
    def before(self) -> Score:
        """Return the score of the scenario as it was given, on the held-out jobs or, if there are none, on all."""
        return next(iter(self.scores["before"].values()))

    @property
    def after(self) -> Score:
        """Return the score of the fitted scenario, on the same jobs as `before`."""
        return next(iter(self.scores["after"].values()))

    @cached_property
    def scores(self) -> Mapping[str, Mapping[str, Score]]:
        """Return the scores `before` and `after`, each on `held_out`, `fitting` and `all`, or on `all` alone."""
        parts = {"held_out": self.is_held_out, "fitting": ~self.is_held_out} if self.is_held_out.any() else {}
        parts["all"] = np.ones_like(self.is_held_out)
        return {
            stage: {part: Score.of(self.observations, trial.times, chosen) for part, chosen in parts.items()}
            for stage, trial in (("before", self.first), ("after", self.last))
        }

    @property
    def jobs(self) -> Table[ComparisonRow]:
        """Return a table of the observed jobs with their simulated times."""
        seen = self.observations
        parts = np.where(self.is_held_out, "held_out", "fitting" if self.estimates else "all").tolist()
        times = np.column_stack([seen.submits, seen.times, self.first.times, self.last.times]).T.tolist()
        cells = [[None if isnan(time) else time for time in column] for column in times]
        return Table.of_columns(ComparisonRow, [list(seen.jobs), parts, *cells])

    @property
    def verdict(self) -> str:
        """Return the main finding, in one sentence."""
        jobs = counted(self.after.jobs, "held-out job" if self.is_held_out.any() else "observed job")
        change = f", against {seconds(self.before.error)} before fitting" * bool(self.estimates)
        return f"On {jobs} the mean error is {seconds(self.after.error)}{change}."

    def settings_as_text(self) -> list[Sequence[str]]:
        """Return the report's table of fitted settings, as rows of text with the header first."""
        rows: list[Sequence[str]] = [("Setting", "Fitted", "About as good", "Bounds")]
        for unknown, value, least, greatest, _ in self.estimates:
            spans = (" to ".join(map(unknown.shown, ends)) for ends in ((least, greatest), (unknown.low, unknown.high)))
            rows.append((unknown.name, unknown.shown(value), *spans))
        return rows

    def scores_as_text(self) -> list[Sequence[str]]:
        """Return the report's table of scores, as rows of text with the header first."""
        rows: list[Sequence[str]] = [("Jobs", "", "Mean error", "Bias", "Mean wait", "Mean response")]
        stages = {"before": "before", "after": "after"} if self.estimates else {"after": "simulated"}
        for part, seen in self.scores["before"].items():
            means = map(seconds, (seen.observed_wait, seen.observed_response))
            rows.append((f"{seen.jobs:,} {_PARTS[part]}", "observed", "", "", *means))
            for stage, title in stages.items():
                score = self.scores[stage][part]
                bias = seconds(score.bias)
                means = map(seconds, (score.simulated_wait, score.simulated_response))
                rows.append(("", title, seconds(score.error), bias, *means))
        return rows

    def report(self) -> str:
        """Return the text of report.txt."""
        parts = [
            [f"{self.scenario.name}: {self.verdict}"],
            columns(self.settings_as_text()) if self.estimates else [],
            columns(self.scores_as_text()),
            [f"Note: {note}" for note in self.notes],
        ]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Write the folder whole or not at all. `force` replaces an earlier calibration, and never other files."""
        from gridstage.calibration.page import calibration_page

        require_writable(Path(folder), force, MANIFEST)
        with replacing(Path(folder)) as new:
            new.mkdir()
            save_resolved(self.scenario, self.scenario.grid.services, new)
            with (new / "comparison.csv").open("w", encoding="utf-8", newline="") as file:
                self.jobs.write_csv(file)
            (new / "report.txt").write_text(self.report() + "\n", encoding="utf-8")
            (new / REPORT).write_text(calibration_page(self), encoding="utf-8")
            manifest = self._manifest() | {"files": sorted([*files_in(new), MANIFEST])}
            (new / MANIFEST).write_text(json.dumps(manifest, indent=2, allow_nan=False) + "\n", encoding="utf-8")
            require_writable(Path(folder), force, MANIFEST)  # Something may have appeared meanwhile.

    def _manifest(self) -> dict[str, Any]:
        """Return the content of calibration.json, without its list of files."""
        keyed = [(key, each) for each in self.estimates for key in each.unknown.keys]
        return {
            "format": FORMAT,
            "scenario": self.scenario.name,
            "seed": self.scenario.seed,
            "fitted": self.fitted,
            "error_before": self.before.error,
            "error_after": self.after.error,
            "at_bound": self.at_bound,
            "undetermined": self.undetermined,
            "bounds": {key: [each.unknown.low, each.unknown.high] for key, each in keyed},
            "about_as_good": {key: [each.least, each.greatest] for key, each in keyed},
            "scores": {
                stage: {part: own._asdict() for part, own in parts.items()} for stage, parts in self.scores.items()
            },
            "runs": self.runs,
            "notes": list(self.notes),
            "digest": self.last.digest,
        }

    def __str__(self) -> str:
        return self.report()

    def __repr__(self) -> str:
        return f"<Calibration of {self.scenario.name}: mean error {seconds(self.after.error)}>"
