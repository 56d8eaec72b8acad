"""Naming the format of a file that could not be read, since it is often another one than was expected."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from topologies.errors import Place, ScenarioError
from topologies.reading import open_table

_CHARACTERS_SEEN = 20_000
_AS_WORKFLOW = "Gridstage reads workflows in DAX and WfFormat"
_AS_TRACE = "name it under workload.trace, with format: {}"
_AS_SWF = "convert it to SWF or to a job table"
_AS_GRAPH = "Gridstage reads networks in GraphML and GML"
_HISTORY = "write it with condor_history -long, -json or -af:jh"


class _Format(NamedTuple):
    """This describes a format, with the `sign` by which it is known and what the user can do to `mend` the fault."""

    reader: str | None
    """The reader that takes it, if there is one."""
    name: str
    sign: str
    mend: str


_FORMATS = (
    _Format(None, "a spreadsheet or a ZIP archive", r"\APK\x03\x04", "save it as CSV, or unpack it"),
    _Format(None, "Parquet", r"\APAR1", "save it as CSV"),
    _Format(None, "compressed with bzip2 or xz", r"\A(BZh\d1AY|.7zXZ\x00)", "unpack it"),
    _Format(None, "compressed with gzip", r"\A\x1f\ufffd\x08", "unpack it, or end a log's name in .gz"),
    _Format(None, "UTF-16, and not UTF-8", r"\A\ufffd\ufffd(.\x00|\x00.)", "save it as UTF-8"),
    _Format(None, "a Pegasus 5 YAML workflow", r"^pegasus: *['\"]?5|^x-pegasus:", _AS_WORKFLOW),
    _Format(None, "Graphviz DOT", r"^[ \t]*(strict +)?(di)?graph\b[^\n\[{]*\n?\{", f"{_AS_WORKFLOW}. {_AS_GRAPH}"),
    _Format(None, "a CWL workflow", r"^[ \t]*\"?cwlVersion\"?:", _AS_WORKFLOW),
    _Format(None, "a WDL or Nextflow script", r"^(workflow|process|task)( +\w+)? *\{", _AS_WORKFLOW),
    _Format(None, "a DAGMan file", r"^JOB +\S+ +\S+\.(sub|submit|condor)\b", _AS_WORKFLOW),
    _Format(None, "the JSON of sacct", r'"(Slurm|slurm)": *\{|openapi\\?/(slurm)?db', "write it with sacct -P"),
    _Format(None, "HTCondor's XML", r"<classads\b", _HISTORY),
    _Format(None, "the summary of condor_history, without years or cores", r"^ *ID +OWNER +SUBMITTED", _HISTORY),
    _Format(None, "an HTCondor event log", r"^000 \(\d+\.\d+\.\d+\) ", _HISTORY),
    _Format(None, "a PBS accounting log", r"^\d\d/\d\d/\d{4} [\d:]{8};[A-Z];", _AS_SWF),
    _Format(None, "an LSF accounting log", r'^"JOB_FINISH" ', _AS_SWF),
    _Format(None, "a Grid Engine accounting log", r"^([^:\s]*:){5}\d+:[^:\s]*:-?\d+:\d{9,}:", _AS_SWF),
    _Format(None, "SNDlib's own format", r"\A\?SNDlib|<network [^>]*sndlib", _AS_GRAPH),
    _Format(None, "a BRITE topology", r"\ATopology: \(", _AS_GRAPH),
    _Format("wfformat", "WfFormat", r'"schemaVersion" *:', "name it under workload.workflows, ending in .json"),
    _Format("dax", "a DAX workflow", r"<adag\b", "name it under workload.workflows, ending in .xml or .dax"),
    _Format("batsim", "a Batsim workload", r'"(nb_res|subtime)" *:', _AS_TRACE.format("batsim")),
    _Format("htcondor", "HTCondor's history", r"\b(QDate|RemoteWallClockTime)\b", _AS_TRACE.format("htcondor")),
    _Format(
        "sacct", "the output of sacct", r"^(?=.*\bJobID).*\b(Elapsed|NCPUS|AllocCPUS|State)", _AS_TRACE.format("sacct")
    ),
    _Format("swf", "an SWF trace", r"^ *(-?[\d.]+[ \t]+){16}", _AS_TRACE.format("swf")),
)


@contextmanager
def naming_other_formats(path: Path, reader: str) -> Iterator[None]:
    """If reading fails and the file has the signs of another format, say that in place of the parser's complaint."""
    try:
        yield
    except ValueError:
        with open_table(path, errors="replace") as file:
            beginning = file.read(_CHARACTERS_SEEN)
        alike = [each for each in _FORMATS if re.search(each.sign, beginning, re.MULTILINE)]
        if not alike or (alike[0].reader is not None and any(each.reader == reader for each in alike)):
            raise
        found = alike[0]
        verdict = "which is not read" + " here" * bool(found.reader)
        raise ScenarioError(f"this looks like {found.name}, {verdict}; {found.mend}", Place(str(path))) from None
