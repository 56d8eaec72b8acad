import random
from collections import Counter
from itertools import islice
from math import inf

import pytest
from grids import ce, column, durations, link, run, se, site, store_and_farm
from hypothesis import given
from hypothesis import strategies as st

import topologies
from actors import Link, Route
from actors.network.sharing import Traffic


def pair(network, *flows):
    """Each flow is 1 GB from the first of its two sites to the second."""
    return {
        "sites": {name: site(ce=ce(workers=4), se=se()) for name in "ab"},
        "network": network,
        "files": {f"f{i}": {"size": "1 GB", "at": flow[0]} for i, flow in enumerate(flows)},
        "workload": {
            "jobs": {f"j{i}": {"runtime": 1, "site": flow[1], "inputs": f"f{i}"} for i, flow in enumerate(flows)}
        },
    }


def times(network, *flows):
    return [time for _, time in sorted(durations(run(pair(network, *flows))).items())]


@pytest.mark.parametrize(
    ("sharing", "expected"), [("duplex", [20, 20, 10]), ("shared", [30, 30, 30]), ("none", [10, 10, 10])]
)
def test_sharing(sharing, expected):
    assert times({"links": [link("a", "b", sharing=sharing)]}, "ab", "ab", "ba") == pytest.approx(expected)


def test_rates_change_as_flows_come_and_go():
    # A has 600 MB left at 4 s and shares for 12 s; B then has 400 MB to go alone.
    jobs = {"x": {"runtime": 1, "inputs": ["A"]}, "y": {"submit": 4, "runtime": 1, "inputs": ["B"]}}
    assert run(store_and_farm(jobs, workers=2)).transfers.column("finish") == pytest.approx([16, 20])


@given(
    st.lists(st.tuples(st.integers(1, 100), st.sampled_from(["duplex", "none"])), min_size=4, max_size=4),
    st.lists(st.tuples(st.sets(st.integers(0, 3), min_size=1), st.integers(1, 3)), max_size=8),
)
def test_every_flow_has_a_full_link_on_which_none_is_faster(kinds, flows):
    hops = [Link(str(i), bandwidth, sharing=sharing).hop(True) for i, (bandwidth, sharing) in enumerate(kinds)]
    traffic, order = Traffic(lambda hop: hop.link.bandwidth), iter(range(10**6))
    for path, count in flows:  # shared again at every change, which must come to the same as once at the end
        for number in range(count + 1):
            traffic.add(Route(tuple(hops[i] for i in sorted(path))), 1, next(order), number == count)
            traffic.reshare()
        traffic.take_out(lambda is_extra: is_extra)
        traffic.reshare()
    groups = [(lane.route.hops, len(lane.flows)) for lane in traffic.lanes.values()]
    rates = [lane.rate for lane in traffic.lanes.values()]
    assert sum(count for _, count in groups) == sum(count for _, count in flows)
    for (path, _), rate in zip(groups, rates, strict=True):
        bottlenecks = 0
        for hop in path:
            on_it = [other for (p, n), other in zip(groups, rates, strict=True) if hop in p for _ in range(n)]
            on_it = [rate] if hop.link.sharing == "none" else on_it
            assert sum(on_it) <= hop.link.bandwidth + 1e-9
            bottlenecks += sum(on_it) >= hop.link.bandwidth - 1e-9 and rate >= max(on_it) - 1e-9
        assert bottlenecks


def fair_rates(paths, bandwidths):
    """Max-min fairness by its definition: fill the link with the least share, and go on without its flows."""
    rates, left = {}, list(bandwidths)
    while rising := {flow: path for flow, path in paths.items() if flow not in rates}:
        users = {link: [flow for flow in rising if link in rising[flow]] for link in set().union(*rising.values())}
        share, full = min((left[link] / len(own), link) for link, own in users.items())
        for flow in users[full]:
            rates[flow] = share
            for each in rising[flow]:
                left[each] -= share
    return rates


