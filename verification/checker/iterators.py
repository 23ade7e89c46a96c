"""The shapes of the iterators that are written in C, read from their structs."""

from __future__ import annotations

import gc
import itertools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from verification.checker import structs
from verification.checker.shapes import Opaque, Shape

SELECTIONS = (
    itertools.combinations,
    itertools.combinations_with_replacement,
    itertools.permutations,
    itertools.product,
)
_FAIL_FOR_GOOD = {*structs.DEQUE_ITERATORS, structs.ORDERED_ITERATOR}
"""After a change to the container. Those of a dictionary or a set recover with its size."""


def struct_shape(kind: type, value: Any) -> Shape:
    """Return the shape of an object whose fields hold all of its state."""
    numbers, objects, _, skipped = structs.read(value, kind)
    if not objects and kind in structs.SEQUENCE_ITERATORS:
        numbers = ()  # It has let go of its sequence, so its index no longer matters.
    return Shape((kind, numbers), objects, True, skipped)


def _loop(kind: type, iterator: Any) -> Shape:
    """Describe a loop over a table or a deque by what is left, not by its place in memory."""
    numbers, objects, _, skipped = structs.read(iterator, kind)
    view = numbers[0] if kind is structs.ORDERED_ITERATOR else None
    tag = (kind, view, len(objects), operator.length_hint(iterator))
    try:
        rest = tuple(structs.clone(iterator, objects))
    except RuntimeError:
        if kind not in _FAIL_FOR_GOOD:
            raise Opaque("a loop over a dictionary or set that has changed") from None
        return Shape((*tag, "fails"), objects, True, skipped)
    return Shape(tag, (*objects, *rest), True, skipped)


def indices_of(kind: type, fields: structs.Fields) -> tuple[tuple[int, ...], ...]:
    """Return the arrays in which a product, combination or permutation keeps its place."""
    pool, chosen = fields.objects[0], fields.numbers[-2]
    if kind is itertools.product:
        lengths = [len(pool)]
    elif kind is itertools.permutations:
        lengths = [len(pool), chosen]
    else:
        lengths = [chosen]
    return tuple(map(structs.numbers_at, fields.addresses, lengths))


def is_current(group: Any, parent: Any) -> bool:
    """Return whether a group of a `groupby` still gives items."""
    return structs.read(parent, itertools.groupby).addresses[0] == id(group)


def _selection(kind: type, iterator: Any) -> Shape:
    fields = structs.read(iterator, kind)
    return Shape((kind, fields.numbers, indices_of(kind, fields)), fields.objects, True)


def _group(kind: type, group: Any) -> Shape:
    numbers, objects, _, _ = structs.read(group, kind)
    return Shape((kind, numbers, is_current(group, objects[0])), objects, True)


def _tee_buffer(kind: type, buffer: Any) -> Shape:
    items = [part for part in gc.get_referents(buffer) if part is not kind]
    return Shape((kind, structs.read(buffer, kind).numbers), tuple(items), True)


def _zip_longest(kind: type, iterator: Any) -> Shape:
    # Its tuple has NULL for each source that has ended, so Python code must never loop over it.
    numbers, (sources, filler), _, skipped = structs.read(iterator, kind)
    slots = structs.numbers_at(id(sources) + tuple.__basicsize__, len(sources))
    active = {id(source): source for source in gc.get_referents(sources)}
    parts = (filler, *[active[slot] for slot in slots if slot])
    return Shape((kind, numbers, tuple(map(bool, slots))), parts, True, (*skipped, id(sources)))


_READERS: dict[type, Callable[[type, Any], Shape]] = {
    **dict.fromkeys([*structs.SELF_CONTAINED, itertools.groupby, structs.TEE], struct_shape),
    **dict.fromkeys([*structs.DICT_ITERATORS, structs.SET_ITERATOR, *_FAIL_FOR_GOOD], _loop),
    **dict.fromkeys(SELECTIONS, _selection),
    itertools.zip_longest: _zip_longest,
    structs.GROUP: _group,
    structs.TEE_BUFFER: _tee_buffer,
}
ITERATORS: dict[type, Callable[[Any], Shape]] = {
    kind: partial(reader, kind) for kind, reader in _READERS.items()
}
