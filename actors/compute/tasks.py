"""The part of a compute element that keeps a workflow's tasks suspended, and their data until it is asked for."""

from collections import defaultdict
from dataclasses import dataclass, field

from actors.compute.slots import SlotRunner
from actors.data.handoff import legs
from actors.data.nic import NIC
from actors.jobs.tracker import pause_after
from director import handles
from tokens import (
    Address,
    DataFile,
    Delivered,
    Delivery,
    FeedEnded,
    Holdings,
    Job,
    Noted,
    Recall,
    RunJob,
    SendEdge,
    StartTransfer,
    Task,
    Token,
    WhenMade,
)


@dataclass(slots=True)
class _Suspended:
    order: RunJob
    task: Task
    awaited: set[int]
    failing_since: dict[int, float] = field(default_factory=dict)


@dataclass(slots=True)
class _Part:
    """What the element has of one workflow."""

    round: int = 0
    made: set[str] = field(default_factory=set)
    requests: dict[str, list[WhenMade]] = field(default_factory=dict)


class TaskHost(SlotRunner):
    """A task asks for its data on arrival, and holds no core until all of it has come."""

    def _reset(self) -> None:
        super()._reset()
        self._parts: defaultdict[str, _Part] = defaultdict(_Part)
        self._suspended: dict[str, _Suspended] = {}

    def enqueue(self, order: RunJob) -> None:
        raise NotImplementedError

    def is_current(self, task: Task) -> bool:
        """A task of a later round recalls the earlier ones, should the `Recall` itself not have come."""
        if task.round > self._parts[task.workflow].round:
            self._recall(task.workflow, task.round)
        return task.round == self._parts[task.workflow].round

    def suspend(self, order: RunJob, task: Task) -> None:
        self._suspended[order.stay] = _Suspended(order, task, set(range(len(task.feeds))))
        for index in range(len(task.feeds)):
            if self.grid.rules.detection is None:
                self.send(*self._request(order, task, index))
            else:
                self.spawn(self._insist(order.stay, index))

    def finished(self, job: Job) -> None:
        if job.task is not None:
            part = self._parts[job.task.workflow]
            part.made.add(job.name)
            for request in part.requests.pop(job.name, ()):
                self.send(request.receiver, request.token)

    def unbook(self, stay: str) -> RunJob:
        self._suspended.pop(stay, None)
        return super().unbook(stay)

    @handles(WhenMade)
    def on_when_made(self, request: WhenMade) -> Noted | None:
        part = self._parts[request.workflow]
        if request.round >= part.round and request.task in part.made:
            self.send(request.receiver, request.token)
        elif request.round >= part.round:
            part.requests.setdefault(request.task, []).append(request)
        return Noted() if self.defer() else None

    @handles(FeedEnded)
    async def on_feed_ended(self, ended: FeedEnded) -> None:
        waiting = self._waiting_for(ended.stay, ended.feed)
        if waiting is None:
            return
        if not ended.arrived:
            if await self._may_try_again(waiting, ended.feed):
                await self._insist(ended.stay, ended.feed)
            return
        waiting.awaited.remove(ended.feed)
        if not waiting.awaited:
            del self._suspended[ended.stay]
            if waiting.order.slot is None:
                self.enqueue(self.held[waiting.order.job.name])
            else:
                self.on_delivered(Delivered(ended.stay))

    @handles(Recall)
    def on_recall(self, recall: Recall) -> Holdings | None:
        recalled, part = self._recall(recall.workflow, recall.round), self._parts[recall.workflow]
        if recall.is_over:
            part.made.clear()
        return Holdings(recalled, frozenset(self.held), frozenset(part.made)) if self.defer() else None

    def _recall(self, workflow: str, round: int) -> frozenset[str]:
        part = self._parts[workflow]
        part.round = max(round, part.round)
        part.requests = {task: [each for each in own if each.round >= round] for task, own in part.requests.items()}
        orders = {stay: each.order for stay, each in (self._suspended | self.booked).items()}
        recalled = []
        for stay, order in orders.items():
            if (task := order.job.task) is not None and task.workflow == workflow and task.round < round:
                if stay in self.booked:
                    self.unbook(stay)
                else:
                    del self._suspended[stay]
                recalled.append(self.held.take(order.job.name).job.name)
        return frozenset(recalled)

    def _waiting_for(self, stay: str, feed: int) -> _Suspended | None:
        waiting = self._suspended.get(stay)
        return waiting if waiting is not None and feed in waiting.awaited else None

    async def _insist(self, stay: str, feed: int) -> None:
        while waiting := self._waiting_for(stay, feed):
            receiver, request = self._request(waiting.order, waiting.task, feed)
            if isinstance(request, FeedEnded):
                self.send(receiver, request)
                return
            if await self.try_asking(receiver, request) or not await self._may_try_again(waiting, feed):
                return

    async def _may_try_again(self, waiting: _Suspended, feed: int) -> bool:
        """True after a pause; or else the task is given up."""
        order, name = waiting.order, waiting.task.feeds[feed].name
        waited = self.now - waiting.failing_since.setdefault(feed, self.now)
        if self._waiting_for(order.stay, feed) is None:
            return False
        if order.slot is not None:
            self.break_off(order.stay, "lost", f"the reserved transfer of {name} broke")
        elif waited >= self.grid.rules.give_up:
            del self._suspended[order.stay]
            self.give_up(order.job.name, "failed", f"{name} could not be brought for {self.grid.rules.give_up:g} s")
        else:
            await self.sleep(pause_after(waited))
            return True
        return False

    def _request(self, order: RunJob, task: Task, index: int) -> tuple[Address, Token]:
        """The token that sets the data on its way. Each leg's arrival starts the next."""
        feed = task.feeds[index]
        then: tuple[Address, Token] = self.address, FeedEnded(order.stay, index, True)
        abort = ((self.address, FeedEnded(order.stay, index, False)),)
        for number, (source, end) in reversed(list(enumerate(legs(self.grid, feed.element, self.address)))):
            flow, nic = feed.flows[number] if feed.flows else None, self.grid.service(NIC, source.site)
            assert nic is not None
            delivery = Delivery(DataFile(feed.name, feed.size), end, "edge", order.job.name, (then,), abort, flow)
            then = nic, SendEdge(StartTransfer(source, delivery))
        if feed.element is None or feed.parent is None:
            return then
        return feed.element, WhenMade(task.workflow, task.round, feed.parent, *then)
