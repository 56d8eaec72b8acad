import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from grids import ROOT, one_site, run

import gridstage
import topologies

SHORT = {"workload.jobs.job.duration": "20 min", "policies.broker": "random", "policies.source": "nearest"}


def digest(scenario, **options):
    return run(scenario, **options).summary["digest"]


def test_a_run_repeats_after_another_and_the_seed_matters():
    scenario = topologies.load("example:edgsim", overrides=SHORT)
    first, other, again = digest(scenario), digest(scenario, seed=2), digest(scenario)
    assert first == again != other


def test_the_digest_is_the_same_in_other_processes_with_other_hash_seeds():
    sets = [word for key, value in SHORT.items() for word in ("--set", f"{key}={value}")]
    expected = digest("example:edgsim", overrides=SHORT)
    for hash_seed in ("0", "7"):
        command = [sys.executable, "-m", "gridstage", "run", "example:edgsim", *sets]
        assert expected in subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": hash_seed}, text=True)


def test_pausing_and_tracing_change_nothing():
    scenario = topologies.load("example:edgsim", overrides=SHORT)
    director = topologies.build(scenario)
    director.run(until=333)
    director.step()
    director.run()
    assert gridstage.Results.of(scenario, director).summary["digest"] == digest(scenario, trace=True)


def test_the_hand_written_twins_agree():
    assert digest(ROOT / "tests/cases/core/twin.xml") == digest(ROOT / "tests/cases/core/twin.yaml")


@pytest.mark.parametrize("name", ["edgsim", "cms-testbed"])
def test_converted_and_saved_examples_give_the_same_digest(cli, tmp_path, name):
    assert cli("run", f"example:{name}", "--seed", 5, "--out", "out")[0] == 0
    assert cli("convert", f"example:{name}", "twin.xml")[0] == cli("convert", "twin.xml", "back.yaml")[0] == 0
    expected = json.loads((tmp_path / "out/summary.json").read_text())["digest"]
    assert digest("out/scenario.yaml") == digest("twin.xml", seed=5) == digest("back.yaml", seed=5) == expected


def test_saved_results_need_none_of_the_original_files(cli, write, tmp_path):
    write("in/a/jobs.csv", "name,runtime\nx,5")
    write("in/b/jobs.csv", "1 0 0 9 1" + " -1" * 13)
    write("in/model.yaml", topologies.models()["edgsim"].read_text())
    write("in/sites.yaml", "sites: {a: {actors: {ce: {type: ComputeElement, speed: 1 MIPS}}}}")
    main = write(
        "in/s.yaml", "include: sites.yaml\nmodel: model.yaml\nworkload: {table: a/jobs.csv, trace: {file: b/jobs.csv}}"
    )
    expected = digest(main)
    assert cli("convert", main, "elsewhere/s.xml")[0] == cli("run", main, "--out", "out")[0] == 0
    assert digest("elsewhere/s.xml") == expected
    shutil.rmtree(tmp_path / "in")
    (tmp_path / "out").rename(tmp_path / "moved")
    assert digest("moved/scenario.yaml") == expected


def test_results_keep_the_inputs_and_numpy_values_that_they_were_run_with(write, tmp_path):
    table = write("jobs.csv", "name,runtime\nx,5")
    results = run(one_site({}), overrides={"workload.table": table, "sites.a.actors.ce.workers": np.int64(3)})
    table.write_text("name,runtime\nx,50")
    results.save(tmp_path / "out")
    assert digest(tmp_path / "out/scenario.yaml") == results.summary["digest"]
