"""Reads and writes YAML. The tree is built from the parser's events, which show lines, depth and aliases."""

from collections.abc import Iterator
from typing import Any

import yaml

from topologies import limits
from topologies.documents.tree import Map, Seq, plain, scalar
from topologies.errors import Place, ScenarioError

# PyYAML has its quicker classes only if it was built with libyaml.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def parse_yaml(content: bytes | str, source: str, *, numbered: bool = True) -> Any:
    """Read YAML into a tree whose places name `source` and, if `numbered`, a line. Raises `ScenarioError`."""
    try:
        return _Builder(yaml.parse(content, LOADER), source, numbered).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark and numbered else None
        begun = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        mend = "check brackets, quotes and indentation, and look for tabs and no-break spaces"
        raise ScenarioError(f"not valid YAML: {error.problem}{begun}; {mend}", Place(source, line)) from None
    except (yaml.YAMLError, UnicodeError) as error:
        cause = str(error).splitlines()[0]
        raise ScenarioError(f"not readable as text ({cause}); save it as UTF-8", Place(source)) from None


def write_yaml(document: Any) -> str:
    """Return the YAML text of a document, with its keys in their order."""
    return yaml.dump(
        plain(document),
        Dumper=_DUMPER,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=120,
    )


class _Builder:
    """This builds a tree from the parser's events, and refuses one that is too large or too deep."""

    def __init__(self, events: Iterator[Any], source: str, numbered: bool) -> None:
        self._events = events
        self._source = source
        self._numbered = numbered
        self._values = 0
        self._deepest = 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        """This maps each anchor to its value, the number of values in that, and their depth."""

    def document(self) -> Any:
        """Return the file's one document, or None if the file is empty."""
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if value is not None and found is not None:
                    raise ScenarioError("a second YAML document begins here; remove the ---", self._place(event))
                found = found if value is None else value
        return found

    def _place(self, event: Any) -> Place:
        return Place(self._source, event.start_mark.line + 1 if self._numbered else None)

    def _count(self, values: int, depth: int, place: Place) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        limits.within(limits.VALUES, self._values, "values, with aliases written out", place)
        limits.within(limits.NESTING, depth, "levels of nesting", place)

    def _value(self, event: Any, depth: int) -> Any:
        """Build the value that begins with this event. An alias counts against the limits as if it were written out."""
        place = self._place(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ScenarioError(f"*{event.anchor} is not defined above, or contains itself", place)
            value, size, height = self._anchors[str(event.anchor)]
            self._count(size, depth + height, place)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise ScenarioError(f"a scenario is plain data and has no tags such as {event.tag}", place)
        before, outer_deepest, self._deepest = self._values, self._deepest, depth
        self._count(1, depth, place)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            if event.implicit[0]:
                value = None if value in ("", "~", "null", "Null", "NULL") else scalar(value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = Seq(place)
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.add(self._value(item, depth + 1), self._place(item))
        else:
            value = self._mapping(place, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before, self._deepest - depth
        self._deepest = max(self._deepest, outer_deepest)
        return value

    def _mapping(self, place: Place, depth: int) -> Map:
        """Build a mapping from the events up to its end.

        Its own keys take precedence over those that `<<` brings in.
        """
        mapping, inherited = Map(place), []
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise ScenarioError("a key must be a plain name", self._place(key))
            value = self._value(next(self._events), depth)
            if key.value == "<<" and key.implicit[0]:
                inherited += value if isinstance(value, list) else [value]
            else:
                mapping.add(key.value, value, self._place(key))
        for other in inherited:
            if not isinstance(other, Map):
                raise ScenarioError("<< takes a mapping or a list of them", place)
            for name in other:
                if name not in mapping:
                    mapping.put(name, other[name], other.places[name])
        return mapping
