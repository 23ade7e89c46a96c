"""Exact path counts in a layered graph, in as many machine words as they need."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from games.compiling import compiled_in_place

_LIMB_BITS = 62


def count_paths(
    edge_start: NDArray[np.int32],
    edge_target: NDArray[np.int32],
    usable: NDArray[np.bool_],
    ending: NDArray[np.int8],
    endings: int,
) -> list[int]:
    """Count the paths from node 0 over usable edges, by the `ending` of their last node.

    Edges lead to higher nodes, and `ending` is -1 where a path does not end.
    """
    limbs = 1
    while True:
        counts = np.zeros((len(ending) + endings, limbs), np.int64)
        if _count(edge_start, edge_target, usable, ending, counts):
            totals = counts[len(ending) :].tolist()
            return [sum(part << _LIMB_BITS * n for n, part in enumerate(row)) for row in totals]
        limbs *= 2


@compiled_in_place
def _count(
    edge_start: NDArray, edge_target: NDArray, usable: NDArray, ending: NDArray, counts: NDArray
) -> bool:
    """Return false if a count overflows. The totals are the rows after the nodes."""
    nodes = len(ending)
    counts[0, 0] = 1
    for node in range(nodes):
        ends = ending[node] >= 0
        for edge in range(edge_start[node], edge_start[node + 1] + ends):
            if ends or usable[edge]:
                target = nodes + ending[node] if ends else edge_target[edge]
                carry = 0
                for limb in range(counts.shape[1]):
                    total = counts[target, limb] + counts[node, limb] + carry
                    counts[target, limb] = total & ((1 << _LIMB_BITS) - 1)
                    carry = total >> _LIMB_BITS
                if carry:
                    return False
    return True
