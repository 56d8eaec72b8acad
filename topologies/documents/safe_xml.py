"""Parses XML without entities, a DTD or the network."""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from topologies import limits
from topologies.errors import Place, ScenarioError
from topologies.reading import read_bytes

Element: TypeAlias = etree._Element
_LATE_DECLARATION = re.compile(rb"\A(?:\xef\xbb\xbf)?((?>\s+|<!--.*?-->)++)(<\?xml\s[^>]*>)", re.DOTALL)
"""XML allows nothing before its declaration. SimGrid allows comments and empty lines, so files have them."""
_HINTS = {
    "platform": "; a scenario names a SimGrid file with platform: FILE",
    "adag": "; a scenario names a DAX file with workload: {workflows: {NAME: {file: FILE}}}",
    "graphml": "; a scenario names a graph with network: {file: FILE}",
}


def read_xml(path: Path, root_tag: str) -> Element:
    """Return the root element of a file, with namespaces taken off all tags.

    Raises `ScenarioError` if the file is not valid, passes a limit, has entities, or has another root than `root_tag`.
    """
    events = etree.iterparse(
        BytesIO(_LATE_DECLARATION.sub(rb"\2\1", read_bytes(path), count=1)),
        events=("start", "end"),
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    depth = values = 0
    try:
        for event, element in events:
            if event == "end":
                depth -= 1
                continue
            place = place_in(path, element)
            if not values:
                _check_root(element, root_tag, place)
            depth, values = depth + 1, values + 1 + len(element.attrib)
            limits.within(limits.NESTING, depth, "levels of nesting", place)
            limits.within(limits.VALUES, values, "values", place)
    except etree.XMLSyntaxError as error:
        raise ScenarioError(f"not valid XML: {error.msg}", Place(str(path), error.lineno or None)) from None
    root: Element = element
    for each in root.iter():
        if not isinstance(each.tag, str):
            raise ScenarioError(f"entities such as {each.text} are not read; write the text out", place_in(path, each))
        each.tag = each.tag.rpartition("}")[2]
    return root


def place_in(path: Path, element: Element) -> Place:
    return Place(str(path), element.sourceline)  # type: ignore[arg-type]


def attributes(element: Element) -> Iterator[tuple[str, str]]:
    """Yield the element's own attributes, without those of other vocabularies such as xsi:schemaLocation."""
    return ((str(key), str(value)) for key, value in element.items() if not str(key).startswith("{"))


def _check_root(root: Element, expected: str, place: Place) -> None:
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():  # type: ignore[attr-defined]
        raise ScenarioError("the file declares entities, which are not read; write their text out", place)
    tag = root.tag.rpartition("}")[2]
    if tag.lower() != expected:
        raise ScenarioError(f"the outer element is <{tag}>, not <{expected}>{_HINTS.get(tag, '')}", place)
