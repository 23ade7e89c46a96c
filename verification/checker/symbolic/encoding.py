"""Slots as Boolean variables, so that a binary decision diagram stands for a set of vectors.

A slot's value is written in binary, highest bit first. Each bit has two variables, side by side:
an even one for its value now, and the odd one after it for its value after a step. A variable's
number is also its level, so another order or other widths take a new `Encoding`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeAlias

from oxidd.bcdd import BCDDFunction, BCDDManager, BCDDSubstitution

from bpfiles.budget import ask_to_go_on, reason_to_stop

Diagram: TypeAlias = BCDDFunction
"""A set of vectors, or of pairs of them."""

MOST_BITS = 5000
"""OxiDD recurses once for each variable, and more of them could overflow the stack."""
BYTES_OF_NODE = 32
_MOST_CACHED = 2**22
_LEAST_LASTING, _MOST_LASTING = 2**20, 2**26
_OPERATION_WORK = 100
_WEIGHED_EVERY = 7


class Crowded(Exception):
    """The diagrams need a store with a larger capacity."""


class Overworked(Exception):
    """Work on diagrams has passed the allowance that its store was given."""


class Nodes:
    """The store of all diagrams. Work on them raises `Crowded` or `DDMemoryError` if it is full.

    An operation cannot be interrupted, but it ends when the store is full. So start with a small
    one. `spend` is told of all work, in nodes gone through, and may raise to stop it.
    """

    def __init__(
        self,
        capacity: int,
        spend: Callable[[int], object] = lambda work: ask_to_go_on(),
        most_cached: int = _MOST_CACHED,
    ) -> None:
        self.manager = BCDDManager(capacity, min(capacity // 2, most_cached), 1)
        self.capacity = capacity
        self.is_final = False
        """Set this once the results are in the store. It is then never `Crowded`."""
        self._spend = spend
        self._collections = self._operations = 0

    def heed_limits(self, operand: Diagram | None = None) -> None:
        """Call this between operations, with the next one's operand if that may be large."""
        self._make_room()
        work = _OPERATION_WORK
        if operand is not None:
            # To count the nodes costs as much as an operation does, so a few stand for all.
            if self._operations % _WEIGHED_EVERY == 0:
                work += _WEIGHED_EVERY * operand.node_count()
            self._operations += 1
        self._spend(work)

    def _make_room(self) -> None:
        """Collect garbage if that is due, or raise `Crowded`.

        When the store is nearly full, OxiDD collects in a thread of its own, and it is left to
        chance whether that comes in time. So to have been that full is always `Crowded`.
        """
        manager = self.manager
        used = manager.approx_num_inner_nodes()
        is_crowded = used > self.capacity * 0.9 or manager.gc_count() != self._collections
        if used > self.capacity // 2:
            manager.gc()
            self._collections = manager.gc_count()
            is_crowded = is_crowded or manager.num_inner_nodes() > self.capacity // 3
        if is_crowded and not self.is_final:
            raise Crowded


class WorkCounter:
    """Counts work on diagrams, so that what depends on it is the same in every process."""

    def __init__(self) -> None:
        self.done = 0
        self.most = math.inf

    def spend(self, work: int) -> None:
        """Add some, and raise `Overworked` or `LimitReached` if there may be no more."""
        self.done += work
        if self.done > self.most:
            raise Overworked
        ask_to_go_on()


