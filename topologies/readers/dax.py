"""Pegasus workflows in DAX."""

from pathlib import Path

from actors.plugin.settings import clean_name
from topologies.documents.safe_xml import Element, attributes, place_in, read_xml
from topologies.errors import ScenarioError, blaming
from topologies.readers.task_files import FileGraph, GraphBuilder


def read_dax(path: Path, notes: list[str]) -> FileGraph:
    builder = GraphBuilder(path)
    for element in read_xml(path, "adag"):
        place = place_in(path, element)
        with blaming(place, f"<{element.tag}>"):
            if element.tag == "job":
                _read_job(builder, element, path)
            elif element.tag == "child":
                for parent in element.iter("parent"):
                    builder.add_link(_name(parent, "ref"), _name(element, "ref"), place_in(path, parent))
            elif element.tag in ("dax", "dag", "subWorkflow"):
                raise ScenarioError("workflows within a workflow are not read", place)
    return builder.finish(notes)


def _read_job(builder: GraphBuilder, job: Element, path: Path) -> None:
    """DAX 3 gives the run time and the cores as profiles, and names files with `name`."""
    keys = {each.get("key"): each.text for each in job.iter("profile")} | dict(attributes(job))
    task = builder.add_task(_name(job, "id"), keys.get("runtime"), keys.get("cores"), place_in(path, job))
    for use in job.iter("uses"):
        name, link = use.get("file") or _name(use, "name"), (use.get("link") or "").lower()
        if link not in ("input", "output", "inout"):
            builder.tally["files left out, as they are neither input nor output"] += 1
        for files, links in ((task.reads, ("input", "inout")), (task.writes, ("output", "inout"))):
            if link in links:
                builder.add_use(files, name, use.get("size"))


def _name(element: Element, key: str) -> str:
    if not element.get(key):
        raise ValueError(f"<{element.tag}> lacks {key}")
    return clean_name(element.get(key))
