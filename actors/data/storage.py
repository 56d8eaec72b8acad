"""A site's storage elements, as its NIC keeps account of them."""

from collections.abc import Callable, Collection, Iterable
from operator import attrgetter

from actors.data.store import LocalCopy, Master, Replica, Store
from actors.platform.actor import GridActor
from actors.records import ReplicaRow
from director.actor import port_of
from tokens import Address, Condition, DataFile, Endpoint, Lock, ReplicaAdded, ReplicaRemoved, Space, StorageHeld

ALREADY_THERE = "already there"
DELETED = "{} was deleted at the end of its lifetime"
_FREE_OF = attrgetter("free")


class SiteStorage:
    """This finds, locks, admits and evicts a site's replicas, and registers every change with the catalog."""

    def __init__(self, nic: GridActor) -> None:
        self._port = port_of(nic)
        self._clock = self._port.clock
        self._grid = grid = nic.grid
        self._masters = grid.masters
        self.stores: dict[Address, Store] = {}
        tapes = sorted(each for each in grid.tapes if grid.storage[each].site == nic.site)
        for spec in (grid.storage[address] for address in (*grid.storage_at(nic.site), *tapes)):
            random = nic.stream("eviction", of=spec.address)
            self.stores[spec.address] = Store(spec, (spec.eviction or grid.rules.eviction).create(random))
        self.has_deleted = False
        self.on_more_room: Callable[[], None] | None = None
        """While writes wait for room, this is called whenever some may have come free."""
        self._up = [each for each in self.stores.values() if not each.spec.tape]
        self.disks_up = {each.address for each in self._up}
        """The addresses of the elements that `find` searches."""
        self.down: set[Address] = set()
        """The addresses of the disks and tape libraries that are down."""
        self._locks: dict[str, list[Replica]] = {}
        """The replicas that each holder has locked.

        A holder is the name of a job's dispatch, a transfer or the like.
        """
        self._tickets: dict[str, Replica] = {}
        """The replicas whose room has been promised to a booking, by the names of those promises."""
        self._wiped: dict[Address, list[str]] = {}
        """The files that each element has lost, of which the catalog hears once the element is back."""
        self._record = nic.recorder("replicas", ReplicaRow)

    def find(self, file: DataFile, reader: Endpoint) -> LocalCopy | None:
        """Return the copy of a file that an element which is up holds or awaits, or None.

        Of several, take the reader's quickest.
        """
        found: LocalCopy | None = None
        for store in self._up:
            copy = store.replicas.get(file.name) or self.master_at(store, file)
            if copy is not None and (found is None or self._is_quicker(store, found.store, file, reader)):
                found = copy
        return found

    def use(self, replica: Replica, holder: str | None, is_use: bool) -> None:
        """Mark a replica as just used, and lock it for the holder if there is one. `is_use` counts it as a new use."""
        store = replica.store
        replica.recency = store.counter = store.counter + 1
        replica.last_used = self._clock.now
        replica.uses += is_use
        if holder is None:
            store.unsorted[replica] = None
        else:
            self.lock(replica, holder)

    def lock(self, copy: LocalCopy, holder: str) -> None:
        """Keep a copy from eviction until `release` is called for this holder."""
        if type(copy) is Replica:
            copy.locks += 1
            copy.store.unsorted[copy] = None
            self._locks.setdefault(holder, []).append(copy)

    def release(self, holder: str) -> None:
        """Lift all the locks of a holder, and delete any expired replica that is then unlocked."""
        for replica in self._locks.pop(holder, ()):
            replica.locks -= 1
            replica.store.unsorted[replica] = None
            if replica.is_expired:
                self.delete(replica.file, replica.store)
            if self.on_more_room is not None:
                self.on_more_room()

    def master_at(self, store: Store, file: DataFile) -> Master | None:
        """Return an element's master of a file, if it has had one from the start and has not deleted it."""
        if store.address in self._masters[file.name] and file.name not in store.deleted_masters:
            return store.master
        return None

    def first_expired(self, files: Iterable[DataFile]) -> DataFile | None:
        """Return the first of the files whose copy here is still in use but is to be deleted, or None."""
        replicas = (store.replicas.get(file.name) for file in files for store in self._up)
        return next((replica.file for replica in replicas if replica is not None and replica.is_expired), None)

    def protect(self, replica: Replica, is_protected: bool, *, is_permanent: bool = False) -> None:
        """Protect a stored replica from eviction, or end its protection."""
        store = replica.store
        store.protected += (is_protected - replica.is_protected) * replica.file.size
        store.permanent += (is_permanent - replica.is_permanent) * replica.file.size
        if is_protected != replica.is_protected:
            event = "protected" if is_protected else "released"
            self._record((self._clock.now, event, replica.file.name, store.address, replica.file.size))
        replica.is_protected, replica.is_permanent = is_protected, is_permanent
        store.unsorted[replica] = None
        self._tell_of_room()

    def delete(self, file: DataFile, store: Store) -> None:
        """Delete a copy now or, if it is still being written or read, as soon as that is over."""
        self.has_deleted = True
        if store.address in self._masters[file.name]:
            store.deleted_masters.add(file.name)
        if replica := store.replicas.get(file.name):
            replica.is_expired = True
            if replica.state == "stored" and not replica.locks:
                self._remove(replica, "deleted")
                self._port.send(store.spec.catalog, ReplicaRemoved(file.name, store.address))

    def could_ever_keep(self, file: DataFile) -> bool:
        """Say whether any storage element that is up is large enough for the file."""
        return any(file.size <= store.spec.capacity for store in self._up)

    def admit(self, file: DataFile, sparing: Collection[DataFile] = (), only: Store | None = None) -> Replica | None:
        """Make room for a file without evicting those in `sparing`, and return its replica, or None if that fails.

        It goes to `only` if that is given, and otherwise to the element with most free room that will take it.
        """
        stores = self._up if only is None else [only]
        for store in sorted(stores, key=_FREE_OF, reverse=True) if len(stores) > 1 else stores:
            if (victims := store.victims_for(file.size, sparing)) is not None:
                replica = store.add(file, self._clock.now)
                self._take_room(replica, victims)
                return replica
        return None

    def settle(self, replica: Replica, has_arrived: bool) -> bool:
        """Note that one of the transfers that bring a replica is over. Return False if it will not be stored."""
        if replica.state == "incoming" and not has_arrived:
            self._remove(replica, "withdrawn")
        elif replica.state == "incoming":
            replica.parts -= 1
            if replica.parts <= 0:
                store, file = replica.store, replica.file
                replica.state = "stored"
                store.unsorted[replica] = None
                if replica.ticket:
                    self._tickets.pop(replica.ticket, None)
                self._record((self._clock.now, "stored", file.name, store.address, file.size))
                self._port.send(store.spec.catalog, ReplicaAdded(file.name, store.address))
                if replica.waiters or self.on_more_room:
                    self._tell_waiters(replica, True)
        return replica.state != "gone"

    def hold(self, locks: Collection[Lock], spaces: Collection[Space]) -> StorageHeld:
        """Take a booking's locks and promise its room, all or none. Nothing is evicted until `keep_promise`."""
        # Locks come first, so that making room cannot evict what the same booking reads.
        for element, file, holder in locks:
            store = self.stores[element]
            replica = store.replicas.get(file.name)
            if store.is_down or replica is None or replica.state != "stored" or replica.is_doomed:
                return self.free(locks, (), f"no replica for {file.name} at {element}", (element, file.name))
            self.use(replica, holder, is_use=True)
        for element, file, ticket, keeper, _ in spaces:
            store = self.stores[element]
            if self.find(file, store.endpoint) is not None:
                return self.free(locks, spaces, ALREADY_THERE, (element, file.name))
            if store.is_down or (victims := store.victims_for(file.size, ())) is None:
                return self.free(locks, spaces, f"no space for {file.name} at {element}", (element, file.name))
            replica = self._tickets[ticket] = store.add(file, self._clock.now)
            self.use(replica, keeper, is_use=False)
            replica.victims, replica.ticket = victims, ticket
            self._set_aside(replica, 1)
        return StorageHeld(self._room())

    def free(
        self,
        locks: Iterable[Lock],
        spaces: Iterable[Space],
        refusal: str = "",
        unavailable: tuple[Address, str] | None = None,
    ) -> StorageHeld:
        """Give back a booking's locks, and the room of those of its replicas that have not come."""
        for lock in locks:
            self.release(lock.holder)
        for space in spaces:
            self.release(space.holder or "")
            self.withdraw(space.ticket)
        return StorageHeld(self._room(), refusal, unavailable)

    def keep_promise(self, ticket: str) -> Replica | None:
        """Make the room that was promised to a booking, now that it is dispatched. Return None if it was given back."""
        replica = self._tickets.get(ticket)
        if replica is None or replica.state != "promised":
            return None
        self._take_room(replica, self._set_aside(replica, -1))
        return replica

    def withdraw(self, ticket: str) -> None:
        """Give back the room that was promised under this name, unless its replica has been stored."""
        if replica := self._tickets.pop(ticket, None):
            self._withdraw(replica)

    def follow(self, condition: Condition) -> None:
        """Take in an element's failure or repair.

        An element that dies loses what it was being sent. The catalog hears of lost replicas once it is back.
        """
        store = self.stores[condition.target]
        store.is_down = condition.dead
        self._up = [each for each in self.stores.values() if not each.is_down and not each.spec.tape]
        self.disks_up = {each.address for each in self._up}
        self.down = {each.address for each in self.stores.values() if each.is_down}
        for replica in [each for each in store.replicas.values() if each.state != "stored"] if store.is_down else ():
            self._withdraw(replica)
        for replica in list(store.replicas.values()) if condition.wipe else ():
            self._remove(replica, "lost")
            self._wiped.setdefault(store.address, []).append(replica.file.name)
        for name in () if store.is_down else self._wiped.pop(store.address, ()):
            self._port.send(store.spec.catalog, ReplicaRemoved(name, store.address))
        self._tell_of_room()

    def _is_quicker(self, store: Store, rival: Store, file: DataFile, reader: Endpoint) -> bool:
        """Say whether one element would deliver a file to the reader sooner than another."""
        return self._grid.quickest_first(file, (rival.address, store.address), reader)[0] == store.address

    def _take_room(self, replica: Replica, victims: Iterable[Replica]) -> None:
        """Evict the victims, and give their room to a replica, which is then incoming."""
        store, file = replica.store, replica.file
        for victim in victims:
            self._remove(victim, "evicted")
            self._port.send(store.spec.catalog, ReplicaRemoved(victim.file.name, store.address))
        store.free -= file.size
        replica.state = "incoming"
        self._record((self._clock.now, "admitted", file.name, store.address, file.size))

    def _set_aside(self, replica: Replica, step: int) -> Collection[Replica]:
        """Reserve the room and the victims of a promised replica or, with a step of -1, free them.

        Return the victims.
        """
        store, victims = replica.store, replica.victims
        store.free -= step * max(replica.file.size - sum([victim.file.size for victim in victims]), 0)
        for victim in victims:
            victim.is_doomed, victim.locks = step > 0, victim.locks + step
            store.unsorted[victim] = None
        replica.victims = victims if step > 0 else ()
        return victims

    def _withdraw(self, replica: Replica) -> None:
        """Drop a replica that has not arrived, and give back its room."""
        if replica.state == "promised":
            self._set_aside(replica, -1)
            replica.store.remove(replica)
            self._tell_waiters(replica, False)
        elif replica.state == "incoming":
            self._remove(replica, "withdrawn")

    def _remove(self, replica: Replica, event: str) -> None:
        store, file = replica.store, replica.file
        store.remove(replica)
        store.free += file.size
        self._record((self._clock.now, event, file.name, store.address, file.size))
        if event != "evicted":
            self._tell_waiters(replica, False)

    def _tell_waiters(self, replica: Replica, is_stored: bool) -> None:
        waiters, replica.waiters = replica.waiters, ()
        for waiter in waiters:
            waiter(is_stored)
        self._tell_of_room()

    def _tell_of_room(self) -> None:
        if self.on_more_room is not None:
            self.on_more_room()

    def _room(self) -> tuple[tuple[Address, int], ...]:
        """Return the free bytes of each storage element that is up."""
        return tuple([(store.address, store.free) for store in self._up])
