"""Numbering a graph's runs, so that one can be counted, listed or drawn without the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from verification.traces.graph import START, Edge, RunGraph


def loopless_order(graph: RunGraph) -> list[int] | None:
    """Return the nodes so that every edge leads forward, or `None` if there is a loop."""
    waiting = Counter(edge.target for edges in graph.edges for edge in edges)
    order = [node for node in range(len(graph.edges)) if not waiting[node]]
    for node in order:
        for edge in graph.edges[node]:
            waiting[edge.target] -= 1
            if not waiting[edge.target]:
                order.append(edge.target)
    return order if len(order) == len(graph.edges) else None


class Counts:
    """How many runs go on from each node. With a bound, that depends on the steps taken so far."""

    def __init__(self, graph: RunGraph, keep_cut: bool) -> None:
        self.by_outcome: Counter[str] = Counter()
        """The runs that the bound cuts are here too, under `limit`."""
        self._graph = graph
        self._keep_cut = keep_cut
        self._layers: list[dict[int, int]] = []

    @property
    def total(self) -> int:
        """How many runs are numbered."""
        return self._layers[0][START]

    def count_all(self, order: list[int]) -> None:
        """Count in a graph without loops, where one layer serves for every length."""
        graph, onward, arriving = self._graph, dict[int, int](), Counter({START: 1})
        for node in order:
            for edge in graph.edges[node]:
                arriving[edge.target] += arriving[node]
            if (outcome := graph.outcomes[node]) and arriving[node]:
                self.by_outcome[outcome] += arriving[node]
        for node in reversed(order):
            ends = graph.outcomes[node] is not None
            onward[node] = ends + sum(onward[edge.target] for edge in graph.edges[node])
        self._layers = [onward]

    def count_within(self, bound: int, ask_to_go_on: Callable[[], None]) -> None:
        """Count the runs of at most `bound` events."""
        graph, layers, arriving = self._graph, self._layers, Counter({START: 1})
        while arriving:
            ask_to_go_on()
            layers.append(dict.fromkeys(arriving, 0))
            is_last, following = len(layers) == bound + 2, Counter[int]()
            for node, paths in arriving.items():
                if (outcome := graph.outcomes[node]) or is_last:
                    self.by_outcome[outcome or "limit"] += paths
                    layers[-1][node] = int(bool(outcome) or self._keep_cut)
                else:
                    for edge in graph.edges[node]:
                        following[edge.target] += paths
            arriving = following
        for depth in reversed(range(len(layers) - 1)):
            ask_to_go_on()
            for node in layers[depth]:
                layers[depth][node] += sum(layers[depth + 1][e.target] for e in graph.edges[node])

    def path(self, index: int) -> list[Edge]:
        """Return the run with this number."""
        path: list[Edge] = []
        node, last = START, len(self._layers) - 1
        while self._graph.edges[node] and (not last or len(path) < last):
            onward = self._layers[min(len(path) + 1, last)]
            for edge in self._graph.edges[node]:
                if index < onward[edge.target]:
                    break
                index -= onward[edge.target]
            path.append(edge)
            node = edge.target
        return path
