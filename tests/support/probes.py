"""Actors and tokens for testing the Director."""

from dataclasses import dataclass
from typing import Any

from director import Actor, handles
from tokens import Token


@dataclass(frozen=True)
class Note(Token):
    text: Any = ""


@dataclass(frozen=True)
class Do(Token):
    """Has the receiver call `action` on itself, as a handler."""

    action: Any


class Probe(Actor):
    def __init__(self):
        super().__init__()
        self.heard = []

    @handles(Note)
    def on_note(self, note):
        self.heard.append((self.now, note.text))

    @handles(Do)
    def on_do(self, do):
        return do.action(self)


def probes(director, *names):
    return [director.actors[director.add(name, Probe)] for name in names]
