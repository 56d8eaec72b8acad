"""What the server holds, so that a reload or a second window finds all as it was."""

import asyncio

from gridstage.gui.checking import Check, check
from gridstage.gui.draft import Draft, Key
from gridstage.gui.hosting import Run
from gridstage.gui.studying import Study, StudyForm
from gridstage.gui.workspace import Workspace
from topologies import Scenario, ScenarioError


class Session:
    def __init__(self, workspace: Workspace, source: str | None) -> None:
        self.workspace = workspace
        self.draft = Draft(workspace, source)
        self.check = self._check(self.draft)
        self.has_chosen = source is not None
        self.tab = "General"
        self.activity = "Run"
        self.unfolded: dict[Key, bool] = {}
        self.run: Run | None = None
        self.run_document: object = None
        self.study_form = StudyForm()
        self.study: Study | None = None
        self.study_document: object = None
        self._checking = asyncio.Lock()

    @property
    def is_checked(self) -> bool:
        return self.check.document is self.draft.document

    async def open(self, source: str | None) -> None:
        async with self._checking:
            draft = await asyncio.to_thread(Draft, self.workspace, source)
            self.check = await asyncio.to_thread(self._check, draft)
            self.draft, self.unfolded = draft, {}

    async def recheck(self, *, even_if_unchanged: bool = False) -> None:
        async with self._checking:
            if even_if_unchanged or not self.is_checked:
                self.check = await asyncio.to_thread(self._check, self.draft)

    async def scenario(self) -> Scenario:
        """The draft as it is now, with the files that it names read again."""
        await self.recheck(even_if_unchanged=True)
        if self.check.scenario is None:
            raise ScenarioError(f"mend the scenario first: {self.check.faults[0]}")
        return self.check.scenario

    async def start_run(self, *, paused: bool) -> None:
        scenario = await self.scenario()
        if self.run is None or self.run.status.is_over:
            self.run, self.run_document = Run(scenario, paused=paused), self.check.document

    def close(self) -> None:
        if self.run is not None:
            self.run.cancel()
        if self.study is not None:
            self.study.cancel(wait=True)

    def _check(self, draft: Draft) -> Check:
        return check(self.workspace, draft.document, draft.folder, draft.name)
