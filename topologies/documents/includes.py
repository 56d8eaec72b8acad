"""Merges the files that a scenario names under `include`."""

from pathlib import Path
from typing import Any

from actors.plugin.settings import as_list
from topologies import limits
from topologies.documents.files import read_document, relocate_inputs
from topologies.documents.shapes import SCENARIO, merged
from topologies.documents.tree import Map, place_of, text_of, tree_of
from topologies.errors import Place, ScenarioError
from topologies.reading import require_file

_ADDED_UP = (("network", "routers"), ("network", "links"), ("network", "routes"), ("failures",))
_NAMED = (
    ("sites",),
    ("composites",),
    ("files",),
    ("datasets",),
    ("rules",),
    ("workload", "jobs"),
    ("workload", "users"),
    ("workload", "workflows"),
)


class Includer:
    """This merges a scenario and its includes into one tree, in which the paths of input files are absolute.

    A file that is reached twice is included once.
    """

    def __init__(self) -> None:
        self._seen: set[Path] = set()
        self._bytes = 0

    def read(self, path: Path, chain: tuple[Path, ...] = ()) -> Map:
        """Read a file and merge its includes. `chain` lists the files that led to it, so that a cycle is noticed."""
        own = read_document(path)
        self._seen.add(path.resolve())
        self._bytes += path.stat().st_size
        limits.within(limits.DOCUMENT_BYTES, self._bytes, "bytes, with includes", own.place)
        return self.complete(own, path.parent, (*chain, path.resolve()))

    def complete(self, own: Map, folder: Path, chain: tuple[Path, ...] = ()) -> Map:
        """Return a document that is already read, laid over its includes.

        Its paths count from `folder`. Raises `ScenarioError` for a missing file, a cycle, or a name that two included
        files define.
        """
        relocate_inputs(own, lambda named: folder.absolute() / named)
        result = Map(own.place)
        for index, name in enumerate(as_list(own.get("include"))):
            place = place_of(own, "include", index)
            other = folder / text_of(name)
            require_file(other, place)
            if other.resolve() in chain:
                cycle = " -> ".join(each.name for each in (*chain[chain.index(other.resolve()) :], other))
                raise ScenarioError(f"the includes form a cycle: {cycle}", place)
            if other.resolve() not in self._seen:
                limits.within(limits.INCLUDES, len(self._seen), "included files", place)
                limits.within(limits.NESTING, len(chain), "levels of includes", place)
                included = self.read(other, chain)
                _refuse_repeated_names(result, included)
                result = _combined(result, included)
        return _combined(result, own.without("include"))


def _combined(base: Map, over: Map) -> Map:
    """Lay one document over another. Their lists of routers, links, routes and failures are joined."""
    result: Map = merged(base, over, SCENARIO)
    for *path, key in _ADDED_UP:
        first, second = _section(base, tuple(path)), _section(over, tuple(path))
        if key in first and key in second:
            items, more = (_as_items(part[key], part.places[key]) for part in (first, second))
            items += more
            items.places += more.places
            _section(result, tuple(path))[key] = items
    return result


def _as_items(value: Any, place: Place) -> Any:
    return tree_of(as_list(value), place)


def _refuse_repeated_names(earlier: Map, later: Map) -> None:
    """Raise `ScenarioError` if two included files define one name. Only an including file may amend an entry."""
    for path in _NAMED:
        first, second = _section(earlier, path).without(), _section(later, path)
        for name in second:
            first.add(name, None, second.places[name])


def _section(document: Map, path: tuple[str, ...]) -> Map:
    for step in path:
        document = document[step] if isinstance(document.get(step), Map) else Map(document.place)
    return document
