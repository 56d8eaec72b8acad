"""Reads a job's inputs while the job computes."""

from msgspec.structs import replace

from actors.data.dispatches import DispatchState, JobErrand
from actors.data.mover import Move
from actors.data.staging import Staging
from actors.data.store import LocalCopy, Replica
from tokens import InputsReady, PartRead, ReadPart, Supply, Transfer


class StreamedPart(JobErrand):
    """This reads a part of an input from the site's storage if that has the file, and otherwise from another site.

    Nothing is kept. If the source fails, the read goes on from another source where it stopped.
    """

    def __init__(self, dispatch: DispatchState, request: ReadPart, staging: Staging) -> None:
        self._file = dispatch.order.job.inputs[request.index]
        super().__init__(dispatch, self._file.name)
        assert dispatch.worker is not None
        self.where = dispatch.order.locations[request.index]
        self._worker = dispatch.worker
        self._staging = staging
        self._left = self._size = request.size
        self._is_continued = request.is_continued
        self._rate = request.size / request.seconds if request.seconds and request.size else None
        self._supply = Supply(self._file, "miss", None)
        self._has_begun = False

    def begin(self) -> None:
        """Start reading what is left of the part, from the site's own storage or else from the best holder."""
        staging, file, order = self._staging, self._file, self.dispatch.order
        if not self.is_open:
            return
        if staging.hung is not None:
            staging.hung.append(self.begin)
        elif (copy := staging.storage.find(file, self._worker)) is not None:
            self._read_at_site(copy)
        elif sources := staging.fetcher.sources_for(self, file):
            self._supply = Supply(file, "miss", None, staging.nic.now)
            manner = {"part": self._left, "rate": self._rate, "is_urgent": True, "is_watched": True}
            manner["is_continued"] = self._is_continued and self.last_broken is None
            job, suspects = order.job.name, order.suspects
            move = staging.fetcher.fetch(file, sources, self._worker, job, self, suspects, "stream", **manner)
            self.dispatch.moves = (move,)

    def began(self, transfer: Transfer | None = None) -> None:
        """Tell the compute element, once, that bytes are flowing, so that the job can compute."""
        if not self._has_begun:
            self._has_begun, dispatch, own = True, self.dispatch, self._supply
            found = transfer.found if transfer is not None and transfer.origins else own.found
            supplies = () if self.name in dispatch.streamed else (replace(own, found=found),)
            dispatch.streamed.add(self.name)
            dispatch.nic.send(dispatch.element, InputsReady(dispatch.order.dispatch_id, supplies))

    def broke_off(self, sent: int) -> None:
        """Take the bytes that were `sent` before the transfer broke off from those that are left to read."""
        self._left -= sent
        self.share_read = 1 - self._left / self._size if self._size else 0.0

    def arrived(self, transfer: Transfer | None = None) -> None:
        self.began(transfer)
        self.dispatch.nic.send(self.dispatch.element, PartRead(self.dispatch.order.dispatch_id))

    def _read_at_site(self, copy: LocalCopy) -> None:
        """Read one of the site's own copies. If it is still coming, wait for that first."""
        staging, file, order, store = self._staging, self._file, self.dispatch.order, copy.store
        staging.storage.lock(copy, order.dispatch_id)
        if isinstance(copy, Replica) and copy.state != "stored":
            self.dispatch.note_found(file, "joined")
            copy.waiters += (lambda _: self.begin(),)
            staging.fetcher.hurry(copy)
            return
        self._supply = self.dispatch.supply(file, copy, staging.nic.now)
        if staging.grid.topology.route(store.endpoint, self._worker).hops:
            name, nic = staging.mover.new_name(), staging.nic.address
            read = Transfer(name, file, store.endpoint, self._worker, "read", order.job.name, nic)
            staging.mover.request(Move(replace(read, is_watched=True, part=self._left, rate=self._rate), [self]))
        else:
            self.arrived()
