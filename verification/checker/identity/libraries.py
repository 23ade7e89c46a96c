"""All that the checker knows about other people's code. What is not listed is not trusted.

The lists say how far each module is trusted, what each function in C does, and which settings a
library keeps for the whole process, such as the decimal precision and the global generators.
"""

from __future__ import annotations

import decimal
import enum
import functools
import gc
import io
import os
import sys
import types
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bp.locations import is_installed_file

HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8


class Trust(enum.IntEnum):
    """How closely a module's Python code is looked at."""

    OWN = 0
    """The program's code, and any package that is not listed: all that it can reach is watched."""
    STANDARD = 1
    """The rest of the standard library: watched too, but trusted not to hide a call in C."""
    KNOWN = 2
    """Its globals hold only caches and the `SETTINGS` below. Its calls are checked."""
    SEALED = 3
    """Asks the outside world for its own purposes, and what it gives back does not vary."""


class Native(enum.Enum):
    """What a function in C may do beyond reading and changing the objects that it is given."""

    PURE = enum.auto()
    UNKNOWN = enum.auto()
    OUTSIDE = enum.auto()


def words(text: str) -> frozenset[str]:
    """Return the names that a text lists."""
    return frozenset(text.split())


OURS = words("bp bpevo bpfiles games players verification")
_KNOWN_PACKAGES = words(
    "bppy networkx numpy pydantic pydantic_core scipy typing_extensions typing_inspection"
)
_KNOWN_STANDARD = words(
    "_collections_abc _weakrefset annotationlib codecs collections contextlib copy "
    "copyreg dataclasses encodings enum fractions functools inspect json numbers pathlib re "
    "reprlib types typing weakref"
)
IMPORTERS = words(
    "importlib importlib._bootstrap importlib._bootstrap_external _frozen_importlib "
    "_frozen_importlib_external"
)
_SEALED_PACKAGES = words("logging warnings _py_warnings _pytest pytest")
# Making a BPpy `choice` draws a random label, which only tells it from other choices.
_MAKING_A_CHOICE = "bppy.choice"
_SEALED_MODULES = IMPORTERS | words(
    f"_strptime bp.errors games games.catalogue games.solution {_MAKING_A_CHOICE}"
)
COPIES_EVENTS = "verification.bppy.threads"
"""Gives each BPpy b-thread its own copy of an event, which `is` could tell from the original."""

_PURE_MODULES = words(
    "_abc _ast _bisect _blake2 _bz2 _codecs _collections _csv _datetime _decimal _functools "
    "_hashlib _heapq _hmac _json _lzma _md5 _operator _pickle _random _sha1 _sha2 _sha256 _sha3 "
    "_sha512 _sre _statistics _string _struct _thread _typing _warnings _weakref array ast "
    "binascii builtins cmath collections datetime decimal functools itertools marshal math "
    "operator re types typing unicodedata weakref zlib"
)
# These keep state in the process, but ask nothing of the world outside it.
_STATEFUL_MODULES = words("_contextvars _locale _queue _sqlite3 _zoneinfo gc sqlite3 sys zoneinfo")
_BY_NAME = {
    Native.PURE: words(
        "time.sleep sys.intern sys.exit sys.exc_info sys.exception sys.getsizeof gc.collect "
        "os.fspath os._path_normpath os._path_splitroot os._path_splitroot_ex "
        "io.write io.writelines io.flush"
    ),
    Native.UNKNOWN: words(
        "_abc._abc_register _csv.register_dialect _csv.unregister_dialect _csv.field_size_limit "
        "_thread.stack_size _thread._count functools.cache_info"
    ),
    Native.OUTSIDE: words(
        "builtins.input builtins.breakpoint datetime.now datetime.utcnow datetime.today "
        "_thread.start_new_thread _thread.start_joinable_thread _thread.get_native_id "
        "numpy.fromfile"
    ),
}
_ALIASES = {"posix": "os", "nt": "os", "_io": "io"}
_HOME = str(Path(__file__).parents[3])
_STANDARD_HOME = os.path.dirname(os.__file__)


def trust_in(module: object) -> Trust:
    """Return how far the module of this name is trusted."""
    name = str(module)
    package = sys.modules.get(name.partition(".")[0])
    return _trust_in(name, vars(package).get("__file__") if package else None)


@functools.cache
def _trust_in(module: str, file: str | None) -> Trust:
    package = module.partition(".")[0]
    # A user's own `queue.py` or `games.py` only has the name of a library.
    is_ours = package in OURS and file == os.path.join(_HOME, package, "__init__.py")
    if _is_standard(package, file):
        trust = Trust.KNOWN if package in _KNOWN_STANDARD else Trust.STANDARD
    elif is_ours or package in _KNOWN_PACKAGES or package in ("pytest", "_pytest"):
        trust = Trust.KNOWN
    else:
        return Trust.OWN
    return Trust.SEALED if package in _SEALED_PACKAGES or module in _SEALED_MODULES else trust


def _is_standard(package: str, file: str | None) -> bool:
    if package not in sys.stdlib_module_names:
        return False
    return not file or not file.endswith(".py") or file.startswith(_STANDARD_HOME)


def is_installed(module: str) -> bool:
    """Return whether a module belongs to a library, trusted or not."""
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return trust_in(module) is not Trust.OWN or is_installed_file(str(file))


def is_local(module: str) -> bool:
    """Return whether a module is loaded, and is the user's own."""
    is_loaded = getattr(sys.modules.get(module), "__dict__", {}).get("__name__") == module
    return is_loaded and not is_installed(module)


