"""The handling of orders to write, copy and protect files at a site."""

from collections.abc import Callable, Sequence
from functools import partial

from actors.data.errands import Errand
from actors.data.fetching import Fetcher
from actors.data.mover import Mover
from actors.data.room import NO_ROOM, Patience, RoomQueue
from actors.data.storage import SiteStorage
from actors.data.store import Replica, Store
from actors.platform.actor import GridActor
from actors.records import FileRow
from tokens import (
    Address,
    CreateFile,
    DataFile,
    Ending,
    Endpoint,
    FileWritten,
    Locations,
    Protect,
    ProtectionChanged,
    Transfer,
)

_WRITER_GONE = "its job's worker no longer has it"


class StorageOrders:
    """This carries out the `CreateFile`, `Fetch` and `Protect` orders that a NIC gets."""

    def __init__(self, nic: GridActor, storage: SiteStorage, room: RoomQueue, mover: Mover, fetcher: Fetcher) -> None:
        self.nic = nic
        self.storage = storage
        self.room = room
        self.mover = mover
        self.fetcher = fetcher
        self._writing: dict[CreateFile, list[Callable[[str], None]]] = {}
        self._refused: dict[CreateFile, str] = {}

    def create(self, order: CreateFile, answer: Callable[[str], None]) -> None:
        """Write a new file, once even if the order is repeated.

        `answer` gets the refusal, which is empty on success.
        """
        store = self._store_for(order)
        if order in self._refused:
            answer(self._refused[order])
        elif order in self._writing:
            self._writing[order].append(answer)
        else:
            self._writing[order] = [answer]
            _Write(self, order, store, partial(self._after_write, order, store)).begin()

    def fetch(self, file: DataFile, where: Locations, answer: Callable[[str], None]) -> None:
        """Copy a file to the site's cache. `answer` gets the refusal, which is empty on success."""
        _Copy(self, file, None, where, lambda _, refusal: answer(refusal)).begin()

    def protect(self, order: Protect, catalog: Address) -> None:
        """Protect an element's copy of a file, fetching it first if need be, and tell the catalog the result."""
        file, store = order.file, self.storage.stores[order.element]

        def done(replica: Replica | None, refusal: str) -> None:
            if replica is not None and (replica.is_doomed or replica.is_expired):
                refusal = "its copy is about to go"
            elif replica is not None:
                self.storage.protect(replica, True, is_permanent=order.is_permanent)
            delay = self.nic.grid.rules.timeout if store.is_down else None
            self.nic.send(catalog, ProtectionChanged(file.name, store.address, not refusal, refusal), delay=delay)

        replica = store.replicas.get(file.name)
        if store.is_down:
            done(None, f"{store.address} does not answer")
        elif replica is not None and replica.state == "stored":
            done(replica, "")
        elif order.locations is None:
            done(None, "it has no copy")
        elif store.spec.tape is None:
            _Copy(self, file, store, order.locations, done).begin()
        else:
            self._archive(file, store, order.locations, done)

    def _archive(self, file: DataFile, tape: Store, where: Locations, done: "_Done") -> None:
        """Write a file to tape from one of the site's disks. If no disk has it, it comes to the buffer first."""
        assert tape.spec.tape is not None
        holder = self.mover.new_name()

        def written(replica: Replica | None, refusal: str) -> None:
            done(replica, refusal)
            self.storage.release(holder)

        def buffered(replica: Replica | None, refusal: str) -> None:
            copy = replica or self.storage.find(file, tape.endpoint)
            if refusal or copy is None:
                done(None, refusal or "its disk does not answer")
                return
            if replica is not None:
                self.storage.lock(replica, holder)
            _Archiving(self, file, tape, Locations((copy.store.address,)), written).begin()

        on_disk = self.storage.find(file, tape.endpoint)
        disk = self.storage.stores[tape.spec.tape.buffer] if on_disk is None else on_disk.store
        _Copy(self, file, disk, where, buffered).begin()

    def _store_for(self, order: CreateFile) -> Store:
        """Return the disk to write a new file to, which for a tape is its buffer. Raises ValueError for a bad order."""
        grid, file = self.nic.grid, order.file
        if not isinstance(file, DataFile) or not isinstance(file.size, int) or file.size < 0 or file.name in grid.files:
            raise ValueError(f"CreateFile needs a DataFile with a new name and a whole size, but got {file!r}")
        disks = (each for each in self.storage.stores.values() if not each.spec.tape)
        roomiest = max(disks, key=lambda each: (not each.is_down, each.capacity - each.protected), default=None)
        element = order.element or (roomiest.address if roomiest else None)
        if element not in self.storage.stores:
            raise ValueError(f"{self.nic.site} has no storage element {order.element or ''} to write {file.name} to")
        tape = self.storage.stores[element].spec.tape
        return self.storage.stores[element if tape is None else tape.buffer]

    def _after_write(self, order: CreateFile, store: Store, replica: Replica | None, refusal: str) -> None:
        """Protect, record and register a file that was written, or record that it found no room, and then answer."""
        nic, file, job = self.nic, order.file, order.job or None
        if replica is not None and not replica.is_protected:
            is_permanent = order.keep is None and order.lifetime is None and order.element not in nic.grid.tapes
            self.storage.protect(replica, True, is_permanent=is_permanent)
            nic.record("files", FileRow(file.name, file.size, nic.now, store.address, "written", job, ""))
            target = order.element or store.address
            nic.send(store.spec.catalog, FileWritten(file, target, order.keep, order.lifetime))
        elif refusal == NO_ROOM:
            reason = f"{store.address} is down" if store.is_down else f"{store.address} has no room"
            nic.record("files", FileRow(file.name, file.size, nic.now, store.address, "unwritten", job, reason))
        if refusal and order.dispatch_id:
            self._refused[order] = refusal
        for answer in self._writing.pop(order):
            answer(refusal)


