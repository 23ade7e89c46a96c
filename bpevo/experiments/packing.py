"""The user's code as bytes, for a process that may have none of the user's files."""

from __future__ import annotations

import contextlib
import functools
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from bpfiles import InputError, described
from games import Game
from gp import Plugins
from verification import Plant

_OURS = ("bp", "bpevo", "bpfiles", "games", "gp", "players", "verification")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def pickled(plugins: Plugins, subject: Any) -> bytes:
    """Return plug-ins and a plant or a game, lambdas and a notebook's included."""
    # A function can call others from any number of files, which may be on no disk there.
    every = [module for name, module in list(sys.modules.items()) if is_users_module(name, module)]
    own = _modules_of_a_game(subject)
    with contextlib.suppress(Exception):
        return _by_value((plugins, subject), [*every, *own])
    try:
        # A module that holds a lock or the like still serves a process that can import it.
        return _by_value((plugins, subject), every if isinstance(subject, Plant) else own)
    except Exception as error:
        names = [*plugins.names(), *([subject.name] if subject else [])]
        raise InputError(
            f"{', '.join(names)} cannot be sent to another process "
            f"({described(error)}); create such objects inside the function, or use one worker"
        ) from None


def _by_value(content: Any, modules: list[ModuleType]) -> bytes:
    with contextlib.ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(content)


def _modules_of_a_game(subject: Any) -> list[ModuleType]:
    """A board has none: it holds the values of a user's facts, and not their code."""
    if subject is None or isinstance(subject, Plant | Game):
        return []
    module = sys.modules.get(type(subject.code.rules).__module__)
    return [module] if module else []


def is_users_module(name: str, module: Any) -> bool:
    """Return whether a module is from a user's file, and not one of ours or a library's."""
    if type(module) is not ModuleType or module.__name__ != name or name.split(".")[0] in _OURS:
        return False
    return _is_users_file(vars(module).get("__file__") or "")


@functools.cache
def _is_users_file(name: str) -> bool:
    """Remembered, since each job of a batch asks about thousands of modules."""
    file = Path(name)
    is_installed = {"site-packages", "dist-packages"} & set(file.parts)
    is_standard = file.is_relative_to(_STANDARD_LIBRARY)
    return file.suffix.lower() == ".py" and not is_installed and not is_standard
