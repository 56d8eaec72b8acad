import subprocess
import sys

import pytest
from grids import refusal
from hypothesis import given
from hypothesis import strategies as st

import topologies
from topologies.documents.files import document_text, read_document

BASE = """\
sites:
  a:
    actors:
      ce: {type: ComputeElement, speed: 1000 MIPS, workers: 2}
workload:
  jobs:
    j: {runtime: 1 s}
"""


@pytest.mark.parametrize(
    "content",
    [
        BASE.encode("utf-8-sig"),
        BASE.encode("utf-16"),
        BASE.replace("\n", "\r\n"),
        f"---\n{BASE}...\n",
        BASE.replace("sites", "Sites").replace("workers", "WORKERS").replace("ComputeElement", "computeelement"),
        BASE.replace("workers: 2", "workers: '2'"),
        BASE.replace("{type", "{<<: {workers: 7, type").replace("Element,", "Element},"),
    ],
)
def test_a_file_as_people_save_it(write, content):
    assert topologies.load(write("s.yaml", content)).counts()["workers"] == 2


@pytest.mark.parametrize("name", ["NO", "007", "1e3", "null", "true", "1.50", "12", "2001-01-01", "a.b.c"])
def test_names_stay_names(write, name):
    text = BASE.replace("  a:", f"  {name}:").replace(
        "1 s}", f"1 s, site: {'null'.join(chr(39) * 2) if name == 'null' else name}}}"
    )
    assert topologies.load(write("s.yaml", text)).workload.column("site") == [name]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("workers: 2", "workers: two", "s.yaml:4: a.ce.workers: expected a number"),
        (
            "runtime: 1 s",
            "runtime: 1 s, cores: ",
            "s.yaml:7: workload.jobs.j.cores: expected a number such as 4, but got nothing",
        ),
        (
            "ComputeElement",
            "ComputeElemnt",
            "s.yaml:4: a.ce: unknown actor type 'ComputeElemnt'; did you mean 'ComputeElement'?",
        ),
        ("speed: 1000 MIPS, ", "", "s.yaml:4: a.ce: speed is missing"),
        ("workload", "worklod", "s.yaml:5: unknown key 'worklod'; did you mean 'workload'?"),
        ("workers: 2", "workers: 2, Workers: 3", "given twice"),
        ("1 s}", "1 s", "not valid YAML"),
        ("1 s}", "1 s, length: 1 MI}", "either length or runtime"),
        ("1 s}", "!!python/object/apply:os.getcwd []}", "plain data"),
        ("workload:", "policies: {broker: fastets}\nworkload:", "s.yaml:5: policies.broker: unknown broker policy"),
        ("workload:", "policies: {broker: {name: fastest, k: 1}}\nworkload:", "unknown key 'k'"),
        ("workload:", "model: edgsin\nworkload:", "did you mean 'edgsim'"),
        ("workload:", "---\nworkload:", "second YAML document"),
        ("1 s}", "1 s, user: nobody}", "s.yaml:7: workload.jobs.j: there is no user 'nobody'"),
        (BASE, "", "empty"),
    ],
)
def test_errors_give_file_line_cause_and_mend(write, old, new, words):
    assert words in refusal(write("s.yaml", BASE.replace(old, new)))


def test_includes_merge_across_formats_and_folders(write):
    write(
        "parts/base.yaml",
        BASE + "  table: jobs.csv\nnetwork: {routers: [r], links: [{between: [a, r], bandwidth: 1 Gb/s}]}",
    )
    write("parts/jobs.csv", "name,runtime\nk,1")
    write("parts/b.xml", '<scenario include="base.yaml"><site name="b"/></scenario>')
    main = """
        include: [parts/base.yaml, parts/b.xml]
        sites: {a: {actors: {ce: {workers: 5}}}}
        network: {links: [{between: [b, r], bandwidth: 1 Gb/s}]}
    """
    counts = topologies.load(write("main.yaml", main)).counts()
    assert [counts[key] for key in ("sites", "workers", "links", "jobs")] == [2, 5, 2, 2]


def test_includes_refuse_cycles_missing_files_and_clashes(write):
    write("b.yaml", "include: a.yaml")
    assert "a.yaml -> b.yaml -> a.yaml" in refusal(write("a.yaml", "include: b.yaml"))
    assert "c.yaml:2: cannot read" in refusal(write("c.yaml", "seed: 1\ninclude: gone.yaml"))
    write("one.yaml", BASE)
    write("two.yaml", BASE)
    assert "'a' is given twice" in refusal(write("d.yaml", "include: [one.yaml, two.yaml]"))


