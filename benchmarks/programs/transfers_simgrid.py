"""SimGrid's side of the concurrent transfers: links, routes and flows from a JSON file; prints the last finish."""

import json
import sys
from pathlib import Path

from simgrid import Actor, Comm, Engine, LinkInRoute, NetZone
from simgrid_flows import PLAIN_MAX_MIN


def start_all(flows, hosts):
    for transfer in [Comm.sendto_async(hosts[source], hosts[to], size) for source, to, size in flows]:
        transfer.wait()
    print(Engine.clock)


if __name__ == "__main__":
    work = json.loads(Path(sys.argv[1]).read_text())
    engine = Engine(["peer", "--log=root.thres:critical", *PLAIN_MAX_MIN])
    zone = NetZone.create_full_zone("geant")
    hosts = {name: zone.create_host(name, 1e9).seal() for name in work["scenario"]["sites"]}
    links = {name: zone.create_link(name, bandwidth).seal() for name, bandwidth in work["links"].items()}
    for source, to, names in work["routes"]:
        route = [LinkInRoute(links[name]) for name in names]
        zone.add_route(hosts[source].netpoint, hosts[to].netpoint, None, None, route, False)
    zone.seal()
    Actor.create("all", next(iter(hosts.values())), start_all, work["flows"], hosts)
    engine.run()
