import gzip
import random
from itertools import islice

import plain_backfilling
import pytest
from grids import one_site, run, samples
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.compute.line import Line, QueueEntry
from actors.compute.lot import Lot
from actors.compute.lots import Lots
from actors.compute.queue_policies import ConservativeBackfilling
from director import not_after
from tokens import ClaimsSnapshot, Job


def drawn(seed, count, size):
    draw = random.Random(seed)
    times = sorted(draw.randrange(count * 8) for _ in range(count))
    runtimes = [draw.randint(1, 60) for _ in times]
    return [
        (time, draw.randint(1, size), own, own + draw.choice([0, 0, 7, 90]))
        for time, own in zip(times, runtimes, strict=True)
    ]


def starts(jobs, **element):
    keys = "submit", "cores", "runtime", "estimate"
    listed = {f"j{number}": dict(zip(keys, job, strict=True)) for number, job in enumerate(jobs)}
    return run(one_site(listed, **element)).jobs.column("start")


@pytest.mark.parametrize("seed", range(6))
def test_conservative_agrees_with_a_plain_implementation(seed):
    jobs = drawn(seed, 70, 8)
    assert starts(jobs, workers=2, cores=4, queue="conservative") == plain_backfilling.conservative(jobs, 8)


def test_conservative_agrees_with_it_on_the_start_of_the_kth_log():
    with gzip.open(samples() / "swf" / "kth_sp2.swf.gz", "rt") as file:
        records = [
            [float(cell) for cell in line.split()] for line in islice(file, 1500) if line[0] != ";" and line.strip()
        ]
    jobs = [
        (each[1], int(each[7]), min(each[3], each[8]), each[8])
        for each in records
        if min(each[3], each[7], each[8]) > 0
    ]
    assert starts(jobs, workers=100, queue="conservative") == plain_backfilling.conservative(jobs, 100)


@pytest.mark.parametrize(("order", "rank"), [("arrival", lambda job: 0), ("shortest", lambda job: job[3])])
@pytest.mark.parametrize("seed", range(3))
def test_easy_agrees_with_a_plain_implementation(seed, order, rank):
    jobs = drawn(seed, 200, 8)
    expected = plain_backfilling.easy(jobs, 8, lambda job: (rank(jobs[job]), job))
    assert starts(jobs, workers=8, queue={"name": "easy", "order": order}) == expected


JOB = st.fixed_dictionaries(
    {"submit": st.integers(0, 40), "length": st.integers(0, 30).map("{} GI".format), "cores": st.integers(1, 4)},
    optional={"memory": st.sampled_from(["1 GB", "3 GB", "4 GB"]), "estimate": st.sampled_from([30, 77.7])},
)
GROUP = st.fixed_dictionaries(
    {"workers": st.integers(1, 2), "cores": st.integers(2, 4)},
    optional={"memory": st.just("4 GB"), "speed": st.just("3 GIPS")},
)


@settings(max_examples=60)
@given(st.lists(JOB, min_size=8, max_size=25), st.lists(GROUP, max_size=2), st.sampled_from([0, 0.7]))
def test_conservative_never_starts_a_job_later_than_it_promised(jobs, groups, overhead):
    promised = {}

    class Watched(ConservativeBackfilling):
        def select(self, waiting, cluster):
            yield from super().select(waiting, cluster)
            for name, booking in self.promises.allocations.items():
                assert booking.start <= promised.setdefault(name, booking.start) + 1e-6

    element = {"groups": [{"cores": 2, "memory": "4 GB"}, *groups], "overhead": {"start": overhead, "end": overhead}}
    if all("memory" not in job for job in jobs):
        element["groups"][0].pop("memory")
    results = run(one_site({f"j{number}": job for number, job in enumerate(jobs)}, queue=Watched, **element))
    assert all(each.placed <= promised.get(each.job, each.arrived) + 1e-5 for each in results.attempts)
    assert results.audit().violations == ()


def test_a_job_beyond_the_depth_does_not_pass():
    jobs = [(0, 1, 100, 100), (1, 2, 10, 10), (2, 2, 10, 10), (3, 1, 5, 5)]
    assert starts(jobs, cores=2, queue="conservative")[3] == 3
    assert starts(jobs, cores=2, queue={"name": "conservative", "depth": 2})[3] == 120


