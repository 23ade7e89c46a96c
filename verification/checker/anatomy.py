"""Taking one Python object apart, for telling states apart and for noticing changes.

Whatever is not known here to be complete is `Opaque`: guessing would merge states that differ.
"""

from __future__ import annotations

import _random
import array
import collections
import contextlib
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import gc
import itertools
import logging
import operator
import pathlib
import re
import sys
import types
import uuid
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from bp import Constant, Context, Entity, EventSet
from bp.values import FrozenMap
from verification.checker.outside import reads_outside

_HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8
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
    types.EllipsisType,
    types.NotImplementedType,
)
_FIXED = (
    Constant,
    logging.Logger,
    logging.LoggerAdapter,
    types.CodeType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.ClassMethodDescriptorType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
)
_FIXED_BY_NAME = {"ufunc", "_ArrayFunctionDispatcher", "_tuplegetter"}
_FROZEN_BY_US = (Entity, EventSet, Context)
_VIEWS = {f"{kind}_{view}" for kind in ("dict", "odict") for view in ("keys", "values", "items")}
_REFERENT_HOLDERS = {*_VIEWS, "mappingproxy", "method-wrapper"}
_REDUCIBLE = {"enumerate", "zip", "map", "filter", "reversed", "iterator"}


class Opaque(Exception):
    """An object holds state that cannot be seen from Python."""


class HiddenCall(Opaque):
    """An object would ask the outside world from C, where the audit cannot see the call."""

    def __init__(self, function: Any) -> None:
        self.function_name: str = function.__qualname__
        super().__init__(f"a call of {self.function_name}()")


class Shape(NamedTuple):
    """Two objects with equal tags and equivalent parts behave alike."""

    tag: Any
    parts: tuple[Any, ...]
    mutable: bool


def is_fixed(value: Any) -> bool:
    """Whether an object counts by its identity alone, with nothing inside to watch."""
    if isinstance(value, _FIXED) or value is sys.stdout or value is sys.stderr:
        return True
    return type(value).__module__ == "typing" or type(value).__name__ in _FIXED_BY_NAME


def is_named(value: Any) -> bool:
    """Whether an object is a module, class or enum member that every replay gets the same of."""
    if isinstance(value, type):
        return "<locals>" not in value.__qualname__
    return isinstance(value, types.ModuleType) or (
        isinstance(value, enum.Enum) and is_named(type(value))
    )


def dissect(value: Any) -> Shape:
    """Return an object's shape, or raise `Opaque`."""
    kind: Any = type(value)
    if handler := _NATIVE.get(kind):
        return handler(value)
    if isinstance(value, _VALUES) and kind.__module__.partition(".")[0] in sys.stdlib_module_names:
        return Shape((kind, repr(value)), (), False)
    if kind is FrozenMap:
        return Shape(kind, _flat(value.items()), False)
    native = _native_base(kind)
    inner = (_NATIVE.get(native) or _other_native(native))(value)
    if native is kind:
        return inner
    names, attributes = _attributes(value)
    # A user's own kind of event set can change like any other object.
    frozen = (isinstance(value, _FROZEN_BY_US) and kind.__module__.startswith("bp.")) or (
        dataclasses.is_dataclass(value) and kind.__dataclass_params__.frozen
    )
    has_storage = bool(names) or hasattr(value, "__dict__") or native is object
    mutable = not frozen and (inner.mutable or has_storage)
    return Shape((inner.tag, names), (kind, *inner.parts, *attributes), mutable)


def can_gain_attributes(value: Any) -> bool:
    """Whether an instance of a frozen dataclass can be given attributes beside its fields."""
    kind = type(value)
    if not dataclasses.is_dataclass(kind):
        return False
    members = [member for base in kind.__mro__ for member in vars(base).values()]
    return "__dataclass_params__" not in vars(kind) or any(
        isinstance(member, functools.cached_property) for member in members
    )


@functools.lru_cache(maxsize=1024)
def _native_base(kind: type) -> type:
    return next(base for base in kind.__mro__ if _is_native(base))


def _is_native(kind: type) -> bool:
    if not kind.__flags__ & _HEAP_TYPE or kind.__flags__ & IMMUTABLE_TYPE:
        return True
    return isinstance(vars(kind).get("__new__"), types.BuiltinFunctionType)


