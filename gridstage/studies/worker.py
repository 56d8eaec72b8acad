"""A process that is given a parcel, and then performs one run after another."""

import gc
import os
import pickle
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from gridstage.running import describe_failure, run
from gridstage.studies.metrics import Aggregate, figures_of, measured
from gridstage.studies.parcel import Parcel
from gridstage.studies.warm_up import after


class Run(NamedTuple):
    cell: int
    seed: int


class Outcome(NamedTuple):
    figures: dict[str, float | None]
    digest: str = ""
    seconds: float = 0.0
    """Of processor time."""
    tables: tuple[str, ...] = ()
    error: str = ""


def perform(parcel: Parcel, folder: Path, order: Run) -> Outcome:
    digest = ""
    try:
        metrics = parcel.code.install()
        began = time.process_time()
        whole = run(folder / parcel.scenarios[order.cell], seed=order.seed)
        seconds, digest = time.process_time() - began, whole.summary["digest"]
        results = after(whole, parcel.warm_up) if parcel.warm_up else whole
        for metric in metrics:
            if isinstance(metric, Aggregate) and metric.table in whole.tables.keys() - results.tables.keys():
                raise ValueError(f"{metric.table} has no column job or time, by which to leave out the warm-up")
        figures = figures_of(results.summary) | {metric.name: measured(metric, results) for metric in metrics}
        return Outcome(figures, digest, seconds, tuple(whole.tables))
    except Exception as error:
        return Outcome({}, digest, error=describe_failure(error).replace(f"{folder}{os.sep}", ""))


def serve() -> None:
    """Orders come on standard input. When that closes, for whatever reason, the process ends at once."""
    gc.set_threshold(100_000)
    incoming, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a plug-in may print
    folder, orders = Path(tempfile.mkdtemp(prefix="gridstage-")), SimpleQueue[Any]()

    def listen() -> None:
        try:
            while True:
                orders.put(pickle.load(incoming))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    parcel: Parcel = orders.get()
    parcel.unpack(folder)
    gc.freeze()  # so that collecting after each run looks only at what the run made
    while True:
        outcome = perform(parcel, folder, orders.get())
        sys.stdout.flush()
        pickle.dump(outcome, answers)
        answers.flush()
        gc.collect()
