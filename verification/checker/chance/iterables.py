"""What an iterable is going to give, found without advancing it.

A function in C, such as `chain.from_iterable`, can take a set from an iterator and walk through it
where no instruction shows that. So `OrderWatch` has to know of such a set beforehand.
"""

from __future__ import annotations

import functools
import gc
import itertools
import types
from collections import OrderedDict, deque
from collections.abc import Iterator
from typing import Any

from verification.checker.identity import structs
from verification.checker.identity.libraries import Trust, trust_in

SOME_SET = frozenset("ab")
"""Stands for a set whose order may vary, and which has yet to be made."""

_MAPPINGS: tuple[Any, ...] = ({}, OrderedDict())
_VIEWS = [type(view) for one in _MAPPINGS for view in (one.keys(), one.values(), one.items())]
_CONTAINERS: tuple[Any, ...] = (list, tuple, deque, dict, set, frozenset, *_VIEWS)
_OVER_TABLES = {*structs.DICT_ITERATORS, structs.ORDERED_ITERATOR}
_GIVING_TUPLES = {zip, enumerate, itertools.zip_longest, itertools.pairwise, *structs.SELECTIONS}
_CODE = (type, types.ModuleType, types.FunctionType)
_DEEPEST = 8
_LOOK_UP_DEPTH = 3


class Spread:
    """In place of the arguments of `function(*iterable)`, where they are not known yet."""

    def __init__(self, iterable: Any) -> None:
        self.iterable = iterable


_ITERATORS = {Spread, types.GeneratorType, *structs.ITERATORS}


def members_of(value: Any) -> list[Any]:
    """Return the members of a standard container, without running any code. Others have none."""
    for kind in _CONTAINERS:
        if issubclass(type(value), kind):
            return list(kind.__iter__(value))
    return []


def is_lazy(value: Any) -> bool:
    """Return whether a value gives members that `members_of` does not show."""
    kind: Any = type(value)
    return kind in _ITERATORS or bool(_walks(kind))


def given_by(iterable: Any, with_parts: bool, depth: int = _DEEPEST) -> Iterator[Any]:
    """Yield what an iterable may give, and the code whose results it gives. It may yield more.

    `with_parts` asks also for what will be in the tuples that `zip` and the like make.

    >>> list(given_by(filter(None, reversed([0, 1])), with_parts=False))
    [0, 1]
    """
    kind: Any = type(iterable)
    if not depth or (kind in _GIVING_TUPLES and not with_parts):
        return
    if kind is Spread:
        yield from given_by(iterable.iterable, with_parts, depth)
    elif kind is types.GeneratorType:
        yield iterable.gi_code
    elif kind is map or kind is itertools.starmap:
        yield from _results(iterable, depth)
    elif kind in _OVER_TABLES:
        yield from _rest_of(iterable)
    elif kind in structs.ITERATORS:
        for source in gc.get_referents(iterable):
            for member in given_by(source, with_parts, depth - 1):
                # An iterator over several others keeps them in a tuple.
                if kind is itertools.chain or is_lazy(member):
                    yield from given_by(member, with_parts, depth - 1)
                if not is_lazy(member):
                    yield member
    else:
        yield from _walks(kind)
        yield from members_of(iterable)


@functools.lru_cache(maxsize=1024)
def _walks(kind: type) -> list[types.CodeType]:
    """Return the code by which a class of the program's own gives its members."""
    if trust_in(kind.__module__) is not Trust.OWN:
        return []
    methods = [getattr(kind, name, None) for name in ("__iter__", "__next__")]
    return [method.__code__ for method in methods if type(method) is types.FunctionType]


def _rest_of(iterator: Any) -> list[Any]:
    try:
        return list(structs.clone(iterator, structs.read(iterator, type(iterator)).objects))
    except RuntimeError:  # Its dictionary has changed, so it fails too.
        return []


def _results(mapping: Any, depth: int) -> Iterator[Any]:
    """Yield what the function of a `map` or a `starmap` may return, or else its code."""
    first, second = structs.read(mapping, type(mapping)).objects
    function, sources = (second, first) if type(mapping) is map else (first, [second])
    inner = function.func if isinstance(function, functools.partial) else function
    inner = inner.__func__ if type(inner) is types.MethodType else inner
    if type(inner) is types.FunctionType:
        yield inner.__code__
    elif isinstance(inner, type):
        if issubclass(inner, set | frozenset):
            yield SOME_SET
    elif inner is not sorted and inner is not len:
        # It may look a set up, as `dict.get` and `attrgetter` do, in itself or in a member.
        found = [function]
        for source in sources:
            found += given_by(source, True, depth - 1)
        for _ in range(_LOOK_UP_DEPTH):
            yield from found
            found = gc.get_referents(*[part for part in found if _may_hold_data(part)])
        yield from found


def _may_hold_data(value: Any) -> bool:
    return not issubclass(type(value), (*_CODE, types.CodeType))
