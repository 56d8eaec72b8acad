"""A broker policy's view of the elements that could run one job."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from actors.scheduling.queued.knowledge import Column, Knowledge
from director import tolerance
from tokens import Address, Job, Locations, Notice

N = TypeVar("N", bound=Notice)


class Offers:
    """A sequence of `Offer`, in the order the elements are listed. Each figure is also here as a numpy column."""

    def __init__(self, job: Job, locations: tuple[Locations, ...], knowledge: Knowledge, now: float) -> None:
        self.now = now
        self._job = job
        self._locations = locations
        self._knowledge = knowledge
        self.position, self.speed = knowledge.candidates(job)

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, index: int) -> "Offer":
        return Offer(self, range(len(self))[index])

    def __iter__(self) -> Iterator["Offer"]:
        return (Offer(self, index) for index in range(len(self)))

    def least(self, *columns: ArrayLike) -> "Offer":
        """The offer that is least in the first column. Ties go to the next column, and last to the first listed."""
        tied = None
        for column in columns:
            values = np.asarray(column)
            if values.shape != self.position.shape:
                raise ValueError(f"a column has one value for each of the {len(self)} offers, unlike {values.shape}")
            values = values if tied is None else values[tied]
            best = values.item(values.argmin())
            least = (values <= best + tolerance(best)).nonzero()[0]
            tied = least if tied is None else tied[least]
            if len(tied) == 1:
                break
        return Offer(self, 0 if tied is None else tied.item(0))

    @cached_property
    def load(self) -> Column:
        return self._knowledge.load[self.position]

    @cached_property
    def wait(self) -> Column:
        return np.maximum(self._knowledge.ready_at(self._job.cores, self.now)[self.position] - self.now, 0.0)

    @cached_property
    def staging(self) -> Column:
        if not self._job.inputs:
            return np.zeros(len(self.position))
        return self._knowledge.staging(self._job.inputs, self._locations)[self.position]

    @cached_property
    def run(self) -> Column:
        job = self._job
        if job.site_runtimes:
            return np.array([job.expected_time(offer.site, offer.speed) for offer in self])
        # Without a time for each site the formula ignores the site, and works on a whole column of speeds.
        times: Any = job.expected_time("", self.speed)  # type: ignore[arg-type]
        return times if isinstance(times, np.ndarray) else np.zeros(len(self.speed)) + times

    @cached_property
    def data(self) -> Column:
        shares = [
            file.size * self._knowledge.holding(where)
            for file, where in zip(self._job.inputs, self._locations, strict=True)
        ]
        return reduce(np.add, shares)[self.position] if shares else np.zeros(len(self))


@dataclass(frozen=True, slots=True)
class Offer:
    """One element as the broker believes it to be: its last push, plus what the broker has sent it since."""

    offers: Offers
    index: int

    @property
    def position(self) -> int:
        """Its place among all the grid's compute elements."""
        return int(self.offers.position.item(self.index))

    @property
    def element(self) -> Address:
        return self.offers._knowledge.elements[self.position].address

    @property
    def site(self) -> str:
        return self.offers._knowledge.elements[self.position].site

    @property
    def cores(self) -> int:
        return self.offers._knowledge.elements[self.position].cores

    @property
    def speed(self) -> float:
        """Flop/s that the job would have on the idle element."""
        return float(self.offers.speed[self.index])

    @property
    def load(self) -> float:
        """Cores held or waited for, divided by all cores."""
        return float(self.offers.load[self.index])

    @property
    def wait(self) -> float:
        """Seconds that the job is expected to queue."""
        return float(self.offers.wait[self.index])

    @property
    def staging(self) -> float:
        """Seconds to fetch the inputs that the site lacks, over idle links."""
        return float(self.offers.staging.item(self.index))

    @property
    def run(self) -> float:
        """The job's estimate on this element, in seconds."""
        return float(self.offers.run.item(self.index))

    @property
    def data(self) -> float:
        """Bytes of the job's inputs that the catalog has at the site."""
        return float(self.offers.data[self.index])

    def latest(self, notice_type: type[N]) -> N | None:
        """The last notice of this type that reached the broker about the site."""
        notice = self.offers._knowledge.notices.get((notice_type, self.site))
        return notice if isinstance(notice, notice_type) else None
