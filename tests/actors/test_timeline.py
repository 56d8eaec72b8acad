from math import inf
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from actors.platform.timeline import Timeline, not_free_before

INTERVALS = st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5), st.integers(1, 3)), max_size=6)


@given(INTERVALS, st.integers(0, 6), st.integers(0, 3), st.integers(1, 4))
def test_a_timeline_agrees_with_counting_each_second(intervals, cancelled, most, duration):
    booked = Timeline()
    for sign, some in ((1, intervals), (-1, intervals[:cancelled])):
        for start, length, amount in some:
            booked.add(start, start + length, sign * amount)
    each = [sum(n for start, length, n in intervals[cancelled:] if start <= t < start + length) for t in range(20)]
    assert [booked.at(t) for t in range(20)] == each
    assert [booked.peak(t, t + 3) for t in range(12)] == [max(each[t : t + 3]) for t in range(12)]
    free = [t for start, end in booked.gaps(most, 0, 20) for t in range(int(start), int(end))]
    assert free == [t for t in range(20) if each[t] <= most]
    assert booked.first_gap(most, 0, duration)[0] == next(t for t in range(15) if max(each[t : t + duration]) <= most)
    assert booked.area(2) == sum(each[2:])


def taken_each_second(intervals):
    booked = Timeline()
    for start, length, amount in intervals:
        booked.add(start, start + length, amount)
    return booked, [sum(n for start, length, n in intervals if start <= t < start + length) for t in range(140)]


BACKLOG = st.lists(st.tuples(st.integers(0, 99), st.integers(1, 6), st.integers(1, 2)), min_size=10, max_size=40)


@given(BACKLOG, BACKLOG, st.integers(0, 1), st.integers(0, 30), st.integers(1, 9), st.sampled_from([8, 1000]))
def test_long_and_short_searches_agree_with_counting_each_second(one, other, most, start, duration, few_steps):
    with patch("actors.platform.timeline._FEW_STEPS", few_steps):
        (booked, each), (second, others) = taken_each_second(one), taken_each_second(other)
        fits = [t for t in range(start, 120) if max(each[t : t + duration]) <= most]
        booked.add(start, 100, 2)
        assert booked.peak(start, 100) == max(each[start:100]) + 2
        booked.add(start, 100, -2)
        assert booked.first_gap(most, start, duration)[0] == fits[0]
        gaps = booked.gaps(most, start, 119 + duration, duration)
        assert [t for opens, closes in gaps for t in range(int(opens), int(closes) - duration + 1)] == fits
        last = booked.last_gap(most, start, 60, duration)
        assert (last and last[1] - duration) == max((t for t in fits if t + duration <= 60), default=None)
        assert booked.area(start) == sum(each[start:])
        both = next(t for t in fits if max(others[t : t + duration]) <= most)
        skipped_to = not_free_before([(booked, most), (second, most)], start, duration)
        assert start <= skipped_to <= both
    assert [booked.above(most, start).at(t) for t in range(start, 140)] == [n > most for n in each[start:]]


def test_a_copy_changes_alone():
    booked, _ = taken_each_second([(0, 5, 1)])
    booked.copy().add(2, 9, 1)
    assert (list(booked.steps(0)), booked.freed(7), booked.freed(4)) == ([(0, 5, 1)], 5, -inf)


def test_the_past_is_dropped():
    booked = Timeline()
    for now in range(0, 1000, 2):
        booked.forget(now)
        booked.add(now + 2, now + 3, 1)
    assert len(list(booked.steps(-inf))) <= 5
