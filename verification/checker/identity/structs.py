"""Reading and cloning the C structs of iterators and exceptions, which Python shows only in part.

`__reduce__` leaves fields out, so it is never asked. A layout is used only if it accounts for
every byte of the struct, and each object in it must be one that the garbage collector reports.
`struct_shape` turns the fields that were read into a `Shape`.
"""

from __future__ import annotations

import array
import collections
import ctypes
import functools
import gc
import itertools
import operator
import struct
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from verification.checker.identity.kinds import Opaque, Shape

_HEADER = object.__basicsize__
_HAS_GC = 1 << 14
_LOWEST_ADDRESS = 1 << 16

# A layout has a letter for each field. Besides the numbers of the `struct` module, there are:
_OBJECT = "o"  # An object, or else a number too small to be an address, such as NULL.
_SPARE = "s"  # A tuple that is only kept to be filled again.
_ADDRESS = "P"  # Of C code or a module's state, unless the type's reader follows it.
_UNREAD = "u"  # An object that is no part of the state.
_AS_STRUCT = str.maketrans({_OBJECT: "n", _SPARE: "n", _UNREAD: "n"})


def _since(minor: int, fields: str) -> str:
    return fields if sys.version_info >= (3, minor) else ""


def _before(minor: int, fields: str) -> str:
    return fields if sys.version_info < (3, minor) else ""


def _iterator_types(*containers: Any) -> list[type]:
    return [type(iter(container)) for container in containers]


class _Indexed:
    def __getitem__(self, index: int) -> None:
        """Make `iter` give the iterator that asks for one index after another."""


_VIEWS: tuple[Any, ...] = ({}.keys(), {}.values(), {}.items())
SEQUENCE_ITERATORS = frozenset(
    [reversed, *_iterator_types([], (), "", "é", b"", bytearray(), _Indexed(), reversed([]))]
)
DICT_ITERATORS = frozenset(_iterator_types(*_VIEWS, *map(reversed, _VIEWS)))
DEQUE_ITERATORS = frozenset(_iterator_types(collections.deque(), reversed(collections.deque())))
SET_ITERATOR, ORDERED_ITERATOR = _iterator_types(set(), collections.OrderedDict())
GROUP: type = type(next(itertools.groupby([0]))[1])
TEE: type = type(itertools.tee([])[0])
TEE_BUFFER: type = vars(itertools)["_tee_dataobject"]

SELF_CONTAINED: dict[type, str] = {
    **dict.fromkeys(SEQUENCE_ITERATORS, "no"),
    type(iter(array.array("b"))): "noP",
    type(iter(range(0))): "lll" + _before(12, "l"),
    type(iter(range(1 << 64))): "ooo" + _before(12, "o"),
    type(iter(int, 0)): "oo",
    enumerate: "nosoP",
    filter: "oo",
    map: "oo" + _since(14, "i"),
    zip: "nosi",
    itertools.accumulate: "oooo" + _since(12, "P"),
    itertools.chain: "oo",
    itertools.compress: "oo",
    itertools.count: "noo",
    itertools.cycle: "oon" + _before(14, "i"),
    itertools.dropwhile: "ool",
    itertools.filterfalse: "oo",
    itertools.islice: "onnnn",
    itertools.pairwise: "oo" + _since(13, "s"),
    itertools.repeat: "on",
    itertools.starmap: "oo",
    itertools.takewhile: "ool",
}
"""The iterators that have all their state in their fields, so that a clone is a true copy."""
if sys.version_info >= (3, 12):
    SELF_CONTAINED[itertools.batched] = "on" + _since(13, "?")

_LAYOUTS: dict[type, str] = {
    **SELF_CONTAINED,
    **dict.fromkeys(DICT_ITERATORS, "onnsn"),
    **dict.fromkeys(DEQUE_ITERATORS, "PnoNn"),
    SET_ITERATOR: "onnn",
    ORDERED_ITERATOR: "ionNos",
    itertools.combinations: "oPoni",
    itertools.combinations_with_replacement: "oPoni",
    itertools.groupby: "oooooP" + _since(12, "P"),
    itertools.permutations: "oPPoni",
    itertools.product: "oPoi",
    itertools.zip_longest: "nnoso",
    GROUP: "oo",
    TEE: "oiP" + _since(12, "P"),
    TEE_BUFFER: "oiio" + "P" * 57,
    operator.attrgetter: "noP",
    operator.itemgetter: "nonP",
    property: "oooooi",
}
# The attributes, which are read by name; args, notes, traceback, context, cause and its flag.
_EXCEPTION = "uoouoob"


