"""Whatever a file holds, it loads or is refused with a ScenarioError."""

import re

import pytest
from grids import ROOT, ce, se, site
from hypothesis import given
from hypothesis import strategies as st
from texts import DAX, GML, GRAPHML, PLATFORM, WFFORMAT

import gridstage
import topologies

GRID = {"sites": {"a": site(ce=ce(), se=se())}, "files": {"f": {"size": "1 MB", "at": "a"}}}
YAML = """\
include: []
seed: 3
composites:
  farm:
    parameters: {n: 2, speed: {distribution: normal, mean: 9 MIPS, sd: 1 MIPS}}
    actors:
      ce: {type: ComputeElement, groups: [{workers: $n}, {cores: 2, bandwidth: 1 Gb/s}], speed: $speed, queue: easy}
      se: &se {type: StorageElement, capacity: $n GB, eviction: {name: lfu}}
sites:
  t: {use: farm, count: 2, with: {n: 3}}
  u: {actors: {part: {use: farm}, rb: {type: ResourceBroker, catalog: catalog}}}
network:
  routers: [r]
  links: [{between: [u, r], bandwidth: 1 Gb/s, name: x}, {between: [r, t1], bandwidth: 1 Gb/s, latency: 1 ms}]
  routes: [{from: u, to: t1, links: [x, r-t1]}]
  tiers: [{sites: u}, {sites: t2, bandwidth: 1 Gb/s}]
  random: {routers: 3, links: 3, bandwidth: 1 Gb/s, access: {sites: t, bandwidth: 1 Gb/s}}
  background: {load: {distribution: empirical, values: [0, 0.5], weights: [1, 2]}, period: 1 h}
files:
  f: {count: 4, size: {distribution: weibull, shape: 2, mean: 1 MB}, at: {among: t, count: 1}}
workload:
  users: {me: {site: u}}
  jobs:
    j: {count: 3, interval: 2 s, length: 9 MI, inputs: {among: f, count: 2, popularity: geometric, p: 0.5}}
    k: {runtime: {t: 1 s}, user: me, site: t1, output: 1 MB, deadline: 5}
  workflows:
    w: {tasks: {x: {runtime: 1, count: 2}, y: {length: 1 MI}}, edges: [{from: x, to: y, size: 1 MB}], placement: {y: u}}
    g: {generate: {shape: layered, layers: 2, width: 2, ccr: 1, task: {runtime: 1}}, count: 2, interval: 1, deadline: 9}
failures: [{target: t1.ce, at: 1, for: 2, workers: 1}]
recovery: {retries: 3, checkpoint: {interval: 1 h}}
give_up: 100
policies: {broker: {name: fastest}, cache: true}
"""


def logged(format):
    return lambda path: {**GRID, "workload": {"trace": {"file": path, "format": format}}}


