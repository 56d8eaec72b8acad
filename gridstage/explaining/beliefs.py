"""Rebuilds what a broker or scheduler knew, from the tokens that reached it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from math import inf
from typing import Any

from actors import ComputeSpec, Platform, ReservationService
from actors.failures.suspects import Suspects
from actors.platform.timeline import Timeline
from actors.scheduling.reserved.view import View
from gridstage.explaining.moments import first_few, in_seconds
from gridstage.results.formatting import columns
from tokens import (
    Address,
    ComputeStatus,
    DataFile,
    FilesResolved,
    Job,
    Locations,
    Reserved,
    ResolveFiles,
    Resources,
    RunJob,
    Settled,
    Suspicion,
    Tables,
)

_MOST_ELEMENTS = 8
_OF_QUEUES = ("free", "cores queued", "reported", "jobs sent since")
_OF_TABLES = ("reserved now", "free from now on", "last change heard")


class Beliefs:
    """This follows one broker's tokens during a replay, so that it can say what the broker knew when it decided."""

    def __init__(self, grid: Platform, address: Address, books: bool, site: str | None) -> None:
        """Begin with no news.

        A broker that `books` goes by reservation tables, and one with a `site` chooses only there.
        """
        self._grid, self._address, self._books, self._site = grid, address, books, site
        self._suspects = Suspects()
        self._statuses: dict[Address, ComputeStatus] = {}
        self._unreported: dict[Address, list[int]] = defaultdict(list)
        self._view = View()
        self._heard: dict[Address, tuple[int, float]] = {}
        """This has the latest version of each reservation service's tables, and the time when it came."""
        self._lookups: deque[tuple[DataFile, ...]] = deque()
        self._locations: dict[DataFile, tuple[float, Locations]] = {}

    def sends(self, to: Address, token: Any) -> None:
        """Take note of a token that the broker sends."""
        if isinstance(token, ResolveFiles):
            self._lookups.append(token.files)
        elif isinstance(token, RunJob):
            self._unreported[to].append(token.number)

    def gets(self, token: Any, now: float, job: Job) -> None:
        """Take note of a token that reaches the broker. Of the catalog's answers, only those on `job` are kept."""
        match token:
            case ComputeStatus(element=element, time=time) if time >= self._statuses.get(element, token).time:
                self._statuses[element] = token
                self._suspects.hear(element, time)
                last = dict(token.received).get(self._address, 0)
                self._unreported[element] = [number for number in self._unreported[element] if number > last]
            case Suspicion():
                self._suspects.learn(token)
            case Tables() if token.version > self._heard.get(token.owner, (0,))[0]:
                self._view.learn(token)
                self._heard[token.owner] = token.version, now
            case FilesResolved() if self._lookups:  # the catalog answers in the order it was asked
                answers = zip(self._lookups.popleft(), token.locations, strict=False)
                self._locations |= {file: (now, where) for file, where in answers if file in job.inputs}
            case Reserved(tables=tables):
                self.gets(tables, now, job)
            case Resources(news=several) | Settled(tables=several):
                for each in several:
                    self.gets(each, now, job)

    def about(self, job: Job, now: float, chosen: Address | None) -> Iterator[str]:
        """Yield lines on the elements that could run the job, with the chosen one first, and on the job's inputs."""
        elements = [(each, speed) for each, speed in self._grid.fitting.able(job) if self._site in (None, each.site)]
        elements.sort(key=lambda each: (each[0].address != chosen, -self._free(each[0], now)))
        if elements:
            header = ("element", "cores", "best run time", *(_OF_TABLES if self._books else _OF_QUEUES), "")
            rows = (
                self._row(each, job.expected_time(each.site, speed), now) for each, speed in elements[:_MOST_ELEMENTS]
            )
            yield "What it had been told of the elements that could run the job:"
            yield from columns([header, *rows])
        if len(elements) > _MOST_ELEMENTS:
            yield f"  and {len(elements) - _MOST_ELEMENTS:,} more"
        if self._suspects:
            yield f"It suspected {first_few(self._suspects)}."
        for file in job.inputs[:_MOST_ELEMENTS]:
            if file in self._locations:
                time, where = self._locations[file]
                copies = f", with replicas at {first_few(where.replicas)}" if where.replicas else ""
                masters = first_few(where.masters)
                yield f"The catalog's answer of {in_seconds(time)} had {file.name} at {masters}{copies}."

    def _row(self, element: ComputeSpec, takes: float, now: float) -> tuple[object, ...]:
        told: tuple[object, ...]
        status, unreported = self._statuses.get(element.address), len(self._unreported[element.address])
        if self._books:
            reserved = sum(timeline.at(now) for timeline in self._timelines(element))
            last = self._heard.get(self._grid.service(ReservationService, element.site) or "")
            heard = f"{in_seconds(now - last[1])} ago" if last else "none"
            told = round(reserved), self._free(element, now), heard
        elif status is None:
            told = "-", "-", "never", unreported
        else:
            told = status.free_cores, status.waiting_cores, f"{in_seconds(now - status.time)} ago", unreported
        cores = element.cores if status is None or not status.workers_down else f"{status.cores} of {element.cores} up"
        return element.address, cores, in_seconds(takes), *told, "suspected" * (element.address in self._suspects)

    def _free(self, element: ComputeSpec, now: float) -> int:
        """Return how many of the element's cores the broker had been told were free."""
        if not self._books:
            return self._statuses[element.address].free_cores if element.address in self._statuses else element.cores
        return element.cores - round(sum(timeline.peak(now, inf) for timeline in self._timelines(element)))

    def _timelines(self, element: ComputeSpec) -> list[Timeline]:
        return [self._view[f"{element.address}/{worker}", "cores"] for worker in range(element.workers)]
