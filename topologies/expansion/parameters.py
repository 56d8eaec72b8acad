"""Putting a composite's parameters in place of `$name`."""

from string import Template
from typing import Any

from actors.plugin.distributions import is_distribution
from actors.plugin.settings import suggest
from topologies import limits
from topologies.documents.tree import Map, Seq, scalar, text_of
from topologies.errors import Place, ScenarioError


class Substitution:
    """This fills in the parameters of composites.

    It counts all that it writes out, over all uses, so that composites cannot multiply without bound.
    """

    def __init__(self) -> None:
        self._values = 0

    def apply(self, composite: str, body: Map, parameters: Map, arguments: Map, address: str) -> Map:
        """Return a composite's body with its parameters filled in.

        Raises ScenarioError for one that is unknown or has no value.
        """
        for name in arguments:
            if name not in parameters:
                cause = f"the composite {composite} has no parameter {name!r}; {suggest(name, parameters)}"
                raise ScenarioError(cause, arguments.places[name])
        bound = Map(parameters.place)
        for name in parameters:
            source = arguments if name in arguments else parameters
            value = source[name]
            if value is None or value == {}:
                cause = f"{address}: the composite {composite} needs a value for {name!r} under with"
                raise ScenarioError(cause, arguments.places.get(name, arguments.place))
            if is_distribution(value) and value.draws_as is None:
                value = value.without()
                value.draws_as = f"{address}/${name}"
            bound.put(name, value, source.places[name])
        self._bound, self._unused = bound, dict.fromkeys(bound)
        result: Map = self._fill(body, body.place, 0)[0]
        for name in self._unused:
            cause = f"the composite {composite} never uses ${name}, so it would have no effect"
            raise ScenarioError(cause, parameters.places[name])
        return result

    def _fill(self, value: Any, place: Place, depth: int, literal: bool = False) -> tuple[Any, Place]:
        self._values += 1
        limits.within(limits.VALUES, self._values, "values, with composites written out", place)
        limits.within(limits.NESTING, depth, "levels of nesting", place)
        if isinstance(value, Map):
            mapping = Map(value.place)
            mapping.draws_as = value.draws_as
            for key, item in value.items():
                mapping.put(key, *self._fill(item, value.places[key], depth + 1, literal))
            return mapping, place
        if isinstance(value, Seq):
            sequence = Seq(value.place)
            for item, inner in zip(value, value.places, strict=True):
                sequence.add(*self._fill(item, inner, depth + 1, literal))
            return sequence, place
        if literal or not isinstance(value, str) or "$" not in value:
            return value, place
        return self._fill_text(value, place, depth)

    def _fill_text(self, text: str, place: Place, depth: int) -> tuple[Any, Place]:
        template = Template(text)
        names = template.get_identifiers()
        for name in names:
            if name not in self._bound:
                raise ScenarioError(f"${name} is not a parameter; {suggest(name, self._bound)}", place)
            self._unused.pop(name, None)
        if names and text in (f"${names[0]}", f"${{{names[0]}}}"):
            return self._fill(self._bound[names[0]], self._bound.places[names[0]], depth, literal=True)
        if not template.is_valid() or any(isinstance(self._bound[name], Map | Seq) for name in names):
            raise ScenarioError(f"in {text!r}, $ must name a parameter with a simple value; $$ is a plain $", place)
        values = {name: text_of(self._bound[name]) for name in names}
        longest = max(map(len, values.values()), default=0)
        limits.within(limits.LINE_BYTES // 100, len(text) + text.count("$") * longest, "characters in a value", place)
        return scalar(template.substitute(values)), place
