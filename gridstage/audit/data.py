"""Rule `data`: no job computes on a file before it has it, and its output leaves after it finishes."""

from collections.abc import Iterator
from math import inf

from actors.records import AttemptRow, InputRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    found = {(row.job, row.attempt, row.file): row for row in evidence.inputs}
    if len(found) != len(evidence.inputs) or not set(evidence.tables["requests"]).issuperset(
        evidence.tables["inputs"].zipped("job", "file")
    ):
        yield Violation(
            "data", None, ("inputs.csv",), "it has rows that are repeated, or for files that the job does not read"
        )
    for name, attempt in evidence.finished.items() if evidence.tables["requests"] else ():
        job = evidence.demands[name]
        if not job.inputs or job.access == "stream":  # the rule `stream` has those
            continue
        rows, arrivals = [], []
        for file in job.inputs:
            row = found.get((name, attempt.attempt, file.name))
            if row is None or (time := _present(evidence, attempt, row)) == inf:
                yield Violation(
                    "data", attempt.start, (name, file.name), f"the file never reaches it at {attempt.site}"
                )
            else:
                rows.append(row)
                arrivals.append((time, file.size, file.name))
        if len(rows) == len(job.inputs):
            # What has all its files when it starts is judged by the rule `speed`.
            if max(arrivals)[0] > (attempt.start or 0.0):
                yield from _check_pace(evidence, attempt, arrivals)
            for row in rows:
                if not _is_as_found(evidence, attempt, row):
                    yield Violation("data", row.time, (row.job, row.file), f"it was no {row.found} then")
    yield from _check_outputs(evidence)


def _present(evidence: Evidence, attempt: AttemptRow, row: InputRow) -> float:
    """When the job's worker first had the file; infinite if the records do not show that it did."""
    if row.site != attempt.site:
        return inf
    at_site = 0.0 if evidence.reserves else attempt.placed
    if row.element is not None:
        storage = evidence.grid.storage[row.element]
        if storage.site != attempt.site:
            return inf
        if row.element not in evidence.grid.masters[row.file]:
            residence = evidence.residence_during(row.element, row.file, row.time, attempt.finish)
            if residence is None or not not_after(row.time, residence.evicted):
                return inf
            at_site = max(at_site, residence.stored)
        if row.element not in evidence.linked and attempt.element not in evidence.linked:
            return at_site if at_site > attempt.placed else attempt.placed
        linked = any(kind.bandwidth or kind.latency for _, _, kind in evidence.workers(attempt)[:1])
        if not (
            any(link.only != "back" for link in storage.links(None))
            or evidence.grid.compute[attempt.element].backbone
            or linked
        ):
            return max(at_site, attempt.placed)
    sent = evidence.deliveries.get((row.job, row.file, "scratch" if row.element is None else "read"), [])
    parts = [each for each in sent if each.to_element == attempt.element and not_after(at_site, each.start)]
    if not parts or sum(each.bytes for each in parts) < evidence.sizes[row.file]:
        return inf
    arrived = 0
    for part in sorted(parts, key=lambda each: each.finish):
        arrived += part.bytes
        if arrived >= evidence.sizes[row.file]:
            break
    return max(attempt.placed, part.finish)


def _is_as_found(evidence: Evidence, attempt: AttemptRow, row: InputRow) -> bool:
    """Hit rates come from `found`, so it must agree with where the file was and who had it fetched."""
    grid = evidence.grid
    if evidence.can_fail or not evidence.has_plain_data:
        # A file may then be looked for several times, and a master be passed over.
        return not_after(attempt.placed, row.time) and is_master_as_found(evidence, attempt, row)
    overhead = grid.compute[attempt.element].start_overhead
    asked = attempt.placed + overhead if overhead and not evidence.holding.pilot_of(attempt) else attempt.placed
    if row.time != asked and not (not_after(row.time, asked) and not_after(asked, row.time)):
        return False
    if row.found == "master" or row.site in [grid.storage[each].site for each in grid.masters[row.file]]:
        return row.found == "master" and row.element in grid.masters[row.file]
    sent = evidence.deliveries
    fetched = (row.job, row.file, "replica") in sent or (row.job, row.file, "scratch") in sent
    if fetched or row.found == "miss" or row.element is None:
        return fetched and row.found == "miss"
    residence = evidence.residence_during(row.element, row.file, asked, attempt.finish)
    return row.found == "joined" or (residence is not None and not_after(residence.stored, asked))


def is_master_as_found(evidence: Evidence, attempt: AttemptRow, row: InputRow) -> bool:
    """A protected copy may count as a master too."""
    if row.element in evidence.grid.masters[row.file] or row.found != "master":
        return (row.found == "master") == (row.element in evidence.grid.masters[row.file])
    residence = evidence.residence_during(row.element or "", row.file, row.time, attempt.finish)
    return residence is not None and residence.is_protected_between(row.time, row.time)


def _check_pace(evidence: Evidence, attempt: AttemptRow, files: list[tuple[float, int, str]]) -> Iterator[Violation]:
    are_empty = not any(size for _, size, _ in files)
    arrivals = sorted((time, 1 if are_empty else size, name) for time, size, name in files)
    if evidence.grid.rules.start == "all-inputs":
        time, _, name = arrivals[-1]
    else:
        time, _, name = next(arrival for arrival in arrivals if arrival[1])
    if not not_after(time, attempt.start or 0.0):
        yield Violation("data", attempt.start, (attempt.job, name), f"it starts before the file is there, at {time} s")
        return
    # The share of each file and of those after it can only be computed once that file is there.
    needed, total = evidence.least_time(attempt), sum(weight for _, weight, _ in arrivals)
    left = total
    for time, weight, name in arrivals:
        if not not_after(time + needed * (left / total), attempt.finish + 8 * tolerance(attempt.finish)):
            detail = f"it finishes too soon after the file is there, at {time} s"
            yield Violation("data", attempt.finish, (attempt.job, name), detail)
            return
        left -= weight


def _check_outputs(evidence: Evidence) -> Iterator[Violation]:
    for row in evidence.jobs if any(evidence.tables["submissions"].values("output")) else ():
        if row.status == "done" and (size := evidence.demands[row.job].output):
            home = evidence.grid.services if row.user is None else evidence.grid.users.get(row.user)
            outputs = evidence.deliveries.get((row.job, f"{row.job}.out", "output"), [])
            if not any(
                (each.bytes, each.destination) == (size, home) and each.finish <= row.returned for each in outputs
            ):
                yield Violation(
                    "data", row.returned, (row.job,), f"it is returned before its output has reached {home}"
                )
