"""Makes the form for whatever is selected on the canvas."""

from collections.abc import Callable
from functools import partial

from nicegui import ui

from actors.plugin.registry import ACTOR, REGISTRY
from actors.plugin.settings import as_list
from gridstage.gui.canvas import Selection
from gridstage.gui.dialogs import button, once
from gridstage.gui.editing.canvas_edits import LINKS
from gridstage.gui.editing.declared import declared, summary_of
from gridstage.gui.editing.keys import ABSENT, KeyPath, value_at
from gridstage.gui.editing.renaming import ROUTERS
from gridstage.gui.forms import inheriting
from gridstage.gui.site_forms import SiteForm
from topologies.documents.tree import text_of
from topologies.schema.network import LinkSpec, NetworkSpec

_FIRST_STEPS = (
    "Add site and Add router put one where you click. Draw link joins two of them.",
    "Click a site, a router or a link to edit it here. Double-click a site to see and add its actors.",
    "Data and Jobs say what the grid has to do, and Execute runs it.",
)
_KEYS = {
    "Ctrl+Z, Ctrl+Y": "Undo, redo",
    "Ctrl+S, Ctrl+Shift+S": "Save, save as",
    "Ctrl+O": "Open",
    "Ctrl+Enter": "Run",
    "Ctrl+D, F2, Delete": "Duplicate, rename or delete what is selected",
    "Esc": "Put the tool down, or leave a site",
}


def entry_of(chosen: Selection | None) -> KeyPath | None:
    """Return the entry that renaming, duplicating or deleting the selection would act on."""
    if chosen is None or chosen.kind in ("missing", "hop"):
        return None
    if chosen.kind == "router":
        return (*ROUTERS, chosen.name)
    return chosen.key if chosen.kind != "link" or chosen.key[:2] == LINKS else None


