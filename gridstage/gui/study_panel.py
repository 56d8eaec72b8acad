"""Launches a study of the draft."""

import asyncio
from pathlib import Path

from nicegui import ui

from actors.plugin.registry import METRIC, REGISTRY
from gridstage.gui.canvas_pane import value_tile
from gridstage.gui.dialogs import REFUSALS, button, confirm, icon_button
from gridstage.gui.live_study import LiveStudy, Varied
from gridstage.gui.reports import report_frame
from gridstage.gui.session import Session
from gridstage.results.study import JOURNAL
from gridstage.studies.metrics import figure_names
from topologies.documents.tree import text_of

_FIELD = "outlined dense stack-label hide-bottom-space"
_IF_AFRESH = {
    False: ("Continue", "Its runs are used again, if the scenario is unchanged. Its tables and report are replaced."),
    True: ("Discard", "Its runs are deleted now. Its tables and report are replaced when the new ones are ready."),
}


class StudyPanel:
    """This panel has the form for a study, and shows its progress and then its report."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._shown: object = None
        form, scenario = session.study_form, session.check.scenario
        with ui.element().classes("card stack"):
            with ui.row().classes("heading"):
                ui.label("Study").classes("title")
                ui.label("Runs every combination of the varied values on the same seeds, and compares them.").classes(
                    "note"
                )
            self._rows = ui.element().classes("stack")
            self._show_varied()
            with ui.element().classes("fields"):
                known = [*(figure_names(scenario.grid) if scenario else ()), *REGISTRY.of_kind(METRIC), *form.metrics]
                metrics = ui.select(
                    list(dict.fromkeys(known)), label="Metrics", multiple=True, new_value_mode="add-unique"
                )
                metrics.bind_value(form, "metrics").props(f"{_FIELD} use-chips options-dense").classes("wide")
                metrics.props["hint"] = "Default: satisfiability if jobs have deadlines, else mean_response."
                for label, name, hint in (
                    ("Repeats", "replications", "Of each combination. Empty: until the means are precise."),
                    ("Workers", "workers", "Processes. Empty: one for each core."),
                    ("Folder", "folder", "For its tables and its report."),
                ):
                    ui.input(label).bind_value(form, name).props(_FIELD).props["hint"] = hint
                ui.checkbox("Discard the runs in that folder").bind_value(form, "afresh").props("dense")
            with ui.row().classes("heading"):
                self._launch = button("Launch", self._start, "play_arrow", main=True)
                self._cancel = button("Cancel", lambda: session.study.cancel() if session.study else None, "stop")
                self._failure = ui.label().classes("fault grow")
                with ui.element().classes("figures") as self._figures:
                    self._state, self._runs = value_tile("state"), value_tile("runs")
            self._bar = ui.linear_progress(0, show_value=False, size="6px").props("rounded instant-feedback")
            self._outdated = ui.label("The scenario has changed since this study began; what is shown is from before.")
            self._outdated.classes("warning")
        self._outcome = ui.element().classes("stack grow")
        self._look()
        ui.timer(0.2, self._look)

    def _show_varied(self) -> None:
        """Build a row of fields for each varied key."""

        def change(varied: list[Varied]) -> None:
            form.varied = varied
            self._show_varied()

        def suggest(each: Varied, key: str) -> None:
            each.key, each.values = key, ", ".join(map(text_of, choices[key]))

        form = self.session.study_form
        choices = {f"policies.{key}": names for key, names in self.session.check.offered.items() if len(names) > 1}
        with self._rows.clear():
            for index, each in enumerate(form.varied):
                with ui.row().classes("heading"):
                    key = ui.input("Varied key", placeholder="e.g. policies.broker").bind_value(each, "key")
                    with (
                        key.props(_FIELD).classes("long").add_slot("append"),
                        icon_button("list", "Policies"),
                        ui.menu(),
                    ):
                        for name in choices:
                            ui.menu_item(name, lambda each=each, name=name: suggest(each, name)).props("dense")
                    values = ui.input("Values", placeholder="e.g. fastest, most-data").bind_value(each, "values")
                    values.props(_FIELD).classes("grow")
                    if index or each.in_step:
                        ui.checkbox("In step with the key above").bind_value(each, "in_step").props("dense")
                    rest = [*form.varied[:index], *form.varied[index + 1 :]]
                    icon_button("delete", "Do not vary this", lambda rest=rest: change(rest))
            button("Vary a key", lambda: change([*form.varied, Varied()]), "add").props("dense")

    async def _start(self) -> None:
        """Check the form and launch the study, after asking about any study that its folder already holds."""
        session = self.session
        self._failure.set_text("")
        try:
            scenario = await session.scenario()
            if scenario.spec.positions is not None:  # Dragging a site must not keep a study from resuming.
                scenario = await asyncio.to_thread(scenario.varied, {"positions": None})
            document = session.check.document
            arguments = await asyncio.to_thread(session.study_form.arguments, session.workspace, scenario)
        except REFUSALS as error:
            self._failure.set_text(str(error))
            return
        verb, consequence = _IF_AFRESH[arguments["force"]]
        if (arguments["out"] / JOURNAL).exists() and not await confirm(f"{verb} that study?", consequence, verb):
            return
        if session.study is None or session.study.state != "running":
            session.study, session.study_document = LiveStudy(scenario, arguments), document

    def _look(self) -> None:
        """Bring the controls and the figures up to date with the study's progress."""
        study = self.session.study
        state = study.state if study else None
        self._launch.set_enabled(state != "running")
        self._cancel.set_enabled(state == "running")
        for part in (self._figures, self._bar):
            part.set_visibility(study is not None)
        self._outdated.set_visibility(study is not None and self.session.draft.runs_unlike(self.session.study_document))
        if study is None or state is None:
            return
        done, expected = study.progress
        self._state.set_text(state.title())
        self._runs.set_text(f"{done:,} of {expected:,}")
        self._bar.set_value(done / max(expected, 1))
        if self._shown != (study, state):
            self._shown = study, state
            failed = len(study.results.failures) if study.results else 0
            self._failure.set_text(f"{failed:,} of the runs failed; the report says why." if failed else study.message)
            with self._outcome.clear():
                if state == "done":
                    report_frame(self.session, Path(self.session.workspace.name_of(study.folder)))
