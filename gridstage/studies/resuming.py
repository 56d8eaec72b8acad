"""Decides whether a study continues the one that is stored in its folder."""

from pathlib import Path

from gridstage.results.folders import OutputError
from gridstage.studies.design import Design
from gridstage.studies.engines import Engine
from gridstage.studies.journal import Journal


def begin(plan: Design, journal: Journal, engine: Engine, folder: Path | None, *, force: bool) -> None:
    """Make the journal ready for this study's runs.

    Raises `OutputError` if that would mix them with runs of something else, or replace the tables of another study.
    """
    # Further values and runs extend a study, but other keys make another one.
    fingerprints = {"what is varied": repr(sorted(plan.columns)), "the first seed": str(plan.seed)}
    fingerprints |= plan.inputs.fingerprints
    # A plug-in may find its files from its own path, so in a copy of the user's folder it would read other ones.
    files = [Path(file).resolve() for file in (*plan.inputs.code.plugin_files, plan.inputs.code.script) if file]
    places = {f"the folder of the plug-in {_name_of(path)}": str(path.parent) for path in files}
    afresh = force or not journal.scenarios()
    if not afresh:
        changed = journal.changed(fingerprints) or _changed_files(journal, engine, places)
        obstacle = f"{changed[0]} has changed since the runs in {folder} were made" if changed else None
        if obstacle := obstacle or _other_cells(plan, journal, folder):
            raise OutputError(f"{obstacle}; choose another folder, or discard its runs with --force")
    journal.begin(fingerprints | places, afresh=afresh)


def _name_of(module: Path) -> str:
    return module.parent.name if module.stem == "__init__" else module.name


def _changed_files(journal: Journal, engine: Engine, places: dict[str, str]) -> list[str]:
    """Name the files that plug-ins opened in the stored runs and that have changed, or the plug-ins that have moved."""
    read = sorted(journal.files_read())
    if not read:
        return []
    now = engine.fingerprints_of([path for path, _ in read])
    changed = [f"the file {path}, which a plug-in opened," for path, then in read if now[path] != then]
    return changed or journal.changed(places)


def _other_cells(plan: Design, journal: Journal, folder: Path | None) -> str | None:
    """Say how the stored study differs, if this one shares no cell with it or would drop one from its tables."""
    stored, wanted = journal.scenarios(), set(plan.inputs.scenarios)
    if not stored & wanted:
        return f"{folder} holds a study of another scenario or of other values"
    for label, scenario in journal.finished_cells().items():
        if scenario in stored and scenario not in wanted:
            return f"{folder} holds a finished study with {label}, which this one leaves out"
    return None
