"""The last step of a transfer at its source: handing it to the network, or to a tape library."""

from msgspec.structs import replace

from actors.data.storage import SiteStorage
from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK
from tokens import Address, LetThrough, StartTransfer, TransferEnded


class Outlet:
    def __init__(self, nic: GridActor, storage: SiteStorage) -> None:
        self._nic = nic
        self._storage = storage
        self._tapes = {address for address, store in storage.stores.items() if store.spec.tape}
        self._at_libraries: dict[str, tuple[Address, StartTransfer]] = {}

    def send(self, start: StartTransfer) -> None:
        """A transfer to or from tape must wait for a drive. One from a replica that is still coming is held back."""
        transfer, nic = start.transfer, self._nic
        for end in (transfer.source, transfer.destination) if self._tapes and transfer.purpose != "probe" else ():
            if end.element in self._tapes:
                self._at_libraries[transfer.name] = end.element, start
                nic.send(end.element, start)
                if self._storage.stores[end.element].is_down:
                    self.lose_library(end.element)
                return
        if transfer.origins:
            store = self._storage.stores[transfer.source.element or ""]
            replica = store.replicas.get(transfer.file.name)
            if replica is None and not self._storage.has_master(store, transfer.file):
                self._tell(start, TransferEnded(transfer, "absent"))
                return
            if replica is not None and replica.state != "stored":
                start = replace(start, is_held=True)
                replica.waiters += (lambda is_whole: nic.send(NETWORK, LetThrough(transfer.name, is_whole)),)
        nic.send(NETWORK, start)

    def pass_on(self, ended: TransferEnded) -> None:
        """Tell the ends of a transfer what a tape library has said of it."""
        if ended.transfer.name in self._at_libraries:
            self._tell(self._at_libraries.pop(ended.transfer.name)[1], ended)

    def lose_library(self, library: Address) -> None:
        """Those who wait for a library that has died find out after the timeout."""
        for name, (address, start) in list(self._at_libraries.items()):
            if address == library:
                del self._at_libraries[name]
                self._tell(
                    start, TransferEnded(start.transfer, "unreachable", (library,)), self._nic.grid.rules.timeout
                )

    def _tell(self, start: StartTransfer, ended: TransferEnded, delay: float | None = None) -> None:
        for end in start.ends[:1] if ended.outcome in ("error", "paused") else start.ends:
            self._nic.send(end, ended, delay=delay)
