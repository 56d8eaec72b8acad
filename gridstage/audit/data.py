"""Rule `data`: no job computes on a file before it has it, and its output leaves after it finishes."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from actors.records import AttemptRow
from gridstage.audit.evidence import Evidence, Violation, offenders
from gridstage.results.arrays import Floats, Mask, Positions, not_after, positions_in, summable, take, tolerance
from gridstage.results.joins import Index, combined, firsts_of, running_sums


class Reads(NamedTuple):
    """These are the inputs of the jobs that are done, each with its rows in `requests`, `attempts` and `inputs`."""

    requests: Positions
    attempts: Positions
    inputs: Positions
    """It is -1 where the attempt that finished the job has no row for the file."""

    @classmethod
    def of(cls, evidence: Evidence, *, streamed: bool) -> "Reads":
        """Return the inputs of the jobs that stream theirs, or of all others."""
        requests, inputs, finished = evidence.tables["requests"], evidence.inputs, evidence.finished_attempts
        jobs = evidence.job_of(requests)
        rows = ((finished >= 0) & (evidence.is_stream == streamed))[jobs].nonzero()[0].astype(np.int32)
        found = of_finished_attempts(evidence).nonzero()[0]
        index = Index(evidence.with_file(evidence.job_of(inputs)[found], evidence.file_of(inputs)[found]), found)
        return cls(rows, finished[jobs[rows]], index.last(evidence.with_file(jobs, evidence.file_of(requests))[rows]))

    def where(self, mask: Mask) -> "Reads":
        return self if mask.all() else Reads(*(rows[mask] for rows in self))


def of_finished_attempts(evidence: Evidence) -> Mask:
    """Say for each row of `inputs` whether it belongs to the attempt that finished its job."""
    numbers = take(evidence.attempts.numbers("attempt"), evidence.finished_attempts[evidence.job_of(evidence.inputs)])
    verdicts: Mask = numbers == evidence.inputs.numbers("attempt")
    return verdicts


def check(evidence: Evidence) -> Iterator[Violation]:
    if evidence.inputs and not _are_asked_for_once(evidence):
        detail = "it has rows that are repeated, or for files that the job does not read"
        yield Violation("data", None, ("inputs.csv",), detail)
    if evidence.tables["requests"]:
        yield from _check_inputs(evidence)
    if any(evidence.submissions.values("output")):
        yield from _check_outputs(evidence)


def _are_asked_for_once(evidence: Evidence) -> bool:
    inputs, requests = evidence.inputs, evidence.tables["requests"]
    keys, asked = (evidence.with_file(evidence.job_of(each), evidence.file_of(each)) for each in (inputs, requests))
    numbers = inputs.categories("attempt")
    is_new = firsts_of(np.sort(combined(keys, numbers.codes, len(numbers.values))))
    return bool(is_new.all() and Index(asked).has(keys).all())


def _check_inputs(evidence: Evidence) -> Iterator[Violation]:
    """Check that each input reached its job in time, and that `inputs` says rightly how it was found."""
    reads = Reads.of(evidence, streamed=False)  # The rule `stream` has the others.
    times = np.full(len(reads.inputs), inf)
    times[reads.inputs >= 0] = _arrivals(evidence, reads.where(reads.inputs >= 0))
    for attempt, file in _named(evidence, reads.where(times == inf)):
        yield Violation("data", attempt.start, (attempt.job, file), f"the file never reaches it at {attempt.site}")
    latest = np.full(len(evidence.attempts), -inf)
    np.maximum.at(latest, reads.attempts, times)
    has_all = (latest < inf)[reads.attempts]
    # A job that has all its files when it starts is judged by the rule `speed`.
    is_early = has_all & (latest > evidence.attempts.numbers("start"))[reads.attempts]
    if is_early.any():
        yield from _check_pace(evidence, reads.where(is_early), times[is_early])
    reads = reads.where(has_all)
    for (row,) in offenders(evidence.inputs, ~_are_as_found(evidence, reads), rows=reads.inputs):
        yield Violation("data", row.time, (row.job, row.file), f"it was no {row.found} then")


def _named(evidence: Evidence, reads: Reads) -> Iterator[tuple[AttemptRow, str]]:
    files = evidence.tables["requests"].cells_at("file", reads.requests)
    return zip(evidence.attempts.rows_at(reads.attempts), files, strict=True)


def _residences(evidence: Evidence, reads: Reads, since: Floats) -> Positions:
    """Return the residence of each input's replica that lasted from then until the attempt's finish, or -1."""
    inputs = evidence.inputs
    keys = evidence.with_file(evidence.element_of(inputs)[reads.inputs], evidence.file_of(inputs)[reads.inputs])
    return evidence.residences.during(keys, since, evidence.attempts.numbers("finish")[reads.attempts])


def _arrivals(evidence: Evidence, reads: Reads) -> Floats:
    """Return when each job's worker first had the file. That is infinite if the records do not show that it did."""
    inputs, attempts, storage = evidence.inputs, evidence.attempts, evidence.grid.storage
    elements, sites = evidence.element_of(inputs)[reads.inputs], evidence.site_of(attempts)[reads.attempts]
    placed = attempts.numbers("placed")[reads.attempts]
    at_site = np.zeros_like(placed) if evidence.reserves else placed.copy()
    is_cached = (elements >= 0) & ~evidence.is_master(elements, evidence.file_of(inputs)[reads.inputs])
    asked = inputs.numbers("time")[reads.inputs[is_cached]]
    residences = _residences(evidence, reads.where(is_cached), asked)
    is_there = not_after(asked, take(evidence.residences.evicted, residences))
    stored = np.where(is_there, take(evidence.residences.stored, residences), inf)
    at_site[is_cached] = np.maximum(at_site[is_cached], stored)
    at_site[evidence.site_of(inputs)[reads.inputs] != sites] = inf
    at_site[(elements >= 0) & (take(evidence.element_sites, elements, -1) != sites)] = inf
    has_links = inputs.categories("element").mapped(
        lambda name: name is not None and any(link.only != "back" for link in storage[name].links(None)), bool
    )
    is_read = (elements >= 0) & (has_links[reads.inputs] | evidence.has_linked_worker[reads.attempts])
    for purpose, own in (("scratch", elements < 0), ("read", is_read)):
        if (own := own & (at_site < inf)).any():
            at_site[own] = _deliveries(evidence, reads.where(own), purpose, at_site[own])
    return np.maximum(at_site, placed)


