"""Rules `cache`, `eviction` and `source`."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from math import inf
from operator import attrgetter

from actors.records import TransferRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation
from gridstage.audit.precedence import carries_edge

_START = attrgetter("start")
_STATE_BEFORE = {"admitted": "evicted", "stored": "admitted", "withdrawn": "admitted"}
_STATE_AFTER = dict.fromkeys(("withdrawn", "lost", "deleted"), "evicted") | {
    "protected": "stored",
    "released": "stored",
}


def check(evidence: Evidence) -> Iterator[Violation]:
    yield from _check_caches(evidence)
    for transfer in evidence.transfers:
        yield from _check_source(evidence, transfer)
    for job, number, file, _, _, element, time in evidence.inputs:
        if element is not None and (element, file) in evidence.residences:
            attempt = evidence.finished.get(job)
            if attempt is not None and attempt.attempt == number:
                yield from _check_lock(evidence, element, file, time, attempt.finish, f"job {job}")


def _check_caches(evidence: Evidence) -> Iterator[Violation]:
    grid = evidence.grid
    arrivals = defaultdict(list)
    for row in sorted(evidence.transfers, key=_START):
        if row.purpose in ("replica", "write") and row.status in ("done", "paused"):
            arrivals[row.to_element, row.file].append(row)
    # What is produced at a site needs no transfer, unless its element has links.
    files = evidence.tables["files"].zipped("element", "file", "time", "event", "job")
    produced = {row[:3] for row in files if row[3:] == ("written", None) and not grid.storage[row[0]].has_links}
    admitted: dict[tuple[str, str], float] = {}
    used = Counter[str]()
    state: dict[tuple[str, str], str] = {}
    for time, event, file, element, size in sorted(evidence.replicas, key=attrgetter("time")):
        who = (element, file)
        before = state.get(who, "evicted")
        state[who] = _STATE_AFTER.get(event, event)
        if event == "evicted" and element in grid.masters[file]:
            yield Violation("eviction", time, who, "a master is evicted")
        elif event == "evicted" and before == "admitted":
            yield Violation("eviction", time, who, "it is evicted while it is being written")
        elif before != _STATE_BEFORE.get(event, "stored"):
            yield Violation("cache", time, who, f"it is {event} out of turn")
        if event == "lost" and not evidence.downtime.during(element, time, time):
            yield Violation("eviction", time, who, "it is lost, though the element is up")
        if size != evidence.sizes[file]:
            yield Violation("cache", time, who, f"it counts as {size:,} B, but has {evidence.sizes[file]:,}")
        if event == "admitted":
            admitted[who] = time
        elif event == "stored" and not (
            (element, file, time) in produced or _has_arrived(arrivals[who], admitted.get(who, 0.0), time, size)
        ):
            yield Violation("cache", time, who, "it is stored, but transfers have not brought it")
        used[element] += evidence.sizes[file] * ((before == "evicted") - (state[who] == "evicted"))
        if event == "admitted" and used[element] > grid.storage[element].capacity and element not in grid.tapes:
            yield Violation(
                "cache", time, who, f"replicas take {used[element]:,} B, of {grid.storage[element].capacity:,}"
            )


def _has_arrived(transfers: list[TransferRow], admitted: float, stored: float, size: int) -> bool:
    """`transfers` are in order of start."""
    first = bisect_left(transfers, admitted - tolerance(admitted), key=_START)
    last = bisect_right(transfers, stored + tolerance(stored), key=_START)
    parts = [row.bytes for row in transfers[first:last] if not_after(row.finish, stored)]
    return bool(parts) and sum(parts) >= size


def _check_source(evidence: Evidence, transfer: TransferRow) -> Iterator[Violation]:
    grid, file, element = evidence.grid, transfer.file, transfer.from_element
    who = (file, element or transfer.source)
    for end, site in ((element, transfer.source), (transfer.to_element, transfer.destination)):
        if end is not None and (grid.compute.get(end) or grid.storage[end]).site != site:
            yield Violation("source", transfer.start, (file, end), f"the element is not at {site}")
    if carries_edge(transfer):  # the rule `precedence` has those
        return
    if transfer.purpose == "write" and not transfer.job:
        return
    if transfer.purpose in ("output", "write"):
        finished = (each for each in evidence.tries.get(transfer.job, ()) if each.status in ("done", "discarded"))
        if not any(each.element == element and not_after(each.finish, transfer.start) for each in finished):
            yield Violation("source", transfer.start, who, f"job {transfer.job} has not finished there")
    elif file not in evidence.sizes or not _is_whole_or_rightly_a_part(evidence, transfer):
        yield Violation("source", transfer.start, who, f"no file of that name has {transfer.bytes:,} B")
    elif element not in grid.masters[file]:
        residence = evidence.residence_during(element or "", file, transfer.start, transfer.finish)
        # A cache that others read through passes a file on as it arrives.
        is_passed_on = grid.reads_through.get(transfer.destination) == transfer.source
        needed = transfer.start if not is_passed_on else transfer.finish if transfer.status == "done" else inf
        if residence is None or not (
            not_after(residence.stored, needed) and not_after(transfer.start, residence.evicted)
        ):
            yield Violation(
                "source", transfer.start, who, f"it is sent to {transfer.destination}, but is not held there"
            )
        elif transfer.bytes:  # A transfer of no bytes reads nothing that would have to stay.
            reader = f"the transfer to {transfer.destination}"
            yield from _check_lock(evidence, element or "", file, transfer.start, transfer.finish, reader)


def _is_whole_or_rightly_a_part(evidence: Evidence, transfer: TransferRow) -> bool:
    """A part is right for a reserved flow, for a stream, and for a transfer that was stopped or paused."""
    size = evidence.sizes[transfer.file]
    if transfer.bytes >= size or transfer.flow is not None or transfer.status != "done":
        return transfer.bytes <= size
    earlier = evidence.deliveries.get((transfer.job, transfer.file, transfer.purpose), ())
    is_stream = transfer.job and evidence.demands[transfer.job].access == "stream"
    return bool(is_stream) or any(each.status == "paused" for each in earlier)


def _check_lock(
    evidence: Evidence, element: str, file: str, began: float, ended: float, holder: str
) -> Iterator[Violation]:
    residence = evidence.residence_during(element, file, began, ended)
    if residence is None or ended <= residence.evicted:
        return
    if evidence.downtime.during(element, began - tolerance(began), residence.evicted):  # locks die with it
        return
    if not_after(began, residence.evicted) and not not_after(ended, residence.evicted):
        yield Violation(
            "eviction", residence.evicted, (element, file), f"it is evicted while {holder} locks it, until {ended} s"
        )
