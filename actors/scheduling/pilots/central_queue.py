"""Defines the central queue, which holds jobs until pilots ask for them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count, islice, takewhile
from math import inf
from typing import Any

from pydantic import Field

from actors.compute.line import QueueEntry
from actors.compute.ordering import WaitingJobs
from actors.platform.grid import Platform
from actors.plugin.policy import Mismatch
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.scheduling.pilots.demand import DescribeDemand, JobGroup, JobsWaiting, PilotDemand, WorkerType
from actors.scheduling.pilots.job_classes import JobClasses
from actors.scheduling.pilots.pilot_views import PilotsWithRoom, PilotView, has_room
from actors.scheduling.pilots.policies import PilotPolicy
from actors.scheduling.queued.base import Broker, JobRequest
from director import handles, not_after
from tokens import ComputeStatus, Job, Locations, Notice, PilotStatus, Suspicion


class _Waiting(QueueEntry, kw_only=True, eq=False):
    """This is a job in the central queue, with the number of its class and how often it has been passed over."""

    job_class: int
    passed_over: int = 0


@register
class PilotQueue(Broker):
    """Keeps every job until a pilot has room for it, so that no job waits behind another at a site."""

    policy_type = PilotPolicy
    way = "pilots ask a central queue for jobs"

    class Settings(Broker.Settings):
        factory: Peer = Field("factory", description="This factory sends pilots for the jobs that wait.")

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        """Name the policies that the queue uses. Raises `Mismatch` for settings that late binding rules out."""
        for element in (each for each in grid.compute.values() if each.time_shared):
            raise Mismatch(
                "model", f"a pilot takes a whole worker, which time sharing at {element.address} cannot give"
            )
        if grid.rules.planner.policy.plans_ahead:
            raise Mismatch("planner", "pilots bind tasks late, so they cannot follow a plan; use dynamic")
        if grid.rules.prefetch != "none":
            raise Mismatch("prefetch", "a job has no site until it starts, so nothing can be fetched ahead; use none")
        return super().consults(settings, grid)

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._line: WaitingJobs[_Waiting] = WaitingJobs(self, self.policy.settings)
        self._entries: dict[str, _Waiting] = {}
        self._places = count()
        self._top_speed = max((group.speed for each in self.grid.compute.values() for group in each.groups), default=1)
        self._classes = JobClasses(self.grid, self.address, self.suspects)
        self._jobs_wanting, self._memory_wanted = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
        self._pilots: dict[str, PilotView] = {}
        self._pilots_at: dict[str, dict[PilotView, None]] = {element: {} for element in self.grid.compute}
        self._with_room = PilotsWithRoom(self)
        self._where: dict[str, PilotView] = {}
        self._draining: dict[str, PilotView] = {}
        self._heard_of: list[str] = []
        self._asking: dict[str, PilotView] = {}
        """These pilots have asked since the last matching. No other has room for a job that was waiting then."""
        self._is_matching = self._must_try_all = self._is_factory_awake = self._has_told_demand = False

    def place(self, request: JobRequest, locations: tuple[Locations, ...]) -> bool:
        """Reject a job that no pilot could ever run, and return True. Return False to have any other job held."""
        job = request.job
        if self._classes.of(job):
            return False
        lack = "the cores, the memory or the wall time"
        self.reject(
            request, f"a pilot holds one worker, and none can give it {lack}" * bool(self.grid.elements_for(job))
        )
        return True

    def on_held(self, request: JobRequest) -> None:
        """Put a job in the queue, in the order that the policy's settings give, and match soon."""
        job = request.job
        time = min(job.expected_time(site, self._top_speed) for site in dict(job.site_runtimes) or [""])
        key, demand = (
            (self._line.rank(job, time), next(self._places)),
            (job.cores, job.memory // job.cores, job.walltime or time, False),
        )
        entry = self._entries[job.name] = _Waiting(job, key, demand, job_class=self._classes.of(job))
        self._line.add(entry, entry.job_class)
        self._count_wanted(entry, 1)
        self._match_soon(try_all=True)

    def on_let_go(self, request: JobRequest) -> None:
        """Take a job out of the queue. A pilot that kept cores idle for it looks for other work."""
        entry = self._entries.pop(request.job.name)
        self._line.remove(entry, entry.job_class)
        self._count_wanted(entry, -1)
        if pilot := self._draining.pop(request.job.name, None):
            pilot.awaits, self._asking[pilot.status.name] = "", pilot
            self._match_soon()
        if not self.held:
            self._wake_factory()

    def on_resubmitted(self, job: Job) -> None:
        if pilot := self._where.get(job.name):
            self._remove_job(pilot, job.name)

    def why_held(self, job: Job) -> str:
        return "no pilot asked for it"

    @handles(PilotStatus)
    def on_pilot_status(self, status: PilotStatus) -> None:
        """Update the view of a pilot, allowing for the jobs that were still on their way to it, and match again."""
        pilot = self._pilots.get(status.name)
        if pilot is None:
            self._heard_of.append(status.name)
            element = self.grid.compute[status.element]
            worker_type, speed = WorkerType(status.element, status.group), element.groups[status.group].speed
            pilot = self._pilots[status.name] = PilotView(status, worker_type, element.site, speed)
            self._pilots_at[status.element][pilot] = None
        if status.has_ended:
            self._forget(pilot)
        elif status.time >= pilot.status.time:
            pilot.status, pilot.free_cores, pilot.free_memory = status, status.free_cores, status.free_memory
            for name, (job, number) in list(pilot.jobs.items()):
                if number > status.received:
                    pilot.free_cores, pilot.free_memory = pilot.free_cores - job.cores, pilot.free_memory - job.memory
                elif name not in status.jobs:
                    self._remove_job(pilot, name)
            self._with_room.update(pilot)
            self._asking[status.name] = pilot
            self._match_soon()
        if status.element in self.suspects:
            self.on_suspicion(Suspicion(status.element, False, status.time))

    @handles(ComputeStatus)
    def on_status(self, status: ComputeStatus) -> None:
        """Forget the pilots that an element lost silently while it was down, and note which workers are down."""
        for pilot in list(self._pilots_at[status.element]) if status.up_since else ():
            if pilot.status.time < status.up_since:
                self._forget(pilot)
        down = self._classes.workers_down
        if status.element in self.suspects or status.workers_down != down.get(status.element, frozenset()):
            down[status.element] = status.workers_down
            self.on_suspicion(Suspicion(status.element, False, status.time))

    @handles(Suspicion)
    def on_suspicion(self, news: Suspicion) -> None:
        self.suspects.learn(news)
        self._classes.forget_usable()
        self._match_soon(try_all=True)

    @handles(Notice)
    def on_notice(self, _: Notice) -> None:
        """Ignore the notice, since a pilot policy has no view of notices."""

    @handles(DescribeDemand)
    def on_describe_demand(self, request: DescribeDemand) -> PilotDemand:
        """Tell the factory which jobs wait, and which pilots are running."""
        wanted = [
            JobGroup(tuple(self._classes.usable(job_class)), jobs, cores, self._memory_wanted[job_class, cores] / jobs)
            for (job_class, cores), jobs in self._jobs_wanting.items()
        ]
        heard_of, self._heard_of = tuple(self._heard_of), []
        self._has_told_demand, self._is_factory_awake = bool(wanted), bool(wanted) and not request.may_rest
        return PilotDemand(tuple(wanted), tuple([pilot.worker_type for pilot in self._pilots.values()]), heard_of)

    def _match_soon(self, *, try_all: bool = False) -> None:
        """Match jobs and pilots once this instant has settled. With `try_all`, every pilot with room is tried."""
        self._must_try_all |= try_all
        if not self._is_matching:
            self._is_matching = True
            self.when_settled(self._match)

    def _match(self) -> None:
        """Send waiting jobs to pilots, and wake the factory if there may be new demand for those that are left.

        If the pilots have at least as many free cores as there are jobs, each job chooses a pilot. Otherwise each pilot
        chooses its jobs.
        """
        asking, try_all = list(self._asking.values()), self._must_try_all
        self._asking, self._is_matching, self._must_try_all = {}, False, False
        if not self._line.count:
            return
        room = self._with_room.free_cores if try_all else sum([max(pilot.free_cores, 0) for pilot in asking])
        if room >= self._line.count:
            self._let_jobs_choose()
        else:
            self._let_pilots_choose(list(self._with_room) if try_all else asking)
        if try_all:
            self._wake_factory()

    def _wake_factory(self) -> None:
        """Have the factory hold another round, unless it will anyway or knows already that no job waits."""
        if (self.held or self._has_told_demand) and not self._is_factory_awake:
            self._is_factory_awake = True
            self.send(self.settings.factory, JobsWaiting())

    def _let_jobs_choose(self) -> None:
        """Find a pilot for each job in turn. In a queue of several, those too large for all are passed over."""
        if self._line.count == 1:
            jobs = self._line.in_order()
        elif self._line.usage:  # A user's standing is read as each of its jobs comes up, so the search may skip none.
            jobs = (entry for entry in self._line.in_order() if self._with_room.any_has_room(entry.demand))
        else:
            jobs = self._line.in_order(self._with_room.any_has_room)
        sent = [entry.job.name for entry in jobs if self._find_pilot(entry)]
        for name in sent:
            self.let_go(name)

    def _let_pilots_choose(self, pilots: list[PilotView]) -> None:
        """Find jobs for each pilot in turn, unless a pilot with as much room has shown that none is small enough."""
        too_little: dict[int, float] = {}
        for pilot in pilots:
            if pilot.awaits or pilot.free_memory > too_little.get(pilot.free_cores, -inf):
                while pilot.free_cores > 0 and (entry := self._find_job(pilot)):
                    self._send(entry, pilot)
                    self.let_go(entry.job.name)
                cores, memory = pilot.free_cores, pilot.free_memory
                if cores > 0 and not self._line.any_passes(partial(has_room, cores=cores, memory=memory)):
                    too_little[cores] = max(memory, too_little.get(cores, -inf))

    def _find_pilot(self, entry: _Waiting) -> bool:
        """Send the job to the best pilot that has room for it, and say whether there was one."""
        usable, job = self._classes.usable(entry.job_class), entry.job
        firsts = self._with_room.first_of_each(usable, entry.demand, partial(self._has_time_for, job))
        best = max(firsts, key=lambda pilot: (self._merit(job, pilot), pilot.speed), default=None)
        if best is not None:
            self._send(entry, best)
        return best is not None

    def _find_job(self, pilot: PilotView) -> _Waiting | None:
        """Return the best of the first jobs that fit the pilot.

        Return None if no job fits, or if the pilot is to let its cores fall idle for a wider job.
        """
        self._draining.pop(pilot.awaits, None)
        pilot.awaits, window = "", self.policy.settings.window
        fitting = self._jobs_for(pilot, pilot.free_cores, pilot.free_memory)
        if (first := next(fitting, None)) is None:
            return None
        wider = next((each for each in self._jobs_for(pilot, inf, inf) if each.job.name not in self._draining), first)
        if not self._fits(wider, pilot):
            is_owed = self._line.usage is not None and wider.job.user != first.job.user
            if is_owed or wider.passed_over >= window:
                pilot.awaits, self._draining[wider.job.name] = wider.job.name, pilot
                return None
            wider.passed_over += 1
        if first.passed_over >= window or (most := self._merit(first.job, pilot)) >= self.policy.best:
            return first

        def ranks_alike(entry: _Waiting) -> bool:
            return entry.key[0] == first.key[0] and (self._line.usage is None or entry.job.user == first.job.user)

        best = first
        for entry in islice(takewhile(ranks_alike, fitting), window - 1):
            if (merit := self._merit(entry.job, pilot)) > most:
                best, most = entry, merit
            if most >= self.policy.best:
                break
        first.passed_over += best is not first
        return best

    def _jobs_for(self, pilot: PilotView, cores: float, memory: float) -> Iterator[_Waiting]:
        """Yield, in the queue's order, the jobs that the pilot could take if it had this much room."""
        left, served = pilot.status.killed_at - self.now, self._classes.served_by(pilot.worker_type)
        small = self._line.in_order(lambda wants: has_room(wants, cores, memory) and not_after(wants[2], left), served)
        return (entry for entry in small if self._has_time_for(entry.job, pilot))

    def _fits(self, entry: _Waiting, pilot: PilotView) -> bool:
        return has_room(entry.demand, pilot.free_cores, pilot.free_memory) and self._has_time_for(entry.job, pilot)

    def _has_time_for(self, job: Job, pilot: PilotView) -> bool:
        if pilot.status.killed_at == inf:
            return True
        arrival = self.now + self.grid.latency(self.address, pilot.worker_type.element)
        return not_after(arrival + (job.walltime or job.expected_time(pilot.site, pilot.speed)), pilot.status.killed_at)

    def _merit(self, job: Job, pilot: PilotView) -> float:
        """Ask the policy how well the job suits the pilot, given how many of its input bytes are at that site."""
        local, stores = 0, self.grid.stores_at[pilot.site]
        for file, where in zip(job.inputs, self.locations(job), strict=True) if job.inputs else ():
            if not (stores.isdisjoint(where.masters) and stores.isdisjoint(where.replicas)):
                local += file.size
        return float(self.policy.merit(job, pilot.site, local))

    def _send(self, entry: _Waiting, pilot: PilotView) -> None:
        job = entry.job
        self.on_resubmitted(job)
        self.dispatch(self.held[job.name], pilot.worker_type.element, self.locations(job), pilot=pilot.status.name)
        pilot.jobs[job.name], self._where[job.name] = (job, self.dispatches), pilot
        pilot.free_cores, pilot.free_memory = pilot.free_cores - job.cores, pilot.free_memory - job.memory
        self._with_room.update(pilot)
        if self._line.usage is not None:
            self._line.usage.charge(job.user, job.cores, self.now)

    def _remove_job(self, pilot: PilotView, name: str) -> None:
        """Take a job off a pilot, and stop charging its user for the cores."""
        job, _ = pilot.jobs.pop(name)
        del self._where[name]
        if self._line.usage is not None:
            self._line.usage.charge(job.user, -job.cores, self.now)

    def _forget(self, pilot: PilotView) -> None:
        for name in list(pilot.jobs):
            self._remove_job(pilot, name)
        self._draining.pop(pilot.awaits, None)
        pilot.free_cores = 0
        self._with_room.update(pilot)
        del self._pilots[pilot.status.name], self._pilots_at[pilot.worker_type.element][pilot]
        self._wake_factory()

    def _count_wanted(self, entry: _Waiting, sign: int) -> None:
        """Add a job to the demand that is reported to the factory or, with a `sign` of -1, take it out."""
        key = entry.job_class, entry.job.cores
        self._jobs_wanting[key] += sign
        self._memory_wanted[key] += sign * entry.job.memory
        if not self._jobs_wanting[key]:
            del self._jobs_wanting[key], self._memory_wanted[key]
