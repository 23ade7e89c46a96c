"""The model checker for any program, and the exact analysis of a player."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from verification.checker.check import check
from verification.checker.results import CheckResult, Violation

if TYPE_CHECKING:
    from verification.agent import Agent

__all__ = ["Agent", "CheckResult", "Violation", "check"]

_LOADED_LATER = ("agent",)


def __getattr__(name: str) -> Any:
    # On first use, since the checker alone needs neither games nor Numba.
    for part in _LOADED_LATER if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"verification.{part}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'verification' has no attribute {name!r}")
