"""Verifying, explaining and comparing whatever stands for a controller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from bp import Program
from bp.lowlevel import free_name
from bpevo.plants.loading import load_controller, rules_in
from bpfiles import Displayable, InputError
from players.controllers import Controller, rule_sentence
from verification import (
    DEFAULT_MAX_STATES,
    ControllerVerdict,
    Plant,
)
from verification.plants import verify_within_call


@dataclass(frozen=True)
class ControllerExplanation(Displayable):
    """A controller's rules and, if its plant was given, what each of them does there."""

    controller: Controller | None
    """`None` for b-threads in Python, which have no sentences."""
    verification: ControllerVerdict | None = None

    @property
    def rules(self) -> list[dict[str, Any]]:
        """For each rule its `name`, `sentence` and `size`, and the keys of its `RuleUse`."""
        rules = self.controller or Controller()
        written = [
            {"name": name, "sentence": rule_sentence(rule, rules.controllable), "size": rule.size}
            for name, rule in zip(rules.rule_names, rules.rules, strict=True)
        ]
        uses = self.verification.rules if self.verification is not None else ()
        facts = [use._asdict() | {"trace": list(use.trace)} for use in uses]
        # By place, since a b-thread is renamed if the plant has one of its name.
        return [
            {"name": None, "sentence": None, "size": None} | use | rule
            for rule, use in zip_longest(written, facts, fillvalue=dict[str, Any]())
        ]

    @property
    def name(self) -> str:
        """The controller's name."""
        own = self.controller and self.controller.name
        return own or ("controller" if self.verification is None else self.verification.controller)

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
