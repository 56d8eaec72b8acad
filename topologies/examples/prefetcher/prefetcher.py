"""Defines an actor that guesses which files a site's jobs will read next, and fetches them before those jobs exist."""

from actors import Count, GridActor, register
from director import handles
from tokens import Fetch, JobDispatched, ReplicaAdded, ReplicaRemoved


@register
class ReadAhead(GridActor):
    """When a job at its site reads a file, it fetches the files that are listed next, as a disk reads ahead."""

    class Settings(GridActor.Settings):
        files: Count = 3

    def on_start(self) -> None:
        self.listed = list(self.grid.files.values())
        self.positions = {file.name: position for position, file in enumerate(self.listed)}
        self.cached: set[str] = set()
        self.coming: set[str] = set()
        self.subscribe(ReplicaAdded, ReplicaRemoved)
        for element in self.grid.compute.values():
            if element.site == self.site:
                self.subscribe(JobDispatched, of=element.address)

    @handles(ReplicaAdded)
    def on_added(self, news: ReplicaAdded) -> None:
        if self.grid.site_of(news.element) == self.site:
            self.cached.add(news.file)

    @handles(ReplicaRemoved)
    def on_removed(self, news: ReplicaRemoved) -> None:
        if self.grid.site_of(news.element) == self.site:
            self.cached.discard(news.file)

    @handles(JobDispatched)
    async def on_dispatched(self, news: JobDispatched) -> None:
        for read in news.job.inputs:
            first = self.positions.get(read.name, len(self.listed)) + 1
            for file in self.listed[first : first + self.settings.files]:
                if file.name not in self.cached and file.name not in self.coming:
                    self.coming.add(file.name)
                    # The receipt comes when the file is there, so the files of one job come one after another.
                    await self.order(self.grid.nics[self.site], Fetch(file))
                    self.coming.remove(file.name)
