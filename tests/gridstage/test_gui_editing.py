"""The GUI's editing model, without a browser."""

import pytest

import gridstage
import topologies
from actors import BrokerPolicy, Period, register
from gridstage.gui.editing.checking import check
from gridstage.gui.editing.declared import Setting, declared, plain_value
from gridstage.gui.editing.draft import Draft
from gridstage.gui.editing.keys import ABSENT
from gridstage.gui.editing.workspace import Workspace
from gridstage.gui.live_study import StudyForm, Varied
from gridstage.results.folders import OutputError
from topologies import ScenarioError
from topologies.schema.failures import FailureSpec
from topologies.schema.network import NetworkSpec
from topologies.schema.workload import JobSpec

SITE = "sites: {a: {actors: {ce: {type: ComputeElement, speed: 1000 MIPS}}}}\n"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return Workspace(tmp_path / "work")


def checked(draft):
    return check(draft.workspace, draft.document, draft.folder, draft.name)


def resolved(scenario):
    actors = [(actor.address, actor.type, actor.settings.model_dump()) for actor in scenario.layout.actors]
    return actors, scenario.spec.model_dump(exclude={"sites", "composites", "model"}), list(scenario.workload.jobs)


@pytest.mark.usefixtures("example_plugins")
@pytest.mark.parametrize("example", topologies.examples())
def test_a_saved_example_is_the_example(workspace, example):
    draft, expected = Draft(workspace, f"example:{example}"), resolved(topologies.load(f"example:{example}"))
    assert resolved(checked(draft).scenario) == expected
    for name in ("saved.yaml", "deeper/saved.xml"):
        draft.save(name)
        assert resolved(topologies.load(name)) == expected


@pytest.mark.parametrize("example", ["heft-paper", "fifth-model"])
def test_a_saved_example_runs_to_its_digest(workspace, example):
    draft = Draft(workspace, f"example:{example}")
    draft.save("saved.yaml")
    draft.save("saved.xml")
    assert (
        len({gridstage.run(each).summary["digest"] for each in (f"example:{example}", "saved.yaml", "saved.xml")}) == 1
    )


def test_includes_and_paths_survive_a_save_in_another_folder(workspace, write):
    write("work/old/base.yaml", SITE + "policies: {broker: fastest}")
    write("work/old/jobs.csv", "name,runtime\nj,5\n")
    write("work/old/top.yaml", "include: base.yaml\nworkload: {table: jobs.csv}")
    draft = Draft(workspace, "old/top.yaml")
    assert checked(draft).inherited["policies"]["broker"] == "fastest"
    draft.save("new/top.xml")
    assert draft.document == {"include": ["../old/base.yaml"], "workload": {"table": "../old/jobs.csv"}}
    assert gridstage.run("new/top.xml").summary["makespan"] == 5
    draft.merge_includes()
    assert list(draft.document) == ["sites", "policies", "workload"]
    assert checked(draft).scenario.counts()["jobs"] == 1


def test_an_edit_changes_one_use_of_a_yaml_alias(workspace):
    draft = Draft(workspace, "example:eu-datagrid")
    draft.set(("failures", 0, "at", "mean"), "30 s")
    assert [each["at"]["mean"] for each in draft.document["failures"][:2]] == ["30 s", "25 s"]


def test_what_is_typed_into_a_field_is_undone_at_once(workspace):
    draft = Draft(workspace, "example:edgsim")
    for seed in (ABSENT, 4, 42):
        draft.set(("seed",), seed, typing=True)
    assert draft.is_edited
    draft.undo()
    assert (draft.get(("seed",)), draft.is_edited, draft.can_undo) == (1, False, False)


@pytest.mark.parametrize(
    ("key", "value", "blamed", "message"),
    [
        (("network", "star", "bandwidth"), 5, None, "the bandwidth 5 has no unit"),
        (("network", "star", "bandwidth"), ABSENT, None, "this needs a value"),
        (("sites", "site", "with", "workers"), 0, None, "must be at least 1"),
        (("composites", "node", "actors", "ce", "memory"), "lots", None, "expected a size"),
        (("composites", "node", "actors", "se", "capacty"), "1 GB", None, "there is no setting"),
        (
            ("composites", "node", "parameters", "speed", "min"),
            "9 GIPS",
            ("composites", "node", "parameters", "speed"),
            "min is above",
        ),
        (("network", "links"), [{"bandwidth": "1 Gb/s"}], ("network", "links", 0, "between"), "this needs a value"),
        (("policies", "broker"), "mctf", None, "mctf does not fit"),
        (("model",), "edgism", None, "there is no model"),
        (("sites",), ABSENT, (), "there are no sites"),
    ],
)
def test_a_fault_is_at_the_field_where_it_can_be_mended(workspace, key, value, blamed, message):
    draft = Draft(workspace, "example:edgsim")
    draft.set(key, value)
    [fault] = checked(draft).faults
    assert fault.key == (key if blamed is None else blamed)
    assert fault.message.startswith(message)


