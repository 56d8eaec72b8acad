"""Finds the side effects of an edit, so that the user can be warned before it is made."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from msgspec import Struct, structs

from gridstage.gui.editing.checking import Check
from gridstage.gui.editing.sketch import Sketch
from topologies import Scenario

_MOST_COMPARED = 2000
_MOST_NAMED = 5


def side_effects(before: Check, after: Check) -> list[str]:
    """Return a sentence for each thing that a renaming or a regrouping would change besides names."""
    if before.scenario is None:
        may_draw = any(word in repr(before.names.whole) for word in ("'distribution'", "'among'", "'random'"))
        return ["Random draws follow names. While there are errors, it cannot be said which will change."] * may_draw
    if after.scenario is None:
        return errors_left(before, after)
    old, new = before.scenario, after.scenario
    redrawn = [what for what, figures in _FIGURES.items() if figures(old) != figures(new)]
    is_renamed = old.grid.sites != new.grid.sites or _link_names(old) != _link_names(new)
    redrawn += _drawn_during_a_run(old) if is_renamed else ()
    return [f"Random draws follow names, so these will change: {'; '.join(redrawn)}."] * bool(redrawn)


def errors_left(before: Check, after: Check) -> list[str]:
    """Return a sentence for each of the first errors that a change brings to a valid draft.

    A site that it cuts off is not mentioned, since that is plain to see on the canvas.
    """
    faults = [fault for fault in after.faults if before.scenario and not fault.message.startswith("no route")]
    return [f"It leaves an error to mend: {after.describe(fault)}." for fault in faults[:3]]


def others_moved(before: Check, after: Check) -> list[str]:
    """Say what adding or removing one thing would move elsewhere, because it is placed by the order of the sites."""
    old, new = _neighbours(before.sketch), _neighbours(after.sketch)
    moves = [
        f"{site} to {' and '.join(sorted(gained))}"
        for site in before.sketch.names("site")
        if (gained := {each for each in new[site] - old[site] if each in before.sketch.nodes})
    ]
    if len(moves) > _MOST_NAMED:
        moves[_MOST_NAMED:] = [f"and {len(moves) - _MOST_NAMED:,} more"]
    said = [f"A generator would link sites anew: {', '.join(moves)}."] * bool(moves)
    if before.scenario and after.scenario and (host := after.scenario.grid.services) != before.scenario.grid.services:
        said.append(f"The grid's services would move from {before.scenario.grid.services} to {host}.")
    return said


def _neighbours(sketch: Sketch) -> defaultdict[str, set[str]]:
    neighbours = defaultdict(set)
    for one, other in (edge.ends for edge in sketch.edges):
        neighbours[one].add(other)
        neighbours[other].add(one)
    return neighbours


def _drawn_during_a_run(scenario: Scenario) -> Iterator[str]:
    """Yield the things that are drawn only while the scenario runs, and so cannot be compared beforehand."""
    if scenario.grid.topology.background is not None:
        yield "the background load of its links"
    if any(failure.time_to_failure is not None for failure in scenario.spec.failures):
        yield "the times of any recurring failures of it"


def _link_names(scenario: Scenario) -> set[str]:
    return {link.name for link in scenario.grid.topology.links}


def _hardware(scenario: Scenario) -> Any:
    grid = scenario.grid
    stores = [(each.capacity, each.link and each.link.bandwidth) for each in grid.storage.values()]
    return len(grid.sites), [each.groups for each in grid.compute.values()], stores


def _links(scenario: Scenario) -> Any:
    return sorted((link.bandwidth, link.latency, link.load or 0) for link in scenario.grid.topology.links)


def _places(scenario: Scenario) -> Any:
    """Return the shape of the network and of the hierarchy, with numbers in place of names that may have changed."""
    grid = scenario.grid
    number = {site: index for index, site in enumerate(grid.sites)}
    ends = [link.ends for link in grid.topology.links if link.ends]
    pairs = [sorted(number.setdefault(end, len(number)) for end in pair) for pair in ends]
    return sorted(pairs), [number.get(grid.parents.get(site, "")) for site in grid.sites]


def _files(scenario: Scenario) -> Any:
    grid = scenario.grid
    number = {address: index for index, address in enumerate(grid.storage)}
    first = [
        (file.size, [number.get(each) for each in grid.masters.get(name, ())]) for name, file in grid.files.items()
    ]
    return first, _nameless(list(scenario.workload.production[:_MOST_COMPARED]), {})


def _jobs(scenario: Scenario) -> Any:
    workload = scenario.workload
    jobs = islice(
        chain(workload.jobs, workload.tasks(), workload.triggered), 0, None, 1 + len(workload) // _MOST_COMPARED
    )
    return len(workload), _nameless(list(jobs), {})


def _nameless(value: Any, numbers: dict[str, int]) -> Any:
    """Put in place of each name the order in which it first appears. That is the same after a rename."""
    if isinstance(value, str):
        return numbers.setdefault(value, len(numbers))
    if isinstance(value, Struct):
        value = structs.astuple(value)
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [_nameless(each, numbers) for each in value]
    return value if isinstance(value, int | float) else None


_FIGURES: dict[str, Callable[[Scenario], Any]] = {
    "the hardware of sites": _hardware,
    "the bandwidth, latency or load of links": _links,
    "where sites join the network": _places,
    "the sizes or places of files": _files,
    "the jobs": _jobs,
}
