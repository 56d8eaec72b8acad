"""Tables that lie in a temporary file, and the forms in which tables are written."""

import csv
import io
import pickle
from contextlib import contextmanager, suppress
from enum import Enum, IntEnum
from hashlib import sha256
from itertools import repeat
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pyarrow.parquet
import pytest
from grids import one_site, run
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack

import gridstage
import topologies
from actors import GridActor, register
from director.blocks import list_header
from director.columns import Column
from gridstage.results.tables import Table, digest

CELLS = [st.integers(), st.floats(), st.floats(1e-7, 1e17), st.text(), st.text("=+a,\"'\n"), st.booleans()]
COLUMN = st.one_of(st.lists(kind | st.none(), min_size=3, max_size=3) for kind in [*CELLS, st.one_of(CELLS)])
ALIKE = st.lists(st.sampled_from([0, 0.0, -0.0, False, 1, 1.0, True, "", None]), min_size=3, max_size=3)
ALIKE |= ALIKE.map(lambda cells: cells[:1] * 3)


class Pair(NamedTuple):
    name: object
    value: object


def csv_of(table):
    table.write_csv(text := io.StringIO())
    return text.getvalue()


def csv_by_module(header, rows):
    guarded = [[f"'{c}" if isinstance(c, str) and c[:1] in tuple("=+-@\t\r'") else c for c in row] for row in rows]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([header, *guarded])
    return text.getvalue()


@pytest.fixture
def short_blocks(monkeypatch):
    """Call it to make every column of 8 cells or more go to a file."""

    def shorten():
        for module in ("director.columns", "gridstage.results.tables"):
            monkeypatch.setattr(f"{module}.BLOCK", 4)
            monkeypatch.setattr(f"{module}.LONG", 8)
        monkeypatch.setattr("director.engine._TOKENS_BETWEEN_WRITES", 10)

    return shorten


def test_a_column_in_a_file_gives_back_exactly_what_it_was_given(short_blocks):
    short_blocks()
    cells = [
        *"ssss",
        1,
        1.0,
        True,
        1,
        0.0,
        -0.0,
        0.0,
        0.0,
        None,
        "a",
        "a",
        -0.0,
        0.0,
        (1, 2),
        2**70,
        "\ud800",
        {"x"},
        *range(9),
        float("inf"),
    ]
    column = Column(cells)
    for copy in (column, pickle.loads(pickle.dumps(column)), [column[each] for each in range(len(cells))]):
        assert list(map(repr, copy)) == list(map(repr, cells))
    assert [column[each] for each in [0, 19, -1, 5] * 9] == [cells[each] for each in [0, 19, -1, 5] * 9]
    assert column[17:2:-3] == cells[17:2:-3]


def test_cells_that_message_pack_would_change_stay_as_they_are(short_blocks):
    short_blocks()
    word, number = Enum("Word", {"A": "a"}, type=str).A, IntEnum("Number", "ONE").ONE
    cells = [None, word, "b", "b", 2, number, 3, 4, "c", [1], "d", "e", 0.5, float("nan"), 1.5, None]
    cells += [1.0, Enum("Share", {"HALF": 0.5}).HALF, 2.0, 3.0]
    assert repr(list(Column(cells))) == repr(cells)


@contextmanager
def blocks_of_three():
    with patch("director.columns.BLOCK", 3), patch("director.columns.LONG", 9):
        yield


@given(st.lists(COLUMN | ALIKE, min_size=1, max_size=5), st.data())
def test_a_packed_column_has_the_cells_the_digest_and_the_csv_of_a_list(blocks, data):
    cells = [cell for block in blocks for cell in block][data.draw(st.integers(0, 2)) :]
    rows = data.draw(st.lists(st.integers(0, len(cells) - 1)))
    with blocks_of_three():
        table = Table.of_columns(Pair, [iter(cells), repeat("x", len(cells))])
        assert repr(table.column("name")) == repr(cells)
        assert repr(table.taken(rows).column("name")) == repr([cells[row] for row in rows])
        assert csv_of(table) == csv_by_module(["name", "value"], [(cell, "x") for cell in cells])
        with suppress(OverflowError):
            expected = sha256(b"t\n" + msgpack.encode(cells) + msgpack.encode(["x"] * len(cells)))
            assert digest({"t": table}, {}) == expected.hexdigest()


@given(
    st.lists(st.sampled_from([None, 0, 0.0, 2, 2.5, -1e300]), min_size=1), st.lists(st.sampled_from("ab"), min_size=1)
)
def test_a_packed_column_gives_the_arrays_of_a_list(numbers, texts):
    with blocks_of_three():
        array = Table.of_columns(Pair, [iter(numbers), numbers]).numbers("name")
        assert [None if each != each else each for each in array.tolist()] == numbers
        assert Table.of_columns(Pair, [array, array]).column("name") == numbers
        found = Table.of_columns(Pair, [iter(texts), texts]).categories("name")
        assert (found.values, list(map(found.at, range(len(texts))))) == (list(dict.fromkeys(texts)), texts)


