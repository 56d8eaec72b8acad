"""The default broker against the best of four simple ones, on random data-heavy grids.

usage: python benchmarks/brokers.py [FIRST_SEED [GRIDS]]
"""

import random
import sys
from statistics import geometric_mean

import gridstage

RIVALS = ("round-robin", "random", "least-loaded", "most-data")


def grid(seed: int) -> dict:
    """Return a random scenario whose sites differ in links, speeds, memory and caches.

    It has several hundred unpinned jobs, which come in a burst or steadily.
    """
    draw = random.Random(seed)
    names = [f"s{number}" for number in range(draw.randint(3, 8))]
    gigabytes, seconds = draw.choice([0.5, 2, 5, 10]), draw.choice([60, 300, 1200])
    sites, cores = {"store": {"actors": {"se": {"type": "StorageElement", "capacity": "1 TB"}}}}, 0
    for name in names:
        workers, each = draw.choice([2, 5, 10, 25]), draw.choice([1, 4, 8])
        element = {"workers": workers, "cores": each, "speed": f"{draw.choice([500, 1000, 1500, 3000])} MIPS"}
        element["memory"] = f"{max(each * draw.choice([1, 2, 4]), 8)} GB"
        cores += workers * each
        sites[name] = {"actors": {"ce": {"type": "ComputeElement", **element}}}
        if cache := draw.choice([0, 5, 30, 1000]):
            sites[name]["actors"]["se"] = {"type": "StorageElement", "capacity": f"{cache * gigabytes} GB"}

    def link(one: str, other: str, widths: list[int]) -> dict:
        return {
            "between": [one, other],
            "bandwidth": f"{draw.choice(widths)} Mb/s",
            "latency": f"{draw.randint(1, 40)} ms",
        }

    routers = ["east", "west"][: draw.randint(1, 2)]
    links = [link(name, draw.choice(routers), [100, 300, 1000, 2500, 10000]) for name in names]
    links += [
        link("store", "east", [1000, 10000, 40000]),
        *[link("east", "west", [300, 1000, 10000])] * (len(routers) - 1),
    ]
    holders = draw.choice([["store"], [name for name, site in sites.items() if "se" in site["actors"]]])
    size = {"distribution": "uniform", "min": f"{gigabytes / 2} GB", "max": f"{gigabytes * 1.5} GB"}
    jobs = {
        "count": draw.choice([300, 500, 800]),
        "memory": f"{draw.choice([0, 1, 2, 6])} GB",
        "inputs": {
            "among": "f",
            "count": draw.randint(1, 3),
            **draw.choice([{}, {"popularity": "zipf"}, {"popularity": "in-turn"}]),
        },
    }
    length = f"{seconds * 1000} MI"
    jobs["length"] = draw.choice([length, {"distribution": "exponential", "mean": length}])
    if load := draw.choice([None, None, 0.1, 0.3, 0.7]):
        jobs["interval"] = {"distribution": "exponential", "mean": seconds / cores / load}
    return {
        "seed": seed,
        "sites": sites,
        "network": {"routers": routers, "links": links},
        "files": {"f": {"count": draw.choice([20, 200, 2000]), "size": size, "at": {"among": holders}}},
        "workload": {"jobs": {"j": jobs}},
        "policies": {"start": draw.choice(["first-input", "all-inputs"])},
    }


def mean_response(seed: int, broker: str) -> float:
    return gridstage.run(grid(seed), overrides={"policies.broker": broker}).summary["mean_response"]


def main(first: int = 2001, count: int = 60) -> None:
    ratios = []
    for seed in range(first, first + count):
        best, rival = min((mean_response(seed, broker), broker) for broker in RIVALS)
        ratios.append(mean_response(seed, "earliest-finish") / best)
        print(f"grid {seed}: {ratios[-1]:.2f} times {rival}, which takes {best:,.0f} s")
    print(f"over {count} grids: geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
