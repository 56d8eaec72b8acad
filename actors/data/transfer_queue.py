"""The transfer service at a site: the limit on active transfers, their set-up, and their errors."""

from collections import OrderedDict, defaultdict
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from actors.data.outlet import Outlet
from actors.platform.actor import GridActor
from actors.platform.grid import NETWORK
from actors.records import QueuedTransferRow
from director import Timer
from tokens import Message, Pause, StartTransfer, Transfer, TransferEnded

_URGENT, _ORDINARY, _SPARE = range(3)


class SetupOver(Message, frozen=True):
    """The set-up time of the transfer of this name is over."""

    transfer: str


class _QueuedTransfer(Struct, eq=False):
    """This is a transfer in the service, with the bytes that are `left` and its `rank`: urgent, ordinary or spare."""

    start: StartTransfer
    left: int
    rank: int
    requested: float
    setup: Timer | None = None


class _SitePair:
    """These are the transfers from this site to one other site."""

    def __init__(self) -> None:
        self.waiting: list[OrderedDict[_QueuedTransfer, None]] = [OrderedDict(), OrderedDict(), OrderedDict()]
        """The waiting transfers, in one line for each rank."""
        self.active: dict[_QueuedTransfer, None] = {}
        self.prefetches: dict[_QueuedTransfer, None] = {}
        """The active transfers that can be asked to make way."""
        self.pausing: set[_QueuedTransfer] = set()


class TransferQueue:
    """This queue limits a site's active transfers to each other site, and adds their set-up time and errors.

    The transfers of jobs that hold cores go first, and prefetches last. A prefetch that is in the way is paused.
    """

    def __init__(self, nic: GridActor, outlet: Outlet) -> None:
        self._nic = nic
        self._outlet = outlet
        self._settings = nic.grid.rules.transfers
        self._random = nic.stream("transfer errors")
        self._pairs: defaultdict[str, _SitePair] = defaultdict(_SitePair)
        self._entries: dict[str, _QueuedTransfer] = {}
        self._hurried: set[str] = set()
        self._changed: dict[_SitePair, None] = {}
        self._record = nic.recorder("transfer_queue", QueuedTransferRow)

    @staticmethod
    def takes(transfer: Transfer) -> bool:
        """Say whether a transfer uses the service. Reserved flows, probes and transfers inside a site do not."""
        return (
            transfer.flow is None and transfer.source.site != transfer.destination.site and transfer.purpose != "probe"
        )

    def add(self, start: StartTransfer) -> None:
        transfer = start.transfer
        is_urgent = transfer.is_urgent or transfer.name in self._hurried
        self._hurried.discard(transfer.name)
        rank = _URGENT if is_urgent else _SPARE if transfer.is_spare else _ORDINARY
        entry = _QueuedTransfer(start, transfer.file.size if start.size is None else start.size, rank, self._nic.now)
        self._entries[transfer.name] = entry
        self._enqueue(entry)

    def hurry(self, name: str) -> None:
        """Make a transfer urgent, whether it is active, waiting or yet to come."""
        entry = self._entries.get(name)
        if entry is None:
            self._hurried.add(name)  # its file may still be on its way from tape
            return
        pair, rank, entry.rank = self._pair_of(entry), entry.rank, _URGENT
        pair.prefetches.pop(entry, None)
        if entry in pair.waiting[rank]:
            del pair.waiting[rank][entry]
            self._enqueue(entry)

    def on_setup_over(self, name: str) -> None:
        self._send(self._entries[name])

    def will_try_again(self, ended: TransferEnded) -> bool:
        """Free the place of a transfer that has ended. After an error or a pause, queue it again and return True."""
        entry = self._entries.get(ended.transfer.name)
        if entry is None or entry not in self._pair_of(entry).active:
            return False
        self._leave(entry)
        if ended.outcome not in ("error", "paused"):
            del self._entries[ended.transfer.name]
            return False
        if ended.outcome == "paused" or ended.transfer.purpose == "stream":
            entry.left -= ended.sent
        entry.requested = self._nic.now
        self._enqueue(entry)
        return True

    def _pair_of(self, entry: _QueuedTransfer) -> _SitePair:
        return self._pairs[entry.start.transfer.destination.site]

    def _enqueue(self, entry: _QueuedTransfer) -> None:
        self._pair_of(entry).waiting[entry.rank][entry] = None
        self._decide_soon(self._pair_of(entry))

    def _leave(self, entry: _QueuedTransfer) -> None:
        pair = self._pair_of(entry)
        del pair.active[entry]
        pair.prefetches.pop(entry, None)
        pair.pausing.discard(entry)
        self._decide_soon(pair)

    def _decide_soon(self, pair: _SitePair) -> None:
        if not self._changed:
            self._nic.when_settled(self._decide)
        self._changed[pair] = None

    def _decide(self) -> None:
        """Give the free places to waiting transfers by rank, and pause the prefetches that hold up others."""
        changed, self._changed = self._changed, {}
        for pair in changed:
            for line in pair.waiting:
                while line and len(pair.active) < (self._settings.active or inf):
                    self._admit(pair, line.popitem(last=False)[0])
            held_up = len(pair.waiting[_URGENT]) + len(pair.waiting[_ORDINARY])
            while pair.prefetches and len(pair.pausing) < held_up:
                held_up -= self._pause(pair, pair.prefetches.popitem()[0])

    def _pause(self, pair: _SitePair, entry: _QueuedTransfer) -> bool:
        """Pause a prefetch. Return whether its place is free already, as it is if it was only being set up."""
        if entry.setup is None:
            pair.pausing.add(entry)
            self._nic.send(NETWORK, Pause(entry.start.transfer.name))
            return False
        entry.setup.cancel()
        entry.setup, entry.requested = None, self._nic.now
        self._leave(entry)
        self._enqueue(entry)
        return True

    def _admit(self, pair: _SitePair, entry: _QueuedTransfer) -> None:
        """Make a transfer active, and begin its set-up."""
        transfer, nic = entry.start.transfer, self._nic
        pair.active[entry] = None
        if entry.rank == _SPARE:
            pair.prefetches[entry] = None
        self._record((transfer.file.name, nic.site, transfer.destination.site, transfer.job, entry.requested, nic.now))
        if self._settings.setup and not transfer.is_continued:
            entry.setup = nic.set_timer(SetupOver(transfer.name), delay=self._settings.setup)
        else:
            self._send(entry)

    def _send(self, entry: _QueuedTransfer) -> None:
        """Send a transfer's bytes, or as many as come before its error."""
        entry.setup, rate = None, self._settings.error_rate
        # One draw says whether it breaks and, if so, how far it gets.
        reach = self._random.random() / rate if rate and entry.left else 1.0
        size = int(entry.left * reach) if reach < 1 else entry.left
        self._outlet.send(replace(entry.start, size=size, is_faulty=reach < 1))