_Done = Callable[[Replica | None, str], None]


class _Copy(Errand):
    """This errand brings a file into `store` and may wait for room or, without a store, into any that has room now."""

    patience: Patience = "protection"

    def __init__(
        self, orders: StorageOrders, file: DataFile, store: Store | None, where: Locations, done: _Done
    ) -> None:
        self.name = file.name
        self.where = where
        self._orders = orders
        self._file = file
        self._store = store
        self._done = done
        self._is_open = True
        self._replica: Replica | None = None

    @property
    def is_open(self) -> bool:
        return self._is_open

    def begin(self) -> None:
        """Finish if the element is down or has the file. Otherwise find its sources, and ask for room."""
        orders, file = self._orders, self._file
        store = self._store
        if store is None and (copy := orders.storage.find(file, Endpoint(orders.nic.site))):
            store = copy.store
        if store is not None and store.is_down and self.patience != "repair":
            self._end(None, f"{store.address} does not answer")
        elif store is not None and orders.storage.master_at(store, file):
            self._end(None, "")
        elif store is not None and file.name in store.replicas:
            self._take(store.replicas[file.name], ())
        elif sources := self._sources():
            if store is None:
                self._take(orders.fetcher.admit(file, sources), sources)
            else:
                orders.room.ask(store, file, self.patience, lambda replica: self._take(replica, sources))

    def arrived(self, transfer: Transfer | None = None) -> None:
        self._end(self._replica, "")

    def fail(self, status: Ending, reason: str) -> None:
        self._end(None, reason)

    def _sources(self) -> Sequence[Endpoint]:
        """Return the sources to ask. Another of the site's own disks will do, though a job would never ask one."""
        copy = self._orders.storage.find(self._file, Endpoint(self._orders.nic.site))
        if copy is not None and copy.state == "stored":
            return [copy.store.endpoint]
        return self._orders.fetcher.sources_for(self, self._file)

    def _take(self, replica: Replica | None, sources: Sequence[Endpoint]) -> None:
        """Go on with the replica that holds the file's room: finish, fetch it, or wait for whoever fetches it."""
        self._replica = replica
        if replica is None:
            self._end(None, NO_ROOM)
        elif replica.state == "stored":
            self.arrived()
        elif replica.is_new and sources:
            self._bring(replica, sources)
        else:
            replica.waiters += (lambda is_stored: self.arrived() if is_stored else self.begin(),)

    def _bring(self, replica: Replica, sources: Sequence[Endpoint]) -> None:
        self._orders.fetcher.fetch(self._file, sources, replica, "", self)

    def _end(self, replica: Replica | None, refusal: str) -> None:
        if self._is_open:
            self._is_open = False
            self._done(replica, refusal)


class _Archiving(_Copy):
    """This errand writes a file to tape. If that fails, the catalog orders it again."""

    def broke_off(self, sent: int) -> None:
        self._end(None, "writing it to tape failed")

    def begin(self) -> None:
        if self.is_open:
            super().begin()


class _Write(_Copy):
    """This errand writes a new file, whose bytes come from a job's worker or from the site's gateway."""

    patience = "repair"

    def __init__(self, orders: StorageOrders, order: CreateFile, store: Store, done: _Done) -> None:
        super().__init__(orders, order.file, store, Locations(()), done)
        self._job = order.job
        self._source = order.source or Endpoint(orders.nic.site)

    def _sources(self) -> Sequence[Endpoint]:
        """Return the worker or the gateway that has the bytes.

        If it cannot send them, fail or wait, and return none.
        """
        mover, site = self._orders.mover, self._orders.nic.site
        if self.lacking:
            self.fail("lost", _WRITER_GONE)
        elif mover.reachable([self._source], site):
            return [self._source]
        else:
            mover.wait_for(self, [self._source], site)
        return ()

    def _bring(self, replica: Replica, sources: Sequence[Endpoint]) -> None:
        orders = self._orders
        if self._source.element is None and not replica.store.spec.has_links:
            orders.storage.settle(replica, True)
            self.arrived()
        else:
            orders.fetcher.fetch(self._file, sources, replica, self._job, self, purpose="write")
