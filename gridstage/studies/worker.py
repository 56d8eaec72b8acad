"""Performs a study's runs in a worker process, one after another."""

import gc
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path

from gridstage.running import describe_failure, run
from gridstage.studies.aggregates import Aggregate
from gridstage.studies.inputs import StudyInputs, package_folders
from gridstage.studies.metrics import figures_of, measured
from gridstage.studies.opened_files import OpenedFiles
from gridstage.studies.outcomes import RunOutcome, RunRequest
from gridstage.studies.plugin_code import is_installed
from gridstage.studies.randomness import watching_randomness
from gridstage.studies.warm_up import after

_PICKLED_INPUTS = "study.pickle"


def hand_over(inputs: StudyInputs, folder: Path) -> None:
    """Put a study's inputs into the private folder from which its workers on this machine take them."""
    inputs.unpack(folder)
    (folder / _PICKLED_INPUTS).write_bytes(pickle.dumps(replace(inputs, files={})))


def perform(folder: Path, request: RunRequest) -> RunOutcome:
    """Make and measure one run. An exception in it becomes the outcome's `error`."""
    outcome = _worker(folder).perform(request)
    sys.stdout.flush()
    gc.collect()
    return outcome


def members_from_files(folder: Path) -> list[bool]:
    """Say for each member of the plug-ins' modules whether it may hold what a module read from a file on import."""
    return _worker(folder).members_from_files()


@cache
def _worker(folder: Path) -> "_Worker":
    return _Worker(folder)


class _Worker:
    """This holds what one process keeps between the runs of a study."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._inputs: StudyInputs = pickle.loads((folder / _PICKLED_INPUTS).read_bytes())
        self._covered_folders = [folder, *package_folders()]
        self._files = OpenedFiles(self._is_covered)
        gc.freeze()  # Collecting after each run then looks only at what the run made.

    def perform(self, request: RunRequest) -> RunOutcome:
        """Install the plug-ins afresh, and make and measure the run. Random draws and opened files are noted."""
        digest = ""
        with watching_randomness() as randomness:
            try:
                with self._watching_files():
                    metrics = self._inputs.code.install()
                    began = time.process_time()
                    path = self._folder / self._inputs.scenarios[request.cell]
                    whole = run(path, seed=request.seed, overrides=request.overrides)
                    seconds, digest = time.process_time() - began, whole.summary["digest"]
                    results = after(whole, self._inputs.warm_up) if self._inputs.warm_up else whole
                    left_out = whole.tables.keys() - results.tables.keys()
                    for table in left_out & {each.table for each in metrics if isinstance(each, Aggregate)}:
                        raise ValueError(f"{table} has no column job or time, by which to leave out the warm-up")
                    measurements = {metric.name: measured(metric, results) for metric in metrics}
            except Exception as error:
                cause = describe_failure(error).replace(f"{self._folder}{os.sep}", "")
                return RunOutcome(digest=digest, error=cause, is_random=randomness.has_drawn())
            except SystemExit as error:
                return RunOutcome(digest=digest, error=f"a plug-in called exit({error.code!r})")
        figures = {**figures_of(results.summary), **measurements}
        undone = sorted(job for job, status in results.jobs.zipped("job", "status") if status != "done")
        unfinished = sha256(repr(undone).encode()).hexdigest()
        tables = list(whole.tables)
        return RunOutcome(figures, digest, seconds, tables, "", randomness.has_drawn(), self._files.take(), unfinished)

    def members_from_files(self) -> list[bool]:
        code = self._inputs.code
        try:
            with self._watching_files():
                as_imported = code.members_as_imported()
        except Exception:  # The runs will meet the same error, and report it.
            return [True] * len(code.members)
        return as_imported if self._files.take() else [False] * len(code.members)

    @contextmanager
    def _watching_files(self) -> Iterator[None]:
        self._files.is_on = True
        try:
            yield
        finally:
            self._files.is_on = False

    def _is_covered(self, path: Path) -> bool:
        """Say whether the file is an input, a part of Gridstage, or a part of a library other than a plug-in's."""
        if any(map(path.is_relative_to, self._covered_folders)) or path.parent.suffix == ".egg-info":
            return True
        return is_installed(str(path)) and not self._inputs.code.has_in_a_package(path)
