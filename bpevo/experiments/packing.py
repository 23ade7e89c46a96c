"""The user's code as bytes, for a process that may have none of the user's files."""

from __future__ import annotations

import contextlib
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from bpfiles import InputError, described
from gp import Plugins
from verification import Plant

_OURS = ("bp", "bpevo", "bpfiles", "games", "gp", "players", "verification")


def pickled(plugins: Plugins, subject: Any) -> bytes:
    """Return plug-ins and a plant or a game, lambdas and a notebook's included."""
    try:
        with contextlib.ExitStack() as stack:
            # By value, since their files may be on no path there, or on no disk.
            for module in _modules_of(subject):
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return cloudpickle.dumps((plugins, subject))
    except Exception as error:
        names = [*plugins.names(), *([subject.name] if subject else [])]
        raise InputError(
            f"{', '.join(names)} cannot be sent to another process "
            f"({described(error)}); create such objects inside the function, or use one worker"
        ) from None


def _modules_of(subject: Any) -> list[ModuleType]:
    if isinstance(subject, Plant):  # Its b-threads can come from any number of files.
        return [module for name, module in list(sys.modules.items()) if _is_users(name, module)]
    module = subject and sys.modules.get(type(subject.definition.rules).__module__)
    return [module] if module else []


def _is_users(name: str, module: Any) -> bool:
    if type(module) is not ModuleType or module.__name__ != name or name.split(".")[0] in _OURS:
        return False
    file = Path(vars(module).get("__file__") or "")
    is_installed = {"site-packages", "dist-packages"} & set(file.parts)
    is_standard = file.is_relative_to(sysconfig.get_path("stdlib"))
    return file.suffix == ".py" and not is_installed and not is_standard