class _CApi:
    """The functions of CPython's C API with which objects are cloned. Addresses are integers."""

    def __init__(self) -> None:
        api, address, size = ctypes.pythonapi, ctypes.c_void_p, ctypes.c_ssize_t
        self.take = ctypes.PYFUNCTYPE(None, address)(("Py_IncRef", api))
        self.release = ctypes.PYFUNCTYPE(None, address)(("Py_DecRef", api))
        self.allocate = ctypes.PYFUNCTYPE(address, size)(("PyMem_Malloc", api))
        making = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, size)
        self.new_object = making(("PyType_GenericAlloc", api))


c_api = functools.cache(_CApi)
"""Returns those functions. They are bound on first use, since other interpreters lack them."""


class Fields(NamedTuple):
    """What a struct holds, each kind of field in its order."""

    numbers: tuple[Any, ...]
    """With `None` in the place of each object."""
    objects: tuple[Any, ...]
    addresses: tuple[int, ...]
    skipped: tuple[int, ...]
    """The ids of the objects that are no part of the state."""


def read(value: Any, kind: type) -> Fields:
    """Return the fields that a value has as an instance of a class in C, or raise `Opaque`."""
    letters, words = _words(value, kind)
    referents = {id(part): part for part in gc.get_referents(value)}
    numbers: list[Any] = []
    objects, addresses, skipped = [], [], []
    for letter, word in zip(letters, words, strict=True):
        if letter == _ADDRESS:
            addresses.append(word)
        elif letter in (_SPARE, _UNREAD):
            skipped.append(word)
        elif letter != _OBJECT or abs(word) < _LOWEST_ADDRESS:
            numbers.append(word)
        elif word in referents or not kind.__flags__ & _HAS_GC:
            numbers.append(None)
            objects.append(referents[word] if referents else _object_at(word))
        else:
            raise Opaque.of(kind)
    return Fields(tuple(numbers), tuple(objects), tuple(addresses), tuple(skipped))


def clone(value: Any, objects: tuple[Any, ...], addresses: Iterable[int] = ()) -> Any:
    """Return an object with the same fields, but for `read`'s objects and its first addresses."""
    kind: Any = type(value)
    letters, words = _words(value, kind)
    replacements, moved = iter(objects), iter(addresses)
    held, fields = [], []
    for letter, word in zip(letters, words, strict=True):
        if letter == _OBJECT and abs(word) >= _LOWEST_ADDRESS:
            held.append(next(replacements))
            fields.append(id(held[-1]))
        elif letter == _SPARE and word:
            held.append(tuple([None] * len(_object_at(word))))
            fields.append(id(held[-1]))
        elif letter == _ADDRESS:
            fields.append(next(moved, word))
        else:
            fields.append(word)
    content = _layout(kind)[1].pack(*fields)
    api = c_api()
    for part in held:
        api.take(id(part))
    made = api.new_object(kind, 0)
    ctypes.memmove(id(made) + _HEADER, content, len(content))
    return made


def numbers_at(address: int, count: int) -> tuple[int, ...]:
    """Return the words of an array in C."""
    return tuple((ctypes.c_ssize_t * count).from_address(address))


def new_array(numbers: tuple[int, ...]) -> int:
    """Return the address of an array in C with these words, for a clone to own and to free."""
    content = (ctypes.c_ssize_t * len(numbers))(*numbers)
    address: int = c_api().allocate(ctypes.sizeof(content))
    if not address:
        raise MemoryError
    ctypes.memmove(address, content, ctypes.sizeof(content))
    return address


def make_current(group: Any, parent: Any) -> None:
    """Point a `groupby` to the one group that may still take items from it."""
    offset = _LAYOUTS[itertools.groupby].index(_ADDRESS) * struct.calcsize("P")
    ctypes.c_size_t.from_address(id(parent) + _HEADER + offset).value = id(group)


def first_word(value: Any) -> int:
    """Return the first field of an object's struct."""
    return ctypes.c_ssize_t.from_address(id(value) + _HEADER).value


def _words(value: Any, kind: type) -> tuple[str, tuple[Any, ...]]:
    letters, form, memory = _layout(kind)
    return letters, form.unpack(memory.from_address(id(value) + _HEADER))


