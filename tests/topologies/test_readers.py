import gzip
import math

import pytest
from grids import ce, column, link, refusal, se, site, star
from texts import GML, GRAPHML

import topologies


def record(number, submit, runtime, allocated=1, requested=-1, request=-1, partition=-1):
    return f"{number} {submit} 0 {runtime} {allocated} -1 -1 {requested} {request} -1 -1 1 1 -1 -1 {partition} -1 -1"


def traced(path, speeds=(1000,), **keys):
    sites = {f"s{i}": site(ce=ce(cores=8, speed=f"{speed} MIPS")) for i, speed in enumerate(speeds, 1)}
    return {**star(sites, {}), "workload": {"trace": {"file": str(path), **keys}}}


def test_swf_records_are_sorted_shifted_repaired_and_counted(write):
    rows = [
        "; Comment: caf\xe9",
        record(1, 1_000_000_010, 5.5, request=60) + " extra fields",
        "",
        record(2, 1_000_000_000, 0, allocated=-1, requested=4, request=9),
        record(3, 1_000_000_020, -1),
        record(4, 1_000_000_030, 5, allocated=0),
        record(1, -1, 7, request=1),
    ]
    scenario = topologies.load(traced(write("t.SWF.GZ", gzip.compress("\r\n".join(rows).encode("latin-1")))))
    jobs = [(job.name, job.submit, job.runtime, job.cores, job.estimate) for job in scenario.workload.jobs]
    assert jobs == [("2", 0, 0, 4, 9), ("1", 10, 5.5, 1, 60), ("1#2", 30, 7, 1, 1)]
    assert len(scenario.notes) == 5
    assert all(note.startswith("t.SWF.GZ: 1 record ") for note in scenario.notes)


def test_run_times_scale_from_the_traces_speed(write):
    path = write("t.swf", record(1, 0, 100, request=200))
    assert "speed: recorded" in refusal(traced(path, (1000, 4000)))
    assert column(traced(path, (1000, 4000), speed="recorded"), "finish") == {"1": 100}
    scaled = traced(path, (1000, 4000), speed="1000 MIPS")
    assert column(scaled, "finish") == {"1": 25}
    assert next(iter(topologies.load(scaled).workload.jobs)).expected_time("s2", 4e9) == 50


def test_partitions_pin_only_when_asked(write):
    path = write("t.swf", record(1, 0, 1, partition=2))
    assert column(traced(path, (1000, 1000)), "site") == {"1": "s1"}
    assert column(traced(path, (1000, 1000), partitions=["s1", "s2"]), "site") == {"1": "s2"}
    assert "partition 2" in refusal(traced(path, partitions=["s1"]))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.swf", "; header\n1 2 3", "t.swf:2: a record has 18 fields"),
        ("t.swf", record(1, 0, "nan"), "t.swf:1: the run time"),
        ("t.swf", "; only a header", "no record"),
        ("t.swf.gz", gzip.compress(record(1, 0, 1).encode(), mtime=0)[:-9], "cannot read"),
    ],
)
def test_bad_traces(write, name, content, words):
    assert words in refusal(traced(write(name, content)))


def tabled(path):
    files = {name: {"size": "1 MB", "at": "a"} for name in "fg"}
    return {"sites": {"a": site(ce=ce(), se=se())}, "files": files, "workload": {"table": str(path)}}


