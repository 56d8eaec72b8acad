"""Makes the edits of the canvas. Each returns a new document, in which the rest of the grid is as it was."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from itertools import combinations, count, product
from typing import Any

from actors.plugin.settings import as_list, fold
from gridstage.gui.editing.declared import lookup
from gridstage.gui.editing.keys import ABSENT, Document, KeyPath, mapping_at, value_at, with_entries, with_value
from gridstage.gui.editing.names import DefinedNames
from gridstage.gui.editing.references import Reference, references
from gridstage.gui.editing.renaming import ROUTERS, rewritten
from gridstage.gui.editing.sketch import Sketch, SketchLink
from topologies.documents.tree import text_of
from topologies.schema.network import LinkKind

LINKS = ("network", "links")
STARTING_SETTINGS: dict[str, dict[str, Any]] = {
    "ComputeElement": {"workers": 4, "speed": "1000 MIPS"},
    "StorageElement": {"capacity": "1 TB"},
}
"""A new element gets these settings, so that the grid can run before anything is typed."""
_ACCESS = {"star": ("network", "star"), "attach": ("network", "attach"), "random": ("network", "random", "access")}


def free_name(stem: str, taken: Container[str]) -> str:
    """Return the stem with the lowest number, from 1, that gives a name which is not taken."""
    return next(name for number in count(1) if (name := f"{stem}{number}") not in taken)


def with_site(document: Document, names: DefinedNames) -> tuple[Document, str]:
    """Return the document with a new site that has one compute element, and the site's name."""
    name = free_name("site", names.of(["site", "router"]))
    site = {"actors": {"ce": {"type": "ComputeElement", **STARTING_SETTINGS["ComputeElement"]}}}
    return with_value(document, ("sites", name), site), name


def with_router(document: Document, names: DefinedNames, name: str = "") -> tuple[Document, str]:
    """Return the document with a new router, and the router's name.

    `attach` deals sites out to all routers in turn, unless its `to` says which. So `to` is filled in with the present
    routers, or the new one would shift the sites.
    """
    name = name or free_name("router", names.of(["site", "router"]))
    attach = mapping_at(names.whole, _ACCESS["attach"])
    if attach and lookup(attach, "to") is ABSENT and (routers := names.sketch.names("router")):
        document = with_value(document, (*_ACCESS["attach"], "to"), routers)
    return _appended(document, ROUTERS, [name]), name


def with_link(document: Document, names: DefinedNames, one: str, other: str) -> tuple[Document, KeyPath]:
    """Return the document with a new link, and the link's key. It gets the bandwidth of the last listed link."""
    last = lookup(next(reversed(_listed(document, LINKS)), None), "bandwidth")
    link = {"between": [one, other], "bandwidth": "1 Gb/s" if last is ABSENT else last}
    document = _appended(_keeping_generated(document, names, {one, other}), LINKS, [link])
    return document, (*LINKS, len(value_at(document, LINKS)) - 1)


def _keeping_generated(document: Document, names: DefinedNames, sites: set[str]) -> Document:
    """Return the document with a generator's sites written out, if it links one of these `sites`.

    By default a generator links only the sites that have no other link, so a new link would take the generated one's
    place.
    """
    for generator, key in _ACCESS.items():
        edges = [edge for edge in names.sketch.edges if edge.key[:2] == ("network", generator)]
        members = [edge.ends[0] for edge in edges if names.sketch.nodes[edge.ends[0]].kind == "site"]
        if sites.intersection(members) and lookup(value_at(names.whole, key), "sites") is ABSENT:
            if value_at(names.whole, key) in (ABSENT, None):  # A random network's access links are like its others.
                document = with_value(document, key, _link_settings(value_at(names.whole, key[:2])))
            document = with_value(document, (*key, "sites"), _grouped(members, names.sketch))
    return document


def _grouped(sites: list[str], sketch: Sketch) -> list[str]:
    """Return the sites, with a group's name in place of its members where all of them are there."""
    whole = {group for group, members in sketch.groups.items() if set(members) <= set(sites)}
    return list(dict.fromkeys(group if (group := str(sketch.nodes[site].key[1])) in whole else site for site in sites))


def as_separate_links(document: Document, names: DefinedNames, key: KeyPath) -> Document:
    """Return the document with a listed link for each that the star, `attach` or link to a group at `key` makes."""
    settings, edges = _link_settings(value_at(document, key)), [each for each in names.sketch.edges if each.key == key]
    links = [{"between": list(edge.ends), **settings, **_name_if_own(edge)} for edge in edges]
    if key[:2] == LINKS:
        changed: Document = with_entries(document, key, list(enumerate(links)))
        return changed
    routers = [node.name for node in names.sketch.nodes.values() if node.key == key]
    return _appended(_appended(with_value(document, key, ABSENT), ROUTERS, routers), LINKS, links)


