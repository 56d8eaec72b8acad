"""The staging of a job's inputs, which brings them to its worker."""

from collections.abc import Callable
from typing import TypeAlias

from msgspec.structs import replace

from actors.data.dispatches import DispatchState, JobErrand
from actors.data.fetching import Fetcher
from actors.data.mover import Move, Mover
from actors.data.replication import report_demand
from actors.data.storage import SiteStorage
from actors.data.store import LocalCopy, Replica, Store
from actors.platform.actor import GridActor
from director.actor import port_of
from tokens import DataFile, Endpoint, Locations, Slot, Supply, Transfer

Wanted: TypeAlias = tuple[DataFile, Locations, LocalCopy | None]
"""An input that is not at hand is wanted. This has its file, its holders, and any copy that the site has or awaits."""


class Staging:
    """This finds a job's inputs at its site, has the missing ones fetched, and says when they are ready."""

    def __init__(self, nic: GridActor, storage: SiteStorage, mover: Mover, fetcher: Fetcher) -> None:
        self.nic = nic
        self.grid = nic.grid
        self.clock = port_of(nic).clock
        self.storage = storage
        self.mover = mover
        self.fetcher = fetcher
        self._reports_demand = bool(self.grid.rules.replication.policy.level)
        self._linked = self.grid.topology.linked
        """The elements that have links of their own, over which even a local input must be read."""
        self.hung: list[Callable[[], None]] | None = None
        """While a storage element has died but not yet timed out, the work that hangs on it."""

    def look_for(
        self, dispatch: DispatchState, reader: Endpoint, holder: str | None, at_hand: list[Supply]
    ) -> list[Wanted]:
        """Add the inputs that the reader could use at once to `at_hand`, return the others, and report the demand.

        All that the site has or awaits are marked as used, and locked for the `holder` if there is one. That comes
        before any fetching, so that making room for one input evicts no other. No job lists a file twice.
        """
        order, storage, linked = dispatch.order, self.storage, self._linked
        is_demand = not (dispatch.has_looked or order.job.is_retry)
        dispatch.has_looked = True
        wanted: list[Wanted] = []
        for index, file in enumerate(order.job.inputs):
            copy = storage.find(file, reader)
            if copy is None:
                if self._reports_demand and is_demand:
                    report_demand(self.nic, file, order.locations[index], reader)
            else:
                if type(copy) is Replica:
                    storage.use(copy, holder, is_demand)
                if copy.state == "stored" and copy.store.address not in linked and dispatch.element not in linked:
                    at_hand.append(dispatch.supply(file, copy, self.clock.now))
                    continue
            wanted.append((file, order.locations[index], copy))
        return wanted

    def stage(self, dispatch: DispatchState, worker: Endpoint) -> None:
        """Serve a job that has its cores. What the site has at hand is ready at once; each other input is an errand."""
        wanted = self.look_for(dispatch, worker, dispatch.order.dispatch_id, dispatch.ready)
        dispatch.inputs_missing = len(wanted)
        if len(wanted) > 1 and self.mover.has_blockages:
            # If one input cannot be had, the job will give its cores back, so nothing else should set out for it.
            wanted.sort(key=self._is_within_reach)
        for file, where, copy in wanted:
            if not dispatch.stalled and dispatch.is_open:
                _Input(dispatch, file, where, worker, self).begin_with(copy)
        if not dispatch.stalled and (dispatch.ready or not wanted):
            dispatch.hand_over()

    def expect(self, dispatch: DispatchState, slot: Slot) -> None:
        """Wait for the transfers of a job with a reservation, which are sent without being asked for."""
        dispatch.before_cores += len(slot.transfers)
        errands = [_ReservedInput(dispatch, transfer.file.name) for transfer in slot.transfers]
        if not self.fetcher.expect(slot.transfers, errands):
            dispatch.lose("late", "it arrived after its reserved transfers should have begun")

    def hand_over_reserved(self, dispatch: DispatchState, slot: Slot) -> None:
        """Hand over the inputs of a job whose reservation has begun.

        It cannot wait, so it is lost if any is missing.
        """
        if dispatch.before_cores or not all(map(self._is_present, slot.supplies)):
            dispatch.lose("late" if dispatch.before_cores else "lost", "its data was not there in time")
        else:
            dispatch.ready = [replace(each, time=self.clock.now, found=self._as_found(each)) for each in slot.supplies]
            dispatch.hand_over()

    def _is_within_reach(self, wanted: Wanted) -> bool:
        """Say whether an input may be had, as it may unless all its holders are known to be out of reach."""
        _, where, copy = wanted
        holders = self.fetcher.holders(where)
        return bool(copy or where.tapes or not holders or self.fetcher.reachable(holders))

    def _as_found(self, supply: Supply) -> str:
        """Correct a scheduler's `hit` to `master` if the copy is protected, which the scheduler could not know."""
        replica = (
            self.storage.stores[supply.element or ""].replicas[supply.file.name] if supply.found == "hit" else None
        )
        return "master" if replica is not None and replica.is_protected else supply.found

    def _is_present(self, supply: Supply) -> bool:
        if supply.element is None:
            return True
        store = self.storage.stores[supply.element]
        replica = store.replicas.get(supply.file.name)
        return not store.is_down and (supply.found == "master" or (replica is not None and replica.state == "stored"))


