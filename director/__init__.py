"""Actors on simulated time: the clock, the event queue, timers, conversations and random streams."""

from director.actor import Actor, handles
from director.clock import LAST, LATE, NORMAL, Priority, not_after, tolerance
from director.composite import Composite
from director.conversations import Question, Unacknowledged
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
    "Priority",
    "Question",
    "SimulationError",
    "Timer",
    "Transport",
    "Unacknowledged",
    "handles",
    "not_after",
    "stream",
    "tolerance",
]