@given(
    st.lists(st.integers(1, 100), min_size=5, max_size=5),
    st.lists(st.tuples(st.integers(0, 9), st.sets(st.integers(0, 4), min_size=1), st.integers(1, 300)), max_size=12),
)
def test_flows_keep_their_progress_as_their_bottlenecks_change(bandwidths, flows):
    hops = [Link(str(number), bandwidth).hop(True) for number, bandwidth in enumerate(bandwidths)]
    traffic, left, now = Traffic(lambda hop: hop.link.bandwidth), {}, 0.0
    coming = sorted(range(len(flows)), key=lambda flow: flows[flow][0])
    while coming or left:
        while coming and flows[coming[0]][0] <= now:
            flow = coming.pop(0)
            _, path, left[flow] = flows[flow]
            traffic.add(Route(tuple(hops[each] for each in sorted(path))), left[flow], flow, flow)
        traffic.reshare()
        rates = fair_rates({flow: flows[flow][1] for flow in left}, bandwidths)
        soonest = min((left[flow] / rates[flow] for flow in left), default=inf)
        assert traffic.soonest() == pytest.approx(soonest, abs=1e-9)
        until = min(now + soonest, flows[coming[0]][0] if coming else inf)
        traffic.advance(until - now)
        left, now = {flow: left[flow] - rates[flow] * (until - now) for flow in left}, until
        through = {flow for flow in left if left[flow] <= rates[flow] * 1e-9}
        assert {flow for _, flow in traffic.take_finished(1e-9)} == through
        left = {flow: left[flow] for flow in left if flow not in through}


FLOW = st.tuples(st.sets(st.integers(0, 3), min_size=1, max_size=2), st.sampled_from([None, 1, 2, 30]))


@given(
    st.lists(st.integers(1, 100), min_size=4, max_size=4),
    st.lists(st.lists(FLOW | st.integers(0, 9), min_size=1, max_size=3), max_size=15),
)
def test_flows_with_limits_come_and_go_and_leave_what_fair_sharing_leaves(bandwidths, instants):
    """A number takes out one of the flows. A limit counts as a link that its flow has to itself."""
    ends = [("a", "b"), ("b", "c"), None, None]  # two links between sites, and two inside one
    hops = [Link(str(number), bandwidth, ends=ends[number]).hop(True) for number, bandwidth in enumerate(bandwidths)]
    limits = {rate: [Link("", rate, sharing="none").hop(True)] for rate in (1, 2, 30)} | {None: []}
    traffic, flows, capacities = Traffic(lambda hop: hop.link.bandwidth), {}, list(bandwidths)
    for changes in instants:
        for change in changes:
            if not isinstance(change, int):
                route, own = Route((*(hops[each] for each in sorted(change[0])), *limits[change[1]])), len(capacities)
                flows[own] = route, {*change[0], own}
                capacities.append(change[1] or 1000)
                traffic.add(route, 1, own, own)
            elif flows:
                own = list(flows)[change % len(flows)]
                traffic.remove(flows.pop(own)[0], own)
        traffic.reshare()
        rates = fair_rates({flow: path for flow, (_, path) in flows.items()}, capacities)
        assert {flow: traffic.lanes[route.hops].rate for flow, (route, _) in flows.items()} == pytest.approx(rates)
        used = [sum(rates[flow] for flow, (_, path) in flows.items() if link in path) for link in range(4)]
        left = [bandwidth - taken for bandwidth, taken in zip(bandwidths, used, strict=True)]
        assert list(map(traffic.left_on, hops)) == pytest.approx(left, abs=1e-6)


