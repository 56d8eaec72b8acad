"""Delivering a finished job's results: its output to its user, and its `outputs` to storage."""

from collections.abc import Iterable

from actors.data.asking import ask_while_reachable
from actors.data.mover import Move, Mover
from actors.data.room import NO_ROOM
from actors.data.sending import Sender
from actors.data.visits import JobErrand, Visit
from actors.platform.grid import Platform
from tokens import Address, CreateFile, DataFile, Endpoint, NewFile, OutputDelivered, Receipt, Transfer


def default_element(grid: Platform, sites: Iterable[str]) -> Address | None:
    """Where an output that names no place is stored: in the first storage element with any capacity at these sites."""
    return next((each for site in sites for each in grid.storage_at(site) if grid.storage[each].capacity), None)


class Results:
    """They stay at the job's worker until they are delivered, so they are lost if its element dies before that."""

    def __init__(self, visit: Visit, worker: Endpoint, mover: Mover, sender: Sender) -> None:
        self._visit = visit
        self._worker = worker
        self._sender = sender
        self._arrived = visit.nic.now
        self._written: set[str] = set()
        job, grid = visit.order.job, visit.nic.grid
        sites = worker.site, grid.home_of(job)
        writes = [(new, at) for new in job.outputs for at in new.at or [default_element(grid, sites)]]
        self._missing = len(writes) + bool(job.output)
        if job.output:
            _Output(visit, worker, mover, self).begin()
        for new, element in writes:
            assert element is not None
            visit.nic.spawn(self._write(new, element))

    def output_arrived(self) -> None:
        self._arrived = self._visit.nic.now
        self._count_off()

    async def _write(self, new: NewFile, element: Address) -> None:
        visit, grid = self._visit, self._visit.nic.grid
        order = CreateFile(
            new.file, element, new.keep, new.lifetime, visit.order.job.name, self._worker, visit.order.dispatch_id
        )
        self._sender.outputs[new.file.name, self._worker] = visit
        answer: Receipt | None = await ask_while_reachable(visit.nic, grid.nics[grid.storage[element].site], order)
        if not visit.is_open:
            return
        if answer is None or answer.refusal not in ("", NO_ROOM):
            visit.lose("failed", f"{new.file.name} could not be brought to {element} for {grid.rules.give_up:g} s")
            return
        if not answer.refusal:
            self._written.add(new.file.name)
        self._count_off()

    def _count_off(self) -> None:
        self._missing -= 1
        if not self._missing:
            visit, names = self._visit, [new.file.name for new in self._visit.order.job.outputs]
            for name in names:
                self._sender.outputs.pop((name, self._worker), None)
            unwritten = tuple([name for name in names if name not in self._written])
            visit.nic.send(visit.element, OutputDelivered(visit.order.dispatch_id, self._arrived, unwritten))


class _Output(JobErrand):
    def __init__(self, visit: Visit, worker: Endpoint, mover: Mover, results: Results) -> None:
        super().__init__(visit, f"{visit.order.job.name}.out")
        self._worker = worker
        self._home = visit.nic.grid.home_of(visit.order.job)
        self._mover = mover
        self._results = results

    def begin(self) -> None:
        job, name, nic = self.visit.order.job, self._mover.new_name(), self.visit.nic.address
        if self._mover.reachable([self._worker], self._home):
            file = DataFile(self.name, job.output)
            output = Transfer(name, file, self._worker, Endpoint(self._home), "output", job.name, nic)
            self._mover.request(Move(output, [self]))
        else:
            self._mover.wait_for(self, [self._worker], self._home)

    def arrived(self, transfer: Transfer | None = None) -> None:
        self._results.output_arrived()

    def give_up(self, after: float) -> None:
        self.fail("failed", f"its output could not reach {self._home}")
