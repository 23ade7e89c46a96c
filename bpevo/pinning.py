"""Keeping a user's `players.py` from hiding the packages of the same name."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

# `bp.locations` has these too, but takes too long to import for every `bpevo --help`.
_PACKAGES = ("bp", "bpfiles", "games", "players", "verification", "gp")
_HOME = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


class _PinnedPackages:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_HOME]) if name in _PACKAGES else None


def pin_packages() -> None:
    """Make our package names resolve beside `bpevo`, and name each user's file that this hides."""
    for name in _PACKAGES:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and not _is_ours(name, file):
            shown = os.path.dirname(file) if os.path.basename(file) == "__init__.py" else file
            raise ImportError(
                f"{shown} was imported as {name!r}, which is also one of bpevo's packages; "
                f"rename it, for example to my_{os.path.basename(shown)}"
            )
    sys.meta_path.insert(0, _PinnedPackages())
    for name in _PACKAGES:
        found = PathFinder.find_spec(name)
        if found and found.origin and not _is_ours(name, found.origin):
            from bpfiles.neighbours import report_clash

            report_clash(name, found.origin)


def _is_ours(name: str, file: str) -> bool:
    return os.path.realpath(file) == os.path.join(_HOME, name, "__init__.py")