def test_an_overrun_puts_the_plan_off_and_keeps_its_order():
    jobs = [(0, 1, 100, 10), (1, 2, 10, 10), (2, 2, 10, 10), (30, 1, 50, 50)]
    assert starts(jobs, cores=2, queue="conservative") == [0, 100, 110, 120]


@pytest.mark.parametrize("queue", ["easy", "conservative"])
def test_a_long_job_passes_on_the_worker_that_the_first_job_will_not_need(queue):
    jobs = {
        "a": {"runtime": 10, "memory": "5 GB"},
        "b": {"runtime": 99, "memory": "5 GB"},
        "large": {"submit": 1, "runtime": 5, "memory": "8 GB"},
        "long": {"submit": 2, "runtime": 50, "memory": "3 GB"},
    }
    results = run(one_site(jobs, workers=2, cores=4, memory="8 GB", queue=queue))
    assert results.jobs.column("start") == [0, 0, 10, 2]


def test_a_line_finds_what_a_scan_would_and_looks_at_far_less():
    draw, line, entries, looks = random.Random(1), Line(), {}, 0
    for number in range(4000):
        demand = draw.randint(1, 8), draw.randint(0, 3), draw.random(), False
        line.add(entries.setdefault(number, QueueEntry(Job("j"), (draw.randint(0, 3), number), demand)))
        if number % 8 == 7:
            limit = draw.randint(1, 8), draw.randint(0, 3), draw.random() / 4

            def test(demand, limit=limit):
                nonlocal looks
                looks += 1
                return demand[0] <= limit[0] and demand[1] <= limit[1] and demand[2] <= limit[2]

            found = list(line.passing(test))
            assert found == sorted((each for each in entries.values() if test(each.demand)), key=lambda each: each.key)
            looks -= len(entries)
            for entry in found:
                line.remove(entries.pop(entry.key[1]))
    assert list(line) == sorted(entries.values(), key=lambda each: each.key)
    assert looks < 500 * len(entries) / 8  # A scan would look at half of them, on average, in each of the 500 searches.


def test_a_search_that_finds_jobs_everywhere_works_out_no_least_demands_again(monkeypatch):
    line, worked_out = Line(), []
    for number in range(500):
        line.add(QueueEntry(Job("j"), (0, number), (1 + number % 2, 0, 0.0, False)))
    assert list(line.passing(lambda _: False)) == []
    monkeypatch.setattr("actors.compute.line._least_of", worked_out.append)
    assert len(list(line.passing(lambda demand: demand[0] == 1))) == 250
    assert worked_out == []


def test_conservative_goes_on_after_a_job_that_ends_a_rounding_error_before_its_estimate():
    """The first job overruns its estimate, which voids the promises."""
    jobs = [(0, 1, 2.5, 1), (0, 1, 1, 1 + 1e-12), (0, 1, 1, 1)]
    assert starts(jobs, queue="conservative") == pytest.approx([0, 2.5, 3.5])


def test_a_promise_looks_only_at_the_running_jobs_that_end_first(monkeypatch):
    """The wide job is promised the cores of the first two to end. A short job passes it, and a long one may not."""
    looks = []
    monkeypatch.setattr("actors.compute.cluster.not_after", lambda *times: looks.append(1) or not_after(*times))
    jobs = {f"running{number}": {"runtime": 100 + number} for number in range(300)}
    jobs |= {"wide": {"cores": 3, "runtime": 500}, "long": {"runtime": 500}, "short": {"runtime": 50}}
    results = run(one_site(jobs, workers=301, queue="easy"))
    assert results.jobs.column("start")[300:] == [101, 102, 0]
    assert len(looks) < 300


def test_conservative_looks_only_at_the_workers_that_may_have_the_memory(monkeypatch):
    """Each worker has memory for one job, so each job of the second hundred follows one of the first."""
    looks, room = [], Lot.room
    monkeypatch.setattr(Lot, "room", lambda *given: looks.append(1) or room(*given))
    jobs = {f"j{number}": {"runtime": 100 + number, "memory": "6 GB"} for number in range(200)}
    results = run(one_site(jobs, workers=100, cores=2, memory="8 GB", queue="conservative"))
    assert results.jobs.column("start") == [0] * 100 + list(range(100, 200))
    assert len(looks) < 200 * 5


