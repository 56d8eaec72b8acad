"""Turning the log of a real system into jobs."""

from pathlib import Path

from tokens import Job
from topologies.expansion.names import Namespace
from topologies.readers.swf import read_swf
from topologies.schema.trace import TraceSpec


def traced_jobs(spec: TraceSpec, sites: Namespace, speeds: set[float], notes: list[str]) -> list[Job]:
    """Read the jobs of a trace, for a grid whose cores have these speeds."""
    pins = None if spec.partitions is None else [site for name in spec.partitions for site in sites.all([name])]
    return list(read_swf(Path(spec.file), scaling_speed(spec.speed, speeds), pins, spec.first, notes))


def scaling_speed(given: float | str | None, speeds: set[float]) -> float | None:
    """The speed that a file's run times are for, or None to keep them."""
    if given is None and len(speeds) > 1:
        raise ValueError(
            "the grid's cores differ in speed, so say how run times carry over: speed: recorded keeps them, "
            "and a speed such as 1000 MIPS, that of the traced machine, scales them"
        )
    return None if isinstance(given, str) else given
