"""Runs a scenario again to watch one job's tokens."""

from typing import Any

import topologies
from actors import JobRouter, JobScheduler, PluginError, ResourceBroker, WorkflowBooker
from actors.plugin.registry import REGISTRY, load_entry_points
from director import Event, SimulationError, not_after
from director.garbage import rare_collections
from gridstage.explaining.beliefs import Beliefs
from gridstage.explaining.moments import Moment, Stage, arrival, first_few, in_seconds
from gridstage.explaining.sequence import TokenSequence
from gridstage.results.formatting import counted, readable
from gridstage.results.run import RunData
from gridstage.running import Results
from tokens import (
    Address,
    Dispatch,
    InputsReady,
    Job,
    JobEnded,
    PlaceJob,
    PlanWorkflow,
    RequestData,
    Requests,
    Reserve,
    RunJob,
    SubmitJob,
)
from topologies import Scenario, ScenarioError


class NoReplay(Exception):
    """The run cannot be repeated, and the message says why."""


class Replay:
    """A replay repeats a run, and keeps the `moments` of one job. If it is given a `sequence`, it fills that too.

    Making one raises `NoReplay` if the run fails or gives another digest than before.
    """

    @rare_collections()
    def __init__(self, results: RunData, job: Job, returned: float, sequence: TokenSequence | None) -> None:
        self.moments: list[Moment] = []
        self._sequence = sequence
        self._job, self._returned = job, returned
        self._granted = {(row.owner, row.booking) for row in results.reservations if row.job == job.name}
        self._beliefs: dict[Address, Beliefs] = {}
        self._deciding: set[Address] = set()
        self._dispatches: set[str] = set()
        try:
            scenario = _runnable(results)
            self._grid, self._director = scenario.grid, topologies.build(scenario)
            for actor in scenario.layout.actors:
                if issubclass(actor.type, ResourceBroker | JobRouter | JobScheduler | WorkflowBooker):
                    site = actor.site if getattr(actor.settings, "scope", None) == "site" else None
                    books = not issubclass(actor.type, ResourceBroker)
                    self._beliefs[actor.address] = Beliefs(self._grid, actor.address, books, site)
            self._director.trace, self._director.trace_sending = self._on_delivery, self._on_sending
            self._director.run()
            digest = Results.of(scenario, self._director).summary["digest"]
        except (ScenarioError, PluginError, SimulationError) as error:
            raise NoReplay(f"running it again failed: {error}") from error
        finally:
            vars(self).pop("_director", None)
        if digest != results.summary["digest"]:
            raise NoReplay(
                "running it again gives another digest, as it does if jobs or failures were posted from Python "
                "or the code has changed"
            )

    def _on_sending(self, event: Event) -> None:
        """Note a broker's decision and what it knew then. This is done on sending, since it may never arrive."""
        now, sender, to, token = event
        if sender not in self._beliefs or not not_after(now, self._returned):
            return
        if decision := self._decision(to, token):
            sentence, chosen = decision
            job = token.job if isinstance(token, RunJob) else self._job
            known = tuple(self._beliefs[sender].about(job, now, chosen)) if sender in self._deciding else ()
            self._deciding.discard(sender)
            self.moments.append(Moment(now, Stage.DECISION, f"{sender} {sentence}.", known))
        self._beliefs[sender].sends(to, token)

    def _decision(self, to: Address, token: Any) -> tuple[str, Address | None] | None:
        """Return in words what a broker does about the job by sending this token, and the element that it means.

        Return None if the token decides nothing about the job.
        """
        name = self._job.name
        match token:
            case RunJob(job=job, slot=None) if job.name == name:
                return f"sent it to {to}", to
            case RunJob(job=job, slot=slot) if job.name == name and slot:
                return f"admitted it and sent it to {to}", to
            case PlaceJob(job=job) if job.name == name:
                site = self._grid.site_of(to)
                there = next((each.address for each in self._grid.compute.values() if each.site == site), None)
                return f"passed it to the site {site}", there
            case Dispatch(orders=orders):
                return next(filter(None, (self._decision(order.to, order.token) for order in orders)), None)
            case Reserve(job=job_name) if job_name == name:
                if cores := [each for each in token.reservations if each.resource[1] == "cores"]:
                    element = cores[0].resource[0].rpartition("/")[0]
                    window = f"from {in_seconds(cores[0].start)} to {in_seconds(cores[0].end)}"
                    answer = "granted" if (to, token.booking) in self._granted else "not granted"
                    wanted = counted(sum(each.amount for each in cores), "core")
                    return f"asked {to} for {wanted} of {element} {window}, which was {answer}", element
            case RequestData(job=job_name, destination=destination, due=due) if job_name == name:
                when = "as early as could be" if due is None else f"by {in_seconds(due)}"
                return f"asked {to} to have its inputs at {destination.site} {when}", destination.element
            case JobEnded(job=job, status=status) if job.name == name:
                return f"{_VERDICTS.get(status, status)}: {readable(token.reason)}", None
        return None

    def _on_delivery(self, event: Event) -> None:
        """Pass a delivered token to the broker's beliefs and to the sequence, and note any moment that it marks."""
        now, sender, receiver, token = event
        if not not_after(now, self._returned):  # The rest of the run is needed only for its digest.
            self._director.trace = self._director.trace_sending = None
            return
        if receiver in self._beliefs:
            self._beliefs[receiver].gets(token, now, self._job)
        if now < self._job.submit:
            return
        if self._sequence is not None:
            self._sequence.add(now, sender, receiver, type(token).__name__, token)
        name = self._job.name
        match token:
            case SubmitJob(job=job) if job.name == name:
                self._take_up(receiver, job)
            case Requests(queued=queued):
                for request, _ in queued:
                    if isinstance(request, PlaceJob) and request.job.name == name:
                        self._take_up(receiver, request.job)
            case PlanWorkflow(tasks=tasks, avoid=avoid) if any(task.name == name for _, task in tasks):
                self._deciding.add(receiver)
                without = f", without the suspected {first_few(avoid)}" if avoid else ""
                self.moments.append(Moment(now, Stage.PARENTS, f"{receiver} was asked for a plan{without}."))
            case RunJob(job=job) if job.name == name:
                self._dispatches.add(token.dispatch_id)
                self.moments.append(arrival(now, token.attempt, receiver))
            case InputsReady(dispatch_id=dispatch_id, supplies=supplies) if (
                dispatch_id in self._dispatches and supplies
            ):
                files = first_few(supply.file.name for supply in supplies)
                self.moments.append(
                    Moment(now, Stage.INPUT, f"{files} {'were' if supplies[1:] else 'was'} ready for it.")
                )
            case JobEnded(job=job, status="lost" | "late" | "failed") if (
                job.name == name and sender in self._grid.compute
            ):
                self.moments.append(
                    Moment(now, Stage.DETECTION, f"{receiver} heard from {sender}: {readable(token.reason)}.")
                )

    def _take_up(self, broker: Address, job: Job) -> None:
        """Note that the job has reached a broker, whose next decision on it is to show what the broker knew."""
        self._job = job  # with what checkpoints have saved of it
        self._deciding.add(broker)


_VERDICTS = {"rejected": "rejected it", "unserved": "could not place it yet", "failed": "gave it up"}


def _runnable(results: RunData) -> Scenario:
    """Return the scenario with its real plug-ins, since stored results are read with stand-ins for them.

    Raises `NoReplay` if a plug-in is not loaded.
    """
    scenario, plugins = results.scenario, results.summary["plugins"]
    if scenario.registry is REGISTRY or not plugins:
        return scenario
    load_entry_points()
    if missing := [name for kind, names in plugins.items() for name in names if name not in REGISTRY.of_kind(kind)]:
        raise NoReplay(f"it needs {first_few(missing)} from a plug-in; name its file with --plugin")
    return Scenario(scenario.document)
