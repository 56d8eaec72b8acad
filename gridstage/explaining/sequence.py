"""Picks out one job's tokens. It goes by their text, so that a replay and trace.csv give the same."""

import csv
import re
from ast import literal_eval
from collections import deque
from pathlib import Path
from typing import NamedTuple

from director import not_after
from gridstage.results.csv_text import unguarded
from topologies import ScenarioError

_KEPT_AT_EACH_END = 60
_LONGEST_CELL = 2**31 - 1
_QUOTED = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_HANDLE = re.compile(rf"\b(?:dispatch_id|stay|ticket|booking|holder|lock_for|transfer|Transfer\(name)={_QUOTED}")
"""This finds the names of dispatches, bookings and transfers. `stay` and `lock_for` occur in traces of format 1."""
_SUBJECT = re.compile(rf"\b(?:status=|file=DataFile\(name=){_QUOTED}")
# Each of these is about one job, so the names in it are that job's.
_NAMING = {"RunJob", "RequestData", "Reserve", "SendFile", "StartTransfer", "Transfer"}
_BATCHES = {"Requests", "Dispatch", "PlanWorkflow", "WorkflowPlan", "DataVerdict"}
# Large and frequent, and never about one job.
_NEWS = {"ComputeStatus", "Resources", "LoadDescribed", "Tables", "Reserved", "Poll", "Alive"}


class Arrow(NamedTuple):
    """An arrow stands for one delivered token in the diagram."""

    time: float
    sender: str
    receiver: str
    label: str


class TokenSequence:
    """This collects the tokens that name a job, or one of its dispatches, bookings or fetches.

    It looks at those delivered from `since` to `until`. Of a long sequence it keeps only the `first` and the `last`.
    """

    def __init__(self, job: str, since: float, until: float) -> None:
        self.job, self._since, self._until = job, since, until
        self.first: list[Arrow] = []
        self.last: deque[Arrow] = deque(maxlen=_KEPT_AT_EACH_END)
        self.count = 0
        self._name = re.compile(rf"\b(?:Job\(name|job|task)={re.escape(repr(job))}")
        self._handles: set[str] = set()

    def add(self, time: float, sender: str | None, receiver: str, kind: str, content: object) -> None:
        """Keep a delivered token if it concerns the job. `kind` is its type's name, and `content` it or its text."""
        if kind in _NEWS or time < self._since or not not_after(time, self._until):
            return
        text = str(content)
        handles = _HANDLE.findall(text)
        if not self._name.search(text) and self._handles.isdisjoint(handles):
            return
        self._handles.update(handles if kind in _NAMING else ())
        subject = None if kind in _BATCHES else _SUBJECT.search(text)
        arrow = Arrow(time, sender or "outside", receiver, f"{kind} {literal_eval(subject[1])}" if subject else kind)
        (self.first if self.count < _KEPT_AT_EACH_END else self.last).append(arrow)
        self.count += 1

    def read(self, trace: Path) -> None:
        """Add the tokens of a trace.csv. Raises `ScenarioError` if the file cannot be read."""
        limit = csv.field_size_limit(_LONGEST_CELL)
        try:
            with trace.open(encoding="utf-8-sig", newline="") as file:
                rows = csv.reader(file)
                next(rows, None)
                for time, sender, receiver, kind, content in rows:
                    self.add(float(time), unguarded(sender), unguarded(receiver), kind, content)
        except (OSError, ValueError, SyntaxError, csv.Error) as error:
            raise ScenarioError(f"cannot read {trace}: {error}; remove it to replay the run instead") from None
        finally:
            csv.field_size_limit(limit)
