"""Conducts a calibration, from its options to its stored result."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from actors import Count, Settings
from actors.plugin import units
from actors.plugin.quantities import Quantity
from gridstage.calibration.observations import matched, read_observed_times, recorded_times
from gridstage.calibration.outcome import MANIFEST, Calibration
from gridstage.calibration.search import search
from gridstage.calibration.trials import Trial, TrialRunner, Trials, inputs_of, times_in
from gridstage.calibration.uncertainty import estimates
from gridstage.calibration.unknowns import overrides_for, read_unknowns
from gridstage.results.folders import OutputError
from gridstage.results.writing import require_writable
from gridstage.running import resolved
from gridstage.studies import engines
from gridstage.studies.conducting import MOST_WORKERS
from topologies import Scenario, ScenarioError
from topologies.documents.tree import Map
from topologies.errors import Place
from topologies.scenario import Overrides, Source
from topologies.schema.validation import validate

_TRIALS_FOR_EACH = 150
_FEW_JOBS = 10


class _Options(Settings):
    hold_out: Annotated[float, Quantity(units.SHARE, most=0.9)] = 0.25
    replications: Annotated[Count, Field(le=1000)] = 1
    max_trials: Annotated[Count, Field(ge=4)] | None = None
    workers: Annotated[Count, Field(le=MOST_WORKERS)] | None = None


def calibrate(
    source: Scenario | Source,
    observed: str | PathLike[str] | None = None,
    fit: Mapping[str, Any] | None = None,
    *,
    overrides: Overrides = (),
    seed: int | None = None,
    hold_out: float | str | None = None,
    replications: int | None = None,
    max_trials: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    progress: Callable[[int], object] | None = None,
) -> Calibration:
    """Score a scenario against observed times, and fit the settings in `fit` to them.

    `source` is anything that `gridstage.run` takes. `observed` is a CSV file, and by default the scenario's own log.
    `fit` gives each dotted key its bounds, as `"1 Gb/s..10 Gb/s"` or as a pair. `progress` gets the runs made so far.
    Raises `topologies.ScenarioError` for bad input, `director.SimulationError` if a run fails, and `OutputError` if
    writing to `out` would lose something.
    """
    options = _read_options(hold_out=hold_out, replications=replications, max_trials=max_trials, workers=workers)
    if not fit and options.model_fields_set & {"hold_out", "max_trials"}:
        raise ScenarioError("hold_out and max_trials have no effect, since nothing is to be fitted")
    if scheduler is not None and workers is not None:
        raise ScenarioError("workers is a number of local processes; a scheduler has its own")
    if out is not None:
        require_writable(Path(out), force, MANIFEST)
    elif force:
        raise OutputError("force replaces an earlier calibration, and so needs out")
    scenario = resolved(source, seed, overrides)
    unknowns = read_unknowns(fit or {}, scenario)
    notes: list[str] = []
    zone = trace.timezone if (trace := scenario.spec.workload.trace) else None
    by_job = recorded_times(scenario) if observed is None else read_observed_times(Path(observed), zone, notes)
    inputs = inputs_of(scenario)
    with engines.cluster(inputs, scheduler) if scheduler else engines.local(inputs, options.workers) as engine:
        seeds = range(scenario.seed, scenario.seed + options.replications)
        runner = TrialRunner(engine, seeds, progress or (lambda _: None))
        (outcomes,) = runner.perform([()])
        observations = matched(by_job, times_in(outcomes[0], "submit"), notes)
        if outcomes[0].is_random and len(seeds) == 1:
            notes.append("The scenario draws at random, and only one seed was run; replications averages over more.")
        first = last = Trial.of(outcomes, observations.jobs)
        is_held_out, found = observations.held_out(options.hold_out if unknowns else 0, scenario.seed), []
        if unknowns:
            trials = Trials(runner, unknowns, observations, ~is_held_out)
            most = options.max_trials or _TRIALS_FOR_EACH * (len(unknowns) + 1)
            if not search(trials, most):
                notes.append(f"The search stopped after {most:,} trials; a higher max_trials may find a better fit.")
            found = estimates(trials)
            (last,) = trials.whole([trials.best])
            scenario = scenario.varied(overrides_for(unknowns, trials.best))
    calibration = Calibration(scenario, found, observations, is_held_out, first, last, runner.runs, ())
    calibration = replace(calibration, notes=(*_warnings(calibration), *notes, *scenario.notes))
    if out is not None:
        calibration.save(out, force=force)
    return calibration


def _read_options(**given: Any) -> _Options:
    """Validate the options that were given. An error names the option as the command line spells it."""
    keys = Map(Place("calibrate"))
    for key, value in given.items():
        if value is not None:
            keys.put(key, value, Place(f"--{key.replace('_', '-')}"))
    return validate(_Options, keys, "", keys.place)


def _warnings(calibration: Calibration) -> Iterator[str]:
    """Yield the reasons why the scores or the fit should be read with care."""
    for estimate in calibration.estimates:
        yield from estimate.warnings()
    for stage in ("before", "after") if calibration.estimates else ("after",):
        if unfinished := calibration.scores[stage]["all"].unfinished:
            when = f" {stage} fitting" * bool(calibration.estimates)
            yield (
                f"Observed jobs that the simulation rejects or fails{when}: {unfinished:,}. In the error, each is as "
                "late as the observations are long. The means leave them out."
            )
    if not calibration.estimates:
        return
    if not calibration.is_held_out.any():
        yield "No job is held out, so the error is on the jobs that were fitted to, and flatters the fit."
    elif calibration.after.jobs < _FEW_JOBS:
        yield "Few jobs are held out, so their error is only a rough guide."
    before, after = calibration.scores["before"], calibration.scores["after"]
    worse = {part for part in before if after[part].error > before[part].error * 1.01 + 1e-3}
    if ("fitting" if "fitting" in before else "all") in worse:
        yield "The fit is worse than the scenario as it was given. Do the bounds include its own values?"
    elif "held_out" in worse:
        yield "The fit helps only the jobs that it saw, so do not rely on it. These settings may not be what is wrong."
