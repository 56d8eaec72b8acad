"""Conservative backfilling against a plain implementation, job by job, on a whole log in the Standard Workload Format.

usage: python benchmarks/backfilling.py kth_sp2.swf.gz 100
"""

import gzip
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import gridstage

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from plain_backfilling import conservative


def read(path: str, size: int) -> list[tuple[float, int, float, float]]:
    """Return the records with a run time, a requested time and at most `size` processors.

    Run times are cut to the request.
    """
    with gzip.open(path, "rt") as file:
        records = [[float(cell) for cell in line.split()] for line in file if line.strip() and line[0] != ";"]
    jobs = [(each[1], int(each[7] if each[7] > 0 else each[4]), min(each[3], each[8]), each[8]) for each in records]
    return [job for job in jobs if 0 < job[1] <= size and job[2] > 0]


def main(path: str, size: int) -> int:
    jobs = read(path, size)
    with TemporaryDirectory() as folder:
        table = Path(folder, "jobs.csv")
        rows = [f"j{number}," + ",".join(map(str, job)) for number, job in enumerate(jobs)]
        table.write_text("\n".join(["name,submit,cores,runtime,estimate", *rows]))
        for queue in ("easy", "conservative"):
            element = {"type": "ComputeElement", "workers": size, "speed": "1 GIPS", "queue": queue}
            began = time.process_time()
            results = gridstage.run({"sites": {"a": {"actors": {"ce": element}}}, "workload": {"table": str(table)}})
            took, response = time.process_time() - began, results.summary["mean_response"]
            print(
                f"{queue}: mean response {response:,.1f} s, at most {results.sites[0].max_queue} waiting, {took:.1f} s"
            )
    pairs = zip(results.jobs.column("start"), conservative(jobs, size), strict=True)
    differing = sum(ours != plain for ours, plain in pairs)
    print(f"{differing:,} of {len(jobs):,} jobs start at another time than in the plain implementation")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2])))
