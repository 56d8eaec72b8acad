"""The errors that a run can raise."""

import pykka


class SimulationError(RuntimeError):
    """The run cannot go on. The message names the actors or work concerned, and the simulated time."""


class AskTimeout(TimeoutError, pykka.Timeout):
    """`Actor.ask` got no answer in time."""
