"""Taking one Python object apart, for telling states apart and for noticing changes.

Whatever is not known here to be complete is `Opaque`: guessing would merge states that differ.
"""

from __future__ import annotations

import _random
import _thread
import array
import collections
import contextlib
import datetime
import decimal
import enum
import fractions
import functools
import gc
import itertools
import operator
import pathlib
import re
import struct
import sys
import types
import uuid
import warnings
import weakref
import zoneinfo
from collections.abc import Callable, Iterable
from typing import Any

from bp.lowlevel import FrozenMap
from verification.checker.generators import generator_shape
from verification.checker.kinds import is_frozen, is_model, native_base, slots_of
from verification.checker.libraries import Native, effect_of, is_of_bppy
from verification.checker.sets import layout
from verification.checker.settings import Setting, decimal_settings
from verification.checker.shapes import HiddenCall, Opaque, Shape

_VALUES = (
    complex,
    range,
    decimal.Decimal,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    datetime.timezone,
    fractions.Fraction,
    pathlib.PurePath,
    uuid.UUID,
    zoneinfo.ZoneInfo,
    types.EllipsisType,
    types.NotImplementedType,
)
_VIEWS = {f"{kind}_{view}" for kind in ("dict", "odict") for view in ("keys", "values", "items")}
_REFERENT_HOLDERS = {*_VIEWS, "mappingproxy", "method-wrapper"}
_REDUCIBLE = {"enumerate", "zip", "map", "filter", "reversed", "iterator"}


def dissect(value: Any) -> Shape:
    """Return an object's shape, or raise `Opaque`."""
    try:
        return (_NATIVE.get(type(value)) or _instance)(value)
    except Opaque:
        raise
    except Exception:  # A subclass can break anything that is asked of its base.
        raise Opaque(f"a {type(value).__name__}") from None


def _instance(value: Any) -> Shape:
    kind: Any = type(value)
    if isinstance(value, _VALUES) and kind.__module__.partition(".")[0] in sys.stdlib_module_names:
        return Shape((kind, repr(value)), (), False)
    native = native_base(kind)
    inner = (_NATIVE.get(native) or _other_native(native))(value)
    if native is kind:
        return inner
    names, attributes = _attributes(value)
    has_storage = bool(names) or bool(kind.__dictoffset__) or native is object
    if not is_frozen(kind):
        mutable = inner.mutable or has_storage
        return Shape((inner.tag, names), (kind, *inner.parts, *attributes), mutable)
    if is_model(kind):
        given = value.__pydantic_fields_set__
        attributes = tuple([tuple(sorted(given)) if a is given else a for a in attributes])
    return Shape((inner.tag, names), (kind, *inner.parts, *attributes), False)


def _attributes(value: Any) -> tuple[tuple[str, ...], tuple[Any, ...]]:
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    if "_value_" in found and isinstance(value, enum.Flag):
        found.pop("_inverted_", None)  # Where `~` remembers its result.
    if "_id" in found and is_of_bppy(value, "choice"):
        del found["_id"]  # A random label, which says no more than the object's identity.
    for slot in slots_of(type(value)):  # type: ignore[arg-type]
        with contextlib.suppress(AttributeError):
            found[slot.__qualname__] = slot.__get__(value)
    return tuple(found), tuple(found.values())


def _flat(pairs: Iterable[tuple[Any, Any]]) -> tuple[Any, ...]:
    return tuple([item for pair in pairs for item in pair])


def _function(function: Any) -> Shape:
    keywords, attributes = function.__kwdefaults__ or {}, vars(function)
    parts = (function.__code__, function.__defaults__, *(function.__closure__ or ()))
    tag = (id(function.__globals__), tuple(keywords), tuple(attributes))
    return Shape(tag, (*parts, *keywords.values(), *attributes.values()), True)


def _cell(cell: Any) -> Shape:
    try:
        return Shape("cell", (cell.cell_contents,), True)
    except ValueError:
        return Shape("empty cell", (), True)


def _builtin(function: Any) -> Shape:
    owner = function.__self__
    return Shape(("builtin", function.__qualname__), (owner,), False)


def _caller(shape: Shape) -> Shape:
    for part in shape.parts:
        if isinstance(part, types.BuiltinFunctionType) and effect_of(part) is Native.OUTSIDE:
            raise HiddenCall(part)
    return shape


def _exception(error: Any) -> Shape:
    attributes = vars(error)
    parts = (type(error), error.args, error.__cause__, error.__context__, *attributes.values())
    return Shape(("exception", *attributes), parts, True)


def _reduced(value: Any) -> Shape:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        _, arguments, *state = value.__reduce__()
    return _caller(Shape((type(value), len(arguments)), (*arguments, *state), True))


