"""Puts a job's story together."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from json import loads
from pathlib import Path

from actors.plugin.settings import suggest
from director import not_after
from gridstage.explaining.data import data_moments
from gridstage.explaining.diagram import draw
from gridstage.explaining.moments import Moment, Stage, first_few, in_seconds
from gridstage.explaining.replay import NoReplay, Replay
from gridstage.explaining.sequence import TokenSequence
from gridstage.explaining.troubles import trouble_moments
from gridstage.explaining.work import work_moments
from gridstage.pages.findings import Findings
from gridstage.pages.phases import PHASES
from gridstage.results.formatting import counted, percent, readable, size
from gridstage.results.run import RunData
from topologies import ScenarioError

_KEPT_AT_EACH_END = 50
_NOTABLE = 0.01
"""A wait is named only if it takes at least this share of the job's response time."""


def explain(results: RunData, job: str) -> "Story":
    """Return the story of the job with that name. Raises `ScenarioError` if there is none.

    Unless a job is called so, `slowest` stands for the job that is done and had the longest response time.
    """
    names = results.jobs.column("job")
    if job not in names and job.casefold() == "slowest":
        responses = {index: time for index, time in enumerate(results.jobs.column("response")) if time is not None}
        if not responses:
            raise ScenarioError("no job is done, so none is the slowest; name a job")
        return Story(results, max(responses, key=responses.__getitem__))
    if job not in names:
        alike = sorted(names, key=lambda name: job.casefold() not in name.casefold())  # a task without its workflow
        whole = next((name for name in alike if name.endswith(f"/{job}")), job)
        raise ScenarioError(f"there is no job {job!r}; {suggest(whole, alike)}")
    return Story(results, names.index(job))


