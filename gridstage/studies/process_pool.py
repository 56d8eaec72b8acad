"""Keeps the worker processes of one study on one machine, which loky manages."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from multiprocessing import Pipe, resource_tracker
from pathlib import Path
from tempfile import gettempdir
from threading import RLock
from typing import Any, TypeVar

from loky import ProcessPoolExecutor
from loky.backend import resource_tracker as loky_resource_tracker
from loky.process_executor import TerminatedWorkerError

from gridstage.results.folders import scratch_in
from gridstage.studies import worker
from gridstage.studies.inputs import StudyInputs
from gridstage.studies.outcomes import RunOutcome, RunRequest
from gridstage.studies.worker_start import start_worker

T = TypeVar("T")

_SAFE_PATH = {"PYTHONSAFEPATH": "1"}
"""Without it, a user's `queue.py` in the working folder would hide Python's own module from a new process."""


class ProcessPool:
    """The pool performs runs for up to `size` threads at a time. Its processes start with the first run."""

    def __init__(self, inputs: StudyInputs, size: int) -> None:
        self._size = size
        self._lock = RLock()
        self._is_closed = False
        self._shared: Any = None
        self._executors: list[Any] = []
        with ExitStack() as resources:
            self._folder = resources.enter_context(scratch_in(Path(gettempdir())))
            self._lifeline, _ = map(resources.enter_context, Pipe(duplex=False))
            worker.hand_over(inputs, self._folder)
            self._resources = resources.pop_all()

    def perform(self, run: RunRequest) -> RunOutcome:
        """Wait for a worker to make this run.

        The death of one process ends the runs of all the others too. Each is then repeated in a process of its own, so
        that only a run that kills its process is reported as failed.
        """
        try:
            return self.call(worker.perform, run)
        except TerminatedWorkerError:
            alone = self._start(1)
        try:
            outcome: RunOutcome = alone.submit(worker.perform, self._folder, run).result()
            return outcome
        except TerminatedWorkerError as error:
            status = "".join(f" with status {code}" for code in re.findall(r"\((-?\d+)\)", str(error)))
            return RunOutcome(error=f"its process ended{status}, perhaps for lack of memory")
        finally:
            self._stop(alone)

    def call(self, task: Callable[..., T], *arguments: object) -> T:
        """Wait for a worker to call a function of `worker` with the study's folder and these arguments."""
        with self._lock:
            executor = self._shared = self._shared or self._start(self._size)
        try:
            answer: T = executor.submit(task, self._folder, *arguments).result()
            return answer
        except TerminatedWorkerError:
            self._stop(executor)
            raise

    def close(self) -> None:
        """End all processes at once, with the runs that they have in hand."""
        with self._lock:
            self._is_closed = True
            for executor in list(self._executors):
                self._stop(executor)
        self._resources.close()

    def _start(self, size: int) -> Any:
        environment = {
            **_SAFE_PATH,
            "OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "1"),
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would take a large run after a small one for a leak.
        }
        with self._lock:
            if self._is_closed:
                raise RuntimeError("the study was stopped")
            _start_resource_trackers()
            arguments = self._lifeline, self._folder.parent  # The parent also holds the scratch folder's lock.
            self._executors.append(
                ProcessPoolExecutor(size, initializer=start_worker, initargs=arguments, env=environment)
            )
            return self._executors[-1]

    def _stop(self, executor: Any) -> None:
        with self._lock:
            if executor is self._shared:
                self._shared = None
            if executor in self._executors:
                self._executors.remove(executor)
                executor.shutdown(kill_workers=True)


@cache
def _start_resource_trackers() -> None:
    """Start the two processes that free loky's semaphores if this one is killed, and have them do so in silence.

    loky would start them by itself, but without these settings.
    """
    settings = {**_SAFE_PATH, "PYTHONWARNINGS": "ignore"}
    earlier = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        resource_tracker.ensure_running()
        loky_resource_tracker.ensure_running()
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(earlier)
