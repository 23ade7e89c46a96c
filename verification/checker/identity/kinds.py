"""The kinds of value that the checker tells apart, and the `Shape` in which one is described.

Fingerprints and the watch on shared objects ask here how far a value must be taken apart:

- *exact*: `None`, a `str` or an `int`, so that `==` tells all about it;
- *flat*: made of exact values only, so that `==` is enough here too;
- *frozen*: an immutable record, whose fields count;
- *fixed*: it never changes, so only its identity counts;
- *named*: a module, class or enum member, which is known by its name;
- *plain*: an instance that keeps all its state in its `__dict__`.

`spell` writes any value as text that is the same in every process, to sort or compare values by.
"""

from __future__ import annotations

import ctypes
import dataclasses
import enum
import functools
import logging
import re
import struct
import sys
import types
from collections.abc import Callable, Collection, Mapping
from itertools import chain
from typing import Any, NamedTuple

from bp import Constant, Context, Entity, Event, EventSet
from bp.statements import Sync
from bp.values import PLAIN_TYPES
from verification.checker.identity.libraries import Trust, is_cython, is_native, trust_in

EXACT = frozenset({type(None), str, int})
"""The exact types. `bool` and `float` are not, since 1 == 1.0 == True and 0.0 == -0.0."""

_are_exact = EXACT.issuperset
_are_events = frozenset({Event}).issuperset
_flatten = chain.from_iterable

LOGGING = (logging.Logger, logging.Handler, logging.Manager)
_FIXED = (
    Constant,
    *LOGGING,
    types.CodeType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.ClassMethodDescriptorType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
)
_FIXED_BY_NAME = {"ufunc", "_ArrayFunctionDispatcher", "_tuplegetter", "_abc_data"}
_FIXED_BY_NAME |= {"SchemaValidator", "SchemaSerializer", "PydanticUndefinedType"}
_BOUND = (types.MethodType, types.BuiltinFunctionType)
_FROZEN_BY_US = (Entity, EventSet, Context)

_ADDRESS = re.compile(r" at 0x\w+")
_SPELLING_DEPTH = 5


class Shape(NamedTuple):
    """An object taken apart. Two with equal tags and equivalent parts behave alike."""

    tag: Any
    parts: tuple[Any, ...]
    mutable: bool
    """Whether an equal object would not do as well: it can change, or equals only itself."""
    skipped: tuple[int, ...] = ()
    """The ids of what the object refers to that makes no difference to what it does."""
    is_nan: bool = False
    """Whether it is a NaN, whose identity counts: `in` finds it by that, and never by `==`."""


class Opaque(Exception):
    """An object holds state that cannot be seen from Python."""

    @classmethod
    def of(cls, kind: type) -> Opaque:
        """Return the error for an object of this class."""
        module = str(kind.__module__).lstrip("_")
        name = kind.__name__ if module == "builtins" else f"{module}.{kind.__name__}"
        return cls(f"an {name}" if name[0] in "aeioAEIO" else f"a {name}")


class HiddenCall(Opaque):
    """An object would ask the outside world from C, where the call cannot be seen."""

    def __init__(self, function: Any) -> None:
        self.function_name: str = function.__qualname__
        super().__init__(f"a call of {self.function_name}()")


RANDOM = "random"
"""What the tag of a random generator begins with."""


def is_random_generator(shape: Shape) -> bool:
    """Return whether a shape holds the state of a generator of `random` or of NumPy."""
    tag = shape.tag
    while type(tag) is tuple and tag:  # The tag of a subclass begins with that of its base.
        tag = tag[0]
    return tag is RANDOM


def flat_kind(items: Collection[Any]) -> type | None:
    """Say in which way some items are flat, or return `None` if they are not.

    The answer is `object` if all are exact, and `tuple` or `Event` if all are of that type and
    have only exact parts. It goes into a fingerprint, since an event can equal a tuple.
    """
    kinds = {*map(type, items)}
    if kinds <= EXACT:
        return object
    kind = kinds.pop()
    is_row = not kinds and (kind is tuple or kind is Event)
    return kind if is_row and _are_exact(map(type, _flatten(items))) else None


