"""For a long soak: pytest tests/gridstage/test_random_grids.py --soak 10000"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given
from random_grids import scenarios

import gridstage
import topologies

RIGHTFUL = "can give|wall time|will never exist|end of its lifetime|exist or ever will|come to exist|be recalled"


@given(scenarios())
def test_the_run_ends_the_audit_is_clean_and_the_digest_repeats(scenario):
    results = gridstage.run(scenario)
    assert results.audit().violations == ()
    assert "failures" in scenario or all(
        job.status == "done" or job.deadline is not None or re.search(RIGHTFUL, job.reason) for job in results.jobs
    )
    with TemporaryDirectory() as scratch:
        results.save(Path(scratch, "out"))
        stored = gridstage.Results.load(Path(scratch, "out"))
        assert (stored.summary, stored.tables) == (results.summary, results.tables)
        twin = Path(scratch, "twin.xml")
        twin.write_text(topologies.converted(topologies.load(Path(scratch, "out", "scenario.yaml")), twin))
        assert gridstage.run(twin).summary["digest"] == results.summary["digest"]
