"""The ComputeElement."""

from collections import defaultdict
from math import inf
from typing import Any

from msgspec.structs import replace

from actors.compute.admission import Admission
from actors.compute.attempt import Attempt
from actors.compute.cluster import DecisionDue
from actors.compute.executor import CoresFree, Executor, Milestone, OverheadOver, WalltimeOver
from actors.compute.ordering import Usage
from actors.compute.pace import PaceDue
from actors.compute.pilots import PilotDue, Pilots
from actors.compute.pool import Placement
from actors.compute.queue import PushDue, Queue, Stranded
from actors.compute.queue_orders import move_job, resize
from actors.compute.settings import ComputeSettings
from actors.compute.slots import SlotDue, Slots
from actors.compute.status import StatusReporter
from actors.compute.stream import StreamAttempt
from actors.compute.tasks import TaskBook
from actors.compute.workforce import Workforce
from actors.data.handoff import edges_to_read
from actors.failures.element import Element
from actors.plugin.registry import register
from director import handles, not_after, tolerance
from director.actor import port_of
from tokens import (
    Address,
    Checkpointed,
    Condition,
    DataAvailable,
    DataAwaited,
    DataLost,
    Disown,
    Ending,
    ForgetWorkflow,
    GatherData,
    Holdings,
    InputsReady,
    JobComputed,
    JobDispatched,
    JobEnded,
    JobStarted,
    KeepResults,
    MoveJob,
    OutputDelivered,
    PartRead,
    Recall,
    Receipt,
    Release,
    Resize,
    Revoke,
    RunJob,
    RunPilot,
    StageInputs,
    Vacate,
)