def test_all_faults_are_found_at_once_and_each_at_its_field(workspace):
    draft = Draft(workspace, "example:cms-testbed")
    wrong = {
        ("seed",): "x",
        ("composites", "farm", "actors", "ce", "speed"): "fast",
        ("composites", "archive", "actors", "se", "capacity"): 5,
        ("sites", "RAL", "use"): "barn",
        ("files", "events", "at"): ["CERN", "FNALL"],
        ("workload", "jobs", "analysis", "inputs", "among"): ["event"],
        ("network", "links", 30, "between"): ["Russia", "Swis"],
        **{("network", "links", index, "bandwidth"): "wide" for index in range(12)},
    }
    for key, value in wrong.items():
        draft.set(key, value)
    result = checked(draft)
    assert {fault.key for fault in result.faults} == set(wrong)
    assert (
        result.where(("network", "links", 30, "between")).split()
        == "Network > Link 31 > Ends".replace(">", "\u203a").split()
    )
    assert (len(result.sketch.edges), result.sketch.names("missing")) == (31, ["Swis"])


@pytest.mark.usefixtures("example_plugins")
@pytest.mark.parametrize("example", topologies.examples())
def test_one_fault_brings_no_false_ones_with_it_and_the_picture_stays(workspace, example):
    draft = Draft(workspace, f"example:{example}")
    grid = checked(draft).scenario.grid
    draft.set(("give_up",), "never")
    result = checked(draft)
    assert [fault.key for fault in result.faults] == [("give_up",)]
    assert result.sketch.names("site") == list(grid.sites)
    assert {edge.name for edge in result.sketch.edges} == {name for link in grid.topology.links for name in link.names}


@pytest.mark.parametrize(
    ("key", "shaped", "value"),
    [
        ("memory", {"distribution": "uniform", "min": "1 GB", "max": "3 GB"}, "2 GB"),
        ("memory", {"distribution": "uniform", "min": "$size", "max": "3 GB"}, "$size"),
        ("cores", {"distribution": "empirical", "values": [4, 8]}, 4),
        ("length", {"distribution": "normal", "mean": "5 MI", "sd": "1 MI"}, "5 MI"),
        ("inputs", {"among": ["a", "b"]}, ["a", "b"]),
        ("user", {"among": "a, b"}, "a"),
    ],
)
def test_a_plain_value_takes_over_from_a_random_one(key, shaped, value):
    assert plain_value(setting(JobSpec, key), shaped) == value


def test_a_fault_in_an_included_file_names_its_line(workspace, write):
    write("work/base.yaml", SITE + "give_up: never")
    write("work/top.yaml", "include: base.yaml")
    [fault] = checked(Draft(workspace, "top.yaml")).faults
    assert fault.key == ()
    assert "base.yaml:2: give_up: expected a time" in fault.message


@pytest.mark.parametrize("model", topologies.models())
def test_the_policies_offered_are_those_that_validation_accepts(workspace, model):
    draft = Draft(workspace)
    draft.set(("model",), model)
    result = checked(draft)

    def is_accepted(key, choice):
        try:
            return bool(result.scenario.varied({f"policies.{key}": choice}))
        except ScenarioError:
            return False

    for setting in declared(type(result.scenario.spec.policies)):
        assert result.offered[setting.key] == tuple(each for each in setting.choices if is_accepted(setting.key, each))


def test_an_invalid_draft_is_still_offered_its_models_policies(workspace):
    draft = Draft(workspace, "example:cms-testbed")
    draft.set(("model",), "dgridsim-4")
    result = checked(draft)
    assert [fault.key for fault in result.faults] == [("policies", "source")]
    assert (result.offered["broker"], result.offered["site_scheduler"]) == ((), ("rt-min-max",))


