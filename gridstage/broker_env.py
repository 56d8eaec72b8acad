"""Offers a run as a Gymnasium environment, in which an agent takes the broker's decisions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import fsum
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

try:
    import gymnasium
    from greenlet import getcurrent, greenlet
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"BrokerEnv needs {error.name}; install gridstage[rl]") from error

import topologies
from actors import BookingBrokerPolicy, BrokerPolicy, JobRouter, Offer, Offers, ResourceBroker
from actors.records import EndingRow
from director import Director
from gridstage.running import Results, resolved
from tokens import Job
from topologies import Scenario, ScenarioError
from topologies.scenario import Overrides, Source

Observation: TypeAlias = dict[str, NDArray[Any]]

_LARGEST = 1e24
_NOTE = "An agent took the broker's decisions through BrokerEnv, so the scenario alone does not repeat this run"


class BrokerEnv(gymnasium.Env[Observation, np.int64]):
    """Each step places one job, and each episode is one run. It needs the extra `rl`.

    An action is the position of a compute element in `elements`. One that the mask does not allow leaves the job to
    the scenario's own broker policy. The rewards of an episode add up to minus the seconds that its jobs took.
    """

    JOB_FEATURES = ("cores", "memory", "input_bytes", "output", "age")
    """These name the entries of the observation's `job`."""
    OFFER_FEATURES = ("speed", "load", "wait", "staging", "run", "finish", "burden", "data")
    """These name the columns of the observation's `offers`.

    It has a row for each element, which is all zeros if the element cannot run the job.
    """

    def __init__(self, scenario: Scenario | Source, *, overrides: Overrides = ()) -> None:
        """Load the scenario.

        Raises `topologies.ScenarioError` for bad input, or for a model whose broker does not choose elements.
        """
        self.scenario = resolved(scenario, None, overrides)
        if not any(issubclass(actor.type, ResourceBroker | JobRouter) for actor in self.scenario.layout.actors):
            cause = "no broker of this model chooses a compute element for each job, so an agent would have no say"
            raise ScenarioError(f"{cause}; use edgsim, gridsim or dgridsim-1")
        if not self.scenario.grid.compute:
            raise ScenarioError("there is no compute element to choose")
        self.elements = list(self.scenario.grid.compute)
        self.action_space = gymnasium.spaces.Discrete(len(self.elements))
        shapes = {"job": (len(self.JOB_FEATURES),), "offers": (len(self.elements), len(self.OFFER_FEATURES))}
        boxes = {key: gymnasium.spaces.Box(0.0, _LARGEST, shape, np.float64) for key, shape in shapes.items()}
        mask = gymnasium.spaces.MultiBinary(len(self.elements))
        self.observation_space = cast(Any, gymnasium.spaces.Dict({**boxes, "action_mask": mask}))
        self.job: Job | None = None
        """This is the job to place. It and `offers` are what a broker policy would get, and are None after the run."""
        self.offers: Offers | None = None
        self.results: Results | None = None
        """These are the results of the run, once its last step has been taken."""
        self._director: Director | None = None
        self._running: greenlet | None = None
        self._rewarded = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin a run of that seed. Without one, the first run has the scenario's seed, and later ones draw theirs."""
        if options:
            raise ValueError("reset takes no options; give overrides to BrokerEnv")
        seed = self.scenario.seed if seed is None and self._np_random is None else seed
        super().reset(seed=seed)
        self.close()
        scenario = resolved(self.scenario, int(self.np_random.integers(2**31)) if seed is None else seed, ())
        if list(scenario.grid.compute) != self.elements:
            raise ScenarioError(
                f"seed {scenario.seed} draws other compute elements, and the actions must stay the same"
            )
        self._director = director = topologies.build(scenario)
        for actor in director.actors.values():
            if isinstance(actor, ResourceBroker | JobRouter):
                actor.policy = cast(Any, _Agent(actor.policy))
        self.results, self._rewarded = None, 0
        # A broker asks in the middle of a handler, so the run needs a stack of its own that can wait for the answer.
        self._running = greenlet(lambda: _run(scenario, director))
        self._go_on()
        return self._observe(), self._info()

    def step(self, action: np.int64 | int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Send the job to that element, and run until the next job is to be placed or the run is over."""
        if self._director is None:
            raise gymnasium.error.ResetNeeded("the run is over, or has not begun; call reset")
        endings, is_allowed = self._director.records.get("jobs", ()), True
        if self.offers is not None:
            chosen = (self.offers.position == int(action)).nonzero()[0]
            is_allowed = bool(chosen.size)
            self._go_on(self.offers[chosen.item(0)] if is_allowed else None)
        reward, self._rewarded = self.reward(endings[self._rewarded :]), len(endings)
        info = self._info() | {"fell_back": not is_allowed}
        if self.results is not None:
            self.close()
        return self._observe(), reward, self.results is not None, False, info

    def reward(self, ended: Sequence[EndingRow]) -> float:
        """Return the reward for the jobs that have ended since the last step. Override it to pursue another aim.

        Each row has the first columns of the table `jobs`. A job that is not done counts as taking the scenario's
        `give_up`, so that losing a job never pays.
        """
        give_up = self.scenario.grid.rules.give_up
        return -fsum([give_up if job.finish is None else job.finish - job.submit for job in ended])

    def action_masks(self) -> NDArray[np.bool_]:
        """Return for each element whether the job may be sent there."""
        mask = np.zeros(len(self.elements), dtype=bool)
        mask[[] if self.offers is None else self.offers.position] = True
        return mask

    def close(self) -> None:
        """Drop a run that is under way."""
        running, self._running, self._director, self.job, self.offers = self._running, None, None, None, None
        if running:
            running.parent = getcurrent()
            running.throw()

    def _go_on(self, *answer: Offer | None) -> None:
        """Hand the waiting broker its answer, and run until it asks again or the run is over."""
        assert self._running is not None
        self._running.parent = getcurrent()
        try:
            reached = self._running.switch(*answer)
        except Exception:
            self.close()
            raise
        if isinstance(reached, Results):
            self.results, self.job, self.offers = reached, None, None
        else:
            self.job, self.offers = reached

    def _observe(self) -> Observation:
        job, offers = self.job, self.offers
        own, rows = np.zeros(len(self.JOB_FEATURES)), np.zeros((len(self.elements), len(self.OFFER_FEATURES)))
        if job is not None and offers is not None:
            own[:] = job.cores, job.memory, sum([file.size for file in job.inputs]), job.output, offers.now - job.submit
            rows[offers.position] = np.array([getattr(offers, name) for name in self.OFFER_FEATURES]).T
        mask = self.action_masks().astype(np.int8)
        return {"job": own.clip(0.0, _LARGEST), "offers": np.nan_to_num(rows).clip(0.0, _LARGEST), "action_mask": mask}

    def _info(self) -> dict[str, Any]:
        assert self._director is not None
        return {"time": self._director.now, "action_mask": self.action_masks().astype(np.int8)}


def _run(scenario: Scenario, director: Director) -> Results:
    director.run()
    results = Results.of(scenario, director)
    return replace(results, summary={**results.summary, "notes": [*results.summary["notes"], _NOTE]})


class _Agent(BookingBrokerPolicy):
    """This policy asks the agent first. The scenario's own policy still orders batches and hears of outcomes."""

    def __init__(self, policy: BrokerPolicy | BookingBrokerPolicy) -> None:
        super().__init__(policy.settings, policy.random)
        self._policy = policy
        vars(self).update(
            {key: getattr(policy, key) for key in ("name", "order", "on_job_ended") if hasattr(policy, key)}
        )

    def choose(self, job: Job, offers: Any) -> Offer | None:
        chosen: Offer | None = cast(greenlet, getcurrent().parent).switch((job, offers))
        return self._policy.choose(job, offers) if chosen is None else chosen
