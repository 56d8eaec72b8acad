"""The base class of the actors that stand at a site."""

from collections.abc import Collection, Iterable
from typing import Any

from actors.platform.grid import Platform
from actors.plugin import settings
from director import Actor
from tokens import Address, Token


class GridActor(Actor):
    """An actor that stands at a site, knows the `grid`, and has the `settings` that its `Settings` class declares."""

    class Settings(settings.Settings):
        pass

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        """The keys under `policies` that such an actor follows. Raises `Mismatch` for a choice that it cannot."""
        return ()

    def __init__(self, **given: Any) -> None:
        super().__init__()
        if not isinstance(self.context, Platform):
            raise TypeError(f"{type(self).__name__} needs a grid; add it to a Director made by topologies.build")
        self.grid: Platform = self.context
        self.settings: Any = self.Settings.model_validate(given)
        site = self.grid.site_of(self.address)
        if site is None:
            raise ValueError(f"{self.address} is at no site; name it as in {self.grid.services}.{self.address}")
        self.site: str = site

    def patience(self, other: Address) -> float | None:
        """How long to wait for an answer from `other`; None where nothing can fail."""
        timeout = self.grid.rules.timeout
        return timeout and timeout + self.grid.round_trip(self.address, other)

    async def try_asking_all(self, others: Collection[Address], token: Token) -> list[Any]:
        """Ask several at once, waiting as long as the farthest needs. The answer of one that is silent is None."""
        patience = max((self.patience(other) or 0.0 for other in others), default=0.0) or None
        return await self.ask_all([(other, token) for other in others], timeout=patience)
