"""The fetching of inputs for jobs that still wait in a queue."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

from sortedcontainers import SortedDict

from actors.data.dispatches import DispatchState
from actors.data.mover import Move
from actors.data.staging import Staging
from actors.data.store import LocalCopy, Replica
from tokens import DataFile, Endpoint, Locations


class EagerPrefetcher:
    """This follows EDGSim's own rule: every transfer begins when its job reaches the queue, and nothing is locked."""

    def __init__(self, staging: Staging) -> None:
        self._staging = staging
        self.jobs: dict[DispatchState, None] = {}
        """The queued jobs that it keeps track of. While there are none, `drop` has nothing to do."""

    def add(self, dispatch: DispatchState, rank: float) -> None:
        """Fetch the missing inputs of a job that has begun to wait."""
        reader = self._staging.grid.compute[dispatch.element].reader
        for file, where, copy in self._staging.look_for(dispatch, reader, None, []):
            if copy is None:
                self._fetch(dispatch, file, where)
            else:
                _note_if_joined(dispatch, file, copy)

    def drop(self, dispatch: DispatchState) -> None:
        """Note that a job has left the queue, or has left its cores and so freed room."""

    def free_up(self) -> bool:
        """Unlock what the last of the queued jobs has prefetched, and say whether there was any such job."""
        return False

    def let_go_of(self, file: DataFile) -> None:
        """Unlock a file that is to be deleted. The queued jobs that want it will fail."""

    def _fetch(self, dispatch: DispatchState, file: DataFile, where: Locations) -> None:
        fetcher, order = self._staging.fetcher, dispatch.order
        sources = fetcher.reachable(fetcher.holders(where))
        if sources and (replica := fetcher.admit(file, sources, order.job.inputs)):
            _prefetch(self._staging, dispatch, sources, replica, is_spare=False)


class AheadPrefetcher:
    """This goes through the waiting jobs in order, and takes only the room and bandwidth that nobody else needs.

    What it finds or fetches for a job stays locked for that job, so it stops where the cache is full. It fetches one
    file at a time from each site, so that the next job's inputs come first. Its methods are as in `EagerPrefetcher`.
    """

    def __init__(self, staging: Staging) -> None:
        self._staging = staging
        self.jobs: dict[DispatchState, None] = {}
        self._line: SortedDict[tuple[float, int], DispatchState] = SortedDict()
        self._places: dict[DispatchState, tuple[float, int]] = {}
        self._arrivals = count()
        self._first: DispatchState | None = None
        self._left: list[tuple[DataFile, Locations]] | None = None
        """The inputs of the first job in the line that have yet to be locked or fetched, in reverse order."""
        self._busy_sources: set[str] = set()
        self._lockers: dict[DispatchState, None] = {}
        """The queued jobs that have been looked at, and so may have locks."""

    def add(self, dispatch: DispatchState, rank: float) -> None:
        self.jobs[dispatch] = None
        self._line[self._places.setdefault(dispatch, (rank, next(self._arrivals)))] = dispatch
        self._advance()

    def drop(self, dispatch: DispatchState) -> None:
        self.jobs.pop(dispatch, None)
        self._lockers.pop(dispatch, None)
        if self._line:
            if dispatch is self._first:
                self._left = None
            if dispatch in self._places:
                del self._line[self._places.pop(dispatch)]
            # The jobs that take cores at this instant have the first claim on any room.
            self._staging.nic.when_settled(self._advance)

    def free_up(self) -> bool:
        if not self._lockers:
            return False
        self._staging.storage.release(self._lockers.popitem()[0].order.dispatch_id)
        return True

    def let_go_of(self, file: DataFile) -> None:
        stores = self._staging.storage.stores.values()
        if any(file.name in store.replicas and store.replicas[file.name].locks for store in stores):
            for dispatch in (each for each in self._lockers if file in each.order.job.inputs):
                self._staging.storage.release(dispatch.order.dispatch_id)

    def _advance(self) -> None:
        """Lock or fetch the waiting jobs' inputs in order, until one must wait for room or for its source."""
        staging = self._staging
        while self._line and staging.hung is None and staging.storage.on_more_room is None:
            dispatch = self._line.peekitem(0)[1]
            self._lockers[dispatch] = None
            if self._left is None or dispatch is not self._first:
                self._first = dispatch
                staging.look_for(
                    dispatch, staging.grid.compute[dispatch.element].reader, dispatch.order.dispatch_id, []
                )
                self._left = list(zip(dispatch.order.job.inputs, dispatch.order.locations, strict=True))[::-1]
            while self._left and dispatch.is_open:
                if not self._lock_or_fetch(dispatch, *self._left[-1]):
                    return
                self._left.pop()
            del self._line[self._places.pop(dispatch)]
            self._left = None

    def _lock_or_fetch(self, dispatch: DispatchState, file: DataFile, where: Locations) -> bool:
        """Lock or fetch one input, or skip one that cannot be fetched now. Return False if it must wait its turn."""
        storage, fetcher, order = self._staging.storage, self._staging.fetcher, dispatch.order
        reader = self._staging.grid.compute[dispatch.element].reader
        if copy := storage.find(file, reader):
            storage.lock(copy, order.dispatch_id)
            _note_if_joined(dispatch, file, copy)
            return True
        sources = fetcher.reachable(fetcher.holders(where))
        if not sources or not storage.could_ever_keep(file):
            return True
        site = fetcher.ranked(file, sources, reader, order.suspects)[0].site
        if site in self._busy_sources or (replica := fetcher.admit(file, sources)) is None:
            return False
        storage.lock(replica, order.dispatch_id)
        move = _prefetch(self._staging, dispatch, sources, replica, is_spare=True)
        # A tape library gets all the requests at once, so that it need mount each cartridge only once.
        if sources[0].element not in self._staging.grid.tapes:
            assert move.settle is not None
            self._busy_sources.add(site)
            move.settle = partial(self._settle, site, move.settle)
        return True

    def _settle(self, site: str, settle: Callable[[bool], bool], has_arrived: bool) -> bool:
        """Note that the prefetch from a site is over, so that the next can begin, and then settle its replica."""
        self._busy_sources.remove(site)
        self._staging.nic.when_settled(self._advance)
        return settle(has_arrived)


def _prefetch(
    staging: Staging, dispatch: DispatchState, sources: Sequence[Endpoint], replica: Replica, *, is_spare: bool
) -> Move:
    """Start the transfer of an admitted replica for a waiting job, and note that the job missed the cache."""
    file, order = replica.file, dispatch.order
    dispatch.note_found(file, "miss")
    move = staging.fetcher.fetch(file, sources, replica, order.job.name, None, order.suspects, is_spare=is_spare)
    if move.transfer.origins:
        replica.waiters += (lambda _: dispatch.note_found(file, move.transfer.found),)
    return move


def _note_if_joined(dispatch: DispatchState, file: DataFile, copy: LocalCopy) -> None:
    """Note that a job has found its input already on the way for another, if that is so."""
    if copy.state != "stored" and file.name not in (dispatch.found or ()):
        dispatch.note_found(file, "joined")
