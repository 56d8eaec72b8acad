"""Routes are searched only among the nodes that are no leaves, and must be those of a search of all."""

from itertools import pairwise, permutations

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors import Link, Topology
from actors.platform.fan import Fan
from tokens import Endpoint


@st.composite
def networks(draw):
    """A tree, which has many leaves, with a few more links."""
    nodes = [f"n{number}" for number in range(draw(st.integers(2, 8)))]
    pairs = [(node, draw(st.sampled_from(nodes[:index]))) for index, node in enumerate(nodes) if index]
    pairs += draw(st.lists(st.permutations(nodes).map(lambda order: tuple(order[:2])), max_size=3))
    figures = st.tuples(st.sampled_from([1, 2, 5]), st.sampled_from([0, 1, 2]))
    graph = nx.Graph(pairs)
    for ends in graph.edges:
        graph.edges[ends]["link"] = Link("-".join(ends), *draw(figures), ends=ends)
    return graph, Topology([link for *_, link in graph.edges(data="link")], None, {})


def best_by_trying_all(graph, source, destination):
    ways = [
        [graph.edges[step]["link"] for step in pairwise(way)] for way in nx.all_simple_paths(graph, source, destination)
    ]
    return min(((sum(each.latency for each in way) * 10**12, len(way)) for way in ways), default=None)


def assert_leads(route, source, destination):
    for link, direction in route.hops:
        assert source == link.ends[direction == "back"]
        source = link.ends[direction == "forward"]
    assert source == destination


@given(networks(), st.integers(0, 20))
def test_routes_and_detours_have_the_least_latency_and_then_the_fewest_hops(network, cut):
    graph, topology = network
    dead = topology.links[cut % len(topology.links)]
    for source, destination in permutations(graph, 2):
        route = topology.between(source, destination)
        assert_leads(route, source, destination)
        assert route.distance[:2] == best_by_trying_all(graph, source, destination)
        detour = topology.detours(destination, lambda hop: hop.link is not dead)(source)
        expected = best_by_trying_all(nx.restricted_view(graph, [], [dead.ends]), source, destination)
        assert (detour and detour.distance[:2]) == expected
        if detour:
            assert_leads(detour, source, destination)


@given(networks())
def test_a_fan_has_the_figures_of_each_route(network):
    graph, topology = network
    fan = Fan(topology, list(map(Endpoint, graph)))
    for source in graph:
        latency, pace = fan.columns(fan.heads(Endpoint(source)))
        for row, node in enumerate(graph):
            route = topology.between(source, node)
            assert node == source or (latency[row], pace[row]) == pytest.approx((route.latency, 1 / route.bandwidth))
            assert fan.latencies_to(source)[row] == pytest.approx(topology.between(node, source).latency)
