"""A few runs that together take every edge.

One visit can tour a whole strongly connected component (found by Tarjan's algorithm, in networkx).
So the fewest runs are a minimum flow through the loopless graph of the components, in which each
edge carries at least one run. That flow is any feasible one, less a maximum flow backwards. If
those runs pass a bound on their length, a greedy walk gives shorter ones.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping

from verification.traces.graph import START, OutEdge, RunGraph

Arc = tuple[int, int]

_EdgeId = tuple[int, int]
"""A node, and the index of one of its edges."""


def minimum_flow(least: Mapping[Arc, int]) -> dict[Arc, int]:
    """Return the smallest flow from node 0 that gives each arc at least its amount in `least`.

    Arcs lead to higher numbers and can all be reached. Flow ends at the nodes that none leaves.
    """
    from scipy.sparse import csr_array  # Slow to load, and only a cover needs it.
    from scipy.sparse.csgraph import maximum_flow

    flow, surplus = dict(least), Counter[int]()
    entry, onward = {arc[1]: arc for arc in least}, {arc[0]: arc for arc in least}

    def note(arc: Arc, amount: int) -> None:
        surplus[arc[0]] -= amount
        surplus[arc[1]] += amount

    for arc, amount in least.items():
        note(arc, amount)
    # First any flow that is large enough: fetch what a node lacks, and pass on what it has over.
    for node in sorted(entry, reverse=True):
        lacking = max(-surplus[node], 0)
        flow[entry[node]] += lacking
        note(entry[node], lacking)
    for node in sorted(onward):
        spare = max(surplus[node], 0)
        flow[onward[node]] += spare
        note(onward[node], spare)
    # Then send as much as possible back, from the ends to the start.
    sink = max(entry) + 1
    room = {(sink, node): surplus[node] for node in entry if node not in onward}
    for (source, target), amount in flow.items():
        room[source, target], room[target, source] = -surplus[0], amount - least[source, target]
    ends = tuple(zip(*room, strict=True))
    matrix = csr_array((list(room.values()), ends), shape=(sink + 1, sink + 1), dtype="int32")
    change = maximum_flow(matrix, sink, 0).flow.tocoo()
    for source, target, amount in zip(
        change.row.tolist(), change.col.tolist(), change.data.tolist(), strict=True
    ):
        if (source, target) in flow:
            flow[source, target] += amount
    return flow


def cover(graph: RunGraph, bound: int | None) -> Iterator[list[OutEdge]]:
    """Yield the fewest paths or, if those pass the bound on events, those of a greedy walk."""
    fewest = _RunMaker(graph).fewest()
    if bound is None:
        return fewest
    paths = []
    for path in fewest:
        if len(path) > bound + 1:
            return _RunMaker(graph).within(bound)
        paths.append(path)
    return iter(paths)


class _RunMaker:
    """Makes the paths of one cover, and notes which edges they have taken."""

    def __init__(self, graph: RunGraph) -> None:
        self._graph, self._edges = graph, graph.edges
        self._taken: set[_EdgeId] = set()
        sources: list[list[_EdgeId]] = [[] for _ in graph.edges]
        for node, edges in enumerate(graph.edges):
            for index, edge in enumerate(edges):
                sources[edge.target].append((node, index))
        self._way_out: dict[int, _EdgeId] = {}
        """The first step of a shortest path to an end."""
        self._distance = {node: 0 for node, outcome in enumerate(graph.outcomes) if outcome}
        pending = deque(self._distance)
        while pending:
            node = pending.popleft()
            for edge_id in sources[node]:
                if edge_id[0] not in self._distance:
                    self._distance[edge_id[0]] = self._distance[node] + 1
                    self._way_out[edge_id[0]] = edge_id
                    pending.append(edge_id[0])

    def within(self, bound: int) -> Iterator[list[OutEdge]]:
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

    def fewest(self) -> Iterator[list[OutEdge]]:
        """Follow a minimum flow between the components, and tour each on the first visit."""
        part = self._components()
        inner_left, passes = Counter[int](), Counter[_EdgeId]()
        crossings: dict[Arc, list[_EdgeId]] = {}
        for node, edges in enumerate(self._edges):
            for index, edge in enumerate(edges):
                if part[node] == part[edge.target]:
                    inner_left[part[node]] += 1
                else:
                    crossings.setdefault((part[node], part[edge.target]), []).append((node, index))
        flow = minimum_flow({arc: len(ids) for arc, ids in crossings.items()})
        for arc, ids in crossings.items():
            passes.update(ids)
            passes[ids[0]] += flow[arc] - len(ids)
        has_exit = {source for source, _ in crossings}

        def is_inner(edge_id: _EdgeId) -> bool:
            return part[edge_id[0]] == part[self._target(edge_id)]

        def is_wanted(edge_id: _EdgeId) -> bool:
            if inner_left[part[edge_id[0]]]:
                return edge_id not in self._taken and is_inner(edge_id)
            return passes[edge_id] > 0

        for _ in range(sum(amount for arc, amount in flow.items() if arc[0] == part[START])):
            path: list[OutEdge] = []
            node = START
            while inner_left[part[node]] or part[node] in has_exit:
                for edge_id in self._nearest(node, is_wanted, is_inner):
                    if not is_inner(edge_id):
                        passes[edge_id] -= 1
                    elif edge_id not in self._taken:
                        inner_left[part[node]] -= 1
                    node = self._take(edge_id, path)
            yield path

    def _nearest(
        self, start: int, is_wanted: Callable[[_EdgeId], bool], may_pass: Callable[[_EdgeId], bool]
    ) -> list[_EdgeId]:
        arrivals: dict[int, _EdgeId | None] = {start: None}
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
        """Return each node's strongly connected component, numbered forward from `START`."""
        import networkx  # Slow to load, and only a cover needs it.

        graph = networkx.DiGraph()
        graph.add_nodes_from(range(len(self._edges)))
        graph.add_edges_from((n, e.target) for n, edges in enumerate(self._edges) for e in edges)
        merged = networkx.condensation(graph)
        part = merged.graph["mapping"]
        order = networkx.lexicographical_topological_sort(merged, key=lambda n: n != part[START])
        numbers = {component: number for number, component in enumerate(order)}
        return [numbers[part[node]] for node in range(len(self._edges))]

    def _can_end(self, node: int, steps: int) -> bool:
        return self._distance.get(node, steps + 1) <= steps

    def _untaken(self, node: int) -> list[_EdgeId]:
        return [(node, n) for n in range(len(self._edges[node])) if (node, n) not in self._taken]

    def _target(self, edge_id: _EdgeId) -> int:
        return self._edges[edge_id[0]][edge_id[1]].target

    def _take(self, edge_id: _EdgeId, path: list[OutEdge]) -> int:
        self._taken.add(edge_id)
        path.append(self._edges[edge_id[0]][edge_id[1]])
        return path[-1].target
