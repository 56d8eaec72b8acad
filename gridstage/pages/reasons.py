"""Grouping the jobs that were rejected, failed or were late by their reasons."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from gridstage.results.arrays import not_after
from gridstage.results.formatting import readable
from gridstage.results.run import RunData

ANYWHERE = "no one site"
_WORDS = re.compile(r"([,:;()]?(?:\s+|$)\(?)")


@dataclass
class Ending:
    """An ending groups the jobs whose reasons differ only in the names and numbers that they give."""

    status: str
    first_job: str
    words: list[str]
    sites: Counter[str] = field(default_factory=Counter)

    @property
    def jobs(self) -> int:
        return self.sites.total()

    @property
    def reason(self) -> str:
        return readable("".join(self.words))


def endings_of(results: RunData) -> list[Ending]:
    """Return each cause, commonest first. A job's site is where it ran, or is named in its reason, or is its own."""
    jobs, grid, deadlines = results.jobs, results.grid, results.jobs.numbers("deadline")
    is_late = ~np.isnan(deadlines) & ~not_after(jobs.numbers("finish"), deadlines)
    if not len(rows := (is_late | ~jobs.categories("status").among("done")).nonzero()[0]):
        return []
    names, statuses, reasons, sites = (jobs.cells_at(column, rows) for column in ("job", "status", "reason", "site"))
    said, own = {word for reason in set(reasons) for word in _WORDS.split(reason)}, set(names)
    blanks = dict.fromkeys(said.intersection(jobs.values("job")), "a task")
    blanks |= dict.fromkeys(said.intersection(results.files.values("file")), "a file")
    blanks |= dict.fromkeys([*grid.compute, *grid.storage], "an element") | dict.fromkeys(grid.sites, "a site")
    submitted = results.submissions.zipped("job", "site", "origin")
    pins = {job: site or origin for job, site, origin in submitted if job in own}
    last_ran = {job: site for job, site in results.attempts.zipped("job", "site") if job in own}
    causes: dict[tuple[str, ...], Ending] = {}
    for job, status, reason, site in zip(names, statuses, reasons, sites, strict=True):
        if status == "done":
            status, reason = "late", "finished after its deadline"
        words = _WORDS.split(reason)
        general = [blanks.get(word) or re.sub(r"\d+([.,]\d+)*", "…", word) for word in words]
        cause = causes.setdefault((status, *general), Ending(status, job, words))
        cause.words = [
            old if old == new else blank for old, new, blank in zip(cause.words, words, general, strict=True)
        ]
        named = (
            word if blanks[word] == "a site" else grid.site_of(word)
            for word in reversed(words)
            if blanks.get(word) in ("a site", "an element")
        )
        cause.sites[site or next(named, None) or last_ran.get(job) or pins.get(job) or ANYWHERE] += 1
    return sorted(causes.values(), key=lambda cause: -cause.jobs)