def test_the_default_shown_for_a_policy_follows_the_other_choices(workspace):
    draft = Draft(workspace)
    assert checked(draft).inherited["policies"]["source"] == "master"
    draft.set(("policies", "replication"), "mrd")
    defaults = checked(draft).inherited["policies"]
    assert (defaults["source"], defaults["replication"]) == ("nearest", "none")


def test_a_plugin_policy_with_a_required_setting_is_offered(workspace):
    @register
    class Patient(BrokerPolicy):
        name = "patient"

        class Settings(BrokerPolicy.Settings):
            wait: Period

    assert "patient" in checked(Draft(workspace)).offered["broker"]
    assert [(each.key, each.required, each.example) for each in declared(Patient.Settings)] == [("wait", True, "90 s")]


def setting(spec, key):
    return next(each for each in declared(spec) if each.key == key)


@pytest.mark.parametrize(
    ("field", "value", "text"),
    [
        (setting(JobSpec, "inputs"), ["a", "007"], "a, 007"),
        (setting(JobSpec, "runtime"), {"a": "1 s", "b": 2}, "{a: 1 s, b: 2}"),
        (setting(JobSpec, "memory"), "1,5 GB", "1,5 GB"),
        (setting(JobSpec, "cores"), "$cores", "$cores"),
        (setting(FailureSpec, "workers"), [3], "[3]"),
        (setting(NetworkSpec, "routers"), ["a, b", "c"], "['a, b', c]"),
        (setting(NetworkSpec, "routers"), [], "[]"),
        (setting(NetworkSpec, "file"), "[old] net.gml", "[old] net.gml"),
        (Setting("parameter"), None, "null"),
        (Setting("parameter"), ABSENT, ""),
    ],
)
def test_a_value_is_read_from_its_field_as_it_was_written(field, value, text):
    assert (field.write(value), field.read(text)) == (text, value)


@pytest.fixture
def outside(workspace, write):
    """Names for a file beside the workspace."""
    file = write("outside/secret.yaml", "the_secret: 1")
    (workspace.root / "link").symlink_to(file.parent)
    (workspace.root / "linked.yaml").symlink_to(file)
    return [str(file), "../outside/secret.yaml", "link/secret.yaml", "linked.yaml"]


@pytest.mark.parametrize(
    "naming",
    [
        "include: [{}]",
        "Model: {}",
        "platform: {}",
        "network: {{FILE: {}}}",
        "workload: {{table: {}}}",
        "workload: {{trace: {{file: {}}}}}",
        "workload: {{workflows: {{w: {{File: {}}}}}}}",
        "failures: {{Trace: {}}}",
    ],
)
def test_a_scenario_cannot_name_a_file_outside_the_folder(workspace, outside, write, naming):
    write("work/top.yaml", "include: own.yaml")
    for name in outside:
        write("work/own.yaml", SITE + naming.format(name))
        for opened in ("own.yaml", "top.yaml"):
            [fault] = checked(Draft(workspace, opened)).faults
            assert "leads outside" in fault.message


def test_nothing_outside_the_folder_is_opened_listed_or_written(workspace, outside):
    for name in outside:
        with pytest.raises(ScenarioError, match="leads outside"):
            Draft(workspace, name)
        with pytest.raises(OutputError, match="leads outside"):
            Draft(workspace).save(name, replace=True)
    with pytest.raises(OutputError, match="leads outside"):
        workspace.writable(str(topologies.examples()["edgsim"]))
    assert workspace.find(lambda path: True) == []


@pytest.mark.parametrize(("key", "value"), [("model", "{}"), ("workload.table", "{}"), ("workload", "{{table: {}}}")])
def test_a_study_cannot_vary_its_way_out_of_the_folder(workspace, outside, key, value):
    scenario = checked(Draft(workspace)).scenario
    for name in outside:
        with pytest.raises(ScenarioError, match="leads outside"):
            StudyForm([Varied(key, value.format(name))]).arguments(workspace, scenario)


def test_a_study_is_not_stored_where_a_link_leads_outside(workspace, outside):
    (workspace.root / "study").mkdir()
    (workspace.root / "study" / "scenarios").symlink_to(workspace.root.parent / "outside")
    for folder in ("study", "link/new", ".."):
        with pytest.raises(OutputError, match="leads outside"):
            StudyForm(folder=folder).arguments(workspace, checked(Draft(workspace)).scenario)
