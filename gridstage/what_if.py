"""Lets a program intervene in a run, and compares the result with the run that was left alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

import topologies
from actors import FAILURES, NETWORK
from actors.jobs.interface import require_sound
from actors.jobs.sources import receiver_for
from actors.plugin.quantities import BANDWIDTH, DURATION, PERIOD
from actors.plugin.settings import suggest
from director import Director
from gridstage.results.formatting import columns, figure
from gridstage.results.tables import Table
from gridstage.running import Results, resolved, run
from gridstage.studies.metrics import figures_of
from tokens import Address, Job, Outage, SetBandwidth, SubmitJob, Token
from topologies import Scenario, ScenarioError
from topologies.errors import blaming
from topologies.scenario import Overrides, Source


class DifferenceRow(NamedTuple):
    """This row has one figure of the summary in both runs, and the changed value minus the undisturbed one."""

    metric: str
    undisturbed: float | None
    changed: float | None
    difference: float | None


@dataclass(frozen=True)
class Comparison:
    """This holds the results of a run with interventions, and those of the same run without them."""

    undisturbed: Results
    changed: Results

    @property
    def differences(self) -> Table[DifferenceRow]:
        """Return a table with each figure of the summary in both runs, and the difference."""
        before, after = figures_of(self.undisturbed.summary), figures_of(self.changed.summary)
        rows = ((key, old, after[key]) for key, old in before.items())
        return Table(
            DifferenceRow,
            (DifferenceRow(key, old, new, None if old is None or new is None else new - old) for key, old, new in rows),
        )

    def __str__(self) -> str:
        rows = [(row.metric, *map(figure, row[1:])) for row in self.differences if row.changed != row.undisturbed]
        return "\n".join(columns([DifferenceRow._fields, *rows]))


class WhatIf:
    """This run can be stopped and interfered with. Each intervention takes effect at the time that it has reached."""

    def __init__(self, scenario: Scenario | Source, *, seed: int | None = None, overrides: Overrides = ()) -> None:
        self.scenario = resolved(scenario, seed, overrides)
        self.director: Director = topologies.build(self.scenario)
        """This is the engine, for inspecting the run. The first call of `fail` may replace it."""
        self._interventions: list[tuple[float, Address, Token, str]] = []
        self._is_over = False

    def run(self, until: float | str) -> None:
        """Run up to a simulated time, given in seconds or with a unit as in `"2 h"`."""
        self._require_open()
        with blaming(None, "until"):
            self.director.run(until=DURATION.read(until))

    def fail(self, target: str, *, duration: float | str | None = None, workers: Sequence[int] | None = None) -> None:
        """Take down a site, an element, a link or some workers of an element; for ever if no duration is given."""
        grid = self.scenario.grid
        links = [name for link in grid.topology.links for name in link.names]
        _require_known("site, element or link", target, [*grid.sites, *grid.compute, *grid.storage, *links])
        count = grid.compute[target].workers if target in grid.compute else 0
        if workers is not None and not (workers and all(number in range(count) for number in workers)):
            raise ScenarioError(f"workers are those of a compute element, numbered from 0; {target} has {count}")
        with blaming(None, "duration"):
            seconds = None if duration is None else PERIOD.read(duration)
        if grid.rules.detection is None:
            self._replay_with_detection()
        self._post(
            FAILURES, Outage(target, seconds, None if workers is None else tuple(workers)), f"{target} was made to fail"
        )

    def set_bandwidth(self, link: str, bandwidth: str) -> None:
        """Change a link's bandwidth. Transfers feel it at once, but brokers and routes go on assuming the old one.

        Raises `ScenarioError` for an unknown link, and in a model that reserves bandwidth.
        """
        grid = self.scenario.grid
        _require_known("link", link, [each.name for each in grid.topology.links if each.bandwidth < inf])
        if grid.rules.data_scheduler is not None:
            raise ScenarioError("this model has reserved the link's bandwidth ahead; make the link fail instead")
        with blaming(None, "bandwidth"):
            self._post(NETWORK, SetBandwidth(link, BANDWIDTH.read(bandwidth)), f"{link} was set to {bandwidth}")

    def submit(self, *jobs: Job) -> None:
        """Submit further jobs now. Raises `ScenarioError` for one that is not valid, or whose name is taken."""
        grid = self.scenario.grid
        taken = set(self.scenario.workload.column("name"))
        taken |= {token.job.name for _, _, token, _ in self._interventions if isinstance(token, SubmitJob)}
        for job in jobs:
            with blaming(None, "submit"):
                require_sound(job, grid)
            if job.name in taken or job.submit not in (0, self.director.now):
                raise ScenarioError(f"job {job.name} needs a name of its own, and no submit time: it is submitted now")
            taken.add(job.name)
            interface = receiver_for(grid, "UserInterface", job.origin, job.user)
            if interface is None:
                raise ScenarioError(f"job {job.name} needs a user or an origin that has a UserInterface")
            self._post(interface, SubmitJob(job), "jobs were submitted")

    def compare(self) -> Comparison:
        """Run to the end, and run the same scenario and seed again without the interventions."""
        self._require_open()
        self._is_over = True
        self.director.run()
        changed = Results.of(self.scenario, self.director)
        told = dict.fromkeys(f"at {time:.12g} s {what}" for time, _, _, what in self._interventions)
        notes = [*changed.summary["notes"], *(f"{each}, which the scenario does not say" for each in told)]
        return Comparison(run(self.scenario), replace(changed, summary={**changed.summary, "notes": notes}))

    def _post(self, to: Address, token: Token, what: str) -> None:
        self._require_open()
        self.director.post(to, token)
        self._interventions.append((self.director.now, to, token, what))

    def _require_open(self) -> None:
        if self._is_over:
            raise ScenarioError("this run has been compared, and so is over; make a new WhatIf")

    def _replay_with_detection(self) -> None:
        """Repeat the run so far with the default failure detector, which both compared runs then have from time 0.

        Nobody would notice a failure in a grid where nothing is watched.
        """
        now = self.director.now
        self.scenario = self.scenario.varied({"detection": {}})
        self.director = topologies.build(self.scenario)
        for time, to, token, _ in self._interventions:
            self.director.run(until=time)
            self.director.post(to, token)
        self.director.run(until=now)


def _require_known(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise ScenarioError(f"there is no {kind} {name!r}; {suggest(name, known)}")