TABLE = "name,submit,runtime,inputs\n007,0,1.5 s,f g\nb,2,3,\n"


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.encode("utf-8-sig"),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", "\t"),
        "sep=;\n" + TABLE.replace(",", ";").replace("1.5", "1,5"),
        TABLE.replace(",", ", "),
        TABLE.replace("f g", "F G") + "# the end, for now\n",
        "name,submit,runtime,inputs,Remarks\n007,0,1.5 s,f g,see mail\nb,2,3,,\n",
        TABLE.replace("name,submit", '"Name", SUBMIT '),
        "Jobs of the week,,,\n\n" + TABLE.replace("\n", ",\n,,,\n"),
    ],
)
def test_a_table_as_people_save_it(write, content):
    jobs = topologies.load(tabled(write("j.csv", content))).workload.jobs
    assert [(job.name, job.submit, job.runtime, len(job.inputs)) for job in jobs] == [
        ("007", 0, 1.5, 2),
        ("b", 2, 3, 0),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TABLE.replace("submit", "sumbit"), "j.csv:1: unknown column 'sumbit'; did you mean 'submit'"),
        (TABLE.replace("1.5", "1,5"), "j.csv:2: the cell 'f g' is under no column"),
        (TABLE.replace("b,2,3,", "b,3"), "j.csv:3: the row has 2 cells"),
        (TABLE.replace("b,", "007,"), "j.csv:3: the job name '007' is used twice"),
        (TABLE.replace("f g", "f h"), "j.csv:2: job 007: there is no file 'h'"),
        (TABLE.replace(",", ";").replace("1.5", "1.500"), "thousands or decimals"),
        (TABLE.encode("utf-16"), "not UTF-8"),
        ("name\truntime\na\t1.500\nb\t2,5\nc\t0.5", "thousands or decimals"),
        (TABLE + "Total,2,4.5,\n", "j.csv:4: the row Total looks like a sum"),
        (TABLE + "#c,2,4.5,\n", "a row or a comment"),
        ("name,runtime (s)\na,1", "unknown column 'runtime_(s)'; did you mean 'runtime'"),
        ("a,b\n1,2", "no header"),
    ],
)
def test_bad_tables(write, content, words):
    assert words in refusal(tabled(write("j.csv", content)))


@pytest.mark.parametrize(("name", "content"), [("z.gml", GML), ("z.graphml", GRAPHML)])
def test_zoo_graphs(write, name, content):
    network = {"file": str(write(name, content)), "links": [link("b", "X#2", "1 TB/s")]}
    scenario = {"sites": {"NO": {}, "b": {}}, "network": network}
    assert "2 of the 3 links" in refusal(scenario)
    loaded = topologies.load(scenario, overrides={"network.default_bandwidth": "4 MB/s"})
    hops = loaded.grid.topology.between("NO", "b").hops
    quarter_of_the_equator = math.pi / 2 * 6371e3 / 2e8
    assert [hop.link.bandwidth for hop in hops] == [5e6, 4e6, 1e12]
    assert [hop.link.latency for hop in hops] == pytest.approx([quarter_of_the_equator] * 2 + [0])
    assert (loaded.counts()["links"], len(loaded.notes)) == (4, 3)


def test_a_table_may_have_dates_and_clock_times(write):
    rows = "a,2024-03-01 0:00:10,1:00:30,2024-03-01T02:00:10\nb,2024/02/29 23:59,1-00:00:00,\n"
    jobs = topologies.load(tabled(write("j.csv", f"name,submit,runtime,deadline\n{rows}"))).workload.jobs
    assert [(job.name, job.submit, job.runtime, job.deadline) for job in jobs] == [
        ("b", 0, 86400, None),
        ("a", 70, 3630, 7200),
    ]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("a,01/02/2024 10:00,1", "j.csv:2: submit: 01/02/2024 10:00 could have its day or its month first"),
        ("a,5,1\nb,2024-01-02,1", "j.csv:2: submit: 5 is a number, but another time is a date"),
        ("a,2024-01-02,1\nb,,1", "j.csv:3: submit: the cell is empty"),
        ("a,0,1:30", "runtime: 1:30 could be hours and minutes"),
        ("a,0,2024-01-02", "only submit can be one"),
    ],
)
def test_times_with_two_readings_are_refused(write, rows, words):
    assert words in refusal(tabled(write("j.csv", f"name,submit,runtime\n{rows}")))


def submitted_at(write, *times):
    return tabled(write("j.csv", "name;submit;runtime\n" + "".join(f"j{n};{at};1\n" for n, at in enumerate(times))))


