"""Changes the values in an XML file, and keeps its comments, its indentation and the order of its elements."""

import re
from collections import defaultdict
from copy import deepcopy
from typing import Any

from lxml import etree

from actors.plugin.settings import fold
from topologies.documents.safe_xml import Element, attributes
from topologies.documents.xml_format import write_xml

_PROLOGUE = re.compile(r"(?:\ufeff|\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*", re.DOTALL)
_EPILOGUE = re.compile(r"(?:\s+|<!--(?:(?!-->).)*-->)*\Z", re.DOTALL)


def amended_xml(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """Return `text`, which says `old`, changed to say `new`. Inside a tag, spacing and quotes become the usual ones."""
    prologue, epilogue = _PROLOGUE.match(text), _EPILOGUE.search(text, text.rfind("</") + 1)
    assert prologue is not None
    assert epilogue is not None
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
    root = etree.fromstring(text[prologue.end() :], parser)
    _amend(root, *(etree.fromstring(write_xml(each).encode(), parser) for each in (old, new)))
    body = etree.tostring(root, encoding="unicode")
    return prologue[0] + (body.replace("\n", "\r\n") if "\r\n" in text else body) + epilogue[0]


def _amend(element: Element, old: Element | None, new: Element) -> None:
    """Change an element in place to say what `new` does.

    `old` and `new` are how Gridstage would write it before and after the edit. Where they agree, the user's own
    spelling is kept.
    """
    if old is not None and _content(old) == _content(new):
        return
    spelt = {fold(name): name for name, _ in attributes(element)}
    for name, value in attributes(new):
        element.set(spelt.pop(fold(name), name), value)
    for name in spelt.values():
        del element.attrib[name]
    if (element.text or "").strip() or (new.text or "").strip():
        element.text = new.text
    own, olds, news = (_by_tag(each) for each in (element, old, new))
    for tag in own | news:
        _amend_children(element, own[tag], olds[tag], news[tag])


def _amend_children(parent: Element, own: list[Element], olds: list[Element], news: list[Element]) -> None:
    """Change the user's `own` children of one tag to say what `news` do.

    Those that are unchanged at either end are kept, and the rest are amended in turn, removed or added.
    """
    known = len(olds) == len(own)
    end = 0
    while known and end < min(len(own), len(news)) and _content(olds[-1 - end]) == _content(news[-1 - end]):
        end += 1
    changed, wanted = own[: len(own) - end], news[: len(news) - end]
    for index, (child, new) in enumerate(zip(changed, wanted, strict=False)):
        _amend(child, olds[index] if known else None, new)
    for child in changed[len(wanted) :]:
        _set_space_before(child, child.tail)
        parent.remove(child)
    for new in wanted[len(changed) :]:
        _insert(parent, deepcopy(new), own[-end] if end else None)


def _insert(parent: Element, child: Element, before: Element | None) -> None:
    """Add a child before another or, without one, at the end, indented as its siblings are."""
    depth = len(list(parent.iterancestors()))
    inner, outer = parent.text if len(parent) else "\n" + "  " * (depth + 1), "\n" + "  " * depth
    if before is None:
        child.tail = parent[-1].tail if len(parent) else outer
        parent.append(child)
        _set_space_before(child, inner)
    else:
        child.tail = inner
        before.addprevious(child)


def _set_space_before(element: Element, space: str | None) -> None:
    previous, parent = element.getprevious(), element.getparent()
    if previous is not None:
        previous.tail = space
    elif parent is not None:
        parent.text = space


def _by_tag(parent: Element | None) -> defaultdict[str, list[Element]]:
    found = defaultdict(list)
    for child in () if parent is None else parent.iterchildren("*"):
        found[fold(etree.QName(child).localname)].append(child)
    return found


def _content(element: Element) -> bytes:
    return etree.tostring(element, with_tail=False)
