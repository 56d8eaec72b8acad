"""What each job's data was doing while the job was staging. The file that arrived last speaks for them all."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from actors.platform.links import Hop
from director import not_after
from gridstage.pages.causes import NOTHING, Cause, Share
from gridstage.pages.phases import Phases
from gridstage.pages.series import Floats, Positions, numbers, positions_in
from gridstage.pages.traffic import Traffic, name_of, owner_of
from gridstage.results.run import RunData

_Spell = tuple[float, float, str]
"""A start, an end, and the words for what was waited for between them."""


class Staging:
    def __init__(self, results: RunData, phases: Phases, traffic: Traffic, names: Sequence[str]) -> None:
        """`names` are those of the jobs in `phases`."""
        self._results, self._traffic, self._names = results, traffic, names
        self._seconds = phases.seconds("staging")
        stretches = phases.stretches("staging")
        self._began = np.min([np.where(end > begin, begin, np.inf) for begin, end in stretches], axis=0)
        rows, own = self._transfers_awaited() if self._seconds.any() else (np.empty(0, np.intp), np.empty(0, np.intp))
        start, finish = (numbers(results.transfers, name)[own] for name in ("start", "finish"))
        matters = (finish > self._began[rows]) & (finish <= phases.bounds[rows, -1] + NOTHING)
        order = matters.nonzero()[0][np.argsort(finish[matters], kind="stable")]
        self._first, self._last = np.full(len(names), np.inf), np.zeros(len(names))
        self._latest = np.full(len(names), -1, dtype=np.intp)
        """For each job, the row of the transfer that arrived last."""
        np.minimum.at(self._first, rows[order], start[order])
        self._last[rows[order]], self._latest[rows[order]] = finish[order], own[order]  # The last for a job stays.

    def shares(self) -> Iterator[Share]:
        """A job that computes while later inputs come is staging for only part of that time, so each share shrinks."""
        left = np.maximum(self._last - self._began, 0)
        scale = np.minimum(self._seconds / np.maximum(left, NOTHING), 1)
        rest = self._seconds.copy()
        for share in (*self._before_moving(), self._moving()):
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
        keys = list(self._results.transfers.zipped(*columns))
        seconds: Floats = np.zeros(len(self._latest))
        which, causes = np.zeros_like(self._latest), dict[str, int]()
        for row in (self._latest >= 0).nonzero()[0].tolist():
            began, last = self._began[row], self._last[row]
            for start, end, words in by_key.get(keys[self._latest[row]], ()):
                if start < last and end > began:
                    seconds[row] += min(end, last) - max(start, began)
                    which[row] = causes.setdefault(words, len(causes))
        if causes:
            yield Share(seconds, [Cause(words, "staging") for words in causes], which)

    def _transfers_awaited(self) -> tuple[Positions, Positions]:
        """Pair rows of the phases with the transfers of their inputs: their own, and those that they joined."""
        results = self._results
        transfers = results.transfers
        rows = positions_in(self._names, transfers.column("job"))
        rows[positions_in(["output", "write"], transfers.column("purpose")) >= 0] = -1
        pairs = [np.column_stack([rows, np.arange(len(rows))])]
        joined = [
            row[1:] for row in results.inputs.zipped("found", "job", "file", "site", "time") if row[0] == "joined"
        ]
        arrivals: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
        for index, (file, site, finish, status) in enumerate(
            transfers.zipped("file", "destination", "finish", "status") if joined else ()
        ):
            arrivals[file, site] += [(finish, index)] * (status == "done")
        for own in arrivals.values():
            own.sort()
        for row, (_, file, site, time) in zip(
            positions_in(self._names, [each[0] for each in joined]), joined, strict=True
        ):
            if (at := bisect_left(arrivals[file, site], (time, -1))) < len(arrivals[file, site]):
                pairs.append(np.array([[row, arrivals[file, site][at][1]]]))
        both = np.concatenate(pairs)
        return both[both[:, 0] >= 0, 0], both[both[:, 0] >= 0, 1]
