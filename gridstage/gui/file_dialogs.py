"""Provides the dialogs that open and save a scenario."""

from functools import partial

from nicegui import ui

import topologies
from gridstage.gui.dialogs import ask, button, confirm, decide, dialog, telling_refusals
from gridstage.gui.session import Session
from topologies.documents.files import is_document, read_document
from topologies.shipped import EXAMPLE_PREFIX

_FILES_LISTED = 200


def choose_scenario(session: Session) -> None:
    """Show the dialog that opens an example, a file of the workspace or a new scenario."""

    async def choose(source: str | None) -> None:
        loss = f"The edits to {session.draft.name} have not been saved."
        if not session.draft.is_edited or await confirm("Discard your edits?", loss, "Discard"):
            with telling_refusals():
                await session.open(source)
                window.close()

    def offer(source: str, title: str, about: str = "") -> None:
        with ui.item(on_click=partial(choose, source)).props("dense"), ui.item_section():
            ui.item_label(title)
            if about:
                ui.item_label(about).props("caption")

    session.has_chosen = True
    with dialog("Open a scenario", "broad") as window:
        with ui.element().classes("halves"):
            with ui.element():
                ui.label("Examples").classes("name")
                for name, path in topologies.examples().items():
                    offer(EXAMPLE_PREFIX + name, name, read_document(path).get("description", "").replace("`", ""))
            with ui.element().classes("stack"):
                ui.label(f"Files in {session.workspace.root}").classes("name")
                typed = ui.input("Path").props("outlined dense")
                typed.on("keydown.enter", lambda: choose((typed.value or "").strip()))
                files = sorted(session.workspace.find(is_document), key=lambda file: file.count("/"))
                with ui.element().classes("scrolling"):
                    for file in files[:_FILES_LISTED]:
                        offer(f"./{file}", file)
                    if not files or len(files) > _FILES_LISTED:
                        more = "There are more; type the path of another."
                        ui.label(more if files else "There is no YAML or XML file here yet.").classes("note")
        with ui.row().classes("actions"):
            button("New scenario", partial(choose, None), "add")
            button("Cancel", window.close)


async def read_again(session: Session) -> None:
    """Open the draft's file again, after asking whether any unsaved edits may be discarded."""
    draft = session.draft
    if not draft.is_edited or await confirm("Discard your edits?", "Those made here have not been saved.", "Discard"):
        with telling_refusals():
            await session.open(f"./{draft.file_name}")


async def save_scenario(session: Session, *, ask_name: bool) -> None:
    """Save the draft, after asking for a name if `ask_name` is set or it has no file yet.

    If saving would destroy something, the user is asked first.
    """
    draft = session.draft

    def tried(name: str) -> str:
        draft.loss_in_saving(name)
        return name

    name: str | None = draft.file_name
    if ask_name or draft.file is None:
        name = await ask("Save as", "File", draft.file_name, "Save", tried, "End it in .yaml or .xml.")
    if name is None:
        return
    with telling_refusals():
        loss = draft.loss_in_saving(name)
        answer = loss and await decide(loss.question, [loss.consequence], "Replace it", "Choose another name")
        if answer == "Choose another name":
            await save_scenario(session, ask_name=True)
        elif loss is None or answer is not None:
            copies = draft.save(name, replace=loss is not None)
            await session.recheck(even_if_unchanged=True)
            news = f"Saved {name}" + f", and {', '.join(copies)} beside it" * bool(copies)
            if session.check.faults:
                ui.notify(f"{news}, with errors that keep it from running", type="warning")
            else:
                ui.notify(news, type="positive")
