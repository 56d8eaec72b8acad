"""Backfilling on one pool of cores, written apart from the product and as plainly as can be.

A job is (submit, cores, runtime, estimate), and no runtime is above its estimate. Each function gives the starts.
"""

from math import inf


def earliest(bookings, cores, duration, now, size):
    changes = {now: 0}
    for start, end, taken in bookings:
        for time, step in ((max(start, now), taken), (max(end, now), -taken)):
            changes[time] = changes.get(time, 0) + step
    used, opens = 0, None
    for time in sorted(changes):
        if opens is not None and opens + duration <= time:
            break
        used += changes[time]
        opens = None if used + cores > size else time if opens is None else opens
    return opens


def conservative(jobs, size):
    """As Mu'alem and Feitelson describe it: when a job ends, each waiting job in turn moves as early as it can."""
    booked, starts, coming = {}, {}, list(range(len(jobs)))[::-1]

    def book(job):
        _, cores, _, estimate = jobs[job]
        start = earliest([own for other, own in booked.items() if other != job], cores, estimate, now, size)
        booked[job] = start, start + estimate, cores

    while coming or booked:
        events = [own[0] + (jobs[job][2] if job in starts else 0) for job, own in booked.items()]
        now = min([*events, jobs[coming[-1]][0] if coming else inf])
        ended = [job for job in booked if job in starts and starts[job] + jobs[job][2] <= now]
        for job in ended:
            del booked[job]
        for job in [job for job in booked if job not in starts and ended]:
            book(job)
        starts |= {job: now for job, own in booked.items() if job not in starts and own[0] <= now}
        while coming and jobs[coming[-1]][0] <= now:
            book(coming.pop())
    return [starts[job] for job in range(len(jobs))]


def easy(jobs, size, key):
    """`key` orders the waiting jobs, which are given by their positions."""
    running, waiting, starts, coming = [], [], {}, list(range(len(jobs)))[::-1]

    def decide():
        promised = []
        for job in sorted(waiting, key=key):
            _, cores, _, estimate = jobs[job]
            bookings = [(now, starts[each] + jobs[each][3], jobs[each][1]) for each in running]
            start = earliest(bookings + promised, cores, estimate, now, size)
            if start == now:
                starts[job] = now
                running.append(job)
                waiting.remove(job)
            elif not promised:
                promised = [(start, inf, cores)]

    while coming or waiting:
        now = min([*(starts[job] + jobs[job][2] for job in running), jobs[coming[-1]][0] if coming else inf])
        running = [job for job in running if starts[job] + jobs[job][2] > now]
        decide()
        while coming and jobs[coming[-1]][0] <= now:
            waiting.append(coming.pop())
        decide()
    return [starts[job] for job in range(len(jobs))]
