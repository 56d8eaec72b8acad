import random
from collections import Counter

import pytest
from grids import ce, column, one_site, run, se, site, star, store_and_farm
from hypothesis import given
from hypothesis import strategies as st

from actors import ComputeSpec, WorkerGroup, register
from actors.compute.pool import WorkerPool
from actors.compute.queue_policies import FirstComeFirstServed
from tokens import Job


def test_memory_makes_a_job_wait_though_cores_are_free():
    jobs = {name: {"runtime": 10, "memory": "3 GB"} for name in "xy"}
    assert column(one_site(jobs, cores=4, memory="4 GB"), "start") == {"x": 0, "y": 10}


def test_a_wide_job_spreads_its_memory_over_workers():
    jobs = {"fits": {"runtime": 1, "cores": 2, "memory": "8 GB"}, "not": {"runtime": 1, "cores": 3, "memory": "12 GB"}}
    assert column(one_site(jobs, workers=2, cores=4, memory="4 GB"), "status") == {"fits": "done", "not": "rejected"}


def test_the_fastest_worker_goes_first_and_the_slowest_sets_a_wide_jobs_pace():
    jobs = {"one": {"length": "4000 MI"}, "two": {"submit": 10, "length": "4000 MI", "cores": 2}}
    results = run(one_site(jobs, groups=[{"workers": 1}, {"speed": "4000 MIPS"}]))
    assert results.jobs.column("finish") == [1, 14]
    assert results.summary["core_seconds"] == 1 + 2 * 4


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(1, 4)), max_size=12))
def test_fcfs_agrees_with_the_recurrence_on_core_free_times(jobs):
    jobs = sorted(jobs, key=lambda job: job[0])
    free, expected = [0] * 4, []
    for submit, runtime, cores in jobs:
        expected.append(max(submit, free[cores - 1]))
        free = sorted([expected[-1] + runtime] * cores + free[cores:])
    listed = {f"j{i}": {"submit": s, "runtime": r, "cores": c} for i, (s, r, c) in enumerate(jobs)}
    assert list(column(one_site(listed, workers=2, cores=2), "start").values()) == expected


def backfilled(*later, head_cores=4, **element):
    jobs = {"running": {"runtime": 10, "cores": 2}, "head": {"submit": 1, "runtime": 10, "cores": head_cores}}
    jobs |= {f"later{index}": {"submit": 2, **job} for index, job in enumerate(later)}
    return list(column(one_site(jobs, cores=4, queue="easy", **element), "start").values())[1:]


def test_easy_lets_a_job_pass_only_if_its_estimate_ends_in_time():
    assert backfilled({"runtime": 8}) == [10, 2]
    assert backfilled({"runtime": 1, "estimate": 9}) == [10, 20]


def test_easy_gives_long_jobs_only_the_cores_that_the_head_leaves():
    assert backfilled({"runtime": 99}, {"runtime": 99}, head_cores=3) == [10, 2, 20]


def test_a_job_that_overruns_its_estimate_is_not_killed():
    assert backfilled({"runtime": 30, "estimate": 5}) == [32, 2]


def test_easy_keeps_the_heads_memory_free():
    jobs = {
        "running": {"runtime": 10, "memory": "2 GB"},
        "head": {"submit": 1, "runtime": 5, "memory": "4 GB"},
        "long": {"submit": 2, "runtime": 99, "memory": "1 GB"},
    }
    assert column(one_site(jobs, cores=4, memory="4 GB", queue="easy"), "start") == {
        "running": 0,
        "head": 10,
        "long": 15,
    }


def test_each_input_brings_its_share_of_the_work():
    # 1 GB is here and is a quarter of 40 s; the other 3 GB arrive at 30 s.
    scenario = store_and_farm({"j": {"runtime": 40, "inputs": ["far", "near"]}})
    scenario["files"] = {"far": {"size": "3 GB", "at": "store"}, "near": {"size": "1 GB", "at": "farm"}}
    summary = run(scenario).summary
    assert (summary["makespan"], summary["core_seconds"], summary["idle_core_seconds"]) == (60, 40, 20)


def test_a_runtime_per_site_limits_where_a_job_runs():
    sites = {name: site(ce=ce()) for name in "abc"}
    results = run(star(sites, {"j": {"runtime": {"b": 9, "c": 7}}}))
    assert (results.jobs[0].site, results.jobs[0].finish) == ("c", 7)


