"""The staging of a job's inputs, which brings them to its worker."""

from collections.abc import Callable

from msgspec.structs import replace

from actors.data.dispatches import DispatchState, JobErrand
from actors.data.fetching import Fetcher
from actors.data.mover import Move, Mover
from actors.data.replication import report_demand
from actors.data.storage import SiteStorage
from actors.data.store import Replica, Store
from actors.platform.actor import GridActor
from actors.platform.hardware import ComputeSpec, StorageSpec
from director.actor import port_of
from tokens import DataFile, Endpoint, Locations, Slot, Supply, Transfer


def how_found(dispatch: DispatchState, file: DataFile, replica: Replica | None) -> str:
    """Say how a job found a file that its site has or awaits. A protected copy counts as a master, not as a hit."""
    if replica is None:
        return "master"
    if file.name in dispatch.found:
        return dispatch.found[file.name]
    return "joined" if replica.state != "stored" else "master" if replica.is_protected else "hit"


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
        elements = [self.grid.fitting.elements[each] for each in self.grid.fitting.at_site[nic.site]]
        specs: list[ComputeSpec | StorageSpec] = [*elements, *(store.spec for store in storage.stores.values())]
        self._linked = {spec.address for spec in specs if spec.has_links}
        """The site's elements that have links of their own, over which even a local input must be read."""
        self.hung: list[Callable[[], None]] | None = None
        """While a storage element has died but not yet timed out, the work that hangs on it."""

    def look_for(self, dispatch: DispatchState, reader: Endpoint, lock: bool) -> list[Store | None]:
        """Return the element that has each input at the site, or None where it is missing, and report that demand.

        All that are found are marked as used first, so that making room for one input evicts no other.
        """
        order = dispatch.order
        stores: list[Store | None] = []
        is_demand, dispatch.has_looked = not (dispatch.has_looked or order.job.is_retry), True
        for file in order.job.inputs:
            store = self.storage.find(file, reader)
            if store is None:
                if is_demand and self._reports_demand:
                    report_demand(self.nic, file, order.locations[len(stores)], reader)
            elif file.name in store.replicas:
                self.storage.use(store.replicas[file.name], order.dispatch_id if lock else None, is_demand)
            stores.append(store)
        return stores

    def stage(self, dispatch: DispatchState, worker: Endpoint) -> None:
        """Serve a job that has its cores. What the site has at hand is ready at once; each other input is an errand."""
        order, errands = dispatch.order, []
        for index, store in enumerate(self.look_for(dispatch, worker, True)):
            file = order.job.inputs[index]
            if store is not None and store.address not in self._linked and dispatch.element not in self._linked:
                replica = store.replicas.get(file.name)
                if replica is None or replica.state == "stored":
                    dispatch.ready.append(
                        Supply(file, how_found(dispatch, file, replica), store.address, self.clock.now)
                    )
                    continue
            errands.append(_Input(dispatch, file, order.locations[index], self))
        dispatch.inputs_missing = len(errands)
        if errands and self.mover.has_blockages:
            # If one input cannot be had, the job will give its cores back, so nothing else should set out for it.
            errands.sort(key=lambda each: not each.is_out_of_reach())
        for errand in errands:
            if not dispatch.stalled and dispatch.is_open:
                errand.begin()
        if not dispatch.stalled and (dispatch.ready or not errands):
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

    def __init__(self, dispatch: DispatchState, file: DataFile, where: Locations, staging: Staging) -> None:
        super().__init__(dispatch, file.name)
        assert dispatch.worker is not None
        self._worker = dispatch.worker
        self._file = file
        self.where = where
        self._staging = staging
        self._supply = Supply(file, "miss", None)
        self._cache: Store | None = None
        """The element that the file is on its way to, and has yet to be read from."""

    def is_out_of_reach(self) -> bool:
        """Say whether the site lacks the file, and all its holders are known to be out of reach."""
        fetcher, holders = self._staging.fetcher, self._staging.fetcher.holders(self.where)
        if not holders or self.where.tapes or self._staging.storage.find(self._file, self._worker):
            return False
        return not fetcher.reachable(holders)

    def begin(self) -> None:
        """Use the site's copy if there is one.

        Otherwise fetch the file to the cache or, failing that, to the worker.
        """
        staging, file, order = self._staging, self._file, self.dispatch.order
        if staging.hung is not None:
            staging.hung.append(lambda: self.begin() if self.is_open else None)
        elif (store := staging.storage.find(file, self._worker)) is not None:
            self._take_from(store, store.replicas.get(file.name))
        elif sources := staging.fetcher.sources_for(self, file):
            is_kept = staging.grid.rules.cache or staging.fetcher.buffer_for(sources)
            replica = staging.fetcher.admit(file, sources, order.job.inputs) if is_kept else None
            self._cache = None if replica is None else replica.store
            self._supply = Supply(file, "miss", self._cache.address if self._cache else None, staging.clock.now)
            if replica is not None:
                staging.storage.lock(replica, order.dispatch_id)
            last = (*order.suspects, self.last_broken and self.last_broken.element)
            sources = staging.fetcher.ranked(file, sources, self._cache.endpoint if self._cache else self._worker, last)
            move = staging.fetcher.fetch(file, sources, replica or self._worker, order.job.name, self, is_urgent=True)
            if replica is None:
                self.dispatch.moves += (move,)

    def arrived(self, transfer: Transfer | None = None) -> None:
        """Read a file that has reached the cache on to the worker, or hand over one that has reached the worker."""
        if transfer is not None and transfer.origins and self._supply.found == "miss":
            self._supply = replace(self._supply, found=transfer.found)
        if self._cache is not None:
            self._read(self._cache)
        else:
            self.dispatch.inputs_missing -= 1
            self.dispatch.ready.append(self._supply)
            self.dispatch.hand_over()

    def _take_from(self, store: Store, replica: Replica | None) -> None:
        """Use the site's own copy: lock it and read it, or wait for it if it is still on its way."""
        staging = self._staging
        self._supply = Supply(
            self._file, how_found(self.dispatch, self._file, replica), store.address, staging.clock.now
        )
        if replica is not None:
            staging.storage.lock(replica, self.dispatch.order.dispatch_id)
        if replica is None or replica.state == "stored":
            self._read(store)
        else:
            self._cache = store
            staging.fetcher.join(replica, self)

    def _read(self, store: Store) -> None:
        """Read the file from a storage element to the worker, which takes a transfer only if links lie between."""
        staging, self._cache = self._staging, None
        if staging.grid.topology.route(store.endpoint, self._worker).hops:
            name, job = staging.mover.new_name(), self.dispatch.order.job.name
            transfer = Transfer(name, self._file, store.endpoint, self._worker, "read", job, staging.nic.address)
            staging.mover.request(Move(transfer, [self]))
        else:
            self.arrived()
