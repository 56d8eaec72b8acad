"""Turns a networkx graph into the keys of a workflow."""

from numbers import Real
from typing import Any

_SIZES = ("size", "memory", "output")


def workflow_keys(graph: Any) -> dict[str, Any]:
    """Return a workflow whose keys are the graph's attributes, with a task for each node and an edge for each edge.

    The attributes of nodes and edges become their keys, and a size that is a plain number is in bytes.
    """
    return {
        **{key: value for key, value in graph.graph.items() if key != "name"},
        "tasks": {str(node): _in_bytes(keys) for node, keys in graph.nodes(data=True)},
        "edges": [
            {"from": [str(one)], "to": [str(other)], **_in_bytes(keys)} for one, other, keys in graph.edges(data=True)
        ],
    }


def _in_bytes(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: with_unit(key, value) for key, value in keys.items()}


def with_unit(key: str, value: Any) -> Any:
    """Write a size that is a plain number in bytes, since a scenario needs a unit. Return any other value as it is."""
    return f"{float(value):.0f} B" if key in _SIZES and isinstance(value, Real) else value
