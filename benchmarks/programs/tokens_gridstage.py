"""1,000 actors each send a new token to a random other one, after a random delay. Prints tokens a second."""

import random
import time
from dataclasses import dataclass

from director import Actor, Director, handles
from tokens import Token

ACTORS, SECONDS = 1000, 500
NAMES = [f"actor{number}" for number in range(ACTORS)]
draw = random.Random(1).random


@dataclass(frozen=True, slots=True)
class Ball(Token):
    pass


class Player(Actor):
    @handles(Ball)
    def on_ball(self, ball):
        self.send(NAMES[int(draw() * ACTORS)], Ball(), delay=2 * draw())


if __name__ == "__main__":
    director = Director()
    for name in NAMES:
        director.post(director.add(name, Player), Ball())
    began = time.process_time()
    director.run(until=SECONDS)
    print(director.delivered / (time.process_time() - began))