SEEDS = {
    "s.yaml": (YAML, str),
    "s.xml": ((ROOT / "tests/cases/core/twin.xml").read_text(), str),
    "j.csv": (
        'name;runtime;cores;inputs;site\nx;1,5 s;1;f;a\n"y";2;;;\n',
        lambda path: {**GRID, "workload": {"table": path}},
    ),
    "t.swf": (
        "; note\n1 0 0 5 1 -1 -1 1 9 -1 1 1 1 1 1 1 -1 -1\n2 4 0 5.5 -1 -1 -1 1 -1 -1 1 1 1 1 1 1 -1 -1\n",
        lambda path: {**GRID, "workload": {"trace": {"file": path, "partitions": "a"}}},
    ),
    "t.sacct": (
        "JobID|JobName|User|Submit|Start|Elapsed|Timelimit|NNodes|NCPUS|ReqMem|State\n"
        "7|a|u|2024-01-01T00:00:00|2024-01-01T00:00:20|00:01:40|1-00:00:00|1|1|2Gn|COMPLETED\n"
        "8|b|v|2024-01-01T00:01:00|None|00:00:00|UNLIMITED|1|1|1M|CANCELLED\n",
        logged("sacct"),
    ),
    "t.ads": (
        'ClusterId = 3\nProcId = 0\nOwner = "u"\nQDate = 100\nJobStartDate = 110\nRemoteWallClockTime = 5.0\n'
        "RequestCpus = 1\nRequestMemory = 10\nMaxHosts = 1\nMaxRuntime = 9\n\n",
        logged("htcondor"),
    ),
    "t.json": (
        '{"jobs": [{"id": 1, "subtime": 0, "res": 1, "walltime": 9, "profile": "s", "user": "u"}], "profiles": {'
        '"s": {"type": "composed", "seq": ["p"], "repeat": 2}, "p": {"type": "parallel", "cpu": [5], "com": [0]}}}',
        logged("batsim"),
    ),
    "z.gml": (GML, lambda path: {**GRID, "network": {"file": path, "default_bandwidth": "1 Gb/s"}}),
    "z.graphml": (GRAPHML, lambda path: {**GRID, "network": {"file": path, "default_bandwidth": "1 Gb/s"}}),
    "w.dax": (DAX, lambda path: {**GRID, "workload": {"workflows": {"w": {"file": path}}}}),
    "w.json": (WFFORMAT, lambda path: {**GRID, "workload": {"workflows": {"w": {"file": path}}}}),
    "p.xml": (PLATFORM, lambda path: {"platform": path}),
}
SIGNS = [*"\0\n\t \"'<>&*$:,;[]{}-.=#", "", "\udcff", "\N{SUPERSCRIPT TWO}", "\N{ARABIC-INDIC DIGIT THREE}"]
NUMBERS = ["0", "-1", "1.5", "nan", "inf", "1e999", "1e-999", "9" * 30, "9" * 5000]
STRUCTURES = ["null", "[]", "{}", "[[1]]", "{a: 1}", "true", "*se", "$n", '"\\0"', "<a/>"]
ODDITIES = st.sampled_from(SIGNS + NUMBERS + STRUCTURES)


@st.composite
def damaged(draw, text):
    pieces = re.findall(r"[\w.$/-]+|.", text, re.DOTALL)
    words = [index for index, piece in enumerate(pieces) if piece[0].isalnum()]
    places = st.sampled_from(words) | st.integers(0, len(pieces) - 1)
    for place in draw(st.lists(places, min_size=1, max_size=2)):
        pieces[place] = draw(ODDITIES | st.sampled_from(words).map(pieces.__getitem__) | st.text(max_size=3))
    return "".join(pieces)


@pytest.mark.parametrize("name", SEEDS)
@given(st.data())
def test_damaged_files(tmp_path_factory, name, data):
    text, scenario_of = SEEDS[name]
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(data.draw(st.just(text) | damaged(text)), errors="surrogateescape")
    assert_loads_or_is_refused(scenario_of(str(path)), must_load=path.read_bytes() == text.encode())


def paths(tree, path=()):
    children = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
    for key, value in children:
        yield ".".join(map(str, (*path, key)))
        yield from paths(value, (*path, key))


TREE = topologies.parse_override(f"x={YAML}")[1]
SHAPES = [
    {"distribution": "uniform", "min": 1, "max": 2},
    None,
    [],
    {},
    [[]],
    [None],
    [{}],
    {"a": None},
    {"distribution": 1},
    {"name": []},
    "",
    "x",
    0,
    -1,
    1.5,
    True,
]


@given(
    st.sampled_from([*paths(TREE), "model", "platform", "services", "workload.table", "workload.trace"]),
    st.sampled_from(SHAPES),
)
def test_any_shape_at_any_key(key, value):
    assert_loads_or_is_refused(TREE, overrides={key: value})


def assert_loads_or_is_refused(source, must_load=False, **options):
    try:
        scenario = topologies.load(source, **options)
    except topologies.ScenarioError:
        assert not must_load
    else:
        assert gridstage.run(scenario).audit().violations == ()
        assert topologies.converted(scenario, ROOT / "unwritten.xml")
