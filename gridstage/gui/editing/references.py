"""Finds the places where a draft names its own sites, files, users and so on.

It walks the declared settings, so a new setting or a plug-in's is found too if its type is `Name`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from actors import Settings
from actors.plugin.registry import ACTOR, REGISTRY, settings_of
from actors.plugin.settings import as_list, fold
from gridstage.gui.editing.declared import Setting, declared, lookup
from gridstage.gui.editing.keys import Document, KeyPath, children, mapping_at, value_at, with_value
from topologies.documents.files import input_files
from topologies.documents.tree import find_key, text_of
from topologies.schema.scenario import ScenarioSpec
from topologies.schema.sites import SiteKeys

DATA = ("file", "dataset", "output")
_NODES = ("site", "router")
_KINDS = {
    **dict.fromkeys(("site", "sites", "origin", "services", "parent", "runtime", "reads_through"), ("site",)),
    **dict.fromkeys(("between", "attach.to", "rename"), _NODES),
    **dict.fromkeys(("routes.from", "routes.to", "placement", "partitions"), ("site",)),
    **dict.fromkeys(("edges.from", "edges.to", "placement.keys"), ("task",)),
    **dict.fromkeys(("router", "routers"), ("router",)),
    **dict.fromkeys(("inputs", "for_each", "of", "data"), DATA),
    "at": ("site", "actor"),
    "buffer": ("actor",),
    "target": ("site", "actor", "link"),
    "positions": ("site", "router", "actor"),
    "links": ("link",),
    "user": ("user",),
    "use": ("composite",),
    "vo": ("vo",),
}
"""This says what the names in a setting stand for. Those in any other setting may stand for anything."""
_LABELS = ("name", "rename.keys")
_ESSENTIAL = ("runtime", "for_each")
"""These settings are optional, but without them a job would be another job."""
_USE = Setting("use", required=True, holds_names=True)


@dataclass(frozen=True)
class Reference:
    """A reference is a setting in the draft whose value names other things, such as a link's two ends."""

    key: KeyPath
    kinds: tuple[str, ...]
    """These are the kinds of thing that it may name. With none, it may name anything."""
    owner: KeyPath
    """This must be deleted with the last name: the setting itself if it is optional, or else the entry around it."""
    is_list: bool = False
    in_keys: bool = False
    """This says whether the names are the keys of a mapping, as in a run time for each site."""

    def may_name(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def names(self, document: Document) -> list[str]:
        """Return the names that the setting holds in this document."""
        value = value_at(document, self.key)
        items = list(value) if self.in_keys else as_list(value) if self.is_list else [value]
        return [text_of(item) for item in items]

    def rewritten(self, document: Document, change: Callable[[str], list[str]]) -> Document:
        """Return the document with each of these names replaced by those that `change` returns for it.

        The value keeps the form that it was written in.
        """
        old, value = self.names(document), value_at(document, self.key)
        if (new := [each for name in old for each in change(name)]) == old:
            return document
        if self.in_keys:
            value = {each: item for name, item in value.items() for each in change(name)}
        else:
            value = new if isinstance(value, list) or len(new) != 1 else new[0]
        changed: Document = with_value(document, self.key, value)
        return changed


def kinds_at(key: KeyPath) -> tuple[str, ...]:
    """Say what the names in the setting at `key` stand for."""
    *outer, own = [fold(step) for step in key if isinstance(step, str) and fold(step) != "among"]
    return _KINDS.get(f"{outer[-1] if outer else ''}.{own}", _KINDS.get(own, ()))


def is_reference(setting: Setting) -> bool:
    """Say whether a setting names other things, and does not merely give its own entry a name."""
    return setting.holds_names and setting.key not in _LABELS


def names_a_file(key: KeyPath) -> bool:
    """Ask the scenario's own rules whether the value at `key` would be read as the path of a file."""
    trial: Any = "trial.yaml"
    for step in reversed(key):
        trial = [trial] if isinstance(step, int) else {step: trial}
    return key == ("include",) or any(holder[name] == "trial.yaml" for holder, name in input_files(trial))


def references(document: Document, composites: dict[str, Any]) -> list[Reference]:
    """Return all references in a document. `composites` are all that it can use, those of included files too."""
    found = list(_within(document, (), declared(ScenarioSpec), ()))
    for section in ("sites", "composites"):
        for name, part in mapping_at(document, (section,)).items():
            found += _within(part, (section, name), declared(SiteKeys), (section, name))
            found += _in_part(part, (section, name), {}, composites)
    return found


def _within(mapping: Any, key: KeyPath, settings: Iterable[Setting], owner: KeyPath) -> Iterator[Reference]:
    """Yield the references among these settings of a mapping.

    An item of a list or a generator would mean something else without its names, so such an entry is the owner of its
    references.
    """
    is_fragile = bool(key) and (isinstance(key[-1], int) or (len(key) > 1 and key[0] == "network"))
    for setting in settings:
        if (name := find_key(mapping, setting.key)) is not None and (*key, name) not in (("sites",), ("composites",)):
            inner, is_needed = (*key, name), setting.required or is_fragile or setting.key in _ESSENTIAL
            yield from _at(mapping[name], inner, setting, owner if is_needed else inner)


def _at(value: Any, key: KeyPath, setting: Setting, owner: KeyPath) -> Iterator[Reference]:
    """Yield the references in the value of one setting, at any depth."""
    if setting.policy is not None:
        with suppress(ValueError):
            chosen = REGISTRY.find(setting.policy.kind, text_of(lookup(value, setting.policy.selector)))
            yield from _within(value, key, declared(settings_of(chosen)), key)
    elif setting.kind == "section" or (setting.kind == "listed" and isinstance(value, dict)):
        yield from _within(value, key, declared(setting.inner), key)
    elif setting.kind in ("listed", "named"):
        for step, entry in children(value):
            yield from _within(entry, (*key, step), declared(setting.inner), (*key, step))
    elif isinstance(value, dict):
        yield from _in_mapping(value, key, setting, owner)
    elif is_reference(setting) and value is not None:
        yield Reference(key, kinds_at(key), owner, setting.kind == "list")


def _in_mapping(value: dict[str, Any], key: KeyPath, setting: Setting, owner: KeyPath) -> Iterator[Reference]:
    if shape := setting.shape_of(value):
        yield from _within(value, key, declared(shape), owner)
        return
    role = f"{setting.key}.keys"
    if setting.is_keyed_by_names and role not in _LABELS and (kinds := _KINDS.get(role, kinds_at(key))):
        yield Reference(key, kinds, owner, in_keys=True)
    for name in value if setting.holds_names else ():
        yield Reference((*key, name), kinds_at(key), (*key, name))


def _in_part(part: Any, key: KeyPath, base: Any, composites: dict[str, Any]) -> Iterator[Reference]:
    """Yield the references in a site, a composite, a group of actors or an actor.

    `base` is the composite's entry that this part amends, if any.
    """
    whole = mapping_at(base) | mapping_at(part)
    with suppress(ValueError):
        actor: type[Settings] = settings_of(REGISTRY.find(ACTOR, text_of(whole.get("type"))))
        yield from _within(part, key, declared(actor), key)
    yield from _within(part, key, [_USE], key)
    for section in ("with", "parameters"):
        for name, value in mapping_at(part, (section,)).items():
            if isinstance(value, str):
                yield Reference((*key, section, name), (), (*key, section, name))
    inherited = mapping_at(composites.get(text_of(whole.get("use"))), ("actors",))
    for name, inner in mapping_at(part, ("actors",)).items():
        yield from _in_part(inner, (*key, "actors", name), inherited.get(name), composites)


def definitions(document: Document) -> Iterator[tuple[str, KeyPath]]:
    """Yield the kind and the key of each named entry, such as a file or a job's output."""
    return _entries_in(document, (), ScenarioSpec)


def _entries_in(mapping: Any, key: KeyPath, settings: type[Settings]) -> Iterator[tuple[str, KeyPath]]:
    for setting in declared(settings):
        value, inner = lookup(mapping, setting.key), (*key, setting.key)
        if setting.kind == "section":
            yield from _entries_in(value, inner, setting.inner)
        for name, entry in mapping_at(value).items() if setting.kind == "named" else ():
            yield kind_of((*inner, name)), (*inner, name)
            yield from _entries_in(entry, (*inner, name), setting.inner)


def kind_of(entry: KeyPath) -> str:
    """Return the kind of an entry, after which its section is named: one under `files` is a `file`."""
    return str(entry[-2]).removesuffix("s")
