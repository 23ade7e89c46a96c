"""Looking inside a user's states and games, without believing their `__eq__` or their `repr`.

What bpevo has found out about a user's games since the user last called it.

A game can change between two calls, as in a notebook, so each call asks it again. One call may
load the same game many times, and asks it only once.
"""

from __future__ import annotations

import gc
import itertools
import marshal
import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from enum import Enum
from functools import cached_property, lru_cache
from traceback import walk_stack
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple, TypeVar

from bp import Constant
from bpfiles import ask_to_go_on

OUR_PACKAGES = frozenset({"bp", "bpfiles", "games", "players", "verification", "gp", "bpevo"})

_SCALARS = (int, float, complex, str, bytes, type(None))
_MARSHALLED = frozenset({*_SCALARS, bool, tuple, frozenset})
_WITHOUT_REFERENCES = 2
"""The last version of `marshal` whose output does not depend on which parts are shared."""
_serial_numbers = itertools.count()


def contents(state: Any, rules: Any, seen: dict[int, Any] | None = None) -> Hashable:
    """Return all that a state holds, with its types: `1` is not `True`, and no field is left out.

    It is `bytes` for plain data that cannot change. A state may refer to its game's `rules`.
    """
    kind: Any = type(state)
    if kind in _MARSHALLED:
        try:
            hash(state)  # So it holds no list, and therefore no cycle.
            return marshal.dumps(state, _WITHOUT_REFERENCES)
        except (TypeError, ValueError):
            pass
    layout = _layout(kind)
    if layout.is_code or state is rules:
        return id(state)
    seen = {} if seen is None else seen
    if (key := id(state)) not in seen:
        seen[key] = state, "itself"  # Holding the object keeps its id from being used again.
        inside: Hashable
        if kind is tuple:
            inside = tuple([contents(item, rules, seen) for item in state])
        else:
            inside = contents((layout.items(state), _fields(state, layout)), rules, seen)
        if layout.is_set:
            inside = inside, frozenset([contents(item, rules, seen) for item in state])
        seen[key] = state, (kind, inside)
    found: Hashable = seen[key][1]
    return found


class _Layout(NamedTuple):
    """Where the objects of one class keep what they hold."""

    is_code: bool
    is_set: bool
    items: Callable[[Any], Any]
    """Gives the part of an object that is neither an attribute nor a member of a set."""
    has_dict: bool
    slots: list[MemberDescriptorType]
    caches: set[str]
    """The names of its cached properties. Filling one is no change."""


@lru_cache(maxsize=256)
def _layout(kind: Any) -> _Layout:
    members = [member for base in kind.__mro__ for member in vars(base).items()]
    slots = [member for _, member in members if isinstance(member, MemberDescriptorType)]
    caches = {name for name, member in members if isinstance(member, cached_property)}
    is_set, has_dict = issubclass(kind, set | frozenset), bool(kind.__dictoffset__)
    items: Callable[[Any], Any] = _nothing
    if issubclass(kind, dict):
        items = _pairs
    elif issubclass(kind, tuple | list | deque):
        items = tuple
    elif issubclass(kind, _SCALARS) or not (is_set or has_dict or slots):
        items = _written_out
    is_code = issubclass(kind, type | FunctionType | ModuleType | Enum)
    return _Layout(is_code, is_set, items, has_dict, slots, caches)


def _fields(value: Any, layout: _Layout) -> tuple[tuple[str, Any], ...]:
    fields = tuple(value.__dict__.items()) if layout.has_dict else ()
    if layout.caches:
        fields = tuple([field for field in fields if field[0] not in layout.caches])
    for slot in layout.slots:
        try:
            fields += ((slot.__name__, slot.__get__(value)),)
        except AttributeError:  # It has not been set.
            continue
    return fields


def _nothing(value: Any) -> None:
    return None


def _pairs(mapping: dict[Any, Any]) -> tuple[tuple[Any, Any], ...]:
    return tuple(mapping.items())


def _written_out(value: Any) -> Hashable:
    """Return what shows of an object that is written in C: an array's bytes, or else its text."""
    try:
        view = memoryview(value)
    except (TypeError, ValueError):
        return repr(value)
    return view.format, view.shape, view.tobytes()


class Holdings:
    """What a user's object or function can reach: attributes, classes, closures and globals.

    The code of libraries is not entered. It is a hint and no proof, since code can also read files.
    """

    def __init__(self, root: Any) -> None:
        self.objects: dict[int, Any] = {}
        self.values: list[Any] = []
        """Equal for two roots that hold the same code and data."""
        self._package = str(getattr(root, "__module__", "")).partition(".")[0]
        pending = [root]
        while pending:
            value = pending.pop()
            if isinstance(value, _SCALARS) or type(value) is CodeType:
                self.values.append((type(value).__name__, value))
            elif id(value) not in self.objects:
                ask_to_go_on()
                self.objects[id(value)] = value
                parts = self._parts(value)
                self.values.append((type(value).__name__, len(parts)))
                pending += parts

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType | Constant):
            return []
        if isinstance(value, type | FunctionType) and self._is_library(value.__module__):
            return [value.__qualname__]
        if isinstance(value, type):
            return [*vars(value).values(), *value.__bases__]
        if isinstance(value, FunctionType):
            named = _named_in(value.__globals__, sorted(_names(value.__code__)), set())
            given = [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
            return [value.__code__, *given, *named]
        if type(value) is dict:
            return [part for item in list(value.items()) for part in item]
        if isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools"):
            # How far it has come does not show, so it counts as changed each time.
            return [*gc.get_referents(value), next(_serial_numbers)]
        if type(value).__dictoffset__:
            vars(value)  # Python makes this dictionary on first use, which must not be a change.
        return gc.get_referents(value) or [_written_out(value)]

    def _is_library(self, module: str | None) -> bool:
        package = str(module).partition(".")[0]
        if package in sys.stdlib_module_names or package in OUR_PACKAGES:
            return True
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return package != self._package and ("site-packages" in file or "dist-packages" in file)


def _names(code: CodeType) -> set[str]:
    inner = [_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


def _named_in(space: dict[str, Any], names: list[str], entered: set[int]) -> Iterator[Any]:
    """Yield the globals that have these names, and likewise those of the modules among them."""
    entered.add(id(space))
    for value in [space[name] for name in names if name in space]:
        if not isinstance(value, ModuleType):
            yield value
        elif id(vars(value)) not in entered:
            yield from _named_in(vars(value), names, entered)


_Game = TypeVar("_Game")


def once_in_this_call(source: Any, load: Callable[[], _Game]) -> _Game:
    """Return `load()`, or what it gave earlier in this call for the same path or object."""
    loaded = _notes()
    key: Hashable = source if isinstance(source, str) else id(source)
    if key not in loaded:
        game = load()
        # Each entry holds its source, so that no other object can get that id.
        loaded[key], loaded[id(game)] = (source, game), (game, game)
    found: _Game = loaded[key][1]
    return found


def _notes() -> dict[Hashable, Any]:
    """Return a dictionary that lives among the variables of bpevo's outermost frame.

    So it ends with the call, is the thread's own, and no public function has to set it up.
    """
    ours = [
        frame
        for frame, _ in walk_stack(sys._getframe(1))
        if str(frame.f_globals.get("__name__")).partition(".")[0] in OUR_PACKAGES
        and frame.f_code.co_name != "<module>"
    ]
    notes: dict[Hashable, Any] = ours[-1].f_locals.setdefault("<loaded games>", {})
    return notes
