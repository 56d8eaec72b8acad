"""The InformationService."""

from pydantic import Field

from actors.grid import GridActor
from actors.registry import register
from actors.settings import Peer
from director import handles
from tokens import ComputeStatus, Notice, Tables


@register
class InformationService(GridActor):
    """Passes on to its subscribers what elements push to it."""

    class Settings(GridActor.Settings):
        subscribers: list[Peer] = Field(["broker"], description="Who gets all that is pushed.")

    @handles(ComputeStatus, Notice, Tables)
    def on_news(self, news: ComputeStatus | Notice | Tables) -> None:
        for subscriber in self.settings.subscribers:
            self.send(subscriber, news)
