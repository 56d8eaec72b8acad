"""Conducts a study of the draft on a thread of its own."""

from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Thread
from typing import Any, Literal

import gridstage
from gridstage.gui.editing.workspace import Workspace
from gridstage.results.study import StudyResults
from gridstage.studies.cells import cells_of, document_of, read_factors
from gridstage.studies.options import read_varied
from topologies import Scenario
from topologies.documents.tree import scalar


@dataclass
class Varied:
    """This is one row of the study's form: a dotted key, and its values with commas between them."""

    key: str = ""
    values: str = ""
    in_step: bool = False
    """This says whether the key changes in step with the one before it, as with `--with`."""


@dataclass
class StudyForm:
    """This holds a study's options as they were typed. What is left empty takes the command line's default."""

    varied: list[Varied] = field(default_factory=lambda: [Varied()])
    metrics: list[str] = field(default_factory=list)
    replications: str = ""
    workers: str = ""
    folder: str = "study"
    afresh: bool = False

    def arguments(self, workspace: Workspace, scenario: Scenario) -> dict[str, Any]:
        """Return the keyword arguments for `gridstage.study`, or raise one of the `REFUSALS`.

        Every file that a cell names is checked here to lie in the workspace, before the study reads it.
        """
        given = [each for each in self.varied if each.key or each.values]
        vary = read_varied(("--with" if each.in_step else "--vary", f"{each.key}={each.values}") for each in given)
        for cell in cells_of(read_factors(vary, workspace.root), ()):
            workspace.require_inputs(document_of(cell, scenario))
        replications, workers = (
            scalar(text.strip()) if text.strip() else None for text in (self.replications, self.workers)
        )
        if not isinstance(workers, int | None):
            raise ValueError(f"workers is a number of processes, unlike {self.workers!r}")
        out = workspace.writable(self.folder.strip())
        return {
            "vary": vary,
            "metrics": self.metrics or None,
            "replications": replications,
            "workers": workers,
            "out": out,
            "force": self.afresh,
        }


class _Cancelled(Exception):
    """The progress callback raises this to stop the study."""


class LiveStudy:
    """This starts a study on a thread of its own, and holds the state and the progress that the page shows."""

    def __init__(self, scenario: Scenario, arguments: dict[str, Any]) -> None:
        self.folder: Path = arguments["out"]
        self.state: Literal["running", "done", "cancelled", "failed"] = "running"
        self.progress = 0, 0
        """These are the numbers of runs done and of runs expected."""
        self.message = ""
        self.results: StudyResults | None = None
        self._cancelled = Event()
        self._thread = Thread(target=self._conduct, args=(scenario, arguments))
        self._thread.start()

    def cancel(self, *, wait: bool = False) -> None:
        """Have the study stop when it next reports its progress. With `wait`, return only once it has."""
        self._cancelled.set()
        if wait:
            self._thread.join()

    def _conduct(self, scenario: Scenario, arguments: dict[str, Any]) -> None:
        try:
            self.results = gridstage.study(scenario, **arguments, progress=self._note)
            self.state = "done"
        except _Cancelled:
            self.state = "cancelled"
        except Exception as error:  # no one else would hear of it on this thread
            self.message, self.state = str(error) or repr(error), "failed"

    def _note(self, done: int, expected: int) -> None:
        self.progress = done, expected
        if self._cancelled.is_set():
            raise _Cancelled
