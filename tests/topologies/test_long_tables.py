"""Tables and traces are read by column, some thousands of rows at a time. Neither shows in what they mean."""

import pytest
from grids import ce, refusal, se, site, star
from hypothesis import given
from hypothesis import strategies as st

import topologies
from actors.plugin.quantities import COUNT, DURATION, LENGTH, SIZE

NUMBERS = st.from_regex(r"-?[0-9]{1,19}([.,][0-9]{1,4})?(e-?[0-9])?", fullmatch=True)
ROWS = 5000


def grid(**workload):
    sites = {name: site(ce=ce(cores=4), se=se()) for name in ("north", "south")}
    return {**star(sites, {}), "files": {"d": {"count": 2, "size": "1 MB", "at": "north"}}, "workload": workload}


def outcome(read):
    try:
        return repr(read())
    except ValueError as error:
        return str(error)


@given(st.data())
def test_a_column_of_quantities_reads_as_its_cells_do(data):
    quantity, units = data.draw(
        st.sampled_from([(DURATION, ["", " min", "ms"]), (SIZE, [" GiB", "kb", ""]), (LENGTH, [" MI"]), (COUNT, [""])])
    )
    text = data.draw(NUMBERS) + data.draw(st.sampled_from(units))
    assert outcome(lambda: quantity.read_all(["1" + units[0], text])[1]) == outcome(lambda: quantity.read(text))


def test_a_table_gives_the_jobs_that_the_same_keys_give_in_a_scenario(write):
    jobs = {
        "a": {"runtime": "2 min", "inputs": "d2", "site": "South", "tags": "kind=reco", "cores": 2},
        "b": {"length": "5 MI", "inputs": "d", "access": "Stream", "read": "20%", "submit": "1,5 h"},
        "c": {"runtime": 7, "site": "north south", "memory": "1 GiB", "priority": -1, "walltime": 9, "origin": "north"},
    }
    keys = list({key: None for own in jobs.values() for key in own})
    rows = [["name", *keys], *([name, *(str(own.get(key, "")) for key in keys)] for name, own in jobs.items())]
    table = write("jobs.csv", "\n".join(map(";".join, rows)))
    listed, read = (list(topologies.load(each).workload.jobs) for each in (grid(jobs=jobs), grid(table=str(table))))
    assert read == listed


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("last,-1,,", "job last.runtime: must be at least 0"),
        ("last,,,", "job last: give either length or runtime"),
        ("last,1,d3,", "job last: there is no file 'd3'"),
        ("j0,1,,", "the job name 'j0' is used twice, first at"),
        ("last,1,,,more", "the cell 'more' is under no column"),
    ],
)
def test_a_fault_far_down_a_table_names_its_line(write, row, words):
    lines = ["name,runtime,inputs,note", 'first,1,,"two', 'lines"', "", *(f"j{n},1,d1," for n in range(ROWS)), row]
    table = write("jobs.csv", "\n".join([*lines, "after,1,,"]))
    assert f"jobs.csv:{len(lines)}: {words}" in refusal(grid(table=str(table)))


def test_a_trace_may_have_words_in_its_optional_fields_and_names_the_line_of_a_fault_far_down(write):
    lines = [
        "; header",
        "",
        *(f"{n} {n} 3 5 1{' -1' * 13} ; remark" for n in range(ROWS)),
        f"x 9999 ? 1_0 1 ? ? 1 1{' ?' * 9}",
    ]
    workload = topologies.load(grid(trace={"file": str(write("t.swf", "\n".join(lines)))})).workload
    assert (workload.column("recorded_wait"), workload.column("runtime")) == ([3] * ROWS + [None], [5] * ROWS + [10])
    trace = write("t.swf", "\n".join([*lines, "# comment", f"y 0 0 soon 1{' -1' * 13}"]))
    assert f"t.swf:{len(lines) + 2}: the run time (field 4) cannot be 'soon'" in refusal(
        grid(trace={"file": str(trace)})
    )


def test_a_record_without_a_submit_time_takes_the_last_one_however_far_back(write):
    submits = [10, 25, *[-1] * ROWS]
    trace = write("t.swf", "\n".join(f"{n} {time} 0 5 1{' -1' * 13}" for n, time in enumerate(submits, 1)))
    assert topologies.load(grid(trace={"file": str(trace)})).workload.column("submit") == [0, *[15] * (ROWS + 1)]