class Inspector(SiteForm):
    """The inspector shows the settings of the selected site, router, link or actor, and what can be done to it."""

    def inspect(self) -> None:
        """Add the form for the selection or, if nothing is selected, the first steps for a new user."""
        chosen, nodes = self.session.selected, self.session.check.sketch.nodes
        if chosen is None or (chosen.kind not in ("link", "actor") and chosen.name not in nodes):
            return self._first_steps()
        builders = {"site": self._of_site, "link": self._of_link, "actor": self._of_actor}
        with ui.element("section").classes("card stack"):
            return builders.get(chosen.kind, self._of_router)(chosen)

    def _first_steps(self) -> None:
        with self.card("Draw the grid"):
            for step in _FIRST_STEPS:
                ui.label(step)
        with self.card("Keys", "On a Mac, ⌘ stands for Ctrl."), ui.element().classes("keys"):
            for keys, meaning in _KEYS.items():
                ui.label(keys).classes("name")
                ui.label(meaning)

    def _heading(self, title: str, key: KeyPath, **actions: Callable[[], object] | None) -> None:
        """Add a title, and a button for each action that is not None. A keyword is its button's text."""
        ui.label(title).classes("title")
        with ui.row().classes("adders"):
            for text, action in actions.items():
                if action is not None:
                    once(button(text.replace("_", " "), None).props("dense outline", remove="flat"), action)
        if key:
            self.fault_line(key)

    def _own_actions(self, key: KeyPath) -> dict[str, Callable[[], object]]:
        """Return the actions Rename, Duplicate and Delete, as far as they apply to the entry.

        An entry that only an included file defines has none, since it can be renamed or deleted only there.
        """
        commands = self.commands
        if self.draft.get(key) is ABSENT:
            return {}
        named = {"Rename": partial(commands.rename, key)} if isinstance(key[-1], str) else {}
        return {**named, "Duplicate": partial(commands.duplicate, key), "Delete": partial(commands.remove, key)}

    def _of_site(self, chosen: Selection) -> None:
        key, commands = self.session.check.sketch.nodes[chosen.name].key, self.commands
        is_copy = key[1] != chosen.name
        self._heading(
            f"Site {chosen.name}",
            key,
            Open_site=None if self.session.opened_site else partial(commands.open_site, chosen.name),
            Split_off=partial(commands.split_off, chosen.name) if is_copy else None,
            **self._own_actions(key),
        )
        if is_copy:
            copies = len(self.session.check.sketch.groups[str(key[1])])
            about = f"It is one of {copies:,} copies of {key[1]}, and what you do here is done to them all."
            ui.label(f"{about} Split off gives it settings of its own.").classes("warning")
        self.site(key)

    def _of_router(self, chosen: Selection) -> None:
        key, commands = self.session.check.sketch.nodes[chosen.name].key, self.commands
        entry, maker = (*ROUTERS, chosen.name), key[-1]
        if chosen.kind == "missing":
            self._heading(chosen.name, (), Make_it_a_router=partial(commands.define_router, chosen.name))
            ui.label("A link names it, but there is no such site or router.").classes("fault")
            return
        if key == ROUTERS and chosen.name not in map(text_of, as_list(self.draft.get(ROUTERS))):
            key, maker = ("include",), "include"
        self._heading(
            f"Router {chosen.name}" if chosen.kind == "router" else chosen.name,
            (),
            Rename=partial(commands.rename, entry) if maker not in ("random", "platform", "include") else None,
            Delete=partial(commands.remove, entry) if key == ROUTERS else None,
            Put_a_site_here=partial(commands.put_site_at, chosen.name) if maker == "file" else None,
        )
        if key == ROUTERS:
            ui.label("A router has no settings. Its links have.").classes("note")
        else:
            self._maker(key)

    def _of_link(self, chosen: Selection) -> None:
        key, edges = chosen.key, [edge for edge in self.session.check.sketch.edges if edge.key == chosen.key]
        can_part = key[1:] in (("star",), ("attach",)) or (key[:2] == LINKS and len(edges) > 1)
        is_own = self.draft.get(key) is not ABSENT
        self._heading(
            f"Link {edges[0].name if len(edges) == 1 else chosen.name}",
            key if key[:2] == LINKS else (),
            Make_separate_links=partial(self.commands.separate_links, key) if can_part and is_own else None,
            **(self._own_actions(key) if key[:2] == LINKS else {}),
        )
        if len(edges) > 1:
            ui.label(f"It is one of {len(edges):,} links that have these settings in common.").classes("warning")
        if key[:2] != LINKS:
            self._maker(key)
        elif is_own and self.has_shape(key, dict):
            self.fields(key, declared(LinkSpec))

    def _maker(self, key: KeyPath) -> None:
        """Show the generator or the file that a link or a router comes from."""
        if key[0] != "network":
            ui.label(f"It is defined in {'an included' if key == ('include',) else 'the platform'} file.")
            return
        wanted = ("file", "default_bandwidth") if key[1] == "file" else key[1:2]
        settings = [each for each in declared(NetworkSpec) if each.key in wanted]
        base = value_at(self.session.check.inherited, ("network",))
        others = [each.key for each in declared(NetworkSpec)]
        self.fields(("network",), [inheriting(each, base) for each in settings], skip=others)

    def _of_actor(self, chosen: Selection) -> None:
        key, valid = chosen.key, self.session.last_valid
        if key:
            self._heading(f"Actor {chosen.name}", key, **self._own_actions(key))
            inherited = self.inherited_actors(key[:-2]).get(str(key[-1]))
            if inherited is not None:
                ui.label("Its values in italics are inherited. What you type changes them for this site.").classes(
                    "note"
                )
            self.actor(key, inherited)
            return
        actor = next((each for each in (valid.layout.actors if valid else ()) if each.address == chosen.name), None)
        node = self.session.check.sketch.nodes.get(self.session.opened_site or "")
        amend = None
        if actor and node and actor.site == node.name and "." not in (name := actor.address[len(node.name) + 1 :]):
            kind = next(kind for kind, each in REGISTRY.of_kind(ACTOR).items() if each is actor.type)
            amend = partial(self.commands.add_actor, node.key, name, {"type": kind}, node.name)
        self._heading(f"Actor {chosen.name}", (), Change_its_settings=amend)
        ui.label(f"{summary_of(actor.type)} The model adds it." if actor else "It carries every token and file.")
