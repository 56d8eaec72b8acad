import random

from actors.compute.claims import Claims


def test_a_snapshot_keeps_the_claims_of_its_moment_whatever_happens_later():
    claims, plain, draw, taken = Claims(), {}, random.Random(1), []
    for step in range(3000):
        name = f"job{draw.randrange(40)}"
        if name not in plain:
            plain[name] = (float(step), draw.randint(1, 4), 0)
            claims.set(name, plain[name])
        elif draw.random() < 0.3:
            plain[name] = (step + 0.5, *plain[name][1:])
            claims.move_end(name, step + 0.5)
        else:
            assert claims.pop(name) == plain.pop(name)
        taken.append((claims.snapshot(), sorted(plain.values())))
    assert all(sorted(snapshot) == expected for snapshot, expected in taken)
    assert max(len(snapshot.changes) for snapshot, _ in taken) < 200  # The journal does not grow with the run.
