"""What a broker remembers from one job to the next must be what it would have worked out afresh."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from actors.platform.fitting import Fitting
from actors.platform.hardware import ComputeSpec, WorkerGroup
from actors.platform.staging_routes import StagingPaths, quickest_of
from actors.scheduling.queued.forecast import Dispatched, Forecast, Ledger
from actors.scheduling.queued.ready_times import ReadyTimes
from tokens import Job

groups = st.builds(
    WorkerGroup, st.integers(1, 3), st.integers(1, 4), st.sampled_from([1, 2]), st.none() | st.integers(1, 40)
)


@st.composite
def fittings(draw):
    shapes = draw(
        st.lists(
            st.tuples(st.lists(groups, min_size=1, max_size=2), st.none() | st.integers(1, 5)), min_size=1, max_size=4
        )
    )
    elements = [
        ComputeSpec(f"s{number}.ce", f"s{number}", tuple(own), max_walltime=limit)
        for number, (own, limit) in enumerate(shapes)
    ]
    return Fitting(elements, {each.site: "vo" for each in elements}, {})


@given(
    fittings(), st.lists(st.tuples(st.integers(1, 5), st.integers(0, 60), st.none() | st.integers(1, 6)), max_size=8)
)
def test_a_job_fits_where_it_would_by_its_own_figures_and_not_those_of_its_kind(fitting, wants):
    for cores, memory, walltime in wants:
        in_time = [each for each in fitting.elements if (walltime or 0) <= (each.max_walltime or 99)]
        expected = [(each, speed) for each in in_time if (speed := each.speed_for(cores, memory))]
        assert fitting.able(Job("j", cores=cores, memory=memory, walltime=walltime)) == expected


@given(
    fittings(), st.lists(st.tuples(st.integers(0, 12), st.none() | st.integers(0, 3), st.integers(1, 9)), max_size=30)
)
def test_the_ready_times_that_are_kept_are_those_of_asking_every_forecast(fitting, jobs):
    elements = fitting.elements
    ledger = Ledger([0.0] * len(elements), [0.0] * len(elements))
    forecasts = [Forecast(position, each.cores, 30, 1000, ledger) for position, each in enumerate(elements)]
    ready = ReadyTimes(forecasts, fitting)
    for number, (memory, target, duration) in enumerate(jobs):
        shares = [each.memory_share(1, memory) for each in elements]
        expected = [each.ready_at(1, share, 0.0)[0] for each, share in zip(forecasts, shares, strict=True)]
        assert ready.for_job(1, memory, 0.0).tolist() == expected
        if target is not None and target < len(elements):
            forecasts[target].add(f"j{number}", Dispatched(0.0, duration, 1, shares[target], 0.0, number))
            ready.stale.add(target)


def test_each_element_gets_the_path_of_its_own_quickest_holder():
    near = StagingPaths(np.array([1.0, 1.0, 9.0, 1.0]), np.array([2.0, 1.0, 1.0, 1.0]), np.array([[1], [2], [3], [4]]))
    wide = StagingPaths(np.full(4, 6.0), np.full(4, 0.5), np.array([[5, 9], [6, 9], [7, 9], [8, 9]]))
    # Ten bytes take 21, 11 and 19 s from the first holder, and 11 s from the second. The last row is not asked for.
    paths = quickest_of([near, wide], 10, np.array([True, True, True, False]))
    assert paths.hops.tolist() == [[5, 9], [2, 0], [7, 9], [0, 0]]
    assert (paths.latency.tolist(), paths.pace.tolist()) == ([6, 1, 6, 0], [0.5, 1, 0.5, 0])
