"""A controller's guards for CIF, a PLC or C, with what its plant adds: values, and a verdict."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from bp import Behaviour, Event, Program, named, sync
from bpfiles.budget import LimitReached
from bpfiles.errors import InputError, listed
from bpfiles.models.model import Model
from bpfiles.models.reading import is_model_reference, read_model
from players.controllers import Controller
from players.export.guards import (
    PlantOutline,
    build_guards,
    c_source,
    cif_source,
    structured_text,
)
from players.export.guards.form import Guards
from players.plants.facts import Reading
from players.plants.hidden import hidden_in_model
from verification.plants.plant import Plant
from verification.plants.verdict import ControllerVerdict

Prover: TypeAlias = Callable[[Controller | Program], ControllerVerdict]
_FIRST_COUNT, _GROWTH = 15, 16
_UNPROVEN_COUNT = 32_767


class ExportWarning(UserWarning):
    """An export is not proven safe and nonblocking, or it needs what its run had hidden."""


def export_guards(
    controller: Controller,
    plant: Plant,
    target: str,
    *,
    prove: Prover,
    max_states: int | None,
    folder: Path,
    hidden: Sequence[str] = (),
) -> str:
    """Return the source for `cif`, `st` or `c`, for a file in `folder`.

    Its first comment states its verdict, and what it needs of the `hidden` entities and events.
    """
    model = plant.model
    path = _import_path(plant, model, folder) if target == "cif" and model else None
    verdict = prove(controller)

    def values_of(reading: Reading) -> Collection[Any]:
        if reading.memory:
            return _limits_of(reading, controller, prove, verdict)
        return plant.best_controller(max_states=max_states).values_of(reading)

    if model:
        events = list(map(Event, model.events))
    else:
        events = plant.best_controller(max_states=max_states).events
    outline = PlantOutline({event: plant.can_block(event) for event in events}, values_of, model)
    guards = build_guards(controller, outline, is_for_cif=target == "cif")
    standing = _standing(verdict)
    heading = [
        f"The controller {verdict.controller} for {Path(plant.name).name}, exported by bpevo.",
        standing,
    ]
    cautions = [] if verdict.is_correct else [standing]
    if needed := _hidden_but_needed(guards, hidden, model):
        caution = f"Hidden from the rules, but needed here for the requirements: {listed(needed)}."
        heading.append(caution)
        cautions.append(caution)
    if verdict.left_out:
        heading.append(f"Not checked: {'; '.join(verdict.left_out)}.")
    if target == "cif":
        source = cif_source(guards, heading, model, path)
    else:
        writer = structured_text if target == "st" else c_source
        source = writer(guards, Path(plant.name).stem, heading)
    for caution in cautions:
        warnings.warn(f"{verdict.controller}: {caution}", ExportWarning, stacklevel=4)
    return source


def _hidden_but_needed(guards: Guards, hidden: Sequence[str], model: Model | None) -> list[str]:
    """Return the values and the events that a run hid, and that the requirements depend on."""
    if model is None or model.is_net:  # Only a model in CIF has requirements.
        return []
    unseen = hidden_in_model(hidden, model)
    values = [one.label for one in guards.inputs if one.variable.entity in unseen.entities]
    return values + [name for name in guards.reactions if unseen.hides_event(Event(name))]


def _standing(verdict: ControllerVerdict) -> str:
    """Return the verdict as an export's comment states it."""
    if verdict.is_correct:
        return f"PROVEN {verdict.summary.removeprefix('proven ')} on that plant."
    if False in (verdict.safe, verdict.nonblocking):
        return f"NOT PROVEN: it is {verdict.summary.upper()} on its plant, as bpevo verify shows."
    return f"NOT PROVEN: there is {verdict.summary}: {verdict.reason}"


def _import_path(plant: Plant, model: Model, folder: Path) -> str | None:
    """Return how a file in a folder names the plant's CIF file, or `None` for a net."""
    if model.is_net:
        return None
    if not is_model_reference(plant.name):
        raise InputError(
            f"{plant.name}: a supervisor in CIF imports its plant, so name the plant's .cif file"
        )
    if read_model(plant.name).events != model.events:
        raise InputError(
            f"{plant.name}: a supervisor in CIF imports this file, which declares other "
            "controllable events; declare them there, and leave out --controllable"
        )
    return Path(os.path.relpath(os.path.realpath(plant.name), os.path.realpath(folder))).as_posix()


def _limits_of(
    counter: Reading, controller: Controller, prove: Prover, verdict: ControllerVerdict
) -> tuple[int, int]:
    """Return limits for `times` or `surplus`. Those of a safe controller are proven, too."""
    limit = _FIRST_COUNT if verdict.safe else _UNPROVEN_COUNT
    while verdict.safe:
        watched = controller.program()
        watched.add(_stay_within, counter, limit, name=f"the limit of {counter}")
        bounded = prove(watched)
        if bounded.safe:
            break
        if bounded.safe is None:
            raise LimitReached(f"the range of {counter} is unknown: {bounded.reason}")
        limit = (limit + 1) * _GROWTH - 1
    return (-limit if counter.kind == "surplus" else 0), limit


def _stay_within(counter: Reading, limit: int) -> Behaviour:
    events = named(*[pattern.name for pattern in counter.remembered])
    count = 0
    while abs(count) <= limit:
        count = counter.updated(count, (yield sync(wait_for=events)))
    raise OverflowError(f"{counter} is {count}")
