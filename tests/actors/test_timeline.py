from math import inf

from hypothesis import given
from hypothesis import strategies as st

from actors.platform.timeline import Timeline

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


def test_the_past_is_dropped():
    booked = Timeline()
    for now in range(0, 1000, 2):
        booked.forget(now)
        booked.add(now + 2, now + 3, 1)
    assert len(list(booked.steps(-inf))) <= 5


def test_what_is_taken_already_drains_away():
    assert list(Timeline.draining([(10, 1), (4, 2), (10, 3)]).steps(0)) == [(0, 4, 6), (4, 10, 4)]
