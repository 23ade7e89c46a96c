"""Taking a suspended generator apart, without the locals that can no longer matter."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from operator import is_
from types import CellType
from typing import Any

from verification.checker.dead_locals import Pause, are_inert, pauses_in, what_matters
from verification.checker.shapes import Opaque, Shape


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
    if not are_inert(map(variables.get, pause.dead)):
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
