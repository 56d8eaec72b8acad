from dataclasses import dataclass

import pytest
from grids import ce, one_site, run, se, site, star, store_and_farm
from meddlers import listener

import topologies
from actors import BrokerPolicy, GridActor, QueuePolicy, register
from actors.plugin.registry import REGISTRY
from director import SimulationError, handles
from tokens import ComputeStatus, JobEnded, JobStarted, ReplicaAdded, ReplicaRemoved, SubmitJob, Token

EAR = {"sites.ear.actors.ear.type": "Listener"}


def life_of(job, heard):
    return [
        (time, type(token).__name__) for time, token in heard if getattr(token, "job", None) and token.job.name == job
    ]


def test_copies_of_a_jobs_life_meet_the_latency():
    heard = listener()
    scenario = star({"a": site(ce=ce())}, {"j": {"count": 2, "runtime": 10}, "last": {"submit": 50, "runtime": 1}})
    run(scenario, overrides=EAR | {"network.star.latency": 0.5})
    assert life_of("j2", heard) == [(1, "JobSubmitted"), (1, "JobDispatched"), (11, "JobStarted"), (21, "JobEnded")]
    ended = [token for _, token in heard if isinstance(token, JobEnded)][1]
    assert (ended.status, ended.site, ended.start, ended.finish) == ("done", "a", 10, 20)


@pytest.mark.parametrize("model", topologies.models())
def test_every_model_publishes_everything_and_is_not_changed_by_it(model):
    jobs = {name: {"submit": 100 * n, "runtime": 5, "inputs": name} for n, name in enumerate("ABC")}
    scenario = store_and_farm(jobs | {"huge": {"runtime": 1, "cores": 9}}, cache="1 GB", model=model)
    scenario["workload"]["workflows"] = {"w": {"tasks": {"t": {"runtime": 1}}, "submit": 400}}
    scenario["sites"]["ear"], scenario["policies"] = {}, {"cache": True}
    heard, plain = listener(), run(scenario)
    assert run(scenario, overrides=EAR).summary["digest"] == plain.summary["digest"]
    for job in ("A", "B", "C", "w/t"):
        assert sorted(name for _, name in life_of(job, heard)) == [
            "JobDispatched",
            "JobEnded",
            "JobStarted",
            "JobSubmitted",
        ]
    assert [name for _, name in life_of("huge", heard)] == ["JobSubmitted", "JobEnded"]
    replicas = [(type(token), token.file) for _, token in heard if isinstance(token, ReplicaAdded | ReplicaRemoved)]
    assert replicas[:3] == [(ReplicaAdded, "A"), (ReplicaRemoved, "A"), (ReplicaAdded, "B")]
    assert {token.free_cores for _, token in heard if isinstance(token, ComputeStatus)} == {0, 1}


def test_copies_wait_for_a_cut_link():
    heard = listener(JobStarted)
    scenario = star({"a": site(ce=ce())}, {"j": {"submit": 5, "runtime": 100}})
    run(scenario | {"failures": [{"target": "ear-backbone", "at": 1, "for": 40}]}, overrides=EAR)
    assert [(time, token.time) for time, token in heard] == [(41, 5)]


def test_a_subscription_can_be_to_one_publisher():
    heard = listener(JobStarted, of="b.ce")
    jobs = {name: {"runtime": 1, "site": name} for name in "ab"}
    run(star({"a": site(ce=ce()), "b": site(ce=ce(), se=se())}, jobs), overrides=EAR)
    assert [token.job.name for _, token in heard] == ["b"]


@pytest.mark.parametrize(
    ("token_type", "of", "message"),
    [(SubmitJob, None, "nobody publishes .* JobStarted"), (JobEnded, "a.typo", "no actor named 'a.typo'")],
)
def test_a_subscription_that_could_never_be_served_is_refused(token_type, of, message):
    listener(token_type, of=of)
    with pytest.raises(SimulationError, match=message):
        run(one_site({}), overrides={"sites.a.actors.ear.type": "Listener"})


def test_a_plugin_publishes_its_own_tokens():
    @dataclass(frozen=True)
    class Alarm(Token):
        pass

    @register
    class Clock(GridActor):
        def on_start(self):
            self.set_timer(Token(), delay=3)

        @handles(Token)
        def ring(self, _):
            self.publish(Alarm())

    heard = listener(Alarm)
    run(star({"a": site(ce=ce(), clock={"type": "Clock"})}, {"j": {"runtime": 9}}), overrides=EAR)
    assert heard == [(3, Alarm())]


@pytest.mark.parametrize(
    ("model", "kind", "base"),
    [
        ("edgsim", "broker", "fastest"),
        ("gridsim", "broker", "fastest"),
        ("dgridsim-1", "broker", "mctf"),
        ("dgridsim-1", "site_scheduler", "rt-max-max"),
        ("dgridsim-2", "broker", "facef"),
        ("dgridsim-4", "site_scheduler", "rt-min-max"),
    ],
)
def test_a_policy_hears_once_how_each_of_its_jobs_ended(model, kind, base):
    outcomes = []

    class Curious(REGISTRY.find(kind, base)):
        def on_job_ended(self, job, outcome):
            outcomes.append((job.name, outcome.status, outcome.site, outcome.start, outcome.finish))

    jobs = {"j": {"count": 4, "runtime": 10, "user": {"among": ["u", "v"], "popularity": "in-turn"}}}
    scenario = one_site(jobs) | {"model": model}
    scenario["workload"]["users"] = {"u": {}, "v": {}}
    results = run(scenario, overrides={f"policies.{kind}": Curious})
    assert sorted(outcomes) == sorted(results.jobs.zipped("job", "status", "site", "start", "finish"))
    assert results.jobs == run(scenario, overrides={f"policies.{kind}": base}).jobs


def test_a_broker_policy_hears_only_when_the_news_has_travelled():
    seen = []

    class Counting(BrokerPolicy):
        ended = 0

        def choose(self, job, offers):
            seen.append(self.ended)
            return offers[0]

        def on_job_ended(self, job, outcome):
            self.ended += 1

    # The first job arrives at 1 s and finishes at 11 s, which the broker knows at 12 s.
    jobs = {name: {"submit": time, "runtime": 10} for name, time in (("a", 0), ("b", 11.5), ("c", 12.5))}
    run(
        star({"hub": {}, "far": site(ce=ce())}, jobs),
        overrides={"policies.broker": Counting, "network.star.latency": 0.5},
    )
    assert seen == [0, 0, 1]


def test_a_queue_policy_sees_what_runs_and_hears_what_ended():
    log = []

    class Shortest(QueuePolicy):
        def select(self, waiting, cluster):
            log.append([(each.job.name, each.start, each.expected_end) for each in cluster.running])
            yield from (job for job in sorted(waiting, key=cluster.expected_time) if cluster.fits(job))

        def on_job_ended(self, job, outcome):
            log.append((job.name, outcome.status, outcome.site, outcome.finish))

    jobs = {"first": {"runtime": 10, "estimate": 30}, "wide": {"submit": 1, "runtime": 5, "cores": 2, "count": 2}}
    results = run(one_site(jobs, cores=2, queue=Shortest))
    assert log[:3] == [[], [("first", 0, 30)], ("first", "done", "a", 10)]
    assert results.summary["makespan"] == 20
