"""The pilots on a compute element's workers, and the jobs that they run."""

from collections.abc import Callable
from math import inf

from msgspec import Struct

from actors.compute.admission import SendBack
from actors.compute.executor import Executor
from actors.compute.pool import Placement
from actors.platform.actor import GridActor
from actors.records import PilotRow
from director import LAST, Timer
from tokens import Address, Job, Message, PilotStatus, RunJob, RunPilot


class PilotDue(Message, frozen=True):
    """One of a pilot's times has come: it is `ready`, `idle` for too long, `old`, or `killed`."""

    pilot: str
    event: str


class _RunningPilot(Struct, eq=False):
    """This is the state of a pilot that holds a worker."""

    request: RunPilot
    worker: int
    cores: int
    speed: float
    arrived: float
    placed: float
    killed_at: float
    free_cores: int
    free_memory: float
    timers: dict[str, Timer] = {}
    orders: dict[str, RunJob] = {}
    """The jobs for which it keeps room, by their dispatch ids."""
    started: dict[str, float] = {}
    closing: str = ""
    """Why it takes no more jobs, if it does not."""
    received: int = 0
    jobs: int = 0
    busy_core_seconds: float = 0.0


class Pilots:
    """This runs the pilots of one compute element.

    A pilot is one job to the element's queue. Its own jobs start as they come, or go back if it has no room.
    """

    def __init__(
        self,
        element: GridActor,
        executor: Executor,
        start: Callable[[RunJob, Placement, float, float], None],
        send_back: SendBack,
        on_freed: Callable[[], None],
    ) -> None:
        self._element = element
        self._executor = executor
        self._start = start
        self._send_back = send_back
        self._on_freed = on_freed
        self._queued: dict[str, RunPilot] = {}
        self._running: dict[str, _RunningPilot] = {}
        self._changed: dict[str, None] = {}

    def placeholder(self, request: RunPilot) -> RunJob:
        """Note a new pilot, and return the job that stands for it in the queue."""
        self._queued[request.name] = request
        cores = self._executor.spec.groups[request.group].cores
        job = Job(request.name, self._element.now, runtime=request.lifetime, cores=cores, worker_group=request.group)
        return RunJob(job, (), request.report_to, request.name)

    def withdraw(self, placeholder: RunJob) -> None:
        """End a pilot for which the queue has no worker, and tell its broker."""
        self._say_ended(self._queued.pop(placeholder.dispatch_id))

    def begin(self, placeholder: RunJob, placement: Placement, arrived: float) -> None:
        """Start a pilot on its worker. It asks for work once the element's overhead at the start is over."""
        element, spec, request = self._element, self._executor.spec, self._queued.pop(placeholder.dispatch_id)
        now, name, ((worker, cores),) = element.now, request.name, placement.shares
        memory, killed_at = spec.group_of(worker).memory, now + (spec.max_walltime or inf)
        pilot = _RunningPilot(
            request, worker, cores, placement.speed, arrived, now, killed_at, cores, inf if memory is None else memory
        )
        self._running[name] = pilot
        lifetime = max(request.lifetime, spec.start_overhead + self._round_trip(pilot))
        self._executor.hold(name, placeholder.job, placement, now, min(now + lifetime, killed_at) + spec.end_overhead)
        pilot.timers["ready"] = element.set_timer(PilotDue(name, "ready"), delay=spec.start_overhead)
        for event, time in (("old", now + lifetime), ("killed", killed_at)):
            if time < inf:
                pilot.timers[event] = element.set_timer(PilotDue(name, event), at=time, priority=LAST)

    def keep_room(self, order: RunJob) -> _RunningPilot | None:
        """Keep room for a job in its pilot and return that pilot, or send the job back and return None."""
        job, pilot = order.job, self._running.get(order.pilot or "")
        if pilot is None:
            self._send_back(order, "unserved", "its pilot had ended")
            return None
        if order.dispatch_id in pilot.orders:
            return pilot
        self._note_change(pilot)
        if job.cores > pilot.free_cores or _memory_of(job) > pilot.free_memory:
            self._send_back(order, "unserved", "its pilot had no room")
            return None
        pilot.orders[order.dispatch_id] = order
        pilot.free_cores, pilot.free_memory = pilot.free_cores - job.cores, pilot.free_memory - _memory_of(job)
        self._stop_idling(pilot)
        return pilot

    def add(self, order: RunJob) -> None:
        """Start a job in its pilot at once, if that has room."""
        if pilot := self.keep_room(order):
            job, now = order.job, self._element.now
            pilot.started[order.dispatch_id], pilot.jobs = now, pilot.jobs + 1
            placement = Placement(((pilot.worker, job.cores),), job.cores, job.memory // job.cores, pilot.speed)
            self._start(order, placement, now, pilot.killed_at)

    def remove(self, order: RunJob) -> None:
        """Give a job's room back to its pilot, if it had any."""
        job, now, pilot = order.job, self._element.now, self._running.get(order.pilot or "")
        if pilot is not None and pilot.orders.pop(order.dispatch_id, None) is not None:
            pilot.free_cores, pilot.free_memory = pilot.free_cores + job.cores, pilot.free_memory + _memory_of(job)
            pilot.busy_core_seconds += job.cores * (now - pilot.started.pop(order.dispatch_id, now))
            self._note_change(pilot)

    def acknowledge(self, order: RunJob, broker: Address) -> None:
        """Have the broker told how a pilot stands after a dispatch, whatever becomes of that dispatch."""
        if pilot := self._running.get(order.pilot or ""):
            pilot.received = max(pilot.received, order.number)
            self._note_change(pilot)
        else:
            self._say_ended(RunPilot(order.pilot or "", 0, broker, 0.0, 0.0))

    def on_due(self, due: PilotDue) -> None:
        """Act on one of a pilot's times. An idle or old pilot ends when it has no jobs, and a killed one at once."""
        pilot = self._running[due.pilot]
        if due.event != "ready":
            pilot.closing = pilot.closing or ("idle" if due.event == "idle" else "old")
        for order in list(pilot.orders.values()) if due.event == "killed" else ():
            self._send_back(order, "killed", "killed with its pilot, at the site's wall time")
        if pilot.closing and not pilot.orders:
            self._end(pilot, pilot.closing)
        else:
            self._note_change(pilot)

    def drain(self, workers: frozenset[int]) -> None:
        """Have the pilots on these workers take no more jobs."""
        for pilot in self._running.values():
            if pilot.worker in workers and not pilot.closing:
                pilot.closing = "drained"
                self._note_change(pilot)

    def lose(self, workers: frozenset[int]) -> None:
        """End the pilots on workers that have failed. Their running jobs must have been taken off already."""
        for pilot in [each for each in self._running.values() if each.worker in workers]:
            self._end(pilot, "lost")

    def record_all(self, status: str) -> None:
        """Record all running pilots with this status, because the element has died or the run is over."""
        for pilot in self._running.values():
            self._record(pilot, status)

    def _note_change(self, pilot: _RunningPilot) -> None:
        """Have a pilot's status sent once the present instant has settled."""
        if not self._changed:
            self._element.when_settled(self._ask_for_work)
        self._changed[pilot.request.name] = None

    def _ask_for_work(self) -> None:
        """Send the status of each pilot that has changed, and end those that are closing and have no jobs left."""
        element, changed, self._changed = self._element, self._changed, {}
        for pilot in filter(None, map(self._running.get, changed)):
            request = pilot.request
            if pilot.closing and not pilot.orders:
                self._end(pilot, pilot.closing)
                continue
            if not pilot.orders and "idle" not in pilot.timers:
                delay = max(request.idle, self._round_trip(pilot))
                pilot.timers["idle"] = element.set_timer(PilotDue(request.name, "idle"), delay=delay, priority=LAST)
                element.hold(f"pilot {request.name}")  # so that its idling after the last job counts too
            room = 0 if pilot.closing else pilot.free_cores, pilot.free_memory, pilot.killed_at
            jobs = tuple([order.job.name for order in pilot.orders.values()])
            who = request.name, element.address, request.group, element.now
            element.send(request.report_to, PilotStatus(*who, *room, jobs, pilot.received, has_ended=False))

    def _stop_idling(self, pilot: _RunningPilot) -> None:
        if "idle" in pilot.timers:
            pilot.timers.pop("idle").cancel()
            self._element.release(f"pilot {pilot.request.name}")

    def _round_trip(self, pilot: _RunningPilot) -> float:
        """Return the time that the answer to a pilot's request needs. A pilot waits at least that long."""
        return self._element.grid.round_trip(self._element.address, pilot.request.report_to) * (1 + 1e-6)

    def _end(self, pilot: _RunningPilot, status: str) -> None:
        name = pilot.request.name
        for timer in pilot.timers.values():
            timer.cancel()
        self._record(self._running.pop(name), status)
        (self._executor.release if status == "lost" else self._executor.release_after_overhead)(name)
        self._say_ended(pilot.request)
        self._on_freed()

    def _say_ended(self, request: RunPilot) -> None:
        element = self._element
        element.send(request.report_to, PilotStatus(request.name, element.address, request.group, element.now))

    def _record(self, pilot: _RunningPilot, status: str) -> None:
        element, now = self._element, self._element.now
        running = sum([pilot.orders[name].job.cores * (now - since) for name, since in pilot.started.items()])
        idle = max(pilot.cores * (now - pilot.placed) - pilot.busy_core_seconds - running, 0.0)
        where, times = (element.site, element.address, pilot.worker, pilot.cores), (pilot.arrived, pilot.placed, now)
        element.record("pilots", PilotRow(pilot.request.name, status, *where, *times, pilot.jobs, idle))
        self._stop_idling(pilot)


def _memory_of(job: Job) -> int:
    """Return the job's memory, rounded down so that it divides evenly among its cores."""
    return job.memory // job.cores * job.cores
