"""The worked examples in tests/cases, each of which states its expectations in comments."""

import csv
import json
import operator
import re
import shlex
from pathlib import Path

import pytest
from grids import ROOT

DIRECTIVE = re.compile(r"^(?:#|<!--) (run|expect|same|refuse): *(.*?) *(?:-->)?$", re.MULTILINE)


def runs_of(case):
    """Each run's arguments and checks. The checks before the first `run:` apply to every run."""
    groups = [("", [])]
    for kind, text in DIRECTIVE.findall(case.read_text()):
        if kind == "run":
            groups.append((text, list(groups[0][1])))
        else:
            groups[-1][1].append((kind, text))
    return groups[1:] or groups


def look_up(out, path):
    table, _, rest = path.partition(".")
    if table == "summary":
        return json.loads((out / "summary.json").read_text())[rest]
    rows = list(csv.DictReader((out / f"{rest if table == 'rows' else table}.csv").read_text().splitlines()))
    if table == "rows":
        return len(rows)
    name, _, column = rest.rpartition(".")
    row = next(row for row in rows if next(iter(row.values())) == name)
    return float(row["finish"]) - float(row["start"]) if column == "duration" else row[column]


def holds(found, relation, wanted):
    if not re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", str(wanted)):
        return found == wanted
    is_equal = float(found) == pytest.approx(float(wanted), rel=1e-9)
    return is_equal or {"=": operator.eq, "<=": operator.le, ">=": operator.ge}[relation](float(found), float(wanted))


@pytest.mark.parametrize("case", sorted(ROOT.glob("tests/cases/*/*.*ml")), ids=lambda case: case.name)
def test_case(cli, case):
    first = {}
    for number, (arguments, checks) in enumerate(runs_of(case)):
        out = Path(f"out{number}")
        status, output = cli("run", case, "--out", out, *shlex.split(arguments))
        assert checks
        for kind, text in checks:
            assert status == (2 if kind == "refuse" else 0), output
            if kind == "refuse":
                assert all(word in output.replace(str(case), "") for word in text.split())
                assert not out.exists()
            elif kind == "same":
                assert holds(look_up(out, text), "=", first.setdefault(text, look_up(out, text))), (arguments, text)
            else:
                path, relation, wanted = text.split(maxsplit=2)
                assert holds(look_up(out, path), relation, wanted), (arguments, text, look_up(out, path))
