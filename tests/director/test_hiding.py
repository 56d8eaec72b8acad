import cloudpickle
import pytest
from grids import one_site, run
from probes import Note

from actors import ComputeElement, register
from director import Actor, Director, handles


class Careless(Actor):
    """Nearly every method of it has the name of one of Actor's."""

    async def on_start(self):
        self.heard = [self.stream("mine"), self.set_timer()]
        await self.sleep(1)
        self.heard.append((await self.ask("other", Note("ping"), timeout=5)).text)
        self.heard.append(self.random.random() < 1)

    @handles(Note)
    def answer(self, note):
        self.answer(self.defer(), Note("pong"))

    def stream(self, text):
        return text

    def set_timer(self):
        return "my timer"


@pytest.mark.parametrize("copied", [False, True])
def test_an_actor_keeps_both_its_own_methods_and_those_that_they_hide(copied):
    class Local(Careless):
        def record(self):
            pass

    director = Director()
    for name in ("one", "other"):
        director.add(name, cloudpickle.loads(cloudpickle.dumps(Local)) if copied else Local)
    director.run()
    assert director.actors["one"].heard == ["mine", "my timer", "pong", True]


def test_a_hiding_handler_can_be_extended():
    class Logging(Careless):
        def answer(self, note):
            self.heard.append(note.text)
            super().answer(note)

    director = Director()
    director.add("one", Careless)
    director.add("other", Logging)
    director.run()
    assert "ping" in director.actors["other"].heard
    assert "pong" in director.actors["one"].heard


def test_a_built_in_base_still_gets_its_own_tools_but_a_true_override_is_heeded():
    sent = []

    @register
    class Odd(ComputeElement):
        def set_timer(self, token, at):
            raise AssertionError

        def now(self):
            raise AssertionError

        def send(self, to, token, **options):
            sent.append(type(token).__name__)
            super().send(to, token, **options)

    assert run(one_site({"j": {"runtime": 7}}, type="Odd")).summary["makespan"] == 7
    assert "JobEnded" in sent
