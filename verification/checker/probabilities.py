"""The chance that a run with `random_ties` meets each `sometimes` goal."""

from __future__ import annotations

from array import array
from collections.abc import Callable

import numpy as np

from bp import ProgramError
from verification.checker.draws import chance_of
from verification.checker.exploration import START, Exploration
from verification.checker.goals import Goal
from verification.checker.markov_chains import chance_to_reach
from verification.checker.space import NO_EVENT, Step

_SMALLEST_CHANCE = 1e-300


class NoProbabilities(Exception):
    """Says why the states do not decide the probabilities."""


def find_probabilities(seen: Exploration, heed_limits: Callable[[], object]) -> dict[str, float]:
    """Return them by name, for a whole search in which no step fails."""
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
    columns = array("i"), array("i"), array("i"), array("d")
    for number in range(START, start):
        heed_limits()
        draws = _draws(seen, number)
        for steps in draws:
            for event, target, choices in steps:
                columns[0].append(start if number == START else number)
                columns[1].append(event)
                columns[2].append(seen.numbers[target])  # type: ignore[index]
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