def is_flat_bid(bid: Sync) -> bool:
    """Return whether every bid that equals this one, and is flat too, is alike in every way."""
    if type(bid.priority) is not int or type(bid.hot) is not bool:
        return False
    request, wait_for, block, interrupt = bid[:4]
    if not (type(request) is type(wait_for) is type(block) is type(interrupt) is tuple):
        return False
    events = request + wait_for + block + interrupt
    return _are_events(map(type, events)) and _are_exact(map(type, _flatten(events)))


def is_fixed(value: Any) -> bool:
    """Whether an object counts by its identity alone, with nothing inside to watch."""
    kind: Any = type(value)
    if _is_fixed_kind(kind) or value is sys.stdout or value is sys.stderr:
        return True
    return callable(value) and not isinstance(value, type) and _is_known_function(value)


@functools.lru_cache(maxsize=1024)
def _is_fixed_kind(kind: type) -> bool:
    # A union is made afresh each time, so it is taken apart.
    is_typing = kind.__module__ == "typing" and not issubclass(kind, (type, types.UnionType))
    # A user's class may happen to have the name of a library's.
    is_listed = kind.__name__ in _FIXED_BY_NAME and trust_in(kind.__module__) is not Trust.OWN
    return issubclass(kind, _FIXED) or is_typing or is_listed


def _is_known_function(value: Any) -> bool:
    """Whether a known library publishes this callable. Some compile themselves on first use."""
    if type(value) is types.FunctionType and trust_in(value.__module__) < Trust.KNOWN:
        return False  # The commonest case, at half the cost.
    is_users = trust_in(type(value).__module__) is Trust.OWN and not is_cython(value)
    if is_users or isinstance(value, _BOUND):
        return False
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if trust_in(module) < Trust.KNOWN or not isinstance(name, str):
        return False
    return getattr(sys.modules.get(str(module)), "__dict__", {}).get(name) is value


def hashes_by_address(kind: type) -> bool:
    """Whether a class leaves hashing to `object`, so that hashes differ between processes."""
    hashing: object = kind.__hash__
    return hashing is object.__hash__


def is_named(value: Any) -> bool:
    """Whether an object is a module, class or enum member that every replay gets the same of."""
    if isinstance(value, type):
        return "<locals>" not in value.__qualname__
    return isinstance(value, types.ModuleType) or (
        isinstance(value, enum.Enum) and is_named(type(value))
    )


def is_plain_instance(value: Any) -> bool:
    """Whether all of an object's state is in its `__dict__`."""
    kind: Any = type(value)
    has_more = native_base(kind) is not object or slots_of(kind) or has_hidden_fields(kind)
    return bool(kind.__dictoffset__) and not has_more


def attributes_of(value: Any) -> dict[Any, Any]:
    """Return an object's real `__dict__`, whatever its class answers when asked for it."""
    return _dict_getter(type(value))(value)  # type: ignore[arg-type]


@functools.lru_cache(maxsize=1024)
def _dict_getter(kind: type) -> Callable[[Any], dict[Any, Any]]:
    for base in kind.__mro__:
        member = vars(base).get("__dict__")
        if isinstance(member, types.GetSetDescriptorType | types.MemberDescriptorType):
            return member.__get__
    read = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_void_p)
    generic = read(("PyObject_GenericGetDict", ctypes.pythonapi))
    return lambda value: generic(ctypes.py_object(value), None)


@functools.lru_cache(maxsize=1024)
def has_hidden_fields(kind: type) -> bool:
    """Whether instances are larger than their base in C, `__dict__` and slots account for."""
    native = native_base(kind)
    words = len(slots_of(kind)) - len(slots_of(native))
    if kind.__weakrefoffset__ > 0 and not native.__weakrefoffset__:
        words += 1
    # Before Python 3.12, the `__dict__` of a tuple or a number follows its items.
    is_after_items = kind.__dictoffset__ < -1 and kind.__itemsize__
    if (kind.__dictoffset__ > 0 or is_after_items) and not native.__dictoffset__:
        words += 1
    return kind.__basicsize__ > native.__basicsize__ + words * struct.calcsize("P")