def _deliveries(evidence: Evidence, reads: Reads, purpose: str, since: Floats) -> Floats:
    """Return when the transfers that began from then on had brought all of each file to its job's element."""
    transfers, files = evidence.transfers, evidence.file_of(evidence.inputs)[reads.inputs]
    keys = evidence.with_file(evidence.job_of(evidence.inputs)[reads.inputs], files)
    owners, parts = evidence.deliveries(purpose).pairs(keys)
    elements = evidence.element_of(evidence.attempts)[reads.attempts]
    counts = evidence.element_of(transfers, "to_element")[parts] == elements[owners]
    counts &= not_after(since[owners], transfers.numbers("start")[parts])
    owners, parts = owners[counts], parts[counts]
    order = np.lexsort((finish := transfers.numbers("finish")[parts], owners))
    owners, finish = owners[order], finish[order]
    is_whole = running_sums(transfers.wholes("bytes")[parts[order]], owners) >= evidence.sizes[files[owners]]
    times = np.full(len(keys), inf)
    np.minimum.at(times, owners[is_whole], finish[is_whole])
    return times


def _are_as_found(evidence: Evidence, reads: Reads) -> Mask:
    """Say whether each input's `found`, which gives the hit rates, agrees with where it was and who fetched it."""
    inputs, found = evidence.inputs, evidence.inputs.categories("found")
    times, asked = inputs.numbers("time")[reads.inputs], evidence.attempts.numbers("placed")[reads.attempts]
    if evidence.can_fail or not evidence.has_plain_data:
        # A file may then be looked for several times, and a master be passed over.
        return not_after(asked, times) & are_masters_as_found(evidence, reads)
    overheads = evidence.of_compute(lambda spec: spec.start_overhead)
    if evidence.pilots_placed is not None:
        overheads[~np.isnan(evidence.pilots_placed)] = 0
    asked += overheads[reads.attempts]
    elements, files = evidence.element_of(inputs)[reads.inputs], evidence.file_of(inputs)[reads.inputs]
    is_master, is_miss, is_hit = (found.among(how)[reads.inputs] for how in ("master", "miss", "hit"))
    is_local = is_master | evidence.has_master_at(evidence.site_of(inputs)[reads.inputs], files)
    keys = evidence.with_file(evidence.job_of(inputs)[reads.inputs], files)
    is_fetched = evidence.deliveries("replica", "scratch").has(keys)
    is_right = np.where(is_fetched | is_miss | (elements < 0), is_fetched & is_miss, True)
    is_hit &= is_right
    stored = take(evidence.residences.stored, _residences(evidence, reads.where(is_hit), asked[is_hit]))
    is_right[is_hit] = not_after(stored, asked[is_hit])
    is_right = np.where(is_local, is_master & evidence.is_master(elements, files), is_right)
    verdicts: Mask = is_right & not_after(times, asked) & not_after(asked, times)
    return verdicts


