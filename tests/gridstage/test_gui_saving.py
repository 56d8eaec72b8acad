"""A save changes the values that were edited, and nothing else in the file or beside it."""

import random
import re

import pytest

import gridstage
import topologies
from gridstage.gui.editing.draft import Draft
from gridstage.gui.editing.keys import ABSENT, children, value_at, with_entries, with_value
from gridstage.gui.editing.scenario_text import ScenarioText
from gridstage.gui.editing.workspace import Workspace
from gridstage.results.folders import OutputError

YAML = """\
# A grid, with notes. Größe 😀
---
Name:   'mine'\t    # quoted, and spaced by hand
description: |
    Two lines
    of text.

sites:   # where things run
    # The big one.
    cern:
        actors:
            ce: &farm { type: ComputeElement,   # wrapped
                        workers: 007, speed: 1000 MIPS }
    ral:
        actors: {ce: *farm}
    lyon:
        actors:
            ce:
                <<: *farm
                workers: 2
    spare:

network:
    links:
    # Unindented, as some people write lists.
    -   between: [cern, ral]     # the main line
        bandwidth: &wide 1 Gb/s
    - {between: [ral, lyon], bandwidth: *wide}
    - {between: [ral, spare], bandwidth: 5 Mb/s}   # slow
# The end, with no newline"""
XML = """\
<?xml version='1.0'?>
<!-- A grid, with notes. -->
<scenario Seed="2">
    <!-- The big one. -->
    <site name="cern">
        <actor name="ce" type="ComputeElement" workers="4" speed="1000 MIPS"/>
    </site>

    <site name="ral"><vo>uk</vo></site>
    <network>
        <link between="cern,ral" bandwidth="1 Gb/s"/>  <!-- the main line -->
    </network>
</scenario>
<!-- The end. -->
"""


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path)


FORMS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(("name", "text"), [("a.yaml", YAML), ("a.xml", XML)])
def test_only_the_edited_value_changes_and_the_mode_stays(workspace, write, form, name, text):
    file = write(name, form(text))
    file.chmod(0o640)
    draft = Draft(workspace, name)
    draft.save(name)
    assert file.read_bytes() == form(text)
    draft.set(("network", "links", 0, "bandwidth"), ABSENT, typing=True)
    draft.set(("network", "links", 0, "bandwidth"), "2 Gb/s", typing=True)
    draft.save(name)
    # The alias stood for the old value, which the second link keeps.
    assert file.read_bytes() == form(text.replace("1 Gb/s", "2 Gb/s").replace("*wide", "1 Gb/s"))
    assert file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("key", "value", "old", "new"),
    [
        (("name",), "yours", "'mine'", "yours"),
        (("description",), "One.", "|\n    Two lines\n    of text.", "One."),
        (("sites", "lyon", "actors", "ce", "workers"), 3, "workers: 2", "workers: 3"),
        (("sites", "lyon", "actors", "ce", "speed"), "1 MIPS", "workers: 2", f"workers: 2\n{' ' * 16}speed: 1 MIPS"),
        (("sites", "spare", "vo"), "uk", "spare:", "spare: {vo: uk}"),
        (("sites", "new"), {}, "spare:", "spare:\n    new: {}"),
        (("sites", "ral"), ABSENT, "    ral:\n        actors: {ce: *farm}\n", ""),
        (("network", "links", 1), ABSENT, "    - {between: [ral, lyon], bandwidth: *wide}\n", ""),
        (("network", "links", 2, "latency"), "1 ms", "5 Mb/s}", "5 Mb/s, latency: 1 ms}"),
        (("network", "links", 0, "between", 1), "a, b", "[cern, ral]", "[cern, 'a, b']"),
    ],
)
def test_an_edit_changes_its_own_stretch_of_the_text(workspace, write, key, value, old, new):
    write("a.yaml", YAML)
    draft = Draft(workspace, "a.yaml")
    draft.set(key, value)
    assert draft.text() == YAML.replace(old, new)


def keys_in(value, key=()):
    for step, item in children(value):
        yield (*key, step)
        yield from keys_in(item, (*key, step))


