"""The progress bar of the commands that may take long."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock

_SECONDS_BEFORE_PROGRESS = 2


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int, str], None]]:
    """Yield a function that takes how many units are done, how many are expected, and a remark to show beside them.

    Only a terminal shows the bar, so a command that runs in a script does not spend time on importing tqdm.
    """
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda done, expected, remark: None
        return
    from tqdm import tqdm

    # tqdm's own lock is a semaphore between processes, which Python 3.14 and later report as leaked if we are killed.
    tqdm.set_lock(RLock())
    with tqdm(unit=f" {unit}", delay=_SECONDS_BEFORE_PROGRESS, leave=False, miniters=0) as bar:

        def show(done: int, expected: int, remark: str) -> None:
            bar.total = expected
            bar.set_postfix_str(remark, refresh=False)
            bar.update(done - bar.n)

        yield show
