"""The files at time 0 are kept by column, and read as dictionaries would."""

import pickle

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from actors.platform.files import InitialFiles, Masters
from tokens import DataFile, Tags

HERE, BOTH = ("a.se",), ("a.se", "b.se")
SIZES = {f"run{number}": number for number in range(1, 13)} | {"run13": 5, "run21": 7, "run22": 8, "log": 9}
HOLDERS = dict.fromkeys(SIZES, HERE) | {"run22": BOTH, "log": BOTH}


def listed():
    files = InitialFiles()
    files.add_copies("run", range(1, 13), [HERE] * 12, Tags())
    files.add("run13", 5, HERE)
    files.add_copies("run2", [7, 8], [HERE, BOTH], Tags())
    files.add("log", 9, BOTH[:1])
    files.add("log", 9, BOTH[1:])
    return files


@pytest.fixture
def files():
    return listed()


def test_files_and_masters_have_the_items_of_dictionaries_in_their_order(files):
    for own in (files, pickle.loads(pickle.dumps(files))):
        assert list(own.items()) == [(name, DataFile(name, size)) for name, size in SIZES.items()]
        masters = Masters(own)
        assert list(masters.items()) == list(HOLDERS.items()) == [(name, masters[name]) for name in masters]
        assert (len(own), len(masters), masters) == (len(SIZES), len(SIZES), HOLDERS)
    assert files["run22"] is files["run22"]


@pytest.mark.parametrize(
    "name", ["run", "run0", "run01", "run14", "run20", "run23", "run-1", "run\u0661", "Run1", "log1", "", "1", 1, None]
)
def test_a_name_that_only_looks_like_a_copys_is_no_file(files, name):
    masters = Masters(files)
    assert (name in files, name in masters, files.get(name), masters.get(name), masters[name]) == (
        False,
        False,
        None,
        None,
        (),
    )
    with pytest.raises(KeyError):
        files[name]


@given(st.lists(st.sampled_from(["run1", "run2", "run3", "run22", "other"])))
@example([*HOLDERS, "other", "log"])
def test_the_masters_of_many_files_are_found_in_any_order(names):
    assert list(Masters(listed()).of_each(names)) == [HOLDERS.get(name, ()) for name in names]


def test_each_copy_has_the_tags_of_its_entry(files):
    files.add_copies("raw", [1, 1], [HERE] * 2, Tags({"kind": "raw"}))
    assert (files["raw2"].tags, files["run2"].tags) == (Tags({"kind": "raw"}), Tags())
