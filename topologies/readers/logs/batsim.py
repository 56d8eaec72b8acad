"""Batsim's workloads: jobs that each name a profile of what they do."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from actors.plugin.quantities import COUNT, DURATION, LENGTH
from actors.plugin.settings import clean_name, suggest
from topologies import limits
from topologies.errors import Place, ScenarioError
from topologies.readers.logs.records import Record, Tally
from topologies.reading import read_large_text

_Seconds = Annotated[float, Meta(ge=0, le=DURATION.most)]
_Amount = Annotated[float, Meta(ge=0, le=LENGTH.most)]
_Repeats = Annotated[int, Meta(ge=0, le=int(COUNT.most))]
# Each type has had up to four names: before version 3, in versions 3 and 4, and two since.
_DELAY = ("delay", "DelayProfile")
_SEQUENCE = ("composed", "sequential_composition", "SequentialCompositionProfile")
_TOTAL = ("msg_par_hg_tot", "parallel_homogeneous_total")
_PARALLEL = (
    *("msg_par", "parallel", "ptask", "ParallelTaskProfile"),
    *("msg_par_hg", "parallel_homogeneous", "ptask_homogeneous", "ParallelTaskHomogeneousProfile"),
)


class _Job(Struct):
    id: str | int
    subtime: _Seconds
    res: Annotated[int, Meta(ge=1, le=int(COUNT.most))]
    profile: str | int
    walltime: Annotated[float, Meta(le=DURATION.most)] | None = None
    user: Any = None


class _Profile(Struct):
    type: str
    delay: _Seconds | None = None
    cpu: _Amount | list[_Amount] = 0.0
    com: _Amount | list[_Amount] = 0.0
    generation_strategy: str = ""
    seq: list[str] = []
    repeat: _Repeats | None = None
    nb: _Repeats = 1
    """Early versions have this in place of `repeat`."""


class _Workload(Struct):
    jobs: list[_Job]
    profiles: dict[str, _Profile]


class _Work(NamedTuple):
    """This is what a profile makes a job do: wait, compute and send."""

    seconds: float = 0.0
    flop_each: float = 0.0
    flop_in_all: float = 0.0
    bytes_sent: float = 0.0


def read_batsim(path: Path, tally: Tally) -> list[Record]:
    """Return the jobs, each with a core for each of its resources."""
    place = Place(str(path))
    try:
        workload = msgspec.json.decode(read_large_text(path), type=_Workload, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ScenarioError(f"not a Batsim workload: {error}", place) from None
    limits.within(limits.JOBS, len(workload.jobs), "jobs", place)
    known: dict[str, _Work] = {}
    records = []
    for job in workload.jobs:
        try:
            records.append(_record(job, _work(str(job.profile), workload.profiles, known, 0), tally))
        except ValueError as error:
            raise ScenarioError(f"job {job.id!s:.40}: {error}", place) from None
    return records


def _record(job: _Job, work: _Work, tally: Tally) -> Record:
    walltime = job.walltime if job.walltime and job.walltime > 0 else None
    record = Record(clean_name(job.id), job.subtime, None, job.res, walltime)
    record.user = clean_name(job.user) if isinstance(job.user, str | int) and job.user != "" else None
    length = work.flop_each + work.flop_in_all / job.res
    if length and work.seconds:
        raise ValueError(f"its profile {job.profile} mixes delays with computing, and a job has only one of the two")
    if not (length <= LENGTH.most and work.seconds <= DURATION.most):
        raise ValueError(f"its profile {job.profile} is repeated too often")
    tally["whose communication is left out"] += work.bytes_sent > 0
    if length:
        record.length = length
        tally["that compute, and are not stopped at their walltime"] += walltime is not None
    else:
        record.runtime = min(work.seconds, walltime or work.seconds)
        tally["cut short at their walltime, as Batsim would"] += record.runtime < work.seconds
    return record


def _work(name: str, profiles: dict[str, _Profile], known: dict[str, _Work], depth: int) -> _Work:
    """Return the work that a profile stands for, with that of all the profiles in it. Raises ValueError."""
    if name in known:
        return known[name]
    if name not in profiles:
        raise ValueError(f"there is no profile {name!r:.40}; {suggest(name, profiles)}")
    if depth > limits.NESTING:
        raise ValueError(f"the profile {name} contains itself, or more than {limits.NESTING} levels of others")
    profile = profiles[name]
    # A parallel task ends when its busiest machine does.
    flop, sent = (max(each, default=0.0) if isinstance(each, list) else each for each in (profile.cpu, profile.com))
    if profile.type in _DELAY:
        if profile.delay is None:
            raise ValueError(f"the profile {name} has no delay")
        work = _Work(seconds=profile.delay)
    elif profile.type in _SEQUENCE:
        steps = [_work(each, profiles, known, depth + 1) for each in profile.seq]
        repeat = profile.nb if profile.repeat is None else profile.repeat
        work = _Work(*(repeat * sum(amounts) for amounts in zip(*steps, strict=True)))
    elif profile.type in _TOTAL or (profile.type in _PARALLEL and "spread" in profile.generation_strategy.lower()):
        work = _Work(flop_in_all=flop, bytes_sent=sent)
    elif profile.type in _PARALLEL:
        work = _Work(flop_each=flop, bytes_sent=sent)
    else:
        cause = "Gridstage reads delays, parallel tasks and sequences of them"
        raise ValueError(f"its profile {name} has the type {profile.type:.60}, which is not read; {cause}")
    known[name] = work
    return work
