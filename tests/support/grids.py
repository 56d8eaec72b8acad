"""Small scenarios for tests, as mappings."""

import os
from pathlib import Path

import pytest

import gridstage
import topologies

ROOT = Path(__file__).resolve().parents[2]


def ce(**settings):
    return {"type": "ComputeElement", "speed": "1000 MIPS", **settings}


def se(capacity="1 TB", **settings):
    return {"type": "StorageElement", "capacity": capacity, **settings}


def site(**actors):
    return {"actors": actors}


def link(a, b, bandwidth="100 MB/s", **more):
    return {"between": [a, b], "bandwidth": bandwidth, **more}


def one_site(jobs, **element):
    return {"sites": {"a": site(ce=ce(**element))}, "workload": {"jobs": jobs}}


def star(sites, jobs, **rest):
    """100 MB/s from each site to the middle, so 1 GB takes 10 s."""
    return {"sites": sites, "network": {"star": {"bandwidth": "100 MB/s"}}, "workload": {"jobs": jobs}, **rest}


def store_and_farm(jobs, files="ABC", cache="1 TB", workers=1, **rest):
    """Files of 1 GB at `store`, 10 s away from `farm`."""
    sites = {"store": site(se=se()), "farm": site(ce=ce(workers=workers), se=se(cache))}
    return star(sites, jobs, files={name: {"size": "1 GB", "at": "store"} for name in files}, **rest)


def run(scenario, **options):
    return gridstage.run(scenario, **options)


def column(scenario, name, **overrides):
    """One column of jobs.csv by job. In the keyword arguments, __ stands for a dot."""
    results = run(scenario, overrides={key.replace("__", "."): value for key, value in overrides.items()})
    return {job.job: getattr(job, name) for job in results.jobs}


def durations(results):
    return {each.file: each.finish - each.start for each in results.transfers}


def refusal(scenario, **options):
    with pytest.raises(topologies.ScenarioError) as caught:
        topologies.load(scenario, **options)
    return str(caught.value)


def samples():
    """The folder of real outside files, which are not part of the project."""
    folder = os.environ.get("GRIDSTAGE_SAMPLES")
    if not folder or not Path(folder, "facts.json").is_file():
        pytest.skip("no sample files: set GRIDSTAGE_SAMPLES to a folder with them and their facts.json")
    return Path(folder)


def audited(scenario, **keys):
    """The results of a scenario with further top-level keys, which must pass their audit."""
    results = run(scenario | keys)
    assert results.audit().violations == ()
    return results


def by_job(results, name):
    return dict(results.jobs.zipped("job", name))


def tape(**settings):
    """It takes 60 s to mount, 5 s to seek and 10 s to read 1 GB."""
    usual = {"rate": "100 MB/s", "mount": 60, "seek": 5, "cartridge": "2 GB", "buffer": "se"}
    return {"type": "TapeLibrary", **usual, **settings}
