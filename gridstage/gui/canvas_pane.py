"""Shows the canvas with its tools, and the scenario's text below it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from gridstage.gui.canvas import MOST_NODES, Canvas, Picture, Selection, grid_picture, site_picture
from gridstage.gui.commands import Commands
from gridstage.gui.dialogs import button
from gridstage.gui.editing.keys import KeyPath
from gridstage.gui.loads import Loads
from gridstage.gui.site_forms import actor_menu

_TOOLS = {
    "select": ("Select", "near_me", "Click anything to edit it, and drag to move it. Double-click a site to open it."),
    "site": ("Add site", "add_circle", "Click where the site should stand."),
    "router": ("Add router", "router", "Click where the router should stand."),
    "link": ("Draw link", "timeline", "Drag from one site or router to another. Esc ends it."),
}
_INSIDE = "Click an actor to edit it. An arrow leads to each actor that its settings name."


class CanvasPane:
    """This pane keeps the canvas in step with the session, and turns its clicks and drags into commands."""

    def __init__(self, commands: Commands, picked: Callable[[], None]) -> None:
        """Build the pane. `picked` is called when a click on the canvas should bring up the form of the selection."""
        self._commands = commands
        self._session = commands.session
        self._picked = picked
        self._drawn: object = None
        self._written: object = None
        self._loads: Loads | None = None
        self._actor_keys: dict[str, KeyPath] = {}
        self._is_drawing = False
        with ui.element("aside").classes("card stack") as self.pane:
            with ui.row().classes("toolbar"):
                with ui.element().classes("contents") as self._grid_tools:
                    self._tools = {
                        tool: button(text, partial(self.use, tool), icon).props("dense")
                        for tool, (text, icon, _) in _TOOLS.items()
                    }
                with ui.element().classes("contents") as self._site_tools:
                    button("Back to the grid", lambda: commands.open_site(None), "arrow_back").props("dense")
                    self._site_name = ui.label().classes("title")
                    actor_menu(self._add_actor)
                ui.space()
                button("Arrange", self._arrange, "auto_fix_high").props("dense")
                button("Fit", lambda: self._canvas.run_method("fit"), "fit_screen").props("dense")
            self._canvas = Canvas()
            for event, handler in (("picked", self._pick), ("placed", self._place), ("moved", self._move)):
                self._canvas.on(event, lambda event, handler=handler: handler(event.args))
            self._canvas.on("linked", lambda event: commands.add_link(*event.args))
            self._canvas.on("opened", lambda event: commands.open_site(event.args))
            self._hint = ui.label().classes("note")
            self._counts = ui.element().classes("figures small")
            self._notes = ui.label().classes("note lines")
            self._text = ui.element().classes("source")
            self._text.set_visibility(self._session.shows_text)
        self.use("select")

    def use(self, tool: str) -> None:
        """Make `select`, `site`, `router` or `link` the active tool."""
        self._canvas.props["tool"] = tool
        for name, control in self._tools.items():
            control.props["aria-pressed"] = "true" if name == tool else "false"
        self._hint.set_text(_INSIDE if self._session.opened_site else _TOOLS[tool][2])

    async def refresh(self) -> None:
        """Bring the picture, the loads and the text up to date, where they are not."""
        if self._is_drawing:
            return
        self._is_drawing = True
        try:
            await self._draw()
            await self._write()
        finally:
            self._is_drawing = False
        run = self._session.run
        loads = run.status.loads if run and not run.status.is_over else None
        if loads is not self._loads:
            self._loads = loads
            self._canvas.run_method("showLoads", loads and loads._asdict())

    async def _draw(self) -> None:
        """Make the picture on another thread and show it, if the check, the selection or the view has changed."""
        session, check = self._session, self._session.check
        site = session.opened_site if session.opened_site in check.sketch.names("site") else None
        state = id(check), check.document, site, session.selected, session.arrangement
        if state == self._drawn:
            return
        picture = await asyncio.to_thread(self._picture, site)
        if check is not session.check or not session.is_checked:
            return  # It would put a node that has just been dragged back where it was.
        self._drawn, before = state, self._canvas.props["picture"]["view"]
        self._canvas.props["picture"] = {**picture, "view": f"{id(session.arrangement)} {site}"}
        self._grid_tools.set_visibility(site is None)
        self._site_tools.set_visibility(site is not None)
        self._site_name.set_text(site or "")
        if before != self._canvas.props["picture"]["view"]:
            self.use("select")
        cut = [f"Only the first {MOST_NODES:,} sites and routers are drawn."] * (len(check.sketch.nodes) > MOST_NODES)
        self._notes.set_text("\n".join([*cut, *(check.scenario.notes if check.scenario else ())]))
        self._counts.classes("outdated" if check.scenario is None else "", remove="outdated")
        with self._counts.clear():
            for name, count in session.last_valid.counts().items() if session.last_valid else ():
                if count:
                    value_tile(name if count > 1 else name.removesuffix("s"), f"{count:,}")

    def _picture(self, site: str | None) -> Picture:
        session = self._session
        if site is None:
            return grid_picture(session.check, session.last_valid, session.arrangement, session.selected)
        picture, self._actor_keys = site_picture(
            session.check, session.last_valid, site, session.arrangement, session.selected
        )
        return picture

    async def _write(self) -> None:
        """Show the text that Save would write, if the user has asked to see it."""
        session, draft = self._session, self._session.draft
        self._text.set_visibility(session.shows_text)
        if session.shows_text and self._written != (state := (id(draft.document), draft.document, draft.file)):
            self._written = state
            text = await asyncio.to_thread(draft.text)
            if not self._text.default_slot.children:
                with self._text:
                    self._editor = ui.codemirror().props('aria-label="The scenario as Save would write it"')
                    self._editor.disable()
            self._editor.set_language("XML" if text.lstrip().startswith("<") else "YAML")
            self._editor.set_value(text.replace("\r\n", "\n"))

    def _pick(self, picked: dict[str, str]) -> None:
        session, sketch = self._session, self._session.check.sketch
        name = picked.get("node", "")
        edge = next((edge for edge in sketch.edges if edge.name == picked.get("edge")), None)
        if session.opened_site in sketch.nodes and name:
            session.selected = Selection("actor", name, self._actor_keys.get(name, ()))
        elif node := sketch.nodes.get(name or session.opened_site or ""):
            session.selected = Selection(node.kind, node.name, node.key)
        else:
            session.selected = Selection("link", edge.name, edge.key) if edge else None
        if picked or session.tab == "Grid":
            self._picked()

    async def _place(self, at: list[int]) -> None:
        tool = self._canvas.props["tool"]
        self.use("select")
        await self._commands.add_node(tool, at, self._shown_positions())

    def _move(self, moved: dict[str, Any]) -> None:
        self._commands.move({**self._shown_positions(), moved["node"]: moved["at"]})

    def _shown_positions(self) -> dict[str, list[int]]:
        """Return the position of every node in view.

        An edit saves them all, so that the picture is the same when the file is opened again.
        """
        saved = self._commands.positions()
        return {
            node["id"]: saved.get(node["id"], [node["x"], node["y"]]) for node in self._canvas.props["picture"]["nodes"]
        }

    async def _arrange(self) -> None:
        await self._commands.arrange(list(self._shown_positions()))

    async def _add_actor(self, name: str, keys: dict[str, Any]) -> None:
        if node := self._session.check.sketch.nodes.get(self._session.opened_site or ""):
            await self._commands.add_actor(node.key, name, keys, node.name)


def value_tile(name: str, value: str = "") -> ui.label:
    """Add a large value with its name below it, and return the label that holds the value."""
    with ui.element():
        shown = ui.label(value).classes("value")
        shown.props["data-figure"] = name
        ui.label(name).classes("note")
    return shown
