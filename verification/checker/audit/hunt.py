"""Looking for a counterexample in plain runs, once the search has been refused."""

from __future__ import annotations

import contextlib
import heapq
from functools import partial

from verification.checker.audit.plain import run_at_random
from verification.checker.audit.processes import Place, Unavailable
from verification.checker.endings import Inspections
from verification.checker.results import Violation

_RUNS = 200
_LONG_RUN, _TAIL = 2000, 40


def hunt(
    place: Place, inspections: Inspections, lead: list[int], depth: float, deadline: float
) -> Violation | None:
    """Return the shortest violation in a few runs, each in a process of its own.

    The first run begins with the decisions in `lead`. The others branch off as soon after them,
    or after the start, as they can.
    """
    best: Violation | None = None
    pending: list[tuple[int, int, list[int]]] = [(0, 0, list(lead))]
    with contextlib.suppress(Unavailable):
        for seed in range(_RUNS):
            if not pending:
                break
            _, decided, beginning = heapq.heappop(pending)
            length = len(beginning) + (_TAIL if seed else _LONG_RUN)
            if best:
                length = len(best.trace) + len(best.trace.choices)
            job = partial(run_at_random, beginning=beginning, length=length, seed=seed)
            decisions, widths, violation = place.run(
                partial(job, inspections=inspections), deadline
            )
            if violation and len(violation.trace) <= (len(best.trace) - 1 if best else depth):
                best = violation
            for index in range(decided, min(len(decisions), len(beginning) + _TAIL)):
                distance = index - len(lead) * (decisions[:index][: len(lead)] == lead)
                for other in range(min(widths[index], _RUNS)):
                    if other != decisions[index]:
                        heapq.heappush(pending, (distance, index + 1, [*decisions[:index], other]))
    return best
