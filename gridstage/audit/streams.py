"""Rule `stream`: a job that streams has read its share of its inputs by its end, and no faster than it computed."""

from collections import defaultdict
from collections.abc import Iterator

from actors.records import AttemptRow, InputRow, TransferRow
from director import not_after
from gridstage.audit.data import is_master_as_found
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    if not any(evidence.tables["submissions"].column("stream")):
        return
    found = {(row.job, row.attempt, row.file): row for row in evidence.inputs}
    streams = defaultdict(list)
    for transfer in (each for each in evidence.transfers if each.purpose in ("stream", "read")):
        streams[transfer.job, transfer.to_element, transfer.file].append(transfer)
    for attempt in (each for each in evidence.finished.values() if evidence.demands[each.job].access == "stream"):
        job = evidence.demands[attempt.job]
        sizes = [round(file.size * job.read) for file in job.inputs]
        skipped = sum(sizes) * attempt.resumed
        pace = evidence.least_time(attempt) / max(sum(sizes) - skipped, 1)
        for file, size in zip(job.inputs, sizes, strict=True):
            needed, skipped = size - skipped, max(skipped - size, 0)
            row, who = found.get((attempt.job, attempt.attempt, file.name)), (attempt.job, file.name)
            parts = [each for each in streams[job.name, attempt.element, file.name] if _is_within(each, attempt)]
            if row is None or not is_master_as_found(evidence, attempt, row):
                yield Violation("stream", attempt.start, who, "inputs.csv does not say rightly how it was found")
            elif sum(each.bytes for each in parts) < needed - 1 and not _is_at_hand(evidence, attempt, row):
                yield Violation("stream", attempt.finish, who, f"it finishes without having read {needed:,.0f} B")
            # Parts are cut at whole bytes.
            for part in (
                each for each in parts if not not_after(each.start + (each.bytes - 2) * pace * (1 - 1e-6), each.finish)
            ):
                yield Violation("stream", part.finish, who, "it is read faster than the job computes")


def _is_within(transfer: TransferRow, attempt: AttemptRow) -> bool:
    return not_after(attempt.placed, transfer.start) and not_after(transfer.finish, attempt.finish)


def _is_at_hand(evidence: Evidence, attempt: AttemptRow, row: InputRow) -> bool:
    """Whether an element of the site had it during the attempt, with no link between that and the worker."""
    grid = evidence.grid
    if grid.compute[attempt.element].backbone or any(
        kind.bandwidth or kind.latency for _, _, kind in evidence.workers(attempt)[:1]
    ):
        return False
    elements = [
        each
        for each in grid.storage_at(attempt.site)
        if all(link.only == "back" for link in grid.storage[each].links(None))
    ]
    residences = [own for each in elements for own in evidence.residences.get((each, row.file), ())]
    return not set(elements).isdisjoint(grid.masters[row.file]) or any(
        not_after(each.stored, attempt.finish) and not_after(attempt.placed, each.evicted) for each in residences
    )
