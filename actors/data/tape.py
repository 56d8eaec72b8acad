"""Defines the tape library, with its drives and cartridges."""

from collections import OrderedDict, deque
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from pydantic import Field

from actors.failures.element import Element
from actors.platform.hardware import StorageSpec, TapeSpec
from actors.plugin.quantities import Bandwidth, Count, Duration, Size
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.records import TapeRow
from director import handles
from tokens import Address, Alive, Condition, DataFile, Message, StartTransfer, TransferEnded


class _Request(Struct):
    """This is one read or write, with the times at which it was requested, taken by a drive and begun."""

    start: StartTransfer
    cartridge: int
    requested: float
    taken: float = 0.0
    began: float | None = None
    mounts: int = 0


class _Drive(Struct):
    """A drive may hold a cartridge, and serves one request at a time."""

    number: int
    cartridge: int | None = None
    request: _Request | None = None


class HeadInPlace(Message, frozen=True):
    """A drive has mounted its cartridge, if it had to, and has wound to the file."""

    drive: int


@register
class TapeLibrary(Element):
    """Keeps files on cartridges, which its drives mount to read or write them. Nothing on it is ever evicted.

    A drive takes the cartridge with the oldest request, and serves all its requests before it takes another.
    """

    class Settings(Element.Settings):
        drives: Count = Field(1, description="This many cartridges can be mounted at once.")
        rate: Bandwidth = Field(description="Each drive reads or writes at this rate.")
        mount: Duration = Field(description="It takes this long to bring a cartridge to a drive and load it.")
        seek: Duration = Field(description="It takes this long to wind to a file, before each read or write.")
        unmount: Duration = Field(0.0, description="It takes this long to rewind a cartridge and put it back.")
        cartridge: Size = Field(description="Each cartridge holds this much data.")
        buffer: Peer = Field(description="Files are recalled to this storage element, and written to tape from it.")
        catalog: Peer = Field("catalog", description="It tells this catalog of the files that it gains and loses.")

        def spec(self, address: Address, site: str) -> StorageSpec:
            return StorageSpec(address, site, self.catalog, 0, tape=TapeSpec(self.drives, self.buffer))

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._cartridge_of: dict[str, int] = {}
        self._last_cartridge, self._written = 1, 0
        for name, holders in self.grid.masters.items():
            if self.address in holders:
                self._place(self.grid.files[name])
        self._drives: list[_Drive] = []
        self.die()

    def on_stop(self) -> None:
        for drive in self._drives:
            self._free(drive, "unfinished")

    def die(self) -> None:
        """Empty the drives and forget all requests. The site's NIC tells those who waited."""
        while self._drives:
            self._free(self._drives.pop(), "aborted")
        self._mounted: dict[int | None, _Drive] = {}
        self._moving: dict[str, _Drive] = {}
        self._waiting: OrderedDict[int, deque[_Request]] = OrderedDict()
        """The requests wait here by cartridge, and the cartridge with the oldest request comes first."""

    def follow(self, condition: Condition, restarted: bool) -> None:
        """Tell the information service when the library has come back up."""
        if restarted:
            self.send(self.settings.information, Alive(self.address, self.now, self.now, ()))

    @handles(StartTransfer)
    def on_request(self, start: StartTransfer) -> None:
        """Queue a read or a write for its cartridge. A file that is written gets its place on the tape now."""
        file = start.transfer.file
        is_write = start.transfer.destination.element == self.address
        cartridge = self._place(file) if is_write else self._cartridge_of[file.name]
        self._waiting.setdefault(cartridge, deque()).append(
            _Request(start, cartridge, self.now if start.transfer.asked is None else start.transfer.asked)
        )
        self.when_settled(self._put_drives_to_work)

    @handles(HeadInPlace)
    def on_head_in_place(self, news: HeadInPlace) -> None:
        """Have the NIC start the drive's transfer, at no more than the drive's rate."""
        drive = self._drives[news.drive - 1]
        assert drive.request is not None
        start, drive.request.began = drive.request.start, self.now
        self._moving[start.transfer.name] = drive
        rate = min(self.settings.rate, start.rate or self.settings.rate)
        self.send(self.settings.nic, replace(start, ends=(self.address,), rate=rate))

    @handles(TransferEnded)
    def on_transfer_ended(self, ended: TransferEnded) -> None:
        """Free the transfer's drive for the next request, and pass the news on to the NIC."""
        drive = self._moving.get(ended.transfer.name)
        if drive is None or drive.request is None or drive.request.start.transfer is not ended.transfer:
            return  # it began before the library failed
        del self._moving[ended.transfer.name]
        self._free(drive, "done" if ended.outcome == "arrived" else "aborted")
        self.send(self.settings.nic, ended)
        self.when_settled(self._put_drives_to_work)

    def _free(self, drive: _Drive, status: str) -> None:
        """Take a drive's request away, if it has one, and record it in the table `tape` with this status."""
        if (request := drive.request) is not None:
            drive.request, transfer = None, request.start.transfer
            action = "write" if transfer.destination.element == self.address else "recall"
            times = request.requested, request.taken, self.now if request.began is None else request.began, self.now
            where = request.cartridge, drive.number, request.mounts
            self.record("tape", TapeRow(transfer.file.name, self.address, action, *where, *times, status))

    def _place(self, file: DataFile) -> int:
        """Put a file after the last one written, and return the number of its cartridge.

        A file that does not fit on the last cartridge begins the next.
        """
        if self._written and self._written + file.size > self.settings.cartridge:
            self._last_cartridge, self._written = self._last_cartridge + 1, 0
        self._written += file.size
        self._cartridge_of[file.name] = self._last_cartridge
        return self._last_cartridge

    def _put_drives_to_work(self) -> None:
        """Give each idle drive a request for the cartridge that it holds, or else the next unmounted cartridge."""
        for drive in self._drives:
            if drive.request is None and drive.cartridge in self._waiting:
                self._serve(drive, drive.cartridge or 0)
        while cartridge := next((each for each in self._waiting if each not in self._mounted), None):
            if len(self._drives) < self.settings.drives:
                self._drives.append(idle := _Drive(len(self._drives) + 1))
            elif free := [each for each in self._drives if each.request is None]:
                idle = free[0]
            else:
                return
            self._serve(idle, cartridge)

    def _serve(self, drive: _Drive, cartridge: int) -> None:
        """Have a drive take a cartridge's oldest request, and set a timer for its mounting and seeking."""
        request = drive.request = self._waiting[cartridge].popleft()
        if not self._waiting[cartridge]:
            del self._waiting[cartridge]
        request.taken, delay = self.now, self.settings.seek
        if drive.cartridge != cartridge:
            delay += self.settings.mount + (self.settings.unmount if self._mounted.pop(drive.cartridge, None) else 0.0)
            drive.cartridge, self._mounted[cartridge], request.mounts = cartridge, drive, 1
        self.set_timer(HeadInPlace(drive.number), delay=delay)
