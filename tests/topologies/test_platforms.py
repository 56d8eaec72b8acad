import pytest
from grids import refusal, run
from texts import PLATFORM

import topologies
from director import SimulationError
from tokens import Job, SubmitJob


@pytest.fixture
def platform(write):
    return {"platform": str(write("p.xml", PLATFORM))}


def test_hosts_and_clusters_become_sites(platform):
    scenario = topologies.load(platform)
    elements = [(each.site, each.workers, each.cores, each.groups[0].speed) for each in scenario.grid.compute.values()]
    assert elements == [("a.lab", 1, 4, 1e9), ("b", 1, 1, 5e8), ("farm", 4, 8, 1e9)]
    assert (scenario.counts()["links"], len(scenario.notes)) == (6, 2)


def test_routes_cross_zones_with_each_links_sharing(platform):
    topology = topologies.load(platform).grid.topology

    def hops(source, destination):
        return [f"{link.name} {direction}" for link, direction in topology.between(source, destination).hops]

    assert hops("a.lab", "b") == ["split forward", "plain both"]
    assert hops("a.lab", "farm") == ["split forward", "fat forward", "out both", "last both"]
    assert hops("farm", "a.lab") == ["last both", "home both", "fat forward", "split back"]
    assert (topology.between("a.lab", "b").latency, topology.between("a.lab", "b").bandwidth) == (0.003, 5e7)


def test_jobs_fetch_through_a_clusters_backbone_and_private_links(platform):
    jobs = {"j": {"count": 2, "cores": 2, "runtime": 1, "site": "farm", "inputs": "f"}}
    scenario = {**platform, "files": {"f": {"size": "150 MB", "at": "a.lab"}}, "workload": {"jobs": jobs}}
    for count, seconds in ((1, 15), (2, 20)):
        results = run(scenario, overrides={"workload.jobs.j.count": count})
        assert [row.finish - row.start for row in results.transfers] == pytest.approx([seconds + 0.001] * count)
        assert results.audit()


