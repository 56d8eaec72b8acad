"""Reads the times at which a real system started and finished jobs, and matches them with a scenario's jobs."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import isnan, nan
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from actors.plugin.settings import clean_name, suggest
from gridstage.results.csv_text import unguarded
from topologies import Scenario, ScenarioError
from topologies.errors import Place, blaming
from topologies.readers.day_counts import DayCounts
from topologies.readers.recognising import naming_other_formats
from topologies.readers.tables import TableLayout, read_table
from topologies.readers.times import Calendar
from topologies.reading import count_lines, require_file

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

TIMES = ("start", "finish")
_LAYOUT = TableLayout(
    columns=("job", "status", "submit", *TIMES),
    text=("job", "status"),
    wanted="job, and start or finish",
    key="job",
    needed=(TIMES,),
    is_open=True,
    blanks=("none", "unknown", "null", "nan", "n/a", "na"),
)
_SECONDS_OF_ROUNDING = 2
_SECONDS_TO_ANOTHER_CLOCK = 10**8


class ObservedTimes(NamedTuple):
    """These are one job's observed times. A time that was not observed is NaN."""

    submit: float
    start: float
    finish: float


@dataclass(frozen=True)
class Observations:
    """These are the observed jobs that the scenario has, in order of submission and on the scenario's clock."""

    jobs: list[str]
    submits: Floats
    times: Floats
    """This has a row for each job, with its start and its finish, either of which may be NaN."""

    @property
    def since_submit(self) -> Floats:
        """Return a row for each job, with its observed wait and response."""
        return self.times - self.submits[:, None]

    def errors(self, simulated: Floats) -> Floats:
        """Return simulated minus observed, or NaN where nothing was observed.

        A job that the simulation did not finish is as late as the observations are long, so that no fit gains by it.
        """
        span = max(float(np.nanmax(self.times) - self.submits.min()), 1.0)
        return np.where(np.isnan(simulated), self.times + span, simulated) - self.times

    def held_out(self, share: float, seed: int) -> Mask:
        """Choose at random the share of the jobs that the fit does not see, and return a mask that marks them."""
        ranks = np.random.default_rng(seed).permutation(len(self.jobs))
        return ranks < int(share * len(self.jobs))


def read_observed_times(path: Path, zone: str | None, notes: list[str]) -> dict[str, ObservedTimes]:
    """Read a table of observed jobs, and return their times by name. Remarks on the table are added to `notes`.

    A row with neither a start nor a finish, as of a job that never ran, is passed over. Dates without a time zone are
    in `zone`. Raises `ScenarioError` for a table that cannot be used.
    """
    require_file(path, Place("--observed"))
    count_lines(path)
    calendar, by_job = Calendar(zone), dict[str, ObservedTimes]()
    like_a_clock, failed, day_counts = None, 0, DayCounts()
    with naming_other_formats(path, "table"):
        for cells, place in read_table(path, _LAYOUT):
            times = dict.fromkeys(ObservedTimes._fields, nan)
            for column in filter(cells.__contains__, TIMES):
                with blaming(place, column):
                    times[column] = calendar.moment(cells[column])
            if cells.keys().isdisjoint(TIMES):
                continue
            day_counts.consider(cells.get(column, "") for column in ObservedTimes._fields)
            # As in a run's jobs.csv. A scenario that rightly fails the job too must not be charged for that.
            if cells.get("status", "").lower() == "failed" and "finish" not in cells:
                failed += 1
                continue
            with suppress(KeyError, ValueError):  # It serves only to compare the clocks.
                times["submit"] = calendar.moment(cells["submit"])
            if not calendar.has_dates and isnan(times["submit"]):
                like_a_clock = like_a_clock or next((cells[key] for key in TIMES if ":" in cells.get(key, "")), None)
            with blaming(place, "job"):
                name = clean_name(unguarded(cells["job"]))
            if name in by_job:
                raise ScenarioError(f"the job {name} is there twice; remove one", place)
            if times["finish"] < times["start"]:
                raise ScenarioError(f"{name} finishes before it starts; both are moments, not durations", place)
            by_job[name] = ObservedTimes(**times)
    if not by_job:
        cause = "no row has a start or a finish" + ", but those of failed jobs" * bool(failed)
        raise ScenarioError(cause, Place(str(path)))
    if failed:
        notes.append(f"Observed jobs that failed and have no finish are left out: {failed:,}.")
    if like_a_clock:
        notes.append(
            f"Observed times such as {like_a_clock} are taken as the time since the scenario began. "
            "If they are times of day, write dates, and add a column submit."
        )
    if day := day_counts.example():  # Long jobs that end together look the same, so this is no error.
        notes.append(
            f"Observed times such as {day} are taken as seconds. "
            "If they are a spreadsheet's counts of days, format the cells as dates, and add a column submit."
        )
    if all(isnan(each.finish) for each in by_job.values()):
        notes.append("Only starts are compared, since no time stands under a column called finish.")
    return by_job


