"""Each way in which the GUI could lose or change a user's work, tried in real Chromium on one server."""

import pytest
from gui_user import using

import topologies

NOTES = """\
# My grid.   Keep these notes.

sites:
  lab:     # the only one
    actors:
      ce: &farm {type: ComputeElement, workers: 2,
                 speed: 1000 MIPS}
      more: *farm

workload:
  jobs:
    first: {runtime: 1 s}
    second: {runtime: 2 s}
    third: {runtime: 3 s, memory: {distribution: uniform, min: 1 GB, max: 3 GB}}
seed:   4   # lucky
"""
GRAPH = """graph [ node [ id 0 label "Bern" ] node [ id 1 label "Oslo" ] node [ id 2 label "Rome" ]
edge [ source 0 target 1 ] edge [ source 1 target 2 ] ]"""
ON_A_GRAPH = """\
sites:
  Rome: {actors: {se: {type: StorageElement, capacity: 1 TB}}}
  far: {actors: {ce: {type: ComputeElement, speed: {distribution: exponential, mean: 9 MIPS}}}}
network: {file: net.gml, default_bandwidth: 1 Gb/s, attach: {bandwidth: 1 Gb/s}}
files:
  data: {size: 1 GB, at: Rome}
"""


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    with using(tmp_path_factory.mktemp("losses"), "example:heft-paper") as one:
        yield one


@pytest.fixture
def opened(user, request):
    def open_(text, tab):
        file = user.folder / f"{request.node.name[5:30]}.yaml"
        file.write_bytes(text.encode())
        user.open(file.name)
        user.tab(tab)
        return file

    return open_


def test_a_save_changes_one_value_and_keeps_comments_anchors_and_mode(user, opened):
    text = "\ufeff" + NOTES.replace("\n", "\r\n")
    file = opened(text, "General")
    file.chmod(0o600)
    user.press("Save")
    user.sees(f"Saved {file.name}")
    assert file.read_bytes() == text.encode()
    user.type("seed", "5")
    user.expect(user.page.locator(".file")).to_contain_text("unsaved")
    user.page.keyboard.press("Control+s")
    user.expect(user.page.locator(".file")).to_have_text(file.name)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (text.replace("4   #", "5   #").encode(), 0o600)


def test_edits_made_in_a_text_editor_are_not_overwritten(user, opened):
    file = opened(NOTES, "General")
    user.type("seed", "5")
    file.write_text(NOTES + "description: from the editor\n")
    user.sees("Another program has changed this file")
    user.press("Save")
    user.sees(f"{file.name} has changed")
    user.press("Cancel")
    assert file.read_text().endswith("from the editor\n")
    user.press("Read it again")
    user.press("Discard")
    user.holds("description", "from the editor")


def test_a_rename_keeps_the_grid_and_a_delete_lists_what_depends_on_it(user, opened):
    (user.folder / "net.gml").write_text(GRAPH)
    file = opened(ON_A_GRAPH, "Grid")
    user.node("Rome").click()
    user.sees("Site Rome")
    user.press("Rename")
    user.answer("lab", "Rename")
    user.sees("Site lab")
    user.save()
    grid = topologies.load(file).grid
    assert {link.ends for link in grid.topology.links} == {("Bern", "Oslo"), ("Oslo", "lab"), ("far", "Bern")}
    assert grid.masters == {"data": ("lab.se",)}

    user.node("far").click()
    user.sees("Site far")
    user.page.keyboard.press("F2")
    user.answer("near", "Rename")
    user.sees("these will change: the hardware of sites")
    user.press("Cancel", user.page.get_by_role("dialog").filter(has_text="will change"))
    user.node("lab").click()
    user.sees("Site lab")
    user.press("Delete")
    user.sees("File data would go too")
    user.press("Delete these too")
    user.save()
    assert topologies.load(file).counts()["files"] == 0


def test_a_double_click_deletes_one_entry_and_a_plain_value_keeps_the_number(user, opened):
    file = opened(NOTES, "Jobs")
    page, entry = user.page, user.page.locator('[data-entry="workload.jobs.first"]')
    entry.get_by_role("button", name="Delete workload.jobs.first", exact=True).hover()
    for clicks in (1, 2):  # The second click lands on the next entry's button, which has moved up.
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        user.expect(entry).to_have_count(0)
    page.get_by_text("third", exact=True).click()
    user.press("Use a plain value: workload.jobs.third.memory")
    user.holds("workload.jobs.third.memory", "2 GB")
    user.save()
    assert [(job.name, job.memory) for job in topologies.load(file).workload.jobs] == [("second", 0), ("third", 2e9)]


