"""The GUI's forms, built on the server alone, with every entry unfolded."""

import asyncio

import pytest
from grids import ROOT
from nicegui import Client, ui

import topologies
from actors.plugin.registry import ACTOR, REGISTRY, settings_of
from gridstage.gui.canvas import Selection
from gridstage.gui.commands import Commands
from gridstage.gui.editing.declared import Setting, declared
from gridstage.gui.editing.workspace import Workspace
from gridstage.gui.forms import MORE
from gridstage.gui.session import Session
from gridstage.gui.tabs import TABS, Tab
from topologies.documents.tree import dotted
from topologies.schema.scenario import ScenarioSpec
from topologies.schema.sites import SiteKeys


def keys_in(value, key=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, item in inner:
        yield (*key, step), item
        yield from keys_in(item, (*key, step))


def fields_of(session, tabs=TABS[:-1]):
    keys = [(), *(key for key, _ in keys_in(session.draft.document))]
    session.unfolded = {each: True for key in keys for each in (key, (*key, MORE))}
    with Client(ui.page("")) as client:
        for name in tabs:
            Tab(Commands(session, lambda _: None)).build(name)
    fields = {each.props["data-key"]: each for each in client.elements.values() if "data-key" in each.props}
    client.delete()
    return fields


def assert_all_is_shown(session):
    document, fields = session.draft.document, fields_of(session)
    assert session.draft.document is document
    for key, value in keys_in(document):
        if not isinstance(value, dict | list | None):
            assert any(dotted(key[:depth]) in fields for depth in range(1, len(key) + 1)), key


@pytest.mark.parametrize("example", topologies.examples())
def test_every_value_of_an_example_has_a_field(example):
    assert_all_is_shown(Session(Workspace(ROOT), f"example:{example}"))


@pytest.mark.parametrize(
    "text",
    [
        "{sites: 3, composites: [a], network: [1], workload: text, files: 1, failures: {at: 1}, policies: 2, typo: 1}",
        "{sites: {a: 3, b: {use: [x], with: 1, actors: 2}}, composites: {c: 1, d: {parameters: 3, actors: {e: 4}}}}",
        "{model: {a: 1}, detection: [1], recovery: 1, information: 2, policies: {broker: {name: [1], k: 2}, cache: 7}}",
        "{network: {star: 1, links: [2, {Between: a}]}, workload: {jobs: {j: {length: {distribution: odd, x: 1}}}}}",
    ],
)
def test_a_file_of_the_wrong_shape_can_be_mended_in_the_forms(tmp_path, write, text):
    session = Session(Workspace(tmp_path), write("odd.yaml", text).name)
    assert session.check.faults
    assert_all_is_shown(session)


def outline(settings, key, expected):
    """Give a mapping with one of each section and entry, and note the key of every other setting."""
    mapping = {}
    for setting in declared(settings):
        inner = (*key, setting.key)
        if setting.kind == "section":
            mapping[setting.key] = outline(setting.inner, inner, expected)
        elif setting.kind == "listed":
            mapping[setting.key] = [outline(setting.inner, (*inner, 0), expected)]
        elif setting.kind == "named":
            mapping[setting.key] = {"one": outline(setting.inner, (*inner, "one"), expected)}
        else:
            expected.add(dotted(inner))
    return mapping


def test_every_declared_setting_of_the_scenario_and_of_each_actor_has_a_field(tmp_path):
    expected, session = set(), Session(Workspace(tmp_path), None)
    actors = {
        name: {**outline(settings_of(kind), ("sites", "a", "actors", name), expected), "type": name}
        for name, kind in REGISTRY.of_kind(ACTOR).items()
    }
    site = {**outline(SiteKeys, ("sites", "a"), expected), "actors": actors}
    session.draft.set((), {**outline(ScenarioSpec, (), expected), "sites": {"a": site}})
    session.check.offered = {}  # as while the model is unknown, when every policy is offered
    drawn_or_listed = {"positions", "sites", "composites.one.actors", "composites.one.parameters"}
    assert expected - fields_of(session).keys() == drawn_or_listed


@pytest.mark.parametrize(
    ("example", "key"),
    [
        ("cms-testbed", "network.links.30.bandwidth"),
        ("heft-paper", "network.star.bandwidth"),
        ("dgridsim-slack", "network.random.routers"),
    ],
)
def test_whatever_is_on_the_canvas_has_a_form(example, key):
    session = Session(Workspace(ROOT), f"example:{example}")
    sketch, keys = session.check.sketch, set()
    selections = {node.key: Selection(node.kind, node.name, node.key) for node in sketch.nodes.values()}
    for chosen in [*selections.values(), Selection("link", sketch.edges[-1].name, sketch.edges[-1].key)]:
        session.selected = chosen
        keys |= fields_of(session, ["Grid"]).keys()
    assert {key, *(f"sites.{name}.count" for name in sketch.groups)} <= {each.partition(".dist")[0] for each in keys}


def test_a_list_of_names_offers_one_that_was_added_since_the_last_check(tmp_path):
    session = Session(Workspace(tmp_path), None)
    session.draft.set(("files",), {"data": {"size": "1 GB", "at": "home"}})
    assert not session.is_checked
    with Client(ui.page("")) as client:
        inputs = Setting("inputs", "list", holds_names=True)
        Tab(Commands(session, lambda _: None)).text(("workload", "jobs", "job", "inputs"), inputs)
    [menu] = (each for each in client.elements.values() if isinstance(each, ui.menu))
    [opening] = (each.handler for each in menu._event_listeners.values() if each.type == "beforeShow")
    asyncio.run(opening())
    offered = [each.text for each in client.elements.values() if isinstance(each, ui.checkbox)]
    client.delete()
    assert offered == ["data"]
