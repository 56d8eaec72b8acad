"""grids/caches.yaml for SimGrid, with the number of jobs as its argument.

Each core is one lasting actor, and the broker reads the sites' state directly.
"""

import random
import sys
from collections import OrderedDict, deque
from itertools import accumulate

from simgrid import Actor, Comm, Engine, LinkInRoute, NetZone, Semaphore, this_actor
from simgrid_flows import PLAIN_MAX_MIN

SITES, CORES, FILES, CACHE, JOBS, GB = 10, 8, 200, 20, int(sys.argv[1]), 10**9
responses = []


class Site:
    """A site has a host, a queue of jobs and a cache."""

    def __init__(self, host):
        self.host, self.load = host, 0
        self.queue, self.waiting = deque(), Semaphore(0)
        self.cache = OrderedDict()
        """For each replica, the transfer that is bringing it, or None."""


def core(site, sites):
    while True:
        site.waiting.acquire()
        submit, inputs, flops = site.queue.popleft()
        for file in inputs:
            master = sites[file % SITES]
            if master is not site:
                if file not in site.cache:
                    site.cache[file] = Comm.sendto_async(master.host, site.host, GB)
                site.cache.move_to_end(file)
        for file, transfer in [(file, site.cache.get(file)) for file in inputs]:
            if transfer is not None:
                transfer.wait()
                site.cache[file] = None
        while len(site.cache) > CACHE:
            site.cache.popitem(last=False)
        this_actor.execute(flops)
        site.load -= 1
        responses.append(Engine.clock - submit)
        if len(responses) == JOBS:
            finished.release()


def broker(sites):
    draw, weights = random.Random(1), list(accumulate(1 / rank for rank in range(1, FILES + 1)))
    for _ in range(JOBS):
        inputs = set()
        while len(inputs) < 2:
            inputs.update(draw.choices(range(FILES), cum_weights=weights))
        site = min(
            sites, key=lambda each: (-sum(sites[f % SITES] is each or f in each.cache for f in inputs), each.load)
        )
        site.load += 1
        site.queue.append((Engine.clock, inputs, draw.expovariate(1 / 100) * 1e9))
        site.waiting.release()
        this_actor.sleep_for(2)
    finished.acquire()


if __name__ == "__main__":
    engine = Engine(["peer", "--log=root.thres:critical", *PLAIN_MAX_MIN])
    zone, sites, finished = NetZone.create_star_zone("star"), [], Semaphore(0)
    for number in range(SITES):
        host = zone.create_host(f"site{number}", 1e9)
        host.core_count = CORES
        host.seal()
        link = zone.create_split_duplex_link(f"link{number}", 1e9 / 8).seal()
        zone.add_route(host.netpoint, None, None, None, [LinkInRoute(link, LinkInRoute.Direction.UP)], True)
        sites.append(Site(host))
    zone.seal()
    for site in sites * CORES:
        Actor.create("core", site.host, core, site, sites).daemonize()
    Actor.create("broker", sites[0].host, broker, sites)
    engine.run()
    print(len(responses), sum(responses) / len(responses))
