"""Rule `precedence`: no task takes its cores before the data of all its parents is there."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from actors.records import AttemptRow, EdgeRow, TransferRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation
from gridstage.results.arrays import Mask
from gridstage.results.tables import Table


def check(evidence: Evidence) -> Iterator[Violation]:
    """Check that each task waits for its edges, and that each edge's data leaves only from where it is."""
    arrivals: dict[tuple[str, str], list[TransferRow]] = defaultdict(list)
    reads: dict[tuple[str, str], list[TransferRow]] = defaultdict(list)
    carriers = evidence.transfers.rows_at(carry_edges(evidence.transfers).nonzero()[0])
    for transfer in carriers:
        if transfer.purpose == "edge" and transfer.status == "done":
            arrivals[transfer.file, transfer.destination].append(transfer)
        elif transfer.purpose == "read" and transfer.status in ("done", "paused"):
            reads[transfer.job, transfer.file].append(transfer)
    for edge in evidence.tables["edges"]:
        for attempt in evidence.tries.get(edge.child, ()):
            yield from _check_attempt(
                evidence, edge, attempt, arrivals[edge.file, attempt.site], reads[edge.child, edge.file]
            )
    for transfer in carriers:
        edge = evidence.edges.get(transfer.file)
        if edge is None or transfer.bytes > edge.bytes or (transfer.bytes < edge.bytes and transfer.status == "done"):
            yield Violation("precedence", transfer.start, (transfer.file,), f"no such edge has {transfer.bytes:,} B")
        elif transfer.purpose == "edge":
            there = _at_source(evidence, transfer, edge, arrivals[transfer.file, transfer.source])
            if not not_after(there, transfer.start):
                detail = f"it leaves {transfer.source} before it is there"
                yield Violation("precedence", transfer.start, (transfer.file,), detail)


def carry_edges(transfers: Table[TransferRow]) -> Mask:
    """Say for each transfer whether it brings an edge's file to a site, or from the site's gateway to a worker."""
    purposes = transfers.categories("purpose")
    return purposes.among("edge") | (purposes.among("read") & transfers.categories("from_element").among(None))


def _finishes_of(evidence: Evidence, task: str | None) -> list[AttemptRow]:
    return [each for each in evidence.tries.get(task or "", ()) if each.status in ("done", "discarded")]


def _check_attempt(
    evidence: Evidence, edge: EdgeRow, attempt: AttemptRow, arrivals: list[TransferRow], reads: list[TransferRow]
) -> Iterator[Violation]:
    """Check that the edge's data was at the site when the attempt took cores, and at its worker when it began."""
    if attempt.start is None and evidence.reserves:  # Its slot began, and it was sent back for lack of data.
        return
    made = [each.finish for each in _finishes_of(evidence, edge.parent) if each.site == attempt.site]
    made += [0.0] * (edge.parent is None and attempt.site == evidence.grid.services)
    there = min([*made, *(each.finish for each in arrivals)], default=inf)
    if not not_after(there, attempt.placed + tolerance(attempt.placed)):
        detail = f"it begins before the data is there, {'ever' if there == inf else f'at {there} s'}"
        yield Violation("precedence", attempt.placed, (edge.child, edge.file), detail)
    is_linked = evidence.grid.compute[attempt.element].has_worker_links and not evidence.is_format_1
    if not is_linked or not edge.bytes or attempt.start is None:
        return
    if not any(not_after(there, each.start) and not_after(each.finish, attempt.start) for each in reads):
        detail = "it begins before its worker has read the data"
        yield Violation("precedence", attempt.start, (edge.child, edge.file), detail)


def _at_source(evidence: Evidence, transfer: TransferRow, edge: EdgeRow, arrivals: list[TransferRow]) -> float:
    """Return when the edge's file was first where this transfer takes it from."""
    if transfer.from_element is not None:
        own = (each.finish for each in _finishes_of(evidence, edge.parent) if each.element == transfer.from_element)
        return min(own, default=inf)
    if transfer.source != evidence.grid.services:
        return inf
    return (
        0.0 if edge.parent is None else min((each.finish for each in arrivals if each.to_element is None), default=inf)
    )
