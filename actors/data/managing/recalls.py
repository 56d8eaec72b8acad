"""Brings a job's files to disk before the job is booked, since a tape drive cannot be reserved."""

from collections import Counter, deque
from collections.abc import Callable

from msgspec import Struct

from actors.data.managing.protection import CopyClaim, CopyKeeper
from actors.data.managing.register import CatalogEntry
from actors.platform.grid import Platform
from tokens import Address


class _Request(Struct):
    """This is one job's request to have its files on disk."""

    job: str
    entries: list[CatalogEntry]
    then: Callable[[str], None]


class Recalls:
    """This has files recalled from tape for the jobs that need them on disk before they can be booked.

    Jobs get room in the buffers in turn, each for all its files at once, and keep it until they end.
    """

    def __init__(self, grid: Platform, keeper: CopyKeeper) -> None:
        self._storage = grid.storage
        self._keeper = keeper
        self._claims: dict[str, list[CopyClaim]] = {}
        self._waiting: deque[_Request] = deque()

    def ask(self, job: str, entries: list[CatalogEntry], then: Callable[[str], None]) -> None:
        """Call `then` with an empty string once all the job's files are on disk, or else with the reason why not."""
        request = _Request(job, entries, then)
        if self._places(request):
            self._waiting.append(request)
        else:
            then("")
        self.release(job)

    def release(self, job: str) -> None:
        """Give up the room that a job holds, and serve the waiting jobs in order for as long as they fit."""
        for claim in self._claims.pop(job, ()):
            self._keeper.drop(claim)
        while self._waiting:
            places = self._places(self._waiting[0])
            full = self._first_full(places)
            if full is not None and self._claims:
                return
            request = self._waiting.popleft()
            if full is None:
                self._claim(request, places)
            else:
                request.then(f"its files could not be recalled from tape: {full} has too little room for them")

    def _places(self, request: _Request) -> dict[CatalogEntry, Address]:
        """Map each file that could end up on tape alone to the disk that must keep it for the job."""
        places = {}
        for entry in (each for each in request.entries if each.exists):
            first = self._storage[entry.where.masters[0]]
            if first.tape is not None:
                places[entry] = first.tape.buffer
            elif entry.where.tapes and first.address not in entry.masters:
                places[entry] = first.address
        return places

    def _first_full(self, places: dict[CatalogEntry, Address]) -> Address | None:
        """Return an element that lacks the room for its share of the files, or None if all fit."""
        needed = Counter[Address]()
        for entry, element in places.items():
            needed[element] += 0 if self._keeper.is_counted(entry, element) else entry.file.size
        room = {each: self._storage[each].capacity - self._keeper.committed[each] for each in needed}
        return next((each for each, size in needed.items() if size > max(room[each], 0)), None)

    def _claim(self, request: _Request, places: dict[CatalogEntry, Address]) -> None:
        """Claim the copies on disk, and answer the request when all are protected or one cannot be had."""
        awaited = {entry: element for entry, element in places.items() if not entry.replicas.get(element)}

        def end(refusal: str) -> None:
            if awaited:
                awaited.clear()
                request.then(refusal and f"its files could not be recalled from tape: {refusal}")

        def follow(entry: CatalogEntry) -> None:
            if entry in awaited and (entry.gone or entry.replicas.get(awaited[entry])):
                if entry.gone or len(awaited) == 1:
                    end(entry.gone)
                awaited.pop(entry, None)

        is_ready = not awaited
        for entry, element in places.items():
            self._claims.setdefault(request.job, []).append(self._keeper.claim(CopyClaim(entry, element, False, end)))
            entry.observers += (follow,) if entry in awaited else ()
        if is_ready:
            request.then(next((entry.gone for entry in request.entries if entry.gone), ""))
