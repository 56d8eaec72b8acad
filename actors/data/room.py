"""The writes that wait for room in a site's storage elements."""

from collections import OrderedDict
from collections.abc import Callable

from msgspec import Struct
from sortedcontainers import SortedList

from actors.data.storage import SiteStorage
from actors.data.store import Replica, Store
from actors.platform.actor import GridActor
from director import Timer
from tokens import DataFile, Message, RoomWanted

NO_ROOM = "there is no room"


class _Wish(Struct, eq=False):
    store: Store
    file: DataFile
    grant: Callable[[Replica | None], None]
    timer: Timer | None = None

    def __repr__(self) -> str:
        return f"<room for {self.file.name}>"


class RoomOverdue(Message, frozen=True):
    wish: _Wish


class _Line(Struct):
    wishes: OrderedDict[_Wish, None]
    sizes: SortedList[int]
    reported: _Wish | None = None


class RoomQueue:
    """Writes get room in the order in which they asked, except that one that fits passes one that does not."""

    def __init__(self, nic: GridActor, storage: SiteStorage) -> None:
        self.free_up: Callable[[], bool] = lambda: False
        """Unlocks what the last of the queued jobs has prefetched, and says whether there was anything."""
        self._nic = nic
        self._storage = storage
        self._lines: dict[Store, _Line] = {}
        self._will_look = False

    def ask(self, store: Store, file: DataFile, grant: Callable[[Replica | None], None]) -> None:
        """`grant` gets the element's replica of the file, which is newly admitted unless there was one already.

        It gets None if no room has come within `give_up`, and at once if none ever can.
        """
        wish = _Wish(store, file, grant)
        if store in self._lines or not self._is_settled(wish):
            wish.timer = self._nic.set_timer(RoomOverdue(wish), delay=self._nic.grid.rules.give_up)
            line = self._lines.setdefault(store, _Line(OrderedDict(), SortedList()))
            line.wishes[wish] = None
            line.sizes.add(file.size)
            self._storage.on_more_room = self._look_soon
            self._look_soon()

    def on_overdue(self, wish: _Wish) -> None:
        self._leave(wish)
        wish.grant(None)
        self._look_soon()

    def _is_settled(self, wish: _Wish) -> bool:
        store, file = wish.store, wish.file
        if store.is_down:
            return False
        replica = store.replicas.get(file.name)
        if replica is not None or file.size <= store.capacity - store.permanent:
            while replica is None and (replica := self._storage.admit(file, (), store)) is None:
                if not self.free_up():
                    return False
        if wish.timer is not None:
            self._leave(wish)
        wish.grant(replica)
        return True

    def _leave(self, wish: _Wish) -> None:
        line = self._lines[wish.store]
        del line.wishes[wish]
        line.sizes.remove(wish.file.size)
        if wish.timer is not None:
            wish.timer.cancel()

    def _look_soon(self) -> None:
        if not self._will_look:
            self._will_look = True
            self._nic.when_settled(self._look)

    def _look(self) -> None:
        self._will_look = False
        for store, line in list(self._lines.items()):
            while line.wishes and self._is_settled(first := next(iter(line.wishes))):
                pass
            if line.wishes and line.sizes[0] < first.file.size:
                self._let_smaller_pass(line, first.file.size)
            head = next(iter(line.wishes), None)
            if head is not line.reported and self._nic.grid.catalog is not None:
                line.reported = head
                self._nic.send(self._nic.grid.catalog, RoomWanted(store.address, head.file.size if head else 0))
            if not line.wishes:
                del self._lines[store]
        if not self._lines:
            self._storage.on_more_room = None

    def _let_smaller_pass(self, line: _Line, too_large: int) -> None:
        for wish in list(line.wishes):
            if wish.file.size < too_large and not self._is_settled(wish):
                too_large = wish.file.size
                if too_large <= line.sizes[0]:
                    return
