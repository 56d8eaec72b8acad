"""Notices the files that plug-ins open by themselves. Only a file's path and a hash of it leave the worker."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

_NO_FILE = ""
_OUTPUT_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_EXCL
_SYSTEM_FOLDERS = ("/proc", "/sys")


class OpenedFiles:
    """While `is_on` is set, this notes every file that the process opens from Python.

    It listens through an audit hook, which cannot be removed, so it is only for a worker process.
    """

    def __init__(self, is_covered: Callable[[Path], bool]) -> None:
        """`is_covered` says whether a change in a file would be noticed anyway, or is of no concern."""
        self.is_on = False
        self._is_covered = is_covered
        self._working_folder = os.getcwd()
        self._read: dict[str, str] = {}
        self._written: set[str] = set()
        self._hashing = threading.local()
        sys.addaudithook(self._hear)

    def take(self) -> dict[str, str]:
        """Return the fingerprint of each file that was read since the last call. A plug-in's own output is left out."""
        read, self._read = self._read, {}
        return {path: each for path, each in read.items() if self._absolute(path) not in self._written}

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note a file that is opened or renamed. This is the audit hook, so it gets every audited event."""
        if event not in ("open", "os.rename", "sqlite3.connect") or not self.is_on:
            return
        # Python itself reads a script's source through tokenize to print a warning, and no run depends on that.
        if getattr(self._hashing, "is_under_way", False) or sys._getframe(1).f_globals.get("__name__") == "tokenize":
            return
        target = arguments[event == "os.rename"]
        if isinstance(target, int):  # It is a descriptor, whose file was opened earlier.
            return
        path = os.fsdecode(target)
        if event == "os.rename" or (event == "open" and arguments[2] & _OUTPUT_FLAGS):
            self._written.add(os.path.abspath(path))
        elif event == "sqlite3.connect" and path.startswith("file:"):
            self._note_read(unquote(urlsplit(path).path))
        else:
            self._note_read(path)

    def _note_read(self, path: str) -> None:
        """Take the fingerprint of a file that is about to be read, unless it is covered or already noted."""
        with suppress(ValueError):  # For a module's bytecode, its source is what the user edits.
            path = source_from_cache(path) if path.endswith(".pyc") else path
        # A relative path stays so, since a study that is resumed from another folder would open another file.
        path = path if os.getcwd() == self._working_folder else os.path.abspath(path)
        whole = Path(self._absolute(path))
        is_data = not any(map(whole.is_relative_to, _SYSTEM_FOLDERS))
        if is_data and path not in self._read and not self._is_covered(whole):
            self._hashing.is_under_way = True
            try:
                self._read[path] = _fingerprint(Path(path))
            finally:
                self._hashing.is_under_way = False

    def _absolute(self, path: str) -> str:
        return os.path.abspath(Path(self._working_folder, path))


def fingerprints_of(paths: Iterable[str]) -> dict[str, str]:
    """Return the fingerprint that `OpenedFiles` would give each file now, on this machine."""
    return {path: _fingerprint(Path(path)) for path in paths}


def _fingerprint(path: Path) -> str:
    """Return the hash of a file. One that is missing has a fingerprint too, since a plug-in may act on that."""
    try:
        status = path.stat()
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return _hash_of(path.absolute(), version) if path.is_file() else _NO_FILE
    except (OSError, ValueError):
        return _NO_FILE


@cache
def _hash_of(path: Path, version: object) -> str:
    """Hash a file's content. The cache spares a large file from being read again while its `version` is the same."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
