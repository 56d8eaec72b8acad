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


class _Entry(Struct, eq=False):
    """This is a transfer in the service, with the bytes that are `left` and its `rank`: urgent, ordinary or spare."""

    start: StartTransfer
    left: int
    rank: int
    requested: float
    setup: Timer | None = None


class _Channel:
    """These are the transfers from this site to one other site."""

    def __init__(self) -> None:
        self.waiting: list[OrderedDict[_Entry, None]] = [OrderedDict(), OrderedDict(), OrderedDict()]
        """The waiting transfers, in one line for each rank."""
        self.active: dict[_Entry, None] = {}
        self.prefetches: dict[_Entry, None] = {}
        """The active transfers that can be asked to make way."""
        self.pausing: set[_Entry] = set()


class TransferQueue:
    """This queue limits a site's active transfers to each other site, and adds their set-up time and errors.

    The transfers of jobs that hold cores go first, and prefetches last. A prefetch that is in the way is paused.
    """

    def __init__(self, nic: GridActor, outlet: Outlet) -> None:
        self._nic = nic
        self._outlet = outlet
        self._settings = nic.grid.rules.transfers
        self._random = nic.stream("transfer errors")
        self._channels: defaultdict[str, _Channel] = defaultdict(_Channel)
        self._entries: dict[str, _Entry] = {}
        self._hurried: set[str] = set()
        self._changed: dict[_Channel, None] = {}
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
        entry = _Entry(start, transfer.file.size if start.size is None else start.size, rank, self._nic.now)
        self._entries[transfer.name] = entry
        self._enqueue(entry)

    def hurry(self, name: str) -> None:
        """Make a transfer urgent, whether it is active, waiting or yet to come."""
        entry = self._entries.get(name)
        if entry is None:
            self._hurried.add(name)  # its file may still be on its way from tape
            return
        channel, rank, entry.rank = self._channel_of(entry), entry.rank, _URGENT
        channel.prefetches.pop(entry, None)
        if entry in channel.waiting[rank]:
            del channel.waiting[rank][entry]
            self._enqueue(entry)

    def on_setup_over(self, name: str) -> None:
        self._send(self._entries[name])

    def will_try_again(self, ended: TransferEnded) -> bool:
        """Free the place of a transfer that has ended. After an error or a pause, queue it again and return True."""
        entry = self._entries.get(ended.transfer.name)
        if entry is None or entry not in self._channel_of(entry).active:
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

    def _channel_of(self, entry: _Entry) -> _Channel:
        return self._channels[entry.start.transfer.destination.site]

    def _enqueue(self, entry: _Entry) -> None:
        self._channel_of(entry).waiting[entry.rank][entry] = None
        self._decide_soon(self._channel_of(entry))

    def _leave(self, entry: _Entry) -> None:
        channel = self._channel_of(entry)
        del channel.active[entry]
        channel.prefetches.pop(entry, None)
        channel.pausing.discard(entry)
        self._decide_soon(channel)

    def _decide_soon(self, channel: _Channel) -> None:
        if not self._changed:
            self._nic.when_settled(self._decide)
        self._changed[channel] = None

    def _decide(self) -> None:
        """Give the free places to waiting transfers by rank, and pause the prefetches that hold up others."""
        changed, self._changed = self._changed, {}
        for channel in changed:
            for line in channel.waiting:
                while line and len(channel.active) < (self._settings.active or inf):
                    self._admit(channel, line.popitem(last=False)[0])
            held_up = len(channel.waiting[_URGENT]) + len(channel.waiting[_ORDINARY])
            while channel.prefetches and len(channel.pausing) < held_up:
                held_up -= self._pause(channel, channel.prefetches.popitem()[0])

    def _pause(self, channel: _Channel, entry: _Entry) -> bool:
        """Pause a prefetch. Return whether its place is free already, as it is if it was only being set up."""
        if entry.setup is None:
            channel.pausing.add(entry)
            self._nic.send(NETWORK, Pause(entry.start.transfer.name))
            return False
        entry.setup.cancel()
        entry.setup, entry.requested = None, self._nic.now
        self._leave(entry)
        self._enqueue(entry)
        return True

    def _admit(self, channel: _Channel, entry: _Entry) -> None:
        """Make a transfer active, and begin its set-up."""
        transfer, nic = entry.start.transfer, self._nic
        channel.active[entry] = None
        if entry.rank == _SPARE:
            channel.prefetches[entry] = None
        self._record((transfer.file.name, nic.site, transfer.destination.site, transfer.job, entry.requested, nic.now))
        if self._settings.setup and not transfer.is_continued:
            entry.setup = nic.set_timer(SetupOver(transfer.name), delay=self._settings.setup)
        else:
            self._send(entry)

    def _send(self, entry: _Entry) -> None:
        """Send a transfer's bytes, or as many as come before its error."""
        entry.setup, rate = None, self._settings.error_rate
        # One draw says whether it breaks and, if so, how far it gets.
        reach = self._random.random() / rate if rate and entry.left else 1.0
        size = int(entry.left * reach) if reach < 1 else entry.left
        self._outlet.send(replace(entry.start, size=size, is_faulty=reach < 1))