def play_crowd(seed):
    """Return every rate and end of many flows over two links between sites and their workers' own links."""
    draw, log = random.Random(seed), []
    wide = [Link(name, draw.uniform(50, 500), ends=("a", "b")).hop(True) for name in "xy"]
    own = [Link(str(number), draw.choice([10, 40, 100])).hop(True) for number in range(60)]
    limits = [Link("", rate, sharing="none").hop(True) for rate in (5, 30)]
    ordinary = Traffic(lambda hop: hop.link.bandwidth)
    spare, numbers = Traffic(ordinary.left_on), iter(range(10**6))
    for step in range(200):
        for number in islice(numbers, draw.choice([0, 1, 4]) if step % 100 < 30 else 0):
            hops = draw.choice(own), *draw.sample(wide, draw.randint(0, 2)), *draw.sample(limits, draw.randint(0, 1))
            (ordinary if number % 10 else spare).add(Route(hops), draw.uniform(1, 300), number, number)
        spare.capacities_changed(ordinary.reshare())
        spare.reshare()
        seconds = min(ordinary.soonest(), spare.soonest(), 1)
        for traffic in ordinary, spare:
            traffic.advance(seconds)
            log += [[lane.rate for lane in traffic.lanes.values()], [flow for _, flow in traffic.take_finished(1e-9)]]
    return log


@pytest.mark.parametrize("seed", range(10))
def test_leaving_out_the_links_that_are_far_from_full_changes_no_digit(seed, monkeypatch):
    monkeypatch.setattr("actors.network.sharing._CROWD", 2)
    folded = play_crowd(seed)
    monkeypatch.setattr("actors.network.sharing._CROWD", inf)
    assert folded == play_crowd(seed)


@pytest.mark.parametrize("seed", range(10))
def test_sharing_names_every_link_whose_use_changes_when_crowds_come_and_go(seed):
    """Prefetches get what is left on a link, and are shared again only on the links that are named."""
    draw, traffic, before = random.Random(seed), Traffic(lambda hop: hop.link.bandwidth), Counter()
    wide = [Link(name, draw.uniform(100, 300), ends=("a", "b")).hop(True) for name in "xy"]
    for step in range(30):
        for number in range(step * 50, step * 50 + draw.choice([0, 0, 1, 40])):
            own = Link(str(number), draw.choice([40, 100])).hop(True)
            traffic.add(Route((own, *draw.sample(wide, draw.randint(1, 2)))), 1, number, number)
        named, used = set(traffic.reshare()), Counter()
        for hops, lane in traffic.lanes.items():
            used.update(dict.fromkeys(hops, lane.rate))
        assert {hop for hop in used if used[hop] != pytest.approx(before[hop])} <= named
        share, before = draw.choice([0.1, 0.9]), used
        traffic.take_out({number for number in range(1500) if draw.random() < share}.__contains__)


def test_a_finish_at_a_crowded_link_visits_no_other_workers_link(monkeypatch):
    shared, traffic, visits = Link("s", 100).hop(True), Traffic(lambda hop: hop.link.bandwidth), []
    for number in range(500):
        traffic.add(Route((Link(str(number), 10).hop(True), shared)), 1 + number, number, number)
    traffic.reshare()
    fill = traffic._fill
    monkeypatch.setattr(traffic, "_fill", lambda channels: visits.append(len(channels)) or fill(channels))
    for left in range(500, 0, -1):
        # Each flow has one byte more to send than the one before it.
        assert traffic.soonest() == pytest.approx(1 / min(100 / left, 10))
        traffic.advance(traffic.soonest())
        assert len(traffic.take_finished(1e-9)) == 1
        traffic.reshare()
    assert visits[:480] == [1] * 480


@pytest.mark.parametrize("ends", [("a", "b"), None])
@pytest.mark.parametrize("path", ["ss", "sws"])
def test_a_route_that_crosses_a_link_twice_takes_two_shares_and_gives_both_back(path, ends):
    hops = {"s": Link("s", 90, sharing="shared", ends=ends).hop(True), "w": Link("w", 1000).hop(True)}
    traffic, twice = Traffic(lambda hop: hop.link.bandwidth), Route(tuple(hops[each] for each in path))
    traffic.add(twice, 30, 1, "twice")
    traffic.add(Route((hops["s"],)), 120, 2, "once")
    for seconds, flow in [(30 / 30, "twice"), ((120 - 30) / 90, "once")]:
        traffic.reshare()
        assert traffic.soonest() == pytest.approx(seconds)
        traffic.advance(seconds)
        assert [each for _, each in traffic.take_finished(1e-9)] == [flow]
    assert traffic.left_on(hops["s"]) == 90


