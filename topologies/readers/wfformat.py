"""WfCommons workflows in WfFormat 1.0 to 1.6."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from actors.plugin.settings import clean_name, fold
from topologies.errors import Place, ScenarioError, blaming
from topologies.readers.task_files import FileGraph, FileTask, GraphBuilder
from topologies.reading import read_text

_TRANSFER = "transfer"


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _File(_Part):
    name: str = Field(validation_alias=AliasChoices("name", "id"))
    path: str = ""
    link: Annotated[Literal["input", "output"], BeforeValidator(fold)] = "input"
    size: float | None = Field(None, validation_alias=AliasChoices("sizeInBytes", "size"))


class _Task(_Part):
    name: str = ""
    id: str = ""
    type: str | None = None
    written: float | None = Field(None, validation_alias=AliasChoices("writtenBytes", "bytesWritten"))
    parents: list[str] = []
    children: list[str] = []
    files: list[_File] = []
    inputs: list[str] = Field([], alias="inputFiles")
    outputs: list[str] = Field([], alias="outputFiles")
    runtime: float | None = Field(None, validation_alias=AliasChoices("runtimeInSeconds", "runtime"))
    cores: float | None = Field(None, validation_alias=AliasChoices("coreCount", "cores"))
    memory: Any = Field(None, alias="memoryInBytes")
    kilobytes: Any = Field(None, alias="memory")
    """Versions before 1.4 give the memory in this way. WfFormat's own converter multiplies it by 1,000."""


class _Section(_Part):
    tasks: list[_Task] = Field([], validation_alias=AliasChoices("tasks", "jobs"))
    files: list[_File] = []


class _Workflow(_Section):
    specification: _Section | None = None
    execution: _Section = _Section()


class _Document(_Part):
    version: Literal["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"] = Field(alias="schemaVersion")
    workflow: _Workflow


def read_wfformat(path: Path, notes: list[str], as_format_1: bool = False) -> FileGraph:
    """Read a workflow in WfFormat, and add to `notes` what was repaired. Raises ScenarioError.

    Up to 1.4 tasks are linked by name. Later versions link them by id, and keep sizes and run times apart.
    """
    place, builder = Place(str(path)), GraphBuilder(path, as_format_1)
    try:
        workflow = _Document.model_validate_json(read_text(path)).workflow
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise ScenarioError(f"not WfFormat 1.0 to 1.6: {where}: {first['msg']}", place) from None
    section = workflow.specification or workflow
    sizes = {file.name: file.size for file in section.files}
    runs = {task.id: task for task in workflow.execution.tasks}
    # Some converters repeat names, or refer to ids, before 1.5 too.
    by_id = workflow.specification is not None or (
        len({task.name for task in section.tasks}) < len({task.id for task in section.tasks})
    )
    names = {task.id: task.name for task in section.tasks} | {task.name: task.name for task in section.tasks}
    added = []
    with blaming(place, "workflow"):
        for task in section.tasks:
            name, run = clean_name(task.id if by_id else task.name), runs.get(task.id, task)
            is_bare_transfer = task.type == _TRANSFER and run.runtime is None
            own = builder.add_task(name, 0 if is_bare_transfer else run.runtime, run.cores, place)
            own.type = task.type or ""
            builder.set_memory(own, run.kilobytes, 1000)
            builder.set_memory(own, run.memory)
            for file in task.files:
                builder.add_use(own.reads if file.link == "input" else own.writes, file.path + file.name, file.size)
            for files, listed in ((own.reads, task.inputs), (own.writes, task.outputs)):
                for each in listed:
                    builder.add_use(files, each, sizes.get(each))
            for pair in [(each, name) for each in task.parents] + [(name, each) for each in task.children]:
                parent, child = (clean_name(each if by_id else names.get(each, each)) for each in pair)
                builder.add_link(parent, child, place)
            added.append(own)
        if not as_format_1:
            _connect_transfers(builder, section.tasks, added)
    return builder.finish(notes)


def _connect_transfers(builder: GraphBuilder, tasks: list[_Task], added: list[FileTask]) -> None:
    """Give a task of the type `transfer` the data that it moves, which files state in two ways.

    Pegasus lists a file that it stages out only as an output. SimGrid gives only the bytes, and no file or run time.
    """
    by_name = {own.name: own for own in added}
    bare = {}
    for task, own in zip(tasks, added, strict=True):
        if task.type == _TRANSFER and task.runtime is None and not task.files:
            builder.tally["transfers without a run time taken as the data on their edges"] += 1
            builder.add_use(own.writes, own.name, task.written)
            bare[own.name] = own.writes[own.name]
    fed = set()
    for parent, child in builder.links:
        if parent not in by_name or child not in by_name:
            continue
        source, target = by_name[parent], by_name[child]
        if parent in bare:
            target.reads[parent] = bare[parent]
        if child in bare and child not in fed:
            fed.add(child)
            source.writes[f"to {child}"] = target.reads[f"to {child}"] = bare[child]
        elif target.type == _TRANSFER:
            target.reads |= {name: source.writes[name] for name in source.writes.keys() & target.writes.keys()}
