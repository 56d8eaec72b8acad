"""Asking the user, and telling them what was refused."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from nicegui import ui

from gridstage.results.folders import OutputError

T = TypeVar("T")
REFUSALS = (ValueError, OutputError, OSError)


@contextmanager
def telling_refusals() -> Iterator[None]:
    try:
        yield
    except REFUSALS as error:
        ui.notify(str(error), type="negative", multi_line=True, close_button=True, timeout=10_000)


@contextmanager
def dialog(title: str, width: str = "") -> Iterator[ui.dialog]:
    """At the top of the page, where it outlives a form that is built again."""
    with ui.context.client.content, ui.dialog() as window, ui.card().classes(f"dialog {width}"):
        ui.label(title).classes("title")
        yield window
    window.on("hide", window.delete)
    window.open()


def button(text: str, action: Callable[..., object], icon: str | None = None, *, main: bool = False) -> ui.button:
    return ui.button(text, on_click=action, icon=icon).props(f"no-caps {'unelevated' if main else 'flat'}")


def icon_button(icon: str, meaning: str, action: Callable[..., object] | None = None) -> ui.button:
    made = ui.button(icon=icon, color="grey-7").props("flat round dense size=sm")
    made.props.update({"aria-label": meaning, "title": meaning})
    # Stopped, so that a click in a heading does not also fold its entry.
    return made if action is None else made.on("click.stop", action)


async def confirm(title: str, consequence: str, verb: str) -> bool:
    with dialog(title) as window:
        ui.label(consequence)
        with ui.row().classes("actions"):
            button("Cancel", lambda: window.submit(False))
            button(verb, lambda: window.submit(True), main=True).props("color=negative")
    return bool(await window)


async def ask(title: str, label: str, value: str, verb: str, use: Callable[[str], T], hint: str = "") -> T | None:
    """What `use` makes of the answer. What it refuses is shown at the field, to be tried again."""

    def submit() -> None:
        try:
            if window.value:
                window.submit([use((field.value or "").strip())])
        except REFUSALS as error:
            field.error = str(error)

    with dialog(title) as window:
        field = ui.input(label, value=value).props("outlined dense autofocus hide-bottom-space")
        if hint:
            field.props["hint"] = hint
        field.on("keydown.enter", submit)
        with ui.row().classes("actions"):
            button("Cancel", window.close)
            button(verb, submit, main=True)
    answer: list[T] | None = await window
    return answer[0] if answer else None