def test_a_link_that_changes_while_it_is_idle_gives_the_next_flow_its_new_bandwidth():
    hop, bandwidths = Link("l", 100, ends=("a", "b")).hop(True), [100]
    traffic = Traffic(lambda _: bandwidths[-1])
    traffic.add(Route((hop,)), 200, 1, "first")
    traffic.reshare()
    traffic.remove(Route((hop,)), "first")
    bandwidths.append(25)
    traffic.add(Route((hop,)), 200, 2, "second")
    traffic.reshare()
    assert traffic.soonest() == 200 / 25


def test_parallel_links_add_up():
    assert times({"links": [link("a", "b"), link("b", "a", "150 MB/s")]}, "ab") == [4]


def route(*links, **more):
    topology = topologies.load(pair({"routers": ["r", "s"], "links": list(links), **more})).grid.topology
    return [hop.link.name for hop in topology.between("a", "b").hops]


def test_routes_take_least_latency_then_fewest_hops_then_widest():
    around = [link("a", "r", latency=0.1), link("r", "b", latency=0.2)]
    assert route(link("a", "b", "1 TB/s", latency=0.4), *around) == ["a-r", "r-b"]
    assert route(*around, link("a", "b", "1 kB/s", latency=0.3)) == ["a-b"]
    wider = [link("a", "s", "1 GB/s", latency=0.15), link("s", "b", "1 GB/s", latency=0.15)]
    assert route(*around, *wider) == ["a-s", "s-b"]


def test_a_declared_route_wins_and_may_hold_one_way_only():
    links = [link("a", "b"), link("a", "r", "10 MB/s"), link("b", "r", name="last")]
    routes = [{"from": "a", "to": "b", "links": ["a-r", "last"], "symmetric": False}]
    assert times({"routers": ["r"], "links": links, "routes": routes}, "ab", "ba") == [100, 10]


def test_tokens_take_the_routes_latency():
    # The job goes to b, b asks a for the file, and the file's last byte takes the latency too.
    results = run(pair({"links": [link("a", "b", latency=0.5)]}, "ab"))
    assert (results.jobs[0].start, results.jobs[0].returned) == (0.5 + 0.5 + 10.5, 13)


def test_a_job_travels_from_its_origin():
    scenario = pair({"links": [link("a", "b", latency=2)]})
    scenario["workload"]["jobs"] = {"j": {"runtime": 1, "site": "a", "origin": "b"}}
    assert column(scenario, "start") == {"j": 2}


def test_a_constant_load_takes_its_share_and_a_links_own_comes_first():
    assert times({"links": [link("a", "b")], "background": {"load": "75%"}}, "ab") == [40]
    assert times({"links": [link("a", "b", load=0.5)], "background": {"load": "75%"}}, "ab") == [20]


def test_a_varying_load_is_integrated_and_does_not_depend_on_the_traffic():
    network = {
        "links": [link("a", "b")],
        "background": {"load": {"distribution": "uniform", "min": 0, "max": 0.9}, "period": 3},
    }
    results = run(pair(network, "ab"))
    finish = results.transfers[0].finish
    sent = sum((min(row.finish, finish) - row.start) * 1e8 * (1 - row.load) for row in results.loads)
    assert sent == pytest.approx(1e9)
    assert len(set(results.loads.column("load"))) > 3
    later = run(pair(network, "ab"), overrides={"workload.jobs.j0.submit": 7})
    assert later.loads[0] == results.loads[2]


def test_links_inside_a_site():
    jobs = {"j": {"count": 2, "runtime": 1, "inputs": ["A"]}}
    scenario = store_and_farm(jobs, workers=2)
    assert column(scenario, "start", sites__store__actors__se__bandwidth="10 MB/s") == {"j1": 100, "j2": 100}
    assert column(scenario, "start", sites__farm__actors__ce__bandwidth="50 MB/s") == {"j1": 30, "j2": 30}
    shared = run(scenario, overrides={"sites.farm.actors.ce.backbone.bandwidth": "50 MB/s"})
    assert (shared.jobs.column("start"), shared.summary["bytes_moved"]) == ([50, 50], 1e9)
