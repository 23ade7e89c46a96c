"""Verifying, explaining and comparing whatever stands for a controller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bp.lowlevel import free_name
from bpevo.plants.loading import load_controller, rules_in
from bpfiles import Displayable, InputError
from players.controllers import Controller, rule_sentence
from verification import (
    DEFAULT_MAX_STATES,
    ControllerVerdict,
    Plant,
    verify_controller,
)


@dataclass(frozen=True)
class ControllerExplanation(Displayable):
    """A controller's rules and, if its plant was given, what each of them does there."""

    controller: Controller | None
    """`None` for b-threads in Python, which have no sentences."""
    verification: ControllerVerdict | None = None

    @property
    def rules(self) -> list[dict[str, Any]]:
        """For each rule its `name`, `sentence` and `size`, and the keys of its `RuleUse`."""
        found: dict[str, dict[str, Any]] = {}
        rules = self.controller or Controller()
        for name, rule in zip(rules.rule_names, rules.rules, strict=True):
            sentence = rule_sentence(rule, rules.controllable)
            found[name] = {"name": name, "sentence": sentence, "size": rule.size}
        for use in self.verification.rules if self.verification else ():
            own = found.setdefault(use.name, {"name": use.name, "sentence": None, "size": None})
            own |= use._asdict() | {"trace": list(use.trace)}
        return list(found.values())

    @property
    def name(self) -> str:
        """The controller's name."""
        own = self.controller and self.controller.name
        return own or (self.verification.controller if self.verification else "controller")

    def to_json(self) -> dict[str, Any]:
        """Return the explanation as plain data."""
        return {
            "controller": self.name,
            "size": self.controller.size if self.controller else None,
            "rules": self.rules,
            "verification": None if self.verification is None else self.verification.to_json(),
        }


@dataclass(frozen=True)
class ControllerComparison(Displayable):
    """Several controllers of one plant: the verdict on each, by its name."""

    plant: str
    figures: dict[str, ControllerVerdict]

    def to_json(self) -> dict[str, Any]:
        """Return the comparison as plain data."""
        verdicts = [verdict.to_json() for verdict in self.figures.values()]
        return {"plant": self.plant, "controllers": verdicts}


def verified(
    subject: Any,
    plant: Plant,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
) -> ControllerVerdict:
    """Return the general checker's verdict."""
    controller, name = load_controller(subject)
    return verify_controller(
        controller,
        plant,
        name=name,
        max_states=DEFAULT_MAX_STATES if max_states is None else max_states,
        max_seconds=max_seconds,
        max_memory=max_memory,
    )


def explained(subject: Any, plant: Plant | None) -> ControllerExplanation:
    """Return the rules, measured on the plant if there is one."""
    if plant is None:
        return ControllerExplanation(rules_in(subject))
    controller, name = load_controller(subject)
    verdict = verify_controller(controller, plant, name=name)
    rules = controller if isinstance(controller, Controller) else None
    return ControllerExplanation(rules, verdict)


def compared(subjects: Sequence[Any], plant: Plant) -> ControllerComparison:
    """Verify each controller. Files whose controllers have the same name go by their paths."""
    if len(subjects) < 2:
        raise InputError("a comparison needs at least two controllers")
    loaded = [load_controller(subject) for subject in subjects]
    names = [name for _, name in loaded]
    figures: dict[str, ControllerVerdict] = {}
    for subject, (controller, name) in zip(subjects, loaded, strict=True):
        by_path = names.count(name) > 1 and isinstance(subject, str | Path)
        name = free_name(str(subject) if by_path else name, figures)
        figures[name] = verify_controller(controller, plant, name=name)
    return ControllerComparison(plant.name, figures)
