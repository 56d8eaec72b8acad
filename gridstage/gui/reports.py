"""Reports, served into a sandbox: a file in the folder could hold any script."""

from pathlib import Path
from urllib.parse import urlencode

from fastapi import APIRouter
from nicegui import ui
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response

from gridstage.gui.session import Session
from gridstage.results.writing import REPORT
from topologies import ScenarioError

_SANDBOX = "allow-scripts allow-downloads"
_HEADERS = {
    "Content-Security-Policy": f"sandbox {_SANDBOX}; default-src 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'self'",
    "X-Frame-Options": "SAMEORIGIN",
    "Cache-Control": "no-store",
}


def report_routes(session: Session) -> APIRouter:
    routes = APIRouter()

    @routes.get("/report/run")
    def of_the_run(digest: str) -> Response:
        status = session.run and session.run.status
        if not status or status.results is None or status.results.summary["digest"] != digest:
            return PlainTextResponse("Another run has taken the place of that one.", 404)
        return HTMLResponse(status.report, headers=_HEADERS)

    @routes.get("/report/stored")
    def stored(folder: str) -> Response:
        try:
            path = session.workspace.readable(Path(folder, REPORT))
        except ScenarioError as error:
            return PlainTextResponse(str(error), 403)
        return FileResponse(path, headers=_HEADERS) if path.is_file() else PlainTextResponse("There is no report.", 404)

    return routes


def report_frame(kind: str, **query: str) -> None:
    address = f"/report/{kind}?{urlencode(query)}"
    with ui.element().classes("card report grow"):
        with ui.row().classes("actions"):
            ui.link("Open in a new tab", address, new_tab=True)
            ui.link("Download", address).props["download"] = REPORT
        ui.element("iframe").props.update(src=address, sandbox=_SANDBOX, title="Report")


def reports_panel(session: Session) -> None:
    def show() -> None:
        with holder.clear():
            report_frame("stored", folder=choice.value)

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
