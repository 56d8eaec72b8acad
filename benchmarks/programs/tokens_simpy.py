"""tokens_gridstage.py with SimPy's processes and stores."""

import random
import time

import simpy

ACTORS, SECONDS = 1000, 500
draw = random.Random(1).random
delivered = 0


def carry(environment, store, ball, delay):
    yield environment.timeout(delay)
    store.put(ball)


def player(environment, inbox, stores):
    global delivered
    while True:
        ball = yield inbox.get()
        delivered += 1
        environment.process(carry(environment, stores[int(draw() * ACTORS)], ball, 2 * draw()))


if __name__ == "__main__":
    environment = simpy.Environment()
    stores = [simpy.Store(environment) for _ in range(ACTORS)]
    for store in stores:
        environment.process(player(environment, store, stores))
        store.put(object())
    began = time.process_time()
    environment.run(until=SECONDS)
    print(delivered / (time.process_time() - began))
