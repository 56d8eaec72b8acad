"""Makes the field for one setting, and shows faults at their fields."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from actors.plugin.settings import as_list, fold
from gridstage.gui.commands import Commands
from gridstage.gui.dialogs import icon_button
from gridstage.gui.editing.declared import Setting
from gridstage.gui.editing.keys import ABSENT, KeyPath
from gridstage.gui.editing.labels import label_of
from gridstage.gui.editing.references import is_reference, kinds_at, names_a_file
from topologies.documents.tree import dotted, text_of

_LONG_TEXT = 26
_MOST_OFFERED = 300
_ANY_KIND = ("site", "actor", "file", "dataset", "user")


class Fields:
    """This base of all forms makes single fields that edit the draft, and remembers where faults can be shown."""

    def __init__(self, commands: Commands) -> None:
        self.commands = commands
        self.session = commands.session
        self.draft = commands.session.draft
        self.changed = commands.changed
        self._marks: dict[KeyPath, Callable[[str | None], object]] = {}

    def restructure(self, key: KeyPath, value: Any) -> None:
        """Set a value that changes which fields are needed, and have the forms built again."""
        self.draft.set(key, value)
        self.changed(True)

    def text(self, key: KeyPath, setting: Setting, store: Callable[[Any], None] | None = None) -> ui.input:
        """Add a text field for the value at `key`. What is typed goes to `store` if given, or else to the draft."""

        def edit(text: str | None) -> None:
            (store or (lambda value: self.draft.set(key, value, typing=True)))(setting.read(text or ""))
            self.changed(False)

        text = setting.write(self.draft.get(key))
        default = "" if setting.default in ([], {}, None) else setting.write(setting.default)
        placeholder = f"default: {default}" if default else setting.example and f"e.g. {setting.example}"
        widget = ui.textarea if "\n" in text else ui.input
        field = widget(value=text, placeholder=placeholder, on_change=lambda event: edit(event.value))
        field.props("spellcheck=false autocomplete=off")
        if max(len(text), len(default)) > _LONG_TEXT:
            field.classes("wide")
        self._decorate(field, key, setting, setting.description)
        with field.add_slot("append"):
            if names_a_file(key):
                self._picker(field, key, setting, self._files)
            elif is_reference(setting) and not setting.is_keyed_by_names and fold(key[-1]) not in ("router", "routers"):
                self._picker(field, key, setting, lambda: self.session.check.names.of(kinds_at(key) or _ANY_KIND, key))
        return field

    def _picker(self, field: ui.input, key: KeyPath, setting: Setting, names: Callable[[], Sequence[str]]) -> None:
        """Offer what the field could name. The list is made when it is opened, so it is never out of date."""

        def chosen() -> list[str]:
            value = setting.read(field.value or "")
            return [] if value is ABSENT else list(map(text_of, as_list(value) if setting.kind == "list" else [value]))

        def toggle(name: str) -> None:
            others = [each for each in chosen() if each != name]
            value = name if setting.kind != "list" else (others if name in chosen() else [*others, name]) or ABSENT
            field.set_value(setting.write(value))

        def fill() -> None:
            found, marked = [each for each in names() if (search.value or "").casefold() in each.casefold()], chosen()
            with listed.clear():
                for name in found[:_MOST_OFFERED]:
                    if setting.kind == "list":
                        ui.checkbox(name, value=name in marked, on_change=partial(toggle, name)).props("dense")
                    else:
                        ui.menu_item(name, partial(toggle, name)).props("dense")
                if not found or len(found) > _MOST_OFFERED:
                    ui.label("Search to see the others." if found else "There is none.").classes("note")

        async def fill_once_checked() -> None:
            # The names come from the draft's check, which lags behind the latest edit.
            listed.clear()
            await self.session.settle()
            if not listed.is_deleted:
                fill()

        with icon_button("arrow_drop_down", f"Choose {label_of(key)} from a list"), ui.menu().classes("picker") as menu:
            search = ui.input(placeholder="Search", on_change=lambda: fill()).props("dense outlined")
            listed = ui.element().classes("choices")
        menu.on("before-show", fill_once_checked)

    def _files(self) -> list[str]:
        """Return the paths of the workspace's other files, relative to the draft's folder."""
        workspace = self.session.workspace
        found = (workspace.root / name for name in workspace.find(lambda path: path != self.draft.file))
        paths = (Path(os.path.relpath(path, self.draft.folder)).as_posix() for path in found)
        return sorted(paths, key=lambda path: path.count("/"))

    def choice(self, key: KeyPath, setting: Setting, value: Any, choose: Callable[[Any], None], hint: str = "") -> None:
        """Add a drop-down list that calls `choose` with the choice. A value outside the choices is shown too."""
        choices = {text_of(choice): choice for choice in setting.choices}
        if key[0] == "composites" and isinstance(parameters := self.draft.get((*key[:2], "parameters")), dict):
            choices |= {f"${name}": f"${name}" for name in parameters}
        current = "" if value is ABSENT else setting.write(value)
        if current and current not in choices:
            current = next((name for name in choices if fold(name) == fold(current)), current)
            choices.setdefault(current, value)
        unset = "(none)" if setting.default in (ABSENT, None) else f"default: {setting.write(setting.default)}"
        options = ({} if setting.required and current else {"": unset}) | {name: name for name in choices}
        field = ui.select(options, value=current, on_change=lambda event: choose(choices.get(event.value, ABSENT)))
        field.props("options-dense").classes("" if current else "unset")
        self._decorate(field, key, setting, hint or setting.description)

    def fault_line(self, key: KeyPath) -> None:
        """Add a line that shows what is wrong with the group of fields at `key` as a whole."""
        label = ui.label().classes("fault")
        label.props["data-fault"] = dotted(key)
        self._marks[key] = lambda message: label.set_text(message or "")

    def show_faults(self) -> None:
        """Show each fault at its own field or, if that is not in view, at the nearest group around it."""
        messages: dict[KeyPath, list[str]] = {}
        for fault in self.session.check.faults:
            key = fault.key
            depth = next((depth for depth in range(len(key), 0, -1) if key[:depth] in self._marks), 0)
            messages.setdefault(key[:depth], []).append(self.session.check.describe(fault, depth))
        for key, mark in self._marks.items():
            mark("\n".join(messages.get(key, ())) or None)

    def _decorate(self, field: ui.input | ui.select, key: KeyPath, setting: Setting, hint: str) -> None:
        """Give a field its label, its hint and its style, and register it as the place for its faults."""
        field.props("outlined dense stack-label hide-bottom-space no-error-icon")
        is_needed = setting.required and setting.default is ABSENT
        field.props.update({"label": label_of(key) + " *" * is_needed, "data-key": dotted(key)})
        if hint and fold(label_of(key)) != fold(hint.rstrip(".")):
            field.props["hint"] = hint
        field.without_auto_validation()
        self._marks[key] = lambda message: setattr(field, "error", message)
