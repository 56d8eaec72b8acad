"""Reading and generating workflows."""

import json
from statistics import fmean

import networkx as nx
import pytest
from grids import ce, refusal, run, site, star
from texts import DAX, WFFORMAT

import topologies


def scenario(workflow, speeds=(1000, 1000)):
    sites = {f"s{index}": site(ce=ce(speed=f"{speed} MIPS")) for index, speed in enumerate(speeds)}
    return star(sites, {}) | {"workload": {"workflows": {"w": workflow}}}


def loaded(workflow, **options):
    return topologies.load(scenario(workflow, **options)).workload.workflows[0]


def edges(workflow):
    return tuple(edge[:3] for edge in workflow.edges)


def saved(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return {"file": str(tmp_path / name)}


def test_a_dax_edge_carries_what_the_parent_writes_and_repairs_are_counted(tmp_path):
    whole = topologies.load(scenario(saved(tmp_path, "w.dax", DAX)))
    (workflow,) = whole.workload.workflows
    assert [(task.name, task.runtime, task.output) for task in workflow.tasks] == [
        ("w/A", 10, 0),
        ("w/B", 0, 30),
        ("w/C", 4, 0),
    ]
    assert edges(workflow) == ((0, 1, 100), (None, 0, 7))
    assert [(note.split()[1], note.split()[-1]) for note in whole.notes] == [("negative", "1"), ("reads", "1")]


def test_a_dax_reader_need_not_repeat_the_size_that_the_writer_gives(tmp_path):
    text = """<adag><job id="A" runtime="1"><uses name="f" link="output" size="200"/></job>
    <job id="B" runtime="1"><uses name="f" link="input"/></job><child ref="B"><parent ref="A"/></child></adag>"""
    whole = topologies.load(scenario(saved(tmp_path, "w.dax", text)))
    assert (edges(whole.workload.workflows[0]), whole.notes) == (((0, 1, 200),), ())


def test_edges_are_inferred_only_if_none_is_declared(tmp_path):
    text = DAX.replace('<child ref="B"><parent ref="A"/></child>', "")
    assert edges(loaded(saved(tmp_path, "w.dax", text))) == ((0, 1, 100), (0, 2, 5), (None, 0, 7))


def old_wfformat(version, runtime, size):
    def files(read, written):
        return [
            {"link": link, "name": name, size: bytes} for link, (name, bytes) in (("input", read), ("output", written))
        ]

    tasks = [
        {"name": "A", "id": 1, runtime: 10, "files": files(("raw", 7), ("half", 100))},
        {"name": "B", "id": 2, runtime: 2, "files": files(("half", 100), ("whole", 30)), "parents": ["A"]},
    ]
    return json.dumps({"schemaVersion": version, "workflow": {"tasks": tasks}})


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + WFFORMAT,
        old_wfformat("1.3", "runtime", "size"),
        old_wfformat("1.4", "runtimeInSeconds", "sizeInBytes"),
    ],
)
def test_all_versions_of_wfformat_give_one_graph(tmp_path, text):
    workflow = loaded(saved(tmp_path, "w.JSON", text))
    assert [(task.name, task.runtime, task.output) for task in workflow.tasks] == [("w/A", 10, 0), ("w/B", 2, 30)]
    assert edges(workflow) == ((0, 1, 100), (None, 0, 7))


def two_tasks(version, **keys):
    """Two independent tasks of 10 s in WfFormat."""
    tasks = [{"name": name, "id": name, "runtimeInSeconds": 10, **keys} for name in "AB"]
    named = [{"name": name, "id": name} for name in "AB"]
    workflow = (
        {"specification": {"tasks": named}, "execution": {"tasks": tasks}} if version == "1.5" else {"tasks": tasks}
    )
    return json.dumps({"schemaVersion": version, "workflow": workflow})


@pytest.mark.parametrize(
    "text",
    [two_tasks("1.3", memory=3e6), two_tasks("1.4", memoryInBytes=3e9), two_tasks("1.5", memoryInBytes=3e9)],
    ids=["1.3", "1.4", "1.5"],
)
def test_wfformats_memory_makes_tasks_wait_except_as_format_1(tmp_path, text):
    workflow = saved(tmp_path, "w.json", text)
    assert [task.memory for task in loaded(workflow).tasks] == [3e9, 3e9]
    tight = {"sites": {"a": site(ce=ce(cores=2, memory="4 GB"))}, "workload": {"workflows": {"w": workflow}}}
    assert sorted(job.finish for job in run(tight).jobs) == [10, 20]
    assert sorted(job.finish for job in run(tight | {"imports": 1}).jobs) == [10, 10]


