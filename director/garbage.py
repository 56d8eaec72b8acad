"""When to look for garbage, which is rarely, and how to give its memory back."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections() -> Iterator[None]:
    """Look for reference cycles only rarely. Loading and running make millions of objects and hardly any cycles."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def give_memory_back() -> None:
    """Collect all garbage, and return free memory to the system where the C library would otherwise keep it."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):  # Only glibc has it.
        trim(ctypes.c_size_t(0))
