"""Renaming, deleting, splitting and drawing change what was asked for, and leave the rest of the grid as it was."""

import pytest

import gridstage
from gridstage.gui.editing import canvas_edits
from gridstage.gui.editing.checking import check
from gridstage.gui.editing.consequences import errors_left, others_moved, side_effects
from gridstage.gui.editing.draft import Draft
from gridstage.gui.editing.keys import with_value
from gridstage.gui.editing.renaming import ROUTERS, removal, renamed
from gridstage.gui.editing.workspace import Workspace
from topologies.documents.yaml_format import parse_yaml

GRID = """\
services: hub
composites:
  farm:
    actors:
      ce: {type: ComputeElement, workers: 2, speed: 1000 MIPS}
      disk: {type: StorageElement, capacity: 1 TB}
sites:
  hub: {use: farm, actors: {disk: {capacity: 2 TB}}}
  uni: {use: farm, count: 3, parent: hub}
network:
  routers: [core]
  links:
    - {between: [hub, core], bandwidth: 1 Gb/s}
    - {between: [uni, core], bandwidth: 100 Mb/s}
  routes:
    - {from: hub, to: uni2, links: [hub-core, uni2-core]}
files:
  raw: {count: 4, size: 1 GB, at: [hub.disk]}
  map: {size: 1 MB, at: [hub, uni]}
workload:
  users:
    ann: {site: uni3}
  jobs:
    fit: {count: 4, runtime: {hub: 9 s, uni: 14 s}, inputs: [raw2, map], user: ann}
    sum: {runtime: 5 s, site: uni2, inputs: {among: [raw]}}
  workflows:
    flow: {tasks: {first: {runtime: 1}, last: {runtime: 2}}, edges: [{from: first, to: last}], placement: {last: uni1}}
failures:
  - {target: [uni.ce, uni1-core], at: 1 h, for: 1 s}
positions: {hub: [0, 0], uni2: [9, 9], core: [5, 5]}
"""
GRAPH = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="l" for="node" attr.name="label"
attr.type="string"/><graph edgedefault="undirected"><node id="0"><data key="l">Bern</data></node><node id="1">
<data key="l">Oslo</data></node><node id="2"><data key="l">Rome</data></node><edge source="0" target="1"/>
<edge source="1" target="2"/></graph></graphml>"""


class Editor:
    def __init__(self, folder):
        self.workspace = Workspace(folder)

    def check(self, document):
        return check(self.workspace, document, self.workspace.root, "grid")

    def open(self, text):
        (self.workspace.root / "grid.yaml").write_text(text)
        return self.check(Draft(self.workspace, text if text.startswith("example:") else "grid.yaml").document)

    def rename(self, before, key, name):
        return self.check(renamed(before.document, before.names, key, name, lambda each: self.check(each).sketch))


@pytest.fixture
def editor(tmp_path):
    return Editor(tmp_path)


def ends(result):
    return sorted((*link.ends, link.bandwidth) for link in result.scenario.grid.topology.links)


@pytest.mark.parametrize(
    "key",
    [
        ("sites", "hub"),
        ("sites", "uni"),
        (*ROUTERS, "core"),
        ("files", "raw"),
        ("workload", "users", "ann"),
        ("composites", "farm"),
        ("composites", "farm", "actors", "disk"),
        ("workload", "workflows", "flow", "tasks", "last"),
    ],
    ids=lambda key: key[-1],
)
def test_a_rename_is_what_search_and_replace_would_give(editor, key):
    after = editor.rename(editor.open(GRID), key, "other")
    assert repr(after.document) == repr(parse_yaml(GRID.replace(key[-1], "other"), ""))
    assert after.faults == []


@pytest.mark.parametrize("name", ["uni", "uni2", "core"])
def test_a_rename_never_takes_anothers_name(editor, name):
    with pytest.raises(ValueError, match="is taken"):
        editor.rename(editor.open(GRID), ("sites", "hub"), name)


def test_a_renamed_site_stays_at_its_node_of_an_imported_graph(editor, write):
    write("net.graphml", GRAPH)
    network = "{file: net.graphml, default_bandwidth: 8 b/s, attach: {bandwidth: 16 b/s}}"
    before = editor.open(f"sites: {{Rome: {{}}, far: {{}}}}\nnetwork: {network}")
    after = editor.rename(editor.rename(before, ("sites", "Rome"), "lab"), (*ROUTERS, "Bern"), "west")
    assert ends(after) == [("Oslo", "lab", 1), ("far", "west", 2), ("west", "Oslo", 1)]
    assert side_effects(before, after) == []
    back = editor.rename(editor.rename(after, ("sites", "lab"), "Rome"), (*ROUTERS, "west"), "Bern")
    assert back.document == before.document


def test_a_rename_says_which_draws_will_change_and_what_it_cannot_reach(editor, write):
    before = editor.open("example:edgsim")
    [effect] = side_effects(before, editor.rename(before, ("sites", "site"), "lab"))
    assert effect.endswith("the hardware of sites; the background load of its links.")
    [effect] = side_effects(before, editor.rename(before, ("workload", "jobs", "job"), "work"))
    assert effect.endswith("will change: the jobs.")
    write("jobs.csv", "name,runtime,site\nj,5,hub\n")
    before = editor.open(GRID.replace("workload:", "workload:\n  table: jobs.csv"))
    [effect] = side_effects(before, editor.rename(before, ("sites", "hub"), "lab"))
    assert "jobs.csv:2" in effect


def test_data_that_is_made_during_a_run_is_renamed_and_deleted_with_what_uses_it(editor):
    text = GRID.replace("size: 1 GB, at", "interval: 9 s, size: 1 GB, at").replace(
        "  workflows:",
        "    cut: {for_each: raw, runtime: {distribution: exponential, mean: 9}, outputs: {slim: {size: 1 MB}}}\n"
        "  workflows:",
    )
    before = editor.open(text + "rules: {safe: {data: slim, at: uni}}")
    after = editor.rename(before, ("workload", "jobs", "cut", "outputs", "slim"), "other")
    assert (after.document["rules"]["safe"]["data"], side_effects(before, after)) == ("other", [])
    [effect] = side_effects(before, editor.rename(before, ("workload", "jobs", "cut"), "other"))
    assert effect.endswith("the jobs.")
    removed = removal(before.document, before.names, ("files", "raw")).removed
    assert {("workload", "jobs", "cut"), ("rules", "safe")} < set(removed)


def test_deleting_lists_all_that_depends_on_the_thing_and_can_remove_it_too(editor):
    before = editor.open(GRID)
    plan = removal(before.document, before.names, ("sites", "hub"))
    assert set(plan.removed) == {
        ("services",),
        ("sites", "uni", "parent"),
        ("network", "links", 0),
        ("network", "routes", 0),
        ("files", "raw"),
        ("workload", "jobs", "sum", "inputs"),
    }
    assert set(plan.shortened) == {
        ("files", "map", "at"),
        ("workload", "jobs", "fit", "runtime"),
        ("workload", "jobs", "fit", "inputs"),
    }
    assert editor.check(plan.together).faults == []
    assert plan.alone["network"] == before.document["network"]
    assert list(plan.alone["positions"]) == ["uni2", "core"]


def test_deleting_a_composites_actor_takes_its_amendments_and_says_what_is_left_to_mend(editor):
    before = editor.open(GRID)
    plan = removal(before.document, before.names, ("composites", "farm", "actors", "disk"))
    assert {("sites", "hub", "actors", "disk"), ("files", "raw")} < set(plan.removed)
    [error] = errors_left(before, editor.check(plan.together))
    assert "File map: the site hub has no StorageElement" in error


def test_deleting_a_router_takes_its_links_and_their_failures(editor):
    before = editor.open(GRID)
    after = removal(before.document, before.names, (*ROUTERS, "core")).together
    assert after["network"] == {"links": [], "routes": []}
    assert after["failures"][0]["target"] == ["uni.ce"]


@pytest.mark.parametrize("site", ["uni1", "uni2", "uni3"])
def test_a_site_that_is_split_off_runs_as_before(editor, site):
    text = GRID.replace("1000 MIPS", "{distribution: uniform, min: 1 MIPS, max: 9 MIPS}").replace(
        "runtime: 5 s", "length: 9 MI"
    )
    before = editor.open(text)
    after = editor.check(canvas_edits.split_off(before.document, before.names, site, before.scenario.grid.parents))
    assert after.sketch.nodes[site].key == ("sites", site)
    assert side_effects(before, after) == []
    assert gridstage.run(after.scenario).summary["digest"] == gridstage.run(before.scenario).summary["digest"]


@pytest.mark.parametrize(
    "network",
    [
        "{star: {bandwidth: 8 b/s}}",
        "{routers: [p, q], links: [{between: [p, q], bandwidth: 8 b/s}], attach: {bandwidth: 8 b/s}}",
        "{random: {routers: 3, bandwidth: 8 b/s}}",
    ],
)
def test_a_new_link_or_router_takes_no_generated_link_away(editor, network):
    before = editor.open(f"sites: {{s: {{count: 4}}}}\nnetwork: {network}")
    middle = editor.check(canvas_edits.with_router(before.document, before.names)[0])
    document, key = canvas_edits.with_link(middle.document, middle.names, "s1", "s2")
    after = editor.check(with_value(document, (*key, "bandwidth"), "16 b/s"))
    assert ends(after) == sorted([*ends(before), ("s1", "s2", 2)])


def test_a_generators_links_can_be_listed_one_by_one(editor):
    before = editor.open("sites: {s: {count: 3}}\nnetwork: {star: {bandwidth: 8 b/s, latency: 1 ms}}")
    after = editor.check(canvas_edits.as_separate_links(before.document, before.names, ("network", "star")))
    assert (ends(after), len({edge.key for edge in after.sketch.edges})) == (ends(before), 3)


def test_a_duplicate_of_a_site_is_linked_as_the_site_is(editor):
    before = editor.open(GRID)
    document, key = canvas_edits.duplicated(before.document, before.names, ("sites", "hub"))
    assert (key, list(document["sites"])) == (("sites", "hub-copy"), ["hub", "hub-copy", "uni"])
    assert ends(editor.check(document)) == sorted([*ends(before), ("hub-copy", "core", 125e6)])


def test_deleting_or_duplicating_a_site_says_what_else_would_move(editor):
    network = "{routers: [r1, r2], links: [{between: [r1, r2], bandwidth: 8 b/s}], attach: {bandwidth: 8 b/s}}"
    before = editor.open("sites: {a: {}, b: {}, c: {}}\nnetwork: " + network)

    def deleting(site):
        return others_moved(before, editor.check(removal(before.document, before.names, ("sites", site)).together))

    assert deleting("c") == []
    assert deleting("b") == ["A generator would link sites anew: c to r2."]
    assert deleting("a")[1] == "The grid's services would move from a to b."
    listed = editor.open(GRID)
    copied, _ = canvas_edits.duplicated(listed.document, listed.names, ("sites", "hub"))
    assert others_moved(listed, editor.check(copied)) == []
