"""Plug-ins for tests: one that listens, one that follows a script, and one that gives orders at random."""

from actors import GridActor, register
from director import handles
from tokens import (
    ComputeStatus,
    JobDispatched,
    JobEnded,
    JobStarted,
    JobSubmitted,
    MoveJob,
    ReplicaAdded,
    ReplicaRemoved,
    Resize,
    SubmitJob,
)

PUBLISHED = JobSubmitted, JobDispatched, JobStarted, JobEnded, ComputeStatus, ReplicaAdded, ReplicaRemoved


def listener(*token_types, **options):
    """Registers `Listener`, and returns the list in which it keeps each token with the time of its arrival."""
    heard = []

    @register
    class Listener(GridActor):
        def on_start(self):
            self.subscribe(*token_types or PUBLISHED, **options)

        def on_receive(self, token):
            heard.append((self.now, token))

    return heard


def commander(*script):
    """Registers `Commander`, which gives each (time, address, order). Returns the list of its receipts."""
    receipts = []

    @register
    class Commander(GridActor):
        async def on_start(self):
            for time, to, order in script:
                await self.sleep(at=max(time, self.now))
                receipts.append(await self.order(to, order))

    return receipts


class Meddler(GridActor):
    """Moves, copies and resizes at random, and always gives the workers back."""

    def on_start(self):
        self.left = 20
        self.subscribe(JobDispatched)

    @handles(JobDispatched)
    async def meddle(self, news):
        if not self.left:
            return
        self.left -= 1
        elements = list(self.grid.compute)
        other, choice = elements[self.random.integers(len(elements))], self.random.integers(5)
        await self.sleep([0, 0.1, 2][self.random.integers(3)])
        if choice < 3:
            await self.order(news.element, MoveJob(news.job.name, other))
        elif choice == 3:
            copy = news.job.copy(name=f"copy{self.random.integers(10**12)}", deadline=None)
            await self.order(self.grid.user_interface(copy.user), SubmitJob(copy))
        else:
            workers = self.grid.compute[other].workers
            await self.order(other, Resize(int(self.random.integers(workers))))
            await self.sleep(10)
            await self.order(other, Resize(workers))
