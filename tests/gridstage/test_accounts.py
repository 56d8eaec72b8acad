"""Energy and cost."""

from itertools import pairwise

import pytest
from grids import ce, one_site, refusal, run, site, store_and_farm
from meddlers import commander

import gridstage
import topologies
from gridstage.analysis.load_shares import LoadShares
from tokens import Resize

POWER = {"idle": "100 W", "active": "140 W", "busy": "300 W", "off": "10 W"}


def clean(scenario, held_after=0, **overrides):
    """Cores are held for `held_after` seconds after the last finish."""
    results = run(scenario, overrides=overrides)
    assert results.audit().violations == ()
    if results.power:
        end = max(results.attempts.column("finish")) + held_after
        steps = pairwise([*results.power.zipped("time", "watts"), (end, 0)])
        assert sum(watts * (later - time) for (time, watts), (later, _) in steps) == pytest.approx(
            results.summary["energy"]
        )
    return results


def test_without_power_or_prices_there_are_no_figures_and_with_them_nothing_else_changes():
    scenario = one_site({"j": {"runtime": 10}})
    plain, priced = clean(scenario), clean(scenario, **{"sites.a.actors.ce.power": POWER, "sites.a.prices.kwh": 1})
    assert (plain.summary["energy"], plain.summary["cost"], plain.power, plain.accounts) == (None, None, [], [])
    assert priced.jobs == plain.jobs


@pytest.mark.parametrize("model", topologies.models())
def test_power_follows_the_cores_that_compute_and_is_shared_among_users(model):
    jobs = {
        "u": {"submit": 60, "runtime": 100, "user": "u"},
        "v": {"submit": 60, "runtime": 40, "user": "v", "cores": 2, "cpu_load": 0.5},
    }
    idling = 1200 * (model == "pilot")
    scenario = one_site(jobs, cores=4, power=POWER) | {"model": model}
    results = clean(scenario, idling, **{"workload.users": {"u": {}, "v": {}}})
    assert results.power == [(60, "a", 220), (100, "a", 180), *[(160, "a", 100)] * bool(idling)]
    expected = {None: (100 + idling) * 100, "u": 40 * (40 / 3 + 40) + 60 * 80, "v": 40 * (80 / 3 + 40)}
    assert dict(results.accounts.zipped("user", "energy")) == pytest.approx(expected)


def test_a_core_that_waits_for_data_or_is_in_its_overhead_does_not_compute():
    scenario = store_and_farm({"j": {"runtime": 4, "inputs": ["A", "B"]}})
    scenario["files"]["B"]["size"] = "3 GB"  # A is there after 20 s, and B after 40 s.
    results = clean(scenario, **{"sites.farm.actors.ce": ce(power=POWER, overhead={"start": 5})})
    assert list(results.power.zipped("time", "watts")) == [(0, 100), (25, 300), (26, 100), (45, 300)]


def test_a_worker_that_is_down_or_out_of_service_draws_off():
    commander((10, "a.ce", Resize(1)), (30, "a.ce", Resize(2)))
    scenario = one_site({"j": {"runtime": 100}}, workers=2, power=POWER)
    results = clean(scenario, **{"sites.a.actors.boss.type": "Commander"})
    assert list(results.power.zipped("time", "watts")) == [(0, 400), (10, 310), (30, 400)]
    results = clean(scenario, failures=[{"target": "a", "at": 20, "for": 5}])
    assert list(results.power.zipped("time", "watts")) == [(0, 400), (20, 20), (25, 200), (30, 400)]


def test_time_sharing_draws_no_more_than_busy_and_pays_for_what_it_uses():
    scenario = one_site({"j": {"count": 4, "runtime": 10}}, workers=2, sharing="time", power=POWER)
    results = clean(scenario, **{"sites.a.prices.core_hour": 3600})
    assert (results.summary["energy"], results.summary["cost"]) == pytest.approx((20 * 600, 40))


