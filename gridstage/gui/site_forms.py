"""Makes the forms for sites, for composites and for the actors in them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from nicegui import ui

from actors.failures.element import Element
from actors.plugin.distributions import Distribution
from actors.plugin.registry import ACTOR, REGISTRY, settings_of
from actors.plugin.settings import fold
from gridstage.gui.dialogs import button, small_button
from gridstage.gui.editing.canvas_edits import STARTING_SETTINGS
from gridstage.gui.editing.declared import Setting, declared, lookup, summary_of
from gridstage.gui.editing.keys import ABSENT, KeyPath, mapping_at, value_at
from gridstage.gui.forms import COPIES, Form, gist_of, inheriting
from topologies.documents.tree import dotted, text_of
from topologies.schema.sites import SiteKeys


class SiteForm(Form):
    """This form edits sites, composites and actors, which can inherit from composites and from included files."""

    def sites(self) -> None:
        self._named("sites", "site", self.site)

    def composites(self) -> None:
        self._named("composites", "composite", self._composite)

    def _named(self, section: str, noun: str, build: Callable[[KeyPath], None]) -> None:
        if self.has_shape((section,), dict):
            self.entries((section,), build, self._inherited((section,)))
            button(f"Add {noun}", lambda: self.add((section,), noun, {}, ""), "add").props("dense")

    def site(self, key: KeyPath) -> None:
        if self.has_shape(key, dict):
            self._group(key, self._inherited(key), *declared(SiteKeys))

    def _composite(self, key: KeyPath) -> None:
        if not self.has_shape(key, dict):
            return
        self.fields(key, [], skip=("parameters", "actors"))
        parameters = (*key, "parameters")
        with self.box(
            parameters,
            about="Defaults for $name in its actors' settings; null for none. Empty one to remove it.",
        ):
            if self.has_shape(parameters, dict):
                with ui.element().classes("fields"):
                    for name in mapping_at(self.draft.get(parameters)):
                        self.field((*parameters, name), Setting(name, shapes=(Distribution,)))
                button("Add parameter", lambda: self.add(parameters, "parameter", None, ""), "add").props("dense")
        self._actors((*key, "actors"), mapping_at(self._inherited((*key, "actors"))))

    def _group(self, key: KeyPath, base: Any, *more: Setting) -> None:
        """Add the form for a site, or for a group of actors inside one. `base` holds what it inherits."""
        composites = _overlaid(self._inherited(("composites",)), self.draft.get(("composites",)))
        use = Setting("use", "choice", "A composite to copy.", choices=tuple(composites))
        self.fields(key, [use, COPIES.drawn(), *more], base, skip=("with", "actors"))
        whole = _overlaid(base, self.draft.get(key))
        composite = mapping_at(composites.get(text_of(whole.get("use"))))
        parameters, arguments = mapping_at(composite.get("parameters")), (*key, "with")
        if parameters or self.draft.get(arguments) not in (ABSENT, {}):
            with self.box(arguments, about="Values for the composite's parameters."):
                if self.has_shape(arguments, dict):
                    settings = [
                        Setting(name, required=value is None, default=ABSENT if value is None else value)
                        for name, value in parameters.items()
                    ]
                    drawn = [replace(each, shapes=(Distribution,)) for each in settings]
                    self.fields(arguments, drawn, lookup(base, "with"), unfolded=True)
        self._actors((*key, "actors"), _overlaid(composite.get("actors"), lookup(base, "actors")))

    def inherited_actors(self, site: KeyPath) -> dict[str, Any]:
        """Return the actors that a site has from its composite and from included files."""
        names = self.session.check.names
        composite = names.composites.get(text_of(value_at(names.whole, (*site, "use"))))
        return _overlaid(lookup(composite, "actors"), self._inherited((*site, "actors")))

    def _actors(self, key: KeyPath, inherited: dict[str, Any]) -> None:
        with self.box(key):
            if not self.has_shape(key, dict):
                return
            for name, entry in inherited.items():
                if self.draft.get((*key, name)) is ABSENT:
                    self._inherited_actor((*key, name), entry)
            self.entries(key, lambda inner: self.actor(inner, inherited.get(str(inner[-1]))))
            actor_menu(partial(self.commands.add_actor, key[:-1]))

    def _inherited_actor(self, key: KeyPath, entry: Any) -> None:
        """Add a line for an actor that is only inherited, with buttons to amend it or leave it out."""

        def amend() -> None:
            self.session.unfolded[key] = True
            self.restructure(key, {})

        with ui.row().classes("heading inherited"):
            ui.label(str(key[-1])).classes("name")
            ui.label(f"Inherited: {gist_of(entry)}").classes("note gist grow")
            small_button("Amend", f"Amend {dotted(key)}", amend)
            small_button("Leave out", f"Leave out {dotted(key)}", lambda: self.restructure(key, None))

    def actor(self, key: KeyPath, base: Any) -> None:
        """Add the form for one actor, or for a group of them. `base` holds what it inherits."""
        own = self.draft.get(key)
        if own is None and base is not None:
            ui.label("Left out here. Remove this entry to inherit it again.").classes("note")
            return
        if not self.has_shape(key, dict):
            return
        whole = _overlaid(base, own)
        if "type" not in whole and whole.keys() & {"use", "actors"}:
            self._group(key, base)
            return
        choice = Setting("type", "choice", required=True, choices=tuple(REGISTRY.of_kind(ACTOR)))
        settings: list[Setting] = []
        with suppress(ValueError):  # validation names it; its settings are shown as they were written
            actor_type = REGISTRY.find(ACTOR, text_of(whole.get("type")))
            ui.label(summary_of(actor_type)).classes("note")
            # What an actor is comes before whom it talks to.
            settings = sorted(declared(settings_of(actor_type)), key=lambda setting: setting.kind == "text")
        if fold(lookup(base, "type")) != fold(whole.get("type")):
            base = None
        copies = [COPIES] * all(setting.key != "count" for setting in settings)
        self.fields(key, [inheriting(choice, base), *settings, *copies], base, drawn=True)

    def _inherited(self, key: KeyPath) -> Any:
        return value_at(self.session.check.inherited, key)


def actor_menu(add: Callable[[str, dict[str, Any]], object]) -> None:
    """Make a button that offers every type of actor. `add` is given a name for the new one, and its keys."""

    def fill() -> None:
        with menu.clear():
            for name, actor_type in sorted(REGISTRY.of_kind(ACTOR).items(), key=lambda item: _rank(item[1])):
                keys = {"type": name, **STARTING_SETTINGS.get(name, {})}
                with ui.menu_item(on_click=partial(add, _short_name(name), keys)), ui.item_section():
                    ui.item_label(name)
                    ui.item_label(summary_of(actor_type)).props("caption")
            ui.menu_item("A group of actors, or a composite", partial(add, "group", {"actors": {}}))

    with button("Add actor", None, "add").props("dense"):
        menu = ui.menu().classes("types").on("before-show", fill)


def _overlaid(base: Any, over: Any) -> dict[str, Any]:
    """Merge two mappings at every depth, with the values of `over` on top. Anything else counts as empty."""
    below, above = mapping_at(base), mapping_at(over)
    both = {name: _overlaid(below.get(name), value) for name, value in above.items() if isinstance(value, dict)}
    return below | above | both


def _rank(actor_type: type) -> int:
    """Order the menu of actor types: elements first, then plug-ins, then the services that a model adds anyway."""
    return 0 if issubclass(actor_type, Element) else 1 + actor_type.__module__.startswith("actors.")


def _short_name(type_name: str) -> str:
    """Suggest a name for an actor of a type, such as `ce` for `ComputeElement`."""
    capitals = re.findall("[A-Z]", type_name)
    return ("".join(capitals) if len(capitals) > 1 else type_name).lower()