@pytest.mark.parametrize("length", [0, 15, 16, 2**16 - 1, 2**16])
def test_the_header_of_a_list_is_that_of_message_pack(length):
    assert list_header(length) + msgpack.encode(None) * length == msgpack.encode([None] * length)


def test_a_table_in_a_file_changes_as_a_list_does(short_blocks):
    short_blocks()
    rows = [Pair(f"n{number % 3}", number) for number in range(21)]
    table = Table(Pair, rows)
    assert all(isinstance(own, Column) for own in table.cells)
    for each in (table, rows):
        each.extend([Pair("last", 0)] * 5)
        each.sort()
        each[3] = Pair("new", -1)
        del each[10:12]
        each.insert(0, Pair("first", 0))
    assert table == rows


@pytest.mark.parametrize("example", ["cms-testbed", "heft-paper"])
def test_results_are_the_same_whether_or_not_their_tables_went_to_a_file(example, short_blocks, tmp_path):
    usual = gridstage.run(f"example:{example}")
    usual.save(tmp_path / "usual")
    short_blocks()
    written = gridstage.run(f"example:{example}")
    written.save(tmp_path / "written")
    assert isinstance(written.jobs.cells[0], Column)
    assert (written.summary, written.tables) == (usual.summary, usual.tables)
    for path in (tmp_path / "usual").glob("*.*"):
        assert path.read_bytes() == (tmp_path / "written" / path.name).read_bytes(), path.name
    assert gridstage.Results.load(tmp_path / "written").audit()


def test_records_leave_memory_while_the_run_goes_on(short_blocks):
    short_blocks()
    director = topologies.build(topologies.load(one_site({"j": {"count": 200, "interval": 20, "runtime": 1}})))
    director.run(until=3000)
    ended = director.records["jobs"]
    assert len(ended.cells) < 10 * len(ended[0])
    assert [row.job for row in ended] == [f"j{number}" for number in range(1, 151)]


@given(st.lists(COLUMN, min_size=1, max_size=3))
def test_csv_text_is_that_of_the_csv_module_with_formulas_guarded(columns):
    table = Table.named("abc"[: len(columns)])
    table.extend(zip(*columns, strict=True))
    assert csv_of(table) == csv_by_module(table.columns, table)


def test_csv_has_floats_of_every_size_as_python_writes_them():
    sizes = [sign * digits * 10.0**power for power in range(-30, 30) for digits in (1, 1.25, 9.999) for sign in (1, -1)]
    rows = [Pair(size, None if size < 0 else size) for size in sizes * 4]
    assert csv_of(Table(Pair, rows)) == csv_by_module(Pair._fields, rows)


def test_parquet_files_hold_the_tables_with_their_types(cli):
    assert cli("run", "example:cms-testbed", "--out", "out", "--parquet")[0] == 0
    results = gridstage.Results.load("out")
    for name, table in results.tables.items():
        stored = pyarrow.parquet.read_table(f"out/{name}.parquet")
        assert stored.to_pydict() == {column: table.column(column) for column in table.columns}, name
    types = [str(each) for each in pyarrow.parquet.read_schema("out/failures.parquet").types]
    assert types == ["string", "string", "double", "double"]  # even without a row
    assert cli("run", "example:heft-paper", "--out", "out", "--force")[0] == 0
    assert not list(Path("out").glob("*.parquet"))


def test_a_plugins_table_and_the_trace_become_parquet_whatever_they_hold(tmp_path):
    @register
    class Scribe(GridActor):
        def on_start(self):
            for row in (Pair("=a", 1), Pair(2, 2.5), Pair(None, None)):
                self.record("notes", row)

    scenario = one_site({"j": {"runtime": 1}})
    scenario["sites"]["a"]["actors"]["scribe"] = {"type": "Scribe"}
    results = run(scenario, trace=True)
    results.save(tmp_path / "out", parquet=True)
    notes = pyarrow.parquet.read_table(tmp_path / "out/notes.parquet").to_pydict()
    assert notes == {"name": ["=a", "2", None], "value": [1.0, 2.5, None]}
    assert pyarrow.parquet.read_table(tmp_path / "out/trace.parquet").num_rows == results.summary["tokens"]


def test_parquet_is_refused_before_the_run_without_a_folder_or_without_its_library(cli, monkeypatch):
    assert cli("run", "example:heft-paper", "--parquet") == (
        2,
        "gridstage: --parquet writes tables into a folder, and so needs --out\n",
    )
    monkeypatch.setattr("gridstage.results.parquet.find_spec", lambda _: None)
    status, text = cli("run", "example:heft-paper", "--out", "out", "--parquet")
    assert (status, "gridstage[parquet]" in text, Path("out").exists()) == (2, True, False)
