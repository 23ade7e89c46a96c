"""Breeding formulas that are too large to list, by subtree crossover and mutation.

It is a (mu + lambda) evolution of typed trees, with tournaments. Of trees with the same values only
the cheapest survives. DEAP's own operators draw from the global `random`, and its crossover from a
set, so they would differ between processes; these take their `Random` as an argument.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np
from deap import gp

from bpfiles.budget import ask_to_go_on
from gp.formulas.examples import Examples, fingerprints, is_small
from gp.formulas.listing import Listing
from gp.formulas.trees import Computed, Node, Spacing, Tree, TreeLanguage, WholeNumber, terminal
from gp.variation import Operators, below, pick
from players.conditions import Operand

_MOVES_OF_A_KIND = 256
_SURVIVORS, _CHILDREN, _TOURNAMENT = 100, 150, 2
_GENERATIONS = 14
_MOST_NODES = 21
_MOST_SIZE = 15
"""Of the formula, with its repeats written out."""
_EARLY_LEAF = 0.25
"""The chance that a random subtree is a leaf, though it could be deeper."""
_CONSTANTS = (1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 7, 8)
_STRIDES = (1, 1, 1, 2, 2, 3)
_SKIPS = (0, 0, 0, 0, 0, 0, 1, 2)


class _Rated(NamedTuple):
    merit: float
    fingerprint: int
    tree: Tree


class Breeding:
    """A population of formulas for some examples. It begins with random trees and listed ones."""

    def __init__(self, language: TreeLanguage, examples: Examples, listing: Listing | None) -> None:
        self._language, self._listing = language, listing
        self._sample = examples.first(_MOVES_OF_A_KIND)
        self._population: list[_Rated] = []
        self._seen: set[tuple[Operand, int]] = set()

    def round(self, random: Random) -> list[Tree]:
        """Breed some generations, and return the population, the best first."""
        language = self._language
        self._seen.clear()
        newcomers = [gp.PrimitiveTree(_random_root(language, random)) for _ in range(2 * _CHILDREN)]
        if self._listing and not self._population:
            newcomers += self._listing.best(_SURVIVORS // 4)
        # Only a few stay, or the variants of one tree would keep all others out for good.
        self._population = self._population[:: _SURVIVORS // 4]
        self._admit(newcomers)
        for _ in range(_GENERATIONS):
            ask_to_go_on()
            if self._population:
                self._admit([self._child(random) for _ in range(_CHILDREN)])
        # The best tree often carries parts that change nothing, and it may be the last one bred.
        trimmed = None
        while self._population and self._population[0].tree is not trimmed:
            trimmed = self._population[0].tree
            self._admit(list(_cuts(trimmed)))
        return [one.tree for one in self._population]

    def _child(self, random: Random) -> Tree:
        parent, donor = self._winner(random), self._winner(random)
        return _VARIATION.apply(random, parent, donor, self._language, random).genome

    def _winner(self, random: Random) -> Tree:
        ranks = [below(len(self._population), random) for _ in range(_TOURNAMENT)]
        return self._population[min(ranks)].tree

    def _admit(self, trees: list[Tree], may_pair: bool = True) -> None:
        """Rate new trees, and let the best of all survive."""
        fresh, columns = [], []
        for tree in trees:
            if len(tree) > _MOST_NODES:
                continue
            formula = self._language.formula(tree)
            if (formula, len(tree)) in self._seen or formula.size > _MOST_SIZE:
                continue
            self._seen.add((formula, len(tree)))
            column = self._sample.column(formula)
            if is_small(column):
                fresh.append(tree)
                columns.append(column)
        if not fresh:
            return
        matrix = np.array(columns, np.int64)
        merits = self._sample.merits(matrix) - list(map(self._language.bits, fresh))
        hashes = fingerprints(matrix - matrix[:, :1])
        rated = [*self._population, *map(_Rated, merits.tolist(), hashes.tolist(), fresh)]
        distinct: dict[int, _Rated] = {}
        for one in sorted(rated, key=lambda one: -one.merit):
            distinct.setdefault(one.fingerprint, one)
        self._population = list(distinct.values())[:_SURVIVORS]

        if may_pair and self._listing and "-" in self._language.operators:
            minus = self._language.operators["-"]
            pairs = self._listing.partners(matrix, self._sample)
            differences = [gp.PrimitiveTree([minus, *fresh[row], *other]) for row, other in pairs]
            self._admit(differences, may_pair=False)


def _random_nodes(kind: type, depth: int, language: TreeLanguage, random: Random) -> list[Node]:
    """Return a subtree of a type, by Koza's method "grow"."""
    if kind is WholeNumber:
        return [terminal(pick(_CONSTANTS, random), WholeNumber)]
    if kind is Spacing:
        spacing = Spacing(pick(_STRIDES, random), pick(_SKIPS, random), pick(_SKIPS, random))
        return [terminal(spacing, Spacing)]
    roots = [*language.operators.values(), *language.with_constant.values()]
    if depth == 0 or not roots or random.random() < _EARLY_LEAF:
        return [pick(language.leaves, random)]
    return _under(pick(roots, random), depth - 1, language, random)


