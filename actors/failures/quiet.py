"""The tracking of which elements a failure may have touched.

The polls and heartbeats of the other elements have a certain outcome, so they are not simulated. Such an element is in
quiet time. This belongs to the physical world: it tells watchers which tokens to simulate, and no service learns
anything from it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain, product
from math import floor, fsum, inf

from actors.platform.grid import Platform
from director import Actor, Priority
from director.clock import turn_of
from tokens import Address, Message

ROUND, POLL, ANSWER = Priority.WATCHING, Priority.WATCHING + 1, Priority.ANSWER
"""Within an instant, polls and heartbeats first leave. Then the polls arrive, and then what elements have sent."""

_LEGS = 4
"""A job and the news of it pass through at most this many routes in turn."""
_MOST_ROUTES = 20_000
"""With more routes to look at than this, every cut is taken to touch every element."""


class RegisterWatcher(Message, frozen=True):
    """A watcher asks the injector for `Touched`, now and at every change."""


class Touched(Message, frozen=True):
    """This says until when, at the least, the polls of each of these elements must be simulated."""

    until: tuple[tuple[Address, float], ...]


class JobMoves(Message, frozen=True):
    """A compute element tells the injector that it sends a job straight to another."""


class Rest(Message, frozen=True):
    """This has an element stop simulating its heartbeats to a watcher, or resume. The injector relays it at once."""

    element: Address
    watcher: Address
    is_resting: bool


def next_multiple(period: float, now: float) -> float:
    """Return the first multiple of the period that is after `now`."""
    count = floor(now / period) + 1
    return count * period if count * period > now else (count + 1) * period


def unless_late(due: float, now: float) -> float:
    """Return when a poll or an answer arrived: when it was due, unless it has been held up.

    Such a token waits for the rest of its instant, so the clock may be a little past `due` even if it is on time.
    """
    return due if now <= turn_of(due, Priority.SILENCE) else now


def rounds_gone(actor: Actor, period: float) -> int:
    """Return the number of the last period at whose multiple polls or heartbeats have had their turn to leave."""
    count = floor(actor.now / period) + 1
    while not actor.has_passed(count * period, ROUND):
        count -= 1
    return count


class FailureReach:
    """This works out which elements each failure touches, and until when.

    A failure touches an element if it could lose or hold up a poll of it, a job for it, or news of such a job.
    """

    def __init__(self, grid: Platform, hubs: Collection[str]) -> None:
        """Begin with nothing down. `hubs` are the sites of the actors that may watch elements or pass jobs on."""
        self._grid = grid
        self._hubs = hubs
        self._dead: dict[str, list[Address]] = {}
        """What is down, each with the elements that it touches."""
        self._failures = Counter[Address]()
        self._aftermath = _LEGS * fsum(link.latency for link in grid.topology.links) + 1e-6
        """No token that a failure has held up is still on its way this long after the repair."""
        self._is_wide = len(hubs) * len(grid.sites) > _MOST_ROUTES
        """Whether every cut is taken to touch every element."""
        self._calm = -inf
        """When the aftermath of the latest change is over."""
        self.until: dict[Address, float] = {}
        """For each element that has been touched, this says until when."""

    def change(self, target: str, is_dead: bool, now: float) -> Touched | None:
        """Note whether something is dead, and return the elements that this touches, or None if nothing changed."""
        if is_dead == (target in self._dead):
            return None
        if is_dead:
            self._dead[target] = list(self._touched_by(target))
        elements = self._dead[target] if is_dead else self._dead.pop(target)
        self._failures.update(dict.fromkeys(elements, 1 if is_dead else -1))
        return self._touch(elements, now + self._aftermath)

    def widen(self) -> Touched | None:
        """Let every dead link or site touch every element, since jobs now also move between elements.

        Return the news for the watchers, or None if that was so already.
        """
        if self._is_wide:
            return None
        self._is_wide = True
        self._dead = {target: list(self._touched_by(target)) for target in self._dead}
        self._failures = Counter(chain.from_iterable(self._dead.values()))
        return self._touch(self._grid.topology.inside, self._calm)

    def _touch(self, elements: Iterable[Address], calm: float) -> Touched:
        """Mark elements as touched until `calm` or, while a failure that touches them lasts, without end."""
        self._calm = calm
        until = {element: inf if self._failures[element] else calm for element in elements}
        self.until |= until
        return Touched(tuple(until.items()))

    def _touched_by(self, target: str) -> Iterable[Address]:
        inside = self._grid.topology.inside
        if target in inside:
            return [target]
        if self._is_wide or None in (sites := self._sites_behind[target]):
            return inside
        return [address for address, element in inside.items() if element.site in sites]

    @cached_property
    def _sites_behind(self) -> defaultdict[str, set[str | None]]:
        """For each link and site, this has the sites that hubs reach through it. None stands for another hub."""
        grid, behind = self._grid, defaultdict[str, set[str | None]](set)
        for hub, site in product(self._hubs, grid.sites):
            hops = grid.topology.between(hub, site).hops + grid.topology.between(site, hub).hops
            names = [name for link, _ in hops for name in (*link.names, *(link.ends or ()))]
            for name in (hub, site, *names) if hub != site else ():
                behind[name].add(None if site in self._hubs else site)
        return behind
