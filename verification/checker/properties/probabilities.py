"""The chance that a run with `random_ties` meets each `sometimes` goal.

Such runs form a Markov chain. The graph alone says from which states the goal is met surely, or
never. Each kind becomes one node that ends the walk, so its expected visits are its chance.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from bp import ProgramError
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.properties.chances import edge_chances
from verification.checker.properties.reachability import can_reach
from verification.checker.properties.transitions import Transitions
from verification.checker.properties.visits import expected_visits
from verification.checker.space.outcomes import chance_of
from verification.checker.space.state_space import Goal

_SMALLEST_CHANCE = 1e-300


class NoProbabilities(Exception):
    """The states do not decide the probabilities. The message says why."""


def find_probabilities(seen: Exploration, heed_limits: Callable[[], object]) -> dict[str, float]:
    """Return the probability of each goal, for a whole search in which no step fails."""
    if not seen.space.recipe.goals:
        raise NoProbabilities("the program has no `sometimes` goal")
    try:
        return _solved(Transitions(seen, heed_limits))
    except ProgramError as error:
        raise NoProbabilities(error.summary) from None
    except ArithmeticError:
        raise NoProbabilities("a chance is too small for floating point") from None


def _solved(graph: Transitions) -> dict[str, float]:
    seen, start, met = graph.seen, graph.size, graph.size + 1
    beginnings = seen.steps(START)
    firsts = [seen.numbers[state] for _, state, _ in beginnings if isinstance(state, tuple)]
    sources = np.r_[graph.sources, np.full(len(firsts), start)]
    targets = np.r_[graph.targets, firsts]
    chances = np.r_[edge_chances(graph), [chance_of(choices) for _, _, choices in beginnings]]
    if chances.min() < _SMALLEST_CHANCE:
        raise FloatingPointError
    found = {}
    for claim in seen.space.recipe.goals:
        graph.heed_limits()
        goal = Goal(seen.space, claim)
        meets = np.r_[graph.selecting(goal), np.zeros(len(firsts), bool)]
        ends = np.where(meets | graph.meeting(goal)[targets], met, targets)
        found[goal.name] = chance_to_reach(sources, ends, chances, start, met)
    return found


def chance_to_reach(sources: Any, targets: Any, chances: Any, start: int, goal: int) -> float:
    """Return the chance that a Markov chain gets to `goal`, from which no transition leads."""
    size = int(max(sources.max(), targets.max(), goal)) + 1
    never = ~can_reach(size, sources, targets, [goal])
    surely = ~can_reach(size, sources, targets, np.flatnonzero(never))
    if never[start] or surely[start]:
        return float(surely[start])
    # Each open state can get to both kinds of closed one, so a walk is sure to leave them.
    is_open = ~(never | surely)
    count = int(is_open.sum())
    nodes = (np.cumsum(is_open) - 1 - is_open[:start].sum()) % count  # The start is node 0.
    won, lost = count, count + 1
    nodes[surely], nodes[never] = won, lost
    # Staying in a state changes nothing, and would hide a step that is seldom taken in rounding.
    kept = is_open[sources] & (sources != targets)
    tails, heads, chances = nodes[sources[kept]], nodes[targets[kept]], chances[kept]
    chances = chances / np.bincount(tails, chances, count)[tails]
    visits = expected_visits(tails, heads, chances, exits=np.r_[np.zeros(count), 1, 1])
    return float(visits[won] / (visits[won] + visits[lost]))
