"""Names, and the groups of copies that a `count` makes."""

from collections.abc import Iterable

from actors.plugin.settings import suggest
from topologies.errors import Place, ScenarioError


def copies(name: str, count: int | None) -> list[str]:
    return [name] if count is None else [f"{name}{number}" for number in range(1, count + 1)]


class Namespace:
    """The names of one kind of thing. A counted entry's own name stands for all its copies."""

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
        for each in names if count is None else [name, *names]:
            if each in self:
                first = f", first at {self.members[each]}" if self.members.get(each) else ""
                raise ScenarioError(f"the {self.kind} name {each!r} is used twice{first}; rename one", place)
        self._by_case = None
        self.members.update(dict.fromkeys(names, place))
        if count is not None:
            self._groups[name] = names
        return names

    def define_group(self, name: str, members: list[str], place: Place | None) -> None:
        """Add a name that stands for members which are defined already."""
        self.define(name, 0, place)
        self._groups[name] = members

    def extend_group(self, name: str, count: int, place: Place | None) -> list[str]:
        """Add more copies to a counted entry, and return their names."""
        group = self._groups[name]
        names = [f"{name}{number}" for number in range(len(group) + 1, len(group) + count + 1)]
        for each in names:
            self.define(each, None, place)
        group += names
        return names

    def all(self, names: Iterable[str]) -> list[str]:
        """The members that these names stand for, each of which may occur once."""
        found: dict[str, None] = {}
        for name in map(self.spelt, names):
            members = self._groups.get(name) or [self.one(name)]
            for member in filter(found.__contains__, members) if found else ():
                raise ValueError(f"the {self.kind} {member!r} is listed twice")
            found.update(dict.fromkeys(members))
        return list(found)

    def spelt(self, name: str) -> str:
        """A reference in another letter case is understood, where it can mean only one name."""
        if name in self:
            return name
        if self._by_case is None:
            self._by_case = {}
            for known in (*self.members, *self._groups):
                self._by_case.setdefault(known.casefold(), []).append(known)
        alike = self._by_case.get(name.casefold(), [])
        return alike[0] if len(alike) == 1 else name

    def one(self, name: str) -> str:
        name = self.spelt(name)
        if name in self._groups:
            raise ValueError(f"{name!r} stands for several {self.kind}s; name one, such as {self._groups[name][0]}")
        if name not in self.members:
            raise ValueError(f"there is no {self.kind} {name!r}; {suggest(name, [*self._groups, *self.members])}")
        return name
