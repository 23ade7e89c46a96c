"""Evolve small, readable behavioral programs, and prove what they do."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from bpevo.pinning import pin_packages

if TYPE_CHECKING:
    from bpevo.api import agent, compare, evolve, explain, export, load_run, report, train, verify
    from bpevo.experiments.comparison import Comparison
    from bpevo.experiments.config import Config
    from bpevo.experiments.results import Run
    from bpevo.experiments.summary import Batch
    from bpevo.experiments.training import Training
    from bpfiles import InputError, LimitReached, from_bppy
    from players import Player
    from verification import Agent, BothSeats, Explanation, Verification

__all__ = [
    "Agent",
    "Batch",
    "BothSeats",
    "Comparison",
    "Config",
    "Explanation",
    "InputError",
    "LimitReached",
    "Player",
    "Run",
    "Training",
    "Verification",
    "agent",
    "compare",
    "evolve",
    "explain",
    "export",
    "from_bppy",
    "load_run",
    "report",
    "train",
    "verify",
]

pin_packages()


def __getattr__(name: str) -> Any:
    # On first use, so that `bpevo --help` does not wait for Numba.
    if name == "from_bppy":
        return importlib.import_module("bpfiles").from_bppy
    if name in __all__:
        return getattr(importlib.import_module("bpevo.api"), name)
    raise AttributeError(f"module 'bpevo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
