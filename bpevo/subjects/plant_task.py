"""Evolving a controller: a plant's config, and how its champion is written, proven and reopened."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from bpevo.subjects.plant import ControllerExplanation, rules_in
from bpevo.subjects.subject import System
from bpevo.subjects.task import Config, Need, Reopened, Task, value_in
from bpfiles.budget import Budget, LimitReached, activity
from bpfiles.errors import InputError, InvalidValue, quoted
from bpfiles.schema import Document, OneOrMore
from bpfiles.writing import to_yaml
from gp.controllers.problem import PlantProblem
from gp.problem import Problem
from gp.sections import setting
from gp.settings import PlantSettings
from players.controllers import (
    Controller,
    controller_data,
    controller_from,
    read_controller,
)
from verification.plants.plant import Plant
from verification.plants.verdict import ControllerVerdict
from verification.plants.verifying import verify_controller
from verification.play.figures import Verification


def _read_controller(value: object, info: ValidationInfo) -> Controller:
    folder = (info.context or {}).get("folder", ".")
    try:
        if isinstance(value, dict):
            return controller_from(Document.of(value, "the controller"))
        if isinstance(value, str | Path) and os.path.exists(Path(folder, value)):
            return rules_in(Path(folder, value))
        return rules_in(value)
    except InputError as error:
        raise InvalidValue(str(error)) from None


_ControllerField = Annotated[
    Controller, PlainValidator(_read_controller), PlainSerializer(controller_data, return_type=Any)
]


class PlantConfig(PlantSettings, Config):
    """A search for a controller, with its name and its limits."""

    FOREIGN: ClassVar = PlantSettings.FOREIGN | {
        "opponents": "random",
        "stop.win_probability": None,
    }
    COMMENTS: ClassVar = {
        "rules": "Rules that block a plant's events.",
        "contexts": "The most rules in a controller.",
        "size_cost": "The cost of each unit of size, against that of wrong decisions.",
        "greedy": "For games only.",
        "target": "optimal: a controller that is safe, nonblocking and maximal. none: go on.",
    }

    start_from: OneOrMore[_ControllerField] = setting(
        (), "Controller files to join the first generation."
    )

    def task(self) -> PlantTask:
        return PlantTask(self)

    @model_validator(mode="after")
    def _target_fits(self) -> Self:
        if self.goal != "optimal":
            raise InvalidValue("a plant's stop.target is optimal or none", "stop", "target")
        return self


def stored_plant_config(document: Document, plant: Plant) -> PlantConfig:
    """Return a run's config with its plant put back. Refuse another plant.

    Only its behaviour must be the same, so its file may be moved or tidied.
    """
    stored = value_in(document, "plant")
    if not isinstance(stored, dict):
        is_for_a_game = isinstance(document.data, dict) and "game" in document.data
        cause = "was made for a game, not for a plant" if is_for_a_game else "names no plant"
        raise InputError(f"{document.root.origin}: the run {cause}")
    config = document.with_value("plant", plant, "option plant").validate(PlantConfig)
    if not plant.has_fingerprint(stored.get("fingerprint"), config.max_states):
        raise InputError(
            f"{document.root.value['plant'].origin}: the run was made for another plant, or for "
            f"{quoted(stored.get('name'))} with other behaviour, controllable events or goals "
            f"(fingerprint {stored.get('fingerprint')})"
        )
    return config


class _StoredController(BaseModel):
    verification: dict[str, Any]
    greedy_size: int | None
    obstacle: str | None


class PlantTask(Task[Controller, ControllerVerdict]):
    """Blocking what the plant's supremal supervisor blocks, and nothing else."""

    MEASURE = "given_up"
    STORED = _StoredController

    def __init__(self, config: PlantConfig) -> None:
        self._config = config
        self._plant = config.plant

    @property
    def system(self) -> Plant:
        return self._plant

    def code(self) -> dict[str, System]:
        return {"plant": self._plant}

    def plant_name(self) -> str:
        return self._plant.name

    def needs(self) -> Iterator[Need]:
        yield Need("variation.greedy", False, "a game, and grammar.rules: facts")
        yield Need("fitness.weighting", False, "a game, since a plant's decisions have no chances")

    def require_solvable(self, max_seconds: float | None, max_memory: float | None) -> None:
        self._plant.best_controller(
            max_states=self._config.max_states, max_seconds=max_seconds, max_memory=max_memory
        )
        problem = self.problem()
        # It raises if no controller exists. One that is not maximal is still worth having.
        problem.obstacle()
        for founder in self.founders():
            try:
                problem.genome(founder)
            except InputError as error:
                raise InputError(f"start_from: {error}") from None

    def problem(self) -> PlantProblem:
        return PlantProblem(self._config)

    def founders(self) -> Sequence[Controller]:
        return self._config.start_from

    def text(self, program: Controller, max_states: int = 0) -> str:
        return to_yaml(controller_data(replace(program, name=self._config.label)))

    def read(self, path: Path) -> Controller:
        return read_controller(path)

    def confirm(self, program: Controller, max_states: int) -> ControllerVerdict:
        """The general checker runs on the real runtime, so it needs no second engine."""
        hidden, max_states = self._config.grammar.hide, self._config.max_states
        return verify_controller(program, self._plant, hidden=hidden, max_states=max_states)

    def unconfirmed(self, program: Controller, limit: LimitReached) -> ControllerVerdict:
        with Budget(seconds=0, too_slow=str(limit)):  # The checker then gives only the reason.
            return self.confirm(program, 0)

    def is_incomplete(self, verdict: ControllerVerdict) -> bool:
        return verdict.maximal is None

    def proves_target(
        self, verdict: ControllerVerdict, elsewhere: Sequence[Verification] = ()
    ) -> bool:
        return bool(verdict.maximal)

    def obstacle(self, problem: Problem[Any]) -> str | None:
        return problem.obstacle()

    def optimal_play_rate(self, verdict: ControllerVerdict) -> float:
        """Return the share of the best closed loop that a correct controller keeps."""
        return 1.0 - (verdict.given_up or 0) if verdict.is_correct else 0.0

    def measure(self, verdict: ControllerVerdict, elsewhere: Sequence[object] = ()) -> float | None:
        # Among incorrect controllers, one that blocks nothing would look best.
        return verdict.given_up if verdict.is_correct else None

    def figures(self, problem: Problem[Any], program: Controller) -> dict[str, Any]:
        assert isinstance(problem, PlantProblem)
        with activity("Covering the table greedily"):
            return {"greedy_size": problem.greedy_size()}

    def stored(
        self, program: Controller, verdict: ControllerVerdict, figures: Mapping[str, Any]
    ) -> dict[str, Any]:
        return {
            "safe": verdict.safe,
            "nonblocking": verdict.nonblocking,
            "maximal": verdict.maximal,
            "rules": program.sentences(verdict.spellings),
            "guards": ControllerExplanation(program, verdict).guards,
            "greedy_size": figures["greedy_size"],
            "obstacle": figures["obstacle"],
        }

    def reopen(self, program: Controller, stored: Mapping[str, Any]) -> Reopened[ControllerVerdict]:
        verdict = ControllerVerdict.from_json(stored["verification"])
        if verdict.size != program.size:
            return Reopened(verdict, [], "size")
        best = self._plant.best_controller(max_states=self._config.max_states)
        claims_nothing = verdict.safe is None
        claims_maximal = verdict.maximal and verdict.fingerprint == best.fingerprint
        # Rules that match the supervisor's table are maximal, which spares the checker.
        if claims_nothing or (claims_maximal and self.problem().is_maximal(program)):
            spellings = program.spellings(best.events)
            return Reopened(replace(verdict, left_out=best.left_out, spellings=spellings), [], None)
        fresh = self.confirm(program, 0)
        # A verdict without `left_out` was made under other rules for effects and for stopping.
        if "left_out" in stored["verification"]:
            for key in ("safe", "nonblocking", "maximal", "given_up"):
                old, new = getattr(verdict, key), getattr(fresh, key)
                if None not in (old, new) and old != new:
                    return Reopened(verdict, [], key)
        return Reopened(fresh, [], None)
