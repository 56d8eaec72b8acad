"""The feedback that tells a scheduler's policy how its jobs have ended."""

from typing import Any

from actors.platform.actor import GridActor
from actors.plugin.policy import JobPolicy
from director import handles
from tokens import Address, Job, JobEnded


class FeedbackScheduler(GridActor):
    """This scheduler subscribes to the ends of its jobs if its `policy` wants them, and otherwise costs nothing."""

    policy: JobPolicy

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        self._awaited: set[str] = set()

    def await_outcome(self, job: Job, tracker: Address) -> None:
        """Have the policy told when this job ends, if it wants that."""
        if self.policy.wants_outcomes:
            self._awaited.add(job.name)
            self.subscribe(JobEnded, of=tracker)

    @handles(JobEnded)
    def pass_on_outcome(self, ended: JobEnded) -> None:
        if ended.job.name in self._awaited:
            self._awaited.remove(ended.job.name)
            self.policy.on_job_ended(ended.job, ended)
