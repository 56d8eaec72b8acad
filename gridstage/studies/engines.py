"""Where runs are performed. Both engines hand each run to a worker process of our own, so they cannot differ."""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, finalize

from director import SimulationError
from gridstage.studies.parcel import SIMULATOR, Parcel, simulator_fingerprint
from gridstage.studies.worker import Outcome, Run
from topologies import ScenarioError

_SECONDS_TO_CONNECT = 10


class Engine(NamedTuple):
    submit: Callable[[Run], Future[Outcome]]
    room: Callable[[], int]
    """How many runs it should have in hand."""


class Crew:
    """As many worker processes as there are threads that call `perform` at one time."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: list[subprocess.Popen[bytes]] = []
        self._dismissed = False
        self._lock = Lock()

    def perform(self, parcel: Parcel, run: Run) -> Outcome:
        with self._lock:
            if self._dismissed:
                return Outcome({}, error="the study was stopped")
            orders: list[object] = [run] if self._idle else [parcel, run]
            process = self._idle.pop() if self._idle else self._hire()
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            for order in orders:
                pickle.dump(order, process.stdin)
            process.stdin.flush()
            outcome: Outcome = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError):
            return Outcome({}, error=f"its process ended with status {process.wait()}, perhaps for lack of memory")
        self._idle.append(process)
        return outcome

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
        for process in self._all:
            with suppress(OSError), process.stdin:  # type: ignore[union-attr]
                pass
        for process in self._all:
            with process:
                pass

    def _hire(self) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from gridstage.studies.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the study, which then dismisses them
        )
        self._all.append(process)
        return process


@contextmanager
def local(parcel: Parcel, workers: int | None) -> Iterator[Engine]:
    count = workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    crew = Crew()
    with ThreadPoolExecutor(count) as threads:
        try:
            yield Engine(lambda run: threads.submit(crew.perform, parcel, run), lambda: count)
        finally:
            crew.dismiss()


@contextmanager
def cluster(parcel: Parcel, address: str) -> Iterator[Engine]:
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise ScenarioError("a scheduler needs Dask; in Gridstage's folder, run: pip install '.[dask]'") from None
    connect: Any = Client
    try:
        resolve_address(address)
        client = connect(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ScenarioError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger("gridstage").warning("waiting for the scheduler at %s to have a worker", address)
        executor = client.get_executor(pure=False)
        # A task and not scattered data, so that the scheduler can make it again if its worker dies.
        sent = client.submit(pickle.loads, pickle.dumps(parcel), pure=False)
        try:
            yield Engine(
                lambda run: executor.submit(_perform_there, sent, *run),
                lambda: 2 * max(sum(client.nthreads().values()), 1),
            )
        except OSError as error:
            if client.status == "running":
                raise
            raise SimulationError(f"the scheduler at {address} was lost; run the study again to resume") from error
        finally:
            with suppress(Exception):
                executor.shutdown(wait=False)


_CREWS: WeakKeyDictionary[Parcel, Crew] = WeakKeyDictionary()
"""In a Dask worker. Dask drops a parcel when its study ends, however that ends, and the crew goes with it."""


def _perform_there(parcel: Parcel, cell: int, seed: int) -> Outcome:
    if parcel.fingerprints[SIMULATOR] != simulator_fingerprint():
        raise ScenarioError("a Dask worker has another Gridstage or numpy than this machine; install the same ones")
    if (crew := _CREWS.setdefault(parcel, new := Crew())) is new:
        finalize(parcel, crew.dismiss)
    return crew.perform(parcel, Run(cell, seed))
