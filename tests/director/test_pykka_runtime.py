import threading

import pykka
import pytest
from probes import Do, probes

from director import Actor, Director, SimulationError


class Plain(Actor):
    def __init__(self, log):
        super().__init__()
        self.log = log

    def on_start(self):
        self.log.append("start")

    def on_receive(self, message):
        self.log.append((self.now, message))
        return 1 / message

    def on_stop(self):
        self.log.append("stop")

    def on_failure(self, exception_type, exception_value, traceback):
        self.log.append(exception_type)


@pytest.fixture
def plain():
    director, log = Director(transport=lambda *_: 2.0), []
    return director, director.actors[director.add("plain", Plain, log=log)].actor_ref, log


def test_hooks_run_in_pykkas_order_without_threads_or_registry(plain):
    director, ref, log = plain
    threads = threading.active_count()
    ref.tell(4)
    ref.stop()
    ref.tell(5)
    director.run()
    director.stop()
    assert log == ["start", (0, 4), "stop"]
    assert isinstance(director.actors["plain"], pykka.Actor)
    assert (pykka.ActorRegistry.get_all(), threading.active_count()) == ([], threads)
    with pytest.raises(pykka.ActorDeadError):
        ref.tell(6)


def test_a_failure_calls_on_failure_and_not_on_stop(plain):
    director, ref, log = plain
    ref.tell(0)
    with pytest.raises(SimulationError):
        director.run()
    director.stop()
    assert log == ["start", (0, 0), ZeroDivisionError]


def test_a_tell_from_a_handler_travels(plain):
    director, ref, log = plain
    probes(director, "a")
    director.post("a", Do(lambda _: ref.tell(1)))
    director.run()
    assert log == ["start", (2, 1)]


def test_a_blocking_ask_is_refused_and_sends_nothing(plain):
    director, ref, log = plain
    with pytest.raises(SimulationError, match=r"await self\.ask"):
        ref.ask(1)
    future = ref.ask(4, block=False)
    director.run()
    assert (future.get(), log) == (0.25, ["start", (0, 4)])
