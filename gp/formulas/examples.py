"""Moves that are labelled good or bad, and how well a formula's values tell them apart.

A formula *splits* the moves in two: by whether its value reaches a constant, or is one of a few
constants. The *merit* of a split follows the principle of minimum description length. It is the
bits of the labels' entropy that it saves, less the bits that it takes to say.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.compiling import compiled_in_place, inlined
from players.conditions import Calculation, Operand
from players.conditions.columns import ColumnValues, apply, values

LeafValues = Callable[[Operand, NDArray[np.intp]], ColumnValues]
"""Gives the values of a fact, or of a measure of a row, for some moves."""

TOO_LARGE = 2**61
"""A formula that reaches this is not rated."""
_MOST_CONSTANTS = 6
_BITS_OF_A_TEST = 2.0
_BITS_FOR_EXACTNESS, _SHARE_FOR_EXACTNESS = 8.0, 0.15
"""What a split earns for having no exception: some bits, and a share of those that it saves."""
_ROUNDING = 1e-6
_MOST_CELLS_KEPT = 2**22


class Split(NamedTuple):
    """The best that one formula can do."""

    merit: float
    """Without the bits of the formula itself."""
    comparison: str
    constants: list[int]

    def passes(self, column: ColumnValues) -> NDArray[np.bool_]:
        """Return which values reach its threshold, or equal one of its constants."""
        if self.comparison == ">=":
            return np.asarray(column >= self.constants[0], np.bool_)
        return np.isin(column, self.constants)

    @property
    def bits(self) -> float:
        """About what it takes to say its constants."""
        return sum(_BITS_OF_A_TEST + min(math.log2(1 + abs(one)), 6) for one in self.constants)


class Examples:
    """Some moves of a table, the good ones first. Each kind is in random order.

    >>> from players.conditions import Fact, Number
    >>> pile = np.arange(30)
    >>> examples = Examples(pile[pile % 3 == 1], pile[pile % 3 != 1], lambda leaf, moves: moves)
    >>> examples.split(examples.column(Calculation("%", (Fact("pile"), Number(3)))))[1:]
    ('==', [1])
    """

    def __init__(
        self, good: NDArray[np.intp], bad: NDArray[np.intp], leaf_values: LeafValues
    ) -> None:
        self.good, self.bad, self._leaf_values = good, bad, leaf_values
        self.moves = np.concatenate([good, bad])
        self.is_good = np.arange(len(self.moves)) < len(good)
        counts = np.arange(len(self.moves) + 1)
        self._logs: NDArray[Any] = counts * np.log2(np.maximum(counts, 1))
        self.bits = self._entropy(self.is_good)
        """What it takes to say every label."""
        self._columns: dict[Operand, ColumnValues] = {}

    def first(self, count: int) -> Examples:
        """Return a sample, with at most so many moves of each kind."""
        return Examples(self.good[:count], self.bad[:count], self._leaf_values)

    def where(self, chosen: NDArray[np.bool_]) -> Examples:
        """Return some of the moves."""
        good, bad = self.moves[chosen & self.is_good], self.moves[chosen & ~self.is_good]
        return Examples(good, bad, self._leaf_values)

    def column(self, formula: Operand) -> ColumnValues:
        """Return a formula's value for each move. Its parts are kept for its relatives."""
        found = self._columns.get(formula)
        if found is None:
            if isinstance(formula, Calculation):
                found = apply(formula.operator, *map(self.column, formula.operands))
            else:
                found = values(formula, lambda leaf: self._leaf_values(leaf, self.moves))
            if len(self._columns) * len(self.moves) > _MOST_CELLS_KEPT:
                self._columns.clear()
            self._columns[formula] = found
        return found

    def bits_left(self, passes: NDArray[np.bool_]) -> float:
        """Return what it takes to say every label to one who knows which moves pass a test."""
        return self._entropy(self.is_good[passes]) + self._entropy(self.is_good[~passes])

    def _entropy(self, labels: NDArray[np.bool_]) -> float:
        good, logs = np.count_nonzero(labels), self._logs
        return float(logs[len(labels)] - logs[good] - logs[len(labels) - good])

    def merits(self, columns: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the merit of the best split by each row of a matrix."""
        return self._splits(columns, math.inf)[0]

    def split(self, column: ColumnValues, most_bits: float = math.inf) -> Split:
        """Return the best split by one formula, as if all labels took at most so many bits."""
        merits, counts, constants = self._splits(column.astype(np.int64)[np.newaxis], most_bits)
        if counts[0] == 0:
            return Split(merits.item(), ">=", [constants.item(0)])
        return Split(merits.item(), "==", sorted(constants[0, : counts[0]].tolist()))

    def _splits(
        self, columns: NDArray[np.int64], most_bits: float
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.int64]]:
        # The lowest bit carries the label through the sort.
        keys = 2 * columns + self.is_good
        keys.sort(axis=1)
        merits, counts = np.empty(len(keys)), np.zeros(len(keys), np.int64)
        constants = np.zeros((len(keys), _MOST_CONSTANTS + 1), np.int64)
        groups = np.empty((len(self.moves), 3), np.int64)
        scale = min(1.0, most_bits / self.bits)
        _find_splits(keys, len(self.good), self._logs, scale, groups, merits, counts, constants)
        # A threshold is in the last place, so that the search for equalities can overwrite others.
        constants[counts == 0, 0] = constants[counts == 0, -1]
        return merits, counts, constants


def is_small(column: ColumnValues) -> bool:
    """Return whether a formula's values can be rated."""
    return bool(np.abs(column).max() < TOO_LARGE)


def fingerprints(columns: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return a hash of each row of a matrix, the same in every process."""
    factors = np.random.default_rng(0).integers(2**63, size=columns.shape[1]) | 1
    hashes: NDArray[np.int64] = columns @ factors
    return hashes


@inlined
def _merit(good: int, bad: int, all_good: int, logs: NDArray[np.float64], scale: float) -> float:
    """Return the bits that are saved by setting so many good and bad moves apart."""
    moves = len(logs) - 1
    other_good, other_bad = all_good - good, moves - all_good - bad
    left = logs[good + bad] - logs[good] - logs[bad]
    left += logs[other_good + other_bad] - logs[other_good] - logs[other_bad]
    saved: float = scale * (logs[moves] - logs[all_good] - logs[moves - all_good] - left)
    if left < _ROUNDING:
        return saved * (1 + _SHARE_FOR_EXACTNESS) + _BITS_FOR_EXACTNESS
    return saved


@inlined
def _bits_of_test(constant: int) -> float:
    return _BITS_OF_A_TEST + min(math.log2(1.0 + abs(constant)), 6.0)


@compiled_in_place
def _find_splits(
    keys: NDArray[np.int64],
    all_good: int,
    logs: NDArray[np.float64],
    scale: float,
    groups: NDArray[np.int64],
    merits: NDArray[np.float64],
    counts: NDArray[np.int64],
    constants: NDArray[np.int64],
) -> None:
    """Fill in each formula's merit, and its constants with their count: 0 for a threshold.

    A key is twice a value, plus 1 for a good move, and each formula's keys rise. `groups` is room
    for each value, with its numbers of bad and good moves.
    """
    for formula in range(len(keys)):
        used, good, best, threshold = 0, 0, 0.0, 0
        for at in range(keys.shape[1]):
            value, label = keys[formula, at] >> 1, keys[formula, at] & 1
            if used == 0 or value != groups[used - 1, 0]:
                merit = _merit(good, at - good, all_good, logs, scale)
                if merit > best:
                    best, threshold = merit, value
                groups[used, 0], groups[used, 1], groups[used, 2] = value, 0, 0
                used += 1
            groups[used - 1, 1 + label] += 1
            good += label
        # An equality reads better, so a threshold costs a bit more.
        merits[formula], constants[formula, -1] = best - _bits_of_test(threshold) - 1, threshold

        good, bad, saved, spent = 0, 0, 0.0, 0.0
        for count in range(_MOST_CONSTANTS):
            chosen = -1
            for group in range(used):
                more_bad, more_good = groups[group, 1], groups[group, 2]
                if more_good + more_bad < 2:  # To name a single move explains nothing.
                    continue
                merit = _merit(good + more_good, bad + more_bad, all_good, logs, scale)
                if merit > saved + _ROUNDING:
                    chosen, saved = group, merit
            if chosen < 0:
                break
            good, bad = good + groups[chosen, 2], bad + groups[chosen, 1]
            groups[chosen, 1], groups[chosen, 2] = 0, 0
            constants[formula, count] = groups[chosen, 0]
            spent += _bits_of_test(groups[chosen, 0])
            if saved - spent > merits[formula]:
                merits[formula], counts[formula] = saved - spent, count + 1
            elif saved < spent:
                break
