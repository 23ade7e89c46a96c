"""A user's functions beyond this process: sent to a worker, and recognised when a run resumes.

`pickled` sends them. A worker may have none of the user's files, so their code is pickled by value.

The rest recognises plug-ins. A name says too little: every `partial` and every lambda has the same
one. So a run also records a digest of each function's code and of the values that it can read
(`digests_of`), and resumes only if they are still the same (`require_same_plugins`).
"""

from __future__ import annotations

import contextlib
import dataclasses
import dis
import functools
import hashlib
import importlib.util
import logging
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from bp.locations import PACKAGES
from bpevo.subjects.family import games_in
from bpevo.subjects.subject import System
from bpfiles.errors import InputError, described
from games.board.game import Game
from games.coded.game import CodedGame
from gp.plugins import Plugins

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_PYTHON = f"py{sys.version_info.major}.{sys.version_info.minor}"
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_BOOKKEEPING = ("__module__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl")
"""The attributes of a class that say nothing about what it does."""

_recorded_digests: dict[str, str] = {}
"""Maps a function's digest after a run in this process to the one that the run recorded.

They differ if the function counts its calls or fills a cache.
"""


def pickled(plugins: Plugins, code: System | None) -> bytes:
    """Pickle plug-ins with a plant or a game. Lambdas and a notebook's functions work too."""
    # A function can call others from any number of files, which may be on no disk there.
    modules = [
        module for name, module in list(sys.modules.items()) if _is_users_module(name, module)
    ]
    # The module of a game's class goes along even if it is installed here.
    for game in games_in(code):
        if isinstance(game, CodedGame) and type(game.code.rules).__module__ in sys.modules:
            modules.append(sys.modules[type(game.code.rules).__module__])
    with contextlib.ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            content: bytes = cloudpickle.dumps((plugins, code))
        except Exception as error:
            names = [*plugins.names(), *([code.name] if code else [])]
            raise InputError(
                f"{', '.join(names)} cannot be sent to another process "
                f"({described(error)}); create such objects inside the function, or use one worker"
            ) from None
    return content


def _is_users_module(name: str, module: Any) -> bool:
    """Return whether a module is from a user's file, and not one of ours or a library's."""
    if type(module) is not ModuleType or module.__name__ != name or name.split(".")[0] in PACKAGES:
        return False
    return _is_users_file(vars(module).get("__file__") or "")


@functools.cache
def _is_users_file(name: str) -> bool:
    """Return whether a file is Python outside any library. Each job asks about thousands."""
    file = Path(name)
    is_installed = {"site-packages", "dist-packages"} & set(file.parts)
    is_standard = file.is_relative_to(_STANDARD_LIBRARY)
    return file.suffix.lower() == ".py" and not is_installed and not is_standard


def digests_of(plugins: Plugins) -> list[str]:
    """Return a digest for each of `plugins.names()` but the callback, which steers nothing."""
    functions = plugins._replace(callback=None).functions()
    return [f"{_PYTHON}-{_digest(function)}" for function in functions]


@contextlib.contextmanager
def changing_themselves(plugins: Plugins, recorded: Sequence[str]) -> Iterator[None]:
    """Wrap a run, so that it can be resumed although its plug-ins change their own state in it."""
    try:
        yield
    finally:
        _recorded_digests.update(zip(digests_of(plugins), recorded, strict=False))


def require_same_plugins(plugins: Plugins, recorded: Sequence[str], folder: Path) -> None:
    """Refuse a function whose code or values are not those that a run recorded."""
    for name, now, before in zip(plugins.names(), digests_of(plugins), recorded, strict=False):
        if not str(before).startswith(f"{_PYTHON}-"):
            notice = "The run began under another Python, so %s is recognised only by its name."
            logging.getLogger("bpevo").warning(notice, name)
        elif before not in (now, _recorded_digests.get(now)):
            raise InputError(
                f"{folder}: was run with other plugins: the code of {name}, or a value that it "
                "reads, has changed; a run can be resumed only with the same functions"
            )


