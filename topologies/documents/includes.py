"""Following `include`."""

from pathlib import Path

from actors.settings import as_list
from topologies import limits
from topologies.documents.files import read_document, relocate_inputs
from topologies.documents.tree import Map, Seq, find_key, merged, place_of, text_of, tree_of
from topologies.errors import ScenarioError
from topologies.reading import require_file

_ADDED_UP = ("routers", "links", "routes")
_NAMED = (("sites",), ("composites",), ("files",), ("workload", "jobs"), ("workload", "users"))


def read_with_includes(path: Path) -> Map:
    """One tree, with the paths of other inputs made absolute. A file reached twice is included once."""
    return _Includer().read(path, ())


class _Includer:
    def __init__(self) -> None:
        self._seen: set[Path] = set()
        self._bytes = 0

    def read(self, path: Path, chain: tuple[Path, ...]) -> Map:
        own = read_document(path)
        chain = (*chain, path.resolve())
        self._seen.add(chain[-1])
        self._bytes += path.stat().st_size
        limits.within(limits.DOCUMENT_BYTES, self._bytes, "bytes, with includes", own.place)
        relocate_inputs(own, lambda named: path.absolute().parent / named)
        result = Map(own.place)
        for index, name in enumerate(as_list(own.get("include"))):
            place = place_of(own, "include", index)
            other = path.parent / text_of(name)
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
    result: Map = merged(base, over.without(*(key for key in base if key in over and over[key] is None)))
    first, second = base.get("network"), over.get("network")
    if isinstance(first, Map) and isinstance(second, Map):
        first, second = first.folded(), second.folded()
        network = result["network"] = merged(first, second)
        for key in (key for key in _ADDED_UP if key in first and key in second):
            network[key] = Seq(second.places[key])
            for part in (first, second):
                items = tree_of(as_list(part[key]), part.places[key])
                network[key] += items
                network[key].places += items.places
    return result


def _refuse_repeated_names(earlier: Map, later: Map) -> None:
    """A file may amend what it includes, but two included files that define one name are a mistake."""
    for path in _NAMED:
        first, second = _section(earlier, path), _section(later, path)
        for name in second:
            first.add(name, None, second.places[name])


def _section(document: Map, path: tuple[str, ...]) -> Map:
    for step in path:
        key = find_key(document, step)
        document = document[key] if key is not None and isinstance(document[key], Map) else Map(document.place)
    return document.without()