def are_masters_as_found(evidence: Evidence, reads: Reads) -> Mask:
    """Say whether each input is said to be a master if and only if it was one. A protected copy may count as one."""
    inputs = evidence.inputs
    is_said = inputs.categories("found").among("master")[reads.inputs]
    is_master = evidence.is_master(evidence.element_of(inputs)[reads.inputs], evidence.file_of(inputs)[reads.inputs])
    verdicts: Mask = is_said == is_master
    if (is_copy := is_said & ~is_master).any():
        times = inputs.numbers("time")[reads.inputs[is_copy]]
        verdicts[is_copy] = evidence.residences.are_protected(_residences(evidence, reads.where(is_copy), times), times)
    return verdicts


def _check_pace(evidence: Evidence, reads: Reads, times: Floats) -> Iterator[Violation]:
    """Check the jobs that started before all their files had arrived, which those did at these times."""
    files, requests, attempts = evidence.tables["files"], evidence.tables["requests"], evidence.attempts
    weights = summable(take(files.wholes("bytes"), requests.rows_in(files, "file")[reads.requests], 0))
    weights[np.bincount(reads.attempts, weights != 0)[reads.attempts] == 0] = 1  # Files that are all empty count alike.
    order = np.lexsort((weights.astype(float), times, reads.attempts))
    reads, times, weights = Reads(*(rows[order] for rows in reads)), times[order], weights[order]
    before = running_sums(weights, reads.attempts) - weights
    is_last = firsts_of(reads.attempts[::-1])[::-1]
    is_needed = is_last if evidence.grid.rules.start == "all-inputs" else (before == 0) & (weights != 0)
    is_early = is_needed & ~not_after(times, attempts.numbers("start")[reads.attempts])
    for (attempt, file), time in zip(_named(evidence, reads.where(is_early)), times[is_early].tolist(), strict=True):
        yield Violation("data", attempt.start, (attempt.job, file), f"it starts before the file is there, at {time} s")
    # The share of each file and of those after it can only be computed once that file is there.
    totals, finish = (before + weights)[is_last][is_last.cumsum() - is_last], attempts.numbers("finish")[reads.attempts]
    needed = evidence.least_times[reads.attempts] * ((totals - before) / totals).astype(float)
    is_hasty = ~not_after(times + needed, finish + 8 * tolerance(finish))
    is_hasty &= ~np.isin(reads.attempts, reads.attempts[is_early])
    is_hasty[is_hasty] = firsts_of(reads.attempts[is_hasty])
    for (attempt, file), time in zip(_named(evidence, reads.where(is_hasty)), times[is_hasty].tolist(), strict=True):
        detail = f"it finishes too soon after the file is there, at {time} s"
        yield Violation("data", attempt.finish, (attempt.job, file), detail)


def _check_outputs(evidence: Evidence) -> Iterator[Violation]:
    """Check that no job is returned before its whole output has reached its user's site."""
    grid, jobs, transfers = evidence.grid, evidence.jobs, evidence.transfers
    sizes = evidence.submissions.wholes("output")[evidence.job_of(jobs)]
    is_output = np.fromiter((file == f"{job}.out" for file, job in transfers.zipped("file", "job")), bool)
    is_output &= transfers.categories("purpose").among("output") & transfers.categories("status").among(
        "done", "paused"
    )
    rows, parts = Index(evidence.job_of(transfers)[is_output], is_output.nonzero()[0]).pairs(evidence.job_of(jobs))
    users = jobs.categories("user")
    homes = [grid.services if user is None else grid.users[user] for user in users.values]
    is_right = evidence.site_of(transfers, "destination")[parts] == positions_in(grid.sites, homes)[users.codes[rows]]
    is_right &= transfers.wholes("bytes")[parts] == sizes[rows]
    is_right &= transfers.numbers("finish")[parts] <= jobs.numbers("returned")[rows]
    is_missing = jobs.categories("status").among("done") & (sizes != 0)
    is_missing[rows[is_right]] = False
    for row, user in offenders(jobs, is_missing, users.codes):
        yield Violation("data", row.returned, (row.job,), f"it is returned before its output has reached {homes[user]}")
