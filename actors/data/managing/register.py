"""Holds what a catalog knows of each file, and who waits for it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence

from msgspec import Struct

from actors.platform.grid import Platform
from actors.platform.memo import Memo
from tokens import Address, DataFile, Locations

_NOWHERE: tuple[Address, ...] = ()


class CatalogEntry(Struct, eq=False):
    """An entry holds what a catalog knows of one file: whether it exists, and where its copies are."""

    file: DataFile
    masters: tuple[Address, ...]
    """These disks and tapes have held the file from the start."""
    where: Locations
    """This is the catalog's answer to a lookup of the file."""
    exists: bool
    replicas: dict[Address, bool]
    """This maps the other holders, in the order of their registration, to whether their copies are protected."""
    appeared: float | None = None
    """For a file that was written during the run, this is when the catalog heard of that."""
    gone: str = ""
    """This says why the file no longer exists, or never will. It is empty otherwise."""
    has_lifetime: bool = False
    is_deleted: bool = False
    waiters: tuple[Callable[[CatalogEntry], None], ...] = ()
    """Each is called once, when the file appears or is known never to."""
    observers: tuple[Callable[[CatalogEntry], None], ...] = ()
    """Each is called whenever the file's copies change."""

    @property
    def is_coming(self) -> bool:
        return not self.exists and not self.gone


class Register(dict[str, CatalogEntry]):
    """The register maps a file's name to its entry, which it makes when that is first needed.

    Most files never need one. Their masters stay, and nothing follows their copies, so `locations` says all there is.
    """

    def __init__(self, grid: Platform) -> None:
        super().__init__()
        self._grid = grid
        self.locations = Memo(self._first_locations, sys.maxsize)
        """The catalog's answer to a lookup of each file."""

    def __missing__(self, name: str) -> CatalogEntry:
        masters, file = self._grid.masters[name], self._grid.files.get(name)
        where = self.locations.setdefault(name, Locations(masters))
        replicas = dict.fromkeys(where.replicas, False)
        entry = self[name] = CatalogEntry(file or DataFile(name, 0), masters, where, file is not None, replicas)
        if self._grid.tapes or file is None:
            self.changed(entry)
        return entry

    def _first_locations(self, name: str) -> Locations:
        """Return where a file is before any news of it. Without masters, or with tapes, its entry knows."""
        masters = self._grid.masters[name]
        return Locations(masters) if masters and not self._grid.tapes else self[name].where

    def note_copy(self, name: str, element: Address, is_there: bool) -> CatalogEntry | None:
        """Register a copy that has come or gone. If the file has an entry, return it, to be passed to `changed`."""
        where = self.locations[name]
        if (entry := self.get(name)) is not None:
            entry.replicas.pop(element, None)
            if is_there:
                entry.replicas[element] = False
            return entry
        replicas = where.replicas
        if element in replicas:
            place = replicas.index(element)
            replicas = replicas[:place] + replicas[place + 1 :]
        if is_there:
            replicas += (element,)
        if replicas:
            self.locations[name] = Locations(where.masters, replicas)
        else:
            del self.locations[name]
        return None

    def changed(self, entry: CatalogEntry) -> None:
        """Work out a file's locations again after its copies have changed, and tell its observers."""
        masters, replicas, tapes = entry.masters, tuple(entry.replicas), _NOWHERE
        if entry.observers or not masters or self._grid.tapes:
            masters, replicas, tapes = self._sorted(entry)
        if masters and not entry.is_deleted:
            entry.where = Locations(masters, replicas, tapes)
        else:
            last = entry.where.masters or tuple(self._grid.storage)[:1]
            entry.where = Locations(last, gone=entry.gone or f"there is no copy of {entry.file.name}")
        self.locations[entry.file.name] = entry.where
        for observer in entry.observers:
            observer(entry)

    def settle(self, entry: CatalogEntry) -> None:
        """Tell those who wait for a file that it has appeared, or never will."""
        waiters, entry.waiters = entry.waiters, ()
        for waiter in waiters:
            waiter(entry)

    def when_there(self, files: Sequence[DataFile], then: Callable[[str], None]) -> None:
        """Call `then` once: with an empty string when all the files exist, or with the reason why one never will."""
        entries = [self[file.name] for file in files]
        coming = {entry for entry in entries if entry.is_coming}

        def on_settled(entry: CatalogEntry) -> None:
            if entry in coming:
                coming.difference_update([entry] if entry.exists else list(coming))
                if not coming:
                    then(entry.gone)

        if refusal := next((entry.gone for entry in entries if entry.gone), ""):
            then(refusal)
        elif not coming:
            then("")
        else:
            for entry in coming:
                entry.waiters += (on_settled,)

    def _sorted(self, entry: CatalogEntry) -> tuple[tuple[Address, ...], tuple[Address, ...], tuple[Address, ...]]:
        """Return the holders to ask first, the other holders on disk, and the tapes to fall back on."""
        holders, tapes = dict.fromkeys(entry.masters, True) | entry.replicas, self._grid.tapes
        on_tape = tuple([each for each in holders if each in tapes])
        first = tuple([each for each, is_protected in holders.items() if is_protected and each not in tapes])
        others = tuple([each for each, is_protected in holders.items() if not is_protected and each not in tapes])
        return (first, others, on_tape) if first else (others, (), on_tape) if others else (on_tape, (), ())