def _attributes(value: Any) -> tuple[tuple[str, ...], tuple[Any, ...]]:
    found = dict(vars(value)) if type(value).__dictoffset__ else {}
    if "_value_" in found and isinstance(value, enum.Flag):
        found.pop("_inverted_", None)  # Where `~` remembers its result.
    for slot in _slots(type(value)):  # type: ignore[arg-type]
        with contextlib.suppress(AttributeError):
            found[slot.__qualname__] = slot.__get__(value)
    return tuple(found), tuple(found.values())


@functools.lru_cache(maxsize=1024)
def _slots(kind: type) -> list[Any]:
    members = [m for base in kind.__mro__ if "__slots__" in vars(base) for m in vars(base).values()]
    return [member for member in members if isinstance(member, types.MemberDescriptorType)]


def _flat(pairs: Iterable[tuple[Any, Any]]) -> tuple[Any, ...]:
    return tuple([item for pair in pairs for item in pair])


def _generator(generator: Any) -> Shape:
    frame = generator.gi_frame
    if frame is None:
        return Shape("finished generator", (), True)
    if generator.gi_running:
        raise Opaque("a running generator")
    variables = frame.f_locals
    # The referents add what has no name: the iterators of `for` loops, the generator under
    # `yield from`, cells, and half-built expressions. The names say which locals are bound.
    hidden = [
        part for part in gc.get_referents(generator) if part is not variables and part is not frame
    ]
    # Last is the exception being handled, and "none" is spelled as None or as nothing.
    while hidden[-1] is None:
        hidden.pop()
    return Shape((id(frame.f_code), frame.f_lasti, frozenset(variables)), tuple(hidden), True)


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
    for function in filter(reads_outside, shape.parts):
        raise HiddenCall(function)
    return shape


def _exception(error: Any) -> Shape:
    attributes = vars(error)
    parts = (type(error), error.args, error.__cause__, error.__context__, *attributes.values())
    return Shape(("exception", *attributes), parts, True)


def _reduced(value: Any) -> Shape:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            _, arguments, *state = value.__reduce__()
    except Exception:
        raise Opaque(f"a {type(value).__name__}") from None
    return _caller(Shape((type(value), len(arguments)), (*arguments, *state), True))


def _hashed_iterator(iterator: Any) -> Shape:
    # What is left to iterate, and the container itself, which the b-thread may yet change.
    rest = _reduced(iterator).parts
    sources = [part for part in gc.get_referents(iterator) if isinstance(part, dict | set)]
    return Shape(type(iterator), (*rest[0], *sources), True)


def _numpy(value: Any) -> Shape:
    if type(value).__name__.endswith("DType"):
        return Shape(("dtype", repr(value)), (), False)
    if type(value).__name__ == "RandomState":
        state = value.get_state(legacy=False)
        inner = [
            part.tobytes() if hasattr(part, "tobytes") else part
            for part in state.pop("state").values()
        ]
        return Shape(("random", repr(state), *inner), (), True)
    if not hasattr(value, "tobytes") or value.dtype.hasobject:
        raise Opaque(f"a {type(value).__module__}.{type(value).__name__}")
    if type(value).__name__ != "ndarray":
        return Shape((type(value), value.tobytes()), (), False)
    offset = value.ctypes.data - value.base.ctypes.data if hasattr(value.base, "ctypes") else 0
    tag = (repr(value.dtype), value.shape, value.strides, offset, value.tobytes())
    return Shape(tag, (value.base,), True)


def _other_native(native: type) -> Callable[[Any], Shape]:
    name, module = native.__name__, native.__module__
    if module == "builtins" and name.startswith(("dict_", "set_")) and name.endswith("iterator"):
        return _hashed_iterator
    if module == "builtins" and name in _REFERENT_HOLDERS:
        return lambda value: Shape(
            (native, getattr(value, "__name__", None)), tuple(gc.get_referents(value)), False
        )
    is_iterator = name in _REDUCIBLE or name.endswith("iterator")
    if module == "itertools" or (module in ("builtins", "collections") and is_iterator):
        return _reduced
    if issubclass(native, BaseException):
        return _exception
    if module.partition(".")[0] == "numpy":
        return _numpy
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
    **{kind: _sequence(kind, False) for kind in (tuple, frozenset)},
    **{kind: _sequence(kind, True) for kind in (list, set)},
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
    types.GeneratorType: _generator,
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
    slice: _fields("start", "stop", "step"),
    re.Pattern: _fields("pattern", "flags"),
    operator.itemgetter: lambda value: _reduced(value)._replace(mutable=False),
    operator.attrgetter: lambda value: _reduced(value)._replace(mutable=False),
}