def _under(root: Node, depth: int, language: TreeLanguage, random: Random) -> list[Node]:
    children = [_random_nodes(kind, depth, language, random) for kind in root.args]
    return [root, *(node for child in children for node in child)]


def _random_root(language: TreeLanguage, random: Random) -> list[Node]:
    if language.repeats and random.random() < 0.5:
        return _under(pick(list(language.repeats.values()), random), 1, language, random)
    return _random_nodes(Computed, 2, language, random)


def _some_subtree(tree: Tree, kind: type, random: Random) -> slice | None:
    places = [index for index, node in enumerate(tree) if node.ret is kind]
    return tree.searchSubtree(pick(places, random)) if places else None


def _with(tree: Tree, place: slice, nodes: list[Node]) -> Tree:
    return gp.PrimitiveTree(tree[: place.start] + nodes + tree[place.stop :])


def _cuts(tree: Tree) -> Iterator[Tree]:
    """Yield a tree with each of its subtrees in place of each larger one around it."""
    places = [tree.searchSubtree(at) for at, node in enumerate(tree) if node.ret is Computed]
    for outer, inner in combinations(places, 2):
        if inner.stop <= outer.stop:
            yield _with(tree, outer, tree[inner])


def crossover(tree: Tree, donor: Tree, language: TreeLanguage, random: Random) -> Tree | None:
    """Put a subtree of the donor's in place of one of the same type."""
    index = below(len(tree), random)
    taken = _some_subtree(donor, tree[index].ret, random)
    if taken is None:
        return None
    return _with(tree, tree.searchSubtree(index), donor[taken])


def join_parents(tree: Tree, donor: Tree, language: TreeLanguage, random: Random) -> Tree | None:
    """Put an operator over the tree and a subtree of the donor's."""
    roots = [root for root in language.operators.values() if root.arity == 2]
    if not roots:
        return None
    taken = donor[_some_subtree(donor, Computed, random)]
    return gp.PrimitiveTree([pick(roots, random), *tree, *taken])


def regrow_subtree(tree: Tree, donor: Tree, language: TreeLanguage, random: Random) -> Tree:
    """Put a random subtree in place of one."""
    index = below(len(tree), random)
    nodes = _random_nodes(tree[index].ret, below(3, random), language, random)
    return _with(tree, tree.searchSubtree(index), nodes)


def change_node(tree: Tree, donor: Tree, language: TreeLanguage, random: Random) -> Tree:
    """Exchange one node for another of its kind, or move a constant by one."""
    index = below(len(tree), random)
    node = tree[index]
    if node.arity:
        kinds = (language.operators, language.with_constant, language.repeats)
        alike = [one for kind in kinds for one in kind.values() if one.args == node.args]
        new = pick(alike, random)
    elif node.ret is WholeNumber:
        new = terminal(max(node.value + pick((-1, 1), random), 1), WholeNumber)
    else:
        [new] = _random_nodes(node.ret, 0, language, random)
    return _with(tree, slice(index, index + 1), [new])


def insert_node(tree: Tree, donor: Tree, language: TreeLanguage, random: Random) -> Tree | None:
    """Put an operator above a subtree, with a leaf or a constant as its other child."""
    roots = [*language.operators.values(), *language.with_constant.values()]
    place = _some_subtree(tree, Computed, random)
    if not roots or not place:
        return None
    root, *children = _under(pick(roots, random), 0, language, random)
    side = pick([at for at, kind in enumerate(root.args) if kind is Computed], random)
    return _with(tree, place, [root, *children[:side], *tree[place], *children[side + 1 :]])


def repeat_subtree(tree: Tree, donor: Tree, language: TreeLanguage, random: Random) -> Tree | None:
    """Return a subtree alone, repeated over the facts."""
    if not language.repeats:
        return None
    root, body = (
        pick(list(language.repeats.values()), random),
        _some_subtree(tree, Computed, random),
    )
    return gp.PrimitiveTree([root, *tree[body], *_random_nodes(Spacing, 0, language, random)])


def hoist_subtree(tree: Tree, donor: Tree, language: TreeLanguage, random: Random) -> Tree | None:
    """Put a part of a subtree in place of the whole of it."""
    place = _some_subtree(tree, Computed, random)
    whole = gp.PrimitiveTree(tree[place])
    if not place or len(whole) == 1:
        return None
    return _with(tree, place, whole[_some_subtree(whole, Computed, random)])


_VARIATION = Operators(
    {
        crossover: 25,
        join_parents: 5,
        regrow_subtree: 15,
        hoist_subtree: 10,
        repeat_subtree: 10,
        insert_node: 20,
        change_node: 15,
    }
)
