"""Satisfiability of the DGridSim models.

usage: python benchmarks/realtime.py table | best-fit
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import mean, stdev

import gridstage
import topologies
from topologies.documents.files import read_document

COLUMNS = [(1, "mctf"), (1, "mctf-wdp"), (2, "facef"), (3, "facef"), (4, None)]
BROKERS = {
    1: ["random", "mctf", "edf", "mctf-wdp", "mm-wdp", "rt-mctf-wds", "rt-mm-wds"],
    2: ["facef", "facef-wdp", "bfacef-wdp"],
    3: ["facef", "facef-wdp", "bfacef-wdp", "best-fit"],
    4: [None],
}
UNSEEN_SEEDS = range(101, 111)  # best-fit was designed on seeds 1 to 3


def satisfiability(example: str, model: int, broker: str | None, seed: int, changes: dict) -> float:
    overrides = {"model": f"dgridsim-{model}", **changes} | ({"policies.broker": broker} if broker else {})
    results = gridstage.run(f"example:dgridsim-{example}", seed=seed, overrides=overrides)
    assert results.audit(), results.audit()
    return results.summary["satisfiability"]


def over_seeds(pool, example, model, broker, seeds, changes) -> list[float]:
    runs = [pool.submit(satisfiability, example, model, broker, seed, changes) for seed in seeds]
    return [run.result() for run in runs]


def table(pool) -> None:
    tiers = read_document(topologies.examples()["dgridsim-hierarchical"])
    in_tiers = {"sites": tiers["sites"], "files": tiers["files"]}
    none = {"policies.replication": "none"}
    rows = {
        "no replication": (("federative", none), ("hierarchical", none)),
        "slack": (("slack", {}), ("slack", in_tiers)),
    }
    print(f"{'':16}" + "".join(f"{f'{model} {broker or chr(45)}':14}" for model, broker in COLUMNS))
    for name, pair in rows.items():
        cells = [
            " / ".join(
                f"{mean(over_seeds(pool, example, *column, (1, 2, 3), changes)):.2f}" for example, changes in pair
            )
            for column in COLUMNS
        ]
        print(f"{name:16}" + "".join(f"{cell:14}" for cell in cells), flush=True)


def best_fit(pool) -> None:
    ours = over_seeds(pool, "slack", 3, "best-fit", UNSEEN_SEEDS, {})
    print("model, broker, mean; best-fit's paired lead, its standard error, and on how many seeds it leads")
    for model, brokers in BROKERS.items():
        for broker in brokers:
            theirs = ours if broker == "best-fit" else over_seeds(pool, "slack", model, broker, UNSEEN_SEEDS, {})
            leads = [one - other for one, other in zip(ours, theirs, strict=True)]
            error, wins = stdev(leads) / len(leads) ** 0.5, sum(lead > 0 for lead in leads)
            print(f"{model} {broker or '-':12} {mean(theirs):.3f} {mean(leads):+.3f} {error:.3f} {wins}", flush=True)


if __name__ == "__main__":
    task = {"table": table, "best-fit": best_fit}.get(" ".join(sys.argv[1:]))
    with ProcessPoolExecutor() as workers:
        sys.exit(task(workers) if task else __doc__)
