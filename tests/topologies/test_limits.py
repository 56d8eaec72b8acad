"""Input past a limit is refused. benchmarks/refusals.py measures how quickly."""

import pytest
from grids import refusal
from oversized import OVERSIZED


@pytest.mark.parametrize("name", OVERSIZED)
def test_refused(tmp_path, name):
    words, write_files = OVERSIZED[name]
    assert words in refusal(write_files(tmp_path))


def test_an_external_entity_is_not_read(write):
    secret = write("secret.txt", "hidden")
    message = refusal(
        write("s.xml", f'<!DOCTYPE scenario [<!ENTITY x SYSTEM "{secret}">]><scenario><name>&x;</name></scenario>')
    )
    assert "entities" in message
    assert "hidden" not in message


def test_only_regular_files_are_read(tmp_path):
    assert "not a regular file" in refusal({"workload": {"table": str(tmp_path)}})
