import copy
import sys

import pytest
from hypothesis import HealthCheck, Phase, settings

import topologies
from actors.plugin.registry import REGISTRY
from gridstage.cli import main
from gridstage.plugins import load_plugin


def pytest_addoption(parser):
    parser.addoption("--soak", type=int, metavar="N", help="give each property test N fresh random examples")


def pytest_configure(config):
    soak = config.getoption("--soak")
    common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck), "print_blob": True}
    # Shrinking a whole grid takes minutes, so it is left to a soak.
    common["phases"] = list(Phase) if soak else [Phase.explicit, Phase.generate]
    settings.register_profile("gridstage", max_examples=soak or 100, derandomize=not soak, **common)
    settings.load_profile("gridstage")


@pytest.fixture(autouse=True)
def _forget_plugins(monkeypatch, tmp_path):
    monkeypatch.setattr(REGISTRY, "_kinds", copy.deepcopy(REGISTRY._kinds))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder, and returns its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main([str(each) for each in arguments])
        return status, "".join(capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    def put(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return put


@pytest.fixture
def example_plugins(write):
    """Loads the plug-in of every example that has one."""
    for path in topologies.examples().values():
        for source in path.parent.glob("*.py"):
            load_plugin(write(f"plugins/{source.name}", source.read_text()))
