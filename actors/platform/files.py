"""The files that are there from the start. They are kept by column, since there may be a million."""

from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from actors.platform.memo import Memo
from tokens import Address, DataFile, Tags
from tokens.catalog import TaggedFile


def data_file(name: str, size: int, tags: Tags | None) -> DataFile:
    return TaggedFile(name, size, tags) if tags else DataFile(name, size)


class InitialFiles(Mapping[str, DataFile]):
    """This maps the name of each file at time 0 to its `DataFile`, which is made when it is first asked for.

    The names of a counted entry, such as `data1` to `data500`, are not kept at all.
    """

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.holders: list[tuple[Address, ...]] = []
        """These two have an entry for each file, in order."""
        self._tags: list[Tags | None] = []
        self._entries: dict[str, int | range] = {}
        """The position of each single file, and the positions of each counted entry's copies."""
        self._made: dict[str, DataFile] = {}

    def add(self, name: str, size: int, holders: tuple[Address, ...], tags: Tags | None = None) -> None:
        """Add one file or, if it was added before, more holders of it."""
        if isinstance(position := self._entries.get(name), int):
            self.sizes[position] = size
            self.holders[position] += holders
        else:
            self._entries[name] = len(self)
            self._extend([size], [holders], tags)

    def add_copies(self, entry: str, sizes: Sequence[int], holders: Sequence[tuple[Address, ...]], tags: Tags) -> None:
        """Add files that are named after the entry and numbered from 1. Their names must be new."""
        self._entries[entry] = range(len(self), len(self) + len(sizes))
        self._extend(sizes, holders, tags)

    def _extend(self, sizes: Sequence[int], holders: Sequence[tuple[Address, ...]], tags: Tags | None) -> None:
        self.sizes += sizes
        self.holders += holders
        self._tags += [tags] * len(sizes)

    def position(self, name: object) -> int | None:
        """Return the position of the file of that name, or None if there is none."""
        if not isinstance(name, str):
            return None
        if isinstance(single := self._entries.get(name), int):
            return single
        # An entry's own name may end in digits, so the copy's number can begin at any of them.
        for cut in range(len(name.rstrip("0123456789")), len(name)):
            copies = self._entries.get(name[:cut])
            is_numbered = name[cut] != "0" and len(name) - cut < 10
            if isinstance(copies, range) and is_numbered and (number := int(name[cut:])) <= len(copies):
                return copies[number - 1]
        return None

    def get(self, name: str, default: Any = None) -> Any:
        file = self._made.get(name)
        if file is None:
            if (position := self.position(name)) is None:
                return default
            file = self._made[name] = data_file(name, self.sizes[position], self._tags[position])
        return file

    def __getitem__(self, name: str) -> DataFile:
        file: DataFile | None = self.get(name)
        if file is None:
            raise KeyError(name)
        return file

    def __contains__(self, name: object) -> bool:
        return self.position(name) is not None

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(
            [entry] if isinstance(own, int) else numbered(entry, len(own)) for entry, own in self._entries.items()
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return repr(dict(self))


def numbered(entry: str, count: int) -> Iterator[str]:
    """Yield the names of a counted entry's copies."""
    return (f"{entry}{number}" for number in range(1, count + 1))


class Masters(Mapping[str, tuple[Address, ...]]):
    """This maps each file to the elements that hold it from the start. A file written during the run has none."""

    def __init__(self, files: InitialFiles) -> None:
        self._files = files
        self._recent = Memo(self._find)

    def __getitem__(self, name: str) -> tuple[Address, ...]:
        return self._recent[name]

    def of_each(self, names: Iterable[str]) -> Iterator[tuple[Address, ...]]:
        """Yield the masters of many different files. Names that come in the files' own order need no search."""
        coming = iter(self.items())
        expected, holders = next(coming, (None, ()))
        for name in names:
            if name == expected:
                yield holders
                expected, holders = next(coming, (None, ()))
            else:
                yield self._find(name)

    def _find(self, name: str) -> tuple[Address, ...]:
        position = self._files.position(name)
        return () if position is None else self._files.holders[position]

    def get(self, name: str, default: Any = None) -> Any:
        return self._recent[name] or default

    def items(self) -> ItemsView[str, tuple[Address, ...]]:
        return _MasterItems(self, self._files)

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        return repr(dict(self.items()))


class _MasterItems(ItemsView[str, tuple[Address, ...]]):
    """This goes through all files' masters without looking up any name."""

    def __init__(self, masters: Masters, files: InitialFiles) -> None:
        super().__init__(masters)
        self._files = files

    def __iter__(self) -> Iterator[tuple[str, tuple[Address, ...]]]:
        return zip(self._files, self._files.holders, strict=True)
