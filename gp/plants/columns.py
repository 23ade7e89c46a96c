"""A fact's value at each decision of a controller, and the events that one pattern names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bp import Event
from players.controllers import ANY, Pattern, Reading


class Column(NamedTuple):
    """At decision `n`, the fact has the value `domain[codes[n]]`."""

    reading: Reading
    domain: tuple[Any, ...]
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, reading: Reading, values: Sequence[Any], indexes: NDArray) -> Column:
        """Return the column in which decision `n` has `values[indexes[n]]`."""
        used = np.unique(indexes).tolist()
        codes: dict[Any, int] = {}
        recoded = np.zeros(len(values), np.int32)
        recoded[used] = [codes.setdefault(values[index], len(codes)) for index in used]
        return cls(reading, tuple(codes), recoded[indexes])


class Group(NamedTuple):
    """A pattern, and for each of the plant's events whether it fits."""

    pattern: Pattern
    events: NDArray[np.bool_]


def groups_of(events: Sequence[Event]) -> list[Group]:
    """Return the patterns that name different sets of events: names first, then narrower ones."""
    members: dict[Pattern, list[int]] = {}
    exact = list(map(Pattern.of, events))
    for patterns in (_names, _themselves, _with_one_part):
        for number, own in enumerate(exact):
            for pattern in patterns(own):
                members.setdefault(pattern, []).append(number)
    distinct: dict[tuple[int, ...], Group] = {}
    for pattern, numbers in members.items():
        mask = np.zeros(len(events), bool)
        mask[numbers] = True
        distinct.setdefault(tuple(numbers), Group(pattern, mask))
    return list(distinct.values())


def _names(exact: Pattern) -> list[Pattern]:
    return [Pattern(exact.name)]


def _themselves(exact: Pattern) -> list[Pattern]:
    return [exact]


def _with_one_part(exact: Pattern) -> Iterator[Pattern]:
    if isinstance(exact.data, tuple) and len(exact.data) > 1:
        for kept, value in enumerate(exact.data):
            data = tuple(value if place == kept else ANY for place in range(len(exact.data)))
            yield Pattern(exact.name, data)
