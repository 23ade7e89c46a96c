"""Looking inside a user's code and data, without believing their `__eq__` or their `repr`.

`contents` gives all that a state holds, `Holdings` all that a game or a function can reach, and a
`ChanceWatch` notices, through a profiling hook, that a call draws a random number.
"""

from __future__ import annotations

import gc
import itertools
import marshal
import pickle
import random
import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from enum import Enum
from functools import cached_property, lru_cache
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple, TypeVar

from bp import Constant
from bp.locations import PACKAGES, is_installed_file
from bpfiles.budget import ask_to_go_on

_SCALARS = (int, float, complex, str, bytes, type(None))
_MARSHALLED = frozenset({*_SCALARS, bool, tuple, frozenset})
_WITHOUT_REFERENCES = 2
"""The last version of `marshal` whose output does not depend on which parts are shared."""
_serial_numbers = itertools.count()

_DRAWS = {"random", "getrandbits"}
_SEEDS = {"seed", "setstate"}
_ENTROPY = {"urandom", "getrandom"}
_CLOCKS = {"time", "time_ns", "perf_counter_ns", "monotonic_ns", "now", "utcnow"}
_WATCHED = frozenset(_DRAWS | _SEEDS | _ENTROPY | _CLOCKS)

_Answer = TypeVar("_Answer")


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
    storage = _storage(kind)
    if storage.is_code or state is rules:
        return id(state)
    seen = {} if seen is None else seen
    if (key := id(state)) not in seen:
        seen[key] = state, "itself"  # Holding the object keeps its id from being used again.
        inside: Hashable
        if kind is tuple:
            inside = tuple([contents(item, rules, seen) for item in state])
        else:
            inside = contents((storage.items(state), _fields(state, storage)), rules, seen)
        if storage.is_set:
            inside = inside, frozenset([contents(item, rules, seen) for item in state])
        seen[key] = state, (kind, inside)
    found: Hashable = seen[key][1]
    return found


class _Storage(NamedTuple):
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
def _storage(kind: Any) -> _Storage:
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
    return _Storage(is_code, is_set, items, has_dict, slots, caches)


def _fields(value: Any, storage: _Storage) -> tuple[tuple[str, Any], ...]:
    fields = tuple(value.__dict__.items()) if storage.has_dict else ()
    if storage.caches:
        fields = tuple([field for field in fields if field[0] not in storage.caches])
    for slot in storage.slots:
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
        self.package = _package_of(getattr(root, "__module__", ""))
        """The root's own, which counts as the user's code even if it is installed."""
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
        if isinstance(value, type | FunctionType) and self._is_from_a_library(value):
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

    def _is_from_a_library(self, code: type | FunctionType) -> bool:
        package = _package_of(code.__module__)
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        return _is_library(package, file, self.package)


def _package_of(module: object) -> str:
    return str(module).partition(".")[0]


def _is_library(package: str, file: str, users_package: str) -> bool:
    """Return whether some code is Python's, bpevo's or another installed package's."""
    if package in sys.stdlib_module_names or package in PACKAGES:
        return True
    return package != users_package and is_installed_file(file)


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


class Chance(Exception):
    """A watched call used chance. The message says how."""


class ChanceWatch:
    """A watch for chance in a user's code, however seldom that changes an answer.

    It sees the calls of Python's generators, and the movement of NumPy's, which make no calls. A
    generator that is given a seed within the call is no chance: it is a kind of hash.
    """

    def __init__(self, holdings: Holdings) -> None:
        self._generators = _numpy_generators(holdings)
        self._package = holdings.package
        self._watches_numpy = False
        self._seeded: list[Any] = []
        self._found: str | None = None

    def run(self, questions: Callable[[], object]) -> None:
        """Run a function that asks each of its questions through `call`."""
        before, previous = self._numpy_states(), sys.getprofile()
        sys.setprofile(self._notice)
        try:
            questions()
        finally:
            sys.setprofile(previous if callable(previous) else None)
            if previous is not None and hasattr(previous, "enable"):
                previous.enable()  # cProfile cannot be put back through setprofile.
        # Reading NumPy's generators is slow, so single questions are looked at only if one moved.
        if self._numpy_states() != before:
            self._watches_numpy = True
            try:
                questions()
            finally:
                self._watches_numpy = False

    def call(self, function: Callable[..., _Answer], *arguments: Any) -> _Answer:
        """Return a function's answer, or raise `Chance`."""
        self._found, self._seeded = None, []
        answer = function(*arguments)
        if self._found:
            raise Chance(self._found)
        # Several times, since another thread may be drawing too.
        if self._watches_numpy and all(self._moves_numpy(function, arguments) for _ in range(5)):
            raise Chance("draws a random number from NumPy")
        return answer

    def _notice(self, frame: FrameType, event: str, function: Any) -> None:
        if event != "c_call" or function.__name__ not in _WATCHED:
            return
        name = function.__name__
        owner = getattr(function, "__self__", None)
        if isinstance(owner, random.Random):
            if name == "setstate" or (name == "seed" and frame.f_locals.get("a") is not None):
                self._seeded.append(owner)
            elif name == "seed" or owner not in self._seeded:
                self._note("draws a random number", frame)
        elif name in _ENTROPY:
            self._note("draws a random number", frame)
        elif name in _CLOCKS and self._is_users(frame):  # Logging reads the clock too.
            self._note("reads the clock", frame)

    def _note(self, what: str, frame: FrameType) -> None:
        while frame.f_back and not self._is_users(frame):
            frame = frame.f_back
        self._found = self._found or f"{what} at {frame.f_code.co_filename}:{frame.f_lineno}"

    def _is_users(self, frame: FrameType) -> bool:
        package = _package_of(frame.f_globals.get("__name__"))
        return not _is_library(package, frame.f_code.co_filename, self._package)

    def _moves_numpy(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> bool:
        before = self._numpy_states()
        function(*arguments)
        return self._numpy_states() != before

    def _numpy_states(self) -> list[bytes]:
        # Only as a way to compare nested dictionaries of arrays.
        return [pickle.dumps(generator.state) for generator in self._generators]


def _numpy_generators(holdings: Holdings) -> list[Any]:
    if (numpy_random := sys.modules.get("numpy.random")) is None:
        return []
    held = [one for one in holdings.objects.values() if isinstance(one, numpy_random.BitGenerator)]
    return [numpy_random.get_bit_generator(), *held]
