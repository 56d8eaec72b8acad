"""Sites announce a changing price, and a broker policy weighs it against the wait."""

from dataclasses import dataclass

from actors import BrokerPolicy, GridActor, Number, Offer, Offers, Peer, Period, register
from director import handles
from tokens import Job, Notice, Token


@dataclass(frozen=True, slots=True)
class Price(Notice):
    """This notice gives a site's price for an hour of computing."""

    per_hour: float


@register
class Tariff(GridActor):
    """Announces a price around its base, drawn again in each period."""

    class Settings(GridActor.Settings):
        base: Number
        period: Period = 3600
        information: Peer = "information"

    def on_start(self) -> None:
        self.send(self.address, Token())
        self.every(self.settings.period, Token())

    @handles(Token)
    def announce(self, _: Token) -> None:
        self.send(self.settings.information, Price(self.site, self.settings.base * self.random.uniform(0.5, 1.5)))


@register
class Cheapest(BrokerPolicy):
    """Chooses the least cost of running and of waiting, among the sites that have announced a price."""

    name = "cheapest"

    class Settings(BrokerPolicy.Settings):
        waiting_cost: Number = 1

    def choose(self, job: Job, offers: Offers) -> Offer | None:
        costs = {
            offer: price.per_hour * offer.run + self.settings.waiting_cost * offer.wait
            for offer in offers
            if (price := offer.latest(Price))
        }
        return min(costs, key=costs.__getitem__, default=None)
