"""Takes the first steps of a worker process. This module imports little, so that they are taken at once."""

import os
import shutil
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path


def start_worker(lifeline: Connection, scratch: Path) -> None:
    """Tie this process to the one that started it, which holds the other end of `lifeline` and owns `scratch`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the study, which then ends its workers.
    os.dup2(2, 1)  # What a plug-in prints must not get into the study's output.
    threading.Thread(target=_end_with_parent, args=(lifeline, scratch), daemon=True).start()


def _end_with_parent(lifeline: Connection, scratch: Path) -> None:
    """Wait until the parent is gone, however that came about, and then remove its scratch folder and exit.

    Nothing is ever sent over the lifeline, so only its closing ends the wait.
    """
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
