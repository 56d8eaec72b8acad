"""The base class of the actors that stand at a site."""

from collections.abc import Collection, Iterable
from typing import Any

from actors.platform.grid import Platform
from actors.plugin import settings
from actors.records import OrderRow
from director import Actor
from tokens import Address, Receipt, Token


class GridActor(Actor, toolkit=True):
    """A grid actor stands at a site, knows the `grid`, and has the `settings` that its `Settings` class declares.

    Subclass it, mark handlers with `director.handles`, and `@register` it so that scenarios can name it.
    """

    class Settings(settings.Settings):
        pass

    @classmethod
    def consults(cls, settings: Any, grid: Platform) -> Iterable[str]:
        """Return the keys under `policies` that such an actor follows. Raise `Mismatch` for one that it cannot."""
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
        """Return the seconds to wait for an answer from `other`, or None if nothing can fail in this scenario."""
        timeout = self.grid.rules.timeout
        return timeout and timeout + self.grid.round_trip(self.address, other)

    async def try_asking_all(self, others: Collection[Address], token: Token) -> list[Any]:
        """Ask several actors at once, and wait as long as the farthest needs. A silent one's answer is None."""
        patience = max((self.patience(other) or 0.0 for other in others), default=0.0) or None
        return await self.ask_all([(other, token) for other in others], timeout=patience)

    async def order(self, to: Address, order: Token) -> Receipt:
        """Give an order such as `MoveJob`, and wait for its receipt.

        If a failure keeps the answer away, the receipt is false, although the order may have been carried out.
        """
        (answer,) = await self.try_asking_all([to], order)
        return Receipt(f"{to} does not answer") if answer is None else answer

    def receipt(self, order: Token, subject: str, target: object = "", refusal: str = "") -> Receipt | None:
        """Record how the order being handled was dealt with. Return the result from the handler, to answer it."""
        what = type(order).__name__, self.sender, self.address, subject, str(target)
        self.record("orders", OrderRow(self.now, *what, "refused" if refusal else "done", refusal))
        return Receipt(refusal) if self.defer() else None
