"""Where the nodes of a graph go on the page."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

import networkx as nx
import numpy as np

Vertex = TypeVar("Vertex", bound=Hashable)
Room = tuple[float, float]

CANVAS_ROOM = (130.0, 82.0)
"""The width and height that a node and its words take, in the units of a scenario's `positions`."""

_MOST_RELAXED = 120
_MOST_PARTED = 1500
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def arranged(nodes: Sequence[Vertex], edges: Iterable[tuple[Vertex, Vertex]], room: Room) -> dict[Vertex, list[float]]:
    """Return points in the unit square whose distances follow the graph's. The same graph gets the same points.

    `room` is the share of the width and of the height that a node and its name take.
    """
    number = {node: index for index, node in enumerate(nodes)}
    pairs = tuple((number[one], number[other]) for one, other in edges)
    return dict(zip(nodes, _points(len(nodes), pairs, room) if nodes else (), strict=True))


def completed(
    known: Mapping[Vertex, Sequence[float]], nodes: Sequence[Vertex], edges: Iterable[tuple[Vertex, Vertex]], room: Room
) -> dict[Vertex, list[float]]:
    """Leave the `known` points, and put each other node on the free spot nearest to its neighbours."""
    graph: nx.Graph[Vertex] = nx.Graph(list(edges))
    at = {node: list(known[node]) for node in nodes if node in known}
    spots = _sunflower(min(6 * len(nodes), _MOST_PARTED)) * 1.2
    for node in (node for node in nodes if node not in at):
        taken = np.array(list(at.values())) / room
        near = [at[other] for other in graph.adj.get(node, ()) if other in at] or list(at.values())
        trials = np.mean(near, axis=0) / room + spots
        free = (trial for trial in trials if np.hypot(*(taken - trial).T).min() >= 1.2)
        at[node] = (next(free, trials[-1]) * room).tolist()
    return at


@lru_cache(maxsize=64)
def _points(nodes: int, edges: tuple[tuple[int, int], ...], room: Room) -> list[list[float]]:
    graph: nx.Graph[int] = nx.empty_graph(nodes)
    graph.add_edges_from(edges)
    # The layout takes time with the cube of the nodes, so in a large graph a leaf begins on top of its neighbour.
    anchors = {node: next(iter(near)) for node, near in graph.adjacency() if len(near) == 1 and nodes > _MOST_RELAXED}
    anchors = {leaf: anchor for leaf, anchor in anchors.items() if anchor not in anchors}
    core = _laid_out(graph.subgraph(graph.nodes - anchors.keys()))
    points = _flat(np.array([core[anchors.get(node, node)] for node in graph]))
    turns = _GOLDEN_ANGLE * np.array(list(anchors))
    points[list(anchors)] += 0.1 * np.column_stack([np.cos(turns), np.sin(turns)])
    extent = np.ptp(points, axis=0)
    points = 0.5 + (points - points.min(axis=0) - extent / 2) / np.maximum(extent, max(0.4 * extent.max(), 1e-9))
    if nodes <= _MOST_PARTED:
        points = _parted(points, room, [1 + len(graph[node]) for node in graph])
    rounded: list[list[float]] = points.round(3).tolist()
    return rounded


def _laid_out(graph: "nx.Graph[int]") -> Mapping[int, np.ndarray]:
    """Return points whose distances are nearest to the numbers of hops between the nodes, or a ring of very many."""
    ring = nx.circular_layout(nx.empty_graph(list(nx.dfs_preorder_nodes(graph))))
    return dict(nx.kamada_kawai_layout(graph, pos=ring) if 2 < len(graph) <= 2 * _MOST_RELAXED else ring)


def _flat(points: np.ndarray) -> np.ndarray:
    """Turn the points so that their longest extent lies across the page."""
    plane = (points - points.mean(axis=0)) @ [1, 1j]
    plane *= np.exp(-0.5j * np.angle(np.round((plane**2).mean(), 2)))
    plane *= -1 if plane[0].real > 0 else 1  # The first node stands on the left.
    return np.column_stack([plane.real, plane.imag])


def _parted(points: np.ndarray, room: Room, weights: list[int]) -> np.ndarray:
    """If any nodes overlap, give each its own spot, with the least movement in all."""
    plane = (points / room) @ [1, 1j]
    if (abs(plane[:, None] - plane) + np.eye(len(plane))).min() >= 0.9:
        return points
    from scipy.optimize import linear_sum_assignment

    spots = _sunflower(max(round(2 * np.hypot(*np.reciprocal(room)) ** 2), 4 * len(points))) * room
    reach = np.abs(spots).max(axis=1)
    scale = max(0.5, np.sort(reach)[round(1.1 * len(points))])  # if they do not all fit, each gets less room
    spots = 0.5 + spots[reach <= scale] * 0.5 / scale
    costs = (((points[:, None] - spots) / room) ** 2).sum(axis=2) * np.array(weights)[:, None]
    return np.asarray(spots[linear_sum_assignment(costs)[1]])


def _sunflower(count: int) -> np.ndarray:
    """Return spots about 1 apart, from the middle outwards. Unlike a lattice's, they line up along no edge."""
    radii, turns = 0.6 * np.sqrt(np.arange(count) + (np.arange(count) > 0)), _GOLDEN_ANGLE * np.arange(count)
    return np.column_stack([radii * np.cos(turns), radii * np.sin(turns)])
