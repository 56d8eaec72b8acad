"""Rules `existence` and `protection`: a file is read only while it exists, and keeps the copies that it must."""

from collections import Counter
from collections.abc import Iterator
from math import inf

from director import not_after
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    if not evidence.has_plain_data:
        yield from _check_existence(evidence)
        yield from _check_protection(evidence)


def _check_existence(evidence: Evidence) -> Iterator[Violation]:
    """Check that no file is written before its job has finished, or used before it exists or after its deletion."""
    born: dict[str, float] = {}
    makers = dict(evidence.tables["outputs"].zipped("file", "job"))
    for row in (each for each in evidence.tables["files"] if each.event in ("master", "written")):
        born[row.file] = min(row.time, born.get(row.file, inf))
        ends = (each.finish for each in evidence.tries.get(row.job or "", ()) if each.status in ("done", "discarded"))
        if row.job != makers.get(row.file) or (row.job is not None and not not_after(min(ends, default=inf), row.time)):
            yield Violation(
                "existence", row.time, (row.file,), "it is written before the job that makes it has finished"
            )
    for attempt in evidence.attempts:
        for file in evidence.demands[attempt.job].inputs:
            if not not_after(born.get(file.name, inf), attempt.arrived):
                yield Violation(
                    "existence", attempt.arrived, (attempt.job, file.name), "it is sent before its input exists"
                )
    deleted = {row.file: row.time for row in evidence.tables["files"] if row.event == "deleted"}
    # The order to delete travels like any token, and a booking keeps its files.
    longest_way = sum(link.latency for link in evidence.grid.topology.links)
    for attempt in evidence.finished.values() if not (evidence.can_fail or evidence.reserves) else ():
        for file in evidence.demands[attempt.job].inputs:
            if not not_after(attempt.placed, deleted.get(file.name, inf) + longest_way):
                yield Violation("existence", attempt.placed, (attempt.job, file.name), "its input has been deleted")
    unwritten = {file for file, event in evidence.tables["files"].zipped("file", "event") if event == "unwritten"}
    for file, job in makers.items():
        if job in evidence.finished and file not in born and file not in unwritten:
            yield Violation("existence", evidence.finished[job].finish, (job, file), "it is done without its output")


def _check_protection(evidence: Evidence) -> Iterator[Violation]:
    """Check that no protected or last copy is evicted, and that no copy is deleted before its file's lifetime ends."""
    deleted = {row.file: row.time for row in evidence.tables["files"] if row.event == "deleted"}
    copies, protected, bereft = Counter[str](), set[tuple[str, str]](), set[str]()
    for time, event, file, element, _ in evidence.replicas:
        who, is_deleted = (element, file), not_after(deleted.get(file, inf), time)
        copies[file] += (event == "stored") - (event in ("evicted", "lost", "deleted"))
        if event == "evicted" and who in protected:
            yield Violation("protection", time, who, "a protected copy is evicted")
        elif event == "evicted" and not (copies[file] or evidence.grid.masters[file] or is_deleted or file in bereft):
            yield Violation("protection", time, who, "the last copy is evicted")
        elif event == "deleted" and not is_deleted:
            yield Violation("protection", time, who, "it is deleted before the end of its lifetime")
        if event == "lost" and who in protected:  # until the loss is known, nothing protects the other copies
            bereft.add(file)
        elif event == "protected":
            bereft.discard(file)
        (protected.add if event == "protected" else protected.discard)(who)
