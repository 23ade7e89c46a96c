"""Taking one Python object apart into a `Shape`, for telling states apart and noticing changes.

A value is known whole, or it is `Opaque`: guessing would merge states that differ. An object is
the part that a class in C keeps, which needs a reader here, and its `__dict__` and slots. What
was read is held against the object's size, and against what the garbage collector finds in it.
Readers ask the class in C, since a subclass may override any method.
"""

from __future__ import annotations

import _random
import _thread
import array
import cmath
import collections
import contextlib
import datetime
import decimal
import enum
import fractions
import functools
import gc
import math
import operator
import pathlib
import re
import struct
import types
import uuid
import weakref
import zoneinfo
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from bp.values import FrozenMap
from verification.checker.identity import structs
from verification.checker.identity.frames import generator_shape
from verification.checker.identity.kinds import (
    RANDOM,
    HiddenCall,
    Opaque,
    Shape,
    attributes_of,
    has_hidden_fields,
    is_frozen,
    is_model,
    native_base,
    slots_of,
)
from verification.checker.identity.libraries import (
    Native,
    Setting,
    decimal_settings,
    effect_of,
    is_of_bppy,
)
from verification.checker.identity.sets import layout
from verification.checker.identity.structs import ITERATORS, struct_shape

_Reader = Callable[[Any], Shape]


def dissect(value: Any) -> Shape:
    """Return an object's shape, or raise `Opaque`."""
    try:
        return (_EXACT.get(type(value)) or _instance)(value)
    except Opaque:
        raise
    except Exception:  # A subclass can break anything that is asked of its base.
        raise Opaque.of(type(value)) from None


def float_bits(number: float) -> bytes:
    """Return all of a float: its text leaves out the sign of a NaN."""
    return struct.pack("d", number)


def _instance(value: Any) -> Shape:
    kind: Any = type(value)
    native = native_base(kind)
    if has_hidden_fields(kind):
        raise Opaque.of(kind)
    has_only_items = native is tuple and not kind.__dictoffset__ and not slots_of(kind)
    if has_only_items and kind is not tuple:  # A named tuple: this spares it the work below.
        return Shape((tuple, ()), (kind, *tuple.__iter__(value)), False)
    inner = (_NATIVE.get(native) or _other_native(native))(value)
    names, attributes = _attributes(value)
    if native not in _SEEN_THROUGH and not _is_of_numpy(native):
        _require_all_read(value, (kind, *inner.parts, *attributes), inner.skipped)
    if native is kind:
        tag = (inner.tag, names) if names else inner.tag
        return inner._replace(tag=tag, parts=(*inner.parts, *attributes))
    if not is_frozen(kind):
        has_storage = bool(kind.__dictoffset__ or slots_of(kind)) or native is object
        mutable = inner.mutable or has_storage
        return Shape(
            (inner.tag, names), (kind, *inner.parts, *attributes), mutable, (), inner.is_nan
        )
    if is_model(kind):
        given = value.__pydantic_fields_set__
        attributes = tuple([tuple(sorted(given)) if a is given else a for a in attributes])
    return Shape((inner.tag, names), (kind, *inner.parts, *attributes), inner.mutable)


