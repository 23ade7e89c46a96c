"""Finding all that a program's code can get hold of, outside its b-threads and its context.

The program's own code is followed at once, and a library's when it first runs.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import importlib
import io
import sys
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bp.values import PLAIN_TYPES
from bpfiles.neighbours import as_written
from verification.checker.identity.anatomy import dissect
from verification.checker.identity.bytecode import codes_in, names_in
from verification.checker.identity.fingerprint import Surroundings
from verification.checker.identity.kinds import (
    LOGGING,
    HiddenCall,
    Opaque,
    Shape,
    has_attributes,
    has_frozen_memo,
    hashes_by_address,
    is_fixed,
    is_named,
)
from verification.checker.identity.libraries import (
    IMMUTABLE_TYPE,
    Trust,
    home_of,
    is_installed,
    is_local,
    is_of_the_host,
    module_of,
    trust_in,
)
from verification.checker.identity.traits import is_unordered
from verification.checker.purity.caches import CACHE_WRAPPER, Cache
from verification.checker.purity.outputs import is_standard_stream
from verification.checker.refusal import ADVICE, Unrepeatable, asks_outside

ARGUMENT = "one of its arguments"
_ANY_GLOBAL = {"globals", "eval", "exec", "__globals__", "f_globals"}
_ANY_ATTRIBUTE = {"getattr", "setattr", "delattr", "vars", "__dict__", "__getattribute__"}
_ANY_ATTRIBUTE |= {"attrgetter", "methodcaller", "getmembers", "eval", "exec"}
# Logging is sealed, so what its questions look at has to be told.
_LEVELS = {"level", "disabled", "parent", "manager", "_disable"}
_IMPLIED = {"isEnabledFor": _LEVELS, "getEffectiveLevel": _LEVELS}
_IMPLIED["hasHandlers"] = {"handlers", "parent", "propagate"}
_IMPLIED["addHandler"] = {"handlers"}
_CODE = (types.ModuleType, type, types.FunctionType)
_MEMOS = ("_value2member_map_", "__annotate")  # A Flag's unions, and lazy annotations.
# These lead into whatever hosts the program, such as a notebook, which has a life of its own.
_HOSTS_IN_SYS = {"displayhook", "excepthook", "unraisablehook", "breakpointhook", "meta_path"}
_HOSTS_IN_SYS |= {"path_importer_cache", "last_exc", "last_value", "last_traceback"}
_LISTED_IN_FULL = 32


class Access(enum.IntEnum):
    """Who can get hold of an object. Only `LIBRARY` is false, so `if access` means the program."""

    LIBRARY = 0
    """Only a library, as far as is known."""
    PERHAPS = 1
    """The program, by a name that it computes or that only happens to match."""
    PROGRAM = 2


@dataclass
class Watched:
    """An object, and the shape that it had."""

    label: str
    value: Any
    shape: Shape
    access: Access


@dataclass
class Namespace:
    """A module, class or logger: its watched names, and the values that they had."""

    owner: str
    names: Mapping[str, Any]
    trust: Trust
    is_library: bool
    present: set[str]
    held: Access | None = None
    """Who holds the module or class itself, and so can name any member."""
    any_name: bool = False
    followed_for: Any = None
    accesses: dict[str, Access] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)


class Reach(Surroundings):
    """The objects and names that the program can reach. It grows when new code runs."""

    def __init__(self) -> None:
        super().__init__()
        self.objects: dict[int, Watched] = {}
        self.namespaces: dict[int, Namespace] = {}
        self.caches: list[Cache] = []
        self.has_cached_property = False
        self.attributes: set[str] = set()
        self.any_attribute = False
        self.unseen: list[str] = []
        """Who can perhaps reach which object that cannot be watched."""
        self.files: list[str] = []
        """The same for open files, which a loop reads without any call."""
        self.own_modules: set[str] = set()
        self.growth = 0
        """Goes up whenever an object, a namespace or a name may have come to be watched."""
        self._homes: set[str] = set()
        self._library_attributes: set[str] = set()
        self._library_owners: dict[str, None] = {}
        self._visited: dict[int, tuple[Access, Any]] = {}
        self._followed: dict[int, types.CodeType] = {}
        self._lazy_modules: list[types.ModuleType] = []
        self._pending: list[tuple[str, Any, Access]] = []

    def add(self, source: str, label: str, value: Any, access: Access) -> None:
        """Take in a value, with all that it leads to. `source` is blamed for what is opaque."""
        if not self._has_visited(value, access):
            self._pending.append((label, value, access))
            self._spread(source)

    def add_code(self, source: str, code: types.CodeType, names: dict[str, Any]) -> None:
        """Take in what code that is about to run can name."""
        is_own = self.is_own(module_of(code, names))
        if id(code) not in self._followed:
            self._follow(code, names, Access.PERHAPS if is_own else Access.LIBRARY)
            self._spread(source)

    def is_own(self, module: object) -> bool:
        """Return whether a module is the program's: not installed, or the home of a b-thread."""
        name = str(module)
        is_home = name.partition(".")[0] in self._homes
        return trust_in(name) is Trust.OWN and (is_home or not is_installed(name))

    def _spread(self, source: str) -> None:
        while True:
            while self._pending:
                self._visit(source, *self._pending.pop())
            self._follow_attributes()
            if not self._pending:
                return

    def _has_visited(self, value: Any, access: Access) -> bool:
        if type(value) in PLAIN_TYPES:
            return id(value) in self.constants
        return id(value) in self._visited and self._visited[id(value)][0] >= access

    def _visit(self, source: str, label: str, value: Any, access: Access) -> None:
        if type(value) in PLAIN_TYPES:
            self.constants[id(value)] = value
            return
        if self._has_visited(value, access):
            return
        self._visited[id(value)] = access, value
        if access and isinstance(value, functools.cached_property):
            self.has_cached_property = True
        parts: list[tuple[str, Any]] = []
        is_constant = False
        if isinstance(value, (types.ModuleType, type, *LOGGING)):
            parts = self._holder_parts(label, value, access)
        elif is_standard_stream(value) and not isinstance(value, list):
            self._watch_stream(value)
        elif is_fixed(value) and not is_standard_stream(value):
            if type(value).__module__ == "typing":  # Calling `Box[int]` runs the code of `Box`.
                parts = [(label, typing.get_origin(value))]
        elif isinstance(value, CACHE_WRAPPER):
            if self.is_own(value.__module__) and id(value) not in self.shared:
                self.caches.append(Cache(label, value))
            parts = [(label, value.__wrapped__)]
        elif access is not Access.PROGRAM and is_of_the_host(value):
            return
        elif value is sys.modules:  # Imports change it.
            for name, module in list(value.items()) if access else ():
                self._pending.append((name, module, access if is_local(name) else Access.LIBRARY))
        elif shape := self._shape_of(source, label, value, access):
            parts = self._parts(label, value, shape, access)
            if shape.mutable or has_attributes(value):
                earlier = self.objects.get(id(value))
                shape = earlier.shape if earlier else shape
                self.objects[id(value)] = Watched(label, value, shape, access)
                self.growth += 1
            # An equal copy must get the same fingerprint, unless listing it is too slow.
            is_constant = not shape.mutable and len(shape.parts) < _LISTED_IN_FULL
        else:
            return
        # A library's object may be in a fingerprint already, which has to stay as it is.
        if access or is_fixed(value) or is_named(value) or is_standard_stream(value):
            (self.constants if is_constant else self.shared)[id(value)] = value
        self._pending += [(name, part, access) for name, part in parts]

    def _watch_stream(self, stream: Any) -> None:
        """Watch those attributes of the user's own standard stream that the program names."""
        module = type(stream).__module__
        is_own = self.is_own(module) or type(stream) is types.SimpleNamespace
        if is_own and hasattr(stream, "__dict__"):
            space = self._namespace(vars(stream), f"the {type(stream).__name__}'s ", "logging")
            space.held = Access.LIBRARY

    def _shape_of(self, source: str, label: str, value: Any, access: Access) -> Shape | None:
        try:
            return dissect(value)
        except HiddenCall as call:
            if access:
                raise asks_outside(source, f"can call {call.function_name}()") from None
        except Opaque as opaque:
            is_file = isinstance(value, io.IOBase) and not hasattr(value, "getvalue")
            problem = f"can reach {label}, which holds {opaque} that the checker cannot see into"
            if access is Access.PROGRAM:
                raise Unrepeatable(f"{source} {problem}; {ADVICE}") from None
            if access and not label.startswith(tuple(self._library_owners)):
                (self.files if is_file else self.unseen).append(f"{source} {problem}")
        return None

    def _holder_parts(self, label: str, holder: Any, access: Access) -> list[tuple[str, Any]]:
        parts: list[Any] = []
        if isinstance(holder, types.ModuleType):
            space = self._namespace(
                vars(holder), f"{as_written(holder.__name__)}.", holder.__name__
            )
            if "__getattr__" in space.names and access:
                self._lazy_modules.append(holder)
        elif not isinstance(holder, type):
            space = self._namespace(vars(holder), f"the {type(holder).__name__}'s ", "logging")
            parts, access = [type(holder)], Access.LIBRARY
        elif holder.__flags__ & IMMUTABLE_TYPE:
            return []
        else:
            space = self._namespace(holder, f"{holder.__name__}.", home_of(holder))
            parts = [*holder.__bases__, type(holder)]
            is_by_address = hashes_by_address(holder) and space.trust < Trust.KNOWN
            self.traits.makes_addresses |= is_by_address
            # What one copy of a frozen value has worked out, an equal one has not.
            self.traits.asks_identity |= not space.is_library and has_frozen_memo(holder)
            if "__subclasses__" in self.attributes and not space.is_library:
                parts += type.__subclasses__(holder)
        space.held = max(access, space.held or access)
        members: Any = holder.__members__.items() if isinstance(holder, enum.EnumType) else ()
        return [(label, part) for part in parts] + [(space.owner + n, m) for n, m in members]

    def _parts(self, label: str, value: Any, shape: Shape, access: Access) -> list[tuple[str, Any]]:
        if isinstance(value, types.MethodType) and label == ARGUMENT:
            owner = f"its {type(value.__self__).__name__} object"
            return [(label, value.__func__), (owner, value.__self__)]
        if not isinstance(value, types.FunctionType):
            is_model = hasattr(type(value), "__pydantic_fields_set__")
            if access is Access.PROGRAM and not is_model and any(map(is_unordered, shape.parts)):
                self.traits.has_seen_set = True
            return [(label, part) for part in shape.parts]
        module = module_of(value.__code__, value.__globals__)
        if module == "functools" and hasattr(value, "registry"):
            # Of `singledispatch`, whose other parts only remember what the registry implies.
            return [(label, value.registry)]
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        self.traits.has_seen_set |= access is Access.PROGRAM and any(map(is_unordered, defaults))
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        parts = [(f"the closure variable {n}", cell) for n, cell in cells if n != "__classdict__"]
        parts += [(f"a default argument of {value.__name__}", default) for default in defaults]
        parts += [(f"{value.__name__}.{name}", part) for name, part in vars(value).items()]
        if label == ARGUMENT:
            self._homes.add(str(module).partition(".")[0])
        if access and self.is_own(module):
            self._follow(value.__code__, value.__globals__, access)
        return parts

    def _follow(self, code: types.CodeType, globals: dict[str, Any], access: Access) -> None:
        names, module = names_in(code), module_of(code, globals)
        self._followed.update((id(inner), inner) for inner in codes_in(code))
        space = self._namespace(globals, "the global " if access else f"{module}.", module)
        used = names.globals | names.attributes
        if access:
            self.attributes.update(names.attributes, *[_IMPLIED.get(name, ()) for name in used])
            self.any_attribute |= access is Access.PROGRAM and not _ANY_ATTRIBUTE.isdisjoint(used)
            space.any_name |= not _ANY_GLOBAL.isdisjoint(used)
            self.constants.update((id(constant), constant) for constant in names.constants)
            self.traits.note(code, names, globals)
        else:
            self._library_attributes |= names.attributes
        for name in sorted(names.globals):
            self._watch_name(space, name, access)
        for name, level in sorted(names.imports):
            if access is Access.PROGRAM:
                # An import that fails is reported if a b-thread really gets to it.
                with contextlib.suppress(Exception, SystemExit):
                    package = globals.get("__package__")
                    name = importlib.import_module("." * level + name, package).__name__
            for found in {name, name.partition(".")[0]} & sys.modules.keys():
                self._pending.append((name, sys.modules[found], access))

    def _namespace(self, holder: Any, owner: str, module: str) -> Namespace:
        names = holder if isinstance(holder, dict) else vars(holder)
        if id(holder) not in self.namespaces:
            self.growth += 1
            self.namespaces[id(holder)] = Namespace(
                owner, names, trust_in(module), not self.is_own(module), set(names)
            )
            if self.namespaces[id(holder)].is_library:
                self._library_owners[owner] = None
            if is_local(module):
                self.own_modules.add(module)
        return self.namespaces[id(holder)]

    def _follow_attributes(self) -> None:
        """Watch each member of a module or class that any of the code might name."""
        for module in self._lazy_modules:
            for name in sorted(self.attributes.intersection(dir(module)) - vars(module).keys()):
                with contextlib.suppress(Exception):
                    getattr(module, name)  # Loads a part such as numpy.random, so that it is seen.
        known = len(self.attributes), len(self._library_attributes), self.any_attribute
        for space in list(self.namespaces.values()):
            basis = known, space.held, space.any_name, len(space.names)
            if basis != space.followed_for and (space.any_name or space.held is not None):
                space.followed_for = basis
                for name, value in list(space.names.items()):
                    if (access := self._access_to(space, name, value)) is not None:
                        # Through its modules and classes, one library would lead to all the others.
                        is_named_in_code = (
                            name in self.attributes or name in self._library_attributes
                        )
                        self.traits.has_seen_set |= access is Access.PROGRAM and is_unordered(value)
                        is_deep = bool(access) or is_named_in_code or not isinstance(value, _CODE)
                        if space.names is vars(sys) and name not in self.attributes:
                            is_deep = is_deep and name not in _HOSTS_IN_SYS
                        self._watch_name(space, name, access, is_deep)

    def _access_to(self, space: Namespace, name: Any, value: Any) -> Access | None:
        held = space.held
        if not isinstance(name, str) or name.startswith(_MEMOS):
            return None
        is_special = name.startswith("__")
        if held is not None:
            if is_special and not space.is_library and _is_method(value):
                return held  # Special methods are called without being named.
            if name in self.attributes and name not in ("__dict__", "__builtins__"):
                return min(held, Access.PERHAPS) if space.is_library or is_special else held
            if name in self._library_attributes and not is_special:
                return Access.LIBRARY
        if is_special or not (space.any_name or (held and self.any_attribute)):
            return None
        return Access.LIBRARY if space.is_library and not space.any_name else Access.PERHAPS

    def _watch_name(
        self, space: Namespace, name: str, access: Access, is_deep: bool = True
    ) -> None:
        if name in space.names and name.isidentifier():
            value = space.names[name]
            space.accesses[name] = max(access, space.accesses.get(name, access))
            space.values.setdefault(name, value)
            self.growth += 1
            if is_deep and not self._has_visited(value, access):
                self._pending.append((f"{space.owner}{name}", value, access))


def _is_method(value: Any) -> bool:
    kinds = (types.FunctionType, classmethod, staticmethod, functools.partialmethod, CACHE_WRAPPER)
    return isinstance(value, kinds)
