"""Operations on whole columns give what the plain loops over rows would."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import director
from gridstage.audit.feasibility import Holds, overdue
from gridstage.results import arrays
from gridstage.results.joins import Index, bisect_each
from gridstage.results.tables import Table

SMALL = st.integers(0, 5)


class Row(NamedTuple):
    job: str
    size: int | None


def test_arrays_and_joins_follow_a_change_of_either_table():
    left, right = Table(Row, [Row("a", 1), Row("b", None)]), Table(Row, [Row("b", 0), Row("c", 0), Row("b", 0)])
    assert left.rows_in(right, "job").tolist() == [-1, 2]
    assert list(map(repr, left.numbers("size").tolist())) == ["1.0", "nan"]
    right.append(Row("a", 0))
    assert left.rows_in(right, "job").tolist() == [3, 2]
    left[1] = Row("c", 7)
    assert (left.rows_in(right, "job").tolist(), left.numbers("size").tolist()) == ([3, 1], [1, 7])
    assert left.categories("job").values == ["a", "c"]
    left.sort(reverse=True)
    assert left.categories("job").values == ["c", "a"]


def test_sums_of_bytes_are_exact_beyond_64_bits():
    sizes = Table(Row, [Row("a", 10**18 + 1)] * 20).wholes("size")
    assert arrays.sums_by(np.zeros(20, int), sizes, 1) == [20 * 10**18 + 20]


@given(st.floats(0, 1e13), st.integers(-8, 8), st.sampled_from([0, 0.9e-9, 1.1e-9]))
def test_times_are_compared_as_the_director_does(limit, steps, more):
    time = limit + steps * float(np.spacing(limit)) + more
    assert arrays.not_after(np.array([time]), np.array([limit])).tolist() == [director.not_after(time, limit)]


@given(st.lists(SMALL), st.lists(SMALL))
def test_an_index_finds_every_match_in_order(keys, asked):
    found = Index(np.array(keys, int)).pairs(np.array(asked, int))
    expected = [(one, row) for one, wanted in enumerate(asked) for row, key in enumerate(keys) if key == wanted]
    assert list(zip(*found, strict=True)) == expected


@given(st.lists(SMALL, min_size=10, max_size=10).map(sorted), st.lists(st.tuples(SMALL, SMALL, SMALL), min_size=1))
def test_each_search_stays_within_its_range(values, searches):
    targets, low, lengths = np.array(searches).T
    for side, search in (("left", bisect_left), ("right", bisect_right)):
        expected = [search(values, target, first, first + length) for target, first, length in searches]
        assert bisect_each(np.array(values), targets, low, low + lengths, side).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 1), SMALL, st.integers(1, 4), SMALL), min_size=1))
def test_the_most_in_use_is_that_of_the_holds_which_overlap(holds):
    resources, start, lengths, amounts = np.array(holds).T
    used = Holds(resources, start * 1.0, (start + lengths) * 1.0).in_use(amounts)
    for resource, time, _, _ in holds:
        expected = sum(own for other, began, length, own in holds if other == resource and 0 <= time - began < length)
        assert used[(resources == resource) & (start == time)].max() == expected


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(1, 5), st.integers(1, 3)), min_size=1, max_size=6))
def test_demands_are_overdue_if_and_only_if_some_interval_is_asked_for_more_than_its_length(demands):
    ready, lengths, amounts = np.array(demands, float).T
    due = ready + lengths
    is_too_much = any(amounts[(ready >= a) & (due <= b)].sum() > b - a for a in ready for b in due if a < b)
    assert overdue(ready, due, amounts).any() == is_too_much
