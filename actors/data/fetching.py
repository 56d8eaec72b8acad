"""The fetching of catalogued files from other sites."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from actors.data.errands import Errand
from actors.data.mover import Move, Mover
from actors.data.storage import SiteStorage
from actors.data.store import Replica, Store
from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK
from actors.platform.rules import pause_after
from director import AskTimeout, not_after
from tokens import Address, DataFile, Endpoint, Hurry, Locations, Purpose, ResolveFiles, Transfer

_LEAST_PAUSE = 1.0


class Fetcher:
    """The fetcher chooses the source for a file, starts its transfer, and lets others join one that is under way."""

    def __init__(self, nic: GridActor, storage: SiteStorage, mover: Mover) -> None:
        self._nic = nic
        self._grid = grid = nic.grid
        self._storage = storage
        self._mover = mover
        self._only_masters = grid.rules.source == "master"
        self._has_tapes = bool(grid.tapes)
        self.incoming: dict[Replica, Move] = {}
        """The transfer that brings each incoming replica, unless that has a reservation."""
        caches = grid.storage_at(grid.reads_through[nic.site]) if nic.site in grid.reads_through else []
        largest = max(caches, key=lambda each: grid.storage[each].capacity, default=None)
        self._through = [] if largest is None else [grid.endpoint(largest)]

    def holders(self, where: Locations) -> list[Endpoint]:
        """Return the holders that `policies.source` allows.

        The site's own disks are left out while they are up, since they have been searched already.
        """
        holders = []
        for address in where.masters if self._only_masters else where.masters + where.replicas:
            if address not in self._storage.disks_up:
                holders.append(self._grid.endpoint(address))
        return holders

    def reachable(self, holders: Sequence[Endpoint]) -> Sequence[Endpoint]:
        """Return those of the holders that are not known to be down or out of reach."""
        if self._storage.down:
            holders = [each for each in holders if each.element not in self._storage.down]
        return self._mover.reachable(holders, self._nic.site)

    def sources_for(self, errand: Errand, file: DataFile) -> Sequence[Endpoint]:
        """Return the holders that an errand can ask now.

        If there are none, the errand fails if no copy is left, and is otherwise begun again when there may be one.
        """
        holders = self.holders(errand.where)
        if errand.lacking:
            holders = [each for each in holders if each not in errand.lacking]
        if not errand.where.gone and (sources := self.reachable(holders)):
            return sources
        # A master on disk is sure to be there. Any other copy may have come or gone since the catalog was asked.
        is_sure = any(each.element in self._grid.masters[file.name] for each in holders)
        tapes = [each for each in map(self._grid.endpoint, errand.where.tapes) if each not in errand.lacking]
        if errand.where.gone:
            errand.fail("failed", errand.where.gone)
        elif not (is_sure or errand.is_located) or not (holders or tapes):
            self._nic.spawn(self._locate(errand, file))
        elif sources := self.reachable(tapes):
            return sources
        else:
            errand.is_located = False
            self._mover.wait_for(errand, holders + tapes, self._nic.site)
        return ()

    def buffer_for(self, sources: Sequence[Endpoint]) -> Store | None:
        """Return the buffer that a file must go to if one of its sources is the site's own tape library, or None."""
        stores = self._storage.stores
        for each in sources:
            if each.element in stores and (tape := stores[each.element].spec.tape):
                return stores[tape.buffer]
        return None

    def admit(self, file: DataFile, sources: Sequence[Endpoint], sparing: Collection[DataFile] = ()) -> Replica | None:
        """Make room for a file in the site's cache or, for a recall, in the tape's buffer.

        Return None if that fails.
        """
        buffer = self.buffer_for(sources) if self._has_tapes else None
        return None if buffer is not None and buffer.is_down else self._storage.admit(file, sparing, buffer)

    def ranked(
        self, file: DataFile, sources: Sequence[Endpoint], destination: Endpoint, last: Collection[Address | None]
    ) -> Sequence[Endpoint]:
        """Sort sources with the site's own first, and then the quickest. Those in `last` go after all the others."""
        if len(sources) == 1:
            return sources
        addresses = self._grid.quickest_first(file, [each.element or "" for each in sources], destination)
        addresses.sort(key=lambda each: (each in last, each not in self._storage.stores))
        return [self._grid.endpoint(each) for each in addresses]

    def fetch(
        self,
        file: DataFile,
        sources: Sequence[Endpoint],
        into: Replica | Endpoint,
        job: str,
        errand: Errand | None = None,
        suspects: tuple[Address, ...] = (),
        purpose: Purpose | None = None,
        **manner: Any,
    ) -> Move:
        """Have a file brought from the best source that can send it, into an admitted replica or to a worker.

        The `suspects`, and the source that last failed the errand, are asked last. `manner` has further fields of the
        `Transfer`. What a job reads goes through the site's remote cache, if any.
        """
        if isinstance(into, Replica):
            replica, destination, purpose = into, into.store.endpoint, purpose or "replica"
        else:
            replica, destination, purpose = None, into, purpose or "scratch"
        if len(sources) > 1:
            broken = errand.last_broken.element if errand and errand.last_broken else None
            sources = self.ranked(file, sources, destination, (*suspects, broken))
        may_go_through = self._through and job and purpose != "write" and sources[0].site != self._nic.site
        if may_go_through and self.reachable(self._through):
            manner["origins"], sources = tuple(sources), [*self._through, *sources]
        transfer = Transfer(
            self._mover.new_name(), file, sources[0], destination, purpose, job, self._nic.address, **manner
        )
        move = Move(transfer, [errand] if errand else [], None, sources[1:])
        if replica is not None:
            move.settle, self.incoming[replica], replica.parts = partial(self._settle, replica), move, 1
        self._mover.request(move)
        return move

    def join(self, replica: Replica, errand: Errand) -> None:
        """Have a job that holds cores wait for a replica that is on its way."""
        self.incoming[replica].errands.append(errand)
        self.hurry(replica)

    def hurry(self, replica: Replica) -> None:
        """Make a replica's transfer urgent, since a job that holds cores now waits for it.

        It is no prefetch any more.
        """
        move = self.incoming.get(replica)
        if move is None or move.transfer.is_urgent:
            return
        transfer, move.transfer = move.transfer, replace(move.transfer, is_spare=False, is_urgent=True)
        if transfer.is_spare:
            self._nic.send(NETWORK, Hurry(transfer.name))
        if transfer.origins or self._grid.rules.transfers.active:
            self._nic.send(self._grid.nics[transfer.source.site], Hurry(transfer.name))

    def expect(self, transfers: Sequence[Transfer], errands: Sequence[Errand]) -> bool:
        """Make room for reserved transfers and wait for them, each with its errand if there are any.

        Returns False, having given back the room, if one of them should have begun already.
        """
        if not all(each.flow and not_after(self._nic.now, each.flow.start) for each in transfers):
            for transfer in transfers:
                self._storage.withdraw(transfer.name)
            return False
        replicas: dict[str, Replica | None] = {}
        for index, transfer in enumerate(transfers):
            move, name = Move(transfer, list(errands[index : index + 1])), transfer.file.name
            if transfer.purpose == "replica":
                replica = replicas[name] = replicas.get(name) or self._storage.keep_promise(transfer.name)
                move.settle = partial(self._settle, replica)
                if replica is not None:
                    replica.parts += 1
            assert transfer.flow is not None
            self._mover.expect(move, transfer.flow.arrival)
        return True

    async def _locate(self, errand: Errand, file: DataFile) -> None:
        """Ask the catalog where a file is now. If it has just been asked in vain, its news is given time to come."""
        nic, give_up = self._nic, self._grid.rules.give_up
        waited = nic.now - errand.failing_since.setdefault(errand.name, nic.now)
        if errand.is_located:
            await nic.sleep(max(pause_after(waited), _LEAST_PAUSE))
        where = await self._ask_catalog(errand, file) if waited < give_up else None
        if not errand.is_open:
            return
        if where is None:
            errand.give_up(give_up)
            return
        errand.where, errand.lacking, errand.is_located = where, frozenset(), True
        if errand.is_stalled:
            errand.resume()
        else:
            errand.begin()

    async def _ask_catalog(self, errand: Errand, file: DataFile) -> Locations | None:
        """Return where the catalog has a file, or None if it stays silent.

        The errand stalls while it is out of reach.
        """
        catalog = self._grid.catalog
        assert catalog is not None
        for timeout in (self._nic.patience(catalog), self._grid.rules.give_up):
            try:
                where: Locations = (await self._nic.ask(catalog, ResolveFiles((file,)), timeout=timeout)).locations[0]
            except AskTimeout:
                if errand.is_open and not errand.is_stalled:
                    errand.stall()
            else:
                return where
        return None

    def _settle(self, replica: Replica | None, has_arrived: bool) -> bool:
        """Note that a replica's transfer is over, and return whether the replica is kept."""
        if replica is None:
            return False
        self.incoming.pop(replica, None)
        return self._storage.settle(replica, has_arrived)