@register
class ComputeElement(Element):
    """Gives jobs cores and memory, by a queue or by their reservations, and runs them as their inputs arrive."""

    Settings = ComputeSettings

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._port = port_of(self)
        self._nic: Address = self.settings.nic
        self._workforce = Workforce(self)
        self._follow_arrivals, self._follow_starts = self.subscribers(JobDispatched), self.subscribers(JobStarted)
        self._start_afresh()

    def _start_afresh(self, usage: Usage | None = None) -> None:
        """Create all the state that a failure wipes out. `usage` is what fair share had counted before one."""
        self._executor = Executor(self, self._workforce)
        self._status = StatusReporter(self, self._executor)
        parts = self, self._executor, self._status, self._start, self._send_back
        service = self.grid.service("ReservationService", self.site)
        self._admission: Admission = Queue(*parts, usage) if service is None else Slots(*parts, service)
        self._pilots = Pilots(self, self._executor, self._start, self._send_back, self._admission.state_changed)
        self._orders: dict[str, RunJob] = {}
        """Every job that the element has, in whatever state, by its dispatch id."""
        self._latest: defaultdict[Address, dict[str, tuple[str, int]]] = defaultdict(dict)
        """By tracker and job name, this has the job's dispatch id and the latest attempt that has been sent here."""
        self._awaiting_data: set[str] = set()
        """The dispatches that cannot queue until their edges have come, or a source has been repaired."""
        self._returning: dict[str, JobEnded] = {}
        """The news of each finished job whose results are still being delivered."""
        self._tasks = TaskBook(self._send_back)

    def jobs_of(self, tracker: Address) -> tuple[str, ...]:
        return tuple(self._latest[tracker])

    def occupancy(self) -> tuple[int, int, int]:
        """Return the numbers of cores held, of cores that are up and of jobs that wait, for a viewer of the run."""
        running = self._executor.running
        waiting = self._orders.keys() - running.keys() - self._returning.keys()
        held = sum(attempt.placement.cores for attempt in running.values())
        return held, 0 if self.dead else self._executor.pool.cores, len(waiting)

    def on_stop(self) -> None:
        self._record_all("unfinished")

    def die(self) -> None:
        self._record_all("lost")
        if usage := self._executor.usage:
            usage.free_all(self.now)
        self._start_afresh(usage)

    def _record_all(self, status: str) -> None:
        """Record every attempt, pilot and wait that is under way as over."""
        for attempt in self._executor.running.values():
            self._executor.record(attempt, status)
        self._pilots.record_all(status)
        self._admission.abandon_waits()

    def follow(self, condition: Condition, restarted: bool) -> None:
        """Take in which workers are down. Report that at once, and return the jobs that were lost with them."""
        if self.dead:
            return
        self._status.up_since = self.now if restarted else self._status.up_since
        executor, down = self._executor, condition.workers_down
        at_risk = executor.running.values() if any(map(executor.pool.busy_cores, down)) else ()
        lost = [each.order for each in at_risk if not down.isdisjoint(dict(each.placement.shares))]
        endings = [self._take_off(order, "lost", f"workers of {self.address} failed") for order in lost]
        self._pilots.lose(down)
        for name in [name for name in executor.leaving if down.intersection(dict(executor.holds[name][1].shares))]:
            executor.release(name)
        executor.pool.close(down=down)
        executor.pace.change(cores=executor.pool.cores)
        unfit = self._admission.set_down(down)
        for placeholder in [order for order in unfit if order.job.worker_group is not None]:
            self._send_back(placeholder, "lost", "")
        lost += (unfit := [order for order in unfit if order.job.worker_group is None])
        endings += [self._take_off(order, "lost", f"workers of {self.address} failed") for order in unfit]
        self._admission.report()  # first, so that the broker knows of the workers when it gets the jobs again
        for order, ended in zip(lost, endings, strict=True):
            self.send(order.report_to, ended)
        self._admission.state_changed()

    @handles(RunJob)
    def on_run_job(self, order: RunJob) -> None:
        """Take in a dispatched job, unless it is a task of an outdated plan or the element has it already."""
        job, task, own = order.job, order.job.task, self._latest[order.report_to]
        if order.pilot is not None:
            self._pilots.acknowledge(order, self.sender or "")
        elif order.number:
            self._status.received[self.sender or ""] = order.number
        if task is not None and not self._tasks.is_current(task.workflow, task.round):
            self._admission.state_changed()
            self.send(order.report_to, JobEnded(job, "recalled", attempt=order.attempt))
            return
        if job.name in own and not self._replaces_earlier(order, *own[job.name]):
            self._admission.state_changed()
            return
        self._orders[order.dispatch_id], own[job.name] = order, (order.dispatch_id, order.attempt)
        if self._follow_arrivals:
            self.publish(JobDispatched(job, self.address, self.site, self.now))
        if task is None and order.slot is None and order.pilot is None:
            self._admission.add(order)
        else:
            self._prepare(order)

    def _prepare(self, order: RunJob) -> None:
        """Take in a job that may need its edges, its reserved transfers or room in its pilot before it has cores."""
        task = order.job.task
        has_feeds = task is not None and bool(task.feeds)
        if task is not None and (has_feeds or order.slot is not None):
            self._tasks.allow_recall(task, order)
        if order.pilot is not None and not self._pilots.keep_room(order):
            return
        if has_feeds or (order.slot is not None and order.slot.transfers):
            self._port.send(self._nic, GatherData(order))
        if has_feeds and order.slot is None:
            self._awaiting_data.add(order.dispatch_id)
            self._admission.state_changed()
        else:
            (self._admission if order.pilot is None else self._pilots).add(order)

    @handles(RunPilot)
    def on_run_pilot(self, request: RunPilot) -> None:
        spec = self._executor.spec
        if spec.time_shared or not isinstance(self._admission, Queue) or request.group not in range(len(spec.groups)):
            raise ValueError("a pilot needs a queue, no time sharing, and a group of workers that exists")
        self._admission.add(self._pilots.placeholder(request))

    @handles(Disown)
    def on_disown(self, news: Disown) -> None:
        """Drop a given-up task that waits for edges, since it would keep its pilot for ever. Any other job goes on."""
        dispatch_id, attempt = self._latest[self.sender or ""].get(news.job, ("", 0))
        if dispatch_id in self._awaiting_data and attempt <= news.attempt and self._orders[dispatch_id].pilot:
            self._take_off(self._orders[dispatch_id], "recalled", "")

    @handles(PilotDue)
    def on_pilot_due(self, due: PilotDue) -> None:
        self._pilots.on_due(due)

    @handles(OverheadOver)
    def on_overhead_over(self, news: OverheadOver) -> None:
        self._get_inputs(self._executor.running[news.dispatch_id])

    @handles(WalltimeOver)
    def on_walltime_over(self, news: WalltimeOver) -> None:
        """Kill a job at its wall time. One that needs exactly that time is done instead."""
        attempt, clock = self._executor.running[news.dispatch_id], self._executor.pace.now
        if attempt.has_all and not_after(
            attempt.stretch_ends, clock + tolerance(self.now) * self._executor.spec.time_shared
        ):
            self._finish(attempt)
        else:
            limit = attempt.order.job.walltime or inf
            is_own = attempt.order.pilot is None or not_after(attempt.placed + limit, self.now)
            whose = "at its wall time" if is_own else "with its pilot at the site's wall time"
            reason = f"killed {whose}, {self.now - attempt.placed:g} s after it took its cores"
            self._send_back(attempt.order, "killed", reason)

    @handles(CoresFree)
    def on_cores_free(self, news: CoresFree) -> None:
        self._executor.release(news.name)
        self._admission.state_changed()

    @handles(DecisionDue)
    def on_decision_due(self, _: DecisionDue) -> None:
        self._admission.state_changed()

    @handles(InputsReady)
    def on_inputs_ready(self, ready: InputsReady) -> None:
        attempt = self._executor.running.get(ready.dispatch_id)
        if type(attempt) is StreamAttempt and attempt.parts is None:
            self._read_on(attempt)
        elif attempt is not None and self._executor.work_on(attempt, ready.supplies):
            self._admission.state_changed()

    @handles(Milestone)
    def on_milestone(self, milestone: Milestone) -> None:
        """Save a checkpoint, finish the job, or have it wait for more data."""
        attempt = self._executor.running[milestone.dispatch_id]
        if milestone.is_checkpoint:
            self._save(attempt)
            self._executor.await_milestone(attempt)
        elif attempt.has_all:
            self._finish(attempt)
        else:
            self._executor.pause(attempt)
            if type(attempt) is StreamAttempt and not attempt.is_reading:
                self._read_on(attempt)
            else:
                self._give_way_if_stalled(attempt)

    @handles(PartRead)
    def on_part_read(self, news: PartRead) -> None:
        if type(attempt := self._executor.running.get(news.dispatch_id)) is StreamAttempt:
            attempt.is_reading = False
            if attempt.alarm is None:
                self._read_on(attempt)

    @handles(DataAwaited)
    def on_data_awaited(self, news: DataAwaited) -> None:
        if attempt := self._executor.running.get(news.dispatch_id):
            attempt.awaits_repair, attempt.share_read = True, news.share_read
            self._give_way_if_stalled(attempt)

    @handles(DataAvailable)
    def on_data_available(self, news: DataAvailable) -> None:
        if attempt := self._executor.running.get(news.dispatch_id):
            attempt.awaits_repair = False
        elif news.dispatch_id in self._awaiting_data:
            self._awaiting_data.remove(news.dispatch_id)
            self._tasks.commit_to(order := self._orders[news.dispatch_id])
            (self._admission if order.pilot is None else self._pilots).add(order)

    @handles(DataLost)
    def on_data_lost(self, lost: DataLost) -> None:
        if order := self._orders.get(lost.dispatch_id):
            self._send_back(order, lost.status, lost.reason)

    @handles(OutputDelivered)
    def on_output_delivered(self, news: OutputDelivered) -> None:
        if ended := self._returning.get(news.dispatch_id):
            self._forget(order := self._orders[news.dispatch_id])
            self.send(order.report_to, replace(ended, output_arrived=news.arrived, unwritten=news.unwritten))

    @handles(Recall)
    def on_recall(self, recall: Recall) -> Holdings | None:
        """Recall the waiting tasks of a workflow's earlier plans. If asked, say which tasks are here or finished."""
        self._tasks.is_current(recall.workflow, recall.round)
        finished = self._tasks.finished(recall.workflow)
        if recall.is_over:
            finished.clear()
            self.send(self._nic, ForgetWorkflow(recall.workflow))
        return Holdings(frozenset(self._latest[self.sender or ""]), frozenset(finished)) if self.defer() else None

    @handles(Revoke)
    def on_revoke(self, revoke: Revoke) -> None:
        assert isinstance(self._admission, Slots)
        self._admission.revoked.add(revoke.booking)
        for order in [each for each in self._orders.values() if each.slot and each.slot.booking == revoke.booking]:
            if order.dispatch_id not in self._returning:
                self._send_back(order, "lost", "its reservation was cancelled")

    @handles(MoveJob)
    def on_move_job(self, move: MoveJob) -> Receipt | None:
        return self.receipt(move, move.job, move.to, move_job(move, self, self._admission, self._take_off))

    @handles(Resize)
    def on_resize(self, order: Resize) -> Receipt | None:
        refusal = resize(order, self._executor, self._admission, self._pilots)
        return self.receipt(order, self.address, order.workers, refusal)

    @handles(Stranded)
    def on_stranded(self, due: Stranded) -> None:
        assert isinstance(self._admission, Queue)
        self._admission.on_stranded(due)

    @handles(PushDue)
    def on_push_due(self, _: PushDue) -> None:
        assert isinstance(self._admission, Queue)
        self._admission.on_push_due()

    @handles(SlotDue)
    def on_slot_due(self, due: SlotDue) -> None:
        assert isinstance(self._admission, Slots)
        self._admission.on_slot_due(due)

    @handles(PaceDue)
    def on_pace_due(self, _: PaceDue) -> None:
        for token in self._executor.pace.due():
            assert isinstance(token, Milestone)
            self.on_milestone(token)

    def _replaces_earlier(self, order: RunJob, dispatch_id: str, attempt: int) -> bool:
        """Say whether a new dispatch replaces an earlier one of the same job, and if so drop the earlier one.

        A job that was wrongly given up for lost simply goes on, but a new reservation takes the place of the old.
        """
        if attempt > order.attempt:
            return False
        self._latest[order.report_to][order.job.name] = dispatch_id, order.attempt
        if order.slot is None or dispatch_id in self._returning:
            return False
        self._take_off(self._orders[dispatch_id], "lost", "")
        return True

    def _start(self, order: RunJob, placement: Placement, arrived: float, killed_at: float = inf) -> None:
        """Put a job or a pilot on the cores that it has been given."""
        if order.job.worker_group is not None:
            self._pilots.begin(order, placement, arrived)
            return
        attempt = self._executor.begin(order, placement, arrived, killed_at)
        if self._follow_starts:
            self.publish(JobStarted(order.job, self.address, self.site, self.now, attempt.expected_end))
        if order.job.task is not None:
            self._tasks.commit_to(order)
        if attempt.idle_since == attempt.placed:  # else the overhead comes first
            self._get_inputs(attempt)

    def _get_inputs(self, attempt: Attempt) -> None:
        """Ask the NIC for a job's inputs, or begin to compute if there is nothing to read."""
        order, task = attempt.order, attempt.order.job.task
        if order.job.inputs or (task and ((task.feeds and order.slot) or edges_to_read(self.grid, task, self.address))):
            self._port.send(self._nic, StageInputs(order, self._executor.first_worker[attempt.placement.shares]))
        else:
            self._executor.work_on(attempt, ())

    def _read_on(self, attempt: StreamAttempt) -> None:
        """Ask for the next part that a streaming job needs, or finish the job if there is none."""
        if attempt.ends_in_checkpoint:
            self._save(attempt)
        if (request := attempt.next_request()) is None:
            self._finish(attempt)
        else:
            self.send(self._nic, request)

    def _save(self, attempt: Attempt) -> None:
        """Take a checkpoint, and tell the job's tracker."""
        attempt.take_checkpoint(self.site)
        self.send(attempt.order.report_to, Checkpointed(attempt.order.job.name, attempt.saved))

    def _give_way_if_stalled(self, attempt: Attempt) -> None:
        """Free the cores of a job that has run out of work and cannot get an input.

        It later goes on where it stopped.
        """
        if attempt.awaits_repair and attempt.alarm is None:
            attempt.suspend(self.site)
            order = replace(attempt.order, job=replace(attempt.order.job, saved=attempt.saved))
            self._executor.end(attempt, "requeued")
            self._pilots.remove(order)
            self._orders[order.dispatch_id] = order
            self._awaiting_data.add(order.dispatch_id)
            self.send(self._nic, GatherData(order))
            self._admission.state_changed()

    def _finish(self, attempt: Attempt) -> None:
        """Free a finished job's cores, have its results delivered, and tell its tracker."""
        order, job, worker = attempt.order, attempt.order.job, self._executor.first_worker[attempt.placement.shares]
        self._executor.end(attempt, "done")
        if order.pilot is None:
            self._admission.state_changed()
        ended = JobEnded(
            job, "done", "", self.address, attempt.start, self._port.clock.now, order.attempt, worker.worker,
            site=self.site,
        )  # fmt: skip
        if self._admission.wants_outcomes and order.pilot is None:
            self._admission.note_outcome(ended)
        has_results = job.output or job.outputs
        if has_results:
            self._pilots.remove(order)
            self._returning[order.dispatch_id] = ended
            self._port.send(self._nic, Release(order.dispatch_id))
        else:
            self._forget(order)
        if job.task is not None:
            self._tasks.finished(job.task.workflow).add(job.name)
        if has_results or job.task is not None:
            self._port.send(self._nic, KeepResults(order, worker))
        if order.slot is not None and attempt.estimate > attempt.duration:
            self.send(order.slot.owner, Vacate(order.slot.booking), delay=self._executor.spec.end_overhead)
        self._port.send(order.report_to, JobComputed(job.name, order.attempt) if has_results else ended)

    def _send_back(self, order: RunJob, status: Ending, reason: str) -> None:
        """Return a job to its tracker with this status, or withdraw a pilot that still queues."""
        if order.job.worker_group is None:
            self.send(order.report_to, self._take_off(order, status, reason))
        else:
            self._admission.remove(order)
            self._admission.state_changed()
            self._pilots.withdraw(order)

    def _take_off(self, order: RunJob, status: Ending, reason: str) -> JobEnded:
        """Drop a job in whatever state it is, and return the news for its tracker."""
        start, latest = None, self._latest[order.report_to][order.job.name][1]
        if attempt := self._executor.running.get(order.dispatch_id):
            start = attempt.start
            self._executor.end(attempt, "killed" if status == "killed" else "lost")
        self._awaiting_data.discard(order.dispatch_id)
        self._tasks.commit_to(order)
        self._forget(order)
        self._admission.state_changed()
        ended = JobEnded(order.job, status, reason, start=start, attempt=latest, site=self.site)
        if attempt and order.pilot is None:
            self._admission.note_outcome(replace(ended, status="failed" if status in ("killed", "failed") else "lost"))
        return ended

    def _forget(self, order: RunJob) -> None:
        """Remove a job from the element's books, and have the NIC release its data."""
        job = order.job
        del self._orders[order.dispatch_id], self._latest[order.report_to][job.name]
        (self._admission if order.pilot is None else self._pilots).remove(order)
        if job.output or job.outputs:
            self._returning.pop(order.dispatch_id, None)
        if job.inputs or job.output or job.outputs or (job.task and job.task.feeds):
            self._port.send(self._nic, Release(order.dispatch_id))