def _hashed_iterator(iterator: Any) -> Shape:
    # What is left to iterate, and the container itself, which the b-thread may yet change.
    rest = _reduced(iterator).parts
    sources = [part for part in gc.get_referents(iterator) if isinstance(part, dict | set)]
    return Shape(type(iterator), (*rest[0], *sources), True)


def _lock(lock: Any) -> Shape:
    return Shape(repr(lock).partition(" at 0x")[0], (), True)  # It shows the owner and the count.


def _set(kind: Any) -> Callable[[Any], Shape]:
    return lambda value: Shape((kind, layout(value)), tuple(kind.__iter__(value)), kind is set)


def _other_native(native: type) -> Callable[[Any], Shape]:
    name, module = native.__name__, native.__module__
    if module == "builtins" and name.startswith(("dict_", "set_")) and name.endswith("iterator"):
        return _hashed_iterator
    if module == "builtins" and name in _REFERENT_HOLDERS:
        return lambda value: Shape(
            (native, getattr(value, "__name__", None)), tuple(gc.get_referents(value)), False
        )
    is_iterator = name in _REDUCIBLE or name.endswith("iterator")
    # Not a deque's iterator, which does not show that it will fail after a change to its deque.
    if module == "itertools" or (module == "builtins" and is_iterator):
        return _reduced
    if issubclass(native, BaseException):
        return _exception
    if module.partition(".")[0] == "numpy":
        from verification.checker.arrays import numpy_shape  # Most programs never load NumPy.

        return numpy_shape
    raise Opaque(f"a {name}" if module == "builtins" else f"a {module}.{name}")


def _sequence(kind: Any, mutable: bool) -> Callable[[Any], Shape]:
    return lambda value: Shape(kind, tuple(kind.__iter__(value)), mutable)


def _scalar(kind: Any) -> Callable[[Any], Shape]:
    return lambda value: Shape((kind, kind.__repr__(value)), (), False)


def _fields(*names: str) -> Callable[[Any], Shape]:
    return lambda value: Shape(names, tuple([getattr(value, name) for name in names]), False)


_NATIVE: dict[Any, Callable[[Any], Shape]] = {
    object: lambda value: Shape(object, (), type(value) is object),
    **{kind: _scalar(kind) for kind in (int, float, str, bytes)},
    **{kind: _sequence(kind, kind is list) for kind in (tuple, list)},
    **{kind: _set(kind) for kind in (set, frozenset)},
    **dict.fromkeys((_thread.LockType, _thread.RLock), _lock),
    FrozenMap: lambda value: Shape(FrozenMap, _flat(value.items()), False),
    Setting: lambda value: Shape(value.read(), (), True),
    decimal.Context: lambda value: Shape(decimal_settings(value), (), True),
    dict: lambda value: Shape(dict, _flat(dict.items(value)), True),
    collections.OrderedDict: lambda value: Shape("ordered", _flat(value.items()), True),
    collections.defaultdict: lambda value: _caller(
        Shape("default", (value.default_factory, *_flat(value.items())), True)
    ),
    collections.deque: lambda value: Shape(("deque", value.maxlen), tuple(value), True),
    bytearray: lambda value: Shape((bytearray, bytes(value)), (), True),
    array.array: lambda value: Shape((value.typecode, value.tobytes()), (), True),
    types.SimpleNamespace: lambda value: Shape("namespace", _flat(vars(value).items()), True),
    _random.Random: lambda value: Shape(("random", _random.Random.getstate(value)), (), True),
    types.GeneratorType: generator_shape,
    types.FunctionType: _function,
    types.CellType: _cell,
    types.BuiltinFunctionType: _builtin,
    type(re.compile("").match): _builtin,
    types.MethodType: _fields("__func__", "__self__"),
    functools.partial: lambda value: _caller(
        Shape("partial", (value.func, value.args, value.keywords), False)
    ),
    functools.cached_property: _fields("func", "attrname"),
    types.GenericAlias: _fields("__origin__", "__args__", "__unpacked__"),
    types.UnionType: _fields("__args__"),
    itertools.pairwise: lambda value: Shape("pairwise", tuple(gc.get_referents(value)), True),
    re.Match: _fields("re", "string", "pos", "endpos", "regs", "lastindex"),
    property: _fields("fget", "fset", "fdel"),
    staticmethod: _fields("__func__"),
    classmethod: _fields("__func__"),
    weakref.ref: lambda value: Shape("weak", (value(), value.__callback__), False),
    struct.Struct: _fields("format"),
    slice: _fields("start", "stop", "step"),
    re.Pattern: _fields("pattern", "flags"),
    operator.itemgetter: lambda value: _reduced(value)._replace(mutable=False),
    operator.attrgetter: lambda value: _reduced(value)._replace(mutable=False),
}
