"""Decides which copies are protected from eviction."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable

from msgspec import Struct

from actors.data.managing.register import CatalogEntry, Register
from actors.platform.actor import GridActor
from actors.platform.rules import pause_after
from tokens import Address, Message, Ping, Protect, ProtectionChanged, Unprotect

_LEAST_PAUSE = 1.0


class CopyClaim(Struct, eq=False):
    """A claim is one reason why an element must hold a protected copy of a file, such as a rule or a recall."""

    entry: CatalogEntry
    element: Address
    is_permanent: bool
    on_refused: Callable[[str], None] | None = None
    """This is called with the reason each time that the element could not get the file."""


class OrderAgain(Message, frozen=True):
    """This timer ends the pause after an element has refused to make or protect a copy."""

    file: str
    element: Address


class _File(Struct):
    """This holds the claims on one file, and the state of the orders that carry them out."""

    claims: dict[Address, dict[CopyClaim, None]] = {}
    ordered: set[Address] = set()
    """These elements have yet to answer an order. Each has one at a time, so that no two can cross."""
    refused_since: dict[Address, float] = {}
    counted: frozenset[Address] = frozenset()
    """The file counts among the committed bytes of these elements."""


class CopyKeeper:
    """The keeper has every claimed copy made and protected, and always keeps one copy of each file protected.

    A copy is released only when another is known to be safe, so stale news cannot cost the last one. If a write needs
    the room of a copy that is protected only as the last safe one, the protection moves to another copy.
    """

    def __init__(self, catalog: GridActor, register: Register) -> None:
        self.committed = Counter[Address]()
        """This counts each element's bytes that cannot be evicted, since they are claimed or are last copies."""
        self.on_more_room: Callable[[Address], None] = lambda _: None
        """This is called with an element whenever a file ceases to count among its committed bytes."""
        self._catalog = catalog
        self._grid = catalog.grid
        self._register = register
        self._files: dict[CatalogEntry, _File] = {}
        self._awaited: defaultdict[Address, dict[tuple[CatalogEntry, Address], None]] = defaultdict(dict)
        """These are the copies that each NIC has been ordered to make. They are kept only if anything can fail."""
        self._watched: set[Address] = set()
        self._wanted: dict[Address, int] = {}
        self._freeing = Counter[Address | None]()
        """This counts the bytes whose protection has been moved away since each element last asked for room."""
        self._movable: defaultdict[Address, dict[CatalogEntry, None]] = defaultdict(dict)

    def look_after(self, entry: CatalogEntry) -> _File:
        """Follow the file's copies from now on, if that is not yet done, and return what is kept about it."""
        if entry not in self._files:
            self._files[entry] = _File()
            entry.observers += (self._reconcile,)
        return self._files[entry]

    def claim(self, claim: CopyClaim) -> CopyClaim:
        """Add a claim, order its copy if that is needed, and return the claim."""
        self.look_after(claim.entry).claims.setdefault(claim.element, {})[claim] = None
        self._reconcile(claim.entry)
        return claim

    def drop(self, claim: CopyClaim) -> None:
        """Withdraw a claim, if it still stands. Its copy is released unless something else needs it."""
        claims = self._files[claim.entry].claims
        if claim in claims.get(claim.element, ()):
            del claims[claim.element][claim]
            if not claims[claim.element]:
                del claims[claim.element]
            self._reconcile(claim.entry)

    def is_counted(self, entry: CatalogEntry, element: Address) -> bool:
        """Say whether a further claim on the file at this element would commit no more room."""
        return element in entry.masters or element in self.look_after(entry).counted

    def on_changed(self, news: ProtectionChanged) -> None:
        """Take note of an element's answer to an order. After a refusal, the order is repeated later."""
        entry, element = self._register[news.file], news.element
        file = self._files[entry]
        self._awaited[self._nic_of(element)].pop((entry, element), None)
        if news.refusal:
            waited = self._catalog.now - file.refused_since.setdefault(element, self._catalog.now)
            self._catalog.set_timer(OrderAgain(news.file, element), delay=max(pause_after(waited), _LEAST_PAUSE))
            self._tell_refusal(entry, element, news.refusal)
            return
        file.refused_since.pop(element, None)
        file.ordered.remove(element)
        if element in entry.replicas:
            entry.replicas[element] = news.is_protected
        self._register.changed(entry)

    def on_order_again(self, due: OrderAgain) -> None:
        entry = self._register[due.file]
        self._files[entry].ordered.remove(due.element)
        self._reconcile(entry)

    def on_room_wanted(self, element: Address, size: int) -> None:
        """Try to free `size` bytes at an element by moving the protection of files to their other copies."""
        self._wanted[element], self._freeing[element] = size, 0
        for entry in list(self._movable[element]):
            if size <= self._freeing[element]:
                break
            self._reconcile(entry)

    def _reconcile(self, entry: CatalogEntry) -> None:
        """Send the orders that protect the file's claimed copies and release the rest, all but one safe copy."""
        file, replicas = self._files[entry], entry.replicas
        if entry.gone:
            file.claims.clear()
        for element, claims in file.claims.items():
            if not (replicas.get(element) or element in entry.masters or element in file.ordered):
                is_permanent = any(claim.is_permanent for claim in claims)
                self._order(file, Protect(entry.file, element, entry.where, is_permanent))
        safe = [*entry.masters, *(each for each, is_protected in replicas.items() if is_protected)]
        idle = [each for each in safe if each in replicas and each not in file.claims and each not in self._grid.tapes]
        # The copy that has to stay is the oldest of those whose room nobody wants.
        idle.sort(key=lambda each: bool(self._wanted.get(each)))
        for element in reversed(idle):
            self._movable[element].pop(entry, None)
            if len(safe) > 1 and not entry.gone and element not in file.ordered:
                safe.remove(element)
                replicas[element] = False
                self._order(file, Unprotect(entry.file.name, element))
        if not entry.gone and not file.ordered and len(safe) <= 1 and (not safe or safe[0] in idle):
            self._secure_last_copy(entry, file, safe[0] if safe else None)
        self._count(entry, file)

    def _secure_last_copy(self, entry: CatalogEntry, file: _File, keeper: Address | None) -> None:
        """Protect another copy, if none is protected or a write needs the room of the one that is."""
        others = [each for each in entry.replicas if each != keeper]
        others = [each for each in others if not self._wanted.get(each)] or ([] if keeper else others)
        if keeper is not None and len(entry.replicas) > 1:
            self._movable[keeper][entry] = None
        if others and (keeper is None or self._wanted.get(keeper, 0) > self._freeing[keeper]):
            self._freeing[keeper] += entry.file.size
            self._order(file, Protect(entry.file, others[0], None))

    def _order(self, file: _File, order: Protect | Unprotect) -> None:
        file.ordered.add(order.element)
        nic = self._nic_of(order.element)
        if isinstance(order, Unprotect):
            self._catalog.send(nic, order)
            return
        self._catalog.send_acknowledged(nic, order, timeout=self._catalog.patience(nic))
        if self._grid.rules.timeout is not None:
            self._awaited[nic][self._register[order.file.name], order.element] = None
            if nic not in self._watched:
                self._catalog.spawn(self._watch(nic))

    async def _watch(self, nic: Address) -> None:
        """Ping a NIC while it owes answers, since a site that is cut off while it copies cannot say so."""
        catalog, heard = self._catalog, self._catalog.now
        self._watched.add(nic)
        while self._awaited[nic]:
            await catalog.sleep(max(self._grid.rules.user_period, pause_after(catalog.now - heard)))
            if self._awaited[nic] and (await catalog.try_asking_all([nic], Ping())) == [None]:
                for entry, element in list(self._awaited[nic]):
                    self._tell_refusal(entry, element, f"{element} cannot be reached")
            else:
                heard = catalog.now
        self._watched.remove(nic)

    def _tell_refusal(self, entry: CatalogEntry, element: Address, reason: str) -> None:
        for claim in list(self._files[entry].claims.get(element, ())):
            if claim.on_refused is not None:
                claim.on_refused(reason)

    def _nic_of(self, element: Address) -> Address:
        return self._grid.nics[self._grid.storage[element].site]

    def _count(self, entry: CatalogEntry, file: _File) -> None:
        """Bring the elements' committed bytes up to date with the file's claims and copies."""
        # The protection of a copy that nothing claims can be moved away, unless there is no other copy.
        last = entry.replicas if len(entry.replicas) == 1 and not (entry.masters or entry.gone) else ()
        before, file.counted = file.counted, frozenset([*file.claims, *last]).difference(entry.masters)
        for element in before ^ file.counted:
            self.committed[element] += entry.file.size if element in file.counted else -entry.file.size
        for element in sorted(before - file.counted):
            self.on_more_room(element)
