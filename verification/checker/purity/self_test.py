"""A self-test of what fingerprints assume about CPython, run before the first check.

It takes fingerprints of small generators that are known to be equal or to differ. On an
interpreter that gets one wrong, no states are merged.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Generator, Iterator
from typing import Any

from verification.checker.identity.fingerprint import Surroundings, fingerprint
from verification.checker.identity.sets import can_read_layout
from verification.checker.purity.caches import entries
from verification.checker.purity.watch import QuickLook

_Probe = Generator[Any, Any, None]


@functools.cache
def broken_assumption() -> str | None:
    """Return what this interpreter does otherwise than assumed. Then no states are merged."""
    for assumption, holds in _ASSUMPTIONS.items():
        try:
            if not holds():
                return assumption
        except Exception:
            return assumption
    return None


def _key(value: Any) -> tuple[Any, ...]:
    return fingerprint(value, Surroundings()).key


def _tells_apart(probe: Callable[[], _Probe], *inputs: tuple[Any, ...]) -> bool:
    """Whether the same inputs give the same fingerprint, and other inputs another."""
    keys = []
    for values in (*inputs, *inputs):
        generator = probe()
        for value in (None, *values):
            generator.send(value)
        keys.append(_key(generator))
    return keys[: len(inputs)] == keys[len(inputs) :] and len(set(keys)) == len(inputs)


def _loop() -> _Probe:
    for _ in [None] * 3:
        yield


def _delegation() -> _Probe:
    yield from _loop()


def _half_built() -> _Probe:
    [(yield), (yield)]


def _bound_or_not() -> _Probe:
    if (yield):
        first = 0
    else:
        second = 0
    yield
    yield first, second


def _closure() -> _Probe:
    read = (lambda value: lambda: value)((yield))
    yield
    yield read


def _aliasing() -> _Probe:
    first: list[int] = []
    second = first if (yield) else []
    yield
    yield first, second


def _handling() -> _Probe:
    try:
        raise ValueError((yield))
    except ValueError:
        yield


def _read_in_clean_up() -> _Probe:
    value = yield
    try:
        yield
    finally:
        abs(value)


def _read_on_the_next_round() -> _Probe:
    value = 0
    while value < 5:
        value = yield
        yield


def _sets_show_their_past() -> bool:
    fresh, used = {1, 2}, {1, 2}
    used.add(used.pop())
    return can_read_layout() and _key(fresh) != _key(used) and _key(fresh) == _key({1, 2})


def _caches_show_their_entries() -> bool:
    for cached in (functools.cache(max), functools.lru_cache(4)(max)):
        cached(1, 2), cached(4, 3)
        if list(entries(cached)) != [((4, 3), 4), ((1, 2), 2)]:
            return False
    return True


def _changes_show() -> bool:
    holder = type("Holder", (), {})()
    holder.value, items, names = 0, [0], {"a": 0}
    look = QuickLook([], [holder, items, names])

    def changes() -> Iterator[object]:
        yield setattr(holder, "value", 1)  # type: ignore[func-returns-value]
        yield items.__setitem__(0, 1)
        yield names.update(b=names.pop("a"))

    return all(look.differs() for _ in changes())


def _calls_show() -> bool:
    seen: list[Any] = []
    previous: Any = sys.getprofile()
    sys.setprofile(lambda frame, event, value: seen.append((event, value)))
    try:
        abs(1)
    finally:
        sys.setprofile(previous if callable(previous) else None)
        if hasattr(previous, "enable"):  # cProfile cannot be put back that way.
            previous.enable()
    return ("c_call", abs) in seen


_ASSUMPTIONS: dict[str, Callable[[], bool]] = {
    "loops show their iterators": lambda: _tells_apart(_loop, (), (0,)),
    "`yield from` shows its generator": lambda: _tells_apart(_delegation, (), (0,)),
    "half-built expressions show": lambda: _tells_apart(_half_built, (1,), (2,)),
    "bound locals show": lambda: _tells_apart(_bound_or_not, (True,), (False,)),
    "closures show their cells": lambda: _tells_apart(_closure, (1,), (2,)),
    "aliases show": lambda: _tells_apart(_aliasing, (True,), (False,)),
    "the exception being handled shows": lambda: _tells_apart(_handling, (1,), (2,)),
    "locals for the clean-up show": lambda: _tells_apart(_read_in_clean_up, (1,), (2,)),
    "locals for a later round show": lambda: _tells_apart(_read_on_the_next_round, (1,), (2,)),
    "sets show their tables": _sets_show_their_past,
    "caches show their entries": _caches_show_their_entries,
    "changes to objects show": _changes_show,
    "calls of C functions show": _calls_show,
}
