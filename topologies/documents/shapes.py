"""Says which mappings of a document hold keywords, whose letter case is free, and which hold the user's names."""

from dataclasses import dataclass
from typing import Any

from actors.plugin.settings import fold
from topologies.documents.tree import Map


@dataclass(eq=False)
class Shape:
    """A shape says whether a mapping's keys are keywords or names, and what shapes its values have."""

    keywords: dict[str, "Shape"] | None = None
    """For a mapping of keywords, this has the shapes of their values. A keyword not listed has a plain value."""
    each: "Shape | None" = None
    """For a mapping of names, this is the shape of each entry."""
    selectors: tuple[str, ...] = ()
    """These keys say what kind of thing this is. A change of kind drops the old kind's settings in a merge."""

    def inner(self, key: str) -> "Shape":
        """Return the shape of the value at `key`."""
        return self.each or (self.keywords or {}).get(key, VALUE)


VALUE = Shape(selectors=("distribution", "name"))
KEYS = Shape({})
PART = Shape(selectors=("type", "use"))
PARTS = Shape(each=PART)
ACTORS = Shape(each=PART)
PART.keywords = {"actors": ACTORS, "with": Shape(each=VALUE), "parameters": Shape(each=VALUE)}
_ENTRIES = Shape(each=KEYS)
_JOB = Shape({"outputs": _ENTRIES})
_WORKFLOW = Shape({"tasks": Shape(each=_JOB), "generate": Shape({"task": _JOB})})
SCENARIO = Shape(
    {
        "sites": PARTS,
        "composites": PARTS,
        "network": Shape(dict.fromkeys(("star", "random", "attach", "background"), KEYS)),
        "files": _ENTRIES,
        "datasets": _ENTRIES,
        "rules": _ENTRIES,
        "transfers": KEYS,
        "workload": Shape(
            {"jobs": Shape(each=_JOB), "users": _ENTRIES, "trace": KEYS, "workflows": Shape(each=_WORKFLOW)}
        ),
        "policies": KEYS,
        "information": KEYS,
        "detection": Shape({}, selectors=("method",)),
        "recovery": KEYS,
    }
)
MODEL = Shape(
    {
        "grid": PARTS,
        "site": PARTS,
        "vo": PARTS,
        "user": PARTS,
        "policies": KEYS,
        "replicating": KEYS,
        "information": KEYS,
    }
)


def tidied(tree: Any, shape: Shape) -> Any:
    """Return the tree with its keywords in standard form. The user's own names keep their spelling."""
    if not isinstance(tree, Map) or shape is VALUE:
        return tree
    tidy = Map(tree.place)
    for written, value in tree.items():
        key = written if shape.keywords is None else fold(written)
        tidy.add(key, tidied(value, shape.inner(key)), tree.places[written])
    return tidy


def merged(base: Any, over: Any, shape: Shape) -> Any:
    """Return `over` laid on `base`. Mappings merge key by key, and any other value replaces the one below."""
    if isinstance(base, Map) and over is None and shape is not VALUE:
        return base  # an empty section
    if not (isinstance(base, Map) and isinstance(over, Map)):
        return over
    if any(key in base and key in over and fold(base[key]) != fold(over[key]) for key in shape.selectors):
        return over
    result = base.without()
    for key, value in over.items():
        if value is None and shape is ACTORS and isinstance(base.get(key), Map):
            if base[key].keys() & {"type", "use", "actors"}:
                del result[key], result.places[key]
            else:  # only an amendment, of an actor that is still to be removed
                result.put(key, None, over.places[key])
        else:
            result.put(key, merged(base.get(key), value, shape.inner(key)), over.places[key])
    return result