def edited(document, draw):
    key = draw.choice(list(keys_in(document)))
    value = draw.choice([5, "a: b", "two\nlines", "007", True, ["x", "y"], {"k": {"deep": [1, {"z": 2}]}}, {}])
    old, name = value_at(document, key), f"n{draw.randrange(10**6)}"
    return draw.choice(
        [
            with_value(document, key, value),
            with_value(document, key, ABSENT),
            with_entries(document, key, [(name, old)]),
            with_entries(document, key, [(key[-1], old), (name, value)]),
            with_entries(document, key, [(name, value), (key[-1], old)]),
        ]
    )


@pytest.mark.parametrize("name", ["own.yaml", "own.xml", "eu-datagrid", "heft-paper"])
def test_any_edits_fit_into_the_text_and_keep_the_comments_at_its_top_level(write, name):
    """`amended` reads its result back, and gives None unless that says what was asked."""
    own = {"own.yaml": YAML, "own.xml": XML}
    source = ScenarioText.read(write(name, own[name]) if name in own else topologies.examples()[name])
    draw = random.Random(1)
    for _ in range(40):
        document = edited(edited(source.document, draw), draw)
        amended = source.amended(document)
        assert amended is not None, document
        assert all(comment in amended.text for comment in re.findall(r"(?m)^(?:#|<!--).*", source.text))


def test_a_save_never_undoes_another_programs_changes_unasked(workspace, write):
    file = write("mine.yaml", YAML)
    draft = Draft(workspace, "mine.yaml")
    file.write_text(YAML + "\n# added in an editor")
    assert draft.loss_in_saving("mine.yaml").question == "mine.yaml has changed"
    with pytest.raises(OutputError, match="Another program"):
        draft.save("mine.yaml")
    assert "added in an editor" in file.read_text()
    draft.save("copy.yaml")
    assert draft.loss_in_saving("mine.yaml").question == "Replace mine.yaml?"
    assert draft.loss_in_saving("copy.yaml") is None


def test_a_saved_example_takes_its_files_along_and_replaces_none(workspace, write):
    example, mine = topologies.examples()["fifth-model"], write("model.yaml", "# mine")
    assert Draft(workspace, "example:fifth-model").save("free/a.yaml") == ["free/model.yaml"]
    assert (workspace.root / "free/a.yaml").read_bytes() == example.read_bytes()
    assert Draft(workspace, "example:fifth-model").save("b.yaml") == ["model-2.yaml"]
    assert (mine.read_text(), str(example.parent) in (workspace.root / "b.yaml").read_text()) == ("# mine", False)
    few = {"workload.jobs.job.count": 20}
    assert len({gridstage.run(each, overrides=few).summary["digest"] for each in (example, "b.yaml")}) == 1


def test_undo_and_redo_reach_across_a_save_in_another_folder(workspace, write):
    write("old/a.yaml", "workload: {table: jobs.csv}")
    draft = Draft(workspace, "old/a.yaml")
    draft.set(("seed",), 2)
    draft.save("new/a.yaml")
    draft.undo()
    assert draft.document == {"workload": {"table": "../old/jobs.csv"}}
    draft.redo()
    assert (draft.get(("seed",)), draft.is_edited, draft.can_redo) == (2, False, False)


def test_undo_brings_back_the_comments_and_anchors_that_a_save_dropped(tmp_path):
    file = tmp_path / "grid.yaml"
    file.write_bytes(YAML.encode())
    draft = Draft(Workspace(tmp_path), file.name)
    draft.set(("sites", "cern"), ABSENT)
    draft.save(file.name)
    without = file.read_bytes()
    for travel, content in ((draft.undo, YAML.encode()), (draft.redo, without)):
        travel()
        assert not draft.has_changed_on_disk
        draft.save(file.name)
        assert file.read_bytes() == content


def test_a_scenario_whose_file_is_gone_counts_as_unsaved(tmp_path):
    file = tmp_path / "grid.yaml"
    file.write_bytes(YAML.encode())
    draft = Draft(Workspace(tmp_path), file.name)
    file.unlink()
    assert draft.is_edited
    draft.save(file.name)
    assert (file.read_bytes(), draft.is_edited) == (YAML.encode(), False)
