"""Sends a file that must first come to one of the site's disks, from tape or from another site."""

from functools import partial
from math import inf

from msgspec.structs import replace

from actors.data.fetching import Fetcher
from actors.data.room import RoomQueue
from actors.data.sending import Sender
from actors.data.storage import SiteStorage
from actors.data.store import Replica, Store
from actors.platform.actor import GridActor
from tokens import Transfer


class Relay:
    """This part of a NIC serves the requests for files on tape, and the reads that pass through the site's cache."""

    def __init__(self, nic: GridActor, storage: SiteStorage, room: RoomQueue, sender: Sender, fetcher: Fetcher) -> None:
        self._nic = nic
        self._storage = storage
        self._room = room
        self._sender = sender
        self._fetcher = fetcher
        self._awaited: dict[str, Replica] = {}
        """This maps the name of each transfer that waits for a replica in the cache to that replica."""

    def serve(self, transfer: Transfer) -> None:
        """Serve a transfer whose source is the site's tape library, or its cache on behalf of other holders."""
        store = self._storage.stores[transfer.source.element or ""]
        if store.is_down:
            self._sender.start(transfer)
        elif transfer.origins:
            self._through_cache(transfer)
        else:
            self._from_tape(transfer, store)

    def hurry(self, name: str) -> None:
        """Make the fetch urgent that the transfer of this name waits for, if there is one."""
        if name in self._awaited:
            self._fetcher.hurry(self._awaited[name])

    def _from_tape(self, transfer: Transfer, tape: Store) -> None:
        """Send the file from a disk that has it, or recall it to the buffer first, or read it straight from tape."""
        assert tape.spec.tape is not None
        storage, file, buffer = self._storage, transfer.file, self._storage.stores[tape.spec.tape.buffer]
        # The site's own jobs and copies have looked at its disks already, and have taken room in one if there is any.
        is_direct = transfer.requester == self._nic.address and transfer.purpose != "stream"
        copy = None if is_direct else storage.find(file, transfer.destination)
        if copy is not None and copy.state == "stored":
            self._sender.start(replace(transfer, source=copy.store.endpoint))
        elif is_direct or not (file.name in tape.replicas or storage.master_at(tape, file)):
            self._sender.start(transfer)
        else:
            self._room.ask(buffer, file, "locks", partial(self._recall, replace(transfer, asked=self._nic.now), tape))

    def _recall(self, transfer: Transfer, tape: Store, replica: Replica | None) -> None:
        """Recall a file to its `replica` in the buffer, and then send it on.

        If the buffer had no room, there is no replica, and the drive reads straight to the destination.
        """
        if replica is not None and replica.is_new:
            self._fetcher.fetch(transfer.file, [tape.endpoint], replica, transfer.job, asked=transfer.asked)
        move = None if replica is None else self._fetcher.incoming.get(replica)
        if replica is not None and replica.state == "stored":
            self._after_recall(transfer, replica, True)
        elif replica is not None and move is not None and move.transfer.source == tape.endpoint:
            replica.waiters += (partial(self._after_recall, transfer, replica),)
        else:
            self._sender.start(transfer)

    def _after_recall(self, transfer: Transfer, replica: Replica, is_stored: bool) -> None:
        self._sender.start(replace(transfer, source=replica.store.endpoint) if is_stored else transfer)

    def _through_cache(self, transfer: Transfer) -> None:
        """Send a file from the cache, and fetch it from its holders first if the cache lacks it.

        If the cache cannot get the file or cannot keep it, it answers that the file is absent, and the reader asks the
        holders itself.
        """
        storage, fetcher, file = self._storage, self._fetcher, transfer.file
        copy = storage.find(file, transfer.destination)
        if copy is not None and copy.state == "stored":
            self._sender.start(replace(transfer, source=copy.store.endpoint, found="hit"))
            return
        replica, found = copy, "joined"
        if replica is None:
            others = [
                each for each in transfer.origins if each.site != self._nic.site or each.element in self._nic.grid.tapes
            ]
            sources, found = fetcher.reachable(others), "miss"
            if not sources or (replica := fetcher.admit(file, sources)) is None:
                self._sender.answer(transfer, "absent")
                return
            sources = fetcher.ranked(file, sources, replica.store.endpoint, ())
            manner = {"is_spare": transfer.is_spare, "is_urgent": transfer.is_urgent, "is_watched": True}
            fetcher.fetch(file, sources, replica, transfer.job, None, (), None, **manner)
            # The file leaves no faster than it can come.
            pace = self._nic.grid.topology.route(sources[0], replica.store.endpoint).bandwidth
            transfer = replace(transfer, rate=min(pace, transfer.rate or inf) if pace < inf else transfer.rate)
        elif transfer.is_urgent:
            fetcher.hurry(replica)
        storage.use(replica, transfer.name, is_use=found == "joined")
        self._pass_on(replace(transfer, source=replica.store.endpoint, found=found), replica)

    def _pass_on(self, transfer: Transfer, replica: Replica) -> None:
        """Send on a file that is coming into the cache.

        The transfer begins with the file's first byte if the cache is told of that, and otherwise once the file is
        stored.
        """
        is_waiting = True

        def set_out(is_coming: bool = True) -> None:
            nonlocal is_waiting
            if is_waiting and is_coming:
                self._sender.launch(transfer, is_locked=True)
            elif is_waiting:
                self._sender.answer(transfer, "absent")
            is_waiting = False

        self._awaited[transfer.name] = replica
        replica.waiters += (set_out, lambda _: self._awaited.__delitem__(transfer.name))
        move = self._fetcher.incoming.get(replica)
        if move is not None and move.followers is None:
            set_out()
        elif move is not None and move.followers is not None:
            move.followers += (set_out,)