@pytest.mark.parametrize("times", [("45123.52", "45124.1"), ("45123,52", "45124"), ("45123", "45130")])
def test_a_spreadsheets_counts_of_days_are_refused_except_as_format_1(write, times):
    scenario, first = submitted_at(write, *times), times[0].replace(",", ".")
    assert f"j.csv: submit: times such as {first} look like a spreadsheet's counts of days" in refusal(scenario)
    assert column(scenario | {"imports": 1}, "submit")["j0"] == float(first)


@pytest.mark.parametrize(
    "times",
    [
        ("45123.5 s", 45124),
        (0, 45123.5, 45124),
        (36000.5, 45123.5),
        (43200, 43260),
        (45123.5, 45123.5),
        (20000.5, 20001),
    ],
    ids=["a unit", "an early one", "far apart", "round", "equal", "before 1990"],
)
def test_seconds_are_not_taken_for_counts_of_days(write, times):
    submits = list(column(submitted_at(write, *times), "submit").values())
    assert submits == [float(str(time).removesuffix(" s")) for time in times]


def test_counts_of_days_are_refused_in_an_availability_table(write):
    failures = [{"trace": str(write("f.csv", "target,at,until\na.ce,45123.5,45123.75"))}]
    assert "counts of days" in refusal({"sites": {"a": site(ce=ce())}, "failures": failures})


def test_a_tables_dates_across_a_change_of_the_clocks_are_noted_unless_they_have_offsets(write):
    (note,) = topologies.load(submitted_at(write, "2024-03-31 01:00", "2024-03-31 04:00")).notes
    assert "changed their clocks" in note
    exact = topologies.load(submitted_at(write, "2024-03-31 01:00+01:00", "2024-03-31 04:00+02:00"))
    assert ([job.submit for job in exact.workload.jobs], exact.notes) == ([0, 7200], ())


@pytest.mark.parametrize(("row", "column"), [("soon,9", "at"), ("1,later", "until"), ("9,1", "until")])
def test_a_bad_cell_of_an_availability_table_is_blamed_on_its_own_column(write, row, column):
    failures = [{"trace": str(write("f.csv", f"target,at,until\na.ce,{row}"))}]
    assert f"f.csv:2: {column}: " in refusal({"sites": {"a": site(ce=ce())}, "failures": failures})


def graph(write, edge, sites="ab"):
    nodes = 'node [ id 0 label "a" lon 0 lat 0 ] node [ id 1 label "b" lon 0 lat 90 ]'
    path = write("g.gml", f"graph [ {nodes} edge [ source 0 target 1 {edge} ] ]")
    return {"sites": {name: {} for name in sites}, "network": {"file": str(path), "default_bandwidth": "1 B/s"}}


@pytest.mark.parametrize(
    ("edge", "bandwidth", "kilometres"),
    [
        ('LinkSpeed "2.5" LinkSpeedUnits "G" dist 300', 2.5e9 / 8, 300),
        ('LinkSpeed 64 LinkSpeedUnits "K" LinkStatus "Current"', 8000, math.pi / 2 * 6371),
        ('LinkSpeed "1" LinkSpeedUnits "G" LinkSpeedRaw 800 dist 0', 100, 0),
        ('LinkSpeed "<10" LinkSpeedUnits "G" dist 1', 1, 1),
        ('LinkSpeed "10" dist 1', 1, 1),
    ],
)
def test_a_links_speed_and_length_in_each_way_that_graphs_state_them(write, edge, bandwidth, kilometres):
    route = topologies.load(graph(write, edge)).grid.topology.between("a", "b")
    assert (route.bandwidth, route.latency) == pytest.approx((bandwidth, kilometres / 200_000))


def test_a_link_under_construction_carries_nothing(write):
    assert "no route" in refusal(graph(write, 'LinkStatus "Under construction"'))


def test_a_graph_that_no_site_is_joined_to_is_noted(write):
    assert "no site is joined" in str(topologies.load(graph(write, "", sites="x")).notes)
    assert "no site is joined" not in str(topologies.load(graph(write, "", sites="a")).notes)
    attached = topologies.load(graph(write, "", sites="x"), overrides={"network.attach.bandwidth": "1 Gb/s"})
    assert "no site is joined" not in str(attached.notes)
