"""Rule `stream`: a job that streams has read its share of its inputs by its end, and no faster than it computed."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from actors.records import AttemptRow, TransferRow
from director import not_after
from gridstage.audit.data import Reads, are_masters_as_found
from gridstage.audit.evidence import Evidence, Violation
from gridstage.results import arrays
from gridstage.results.arrays import Mask
from gridstage.results.joins import Index


def check(evidence: Evidence) -> Iterator[Violation]:
    """Check that each job which streams has read its share of every input, and no faster than it computed."""
    if not evidence.is_stream.any():
        return
    reads = Reads.of(evidence, streamed=True)
    is_found, is_at_hand = np.zeros((2, len(reads.inputs)), bool)
    known = reads.where(has_row := reads.inputs >= 0)
    is_found[has_row], is_at_hand[has_row] = are_masters_as_found(evidence, known), _are_at_hand(evidence, known)
    by_attempt = defaultdict(list)
    for row, *verdicts in zip(reads.attempts.tolist(), is_found.tolist(), is_at_hand.tolist(), strict=True):
        by_attempt[row].append(verdicts)
    streams = defaultdict(list)
    for transfer in (each for each in evidence.transfers if each.purpose in ("stream", "read")):
        streams[transfer.job, transfer.to_element, transfer.file].append(transfer)
    for number, attempt in zip(by_attempt, evidence.attempts.rows_at(np.array(list(by_attempt), int)), strict=True):
        job = evidence.demands[attempt.job]
        sizes = [round(file.size * job.read) for file in job.inputs]
        skipped = sum(sizes) * attempt.resumed
        pace = float(evidence.least_times[number]) / max(sum(sizes) - skipped, 1)
        for file, size, (is_as_found, is_local) in zip(job.inputs, sizes, by_attempt[number], strict=True):
            needed, skipped = size - skipped, max(skipped - size, 0)
            who = attempt.job, file.name
            parts = [each for each in streams[job.name, attempt.element, file.name] if _is_within(each, attempt)]
            if not is_as_found:
                yield Violation("stream", attempt.start, who, "inputs.csv does not say rightly how it was found")
            elif sum(each.bytes for each in parts) < needed - 1 and not is_local:
                yield Violation("stream", attempt.finish, who, f"it finishes without having read {needed:,.0f} B")
            # Parts are cut at whole bytes.
            for part in (
                each for each in parts if not not_after(each.start + (each.bytes - 2) * pace * (1 - 1e-6), each.finish)
            ):
                yield Violation("stream", part.finish, who, "it is read faster than the job computes")


def _is_within(transfer: TransferRow, attempt: AttemptRow) -> bool:
    return not_after(attempt.placed, transfer.start) and not_after(transfer.finish, attempt.finish)


def _are_at_hand(evidence: Evidence, reads: Reads) -> Mask:
    """Say for each input whether an element of the site had it during the attempt, with no link to the worker."""
    attempts, residences, storage = evidence.attempts, evidence.residences, evidence.grid.storage.values()
    unlinked = np.array([all(link.only == "back" for link in each.links(None)) for each in storage], bool).nonzero()[0]
    sites = evidence.site_of(attempts)[reads.attempts]
    owners, elements = Index(evidence.element_sites[unlinked], unlinked).pairs(sites)
    files = evidence.file_of(evidence.inputs)[reads.inputs[owners]]
    verdicts = np.zeros(len(sites), bool)
    verdicts[owners[evidence.is_master(elements, files)]] = True
    which, own = residences.all_of(evidence.with_file(elements, files))
    placed, finish = (attempts.numbers(name)[reads.attempts[owners[which]]] for name in ("placed", "finish"))
    is_held = arrays.not_after(residences.stored[own], finish) & arrays.not_after(placed, residences.evicted[own])
    verdicts[owners[which[is_held]]] = True
    verdicts &= ~evidence.has_linked_worker[reads.attempts]
    return verdicts
