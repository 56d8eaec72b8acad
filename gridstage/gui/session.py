"""Holds the GUI's state on the server, so that a reload or a second window finds everything as it was."""

import asyncio
from pathlib import Path

from gridstage.gui.canvas import Arrangement, Selection
from gridstage.gui.editing.checking import Check, check
from gridstage.gui.editing.draft import Draft
from gridstage.gui.editing.keys import Document, KeyPath
from gridstage.gui.editing.workspace import Workspace
from gridstage.gui.live_run import LiveRun
from gridstage.gui.live_study import LiveStudy, StudyForm
from topologies import Scenario, ScenarioError


class Session:
    """The session holds the draft, its latest check, what the user has in view, and any run or study.

    There is one for the whole server. Checks run on another thread, so `check` can lag behind the draft.
    """

    def __init__(self, workspace: Workspace, source: str | None) -> None:
        """Open `source`, which is a file, `example:NAME`, or None for a new scenario."""
        self.workspace = workspace
        self.has_chosen = source is not None
        """This is False until a scenario has been named, or the dialog for choosing one has been shown."""
        self.tab = "Grid"
        self.activity = "Run"
        """This names the panel that the tab Execute shows."""
        self.shows_text = False
        self.run: LiveRun | None = None
        self.run_document: Document = {}
        """This is the draft as it was when the run began, by which the page notices that the run is outdated."""
        self.asks_before_discarding = True
        self.study_form = StudyForm()
        self.study: LiveStudy | None = None
        self.study_document: Document = {}
        self.reports: dict[str, Path | str] = {}
        """This maps the secret in each shown report's address to the report's folder, or to its run's digest."""
        self._checking = asyncio.Lock()
        draft = Draft(workspace, source)
        self._begin(draft, self.check_of(draft.document, draft))

    def _begin(self, draft: Draft, first: Check) -> None:
        self.draft, self.check = draft, first
        self.last_valid: Scenario | None = first.scenario
        self.unfolded: dict[KeyPath, bool] = {}
        """This says for each entry that the user has met whether its form is unfolded."""
        self.arrangement = Arrangement()
        self.selected: Selection | None = None
        self.opened_site: str | None = None

    @property
    def is_checked(self) -> bool:
        """Say whether `check` is that of the draft as it is now."""
        return self.check.document is self.draft.document

    async def open(self, source: str | None) -> None:
        """Replace the draft with a file, an `example:NAME` or, for None, a new scenario."""
        async with self._checking:
            draft = await asyncio.to_thread(Draft, self.workspace, source)
            self._begin(draft, await asyncio.to_thread(self.check_of, draft.document, draft))

    def check_of(self, document: Document, draft: Draft | None = None) -> Check:
        """Check a document as if it were the content of `draft`, which by default is the session's own."""
        draft = draft or self.draft
        return check(self.workspace, document, draft.folder, draft.name)

    async def check_in_thread(self, document: Document) -> Check:
        """Check a document on another thread without making it the draft, as for a change that is only proposed."""
        return await asyncio.to_thread(self.check_of, document)

    async def recheck(self, *, even_if_unchanged: bool = False) -> None:
        """Check the draft again if it, or a file that it names, has changed since the last check."""
        async with self._checking:
            if even_if_unchanged or not self.is_checked or self.check.files_have_changed():
                new, old = await self.check_in_thread(self.draft.document), self.check
                if new.scenario is None and old.offered and new.document.get("model") == old.document.get("model"):
                    new.offered = old.offered  # A passing error must not change the lists of policies.
                self.check, self.last_valid = new, new.scenario or self.last_valid

    async def settle(self) -> None:
        """Wait until the check is that of the draft as it is now."""
        await self.recheck()
        while not self.is_checked:
            await self.recheck()

    async def scenario(self) -> Scenario:
        """Return the scenario of the draft as it is now, with the files that it names read again.

        Raises `ScenarioError` with the first fault if the draft is not valid.
        """
        await self.recheck(even_if_unchanged=True)
        if self.check.scenario is None:
            raise ScenarioError(f"Mend this first: {self.check.describe(self.check.faults[0])}")
        return self.check.scenario

    async def start_run(self, *, paused: bool) -> None:
        """Begin a run of the draft, unless one is under way."""
        scenario = await self.scenario()
        if self.run is None or self.run.status.is_over:
            self.run, self.run_document = LiveRun(scenario, paused=paused), self.check.document

    def close(self) -> None:
        """Cancel any run and any study, and wait for the study to end."""
        if self.run is not None:
            self.run.cancel()
        if self.study is not None:
            self.study.cancel(wait=True)
