"""Renames and removes entries, together with all that names them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from actors.plugin.settings import clean_name
from gridstage.gui.editing.declared import lookup
from gridstage.gui.editing.keys import (
    ABSENT,
    Document,
    KeyPath,
    is_within,
    last_first,
    mapping_at,
    value_at,
    with_entries,
    with_value,
)
from gridstage.gui.editing.names import DefinedNames
from gridstage.gui.editing.references import DATA, Reference, kind_of, references
from gridstage.gui.editing.sketch import Sketch
from topologies.documents.tree import text_of

ROUTERS = ("network", "routers")
"""A router is only a name in a list. To rename or remove one, give this key with its name added."""
_WHOLE_LISTS = ("between", "links")

Finder = Callable[[Reference, str], "tuple[str, str] | None"]
"""If a written name stands for a certain entry, this returns the text before and after the entry's own name."""


def renamed(
    document: Document, names: DefinedNames, key: KeyPath, name: str, sketch: Callable[[Document], Sketch]
) -> Document:
    """Return the document with another name for the entry at `key`, wherever it is used.

    `sketch` makes the sketch of a document, which shows how links' names change. Raises `ValueError` if the entry
    cannot have that name.
    """
    old, name = str(key[-1]), clean_name(name)
    if name == old:
        return document
    _require_free(names, key, name)
    find = _finder(names, key)

    def new_name(reference: Reference, written: str) -> list[str]:
        around = find(reference, written)
        return [written if around is None else name.join(around)]

    result = rewritten(document, names, new_name)
    for entry in (key, *_amendments(names, key)):
        if key[:2] != ROUTERS and value_at(result, entry) is not ABSENT:
            result = with_entries(result, entry, [(name, value_at(result, entry))])
    if key[:-1] not in (("sites",), ROUTERS):
        return result
    result = _keeping_their_nodes(result, names, key, name)
    # A link that has no name of its own is called after its ends.
    links = {one.name: other.name for one, other in zip(names.sketch.edges, sketch(result).edges, strict=False)}
    return rewritten(
        result, names, lambda each, written: [links.get(written, written) if "link" in each.kinds else written]
    )


def rewritten(document: Document, names: DefinedNames, change: Callable[[Reference, str], list[str]]) -> Document:
    """Return the document with each name in each reference replaced by those that `change` returns for it."""
    # Last first, since a mapping's keys are listed before its values, whose way leads through those keys.
    for reference in reversed(references(document, names.composites)):
        document = reference.rewritten(document, lambda written, each=reference: change(each, written))  # type: ignore[misc]
    return document


def _require_free(names: DefinedNames, key: KeyPath, name: str) -> None:
    """Raise `ValueError` if the name is taken, or if the entry cannot be renamed here."""
    kind = kind_of(key)
    if kind == "router" and names.sketch.nodes[str(key[-1])].key == ("network", "random"):
        raise ValueError("the routers of a random network are numbered, and cannot be renamed")
    use = value_at(names.whole, (*key[:-2], "use"))
    if kind == "actor" and key[-1] in mapping_at(names.composites.get(text_of(use)), ("actors",)):
        raise ValueError(f"{key[-1]} comes from the composite {use}; rename it there")
    wanted = [name]
    if kind == "site":
        wanted += [name + site.removeprefix(str(key[-1])) for site in names.sketch.groups.get(str(key[-1]), ())]
    rivals = ("site", "router") if kind in ("site", "router") else DATA if kind in DATA else ()
    taken = {*names.of(rivals), *mapping_at(names.whole, key[:-1])}
    for each in (each for each in wanted if each in taken):
        raise ValueError(f"the name {each!r} is taken")


def _keeping_their_nodes(document: Document, names: DefinedNames, key: KeyPath, name: str) -> Document:
    """Rename the star's router or the imported graph's nodes along with a site or a router.

    A site stands at a graph's node only because it has that node's name.
    """
    old, sketch = str(key[-1]), names.sketch
    if key[:2] == ROUTERS and sketch.nodes[old].key == ("network", "star"):
        document = with_value(document, ("network", "star", "router"), name)
    imported = {end for edge in sketch.edges if edge.key == ("network", "file") for end in edge.ends}
    labels = {text_of(now): label for label, now in mapping_at(names.whole, ("network", "rename")).items()}
    for node in (each for each in sketch.groups.get(old, [old]) if each in imported):
        label, now = labels.get(node, node), name + node.removeprefix(old)
        document = with_value(document, ("network", "rename", label), ABSENT if label == now else now)
    if value_at(document, ("network", "rename")) == {}:
        document = with_value(document, ("network", "rename"), ABSENT)
    return document


def _amendments(names: DefinedNames, key: KeyPath) -> list[KeyPath]:
    """Return the entries with which sites amend a composite's actor."""
    return [("sites", site, *key[2:]) for site in _sites_of(names, key)] if key[0] == "composites" and key[2:] else []


def _sites_of(names: DefinedNames, key: KeyPath) -> list[str]:
    """Return the entries under `sites` that have the actor at `key`, whether by themselves or from a composite."""
    sites = mapping_at(names.whole, ("sites",))
    return [str(key[1])] if key[0] == "sites" else [name for name in sites if lookup(sites[name], "use") == key[1]]


