"""Holds a scenario file while it is edited, with all that the file said, whether or not a form shows it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from actors.plugin.settings import as_list, clean_name
from gridstage.gui.editing.keys import ABSENT, Document, KeyPath, is_same, value_at, with_value
from gridstage.gui.editing.scenario_text import ScenarioText, is_xml
from gridstage.gui.editing.workspace import Workspace
from gridstage.results.folders import OutputError, replacing
from topologies.documents.files import is_document, relocate_inputs
from topologies.documents.shapes import SCENARIO, tidied
from topologies.documents.tree import plain, text_of, tree_of
from topologies.errors import Place
from topologies.shipped import EXAMPLE_PREFIX, scenario_path

_STARTER = {
    "sites": {"home": {"actors": {"ce": {"type": "ComputeElement", "workers": 4, "speed": "1000 MIPS"}}}},
    "workload": {"jobs": {"job": {"count": 20, "interval": "10 s", "length": "60000 MI"}}},
}


class SaveWarning(NamedTuple):
    """This says what a save would destroy, as a question to put to the user."""

    question: str
    consequence: str


class _State(NamedTuple):
    """Undo goes back to such a state. It includes the text, since a save may have dropped an entry's comments."""

    document: Document
    source: ScenarioText


class Draft:
    """A draft is a scenario that is being edited, with its file and its history for Undo. It need not be valid.

    An edit makes a new `document` and leaves the old one as it was, so other threads may go on reading that.
    """

    def __init__(self, workspace: Workspace, source: str | None = None) -> None:
        """Open `source`, which is a file, `example:NAME`, or None for a new scenario."""
        self.workspace = workspace
        self.name = "untitled"
        self.file: Path | None = None
        self._example: Path | None = None
        if source is None:
            self._source = ScenarioText.fresh(_STARTER, as_xml=False)
        else:
            path = workspace.readable(scenario_path(source))
            self._source = ScenarioText.read(path)
            if source.startswith(EXAMPLE_PREFIX):
                self.name, self._example = path.parent.name, path.parent
            else:
                self.name, self.file = path.stem, path
        self.document = self._source.document
        if self._example is not None:
            self.document = _relocated(self.document, self._example.joinpath)
        self._saved = self.document
        self._on_disk = self._source.content
        self._past: list[_State] = []
        self._future: list[_State] = []
        self.typing: KeyPath | None = None
        """This is the key of the field that the last edit was typed into, if it was typed."""

    @property
    def folder(self) -> Path:
        """Return the folder from which the draft's relative paths count."""
        return self.file.parent if self.file else self.workspace.root

    @property
    def file_name(self) -> str:
        return self.workspace.name_of(self.file) if self.file else f"{self.name}.yaml"

    @property
    def is_edited(self) -> bool:
        """Say whether the draft has unsaved changes, or its file has been deleted."""
        return not is_same(self.document, self._saved) or (self.file is not None and not os.path.exists(self.file))

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    @property
    def has_changed_on_disk(self) -> bool:
        """Say whether another program has written the file since it was opened or saved here."""
        with suppress(OSError):  # An editor may be replacing it at this moment.
            return self.file is not None and self.file.read_bytes() != self._on_disk
        return False

    def runs_unlike(self, document: Document) -> bool:
        """Say whether the draft differs from `document` in more than where things are drawn."""
        return not is_same(*(with_value(each, ("positions",), ABSENT) for each in (self.document, document)))

    def get(self, key: KeyPath) -> Any:
        """Return the value at `key`, or ABSENT."""
        return value_at(self.document, key)

    def set(self, key: KeyPath, value: Any, *, typing: bool = False) -> None:
        """Set the value at `key`, or remove the key if the value is ABSENT.

        Edits in a row that are made by `typing` into one field are undone in one step.
        """
        if not typing or key != self.typing:
            self._past.append(_State(self.document, self._source))
        self.typing, self._future = key if typing else None, []
        # Starting from before the typing keeps the key in its place, though the field was empty for a moment.
        self.document = with_value(self._past[-1].document, key, value)

    def shorten(self, document: Document) -> None:
        """Make an edit that removes entries, and take them out of the text at once.

        Left until a save, a removal beside another edit would look like one changed entry, with the wrong comments.
        """
        before = self._source.amended(self.document)
        self.set((), document)
        self._source = (before and before.amended(document)) or self._source

    def add(self, key: KeyPath, value: Any, name: str | None = None) -> KeyPath:
        """Add a last entry to the list at `key` or, with a name, to the mapping there, and return the entry's key.

        Raises `ValueError` if the name is taken or not valid.
        """
        entries = self.get(key)
        if name is None:
            entries = entries if isinstance(entries, list) else []
            self.set(key, [*entries, value])
            return *key, len(entries)
        name = clean_name(name)
        if self.get((*key, name)) is not ABSENT:
            raise ValueError(f"the name {name!r} is taken")
        self.set((*key, name), value)
        return *key, name

    def undo(self) -> None:
        self._travel(self._past, self._future)

    def redo(self) -> None:
        self._travel(self._future, self._past)

    def _travel(self, origin: list[_State], other: list[_State]) -> None:
        """Go to the last state of `origin`, if it has one, and keep the present state in `other`."""
        if origin:
            other.append(_State(self.document, self._source))
            (self.document, self._source), self.typing = origin.pop(), None

    def merge_includes(self) -> None:
        """Copy all that the included files say into the draft, which then includes nothing."""
        own = tidied(tree_of(self.document, Place(self.file_name)), SCENARIO)
        merged = plain(self.workspace.complete(own, self.folder))
        self.set((), _relocated(merged, lambda path: path if self._is_shipped(path) else _relative(path, self.folder)))

    def text(self) -> str:
        """Return the text that Save would write."""
        target = self.folder / Path(self.file_name).name
        document = _relocated(self.document, _Move(self, target.parent))
        return (self._amended(document, target) or ScenarioText.fresh(document, as_xml=is_xml(target))).text

    def loss_in_saving(self, name: str) -> SaveWarning | None:
        """Return what a save under this name would destroy, or None. Raises `OutputError` for an unusable name."""
        target = self._target(name)
        if not target.exists():
            return None
        if self.file is None or not self.file.exists() or not target.samefile(self.file):
            return SaveWarning(f"Replace {name}?", "That is another file, and all that it holds now would be lost.")
        if self.has_changed_on_disk:
            cause = "Another program has written it since it was opened here. Saving would undo those changes."
            return SaveWarning(f"{name} has changed", cause)
        if self._source.amended(self.document) is None:
            return SaveWarning(
                f"Write {name} afresh?", "These edits do not fit its layout, so its comments would be lost."
            )
        return None

    def save(self, name: str, *, replace: bool = False) -> list[str]:
        """Write the file, and return the names of an example's files that were copied beside it.

        Raises `OutputError` if the name cannot be used, or if something would be lost and `replace` is not set.
        """
        target = self._target(name)
        if not replace and (loss := self.loss_in_saving(name)):
            raise OutputError(f"{name} was not saved. {loss.consequence}")
        move = _Move(self, target.parent)
        document = _relocated(self.document, move)
        source = self._amended(document, target) or ScenarioText.fresh(document, as_xml=is_xml(target))
        for shipped, copy in move.copies.items():
            with replacing(copy) as new:
                shutil.copyfile(shipped, new)
        with replacing(target) as new:
            new.write_bytes(source.content)
            if target.exists():
                shutil.copymode(target, new)
        for way in (self._past, self._future):
            way[:] = [
                _State(_relocated(each.document, move), each.source if each.source.is_xml == source.is_xml else source)
                for each in way
            ]
        self.document = self._saved = document
        self._on_disk = source.content
        self.name, self.file, self._source, self.typing = target.stem, target, source, None
        return [self.workspace.name_of(copy) for copy in move.copies.values()]

    def _amended(self, document: Document, target: Path) -> ScenarioText | None:
        """Return the original text changed to say `document`, or None if it has to be written afresh."""
        return self._source.amended(document) if is_xml(target) == self._source.is_xml else None

    def _target(self, name: str) -> Path:
        target = self.workspace.writable(name)
        if not is_document(target) or (target.exists() and not target.is_file()):
            raise OutputError(f"cannot save as {name}; give a file's name that ends in .yaml or .xml")
        if target.exists() and not os.access(target, os.W_OK):
            raise OutputError(f"{name} is read-only; choose another name")
        return target

    def _is_shipped(self, path: Path) -> bool:
        return self._example is not None and path.is_relative_to(self._example)


