"""Admitting jobs at the times reserved for them."""

from dataclasses import dataclass

from actors.compute.admission import SendBack, Start, record_abandoned_wait
from actors.compute.executor import Executor
from actors.compute.status import StatusReporter
from actors.platform.actor import GridActor
from director import LATE, Timer, not_after
from tokens import Address, JobEnded, Message, RunJob, Slot, WorkersDown


class SlotDue(Message, frozen=True):
    """This tells a compute element that the reserved time of a dispatched job has come."""

    dispatch_id: str


@dataclass(slots=True)
class _Booked:
    """This is a dispatched job that waits for its slot."""

    order: RunJob
    slot: Slot
    arrived: float
    timer: Timer


class Slots:
    """This admits jobs by their reservations. A job never queues: it starts exactly at its slot, or is sent back."""

    wants_outcomes = False

    def __init__(
        self,
        element: GridActor,
        executor: Executor,
        status: StatusReporter,
        start: Start,
        send_back: SendBack,
        service: Address,
    ) -> None:
        self._element = element
        self._executor = executor
        self._status = status
        self._start = start
        self._send_back = send_back
        self._service = service
        self._booked: dict[str, _Booked] = {}
        self._is_publishing = False
        self.revoked: set[str] = set()

    def add(self, order: RunJob) -> None:
        """Set a timer for a job's slot, or send the job back if the slot cannot be kept.

        Raises ValueError if the job has no reservation.
        """
        slot, now = order.slot, self._element.now
        if slot is None:
            raise ValueError(f"{order.job.name} has no reservation, and this site's cores are given out only by those")
        if slot.booking in self.revoked:
            self._send_back(order, "lost", "it arrived after its reservation had been cancelled")
        elif not not_after(now, slot.start):
            self._send_back(order, "late", "it arrived after its reservation had begun")
        elif self._executor.pool.down.intersection(dict(slot.shares)):
            self._send_back(order, "lost", "a worker that was reserved for it is down")
        else:
            timer = self._element.set_timer(SlotDue(order.dispatch_id), at=slot.start, priority=LATE)
            self._booked[order.dispatch_id] = _Booked(order, slot, now, timer)
            self.state_changed()

    def remove(self, order: RunJob) -> None:
        if booked := self._booked.pop(order.dispatch_id, None):
            booked.timer.cancel()
            record_abandoned_wait(self._element, order, booked.arrived)

    def abandon_waits(self) -> None:
        for booked in self._booked.values():
            record_abandoned_wait(self._element, booked.order, booked.arrived)

    def state_changed(self) -> None:
        """Tell only the subscribers, since an element with reservations has no queue, and so nothing to decide."""
        if self._status.is_followed and not self._is_publishing:
            self._is_publishing = True
            self._element.when_settled(self._publish)

    def _publish(self) -> None:
        self._is_publishing = False
        booked = sum([each.order.job.cores for each in self._booked.values()])
        self._element.publish(self._status.describe((), 0.0, booked, 0))

    def note_outcome(self, ended: JobEnded) -> None:
        """Ignore a job's outcome, since there is no queue policy that could learn from it."""

    def set_down(self, workers: frozenset[int]) -> list[RunJob]:
        """Tell the reservation service which workers are down, and return the waiting jobs that needed them."""
        self._element.send(self._service, WorkersDown(self._element.address, workers))
        return [each.order for each in self._booked.values() if workers.intersection(dict(each.slot.shares))]

    def report(self) -> None:
        self._status.push()

    def on_slot_due(self, due: SlotDue) -> None:
        booked = self._booked.pop(due.dispatch_id)
        if placement := self._executor.pool.place_on(booked.order.job, booked.slot.shares):
            self._start(booked.order, placement, booked.arrived)
            self.state_changed()
        else:
            record_abandoned_wait(self._element, booked.order, booked.arrived)
            self._send_back(booked.order, "lost", "its cores were not free in time")
