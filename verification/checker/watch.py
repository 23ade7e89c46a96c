"""Noticing when a program changes state that lies outside its b-threads and its context.

The checker caches each b-thread's steps on their own, which is wrong if b-threads can signal to
each other behind its back. So everything that the program's code can reach is found first, and
compared after every step that really runs.
"""

from __future__ import annotations

import contextlib
import importlib
import sys
import types
import typing
from collections.abc import Iterable, Mapping
from operator import is_
from typing import Any

from bp.values import PLAIN_TYPES
from verification.checker.anatomy import (
    HiddenCall,
    Opaque,
    Shape,
    can_gain_attributes,
    dissect,
    is_fixed,
)
from verification.checker.caches import CACHE_WRAPPER, has_mutable_result
from verification.checker.code import home_of, is_library, names_in
from verification.checker.glance import Glance
from verification.checker.outside import outside_reason

_ANY_GLOBAL = {"globals", "eval", "exec", "__globals__", "f_globals"}
_ANY_ATTRIBUTE = {"getattr", "setattr", "delattr", "vars", "__dict__", "attrgetter"}
_ARGUMENT = "one of its arguments"
_ADVICE = "keep shared state in the context, or derive a fixed object from bp.Constant"


class Refusal(Exception):
    """The program does something under which no verdict could be trusted."""


class _Namespace:
    """The watched names of a module or class, and the values that they had."""

    def __init__(self, owner: str, names: Mapping[str, Any], library: bool) -> None:
        self.owner = owner
        self.names = names
        self.library = library
        self.by_attribute = False
        """Whether the code holds the module or class itself, and so can name any member."""
        self.any_name = False
        self.must_see = False
        self.followed: set[tuple[str, bool]] = set()
        self.present = set(names)
        self.values: dict[str, Any] = {}


