"""Tells of the failures around a job, as the records show them."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import Any

from gridstage.analysis.outages import Downtime, first_noticed
from gridstage.explaining.moments import Moment, Stage, in_seconds
from gridstage.explaining.work import transfers_for
from gridstage.results.formatting import counted, readable
from gridstage.results.run import RunData
from tokens import Job


def trouble_moments(results: RunData, row: Any, job: Job) -> Iterator[Moment]:
    """Yield the job's losses, and the outages of whatever it depended on at the time, with their detection.

    `row` is its row of the table `jobs`. Nothing is said of what caused what.
    """
    grid = results.grid
    downtime = Downtime(grid, results.failures)
    noticed = first_noticed(downtime, results.detections)
    outages = defaultdict(list)
    for outage in results.failures:
        outages[outage.target].append(outage)
    for loss in (loss for loss in results.losses if loss.job == job.name):
        yield Moment(loss.time, Stage.LOSS, f"Attempt {loss.attempt} was taken as lost: {readable(loss.reason)}.")
        suspicions = [each for each in results.detections if each.target == loss.element and each.time <= loss.time]
        if (
            suspicions
            and (last := suspicions[-1]).event == "suspected"
            and not downtime.during(last.target, last.since, last.time)
        ):
            yield Moment(
                last.time, Stage.DETECTION, f"{last.watcher} suspected {last.target}, which was up but unheard."
            )
    for target, since, until in _dependencies(results, row, job, downtime) if outages else ():
        element = grid.compute.get(target) or grid.storage.get(target)
        for outage in [*outages[target], *(outages[element.site] if element else ())]:
            end = inf if outage.finish is None else outage.finish
            if outage.start > until or end <= since:
                continue
            what = outage.target if element else f"The link {target}"
            what = f"The site {outage.target}" if outage.target in grid.sites else what
            what = f"{counted(len(outage.workers.split()), 'worker')} of {what}" if outage.workers else what
            yield Moment(
                outage.start,
                Stage.OUTAGE,
                f"{what} went down {'for good' if end == inf else f'until {in_seconds(end)}'}.",
            )
            down = downtime.during(target, outage.start, outage.start)
            if down and (first := noticed.get((target, down[0]))) and first.time <= row.returned:
                how = f"suspect {target}" if first.event == "suspected" else f"miss a job at {target}"
                delay = in_seconds(first.time - down[0])
                yield Moment(
                    first.time, Stage.DETECTION, f"{first.watcher} was the first to {how}, {delay} after it went down."
                )


def _dependencies(results: RunData, row: Any, job: Job, downtime: Downtime) -> Iterator[tuple[str, float, float]]:
    """Yield each element, site or link that the job depended on, with the times from and until which it did."""
    grid = results.grid
    attempts = [each for each in results.attempts if each.job == job.name]
    since = row.submit
    for loss in (loss for loss in results.losses if loss.job == job.name):
        if loss.element in grid.compute:
            yield loss.element, since, loss.time
            there = grid.compute[loss.element].site
            for site in dict.fromkeys([grid.services, grid.home_of(job)]):
                for hop in grid.topology.between(site, there).hops:
                    yield from ((name, since, loss.time) for name in hop.link.names)
        since = loss.time
    yield from ((each.element, each.arrived, each.finish) for each in attempts)
    for file in job.inputs:
        yield from ((master, row.submit, row.finish or row.returned) for master in grid.masters.get(file.name, ()))
    for transfer in (each for each in transfers_for(results, job.name) if each.status == "aborted"):
        ends = (transfer.from_element or transfer.source, transfer.to_element or transfer.destination)
        links = [name for hop in results.routes if hop.route == transfer.route for name in grid.link(hop.link).names]
        yield from ((end, transfer.start, transfer.finish) for end in ends)
        yield from ((name, transfer.start, transfer.finish) for name in links)
    # Of the elements that it might have gone to, outages matter if they left it none.
    options = [element.address for element, _ in grid.fitting.able(job)]
    until = max((each.arrived for each in attempts), default=row.returned) if row.status == "done" else row.returned
    instants = [row.submit, *(each.start for each in results.failures if row.submit < each.start <= until)]
    for time in instants:
        if all(downtime.during(option, time, time) for option in options):
            yield from ((option, time, time) for option in options)
    if row.status != "done" and not attempts:
        yield from ((option, row.submit, row.returned) for option in options)
