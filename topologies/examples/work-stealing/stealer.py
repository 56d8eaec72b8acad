"""Defines an actor that moves waiting jobs to the elements that have run out of work."""

from collections import defaultdict

from actors import GridActor, register
from director import handles
from tokens import ComputeStatus, Job, JobDispatched, JobStarted, MoveJob


@register
class Stealer(GridActor):
    """Gives an element with idle cores the jobs that have waited longest in the longest queue."""

    def on_start(self) -> None:
        self.waiting: defaultdict[str, dict[str, Job]] = defaultdict(dict)
        self.idle_cores = {address: element.cores for address, element in self.grid.compute.items()}
        self.subscribe(JobDispatched, JobStarted, ComputeStatus)

    @handles(JobDispatched)
    def on_dispatched(self, news: JobDispatched) -> None:
        self.waiting[news.element][news.job.name] = news.job

    @handles(JobStarted)
    def on_started(self, news: JobStarted) -> None:
        self.waiting[news.element].pop(news.job.name, None)

    @handles(ComputeStatus)
    def on_status(self, status: ComputeStatus) -> None:
        self.idle_cores[status.element] = 0 if status.waiting_cores else status.free_cores
        for thief in self.idle_cores:
            self.steal_for(thief)

    def steal_for(self, thief: str) -> None:
        """Order jobs to move to the element `thief`, for as long as they fit on its idle cores."""
        full = [element for element, cores in self.idle_cores.items() if not cores]
        while full and self.idle_cores[thief]:
            victim = max(full, key=lambda element: len(self.waiting[element]))
            jobs = (job for job in self.waiting[victim].values() if job.may_run_at(self.grid.compute[thief].site))
            job = next(jobs, None)
            if job is None or job.cores > self.idle_cores[thief]:
                return
            # The news may be stale. If the job has started meanwhile, the order is refused and nothing is lost.
            self.send(victim, MoveJob(job.name, to=thief))
            del self.waiting[victim][job.name]
            self.idle_cores[thief] -= job.cores
