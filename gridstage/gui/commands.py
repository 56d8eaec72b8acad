"""Defines the edits that take more than one field, such as adding a site or renaming a file."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from nicegui import ui

from actors.plugin.settings import as_list
from gridstage.gui.canvas import Arrangement, Selection
from gridstage.gui.dialogs import ask, decide, telling_refusals
from gridstage.gui.editing import canvas_edits
from gridstage.gui.editing.consequences import errors_left, others_moved, side_effects
from gridstage.gui.editing.keys import ABSENT, Document, KeyPath, is_within, mapping_at, with_value
from gridstage.gui.editing.names import DefinedNames
from gridstage.gui.editing.renaming import ROUTERS, removal, renamed
from gridstage.gui.session import Session

Arguments = ParamSpec("Arguments")

_POSITIONS = ("positions",)
_MOST_LISTED = 12
_RENAMING = "All that names it is changed too. Policies that choose at random may then choose differently."


def _command(
    method: Callable[Concatenate[Commands, Arguments], Awaitable[None]],
) -> Callable[Concatenate[Commands, Arguments], Coroutine[Any, Any, None]]:
    """Wrap a command so that it waits for the draft's check, and shows any refusal to the user.

    It runs at the top of the page, since the form that called it may be rebuilt meanwhile.
    """

    @wraps(method)
    async def run(self: Commands, /, *arguments: Arguments.args, **more: Arguments.kwargs) -> None:
        with self.top, telling_refusals():
            await self.session.settle()
            await method(self, *arguments, **more)

    return run


class Commands:
    """Each command asks the user what it must, changes the draft in one step of Undo, and tells the page."""

    def __init__(self, session: Session, changed: Callable[[bool], None]) -> None:
        """Remember `changed`, which is called after each edit with whether the forms must be built again."""
        self.session = session
        self.changed = changed
        self.top = ui.context.client.content
        """This is the page's outermost element, which outlives every form."""

    @property
    def _document(self) -> Document:
        return self.session.draft.document

    @property
    def _names(self) -> DefinedNames:
        return self.session.check.names

    def positions(self) -> Document:
        """Return the positions on the canvas that the draft itself has saved."""
        return mapping_at(self._document, _POSITIONS)

    def move(self, positions: dict[str, list[int]]) -> None:
        """Save these positions of nodes in the draft."""
        self.session.draft.set(_POSITIONS, self.positions() | positions)
        self.changed(False)

    def open_site(self, name: str | None) -> None:
        """Show a site's actors on the canvas or, without a name, the grid again."""
        session = self.session
        node = session.check.sketch.nodes.get(name or session.opened_site or "")
        if name is None or (node is not None and node.kind == "site"):
            session.opened_site, session.selected = name, Selection("site", node.name, node.key) if node else None
            self.changed(True)

    @_command
    async def arrange(self, shown: list[str]) -> None:
        """Forget the positions of the nodes in view, so that they are laid out afresh."""
        kept = {name: at for name, at in self.positions().items() if name not in shown}
        if self.positions():
            await self._apply(self._document, with_value(self._document, _POSITIONS, kept or ABSENT))
        self.session.arrangement = Arrangement()

    @_command
    async def add_node(self, kind: str, at: list[int], others: dict[str, list[int]]) -> None:
        """Add a `site` or a `router` at a position, and save the positions of the `others` with it."""
        document, name = (canvas_edits.with_site if kind == "site" else canvas_edits.with_router)(
            self._document, self._names
        )
        document = with_value(document, _POSITIONS, self.positions() | others | {name: at})
        chosen = Selection("site", name, ("sites", name)) if kind == "site" else Selection("router", name, ROUTERS)
        await self._apply(self._document, document, chosen)

    @_command
    async def add_link(self, one: str, other: str) -> None:
        document, key = canvas_edits.with_link(self._document, self._names, one, other)
        await self._apply(self._document, document, Selection("link", f"{one}-{other}", key))

    @_command
    async def add_actor(self, part: KeyPath, name: str, keys: dict[str, Any], site: str | None = None) -> None:
        """Add an actor with these keys to the site, composite or group at `part`.

        A number is added to its name if that is taken. With a `site`, the new actor is also selected on that site's
        canvas.
        """
        taken = {*self._names.actors(part), *mapping_at(self._document, (*part, "actors"))}
        key = (*part, "actors", name := canvas_edits.free_name(name, taken) if name in taken else name)
        self.session.unfolded[key] = True
        chosen = Selection("actor", f"{site}.{name}", key) if site else None
        await self._apply(self._document, with_value(self._document, key, keys), chosen)

    @_command
    async def put_site_at(self, node: str) -> None:
        """Add a site with the name of an imported graph's node, which puts it at that node."""
        document, name = canvas_edits.with_site(self._document, self._names)
        document = with_value(self._document, ("sites", node), document["sites"][name])
        await self._apply(self._document, document, Selection("site", node, ("sites", node)))

    @_command
    async def define_router(self, name: str) -> None:
        """Add a router with a name that a link uses but nothing defines."""
        document, _ = canvas_edits.with_router(self._document, self._names, name)
        await self._apply(self._document, document, Selection("router", name, ROUTERS))

    @_command
    async def duplicate(self, key: KeyPath) -> None:
        """Copy an entry. The user is asked first if the copy of a site would change other sites."""
        before = self._document
        document, copy = canvas_edits.duplicated(before, self._names, key)
        if key[:-1] == ("sites",):
            moves = others_moved(self.session.check, await self.session.check_in_thread(document))
            if moves and await decide("That changes other sites too", moves, "Duplicate") is None:
                return
        self.session.unfolded[copy] = True
        await self._apply(before, document)
        self._follow(key, copy)

    @_command
    async def separate_links(self, key: KeyPath) -> None:
        """Replace the generator or the link to a group at `key` with a listed link for each that it makes."""
        before = self._document
        if await self._confirm_side_effects(
            document := canvas_edits.as_separate_links(before, self._names, key), "Separate"
        ):
            self.session.selected = None
            await self._apply(before, document)

    @_command
    async def split_off(self, site: str) -> None:
        """Give one copy of a counted site an entry of its own."""
        before, valid = self._document, self.session.last_valid
        document = canvas_edits.split_off(before, self._names, site, dict(valid.grid.parents) if valid else {})
        if await self._confirm_side_effects(document, "Split"):
            await self._apply(before, document, Selection("site", site, ("sites", site)))

    @_command
    async def rename(self, key: KeyPath) -> None:
        """Ask for an entry's new name, and change it wherever it is used."""

        def attempt(name: str) -> tuple[str, Document]:
            return name, renamed(before, names, key, name, lambda each: self.session.check_of(each).sketch)

        before, names = self._document, self._names
        if await self._is_included(key):
            raise ValueError(f"{key[-1]} comes from an included file; copy that into this one first, under General")
        answer = await ask(f"Rename {key[-1]}", "Name", str(key[-1]), "Rename", attempt, _RENAMING)
        if answer is None or answer[1] is before or not await self._confirm_side_effects(answer[1], "Rename"):
            return
        new = (*key[:-1], " ".join(answer[0].split()))
        self.session.unfolded[new] = self.session.unfolded.get(key, False)
        await self._apply(before, answer[1])
        self._follow(key, new)

    @_command
    async def remove(self, key: KeyPath) -> None:
        """Delete an entry. If anything else names it or would change, the user is asked first."""
        before, where = self._document, self._called
        if await self._is_included(key):
            stays = "An included file defines it, so it stays. Only what this file says of it goes."
            if await decide(f"Delete the changes to {key[-1]}?", [stays], "Delete"):
                await self._apply(before, with_value(before, key, ABSENT), removes=True)
            return
        plan = removal(before, self._names, key)
        lines = [f"{where(each)} would go too." for each in plan.removed]
        lines += [f"{where(each)} would no longer name it." for each in plan.shortened]
        verbs = ("Delete only this", "Delete these too") if lines else ("Delete",)
        if len(lines) > _MOST_LISTED:
            lines[_MOST_LISTED:] = [f"There are {len(lines) - _MOST_LISTED:,} more."]
        if len(copies := self._names.sketch.groups.get(str(key[-1]), ())) > 1 and key[:-1] == ("sites",):
            lines.insert(0, f"All its {len(copies):,} sites would go. To delete one, split it off first.")
        now, after = self.session.check, await self.session.check_in_thread(plan.together)
        lines += others_moved(now, after) + errors_left(now, after)
        title = f"Delete {key[-1] if isinstance(key[-1], str) else where(key)}?"
        answer = await decide(title, lines, *verbs) if lines else "Delete"
        if answer is None:
            return
        chosen = self.session.selected
        # A link is known by its position in the list, which any removal may shift.
        if chosen and (chosen.kind == "link" or is_within(chosen.key, key)):
            self.session.selected = None
        await self._apply(before, plan.alone if answer == "Delete only this" else plan.together, removes=True)

    async def _is_included(self, key: KeyPath) -> bool:
        """Say whether an included file defines the entry, so that it would exist without the draft's own keys."""
        if "include" not in self._document or isinstance(key[-1], int) or key[:-1] == ROUTERS:
            return False
        without = await self.session.check_in_thread(with_value(self._document, key, ABSENT))
        return key[-1] in mapping_at(without.names.whole, key[:-1])

    def _called(self, key: KeyPath) -> str:
        """Name an entry for the user: a listed link by its ends, and anything else by the path to it."""
        ends = as_list(mapping_at(self._document, key).get("between"))
        return f"The link between {' and '.join(map(str, ends))}" if ends else self.session.check.where(key)

    async def _confirm_side_effects(self, document: Document, verb: str) -> bool:
        """Say whether to go on with a change. The user is asked only if it has side effects."""
        before = self.session.check
        effects = side_effects(before, await self.session.check_in_thread(document))
        return not effects or await decide("That changes more than names", effects, verb) is not None

    async def _apply(
        self, before: Document, document: Document, chosen: Selection | None = None, *, removes: bool = False
    ) -> None:
        """Make `document` the draft, select `chosen`, and have the forms built again.

        Raises `ValueError` if the draft is no longer `before`, since another window has changed it meanwhile.
        """
        session = self.session
        if self._document is not before:
            raise ValueError("The scenario was changed in another window meanwhile, so this was not done.")
        if removes:
            session.draft.shorten(document)
        else:
            session.draft.set((), document)
        if chosen is not None:
            session.selected, session.tab = chosen, "Grid"
        await session.settle()
        self.changed(True)

    def _follow(self, old: KeyPath, new: KeyPath) -> None:
        """Keep the selection on a thing that has a new key, or move it to the thing's copy."""
        session, chosen = self.session, self.session.selected
        if chosen is None or (chosen.key != old and (*ROUTERS, chosen.name) != old):
            return
        head, _, tail = chosen.name.rpartition(str(old[-1]))
        name = chosen.name if chosen.kind == "link" else f"{head}{new[-1]}{tail}"
        node = session.check.sketch.nodes.get(name)
        session.selected = Selection(chosen.kind, name, node.key if node and chosen.kind == "router" else new)
        if chosen.kind == "site" and session.opened_site:
            session.opened_site = name
        self.changed(True)
