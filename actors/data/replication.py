"""Defines the service that copies files to sites ahead of their use, as a replication policy decides."""

from collections.abc import Iterable
from functools import cached_property
from math import floor
from typing import Any

from pydantic import Field

from actors.data.replication_policies import Copy, ReplicationPolicy
from actors.data.storage import ALREADY_THERE
from actors.platform.actor import GridActor
from actors.platform.grid import Platform
from actors.plugin.policy import Mismatch
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from actors.records import ReplicationRow
from director import handles
from tokens import (
    Booking,
    DataFile,
    DataVerdict,
    Endpoint,
    FilesResolved,
    Locations,
    RemoteRequest,
    Replicate,
    RequestData,
    ResolveFiles,
)


def report_demand(reporter: GridActor, file: DataFile, where: Locations, reader: Endpoint) -> None:
    """Tell the service at which the replication policy listens, if any, that a job wants a file from another site."""
    grid, level = reporter.grid, reporter.grid.rules.replication.policy.level
    holders = (
        [each for each in where.masters + where.replicas if grid.storage[each].site != reader.site] if level else []
    )
    if holders:
        holder = grid.storage[grid.quickest_first(file, holders, reader)[0]].site
        service = grid.service(ReplicationService, {"grid": None, "requester": reader.site, "holder": holder}[level])
        assert service is not None
        reporter.send(service, RemoteRequest(file, reader.site, holder))


@register
class ReplicationService(GridActor):
    """Hears of requests for remote files, and has the copies made that its policy decides on."""

    class Settings(GridActor.Settings):
        data: Peer | None = Field(
            None,
            description="It asks this service to reserve each transfer, or else has the site's NIC fetch the file.",
        )
        catalog: Peer = Field("catalog", description="It asks this catalog where files are.")

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        """Name the policy that this service uses. Raises `Mismatch` if the model cannot carry that policy out."""
        policy = grid.rules.replication.policy
        if policy.level == "grid" and not grid.service(ReplicationService, None):
            raise Mismatch(
                "replication", f"{policy.name} is centralized, and this model has no such service for the grid"
            )
        if policy.level in ("requester", "holder") and not grid.service(ReplicationService, grid.services):
            reason = f"{policy.name} is distributed, and this model's sites have no replication service of their own"
            raise Mismatch("replication", f"{reason}; use rt-cent, or another model")
        if policy.level and "period" not in dict(grid.rules.replication.settings):
            raise Mismatch("replication", f"the Settings of {policy.name} must extend ReplicationPolicy.Settings")
        if policy.level and grid.rules.data_scheduler and settings.data is None:
            raise Mismatch("model", "its data travels by reservation, so each ReplicationService needs data")
        return ("replication",)

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._ticking = False

    @cached_property
    def _policy(self) -> ReplicationPolicy:
        policy: ReplicationPolicy = self.grid.rules.replication.create(self.stream("policy"))
        return policy

    @handles(RemoteRequest)
    async def on_remote_request(self, request: RemoteRequest) -> None:
        """Pass a request on to the policy, and then ask the policy in each period until it has nothing left to do."""
        above, site, masters = [], request.site, self.grid.masters[request.file.name]
        while site := self.grid.parents.get(site, ""):
            elements = self.grid.storage_at(site)
            if any(self.grid.storage[each].capacity >= request.file.size or each in masters for each in elements):
                above.append(site)
        self._make(self._policy.on_request(request, above, self.now))
        if self._ticking:
            return
        self._ticking, period = True, self._policy.period
        tick = floor(self.now / period)
        while self._ticking:
            tick += 1
            await self.sleep(at=max(tick * period, self.now))
            copies = self._policy.on_period()
            self._make(copies or ())
            self._ticking = copies is not None

    def _make(self, copies: Iterable[Copy]) -> None:
        """Start each copy, unless its site has a master. Raises `ValueError` for one that names no site or file."""
        for copy in copies:
            if copy.site not in self.grid.vos or not isinstance(copy.file, DataFile):
                raise ValueError(
                    f"the policy {self._policy.name} wants {copy}, but there is no such site, or that is no file"
                )
            if not any(self.grid.storage[each].site == copy.site for each in self.grid.masters[copy.file.name]):
                self.spawn(self._copy(copy))

    async def _copy(self, copy: Copy) -> None:
        verdict = await (self._reserved(copy) if self.settings.data else self._unreserved(copy))
        if verdict.refusal != ALREADY_THERE:
            status = "refused" if verdict.booking is None else "made"
            self.record("replications", ReplicationRow(self.now, copy.file.name, copy.site, status, verdict.refusal))

    async def _unreserved(self, copy: Copy) -> DataVerdict:
        """Look the file up, and have the NIC of the copy's site fetch it."""
        resolved: FilesResolved = await self.ask(self.settings.catalog, ResolveFiles((copy.file,)))
        verdict: DataVerdict = await self.ask(self.grid.nics[copy.site], Replicate(copy.file, resolved.locations[0]))
        return verdict

    async def _reserved(self, copy: Copy) -> DataVerdict:
        """Ask for a reserved transfer that is due within one period, and send out its orders if it is granted."""
        request = RequestData(
            "", "", (copy.file,), Endpoint(copy.site), self.now + self._policy.period, self.address, 0.0
        )
        verdict: DataVerdict = await self.ask(self.settings.data, request)
        for order in (verdict.booking or Booking()).orders:
            self.send(order.to, order.token)
        return verdict