def test_every_price_is_charged_to_its_site_and_user_and_is_stored(cli):
    scenario = store_and_farm({"j": {"runtime": 3570, "inputs": "A", "output": "2 GB", "user": "u"}}, files="AB")
    scenario["sites"]["store"]["prices"] = {"gb_month": 720, "gb_out": 5}
    scenario["sites"]["farm"]["prices"] = {"core_hour": 2, "gb_month": 72, "gb_out": 7, "kwh": 10}
    element = ce(power={"idle": "1 kW", "busy": "1 kW"}, overhead={"start": 20, "end": 1800})
    results = clean(scenario, 1800, **{"sites.farm.actors.ce": element, "workload.users.u": {}})
    assert {(site, user, item): cost for site, user, item, *_, cost in results.accounts} == pytest.approx(
        {
            ("farm", None, "idle-power"): 10 * 1.5,
            ("farm", "u", "computing-power"): 0,
            ("farm", "u", "cores"): 3,
            ("store", None, "storage"): 2 * 1.5,
            ("farm", None, "storage"): 0.1 * (3580 + 1800) / 3600,
            ("store", "u", "traffic"): 5,
            ("farm", "u", "traffic"): 14,
        }
    )
    results.save("out")
    assert gridstage.Results.load("out").audit().ok


def test_studies_measure_both_by_site_and_by_user_and_after_a_warm_up():
    jobs = {"early": {"runtime": 100, "user": "u"}, "late": {"submit": 50, "runtime": 100, "user": "v"}}
    scenario = one_site(jobs, workers=2, power=POWER)
    scenario["sites"]["a"]["prices"], scenario["workload"]["users"] = {"core_hour": 3600}, {"u": {}, "v": {}}
    metrics = ["energy", "cost", "sum(accounts.cost) by user", "sum(accounts.energy) by site"]
    means = dict(gridstage.study(scenario, metrics=metrics, warm_up=50, workers=1).cells.zipped("metric", "mean"))
    assert (means["energy"], means["sum(accounts.energy, site=a)"]) == pytest.approx((50 * 600 + 50 * 400,) * 2)
    assert (means["cost"], means["sum(accounts.cost, user=u)"]) == pytest.approx((150, 50))


@pytest.mark.parametrize(
    ("element", "message"),
    [
        ({"power": {"idle": 100, "busy": "2 kW"}}, "has no unit"),
        ({"power": {"idle": "300 W", "busy": "200 W"}}, "must not fall"),
        ({"groups": [{"power": POWER}, {}]}, "others none"),
    ],
)
def test_a_power_that_cannot_be_right_is_refused(element, message):
    assert message in refusal({"sites": {"a": site(ce=ce(**element))}})


@pytest.mark.parametrize(("state", "expected"), [(0, (95, 120, 200, 9.5)), (1, (93, 93, 170, 9.5))])
def test_a_simgrid_host_brings_the_power_of_its_state(write, state, expected):
    text = f"""<platform version="4.1"><zone id="z" routing="Full"><host id="h" speed="2Gf,1Gf" pstate="{state}">
        <prop id="wattage_per_state" value="95.0:120:200, 93:170"/><prop id="wattage_off" value="9.5"/>
        </host></zone></platform>"""
    scenario = topologies.load({"platform": str(write("p.xml", text))})
    assert tuple(vars(scenario.grid.compute["h.ce"].groups[0].power).values()) == expected
    assert not any("properties" in note for note in scenario.notes)
    lacking = text.replace(", 93:170", "").replace('pstate="0"', 'pstate="1"')
    assert "has 1 states" in refusal({"platform": str(write("q.xml", lacking))})


def test_a_job_that_is_killed_after_the_last_finish_still_uses_energy():
    jobs = {"short": {"runtime": "1 h"}, "killed": {"runtime": "20 h", "walltime": "9 h"}}
    results = clean(one_site(jobs, power={"idle": "100 W", "busy": "1000 W"}))
    assert results.summary["energy"] == 1000 * 10 * 3600


@pytest.mark.parametrize("pairs_at_once", [1, 1000])
def test_watts_above_idle_are_shared_by_cores_and_load_however_the_work_is_batched(pairs_at_once, monkeypatch):
    monkeypatch.setattr("gridstage.analysis.load_shares._PAIRS_AT_ONCE", pairs_at_once)
    shares = LoadShares()
    shares.change("u", 1, 1.0)
    shares.add_period(10, step=40, span=160, cores=4)  # u draws 40 + 160 / 4
    shares.change("v", 7, 3.5)
    shares.add_period(2, step=40, span=160, cores=4)  # u draws 40 / 8 + 160 / 8, and v 7 * 40 / 8 + 3.5 * 160 / 8
    shares.change("w", 1, 1.0)
    shares.add_period(5, step=0, span=0, cores=0)
    shares.end_stints()
    shares.add_period(3, step=40, span=160, cores=4)
    watts, joules = shares.shared_out()
    assert (watts.tolist(), joules) == ([80, 25 + 105, 0, 0], {"u": 10 * 80 + 2 * 25, "v": 2 * 105})
