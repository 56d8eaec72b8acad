"""Real files, against counts that were made independently."""

import json
import re

import pytest
from grids import ce, link, refusal, run, samples, site

import topologies


def facts(*folders):
    known = json.loads((samples() / "facts.json").read_text())
    found = [(samples() / name, fact) for name, fact in known.items() if name.partition("/")[0] in folders]
    assert found
    return found


def test_traces_load_whole_and_run_to_their_recorded_core_seconds():
    for path, fact in facts("swf"):
        sites = {"a": site(ce=ce(workers=20, cores=256))}
        scenario = topologies.load({"sites": sites, "workload": {"trace": {"file": str(path)}}})
        jobs = list(scenario.workload.jobs)
        assert len(jobs) == fact["usable_records"], path
        assert sum(job.runtime * job.cores for job in jobs) == pytest.approx(fact["sum_runtime_x_procs"], rel=1e-12)
        if len(jobs) < 20_000:  # the long ones are for the benchmark
            assert run(scenario).summary["core_seconds"] == pytest.approx(fact["sum_runtime_x_procs"], rel=1e-12)


def test_networks_load_with_every_node_and_edge():
    for path, fact in facts("graphml", "gml"):
        scenario = {"sites": {"a": {}}, "network": {"file": str(path)}}
        if fact["links_without_speed"]:
            assert f"{fact['links_without_speed']} of the {fact['links']} links" in refusal(scenario)
        counts = topologies.load(scenario, overrides={"network.default_bandwidth": "1 Gb/s"}).counts()
        assert (counts["routers"], counts["links"]) == (fact["nodes"], fact["links"]), path


def test_a_disconnected_graph_matters_only_if_it_parts_two_sites():
    network = {"file": str(samples() / "graphml/Geant2011.graphml"), "default_bandwidth": "1 Gb/s"}
    near = {"sites": {"a": {}, "b": {}}, "network": {**network, "links": [link("a", "NO"), link("b", "UK")]}}
    assert topologies.load(near).grid.topology.between("a", "b").latency > 0
    assert "no route" in refusal(
        {"sites": {"s": {"count": 40}}, "network": {**network, "attach": {"bandwidth": "1 Gb/s"}}}
    )


def test_platforms_load_with_every_host_and_run_jobs():
    for path, fact in facts("simgrid"):
        sites = list(topologies.load({"platform": str(path)}).grid.sites)
        job = {"count": 60, "length": "1 Gflop", "inputs": {"among": "f"}, "output": "1 MB", "site": {"among": sites}}
        files = {"f": {"count": 9, "size": "10 MB", "at": {"among": sites}}}
        results = run({"platform": str(path), "files": files, "workload": {"jobs": {"j": job}}})
        counts = results.scenario.counts()
        assert (counts["workers"], counts["cores"], counts["links"]) == (fact["hosts"], fact["cores"], fact["links"]), (
            path
        )
        assert (results.summary["jobs_done"], results.audit().violations) == (60, ())


def test_workflows_load_whole_and_take_their_critical_path_on_one_site():
    for path, fact in facts("dax", "wfformat"):
        extra, is_inferred = fact["extra"], not fact["edges"]
        results = run(
            {"sites": {"a": site(ce=ce(workers=1000))}, "workload": {"workflows": {"w": {"file": str(path)}}}}
        )
        counts, edges = results.scenario.counts(), extra["file_implied_edges_not_declared"] or fact["edges"]
        assert (counts["jobs"], counts["edges"]) == (fact["tasks"], edges), path
        assert results.summary["core_seconds"] == pytest.approx(extra["sum_runtime_clamped"])
        assert results.summary["makespan"] == pytest.approx(309.657 if is_inferred else extra["critical_path_clamped"])
        assert results.audit()


def counted_apart(path):
    """The jobs and core-seconds of a sample log, by code that shares nothing with the readers."""
    text = path.read_text()
    if path.suffix == ".json":
        workload = json.loads(text)
        return "batsim", [workload["profiles"][job["profile"]]["delay"] * job["res"] for job in workload["jobs"]]
    rows = [line.split("|" if path.suffix == ".log" else None) for line in text.splitlines()[1:]]
    if path.suffix == ".log":
        return "sacct", [
            int(row[17]) * sum(int(n) * 60 ** (2 - i) for i, n in enumerate(row[13].split(":"))) for row in rows
        ]
    if path.suffix == ".csv":
        return "htcondor", [int(row[6]) * float(row[15]) for row in rows]
    return "swf", [int(row[3]) * int(row[4]) for row in rows]


def test_logs_run_to_the_core_seconds_that_they_record():
    paths = sorted((samples() / "logs").iterdir())
    assert paths
    for path in paths:
        format, used = counted_apart(path)
        trace = {"file": str(path), "format": format}
        results = run({"sites": {"a": site(ce=ce(workers=4, cores=32))}, "workload": {"trace": trace}})
        assert (results.summary["jobs_done"], results.summary["core_seconds"]) == (len(used), pytest.approx(sum(used)))
        assert results.audit()


def test_further_platforms_graphs_and_workflows_run():
    folder, jobs = samples() / "more", {"j": {"count": 20, "length": "1 Gflop", "output": "1 MB"}}
    for path in folder.glob("*.xml"):
        text = re.sub(r"(?s)<!--.*?-->", "", path.read_text())
        ranges = [int(last) - int(first) + 1 for first, last in re.findall(r'radical="(\d+)-(\d+)"', text)]
        cores = [int((re.findall(r'core="(\d+)"', host) or [1])[0]) for host in re.findall(r"<host [^>]*>", text)]
        results = run({"platform": str(path), "workload": {"jobs": jobs}})
        counts = results.scenario.counts()
        assert (counts["workers"], counts["cores"]) == (sum(ranges) + len(cores), sum(ranges) + sum(cores)), path
        assert (results.summary["jobs_done"], results.audit().violations) == (20, ())
    graph = folder / "topohub_geant.gml"
    network = {"file": str(graph), "default_bandwidth": "1 Gb/s"}
    results = run({"sites": {"at1.at": {}, "be1.be": site(ce=ce())}, "network": network, "workload": {"jobs": jobs}})
    lengths = [float(each) for each in re.findall(r" dist ([\d.]+)", graph.read_text())]
    assert [link.latency * 200_000 for link in results.grid.topology.links] == pytest.approx(lengths)
    assert (results.scenario.counts()["routers"], results.summary["jobs_done"]) == (22 - 2, 20)
    workflows = {"w": {"file": str(folder / "simgrid_dag.json")}}
    summary = run({"sites": {"a": site(ce=ce(cores=2))}, "workload": {"workflows": workflows}}).summary
    assert (summary["jobs_done"], summary["makespan"]) == (4, 5e9 + 2e9)
