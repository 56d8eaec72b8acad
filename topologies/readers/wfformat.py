"""WfCommons workflows in WfFormat 1.3 to 1.5."""

from pathlib import Path
from typing import Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from actors.plugin.settings import clean_name
from topologies.errors import Place, ScenarioError, blaming
from topologies.readers.task_files import FileGraph, GraphBuilder
from topologies.reading import read_text


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _File(_Part):
    name: str = Field(validation_alias=AliasChoices("name", "id"))
    path: str = ""
    link: Literal["input", "output"] = "input"
    size: float | None = Field(None, validation_alias=AliasChoices("sizeInBytes", "size"))


class _Task(_Part):
    name: str = ""
    id: str = ""
    parents: list[str] = []
    children: list[str] = []
    files: list[_File] = []
    inputs: list[str] = Field([], alias="inputFiles")
    outputs: list[str] = Field([], alias="outputFiles")
    runtime: float | None = Field(None, validation_alias=AliasChoices("runtimeInSeconds", "runtime"))
    cores: float | None = Field(None, validation_alias=AliasChoices("coreCount", "cores"))


class _Section(_Part):
    tasks: list[_Task] = []
    files: list[_File] = []


class _Workflow(_Section):
    specification: _Section | None = None
    execution: _Section = _Section()


class _Document(_Part):
    version: Literal["1.3", "1.4", "1.5"] = Field(alias="schemaVersion")
    workflow: _Workflow


def read_wfformat(path: Path, notes: list[str]) -> FileGraph:
    """Up to 1.4 tasks are linked by name. 1.5 links them by id, and keeps sizes and run times apart."""
    place, builder = Place(str(path)), GraphBuilder(path)
    try:
        workflow = _Document.model_validate_json(read_text(path)).workflow
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise ScenarioError(f"not WfFormat 1.3 to 1.5: {where}: {first['msg']}", place) from None
    section = workflow.specification or workflow
    sizes = {file.name: file.size for file in section.files}
    runs = {task.id: task for task in workflow.execution.tasks}
    with blaming(place, "workflow"):
        for task in section.tasks:
            name, run = clean_name(task.id if workflow.specification else task.name), runs.get(task.id, task)
            own = builder.add_task(name, run.runtime, run.cores, place)
            for file in task.files:
                builder.add_use(own.reads if file.link == "input" else own.writes, file.path + file.name, file.size)
            for files, names in ((own.reads, task.inputs), (own.writes, task.outputs)):
                for each in names:
                    builder.add_use(files, each, sizes.get(each))
            for parent, child in [(each, name) for each in task.parents] + [(name, each) for each in task.children]:
                builder.add_link(clean_name(parent), clean_name(child), place)
    return builder.finish(notes)
