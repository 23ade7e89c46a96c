"""Drawing from sequences, and editing tuples."""

from collections.abc import Callable, Hashable, Sequence
from random import Random
from typing import TypeVar

_Item = TypeVar("_Item")


def below(limit: int, random: Random) -> int:
    """Return a uniform index; several times faster than `randrange`."""
    return int(random.random() * limit)


def pick(items: Sequence[_Item], random: Random) -> _Item:
    """Return a uniform item."""
    return items[int(random.random() * len(items))]


def replaced(items: tuple[_Item, ...], index: int, *new: _Item) -> tuple[_Item, ...]:
    """Return the items with the one at `index` exchanged for any number of others."""
    return items[:index] + new + items[index + 1 :]


def added(items: tuple[_Item, ...], new: _Item, limit: int, random: Random) -> tuple[_Item, ...]:
    """Return the items with one more; at the limit it takes the place of a random one."""
    if new in items:
        return items
    return (*items, new) if len(items) < limit else replaced(items, below(len(items), random), new)


def inserted(
    items: tuple[_Item, ...], index: int, new: _Item, limit: int, random: Random
) -> tuple[_Item, ...]:
    """Return the items with one more at `index`; at the limit, a random other one leaves."""
    if len(items) >= limit:
        leaving = below(len(items), random)
        items, index = replaced(items, leaving), index - (leaving < index)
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
    if not (foreign := [index for index, item in enumerate(donor) if key(item) not in own]):
        return items
    index = pick(foreign, random)
    return inserted(items, index * len(items) // len(donor), donor[index], limit, random)


def pooled(wholes: Sequence[Sequence[_Item]]) -> tuple[list[_Item], list[list[int]]]:
    """Return each part once, since relatives share most, and the numbers of each whole's parts."""
    parts = {id(part): part for whole in wholes for part in whole}
    numbers = {key: number for number, key in enumerate(parts)}
    return list(parts.values()), [[numbers[id(part)] for part in whole] for whole in wholes]