def is_of_the_host(value: Any) -> bool:
    """Return whether a value is part of a notebook, which puts a few among the user's globals."""
    return str(type(value).__module__).partition(".")[0] in ("IPython", "ipykernel")


def home_of(kind: type) -> str:
    """Return a class's module, or nothing for one that is only labelled with its maker's."""
    module = str(kind.__module__)
    is_stray = (
        module in ("builtins", "types", "abc")
        and not kind.__flags__ & IMMUTABLE_TYPE
        and getattr(sys.modules[module], kind.__name__, None) is not kind
    )
    return "" if is_stray else module


def is_native(kind: type) -> bool:
    """Return whether a class is written in C."""
    if not kind.__flags__ & HEAP_TYPE or kind.__flags__ & IMMUTABLE_TYPE:
        return True
    return isinstance(vars(kind).get("__new__"), types.BuiltinFunctionType)


def is_of_bppy(value: Any, kind: str) -> bool:
    """Return whether a value is an instance of BPpy's class of this name, without loading BPpy."""
    return issubclass(type(value), getattr(sys.modules.get("bppy"), kind, ()))


def is_cython(value: Any) -> bool:
    """Return whether a value is a compiled function whose calls are not reported."""
    return type(value).__name__ in ("cython_function_or_method", "fused_cython_function")


def module_of(code: types.CodeType, names: Mapping[str, Any]) -> str:
    """Return the module that code belongs to, given its globals."""
    if code.co_qualname == "choice.__init__" and names.get("__package__") == "bppy.model":
        return _MAKING_A_CHOICE
    is_generated = code.co_filename.startswith("<class 'networkx.")
    return "networkx" if is_generated else str(names.get("__name__"))


def effect_of(value: Any) -> Native:
    """Return what calling a value may do that no Python code shows. For most, that is nothing."""
    if isinstance(value, types.BuiltinFunctionType):
        owner, name = value.__self__, value.__name__
        if value.__module__ or owner is None or isinstance(owner, types.ModuleType):
            return _effect(value.__module__ or getattr(owner, "__name__", "builtins"), name)
        return _effect_of_method(owner if isinstance(owner, type) else type(owner), name)
    if isinstance(value, type):
        return _effect_of_method(value, "__new__")
    if is_cython(value):
        return _effect(str(value.__module__), value.__name__)
    return Native.PURE


@functools.lru_cache(maxsize=4096)
def _effect_of_method(kind: type, name: str) -> Native:
    if issubclass(kind, (io.StringIO, io.BytesIO, BaseException)):
        return Native.PURE
    definer = next((base for base in kind.__mro__ if name in vars(base)), object)
    return _effect(definer.__module__, name) if is_native(definer) else Native.PURE


@functools.lru_cache(maxsize=4096)
def _effect(module: str, name: str) -> Native:
    package = module.partition(".")[0]
    for effect, names in _BY_NAME.items():
        if f"{_ALIASES.get(package, package)}.{name}" in names:
            return effect
    if package in _KNOWN_PACKAGES and name.startswith(("set_", "seterr")):
        return Native.UNKNOWN
    if package in _PURE_MODULES or package in _KNOWN_PACKAGES:
        return Native.PURE
    is_outside = package in sys.stdlib_module_names and package not in _STATEFUL_MODULES
    return Native.OUTSIDE if is_outside else Native.UNKNOWN


class Setting(NamedTuple):
    """Watched like an object, once the library's code has run."""

    label: str
    read: Callable[[], Any]


def decimal_settings(context: decimal.Context) -> tuple[Any, ...]:
    """Return all of a context but its flags, which every inexact result sets."""
    limits = (context.prec, context.Emin, context.Emax, context.clamp)
    return (*limits, context.rounding, context.capitals, *context.traps.values())


def _numpy_settings() -> tuple[Any, ...]:
    numpy = sys.modules["numpy"]
    return numpy.get_printoptions(), numpy.geterr(), numpy.geterrcall(), numpy.getbufsize()


_DECIMAL = Setting("the decimal context", lambda: decimal_settings(decimal.getcontext()))
_WARNINGS = Setting("the warning filters", lambda: tuple(warnings.filters))
DECIMAL_FLAGS = Setting("the decimal flags", lambda: tuple(decimal.getcontext().flags.values()))
SETTINGS = {
    "decimal": _DECIMAL,
    "_decimal": _DECIMAL,
    "warnings": _WARNINGS,
    "_py_warnings": _WARNINGS,
    "numpy": Setting("NumPy's settings", _numpy_settings),
}
DRAWING_PACKAGES = ("networkx", "random", "scipy")


def global_generators() -> list[Any]:
    """Return the random generators from which a library draws when it is given no seed."""
    places = (("random", "_inst"), ("numpy.random.mtrand", "_rand"))
    found = [getattr(sys.modules.get(module), name, None) for module, name in places]
    return [generator for generator in found if generator is not None]


def unseeded_twisters() -> list[Any]:
    """Return NumPy's Mersenne Twisters that are being made at this moment.

    `RandomState(7)` first seeds one from the system, and then seeds it again and forgets that.
    """
    twister = getattr(sys.modules.get("numpy.random"), "MT19937", None)
    young: list[Any] = [value for value in gc.get_objects(0) if type(value) is twister]
    return [value for value in young if not value.state["state"]["key"].any()]
