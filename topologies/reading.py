"""Opening input files, within the limits on their size."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from topologies import limits
from topologies.errors import Place, ScenarioError


@contextmanager
def _reading(path: Path, named_at: Place | None = None) -> Iterator[None]:
    try:
        if path.exists() and not path.is_file():
            raise ScenarioError(f"{path} is not a regular file", named_at)
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise ScenarioError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}", named_at) from None
    except UnicodeDecodeError:
        raise ScenarioError("the text is not UTF-8; save it with that encoding", Place(str(path))) from None


def require_file(path: Path, named_at: Place | None) -> None:
    with _reading(path, named_at):
        path.open("rb").close()


def read_bytes(path: Path) -> bytes:
    """Read a document that is to be parsed whole. Raises ScenarioError if it is unreadable or too large."""
    with _reading(path), path.open("rb") as file:
        content = file.read(limits.DOCUMENT_BYTES + 1)
    limits.within(limits.DOCUMENT_BYTES, len(content), "bytes", Place(str(path)))
    return content


def read_text(path: Path) -> str:
    with _reading(path):
        return read_bytes(path).decode("utf-8-sig")


def read_large_text(path: Path) -> str:
    """Read a log that is to be parsed whole. Raises ScenarioError if it is unreadable or too large."""
    blocks = limits.TABLE_BYTES // limits.LINE_BYTES + 1
    with open_table(path) as file:
        text = "".join(islice(iter(partial(file.read, limits.LINE_BYTES), ""), blocks))
    limits.within(limits.TABLE_BYTES, len(text), "characters", Place(str(path)))
    return text


def count_lines(path: Path, most: int | None = None) -> int:
    """Count the lines of a table or a log. This refuses one that is too large before any of it is parsed."""
    place = Place(str(path))
    size = lines = unbroken = 0
    with open_table(path, errors="replace") as file:
        while block := file.read(limits.LINE_BYTES):
            size, lines = size + len(block), lines + block.count("\n")
            limits.within(limits.LINE_BYTES, unbroken + len(block.partition("\n")[0]), "characters in a line", place)
            limits.within(limits.TABLE_BYTES, size, "characters", place)
            limits.within(most or limits.JOBS, lines, "lines", place)
            unbroken = len(block.rpartition("\n")[2]) + (0 if "\n" in block else unbroken)
    return lines


def lines_of(file: TextIO) -> Iterator[str]:
    """Yield a file's lines without their ends. This is faster than going through the file, above all a packed one."""
    pieces = iter(lambda: file.read(limits.LINE_BYTES) + file.readline(), "")
    return chain.from_iterable(piece.removesuffix("\n").split("\n") for piece in pieces)


@contextmanager
def open_table(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    """Open a table or a log as text, and unpack it if its name ends in `.gz`. Raises ScenarioError."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with _reading(path), opener(path, "rt", encoding="utf-8-sig", errors=errors) as file:
        yield file
