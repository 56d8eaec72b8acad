"""Names, and the groups of copies that a `count` makes."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from itertools import islice

from actors.platform.files import numbered
from actors.plugin.settings import suggest
from topologies.errors import Place, ScenarioError


def copies(name: str, count: int | None) -> list[str]:
    """Return the names of an entry's copies, which are numbered from 1, or its own name if it has no count."""
    return [name] if count is None else list(numbered(name, count))


class Namespace:
    """A namespace holds the names of one kind of thing. A counted entry's own name stands for all its copies."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.members: dict[str, Place | None] = {}
        self._groups: dict[str, list[str]] = {}
        self._by_case: dict[str, list[str]] | None = None

    def __contains__(self, name: str) -> bool:
        return name in self.members or name in self._groups

    def define(self, name: str, count: int | None, place: Place | None) -> list[str]:
        """Add an entry, and return the names of its copies."""
        names = copies(name, count)
        if count is not None:
            self._require_unused([name], [place])
        self.define_all(names, [place] * len(names))
        if count is not None:
            self._groups[name] = names
        return names

    def define_all(self, names: Sequence[str], places: Sequence[Place | None]) -> None:
        """Add single names, each with the place where it is written. Raises ScenarioError if one is used twice."""
        known = len(self.members)
        if self._groups and not self._groups.keys().isdisjoint(names):
            self._require_unused(names, places)
        self._by_case = None
        deque(map(self.members.setdefault, names, places), maxlen=0)
        if len(self.members) < known + len(names):
            self.members = dict(islice(self.members.items(), known))
            self._require_unused(names, places)

    def _require_unused(self, names: Sequence[str], places: Sequence[Place | None]) -> None:
        earlier: dict[str, Place | None] = {}
        for name, place in zip(names, places, strict=True):
            if name in self or name in earlier:
                first = f", first at {at}" if (at := self.members.get(name) or earlier.get(name)) else ""
                raise ScenarioError(f"the {self.kind} name {name!r} is used twice{first}; rename one", place)
            earlier[name] = place

    def define_group(self, name: str, members: list[str], place: Place | None) -> None:
        """Add a name that stands for members which are defined already."""
        self.define(name, 0, place)
        self._groups[name] = members

    def extend_group(self, name: str, count: int, place: Place | None) -> list[str]:
        """Add more copies to a counted entry, and return their names."""
        group = self._groups[name]
        names = [f"{name}{number}" for number in range(len(group) + 1, len(group) + count + 1)]
        self.define_all(names, [place] * count)
        group += names
        return names

    def all(self, names: Iterable[str]) -> list[str]:
        """Return the members that these names stand for. Raises ValueError if one is unknown or occurs twice."""
        found: list[str] = []
        entries = 0
        for name in names:
            entries += 1
            found += (name,) if name in self.members else self._groups.get(self.spelt(name)) or (self.one(name),)
        if entries > 1 and len(set(found)) < len(found):
            twice = next(member for member, times in Counter(found).items() if times > 1)
            raise ValueError(f"the {self.kind} {twice!r} is listed twice")
        return found

    def spelt(self, name: str) -> str:
        """Return the name as it was defined. Another letter case is understood, where it can mean only one name."""
        if name in self:
            return name
        if self._by_case is None:
            self._by_case = {}
            for known in (*self.members, *self._groups):
                self._by_case.setdefault(known.casefold(), []).append(known)
        alike = self._by_case.get(name.casefold(), [])
        return alike[0] if len(alike) == 1 else name

    def one(self, name: str) -> str:
        """Return the one member that is named. Raises ValueError for a group or an unknown name."""
        name = self.spelt(name)
        if name in self._groups:
            raise ValueError(f"{name!r} stands for several {self.kind}s; name one, such as {self._groups[name][0]}")
        if name not in self.members:
            raise ValueError(f"there is no {self.kind} {name!r}; {suggest(name, [*self._groups, *self.members])}")
        return name