def test_overrides_reach_dotted_names_lists_and_missing_keys(write):
    path = write("s.yaml", BASE.replace("  a:", "  x.org:").replace("workers: 2", "groups: [{workers: 2}]"))
    texts = ["sites.x.org.actors.ce.groups.0.workers=3", "sites.x.org.actors.ce.cores=4", "workload.jobs.j=null"]
    counts = topologies.load(path, overrides=map(topologies.parse_override, texts)).counts()
    assert (counts["cores"], counts["jobs"]) == (12, 0)


@pytest.mark.parametrize(
    "key", ["sites.typo.actors.ce.workers", "sites.a.with.workers", "policy.broker", "seed.x", "a..b"]
)
def test_a_mistaken_override_is_never_ignored(write, key):
    assert f"--set {key}" in refusal(write("s.yaml", BASE), overrides={key: 1})


def test_an_override_does_not_reach_through_an_alias(write):
    path = write(
        "s.yaml",
        BASE.replace("  a:", "  a: &a").replace("workload", "  b: *a\nnetwork: {star: {bandwidth: 1 Gb/s}}\nworkload"),
    )
    assert topologies.load(path, overrides={"sites.b.actors.ce.workers": 1}).counts()["workers"] == 3


KEYS = st.sampled_from(["value", "name", "item", "entry", "key", "actor", "group", "at", "a:b", "1", "xmlns", "x"])
LEAVES = st.sampled_from([None, "null", 1, 0.5, True, "NO", "007", "a, b", "<&>", "two words"])
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, min_size=1, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES, max_size=4), st.sampled_from(["t.xml", "t.yaml"]))
def test_any_settings_survive_both_formats(tmp_path_factory, settings, name):
    document = {"sites": {"a": {"actors": {"x": {"type": "Any", **settings}}, "with": settings}}}
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(document_text(document, path))
    assert read_document(path) == document


def test_xml_errors_have_lines(write):
    assert "s.xml:2: <site> needs name" in refusal(write("s.xml", "<scenario>\n<site/></scenario>"))
    assert "s.xml:2: not valid XML" in refusal(write("s.xml", "<scenario>\n<site></scenario>"))
    assert "s.xml:2: 'a' is given twice" in refusal(
        write("s.xml", '<scenario><site name="a"/>\n<site name="a"/></scenario>')
    )


def test_an_include_is_amended_whatever_its_name_and_the_case_of_its_keys(write):
    write("common.yaml", f"name: common\n{BASE}policies: {{cache: false, broker: random}}")
    main = write(
        "main.yaml",
        "name: mine\ninclude: common.yaml\nPolicies: {Broker: fastest}\nworkload: {Jobs: {J: {runtime: 2}}}",
    )
    for source in (main, {"include": main}):
        loaded = topologies.load(source)
        assert (loaded.grid.rules.cache, loaded.grid.rules.broker.policy.name, loaded.workload.column("name")) == (
            False,
            "fastest",
            ["j", "J"],
        )


def test_only_a_change_of_kind_drops_earlier_settings(write):
    write(
        "base.yaml",
        """
        composites:
          c:
            parameters: {type: fcfs, n: 1}
            actors: {ce: {type: ComputeElement, speed: 1 MIPS, queue: $type, workers: $n}}
        sites: {a: {use: c, with: {type: fcfs, n: 40}}}
        workload: {jobs: {j: {runtime: {distribution: exponential, mean: 1}}}}
    """,
    )
    main = "include: base.yaml\nsites: {a: {with: {type: easy}}}\n"
    main += "workload: {jobs: {j: {runtime: {distribution: constant, value: 7}}}}"
    scenario = topologies.load(write("main.yaml", main))
    assert (scenario.counts()["workers"], scenario.workload.column("runtime")[0]) == (40, 7)


def test_an_override_keeps_the_case_of_names_and_cannot_aim_at_an_unused_composite(write):
    path = write("s.yaml", BASE)
    assert topologies.load(path, overrides={"Workload.jobs.J.Runtime": 7}).workload.column("runtime") == [1, 7]
    assert "no site uses the composite typo" in refusal(path, overrides={"composites.typo.actors.ce.workers": 2})


@pytest.mark.parametrize("word", ["null", "Null", "NULL", "~"])
def test_each_spelling_of_null_removes_a_key(word):
    assert topologies.parse_override(f"a={word}") == ("a", None)
    assert topologies.parse_override(f"a='{word}'") == ("a", word)


def test_pyyaml_need_not_have_libyaml(tmp_path):
    program = (
        "import sys; sys.modules['yaml._yaml'] = None; import yaml, pathlib, topologies;"
        "assert not yaml.__with_libyaml__;"
        "print(topologies.converted(topologies.load('example:heft-paper'), pathlib.Path('x.yaml')))"
    )
    written = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    (tmp_path / "x.yaml").write_text(written)
    assert topologies.load(tmp_path / "x.yaml").counts() == topologies.load("example:heft-paper").counts()
