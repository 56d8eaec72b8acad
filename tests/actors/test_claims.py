import pickle
import random
from itertools import pairwise

import pytest

from actors.compute.claims import Claims, SortedClaims
from actors.scheduling.queued.playback import Playback


@pytest.fixture(scope="module")
def history():
    """Snapshots of claims that come, move and go at random, each with a plain copy made at that moment."""
    claims, plain, draw, taken = Claims(), {}, random.Random(1), []
    for step in range(3000):
        name = f"job{draw.randrange(40)}"
        if name not in plain:
            plain[name] = (float(draw.randrange(9)), draw.randint(1, 4), draw.randrange(3))
            claims.set(name, plain[name])
        elif draw.random() < 0.3:
            plain[name] = (step + 0.5, *plain[name][1:])
            claims.move_end(name, step + 0.5)
        else:
            assert claims.pop(name) == plain.pop(name)
        taken.append((claims.snapshot(), dict(plain)))
    return taken


def test_a_snapshot_keeps_the_claims_of_its_moment_whatever_happens_later(history):
    assert all(snapshot.by_name() == plain for snapshot, plain in history)
    assert max(len(snapshot._changes) for snapshot, _ in history) < 200  # The journal does not grow with the run.


def test_a_snapshot_is_a_value(history):
    for (snapshot, plain), (other, others) in pairwise(history[:200]):
        copy = pickle.loads(pickle.dumps(snapshot))
        assert (copy == snapshot, copy != snapshot, hash(copy), len(copy)) == (True, False, hash(snapshot), len(plain))
        assert (snapshot == other) == (plain == others)


def test_sorted_claims_follow_snapshots_that_are_near_or_far_and_later_or_earlier(history):
    followed, draw, at = SortedClaims(), random.Random(2), 0
    for _ in range(1000):
        snapshot, plain = history[at := (at + draw.choice([0, 1, 1, 2, 5, 60, -3])) % len(history)]
        followed.follow(snapshot)
        assert followed.by_end == sorted((claim, name) for name, claim in plain.items())
        assert [followed.cores, followed.memory] == [sum(each[part] for each in plain.values()) for part in (1, 2)]


@pytest.mark.parametrize("seed", range(20))
def test_a_playback_that_reads_few_running_jobs_starts_each_job_when_all_of_them_would_let_it(seed):
    draw = random.Random(seed)
    held = [(float(draw.randint(1, 500)), draw.randint(1, 3), draw.randint(0, 9)) for _ in range(400)]
    cores, memory = (sum(each[part] for each in held) for part in (1, 2))
    playback, start = Playback(0, 0, [(claim, "") for claim in sorted(held)]), 0.0

    def fits(time, job):
        later = [each for each in held if each[0] > time]
        return sum(each[1] for each in later) + job[1] <= cores and sum(each[2] for each in later) + job[2] <= memory

    for number in range(12):
        job = float(draw.randint(1, 300)), draw.choice([1, 5, 70]), draw.choice([0, 5, 300])
        start = next(
            time for time in sorted({start, *(end for end, _, _ in held)}) if time >= start and fits(time, job)
        )
        assert playback.ready_at(*job[1:]) == start
        playback.take([job], 0.0)
        held.append((start + job[0], *job[1:]))
        if number == 2:
            playback.postpone(0.0, 1000.0)
            start, held = start + 1000, [(end + 1000, *rest) for end, *rest in held]
