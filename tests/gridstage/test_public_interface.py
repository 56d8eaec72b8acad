"""The public names, the examples that use only those, and what a notebook passes in and shows."""

import ast
import inspect
import re
from pathlib import Path

import pandas
import pytest
from grids import ROOT, ce, one_site, refusal, run, site, star, store_and_farm

import actors
import director
import gridstage
import tokens
import topologies
from actors import BrokerPolicy, GridActor, register
from director import handles
from gridstage import testing
from tokens import JobEnded, JobStarted, SubmitJob

PACKAGES = {package.__name__: package for package in (actors, tokens, director, gridstage)}
WITH_STUDIES = {
    name: path for name, path in topologies.examples().items() if any(path.parent.glob("*.py")) and name != "plugin"
}


@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_lists_exactly_the_public_names(package):
    section = (ROOT / "docs/reference.md").read_text().split(f"## {package}\n")[1].split("\n## ")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| (.*?) \|", section)))
    assert sorted(listed) == sorted([*PACKAGES[package].__all__, *["testing", "BrokerEnv"] * (package == "gridstage")])


@pytest.mark.parametrize("package", [actors, tokens, testing], ids=lambda package: package.__name__)
def test_public_classes_and_functions_explain_themselves(package):
    for name in package.__all__:
        value = getattr(package, name)
        if (inspect.isclass(value) or inspect.isfunction(value)) and value is not str:
            assert len(value.__doc__ or "") > 50, name
            assert not value.__doc__.startswith(f"{name}("), name
        is_view = inspect.isclass(value) and not issubclass(value, GridActor | dict | str)
        for key, member in vars(value).items() if is_view or value is GridActor else ():
            if not key.startswith("_") and (inspect.isfunction(member) or isinstance(member, property)):
                assert member.__doc__, f"{name}.{key}"


@pytest.mark.parametrize("example", WITH_STUDIES)
def test_an_example_is_short_and_imports_only_public_names(example):
    (source,) = WITH_STUDIES[example].parent.glob("*.py")
    text = source.read_text()
    assert len(text.splitlines()) <= 80
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in PACKAGES:
            assert {each.name for each in node.names} <= set(PACKAGES[node.module].__all__)
        if isinstance(node, ast.Attribute):
            assert not re.match(r"_[a-z]", node.attr)


@pytest.mark.usefixtures("example_plugins")
@pytest.mark.parametrize(
    ("example", "without", "figure"),
    [
        ("work-stealing", {"sites.hub.actors.stealer": None}, "mean_response"),
        ("autoscaler", {"sites.farm.actors.scaler": None}, "energy"),
        ("prefetcher", {"sites.farm.actors.ahead": None}, "mean_data_wait"),
        ("learning-broker", {"policies.broker": "earliest-finish"}, "mean_response"),
    ],
)
def test_an_example_gains_what_it_is_for_and_survives_failures(example, without, figure):
    results = run(f"example:{example}")
    assert results.summary[figure] < run(f"example:{example}", overrides=without).summary[figure]
    failures = [{"target": next(iter(results.grid.compute)), "time_to_failure": 25000, "time_to_repair": 600}]
    shaken = run(f"example:{example}", overrides={"failures": failures, "detection.period": 300})
    assert (shaken.audit().violations, shaken.summary["jobs_done"]) == ((), len(results.jobs))


@pytest.mark.usefixtures("example_plugins")
def test_a_new_kind_of_policy_is_validated_listed_and_stored(cli):
    key = "sites.farm.actors.scaler.policy"
    assert "unknown scaling policy 'headrom'; did you mean 'headroom'" in refusal(
        "example:autoscaler", overrides={key: "headrom"}
    )
    assert "Policies for scaling" in cli("list")[1]
    results = run("example:autoscaler", overrides={f"{key}.spare": 64})
    assert not results.resizes
    results.save("out")
    assert gridstage.Results.load("out").summary["plugins"].keys() == {"actor", "scaling"}