def test_typing_goes_on_through_a_passing_error(user, opened):
    opened(NOTES + "services: lab\nmodel: dgridsim-1\n", "General")
    user.type("services", "l")
    user.expect(user.field("services")).to_contain_text("there is no site 'l'")
    user.page.keyboard.type("a")
    user.expect(user.field("services")).to_contain_text("there is no site 'la'")
    user.page.keyboard.type("b")
    user.verdict("Valid")
    user.expect(user.field("services").locator("input")).to_be_focused()


def test_a_finished_runs_results_are_kept_and_saved_under_their_own_name(user, opened):
    file = opened(NOTES, "Execute")
    controls = user.page.locator(".controls")
    user.page.keyboard.press("Control+Enter")
    user.reads("state", "Done")
    user.press("Step")
    user.sees("Its results have not been saved")
    user.press("Cancel", user.dialog)
    user.open("heft-paper")
    user.press("Step")
    user.press("Save them first")
    user.expect(user.dialog.get_by_role("textbox")).to_have_value(f"{file.stem}-results")
    user.press("Save", user.dialog)
    user.reads("state", "Paused")
    assert topologies.load(user.folder / f"{file.stem}-results/scenario.yaml").name == file.stem
    user.press("Cancel", controls)


def test_a_saved_example_does_not_point_into_the_installation(user):
    user.open("fifth-model")
    user.press("Save")
    user.answer("mine/fifth.yaml", "Save")
    user.sees("mine/model.yaml beside it")
    assert (user.folder / "mine/fifth.yaml").read_bytes() == topologies.examples()["fifth-model"].read_bytes()


def test_a_missing_file_is_no_error_once_it_has_come_and_can_be_picked(user, opened):
    opened(NOTES.replace("workload:", "workload:\n  table: late.csv"), "Jobs")
    user.expect(user.field("workload.table")).to_contain_text("cannot read")
    for name, rows in (("late.csv", "a,1\n"), ("other.csv", "a,1\nb,1\n")):
        (user.folder / name).write_text("name,runtime\n" + rows)
    user.verdict("Valid")
    user.reads("jobs", "4")
    user.press("Choose Table of jobs from a list")
    user.page.locator(".picker").get_by_text("other.csv").click()
    user.reads("jobs", "5")


def test_a_duplicate_asks_before_it_moves_other_sites(user, opened):
    opened("sites: {a: {}, b: {}}\nnetwork: {routers: [r1, r2], attach: {bandwidth: 1 Gb/s}}", "Grid")
    user.node("a").click()
    user.sees("Site a")
    user.press("Duplicate")
    user.sees("would link sites anew: b to r1")
    user.press("Duplicate", user.dialog)
    user.sees("Site a-copy")


def test_a_deleted_entry_does_not_hand_its_comment_to_an_edited_neighbour(user, opened):
    failures = "failures:\n  - {target: lab, at: 5 s}  # power\n  - {target: lab, at: 9 s}  # cooling\n"
    file = opened(NOTES + failures, "Failures")
    user.page.locator('[data-entry="failures.1"]').get_by_text("2", exact=True).click()
    user.type("failures.1.at", "10 s")
    user.press("Delete failures.0")
    user.expect(user.page.locator('[data-entry="failures.1"]')).to_have_count(0)
    user.save()
    assert file.read_text() == NOTES + "failures:\n  - {target: lab, at: 10 s}  # cooling\n"


def test_an_included_site_keeps_its_name_and_what_depends_on_it(user, opened):
    (user.folder / "base.yaml").write_text(NOTES)
    failures = "failures: [{target: lab, at: 5 s}]\n"
    file = opened("include: base.yaml\nsites: {lab: {vo: cms}}\n" + failures, "Grid")
    user.node("lab").click()
    user.sees("Site lab")
    user.page.keyboard.press("F2")
    user.sees("lab comes from an included file")
    user.page.keyboard.press("Delete")
    user.sees("An included file defines it, so it stays")
    user.press("Delete", user.dialog)
    user.save()
    assert "cms" not in file.read_text()
    assert file.read_text().endswith(failures)
