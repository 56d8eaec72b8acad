"""Job traces in the Standard Workload Format of the Parallel Workloads Archive."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import nan
from pathlib import Path
from typing import NamedTuple

from actors.plugin.quantities import COUNT, DURATION
from actors.plugin.settings import clean_name
from tokens import Job
from topologies.errors import Place, ScenarioError
from topologies.reading import open_table

_FIELDS = 18
_USED = {"submit time": 1, "run time": 3, "allocated processors": 4, "requested processors": 7, "requested time": 8}
_PARTITION = 15


class _Record(NamedTuple):
    submit: float
    name: str
    runtime: float
    cores: int
    request: float | None
    partition: int


def read_swf(
    path: Path, speed: float | None, sites: Sequence[str] | None, first: int | None, notes: list[str]
) -> Iterator[Job]:
    """The usable records as jobs, the earliest at time 0. Their status is ignored: failed jobs used processors too.

    `speed` is that of the traced machine, or None to keep run times. `sites` pins partition n to the n-th.
    """
    tally: Counter[str] = Counter()
    # Comments are often in older encodings, and are not used.
    with open_table(path, errors="replace") as lines:
        records = sorted(_usable_records(lines, str(path), tally), key=lambda record: record.submit)
    if not records:
        raise ScenarioError("no record has a run time and processors; is this an SWF trace?", Place(str(path)))
    if first is not None and first < len(records):
        tally[f"left out after the first {first:,}"] = len(records) - first
        del records[first:]
    for record in records:
        site = None
        if sites is not None and record.partition < 1:
            tally["without a partition, and so not pinned"] += 1
        elif sites is not None:
            if record.partition > len(sites):
                raise ValueError(
                    f"job {record.name} is in partition {record.partition}, but partitions lists {len(sites)}"
                )
            site = sites[record.partition - 1]
        yield Job(
            name=record.name,
            submit=record.submit - records[0].submit,
            runtime=record.runtime if speed is None else None,
            length=None if speed is None else record.runtime * speed,
            estimate=record.request,
            estimate_speed=speed,
            cores=record.cores,
            site=site,
        )
    notes += [f"{path.name}: {count:,} record{'s' * (count > 1)} {what}" for what, count in tally.items()]


def _usable_records(lines: Iterable[str], source: str, tally: Counter[str]) -> Iterator[_Record]:
    seen: Counter[str] = Counter()
    previous = None
    for number, line in enumerate(lines, 1):
        fields = line.partition(";")[0].split()
        if not fields or fields[0].startswith("#"):
            continue
        try:
            name, (submit, runtime, allocated, requested, request), partition = _parse(fields)
        except ValueError as error:
            raise ScenarioError(str(error), Place(source, number)) from None
        if submit < 0 and previous is None:
            tally["skipped for an unknown submit time"] += 1
            continue
        previous, known = (submit, True) if submit >= 0 else (previous or 0.0, False)
        if runtime < 0:
            tally["skipped for an unknown run time"] += 1
        elif allocated <= 0 and requested <= 0:
            tally["skipped for having no processors"] += 1
        else:
            seen[name] += 1
            for repaired, what in (
                (not known, "given the submit time of the one before, for lack of their own"),
                (allocated <= 0, "given their requested processors, for lack of allocated ones"),
                (request <= 0, "without a requested time; schedulers see the true one"),
                (seen[name] > 1, "renamed with #, for repeating a job number"),
            ):
                if repaired:
                    tally[what] += 1
            name += f"#{seen[name]}" if seen[name] > 1 else ""
            cores = int(allocated if allocated > 0 else requested)
            yield _Record(previous, name, runtime, cores, request if request > 0 else None, partition)


def _parse(fields: list[str]) -> tuple[str, list[float], int]:
    if len(fields) < _FIELDS:
        raise ValueError(f"a record has {_FIELDS} fields with spaces between, not {len(fields)}; comments begin with ;")
    values = []
    for what, column in _USED.items():
        counted = what.endswith("processors")
        try:
            value = float(fields[column])
        except ValueError:
            value = nan
        if not abs(value) <= (COUNT if counted else DURATION).most or (counted and not value.is_integer()):
            raise ValueError(f"the {what} (field {column + 1}) cannot be {fields[column][:30]!r}")
        values.append(value)
    partition = fields[_PARTITION].partition(".")[0]
    return clean_name(fields[0]), values, int(partition) if partition.isdecimal() and len(partition) < 10 else -1
