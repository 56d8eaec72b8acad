"""Bringing catalogued files from other sites: choosing the source, and joining what is already on its way."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from actors.data.mover import Move, Mover
from actors.data.storage import SiteStorage
from actors.data.store import Replica
from actors.data.visits import Errand
from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK
from director import not_after
from tokens import Address, DataFile, Endpoint, Hurry, Locations, Purpose, Transfer


class Fetcher:
    def __init__(self, nic: GridActor, storage: SiteStorage, mover: Mover) -> None:
        self._nic = nic
        self._grid = nic.grid
        self._storage = storage
        self._mover = mover
        self._incoming: dict[Replica, Move] = {}

    def holders(self, where: Locations) -> list[Endpoint]:
        """Those that `policies.source` allows. The site's own have been looked at, unless they are down."""
        allowed = where.masters if self._grid.rules.source == "master" else where.masters + where.replicas
        stores, endpoint = self._storage.stores, self._grid.endpoint
        return [endpoint(each) for each in allowed if each not in stores or stores[each].is_down]

    def reachable(self, holders: Sequence[Endpoint]) -> Sequence[Endpoint]:
        return self._mover.reachable(
            [each for each in holders if each.element not in self._storage.stores], self._nic.site
        )

    def ranked(
        self, file: DataFile, sources: Sequence[Endpoint], destination: Endpoint, last: Collection[Address | None]
    ) -> Sequence[Endpoint]:
        """The quickest first, but those in `last` after the others."""
        if len(sources) == 1:
            return sources
        addresses = self._grid.quickest_first(file, [each.element or "" for each in sources], destination)
        return [self._grid.endpoint(each) for each in sorted(addresses, key=last.__contains__)]

    def fetch(
        self,
        file: DataFile,
        sources: Sequence[Endpoint],
        into: Replica | Endpoint,
        job: str,
        errand: Errand | None = None,
        *,
        is_spare: bool = False,
    ) -> Move:
        """Have a file brought from the first source that will, into an admitted replica or a worker's scratch space."""
        purpose: Purpose = "replica" if isinstance(into, Replica) else "scratch"
        destination = into.store.endpoint if isinstance(into, Replica) else into
        name, nic = self._mover.new_name(), self._nic.address
        transfer = Transfer(name, file, sources[0], destination, purpose, job, nic, None, is_spare)
        move = Move(transfer, [errand] if errand else [], None, sources[1:])
        if isinstance(into, Replica):
            move.settle, self._incoming[into] = partial(self._settle, into), move
        self._mover.request(move)
        return move

    def join(self, replica: Replica, errand: Errand) -> None:
        """Have an errand wait for a replica that is on its way. If that was only a prefetch, it no longer is."""
        move = self._incoming[replica]
        move.errands.append(errand)
        if move.transfer.is_spare:
            move.transfer = replace(move.transfer, is_spare=False)
            self._nic.send(NETWORK, Hurry(move.transfer.name))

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

    def _settle(self, replica: Replica | None, has_arrived: bool) -> bool:
        if replica is None:
            return False
        self._incoming.pop(replica, None)
        return self._storage.settle(replica, has_arrived)
