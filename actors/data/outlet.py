"""The last step of a transfer at its source: handing it to the network, or to a tape library."""

from collections.abc import Callable

from msgspec.structs import replace

from actors.data.storage import SiteStorage
from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK
from tokens import Address, LetThrough, StartTransfer, Transfer, TransferEnded


class Outlet:
    """The outlet hands a site's outgoing transfers to the network, after a tape library's drive if they need one."""

    def __init__(self, nic: GridActor, storage: SiteStorage, is_there: Callable[[Transfer], bool]) -> None:
        self._nic = nic
        self._storage = storage
        self._is_there = is_there
        self._tapes = {address for address, store in storage.stores.items() if store.spec.tape}
        self._at_libraries: dict[str, tuple[Address, StartTransfer]] = {}

    def library_of(self, transfer: Transfer) -> Address | None:
        """Return the site's tape library that must give the transfer a drive, or None."""
        ends = () if transfer.purpose == "probe" else (transfer.source.element, transfer.destination.element)
        return next((end for end in ends if end in self._tapes), None)

    def send(self, start: StartTransfer) -> None:
        """Start a transfer now, or hand it to the tape library that must first give it a drive."""
        if (library := self.library_of(start.transfer)) is None:
            self.let_out(start)
            return
        self._at_libraries[start.transfer.name] = library, start
        self._nic.send(library, start)
        if self._storage.stores[library].is_down:
            self.lose_library(library)

    def let_out(self, start: StartTransfer) -> None:
        """Have the bytes move now. A transfer from a replica that is still coming is held back until that is whole."""
        transfer, nic = start.transfer, self._nic
        if not self._is_there(transfer):
            self._tell(start, TransferEnded(transfer, "absent"))
            return
        store = self._storage.stores[transfer.source.element or ""] if transfer.origins else None
        if store and (replica := store.replicas.get(transfer.file.name)) and replica.state != "stored":
            start = replace(start, is_held=True)
            replica.waiters += (lambda is_whole: nic.send(NETWORK, LetThrough(transfer.name, is_whole)),)
        nic.send(NETWORK, start)

    def pass_on(self, ended: TransferEnded) -> None:
        """Tell the ends of a transfer what a tape library has said of it."""
        if ended.transfer.name in self._at_libraries:
            self._tell(self._at_libraries.pop(ended.transfer.name)[1], ended)

    def lose_library(self, library: Address) -> None:
        """Fail the transfers that wait for a library which has died. Their ends find out after the timeout."""
        for name, (address, start) in list(self._at_libraries.items()):
            if address == library:
                del self._at_libraries[name]
                self._tell(
                    start, TransferEnded(start.transfer, "unreachable", (library,)), self._nic.grid.rules.timeout
                )

    def _tell(self, start: StartTransfer, ended: TransferEnded, delay: float | None = None) -> None:
        """Tell a transfer's ends of its outcome. Only the source hears of an error or a pause."""
        for end in start.ends[:1] if ended.outcome in ("error", "paused") else start.ends:
            self._nic.send(end, ended, delay=delay)
