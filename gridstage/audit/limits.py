"""Rule `limits`: no more transfers are active, and no more tape drives at work, than there may be."""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from gridstage.analysis.summary import between_sites
from gridstage.audit.evidence import Evidence, Violation
from gridstage.audit.feasibility import Holds
from gridstage.results.arrays import Categories, Floats


def check(evidence: Evidence) -> Iterator[Violation]:
    grid, transfers, tape = evidence.grid, evidence.transfers, evidence.tables["tape"]
    if active := grid.rules.transfers.active:
        is_queued = between_sites(transfers) & np.fromiter((flow is None for flow in transfers.values("flow")), bool)
        pairs = compress(transfers.zipped("source", "destination"), is_queued.tolist())
        times = transfers.numbers("start")[is_queued], transfers.numbers("finish")[is_queued]
        yield from _check_limit(pairs, *times, active)
    for library in sorted(grid.tapes):
        own = transfers.categories("from_element").among(library) | transfers.categories("to_element").among(library)
        spec, times = grid.storage[library].tape, (transfers.numbers("start")[own], transfers.numbers("finish")[own])
        yield from _check_limit([(library,)] * own.sum(), *times, spec.drives if spec else 1)
    for part in ("drive", "cartridge") if tape else ():
        parts = ((library, part, str(number)) for library, number in tape.zipped("library", part))
        yield from _check_limit(parts, tape.numbers("taken"), tape.numbers("finish"), 1)


def _check_limit(used: Iterable[tuple[str, ...]], start: Floats, end: Floats, limit: int) -> Iterator[Violation]:
    """Report the first time at which each of the things that were used had more than `limit` users."""
    resources = Categories.of(used)
    is_over = Holds(resources.codes, start, end).in_use(np.ones(len(start), int)) > limit
    first = np.full(len(resources.values), np.inf)
    np.minimum.at(first, resources.codes[is_over], start[is_over])
    for who, time in zip(resources.values, first.tolist(), strict=True):
        if time < np.inf:
            yield Violation("limits", time, who, f"it serves more than {limit} at once")