@functools.cache
def _layout(kind: type) -> tuple[str, struct.Struct, Any]:
    """Return a class's letters, their format and a buffer type, if they fill its whole struct."""
    size, letters = kind.__basicsize__ - _HEADER, _LAYOUTS.get(kind, "")
    if issubclass(kind, BaseException):
        added = kind.__basicsize__ - BaseException.__basicsize__
        letters = _EXCEPTION + _OBJECT * (added // struct.calcsize("P"))
    form = struct.Struct(letters.translate(_AS_STRUCT) + "0P")
    if sys.implementation.name != "cpython" or kind.__itemsize__ or form.size != size:
        raise Opaque.of(kind)
    return letters, form, ctypes.c_char * size


def _object_at(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value


SELECTIONS = (
    itertools.combinations,
    itertools.combinations_with_replacement,
    itertools.permutations,
    itertools.product,
)
_FAIL_FOR_GOOD = {*DEQUE_ITERATORS, ORDERED_ITERATOR}
"""After a change to the container. Those of a dictionary or a set recover with its size."""


def struct_shape(kind: type, value: Any) -> Shape:
    """Return the shape of an object whose fields hold all of its state."""
    numbers, objects, _, skipped = read(value, kind)
    if not objects and kind in SEQUENCE_ITERATORS:
        numbers = ()  # It has let go of its sequence, so its index no longer matters.
    return Shape((kind, numbers), objects, True, skipped)


def _loop(kind: type, iterator: Any) -> Shape:
    """Describe a loop over a table or a deque by what is left, not by its place in memory."""
    numbers, objects, _, skipped = read(iterator, kind)
    view = numbers[0] if kind is ORDERED_ITERATOR else None
    tag = (kind, view, len(objects), operator.length_hint(iterator))
    try:
        rest = tuple(clone(iterator, objects))
    except RuntimeError:
        if kind not in _FAIL_FOR_GOOD:
            raise Opaque("a loop over a dictionary or set that has changed") from None
        return Shape((*tag, "fails"), objects, True, skipped)
    return Shape(tag, (*objects, *rest), True, skipped)


def indices_of(kind: type, fields: Fields) -> tuple[tuple[int, ...], ...]:
    """Return the arrays in which a product, combination or permutation keeps its place."""
    pool, chosen = fields.objects[0], fields.numbers[-2]
    if kind is itertools.product:
        lengths = [len(pool)]
    elif kind is itertools.permutations:
        lengths = [len(pool), chosen]
    else:
        lengths = [chosen]
    return tuple(map(numbers_at, fields.addresses, lengths))


def is_current(group: Any, parent: Any) -> bool:
    """Return whether a group of a `groupby` still gives items."""
    return read(parent, itertools.groupby).addresses[0] == id(group)


def _selection(kind: type, iterator: Any) -> Shape:
    fields = read(iterator, kind)
    return Shape((kind, fields.numbers, indices_of(kind, fields)), fields.objects, True)


def _group(kind: type, group: Any) -> Shape:
    numbers, objects, _, _ = read(group, kind)
    return Shape((kind, numbers, is_current(group, objects[0])), objects, True)


def _tee_buffer(kind: type, buffer: Any) -> Shape:
    items = [part for part in gc.get_referents(buffer) if part is not kind]
    return Shape((kind, read(buffer, kind).numbers), tuple(items), True)


def _zip_longest(kind: type, iterator: Any) -> Shape:
    # Its tuple has NULL for each source that has ended, so Python code must never loop over it.
    numbers, (sources, filler), _, skipped = read(iterator, kind)
    slots = numbers_at(id(sources) + tuple.__basicsize__, len(sources))
    active = {id(source): source for source in gc.get_referents(sources)}
    parts = (filler, *[active[slot] for slot in slots if slot])
    return Shape((kind, numbers, tuple(map(bool, slots))), parts, True, (*skipped, id(sources)))


_READERS: dict[type, Callable[[type, Any], Shape]] = {
    **dict.fromkeys([*SELF_CONTAINED, itertools.groupby, TEE], struct_shape),
    **dict.fromkeys([*DICT_ITERATORS, SET_ITERATOR, *_FAIL_FOR_GOOD], _loop),
    **dict.fromkeys(SELECTIONS, _selection),
    itertools.zip_longest: _zip_longest,
    GROUP: _group,
    TEE_BUFFER: _tee_buffer,
}
ITERATORS: dict[type, Callable[[Any], Shape]] = {
    kind: partial(reader, kind) for kind, reader in _READERS.items()
}