class _Move:
    """This callable rewrites each of a draft's paths so that it holds from another folder.

    An example's own files lie in the installation, which an upgrade replaces. So they are listed in `copies`, to be
    copied beside the scenario.
    """

    def __init__(self, draft: Draft, folder: Path) -> None:
        self._draft = draft
        self._folder = folder
        self.copies: dict[Path, Path] = {}

    def __call__(self, path: Path) -> Path:
        if self._draft._is_shipped(path):
            return Path(self.copies.setdefault(path, self._home_for(path)).name)
        if path.is_absolute() or self._folder.resolve() == self._draft.folder.resolve():
            return path
        return _relative(self._draft.folder / path, self._folder)

    def _home_for(self, shipped: Path) -> Path:
        """Return the path for a copy of a shipped file: one that is free, or has the same content already."""
        numbered = (self._folder / f"{shipped.stem}{f'-{n}' * (n > 1)}{shipped.suffix}" for n in count(1))
        return next(
            path
            for path in numbered
            if not os.path.lexists(path) or (path.is_file() and path.read_bytes() == shipped.read_bytes())
        )


def _relocated(document: Document, move: Callable[[Path], Path]) -> Document:
    """Return the document with the paths of its inputs and includes moved, or itself if none of them moves."""
    moved: Document = plain(document)
    unmoved: Document = plain(document)
    for copy, change in ((moved, move), (unmoved, Path)):
        relocate_inputs(copy, change)
        if includes := as_list(copy.get("include")):
            copy["include"] = [change(Path(text_of(each))).as_posix() for each in includes]
    return document if moved == unmoved else moved


def _relative(path: Path, folder: Path) -> Path:
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
