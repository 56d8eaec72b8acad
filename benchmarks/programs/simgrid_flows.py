"""SimGrid's side of simgrid_flows.py: flows as JSON in, their times and route latencies out."""

import json
import sys

import simgrid

PLAIN_MAX_MIN = [
    "--cfg=network/model:CM02",  # no TCP corrections
    "--cfg=network/TCP-gamma:0",  # no window
    "--cfg=network/crosstraffic:0",
    "--cfg=maxmin/precision:1e-12",
]


def main() -> None:
    flows = json.load(sys.stdin)
    engine = simgrid.Engine(["peer", *PLAIN_MAX_MIN])
    engine.load_platform(sys.argv[1])
    times, latencies = [0.0] * len(flows), [0.0] * len(flows)

    def send(number, source, destination, size, start):
        latencies[number] = source.route_to(destination)[1]
        if size:
            simgrid.this_actor.sleep_until(start)
            simgrid.Comm.sendto(source, destination, size)
            times[number] = simgrid.Engine.clock - start

    for number, (source, destination, size, start) in enumerate(flows):
        ends = engine.host_by_name(source), engine.host_by_name(destination)
        simgrid.Actor.create(f"flow{number}", ends[0], send, number, *ends, size, start)
    engine.run()
    print(json.dumps({"times": times, "latencies": latencies}))


if __name__ == "__main__":
    main()
