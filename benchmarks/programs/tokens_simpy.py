"""tokens_gridstage.py with SimPy's processes and stores.

A process carries each token or, with the argument `callbacks`, a timeout's callback does, which is quicker.
"""

import random
import sys
import time

import simpy

ACTORS, SECONDS = 1000, 500
draw = random.Random(1).random
delivered = 0
BY_CALLBACK = sys.argv[1:] == ["callbacks"]


def carry(environment, store, ball, delay):
    yield environment.timeout(delay)
    store.put(ball)


def player(environment, inbox, stores):
    global delivered
    while True:
        ball = yield inbox.get()
        delivered += 1
        store, delay = stores[int(draw() * ACTORS)], 2 * draw()
        if BY_CALLBACK:
            environment.timeout(delay, ball).callbacks.append(lambda event, store=store: store.put(event.value))
        else:
            environment.process(carry(environment, store, ball, delay))


if __name__ == "__main__":
    environment = simpy.Environment()
    stores = [simpy.Store(environment) for _ in range(ACTORS)]
    for store in stores:
        environment.process(player(environment, store, stores))
        store.put(object())
    began = time.process_time()
    environment.run(until=SECONDS)
    print(delivered / (time.process_time() - began))