class LastingNodes(Nodes):
    """A store for diagrams that are kept and added to, and so cannot move to a larger one.

    It is as large as the memory limit allows, but takes memory only for the nodes in use. It is
    never `Crowded`.
    """

    def __init__(self, bits: int) -> None:
        capacity = _MOST_LASTING
        while capacity > _LEAST_LASTING and reason_to_stop(capacity * BYTES_OF_NODE):
            capacity //= 2
        self.work = WorkCounter()
        # Clearing a large cache would take longer than all the work on a small plant.
        super().__init__(capacity, self.work.spend, min(2 ** (12 + bits // 4), _MOST_CACHED // 2))
        self._due = capacity // 16

    def _make_room(self) -> None:
        if self.manager.approx_num_inner_nodes() > self._due:
            self.manager.gc()
            left = self.manager.num_inner_nodes()
            self._due = max(self.capacity // 16, min(2 * left, (left + self.capacity) // 2))


class Variables(NamedTuple):
    """The variables of some slots, in the forms that quantifying and renaming need."""

    now: Diagram
    after: Diagram
    to_now: BCDDSubstitution
    to_after: BCDDSubstitution


class Encoding:
    """Variables for slots of given `widths`, in a given `order`. Any other slot is always 0.

    >>> encoding = Encoding(Nodes(2**20), widths=[2, 1], order=[1, 0])
    >>> states = encoding.equals(0, 3) | encoding.single([1, 0])
    >>> encoding.count(states), encoding.contains(states, [3, 1]), encoding.pick(states)
    (3, True, [1, 0])
    """

    def __init__(self, nodes: Nodes, widths: Sequence[int], order: Iterable[int]) -> None:
        self.nodes, self.widths = nodes, list(widths)
        self._manager = manager = nodes.manager
        self.everything, self.nothing = manager.true(), manager.false()
        self._bits: list[tuple[int, int]] = []
        """For each pair of variables, its slot and its bit's worth."""
        self._numbers: dict[int, range] = {}
        """For each slot, its variables for now."""
        for slot in order:
            first = 2 * len(self._bits)
            self._bits += [(slot, 1 << bit) for bit in reversed(range(widths[slot]))]
            self._numbers[slot] = range(first, 2 * len(self._bits), 2)
        manager.add_vars(max(0, 2 * len(self._bits) - manager.num_vars()))
        self._values: dict[tuple[int, int, int], Diagram] = {}
        self._variables: dict[frozenset[int], Variables] = {}
        self._literals = [(manager.var(n), manager.not_var(n)) for n in range(2 * len(self._bits))]

    def position(self, slot: int) -> int:
        """Return a number that is smaller for a slot that stands higher in the diagrams."""
        return self._numbers[slot].start if slot in self._numbers else 0

    def fits(self, slot: int, value: int) -> bool:
        """Return whether a slot has bits enough for a value."""
        return value.bit_length() <= len(self._numbers.get(slot, ()))

    def equals(self, slot: int, value: int) -> Diagram:
        """Return the vectors in which a slot has a value."""
        return self._spelled(slot, value, 0)

    def becomes(self, slot: int, value: int) -> Diagram:
        """Return the steps after which a slot has a value."""
        return self._spelled(slot, value, 1)

    def keeps(self, slots: Iterable[int]) -> Diagram:
        """Return the steps that leave some slots as they are."""
        kept = self.everything
        for number in reversed(self._numbers_of(slots)):
            kept &= self._literals[number][0].equiv(self._literals[number + 1][0])
        return kept

    def having(self, cells: Iterable[tuple[int, int]]) -> Diagram:
        """Return the vectors in which each of some slots has its value."""
        found = self.everything
        # From the bottom up, each conjunction only adds nodes on top.
        for slot, value in sorted(cells, key=lambda cell: -self.position(cell[0])):
            found &= self.equals(slot, value)
        return found

    def single(self, vector: Sequence[int]) -> Diagram:
        """Return the set of one vector."""
        return self.having((slot, _value(vector, slot)) for slot in self._numbers)

    def variables(self, slots: frozenset[int]) -> Variables:
        """Return the variables of some slots."""
        if slots not in self._variables:
            pairs = [(n, n + 1) for n in self._numbers_of(slots)]
            now = after = self.everything
            for even, odd in reversed(pairs):
                now, after = now & self._literals[even][0], after & self._literals[odd][0]
            to_now = BCDDSubstitution((odd, self._literals[even][0]) for even, odd in pairs)
            to_after = BCDDSubstitution((even, self._literals[odd][0]) for even, odd in pairs)
            self._variables[slots] = Variables(now, after, to_now, to_after)
        return self._variables[slots]

    def forgetting(self, states: Diagram, slots: Iterable[int]) -> Diagram:
        """Return the vectors that differ from one of these states only in some slots."""
        variables = self.everything
        for number in reversed(self._numbers_of(slots)):
            variables &= self._literals[number][0]
        return states.exists(variables)

    def count(self, diagram: Diagram, written: Iterable[int] = ()) -> int:
        """Return the exact number of vectors in a set, or of steps that write these slots."""
        total = self._manager.num_vars()
        unused = total - len(self._bits) - len(self._numbers_of(written))
        return diagram.sat_count(total) >> unused

    def contains(self, states: Diagram, vector: Sequence[int]) -> bool:
        """Return whether a vector, whose values must fit, is in a set."""
        while (number := states.node_var()) is not None:
            slot, worth = self._bits[number // 2]
            high, low = _branches(states)
            states = high if _value(vector, slot) & worth else low
        return states.satisfiable()

    def pick(self, states: Diagram, random: Random | None = None) -> list[int]:
        """Return a vector from a set that is not empty: the least, or any one by chance."""
        vector = [0] * len(self.widths)
        number = states.node_var()
        for index, (slot, worth) in enumerate(self._bits):
            is_set = random is not None and random.random() < 0.5
            if number == 2 * index:
                high, low = _branches(states)
                is_set = high.satisfiable() if is_set else not low.satisfiable()
                states = high if is_set else low
                number = states.node_var()
            if is_set:
                vector[slot] |= worth
        return vector

    def members(self, states: Diagram) -> Iterator[list[int]]:
        """Yield all vectors of a set, the least first."""
        pending = [(states, 0, [0] * len(self.widths))] if states.satisfiable() else []
        while pending:
            rest, first, vector = pending.pop()
            for index in range(first, len(self._bits)):
                slot, worth = self._bits[index]
                high, low = cofactors(rest, 2 * index)
                if not low.satisfiable():
                    rest = high
                    vector[slot] |= worth
                    continue
                rest = low
                if high.satisfiable():
                    other = vector.copy()
                    other[slot] |= worth
                    pending.append((high, index + 1, other))
            yield vector

    def successors(
        self, steps: Diagram, vector: Sequence[int], writes: Iterable[int]
    ) -> list[list[int]]:
        """Return the vectors to which some steps lead from one, without making any diagram."""
        written, found = [number + 1 for number in self._numbers_of(writes)], []
        pending = [(steps, 0, list(vector))]
        while pending:
            rest, decided, target = pending.pop()
            while (number := rest.node_var()) is not None and number % 2 == 0:
                slot, worth = self._bits[number // 2]
                high, low = _branches(rest)
                rest = high if _value(vector, slot) & worth else low
            if not rest.satisfiable():
                continue
            if decided == len(written):
                found.append(target)
                continue
            slot, worth = self._bits[written[decided] // 2]
            high, low = cofactors(rest, written[decided])
            for branch, value in ((high, target[slot] | worth), (low, target[slot] & ~worth)):
                if branch.satisfiable():
                    pending.append(
                        (branch, decided + 1, [*target[:slot], value, *target[slot + 1 :]])
                    )
        return found

    def _spelled(self, slot: int, value: int, offset: int) -> Diagram:
        key = slot, value, offset
        if key not in self._values:
            found = self.everything if self.fits(slot, value) else self.nothing
            for bit, number in enumerate(reversed(self._numbers.get(slot, ()))):
                is_set, is_clear = self._literals[number + offset]
                found &= is_set if value >> bit & 1 else is_clear
            self._values[key] = found
        return self._values[key]

    def _numbers_of(self, slots: Iterable[int]) -> list[int]:
        return sorted(number for slot in slots for number in self._numbers.get(slot, ()))


def cofactors(diagram: Diagram, variable: int) -> tuple[Diagram, Diagram]:
    """Return a diagram where a variable is true and where it is false. None may be above it."""
    return _branches(diagram) if diagram.node_var() == variable else (diagram, diagram)


def _value(vector: Sequence[int], slot: int) -> int:
    return vector[slot] if slot < len(vector) else 0


def _branches(diagram: Diagram) -> tuple[Diagram, Diagram]:
    branches = diagram.cofactors()
    assert branches is not None
    return branches