def test_a_memory_that_is_no_number_is_refused_except_as_format_1(tmp_path):
    whole = scenario(saved(tmp_path, "w.json", two_tasks("1.4", memoryInBytes="much")))
    assert "the memory of A is not a number" in refusal(whole)
    assert topologies.load(whole | {"imports": 1}).counts()["jobs"] == 2


@pytest.mark.parametrize(
    ("namespace", "key", "text", "memory"),
    [
        ("pegasus", "memory", "512", 2**29),
        ("condor", "request_memory", "2 GB", 2**31),
        ("condor", "request_memory", "2 * Cpus", 0),
    ],
)
def test_a_dax_profile_gives_the_memory_except_as_format_1(tmp_path, namespace, key, text, memory):
    dax = f'<adag><job id="A" runtime="1"><profile namespace="{namespace}" key="{key}">{text}</profile></job></adag>'
    whole = scenario(saved(tmp_path, "w.dax", dax))
    new, old = topologies.load(whole), topologies.load(whole | {"imports": 1})
    assert [each.workload.workflows[0].tasks[0].memory for each in (new, old)] == [memory, 0]
    assert any("without memory" in note for note in new.notes) == (memory == 0)


def test_on_unlike_cores_a_file_needs_a_speed(tmp_path):
    file = saved(tmp_path, "w.dax", DAX)
    assert "speed: recorded" in refusal(scenario(file, speeds=(1, 2)))
    assert loaded(file | {"speed": "3 MIPS"}, speeds=(1, 2)).tasks[0].length == 30e6


def test_a_file_is_stored_with_the_results(tmp_path):
    results = run(scenario(saved(tmp_path, "w.dax", DAX)))
    results.save(tmp_path / "out")
    (tmp_path / "w.dax").unlink()
    assert run(tmp_path / "out/scenario.yaml").summary["digest"] == results.summary["digest"]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("w.dax", DAX.replace('<parent ref="A"', '<parent ref="Z"'), "names no task 'Z'"),
        ("w.dax", DAX.replace("</adag>", '<child ref="A"><parent ref="B"/></child></adag>'), "B -> A -> B"),
        ("w.dax", DAX.replace(' runtime="10"', ""), "the run time of A is missing"),
        ("w.dax", DAX.replace('id="B"', 'id="A"'), "two tasks are called 'A'"),
        ("w.json", WFFORMAT.replace('"1.5"', '"2.0"'), "schemaVersion"),
        ("w.json", WFFORMAT.replace('"parents": ["A"]', '"parents": ["Z"]'), "names no task 'Z'"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, text, words):
    assert words in refusal(scenario(saved(tmp_path, name, text)))


TASKS = {"tasks": {"a": {"runtime": 1}, "b": {"runtime": 1, "count": 2}}}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"edges": [{"from": "c", "to": "a"}]}, "no task 'c'"),
        ({"edges": [{"from": "a", "to": "a"}]}, "a -> a"),
        ({"edges": [{"from": "a", "to": "b"}, {"from": "a", "to": "b2"}]}, "listed twice"),
        ({"speed": "recorded"}, "speed is for a file"),
        ({"placement": {"a": "nowhere"}}, "nowhere"),
        ({"generate": {"shape": "layered", "layers": 1, "width": 1, "task": {"runtime": 1}}}, "give one of"),
    ],
)
def test_a_bad_workflow_is_refused(keys, words):
    assert words in refusal(scenario(TASKS | keys))


def test_a_networkx_graph_is_a_workflow():
    graph = nx.DiGraph(submit=5)
    graph.add_node(1, runtime=3, site="s0")
    graph.add_node(2, length="4000 MI", site="s1")
    graph.add_edge(1, 2, size=2e8)
    assert run(scenario(graph)).jobs[-1].finish == 5 + 3 + 2 + 4
    assert "directed" in refusal(scenario(graph.to_undirected()))


@pytest.mark.parametrize(("shape", "tasks", "edges"), [("layered", 20, 3 * 5 * 2), ("fork-join", 25, 4 * 5 * 2)])
def test_a_generated_workflow_has_its_ratio(shape, tasks, edges):
    task = {"runtime": {"distribution": "uniform", "min": 1, "max": 9}}
    workflow = loaded({"generate": {"shape": shape, "layers": 4, "width": 5, "ccr": 3, "task": task}})
    assert (len(workflow.tasks), len(set(workflow.edges))) == (tasks, edges)
    sending = fmean(edge.size for edge in workflow.edges) / 100e6
    assert sending / fmean(task.runtime for task in workflow.tasks) == pytest.approx(3)


