"""Rule `limits`: no more transfers are active, and no more tape drives at work, than there may be."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush

from director import not_after
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    grid, active = evidence.grid, evidence.grid.rules.transfers.active
    spans: defaultdict[tuple[str, ...], list[tuple[float, float]]] = defaultdict(list)
    for row in evidence.transfers if active or grid.tapes else ():
        if active and row.source != row.destination and row.flow is None:
            spans[row.source, row.destination].append((row.start, row.finish))
        for library in grid.tapes.intersection((row.from_element, row.to_element)):
            spans[library,].append((row.start, row.finish))
    for row in evidence.tables["tape"]:
        spans[row.library, "drive", str(row.drive)].append((row.taken, row.finish))
        spans[row.library, "cartridge", str(row.cartridge)].append((row.taken, row.finish))
    for who, own in spans.items():
        tape = grid.storage[who[0]].tape if len(who) == 1 else None
        limit = tape.drives if tape else (active or 1) if len(who) == 2 else 1
        if (time := _first_excess(own, limit)) is not None:
            yield Violation("limits", time, who, f"it serves more than {limit} at once")


def _first_excess(spans: Iterable[tuple[float, float]], limit: int) -> float | None:
    ends: list[float] = []
    for start, finish in sorted(spans):
        while ends and not_after(ends[0], start):
            heappop(ends)
        heappush(ends, finish)
        if len(ends) > limit:
            return start
    return None
