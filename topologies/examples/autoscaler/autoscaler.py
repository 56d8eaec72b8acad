"""Defines an actor that keeps as many workers in service as there is work for, by a kind of policy of its own."""

from math import ceil

from actors import Chosen, Duration, GridActor, Number, Peer, Policy, register
from director import handles
from tokens import ComputeStatus, Resize


class ScalingPolicy(Policy):
    """A scaling policy says how many cores an element should have in service."""

    kind = "scaling"

    def cores_wanted(self, busy: int, waiting: int) -> float:
        raise NotImplementedError


@register
class Headroom(ScalingPolicy):
    """Keeps enough cores for the jobs that run or wait, and some to spare."""

    name = "headroom"

    class Settings(ScalingPolicy.Settings):
        spare: Number = 4

    def cores_wanted(self, busy: int, waiting: int) -> float:
        return float(busy + waiting + self.settings.spare)


@register
class Autoscaler(GridActor):
    """Takes workers out of service at once, and puts them back after the time that they need to boot."""

    class Settings(GridActor.Settings):
        element: Peer = "ce"
        boot: Duration = 120
        policy: Chosen[ScalingPolicy] = "headroom"  # type: ignore[assignment]

    def on_start(self) -> None:
        self.policy = self.settings.policy.create(self.random)
        self.spec = self.grid.compute[self.settings.element]
        self.wanted = self.workers_for(0, 0)
        self.workers = self.spec.workers
        self.subscribe(ComputeStatus, of=self.settings.element)
        self.spawn(self.resize(self.wanted))

    def workers_for(self, busy: int, waiting: int) -> int:
        """Return how many workers the policy wants while this many cores are busy and this many are waited for."""
        share = self.policy.cores_wanted(busy, waiting) / self.spec.cores
        return min(ceil(float(share * self.spec.workers)), self.spec.workers)

    @handles(ComputeStatus)
    async def on_status(self, status: ComputeStatus) -> None:
        """Shrink the element at once, or grow it after the time to boot if the workers are then still wanted."""
        wanted = self.wanted = self.workers_for(status.cores - status.free_cores, status.waiting_cores)
        if wanted < self.workers:
            await self.resize(wanted)
        elif wanted > self.workers:
            await self.sleep(self.settings.boot)
            if min(wanted, self.wanted) > self.workers:  # They may not all be wanted any longer.
                await self.resize(min(wanted, self.wanted))

    async def resize(self, workers: int) -> None:
        if await self.order(self.settings.element, Resize(workers)):
            self.workers = workers