class Story:
    """A story says what happened to one job and why, and `str` gives its text.

    Both the text and the diagram need a replay of the run. That for the diagram is dearer, and serves the text too.
    """

    def __init__(self, results: RunData, index: int) -> None:
        self._results, self._index = results, index
        self._row = row = results.jobs[index]
        self._job = results.submitted[row.job]

    def __str__(self) -> str:
        lines = [*self._outcome(), "", *self._timeline()]
        if isinstance(self._replay, NoReplay):
            lines += ["", "This is from the records alone, without what the broker knew."]
            lines += [f"The run cannot be replayed: {self._replay}."]
        return "\n".join(lines)

    def diagram(self) -> str:
        """Return the job's tokens as an SVG sequence diagram, from a trace if one was kept, or else from the replay.

        Raises `ScenarioError` if neither can be had.
        """
        sequence = TokenSequence(self._row.job, self._row.submit, self._row.returned)
        if self._results.trace is not None:
            for delivery in self._results.trace:
                sequence.add(*delivery)
        elif stored := _stored_trace(self._results):
            sequence.read(stored)
        else:
            self._replay = replay = self._replayed(sequence)
            if isinstance(replay, NoReplay):
                raise ScenarioError(f"no diagram: the run kept no trace (--trace), and cannot be replayed: {replay}")
        return draw(sequence)

    @cached_property
    def _replay(self) -> Replay | NoReplay:
        return self._replayed(None)

    def _replayed(self, sequence: TokenSequence | None) -> Replay | NoReplay:
        try:
            return Replay(self._results, self._job, self._row.returned, sequence)
        except NoReplay as obstacle:
            return obstacle

    def _outcome(self) -> Iterator[str]:
        """Yield the opening lines: how the job ended, what its time went on, and whether it met its deadline."""
        row = self._row
        if row.status != "done" or row.finish is None:
            verdict = "was rejected" if row.status == "rejected" else "failed"
            yield f"{row.job} {verdict} at {in_seconds(row.returned)}: {readable(row.reason)}."
            times = [
                self._job.expected_time(each.site, speed) for each, speed in self._results.grid.fitting.able(self._job)
            ]
            if times and row.deadline is not None and not not_after(row.submit + min(times), row.deadline):
                allows = f"Its deadline allowed {in_seconds(row.deadline - row.submit)}"
                least = in_seconds(min(times))
                yield f"{allows}, and even on the fastest cores it was expected to compute for {least}."
            return
        response = row.finish - row.submit
        yield f"{row.job} finished on {row.site} at {in_seconds(row.finish)}, {in_seconds(response)} after submission."
        findings = Findings(self._results)
        phases = findings.phases
        own = phases.jobs == self._index
        spent = {phase: time for phase in PHASES if (time := float(phases.seconds(phase)[own].sum())) > 1e-9}
        if spent:
            yield f"That time went on: {', '.join(f'{phase} {in_seconds(time)}' for phase, time in spent.items())}."
        waits = findings.waits.of_job(int(own.argmax()))
        if notable := [f"{cause.words} ({in_seconds(time)})" for cause, time in waits if time >= _NOTABLE * response]:
            yield f"It waited for {'; '.join(notable)}."
        last = next(each for each in self._results.attempts if each.job == row.job and each.status == "done")
        if last.resumed:
            yield f"Checkpoints of its earlier attempts had kept {percent(last.resumed)} of its work."
        if row.deadline is not None and not_after(row.finish, row.deadline):
            yield f"It met its deadline with {in_seconds(row.deadline - row.finish)} to spare."
        elif row.deadline is not None:
            allowed = row.deadline - row.submit
            savers, seconds = findings.reckoning.saved
            is_own = [job == row.job for job in self._results.attempts.cells_at("job", savers)]
            computing = last.computing + float(seconds[is_own].sum())
            why = (
                f"its work left {in_seconds(allowed - computing)}, and the rest took {in_seconds(response - computing)}"
            )
            why = why if not_after(computing, allowed) else f"its work alone took {in_seconds(computing)}"
            why += "" if last.workers else ", sharing cores included" * not_after(computing, allowed)
            late = in_seconds(row.finish - row.deadline)
            yield f"It was {late} late. Its deadline allowed {in_seconds(allowed)}; {why}."

    def _timeline(self) -> Iterator[str]:
        """Yield the lines of all moments in order of time. The middle of a very long story is left out."""
        replayed = [] if isinstance(self._replay, NoReplay) else self._replay.moments
        arrivals = {moment for moment in replayed if moment.stage == Stage.ARRIVAL}  # which records may show too
        recorded = work_moments(self._results, self._row, len(self._job.inputs))
        troubles = dict.fromkeys(trouble_moments(self._results, self._row, self._job))
        told = [
            *self._ends(),
            *replayed,
            *data_moments(self._results, self._row),
            *(moment for moment in recorded if moment not in arrivals),
            *troubles,
        ]
        moments = list(_without_repeats(sorted(told, key=lambda moment: (round(moment.time, 9), moment.stage))))
        width, skipped = max(len(in_seconds(moment.time)) for moment in moments), len(moments) - 2 * _KEPT_AT_EACH_END
        for index, moment in enumerate(moments):
            if not 0 <= index - _KEPT_AT_EACH_END < skipped:
                yield f"{in_seconds(moment.time):>{width}}  {moment.sentence}"
                yield from (f"{'':{width}}    {line}" for line in moment.details)
            elif index == _KEPT_AT_EACH_END:
                yield f"{'...':>{width}}  ({counted(skipped, 'event')} left out)"

    def _ends(self) -> Iterator[Moment]:
        """Yield the moments of the job's submission and of its end."""
        row, job = self._row, self._job
        asked = [
            counted(row.cores, "core"),
            *[f"{size(job.memory)} of memory"] * (job.memory > 0),
            *[f"the site {job.site}"] * (job.site is not None),
            *([] if row.deadline is None else [f"to finish by {in_seconds(row.deadline)}"]),
        ]
        inputs = f"Its inputs: {first_few(f'{file.name} ({size(file.size)})' for file in job.inputs)}."
        sentence = f"It was submitted{f' by {row.user}' if row.user else ''}, asking for {', '.join(asked)}."
        yield Moment(row.submit, Stage.SUBMISSION, sentence, (inputs,) * bool(job.inputs))
        yield Moment(row.returned, Stage.END, f"It was recorded as {row.status}.")


def _without_repeats(moments: list[Moment]) -> Iterator[Moment]:
    """Fold each run of moments with the same sentence into the first, with a line that counts the others."""
    for _, alike in groupby(moments, key=lambda moment: moment.sentence):
        first, *others = alike
        again = (
            f"The same happened {counted(len(others), 'more time')}, last at {in_seconds(others[-1].time)}."
            if others
            else ""
        )
        yield first._replace(details=(*first.details, again)) if others else first


def _stored_trace(results: RunData) -> Path | None:
    """Return the path of trace.csv in the folder that these results were read from, if it belongs to them."""
    folder = Path(results.scenario.document.place.source).parent
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = loads((folder / "summary.json").read_bytes())
        if (
            summary["digest"] == results.summary["digest"]
            and (folder / "trace.csv").is_file()
            and "trace.csv" in summary["files"]
        ):
            return folder / "trace.csv"
    return None