def test_output_travels_to_the_user_after_the_cores_are_free():
    jobs = {"j": {"runtime": 5, "output": "1 GB", "user": "u"}, "next": {"runtime": 1, "user": "u"}}
    scenario = star({"a": site(ce=ce()), "home": site(se=se())}, jobs)
    scenario["workload"]["users"] = {"u": {"site": "home"}}
    results = run(scenario)
    assert [(job.finish, job.returned) for job in results.jobs] == [(5, 15), (6, 6)]
    assert results.transfers[0][1:4] == ("a", "home", 1e9)


def test_deadlines_count_from_submit_and_rounding_makes_no_job_late():
    jobs = {
        "exact": {"submit": 0.1, "runtime": 0.2, "deadline": 0.2},
        "late": {"submit": 5, "runtime": 3, "deadline": 2},
        "rejected": {"submit": 6, "runtime": 1, "deadline": 9, "cores": 2},
        "none": {"submit": 20, "runtime": 1},
    }
    results = run(one_site(jobs))
    assert results.summary["satisfiability"] == pytest.approx(1 / 3)
    assert results.jobs[1].deadline == 7


def test_rounding_does_not_put_a_finish_after_a_submission_of_the_same_instant():
    jobs = {"x": {"submit": 0.1, "runtime": 0.2}, "y": {"submit": 0.3, "length": "100000 MI"}}
    assert column(one_site(jobs, groups=[{}, {"speed": "10 MIPS"}]), "finish")["y"] == pytest.approx(100.3)


def test_a_subclass_of_a_queue_policy_is_asked_even_about_a_job_that_comes_alone():
    @register
    class Tardy(FirstComeFirstServed):
        name = "tardy"

        def select(self, waiting, cluster):
            cluster.ask_again(5)
            return super().select(waiting, cluster) if cluster.now >= 5 else iter(())

    assert column(one_site({"j": {"submit": 1, "runtime": 1}}, queue="tardy"), "start") == {"j": 5}


def test_a_queue_policy_whose_select_comes_from_a_mixin_is_asked_about_a_job_that_comes_alone():
    class NotBeforeFive:
        def select(self, waiting, cluster):
            cluster.ask_again(5)
            return super().select(waiting, cluster) if cluster.now >= 5 else iter(())

    @register
    class Mixed(NotBeforeFive, FirstComeFirstServed):
        name = "mixed"

    assert column(one_site({"j": {"submit": 1, "runtime": 1}}, queue="mixed"), "start") == {"j": 5}


@pytest.mark.parametrize("seed", range(5))
def test_a_large_pool_places_each_job_on_the_fastest_and_then_the_first_workers_with_room(seed):
    draw = random.Random(seed)
    groups = tuple(WorkerGroup(30, cores, speed, memory) for cores, speed, memory in [(4, 1, 8), (2, 3, 9), (8, 1, 7)])
    pool, held = WorkerPool(ComputeSpec("a.ce", "a", groups)), []
    free = [[group.cores, group.memory, group.speed] for group in groups for _ in range(group.workers)]
    pool.close(down=(down := frozenset(draw.sample(range(90), 9))))
    for _ in range(400):
        cores, each, only = draw.randint(1, 6), draw.randint(0, 8), draw.choice([None, None, 1, 3])
        expected = [
            worker
            for worker in sorted(set(range(90)) - down, key=lambda worker: (-free[worker][2], worker))
            if only in (None, free[worker][2])
            for _ in range(min(free[worker][0], free[worker][1] // each if each else 8))
        ][:cores]
        placement = pool.place(Job("j", cores=cores, memory=cores * each), only)
        assert (placement and placement.shares) == (
            tuple(Counter(expected).items()) if len(expected) == cores else None
        )
        changes = [(placement, 1)] if placement else [(held.pop(draw.randrange(len(held))), -1)] * bool(held)
        for changed, sign in changes:
            (pool.take if sign > 0 else pool.give_back)(changed)
            held += [changed] * (sign > 0)
            for worker, used in changed.shares:
                free[worker][0] -= sign * used
                free[worker][1] -= sign * used * changed.memory_per_core
