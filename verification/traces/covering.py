"""A few runs that together take every edge. They are found greedily, and may not be the fewest."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator

from verification.traces.graph import START, Edge, RunGraph

_Place = tuple[int, int]
"""A node, and the index of one of its edges."""


def cover(graph: RunGraph, bound: int | None) -> Iterator[list[Edge]]:
    """Yield the paths, each of which takes an edge that none before it has."""
    walker = _Walker(graph)
    return walker.unbounded() if bound is None else walker.within(bound)


class _Walker:
    def __init__(self, graph: RunGraph) -> None:
        self._graph, self._edges = graph, graph.edges
        self._taken: set[_Place] = set()
        sources: list[list[_Place]] = [[] for _ in graph.edges]
        for node, edges in enumerate(graph.edges):
            for index, edge in enumerate(edges):
                sources[edge.target].append((node, index))
        self._way_out: dict[int, _Place] = {}
        """The first step of a shortest path to an end."""
        self._distance = {node: 0 for node, outcome in enumerate(graph.outcomes) if outcome}
        pending = deque(self._distance)
        while pending:
            node = pending.popleft()
            for place in sources[node]:
                if place[0] not in self._distance:
                    self._distance[place[0]] = self._distance[node] + 1
                    self._way_out[place[0]] = place
                    pending.append(place[0])

    def within(self, bound: int) -> Iterator[list[Edge]]:
        """Go the shortest way to each edge that is left, deepest first, and on by new edges."""
        for source in reversed(range(len(self._edges))):
            while untaken := self._untaken(source):
                path, node = [], START
                for edge in self._graph.path_to(source):
                    self._taken.add((node, self._edges[node].index(edge)))
                    path.append(edge)
                    node = edge.target
                node = self._take(untaken[0], path)
                while len(path) <= bound:
                    room = bound - len(path)
                    onward = self._untaken(node)
                    ending = [p for p in onward if self._can_end(self._target(p), room)]
                    if not ending and self._can_end(node, room + 1) and node in self._way_out:
                        ending = [self._way_out[node]]
                    if not (ending or onward):
                        break
                    node = self._take((ending or onward)[0], path)
                yield path

    def unbounded(self) -> Iterator[list[Edge]]:
        """Take every edge of a loop before leaving it, since a run cannot come back."""
        part = self._components()
        places = [(n, index) for n, edges in enumerate(self._edges) for index in range(len(edges))]
        # An edge is open while it, or anything beyond its component, has not been taken.
        open_places, open_count = set(places), Counter(part[node] for node, _ in places)
        left = Counter((part[p[0]], part[p[0]] == part[self._target(p)]) for p in places)
        entered_by: dict[int, list[_Place]] = {}

        def is_inner(place: _Place) -> bool:
            return part[place[0]] == part[self._target(place)]

        def note(place: _Place) -> None:
            left[part[place[0]], is_inner(place)] -= 1
            if not is_inner(place) and open_count[beyond := part[self._target(place)]]:
                entered_by.setdefault(beyond, []).append(place)
                return
            closing = [place]
            while closing:
                open_places.remove(closed := closing.pop())
                open_count[part[closed[0]]] -= 1
                if not open_count[part[closed[0]]]:
                    closing += entered_by.pop(part[closed[0]], [])

        def is_wanted(place: _Place) -> bool:
            if left[part[place[0]], True]:
                return place not in self._taken and is_inner(place)
            return place not in self._taken if left[part[place[0]], False] else place in open_places

        while open_count[part[START]]:
            path: list[Edge] = []
            node = START
            while open_count[part[node]]:
                for place in self._nearest(node, is_wanted, is_inner):
                    if place not in self._taken:
                        note(place)
                    node = self._take(place, path)
            while node in self._way_out:
                node = self._take(self._way_out[node], path)
            yield path

    def _nearest(
        self, start: int, is_wanted: Callable[[_Place], bool], may_pass: Callable[[_Place], bool]
    ) -> list[_Place]:
        arrivals: dict[int, _Place | None] = {start: None}
        pending = deque([start])
        while True:
            node = pending.popleft()
            for index, edge in enumerate(self._edges[node]):
                if is_wanted((node, index)):
                    way = [(node, index)]
                    while arrival := arrivals[way[-1][0]]:
                        way.append(arrival)
                    return way[::-1]
                if edge.target not in arrivals and may_pass((node, index)):
                    arrivals[edge.target] = node, index
                    pending.append(edge.target)

    def _components(self) -> list[int]:
        import networkx  # Slow to load, and only a cover needs it.

        graph = networkx.DiGraph()
        graph.add_nodes_from(range(len(self._edges)))
        graph.add_edges_from((n, e.target) for n, edges in enumerate(self._edges) for e in edges)
        part = [0] * len(self._edges)
        for number, nodes in enumerate(networkx.strongly_connected_components(graph)):
            for node in nodes:
                part[node] = number
        return part

    def _can_end(self, node: int, steps: int) -> bool:
        return self._distance.get(node, steps + 1) <= steps

    def _untaken(self, node: int) -> list[_Place]:
        return [(node, n) for n in range(len(self._edges[node])) if (node, n) not in self._taken]

    def _target(self, place: _Place) -> int:
        return self._edges[place[0]][place[1]].target

    def _take(self, place: _Place, path: list[Edge]) -> int:
        self._taken.add(place)
        path.append(self._edges[place[0]][place[1]])
        return path[-1].target
