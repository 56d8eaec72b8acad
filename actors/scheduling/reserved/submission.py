"""The services through which requests reach a scheduler, and through which its orders leave."""

from typing import Any

from pydantic import Field

from actors.platform.actor import GridActor
from actors.plugin.registry import register
from actors.plugin.settings import Peer
from director import handles
from tokens import (
    Address,
    Dispatch,
    FetchRequests,
    PlaceJob,
    Queued,
    RequestData,
    Requests,
    RequestsWaiting,
    SubmitJob,
    Suspicion,
)

_WAITING = RequestsWaiting()


@register
class SubmissionService(GridActor):
    """Queues requests, for jobs or for data, until its scheduler fetches them."""

    class Settings(GridActor.Settings):
        scheduler: Peer = Field(description="This scheduler is told that requests wait, and fetches them.")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._queue: list[Queued] = []
        self._scheduler: Address = self.settings.scheduler

    @handles(SubmitJob)
    def on_submit_job(self, submission: SubmitJob) -> None:
        if self.sender is None:
            raise ValueError("post a job to a user interface, which keeps the run open for it")
        self.on_request(PlaceJob(submission.job, self.sender, submission.attempt))

    @handles(PlaceJob, RequestData)
    def on_request(self, request: PlaceJob | RequestData) -> None:
        self._queue.append(Queued(request, self.defer()))
        if len(self._queue) == 1:
            self.send(self._scheduler, _WAITING)

    @handles(Suspicion)
    def on_suspicion(self, news: Suspicion) -> None:
        self.send(self._scheduler, news)

    @handles(FetchRequests)
    def on_fetch(self, _: FetchRequests) -> Requests:
        queued, self._queue = tuple(self._queue), []
        return Requests(queued)


@register
class DispatchService(GridActor):
    """Sends on the orders that start what a scheduler has reserved, in the models with reservations."""

    @handles(Dispatch)
    def on_dispatch(self, dispatch: Dispatch) -> None:
        for order in dispatch.orders:
            self.send(order.to, order.token)
