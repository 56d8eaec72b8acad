"""Makes the page with its header, tabs and shortcuts, and keeps them in step with the session."""

from collections.abc import Awaitable, Callable
from functools import partial

from nicegui import ui

from gridstage.gui.canvas_pane import CanvasPane
from gridstage.gui.commands import Commands
from gridstage.gui.dialogs import button
from gridstage.gui.editing.faults import Fault
from gridstage.gui.editing.keys import ABSENT, KeyPath
from gridstage.gui.file_dialogs import choose_scenario, read_again, save_scenario
from gridstage.gui.inspector import entry_of
from gridstage.gui.reports import listen_for_jobs, reports_panel
from gridstage.gui.run_panel import RunPanel, start_run
from gridstage.gui.session import Session
from gridstage.gui.study_panel import StudyPanel
from gridstage.gui.tabs import TABS, Tab, tab_of
from gridstage.results.formatting import counted

_SECONDS_BETWEEN_LOOKS = 0.2


class Page:
    """Each browser window has a page of its own, and all of them show the one session."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._commands = Commands(session, self._changed)
        self._form: Tab | None = None
        self._document = self._settled = session.draft.document
        self._check = session.check
        self._listed: list[tuple[KeyPath, str]] = []
        ui.colors(primary="#0b5c8f", negative="#b3261e", positive="#1b7a4b")
        self._header()
        with ui.row().classes("heading warning banner") as self._on_disk:
            ui.label("Another program has changed this file.").classes("grow")
            button("Read it again", lambda: read_again(session)).props("dense")
        self._faults = ui.element().classes("faults").props("role=alert")
        with ui.element().classes("panes"):
            self._body = ui.element().classes("body stack")
            self._canvas = CanvasPane(self._commands, self._show_selection)
        self._build()
        self._show_check()
        ui.on("shortcut", lambda event: self._press(event.args))
        listen_for_jobs(session)
        ui.timer(_SECONDS_BETWEEN_LOOKS, self._look)
        if not session.has_chosen:
            ui.timer(0, lambda: choose_scenario(session), once=True)

    def _header(self) -> None:
        session = self.session
        with ui.element("header"):
            ui.label("Gridstage").classes("brand")
            with ui.tabs().props("no-caps dense") as self._tabs:
                for name in TABS:
                    ui.tab(name)
            self._tabs.set_value(session.tab)
            self._tabs.on_value_change(lambda event: self._switch(event.value))
            with ui.element().classes("file grow"):
                self._name, self._unsaved = ui.label().classes("gist"), ui.label().classes("unsaved")
            self._verdict = ui.label().classes("verdict")
            with ui.row().classes("commands") as commands:
                self._undo = button("Undo", partial(self._press, "undo"))
                self._redo = button("Redo", partial(self._press, "redo"))
                button("Open", partial(self._press, "open"))
                button("Save", partial(self._press, "save"))
                button("Save as", partial(self._press, "save as"))
                self._text = button("YAML", lambda: setattr(session, "shows_text", not session.shows_text))
        for control in commands:
            control.props("color=white")

    async def _press(self, shortcut: str) -> None:
        """Do what a key or a button in the header stands for. The browser's side is in assets/page.js."""
        session, commands = self.session, self._commands
        entry = entry_of(session.selected) if session.tab == "Grid" else None
        is_router = session.selected is not None and session.selected.kind == "router"
        actions: dict[str, Callable[[], object]] = {
            "undo": partial(self._travel, session.draft.undo),
            "redo": partial(self._travel, session.draft.redo),
            "open": partial(choose_scenario, session),
            "save": partial(save_scenario, session, ask_name=False),
            "save as": partial(save_scenario, session, ask_name=True),
            "run": self._run,
            "escape": self._escape,
        }
        if entry and (is_router or session.draft.get(entry) is not ABSENT):
            actions |= {"delete": partial(commands.remove, entry)}
            actions |= {} if is_router else {"duplicate": partial(commands.duplicate, entry)}
            actions |= {"rename": partial(commands.rename, entry)} if isinstance(entry[-1], str) else {}
        with commands.top:
            if shortcut in actions and isinstance(outcome := actions[shortcut](), Awaitable):
                await outcome

    async def _travel(self, way: Callable[[], None]) -> None:
        """Undo or redo, as `way` does, and then build the forms again."""
        way()
        await self.session.settle()
        self._changed(True)

    async def _run(self) -> None:
        self.session.tab, self.session.activity = "Execute", "Run"
        self._changed(True)
        await start_run(self.session, paused=False)

    def _escape(self) -> None:
        self._canvas.use("select")
        if self.session.opened_site:
            self._commands.open_site(None)

    def _show_selection(self) -> None:
        if self.session.tab != "Execute":
            self.session.tab = "Grid"
            self._changed(True)

    def _switch(self, tab: str) -> None:
        self.session.tab = tab
        self._build()
        self._body.client.run_javascript(f"getHtmlElement({self._body.id}).scrollTop = 0")

    def _changed(self, needs_other_fields: bool) -> None:
        """Show the state of the draft after an edit, and build the forms again if the edit needs other fields."""
        self._document = self.session.draft.document
        self._show_state()
        if needs_other_fields and self._tabs.value != self.session.tab:
            self._tabs.set_value(self.session.tab)
        elif needs_other_fields:
            self._build()

    def _build(self) -> None:
        self._document = self.session.draft.document
        self._form = None if self._tabs.value == "Execute" else Tab(self._commands)
        with self._body:
            self._body.clear()
            if self._form is None:
                self._execute()
            else:
                self._form.build(str(self._tabs.value))
        self._show_state()

    def _execute(self) -> None:
        """Build the tab Execute, with its choice of a run, a study or the stored reports."""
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
        """Catch up with the session, several times a second. The draft is checked only once typing has paused."""
        session = self.session
        is_typing, self._settled = self._settled is not session.draft.document, session.draft.document
        if self._form is not None and (self._document is not self._settled or self._form.draft is not session.draft):
            self._build()  # opened, saved elsewhere, or edited in another window
        if not is_typing:
            await session.recheck()
        if self._check is not session.check:
            before, self._check = self._check, session.check
            if self._form is not None and before.choices_differ(self._check):
                self._form.renew_policies()
            self._show_check()
        self._on_disk.set_visibility(session.draft.has_changed_on_disk)
        self._show_state()
        await self._canvas.refresh()

    def _show_state(self) -> None:
        """Update the header, and whether the canvas is in view."""
        session, faults = self.session, len(self._check.faults)
        draft = session.draft
        self._name.set_text(draft.file_name if draft.file else draft.name)
        self._unsaved.set_text(" (unsaved)" * draft.is_edited)
        self._undo.set_enabled(draft.can_undo)
        self._redo.set_enabled(draft.can_redo)
        verdict = counted(faults, "error") if faults else "Valid"
        self._verdict.set_text(verdict if self._check.document is draft.document else "Checking")
        pressed = "true" if session.shows_text else "false"
        for part, name, value in (
            (self._verdict, "data-verdict", self._verdict.text),
            (self._text, "aria-pressed", pressed),
        ):
            if part.props.get(name) != value:
                part.props[name] = value
        has_no_report = session.activity == "Run" and (session.run is None or session.run.status.state != "done")
        self._canvas.pane.set_visibility(self._form is not None or has_no_report)

    def _show_check(self) -> None:
        """List the draft's faults above the forms, and mark them at their fields."""
        self._show_state()
        if self._form is not None:
            self._form.show_faults()
        listed = [(fault.key, self._check.describe(fault)) for fault in self._check.faults]
        if listed == self._listed:  # New buttons would swallow a click that is on its way to the old ones.
            return
        self._listed = listed
        with self._faults.clear():
            for fault in self._check.faults:
                with ui.row().classes("heading"):
                    ui.icon("error_outline", size="xs")
                    ui.label(self._check.describe(fault)).classes("grow")
                    if len(fault.key) > 1 and fault.key[0] == "policies":
                        button("Use the default", partial(self._reset, fault)).props("dense")
                    if fault.key:
                        button("Show", partial(self._reveal, fault)).props("dense")

    def _reset(self, fault: Fault) -> None:
        """Remove a faulty choice of policy, so that its default applies."""
        self.session.draft.set(fault.key[:2], ABSENT)
        self._changed(True)

    def _reveal(self, fault: Fault) -> None:
        """Go to the tab of a fault, unfold the entries around it, and scroll to the first fault there."""
        self.session.unfolded |= {fault.key[:depth]: True for depth in range(len(fault.key) + 1)}
        self.session.tab = tab_of(fault.key)
        self._changed(True)
        first = "document.querySelector('.q-field--error, .fault:not(:empty)')"
        self._body.client.run_javascript(f"setTimeout(() => {first}?.scrollIntoView({{block: 'center'}}), 100)")
