"""What each command does."""

import json
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote

import topologies
from actors import PluginError
from director import SimulationError
from gridstage.analysis.text_report import headline
from gridstage.cli.listing import listing
from gridstage.cli.progress import progress_bar
from gridstage.plugins import load_plugin
from gridstage.results.folders import OutputError, replacing, require_free
from gridstage.results.formatting import columns, seconds
from gridstage.results.parquet import require_parquet
from gridstage.results.writing import REPORT, require_writable
from gridstage.running import Results, describe_failure, run
from topologies import Scenario, ScenarioError
from topologies.shipped import EXAMPLE_PREFIX, scenario_path

_RUNNING_KEYS = ("workers", "scheduler", "out", "force")


def execute(options: Namespace) -> int:
    """Run the command that the options name, report a failure on standard error, and return the exit status."""
    try:
        for path in options.plugin:
            load_plugin(path)
        status = _COMMANDS[options.command](options) or 0
        sys.stdout.flush()
    except (ScenarioError, PluginError, OutputError) as error:
        return _complain(str(error), 2)
    except SimulationError as error:
        return _complain(f"the run failed: {describe_failure(error)}", 1)
    except BrokenPipeError:  # as in `gridstage list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _complain(f"cannot write: {error}", 1)
    except MemoryError:
        return _complain("there is not enough memory for this scenario", 1)
    return status


def _complain(message: str, status: int) -> int:
    print(f"gridstage: {message}", file=sys.stderr)
    return status


def _load(options: Namespace) -> Scenario:
    overrides = [topologies.parse_override(text) for text in options.set]
    return topologies.load(options.scenario, seed=options.seed, overrides=overrides)


def _run(options: Namespace) -> None:
    scenario = _load(options)
    if options.out is not None:
        require_writable(options.out, options.force)
    elif options.force:
        raise OutputError("--force replaces the results in a folder, and so needs --out")
    elif options.parquet:
        raise OutputError("--parquet writes tables into a folder, and so needs --out")
    if options.parquet:
        require_parquet()
    with progress_bar("jobs") as show:
        jobs = len(scenario.workload)
        results = run(
            scenario, trace=options.trace, progress=lambda ended, now: show(ended, jobs, f"at {seconds(now)}")
        )
    if options.out is not None:
        results.save(options.out, force=options.force, parquet=options.parquet)
    elif results.trace is not None:
        results.trace.write_csv(sys.stdout)
    print(headline(results))
    if options.out is not None:
        print(f"Results are in {options.out}")


def _study(options: Namespace) -> int:
    from gridstage.studies.conducting import study
    from gridstage.studies.options import read_varied

    keys = ("seed", "compare", "warm_up", "replications", "level", "precision", "min_runs", "max_runs")
    with _counting_runs() as progress:
        results = study(
            options.scenario,
            vary=read_varied(options.vary),
            overrides=[topologies.parse_override(text) for text in options.set],
            metrics=options.metric or None,
            progress=progress,
            **{key: getattr(options, key) for key in (*keys, *_RUNNING_KEYS)},
        )
    print(f"{results}\n\nResults are in {options.out}")
    return 1 if results.failures else 0


def _calibrate(options: Namespace) -> None:
    from gridstage.calibration.calibrating import calibrate
    from gridstage.calibration.unknowns import parse_fit

    keys = ("hold_out", "replications", "max_trials", *_RUNNING_KEYS)
    with _counting_runs() as progress:
        calibration = calibrate(
            _load(options),
            options.observed,
            parse_fit(options.fit),
            progress=lambda runs: progress(runs, 0),
            **{key: getattr(options, key) for key in keys},
        )
    print(calibration, *[f"\nResults are in {options.out}"] * (options.out is not None), sep="\n")


def _reproduce(options: Namespace) -> int:
    from gridstage.reproduction import reproduce

    with _counting_runs() as progress:
        running = {key: getattr(options, key) for key in _RUNNING_KEYS}
        text, is_whole = reproduce(options.paper, quick=options.quick, progress=progress, **running)
    print(f"{text}\n\nResults are in {options.out}")
    return 0 if is_whole else 1


@contextmanager
def _counting_runs() -> Iterator[Callable[[int, int], None]]:
    with progress_bar("runs") as show:
        yield lambda done, expected: show(done, expected, "")


def _check(options: Namespace) -> None:
    scenario = _load(options)
    if options.json:
        print(json.dumps({**scenario.counts(), "notes": scenario.notes}, indent=2))
        return
    print(f"{scenario.name} is valid")
    print(*columns((name, f"{count:,}") for name, count in scenario.counts().items()), sep="\n")
    for note in scenario.notes:
        print(f"Note: {note}")


def _audit(options: Namespace) -> int:
    verdict = Results.load(options.folder).audit()
    print(verdict)
    return 0 if verdict.ok else 1


def _new(options: Namespace) -> None:
    source = scenario_path(EXAMPLE_PREFIX + options.example.removeprefix(EXAMPLE_PREFIX))
    folder: Path = options.folder
    require_free(folder)
    folder.mkdir(parents=True, exist_ok=True)
    plugins = ""
    for file in sorted(filter(Path.is_file, source.parent.iterdir())):
        with replacing(folder / file.name) as new:
            shutil.copyfile(file, new)
        plugins += f" --plugin {quote(str(folder / file.name))}" * (file.suffix == ".py")
    print(f"Run it with: gridstage run {quote(str(folder / source.name))}{plugins}")


def _convert(options: Namespace) -> None:
    target: Path = options.target
    _require_new_file(target, options.force)
    text = topologies.converted(_load(options), target)
    with replacing(target) as new:
        new.write_text(text, encoding="utf-8")
    print(f"Wrote {target}")


def _report(options: Namespace) -> int:
    from gridstage.pages import write_report

    verdict = write_report(options.folder)
    print(*[verdict] * (verdict is not None), f"Wrote {options.folder / REPORT}", sep="\n")
    return 0 if verdict is None or verdict.ok else 1


def _explain(options: Namespace) -> None:
    from gridstage.explaining import explain

    target: Path | None = options.diagram
    if target is None and options.force:
        raise OutputError("--force replaces a diagram, and so needs --diagram")
    if target is not None:
        if target.suffix.lower() != ".svg":
            raise OutputError(f"a diagram is SVG; end the name {target} in .svg")
        _require_new_file(target, options.force)
    story = explain(Results.load(options.folder), options.job)
    try:
        drawing = "" if target is None else story.diagram()  # first, since the text can use its replay
    except ScenarioError:
        print(story)
        raise
    print(story)
    if target is not None:
        with replacing(target) as new:
            new.write_text(drawing, encoding="utf-8")
        print(f"Wrote {target}")


def _gui(options: Namespace) -> None:
    from gridstage.gui import serve

    serve(options.scenario, port=options.port, open_browser=not options.no_browser)


def _require_new_file(target: Path, force: bool) -> None:
    if target.is_dir() or (target.exists() and not force):
        raise OutputError(f"{target} exists; choose another name, or replace a file with --force")


def _list(options: Namespace) -> None:
    if options.markdown:
        from gridstage.cli.reference import reference

        print(reference())
    else:
        print(listing())


_COMMANDS: dict[str, Callable[[Namespace], int | None]] = {
    "run": _run,
    "study": _study,
    "calibrate": _calibrate,
    "reproduce": _reproduce,
    "audit": _audit,
    "check": _check,
    "list": _list,
    "schema": lambda _: print(json.dumps(topologies.json_schema(), indent=2)),
    "new": _new,
    "convert": _convert,
    "report": _report,
    "explain": _explain,
    "gui": _gui,
}
