"""Where the nodes of a graph go on the page."""

from functools import lru_cache

import networkx as nx
import numpy as np

_MOST_RELAXED = 600
_STEPS = 120


@lru_cache(maxsize=64)
def positions(nodes: int, edges: tuple[tuple[int, int], ...]) -> list[list[float]]:
    """Points whose distances follow the graph's, lying wider than high. Nothing is random."""
    graph: nx.Graph[int] = nx.empty_graph(nodes)
    graph.add_edges_from(edges)
    turns = 2 * np.pi * np.argsort(list(nx.dfs_preorder_nodes(graph))) / nodes
    points = np.column_stack([np.cos(turns), np.sin(turns)])
    if nodes > 3 and (hub := max(graph, key=graph.degree)) is not None and graph.degree(hub) == len(edges) == nodes - 1:
        turns = 2 * np.pi * (np.arange(nodes) - (np.arange(nodes) > hub)) / (nodes - 1)
        points = np.column_stack([np.cos(turns), np.sin(turns)]) * (np.arange(nodes) != hub)[:, None]
    elif 2 < nodes <= _MOST_RELAXED:
        points = _relaxed(points, nx.floyd_warshall_numpy(graph))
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
    plane *= np.exp(-0.5j * np.angle(np.round((plane**2).sum(), 6) + 0))
    return np.column_stack([plane.real, plane.imag])
