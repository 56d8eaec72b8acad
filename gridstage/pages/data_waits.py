"""What each job's data was doing while the job was staging. The file that arrived last speaks for them all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from actors.platform.links import Hop
from director import not_after
from gridstage.pages.causes import NOTHING, Cause, Share
from gridstage.pages.link_usage import LinkUsage, name_of, owner_of
from gridstage.pages.phases import Phases, rows_among
from gridstage.results.arrays import Floats, Positions
from gridstage.results.joins import Index, bisect_each, combined
from gridstage.results.run import RunData
from gridstage.results.tables import Table

_Spell = tuple[float, float, str]
"""A start, an end, and the words for what was waited for between them."""


class DataWaits:
    """This divides each job's time of staging among tape, transfer queues, setting up and the limiting links."""

    def __init__(self, results: RunData, phases: Phases, traffic: LinkUsage) -> None:
        self._results, self._traffic, self._phases = results, traffic, phases
        self._seconds = phases.seconds("staging")
        stretches = phases.stretches("staging")
        self._began = np.min([np.where(end > begin, begin, np.inf) for begin, end in stretches], axis=0)
        rows, own = self._transfers_awaited() if self._seconds.any() else (np.empty(0, np.intp), np.empty(0, np.intp))
        start, finish = (results.transfers.numbers(name)[own] for name in ("start", "finish"))
        matters = (finish > self._began[rows]) & (finish <= phases.bounds[-1][rows] + NOTHING)
        order = matters.nonzero()[0][np.argsort(finish[matters], kind="stable")]
        self._first, self._last = np.full(len(phases.jobs), np.inf), np.zeros(len(phases.jobs))
        self._latest = np.full(len(phases.jobs), -1, dtype=np.int32)
        """This has for each job the row of the transfer that arrived last."""
        np.minimum.at(self._first, rows[order], start[order])
        self._last[rows[order]], self._latest[rows[order]] = finish[order], own[order]  # The last for a job stays.

    def shares(self) -> Iterator[Share]:
        """Yield the parts of each job's staging, by what it waited for.

        A job that computes while later inputs come is staging for only part of that time, so each share shrinks.
        """
        shares = [*self._before_moving(), self._moving()]
        left = np.maximum(self._last - self._began, 0)
        scale = np.minimum(self._seconds / np.maximum(left, NOTHING), 1)
        rest = self._seconds.copy()
        for share in shares:
            seconds = np.minimum(share.seconds, left)
            left, rest = left - seconds, rest - seconds * scale
            yield Share(seconds * scale, share.causes, share.which)
        yield Share.of_one(np.maximum(rest, 0), Cause("data that had not begun to move", "staging"))

    def _moving(self) -> Share:
        causes = [
            Cause(words, "staging") for words in ("data on links without a limit", *map(self._way, self._traffic.hops))
        ]
        moved = self._latest >= 0
        which = np.zeros_like(self._latest)
        which[moved] = self._traffic.fullest[self._latest[moved]] + 1 if moved.any() else 0
        return Share(np.maximum(self._last - np.maximum(self._first, self._began), 0), causes, which)

    def _way(self, hop: Hop) -> str:
        grid = self._results.grid
        if (owner := owner_of(hop.link, grid)) in grid.storage:
            return f"data {'into' if hop.direction == 'back' else 'from'} the store {owner}"
        if owner is not None:
            return f"data over the links inside {owner}"
        return f"data over the link {name_of(hop, grid)}"

    def _before_moving(self) -> Iterator[Share]:
        """Yield the waits before a file's bytes moved: for tape, in a transfer queue, and for the set-up."""
        results = self._results
        setup, recalls = results.grid.rules.transfers.setup, (row for row in results.tape if row.action == "recall")
        yield from self._during(
            ["file"],
            (((row.file,), (row.requested, row.finish, f"a recall from the tape of {row.library}")) for row in recalls),
        )
        yield from self._during(
            ["file", "destination"],
            (
                (
                    (row.file, row.destination),
                    (row.requested, row.admitted, f"the transfer queue {row.source} → {row.destination}"),
                )
                for row in results.transfer_queue
                if not not_after(row.admitted, row.requested)
            ),
        )
        yield from self._during(
            ["file", "destination"],
            (
                ((row.file, row.destination), (row.admitted, row.admitted + setup, "transfers to be set up"))
                for row in results.transfer_queue
                if setup
            ),
        )

    def _during(self, columns: list[str], spells: Iterable[tuple[Any, _Spell]]) -> Iterator[Share]:
        """Add up the spells of each job's last file, as far as they fell in its wait. `columns` find them."""
        by_key = defaultdict(list)
        for key, spell in spells:
            by_key[key].append(spell)
        if not by_key:
            return
        rows = (self._latest >= 0).nonzero()[0]
        keys = zip(*(self._results.transfers.cells_at(column, self._latest[rows]) for column in columns), strict=True)
        seconds: Floats = np.zeros(len(self._latest))
        which, causes = np.zeros_like(self._latest), dict[str, int]()
        for row, key in zip(rows.tolist(), keys, strict=True):
            began, last = self._began[row], self._last[row]
            for start, end, words in by_key.get(key, ()):
                if start < last and end > began:
                    seconds[row] += min(end, last) - max(start, began)
                    which[row] = causes.setdefault(words, len(causes))
        if causes:
            yield Share(seconds, [Cause(words, "staging") for words in causes], which)

    def _transfers_awaited(self) -> tuple[Positions, Positions]:
        """Pair rows of the phases with the transfers of their inputs: their own, and those that they joined."""
        results, sites = self._results, self._results.grid.sites
        transfers, inputs = results.transfers, results.inputs
        rows = rows_among(results, self._phases.jobs, transfers)
        own = ((rows >= 0) & ~transfers.categories("purpose").among("output", "write")).nonzero()[0]
        joined = inputs.categories("found").among("joined").nonzero()[0]
        if not len(joined):
            return rows[own], own

        def places(table: Table[Any], site: str) -> Positions:
            return combined(
                table.rows_in(results.files, "file"), table.categories(site).positions_in(sites), len(sites)
            )

        # A job that joined a transfer waited for the next one of that file to arrive at its site.
        finish, done = transfers.numbers("finish"), transfers.categories("status").among("done").nonzero()[0]
        done = done[finish[done].argsort(kind="stable")]
        index = Index(places(transfers, "destination")[done], done)
        low, high = index.ranges(places(inputs, "site")[joined])
        following = bisect_each(finish[index.rows], inputs.numbers("time")[joined], low, high, "left")
        joiners = rows_among(results, self._phases.jobs, inputs)[joined]
        is_found = (following < high) & (joiners >= 0)
        return np.append(rows[own], joiners[is_found]), np.append(own, index.rows[following[is_found]])