def recorded_times(scenario: Scenario) -> dict[str, ObservedTimes]:
    """Return the times in the scenario's own log. Raises `ScenarioError` if it has none that can be compared."""
    by_job = {}
    for job in (*scenario.workload.jobs, *scenario.workload.tasks()):
        if job.recorded_wait is not None:
            start = job.submit + job.recorded_wait
            runtime = (job.length or 0) / (job.estimate_speed or nan) if job.runtime is None else job.runtime
            by_job[job.name] = ObservedTimes(job.submit, start, start + runtime)
    trace = scenario.spec.workload.trace
    if trace is None or not by_job:
        raise ScenarioError("the scenario has no log with recorded waits, so give the observed times with --observed")
    if trace.load != 1:
        raise ScenarioError("the log's waits were recorded at its own load; remove workload.trace.load")
    return by_job


def matched(by_job: Mapping[str, ObservedTimes], submits: Mapping[str, float], notes: list[str]) -> Observations:
    """Keep the observed jobs that a run of the scenario submits, and put their times on the scenario's clock.

    `submits` has the time at which the run submitted each job. Remarks are added to `notes`.
    """
    jobs = sorted((job for job in submits if job in by_job), key=submits.__getitem__)
    if stranger := next((job for job in by_job if job not in submits), None):
        if not jobs:
            raise ScenarioError(f"the scenario has no observed job, such as {stranger!r}; {suggest(stranger, submits)}")
        notes.append(
            f"Observed jobs that the scenario lacks are left out: {len(by_job) - len(jobs):,}, such as {stranger}."
        )
    seen, own = np.array([by_job[job] for job in jobs]), np.array([submits[job] for job in jobs], dtype=float)
    observations = Observations(jobs, own, seen[:, 1:] - _clock_offset(seen, own, notes))
    is_early = observations.since_submit < -_SECONDS_OF_ROUNDING
    for row in np.flatnonzero((is_early & (seen[:, 1:] <= 0)).any(axis=1))[:1]:
        raise ScenarioError(
            f"the observed job {jobs[row]} has a time of 0 or less, which is before it was submitted; "
            "if that stands for never, leave the cell empty"
        )
    if early := int(is_early.any(axis=1).sum()):
        notes.append(f"Jobs that were observed before the scenario submits them: {early:,}. Do the clocks agree?")
    return observations


def _clock_offset(seen: Floats, submits: Floats, notes: list[str]) -> float:
    """Return how far observed dates or Unix times are ahead of the scenario's clock, as the submissions show."""
    offsets = (seen[:, 0] - submits)[~np.isnan(seen[:, 0])]
    offset = float(np.median(offsets)) if len(offsets) else 0.0
    if abs(np.nanmedian(seen[:, 1:] - submits[:, None])) > _SECONDS_TO_ANOTHER_CLOCK:
        if not len(offsets):
            raise ScenarioError("the observed times are dates or Unix times; add a column submit, to set the clock by")
    else:
        offset = 0.0
    if differing := int((abs(offsets - offset) > _SECONDS_OF_ROUNDING).sum()):
        notes.append(f"Jobs whose observed submit differs from the scenario's: {differing:,}. Do the clocks agree?")
    return offset
