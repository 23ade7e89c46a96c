"""Verifying, explaining and comparing whatever stands for a controller."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bp import Program
from bp.lowlevel import free_name
from bpevo.plants.loading import load_controller, rules_in
from bpevo.subjects.plant import ControllerComparison, ControllerExplanation
from bpfiles import InputError
from players.controllers import Controller
from verification import (
    DEFAULT_MAX_STATES,
    ControllerVerdict,
    Plant,
)
from verification.plants import verify_within_call


def verified(
    subject: Any,
    plant: Plant,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
) -> ControllerVerdict:
    """Return the general checker's verdict."""
    controller, name = load_controller(subject)
    return verify_within_call(
        controller,
        plant,
        name=name,
        max_states=_limit(max_states),
        max_seconds=max_seconds,
        max_memory=max_memory,
    )


def explained(
    subject: Any, plant: Plant | None, max_states: int | None = None
) -> ControllerExplanation:
    """Return the rules, measured on the plant if there is one."""
    if plant is None:
        return ControllerExplanation(rules_in(subject))
    return measured(*load_controller(subject), plant, max_states)


def measured(
    controller: Controller | Program, name: str, plant: Plant, max_states: int | None = None
) -> ControllerExplanation:
    """Return what a loaded controller does on its plant."""
    verdict = verify_within_call(controller, plant, name=name, max_states=_limit(max_states))
    rules = controller if isinstance(controller, Controller) else None
    return ControllerExplanation(rules, verdict)


def compared(
    subjects: Sequence[Any], plant: Plant, max_states: int | None = None
) -> ControllerComparison:
    """Verify each controller. Files whose controllers have the same name go by their paths."""
    if len(subjects) < 2:
        raise InputError("a comparison needs at least two controllers")
    loaded = [load_controller(subject) for subject in subjects]
    names = [name for _, name in loaded]
    figures: dict[str, ControllerVerdict] = {}
    for subject, (controller, name) in zip(subjects, loaded, strict=True):
        by_path = names.count(name) > 1 and isinstance(subject, str | Path)
        name = free_name(str(subject) if by_path else name, figures)
        figures[name] = verify_within_call(
            controller, plant, name=name, max_states=_limit(max_states)
        )
    return ControllerComparison(plant.name, figures)


def _limit(max_states: int | None) -> int:
    return DEFAULT_MAX_STATES if max_states is None else max_states
