"""A scenario file as it is being edited. It holds all that the file said, whether or not a form shows it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, TypeAlias

from actors.plugin.settings import as_list, clean_name
from gridstage.gui.workspace import Workspace
from gridstage.results.folders import OutputError, replacing
from topologies.documents.files import document_text, is_document, read_document, relocate_inputs
from topologies.documents.shapes import SCENARIO, tidied
from topologies.documents.tree import plain, text_of, tree_of
from topologies.errors import Place
from topologies.shipped import EXAMPLE_PREFIX, scenario_path

Key: TypeAlias = tuple[str | int, ...]
"""The way from the top of a document to one of its values."""

ABSENT: Any = object()
"""No value at all. None is a value: it removes a composite's actor."""

_STARTER = {
    "sites": {"home": {"actors": {"ce": {"type": "ComputeElement", "workers": 4, "speed": "1000 MIPS"}}}},
    "workload": {"jobs": {"job": {"count": 20, "interval": "10 s", "length": "60000 MI"}}},
}


class Draft:
    """An edit makes a new `document` and leaves the old one as it was, so other threads may go on reading that."""

    def __init__(self, workspace: Workspace, source: str | None = None) -> None:
        """`source` is a file, `example:NAME`, or None for a new scenario."""
        self.workspace = workspace
        self.document: dict[str, Any] = _STARTER
        self.name = "untitled"
        self.file: Path | None = None
        if source is not None:
            path = workspace.readable(scenario_path(source))
            self.document = plain(read_document(path))
            if source.startswith(EXAMPLE_PREFIX):
                self.name = path.parent.name
                relocate_inputs(self.document, path.parent.joinpath)
            else:
                self.name, self.file = path.stem, path
        self._saved = self.document
        self._written: tuple[Path, bytes] | None = None
        self._history: list[dict[str, Any]] = []
        self._typing: Key | None = None

    @property
    def folder(self) -> Path:
        """Where its paths count from."""
        return self.file.parent if self.file else self.workspace.root

    @property
    def file_name(self) -> str:
        return self.workspace.name_of(self.file) if self.file else f"{self.name}.yaml"

    @property
    def is_edited(self) -> bool:
        return self.differs_from(self._saved)

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def differs_from(self, document: object) -> bool:
        # As text, since the order of sites and jobs matters, and 1 is not true.
        return self.document is not document and repr(self.document) != repr(document)

    def get(self, key: Key) -> Any:
        return value_at(self.document, key)

    def set(self, key: Key, value: Any, *, typing: bool = False) -> None:
        """ABSENT removes the key. What is typed into one field is undone in one step."""
        if not typing or key != self._typing:
            self._history.append(self.document)
        self._typing = key if typing else None
        self.document = _with(self.document, key, value)

    def add(self, key: Key, value: Any, name: str | None = None) -> Key:
        """A new last entry of a list or, with a name, of a mapping."""
        entries = self.get(key)
        if name is None:
            entries = entries if isinstance(entries, list) else []
            self.set(key, [*entries, value])
            return *key, len(entries)
        name = self._free_name(key, name)
        self.set((*key, name), value)
        return *key, name

    def rename(self, key: Key, name: str) -> Key:
        parent, name = key[:-1], self._free_name(key[:-1], name)
        self.set(parent, {name if old == key[-1] else old: value for old, value in self.get(parent).items()})
        return *parent, name

    def undo(self) -> None:
        if self._history:
            self.document, self._typing = self._history.pop(), None

    def merge_includes(self) -> None:
        own = tidied(tree_of(self.document, Place(self.file_name)), SCENARIO)
        merged = plain(self.workspace.complete(own, self.folder))
        relocate_inputs(merged, lambda path: _relative(path, self.folder))
        self.set((), merged)

    def would_replace(self, name: str) -> bool:
        """Whether saving there loses anything but what this draft itself last wrote."""
        target = self._target(name)
        return target.exists() and (self._written is None or self._written != (target, target.read_bytes()))

    def save(self, name: str, *, replace: bool = False) -> None:
        target = self._target(name)
        if self.would_replace(name) and not replace:
            raise OutputError(f"{name} exists; choose another name")
        moved = target.parent.resolve() != self.folder.resolve()
        document = self._seen_from(target.parent) if moved else self.document
        content = document_text(document, target).encode()
        with replacing(target) as new:
            new.write_bytes(content)
        if moved:
            self._history.clear()  # its paths count from the old folder
        self.document = self._saved = document
        self.name, self.file, self._written, self._typing = target.stem, target, (target, content), None

    def _target(self, name: str) -> Path:
        target = self.workspace.writable(name)
        if not is_document(target) or (target.exists() and not target.is_file()):
            raise OutputError(f"cannot save as {name}; give a file's name that ends in .yaml or .xml")
        return target

    def _seen_from(self, folder: Path) -> dict[str, Any]:
        def move(path: Path) -> Path:
            return path if path.is_absolute() else _relative(self.folder / path, folder)

        document: dict[str, Any] = plain(self.document)
        relocate_inputs(document, move)
        if includes := as_list(document.get("include")):
            document["include"] = [move(Path(text_of(each))).as_posix() for each in includes]
        return document

    def _free_name(self, parent: Key, name: str) -> str:
        name = clean_name(name)
        if self.get((*parent, name)) is not ABSENT:
            raise ValueError(f"the name {name!r} is taken")
        return name


def value_at(tree: Any, key: Key) -> Any:
    for step in key:
        there = step in tree if isinstance(tree, dict) else isinstance(tree, list) and step in range(len(tree))
        tree = tree[step] if there else ABSENT
    return tree


def _with(tree: Any, key: Key, value: Any) -> Any:
    if not key:
        return value
    step, old = key[0], value_at(tree, key[:1])
    if value is ABSENT and old is ABSENT:
        return tree
    copy: Any = tree.copy() if isinstance(tree, dict | list) else {}
    copy[step] = _with(old, key[1:], value)
    if copy[step] is ABSENT:
        del copy[step]
    return copy


def _relative(path: Path, folder: Path) -> Path:
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
