"""Runs the draft, and steps through its tokens."""

import asyncio
from collections.abc import Callable, Sequence

from nicegui import ui

from gridstage.gui.canvas_pane import value_tile
from gridstage.gui.dialogs import ask, button, confirm, decide, telling_refusals
from gridstage.gui.live_run import EventText, LiveRun, RunStatus
from gridstage.gui.reports import report_frame
from gridstage.gui.session import Session
from gridstage.results.formatting import seconds
from gridstage.results.writing import require_writable

_STATES = {"reporting": "Making the report"}
_TOKENS_IN_A_STEP = [1, 10, 100, 1000, 10_000]
_COLUMNS = {"time": "Time (s)", "sender": "From", "receiver": "To", "token": "Token", "content": "Content"}


class RunPanel:
    """This panel has the controls of a run, and shows its progress, its events while paused, and its report."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._status: RunStatus | None = None
        with ui.element().classes("card stack"):
            with ui.row().classes("controls"):
                self._run = button("Run", self._go, "play_arrow", main=True)
                self._pause = button("Pause", lambda: self._order(LiveRun.pause), "pause")
                self._step = button("Step", self._advance, "skip_next")
                self._stride = ui.select(_TOKENS_IN_A_STEP, label="Tokens a step", value=1)
                self._stride.props("outlined dense options-dense").classes("short")
                self._cancel = button("Cancel", lambda: self._order(LiveRun.cancel), "stop")
                self._save = button("Save results", lambda: save_results(session), "save")
                with ui.element().classes("figures ending") as self._figures:
                    names = ("state", "simulated time", "jobs ended", "tokens delivered")
                    self._state, self._now, self._jobs, self._tokens = map(value_tile, names)
            self._bar = ui.linear_progress(0, show_value=False, size="6px").props("rounded instant-feedback")
            self._about = ui.label().classes("note")
            self._outdated = ui.label("The scenario has changed since this run began; what is shown is from before.")
            self._outdated.classes("warning")
            self._failure = ui.label().classes("fault")
        with ui.element().classes("stack") as self._events:
            self._queue_title, self._queue = _event_table("queue")
            self._stepped_title, self._stepped = _event_table("stepped")
        self._report = ui.element().classes("stack grow")
        self._look()
        ui.timer(0.1, self._look)

    @property
    def _active(self) -> LiveRun | None:
        run = self.session.run
        return None if run is None or run.status.is_over else run

    def _order(self, order: Callable[[LiveRun], None]) -> None:
        if run := self._active:
            order(run)

    async def _go(self) -> None:
        await start_run(self.session, paused=False)

    async def _advance(self) -> None:
        if run := self._active:
            run.step(self._stride.value)
        else:
            await start_run(self.session, paused=True)

    def _look(self) -> None:
        """Bring the controls and the figures up to date with the run's latest status."""
        run = self.session.run
        status = run.status if run else None
        state = status.state if status else None
        self._run.set_text("Resume" if state == "paused" else "Run")
        for control in (self._run, self._step):
            control.set_enabled(state not in ("running", "reporting"))
        self._pause.set_enabled(state == "running")
        self._cancel.set_enabled(state in ("running", "paused"))
        self._save.set_enabled(state == "done")
        self._events.set_visibility(state == "paused")
        for part in (self._figures, self._bar):
            part.set_visibility(run is not None)
        self._outdated.set_visibility(run is not None and self.session.draft.runs_unlike(self.session.run_document))
        if run is None or status is None:
            self._about.set_text("Run goes to the end and shows the report. Step stops before the first token.")
        elif status is not self._status:
            self._status = status
            self._show(run, status)

    def _show(self, run: LiveRun, status: RunStatus) -> None:
        jobs = len(run.scenario.workload)
        self._state.set_text(_STATES.get(status.state, status.state.title()))
        self._now.set_text(seconds(status.now))
        self._jobs.set_text(f"{status.jobs_ended:,} of {jobs:,}")
        self._tokens.set_text(f"{status.delivered:,}")
        self._bar.set_value(status.jobs_ended / max(jobs, 1))
        self._failure.set_text(status.message)
        digest = "" if status.results is None else status.results.summary["digest"]
        self._about.set_text(f"{run.scenario.name}, seed {run.scenario.seed}" + f", digest {digest}" * bool(digest))
        if status.state == "paused":
            shown = f", of which the first {len(status.queue)}" * (status.queued > len(status.queue))
            self._queue_title.set_text(f"Event queue: {status.queued:,}{shown}")
            self._stepped_title.set_text("Stepped through, latest first")
            self._queue.rows, self._stepped.rows = _rows(status.queue), _rows(status.stepped)
        with self._report.clear():
            if digest:
                report_frame(self.session, digest)


async def start_run(session: Session, *, paused: bool) -> None:
    """Begin a run, or resume the one that is paused. A finished run's results are not dropped unasked."""
    with ui.context.client.content, telling_refusals():
        run = session.run
        if run is not None and not run.status.is_over:
            run.resume()
            return
        await session.scenario()  # An error must be told before anything is given up.
        if run is not None and run.status.results is not None and not run.is_saved and session.asks_before_discarding:
            verbs = "Always discard", "Discard", "Save them first"
            answer = await decide("Discard the last run?", ["Its results have not been saved."], *verbs)
            session.asks_before_discarding = answer != "Always discard"
            if answer == "Save them first":
                await save_results(session)
            if answer is None or (answer == "Save them first" and not run.is_saved):
                return
        await session.start_run(paused=paused)


async def save_results(session: Session) -> None:
    """Ask for a folder, and save the finished run's results there. Earlier ones are replaced only if confirmed."""

    def is_taken(name: str) -> tuple[str, bool]:
        folder = workspace.writable(name)
        require_writable(folder, force=True)
        return name, folder.exists() and any(folder.iterdir())

    workspace, run = session.workspace, session.run
    if run is None or (results := run.status.results) is None:
        return
    with ui.context.client.content, telling_refusals():
        hint = "For the tables, the resolved scenario and the report."
        answer = await ask("Save results", "Folder", f"{run.scenario.name}-results", "Save", is_taken, hint)
        if answer is None:
            return
        name, replaces = answer
        if not replaces or await confirm(f"Replace {name}?", "The earlier results in it are lost.", "Replace"):
            await asyncio.to_thread(results.save, workspace.writable(name), force=replaces)
            run.is_saved = True
            ui.notify(f"Results are in {name}", type="positive")


def _event_table(name: str) -> tuple[ui.label, ui.table]:
    columns = [{"name": key, "field": key, "label": label, "align": "left"} for key, label in _COLUMNS.items()]
    with ui.element().classes("card stack"):
        title = ui.label().classes("title")
        table = (
            ui.table(columns=columns, rows=[], row_key="row").props("flat dense hide-no-data").classes(f"events {name}")
        )
    return title, table


def _rows(events: Sequence[EventText]) -> list[dict[str, object]]:
    return [{**event._asdict(), "row": row, "time": f"{event.time:,.6f}"} for row, event in enumerate(events)]
