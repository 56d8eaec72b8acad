"""Confines the GUI to the folder that it was started in."""

import os
from collections.abc import Callable
from copy import copy
from itertools import islice
from pathlib import Path

import topologies
from actors.plugin.settings import as_list
from gridstage.results.folders import OutputError
from topologies import ScenarioError
from topologies.documents.files import input_files
from topologies.documents.includes import Includer
from topologies.documents.tree import Map, place_of, text_of
from topologies.errors import Place

_MOST_FOLDERS_SEARCHED = 2000


class Workspace:
    """The workspace is the folder `root` that the GUI may read and write. Shipped files may also be read.

    Symbolic links are followed before a path is judged, so none can lead outside.
    """

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        shipped = (*topologies.examples().values(), *topologies.models().values())
        self._readable = {self.root, *(path.resolve().parent for path in shipped)}
        self._notice: Callable[[Path], object] = lambda path: None

    def watched(self, notice: Callable[[Path], object]) -> "Workspace":
        """Return the same workspace, but one that calls `notice` with each file that is about to be read."""
        other = copy(self)
        other._notice = notice
        return other

    def readable(self, path: Path, named_at: Place | None = None) -> Path:
        """Return the absolute path of a file that may be read, or raise `ScenarioError` at `named_at`."""
        if not any(_is_under(self.root / path, folder) for folder in self._readable):
            raise ScenarioError(self._refusal(path), named_at)
        self._notice(self.root / path)
        return self.root / path

    def writable(self, name: str) -> Path:
        """Return the absolute path of a file or a folder that may be written.

        Raises `OutputError` if it is the root itself, or if it or anything in it leads outside.
        """
        path = self.root / name
        if _is_under(path, self.root) and path.resolve() == self.root:
            raise OutputError(f"give a name inside {self.root}")
        if not _is_under(path, self.root) or not all(_is_under(inner, self.root) for inner in path.rglob("*")):
            raise OutputError(self._refusal(Path(name)))
        return path

    def complete(self, own: Map, folder: Path) -> Map:
        """Return a document with its includes merged.

        Its paths count from `folder`. Raises `ScenarioError` for an include or an input file outside the workspace,
        before that is read.
        """
        document = _ConfinedIncluder(self).complete(own, folder)
        self.require_inputs(document)
        return document

    def require_inputs(self, document: Map) -> None:
        """Raise `ScenarioError` if the document names an input file that may not be read."""
        for holder, key in input_files(document):
            self.readable(Path(holder[key]), place_of(holder, key))

    def find(self, wanted: Callable[[Path], bool]) -> list[str]:
        """Return the relative paths of the files that are `wanted`. Hidden files and folders are passed over."""
        found = []
        for folder, inner, names in islice(os.walk(self.root), _MOST_FOLDERS_SEARCHED):
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            found += [self.name_of(path) for path in paths if wanted(path) and _is_under(path, self.root)]
        return found

    def name_of(self, path: Path) -> str:
        """Return a path relative to the root, as the user is shown it."""
        return Path(os.path.relpath(path, self.root)).as_posix()

    def _refusal(self, path: Path) -> str:
        return f"{path} leads outside {self.root}, the folder that gridstage gui was started in"


class _ConfinedIncluder(Includer):
    """This includer has the workspace approve each included file before it is read."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace

    def complete(self, own: Map, folder: Path, chain: tuple[Path, ...] = ()) -> Map:
        for index, name in enumerate(as_list(own.get("include"))):
            self._workspace.readable(folder / text_of(name), place_of(own, "include", index))
        return super().complete(own, folder, chain)


def _is_under(path: Path, folder: Path) -> bool:
    try:
        return path.resolve().is_relative_to(folder)
    except (OSError, RuntimeError, ValueError):  # a loop of links, or no name at all
        return False
