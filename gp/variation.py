"""What all variation operators are made of: a table of weights, random draws, and edits of tuples.

An operator is a named function that returns a changed genome. `Operators` draws one by its weight,
and labels the `Child` with its name, so that a run can count which operators paid.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

_Item = TypeVar("_Item")
_Genome = TypeVar("_Genome")
_Arguments = ParamSpec("_Arguments")


class Child(NamedTuple, Generic[_Genome]):
    """A new genome, and the name of the operator that made it."""

    genome: _Genome
    operator: str


class Operators(Generic[_Arguments, _Genome]):
    """A table of operators, each with a weight on any scale.

    An operator returns `None` where it does not apply, and the next in the table takes its turn.
    One that draws from a further table returns that table's `Child`, whose name is kept.

    >>> def drop_letter(word):
    ...     return word[1:] or None
    >>> def add_letter(word):
    ...     return word + "s"
    >>> mutations = Operators({drop_letter: 9, add_letter: 1})
    >>> mutations.apply(Random(1), "cat")
    Child(genome='at', operator='drop_letter')
    >>> mutations.apply(Random(1), "a")
    Child(genome='as', operator='add_letter')
    """

    def __init__(
        self, weights: Mapping[Callable[_Arguments, _Genome | Child[_Genome] | None], float]
    ) -> None:
        self._operators = list(weights)
        total = sum(weights.values())
        self._bounds = [running / total for running in accumulate(weights.values())]

    def apply(
        self, random: Random, /, *arguments: _Arguments.args, **options: _Arguments.kwargs
    ) -> Child[_Genome]:
        """Draw an operator with one random number, and call it with the other arguments."""
        drawn = bisect_right(self._bounds, random.random())
        for operator in self._operators[drawn:] + self._operators[:drawn]:
            made = operator(*arguments, **options)
            if isinstance(made, Child):
                return made
            if made is not None:
                return Child(made, operator.__name__)
        raise ValueError("no operator of the table applies")


def below(limit: int, random: Random) -> int:
    """Return a uniform index; several times faster than `randrange`."""
    return int(random.random() * limit)


def pick(items: Sequence[_Item], random: Random) -> _Item:
    """Return a uniform item."""
    return items[int(random.random() * len(items))]


def sampled(items: NDArray[np.intp], most: int, random: Random) -> NDArray[np.intp]:
    """Return all items if there are at most so many, and else so many drawn with replacement."""
    if len(items) <= most:
        return items
    draws: NDArray[np.uint32] = np.frombuffer(random.randbytes(4 * most), "<u4")
    return items[draws % len(items)]


def replaced(items: tuple[_Item, ...], index: int, *new: _Item) -> tuple[_Item, ...]:
    """Return the items with the one at `index` exchanged for any number of others."""
    return items[:index] + new + items[index + 1 :]


def added(items: tuple[_Item, ...], new: _Item, limit: int, random: Random) -> tuple[_Item, ...]:
    """Return the items with one more; at the limit it takes the place of a random one."""
    if new in items:
        return items
    if len(items) < limit:
        return (*items, new)
    return replaced(items, below(len(items), random), new)


def inserted(
    items: tuple[_Item, ...], index: int, new: _Item, limit: int, random: Random
) -> tuple[_Item, ...]:
    """Return the items with one more at `index`; at the limit, a random other one leaves."""
    if len(items) >= limit:
        leaving = below(len(items), random)
        items = replaced(items, leaving)
        if leaving < index:
            index -= 1
    return (*items[:index], new, *items[index:])


def grafted(
    items: tuple[_Item, ...],
    donor: tuple[_Item, ...],
    key: Callable[[_Item], Hashable],
    limit: int,
    random: Random,
) -> tuple[_Item, ...]:
    """Return the items with a new one of the donor's, about as far down as it stands there."""
    own = set(map(key, items))
    foreign = [index for index, item in enumerate(donor) if key(item) not in own]
    if not foreign:
        return items
    index = pick(foreign, random)
    return inserted(items, index * len(items) // len(donor), donor[index], limit, random)


def pooled(
    wholes: Sequence[Sequence[_Item]], key: Callable[[_Item], Hashable] = id
) -> tuple[list[_Item], list[list[int]]]:
    """Return each part once, since relatives share most, and the numbers of each whole's parts."""
    parts = {key(part): part for whole in wholes for part in whole}
    numbers = {own: number for number, own in enumerate(parts)}
    return list(parts.values()), [[numbers[key(part)] for part in whole] for whole in wholes]