def test_sites_amend_the_platform_and_are_saved_with_it(platform, tmp_path):
    overrides = {
        "sites.a.lab.actors.se.capacity": "1 TB",
        "sites.a.lab.actors.ce.type": "ComputeElement",
        "network.background.load": 0.5,
    }
    run(platform, overrides=overrides).save(tmp_path / "out")
    grid = topologies.load(tmp_path / "out/scenario.yaml").grid
    assert (grid.storage["a.lab.se"].capacity, grid.compute["a.lab.ce"].cores) == (1e12, 4)
    assert grid.topology.between("a.lab", "b").bandwidth == 2.5e7
    assert "only amend" in refusal({**platform, "sites": {"other": {}}})
    assert "its own links" in refusal({**platform, "network": {"routers": "r"}})


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('routing="Full"', 'routing="Vivaldi"', 'p.xml:14: <zone> middle: Gridstage cannot model routing="Vivaldi"'),
        ('"FATPIPE"', '"WIFI"', "WIFI"),
        ('radical="', 'topology="TORUS" topo_parameters="2,2" radical="', "TORUS"),
        ('<router id="gate"/>', '<router id="gate"/><cabinet id="c"/>', "Cluster routing"),
        ('core="4"', 'state_file="x.txt"', "state_file"),
        ('<router id="gate"/>', '<router id="gate"/><bypassRoute src="b" dst="gate"/>', "<bypassRoute>"),
        ('gw_dst="nfarm_router"', 'gw_dst="n1"', "must be its router"),
        ('gw_dst="west"', 'gw_dst="gate"', "inside middle"),
        (' direction="UP"', "", "takes a direction"),
        ('<link_ctn id="plain"/>', '<link_ctn id="plane"/>', "did you mean 'plain'"),
        ("1-3,7", "1-3,2", "radical"),
        ("1-3,7", "1-99999999", "too many workers"),
        ("400Mbps", "400Mb", "SimGrid's units"),
        ('"4.1"', '"3"', "version 4"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(write, old, new, words):
    assert words in refusal({"platform": str(write("p.xml", PLATFORM.replace(old, new)))})


@pytest.mark.parametrize("before", ["\n", "<!-- a\n comment -->\n\n<!-- another -->", "\ufeff  "])
def test_text_may_stand_before_the_declaration_and_lines_still_count(write, before):
    assert topologies.load({"platform": str(write("p.xml", before + PLATFORM))}).counts()["workers"] == 6
    broken = write("p.xml", before + PLATFORM.replace('routing="Full"', 'routing="Vivaldi"'))
    assert f"p.xml:{14 + before.count(chr(10))}:" in refusal({"platform": str(broken)})


@pytest.mark.parametrize(
    ("limit", "bandwidth", "sharing", "is_noted"),
    [("4MBps", 4e6, "shared", False), ("15MBps", 1e7, "duplex", True), ("20MBps", 1e7, "duplex", False)],
)
def test_a_worker_has_the_tighter_of_its_link_and_its_limiter(write, limit, bandwidth, sharing, is_noted):
    text = PLATFORM.replace('radical="', f'limiter_link="{limit}" radical="')
    scenario = topologies.load({"platform": str(write("p.xml", text))})
    (group,) = scenario.grid.compute["farm.ce"].groups
    assert (group.bandwidth, group.link_sharing, "limiter" in str(scenario.notes)) == (bandwidth, sharing, is_noted)


CABINETS = """<platform version="4.1"><zone id="world" routing="Full">
  <zone id="office" routing="Full"><host id="desk" speed="1Gf"/></zone>
  <zone id="hall" routing="Cluster">
    <cabinet id="c" prefix="a" suffix="" radical="1-2" speed="2Gf" bw="10MBps" lat="1ms"/>
    <cabinet id="c" prefix="b" suffix="" radical="1" speed="1Gf" bw="10MBps" lat="1ms"/>
    <router id="door"/><backbone id="spine" bandwidth="15MBps" latency="2ms"/>
  </zone>
  <link id="l" bandwidth="1GBps"/>
  <zoneRoute src="office" dst="hall" gw_src="desk" gw_dst="door"><link_ctn id="l"/></zoneRoute>
</zone></platform>"""
HOST_BESIDE = """<host id="h" speed="1Gf"/><link id="own" bandwidth="1GBps"/><host_link id="h" up="own" down="own"/>"""


@pytest.mark.parametrize("beside", ["", HOST_BESIDE])
def test_cabinets_are_one_site_behind_their_backbone(write, beside):
    path = write("p.xml", CABINETS.replace('<router id="door"/>', f'<router id="door"/>{beside}'))
    jobs = {"j": {"count": 3, "runtime": 1, "site": "hall", "inputs": {"among": "f", "popularity": "in-turn"}}}
    files = {"f": {"count": 3, "size": "50 MB", "at": "desk"}}
    results = run({"platform": str(path), "files": files, "workload": {"jobs": jobs}})
    assert [(each.workers, each.speed) for each in results.grid.compute["hall.ce"].groups] == [(2, 2e9), (1, 1e9)]
    assert [row.finish - row.start for row in results.transfers] == pytest.approx([150 / 15 + 0.003] * 3)
    assert results.audit()


SPARSE = """<platform version="4.1"><zone id="z" routing="Full">
  <host id="head" speed="1Gf"/><host id="n1" speed="1Gf"/><host id="n2" speed="9Gf"/><host id="lone" speed="99Gf"/>
  <link id="l1" bandwidth="10MBps" latency="1ms"/><link id="l2" bandwidth="10MBps" latency="2ms"/>
  <route src="head" dst="n1"><link_ctn id="l1"/></route><route src="head" dst="n2"><link_ctn id="l2"/></route>
</zone></platform>"""


def sparse(write, **workload):
    files = {"f": {"size": "10 MB", "at": "n1"}, "far": {"size": "1 B", "at": "lone"}}
    return {"platform": str(write("p.xml", SPARSE)), "files": files, "workload": workload}


@pytest.mark.parametrize(
    "keys", [{}, {"policies": {"broker": "random"}}, {"model": "dgridsim-4"}, {"model": "gridsim"}]
)
def test_a_missing_route_matters_only_to_the_jobs_that_need_it(write, keys):
    work = {"length": "9 Gflop"}
    jobs = {
        "free": {"count": 12, **work},
        "reader": {"count": 12, "inputs": "f", **work},
        "pinned": {"site": "n2", "inputs": "f", **work},
        "stranded": {"inputs": "far", **work},
    }
    results = run(sparse(write, jobs=jobs) | keys)
    assert {job.site for job in results.jobs if job.job.startswith("free")} <= {"head", "n1", "n2"}
    assert {job.site for job in results.jobs if job.job.startswith("reader")} <= {"head", "n1"}
    assert {job.job: "a route" in job.reason for job in results.jobs if job.status != "done"} == {
        "pinned": True,
        "stranded": True,
    }
    assert "no job runs at lone" in str(results.scenario.notes)
    assert results.audit()


def test_an_edge_between_pinned_tasks_needs_a_route_or_the_broker(write):
    tasks = {"a": {"runtime": 1, "site": "n1"}, "b": {"runtime": 1, "site": "n2"}}
    scenario = sparse(write, workflows={"w": {"tasks": tasks, "edges": {"from": "a", "to": "b", "size": "10 MB"}}})
    assert "no route joins n1 and n2" in refusal(scenario)
    assert run(scenario, overrides={"policies.handoff": "via-broker"}).summary["bytes_moved"] == 2e7
    relayed = topologies.load(sparse(write)).grid.topology.between("n1", "n2")
    assert [hop.link.name for hop in relayed.hops] == ["l1", "l2"]


def test_no_byte_ever_reaches_a_site_that_nothing_joins(write):
    scenario = topologies.load(sparse(write))
    director = topologies.build(scenario)
    job = Job("late", runtime=1.0, site="lone", inputs=(scenario.grid.files["f"],))
    director.post("head.ui", SubmitJob(job))
    with pytest.raises(SimulationError, match="no route leads from n1 to lone"):
        director.run()