class _ReservedInput(JobErrand):
    """This errand is a reserved transfer that must have arrived before its job can have cores."""

    def arrived(self, transfer: Transfer | None = None) -> None:
        self.dispatch.before_cores -= 1


class _Input(JobErrand):
    """This errand gets one input for a job that has its cores, by way of the site's cache if it can."""

    _supply: Supply
    _cache: Store | None
    """The element that the file is on its way to, and has yet to be read from."""

    def __init__(
        self, dispatch: DispatchState, file: DataFile, where: Locations, worker: Endpoint, staging: Staging
    ) -> None:
        JobErrand.__init__(self, dispatch, file.name)
        self.where = where
        self._file = file
        self._worker = worker
        self._staging = staging

    def begin(self) -> None:
        staging = self._staging
        if staging.hung is not None:
            staging.hung.append(lambda: self.begin() if self.is_open else None)
        else:
            self.begin_with(staging.storage.find(self._file, self._worker))

    def begin_with(self, copy: LocalCopy | None) -> None:
        """Use the site's copy if there is one, or else fetch the file to the cache or, failing that, to the worker."""
        staging, file, order = self._staging, self._file, self.dispatch.order
        fetcher = staging.fetcher
        if copy is not None:
            self._take_from(copy)
        elif sources := fetcher.sources_for(self, file):
            is_kept = staging.grid.rules.cache or fetcher.buffer_for(sources)
            replica = fetcher.admit(file, sources, order.job.inputs) if is_kept else None
            if replica is not None:
                self._supply, self._cache = (
                    Supply(file, "miss", replica.store.address, staging.clock.now),
                    replica.store,
                )
                staging.storage.lock(replica, order.dispatch_id)
            else:
                self._supply, self._cache = Supply(file, "miss", None, staging.clock.now), None
            into = replica or self._worker
            move = fetcher.fetch(file, sources, into, order.job.name, self, order.suspects, is_urgent=True)
            if replica is None:
                self.dispatch.moves += (move,)

    def arrived(self, transfer: Transfer | None = None) -> None:
        """Read a file that has reached the cache on to the worker, or hand over one that has reached the worker.

        The read takes a transfer only if links lie between.
        """
        staging, dispatch, store = self._staging, self.dispatch, self._cache
        if transfer is not None and transfer.origins and self._supply.found == "miss":
            self._supply = replace(self._supply, found=transfer.found)
        if store is not None and staging.grid.topology.route(store.endpoint, self._worker).hops:
            self._cache, name, job = None, staging.mover.new_name(), dispatch.order.job.name
            read = Transfer(name, self._file, store.endpoint, self._worker, "read", job, staging.nic.address)
            staging.mover.request(Move(read, [self]))
        else:
            dispatch.inputs_missing -= 1
            dispatch.ready.append(self._supply)
            dispatch.hand_over()

    def _take_from(self, copy: LocalCopy) -> None:
        """Use the site's own copy: lock it and read it, or wait for it if it is still on its way."""
        staging = self._staging
        self._supply, self._cache = self.dispatch.supply(self._file, copy, staging.clock.now), copy.store
        staging.storage.lock(copy, self.dispatch.order.dispatch_id)
        if isinstance(copy, Replica) and copy.state != "stored":
            staging.fetcher.join(copy, self)
        else:
            self.arrived()
