"""The command line's grammar. It imports nothing heavy, so help is quick."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return 0 if it succeeded, 1 if the run or the audit failed, and 2 for bad input."""
    gc.set_threshold(1_000_000)  # modules, scenarios and tables are millions of objects with hardly any cycles
    atexit.register(gc.freeze)  # nor need they be searched at exit
    # A run multiplies no large matrices, and the threads that numpy starts for them would spin on the other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Batch systems end a job with SIGTERM; like Ctrl-C, it must leave nothing half written.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from gridstage.cli.commands import execute

        return execute(options)
    except KeyboardInterrupt:
        print("gridstage: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, earlier)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"gridstage {version('gridstage')}")
        parser.exit()


def _flagged(flag: str, text: str) -> tuple[str, str]:
    return flag, text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gridstage", description="Simulate data grids.", epilog="Try: gridstage run example:edgsim"
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.set_defaults(plugin=[], set=[], seed=None)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *, scenario: bool = False, plugins: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        if scenario:
            sub.add_argument("scenario", metavar="SCENARIO", help="a YAML or XML file, or example:NAME")
            sub.add_argument("--seed", type=int, metavar="N", help="in place of the scenario's")
            sub.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a dotted key")
        if plugins:
            sub.add_argument(
                "--plugin", action="append", default=[], type=Path, metavar="FILE", help="load Python code"
            )
        return sub

    run = command("run", "run a scenario and print a summary", scenario=True)
    run.add_argument("--out", type=Path, metavar="DIR", help="write the result files into this new folder")
    run.add_argument("--force", action="store_true", help="replace earlier results in DIR")
    run.add_argument("--trace", action="store_true", help="keep every token: in DIR/trace.csv, or else printed")
    run.add_argument("--parquet", action="store_true", help="write each table in DIR as Parquet too")
    study = command("study", "compare settings over many seeds; SCENARIO may also be a study file", scenario=True)
    for flag, purpose in (("--vary", "run each of these values"), ("--with", "change in step with the last --vary")):
        study.add_argument(
            flag, dest="vary", action="append", type=partial(_flagged, flag), metavar="KEY=A,B", help=purpose
        )
    study.add_argument(
        "--metric",
        action="append",
        metavar="NAME",
        help="such as makespan or 'count(jobs) by site'; default: satisfiability or mean_response",
    )
    study.add_argument("--compare", metavar="KEY", help="compare only cells that differ in this varied key")
    study.add_argument("--warm-up", metavar="TIME", help="leave the start of each run out of the metrics")
    study.add_argument("--replications", type=int, metavar="N", help="runs of each cell, in place of the stopping rule")
    study.add_argument("--level", metavar="SHARE", help="of confidence; default 90%%")
    study.add_argument(
        "--precision", metavar="SHARE", help="stop when intervals are this close to their means; default 5%%"
    )
    study.add_argument("--min-runs", type=int, metavar="N", help="of each cell; default 30, or 1 if nothing is random")
    study.add_argument("--max-runs", type=int, metavar="N", help="of each cell; default 100")

    reproduce = command("reproduce", "rerun a paper's experiments, and set ours beside its figures", plugins=False)
    reproduce.add_argument("paper", choices=("dgridsim", "gridsim-failures", "gridsim4dag"))
    reproduce.add_argument("--quick", action="store_true", help="fewer settings and seeds, in under a minute")
    for sub in (study, reproduce):
        sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder, or one to resume")
        sub.add_argument("--force", action="store_true", help="discard the runs stored in DIR")

    calibrate = command(
        "calibrate", "score a scenario against observed job times, and fit settings to them", scenario=True
    )
    calibrate.add_argument(
        "--observed", type=Path, metavar="FILE", help="CSV with job, and start or finish; default: the scenario's log"
    )
    calibrate.add_argument(
        "--fit", action="append", default=[], metavar="KEY=LOW..HIGH", help="a dotted key to fit, with its bounds"
    )
    calibrate.add_argument("--hold-out", metavar="SHARE", help="of the jobs, kept back to test the fit; default 25%%")
    calibrate.add_argument("--replications", type=int, metavar="N", help="seeds to average times over; default 1")
    calibrate.add_argument("--max-trials", type=int, metavar="N", help="default: 150, and 150 more for each --fit")
    calibrate.add_argument(
        "--out", type=Path, metavar="DIR", help="write the fitted scenario and reports into this folder"
    )
    calibrate.add_argument("--force", action="store_true", help="replace an earlier calibration in DIR")
    for sub in (study, reproduce, calibrate):
        sub.add_argument("--workers", type=int, metavar="N", help="local processes; default: one for each core")
        sub.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")

    check = command("check", "validate a scenario and count what is in it", scenario=True)
    check.add_argument("--json", action="store_true", help="print the counts as JSON")
    audit = command("audit", "check that stored results were physically possible", plugins=False)
    audit.add_argument("folder", type=Path, metavar="DIR")
    report = command("report", "write DIR/report.html for stored results or a study", plugins=False)
    report.add_argument("folder", type=Path, metavar="DIR")

    explain = command("explain", "tell one job's story from stored results")
    explain.add_argument("folder", type=Path, metavar="DIR")
    explain.add_argument("job", metavar="JOB")
    explain.add_argument("--diagram", type=Path, metavar="FILE", help="draw its tokens into this new .svg file")
    explain.add_argument("--force", action="store_true", help="replace FILE if it exists")

    gui = command("gui", "edit and run scenarios in a browser")
    gui.add_argument("scenario", nargs="?", metavar="SCENARIO", help="a file under this folder, or example:NAME")
    gui.add_argument("--port", type=int, default=0, metavar="N", help="default: any that is free")
    gui.add_argument("--no-browser", action="store_true", help="only print the address")

    listing = command("list", "show the examples, models, actor types and policies, with their settings")
    listing.add_argument("--markdown", action="store_true", help="print the manual's reference of all keys instead")
    command("schema", "print the JSON Schema of scenario files")
    new = command("new", "copy an example into a new folder", plugins=False)
    new.add_argument("example", metavar="EXAMPLE")
    new.add_argument("folder", type=Path, metavar="DIR")
    convert = command("convert", "write a scenario as YAML or XML", scenario=True)
    convert.add_argument("target", type=Path, metavar="OUT", help="a name that ends in .yaml or .xml")
    convert.add_argument("--force", action="store_true", help="replace OUT if it exists")
    return parser
