"""Provides the buttons and the dialogs with which the GUI asks the user, and tells them what was refused."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from nicegui import ui

from gridstage.results.folders import OutputError

T = TypeVar("T")
REFUSALS = (ValueError, OutputError, OSError)
"""These exceptions carry a message for the user, and are not faults of the program."""


@contextmanager
def telling_refusals() -> Iterator[None]:
    """Catch a refusal in the block, and show its message as a notification."""
    try:
        yield
    except REFUSALS as error:
        ui.notify(str(error), type="negative", multi_line=True, close_button=True, timeout=10_000)


@contextmanager
def dialog(title: str, width: str = "") -> Iterator[ui.dialog]:
    """Open a dialog with what the block puts in it. It belongs to the top of the page, so it outlives any form."""
    # Without the backdrop's own click, the second half of a double click would close what the first has opened.
    window_props = "no-backdrop-dismiss transition-duration=100"
    with ui.context.client.content, ui.dialog().props(window_props) as window, ui.card().classes(f"dialog {width}"):
        ui.label(title).classes("title")
        yield window
    window.on("hide", window.delete)
    window.open()


def button(
    text: str, action: Callable[..., object] | None, icon: str | None = None, *, main: bool = False
) -> ui.button:
    return ui.button(text, on_click=action, icon=icon).props(f"no-caps {'unelevated' if main else 'flat'}")


def once(control: ui.button, action: Callable[..., object]) -> ui.button:
    """Act on a click, but not on the second of a double click, by which time another entry's button may lie there.

    The click goes no further, so that one in a heading does not also fold its entry.
    """
    return control.on("click.stop", action, js_handler="(event) => event.detail > 1 || emit()")


def icon_button(icon: str, meaning: str, action: Callable[..., object] | None = None) -> ui.button:
    """Add a button that shows only an icon. `meaning` is its tooltip, and its label for screen readers."""
    made = ui.button(icon=icon, color="grey-7").props("flat round dense size=sm")
    made.props.update({"aria-label": meaning, "title": meaning})
    return made if action is None else once(made, action)


def small_button(text: str, meaning: str, action: Callable[..., object]) -> ui.button:
    """Add a small button. `meaning` tells a screen reader what the button acts on."""
    made = button(text, None).props("dense size=12px")
    made.props["aria-label"] = meaning
    return once(made, action)


async def decide(title: str, lines: Sequence[str], *verbs: str) -> str | None:
    """Return the verb that the user chooses, or None for Cancel. The last verb stands out."""
    with dialog(title, "medium" if len(verbs) > 1 or len(lines) > 1 else "") as window:
        with ui.element():
            for line in lines:
                ui.label(line)
        with ui.row().classes("actions"):
            button("Cancel", window.close)
            for verb in verbs:
                button(verb, partial(window.submit, verb), main=verb == verbs[-1])
    answer: str | None = await window
    return answer


async def confirm(title: str, consequence: str, verb: str) -> bool:
    return await decide(title, [consequence], verb) is not None


async def ask(title: str, label: str, value: str, verb: str, use: Callable[[str], T], hint: str = "") -> T | None:
    """Ask for a line of text, and return what `use` makes of it, or None for Cancel.

    If `use` refuses the text, its message is shown at the field, and the user can try again.
    """

    def submit() -> None:
        try:
            if window.value:
                window.submit([use((field.value or "").strip())])
        except REFUSALS as error:
            field.error = str(error)

    with dialog(title) as window:
        field = ui.input(label, value=value).props("outlined dense autofocus hide-bottom-space")
        field.on("focus", js_handler="(event) => event.target.select?.()")
        if hint:
            field.props["hint"] = hint
        field.on("keydown.enter", submit)
        with ui.row().classes("actions"):
            button("Cancel", window.close)
            button(verb, submit, main=True)
    answer: list[T] | None = await window
    return answer[0] if answer else None
