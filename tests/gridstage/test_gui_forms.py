"""The GUI's forms, built on the server alone, with every entry unfolded."""

import pytest
from grids import ROOT
from nicegui import Client, ui

import topologies
from gridstage.gui.commands import Commands
from gridstage.gui.editing.workspace import Workspace
from gridstage.gui.session import Session
from gridstage.gui.tabs import TABS, Tab
from topologies.documents.tree import dotted


def keys_in(value, key=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, item in inner:
        yield (*key, step), item
        yield from keys_in(item, (*key, step))


def fields_of(session):
    session.unfolded = {key: True for key, _ in keys_in(session.draft.document)}
    with Client(ui.page("")) as client:
        for name in TABS[:-1]:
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
