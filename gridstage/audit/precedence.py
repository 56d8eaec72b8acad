"""Rule `precedence`: no task takes its cores before the data of all its parents is there."""

from collections.abc import Iterator
from math import inf

from actors.records import AttemptRow, TransferRow
from director import not_after, tolerance
from gridstage.audit.evidence import Evidence, Violation


def check(evidence: Evidence) -> Iterator[Violation]:
    edges: dict[tuple[str, str], tuple[str | None, int]] = {}
    for workflow in evidence.grid.workflows:
        for edge in workflow.edges:
            parent = None if edge.parent is None else workflow.tasks[edge.parent].name
            edges[workflow.tasks[edge.child].name, workflow.name_of(edge)] = parent, edge.size
    for (child, name), (parent, _) in edges.items():
        for attempt in evidence.tries.get(child, ()):
            if not not_after(
                there := _present(evidence, attempt, name, parent), attempt.placed + tolerance(attempt.placed)
            ):
                when = "ever" if there == inf else f"at {there} s"
                yield Violation(
                    "precedence", attempt.placed, (child, name), f"it begins before the data is there, {when}"
                )
    for transfer in (each for each in evidence.transfers if each.purpose == "edge"):
        parent, size = edges.get((transfer.job, transfer.file), (None, -1))
        if transfer.bytes > size or (transfer.bytes < size and transfer.status == "done"):
            yield Violation("precedence", transfer.start, (transfer.file,), f"no such edge has {transfer.bytes:,} B")
        elif not not_after(_at_source(evidence, transfer, parent), transfer.start):
            yield Violation(
                "precedence", transfer.start, (transfer.file,), f"it leaves {transfer.source} before it is there"
            )


def _finishes(evidence: Evidence, task: str | None) -> list[AttemptRow]:
    return [each for each in evidence.tries.get(task or "", ()) if each.status in ("done", "discarded")]


def _present(evidence: Evidence, attempt: AttemptRow, name: str, parent: str | None) -> float:
    if parent is None and attempt.site == evidence.grid.services:
        return 0.0
    made = [each.finish for each in _finishes(evidence, parent) if each.site == attempt.site]
    sent = evidence.deliveries.get((attempt.job, name, "edge"), ())
    return min([*made, *(each.finish for each in sent if each.to_element == attempt.element)], default=inf)


def _at_source(evidence: Evidence, transfer: TransferRow, parent: str | None) -> float:
    if transfer.from_element is not None:
        return min(
            (each.finish for each in _finishes(evidence, parent) if each.element == transfer.from_element), default=inf
        )
    if transfer.source != evidence.grid.services:
        return inf
    relayed = evidence.deliveries.get((transfer.job, transfer.file, "edge"), ())
    return 0.0 if parent is None else min((each.finish for each in relayed if each.to_element is None), default=inf)
