"""The audit compares a reservation only with those near it, and must still find every one that does not fit."""

from math import inf

from hypothesis import given
from hypothesis import strategies as st

from actors.records import ReservationRow
from gridstage.audit.reservations import _check_capacity

LENGTHS = st.sampled_from([0.01, 1, 7, 8, 9, 63, 64, 65, 600])
BOOKINGS = st.lists(st.tuples(st.integers(0, 99), LENGTHS, st.sampled_from([inf, 3, 9])), max_size=12)


@given(BOOKINGS)
def test_each_reservation_is_judged_with_all_that_stood_when_it_was_made(bookings):
    rows = [
        (ReservationRow(made, "", "", "", str(made), "w", "cores", made + wait, made + wait + length, 1), made + life)
        for made, (wait, length, life) in enumerate(bookings)
    ]

    def is_overbooked(row):
        standing = [each for each, until in rows if each.time <= row.time < until]
        moments = [each.start for each in standing if row.start <= each.start < row.end]
        return any(sum(each.start <= moment < each.end for each in standing) > 2 for moment in moments)

    found = {violation.entities[1] for violation in _check_capacity(rows, 2)}
    assert found >= {row.use for row, _ in rows if is_overbooked(row)}
    assert not found or any(is_overbooked(row) for row, _ in rows)