@pytest.mark.parametrize("seed", range(3))
def test_after_an_overrun_conservative_keeps_the_unchanged_running_jobs_and_plans_as_if_anew(seed, monkeypatch):
    draw, entered, holding = random.Random(seed), [], Lots.holding
    jobs = [(number // 2, draw.randint(1, 4), draw.randint(1, 90), 45) for number in range(400)]
    monkeypatch.setattr(Lots, "holding", lambda *given: entered.append(1) or holding(*given))
    mended, when_mending = starts(jobs, workers=200, queue="conservative"), len(entered)
    monkeypatch.setattr(ClaimsSnapshot, "changes_since", lambda *_: None)
    assert mended == starts(jobs, workers=200, queue="conservative")
    assert when_mending < (len(entered) - when_mending) / 2


def test_conservative_frees_a_worker_whose_job_ends_a_rounding_error_before_its_plan():
    """The first two jobs end at 20 + 0.7 + 5.1 s, just under 25.8 s. The small job must then take the small worker."""
    jobs = {"e": {"submit": 20, "runtime": 5.1}, "f": {"submit": 20, "runtime": 5.1, "estimate": 100}}
    jobs |= {name: {"submit": 20 + 0.7 + 5.1, "runtime": 1000} for name in ("small", "big")}
    jobs = {name: job | {"memory": "8 GB" if name == "big" else "1 GB"} for name, job in jobs.items()}
    groups = [{"memory": "2 GB"}, {"memory": "8 GB"}]
    results = run(one_site(jobs, groups=groups, queue="conservative", overhead={"start": 0.7}))
    assert results.jobs.column("start")[2:] == pytest.approx([26.5, 26.5])


@pytest.mark.parametrize("later", [1.7e9, 1e11])
@pytest.mark.parametrize("seed", range(4))
def test_conservative_plans_jobs_of_no_length_alike_at_any_date(seed, later):
    draw = random.Random(seed)
    jobs = [(time, cores, draw.choice([0, own]), draw.choice([0, 30])) for time, cores, own, _ in drawn(seed, 60, 4)]
    element = {"groups": [{"cores": 4}, {"cores": 2, "speed": "1 MIPS"}], "queue": "conservative"}
    shifted = starts([(later + time, *rest) for time, *rest in jobs], **element)
    assert [start - later for start in shifted] == pytest.approx(starts(jobs, **element), abs=0.01)


def test_conservative_does_not_plan_again_and_again_while_a_short_job_waits_for_an_overrun():
    """From 1 s on, the first worker is idle and promised to `short`, which also needs one that `late` still holds."""

    def played(overrun):
        jobs = {"first": {"runtime": 1}, "late": {"runtime": overrun, "estimate": 1, "cores": 2}}
        jobs |= {name: {"submit": 2, "runtime": 1, "cores": 2} for name in ("short", "next")}
        jobs["last"] = {"submit": 2, "runtime": 5}
        jobs = {name: job | {"memory": "1 GB"} for name, job in jobs.items()}
        return run(one_site(jobs, workers=3, memory="8 GB", queue="conservative"))

    brief, long = played(100), played(1000)
    assert long.jobs.column("start")[:4] == [0, 0, 1000, 1001]
    assert long.summary["tokens"] == brief.summary["tokens"]


@pytest.mark.parametrize(
    "element", [{"workers": 2}, {"workers": 2, "memory": "8 GB"}, {"groups": [{"speed": "2000 MIPS"}, {"cores": 1}]}]
)
def test_conservative_starts_a_job_on_an_idle_worker_rather_than_wait_for_an_overrun(element):
    jobs = {"late": {"runtime": 100, "estimate": 1}, "next": {"submit": 5, "runtime": 10, "memory": "1 GB"}}
    assert run(one_site(jobs, queue="conservative", **element)).jobs.column("start") == [0, 5]
