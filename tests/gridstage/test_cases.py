"""The worked examples in tests/cases, each of which states its expectations in comments."""

import csv
import json
import operator
import re
import shlex
from pathlib import Path

import pytest
from grids import ROOT

DIRECTIVE = re.compile(r"^(?:#|<!--) (run|expect|refuse): *(.*?) *(?:-->)?$", re.MULTILINE)


def runs():
    for case in sorted((ROOT / "tests/cases").glob("*/*")):
        groups = [("", [])]
        for kind, text in DIRECTIVE.findall(case.read_text()):
            if kind == "run":
                groups.append((text, list(groups[0][1])))
            else:
                groups[-1][1].append((kind, text))
        for arguments, checks in groups[1:] or groups:
            yield pytest.param(case, arguments, checks, id=f"{case.name} {arguments}")


def look_up(path):
    table, _, rest = path.partition(".")
    if table == "summary":
        return json.loads(Path("out/summary.json").read_text())[rest]
    name, _, column = rest.rpartition(".")
    rows = csv.DictReader(Path(f"out/{table}.csv").read_text().splitlines())
    row = next(row for row in rows if row["job" if table == "jobs" else "file"] == name)
    return float(row["finish"]) - float(row["start"]) if column == "duration" else row[column]


@pytest.mark.parametrize(("case", "arguments", "checks"), list(runs()))
def test_case(cli, case, arguments, checks):
    status, output = cli("run", case, "--out", "out", *shlex.split(arguments))
    assert checks
    for kind, text in checks:
        assert status == (2 if kind == "refuse" else 0), output
        if kind == "refuse":
            assert all(word in output.replace(str(case), "") for word in text.split())
            assert not Path("out").exists()
            continue
        path, relation, wanted = text.split(maxsplit=2)
        if not wanted[0].isdigit():
            assert look_up(path) == wanted
        elif float(look_up(path)) != pytest.approx(float(wanted), rel=1e-9):
            assert {"=": operator.eq, "<=": operator.le, ">=": operator.ge}[relation](
                float(look_up(path)), float(wanted)
            )
