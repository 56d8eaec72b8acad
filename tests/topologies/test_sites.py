import pytest
from grids import ce, column, link, refusal, se, site, star, store_and_farm

import topologies

STAR = {"star": {"bandwidth": "1 Gb/s"}}
RACK = {"parameters": {"n": 1, "gb": 4}, "actors": {"ce": ce(workers="$n", memory="$gb GB")}}
CENTRE = {"parameters": {"n": None}, "actors": {"rack": {"use": "rack", "count": 2, "with": {"n": "$n"}}, "se": se()}}


def grid(sites, **composites):
    return {"composites": {"rack": RACK, "centre": CENTRE, **composites}, "sites": sites, "network": STAR}


def test_composites_nest_with_parameters_and_counts():
    loaded = topologies.load(grid({"t": {"use": "centre", "count": 2, "with": {"n": 3}}})).grid
    assert list(loaded.compute) == ["t1.rack1.ce", "t1.rack2.ce", "t2.rack1.ce", "t2.rack2.ce"]
    assert {(each.workers, each.groups[0].memory) for each in loaded.compute.values()} == {(3, 4e9)}


def test_a_site_amends_the_composite_it_uses():
    loaded = topologies.load(grid({"a": {"use": "rack", "actors": {"ce": {"Workers": 7}, "se": se()}}})).grid
    assert (loaded.compute["a.ce"].workers, list(loaded.storage)) == (7, ["a.se"])


def test_a_random_parameter_is_drawn_once_for_each_copy():
    twice = {
        "parameters": {"n": {"distribution": "uniform", "min": 1, "max": 1000}},
        "actors": {"ce": ce(workers="$n", cores="$n")},
    }
    groups = [
        each.groups[0]
        for each in topologies.load(grid({"a": {"use": "twice", "count": 5}}, twice=twice)).grid.compute.values()
    ]
    assert all(group.workers == group.cores for group in groups)
    assert len({group.workers for group in groups}) > 1


@pytest.mark.parametrize(
    ("sites", "composites", "words"),
    [
        ({"a": {"use": "rak"}}, {}, "did you mean 'rack'"),
        ({"a": {"use": "rack", "with": {"m": 1}}}, {}, "no parameter 'm'"),
        ({"a": {"use": "centre"}}, {}, "needs a value for 'n'"),
        ({"a": {"use": "x"}}, {"x": {"parameters": {"n": 1}, "actors": {"ce": ce()}}}, "never uses $n"),
        ({"a": {"use": "x"}}, {"x": {"actors": {"ce": ce(workers="$n")}}}, "$n is not a parameter"),
        (
            {"a": {"use": "x"}},
            {"x": {"actors": {"i": {"use": "y"}}}, "y": {"actors": {"i": {"use": "x"}}}},
            "x -> y -> x",
        ),
        ({"a": {"count": 2}, "a2": {}}, {}, "'a2' is used twice"),
        ({"a": site(ce=ce(workers=2, groups=[{}]))}, {}, "in each group"),
        ({"a": site(ce=ce(groups=[{"speed": "1 MIPS"}]))}, {}, "speed has no effect"),
        ({"a": site(ce=ce(nic="gone"))}, {}, "no actor or service 'gone'"),
        ({"a": site(broker=ce())}, {}, "a.broker names both"),
        ({"a": {"count": 2, **site(rb={"type": "ResourceBroker"})}}, {}, "a1.rb and a2.rb are both"),
        ({}, {}, "no sites"),
    ],
)
def test_refusals(sites, composites, words):
    assert words in refusal(grid(sites, **composites))


def test_the_model_adds_services_unless_a_site_lists_its_own():
    scenario = store_and_farm({"j": {"runtime": 1, "inputs": ["A"]}})
    scenario["sites"]["farm"]["actors"] |= {"rc": {"type": "ReplicaCatalog"}, "door": {"type": "NIC"}}
    scenario["network"] = {"links": [link("store", "farm", latency=1)]}
    actors = set(topologies.build(topologies.load(scenario)).actors) - {"store.se", "farm.se", "farm.ce", "network"}
    assert {name for name in actors if "replication" not in name and "#" not in name} == {
        "store.ui",
        "store.broker",
        "store.information",
        "store.workflows",
        "store.planner",
        "store.nic",
        "farm.rc",
        "farm.door",
    }
    # To the catalog and back, the dispatch, the request for the file, and its 10 + 1 s.
    assert column(scenario, "start") == {"j": 2 + 1 + 1 + 11}


def test_a_model_is_only_a_file(write):
    model = (
        topologies.models()["edgsim"].read_text().replace("earliest-finish", "round-robin").replace("[broker]", "[]")
    )
    sites = {"slow": site(ce=ce()), "fast": site(ce=ce(speed="9000 MIPS"))}
    scenario = star(sites, {"j": {"count": 2, "length": "1 MI"}}, model=str(write("mine.yaml", model)))
    assert column(scenario, "site") == {"j1": "slow", "j2": "fast"}


def test_null_removes_an_inherited_actor():
    loaded = topologies.load(grid({"a": {"use": "centre", "with": {"n": 1}, "actors": {"rack": None}}})).grid
    assert (list(loaded.compute), list(loaded.storage)) == ([], ["a.se"])


def test_copies_of_a_group_draw_their_own_values():
    speed = {"distribution": "uniform", "min": "1 MIPS", "max": "9 MIPS"}
    element = {"type": "ComputeElement", "groups": [{"count": 5, "speed": speed}]}
    assert (
        len({group.speed for group in topologies.load({"sites": {"a": site(ce=element)}}).grid.compute["a.ce"].groups})
        == 5
    )


def test_each_group_draws_from_its_own_distribution():
    groups = [{"count": 2, "cores": {"distribution": "constant", "value": cores}} for cores in (3, 5)]
    element = {"type": "ComputeElement", "speed": "1 MIPS", "groups": groups}
    loaded = topologies.load({"sites": {"a": site(ce=element)}}).grid
    assert [group.cores for group in loaded.compute["a.ce"].groups] == [3, 3, 5, 5]


def test_a_composite_that_nothing_uses_is_checked_too():
    assert "spede" in refusal({"sites": {"a": {}}, "composites": {"idle": site(ce=ce(spede=1))}})
