"""Figures about links: the network, the busiest links, and their load over time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from actors.platform.links import Hop
from gridstage.pages.drawings import network_figure
from gridstage.pages.figures import BLUE, PALE, Figure, TimeScale, axis, briefly, figure, fill
from gridstage.pages.findings import Findings
from gridstage.pages.link_usage import name_of
from gridstage.pages.page import Panel, choice, first_of
from gridstage.pages.series import BINS
from gridstage.results.derived import LinkRow
from gridstage.results.formatting import percent, size

_MOST_LINKS = 20


class _Use(NamedTuple):
    """This has one hop's row of the table `links`, and its background load."""

    hop: Hop
    row: LinkRow
    background: float

    @property
    def total(self) -> float | None:
        return None if self.row.utilisation is None else min(self.row.utilisation + self.background, 1.0)


def network_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the drawing of the network, unless the grid has only one site."""
    results = findings.results
    if len(results.grid.sites) > 1:
        caption = "Links by the mean load of their busier direction, background load included."
        drawn = network_figure(results.grid, results.links, findings.traffic.loads, results.scenario.spec.positions)
        yield Panel("Network", caption, drawn, wide=len(results.grid.sites) > 12)


def link_panels(findings: Findings) -> Iterator[Panel]:
    """Yield the busiest links' load over time, and a table of them."""
    grid, uses = findings.results.grid, []
    for row in (row for row in findings.results.links if row.bytes):
        link = grid.link(row.link)
        uses.append(_Use(Hop(link, row.direction), row, findings.traffic.background.mean(link)))
    top = sorted(uses, key=lambda use: (-(use.total or 0), -use.row.bytes))[:_MOST_LINKS]
    if limited := [use.hop for use in top if use.total is not None]:
        caption = (
            f"Means over {briefly(findings.span.length / BINS)} each. A transfer counts as if its rate had been even."
        )
        if findings.results.loads:
            caption += " Background load that varies is recorded only while a transfer meets it."
        names = [name_of(hop, grid) for hop in limited]
        yield choice("Links over time", caption, names, lambda index: _over_time(findings, limited[index]))
    rows = [
        (name_of(use.hop, grid), size(use.row.bytes), *map(percent, (use.row.utilisation, use.background, use.total)))
        for use in top
    ]
    if rows:
        caption = f"Shares of the bandwidth over the whole run. {first_of(len(rows), len(uses), 'busiest')}"
        columns = 5 if any(use.background for use in top) else 3
        table = [row[:columns] for row in (("link", "data", "transfers", "background", "together"), *rows)]
        yield Panel("Busiest links", caption, table=table)


def _over_time(findings: Findings, hop: Hop) -> Figure:
    span, clock = findings.span, TimeScale.spanning(findings.span.length)
    background = findings.traffic.background.over_time(hop.link, span)
    own = np.minimum(findings.traffic.over_time(hop, span), 1 - background)
    traces = [
        clock.area(name, 100 * shares, span, look)
        for name, shares, look in (("background load", background, fill(PALE, "/")), ("transfers", own, fill(BLUE)))
        if shares.any()
    ]
    return figure(traces, clock.axis(), axis("Bandwidth in use (%)", range=[0, 102]), 300, hovermode="x unified")
