"""The chance that a run with `random_ties` meets each `sometimes` goal.

Such runs form a Markov chain, and the chance to reach one of its states solves a sparse linear
system. Three methods are tried until one is accurate: BiCGSTAB if a component is large, then LU
factors, and last the elimination of states one by one.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import bicgstab, splu

from bp import ProgramError
from verification.checker.graph import START, Exploration
from verification.checker.properties.reachability import can_reach, components
from verification.checker.space.outcomes import Rows, chance_of, chances_of_ends
from verification.checker.space.state_space import Goal
from verification.checker.space.stepping import NO_EVENT, Step

_TOLERANCE = 1e-11
_ROUNDS = 8
_LARGE_COMPONENT = 1000

_SMALLEST_CHANCE = 1e-300


def chance_to_reach(
    sources: Any, targets: Any, chances: Any, start: int, goal: int, heed: Callable[[], object]
) -> float:
    """Return the chance that a Markov chain gets to `goal`.

    No transition leads to `start`, or from `goal`.
    """
    size = int(max(sources.max(), targets.max(), goal)) + 1
    never = ~can_reach(size, sources, targets, [goal])
    surely = ~can_reach(size, sources, targets, np.flatnonzero(never))
    if never[start] or surely[start]:
        return float(surely[start])
    # Each open state can get to both kinds of closed one, so the equations have one solution.
    is_open = ~(never | surely)
    count = int(is_open.sum())
    labels = components(size, sources, targets)[is_open]
    unknowns = np.where(surely, count, count + 1)
    # In the order of the components, the factors of the matrix stay about as sparse as it is.
    unknowns[np.flatnonzero(is_open)[np.argsort(labels, kind="stable")]] = np.arange(count)
    kept = is_open[sources] & (sources != targets)
    system = _System(count, unknowns[sources[kept]], unknowns[targets[kept]], chances[kept], heed)
    is_large = np.bincount(labels).max() > _LARGE_COMPONENT
    values = system.iterated() if is_large else None
    if values is None:
        values = system.factorised("COLAMD" if is_large else "NATURAL")
    found = system.eliminated(unknowns[start]) if values is None else values[unknowns[start]]
    return min(1.0, max(0.0, float(found)))


class _System:
    """The equations of `count` open states. State `count` is success, and the next is failure."""

    def __init__(
        self, count: int, sources: Any, targets: Any, chances: Any, heed: Callable[[], object]
    ) -> None:
        self._count, self._sources, self._targets, self._heed = count, sources, targets, heed
        self._chances = chances / np.bincount(sources, chances, count)[sources]
        inner, diagonal = targets < count, np.arange(count)
        entries = np.r_[np.ones(count), -self._chances[inner]]
        ends = [np.r_[diagonal, end[inner]].astype(np.int32) for end in (sources, targets)]
        self._matrix = csc_array((entries, tuple(ends)), shape=(count, count))

    def iterated(self) -> Any:
        """Solve without factors, which fill up where many b-threads interleave; or give `None`."""

        def solve(right: Any) -> Any:
            scale = np.abs(right).max() or 1.0
            return scale * bicgstab(self._matrix, right / scale, atol=0, maxiter=300)[0]

        with np.errstate(all="ignore"):
            steps = solve(np.ones(self._count))
            if not (self._matrix @ steps).min() > 0.5:
                return None
            values = self._refined(solve, (1, 0))
            # A run takes under twice `steps` steps on average, and each adds a residual at most.
            error = 2 * steps.max() * np.abs(self._residual(values, (1, 0))).max()
        return values if error < 10 * _TOLERANCE else None

    def factorised(self, order: str) -> Any:
        """Solve by sparse LU factors, or return `None` if rounding has spoilt them."""
        try:
            solve = splu(self._matrix, permc_spec=order, diag_pivot_thresh=0).solve
        except RuntimeError:
            return None
        with np.errstate(all="ignore"):
            success, failure = self._refined(solve, (1, 0)), self._refined(solve, (0, 1))
            return success if np.abs(success + failure - 1).max() < _TOLERANCE else None

    def eliminated(self, start: int) -> float:
        """Solve slowly, but accurately however seldom a loop is left."""
        rows: Rows = {}
        for source, target, chance in zip(
            self._sources.tolist(), self._targets.tolist(), self._chances.tolist(), strict=True
        ):
            row = rows.setdefault(source, {})
            row[target] = row.get(target, 0) + chance
        return chances_of_ends(rows, int(start), self._heed).get(self._count, 0.0)

    def _refined(self, solve: Callable[[Any], Any], ends: tuple[int, int]) -> Any:
        values = np.zeros(self._count)
        for _ in range(_ROUNDS):
            self._heed()
            correction = solve(self._residual(values, ends))
            values += correction
            if np.abs(correction).max() < _TOLERANCE / 100:
                break
        return values

    def _residual(self, values: Any, ends: tuple[int, int]) -> Any:
        # By differences, so that chances whose rounded sum is not quite 1 leak nothing.
        values = np.r_[values, ends]
        gains = self._chances * (values[self._targets] - values[self._sources])
        return np.bincount(self._sources, gains, self._count)


class NoProbabilities(Exception):
    """The states do not decide the probabilities. The message says why."""


def find_probabilities(seen: Exploration, heed_limits: Callable[[], object]) -> dict[str, float]:
    """Return the probability of each goal, for a whole search in which no step fails."""
    goals = [Goal(seen.space, claim) for claim in seen.space.recipe.goals]
    if not goals:
        raise NoProbabilities("the program has no `sometimes` goal")
    try:
        return _solved(seen, goals, heed_limits)
    except ProgramError as error:
        raise NoProbabilities(error.summary) from None
    except ArithmeticError:
        raise NoProbabilities("a chance is too small for floating point") from None


def _solved(
    seen: Exploration, goals: list[Goal], heed_limits: Callable[[], object]
) -> dict[str, float]:
    start, met = len(seen.states), len(seen.states) + 1
    # A row for each transition: its source, event, target and chance.
    columns = array("i"), array("i"), array("i"), array("d")
    for number in range(START, start):
        heed_limits()
        draws = _draws(seen, number)
        for steps in draws:
            for event, target, choices in steps:
                columns[0].append(start if number == START else number)
                columns[1].append(event)
                assert isinstance(target, tuple)
                columns[2].append(seen.numbers[target])
                columns[3].append(chance_of(choices) / len(draws))
    sources, events, targets, chances = map(np.array, columns)
    if chances.min() < _SMALLEST_CHANCE:
        raise FloatingPointError
    selected = np.unique(events[events != NO_EVENT]).tolist()
    found = {}
    for goal in goals:
        meets = np.isin(events, list(filter(goal.is_met_by, selected)))
        meets |= np.array(list(map(goal.is_met_in, seen.states)))[targets]
        ends = np.where(meets, met, targets)
        found[goal.name] = chance_to_reach(sources, ends, chances, start, met, heed_limits)
    return found


def _draws(seen: Exploration, number: int) -> list[list[Step]]:
    """Return the steps of each event that `random_ties` draws from."""
    by_number: dict[int, list[Step]] = {}
    for step in seen.steps(number):
        by_number.setdefault(step[0], []).append(step)
    return list(by_number.values())
