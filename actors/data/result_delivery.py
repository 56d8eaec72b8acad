"""The delivery of a finished job's results: its output to its user, and its `outputs` to storage."""

from collections.abc import Iterable

from actors.data.asking import ask_while_reachable
from actors.data.dispatches import DispatchState, JobErrand
from actors.data.mover import Move, Mover
from actors.data.room import NO_ROOM
from actors.data.sending import Sender
from actors.platform.grid import Platform
from actors.records import FileRow
from tokens import Address, CreateFile, DataFile, Endpoint, NewFile, OutputDelivered, Receipt, Transfer


def default_site(grid: Platform, sites: Iterable[str]) -> str | None:
    """Return the site for an output that names no place, which is the first of these with any storage capacity."""
    return next((site for site in sites if any(grid.storage[each].capacity for each in grid.storage_at(site))), None)


class ResultDelivery:
    """Creating this starts the delivery of one job's results. It sends `OutputDelivered` when all are dealt with.

    The results stay at the job's worker until then, so they are lost if its element dies first.
    """

    def __init__(self, dispatch: DispatchState, worker: Endpoint, mover: Mover, sender: Sender) -> None:
        self._state_of = dispatch
        self._worker = worker
        self._sender = sender
        self._arrived = dispatch.nic.now
        self._written: set[str] = set()
        job, grid = dispatch.order.job, dispatch.nic.grid
        writes = [(new, at) for new in job.outputs for at in new.at or [None]]
        self._missing = len(writes) + bool(job.output)
        if job.output:
            sender.outputs[f"{job.name}.out", worker] = dispatch
            _Output(dispatch, worker, mover, self).begin()
        for new, element in writes:
            site = grid.storage[element].site if element else default_site(grid, (worker.site, grid.home_of(job)))
            assert site is not None
            dispatch.nic.spawn(self._write(new, site, element))

    def output_arrived(self) -> None:
        self._arrived = self._state_of.nic.now
        self._count_off()

    async def _write(self, new: NewFile, site: str, element: Address | None) -> None:
        """Order one copy of an output file to be written at a site, and wait for the result."""
        dispatch, nic, file, job = self._state_of, self._state_of.nic, new.file, self._state_of.order.job.name
        order = CreateFile(file, element, new.keep, new.lifetime, job, self._worker, dispatch.order.dispatch_id)
        self._sender.outputs[file.name, self._worker] = dispatch
        answer: Receipt | None = await ask_while_reachable(nic, nic.grid.nics[site], order)
        if not dispatch.is_open:
            return
        if answer:
            self._written.add(file.name)
        elif answer is None or answer.refusal != NO_ROOM:
            reason = f"{element or site} could not be reached"
            nic.record("files", FileRow(file.name, file.size, nic.now, element, "unwritten", job, reason))
        self._count_off()

    def _count_off(self) -> None:
        """Count one delivery as over, and tell the compute element after the last."""
        self._missing -= 1
        if not self._missing:
            dispatch, names = self._state_of, [new.file.name for new in self._state_of.order.job.outputs]
            for name in (*names, f"{dispatch.order.job.name}.out"):
                self._sender.outputs.pop((name, self._worker), None)
            unwritten = tuple([name for name in names if name not in self._written])
            dispatch.nic.send(dispatch.element, OutputDelivered(dispatch.order.dispatch_id, self._arrived, unwritten))


class _Output(JobErrand):
    """This errand returns a job's plain output to its user's site."""

    def __init__(self, dispatch: DispatchState, worker: Endpoint, mover: Mover, delivery: ResultDelivery) -> None:
        super().__init__(dispatch, f"{dispatch.order.job.name}.out")
        self._worker = worker
        self._home = dispatch.nic.grid.home_of(dispatch.order.job)
        self._mover = mover
        self._delivery = delivery

    def begin(self) -> None:
        job, name, nic = self.dispatch.order.job, self._mover.new_name(), self.dispatch.nic.address
        if self._mover.reachable([self._worker], self._home):
            file = DataFile(self.name, job.output)
            output = Transfer(name, file, self._worker, Endpoint(self._home), "output", job.name, nic)
            self._mover.request(Move(output, [self]))
        else:
            self._mover.wait_for(self, [self._worker], self._home)

    def arrived(self, transfer: Transfer | None = None) -> None:
        self._delivery.output_arrived()

    def give_up(self, after: float) -> None:
        self.fail("failed", f"its output could not reach {self._home}")
