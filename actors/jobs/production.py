"""The actor that creates a scenario's files when they are due, and submits the jobs that wait for data to appear."""

from collections import defaultdict
from functools import partial

from msgspec.structs import replace

from actors.jobs.sources import MoreDue, Outbox, WorkSource, receiver_for
from actors.jobs.workload import Workload
from actors.platform.grid import Platform
from actors.platform.memo import Memo
from director import handles
from tokens import AbandonFiles, Address, CreateFile, DataAppeared, Job, NewFile, Receipt

_HOLD = "the jobs that are submitted when data appears"


class Production(WorkSource):
    """This actor orders each produced file to be written when it is due, and submits the `for_each` jobs."""

    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self._grid: Platform = self.context
        self._workload = workload
        self._catalog: Address = self._grid.catalog or ""
        self._outboxes = Memo(partial(Outbox, self))
        self._triggered: defaultdict[str, list[Job]] = defaultdict(list)
        for trigger, job in zip(workload.triggers, workload.triggered, strict=True):
            self._triggered[trigger].append(job)

    def on_start(self) -> None:
        assert self._workload.data is not None
        if self._triggered:
            self.hold(_HOLD)
        self.send(self._catalog, self._workload.data)
        self.set_timer(MoreDue())

    @handles(MoreDue)
    async def on_more_due(self, _: MoreDue) -> None:
        """Go through all the produced files in order of time, and have each one written when it is due."""
        for time, new in self._workload.production:
            if time > self.now:
                await self.sleep(at=time)
            self.spawn(self._create(new))

    @handles(DataAppeared)
    def on_data_appeared(self, news: DataAppeared) -> None:
        """Submit the jobs that waited for this data or, if it will never exist, abandon their outputs."""
        for job in self._triggered.pop(news.name):
            receiver = receiver_for(self._grid, "UserInterface", job.origin, job.user)
            if not news.refusal and receiver is not None:
                submit = max(job.submit, self.now)
                self._outboxes[receiver].submit([(replace(job, submit=submit),)])
            elif job.outputs:
                names = tuple([new.file.name for new in job.outputs])
                self.send(self._catalog, AbandonFiles(names, f"{job.name} was not submitted, for want of {news.name}"))
        if not self._triggered:
            self.release(_HOLD)

    @handles(AbandonFiles)
    def on_maker_ended(self, news: AbandonFiles) -> None:
        """Pass the news on after `give_up`, so that the catalog stops waiting for a file whose site is cut off."""
        self.send(self._catalog, news, delay=self._grid.rules.give_up)

    async def _create(self, new: NewFile) -> None:
        """Have a file's first copies written, and tell the catalog if none of them could be."""
        grid, name = self._grid, new.file.name
        orders = [(grid.nics[grid.storage[at].site], CreateFile(new.file, at, new.keep, new.lifetime)) for at in new.at]
        answers: list[Receipt] = await self.ask_all(orders)
        if all(answer.refusal for answer in answers):
            self.send(self._catalog, AbandonFiles((name,), f"{answers[0].refusal} at {' or '.join(new.at)}"))
        elif grid.rules.timeout is not None:
            self.on_maker_ended(AbandonFiles((name,), "its site is cut off"))
