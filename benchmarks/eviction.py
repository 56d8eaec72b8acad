"""Compares the hits of each eviction policy with libCacheSim's, on the same requests.

Needs `pip install libcachesim`.
"""

import libcachesim

import gridstage
from gridstage.results.formatting import columns

PEERS = {
    "lru": libcachesim.LRU,
    "lfu": libcachesim.LFU,
    "fifo": libcachesim.FIFO,
    "size": libcachesim.Size,
    "gdsf": libcachesim.GDSF,
}
REQUESTS = 10_000


def one_reader(eviction: str, capacity: int, exponent: float) -> gridstage.Results:
    """One job at a time reads one file, so that no lock and no transfer under way can change what is evicted."""
    size = {"distribution": "lognormal", "mean": "20 MB", "sd": "20 MB"}
    inputs = {"among": "f", "popularity": "zipf", "exponent": exponent}
    farm = {
        "ce": {"type": "ComputeElement", "speed": "1 Gf"},
        "se": {"type": "StorageElement", "capacity": f"{capacity} B"},
    }
    scenario = {
        "sites": {"store": {"actors": {"se": {"type": "StorageElement", "capacity": 0}}}, "farm": {"actors": farm}},
        "network": {"star": {"bandwidth": "1 TB/s"}},
        "files": {"f": {"count": 1000, "size": size, "at": "store"}},
        "workload": {"jobs": {"j": {"count": REQUESTS, "interval": 10, "runtime": 1, "inputs": inputs}}},
        "policies": {"eviction": eviction},
    }
    return gridstage.run(scenario)


def peers_hits(eviction: str, capacity: int, results: gridstage.Results) -> list[bool]:
    cache, hits = PEERS[eviction](capacity, hashpower=12), []
    for time, name in enumerate(results.inputs.column("file")):
        request = libcachesim.Request()
        request.obj_id, request.obj_size, request.clock_time = int(name[1:]), results.grid.files[name].size, time
        hits.append(cache.get(request))
    return hits


if __name__ == "__main__":
    rows: list[tuple[object, ...]] = [
        ("policy", "cache", "exponent", "our hits", "libCacheSim's", "requests that differ")
    ]
    for eviction in PEERS:
        for capacity, exponent in ((10**9, 1.0), (4 * 10**9, 0.6)):
            results = one_reader(eviction, capacity, exponent)
            ours = [found == "hit" for found in results.inputs.column("found")]
            theirs = peers_hits(eviction, capacity, results)
            differing = sum(one != other for one, other in zip(ours, theirs, strict=True))
            rows.append((eviction, f"{capacity / 1e9:g} GB", exponent, sum(ours), sum(theirs), differing))
    print("\n".join(columns(rows)))
