"""The report of one run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gridstage.pages.drawings import network_figure
from gridstage.pages.page import Panel, render

if TYPE_CHECKING:
    from gridstage.results import Results


def run_page(results: Results) -> str:
    """The text of report.html."""
    network = Panel("Network", figure=network_figure(results.scenario.grid, results.links))
    return render("page.html", {"Grid": [network]}, name=results.scenario.name)
