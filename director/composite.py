"""Actors grouped under one name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

from director.actor import Actor
from tokens import Address


class Composite:
    """A composite is a reusable template of actors and further composites.

    It gives its actors dotted names, such as `ral.ce`, and does not exist at run time.
    """

    def __init__(self) -> None:
        self._parts: list[tuple[str, type[Actor], dict[str, Any]]] = []

    def add(self, name: str, part: type[Actor] | Composite, /, **settings: Any) -> Self:
        """Add an actor type with its settings, or another composite as it now stands."""
        self._parts.extend(flatten(name, part, settings))
        return self


def flatten(
    name: str, part: type[Actor] | Composite, settings: dict[str, Any]
) -> Iterator[tuple[Address, type[Actor], dict[str, Any]]]:
    """Yield the address, type and settings of every actor in `part`."""
    if not isinstance(part, Composite):
        yield name, part, settings
    elif settings:
        raise TypeError(f"a composite takes no settings; give {', '.join(settings)} to its actors")
    else:
        yield from [(f"{name}.{inner}", actor_type, own) for inner, actor_type, own in part._parts]
