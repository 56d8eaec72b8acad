import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.plugin.quantities import BANDWIDTH, COUNT, DURATION, LENGTH, LOAD, SIZE, SPEED


@pytest.mark.parametrize(
    ("quantity", "text", "value"),
    [
        (SIZE, "2 GB", 2e9),
        (SIZE, "1KiB", 1024),
        (SIZE, "8 Mb", 1e6),
        (SIZE, "1 KB", 1000),
        (SIZE, 0, 0),
        (SIZE, "1,5 GB", 1.5e9),
        (SIZE, "1,500,000 B", 1.5e6),
        (SIZE, "1\N{NO-BREAK SPACE}500 kB", 1.5e6),
        (BANDWIDTH, "1 Gb/s", 1.25e8),
        (BANDWIDTH, "1 GBps", 1e9),
        (BANDWIDTH, "100 Mbit/s", 1.25e7),
        (SPEED, "1000 mips", 1e9),
        (SPEED, "2.5 Gflop/s", 2.5e9),
        (LENGTH, "1 MI", 1e6),
        (LENGTH, "1e3 Mflop", 1e9),
        (DURATION, 5, 5),
        (DURATION, "1.1 ms", 0.0011),
        (DURATION, "2 H", 7200),
        (DURATION, "3 \N{MICRO SIGN}s", 3e-6),
        (LOAD, "30%", 0.3),
        (COUNT, "4.0", 4),
        (COUNT, "1e3", 1000),
    ],
)
def test_units(quantity, text, value):
    assert quantity.read(text) == value


@pytest.mark.parametrize(
    ("quantity", "text", "words"),
    [
        (SIZE, 100, "no unit"),
        (SIZE, "1 gb", "bits or bytes"),
        (BANDWIDTH, "1 MB/S", "bits or bytes"),
        (SIZE, "1,500 MB", "1500 or 1.500"),
        (SIZE, "1 MIPS", "not a unit of size"),
        (BANDWIDTH, "1 GB", "not a unit"),
        (BANDWIDTH, "0 Gb/s", "above 0"),
        (DURATION, "-1 s", "at least 0"),
        (DURATION, "nan", "expected a time"),
        (DURATION, "1e999", "limit"),
        (DURATION, True, "expected a time"),
        (DURATION, "1 h 30 min", "expected a time"),
        (COUNT, 1.5, "whole"),
        (LOAD, 30, "limit"),
        (DURATION, "1.2.3", "not a number"),
    ],
)
def test_what_is_unclear_is_refused(quantity, text, words):
    with pytest.raises(ValueError, match=words):
        quantity.read(text)


@given(st.sampled_from([DURATION, BANDWIDTH, SPEED, LENGTH]), st.floats(1e-6, 1e12), st.integers(0, 10**18))
def test_writing_loses_nothing(quantity, value, size):
    assert quantity.read(quantity.write(value)) == value
    assert SIZE.read(SIZE.write(size)) == size
