import pytest
from grids import refusal, run
from texts import PLATFORM

import topologies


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
        ('radical="', 'limiter_link="1GBps" radical="', "limiter_link"),
        ('core="4"', 'state_file="x.txt"', "state_file"),
        ('<router id="gate"/>', '<router id="gate"/><bypassRoute src="b" dst="gate"/>', "<bypassRoute>"),
        ('gw_dst="nfarm_router"', 'gw_dst="n1"', "must be its router"),
        ('gw_dst="west"', 'gw_dst="gate"', "inside middle"),
        (' direction="UP"', "", "takes a direction"),
        ('<link_ctn id="plain"/>', '<link_ctn id="plane"/>', "did you mean 'plain'"),
        ('src="gate" dst="b"', 'src="gate" dst="b" symmetrical="NO"', "no route from b"),
        ("1-3,7", "1-3,2", "radical"),
        ("1-3,7", "1-99999999", "too many workers"),
        ("400Mbps", "400Mb", "SimGrid's units"),
        ('"4.1"', '"3"', "version 4"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(write, old, new, words):
    assert words in refusal({"platform": str(write("p.xml", PLATFORM.replace(old, new)))})
