"""Lists the names that a draft defines, for picking one from a list and for finding what a written name means."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from actors.plugin.settings import as_list
from gridstage.gui.editing.declared import lookup
from gridstage.gui.editing.keys import ABSENT, Document, KeyPath, mapping_at, value_at
from gridstage.gui.editing.references import definitions
from gridstage.gui.editing.sketch import Sketch
from topologies.documents.tree import text_of


class DefinedNames:
    """This indexes the sites, routers, links, actors, files and other entries that a draft defines."""

    def __init__(self, whole: Document, sketch: Sketch) -> None:
        """Index the names in `whole`, which is the draft with its includes merged."""
        self.whole = whole
        self.sketch = sketch
        self.composites = mapping_at(whole, ("composites",))

    @cached_property
    def entries(self) -> dict[str, list[KeyPath]]:
        """Return the keys of the named entries of each kind, apart from sites and actors."""
        found = defaultdict(list)
        for kind, key in definitions(self.whole):
            found[kind].append(key)
        return dict(found)

    @cached_property
    def entry_keys(self) -> frozenset[KeyPath]:
        return frozenset(key for keys in self.entries.values() for key in keys)

    def of(self, kinds: Iterable[str], near: KeyPath = ()) -> list[str]:
        """List the names of these kinds, with a group before its copies.

        Tasks are listed only for the workflow in which the key `near` lies.
        """
        return list(dict.fromkeys(name for kind in kinds for name in self._of(kind, near)))

    def _of(self, kind: str, near: KeyPath) -> Iterator[str]:
        sketch = self.sketch
        if kind == "site":
            yield from (name for group, members in sketch.groups.items() for name in (group, *members))
        elif kind == "router":
            yield from sketch.names("router")
        elif kind == "link":
            yield from (edge.name for edge in sketch.edges)
        elif kind == "actor":
            for group, members in sketch.groups.items():
                actors = self.actors(("sites", group))
                yield from (f"{site}.{actor}" for site in members for actor in actors)
        elif kind == "vo":
            given = (lookup(site, "vo") for site in mapping_at(self.whole, ("sites",)).values())
            yield from (text_of(vo) for each in given if each is not ABSENT for vo in as_list(each))
        else:
            yield from (str(key[-1]) for key in self.entries.get(kind, ()) if kind != "task" or key[:3] == near[:3])

    def actors(self, part: KeyPath) -> dict[str, Any]:
        """Return the actors of a site as they are written, those of its composite included."""
        own = mapping_at(self.whole, (*part, "actors"))
        inherited = mapping_at(self.composites.get(text_of(value_at(self.whole, (*part, "use")))), ("actors",))
        both = {name: mapping_at(inherited, (name,)) | mapping_at(own, (name,)) for name in inherited | own}
        return {name: keys for name, keys in both.items() if own.get(name, {}) is not None}

    def site_in(self, written: str) -> tuple[str, str] | None:
        """Split a name or an address into the site or group that it begins with, as defined, and the rest."""
        for cut in (len(written), *(index for index, sign in enumerate(written) if sign == ".")):
            if (site := spelt(written[:cut], self._sites)) is not None:
                return site, written[cut:]
        return None

    @cached_property
    def _sites(self) -> dict[str, None]:
        return dict.fromkeys(self.of(["site"]))

    def entry_in(self, written: str, kinds: Iterable[str], near: KeyPath = ()) -> tuple[str, str] | None:
        """Split a name into the entry that makes it and the number of the copy, as `run` and `7` for `run7`."""
        known = dict.fromkeys(self.of(kinds, near))
        for cut in range(len(written), len(written.rstrip("0123456789")) - 1, -1):
            if (entry := spelt(written[:cut], known)) is not None:
                return entry, written[cut:]
        return None


def spelt(written: str, known: dict[str, None]) -> str | None:
    """Return the known name that a written one stands for, or None.

    As in a scenario, a name in another letter case is understood where it can mean only one.
    """
    if written in known:
        return written
    alike = [name for name in known if name.casefold() == written.casefold()]
    return alike[0] if len(alike) == 1 else None
