"""From tasks that read and write files, as DAX and WfFormat have them, to a graph."""

from collections import Counter
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

from actors.plugin.quantities import COUNT, DURATION, SIZE
from actors.plugin.settings import suggest
from tokens import DataFile, Edge
from topologies import limits
from topologies.errors import Place, ScenarioError
from topologies.readers.ancestry import ancestors


@dataclass
class FileTask:
    """This is a task as a workflow file gives it, with the sizes of the files that it reads and writes."""

    name: str
    runtime: float
    cores: int
    place: Place
    reads: dict[str, int] = field(default_factory=dict)
    writes: dict[str, int] = field(default_factory=dict)
    is_returned: dict[str, bool] = field(default_factory=dict)
    """Whether a file that it writes goes back to the user, for those files of which the workflow says so."""
    type: str = ""
    memory: int = 0


class FileGraph(NamedTuple):
    """This is a workflow as it was read: its tasks, its edges, and the bytes that each task returns to the user."""

    tasks: list[FileTask]
    edges: list[Edge]
    outputs: list[int]


class GraphBuilder:
    """This gathers the tasks and links of a workflow file, and works out the data on its edges."""

    def __init__(self, path: Path, as_format_1: bool) -> None:
        self.as_format_1 = as_format_1
        self.tally: Counter[str] = Counter()
        self._path = path
        self._tasks: list[FileTask] = []
        self._numbers: dict[str, int] = {}
        self.links: dict[tuple[str, str], Place] = {}

    def add_task(self, name: str, runtime: Any, cores: Any, place: Place) -> FileTask:
        """Add a task and return it, so that its files can be filled in. Raises ValueError for a repeated name."""
        if name in self._numbers:
            raise ValueError(f"two tasks are called {name!r}")
        limits.within(limits.TASKS, len(self._tasks) + 1, "tasks in one workflow", place)
        self._numbers[name] = len(self._tasks)
        time = self._amount(runtime, f"the run time of {name}", DURATION.most, "negative run times taken as 0")
        width = self._amount(1 if cores is None else cores, f"the cores of {name}", COUNT.most, "")
        if width < 1 or width % 1:
            self.tally["counts of cores rounded up"] += 1
        self._tasks.append(FileTask(name, time, max(int(-(-width // 1)), 1), place))
        return self._tasks[-1]

    def set_memory(self, task: FileTask, amount: Any, unit: int = 1) -> None:
        """Give a task its memory, in units of so many bytes, unless that is None. Format 1 did not read memory."""
        if amount is not None and not self.as_format_1:
            what = f"the memory of {task.name}"
            task.memory = round(unit * self._amount(amount, what, SIZE.most / unit, "negative sizes taken as 0"))

    def add_use(self, files: dict[str, int], name: str, size: Any) -> None:
        if size is None:
            self.tally["files without a size taken as empty"] += 1
        files[name] = round(self._amount(size or 0, f"the size of {name}", SIZE.most, "negative sizes taken as 0"))

    def add_link(self, parent: str, child: str, place: Place) -> None:
        self.links.setdefault((parent, child), place)

    def finish(self, notes: list[str]) -> FileGraph:
        """Return the graph, and add to `notes` what was repaired.

        An edge carries what one task writes and a later one reads. Results return to the user.
        """
        tasks = self._tasks
        if not tasks:
            raise ScenarioError("the workflow has no tasks", Place(str(self._path)))
        writers: dict[str, list[int]] = {}
        for number, task in enumerate(tasks):
            for name in task.writes:
                writers.setdefault(name, []).append(number)
        pairs = self._declared() or self._implied(writers)
        carried = {pair: tasks[pair[0]].writes.keys() & tasks[pair[1]].reads.keys() for pair in pairs}
        fed = {(child, name) for (_, child), names in carried.items() for name in names}
        outside: dict[tuple[int | None, int], dict[str, int]] = {}
        unfed: dict[int, list[str]] = {}
        for number, task in enumerate(tasks):
            for name in (name for name in task.reads if (number, name) not in fed):
                if writers.get(name, [number]) == [number]:
                    outside.setdefault((None, number), {})[name] = task.reads[name]
                else:
                    unfed.setdefault(number, []).append(name)
        stray = self._feed_from_ancestors(unfed, writers, carried)
        sizes: dict[tuple[int | None, int], dict[str, int]] = {
            (parent, child): {name: tasks[parent].writes[name] for name in sorted(names)}
            for (parent, child), names in carried.items()
        }
        outputs = self._outputs(carried, stray)
        notes += [f"{self._path.name}: {what}: {count:,}" for what, count in self.tally.items() if count]
        edges = _edges(sizes | outside, [task.name for task in tasks])
        return FileGraph(tasks, edges, outputs)

    def _feed_from_ancestors(
        self, unfed: dict[int, list[str]], writers: dict[str, list[int]], carried: dict[tuple[int, int], set[str]]
    ) -> set[str]:
        """Add an edge from the latest ancestor that writes each file, and give the files that no ancestor writes."""
        stray, waiting = set(), sum(map(len, unfed.values()))
        wanted = {writer for name in set[str]().union(*unfed.values()) for writer in writers[name]}
        for reader, latest_of in () if self.as_format_1 else ancestors(list(carried), unfed, wanted):
            for name in unfed[reader]:
                if (writer := latest_of(writers[name])) is None:
                    stray.add(name)
                else:
                    carried.setdefault((writer, reader), set()).add(name)
                    self.tally["reads of files from an earlier task than a parent, which sends them directly"] += 1
                    waiting -= 1
        self.tally["reads left out, of files whose writer is not among the reader's ancestors"] += waiting
        return stray

    def _outputs(self, carried: dict[tuple[int, int], set[str]], stray: set[str]) -> list[int]:
        """Return the bytes that each task returns: what is marked so, or else what no other task takes from it."""
        parents = {parent for parent, _ in carried}
        if self.as_format_1:
            return [0 if number in parents else sum(task.writes.values()) for number, task in enumerate(self._tasks)]
        taken = {(parent, name) for (parent, _), names in carried.items() for name in names}
        outputs = [0] * len(self._tasks)
        for number, task in enumerate(self._tasks):
            for name, size in task.writes.items():
                is_read = (number, name) in taken or (name in stray and number in parents)
                if task.is_returned.get(name, not is_read):
                    outputs[number] += size
                    self.tally["intermediate files that also return to the user, being marked for transfer"] += is_read
        return outputs

    def _declared(self) -> list[tuple[int, int]]:
        for (parent, child), place in self.links.items():
            for name in (name for name in (parent, child) if name not in self._numbers):
                cause = f"the edge from {parent} to {child} names no task {name!r}; {suggest(name, self._numbers)}"
                raise ScenarioError(cause, place)
        return [(self._numbers[parent], self._numbers[child]) for parent, child in self.links]

    def _implied(self, writers: dict[str, list[int]]) -> list[tuple[int, int]]:
        count = sum(len(writers.get(name, ())) for task in self._tasks for name in task.reads)
        limits.within(limits.EDGES, count, "edges", Place(str(self._path)))
        pairs = {
            (parent, child): None
            for child, task in enumerate(self._tasks)
            for name in task.reads
            for parent in writers.get(name, ())
            if parent != child
        }
        self.tally["edges inferred from files, since none is declared"] += len(pairs)
        return list(pairs)

    def _amount(self, value: Any, what: str, most: float, if_negative: str) -> float:
        try:
            amount = float(value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"{what} is {'missing' if value is None else 'not a number'}") from None
        if not isfinite(amount) or amount > most or (amount < 0 and not if_negative):
            raise ValueError(f"{what} cannot be {amount:g}")
        self.tally[if_negative] += amount < 0
        return max(amount, 0.0)


def _edges(carried: dict[tuple[int | None, int], dict[str, int]], names: list[str]) -> list[Edge]:
    """Return the edges. Files that the same children read from one parent travel as one, named after the first."""
    readers: dict[tuple[int | None, str, int], list[int]] = {}
    for (parent, child), files in carried.items():
        for name, size in files.items():
            readers.setdefault((parent, name, size), []).append(child)
    bundles: dict[tuple[int | None, tuple[int, ...]], DataFile] = {}
    seen = Counter[str]()
    for (parent, name, size), children in readers.items():
        if len(children) > 1:
            label = f"{'' if parent is None else names[parent]}:{name}"
            seen[label] += 1  # tasks may disagree on the size of a file that none of them writes
            first = DataFile(label if seen[label] == 1 else f"{label} ({seen[label]})", 0)
            bundle = bundles.get((parent, tuple(children)), first)
            bundles[parent, tuple(children)] = DataFile(bundle.name, bundle.size + size)
    shared: dict[tuple[int | None, int], list[DataFile]] = {}
    for (parent, own), bundle in bundles.items():
        for child in own:
            shared.setdefault((parent, child), []).append(bundle)
    return [Edge(*ends, sum(files.values()), tuple(shared.get(ends, ()))) for ends, files in carried.items()]
