"""The InformationService."""

from pydantic import Field

from actors.grid import GridActor
from actors.registry import register
from actors.settings import Peer
from director import handles
from tokens import ComputeStatus, Notice


@register
class InformationService(GridActor):
    """Passes on to its subscribers what elements push to it."""

    class Settings(GridActor.Settings):
        subscribers: list[Peer] = Field(["broker"], description="Who gets every status and notice.")

    @handles(ComputeStatus, Notice)
    def on_news(self, news: ComputeStatus | Notice) -> None:
        for subscriber in self.settings.subscribers:
            self.send(subscriber, news)
