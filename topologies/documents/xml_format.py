"""Reads and writes XML, which is another spelling of the same tree as YAML. docs/scenarios.md gives the rules."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lxml import etree

from actors.plugin.settings import fold
from topologies.documents.safe_xml import Element, attributes, place_in, read_xml
from topologies.documents.tree import Map, Seq, scalar, text_of
from topologies.errors import ScenarioError

# For each enclosing element, the tags that repeat in it, and the mapping or list that they make up.
_PARTS = {"actor": "actors", "parameter": "parameters"}
_NAMED = {
    "scenario": {"site": "sites", "composite": "composites", "file": "files", "dataset": "datasets", "rule": "rules"},
    "workload": {"job": "jobs", "user": "users", "workflow": "workflows"},
    "workflow": {"task": "tasks"},
    "site": _PARTS,
    "composite": _PARTS,
    "actor": _PARTS,
}
_LISTED = {
    "scenario": {"failure": "failures"},
    "network": {"link": "links", "route": "routes"},
    "actor": {"group": "groups"},
    "workflow": {"edge": "edges"},
}
_NAME_LISTS = ("between", "inputs", "at", "routers", "among", "sites", "links", "from", "to", "of", "data", "for_each")
_FREE_FORM = ("actor", "parameter", "with", "policies")


def parse_xml(path: Path, root: str) -> Any:
    """Read a file whose outer element is `root` into a tree. Raises `ScenarioError`."""
    return _value(read_xml(path, root), path, root)


def _value(element: Element, path: Path, role: str, label: str = "") -> Any:
    """Return the value that an element stands for.

    `role` is the element's tag if that is one of the scenario's own, and `label` is the attribute that holds the
    element's name.
    """
    place = place_in(path, element)
    given = {key: value for key, value in attributes(element) if fold(key) != label}
    text = "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
    if text:
        if given or len(element):
            raise ScenarioError(f"stray text {text[:30]!r} in <{element.tag}>", place)
        return scalar(text)
    if list(given) == ["value"] and not len(element):
        return _attribute(given["value"])
    if len(element) and not given and all(fold(child.tag) == "item" for child in element):
        items = Seq(place)
        for child in element:
            items.add(_value(child, path, ""), place_in(path, child))
        return items
    mapping = Map(place)
    for key, value in given.items():
        mapping.add(key, _attribute(value), place)
    for child in element:
        _add_child(mapping, child, path, role)
    return mapping


def _attribute(text: str) -> Any:
    return None if text == "null" else scalar(text)


def _add_child(mapping: Map, child: Element, path: Path, role: str) -> None:
    """Add a child element to its parent's mapping. A tag that repeats, such as `site`, joins its section."""
    tag, place = fold(child.tag), place_in(path, child)
    section = _NAMED.get(role, {}).get(tag) or _LISTED.get(role, {}).get(tag)
    if section is None:
        key = _label(child, "key", path) if tag == "entry" else child.tag
        inner = tag if role == "scenario" else ""
        mapping.add(key, _value(child, path, inner, "key" if tag == "entry" else ""), place)
        return
    container = Map if tag in _NAMED.get(role, {}) else Seq
    if not isinstance(mapping.get(section), container):
        mapping.add(section, container(place), place)
    if container is Map:
        mapping[section].add(_label(child, "name", path), _value(child, path, tag, "name"), place)
    else:
        mapping[section].add(_value(child, path, ""), place)


def _label(element: Element, attribute: str, path: Path) -> str:
    for key, value in attributes(element):
        if fold(key) == attribute:
            return value
    raise ScenarioError(f'<{element.tag}> needs {attribute}="..."', place_in(path, element))


def write_xml(document: Mapping[str, Any]) -> str:
    """Return the XML text of a scenario."""
    root = etree.Element("scenario")
    _fill(root, document, "scenario", free_form=False)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(root, encoding="unicode", pretty_print=True)


def _fill(element: Element, value: Any, role: str, free_form: bool) -> None:
    """Write a value into an element. In a `free_form` part, no list is shortened to words with commas."""
    free_form = free_form or fold(element.tag) in _FREE_FORM
    if isinstance(value, list) and value:
        for item in value:
            _fill(etree.SubElement(element, "item"), item, "", free_form)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            _write_entry(element, key, item, role, free_form)
    elif value == "null":
        element.text = value
    else:
        element.set("value", "" if value == [] else text_of(value))


def _write_entry(parent: Element, key: str, value: Any, role: str, free_form: bool) -> None:
    """Write one key with its value: as repeated tags, an attribute, a child, or an `entry` if the key is no tag."""
    named = next((tag for tag, section in _NAMED.get(role, {}).items() if section == fold(key)), None)
    listed = next((tag for tag, section in _LISTED.get(role, {}).items() if section == fold(key)), None)
    if value is None and (named or listed):
        return
    if named and isinstance(value, Mapping):
        for name, item in value.items():
            _fill(etree.SubElement(parent, named, name=name), item, named, free_form)
    elif listed and isinstance(value, list):
        for item in value:
            _fill(etree.SubElement(parent, listed), item, "", free_form)
    else:
        if isinstance(value, list) and (not value or (key in _NAME_LISTS and not free_form and _are_words(value))):
            value = ", ".join(map(text_of, value))
        is_scalar = not isinstance(value, Mapping | list) and value != "null"
        if not _is_free_name(parent, key, role, is_scalar):
            _fill(etree.SubElement(parent, "entry", key=key), value, "", free_form)
        elif is_scalar:
            parent.set(key, text_of(value))
        else:
            _fill(etree.SubElement(parent, key), value, fold(key) if role == "scenario" else "", free_form)


def _are_words(items: list[Any]) -> bool:
    return all(isinstance(item, str | int) and "," not in str(item) for item in items)


def _is_free_name(parent: Element, key: str, role: str, is_scalar: bool) -> bool:
    """Say whether the key can stand as an attribute or a tag without being read as something else."""
    if not re.fullmatch(r"(?!(?i:xml))[A-Za-z_][A-Za-z0-9_.-]*", key):
        return False
    if is_scalar:
        return fold(key) not in ("value", *parent.attrib)
    return fold(key) not in ("item", "entry", *_NAMED.get(role, ()), *_LISTED.get(role, ()))
