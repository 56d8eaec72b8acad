import pytest
from grids import ce, one_site, run, se, site, star

from actors import BrokerPolicy
from actors.scheduling.queued import held_jobs


class WhenFree(BrokerPolicy):
    questions = 0

    def choose(self, job, offers):
        WhenFree.questions += 1
        return next((offer for offer in offers if offer.load < 1), None)


def burst(count, **job):
    jobs = {"j": {"count": count, "runtime": {"distribution": "exponential", "mean": 100}, **job}}
    sites = {"s": {"count": 2, **site(ce=ce(cores=2), se=se("3 GB"))}}
    files = {"f": {"count": 50, "size": "1 GB", "at": "s1"}}
    return star(sites, jobs, files=files, policies={"broker": WhenFree}, information={"period": 0})


@pytest.mark.parametrize("job", [{}, {"inputs": {"among": "f"}}])
def test_questions_grow_in_proportion_to_the_jobs_and_the_shortcut_changes_nothing(monkeypatch, job):
    monkeypatch.setattr(held_jobs, "THOROUGH_REFUSALS", 10**9)
    thorough = run(burst(100, **job)).summary["digest"]
    monkeypatch.setattr(held_jobs, "THOROUGH_REFUSALS", 0)
    assert run(burst(100, **job)).summary["digest"] == thorough
    WhenFree.questions = 0
    run(burst(600, **job))
    assert WhenFree.questions < 60 * 600  # Asking about all at each news would take 600 * 600 / 2 or more.


@pytest.mark.parametrize(("refusals", "latest"), [(held_jobs.THOROUGH_REFUSALS, 10), (0, 40)])
def test_a_job_is_not_stuck_behind_one_that_the_policy_never_takes(monkeypatch, refusals, latest):
    class Choosy(WhenFree):
        def choose(self, job, offers):
            return None if job.name == "never" else super().choose(job, offers)

    monkeypatch.setattr(held_jobs, "THOROUGH_REFUSALS", refusals)
    scenario = one_site({"never": {"runtime": 1}, "j": {"count": 3, "runtime": 10}})
    results = run(scenario, overrides={"policies.broker": Choosy, "information.period": 0, "give_up": 999})
    never, _, second, third = results.jobs
    assert (never.status, third.start - second.start) == ("failed", 10)
    assert second.start <= latest


def test_a_held_job_sees_the_replicas_that_have_come_since():
    class NearData(BrokerPolicy):
        def choose(self, job, offers):
            return next((offer for offer in offers if offer.data), None)

    jobs = {"held": {"runtime": 1, "inputs": "f"}, "pinned": {"runtime": 50, "inputs": "f", "site": "farm"}}
    scenario = star(
        {"store": site(se=se()), "farm": site(ce=ce(), se=se())}, jobs, files={"f": {"size": "1 GB", "at": "store"}}
    )
    assert run(scenario, overrides={"policies.broker": NearData}).jobs.column("start") == [60, 10]
