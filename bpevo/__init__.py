"""Evolve small, readable behavioral programs, and prove what they do."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from bpevo.pinning import pin_packages

if TYPE_CHECKING:
    from bpevo.api import (
        agent,
        compare,
        evolve,
        explain,
        export,
        faultless_paths,
        load_run,
        report,
        train,
        verify,
    )
    from bpevo.experiments.batch.summary import Batch
    from bpevo.experiments.results import Run
    from bpevo.experiments.training import Training
    from bpevo.subjects.family import EachGame
    from bpevo.subjects.game import Comparison
    from bpevo.subjects.plant import ControllerComparison, ControllerExplanation, controller
    from bpevo.subjects.subject import NotProven
    from bpevo.subjects.task import Config
    from bpfiles.budget import LimitReached
    from bpfiles.errors import InputError
    from games.catalogue import with_facts
    from gp.controllers.table import NoController
    from players.controllers import Controller
    from players.player import Player
    from verification.bppy.programs import from_bppy
    from verification.explain.explanation import Explanation
    from verification.loading import load_program
    from verification.plants.plant import Plant, load_plant
    from verification.plants.verdict import ControllerVerdict
    from verification.play.agent import Agent
    from verification.play.figures import BothSeats, Verification

__all__ = [
    "Agent",
    "Batch",
    "BothSeats",
    "Comparison",
    "Config",
    "Controller",
    "ControllerComparison",
    "ControllerExplanation",
    "ControllerVerdict",
    "EachGame",
    "Explanation",
    "InputError",
    "LimitReached",
    "NoController",
    "NotProven",
    "Plant",
    "Player",
    "Run",
    "Training",
    "Verification",
    "agent",
    "compare",
    "controller",
    "evolve",
    "explain",
    "export",
    "faultless_paths",
    "from_bppy",
    "load_plant",
    "load_program",
    "load_run",
    "report",
    "train",
    "verify",
    "with_facts",
]

_ELSEWHERE = {
    "Config": "bpevo.subjects.task",
    "Controller": "players.controllers",
    "NoController": "gp",
    "Plant": "verification",
    "controller": "bpevo.subjects.plant",
    "from_bppy": "verification.bppy.programs",
    "load_plant": "verification.plants.plant",
    "load_program": "verification.loading",
    "with_facts": "games",
}
"""The names that need not wait for all of `bpevo.api`."""

pin_packages()


def __getattr__(name: str) -> Any:
    # On first use, so that `bpevo --help` does not wait for Numba.
    if name in __all__:
        return getattr(importlib.import_module(_ELSEWHERE.get(name, "bpevo.api")), name)
    raise AttributeError(f"module 'bpevo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
