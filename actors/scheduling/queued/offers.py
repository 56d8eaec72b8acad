"""A broker policy's view of the elements that could run one job."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from actors.platform.fitting import Column
from actors.platform.memo import once
from actors.scheduling.queued.deliveries import StagingEstimate
from actors.scheduling.queued.knowledge import Knowledge
from director import tolerance
from tokens import Address, Job, Locations, Notice, Tags

_FOLLOWERS = 2
N = TypeVar("N", bound=Notice)


class Offers:
    """This is a sequence of `Offer`, in the order in which the elements are listed.

    Each figure is also a numpy column.
    """

    def __init__(self, job: Job, locations: tuple[Locations, ...], knowledge: Knowledge, now: float) -> None:
        self.now = now
        self._job = job
        self._locations = locations
        self._knowledge = knowledge
        self.position, self.speed = knowledge.availability.candidates(job)

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, index: int) -> "Offer":
        return Offer(self, range(len(self))[index])

    def __iter__(self) -> Iterator["Offer"]:
        return (Offer(self, index) for index in range(len(self)))

    def chosen_by(self, policy: Any) -> int | None:
        """Return the index of the offer that a policy takes, or None. A pinned job with one offer takes that one."""
        job, count = self._job, self.position.size
        if not count or (job.site is not None and count == 1):
            return 0 if count else None
        offer = policy.choose(job, self)
        if offer is not None and (type(offer) is not Offer or offer.offers is not self):
            raise ValueError(f"the policy {policy.name} returned {offer!r}, not one of its offers for {job.name}")
        return None if offer is None else offer.index

    def least(self, *columns: ArrayLike) -> "Offer":
        """Return the offer that is least in the first column.

        Ties go to the next column, and last to the offer that is listed first. Raises ValueError for a column that
        does not have one value for each offer.
        """
        tied, shape = None, self.position.shape
        for column in columns:
            values = column if type(column) is np.ndarray else np.asarray(column)
            if values.shape != shape:
                raise ValueError(f"a column has one value for each of the {len(self)} offers, unlike {values.shape}")
            values = values if tied is None else values[tied]
            best = values.item(values.argmin())
            least = (values <= best + tolerance(best)).nonzero()[0]
            if len(least) == 1:
                return Offer(self, least.item() if tied is None else tied.item(least.item()))
            if len(least) < len(values):
                tied = least if tied is None else tied[least]
        return Offer(self, 0 if tied is None else tied.item(0))

    @once
    def load(self) -> Column:
        """The column of each `Offer.load`."""
        return self._knowledge.load[self.position]

    @once
    def wait(self) -> Column:
        """The column of each `Offer.wait`."""
        return self._knowledge.waits(self._job, self.position, self.now)

    @once
    def staging(self) -> Column:
        """The column of each `Offer.staging`."""
        return self._estimate.loaded if self._job.inputs else np.zeros(self.position.size)

    @once
    def finish(self) -> Column:
        """The column of each `Offer.finish`."""
        if not self._job.inputs:
            return self.wait + self.run
        if self._job.access == "stream":
            streamed: Column = self.wait + np.maximum(
                self.run, self._estimate.loaded - np.minimum(self.wait, self._estimate.queueing)
            )
            return streamed
        on_cores = self._estimate.idle * self._knowledge.fetches_on_cores[self.position]
        finish: Column = np.maximum(self.wait + on_cores, self._estimate.loaded) + self.run
        return finish

    @once
    def burden(self) -> Column:
        """The column of each `Offer.burden`."""
        if not self._job.inputs:
            return np.zeros(self.position.size)
        # Jobs keep joining a queue that has outlasted a whole turn, and together they lose about this one's wait.
        standing = self.now - self._knowledge.queued_since[self.position]
        in_queue: Column = np.minimum(np.maximum(standing - self.wait - self.run, 0.0), self.wait)
        idle, queueing = self._estimate.idle, self._estimate.queueing
        if not np.count_nonzero(queueing):
            return in_queue
        # Shared fairly, the transfers under way lose about as much as this one waits, and the next few lose its time.
        on_links: Column = queueing + _FOLLOWERS * np.minimum(idle, queueing)
        return in_queue + on_links * (1 - self._knowledge.deliveries.reuse()[self.position])

    @once
    def _estimate(self) -> StagingEstimate:
        files = self._job.inputs if self._job.access == "copy" else self._job.parts_read()
        whole = self._knowledge.deliveries.estimate(files, self._locations, self.now)
        return StagingEstimate(whole.idle[self.position], whole.queueing[self.position], whole.loaded[self.position])

    @once
    def run(self) -> Column:
        """The column of each `Offer.run`."""
        overheads = self._knowledge.overheads
        times = self._knowledge.grid.fitting.expected_times(self._job, self.position, self.speed)
        return times if overheads is None else times + overheads[self.position]

    @once
    def data(self) -> Column:
        """The column of each `Offer.data`."""
        return self._knowledge.deliveries.bytes_at_hand(self._job.inputs, self._locations)[self.position]


class Offer(Struct, frozen=True):
    """An offer is one element as the broker believes it to be: its last status, plus the jobs sent to it since."""

    offers: Offers
    index: int

    @property
    def position(self) -> int:
        """Its place among all the grid's compute elements."""
        return int(self.offers.position.item(self.index))

    @property
    def element(self) -> Address:
        """The address of the compute element."""
        return self.offers._knowledge.elements[self.position].address

    @property
    def site(self) -> str:
        """The name of the element's site."""
        return self.offers._knowledge.elements[self.position].site

    @property
    def tags(self) -> Tags:
        """The tags of its site."""
        return self.offers._knowledge.grid.site_tags[self.site]

    @property
    def cores(self) -> int:
        """How many cores the element has in all."""
        return self.offers._knowledge.elements[self.position].cores

    @property
    def speed(self) -> float:
        """The flop/s that the job would have on the idle element."""
        return float(self.offers.speed[self.index])

    @property
    def load(self) -> float:
        """The cores that are held or waited for, divided by the cores that are up and in service."""
        return float(self.offers.load[self.index])

    @property
    def wait(self) -> float:
        """The seconds for which the job is expected to queue."""
        return float(self.offers.wait[self.index])

    @property
    def staging(self) -> float:
        """The seconds to bring its inputs to a worker, behind what the broker has itself sent over the same links."""
        return float(self.offers.staging.item(self.index))

    @property
    def run(self) -> float:
        """The job's estimate on this element, with the element's overheads, in seconds."""
        return float(self.offers.run.item(self.index))

    @property
    def finish(self) -> float:
        """The seconds until the job is expected to finish, given that inputs may be fetched while it queues."""
        return float(self.offers.finish.item(self.index))

    @property
    def burden(self) -> float:
        """The seconds by which a job with inputs would hold up others, on busy links and in a lasting queue."""
        return float(self.offers.burden.item(self.index))

    @property
    def data(self) -> float:
        """The bytes of the job's inputs that the catalog has at the site."""
        return float(self.offers.data[self.index])

    def latest(self, notice_type: type[N]) -> N | None:
        """Return the last notice of this type that reached the broker about the site, or None."""
        notice = self.offers._knowledge.notices.get((notice_type, self.site))
        return notice if isinstance(notice, notice_type) else None
