"""The writes that wait for room in a site's storage elements."""

from collections import OrderedDict
from collections.abc import Callable
from itertools import count
from typing import Literal, TypeAlias

from msgspec import Struct
from sortedcontainers import SortedDict

from actors.data.storage import SiteStorage
from actors.data.store import Replica, Store
from actors.platform.actor import GridActor
from director import Timer
from tokens import DataFile, Message, RoomWanted

NO_ROOM = "there is no room"
Patience: TypeAlias = Literal["locks", "protection", "repair"]
"""This says what a write will wait for, and each value includes those before it.

A write can wait for locks to be lifted, for protection to end, and for its element's repair. A recall or a rule has
other places to turn to, and so waits for less.
"""


class _RoomRequest(Struct, eq=False):
    """A write waits for room for its file in a storage element."""

    store: Store
    file: DataFile
    patience: Patience
    grant: Callable[[Replica | None], None]
    number: int
    timer: Timer | None = None

    def __repr__(self) -> str:
        return f"<room for {self.file.name}>"


class RoomOverdue(Message, frozen=True):
    """A write has waited for room for `give_up`."""

    request: _RoomRequest


class _Line(Struct):
    """These writes wait at one element. `reported` is the one of which the catalog was last told."""

    requests: OrderedDict[_RoomRequest, None]
    by_size: SortedDict[tuple[int, int], _RoomRequest]
    impatient: dict[_RoomRequest, None] = {}
    reported: _RoomRequest | None = None


class RoomQueue:
    """This queue gives writes room in the order in which they asked.

    If the first does not fit, smaller ones pass it.
    """

    def __init__(self, nic: GridActor, storage: SiteStorage) -> None:
        self.free_up: Callable[[], bool] = lambda: False
        """This unlocks what the last of the queued jobs has prefetched, and says whether there was any such job."""
        self._nic = nic
        self._storage = storage
        self._lines: dict[Store, _Line] = {}
        self._numbers = count()
        self._will_look = False

    def ask(self, store: Store, file: DataFile, patience: Patience, grant: Callable[[Replica | None], None]) -> None:
        """Ask for room for a file, and have `grant` called with the element's replica of it.

        The replica is newly admitted, unless there was one already. `grant` gets None if no room has come within
        `give_up`, or as soon as `patience` rules out that any will.
        """
        request = _RoomRequest(store, file, patience, grant, next(self._numbers))
        if (store in self._lines and not _is_hopeless(request)) or not self._is_settled(request):
            request.timer = self._nic.set_timer(RoomOverdue(request), delay=self._nic.grid.rules.give_up)
            line = self._lines.setdefault(store, _Line(OrderedDict(), SortedDict()))
            line.requests[request], line.by_size[file.size, request.number] = None, request
            if patience != "repair":
                line.impatient[request] = None
            self._storage.on_more_room = self._look_soon
            self._look_soon()

    def on_overdue(self, request: _RoomRequest) -> None:
        self._leave(request)
        request.grant(None)
        self._look_soon()

    def _is_settled(self, request: _RoomRequest) -> bool:
        """Grant a request, or refuse one that is hopeless, and return True. Return False if it must go on waiting."""
        store, file = request.store, request.file
        replica = None if store.is_down else store.replicas.get(file.name)
        if replica is None and not _is_hopeless(request):
            while store.is_down or (replica := self._storage.admit(file, (), store)) is None:
                if store.is_down or not self.free_up():
                    return False
        if request.timer is not None:
            self._leave(request)
        request.grant(replica)
        return True

    def _leave(self, request: _RoomRequest) -> None:
        line = self._lines[request.store]
        del line.requests[request], line.by_size[request.file.size, request.number]
        line.impatient.pop(request, None)
        if request.timer is not None:
            request.timer.cancel()

    def _look_soon(self) -> None:
        if not self._will_look:
            self._will_look = True
            self._nic.when_settled(self._look)

    def _look(self) -> None:
        """Serve every request that can be served now, and tell the catalog what the first of the others needs."""
        self._will_look = False
        for store, line in list(self._lines.items()):
            while line.impatient and _is_hopeless(first := next(iter(line.impatient))):
                self._is_settled(first)
            while line.requests and self._is_settled(next(iter(line.requests))):
                pass
            while line.requests and self._is_settled(line.by_size.peekitem(0)[1]):
                pass
            head = next(iter(line.requests), None)
            if head is not line.reported and self._nic.grid.catalog is not None:
                line.reported = head
                self._nic.send(self._nic.grid.catalog, RoomWanted(store.address, head.file.size if head else 0))
            if not line.requests:
                del self._lines[store]
        if not self._lines:
            self._storage.on_more_room = None


def _is_hopeless(request: _RoomRequest) -> bool:
    """Say whether a request could get room only by waiting for more than its patience allows."""
    store = request.store
    if store.is_down:
        return request.patience != "repair"
    return request.file.size > store.capacity - (store.protected if request.patience == "locks" else store.permanent)
