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
    """Run one job at a time, each on one file, so that no lock and no transfer under way can change what is evicted."""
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


def entering_first(capacity: int, results: gridstage.Results) -> list[bool]:
    """Return the hits of GDSF if a newcomer is entered before room is made, so that it can be its own victim."""
    worths: dict[str, tuple[float, int, int]] = {}
    head_start, hits, sizes = 0.0, [], {name: file.size for name, file in results.grid.files.items()}
    for time, name in enumerate(results.inputs.column("file")):
        hits.append(name in worths)
        uses = worths[name][2] + 1 if name in worths else 1
        worths[name] = head_start + uses / sizes[name], time, uses
        while sum(map(sizes.__getitem__, worths)) > capacity:
            head_start = worths.pop(min(worths, key=worths.__getitem__))[0]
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
            if eviction == "gdsf":
                other = entering_first(capacity, results)
                differing = sum(one != another for one, another in zip(other, theirs, strict=True))
                rows.append(("gdsf, entering first", *rows[-1][1:3], sum(other), sum(theirs), differing))
    print("\n".join(columns(rows)))
