"""The least flow through a graph without loops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

Arc = tuple[int, int]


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
        flow[entry[node]] += (lacking := max(-surplus[node], 0))
        note(entry[node], lacking)
    for node in sorted(onward):
        flow[onward[node]] += (spare := max(surplus[node], 0))
        note(onward[node], spare)
    # Then send as much as possible back, from the ends to the start.
    sink = max(entry) + 1
    room = {(sink, node): surplus[node] for node in entry if node not in onward}
    for (source, target), amount in flow.items():
        room[source, target], room[target, source] = -surplus[0], amount - least[source, target]
    places = tuple(zip(*room, strict=True))
    matrix = csr_array((list(room.values()), places), shape=(sink + 1, sink + 1), dtype="int32")
    change = maximum_flow(matrix, sink, 0).flow.tocoo()
    for source, target, amount in zip(
        change.row.tolist(), change.col.tolist(), change.data.tolist(), strict=True
    ):
        if (source, target) in flow:
            flow[source, target] += amount
    return flow