def chain(*tasks, version="1.0"):
    """WfFormat for tasks that follow one another, each given as its type, its reads and its writes."""
    jobs = [
        {
            "name": f"t{number}",
            "type": kind,
            "runtime": 1,
            "parents": [f"t{number - 1}"] * bool(number),
            "files": [
                {"link": link, "name": name, "size": size}
                for link, files in (("input", reads), ("Output", writes))
                for name, size in files.items()
            ],
        }
        for number, (kind, reads, writes) in enumerate(tasks)
    ]
    return json.dumps({"schemaVersion": version, "workflow": {"jobs": jobs}})


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2"])
def test_a_file_comes_from_the_latest_ancestor_that_writes_it_and_unread_files_return(tmp_path, version):
    steps = [({}, {"f": 1, "plot": 50}), ({"f": 0}, {"f": 20}), ({}, {}), ({"f": 0}, {"end": 3})]
    workflow = loaded(saved(tmp_path, "w.json", chain(*(("compute", *each) for each in steps), version=version)))
    assert edges(workflow) == ((0, 1, 1), (1, 2, 0), (2, 3, 0), (1, 3, 20))
    assert [task.output for task in workflow.tasks] == [50, 0, 0, 3]


def test_a_file_that_pegasus_stages_out_returns_once_and_types_can_be_placed(tmp_path):
    text = chain(("compute", {}, {"f": 9}), ("transfer", {}, {"f": 9}), ("compute", {}, {}))
    workflow = loaded(saved(tmp_path, "w.json", text) | {"placement": {"t2": "s0", "compute": "s1", "transfer": "s0"}})
    assert edges(workflow) == ((0, 1, 9), (1, 2, 0))
    assert [(task.site, task.output) for task in workflow.tasks] == [("s1", 0), ("s0", 9), ("s0", 0)]


def test_simgrids_transfers_are_the_data_on_their_edges(tmp_path):
    tasks = [
        {"name": "a", "runtimeInSeconds": 1},
        {"name": "t", "type": "transfer", "parents": ["a"], "writtenBytes": 5e8},
        {"name": "b", "runtimeInSeconds": 1, "parents": ["t"]},
    ]
    file = saved(tmp_path, "w.json", json.dumps({"schemaVersion": "1.0", "workflow": {"tasks": tasks}}))
    summary = run(scenario(file | {"placement": {"a": "s0", "b": "s1"}})).summary
    assert (summary["bytes_moved"], summary["makespan"]) == (5e8, 1 + 5 + 1)


def test_a_job_takes_what_it_lacks_from_its_own_executable(tmp_path):
    def profile(key, value, namespace="pegasus"):
        return f'<profile namespace="{namespace}" key="{key}">{value}</profile>'

    text = f"""<adag>
      <executable name="x" version="1">{profile("cores", 9)}</executable>
      <executable name="x" version="2">{profile("request_cpus", 4, "condor")}{profile("runtime", 7)}</executable>
      <job id="A" name="x" version="2">{profile("cores", 99, "env")}</job>
      <job id="B" name="x" version="2">{profile("cores", 2)}{profile("runtime", 3)}
        <uses name="f" link="output"><metadata key="size">12</metadata></uses></job></adag>"""
    tasks = loaded(saved(tmp_path, "w.dax", text)).tasks
    assert [(task.cores, task.runtime, task.output) for task in tasks] == [(4, 7, 0), (2, 3, 12)]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("w.yml", 'pegasus: "5.0"\nname: w\njobs: []\n', "a Pegasus 5 YAML workflow, which is not read"),
        ("w.dot", "// made by daggen\ndigraph G {\n a -> b\n}", "Graphviz DOT, which is not read"),
        ("w.cwl", "cwlVersion: v1.2\n", "a CWL workflow"),
        ("w.txt", WFFORMAT, "ending in .json"),
        ("w.json", '{"nb_res": 4}', "a Batsim workload"),
    ],
)
def test_another_format_is_refused_by_its_name(tmp_path, name, text, words):
    message = refusal(scenario(saved(tmp_path, name, text)))
    assert (words in message, "XML" in message) == (True, False)
