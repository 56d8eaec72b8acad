"""Max-min fair sharing of bandwidth."""

from collections.abc import Callable, Sequence
from heapq import heapify, heappop, heappush
from math import inf

from actors.network.links import Hop


def max_min_rates(groups: Sequence[tuple[Sequence[Hop], int]], capacity: Callable[[Hop], float]) -> list[float]:
    """The rate of each flow in each group, where a group is a route and how many flows take it.

    All rates rise together. When a hop is full its flows stay as they are, and the others go on rising.
    """
    left: list[float] = []
    rising: list[int] = []
    users: list[list[int]] = []
    numbers: dict[Hop, int] = {}
    paths: list[list[int]] = []
    for group, (hops, flows) in enumerate(groups):
        path = []
        for hop in hops:
            # A link without sharing is a separate one for every flow.
            unshared = hop.link.sharing == "none"
            number = len(left) if unshared else numbers.setdefault(hop, len(left))
            if number == len(left):
                left.append(capacity(hop) * (flows if unshared else 1))
                rising.append(0)
                users.append([])
            rising[number] += flows
            users[number].append(group)
            path.append(number)
        paths.append(path)

    rates = [inf] * len(groups)
    shares = [(room / rising[number], number) for number, room in enumerate(left) if room < inf]
    heapify(shares)
    while shares:
        known, number = heappop(shares)
        if not rising[number]:
            continue
        share = max(left[number], 0.0) / rising[number]
        if share > known:  # it has grown since some of its flows were held elsewhere
            heappush(shares, (share, number))
            continue
        for group in users[number]:
            if rates[group] == inf:
                rates[group] = share
                flows = groups[group][1]
                for other in paths[group]:
                    left[other] -= share * flows
                    rising[other] -= flows
    return rates
