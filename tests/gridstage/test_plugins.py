import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest
from grids import ce, one_site, run, site, star

import topologies
from actors import BrokerPolicy, ComputeElement, Duration, GridActor, PluginError, ResourceBroker, register
from director import Actor, SimulationError, handles
from tokens import SubmitJob, Token

EXAMPLE = topologies.examples()["plugin"]


def python(*arguments, cwd, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["prices.py", "actors.py", "json.py", "my plug-in.txt"])
def test_a_plugin_file_may_have_any_name(cli, name):
    shutil.copy(EXAMPLE.with_name("prices.py"), name)
    assert cli("run", EXAMPLE)[0] == 2
    status, output = cli("run", EXAMPLE, "--plugin", name, "--plugin", name)
    assert (status, "500 done" in output) == (0, True)
    assert "waiting_cost" in cli("list")[1]


def test_the_example_policy_prefers_the_cheap_site(cli):
    cli("new", "plugin", "p")
    cli("list", "--plugin", "p/prices.py")
    overrides = {"sites.dear.with.price": 100, "policies.broker.waiting_cost": 0}
    assert set(run("p/scenario.yaml", overrides=overrides).jobs.column("site")) == {"cheap"}
    assert run("p/scenario.yaml", overrides={"policies.broker": "random"}).summary["jobs_done"] == 500


def test_an_entry_point_is_found(write, tmp_path):
    write("lib/prices.py", EXAMPLE.with_name("prices.py").read_text())
    write("lib/prices-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: prices\nVersion: 1")
    write("lib/prices-1.dist-info/entry_points.txt", "[gridstage.plugins]\nprices = prices")
    assert (
        "500 done" in python("-m", "gridstage", "run", EXAMPLE, cwd=tmp_path, PYTHONPATH=str(tmp_path / "lib")).stdout
    )


def test_a_users_module_that_hides_ours_is_named(write, tmp_path):
    write("actors.py", "")
    assert (
        "actors.py hides Gridstage's own package" in python(write("script.py", "import gridstage"), cwd=tmp_path).stderr
    )


def test_a_broken_plugin_is_bad_input_and_a_failing_one_fails_the_run(cli, write):
    status, output = cli("list", "--plugin", write("broken.py", "\nimport nothing_like_it"))
    assert (status, "broken.py:2: ModuleNotFoundError" in output) == (2, True)
    write("failing.py", EXAMPLE.with_name("prices.py").read_text().replace("self.settings.waiting_cost", "(1 / 0)"))
    status, output = cli("run", EXAMPLE, "--plugin", "failing.py")
    assert (status, "cheap.broker failed on" in output, "failing.py:" in output) == (1, True, True)


def test_a_plugins_tokens_meet_latency_and_its_records_become_a_table():
    class Trip(NamedTuple):
        took: float

    @register
    class Echo(Actor):
        @handles(Token)
        def on_token(self, token):
            return token

    @register
    class Pinger(GridActor):
        class Settings(GridActor.Settings):
            pause: Duration = "1 min"

        async def on_start(self):
            while True:
                began = self.now
                await self.ask("b.echo", Token())
                self.record("trips", Trip(self.now - began))
                await self.sleep(self.settings.pause)

    sites = {"a": site(ce=ce(), ping={"type": "Pinger"}), "b": site(echo={"type": "Echo"})}
    results = run(star(sites, {"j": {"runtime": 100}}), overrides={"network.star.latency": 0.25})
    assert results.trips == [(1,), (1,)]
    assert list(results.summary["plugins"]["actor"]) == ["Pinger", "Echo"]


def test_a_subclass_takes_the_place_of_its_base():
    @register
    class Forgetful(ResourceBroker):
        @handles(SubmitJob)
        def on_submit(self, submission):
            pass

    @register
    class Labelled(ComputeElement):
        class Settings(ComputeElement.Settings):
            label: str

    scenario = one_site({"j": {"runtime": 1}}, type="Labelled", label="x")
    assert run(scenario).summary["makespan"] == 1
    with pytest.raises(SimulationError, match="still open: job j"):
        run(scenario, overrides={"sites.a.actors.rb.type": "Forgetful"})


def test_a_name_cannot_be_taken_twice():
    with pytest.raises(PluginError, match="'fastest' is taken"):
        register(type("Mine", (BrokerPolicy,), {"name": "fastest"}))
