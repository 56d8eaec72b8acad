"""Pegasus workflows in DAX."""

import re
from pathlib import Path

from actors.plugin.settings import clean_name
from topologies.documents.safe_xml import Element, attributes, place_in, read_xml
from topologies.errors import ScenarioError, blaming
from topologies.readers.task_files import FileGraph, FileTask, GraphBuilder

_QUALIFIERS = ("namespace", "version")
_RUNTIME = (("pegasus", "runtime"), ("pegasus", "job.runtime"))
_CORES = (("pegasus", "cores"), ("condor", "request_cpus"), ("globus", "count"))
_MEMORY = (("condor", "request_memory"), ("pegasus", "memory"), ("globus", "maxmemory"))
_AMOUNT_OF_MEMORY = re.compile(r"(-?\d+(?:\.\d*)?) *(?:([KMGT])I?B?)?")
_IS_RETURNED = {"true": True, "optional": True, "false": False}


def read_dax(path: Path, notes: list[str], as_format_1: bool = False) -> FileGraph:
    """Read a workflow in Pegasus's DAX, and add to `notes` what was repaired. Raises ScenarioError."""
    builder, root = GraphBuilder(path, as_format_1), read_xml(path, "adag")
    catalogs = _Catalogs([] if as_format_1 else list(root))
    for element in root:
        place = place_in(path, element)
        with blaming(place, f"<{element.tag}>"):
            if element.tag == "job":
                _read_job(builder, element, catalogs, path)
            elif element.tag == "child":
                for parent in element.iter("parent"):
                    builder.add_link(_name(parent, "ref"), _name(element, "ref"), place_in(path, parent))
            elif element.tag in ("dax", "dag", "subWorkflow"):
                raise ScenarioError("workflows within a workflow are not read", place)
    return builder.finish(notes)


class _Catalogs:
    """This holds what DAX 3 says of files and executables ahead of the jobs that use them."""

    def __init__(self, elements: list[Element]) -> None:
        self.sizes = {each.get("name"): _size(each) for each in elements if each.tag == "file"}
        uses = (use for each in elements if each.tag == "job" for use in each.iter("uses"))
        self.written = {
            use.get("file") or use.get("name"): size
            for use in uses
            if use.get("link", "").lower() == "output" and (size := _size(use))
        }
        """The sizes that jobs give their outputs, which the readers need not repeat."""
        self._executables: dict[str | None, list[Element]] = {}
        for each in elements:
            if each.tag == "executable":
                self._executables.setdefault(each.get("name"), []).append(each)

    def executables_of(self, job: Element) -> list[Element]:
        """Return the executables of a job's name. A namespace or a version counts where both give one."""
        return [
            each
            for each in self._executables.get(job.get("name"), ())
            if all(None in (pair := (each.get(key), job.get(key))) or pair[0] == pair[1] for key in _QUALIFIERS)
        ]


def _read_job(builder: GraphBuilder, job: Element, catalogs: _Catalogs, path: Path) -> None:
    """Add a job as a task. DAX 3 gives the run time and the cores as profiles, and names files with `name`."""
    holders = [job, *catalogs.executables_of(job)]
    if builder.as_format_1:
        keys = {each.get("key"): each.text for each in job.iter("profile")}
    else:
        keys = {"runtime": _profile(holders, _RUNTIME), "cores": _profile(holders, _CORES)}
    keys |= attributes(job)
    task = builder.add_task(_name(job, "id"), keys.get("runtime"), keys.get("cores"), place_in(path, job))
    task.type = job.get("name", "")
    if not builder.as_format_1 and (memory := _profile(holders, _MEMORY)):
        _read_memory(builder, task, memory)
    for use in job.iter("uses"):
        name, link = use.get("file") or _name(use, "name"), (use.get("link") or "").lower()
        size = use.get("size") if builder.as_format_1 else _size(use) or catalogs.sizes.get(name)
        if size is None and link == "input":
            size = catalogs.written.get(name)
        if link not in ("input", "output", "inout"):
            builder.tally["files left out, as they are neither input nor output"] += 1
        for files, links in ((task.reads, ("input", "inout")), (task.writes, ("output", "inout"))):
            if link in links:
                builder.add_use(files, name, size)
        if (transfer := use.get("transfer", "").strip().lower()) in _IS_RETURNED:
            task.is_returned[name] = _IS_RETURNED[transfer]


def _read_memory(builder: GraphBuilder, task: FileTask, text: str) -> None:
    """Read the amount as HTCondor does, to which Pegasus hands it: units are powers of 1,024, and M is the default."""
    if amount := _AMOUNT_OF_MEMORY.fullmatch(text.strip().upper()):
        builder.set_memory(task, amount[1], 1024 ** ("KMGT".index(amount[2] or "M") + 1))
    else:
        builder.tally["tasks left without memory, since their profile is not an amount such as 2048 or 2 GB"] += 1


def _profile(holders: list[Element], keys: tuple[tuple[str, str], ...]) -> str | None:
    """Return the first holder's value under any of these namespaces and keys. In `env`, a key means nothing."""
    for holder in holders:
        profiles = {
            (each.get("namespace", "pegasus").lower(), each.get("key", "").lower()): each.text
            for each in holder.iter("profile")
        }
        for key in filter(profiles.__contains__, keys):
            return profiles[key]
    return None


def _size(file: Element) -> str | None:
    stated = (each.text for each in file.iter("metadata", "profile") if each.get("key", "").lower() == "size")
    return file.get("size") or next(stated, None)


def _name(element: Element, key: str) -> str:
    if not element.get(key):
        raise ValueError(f"<{element.tag}> lacks {key}")
    return clean_name(element.get(key))
