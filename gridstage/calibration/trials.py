"""Runs the scenario with trial values, on the engine that studies use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from actors.plugin.registry import REGISTRY
from director import SimulationError
from gridstage.calibration.observations import TIMES, Floats, Mask, Observations
from gridstage.calibration.unknowns import Unknown, overrides_for
from gridstage.running import Results
from gridstage.studies.engines import Engine
from gridstage.studies.inputs import InputPacker, StudyInputs
from gridstage.studies.metrics import Metric
from gridstage.studies.outcomes import RunOutcome, RunRequest
from topologies import Scenario

Values: TypeAlias = tuple[float, ...]

_MOST_KEPT = 64


class JobTimes(Metric):
    """This metric reports one time, such as the start, for each job and for each workflow as a whole."""

    def __init__(self, column: str) -> None:
        self.name = f"each {column}"
        self._column = column

    def measure(self, results: Results) -> Mapping[str, float | None]:
        """Return the time by name. A workflow has the last finish of its tasks, or their first submission or start."""
        rows = results.jobs.zipped("job", "status", self._column)
        times = {job: time if status == "done" or self._column == "submit" else None for job, status, time in rows}
        tasks: dict[str, list[Any]] = {}
        for job, workflow in results.submissions.zipped("job", "workflow"):
            if workflow is not None:
                tasks.setdefault(workflow, []).append(times[job])
        extreme = max if self._column == "finish" else min
        return {name: None if None in own else extreme(own) for name, own in tasks.items()} | times


def inputs_of(scenario: Scenario) -> StudyInputs:
    """Pack the scenario for the workers, with metrics that report each job's submission, start and finish."""
    packer = InputPacker()
    packer.add("the scenario", scenario)
    plugins = [REGISTRY.find(kind, name) for kind, names in scenario.plugins().items() for name in names]
    return packer.pack(plugins, [JobTimes(column) for column in ("submit", *TIMES)], 0.0)


class TrialRunner:
    """The runner makes the runs of each trial, one for each seed, and counts them."""

    def __init__(self, engine: Engine, seeds: Sequence[int], progress: Callable[[int], object]) -> None:
        self.runs = 0
        self._engine = engine
        self._seeds = seeds
        self._progress = progress

    def perform(self, trials: Sequence[tuple[tuple[str, Any], ...]]) -> Iterator[list[RunOutcome]]:
        """Run all sets of overrides in parallel, and yield the outcomes of each in turn, one for each seed.

        Raises `SimulationError` if a run fails.
        """
        futures = [
            [self._engine.submit(RunRequest(0, seed, overrides)) for seed in self._seeds] for overrides in trials
        ]
        for overrides in trials:
            yield list(map(partial(self._outcome, overrides), futures.pop(0)))

    def _outcome(self, overrides: tuple[tuple[str, Any], ...], future: Future[RunOutcome]) -> RunOutcome:
        outcome = future.result()
        if outcome.error:
            settings = "".join(f"with {key}={value}: " for key, value in overrides)
            raise SimulationError(settings + outcome.error.replace("--set ", ""))
        self.runs += 1
        self._progress(self.runs)
        return outcome


def times_in(outcome: RunOutcome, column: str) -> Mapping[str, Any]:
    """Return each job's `submit`, `start` or `finish` in one run, by the job's name."""
    times = outcome.figures[f"each {column}"]
    assert isinstance(times, Mapping)
    return times


class Trial(NamedTuple):
    """A trial holds the simulated times for one set of values."""

    times: Floats
    """These are each observed job's start and finish, as means over the seeds, or NaN if it did not finish."""
    digest: str
    """This is the digest of the run on the first seed."""

    @classmethod
    def of(cls, outcomes: Sequence[RunOutcome], jobs: Sequence[str]) -> "Trial":
        times = [[list(map(times_in(each, column).get, jobs)) for column in TIMES] for each in outcomes]
        return cls(np.array(times, dtype=float).mean(axis=0).T, outcomes[0].digest)


class Trials:
    """This tries values of the unknowns, and remembers the error of each trial on the jobs that the fit may see.

    The search deals in points, which give each unknown a position from 0 to 1 between its bounds.
    """

    def __init__(
        self, runner: TrialRunner, unknowns: Sequence[Unknown], observations: Observations, seen: Mask
    ) -> None:
        self.unknowns = unknowns
        self.errors: dict[Values, float] = {}
        """This has the mean absolute error of each set of values that has been tried."""
        self.scale = float(np.nanmean(abs(observations.since_submit[seen]))) or 1.0
        """This is the usual size of an observation, against which an error is judged to be small or not."""
        self._runner = runner
        self._observations = observations
        self._seen = seen
        self._kept: dict[Values, Trial] = {}

    @property
    def best(self) -> Values:
        return min(self.errors, key=self.errors.__getitem__)

    def values_at(self, point: Floats) -> Values:
        return tuple(each.value_at(at) for each, at in zip(self.unknowns, np.clip(point, 0, 1).tolist(), strict=True))

    def point_of(self, values: Values) -> Floats:
        return np.array([each.position_of(value) for each, value in zip(self.unknowns, values, strict=True)])

    def scores(self, points: Sequence[Floats]) -> list[float]:
        """Return the mean absolute error at each point."""
        wanted = list(map(self.values_at, points))
        self._try([values for values in wanted if values not in self.errors])
        return [self.errors[values] for values in wanted]

    def deviations(self, points: Sequence[Floats]) -> list[Floats]:
        """Return, for each of a few points, the error of each start and finish that the fit may see."""
        return list(map(self._deviation, self.whole(list(map(self.values_at, points)))))

    def whole(self, wanted: Sequence[Values]) -> list[Trial]:
        """Return the trial of each set of values. Only the latest trials are kept, so an older one is run again."""
        found = {values: self._kept[values] for values in wanted if values in self._kept}
        self._try([values for values in wanted if values not in found])
        return [found.get(values) or self._kept[values] for values in wanted]

    def _try(self, wanted: Sequence[Values]) -> None:
        new = list(dict.fromkeys(wanted))
        performed = self._runner.perform([overrides_for(self.unknowns, values) for values in new])
        for values, outcomes in zip(new, performed, strict=True):
            self._kept[values] = trial = Trial.of(outcomes, self._observations.jobs)
            self.errors[values] = float(np.nanmean(abs(self._deviation(trial))))
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]

    def _deviation(self, trial: Trial) -> Floats:
        return self._observations.errors(trial.times)[self._seen]
