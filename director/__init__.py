"""Actors on simulated time: the clock, the event queue, timers, conversations and random streams."""

from director.actor import Actor, handles
from director.clock import LAST, LATE, NORMAL, not_after, tolerance
from director.composite import Composite
from director.conversations import Question
from director.engine import Director, Transport
from director.errors import AskTimeout, SimulationError
from director.events import Event, Timer
from director.streams import stream

__all__ = [
    "LAST",
    "LATE",
    "NORMAL",
    "Actor",
    "AskTimeout",
    "Composite",
    "Director",
    "Event",
    "Question",
    "SimulationError",
    "Timer",
    "Transport",
    "handles",
    "not_after",
    "stream",
    "tolerance",
]