def has_attributes(value: Any) -> bool:
    """Whether an object could be changed by `object.__setattr__`, however frozen it is."""
    kind: Any = type(value)
    return bool(kind.__dictoffset__ or slots_of(kind)) and trust_in(kind.__module__) is Trust.OWN


def takes_attributes(value: Any) -> bool:
    """Whether an object that counts as frozen can still be given attributes in the usual way."""
    kind: Any = type(value)
    if kind in (staticmethod, classmethod, functools.cached_property):
        return True
    if not (kind.__dictoffset__ and has_attributes(value)):
        return False
    # A frozen dataclass guards only its fields in a subclass that is not decorated itself.
    is_undecorated = dataclasses.is_dataclass(kind) and "__dataclass_params__" not in vars(kind)
    return is_undecorated or issubclass(kind, Event)


def has_frozen_memo(kind: Any) -> bool:
    """Whether a frozen class has a cached property."""
    members = [member for base in kind.__mro__ for member in vars(base).values()]
    return is_frozen(kind) and any(type(member) is functools.cached_property for member in members)


@functools.lru_cache(maxsize=1024)
def is_frozen(kind: Any) -> bool:
    """Whether instances are immutable records: ours, or frozen dataclasses or pydantic models."""
    # A user's own kind of event set can change like any other object.
    if issubclass(kind, _FROZEN_BY_US) and kind.__module__.startswith("bp."):
        return True
    if kind.__eq__ is object.__eq__:
        return False
    if dataclasses.is_dataclass(kind):
        return bool(kind.__dataclass_params__.frozen)  # type: ignore[union-attr]
    return issubclass(kind, Event) or (is_model(kind) and bool(kind.model_config.get("frozen")))


@functools.lru_cache(maxsize=1024)
def hash_can_change(kind: Any) -> bool:
    """Whether a user's class works its hash out from what may be assigned or changed later."""
    if not isinstance(kind.__hash__, types.FunctionType):
        return False
    if trust_in(kind.__module__) is not Trust.OWN:
        return False
    is_generated = kind.__hash__.__code__.co_filename.startswith("<string>")
    return not (is_generated and is_frozen(kind))


def is_model(kind: type) -> bool:
    """Whether a class is a pydantic model. It does not import pydantic."""
    return issubclass(kind, getattr(sys.modules.get("pydantic.main"), "BaseModel", ()))


@functools.lru_cache(maxsize=1024)
def native_base(kind: type) -> type:
    """Return the nearest base class that is written in C, which may be the class itself."""
    return next(base for base in kind.__mro__ if is_native(base))


@functools.lru_cache(maxsize=1024)
def slots_of(kind: type) -> list[Any]:
    """Return the descriptors of the `__slots__` of a class and of its bases."""
    members = [m for base in kind.__mro__ if "__slots__" in vars(base) for m in vars(base).values()]
    return [member for member in members if isinstance(member, types.MemberDescriptorType)]


def spell(value: Any, depth: int = _SPELLING_DEPTH) -> str:
    """Return text that is equal for values that behave alike, and nearly always differs if not."""
    kind = type(value)
    if kind in PLAIN_TYPES:
        return repr(value)
    if isinstance(value, enum.Enum):
        return f"{kind.__name__}.{value.name}"
    if not depth or is_fixed(value) or callable(value):
        return kind.__name__
    if isinstance(value, tuple | list):
        parts = [spell(item, depth - 1) for item in value]
    elif isinstance(value, set | frozenset):
        parts = sorted([spell(item, depth - 1) for item in value])
    elif kind is dict or (isinstance(value, Mapping) and kind.__module__ == "bp.values"):
        parts = sorted([spell(item, depth) for item in value.items()])
    elif kind.__dictoffset__ and vars(value):
        parts = [
            f"{name}={spell(item, depth - 1)}"
            for name, item in sorted(vars(value).items())
            if not isinstance(getattr(kind, name, None), functools.cached_property)
        ]
    else:
        return _ADDRESS.sub("", repr(value)) if kind.__module__ != "builtins" else kind.__name__
    return f"{kind.__name__}({', '.join(parts)})"
