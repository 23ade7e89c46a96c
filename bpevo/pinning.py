"""Keeping a user's `players.py` from hiding the packages of the same name."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

_PACKAGES = ("bp", "bpfiles", "games", "players", "verification", "gp")
_HOME = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_HOME]) if name in _PACKAGES else None


def pin_packages() -> None:
    """Make our package names resolve beside `bpevo`, wherever the user's folder is on the path."""
    for name in _PACKAGES:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and os.path.realpath(file) != os.path.join(_HOME, name, "__init__.py"):
            raise ImportError(
                f"{file} was imported as {name!r}, which is also one of bpevo's packages; "
                f'rename it, or let bpevo load it by path, as in "{name}.py:name"'
            )
    sys.meta_path.insert(0, _Finder())
