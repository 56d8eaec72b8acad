import threading

import pytest
from grids import ce, one_site, run, site, star
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

import gridstage
from actors import BrokerPolicy
from director import SimulationError
from gridstage import testing
from topologies import ScenarioError

SHORT = {"workload.jobs.job.duration": "15 min"}


def play(env, agent, seed):
    env.reset(seed=seed)
    total, is_over = 0.0, False
    while not is_over:
        observation, reward, is_over, _, _ = env.step(agent(env))
        assert observation in env.observation_space
        total += reward
    return total


def test_it_passes_gymnasiums_checks():
    check_env(gridstage.BrokerEnv("example:edgsim", overrides=SHORT), skip_render_check=True)


@pytest.mark.parametrize(
    ("model", "policy"),
    [("edgsim", "earliest-finish"), ("edgsim", "round-robin"), ("gridsim", "most-data"), ("dgridsim-1", "mctf")],
)
def test_an_agent_that_copies_a_policy_gets_its_results(model, policy):
    same = SHORT | {"model": model, "failures": [{"target": "site2", "at": 200, "for": 100}]}
    expected = run("example:edgsim", seed=5, overrides=same | {"policies.broker": policy})
    env = gridstage.BrokerEnv("example:edgsim", overrides=same | {"policies.broker": "random"})
    teacher, threads = testing.policy(expected.grid.rules.broker.policy), threading.active_count()
    total = play(env, lambda env: teacher.choose(env.job, env.offers).position, seed=5)
    assert env.results.summary["digest"] == expected.summary["digest"]
    assert total == pytest.approx(-sum(expected.jobs.column("response")))
    assert (env.results.audit().ok, threading.active_count()) == (True, threads)


def test_an_action_that_is_not_allowed_falls_back_to_the_scenarios_policy():
    sites = {"small": site(ce=ce()), "slow": site(ce=ce(cores=2)), "fast": site(ce=ce(cores=2, speed="2 GIPS"))}
    env = gridstage.BrokerEnv(star(sites, {"j": {"length": "1000 MI", "cores": 2}}))
    observation, _ = env.reset()
    assert observation["action_mask"].tolist() == [0, 1, 1]
    assert observation["offers"][:, env.OFFER_FEATURES.index("run")].tolist() == [0, 1, 0.5]
    _, reward, is_over, _, info = env.step(0)
    assert (reward, is_over, info["fell_back"], env.results.jobs[0].site) == (-0.5, True, True, "fast")
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_a_run_without_decisions_ends_at_its_first_step():
    env = gridstage.BrokerEnv(one_site({"j": {"runtime": 3, "site": "a"}}))
    assert play(env, lambda _: 0, seed=1) == -3


def test_episodes_without_a_seed_differ_and_repeat():
    def seeds():
        env = gridstage.BrokerEnv(one_site({"j": {"runtime": 3}}) | {"seed": 7})
        return [(play(env, lambda _: 0, None), env.results.scenario.seed)[1] for _ in range(3)]

    first = seeds()
    assert (first[0], len(set(first)), seeds()) == (7, 3, first)


def test_a_model_that_books_cores_is_refused_and_a_failed_run_is_raised():
    class Broken(BrokerPolicy):
        def choose(self, job, offers):
            raise KeyError("oops")

    with pytest.raises(ScenarioError, match="would have no say"):
        gridstage.BrokerEnv(one_site({}) | {"model": "dgridsim-2"})
    env = gridstage.BrokerEnv(one_site({"j": {"runtime": 1}}), overrides={"policies.broker": Broken})
    env.reset()
    with pytest.raises(SimulationError, match="oops"):
        env.step(5)
