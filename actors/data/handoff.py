"""Brings the data of a workflow's edges from the tasks that make it to the tasks that read it."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from actors.data.dispatches import DispatchState, JobErrand
from actors.data.mover import Move, Mover
from actors.platform.grid import Platform
from tokens import Address, DataFile, Endpoint, Feed, Task, Transfer


def legs(grid: Platform, source: Endpoint, size: int, element: Address) -> list[tuple[Endpoint, Endpoint]]:
    """Return the start and the end of each transfer that takes an edge's data to the site of the child's `element`.

    Inside one site there may be none. Where workers have links of their own, the last leg ends at the site's gateway,
    from which the child's worker reads the data.
    """
    child = grid.compute[element]
    if source.site == child.site:
        is_linked = size and source.element is not None and grid.compute[source.element].has_worker_links
        return [(source, Endpoint(source.site))] if is_linked else []
    end = Endpoint(child.site, None if child.has_worker_links else element)
    is_relayed = grid.rules.handoff == "via-broker" and grid.services not in (source.site, end.site)
    return list(pairwise([source, *[Endpoint(grid.services)] * is_relayed, end]))


def edges_to_read(grid: Platform, task: Task | None, element: Address) -> list[DataFile]:
    """Return the files of the edges that a task reads over its worker's own link once it has its cores."""
    if task is None or not grid.compute[element].has_worker_links:
        return []
    return [feed.file for feed in task.feeds if feed.file.size]


@dataclass
class _EdgeData:
    """This records which of one workflow's edge data has reached the site, and which is on its way."""

    landed: dict[str, Address] = field(default_factory=dict)
    """This maps each file that has arrived to the compute element that keeps it."""
    moves: dict[tuple[str, Endpoint, object], Move] = field(default_factory=dict)


class Handoff:
    """This part of a NIC fetches the data of the edges into the tasks at its site."""

    def __init__(self, mover: Mover) -> None:
        self._mover = mover
        self._workflows: defaultdict[str, _EdgeData] = defaultdict(_EdgeData)
        self._edges: dict[DispatchState, list[_Edge]] = {}

    def gather(self, dispatch: DispatchState, task: Task) -> None:
        """Ask for the data of each edge into a task, unless it is at the site or on its way for another task."""
        edges = self._edges[dispatch] = [
            _Edge(dispatch, feed, self._workflows[task.workflow], self._mover) for feed in task.feeds
        ]
        dispatch.before_cores += len(edges)
        for edge in edges:
            edge.begin()

    def read(self, dispatch: DispatchState, worker: Endpoint) -> None:
        """Start the reads of a task's edges over the link of the `worker` on which it has got its cores."""
        files = edges_to_read(dispatch.nic.grid, dispatch.order.job.task, dispatch.element)
        dispatch.edges_unread = len(files)
        for file in files:
            _EdgeRead(dispatch, file, worker, self._mover).begin()

    def drop(self, dispatch: DispatchState) -> None:
        """Cancel the transfers that only this task was waiting for, since it has left the site."""
        for edge in self._edges.pop(dispatch, ()):
            edge.call_off()

    def forget_workflow(self, workflow: str) -> None:
        self._workflows.pop(workflow, None)

    def lose_element(self, element: Address) -> None:
        """Forget the edge data that was kept at a compute element which has failed."""
        for data in self._workflows.values():
            data.landed = {file: keeper for file, keeper in data.landed.items() if keeper != element}


class _Edge(JobErrand):
    """A task waits for one of these for each incoming edge, until the edge's data is at the site."""

    def __init__(self, dispatch: DispatchState, feed: Feed, data: _EdgeData, mover: Mover) -> None:
        super().__init__(dispatch, feed.file.name)
        self._feed = feed
        self._data = data
        self._mover = mover
        self._key = feed.file.name, feed.source, feed.flows and feed.flows[0].name

    def begin(self) -> None:
        """Finish at once if the data is at the site, or join a transfer of it, or request one, or wait for a repair."""
        feed, nic = self._feed, self.dispatch.nic
        if self.name in self._data.landed or (feed.parent is None and feed.source.site == nic.site):
            self.arrived()
        elif self._key in self._data.moves:
            self._data.moves[self._key].errands.append(self)
        elif self._mover.reachable([feed.source], nic.site):
            move = self._data.moves[self._key] = Move(self._transfer(), [self], self._settle)
            if feed.flows:
                self._mover.expect(move, feed.flows[-1].arrival)
            self._mover.request(move)
        else:
            self._mover.wait_for(self, [feed.source], nic.site)

    def arrived(self, transfer: Transfer | None = None) -> None:
        self.dispatch.before_cores -= 1
        self.dispatch.say_if_available()

    def give_up(self, after: float) -> None:
        self.dispatch.lose("failed", f"{self.name} could not be brought for {after:g} s")

    def call_off(self) -> None:
        """Cancel the edge's transfer, unless another task still waits for it."""
        move = self._data.moves.get(self._key)
        if move is not None and not any(errand.is_open for errand in move.errands):
            self._mover.call_off(self._data.moves.pop(self._key))

    def _settle(self, has_arrived: bool) -> bool:
        """Note that the transfer has ended. Data that arrived is kept at the element of a task that waits for it."""
        move = self._data.moves.pop(self._key)
        if has_arrived and (keeper := next((each for each in move.errands if each.is_open), None)):
            assert isinstance(keeper, _Edge)
            self._data.landed[self.name] = keeper.dispatch.element
        return True

    def _transfer(self) -> Transfer:
        """Return the transfer of the first leg, in which that of the next leg is nested.

        An edge with no legs still gets one transfer, which only waits for the file to be made.
        """
        feed, grid, job = self._feed, self.dispatch.nic.grid, self.dispatch.order.job
        assert job.task is not None
        name, transfer = self._mover.new_name(), None
        way = legs(grid, feed.source, feed.file.size, self.dispatch.element) or [(feed.source, feed.source)]
        for number, (source, end) in reversed(list(enumerate(way))):
            flow = feed.flows[number] if feed.flows else None
            maker = None if number or feed.parent is None else (job.task.workflow, feed.parent)
            requester = self.dispatch.nic.address if transfer is None else grid.nics[end.site]
            transfer = Transfer(name, feed.file, source, end, "edge", job.name, requester, flow, False, maker, transfer)
        assert transfer is not None
        return transfer


class _EdgeRead(JobErrand):
    """A task that has its cores waits for this while an edge's data goes from the gateway to its worker."""

    def __init__(self, dispatch: DispatchState, file: DataFile, worker: Endpoint, mover: Mover) -> None:
        super().__init__(dispatch, file.name)
        self._file = file
        self._worker = worker
        self._mover = mover

    def begin(self) -> None:
        nic, job = self.dispatch.nic, self.dispatch.order.job.name
        read = Transfer(self._mover.new_name(), self._file, Endpoint(nic.site), self._worker, "read", job, nic.address)
        self._mover.request(Move(read, [self]))

    def arrived(self, transfer: Transfer | None = None) -> None:
        self.dispatch.edges_unread -= 1
        self.dispatch.hand_over()
