"""Shows reports and the stories of their jobs. A stored report could hold any script, so each is sandboxed."""

import asyncio
from pathlib import Path

from fastapi import APIRouter
from nicegui import ui
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response

from gridstage.explaining import explain
from gridstage.gui.dialogs import REFUSALS, button, dialog
from gridstage.gui.guard import REPORTS, new_secret
from gridstage.gui.session import Session
from gridstage.results.writing import REPORT
from gridstage.running import Results
from topologies import ScenarioError
from topologies.documents.files import read_document

_SANDBOX = "allow-scripts allow-downloads"
_HEADERS = {
    "Content-Security-Policy": f"sandbox {_SANDBOX}; default-src 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'self'",
    "X-Frame-Options": "SAMEORIGIN",
    "Cache-Control": "no-store",
}


def report_routes(session: Session) -> APIRouter:
    """Return the route that serves each report of the session at its own secret address."""
    routes = APIRouter()

    @routes.get(f"/{REPORTS}/{{secret}}")
    def report(secret: str) -> Response:
        subject = session.reports.get(secret)
        if isinstance(subject, Path):
            try:
                path = session.workspace.readable(subject / REPORT)
            except ScenarioError as error:
                return PlainTextResponse(str(error), 403)
            return FileResponse(path, headers=_HEADERS) if path.is_file() else PlainTextResponse("No report.", 404)
        if subject is None:
            return PlainTextResponse("Open the report from the page of gridstage gui.", 403)
        if session.run is None or _results_with(session, subject) is None:
            return PlainTextResponse("Another run has taken the place of that one.", 404)
        return HTMLResponse(session.run.status.report, headers=_HEADERS)

    return routes


def _results_with(session: Session, digest: str) -> Results | None:
    """Return the results of the session's run if they have this digest, and otherwise None."""
    results = session.run.status.results if session.run else None
    return results if results is not None and results.summary["digest"] == digest else None


def report_frame(session: Session, subject: Path | str) -> None:
    """Show the report in a folder, or that of the run with a certain digest."""
    secret = next((secret for secret, each in session.reports.items() if each == subject), None) or new_secret()
    session.reports[secret] = subject
    address = f"../{REPORTS}/{secret}"
    with ui.element().classes("card report grow"):
        with ui.row().classes("actions"):
            ui.link("Open in a new tab", address, new_tab=True)
            ui.link("Download", address).props["download"] = REPORT
        ui.element("iframe").props.update(
            {"src": address, "sandbox": _SANDBOX, "title": "Report", "data-report": secret}
        )


def listen_for_jobs(session: Session) -> None:
    """Tell the story of a job when it is clicked in a report."""

    async def tell(report: str, job: str) -> None:
        with dialog(f"The story of {job}", "broad") as window:
            story = ui.label("The run is being replayed, to see what the broker knew.").classes("story")
            with ui.row().classes("actions"):
                button("Close", window.close)
        text = await asyncio.to_thread(_story, session, session.reports.get(report), job)
        if not story.is_deleted:
            story.set_text(text)

    ui.on("job", lambda event: tell(**event.args))


def _story(session: Session, subject: Path | str | None, job: str) -> str:
    """Return the story of a job in a report's run, or the reason why it cannot be told."""
    try:
        if isinstance(subject, Path):
            workspace = session.workspace
            folder = workspace.writable(str(subject))  # This refuses a folder with a link that leads outside.
            workspace.complete(read_document(folder / "scenario.yaml"), folder)
            return str(explain(Results.load(folder), job))
        results = _results_with(session, subject or "")
        return "Another run has taken the place of that one." if results is None else str(explain(results, job))
    except REFUSALS as error:
        return str(error)


def reports_panel(session: Session) -> None:
    """Add the panel in which the user picks one of the workspace's stored reports to view."""

    def show() -> None:
        with holder.clear():
            report_frame(session, Path(choice.value))

    folders = [Path(file).parent.as_posix() for file in session.workspace.find(lambda path: path.name == REPORT)]
    with ui.element().classes("card"), ui.row().classes("heading"):
        if not folders:
            ui.label(f"No folder under {session.workspace.root} has a report yet. Save a run, or make a study.")
            return
        choice = ui.select(folders, label="Folder", value=folders[0], on_change=show)
        choice.props("outlined dense options-dense").classes("long")
        ui.label("Stored runs and studies.").classes("note")
    holder = ui.element().classes("stack grow")
    show()
