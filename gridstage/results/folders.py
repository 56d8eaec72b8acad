"""Writing a folder or a file whole or not at all, and clearing up after a writer that was killed."""

import platform
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

_PREFIX = ".gridstage-"
_SCRATCH_NAME = re.compile(re.escape(_PREFIX) + r"\w{8}")
_LOCK, _HOST, _NEW, _DISPLACED, _DISCARDED = _PARTS = ("lock", "host", "new", "displaced", "discarded")
_SECONDS_UNTIL_SURELY_ABANDONED = 86400


class OutputError(Exception):
    """The place asked for cannot be written without losing something."""


def require_free(folder: Path) -> None:
    """Raise `OutputError` unless the folder is empty or does not exist."""
    if not is_free(folder):
        raise OutputError(f"{folder} exists and is not an empty folder; choose another name")


def is_free(folder: Path) -> bool:
    """Say whether the folder is empty or does not exist. What a killed writer left there is removed first."""
    remove_abandoned(folder)
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `target` only if the block ends well."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch_in(target.parent) as scratch:
        yield scratch / target.name
        # A folder cannot be replaced in one step. If we get no further than moving it aside, it is put back.
        displaced = scratch.with_name(_DISPLACED)
        displaced.mkdir()
        if target.is_dir():
            target.rename(displaced / target.name)
        (scratch / target.name).replace(target)
        displaced.rename(scratch.with_name(_DISCARDED))


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """Give an empty, hidden folder in `parent`, and remove it afterwards.

    It is locked meanwhile. If this process is killed, the next one that writes in `parent` removes it.
    """
    from filelock import FileLock

    remove_abandoned(parent)
    holder = Path(mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with FileLock(holder / _LOCK, thread_local=False):
            (holder / _HOST).write_text(platform.node(), encoding="utf-8")
            (holder / _NEW).mkdir()
            yield holder / _NEW
    finally:
        _clear_away(holder)


def remove_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose writers are gone."""
    from filelock import FileLock

    for holder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Its writer still holds the lock, or it belongs to another user.
            if _is_scratch(holder) and _can_trust_lock(holder):
                with FileLock(holder / _LOCK, timeout=0):
                    pass
                _clear_away(holder)


def _is_scratch(holder: Path) -> bool:
    is_named_so = _SCRATCH_NAME.fullmatch(holder.name) is not None and not holder.is_symlink()
    return is_named_so and all(part.name in _PARTS for part in holder.iterdir())


def _can_trust_lock(holder: Path) -> bool:
    """Say whether a free lock shows that the folder's writer is gone.

    A writer names its host once it holds the lock. A shared disk may not show the locks of other hosts.
    """
    host = holder / _HOST
    is_from_here = host.exists() and host.read_bytes() == platform.node().encode()
    return is_from_here or time.time() - holder.stat().st_mtime > _SECONDS_UNTIL_SURELY_ABANDONED


def _clear_away(holder: Path) -> None:
    for displaced in holder.glob(f"{_DISPLACED}/*"):
        if not (holder.parent / displaced.name).exists():
            displaced.rename(holder.parent / displaced.name)
    shutil.rmtree(holder, ignore_errors=True)
