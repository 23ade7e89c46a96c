"""Reading a suspended generator's frame, and making another generator stand at the same place.

Python has no call for that, so this knows how CPython 3.11 to 3.13 lay a generator out. On any
other interpreter, `can_copy` is false, and b-threads are replayed instead.
"""

from __future__ import annotations

import ctypes
import functools
import sys
import sysconfig
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

EMPTY = object()
"""In place of a local that is not bound, or of a gap in the stack."""


class _Layout(NamedTuple):
    """Offsets from the generator's address, in words; that of its state is in bytes."""

    exception: int
    state: int
    function: int
    code: int
    instruction: int
    """The next word begins with the number of slots in use, and the slots follow it."""


_LAYOUTS = {
    (3, 11): _Layout(6, 75, 10, 14, 17),
    (3, 12): _Layout(5, 67, 11, 9, 16),
    (3, 13): _Layout(5, 67, 11, 9, 16),
}
_AT = _LAYOUTS.get(sys.version_info[:2], _Layout(0, 0, 0, 0, 0))
_SLOTS = _AT.instruction + 2
_SLOT_COUNT = 2**32 - 1
_OFFSET_BITS = _SLOT_COUNT | (0 if sys.version_info < (3, 12) else 0xFFFF << 32)


class Frame(NamedTuple):
    """Where a generator stands, and what it holds: its locals, its cells and then its stack."""

    function: Any
    values: list[Any]
    instruction: int
    counts: int
    state: int


@functools.cache
def can_copy() -> bool:
    """Return whether generators look as this module assumes. Nothing is written until they do."""
    is_usual = sys.implementation.name == "cpython" and object.__basicsize__ == 16
    if not (is_usual and _AT.code and sys.byteorder == "little"):
        return False
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return False
    held: list[int] = []
    original = _probe(held)
    words, state = _words(original, _SLOTS + 2), _state(original)
    before = state.value
    next(original)
    expected = [id(_probe), id(_probe.__code__), id(held), id(0)]
    if [words[at] for at in (_AT.function, _AT.code, _SLOTS, _SLOTS + 1)] != expected:
        return False
    start = id(_probe.__code__) + type(_probe.__code__).__basicsize__
    is_at_the_yield = words[_AT.instruction] - start - original.gi_frame.f_lasti in (0, 2)  # type: ignore[attr-defined]
    is_suspended = before < state.value < 0 and words[_AT.instruction + 1] & _SLOT_COUNT == 3
    if not (is_at_the_yield and is_suspended and (frame := read(original))):
        return False
    twin = blank(_probe)
    fill(twin, frame, [*frame.values[:2], iter([7])])
    return (list(twin), list(original)) == ([7], [1, 2])


def read(generator: Any) -> Frame | None:
    """Return the frame of a generator that waits, unless it is handling an exception."""
    words, state = _words(generator, _SLOTS), _state(generator).value
    if state >= 0 or words[_AT.exception] not in (0, id(None)):
        return None
    address, counts = id(generator), words[_AT.instruction + 1]
    function: Any = ctypes.py_object.from_address(address + 8 * _AT.function).value
    if function.__code__ is not generator.gi_code:
        return None
    count, first = counts & _SLOT_COUNT, address + 8 * _SLOTS
    objects = (ctypes.py_object * count).from_address(first)
    pointers = (ctypes.c_size_t * count).from_address(first)[:]
    values = [objects[at] if pointer else EMPTY for at, pointer in enumerate(pointers)]
    return Frame(function, values, words[_AT.instruction], counts & _OFFSET_BITS, state)


def blank(function: Any) -> Any:
    """Return a generator of this function that has run none of its code."""
    code = function.__code__
    named = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return function(*[None] * code.co_argcount, **dict.fromkeys(named))


def fill(generator: Any, frame: Frame, values: Sequence[Any]) -> None:
    """Put a `blank` of the frame's code where the frame stands, holding these values instead."""
    words = _words(generator, _SLOTS + len(values))
    counts = words[_AT.instruction + 1]
    old = words[_SLOTS : _SLOTS + (counts & _SLOT_COUNT)]
    pointers = [0 if value is EMPTY else id(value) for value in values]
    take, release = _counters()
    for pointer in pointers:
        take(pointer)
    words[_SLOTS:] = pointers
    words[_AT.instruction + 1] = counts & ~_OFFSET_BITS | frame.counts
    words[_AT.instruction], _state(generator).value = frame.instruction, frame.state
    for pointer in old:
        release(pointer)


@functools.cache
def _counters() -> tuple[Any, Any]:
    """Both accept a null pointer."""
    kind = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
    return kind(("Py_IncRef", ctypes.pythonapi)), kind(("Py_DecRef", ctypes.pythonapi))


def _words(generator: Any, count: int) -> Any:
    return (ctypes.c_size_t * count).from_address(id(generator))


def _state(generator: Any) -> Any:
    return ctypes.c_int8.from_address(id(generator) + _AT.state)


def _probe(held: Any) -> Generator[int, None, None]:
    for number in range(3):  # noqa: UP028
        yield number
