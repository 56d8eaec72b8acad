"""Performs runs here or on a Dask cluster. Both hand each run to a `ProcessPool`, so results cannot differ."""

import logging
import multiprocessing
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, finalize

from loky import cpu_count

from director import SimulationError
from gridstage.studies.inputs import SIMULATOR, StudyInputs, simulator_fingerprint
from gridstage.studies.opened_files import fingerprints_of
from gridstage.studies.outcomes import RunOutcome, RunRequest
from gridstage.studies.process_pool import ProcessPool
from gridstage.studies.worker import members_from_files
from topologies import ScenarioError

_SECONDS_TO_CONNECT = 10


class Engine(NamedTuple):
    """An engine offers what a study can ask of its workers, wherever they are."""

    submit: Callable[[RunRequest], Future[RunOutcome]]
    room: Callable[[], int]
    """This returns the number of runs that the engine should have in hand."""
    fingerprints_of: Callable[[Sequence[str]], Mapping[str, str]]
    """This returns the fingerprints of files as the workers see them."""


@contextmanager
def local(inputs: StudyInputs, workers: int | None) -> Iterator[Engine]:
    """Run on this machine, by default in one process for each core that it may use."""
    size = workers or cpu_count()
    with ThreadPoolExecutor(size) as threads, closing(ProcessPool(inputs, size)) as pool:
        yield Engine(lambda run: threads.submit(pool.perform, run), lambda: size, fingerprints_of)


@contextmanager
def cluster(inputs: StudyInputs, address: str) -> Iterator[Engine]:
    """Run on the workers of the Dask scheduler at `address`."""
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
        # The inputs are a task and not scattered data, so that the scheduler can make them again if their worker dies.
        sent = client.submit(pickle.loads, pickle.dumps(_without_contents_of_files(inputs)), pure=False)
        try:
            yield Engine(
                lambda run: executor.submit(_perform_there, sent, *run),
                lambda: 2 * max(sum(client.nthreads().values()), 1),
                lambda paths: executor.submit(fingerprints_of, paths).result(),
            )
        except ModuleNotFoundError as error:
            raise ScenarioError(f"a Dask worker lacks {error.name}; install the same Gridstage there") from None
        except (OSError, CancelledError) as error:
            if isinstance(error, OSError) and client.status == "running":
                raise
            raise SimulationError(f"the scheduler at {address} was lost; run the study again to resume") from error
        finally:
            with suppress(Exception):
                executor.shutdown(wait=False)


def _without_contents_of_files(inputs: StudyInputs) -> StudyInputs:
    """Keep on this machine what a plug-in's module read from a file when it was imported."""
    if not inputs.code.members:
        return inputs
    with closing(ProcessPool(replace(inputs, files={}), 1)) as pool:
        return replace(inputs, code=inputs.code.withholding(pool.call(members_from_files)))


_POOLS: WeakKeyDictionary[StudyInputs, ProcessPool] = WeakKeyDictionary()
"""These are a Dask worker's pools. Dask drops a study's inputs however it ends, and that closes its pool."""
_POOLS_LOCK = Lock()


def _perform_there(inputs: StudyInputs, *order: Any) -> RunOutcome:
    """Perform one run on a Dask worker, in the pool that the worker keeps for this study."""
    from distributed import get_worker

    if inputs.fingerprints[SIMULATOR] != simulator_fingerprint():
        raise ScenarioError("a Dask worker has another Gridstage or numpy than this machine; install the same ones")
    with _POOLS_LOCK:
        if inputs not in _POOLS:
            # Dask makes a worker a daemon, which may start no process lest it be orphaned. Ours end with their parent.
            multiprocessing.current_process().daemon = False
            _POOLS[inputs] = ProcessPool(inputs, get_worker().state.nthreads)
            finalize(inputs, _POOLS[inputs].close)
    return _POOLS[inputs].perform(RunRequest(*order))
