"""A graph of play with loops, as a Markov chain: how often play comes to each of its nodes.

Without loops, each node simply passes its paths and its chance on. With them, the expected visits
solve a sparse linear system. Three methods are tried until one is accurate: iteration, then LU
factors, which fill up on a large graph, and last the elimination of nodes one by one.

SciPy is imported at first use, so that games without loops start no slower.
"""

from __future__ import annotations

import decimal
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bpfiles.budget import ask_to_go_on
from games.graph import paths_to_each
from verification.checker.properties.reachability import can_reach, components

_MOST_ROUNDS = 500
_NEGLIGIBLE = 1e-18
_RESTART, _MOST_RESTARTS = 50, 20
_ROUNDING = 1e-16
_TOLERANCE = 1e-10
_RAREST = 1e-280
"""The least that a node within reach is visited, so that no rounding makes it impossible."""
_OUTSIDE = -1


class Chain:
    """Play from node 0, in which each node picks evenly among its `choices`.

    The edges are some or all of those choices. At any other, and at a node with none, play leaves
    the chain. Here node 0 goes round a loop until it ends in node 2, or is trapped in node 3:

    >>> chain = Chain([0, 0, 1, 1, 3], [1, 2, 0, 3, 3], choices=[2, 2, 0, 1])
    >>> (chain.visits * 3).round(9).tolist(), chain.is_trapped.tolist()
    ([4.0, 2.0, 2.0, 1.0], [False, False, False, True])
    """

    def __init__(self, sources: ArrayLike, targets: ArrayLike, choices: ArrayLike) -> None:
        among = np.maximum(choices, 1)
        size = len(among)
        is_reached = can_reach(size, targets, sources, [0])
        tails, heads = np.asarray(sources, np.intp), np.asarray(targets, np.intp)
        tails, heads = tails[is_reached[tails]], heads[is_reached[tails]]
        self.paths = paths_to_each(size, tails, heads)
        """For each node, the number of paths to it, or `None` if they are endless."""

        labels = components(size, tails, heads)
        is_inner = labels[tails] == labels[heads]
        self.is_on_a_loop: NDArray[np.bool_] = np.isin(labels, labels[tails[is_inner]])
        can_leave = np.bincount(tails[is_inner], minlength=size) < among
        self.is_trapped: NDArray[np.bool_] = ~np.isin(labels, labels[can_leave])
        """For each node, whether it is in a *trap*: a set of loops that play cannot leave."""

        goes_on = ~self.is_trapped[tails]
        visits = _expected_visits(tails[goes_on], heads[goes_on], among)
        shared = np.bincount(labels, visits)[labels] / np.bincount(labels)[labels]
        visits = np.where(self.is_trapped, shared, visits)
        self.visits: NDArray[np.float64] = np.where(is_reached, np.maximum(visits, _RAREST), 0)
        """The expected visits to each node. Those of a trap share the chance of getting there."""


def shortest_loop(edge_start: NDArray[np.int32], target: NDArray[np.int32], node: int) -> list[int]:
    """Return the edges of a shortest loop from a node that is on one, by breadth-first search."""
    arrivals: dict[int, tuple[int, int]] = {}
    waiting = deque([node])
    while node not in arrivals:
        ask_to_go_on()
        source = waiting.popleft()
        for edge in range(edge_start[source], edge_start[source + 1]):
            if target.item(edge) not in arrivals:
                arrivals[target.item(edge)] = source, edge
                waiting.append(target.item(edge))
    source, edge = arrivals[node]
    loop = [edge]
    while source != node:
        source, edge = arrivals[source]
        loop.append(edge)
    return loop[::-1]


def _expected_visits(
    sources: NDArray[np.intp], targets: NDArray[np.intp], among: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return the expected visits to each node of a chain that play is sure to leave."""
    from scipy.sparse import csc_array

    size = len(among)
    ends = targets.astype(np.int32), sources.astype(np.int32)
    step = csc_array((1 / among[sources], ends), shape=(size, size))
    exits = among - np.bincount(sources, minlength=size)
    start = np.zeros(size)
    start[0] = 1
    visits = _iterated(step, start)
    if visits is None:
        visits = _factorised(step, start, exits / among)
    if visits is None:
        with decimal.localcontext(decimal.Context(Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)):
            visits = _eliminated(sources.tolist(), targets.tolist(), among.tolist(), exits.tolist())
    return visits


def _iterated(step: Any, chances: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Add up where play is after each move, and leave a long tail to GMRES; or return `None`."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import gmres

    visits = np.zeros(len(chances))
    for _ in range(_MOST_ROUNDS):
        ask_to_go_on()
        visits += chances
        chances = step @ chances
        if chances.sum() < _NEGLIGIBLE:
            return visits
    matrix, tail = eye_array(len(chances), format="csc") - step, np.zeros(len(chances))
    for _ in range(_MOST_RESTARTS):
        ask_to_go_on()
        with np.errstate(all="ignore"):
            tail, _ = gmres(matrix, chances, tail, rtol=1e-14, restart=_RESTART, maxiter=1)
            # A residual is a chance that is not accounted for, and rounding can hide a further one.
            error = np.abs(chances - matrix @ tail).sum() + _ROUNDING * np.abs(tail).sum()
        if error < _TOLERANCE:
            visits += np.maximum(tail, 0)
            return visits
    return None


def _factorised(
    step: Any, start: NDArray[np.float64], leaving: NDArray[np.float64]
) -> NDArray[np.float64] | None:
    """Solve by sparse LU factors, or return `None` if rounding has spoilt them."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    try:
        factors = splu(eye_array(len(start), format="csc") - step, diag_pivot_thresh=0)
    except RuntimeError:
        return None
    visits: NDArray[np.float64] = factors.solve(start)
    if not np.isfinite(visits).all() or visits.min() < 0:
        return None
    return visits if abs((visits * leaving).sum() - 1) < _TOLERANCE else None


def _eliminated(
    sources: list[int], targets: list[int], among: list[int], exits: list[int]
) -> NDArray[np.float64]:
    """Solve slowly, but accurately however seldom a loop is left, since nothing is subtracted.

    This is the method of Grassmann, Taksar and Heyman, in decimals because those do not underflow.
    """
    one = decimal.Decimal(1)
    rows = {node: {_OUTSIDE: one * count / among[node]} for node, count in enumerate(exits)}
    rows[_OUTSIDE] = {0: one}
    leading_to: dict[int, set[int]] = {node: set() for node in rows}
    leading_to[0].add(_OUTSIDE)
    for source, target in zip(sources, targets, strict=True):
        rows[source][target] = rows[source].get(target, 0) + one / among[source]
        leading_to[target].add(source)

    # For each node, its visits for each visit to one of the earlier nodes.
    weights: dict[int, dict[int, decimal.Decimal]] = {}
    for node in reversed(range(len(among))):
        row = rows.pop(node)
        row.pop(node, None)
        onward = sum(row.values())
        earlier = sorted(source for source in leading_to[node] if source < node)
        weights[node] = {source: rows[source].pop(node) / onward for source in earlier}
        for source, weight in weights[node].items():
            ask_to_go_on()
            for target, chance in row.items():
                rows[source][target] = rows[source].get(target, 0) + weight * chance
                leading_to[target].add(source)

    visits = {_OUTSIDE: one}
    for node in range(len(among)):
        arriving = [visits[source] * weight for source, weight in weights[node].items()]
        visits[node] = sum(arriving, decimal.Decimal(0))
    return np.array([float(visits[node]) for node in range(len(among))])