def _attributes(value: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Return the names and the values in an object's `__dict__` and slots."""
    kind: Any = type(value)
    found = dict(dict.items(attributes_of(value))) if kind.__dictoffset__ else {}
    if "_value_" in found and isinstance(value, enum.Flag):
        found.pop("_inverted_", None)  # Where `~` remembers its result.
    if "_id" in found and is_of_bppy(value, "choice"):
        del found["_id"]  # A random label, which says no more than the object's identity.
    for place, slot in enumerate(slots_of(kind)):
        with contextlib.suppress(AttributeError):
            found["slot", place] = slot.__get__(value)
    return tuple(found), tuple(found.values())


def _require_all_read(value: Any, parts: tuple[Any, ...], skipped: tuple[int, ...]) -> None:
    """Raise `Opaque` if the object refers to anything that its reader has not accounted for."""
    known = {*map(id, parts), *skipped}
    if type(value).__dictoffset__:
        known.add(id(attributes_of(value)))
    if not known.issuperset(map(id, gc.get_referents(value))):
        raise Opaque.of(type(value))


def _flat(pairs: Iterable[tuple[Any, Any]]) -> tuple[Any, ...]:
    return tuple(chain.from_iterable(pairs))


def _function(function: Any) -> Shape:
    keywords, attributes = function.__kwdefaults__ or {}, vars(function)
    # From Python 3.14 on, asking for annotations would run the code that makes them.
    annotations = {} if getattr(function, "__annotate__", None) else function.__annotations__
    labels = (function.__name__, function.__qualname__, function.__module__, function.__doc__)
    generics = getattr(function, "__type_params__", ())
    tag = (id(function.__globals__), tuple(keywords), tuple(attributes), tuple(annotations))
    parts = (function.__code__, function.__defaults__, labels, *(function.__closure__ or ()))
    values = (*keywords.values(), *attributes.values(), *annotations.values())
    return Shape(tag, (*parts, *values, *map(str, generics)), True)


def _cell(cell: Any) -> Shape:
    try:
        return Shape("cell", (cell.cell_contents,), True)
    except ValueError:
        return Shape("empty cell", (), True)


def _builtin(function: Any) -> Shape:
    # By its entry in a table of C functions: a base class's method has the subclass's name.
    parts = (function.__self__, function.__module__)
    return Shape(("builtin", structs.first_word(function)), parts, False)


def _calling(reader: _Reader) -> _Reader:
    """Wrap the reader of objects that call their parts from C, where no call can be seen."""

    def read(value: Any) -> Shape:
        shape = reader(value)
        for part in shape.parts:
            if type(part) is types.BuiltinFunctionType and effect_of(part) is Native.OUTSIDE:
                raise HiddenCall(part)
        return shape

    return read


def _fields(kind: Any, *names: str, mutable: bool = False) -> _Reader:
    getters = [getattr(kind, name).__get__ for name in names]
    return lambda value: Shape(kind, tuple([get(value) for get in getters]), mutable)


def _referents(value: Any) -> Shape:
    return Shape(type(value), tuple(gc.get_referents(value)), False)


def _struct_sequence(value: Any) -> Shape:
    """Describe a `time.struct_time` or the like, which has more fields than it has items."""
    members = [m for m in vars(type(value)).values() if type(m) is types.MemberDescriptorType]
    named = [member.__get__(value) for member in members]
    return Shape(type(value), (*tuple.__iter__(value), *named), False)


def _lock(kind: Any) -> _Reader:
    # Its text shows the owner and the count.
    return lambda lock: Shape(kind.__repr__(lock).partition(" at 0x")[0], (), True)


def _set(kind: Any) -> _Reader:
    return lambda value: Shape((kind, layout(value)), tuple(kind.__iter__(value)), kind is set)


def _sequence(kind: Any) -> _Reader:
    return lambda value: Shape(kind, tuple(kind.__iter__(value)), kind is list)


def _scalar(kind: Any, describe: Callable[[Any], Any]) -> _Reader:
    return lambda value: Shape((kind, describe(value)), (), False)


def _number(kind: Any, describe: Callable[[Any], Any], is_nan: Callable[[Any], bool]) -> _Reader:
    return lambda value: Shape((kind, describe(value)), (), False, is_nan=is_nan(value))


def _complex_bits(number: complex) -> bytes:
    number = complex.__complex__(number)
    return float_bits(number.real) + float_bits(number.imag)


def _moment(kind: Any, *names: str) -> _Reader:
    """Return the reader of a time, whose zone is an object of its own."""
    read = _fields(kind, *names, "hour", "minute", "second", "microsecond", "fold")
    return lambda value: Shape((kind, read(value).parts), (kind.tzinfo.__get__(value),), False)


def _zone(zone: Any) -> Shape:
    if zone.key is None:
        raise Opaque("a time zone without a key")
    return Shape((zoneinfo.ZoneInfo, repr(zone)), (), False)


def _deque(value: Any) -> Shape:
    kind: Any = collections.deque
    return Shape((kind, kind.maxlen.__get__(value)), tuple(kind.__iter__(value)), True)


def _default_dict(value: Any) -> Shape:
    factory = vars(collections.defaultdict)["default_factory"].__get__(value)
    return Shape("default", (factory, *_flat(dict.items(value))), True)


def _array(value: Any) -> Shape:
    kind: Any = array.array
    return Shape((kind.typecode.__get__(value), kind.tobytes(value)), (), True)


def _decimal_context(context: Any) -> Shape:
    return Shape((decimal_settings(context), tuple(context.flags.values())), (), True)


def _weak_reference(reference: Any) -> Shape:
    kind: Any = weakref.ref
    return Shape("weak", (kind.__call__(reference), kind.__callback__.__get__(reference)), False)


def _getter(kind: type) -> _Reader:
    return lambda getter: struct_shape(kind, getter)._replace(mutable=False)


def _is_of_numpy(native: type) -> bool:
    return native.__module__.partition(".")[0] == "numpy"


def _other_native(native: type) -> _Reader:
    if issubclass(native, BaseException):
        return functools.partial(struct_shape, native)
    if issubclass(native, tuple) and "n_sequence_fields" in vars(native):
        return _struct_sequence
    if _is_of_numpy(native):
        from verification.checker.identity.arrays import numpy_shape

        return numpy_shape
    raise Opaque.of(native)


_VIEWS = [
    type(view)
    for mapping in (dict[Any, Any](), collections.OrderedDict[Any, Any]())
    for view in (mapping.keys(), mapping.values(), mapping.items())
]
_PATHS = (pathlib.PurePosixPath, pathlib.PureWindowsPath, pathlib.PosixPath, pathlib.WindowsPath)

_SEEN_THROUGH: dict[Any, _Reader] = {
    object: lambda value: Shape(object, (), type(value) is object),
    **{kind: _scalar(kind, kind.__repr__) for kind in (int, str, bytes)},
    **{kind: _sequence(kind) for kind in (tuple, list)},
    **{kind: _set(kind) for kind in (set, frozenset)},
    dict: lambda value: Shape(dict, _flat(dict.items(value)), True),
    decimal.Context: _decimal_context,
    struct.Struct: _fields(struct.Struct, "format"),
    types.GenericAlias: _fields(types.GenericAlias, "__origin__", "__args__", "__unpacked__"),
}
"""Classes in C that hold only their items, or else only what follows from the fields read."""

_NATIVE: dict[Any, _Reader] = {
    **_SEEN_THROUGH,
    **{kind: _calling(reader) for kind, reader in ITERATORS.items()},
    **dict.fromkeys([*_VIEWS, types.MappingProxyType, types.MethodWrapperType], _referents),
    **{kind: _lock(kind) for kind in (_thread.LockType, _thread.RLock)},
    **{kind: _getter(kind) for kind in (operator.itemgetter, operator.attrgetter, property)},
    **{
        kind: _scalar(kind, repr)
        for kind in (range, datetime.timezone, types.EllipsisType, types.NotImplementedType)
    },
    float: _number(float, float_bits, math.isnan),
    complex: _number(complex, _complex_bits, cmath.isnan),
    decimal.Decimal: _number(decimal.Decimal, decimal.Decimal.as_tuple, decimal.Decimal.is_nan),
    datetime.date: _scalar(datetime.date, datetime.date.toordinal),
    datetime.datetime: _moment(datetime.datetime, "year", "month", "day"),
    datetime.time: _moment(datetime.time),
    datetime.timedelta: _fields(datetime.timedelta, "days", "seconds", "microseconds"),
    datetime.tzinfo: lambda value: Shape(datetime.tzinfo, (), False),
    collections.OrderedDict: lambda value: Shape(
        "ordered", _flat(collections.OrderedDict.items(value)), True
    ),
    collections.defaultdict: _calling(_default_dict),
    collections.deque: _deque,
    bytearray: lambda value: Shape((bytearray, bytearray.hex(value)), (), True),
    array.array: _array,
    types.SimpleNamespace: lambda value: Shape("namespace", (), True),
    _random.Random: lambda value: Shape((RANDOM, _random.Random.getstate(value)), (), True),
    types.CellType: _cell,
    types.MethodType: _fields(types.MethodType, "__func__", "__self__"),
    functools.partial: _calling(
        _fields(functools.partial, "func", "args", "keywords", mutable=True)
    ),
    re.Match: _fields(re.Match, "re", "string", "pos", "endpos", "regs", "lastindex"),
    staticmethod: _fields(staticmethod, "__func__"),
    classmethod: _fields(classmethod, "__func__"),
    weakref.ref: _weak_reference,
    slice: _fields(slice, "start", "stop", "step"),
}
"""The readers of the part of an object that a class in C keeps."""

_EXACT: dict[Any, _Reader] = {
    **{kind: reader for kind, reader in _NATIVE.items() if not kind.__dictoffset__},
    types.GeneratorType: generator_shape,
    types.FunctionType: _function,
    types.BuiltinFunctionType: _builtin,
    type(re.compile("").match): _builtin,
    types.UnionType: lambda value: Shape(types.UnionType, value.__args__, False),
    re.Pattern: _fields(re.Pattern, "pattern", "flags"),
    zoneinfo.ZoneInfo: _zone,
    # Classes in Python that never change but for their caches. A subclass is taken apart.
    **{kind: _scalar(kind, repr) for kind in (fractions.Fraction, *_PATHS)},
    uuid.UUID: lambda value: Shape((uuid.UUID, value.int, value.is_safe), (), False),
    FrozenMap: lambda value: Shape(FrozenMap, _flat(value.items()), False),
    Setting: lambda value: Shape(value.read(), (), True),
    functools.cached_property: lambda value: Shape("cached", (value.func, value.attrname), False),
}
"""The readers that need no help, for instances of exactly these classes."""
