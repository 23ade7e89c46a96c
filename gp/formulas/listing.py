"""Listing the formulas of up to three leaves, bottom-up, with one for each vector of values.

Two formulas that agree on the good moves, up to a constant, make a further one: their difference.
Hashing finds such partners without trying pairs, so six leaves come at the cost of three.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from deap import gp
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from gp.formulas.examples import TOO_LARGE, Examples, fingerprints
from gp.formulas.trees import (
    COMMUTATIVE,
    Node,
    Spacing,
    Tree,
    TreeLanguage,
    WholeNumber,
    bits_of_node,
    terminal,
)
from players.conditions.columns import apply

_MOVES_OF_A_KIND = 48
_MOST_LEAVES = 16
_MOST_FORMULAS = 40_000
"""Of three leaves. They are built on the best of those with two, until there are so many."""
_CONSTANTS = {
    "+": (1, 2),
    "-": (1, 2),
    "*": (2, 3),
    "//": (2, 3, 4),
    "%": range(2, 33),
    "min": (1, 2),
    "max": (1, 2),
}
_BANDS, _MOVES_IN_A_BAND = 3, 12
"""Partners need agree on only one band of good moves, so a rule may have a few exceptions."""
_MOST_PAIRS = 3000
_LARGEST_FACTOR = 2**30

_Numbers = NDArray[np.intp]


class _Batch(NamedTuple):
    """Formulas with the same root: for each, the numbers of its children among those listed."""

    root: Node
    children: tuple[_Numbers, ...]
    constant: Node | None = None


class Listing:
    """The small formulas, numbered and rated on a sample of some examples."""

    def __init__(self, language: TreeLanguage, examples: Examples) -> None:
        self._language = language
        self._sample = sample = examples.first(_MOVES_OF_A_KIND)
        columns = np.array([sample.column(leaf.value) for leaf in language.leaves], np.int64)
        telling = np.sort(np.argsort(-sample.merits(columns), kind="stable")[:_MOST_LEAVES])
        self._leaves = [language.leaves[number] for number in telling]
        self._columns = columns[telling]
        self._bits = np.array(list(map(bits_of_node, self._leaves)))
        self._merits = sample.merits(self._columns) - self._bits
        self._batches: list[_Batch] = []
        self._origins = np.zeros((len(telling), 2), np.intp)
        """For each formula that is no leaf, its batch and its index there."""

        leaves = np.arange(len(telling))
        self._add(self._on(leaves, leaves))
        twos = np.arange(len(leaves), len(self._bits))
        self._add(self._distances(twos))
        twos = self._by_merit(np.arange(len(leaves), len(self._bits)))
        for_each = sum(len(batch.children[0]) for batch in self._on(twos[:1], leaves))
        self._add(self._on(np.sort(twos[: _MOST_FORMULAS // max(for_each, 1)]), leaves))

        cheapest_first = np.argsort(self._bits, kind="stable")
        self._bands = []
        """For each band, the hashes in order, and the cheapest formula that has each."""
        for hashes in self._hashes_by_band(self._columns[cheapest_first]):
            distinct, firsts = np.unique(hashes, return_index=True)
            self._bands.append((distinct, cheapest_first[firsts]))
        if "-" in language.operators:
            own, partners = self._partners(self._columns)
            cheap = np.argsort(self._bits[own] + self._bits[partners], kind="stable")[:_MOST_PAIRS]
            self._add(iter([_Batch(language.operators["-"], (own[cheap], partners[cheap]))]))

    def __len__(self) -> int:
        return len(self._bits)

    def best(self, count: int) -> list[Tree]:
        """Return the trees of the highest merit, and a quarter as many with most for their bits.

        With them come the sum of all facts, their exclusive or, their least and their greatest.
        """
        best = self._by_merit(np.arange(len(self)))[:count]
        plainest = np.argsort(-self._merits / self._bits, kind="stable")[: count // 4]
        over_all = [self._language.leaves[0], terminal(Spacing(1), Spacing)]
        wholes = [gp.PrimitiveTree([root, *over_all]) for root in self._language.repeats.values()]
        return [*map(self.tree, dict.fromkeys([*best, *plainest])), *wholes]

    def tree(self, number: int) -> Tree:
        """Return one formula's tree."""
        if number < len(self._leaves):
            return gp.PrimitiveTree([self._leaves[number]])
        batch, index = self._origins[number]
        root, children, constant = self._batches[batch]
        nodes = [root, *(node for child in children for node in self.tree(child[index]))]
        return gp.PrimitiveTree([*nodes, constant] if constant else nodes)

    def partners(self, columns: NDArray[np.int64], examples: Examples) -> list[tuple[int, Tree]]:
        """Return rows of a matrix, each with a listed formula that agrees on the good moves.

        The matrix holds values on `examples`, which begin as those of the listing do.
        """
        good, bad = len(self._sample.good), len(self._sample.bad)
        start = len(examples.good)
        rows, partners = self._partners(np.hstack([columns[:, :good], columns[:, start:][:, :bad]]))
        return list(zip(rows.tolist(), map(self.tree, partners), strict=True))

    def _partners(self, columns: NDArray[np.int64]) -> tuple[_Numbers, _Numbers]:
        found = np.full(len(columns), -1)
        good = len(self._sample.good)
        bands = zip(self._hashes_by_band(columns), self._bands, strict=True)
        for band, (hashes, (distinct, cheapest)) in enumerate(bands):
            places = np.searchsorted(distinct, hashes) % len(distinct)
            rows = np.flatnonzero((distinct[places] == hashes) & (found < 0))
            partners = cheapest[places[rows]]
            differences = columns[rows] - self._columns[partners]
            agrees = differences == differences[:, [band * _MOVES_IN_A_BAND]]
            # Most that agree on the good moves are alike, and agree on the bad ones too.
            tells = agrees[:, :good].mean(axis=1) - agrees[:, good:].mean(axis=1) > 0.5
            found[rows[tells]] = partners[tells]
        rows = np.flatnonzero(found >= 0)
        return rows, found[rows]

    def _hashes_by_band(self, columns: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
        good = len(self._sample.good)
        for number in range(min(_BANDS, max(good // _MOVES_IN_A_BAND, 1))):
            start = number * _MOVES_IN_A_BAND
            band = columns[:, start : min(start + _MOVES_IN_A_BAND, good)]
            yield fingerprints(band - band[:, :1])

    def _by_merit(self, numbers: _Numbers) -> _Numbers:
        return numbers[np.argsort(-self._merits[numbers], kind="stable")]

    def _on(self, parts: _Numbers, leaves: _Numbers) -> Iterator[_Batch]:
        """Yield every operator on one of the parts, and a leaf or a constant."""
        left, right = parts.repeat(len(leaves)), np.tile(leaves, len(parts))
        is_factor = np.abs(self._columns).max(axis=1) < _LARGEST_FACTOR
        for sign, root in self._language.operators.items():
            if sign == "*":
                fits = is_factor[left] & is_factor[right]
                yield _Batch(root, (left[fits], right[fits]))
            elif sign != "abs":
                yield _Batch(root, (left, right))
                if sign not in COMMUTATIVE:
                    yield _Batch(root, (right, left))
        for sign, root in self._language.with_constant.items():
            for constant in _CONSTANTS[sign]:
                yield _Batch(root, (parts,), terminal(constant, WholeNumber))

    def _distances(self, parts: _Numbers) -> Iterator[_Batch]:
        """Yield `abs` of those parts that take both signs."""
        if "abs" in self._language.operators:
            columns = self._columns[parts]
            is_mixed = (columns.min(axis=1) < 0) & (columns.max(axis=1) > 0)
            yield _Batch(self._language.operators["abs"], (parts[is_mixed],))

    def _add(self, new: Iterator[_Batch]) -> None:
        """Keep the cheapest formula for each new vector of values."""
        old = len(self)
        columns, bits, origins = [self._columns], [self._bits], [self._origins]
        for batch in list(new):
            ask_to_go_on()
            operands = [self._columns[child] for child in batch.children]
            cost = bits_of_node(batch.root) + sum(self._bits[child] for child in batch.children)
            if batch.constant:
                operands.append(np.array([batch.constant.value]))
                cost += bits_of_node(batch.constant)
            found = apply(batch.root.name, *operands)
            low, high = found.min(axis=1), found.max(axis=1)
            kept = np.flatnonzero((low > -TOO_LARGE) & (low < high) & (high < TOO_LARGE))
            columns.append(found[kept].astype(np.int64, copy=False))
            bits.append(np.asarray(cost)[kept])
            origins.append(np.column_stack([np.full(len(kept), len(self._batches)), kept]))
            self._batches.append(batch)
        all_columns, all_bits = np.concatenate(columns), np.concatenate(bits)
        order = np.append(np.arange(old), old + np.argsort(all_bits[old:], kind="stable"))
        _, firsts = np.unique(fingerprints(all_columns)[order], return_index=True)
        kept = np.append(np.arange(old), order[np.sort(firsts[firsts >= old])])
        self._columns, self._bits = all_columns[kept], all_bits[kept]
        self._origins = np.concatenate(origins)[kept]
        merits = self._sample.merits(self._columns[old:]) - self._bits[old:]
        self._merits = np.append(self._merits, merits)