def _finder(names: DefinedNames, key: KeyPath) -> Finder:
    """Return the function that recognises the entry at `key` in a written name, such as a site in an address."""
    kind, own = kind_of(key), str(key[-1])

    def site(reference: Reference, written: str) -> tuple[str, str] | None:
        found = names.site_in(written) if reference.may_name("site") and written not in routers else None
        is_own = found is not None and found[0] in (own, *names.sketch.groups.get(own, ()))
        return ("", found[0].removeprefix(own) + found[1]) if found and is_own else None

    def actor(reference: Reference, written: str) -> tuple[str, str] | None:
        above = "".join(f".{step}" for step in key[3:-1:2]) + "."
        found = names.site_in(written) if reference.may_name("actor") else None
        if found and found[0] in hosts and found[1].startswith(above):
            before, rest = found[0] + above, found[1].removeprefix(above)
        elif reference.kinds in ((), ("actor",)) and is_within(reference.key, key[:-1]):  # a neighbour needs no address
            before, rest = "", written
        else:
            return None
        first = rest.partition(".")[0]
        is_copy = first.removeprefix(own).isdecimal() and lookup(value_at(names.whole, key), "count") is not ABSENT
        return (before, rest.removeprefix(own)) if first == own or (first.startswith(own) and is_copy) else None

    def entry(reference: Reference, written: str) -> tuple[str, str] | None:
        if not reference.may_name(kind) or (kind == "task" and reference.key[:3] != key[:3]):
            return None
        found = names.entry_in(written, DATA if kind in DATA else [kind], key)
        is_meant = bool(reference.kinds) or kind in (*DATA, "user")
        return ("", found[1]) if found and found[0] == own and is_meant else None

    routers = set(names.sketch.names("router"))
    if kind == "router":
        return lambda reference, written: ("", "") if "router" in reference.kinds and written == own else None
    groups = _sites_of(names, key) if kind == "actor" else []
    hosts = {name for group in groups for name in (group, *names.sketch.groups.get(group, ()))}
    return site if kind == "site" else actor if kind == "actor" else entry


@dataclass
class Removal:
    """This says what removing an entry would do, and holds both documents that the user can choose between."""

    alone: Document
    """This is the draft without the entry, in which references to it are left as they are."""
    together: Document
    """This is the draft without the entry and without the references to it."""
    removed: list[KeyPath] = field(default_factory=list)
    """These entries and settings cannot remain without it."""
    shortened: list[KeyPath] = field(default_factory=list)
    """These lists lose a name, and keep others."""


def removal(document: Document, names: DefinedNames, key: KeyPath) -> Removal:
    """Work out what removing the entry at `key` would do. Raises `ValueError` for a router that is generated."""
    if key[:-1] == ROUTERS and names.sketch.nodes[str(key[-1])].key != ROUTERS:
        raise ValueError("a generator or a file makes this router, so it cannot be deleted by itself")
    every = references(document, names.composites)
    gone = [key, *(each for each in _amendments(names, key) if value_at(document, each) is not ABSENT)]
    dropped = dict[Reference, set[str]]()
    for entry in gone:  # It grows, as a file goes with the only site that held it.
        find = _losses(names, entry)
        for reference in (each for each in every if not any(is_within(each.key, other) for other in gone)):
            written = reference.names(document)
            if not (lost := {each for each in written if find(reference, each)}):
                continue
            dropped.setdefault(reference, set()).update(lost)
            if reference.key[-1] in _WHOLE_LISTS or dropped[reference] == set(written):
                gone.append(reference.owner)
    is_silent = [("positions",), ROUTERS, ("network", "rename")]
    silent = {each for each in dropped if each.key[:2] in is_silent}
    result = Removal(
        _without(
            document, [key, *(each for each in gone if each[:2] in is_silent)], {each: dropped[each] for each in silent}
        ),
        _without(document, gone, dropped),
    )
    result.removed = [each for each in dict.fromkeys(gone[1:]) if each[:2] not in is_silent]
    result.shortened = [
        each.key for each in dropped if each not in silent and not any(is_within(each.key, other) for other in gone)
    ]
    return result


def _losses(names: DefinedNames, entry: KeyPath) -> Callable[[Reference, str], bool]:
    """Return a test of whether a written name stands for something that goes with `entry`."""
    sketch = names.sketch
    is_named = entry[:-1] in (("sites",), ROUTERS) or entry[-2:-1] == ("actors",)
    inner = [each for each in names.entry_keys if is_within(each, entry)]
    finders = [_finder(names, each) for each in ([entry] if is_named else inner)]
    nodes = sketch.groups.get(str(entry[-1]), [entry[-1]]) if entry[:-1] in (("sites",), ROUTERS) else []
    links = {edge.name for edge in sketch.edges if is_within(edge.key, entry) or any(end in nodes for end in edge.ends)}
    links -= {edge.name for edge in sketch.edges if edge.key == ("network", "file") != entry}
    return lambda reference, written: (
        ("link" in reference.kinds and written in links) or any(find(reference, written) for find in finders)
    )


def _without(document: Document, gone: list[KeyPath], dropped: dict[Reference, set[str]]) -> Document:
    """Return the document without the entries in `gone`, and without the names in `dropped`."""
    for reference, lost in reversed(dropped.items()):
        if value_at(document, reference.key) is not ABSENT:
            document = reference.rewritten(document, lambda name, lost=lost: [name] * (name not in lost))  # type: ignore[misc]
    for key in last_first(set(gone)):
        if key[:-1] != ROUTERS:
            document = with_value(document, key, ABSENT)
    return document
