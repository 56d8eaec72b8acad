"""Changes the values in a YAML file, and no other character of it.

Libraries that keep comments write the whole file anew, which joins wrapped lines and changes indentation and spacing.
Here the parser says where each value stands, and only that stretch of the text is replaced.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

import yaml

from actors.plugin.settings import fold
from gridstage.gui.editing.keys import ABSENT, children, is_same
from topologies.documents.shapes import SCENARIO, VALUE, Shape
from topologies.documents.tree import plain
from topologies.documents.yaml_format import LOADER, parse_yaml

_WIDTH = 120
_MERGE = "<<"
_BEFORE_A_DASH = re.compile(r"(?:\s+|#.*|&\S+)*")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\r\n]*)?")
_LAST_BREAK = re.compile(r"\r?\n[ \t]*\Z")


def amended_yaml(text: str, document: dict[str, Any]) -> str:
    """Return `text` with the least changes that make it say `document`."""
    body = text.removeprefix("\ufeff")
    nodes = _nodes(yaml.parse(body, LOADER), body)
    root = next(node for node in nodes if node.entries is not None)
    amender = _Amender(body)
    new = amender.amend(root, plain(parse_yaml(body, "")), document, SCENARIO) or _flow(document)
    return text[: len(text) - len(body) + root.start] + new + body[root.end :]


def fresh_yaml(document: dict[str, Any]) -> str:
    """Write a whole document in the style of the examples."""
    return "\n\n".join("\n".join(_block_entry(key, value, _WIDTH)) for key, value in document.items()) + "\n"


@dataclass
class _Node:
    """A node says where a value stands in the text. A collection in block style runs to the end of its last line."""

    start: int
    end: int
    anchor: str | None = None
    is_alias: bool = False
    word: str = ""
    is_mapping: bool = False
    is_flow: bool = True
    entries: list[_Entry] | None = field(default=None, repr=False)


class _Entry(NamedTuple):
    """This says where one item of a list, or one key of a mapping with its value, stands in the text."""

    start: int
    """This is where its key or its dash begins."""
    end: int
    key: _Node | None
    value: _Node


def _nodes(events: Iterator[Any], text: str) -> Iterator[_Node]:
    """Yield the nodes of one collection, or of the top of the file."""
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            closing = event.end_mark.index if event.end_mark else 0
            yield _Node(closing, closing)
            return
        if not isinstance(event, yaml.NodeEvent):
            continue
        start, end = (mark.index if mark else 0 for mark in (event.start_mark, event.end_mark))
        node = _Node(start, end, event.anchor, isinstance(event, yaml.AliasEvent))
        if isinstance(event, yaml.ScalarEvent):
            node.word, node.end = event.value, start + len(text[start:end].rstrip())
        elif isinstance(event, yaml.CollectionStartEvent):
            *inner, last = _nodes(events, text)
            node.is_mapping, node.is_flow = isinstance(event, yaml.MappingStartEvent), bool(event.flow_style)
            node.entries = list(_entries(node, inner, text))
            node.end = last.end if node.is_flow else node.entries[-1].end
        yield node


def _entries(holder: _Node, inner: list[_Node], text: str) -> Iterator[_Entry]:
    end = holder.start
    pairs = zip(inner[::2], inner[1::2], strict=True) if holder.is_mapping else ((None, each) for each in inner)
    for key, value in pairs:
        start = key.start if key else value.start if holder.is_flow else _past(_BEFORE_A_DASH, text, end)
        end = value.end if holder.is_flow else _past(_REST_OF_LINE, text, value.end)
        yield _Entry(start, end, key, value)


def _past(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


class _Amender:
    """This works out the new text of each node, and reuses the old text wherever the value is unchanged."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._anchored: dict[str | None, Any] = {}
        """This has each anchor's value in the new text. An alias is kept only if that is still the right value."""

    def amend(self, node: _Node, old: Any, new: Any, shape: Shape) -> str | None:
        """Return the node's new text, or None if it has to be written afresh."""
        if node.is_alias:
            return self._as_written(node) if is_same(self._anchored.get(node.anchor, ABSENT), new) else None
        if node.entries and new and type(old) is type(new) and self._has_its_brackets(node):
            text: str | None = self._collection(node, node.entries, old, new, shape)
        elif is_same(old, new):
            text = self._as_written(node)
        elif node.anchor and not isinstance(new, dict | list):
            text = f"&{node.anchor} {_flow(new)}"
        else:
            text = None
        if node.anchor:
            self._anchored[node.anchor] = ABSENT if text is None else new
        return text

    def _as_written(self, node: _Node) -> str:
        return self._text[node.start : node.end]

    def _has_its_brackets(self, node: _Node) -> bool:
        """Say whether entries can be added to a collection.

        A single pair in a list, as in `[a: 1]`, has no brackets.
        """
        return not (node.is_flow and node.entries and node.entries[0].start == node.start)

    def _collection(self, node: _Node, entries: list[_Entry], old: Any, new: Any, shape: Shape) -> str:
        """Return the new text of a mapping or a list, entry by entry."""
        column = entries[0].start - self._text.rfind("\n", 0, entries[0].start) - 1
        pieces: list[tuple[int | None, str | None]] = []
        for index, name in self._keyed(entries, new, shape) if node.is_mapping else _listed(old, new):
            inner = shape.inner(name) if isinstance(name, str) else VALUE
            if name is ABSENT:
                text = None
            elif index is None:
                text = self._fresh_entry(name, new[name], node, column)
            elif name == _MERGE:
                text = self._text[entries[index].start : entries[index].end]
            else:
                key = entries[index].key
                before = old[key.word if key else index]
                kept_key = key is None or _tidy(key.word, shape) == name
                text = self._entry(entries[index], name, kept_key, before, new[name], inner, node, column)
            pieces.append((index, text))
        opening = self._text[node.start : entries[0].start]
        return opening + (
            self._in_flow(node, entries, pieces) if node.is_flow else self._in_block(entries, pieces, column)
        )

    def _keyed(self, entries: list[_Entry], new: Any, shape: Shape) -> Iterator[tuple[int | None, Any]]:
        """Yield each old entry's position with its new name. None stands for a new entry, and ABSENT for a removal."""
        names = [_tidy(entry.key.word, shape) for entry in entries if entry.key]
        merged = self._merged(entries[names.index(_MERGE)].value) if _MERGE in names else None
        wanted = list(new)
        if merged is not None and merged.keys() <= new.keys():
            wanted = [name for name in new if name in names or not is_same(merged.get(name, ABSENT), new[name])]
            wanted.insert(names.index(_MERGE), _MERGE)
        for index, position in _matched(names, wanted):
            name = ABSENT if position is None else wanted[position]
            if index is not None and (names[index] == _MERGE) != (name == _MERGE):
                yield from ((index, ABSENT), (None, name))
            else:
                yield index, name

    def _merged(self, node: _Node) -> dict[str, Any] | None:
        """Return what `<<` brings in, unless one of its anchors is gone."""
        aliases = [node] if node.is_alias or node.is_mapping else [entry.value for entry in node.entries or ()]
        sources = [self._anchored.get(alias.anchor) if alias.is_alias else None for alias in reversed(aliases)]
        mappings = [source for source in sources if isinstance(source, dict)]
        return {name: value for each in mappings for name, value in each.items()} if mappings == sources else None

    def _entry(
        self, entry: _Entry, name: Any, kept_key: bool, old: Any, new: Any, shape: Shape, holder: _Node, column: int
    ) -> str:
        """Return the new text of an entry that was there before, with any comment on its line."""
        text, value = self._text, entry.value
        after_key = entry.key.end if entry.key else entry.start
        key = text[entry.start : after_key] if kept_key else _flow(name)
        between, rest = text[after_key : value.start], text[value.end : entry.end]
        if (amended := self.amend(value, old, new, shape)) is not None:
            return key + between + amended + rest
        is_on_one_line = value.is_flow and value.start < value.end and "\n" not in between
        if is_on_one_line:
            return key + between + _flow(new) + rest
        first, *others = self._fresh_entry(name, new, holder, column).split(self._newline)
        remark = re.search(r"[ \t]+#[^\r\n]*", between + rest)
        return self._newline.join([first + (remark[0] if remark and not holder.is_flow else ""), *others])

    def _fresh_entry(self, name: Any, value: Any, holder: _Node, column: int) -> str:
        if holder.is_flow:
            return f"{_flow(name)}: {_flow(value)}" if holder.is_mapping else _flow(value)
        return (self._newline + " " * column).join(_block_entry(name, value, _WIDTH - column))

    def _in_block(self, entries: list[_Entry], pieces: list[tuple[int | None, str | None]], column: int) -> str:
        """Join the entries of a block. The comments and blank lines above an entry are kept, even if it goes."""
        parts = []
        for index, text in pieces:
            gap = self._text[entries[index - 1].end : entries[index].start] if index else self._newline + " " * column
            parts.append(_LAST_BREAK.sub("", gap) if text is None else gap + text)
        return "".join(parts).lstrip()

    def _in_flow(self, node: _Node, entries: list[_Entry], pieces: list[tuple[int | None, str | None]]) -> str:
        """Join the entries of a collection in brackets with their old separators, and close it."""
        gaps = {index: self._text[one.end : entries[index + 1].start] for index, one in enumerate(entries[:-1])}
        closing = self._text[entries[-1].end : node.end]
        *others, (last, last_text) = [(index, text) for index, text in pieces if text is not None]
        if last is not None and "#" in gaps.get(last, ""):
            closing = gaps[last] + closing[-1]
        return (
            "".join(text + (", " if index is None else gaps.get(index, ", ")) for index, text in others)
            + last_text
            + closing
        )


