import random
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from probes import Do, Note, Probe, probes

from director import Actor, Composite, Director, SimulationError, handles, not_after
from tokens import Token


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 1))))
def test_order_is_time_then_priority_then_sending(events):
    director = Director()
    (probe,) = probes(director, "a")
    for number, (time, priority) in enumerate(events):
        director.post("a", Note(number), at=time, priority=priority)
    director.run()
    assert [number for _, number in probe.heard] == sorted(range(len(events)), key=events.__getitem__)


def test_the_order_holds_when_thousands_of_tokens_wait_and_more_come():
    director, draw, events = Director(), random.Random(1), []
    (probe,) = probes(director, "a")
    for start in range(0, 400, 50):
        for _ in range(2500):
            events.append((start + draw.randint(1, 600) / 2, draw.choice([-1, 0, 0, 50, 100, 300])))
            director.post("a", Note(len(events) - 1), at=events[-1][0], priority=events[-1][1])
        director.run(until=start + 50)
    director.run()
    assert [number for _, number in probe.heard] == sorted(range(len(events)), key=events.__getitem__)


@pytest.mark.parametrize("scale", [1e-300, 1e-3, 1, 1e9, 1e300])
def test_thousands_of_timers_keep_their_order_at_any_scale_of_time_while_most_are_cancelled(scale):
    director, draw, timers = Director(), random.Random(2), {}
    (probe,) = probes(director, "a")
    for round_ in range(1, 7):
        for number in range(10_000 * round_, 10_000 * round_ + 3000):
            time = director.now + scale * draw.choice([0, 1, 64, draw.random(), draw.expovariate(0.01)]) / round_**3
            timers[time, number] = probe.set_timer(Note(number), at=time)
        director.step(1500)
        waiting = [key for key, timer in timers.items() if timer.active]
        for key in draw.sample(waiting, len(waiting) * 2 // 3 * (round_ % 2)):
            timers.pop(key).cancel()
        expected = sorted(key for key, timer in timers.items() if timer.active)
        assert [(event.time, event.token) for event in director.pending()] == [(t, Note(n)) for t, n in expected]
    director.run()
    assert probe.heard == sorted(timers)


def test_a_run_can_pause_step_and_go_on():
    director = Director()
    (probe,) = probes(director, "a")
    for time in (1, 2, 3, 4):
        director.post("a", Note(), at=time)
    director.run(until=2.5)
    assert (director.now, len(probe.heard)) == (2.5, 2)
    assert [event.time for event in director.pending()] == [3, 4]
    assert director.step()
    assert director.now == 3
    director.run()
    assert not director.step()
    director.post("a", Note(), delay=6)
    director.run()
    assert director.now == 10


def test_the_transport_delays_or_loses_each_token():
    director = Director(transport=lambda sender, receiver: {"b": 0.5, "c": None}[receiver])
    _, b, c = probes(director, "a", "b", "c")
    director.post("a", Do(lambda a: [a.send(to, Note(), delay=2) for to in "bc"]))
    director.run()
    assert (b.heard, c.heard) == ([(2.5, "")], [])


def test_cancelled_timers_neither_fire_nor_move_the_clock():
    def set_and_cancel(actor):
        timers = [actor.set_timer(Note(delay), delay=delay) for delay in range(1, 1000)]
        for timer in timers[2:] * 2:
            timer.cancel()

    director = Director()
    (probe,) = probes(director, "a")
    director.post("a", Do(set_and_cancel))
    director.run()
    assert (probe.heard, director.now) == ([(1, 1), (2, 2)], 2)


def test_held_work_keeps_the_run_open_and_pollers_do_not():
    def poll(actor):
        actor.send(actor.address, Do(poll), delay=3)

    def work(actor):
        actor.hold("job")
        actor.every(4, Note())
        actor.set_timer(Do(lambda _: actor.release("job")), delay=10)
        poll(actor)

    director = Director()
    (probe,) = probes(director, "a")
    director.post("a", Do(work))
    director.run()
    assert (director.now, probe.heard) == (10, [(4, ""), (8, "")])


def test_periodic_timers_alone_do_not_keep_a_run_going():
    director = Director()
    probes(director, "a")
    director.post("a", Do(lambda a: a.every(1, Note())))
    director.run()
    assert director.now == 0


@pytest.mark.parametrize("polling", [False, True])
def test_work_that_nothing_will_finish_is_named(polling):
    director = Director(patience=100)
    probes(director, "a")
    director.post(
        "a",
        Do(
            lambda a: (
                a.hold("job lost"),
                polling and [a.every(7, Do(lambda a: a.send("a", Note(), delay=1))) for _ in "12"],
            )
        ),
    )
    with pytest.raises(SimulationError, match="still open: job lost"):
        director.run()


def test_a_loop_at_one_instant_names_its_actors():
    def bounce(actor):
        actor.send("b" if actor.address == "a" else "a", Do(bounce))

    director = Director(instant_limit=100)
    probes(director, "a", "b", "bystander")
    director.post("bystander", Note(), at=5)
    director.post("a", Do(bounce), at=5)
    with pytest.raises(SimulationError, match=r"at 5.0 s.* loop of [ab] \(Do\), [ab] \(Do\)$"):
        director.run()


def test_an_exception_names_actor_token_and_time_and_the_run_stays_failed():
    director = Director()
    probes(director, "ral.ce")
    director.post("ral.ce", Do(lambda _: 1 / 0), at=7)
    for _ in range(2):
        with pytest.raises(SimulationError, match=r"at 7.0 s, ral.ce failed on Do.*ZeroDivisionError"):
            director.run()


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda a: a.send("a", Token()), "no handler for Token"),
        (lambda a: a.send("nobody", Note()), "no actor named 'nobody'"),
        (lambda a: a.send("a", "text"), "only instances of Token"),
        (lambda a: a.send("a", Note(), delay=-1), "cannot be due"),
        (lambda a: a.send("a", Note(), at=float("nan")), "cannot be due"),
        (lambda a: a.send("a", Note(), delay=1, at=1), "not both"),
        (lambda a: a.record("../up", (1,)), "NamedTuple"),
    ],
)
def test_misuse_is_an_error(action, words):
    director = Director()
    probes(director, "a")
    director.post("a", Do(action))
    with pytest.raises(SimulationError, match=words):
        director.run()


