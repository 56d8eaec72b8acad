"""The field for one setting, and the faults shown at it."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from actors.plugin.settings import fold
from gridstage.gui.declared import Setting
from gridstage.gui.draft import ABSENT, Key
from gridstage.gui.session import Session
from topologies.documents.tree import dotted, text_of

_LONG_TEXT = 26


class Fields:
    """Makes fields that edit the draft. `changed` is told whether the edit calls for other fields."""

    def __init__(self, session: Session, changed: Callable[[bool], None]) -> None:
        self.session = session
        self.draft = session.draft
        self.changed = changed
        self._marks: dict[Key, Callable[[str | None], object]] = {}

    def restructure(self, key: Key, value: Any) -> None:
        self.draft.set(key, value)
        self.changed(True)

    def text(self, key: Key, setting: Setting, store: Callable[[Any], None] | None = None) -> ui.input:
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
        self._dress(field, key, setting, setting.description)
        return field

    def choice(self, key: Key, setting: Setting, value: Any, choose: Callable[[Any], None], hint: str = "") -> None:
        """A value that is not among the choices is shown all the same."""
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
        self._dress(field, key, setting, hint or setting.description)

    def fault_line(self, key: Key) -> None:
        """For what is wrong with a group of fields as a whole."""
        label = ui.label().classes("fault")
        label.props["data-fault"] = dotted(key)
        self._marks[key] = lambda message: label.set_text(message or "")

    def show_faults(self) -> None:
        """Each at its own field or, if that is not in view, at the nearest group around it."""
        messages: dict[Key, list[str]] = {}
        for key, message in self.session.check.faults:
            depth = next((depth for depth in range(len(key), 0, -1) if key[:depth] in self._marks), 0)
            messages.setdefault(key[:depth], []).append(": ".join(filter(None, [dotted(key[depth:]), message])))
        for key, mark in self._marks.items():
            mark("\n".join(messages.get(key, ())) or None)

    def _dress(self, field: ui.input | ui.select, key: Key, setting: Setting, hint: str) -> None:
        field.props("outlined dense stack-label hide-bottom-space no-error-icon")
        is_needed = setting.required and setting.default is ABSENT
        field.props.update({"label": setting.key + " *" * is_needed, "data-key": dotted(key)})
        if hint:
            field.props["hint"] = hint
        field.without_auto_validation()
        self._marks[key] = lambda message: setattr(field, "error", message)
