"""Formulas as DEAP's typed trees: their nodes, what each costs in bits, and the formula they mean.

A leaf is a fact, or a measure of a row or a grid such as `sum(r)`. Constants have a type of their
own, so they stand only to the right of `+ - * // % min max`: nothing like `5 & a` can be said. A
*repeat* applies one subtree to fact after fact, and joins the results. So `a % 3 ^ b % 3 ^ c % 3`
is a small tree, in which one mutation changes all three parts.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from deap import gp

from players.conditions import Calculation, Fact, Measure, Number, Operand

Tree = Any
"""A `deap.gp.PrimitiveTree`: nodes in prefix order. DEAP has no types."""
Node = Any

OPERATOR_BITS = {
    "+": 2.0,
    "-": 2.0,
    "%": 2.0,
    "^": 2.5,
    "min": 2.5,
    "max": 2.5,
    "*": 3.0,
    "//": 3.5,
    "&": 3.5,
    "abs": 1.5,
}
"""What reads well costs little."""
COMMUTATIVE = ("+", "*", "^", "&", "min", "max")
_WITH_CONSTANTS = ("+", "-", "*", "//", "%", "min", "max")
_REPEATABLE = ("+", "^", "min", "max")
_BITS_OF_A_FACT, _BITS_OF_A_REPEAT = 3.0, 4.0


class Computed:
    """The type of a subtree that reads facts."""


class WholeNumber:
    """The type of a whole number from 1 up."""


class Spacing(NamedTuple):
    """The type of a repeat's second child, which says where the first one is applied."""

    stride: int
    """It moves on by so many facts, or entries of a row."""
    skipped_first: int = 0
    skipped_last: int = 0


def terminal(value: Any, kind: type) -> Node:
    """Return a node without children."""
    return gp.Terminal(value, False, kind)


class TreeLanguage:
    """The trees over one game's leaves.

    >>> language = TreeLanguage([Fact("a"), Fact("b"), Fact("c")])
    >>> remainder = [language.with_constant["%"], language.leaves[0], terminal(3, WholeNumber)]
    >>> tree = gp.PrimitiveTree([language.repeats["^"], *remainder, terminal(Spacing(1), Spacing)])
    >>> print(language.formula(tree))
    (a % 3) ^ (b % 3) ^ (c % 3)
    """

    def __init__(self, leaves: Sequence[Operand], without: Collection[str] = ()) -> None:
        signs = [sign for sign in OPERATOR_BITS if sign not in without]
        self.leaves = [terminal(leaf, Computed) for leaf in leaves]
        self.operators = {
            sign: gp.Primitive(
                sign, (Computed,) if sign == "abs" else (Computed, Computed), Computed
            )
            for sign in signs
        }
        self.with_constant = {
            sign: gp.Primitive(sign, (Computed, WholeNumber), Computed)
            for sign in signs
            if sign in _WITH_CONSTANTS
        }
        self.repeats = {
            sign: gp.Primitive(sign, (Computed, Spacing), Computed)
            for sign in signs
            if sign in _REPEATABLE
        }
        self._order = {leaf: number for number, leaf in enumerate(leaves)}
        series: dict[object, list[Operand]] = {}
        self._places: dict[Operand, tuple[list[Operand], int]] = {}
        """For each leaf that a repeat moves, its series and its index there."""
        for leaf in leaves:
            if isinstance(leaf, Fact):
                own = series.setdefault(leaf.time, [])
            elif isinstance(leaf, Measure) and leaf.function == "entry":
                own = series.setdefault(leaf.fact, [])
            else:
                continue
            self._places[leaf] = own, len(own)
            own.append(leaf)

    def bits(self, nodes: Sequence[Node]) -> float:
        """Return what it costs to say a tree."""
        return sum(map(bits_of_node, nodes))

    def formula(self, tree: Tree) -> Operand:
        """Return what a tree means, with its repeats written out."""
        stack: list[Any] = []
        for node in reversed(tree):
            if node.arity == 0:
                stack.append(Number(node.value) if node.ret is WholeNumber else node.value)
            elif node.args[-1] is Spacing:
                stack.append(_chain(node.name, self._copies(stack.pop(), stack.pop())))
            else:
                stack.append(Calculation(node.name, tuple([stack.pop() for _ in node.args])))
        formula: Operand = stack.pop()
        return formula

    def _copies(self, formula: Operand, spacing: Spacing) -> list[Operand]:
        places = [self._places[leaf] for leaf in leaves_of(formula) if leaf in self._places]
        if not places:
            return [formula]
        before = min(index for _, index in places) // spacing.stride
        after = min(len(series) - 1 - index for series, index in places) // spacing.stride
        steps = range(spacing.skipped_first - before, after + 1 - spacing.skipped_last)
        return [self._moved(formula, step * spacing.stride) for step in steps[:12]] or [formula]

    def _moved(self, formula: Operand, distance: int) -> Operand:
        if isinstance(formula, Calculation):
            operands = [self._moved(operand, distance) for operand in formula.operands]
            return Calculation(formula.operator, tuple(operands))
        if formula not in self._places:
            return formula
        series, index = self._places[formula]
        return series[index + distance]

    def tidied(self, formula: Operand) -> Operand:
        """Return a formula with the parts of each chain in the order of the game's facts."""
        if not isinstance(formula, Calculation):
            return formula
        if formula.operator not in COMMUTATIVE:
            return Calculation(formula.operator, tuple(map(self.tidied, formula.operands)))
        parts = map(self.tidied, _links(formula, formula.operator))
        return _chain(formula.operator, sorted(parts, key=self._place_in_chain))

    def _place_in_chain(self, formula: Operand) -> tuple[list[int], int]:
        places = [self._order[leaf] for leaf in leaves_of(formula)]
        return places or [len(self._order)], formula.size


def bits_of_node(node: Node) -> float:
    """Return what one node costs. Small constants are cheap, and so are facts as a whole."""
    if node.arity:
        return OPERATOR_BITS[node.name]
    value = node.value
    if node.ret is WholeNumber:
        return 1 + 1.5 * math.log2(value)
    if node.ret is Spacing:
        return _BITS_OF_A_REPEAT + float(sum(value))
    if isinstance(value, Measure) and value.function in ("entry", "count"):
        return _BITS_OF_A_FACT + 1.5
    return _BITS_OF_A_FACT


def leaves_of(formula: Operand) -> Iterator[Operand]:
    """Yield a formula's facts and measures, from left to right."""
    if isinstance(formula, Calculation):
        for operand in formula.operands:
            yield from leaves_of(operand)
    elif not isinstance(formula, Number):
        yield formula


def _chain(sign: str, parts: list[Operand]) -> Operand:
    return reduce(lambda left, right: Calculation(sign, (left, right)), parts)


def _links(formula: Operand, sign: str) -> Iterator[Operand]:
    """Undo `_chain`, however it is bracketed."""
    if isinstance(formula, Calculation) and formula.operator == sign:
        for operand in formula.operands:
            yield from _links(operand, sign)
    else:
        yield formula