def test_handlers_are_inherited_overridden_and_take_subclasses():
    @dataclass(frozen=True)
    class Urgent(Note):
        pass

    class Loud(Probe):
        def on_note(self, note):
            self.heard.append(note.text.upper())

    director = Director()
    director.post(director.add("a", Loud), Urgent("hi"))
    director.run()
    assert director.actors["a"].heard == ["HI"]


def test_two_handlers_for_one_token_are_refused():
    with pytest.raises(TypeError, match="two handlers"):

        class Torn(Actor):
            @handles(Note)
            def one(self, note): ...

            @handles(Note)
            def other(self, note): ...


def test_composites_nest_for_naming_and_are_flat_at_run_time():
    rack = Composite().add("x", Probe).add("y", Probe)
    director = Director()
    director.add("ral", Composite().add("rack1", rack).add("rack2", rack))
    assert list(director.actors) == ["ral.rack1.x", "ral.rack1.y", "ral.rack2.x", "ral.rack2.y"]
    director.post("ral.rack2.x", Do(lambda x: x.send(x.sibling("y"), Note())))
    director.run()
    assert [name for name, actor in director.actors.items() if actor.heard] == ["ral.rack2.y"]
    with pytest.raises(ValueError, match="already"):
        director.add("ral.rack1", rack)


def test_a_stream_depends_on_seed_and_name_alone():
    def draw(seed, *names):
        return {probe.address: probe.random.random() for probe in probes(Director(seed), *names)}

    assert draw(1, "a")["a"] == draw(1, "b", "a")["a"]
    assert len({draw(1, "a")["a"], draw(2, "a")["a"], draw(1, "b")["b"]}) == 3


def test_trace_and_records():
    class Row(NamedTuple):
        time: float

    director, seen = Director(), []
    director.trace = seen.append
    probes(director, "a", "b")
    director.post("a", Do(lambda a: (a.send("b", Note(), delay=1), a.record("rows", Row(a.now)))), at=2)
    director.run()
    assert [event[:3] for event in seen] == [(2, None, "a"), (3, "a", "b")]
    assert director.records == {"rows": [Row(2)]}


def test_the_tolerance_covers_rounding_and_no_more():
    assert not_after(0.1 + 0.2, 0.3)
    assert not_after(1e9 + 2e-7, 1e9)
    assert not not_after(1 + 1e-8, 1)


@given(
    st.lists(st.tuples(st.sampled_from([0, 0.5, 10, 70]), st.sampled_from([-1, 0, 100]), st.booleans())),
    st.sampled_from([0, 50]),
)
def test_the_order_is_total_whichever_part_of_the_queue_holds_a_token(plans, start):
    @dataclass(frozen=True)
    class Numbered(Token):
        number: int

    class Sink(Actor):
        @handles(Numbered)
        def on_numbered(self, token):
            got.append(token.number)

    director, got = Director(), []
    sink = director.actors[director.add("sink", Sink)]
    director.run(until=start)
    for number, (delay, priority, is_timer) in enumerate(plans):
        (sink.set_timer if is_timer else partial(director.post, "sink"))(
            Numbered(number), delay=delay, priority=priority
        )
    director.run()
    assert got == sorted(range(len(plans)), key=lambda number: plans[number][:2])
