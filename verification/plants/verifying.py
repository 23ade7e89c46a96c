"""Proving a controller safe, nonblocking and maximal.

First its rules must fit the plant. Where the best controller is held as decision diagrams, and
those can express the rules, `symbolic/proving.py` gives the verdict. Otherwise `proving.py` does.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from bp import Program
from bpfiles.budget import Budget, LimitReached, ask_to_go_on, seconds_left
from players.controllers import Controller
from players.plants.hidden import warnings_on_hiding
from verification.checker.check import DEFAULT_MAX_STATES
from verification.plants.engines import Best
from verification.plants.fitting import (
    likely_typos,
    require_fitting_rules,
    require_joinable,
    require_only_threads,
)
from verification.plants.listed.best import BestController
from verification.plants.plant import Plant
from verification.plants.proving import proven_by_listing
from verification.plants.symbolic.proving import proven_on_diagrams
from verification.plants.symbolic.supervisor import Supervisor
from verification.plants.symbolic.system import Unsuited
from verification.plants.verdict import ControllerVerdict


def verify_controller(
    controller: Controller | Program,
    plant: Plant,
    *,
    name: str | None = None,
    hidden: Sequence[str] = (),
    max_states: int | None = DEFAULT_MAX_STATES,
    max_seconds: float | None = None,
    max_memory: float | None = None,
) -> ControllerVerdict:
    """Decide whether a controller is safe, nonblocking and maximal.

    `hidden` is what its rules were evolved without. A model's requirement that reads any of that
    gets a warning. It raises an `InputError` if the controller requests anything, or blocks an
    event that is not controllable.

    >>> from bp import Event, sync
    >>> def press():
    ...     while True:
    ...         event = yield sync(request=[Event("stamp"), Event("smash")])
    ...         assert event.name == "stamp"
    >>> program = Program()
    >>> _ = program.add(press)
    >>> verdict = verify_controller(Controller(), Plant(program, controllable="smash"))
    >>> verdict.safe, verdict.counterexample.trace[-1].name
    (False, 'smash')
    """
    rules = controller if isinstance(controller, Controller) else None
    program = controller.program() if isinstance(controller, Controller) else controller
    name = name or (rules and rules.name) or "controller"
    require_only_threads(program, name)
    verdict = ControllerVerdict(name, plant.name, size=rules.size if rules else None)
    budget = Budget(max_states, max_seconds, max_memory)
    best: Best | None
    try:
        with budget:
            ask_to_go_on()
            try:
                best = plant.best_controller(max_states=max_states, max_seconds=max_seconds)
                verdict = _with_best(verdict, best, rules, plant)
            except LimitReached as limit:
                best, verdict = None, _without_best(verdict, limit)
            require_joinable(plant.under(program), name)
            verdict = _proven(verdict, rules, program, plant, best, budget)
    except LimitReached as limit:
        verdict = dataclasses.replace(verdict, reason=str(limit))
    if hidden and plant.model:
        warnings = (*verdict.warnings, *warnings_on_hiding(hidden, plant.model))
        verdict = dataclasses.replace(verdict, warnings=warnings)
    return verdict


def _proven(
    verdict: ControllerVerdict,
    rules: Controller | None,
    program: Program,
    plant: Plant,
    best: Best | None,
    budget: Budget,
) -> ControllerVerdict:
    """Complete a verdict, on the kind of states that the best controller has if that can be."""
    if best is None or isinstance(best, BestController):
        return proven_by_listing(verdict, program, plant, best, budget)
    assert isinstance(best, Supervisor)
    cause = "the controller is written in Python"
    if rules is not None:
        try:
            return proven_on_diagrams(verdict, rules, best, plant.under(program))
        except Unsuited as unsuited:
            cause = str(unsuited)
    try:
        listed = plant.listed_controller(max_states=budget.states)
    except LimitReached as limit:
        listed, verdict = None, _without_best(verdict, limit)
    verdict = proven_by_listing(verdict, program, plant, listed, budget)
    if verdict.reason:
        reason = f"{verdict.reason}. The states had to be listed, since {cause}"
        return dataclasses.replace(verdict, reason=reason)
    return verdict


def _with_best(
    verdict: ControllerVerdict, best: Best, rules: Controller | None, plant: Plant
) -> ControllerVerdict:
    warnings = []
    if rules:
        require_fitting_rules(rules, plant, best.events)
        warnings = likely_typos(rules, best, plant.model)
    if obstacle := best.obstacle():
        warnings.append(f"no controller exists for this plant, since none can prevent: {obstacle}")
    return dataclasses.replace(
        verdict,
        best_states=best.states,
        best_transitions=best.transitions,
        best_decisions=best.decision_count,
        warnings=tuple(warnings),
        fingerprint=best.fingerprint,
        left_out=best.left_out,
        spellings=rules.spellings(best.events) if rules else {},
    )


def _without_best(verdict: ControllerVerdict, limit: LimitReached) -> ControllerVerdict:
    # A closed loop can be small where the plant is not, but it needs time as well.
    if seconds_left() <= 0:
        raise limit
    return dataclasses.replace(verdict, reason=f"the best controller is unknown: {limit}")
