"""Where the nodes of a graph go on the page."""

from functools import lru_cache

import networkx as nx
import numpy as np

_MOST_RELAXED = 600
_STEPS = 120


@lru_cache(maxsize=64)
def positions(nodes: int, edges: tuple[tuple[int, int], ...], room: tuple[float, float]) -> list[list[float]]:
    """Points whose distances follow the graph's, lying wider than high. Nothing is random.

    `room` is the share of the width and of the height that a node and its name take.
    """
    graph: nx.Graph[int] = nx.empty_graph(nodes)
    graph.add_edges_from(edges)
    turns = 2 * np.pi * np.argsort(list(nx.dfs_preorder_nodes(graph))) / nodes
    points = np.column_stack([np.cos(turns), np.sin(turns)])
    hub = max(graph, key=lambda node: len(graph[node]))
    if 2 < len(graph[hub]) == graph.number_of_edges() == nodes - 1:  # a star keeps its order
        turns = 2 * np.pi * (np.arange(nodes) - (np.arange(nodes) > hub)) / (nodes - 1)
        points = np.column_stack([np.cos(turns), np.sin(turns)]) * (np.arange(nodes) != hub)[:, None]
    elif 2 < nodes <= _MOST_RELAXED:
        points = _parted(_relaxed(points, nx.floyd_warshall_numpy(graph)), room)
    rounded: list[list[float]] = points.round(3).tolist()
    return rounded


def _relaxed(points: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """Stress majorisation, then a turn that lays the longest extent flat."""
    hops = np.minimum(hops, hops[np.isfinite(hops)].max() + 1)
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.inv(np.diag(weights.sum(1)) - weights + 1)
    plane = points[:, 0] + 1j * points[:, 1]
    for _ in range(_STEPS):
        apart = plane[:, None] - plane
        plane = inverse @ (weights * hops * apart / np.maximum(abs(apart), 1e-9)).sum(1)
    plane *= np.exp(-0.5j * np.angle(np.round((plane**2).sum(), 6)))
    return np.column_stack([plane.real, plane.imag])


def _parted(points: np.ndarray, room: tuple[float, float]) -> np.ndarray:
    """In the unit square, pushed apart where they would overlap."""
    points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 0.5)
    for _ in range(_STEPS // 3):
        plane = (points / room) @ [1, 1j]
        apart = plane[:, None] - plane
        push = (apart / np.maximum(abs(apart), 1e-9) * np.maximum(1 - abs(apart), 0)).sum(1) / 2
        points = np.clip(points + np.column_stack([push.real, push.imag]) * room, 0, 1)
    return np.asarray(points)
