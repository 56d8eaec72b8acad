"""The page: its header, its tabs, and keeping them in step with the session."""

from nicegui import ui

from gridstage.gui.checking import Fault
from gridstage.gui.dialogs import button
from gridstage.gui.draft import ABSENT
from gridstage.gui.drawing import Drawing
from gridstage.gui.files import choose_scenario, save_scenario
from gridstage.gui.reports import reports_panel
from gridstage.gui.run_panel import RunPanel
from gridstage.gui.session import Session
from gridstage.gui.study_panel import StudyPanel
from gridstage.gui.tabs import ICONS, Tab, tab_of

_SECONDS_BETWEEN_LOOKS = 0.2
_FAULTS_LISTED = 3


class Page:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._form: Tab | None = None
        self._document = self._settled = session.draft.document
        self._check = session.check
        ui.colors(primary="#0b5c8f", negative="#b3261e", positive="#1b7a4b")
        self._header()
        self._faults = ui.element().classes("faults").props("role=alert")
        with ui.element().classes("panes"):
            self._body = ui.element().classes("body stack")
            self._drawing = Drawing(session)
        self._build()
        self._show_check()
        ui.timer(_SECONDS_BETWEEN_LOOKS, self._look)
        if not session.has_chosen:
            ui.timer(0, lambda: choose_scenario(session), once=True)

    def _header(self) -> None:
        session = self.session
        with ui.element("header"):
            ui.label("Gridstage").classes("brand")
            with ui.tabs().props("no-caps inline-label dense") as self._tabs:
                for name, icon in ICONS.items():
                    ui.tab(name, icon=icon)
            self._tabs.set_value(session.tab)
            self._tabs.on_value_change(lambda event: self._switch(event.value))
            self._name = ui.label().classes("file grow")
            self._verdict = ui.label().classes("verdict")
            self._undo = button("Undo", self._take_back, "undo").props("color=white dense")
            button("Open", lambda: choose_scenario(session), "folder_open").props("color=white dense")
            button("Save", lambda: save_scenario(session), "save").props("color=white dense")

    def _switch(self, tab: str) -> None:
        self.session.tab = tab
        self._build()
        self._body.client.run_javascript(f"getHtmlElement({self._body.id}).scrollTop = 0")

    def _take_back(self) -> None:
        self.session.draft.undo()
        self._changed(True)

    def _changed(self, needs_other_fields: bool) -> None:
        self._document = self.session.draft.document
        self._show_state()
        if needs_other_fields:
            self._build()

    def _build(self) -> None:
        self._document = self.session.draft.document
        self._form = None if self._tabs.value == "Execute" else Tab(self.session, self._changed)
        self._drawing.pane.set_visibility(self._form is not None)
        with self._body:
            self._body.clear()
            if self._form is None:
                self._execute()
            else:
                self._form.build(str(self._tabs.value))

    def _execute(self) -> None:
        panels = {"Run": RunPanel, "Study": StudyPanel, "Reports": reports_panel}

        def show() -> None:
            self.session.activity = str(choice.value)
            with holder:
                holder.clear()
                panels[self.session.activity](self.session)

        choice = ui.toggle(list(panels), value=self.session.activity, on_change=show).props("no-caps unelevated")
        holder = ui.element().classes("stack grow")
        show()

    async def _look(self) -> None:
        session = self.session
        is_typing, self._settled = self._settled is not session.draft.document, session.draft.document
        if self._form is not None and (self._document is not self._settled or self._form.draft is not session.draft):
            self._build()  # opened, saved elsewhere, or edited in another window
        if not is_typing:
            await session.recheck()
        if self._check is not session.check:
            before, self._check = self._check, session.check
            if self._tabs.value == "General" and before.choices_differ(self._check):
                self._build()
            self._show_check()
        self._show_state()

    def _show_state(self) -> None:
        draft, faults = self.session.draft, len(self._check.faults)
        name = draft.file_name if draft.file else draft.name
        self._name.set_text(name + " (unsaved edits)" * draft.is_edited)
        self._undo.set_enabled(draft.can_undo)
        verdict = f"{faults} error{'s' * (faults > 1)}" if faults else "Valid"
        self._verdict.set_text(verdict if self._check.document is draft.document else "Checking")
        if self._verdict.props.get("data-verdict") != self._verdict.text:
            self._verdict.props["data-verdict"] = self._verdict.text

    def _show_check(self) -> None:
        self._show_state()
        self._drawing.show(self._check.scenario)
        if self._form is not None:
            self._form.show_faults()
        with self._faults:
            self._faults.clear()
            for fault in self._check.faults[:_FAULTS_LISTED]:
                with ui.row().classes("heading"):
                    ui.icon("error_outline", size="xs")
                    ui.label(str(fault)).classes("grow")
                    if len(fault.key) > 1 and fault.key[0] == "policies":
                        button("Use the default", lambda fault=fault: self._reset(fault)).props("dense")
                    if fault.key:
                        button("Show", lambda fault=fault: self._reveal(fault)).props("dense")

    def _reset(self, fault: Fault) -> None:
        self.session.draft.set(fault.key[:2], ABSENT)
        self._changed(True)

    def _reveal(self, fault: Fault) -> None:
        self.session.unfolded |= {fault.key[:depth]: True for depth in range(len(fault.key) + 1)}
        if self._tabs.value == tab_of(fault.key):
            self._build()
        self._tabs.set_value(tab_of(fault.key))
        first = "document.querySelector('.q-field--error, .fault:not(:empty)')"
        ui.context.client.run_javascript(f"setTimeout(() => {first}?.scrollIntoView({{block: 'center'}}), 100)")
