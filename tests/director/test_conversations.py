import asyncio

import pytest
from probes import Do, Note, probes

from director import AskTimeout, Director, SimulationError


def answer_after(delay):
    async def respond(actor):
        await actor.sleep(delay)
        return Note("answer")

    return Do(respond)


def asking(delay, timeout):
    """a asks b, one second away, and logs the outcome."""

    async def ask(a):
        try:
            a.on_note(await a.ask("b", answer_after(delay), timeout=timeout))
        except AskTimeout:
            a.on_note(Note("timeout"))

    director = Director(transport=lambda *_: 1.0)
    a, _ = probes(director, "a", "b")
    director.post("a", Do(ask))
    return director, a


def test_an_actor_handles_other_tokens_while_it_waits():
    director, a = asking(3, None)
    director.post("a", Note("meanwhile"), at=2)
    director.run()
    assert a.heard == [(2, "meanwhile"), (5, "answer")]


@pytest.mark.parametrize(("timeout", "outcome"), [(4, (4, "timeout")), (5, (5, "answer")), (60, (5, "answer"))])
def test_a_late_answer_is_dropped_and_one_on_the_dot_is_not(timeout, outcome):
    director, a = asking(3, timeout)
    director.run()
    assert (a.heard, director.now) == ([outcome], 5)


def test_a_crash_cancels_timers_and_conversations():
    director, a = asking(3, 10)
    director.post("a", Do(lambda a: (a.send("a", Note(), delay=8), a.every(9, Note()))))
    director.post("a", Do(lambda a: a.crash()), at=2)
    director.post("a", Note("still here"), at=20)
    director.run()
    assert a.heard == [(20, "still here")]


def test_a_conversation_that_crashes_its_actor_ends_too():
    async def crash_and_go_on(a):
        a.crash()
        await a.sleep(1)
        a.on_note(Note())

    director = Director()
    (a,) = probes(director, "a")
    director.post("a", Do(crash_and_go_on))
    director.run()
    assert (a.heard, director.now) == ([], 0)


def test_each_conversation_keeps_its_sender():
    async def remember(c):
        await c.sleep(5 - c.now)
        c.on_note(Note(c.sender))

    director = Director()
    *_, c = probes(director, "a", "b", "c")
    director.post("a", Do(lambda a: a.send("c", Do(remember))))
    director.post("b", Do(lambda b: b.send("c", Do(remember))), at=1)
    director.run()
    assert c.heard == [(5, "a"), (5, "b")]


def test_a_token_returned_to_a_plain_send_arrives_as_any_other():
    director = Director()
    a, _ = probes(director, "a", "b")
    director.post("a", Do(lambda a: a.send("b", answer_after(2))))
    director.run()
    assert a.heard == [(2, "answer")]


def test_awaiting_asyncio_is_an_error():
    director = Director()
    probes(director, "a")
    director.post("a", Do(lambda _: asyncio.sleep(0)))
    with pytest.raises(SimulationError, match="asyncio"):
        director.run()


def test_several_questions_at_once_wait_for_the_slowest_or_the_timeout():
    async def ask(a):
        for timeout in (None, 4):
            answers = await a.ask_all([("b", answer_after(5)), ("b", answer_after(1))], timeout=timeout)
            a.on_note(Note([answer and answer.text for answer in answers]))

    director = Director()
    a, _ = probes(director, "a", "b")
    director.post("a", Do(ask))
    director.run()
    assert a.heard == [(5, ["answer", "answer"]), (9, [None, "answer"])]


def test_a_question_can_be_answered_later_by_a_third_and_conversations_run_side_by_side():
    def forward(b):
        question = b.defer()
        b.send("c", Do(lambda c: c.answer(question, Note("from c"))), delay=3)

    async def ask(a):
        a.on_note(await a.ask("b", Do(forward)))

    director = Director()
    a, *_ = probes(director, "a", "b", "c")
    director.post("a", Do(lambda a: [a.spawn(ask(a)) for _ in range(2)]))
    director.run()
    assert a.heard == [(3, "from c")] * 2
