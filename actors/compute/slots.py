"""The part of a compute element that starts jobs at the times reserved for them."""

from collections import Counter
from dataclasses import dataclass

from actors.compute.executor import Runner
from director import LATE, Timer, handles, not_after
from tokens import Admission, Delivered, InputReady, Pin, Revoke, RunJob, Token


@dataclass(frozen=True, slots=True)
class SlotDue(Token):
    stay: str


@dataclass(slots=True)
class _Booked:
    order: RunJob
    arrived: float
    timer: Timer


class SlotRunner(Runner):
    def _reset(self) -> None:
        super()._reset()
        self.booked: dict[str, _Booked] = {}
        self._delivered: Counter[str] = Counter()
        self._revoked: set[str] = set()

    def book(self, order: RunJob) -> None:
        slot = order.slot
        assert slot is not None
        if slot.booking in self._revoked or not not_after(self.now, slot.start):
            self.give_up(order.job.name, "lost", "it arrived after its reservation had begun or been cancelled")
        elif self.pool.down.intersection(dict(slot.shares)):
            self.give_up(order.job.name, "lost", "a worker that was reserved for it is down")
        else:
            self.booked[order.stay] = _Booked(
                order, self.now, self.set_timer(SlotDue(order.stay), at=slot.start, priority=LATE)
            )

    def unbook(self, stay: str) -> RunJob:
        booked = self.booked.pop(stay)
        booked.timer.cancel()
        self._delivered.pop(stay, None)
        self.release_inputs(booked.order)
        return booked.order

    def break_off(self, stay: str, status: str, reason: str) -> None:
        """Return a job that is booked or running."""
        if stay in self.booked:
            self.give_up(self.unbook(stay).job.name, status, reason)
        elif attempt := self.running.get(stay):
            self.end(attempt, "lost")
            self.give_up(attempt.order.job.name, status, reason)

    @handles(Delivered)
    def on_delivered(self, delivered: Delivered) -> None:
        self._delivered[delivered.stay] += 1

    @handles(Revoke)
    def on_revoke(self, revoke: Revoke) -> None:
        self._revoked.add(revoke.booking)
        for order in [each.order for each in self.booked.values()] + [each.order for each in self.running.values()]:
            if order.slot is not None and order.slot.booking == revoke.booking:
                self.break_off(order.stay, "lost", "its reservation was cancelled")

    @handles(SlotDue)
    async def on_slot_due(self, due: SlotDue) -> None:
        booked = self.booked[due.stay]
        job, slot = booked.order.job, booked.order.slot
        assert slot is not None
        files = {file.name: file for file in job.inputs}
        answers: list[Admission | None] = []
        if self.grid.rules.detection is not None:  # what it reads in place must still be there
            pins = [(element, Pin(files[name], due.stay)) for name, _, element in slot.supplies if element]
            answers = await self.ask_all(pins, timeout=0.0)
            if due.stay not in self.booked:
                return
        placement = self.pool.place_on(job, slot.shares)
        if (
            placement is None
            or self._delivered[due.stay] < slot.deliveries
            or not all(each and each.granted for each in answers)
        ):
            if self.grid.rules.detection is None:
                raise ValueError(f"the reservation of {job.name} is broken: its cores are taken or its data is late")
            self.break_off(due.stay, "lost", "its data or its cores were not there in time")
            return
        del self.booked[due.stay], self._delivered[due.stay]
        attempt = self.begin(booked.order, placement, booked.arrived)
        attempt.inputs = [InputReady(due.stay, files[supply.file], supply, self.now) for supply in slot.supplies]
        attempt.limit = slot.end
        self.work_on(attempt, None)