class Watch:
    """All that a program's functions and arguments can reach, as it was at the start."""

    def __init__(self, roots: Iterable[tuple[str, Any]]) -> None:
        self.shared: dict[int, Any] = {}
        self._visited: dict[tuple[int, bool], Any] = {}
        self._objects: list[tuple[str, Any, Shape]] = []
        self._caches: list[tuple[str, Any]] = []
        self._lazy_modules: list[types.ModuleType] = []
        self._namespaces: dict[int, _Namespace] = {}
        self._attributes: set[str] = set()
        self._any_attribute = False
        self._pending: list[tuple[str, str, Any, bool]] = []
        for source, root in roots:
            self._pending.append((source, _ARGUMENT, root, True))
            while self._pending:
                while self._pending:
                    self._visit(*self._pending.pop())
                self._follow_attributes(source)
        self._glance = Glance(
            [(space.names, space.values) for space in self._namespaces.values()],
            [value for _, value, _ in self._objects],
        )
        self._beyond_glance = [entry for entry in self._objects if not Glance.covers(entry[1])]

    def verify(self, source: str) -> None:
        """Raise `Refusal` if anything has changed; `source` is the code that has just run."""
        objects = self._beyond_glance
        if self._glance.differs():
            objects = self._objects
            for space in self._namespaces.values():
                self._verify_namespace(space, source)
        for label, value, before in objects:
            now = dissect(value)
            if now.tag != before.tag or not _same_parts(now.parts, before.parts):
                if type(value).__name__ in ("Random", "RandomState"):
                    raise Refusal(
                        f"{source} draws from a shared random generator, so it would not do the "
                        "same again; use: yield choose(...)"
                    )
                raise _changed(source, label)
        for label, cache in self._caches:
            if has_mutable_result(cache, self.shared):
                raise Refusal(f"{source} shares a mutable result through the cache of {label}")

    def _verify_namespace(self, space: _Namespace, source: str) -> None:
        for name, value in space.values.items():
            if name not in space.names or not _same(space.names[name], value):
                raise _changed(source, f"{space.owner}{name}")
        for name in space.names.keys() - space.present:
            # Imports and warnings add names of their own.
            if not name.startswith("__") and not isinstance(space.names[name], types.ModuleType):
                raise _changed(source, f"{space.owner}{name}")
        space.present = set(space.names)

    def _visit(self, source: str, label: str, value: Any, must_see: bool) -> None:
        """Watch a value. Without `must_see` it is only perhaps used, so it may be opaque."""
        if type(value) in PLAIN_TYPES:
            return
        if is_fixed(value):
            if type(value).__module__ == "typing":  # Calling `Box[int]` runs the code of `Box`.
                self._pending.append((source, label, typing.get_origin(value), must_see))
            return
        if (id(value), True) in self._visited or (id(value), must_see) in self._visited:
            return
        self._visited[id(value), must_see] = value
        parts: list[tuple[str, Any]] = []
        if isinstance(value, types.ModuleType | type):
            module = home_of(value) if isinstance(value, type) else str(value.__name__)
            if not (isinstance(value, type) and is_library(module)):
                space = self._namespace(value, f"{value.__name__}.", module)
                space.by_attribute = True
                space.must_see |= must_see and not space.library
                if isinstance(value, type):
                    parts = [(label, base) for base in (*value.__bases__, type(value))]
                elif "__getattr__" in space.names:
                    self._lazy_modules.append(value)
        elif isinstance(value, CACHE_WRAPPER):
            self._caches.append((label, value))
            parts = [(label, value.__wrapped__)]
        else:
            try:
                shape = dissect(value)
            except HiddenCall as call:
                raise Refusal(outside_reason(source, "can call", call.function_name)) from None
            except Opaque as opaque:
                if must_see:
                    raise Refusal(
                        f"{source} can reach {label}, which holds {opaque} that the checker "
                        f"cannot see into; {_ADVICE}"
                    ) from None
                return
            parts = [(label, part) for part in shape.parts]
            if isinstance(value, types.FunctionType):
                parts = self._function_parts(source, label, value, must_see) or parts
            elif isinstance(value, types.MethodType) and label == _ARGUMENT:
                owner = f"its {type(value.__self__).__name__} object"
                parts = [(label, value.__func__), (owner, value.__self__)]
            if shape.mutable or can_gain_attributes(value):
                self._objects.append((label, value, shape))
            if not shape.mutable and len(shape.parts) < 32:
                # An equal copy must get the same fingerprint, unless listing it is too slow.
                self._pending += [(source, name, part, must_see) for name, part in parts]
                return
        self.shared[id(value)] = value
        self._pending += [(source, name, part, must_see) for name, part in parts]

    def _function_parts(
        self, source: str, label: str, function: Any, must_see: bool
    ) -> list[tuple[str, Any]]:
        module = function.__globals__.get("__name__") or ""
        if module == "functools" and hasattr(function, "registry"):
            # Of `singledispatch`, whose other parts only remember what the registry implies.
            return [(label, function.registry)]
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        parts = [(f"the closure variable {name}", cell) for name, cell in cells]
        defaults = (function.__defaults__, *(function.__kwdefaults__ or {}).values())
        parts += [(f"a default argument of {function.__name__}", value) for value in defaults]
        parts += [(f"{function.__name__}.{name}", value) for name, value in vars(function).items()]
        if is_library(module):
            return parts
        names = names_in(function.__code__)
        self._attributes |= names.attributes
        used = names.globals | names.attributes
        self._any_attribute |= must_see and not _ANY_ATTRIBUTE.isdisjoint(used)
        space = self._namespace(function.__globals__, "the global ", module)
        space.any_name |= not _ANY_GLOBAL.isdisjoint(used)
        for name in sorted(names.globals):
            self._watch_name(space, name, source, must_see)
        for name, level in sorted(names.imports) if must_see else ():
            # An import that fails is reported if a b-thread really gets to it.
            with contextlib.suppress(Exception, SystemExit):
                found = importlib.import_module(
                    "." * level + name, function.__globals__.get("__package__")
                )
                parts += [(name, found), (name, sys.modules[found.__name__.partition(".")[0]])]
        return parts

    def _namespace(self, holder: Any, owner: str, module: str) -> _Namespace:
        names = holder if isinstance(holder, dict) else vars(holder)
        key = id(holder) if isinstance(holder, type) else id(names)
        if key not in self._namespaces:
            self._namespaces[key] = _Namespace(owner, names, is_library(module))
        return self._namespaces[key]

    def _follow_attributes(self, source: str) -> None:
        """Watch each member of a module or class that any of the code might name."""
        for module in self._lazy_modules:
            for name in sorted(self._attributes.intersection(dir(module)) - vars(module).keys()):
                with contextlib.suppress(Exception):
                    getattr(module, name)  # Loads a part such as numpy.random, so that it is seen.
        for space in self._namespaces.values():
            by_attribute = space.by_attribute
            everything = space.any_name or (
                by_attribute and self._any_attribute and not space.library
            )
            for name, value in list(space.names.items()) if by_attribute or everything else ():
                if name.startswith("__"):
                    # Special methods are called without being named.
                    if isinstance(getattr(value, "__func__", value), types.FunctionType):
                        self._watch_name(space, name, source, space.must_see)
                elif by_attribute and name in self._attributes:
                    self._watch_name(space, name, source, space.must_see)
                elif everything and name != "_value2member_map_":  # A Flag's cache of unions.
                    self._watch_name(space, name, source, must_see=False)

    def _watch_name(self, space: _Namespace, name: str, source: str, must_see: bool) -> None:
        if name in space.names and name.isidentifier() and (name, must_see) not in space.followed:
            space.followed.add((name, must_see))
            space.values[name] = space.names[name]
            self._pending.append((source, f"{space.owner}{name}", space.names[name], must_see))


def _changed(source: str, label: str) -> Refusal:
    return Refusal(f"{source} changes {label}, which is outside the context; {_ADVICE}")


def _same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    kind = type(first)
    if kind is not type(second):
        return False
    if kind is tuple:
        return _same_parts(first, second)
    return (kind in PLAIN_TYPES or kind is range) and repr(first) == repr(second)


def _same_parts(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    return len(first) == len(second) and (
        all(map(is_, first, second)) or all(map(_same, first, second))
    )