def _listed(old: Any, new: Any) -> Iterator[tuple[int | None, Any]]:
    """Do as `_Amender._keyed` does for a list, whose entries have positions in place of names."""
    for index, position in _matched(list(map(repr, old)), list(map(repr, new))):
        yield index, ABSENT if position is None else position


def _matched(old: list[str], new: list[str]) -> Iterator[tuple[int | None, int | None]]:
    """Pair old positions with new ones. What stands in place of something else is a change of it, or a new name."""
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        yield from zip_longest(range(old_start, old_end), range(new_start, new_end))


def _tidy(word: str, shape: Shape) -> str:
    return word if shape.keywords is None else fold(word)


def _flow(value: Any) -> str:
    """Write a value on one line, in a way that holds inside brackets too."""
    if isinstance(value, str) and not value.isprintable():
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=1e9).strip()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(name)}: {_flow(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=1e9).strip()[1:-1]


def _block_entry(name: Any, value: Any, width: int) -> list[str]:
    """Write an entry as the examples do: on one line if it is short and holds no further entries."""
    lead = f"{_flow(name)}:" if isinstance(name, str) else "-"
    line = f"{lead} {_flow(value)}"
    has_entries = any(isinstance(item, dict) and item for _, item in children(value))
    is_section = width == _WIDTH and isinstance(value, dict)
    if not any(children(value)) or (len(line) <= width and not has_entries and not is_section):
        return [line]
    inner = [f"  {line}" for key, item in children(value) for line in _block_entry(key, item, width - 2)]
    return [lead, *inner] if isinstance(name, str) else [f"- {inner[0][2:]}", *inner[1:]]
