"""The expected visits to each node of a Markov chain, for a program's goals and a game's loops.

They solve a sparse linear system. Three methods are tried until one is accurate: iteration if a
component is large, since its LU factors would fill up, then those factors, and last the
elimination of nodes one by one.

SciPy is imported at first use, so that games without loops start no slower.
"""

from __future__ import annotations

import decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from verification.checker.properties.reachability import components

Floats: TypeAlias = NDArray[np.float64]

_LARGE_COMPONENT = 1000
_MOST_ROUNDS = 500
_NEGLIGIBLE = 1e-18
_RESTART, _MOST_RESTARTS = 50, 20
_ROUNDING = 1e-16
_TOLERANCE = 1e-10
_OUTSIDE = -1


def expected_visits(sources: Any, targets: Any, chances: Floats, exits: Floats) -> Floats:
    """Return the expected visits to each node, on a walk from node 0 that is sure to leave.

    Each edge has one of the `chances`, and `exits` has each node's chance to leave the chain.
    Those are given, as a subtraction from 1 would lose an exit that is seldom taken.

    >>> expected_visits([0, 1], [1, 0], np.array([1, 0.75]), np.array([0, 0.25])).tolist()
    [4.0, 4.0]
    """
    from scipy.sparse import csc_array

    size = len(exits)
    sources, targets = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    labels = components(size, sources, targets)
    # In the order of the components, the factors of the matrix stay about as sparse as it is.
    order = np.argsort(labels, kind="stable")
    ranks = np.argsort(order).astype(np.int32)
    step = csc_array((chances, (ranks[targets], ranks[sources])), shape=(size, size))
    start = np.zeros(size)
    start[ranks[0]] = 1
    is_large = np.bincount(labels).max() > _LARGE_COMPONENT
    visits = _iterated(step, start) if is_large else None
    if visits is None:
        visits = _factorised(step, start, exits[order], "COLAMD" if is_large else "NATURAL")
    if visits is not None:
        return visits[ranks]
    with decimal.localcontext(decimal.Context(Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)):
        return _eliminated(sources.tolist(), targets.tolist(), chances.tolist(), exits.tolist())


def _iterated(step: Any, chances: Floats) -> Floats | None:
    """Add up where play is after each move, and leave a long tail to GMRES; or return `None`."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import gmres
    from threadpoolctl import threadpool_limits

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
        # On a busy machine, BLAS's threads wait for each other far longer than they work.
        with np.errstate(all="ignore"), threadpool_limits(1, user_api="blas"):
            tail, _ = gmres(matrix, chances, tail, rtol=1e-14, restart=_RESTART, maxiter=1)
            # A residual is a chance that is not accounted for, and rounding can hide a further one.
            error = np.abs(chances - matrix @ tail).sum() + _ROUNDING * np.abs(tail).sum()
        if error < _TOLERANCE:
            visits += np.maximum(tail, 0)
            return visits
    return None


def _factorised(step: Any, start: Floats, exits: Floats, order: str) -> Floats | None:
    """Solve by sparse LU factors, or return `None` if rounding has spoilt them."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    matrix = eye_array(len(start), format="csc") - step
    try:
        factors = splu(matrix, permc_spec=order, diag_pivot_thresh=0)
    except RuntimeError:
        return None
    visits: Floats = factors.solve(start)
    if not np.isfinite(visits).all() or visits.min() < 0:
        return None
    return visits if abs((visits * exits).sum() - 1) < _TOLERANCE else None


def _eliminated(
    sources: list[int], targets: list[int], chances: list[float], exits: list[float]
) -> Floats:
    """Solve slowly, but accurately however seldom a loop is left, since nothing is subtracted.

    This is the method of Grassmann, Taksar and Heyman, in decimals because those do not underflow.
    """
    one = decimal.Decimal(1)
    rows = {node: {_OUTSIDE: decimal.Decimal(chance)} for node, chance in enumerate(exits)}
    rows[_OUTSIDE] = {0: one}
    leading_to: dict[int, set[int]] = {node: set() for node in rows}
    leading_to[0].add(_OUTSIDE)
    for source, target, chance in zip(sources, targets, chances, strict=True):
        rows[source][target] = rows[source].get(target, 0) + decimal.Decimal(chance)
        leading_to[target].add(source)

    # For each node, its visits for each visit to one of the earlier nodes.
    weights: dict[int, dict[int, decimal.Decimal]] = {}
    for node in reversed(range(len(exits))):
        row = rows.pop(node)
        row.pop(node, None)
        onward = sum(row.values())
        earlier = sorted(source for source in leading_to[node] if source < node)
        weights[node] = {source: rows[source].pop(node) / onward for source in earlier}
        for source, weight in weights[node].items():
            ask_to_go_on()
            for target, share in row.items():
                rows[source][target] = rows[source].get(target, 0) + weight * share
                leading_to[target].add(source)

    visits = {_OUTSIDE: one}
    for node in range(len(exits)):
        arriving = [visits[source] * weight for source, weight in weights[node].items()]
        visits[node] = sum(arriving, decimal.Decimal(0))
    return np.array([float(visits[node]) for node in range(len(exits))])