def _name_if_own(edge: SketchLink) -> dict[str, str]:
    return {} if edge.name.startswith("-".join(edge.ends)) else {"name": edge.name}


def duplicated(document: Document, names: DefinedNames, key: KeyPath) -> tuple[Document, KeyPath]:
    """Return the document with a copy after the entry, and the copy's key. A site's copy is linked as the site is."""
    value, old = value_at(document, key), key[-1]
    if isinstance(old, int):
        copy = {name: item for name, item in mapping_at(value).items() if fold(name) != "name"}
        return with_entries(document, key, [(old, value), (old, copy)]), (*key[:-1], old + 1)
    taken = {*mapping_at(names.whole, key[:-1]), *names.of(["site", "router"])}
    name = next(each for number in count(1) if (each := f"{old}{'-copy' * number}") not in taken)
    document = with_entries(
        document, key, [(old, value), (name, value_at(names.whole, key) if key[0] == "sites" else value)]
    )
    if key[:-1] != ("sites",):
        return document, (*key[:-1], name)
    links = [
        {**_link_settings(link), "between": [name if end == old else end for end in ends]}
        for link in _listed(document, LINKS)
        if (ends := list(map(text_of, as_list(lookup(link, "between"))))).count(old) == 1
    ]
    document = _appended(document, LINKS, [{"between": link["between"], **link} for link in links])

    def joined(reference: Reference, written: str) -> list[str]:
        return (
            [written, name]
            if written == old and reference.key[0] == "network" and reference.key[-1] == "sites"
            else [written]
        )

    return rewritten(document, names, joined), ("sites", name)


def split_off(document: Document, names: DefinedNames, site: str, parents: dict[str, str]) -> Document:
    """Return the document with an entry of its own for one copy of a counted site.

    Every site keeps its name, and so its random draws. Copies are numbered from 1, so those after it get entries of
    their own too. `parents` has each site's parent. Raises `ValueError` if the group cannot be split.
    """
    key = names.sketch.nodes[site].key
    group, keys = str(key[1]), mapping_at(document, key)
    if value_at(names.whole, key) != keys:
        raise ValueError(f"{group} comes from an included file; copy that into this one first, under General")
    members = names.sketch.groups[group]
    staying = members.index(site)
    single = {name: value for name, value in keys.items() if name != "count"}
    entries = [(group, {**keys, "count": staying})] * bool(staying)
    entries += [
        (each, single | ({"parent": parents[each]} if "parent" in keys and each in parents else {}))
        for each in members[staying:]
    ]
    parts = [name for name, _ in entries]

    def spread(written: str) -> list[str]:
        found = names.site_in(written)
        return [part + found[1] for part in parts] if found and found[0] == group else [written]

    for reference in reversed(references(document, names.composites)):
        if fold(reference.key[-1]) == "between":
            document = _with_links_spread(document, reference, spread, group if staying > 1 else None)
        elif reference.may_name("site") and (reference.is_list or reference.in_keys):
            document = reference.rewritten(document, spread)
        elif reference.key[-1] == "parent" and len(spread(reference.names(document)[0])) > 1:
            raise ValueError(f"{reference.key[1]} takes its parents from {group} in turn, so {group} must stay whole")
    changed: Document = with_entries(document, key, entries)
    return changed


def _with_links_spread(
    document: Document, reference: Reference, spread: Callable[[str], list[str]], still_a_group: str | None
) -> Document:
    """Replace a link that names a split group with links between the entries that the group has become."""
    ends = [spread(end) for end in reference.names(document)]
    if len(ends) != 2 or [each for end in ends for each in end] == reference.names(document):
        return document
    key, link = reference.key[:-1], value_at(document, reference.key[:-1])
    pairs: Iterable[tuple[str, str]] = product(ends[0], ends[1])
    if ends[0] == ends[1]:  # A link from a group to itself joins every pair of its sites.
        pairs = [*([(still_a_group, still_a_group)] if still_a_group else []), *combinations(ends[0], 2)]
    if lookup(link, "name") is not ABSENT:
        raise ValueError(f"the link {lookup(link, 'name')} is numbered along the group; make its links separate first")
    changed: Document = with_entries(document, key, [(0, {**link, reference.key[-1]: list(pair)}) for pair in pairs])
    return changed


def _link_settings(link: Any) -> dict[str, Any]:
    return {name: value for name, value in mapping_at(link).items() if fold(name) in LinkKind.model_fields}


def _listed(document: Document, key: KeyPath) -> list[Any]:
    return [] if (value := value_at(document, key)) is ABSENT else list(as_list(value))


def _appended(document: Document, key: KeyPath, items: list[Any]) -> Document:
    changed: Document = with_value(document, key, [*_listed(document, key), *items]) if items else document
    return changed
