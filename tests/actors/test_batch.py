"""Wall times, overheads, orders and lists of sites."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest
from grids import ce, column, one_site, refusal, run, site, star, store_and_farm

import topologies
from actors import QueueEntry, QueuePolicy, WaitingJobs
from actors.compute.ordering import OrderSettings, Usage
from gridstage import Table
from tokens import Job

MODELS = list(topologies.models())
QUEUES = ["fcfs", "easy", "conservative"]


def clean(scenario, **overrides):
    results = run(scenario, overrides=overrides)
    assert results.audit().violations == ()
    return results


@pytest.mark.parametrize("watching", [{}, {"detection": {}}])
@pytest.mark.parametrize("model", MODELS)
def test_a_job_is_killed_at_its_wall_time_and_one_that_needs_all_of_it_is_not(model, watching):
    jobs = {"long": {"runtime": 100, "walltime": 60}, "exact": {"runtime": 0.3, "walltime": 0.3}}
    results = clean(one_site(jobs) | {"model": model, **watching})
    assert list(results.jobs.zipped("status", "attempts")) == [("failed", 1), ("done", 1)]
    assert (results.jobs[1].start, results.summary["jobs_killed"], results.summary["wasted_core_seconds"]) == (
        60,
        1,
        60,
    )


def test_wall_time_counts_the_overhead_and_the_wait_for_data():
    def status(walltime):
        scenario = store_and_farm({"j": {"runtime": 5, "inputs": "A", "walltime": walltime}})
        return clean(scenario, **{"sites.farm.actors.ce.overhead": {"start": 2, "end": 9}}).jobs[0].status

    assert (status(17), status(16.9)) == ("done", "failed")


def test_a_time_shared_job_is_killed_by_the_clock_on_the_wall():
    jobs = {"a": {"runtime": 10, "walltime": 15}, "b": {"runtime": 10}}
    assert clean(one_site(jobs, sharing="time")).jobs.column("finish") == [None, 17.5]


def test_a_killed_task_fails_its_workflow():
    tasks = {"a": {"runtime": 9, "walltime": 5}, "b": {"runtime": 1}}
    results = clean(one_site({}), **{"workload.workflows.w": {"tasks": tasks, "edges": [{"from": "a", "to": "b"}]}})
    assert (results.workflows[0].status, results.summary["jobs_killed"]) == ("failed", 1)


@pytest.mark.parametrize("model", MODELS)
def test_jobs_avoid_a_limit_that_is_too_short_for_them(model):
    sites = {"short": site(ce=ce(speed="2 GIPS", workers=4, max_walltime=60)), "long": site(ce=ce(max_walltime=900))}
    jobs = {"asks": {"runtime": 1, "walltime": 61}, "needs": {"runtime": 70}, "greedy": {"runtime": 1, "walltime": 901}}
    asks, needs, greedy = clean(star(sites, jobs, model=model)).jobs
    assert (asks.site, needs.site, greedy.status) == ("long", "long", "rejected")
    assert "wall time of 901 s" in greedy.reason


def test_max_walltime_kills_a_job_that_states_none():
    assert clean(one_site({"j": {"runtime": 100}}, max_walltime=60)).attempts[0].finish == 60


@pytest.mark.parametrize("model", [model for model in MODELS if model != "pilot"])
def test_overheads_hold_the_cores_in_every_model(model):
    scenario = one_site({"j": {"count": 3, "runtime": 100}}, overhead={"start": 20, "end": 5}) | {"model": model}
    assert clean(scenario).jobs.column("start") == [20, 145, 270]


@pytest.mark.parametrize("model", ["edgsim", "gridsim", "dgridsim-1", "dgridsim-2", "dgridsim-3"])
def test_brokers_and_planners_allow_for_overheads(model):
    sites = {"a": site(ce=ce(speed="2 GIPS", overhead={"start": 20})), "b": site(ce=ce())}
    scenario = star(sites, {"short": {"length": "10 GI"}, "long": {"length": "100 GI", "submit": 50}}, model=model)
    scenario["workload"]["workflows"] = {"w": {"submit": 500, "tasks": {"t": {"length": "10 GI"}}}}
    assert clean(scenario).jobs.column("site") == ["b", "a", "b"]


@pytest.mark.parametrize("queue", ["easy", "conservative"])
def test_backfilling_allows_for_overheads_and_wall_times(queue):
    def start(**last):
        jobs = {"a": {"runtime": 100}, "wide": {"submit": 1, "runtime": 1, "cores": 2}, "last": {"submit": 2, **last}}
        return clean(one_site(jobs, cores=2, queue=queue, overhead={"start": 10, "end": 10})).attempts

    assert [
        next(each.placed for each in start(**keys) if each.job == "last")
        for keys in ({"runtime": 98}, {"runtime": 99}, {"runtime": 500, "walltime": 108})
    ] == [2, 141, 2]


def test_a_failure_cuts_the_overhead_short():
    scenario = one_site({"j": {"count": 2, "runtime": 10}}, workers=2, overhead={"end": 100})
    scenario["workload"]["jobs"]["next"] = {"runtime": 1}
    results = clean(scenario | {"failures": [{"target": "a.ce", "workers": 1, "at": 20, "for": 5}]})
    assert results.jobs[2].start == 25


@pytest.mark.parametrize("queue", QUEUES)
@pytest.mark.parametrize(
    ("order", "expected"), [("arrival", "abcd"), ("shortest", "cdba"), ("priority", "bacd"), ("fair-share", "dbac")]
)
def test_every_queue_keeps_every_order(queue, order, expected):
    jobs = {
        "first": {"runtime": 10, "user": "u"},
        "a": {"submit": 1, "runtime": 9, "user": "u"},
        "b": {"submit": 2, "runtime": 8, "user": "u", "priority": 1},
        "c": {"submit": 3, "runtime": 2, "user": "u"},
        "d": {"submit": 4, "runtime": 3, "user": "v", "priority": -1},
    }
    results = clean(one_site(jobs, queue={"name": queue, "order": order}), **{"workload.users": {"u": {}, "v": {}}})
    assert "".join(results.attempts.column("job")[1:]) == expected


@pytest.mark.parametrize("queue", [*QUEUES, "pilot"])
def test_fair_share_divides_the_cores_by_the_shares(queue):
    runtime = {"distribution": "uniform", "min": 50, "max": 150}
    jobs = {
        user: {"count": 300, "runtime": runtime, "user": user, "cores": cores} for user, cores in (("a", 1), ("b", 2))
    }
    scenario = one_site(jobs, cores=12, queue={"name": queue, "order": "fair-share"} if queue in QUEUES else "fcfs")
    scenario |= {} if queue in QUEUES else {"model": "pilot", "policies": {"broker": {"order": "fair-share"}}}
    results = clean(scenario, **{"workload.users": {"a": {"share": 3}, "b": {}}})
    used = [
        sum(job.cores * max(min(job.finish, 3000) - job.start, 0) for job in results.jobs if job.user == user)
        for user in "ab"
    ]
    assert used[0] / sum(used) == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("busy_until", [0, 50])
@pytest.mark.parametrize("queue", QUEUES)
def test_users_with_equal_usage_divide_the_free_cores_by_their_shares(queue, busy_until):
    jobs = {"first": {"runtime": busy_until, "cores": 6}} if busy_until else {}
    jobs |= {user: {"count": 6, "submit": 1, "runtime": 100, "user": user} for user in "xy"}
    scenario = one_site(jobs, cores=6, queue={"name": queue, "order": "fair-share"})
    results = clean(scenario, **{"workload.users": {"x": {"share": 2}, "y": {"share": 1}}})
    assert [job.user for job in results.jobs if job.user and job.start < 100] == list("xxxxyy")


@pytest.mark.parametrize(("model", "key"), [("edgsim", "sites.a.actors.ce.queue"), ("pilot", "policies.broker")])
def test_the_shortest_estimate_is_capped_at_the_wall_time(model, key):
    jobs = {"plain": {"runtime": 200}, "capped": {"runtime": 100, "estimate": 1000, "walltime": 150}}
    results = clean(one_site(jobs) | {"model": model}, **{key: {"order": "shortest"}})
    assert results.jobs.column("start") == [100, 0]


def test_usage_halves_in_each_half_life_and_counts_running_jobs():
    usage = Usage({"u": 2}, half_life=100)
    usage.charge("u", 4, 0)
    held = 4 * 100 / 0.6931471805599453 * (1 - 0.5)  # the integral of 4 * 2 ** (-t / 100) over 100 s
    assert usage.standing("u", 100) == pytest.approx((held / 2, 2))
    usage.charge("u", -4, 100)
    assert usage.standing("u", 300) == pytest.approx((held / 2 / 4, 0))


@pytest.mark.parametrize("half_life", [1, 300, 1e6])
def test_many_users_wait_in_the_order_that_sorting_all_their_jobs_gives(half_life):
    draw, users = random.Random(1), [None, *(f"u{number}" for number in range(30))]
    actor = SimpleNamespace(now=0.0, context=SimpleNamespace(shares={"u1": 5, "u2": 0.1}))
    line = WaitingJobs(actor, OrderSettings(order="fair-share", half_life=half_life))
    waiting, running = [], []
    for number in range(400):
        actor.now += draw.choice([0, 0, 1, 50])
        waiting.append(QueueEntry(Job("j", user=draw.choice(users)), (0, number), (draw.randint(1, 9), 0, 0.0, False)))
        line.add(waiting[-1], number % 3)
        if draw.random() < 0.7:
            line.remove(entry := waiting.pop(draw.randrange(len(waiting))), entry.key[1] % 3)
            line.usage.charge(entry.job.user, 1, actor.now)
            running.append(entry.job.user)
        if running and draw.random() < 0.65:
            line.usage.charge(running.pop(0), -1, actor.now)
        expected = sorted(waiting, key=lambda each: (line.usage.standing(each.job.user, actor.now), each.key))
        assert list(line.in_order()) == expected
        small = [each for each in expected if each.demand[0] <= 2 and each.key[1] % 3]
        assert list(line.in_order(lambda demand: demand[0] <= 2, {1, 2})) == small


def test_the_passing_of_time_does_not_have_every_user_ranked_again(monkeypatch):
    actor = SimpleNamespace(now=0.0, context=SimpleNamespace(shares={}))
    line = WaitingJobs(actor, OrderSettings(order="fair-share"))
    for number in range(200):
        line.add(QueueEntry(Job("j", user=f"u{number}"), (0, number)))
        line.usage.charge(f"u{number}", 1, 0)
        line.usage.charge(f"u{number}", -1, 1000 + number)
    looks, standing = [], line.usage.standing
    monkeypatch.setattr(line.usage, "standing", lambda user, now: looks.append(user) or standing(user, now))
    for hour in range(1, 100):
        actor.now = 3600.0 * hour
        assert next(line.in_order()).job.user == "u0"
    assert set(looks) == {"u0"}


@pytest.mark.parametrize(("half_life", "first"), [("7 d", "v2"), (10, "u2")])
def test_old_usage_is_forgiven_after_some_half_lives(half_life, first):
    jobs = {"u1": {"runtime": 1000}, "v1": {"submit": 1100, "runtime": 10}, "u2": {"submit": 1101, "runtime": 1}}
    jobs = {name: job | {"user": name[0]} for name, job in (jobs | {"v2": jobs["u2"]}).items()}
    scenario = one_site(jobs, queue={"order": "fair-share", "half_life": half_life})
    failing = {"failures": [{"target": "a.ce", "at": 1050, "for": 1}], "workload.users": {"u": {}, "v": {}}}
    assert clean(scenario, **failing).attempts[2].job == first


def test_inputs_are_fetched_ahead_in_the_queues_order():
    jobs = {name: {"submit": 1, "runtime": 5, "inputs": name, "priority": n} for n, name in enumerate("ABC")}
    jobs["early"] = {"submit": 0.5, "runtime": 1, "inputs": ["D", "E"], "priority": -1}
    scenario = store_and_farm({"first": {"runtime": 100}, **jobs}, files="ABCDE")
    assert clean(scenario, **{"sites.farm.actors.ce.queue.order": "priority"}).transfers.column("file") == list("DCBAE")


def test_a_plugins_own_setting_called_order_keeps_its_meaning():
    class Own(QueuePolicy):
        class Settings(QueuePolicy.Settings):
            order: str = "shortest"

        def select(self, waiting, cluster):
            return (job for job in waiting if cluster.fits(job))

    assert column(one_site({"a": {"runtime": 9}, "b": {"runtime": 1}}, queue=Own), "start") == {"a": 0, "b": 9}


@pytest.mark.parametrize("model", MODELS)
def test_a_list_of_sites_is_kept_to_and_a_list_of_one_pins(model):
    sites = {name: site(ce=ce()) for name in "abc"}
    scenario = star(sites, {"j": {"count": 8, "runtime": 10, "site": ["b", "C"]}}, model=model)
    assert set(clean(scenario).jobs.column("site")) == {"b", "c"}
    digests = {clean(scenario, **{"workload.jobs.j.site": value}).summary["digest"] for value in ("b", ["b"])}
    assert len(digests) == 1
    assert clean(scenario, **{"workload.jobs.j.site": "b, c"}).jobs == clean(scenario).jobs


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sites.a.actors.ce.queue": {"half_life": "1 d"}}, "no effect without order: fair-share"),
        ({"sites.a.actors.ce.queue.order": "shortest", "model": "dgridsim-2"}, "never queue"),
        ({"sites.a.actors.ce.queue.order": "shortest", "sites.a.actors.ce.sharing": "time"}, "queue has no effect"),
        ({"workload.jobs.j.walltime": 0}, "above 0"),
        ({"workload.jobs.j.cpu_load": 50}, "past the limit"),
        ({"workload.jobs.j.site": ["a", "x"]}, "no site 'x'"),
        ({"workload.jobs.j.site": []}, "at least 1"),
        ({"workload.users.u.share": 0}, "above 0"),
    ],
)
def test_what_makes_no_sense_is_refused(overrides, message):
    assert message in refusal(one_site({"j": {"runtime": 1}}), overrides=overrides)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("workload.jobs.j.priority", 1),
        ("workload.users.u.share", 2),
        ("workload.jobs.j.cpu_load", 0.5),
        ("sites.a.prices.kwh", 1),
    ],
)
def test_a_setting_that_nothing_heeds_is_noted(key, value):
    (note,) = topologies.load(one_site({"j": {"runtime": 1}}), overrides={key: value}).notes
    assert key.rpartition(".")[2] in note


@pytest.mark.parametrize(
    ("rule", "table", "row", "change"),
    [
        ("walltime", "submissions", 0, {"walltime": 100.0}),
        ("walltime", "submissions", 1, {"walltime": 70.0}),
        ("walltime", "submissions", 0, {"walltime": 501.0}),
        ("overhead", "attempts", 0, {"placed": 1.0}),
        ("cores", "attempts", 1, {"placed": 124.0, "finish": 184.0, "start": 144.0}),
    ],
)
def test_the_audit_checks_wall_times_and_overheads(rule, table, row, change):
    jobs = {"a": {"runtime": 100}, "b": {"runtime": 100, "walltime": 60}}
    results = clean(one_site(jobs, overhead={"start": 20, "end": 5}, max_walltime=500))
    rows = Table(results.tables[table].row_type, results.tables[table])
    rows[row] = rows[row]._replace(**change)
    assert rule in {each.rule for each in replace(results, tables={**results.tables, table: rows}).audit().violations}
