"""Repeats the papers' experiments from the study files in `papers/`, and sets them beside the published values."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gridstage.reproduction import dgridsim, gridsim
from gridstage.reproduction.common import PAPERS, BesidePublished, RunStudy
from gridstage.results.folders import OutputError, is_free, replacing
from gridstage.results.study import JOURNAL, StudyResults
from gridstage.studies.conducting import study

_EXPERIMENTS: dict[str, Callable[[RunStudy, bool, Path], BesidePublished]] = {
    "dgridsim": dgridsim.tables,
    "gridsim-failures": gridsim.failures,
    "gridsim4dag": gridsim.workflow,
}


def reproduce(paper: str, *, out: Path, quick: bool, **running: Any) -> tuple[str, bool]:
    """Run one paper's experiments, and return the text for people and whether every run succeeded.

    Each study gets a folder of its own in `out`, and `running` holds further arguments of `gridstage.study`. Raises
    `OutputError` if `out` holds something else.
    """
    if not is_free(out) and not any(out.glob(f"{paper}*/{JOURNAL}")):
        raise OutputError(f"{out} holds something other than a reproduction of {paper}; choose another folder")
    studies: list[StudyResults] = []

    def run_study(name: str, **keys: Any) -> StudyResults:
        studies.append(study(PAPERS / f"{name}.yaml", out=out / name, **keys, **running))
        return studies[-1]

    table, lines = _EXPERIMENTS[paper](run_study, quick, out)
    lines += [f"Note: {note}" for each in studies for note in each.notes if " hit the cap " in note]
    lines += [
        f"Failed: {each.cell}: {each.error}\n  Repeat it with: {each.repeat}"
        for own in studies
        for each in own.failures
    ]
    text = "\n".join(lines)
    with replacing(out / "reproduction.csv") as new, new.open("w", encoding="utf-8", newline="") as file:
        table.write_csv(file)
    with replacing(out / "reproduction.txt") as new:
        new.write_text(text + "\n", encoding="utf-8")
    return text, not any(each.failures for each in studies)
