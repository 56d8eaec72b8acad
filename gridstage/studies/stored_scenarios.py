"""Keeps a study's folder `scenarios/`, in which the user may keep files too.

Gridstage names each file there after its content. So a file is known to be ours, and unedited, by its name alone.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gridstage.results.folders import OutputError, scratch_in
from gridstage.studies.inputs import StudyInputs, input_name, scenario_name
from topologies import ScenarioError
from topologies.documents.files import input_files, read_document


def require_room(inputs: StudyInputs, folder: Path) -> None:
    """Raise `OutputError` if something of the user's lies where one of the study's files belongs."""
    for name, content in inputs.files.items():
        path = folder / name
        in_the_way = [each for each in path.parents if each.exists() and not each.is_dir()]
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            in_the_way.append(path)
        if in_the_way:
            raise OutputError(f"{in_the_way[0]} is not as Gridstage wrote it; move it away, and run the study again")


def store(inputs: StudyInputs, folder: Path) -> None:
    """Add those of the study's files that are missing, each whole or not at all."""
    require_room(inputs, folder)
    missing = {name: content for name, content in inputs.files.items() if not (folder / name).exists()}
    folder.mkdir(exist_ok=True)
    with scratch_in(folder) as scratch:
        replace(inputs, files=missing).unpack(scratch)
        for name in missing:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(folder / name)


def remove_others(inputs: StudyInputs, folder: Path, source: Path | None) -> None:
    """Remove what Gridstage wrote for earlier studies, except a scenario that is the `source` of this one."""
    earlier = [path for path in folder.glob("*.yaml") if path.name not in inputs.files and _is_our_scenario(path)]
    spared = [path for path in earlier if source is not None and path.resolve() == source.resolve()]
    needed = {*inputs.files, *(name for path in spared for name in _our_inputs(path))}
    for scenario in (path for path in earlier if path not in spared):
        for name in set(_our_inputs(scenario)) - needed:
            (folder / name).unlink()
            with suppress(OSError):  # A folder that still holds something stays.
                (folder / name).parent.rmdir()
                (folder / name).parent.parent.rmdir()
        scenario.unlink()


def _is_our_scenario(path: Path) -> bool:
    return _is_plain_file(path) and path.name == scenario_name(path.read_bytes())


def _our_inputs(scenario: Path) -> Iterator[str]:
    """Yield the input files of a stored scenario that Gridstage wrote and that nobody has edited."""
    with suppress(ScenarioError):  # The inputs of a scenario that this version cannot read are left where they are.
        for holder, key in input_files(read_document(scenario)):
            path = scenario.parent / str(holder[key])
            if _is_plain_file(path) and holder[key] == input_name(path.name, path.read_bytes()):
                yield holder[key]


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
