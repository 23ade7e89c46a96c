"""Exact path counts in a layered graph, in as many machine words as they need."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bpfiles import ask_to_go_on
from games.compiling import compiled_in_place
from games.solver import slices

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
        ask_to_go_on(8 * limbs * len(ending))
        counts = np.zeros((len(ending) + endings, limbs), np.int64)
        counts[0, 0] = 1
        arrays = edge_start, edge_target, usable, ending, counts
        if all(_count(part.start, part.stop, *arrays) for part in slices(len(ending))):
            totals = counts[len(ending) :].tolist()
            return [sum(part << _LIMB_BITS * n for n, part in enumerate(row)) for row in totals]
        limbs *= 2


@compiled_in_place
def _count(
    low: int,
    high: int,
    edge_start: NDArray,
    edge_target: NDArray,
    usable: NDArray,
    ending: NDArray,
    counts: NDArray,
) -> bool:
    """Pass on some nodes' counts; return false if one overflows. The totals follow the nodes."""
    nodes = len(ending)
    for node in range(low, high):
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
