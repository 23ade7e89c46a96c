"""Samples of a supervisor's decisions, as the arrays that a search for rules works on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from players.plants.facts import Reading
from verification.checker.symbolic.encoding import Diagram, Encoding
from verification.plants.arrays import Mask, Numbers
from verification.plants.symbolic.system import SymbolicPlant

Facts: TypeAlias = Mapping[Reading, tuple[Any, ...]]
"""Some facts, each with its domain."""

_TRIES = 3


class Points(NamedTuple):
    """Some decisions. `codes` has a column for each fact, with indexes into its domain."""

    events: Numbers
    codes: Numbers
    must_block: Mask


class Stratum(NamedTuple):
    """Decisions on one event with one verdict."""

    event: int
    must_block: bool
    states: Diagram


def points_among(
    plant: SymbolicPlant, strata: Sequence[Stratum], most: int, random: Random, facts: Facts
) -> Points:
    """Return all decisions if there are at most so many, and else equally many of each stratum."""
    encoding = plant.encoding
    sized = [(encoding.count(one.states), one) for one in strata if one.states.satisfiable()]
    random.shuffle(sized)
    sized.sort(key=lambda pair: pair[0])  # What the small ones leave goes to the others.
    drawn: list[tuple[Stratum, list[int]]] = []
    for index, (size, stratum) in enumerate(sized):
        share = (most - len(drawn)) // (len(sized) - index)
        vectors = _drawn(encoding, stratum.states, size, share, random)
        drawn += [(stratum, vector) for vector in vectors]
    drawn.sort(key=lambda pair: pair[0].event)
    events = [stratum.event for stratum, _ in drawn]
    codes = _codes(plant, events, [vector for _, vector in drawn], facts)
    verdicts = np.array([stratum.must_block for stratum, _ in drawn], bool)
    return Points(np.array(events, np.int32), codes, verdicts)


def _drawn(
    encoding: Encoding, states: Diagram, size: int, share: int, random: Random
) -> list[list[int]]:
    """Return different states. A fair coin at each branch favours the rarer kinds of state."""
    encoding.nodes.heed_limits()
    if size <= _TRIES * share:
        return random.sample(list(encoding.members(states)), min(size, share))
    found: dict[tuple[int, ...], None] = {}
    for _ in range(_TRIES * share):
        if len(found) == share:
            break
        found[tuple(encoding.pick(states, random))] = None
    return list(map(list, found))


def _codes(
    plant: SymbolicPlant, events: list[int], vectors: list[list[int]], facts: Facts
) -> Numbers:
    shape = len(vectors), len(plant.encoding.widths)
    times = {False: np.array(vectors, np.int32).reshape(shape)}
    codes = np.zeros((len(vectors), len(facts)), np.int32)
    for column, (reading, domain) in enumerate(facts.items()):
        if reading.is_after not in times:
            steps = (plant.foresight(reading, event) for event in events)
            later = [step.targets(vector)[0] for step, vector in zip(steps, vectors, strict=True)]
            times[True] = np.array(later, np.int32).reshape(shape)
        if found := plant.slot_of(reading.timed(False)):
            slot, values = found
            known = {value: code for code, value in enumerate(domain)}
            recoded = np.array([known.get(value, -1) for value in values], np.int32)
            codes[:, column] = recoded[times[reading.is_after][:, slot]]
    return codes
