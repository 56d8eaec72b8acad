"""A grid is drawn, saved and run with the mouse, in real Chromium."""

import pytest
from gui_user import using

import gridstage
import topologies


def test_a_grid_is_built_saved_and_run_with_the_mouse(tmp_path):
    with using(tmp_path) as user:
        page, expect = user.page, user.expect
        user.press("New scenario")
        expect(user.node("home")).to_contain_text("4 cores")
        user.place("Add site", 120, 120)
        expect(user.node("site1")).to_have_class("node empty faulty chosen")
        user.sees("no route leads from home to site1; draw a link")
        user.place("Add router", 450, 150)
        user.sees("Router router1")
        user.take("Draw link")
        user.drag(user.spot("site1"), user.spot("router1"))
        user.sees("Link site1-router1")
        for name in ("home", "router1"):
            page.mouse.click(*user.spot(name))
        user.verdict("Valid")
        user.take("Select")
        x, y = user.spot("home")
        user.drag((x, y), (x + 100, y + 150))
        page.locator('[data-edge="site1-router1"]').click()
        user.holds("network.links.0.bandwidth", "1 Gb/s")

        user.node("home").dblclick()
        expect(user.node("home.broker")).to_contain_text("ResourceBroker")
        user.press("Add actor", page.locator(".toolbar"))
        page.locator(".types").get_by_text("StorageElement", exact=True).click()
        expect(user.node("home.se")).to_contain_text("1 TB")
        user.press("Back to the grid")
        user.node("site1").click()
        user.sees("Site site1")
        user.press("Duplicate")
        expect(page.locator('[data-edge="site1-copy-router1"]')).to_be_attached()
        page.keyboard.press("Control+z")
        expect(user.node("site1-copy")).to_have_count(0)
        user.press("Redo")
        user.reads("sites", "3")

        user.tab("Data")
        user.press("Add file")
        user.answer("data", "Add")
        user.type("files.data.size", "2 GB")
        user.press("Choose Stored at from a list")
        page.get_by_role("checkbox", name="home", exact=True).click()
        page.keyboard.press("Escape")
        user.tab("Jobs")
        user.press("Choose Inputs from a list")
        page.get_by_role("checkbox", name="data").click()
        page.keyboard.press("Escape")
        user.press("YAML")
        expect(page.locator(".source")).to_contain_text("- {between: [home, router1], bandwidth: 1 Gb/s}")
        user.press("YAML")
        user.press("Save")
        user.press("Save", user.dialog)
        user.sees("Saved untitled.yaml")

        user.tab("Execute")
        user.press("Step")
        user.reads("state", "Paused")
        expect(user.node("home")).to_contain_text("0/4 cores")
        page.get_by_label("Tokens a step").click()
        page.get_by_role("option", name="10", exact=True).click()
        for delivered in range(10, 200, 10):  # until the first transfer, which has its whole way to itself
            user.press("Step")
            user.reads("tokens delivered", str(delivered))
            if "FlowsDue" in page.locator(".queue").inner_text():
                break
        expect(page.locator('[data-edge="home-router1"]')).to_have_text("100%")
        expect(user.node("home")).to_contain_text("4/4 cores")
        user.press("Resume")
        user.sees(gridstage.run(tmp_path / "untitled.yaml").summary["digest"])

    spec = topologies.load(tmp_path / "untitled.yaml").spec
    assert [link.between for link in spec.network.links] == [
        ["site1", "router1"],
        ["home", "router1"],
        ["site1-copy", "router1"],
    ]
    site, router, home = (spec.positions[name] for name in ("site1", "router1", "home"))
    assert [router[0] - site[0], router[1] - site[1]] == pytest.approx([330, 30], abs=2)
    assert home[1] - site[1] > 300  # It began in the middle of the canvas, and was dragged down.
