"""The search for the best route: least latency, then fewest hops, then widest, then first found."""

from collections import Counter
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple, TypeAlias

from actors.platform.links import Hop, Link, picoseconds
from actors.platform.memo import Memo

_TREE_CELLS = 2**24
"""How many entries the remembered trees may have in all."""


class _SearchStep(NamedTuple):
    """A search goes from `node` to `neighbour`. In a search towards a root, the hop leads the other way."""

    node: int
    neighbour: int
    hop: Hop
    delay: int


class _End(NamedTuple):
    """A node is joined to the core by the hops `up` to its gate and `down` from it. A gate itself has no such hops."""

    gate: int
    up: tuple[Hop, ...] = ()
    down: tuple[Hop, ...] = ()


_Tree: TypeAlias = list[_SearchStep | None]
"""A tree has the step by which a search reached each node."""


class Graph:
    """The graph finds routes over the links between sites and routers.

    Most sites are leaves, which hang on a single link to a node that is called their gate. Only the other nodes, the
    core, are searched. So all the leaves of a gate share one search, and cost does not grow with the square of the
    sites.
    """

    def __init__(self, links: Sequence[Link]) -> None:
        joined = [(link, link.ends) for link in links if link.ends is not None]
        sides = [
            side for link, (one, other) in joined for side in ((link, one, other, True), (link, other, one, False))
        ]
        degrees = Counter(node for _, node, _, _ in sides)
        leaves = {node for _, node, other, _ in sides if degrees[node] == 1 < degrees[other]}
        self._core = [node for node in degrees if node not in leaves]
        self._ends = {node: _End(number) for number, node in enumerate(self._core)}
        self._outward: list[list[_SearchStep]] = [[] for _ in self._core]
        self._inward: list[list[_SearchStep]] = [[] for _ in self._core]
        for link, node, other, forward in sides:
            hop, delay = link.hop(forward), picoseconds(link.latency)
            if node in leaves:
                self._ends[node] = _End(self._ends[other].gate, (hop,), (link.hop(not forward),))
            elif other not in leaves:
                start, end = self._ends[node].gate, self._ends[other].gate
                self._outward[start].append(_SearchStep(start, end, hop, delay))
                self._inward[end].append(_SearchStep(end, start, hop, delay))
        self._widest = max((step.hop.link.bandwidth for steps in self._outward for step in steps), default=inf)
        self._trees = Memo(self._find_tree, _TREE_CELLS // (len(self._core) + 256))

    def gate(self, node: str) -> str:
        """Return the node that a leaf hangs on. Any other node is its own gate."""
        return self._core[self._ends[node].gate] if node in self._ends else node

    def shortest(self, source: str, destination: str) -> tuple[Hop, ...] | None:
        """Return the hops of the best route between two nodes, or None if nothing joins them."""
        if source == destination or source not in self._ends or destination not in self._ends:
            return () if source == destination else None
        start, end = self._ends[source], self._ends[destination]
        hops = [] if start.gate == end.gate else _climb(self._trees[self._root(start)], end.gate, start.gate)
        return None if hops is None else (*start.up, *reversed(hops), *end.down)

    def towards(self, destination: str, usable: Callable[[Hop], bool]) -> Callable[[str], tuple[Hop, ...] | None]:
        """Return a function that gives any node's best route to `destination` over usable hops, or None.

        One search serves all the nodes.
        """
        end = self._ends.get(destination)
        trees: Memo[_End, _Tree] = Memo(lambda root: _search(*self._root(root), self._inward, usable))

        def from_node(source: str) -> tuple[Hop, ...] | None:
            if source == destination:
                return ()
            start = self._ends.get(source)
            if start is None or end is None or not all(map(usable, start.up + end.down)):
                return None
            hops = [] if start.gate == end.gate else _climb(trees[end], start.gate, end.gate)
            return None if hops is None else (*start.up, *hops, *end.down)

        return from_node

    def _root(self, end: _End) -> tuple[int, float]:
        """Return a node's gate, and the bandwidth above which its own link makes all routes equally wide."""
        return end.gate, min([self._widest, *(hop.link.bandwidth for hop in end.up)])

    def _find_tree(self, root: tuple[int, float]) -> _Tree:
        return _search(*root, self._outward, lambda _: True)


def _search(root: int, width: float, steps: list[list[_SearchStep]], usable: Callable[[Hop], bool]) -> _Tree:
    """Find the best route between the root and every node of the core, by Dijkstra's algorithm."""
    tree: _Tree = [None] * len(steps)
    best = {root: (0, 0, -width)}
    frontier = [(best[root], 0, root)]
    found = 0
    while frontier:
        distance, _, node = heappop(frontier)
        if distance > best[node]:
            continue
        latency, hops, narrowness = distance
        for step in steps[node]:
            _, neighbour, hop, delay = step
            further = (latency + delay, hops + 1, max(narrowness, -hop.link.bandwidth))
            if (neighbour not in best or further < best[neighbour]) and usable(hop):
                best[neighbour], tree[neighbour] = further, step
                found += 1
                heappush(frontier, (further, found, neighbour))
    return tree


def _climb(tree: _Tree, node: int, root: int) -> list[Hop] | None:
    """Return the hops from a node to the root, or None if the search did not reach the node."""
    hops = []
    while step := tree[node]:
        node = step.node
        hops.append(step.hop)
    return hops if node == root else None
