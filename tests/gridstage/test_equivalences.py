"""What must hold on any grid. For a long soak: pytest tests/gridstage/test_equivalences.py --soak 5000"""

from copy import deepcopy
from math import inf, isclose

import pytest
from hypothesis import given
from random_grids import legal, scenarios, with_short_times, without_unused_defaults

import gridstage
import topologies
from gridstage.analysis.outages import Downtime

TROUBLES = ("failures", "detection", "recovery", "give_up")
OF_A_TASK = ("length", "runtime", "estimate", "cores", "memory", "inputs", "output")


def nearly(cell):
    return pytest.approx(cell, abs=1e-8) if isinstance(cell, float) else cell


def without_failures(scenario):
    return {key: deepcopy(value) for key, value in scenario.items() if key not in TROUBLES}


def without_workflows(scenario):
    scenario["workload"]["workflows"] = {}
    scenario["policies"] = {
        key: value for key, value in scenario["policies"].items() if key not in ("planner", "handoff")
    }
    return scenario


@given(scenarios())
def test_watching_changes_nothing(scenario):
    plain = with_short_times(without_failures(scenario))
    method = scenario.get("detection", {}).get("method", "poll")
    # The timeout must cover the longest round trip, and phi-accrual must expect gaps as uneven as that.
    watched = {**plain, "detection": {"method": method, "timeout": 40, "period": 300}}
    unwatched, watched = gridstage.run(plain), gridstage.run(watched)
    for table in ("jobs", "transfers", "replicas"):
        for one, other in zip(unwatched.tables[table], watched.tables[table], strict=False):
            # Times within a nanosecond are one instant, which a poll can carry to the later of the two.
            assert tuple(one) == tuple(map(nearly, other)), (one, other)
        assert len(unwatched.tables[table]) == len(watched.tables[table]), table


@given(scenarios(with_data=False))
def test_a_one_task_workflow_ends_as_the_job_does(scenario):
    """All services stand at one site, or the two would differ by the latencies between them."""
    scenario = without_workflows(without_failures(scenario))
    for site in scenario["sites"].values():
        site["actors"] = {name: own for name, own in site["actors"].items() if "Element" in str(own["type"])}
    job = next(iter(scenario["workload"]["jobs"].values()))
    site, actors = next((name, site["actors"]) for name, site in scenario["sites"].items() if "ce" in site["actors"])
    actors.pop("ce2", None)
    del actors["ce"].get("groups", [])[1:]  # A planner weighs the kinds of worker, where a queue takes the fastest.
    actors["ce"] = without_unused_defaults(actors["ce"])
    task = {key: job[key] for key in OF_A_TASK if key in job} | {"site": site}
    if "data_scheduler" in scenario["policies"]:
        # Schedulers take different times to agree on a booking with data.
        scenario["services"], scenario["policies"]["data_scheduler"] = site, "min-delay-fpf"
        scenario["policies"].pop("broker", None)
        task["inputs"] = []
    drawn = next(iter(topologies.load({**scenario, "workload": {"jobs": {"t": task}}}).workload.jobs))
    task |= {
        key: getattr(drawn, key) for key in ("runtime", "estimate", "cores") if key in task and getattr(drawn, key)
    }
    task |= {"length": f"{drawn.length} flop"} if "length" in task else {}
    task |= {"output": f"{drawn.output} B", "inputs": [file.name for file in drawn.inputs]}
    (plain,) = gridstage.run({**scenario, "workload": {"jobs": {"t": task}}}).jobs
    (within,) = gridstage.run({**scenario, "workload": {"workflows": {"w": {"tasks": {"t": task}}}}}).jobs
    assert (plain.status, plain.site, plain.attempts) == (within.status, within.site, within.attempts), (plain, within)
    if plain.status == "done":
        # A booker leaves time for the farthest site's answer, which a site's own scheduler need not wait for.
        delay = within.start - plain.start if "data_scheduler" in scenario["policies"] else 0.0
        for column in ("start", "finish", "returned"):
            assert isclose(getattr(plain, column) + delay, getattr(within, column), abs_tol=1e-6), (plain, within)


@given(scenarios())
def test_no_token_crosses_a_cut(scenario):
    """Each token that arrives from another site set out while a way led from there."""
    scenario = topologies.load(scenario)
    grid, director, departures, arrivals = scenario.grid, topologies.build(scenario), {}, []
    director.trace_sending = lambda event: departures.update({(event.sender, event.receiver, id(event.token)): event})
    director.trace = lambda event: arrivals.append(departures.get((event.sender, event.receiver, id(event.token))))
    director.run()
    downtime = Downtime(grid, gridstage.Results.of(scenario, director).failures)

    def is_down(name, time):
        outage = downtime.during(name, time, time)
        return outage is not None and outage[0] < time < outage[1]

    for time, sender, receiver, token in filter(None, arrivals):
        source, destination = grid.site_of(sender or ""), grid.site_of(receiver)
        if source and destination and source != destination and time < inf:
            # A token that is sent to several at once, or again, is known here by its last departure only.
            def is_up(hop, time=time):
                ends, parts = hop.link.ends, hop.link.names
                return not any(is_down(end, time) for end in ends) and not all(is_down(part, time) for part in parts)

            assert grid.topology.detours(destination, is_up)(source) is not None, (time, sender, receiver, token)


@given(scenarios(with_data=False))
def test_a_cache_adds_no_traffic_for_files_read_once(scenario):
    scenario = without_workflows(without_failures(scenario))
    scenario["policies"] |= {"replication": "none"} | (
        {"prefetch": "ahead"} if "ahead" in legal(scenario["model"]).get("prefetch", ()) else {}
    )
    sites = [name for name, site in scenario["sites"].items() if "ce" in site["actors"]]
    for site in scenario["sites"].values():
        site["actors"].pop("meddler", None)  # Its copies of jobs would read the files again.
    for actor in scenario["sites"][sites[0]]["actors"].values():
        actor.pop("max_walltime", None)  # A job that is killed stops the transfers to its worker, but none to a cache.
    jobs, files = {}, {}
    for number, (name, file) in enumerate(scenario["files"].items()):
        files[name] = {**file, "count": 6}
        jobs[name] = {"count": 6, "interval": number, "runtime": 20, "site": sites[0]}
        jobs[name]["inputs"] = {"among": name, "popularity": "in-turn"}
    scenario |= {"files": files, "workload": {"jobs": jobs}}
    moved = [gridstage.run(scenario, overrides={"policies.cache": on}).summary["bytes_moved"] for on in (True, False)]
    assert moved[0] <= moved[1], moved
