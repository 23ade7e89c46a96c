"""A suspended generator's frame: its shape, and how to make another generator stand where it does.

The shape leaves out the locals that can no longer matter. For copying, Python has no call, so this
knows how CPython 3.11 to 3.13 lay a generator out. On any other interpreter, `can_copy` is false,
and b-threads are replayed instead.
"""

from __future__ import annotations

import ctypes
import functools
import gc
import sys
import sysconfig
from collections.abc import Generator, Iterator, Sequence
from operator import is_
from types import CellType
from typing import Any, NamedTuple

from verification.checker.identity.kinds import Opaque, Shape
from verification.checker.identity.pauses import Pause, are_inert, pauses_in, what_matters
from verification.checker.identity.structs import c_api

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
    objects = _array_of(ctypes.py_object, count).from_address(first)
    pointers = _array_of(ctypes.c_size_t, count).from_address(first)[:]
    values = [objects[at] if pointer else EMPTY for at, pointer in enumerate(pointers)]
    return Frame(function, values, words[_AT.instruction], counts & _OFFSET_BITS, state)


def blank(function: Any) -> Any:
    """Return a generator of this function that has run none of its code."""
    code = function.__code__
    if not code.co_kwonlyargcount:  # Reading `co_varnames` builds a tuple each time.
        return function(*[None] * code.co_argcount)
    named = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return function(*[None] * code.co_argcount, **dict.fromkeys(named))


def fill(generator: Any, frame: Frame, values: Sequence[Any]) -> None:
    """Put a `blank` of the frame's code where the frame stands, holding these values instead."""
    words = _words(generator, _SLOTS + len(values))
    counts = words[_AT.instruction + 1]
    old = words[_SLOTS : _SLOTS + (counts & _SLOT_COUNT)]
    pointers = [0 if value is EMPTY else id(value) for value in values]
    api = c_api()
    for pointer in filter(None, pointers):
        api.take(pointer)
    words[_SLOTS:] = pointers
    words[_AT.instruction + 1] = counts & ~_OFFSET_BITS | frame.counts
    words[_AT.instruction], _state(generator).value = frame.instruction, frame.state
    for pointer in filter(None, old):
        api.release(pointer)


@functools.cache
def _array_of(kind: Any, count: int) -> Any:
    return kind * count


def _words(generator: Any, count: int) -> Any:
    return _array_of(ctypes.c_size_t, count).from_address(id(generator))


def _state(generator: Any) -> Any:
    return ctypes.c_int8.from_address(id(generator) + _AT.state)


def _probe(held: Any) -> Generator[int, None, None]:
    for number in range(3):  # noqa: UP028
        yield number


def generator_shape(generator: Any) -> Shape:
    """Return a generator's shape, or raise `Opaque`."""
    frame = generator.gi_frame
    if frame is None:
        return Shape("finished generator", (generator.__name__, generator.__qualname__), True)
    if generator.gi_running:
        raise Opaque("a running generator")
    variables, code, offset = frame.f_locals, frame.f_code, frame.f_lasti
    parts = _referents(generator, frame, variables)
    pause = pauses_in(code).get(offset)
    living = pause and _living(pause, variables, parts)
    bound, parts = living or (frozenset(variables), parts)
    # Last is the exception being handled, and "none" is spelled as None or as nothing.
    while parts[-1] is None:
        parts.pop()
    return Shape((id(code), offset, bound), tuple(parts), True)


def _referents(generator: Any, frame: Any, variables: Any) -> list[Any]:
    """Return the function and names, the bound locals and cells, and then what has no name.

    That is the iterators of `for` loops, the generator under `yield from`, half-built expressions
    and the exception being handled.
    """
    return [p for p in gc.get_referents(generator) if p is not variables and p is not frame]


def _living(pause: Pause, variables: Any, parts: list[Any]) -> tuple[Any, list[Any]] | None:
    """Return which locals count, and the parts without the others. `None` if they are not found."""
    values = [variables[name] for name in pause.locals if name in variables]
    end = _HEAD + len(values) + pause.cells
    slots, cells = parts[_HEAD:end], []
    if pause.cells:
        cells = [slot for slot in slots if type(slot) is CellType]
        slots = [slot for slot in slots if type(slot) is not CellType]
    if len(slots) != len(values) or not all(map(is_, slots, values)):
        return None
    kept = [variables[name] for name in pause.whole if name in variables]
    bound: list[Any] = []
    if len(kept) < len(pause.whole):
        bound.append(tuple(name for name in pause.whole if name in variables))
    for name, attributes in pause.partial.items():
        if name in variables:
            kept += what_matters(variables[name], attributes)
            bound += name, len(kept)
    if pause.dead and not are_inert(map(variables.get, pause.dead)):
        for name in pause.dead:
            if not are_inert([variables.get(name)]):
                kept.append(variables[name])
                bound += name, len(kept)
    return tuple(bound), kept + cells + parts[:_HEAD] + parts[end:]


def _head() -> int:
    """Return how many referents come before a generator's first local."""

    def probe(marker: object) -> Iterator[None]:
        yield

    generator: Any = probe(marker := object())
    next(generator)
    parts = _referents(generator, generator.gi_frame, generator.gi_frame.f_locals)
    return parts.index(marker) if marker in parts else 0


_HEAD = _head()