def _digest(root: Any) -> str:
    """Hash all that can be reached from a value, in an order that is the same in any process."""
    digest, waiting = hashlib.sha256(), [root]
    # The values are kept, so that no temporary one hands its id on to another.
    seen: dict[int, tuple[int, Any]] = {}
    while waiting:
        value = waiting.pop()
        if type(value) in _PLAIN:
            text = hex(value) if type(value) is int else repr(value)
        elif id(value) in seen:
            text = f"again {seen[id(value)][0]}"
        else:
            # Whether equal constants are one object depends on how the code was loaded.
            if not isinstance(value, tuple | frozenset | CodeType):
                seen[id(value)] = len(seen), value
            parts = _parts(value)
            waiting += parts
            text = f"{type(value).__name__} of {len(parts)}"
        digest.update(f"{text}\n".encode())
    return digest.hexdigest()[:16]


def _parts(value: Any) -> list[Any]:
    """Return the values on which a value's behaviour depends, for `_digest` to visit next."""
    if type(value) in (list, tuple):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=_sort_key)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        return _parts_of_function(value)
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        own = vars(value).items() if _is_users_class(value) else ()
        return [value.__name__, value.__bases__, *(i for i in own if i[0] not in _BOOKKEEPING)]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, Game):
        return [value.description()]
    if dataclasses.is_dataclass(value) and not _is_users_class(type(value)):
        return [getattr(value, field.name) for field in dataclasses.fields(value) if field.compare]
    return _parts_of_object(value)


def _sort_key(member: Any) -> str:
    """Return text by which to sort a set's member in the same way in any process.

    A member may lead back to its set, so only plain values are told apart by their content.
    """
    if isinstance(member, tuple):
        return repr(list(map(_sort_key, member)))
    if isinstance(member, frozenset):
        return repr(sorted(map(_sort_key, member)))
    has_own_repr = any("__repr__" in vars(kind) for kind in type(member).__mro__[:-1])
    return repr(member) if has_own_repr else type(member).__name__


def _parts_of_function(function: FunctionType) -> list[Any]:
    """Return a function's name and closure; for a user's, also its code and what it reads."""
    parts: list[Any] = [function.__name__]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            parts.append(cell.cell_contents)
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    if module and not _is_users_or_main(module):
        return parts
    names = list(_names_in(function.__code__, ("LOAD_GLOBAL", "LOAD_NAME")))
    read = {name: function.__globals__[name] for name in names if name in function.__globals__}
    attributes = list(_names_in(function.__code__, ("LOAD_ATTR", "LOAD_METHOD")))
    for held in (*parts[1:], *read.values()):
        if isinstance(held, ModuleType) and _is_users_or_main(held):
            parts.append({name: vars(held)[name] for name in attributes if name in vars(held)})
    parts += _sources_imported_in(function.__code__)
    defaults = function.__defaults__, function.__kwdefaults__
    return [*parts, function.__code__, defaults, vars(function), read]


def _sources_imported_in(code: CodeType) -> Iterator[bytes]:
    """Yield the user's files that a function imports in its body, which may not have run yet."""
    for name in _names_in(code, ("IMPORT_NAME",)):
        with contextlib.suppress(ImportError, ValueError, OSError):
            found = importlib.util.find_spec(name)
            is_ours = name.partition(".")[0] in PACKAGES
            if found and found.origin and _is_users_file(found.origin) and not is_ours:
                yield Path(found.origin).read_bytes()


def _names_in(code: CodeType, operations: tuple[str, ...]) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant, operations)


def _parts_of_object(value: Any) -> list[Any]:
    """Take it apart as pickle would. Of a lock, an open file or the like, only the type counts."""
    parts = [type(value)]
    with contextlib.suppress(Exception):
        parts.append(value.__wrapped__)
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        return [*parts, getattr(value, "__dict__", None)] if _is_users_class(type(value)) else parts
    if isinstance(reduced, str):
        return [*parts, reduced]
    # The maker, its arguments and the state; then iterators over a list's and a dict's items.
    return [*parts, *reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or _is_users_or_main(module)


def _is_users_or_main(module: ModuleType) -> bool:
    """Return whether a module is the user's or `__main__`, which in a notebook has no file."""
    return module.__name__ == "__main__" or _is_users_module(module.__name__, module)