def test_a_second_copy_of_a_slow_job_needs_only_what_the_manual_shows():
    @register
    class Hedger(GridActor):
        def on_start(self):
            self.ended = set()
            self.subscribe(JobStarted, JobEnded)

        @handles(JobEnded)
        def on_ended(self, news):
            self.ended.add(news.job.name)

        @handles(JobStarted)
        async def on_started(self, news):
            await self.sleep(at=news.expected_end + 5)
            if news.job.name not in self.ended:
                other = next(each.site for each in self.grid.compute.values() if each.site != news.site)
                copy = news.job.copy(name=f"{news.job.name}-again", site=other)
                await self.order(self.grid.user_interface(copy.user), SubmitJob(copy))

    sites = {"a": site(ce=ce(), hedger={"type": "Hedger"}), "b": site(ce=ce())}
    results = run(star(sites, {"j": {"runtime": {"a": 100, "b": 10}, "estimate": 10}}))
    assert list(results.jobs.zipped("job", "site", "finish")) == [("j", "a", 100), ("j-again", "b", 25)]
    assert results.audit().ok


def test_tags_reach_a_policy_from_any_source_and_are_stored(cli, write):
    class Matching(BrokerPolicy):
        def choose(self, job, offers):
            return next(offer for offer in offers if offer.tags["Tier"] == job.tags["Tier"])

    sites = {name: site(ce=ce()) | {"tags": {"Tier": tier}} for name, tier in (("a", 1), ("b", 2))}
    scenario = star(sites, {"j": {"runtime": 1, "tags": {"Tier": 2}}}, policies={"broker": Matching})
    scenario["workload"]["table"] = str(write("jobs.csv", "name,runtime,tags\nk,1,Tier=1 kind=007\n"))
    results = run(scenario)
    assert results.jobs.column("site") == ["b", "a"]
    results.save("out")
    stored = gridstage.Results.load("out")
    assert (stored.submitted["k"].tags, stored.grid.site_tags["b"]) == ({"Tier": 1, "kind": "007"}, {"Tier": 2})
    with pytest.raises(TypeError, match="cannot be changed"):
        results.grid.site_tags["a"]["Tier"] = 3
    assert "must be text, a number" in refusal(scenario, overrides={"sites.a.tags.Tier": [1]})


@pytest.mark.parametrize("key", ["workload.jobs", "workload.table"])
def test_a_dataframe_gives_the_run_that_its_rows_would(cli, key):
    listed = {
        "x": {"runtime": 5, "cores": 2, "inputs": ["A", "B"], "output": "1 GB"},
        "y": {"runtime": "1 min", "submit": 3},
    }
    frame = pandas.DataFrame(
        {
            "Name": ["x", "y"],
            "runtime": [5, "1 min"],
            "cores": [2, None],
            "inputs": ["A B", None],
            "output": [1e9, None],
            "submit": pandas.to_timedelta([None, "3s"]),
        }
    )
    results = run(store_and_farm({}, workers=2), overrides={key: frame})
    assert results.summary["digest"] == run(store_and_farm(listed, workers=2)).summary["digest"]
    results.save("out")
    assert run(Path("out/scenario.yaml")).summary["digest"] == results.summary["digest"]
    assert "name x is used twice" in refusal(one_site({}), overrides={key: frame.assign(Name="x")})


def test_a_class_that_is_no_plugin_is_refused():
    assert "subclass of Actor or of a policy" in refusal(one_site({}), overrides={"policies.broker": dict})


def test_results_and_studies_show_as_html_and_keep_names_as_text(write, monkeypatch):
    # A study sends a class's whole package to its workers, so one defined here would take every test along.
    source = "import actors\nclass Last(actors.BrokerPolicy):\n    def choose(self, job, offers): return offers[-1]"
    monkeypatch.syspath_prepend(write("last.py", source).parent)
    from last import Last

    scenario = one_site({"j": {"runtime": 1234}}) | {"name": "<script>"}
    study = gridstage.study(scenario, vary={"policies.broker": ["fastest", Last]}, metrics=["makespan"], workers=1)
    for html in (run(scenario)._repr_html_(), study._repr_html_()):
        assert ("<script>" in html, "&lt;script&gt;" in html, "<td>1,234" in html) == (False, True, True)
    assert "<td>Last</td>" in study._repr_html_()


def test_testing_refuses_a_misspelt_figure():
    with pytest.raises(ValueError, match="did you mean 'load'"):
        testing.offers({"a": {"laod": 1}})
