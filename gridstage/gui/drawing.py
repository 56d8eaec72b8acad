"""The grid as it is drawn beside the forms, and the inside of a site."""

import asyncio
from typing import Any

from nicegui import background_tasks, ui

from gridstage.gui.dialogs import button, dialog
from gridstage.gui.session import Session
from gridstage.pages import network_figure, site_figure
from topologies import Scenario

_CONFIG = {"displayModeBar": False}
# Only the site's name: the whole event holds the whole trace.
_CLICKED_SITE = "(event) => emit(event.points.find((point) => point.customdata)?.customdata ?? null)"


class Drawing:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._scenario: Scenario | None = None
        self._draft = session.draft
        with ui.element("aside").classes("card stack") as self.pane:
            with ui.row().classes("heading"):
                ui.label("The grid").classes("title")
                self._about = ui.label().classes("note grow")
                self._opener = button("Open a site", lambda: self._open_site(None), "zoom_in").props("dense")
            self._counts = ui.element().classes("figures")
            self._plot = ui.plotly({}).classes("plot")
            self._plot.on("plotly_click", lambda event: self._open_site(event.args), js_handler=_CLICKED_SITE)
            self._notes = ui.label().classes("note lines")

    def show(self, scenario: Scenario | None) -> None:
        """Without a scenario the draft's last valid one stays, dimmed."""
        if scenario is not None or self._draft is not self._session.draft:
            self._scenario, self._draft = scenario, self._session.draft
        for part in (self._counts, self._plot, self._opener, self._notes):
            part.set_visibility(self._scenario is not None)
        self.pane.classes("outdated" if scenario is None else "", remove="outdated")
        if scenario is None:
            self._about.set_text("As it was when last valid." if self._scenario else "It is drawn once it is valid.")
            return
        self._about.set_text(f"For seed {scenario.seed}.")
        self._notes.set_text(
            "\n".join(["Click a site to see its actors. Drag to zoom, and double-click to see all.", *scenario.notes])
        )
        with self._counts.clear():
            for name, count in scenario.counts().items():
                if count:
                    figure(name if count > 1 else name.removesuffix("s"), f"{count:,}")
        background_tasks.create(self._draw(scenario))

    async def _draw(self, scenario: Scenario) -> None:
        drawn = await asyncio.to_thread(network_figure, scenario.grid)
        if scenario is self._scenario:
            drawn["layout"].pop("height", None)  # the pane's
            for sites in (trace for trace in drawn["data"] if "customdata" in trace):
                sites["marker"]["sizeref"] = 1.4  # the pane is narrower than a report's figure
            self._plot.update_figure({**drawn, "config": _CONFIG})

    def _open_site(self, site: Any) -> None:
        scenario = self._scenario
        if scenario is None:
            return

        def drawn(name: str) -> dict[str, Any]:
            return {**site_figure(scenario, name), "config": _CONFIG}

        sites = list(scenario.grid.sites)
        site = site if site in sites else sites[0]
        with dialog("A site's actors", "broad") as window:
            with ui.row().classes("heading"):
                choice = ui.select(sites, label="Site", value=site, with_input=True).props(
                    "outlined dense options-dense"
                )
                ui.label("An arrow leads to each actor that an actor's settings name.").classes("note grow")
                button("Close", window.close)
            plot = ui.plotly(drawn(site)).classes("site")
        choice.on_value_change(lambda event: event.value and plot.update_figure(drawn(event.value)))


def figure(name: str, value: str = "") -> ui.label:
    with ui.element():
        shown = ui.label(value).classes("value")
        shown.props["data-figure"] = name
        ui.label(name).classes("note")
    return shown
