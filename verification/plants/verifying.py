"""Proving a controller safe, nonblocking and maximal.

First its rules must fit the plant. The general checker then searches the closed loop, which decides
safety and nonblocking whatever found the controller. Last, that loop is compared with the
supremal supervisor's, which decides maximality. Where that supervisor is held as decision
diagrams, `symbolic/proving.py` does both on those.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from bp import Event, Program
from bp.program import recipe_of
from bpfiles.budget import Budget, LimitReached, activity, ask_to_go_on, note_progress, seconds_left
from bpfiles.errors import InputError, unknown
from bpfiles.models.expressions import Variable
from bpfiles.models.model import Model
from players.controllers import Controller
from players.plants.facts import Reading, spelling_advice
from players.plants.patterns import ANY, Pattern
from verification.checker.check import DEFAULT_MAX_STATES, search_and_audit
from verification.checker.engines import Wish
from verification.checker.graph import Exploration
from verification.checker.properties.reachability import find_no_return
from verification.checker.result import CheckResult
from verification.checker.search import Progress, Search
from verification.checker.space.state_space import Goal
from verification.checker.violations import Violation
from verification.plants.arrays import classes_of
from verification.plants.assembling import left_out_of
from verification.plants.best import BestController
from verification.plants.comparing import ControllerThreads, ProductWalk
from verification.plants.engines import Best
from verification.plants.exploring import FINITE, WITH_HANGS
from verification.plants.plant import Plant
from verification.plants.symbolic.proving import proven
from verification.plants.symbolic.supervisor import Supervisor
from verification.plants.symbolic.system import Unsuited
from verification.plants.verdict import ControllerVerdict


def verify_controller(
    controller: Controller | Program,
    plant: Plant,
    *,
    name: str | None = None,
    max_states: int | None = DEFAULT_MAX_STATES,
    max_seconds: float | None = None,
    max_memory: float | None = None,
) -> ControllerVerdict:
    """Decide whether a controller is safe, nonblocking and maximal.

    Raises an `InputError` if it requests anything, or blocks an event that is not controllable.
    """
    return verify_within_call(
        controller,
        plant.afresh(),
        name=name,
        max_states=max_states,
        max_seconds=max_seconds,
        max_memory=max_memory,
    )


def verify_within_call(
    controller: Controller | Program,
    plant: Plant,
    *,
    name: str | None = None,
    max_states: int | None = DEFAULT_MAX_STATES,
    max_seconds: float | None = None,
    max_memory: float | None = None,
) -> ControllerVerdict:
    """Like `verify_controller`, on a plant from `afresh` that the caller may have explored."""
    budget = Budget(max_states, max_seconds, max_memory)
    rules = controller if isinstance(controller, Controller) else None
    program = controller.program() if isinstance(controller, Controller) else controller
    name = name or (rules and rules.name) or "controller"
    require_only_threads(program, name)
    verdict = ControllerVerdict(name, plant.name, size=rules.size if rules else None)
    try:
        with budget:
            ask_to_go_on()
            try:
                best = plant.best_controller(max_states=max_states, max_seconds=max_seconds)
                verdict = _with_best(verdict, best, rules, plant)
            except LimitReached as limit:
                verdict = _without_best(verdict, limit)
                return _with_closed_loop(verdict, program, plant, None, budget)
            if isinstance(best, Supervisor):
                return _on_diagrams(verdict, controller, plant, best, budget)
            return _with_closed_loop(verdict, program, plant, best, budget)
    except LimitReached as limit:
        return dataclasses.replace(verdict, reason=str(limit))


def _on_diagrams(
    verdict: ControllerVerdict,
    controller: Controller | Program,
    plant: Plant,
    best: Supervisor,
    budget: Budget,
) -> ControllerVerdict:
    """Prove rules on diagrams. What those cannot express needs listed states after all."""
    if isinstance(controller, Controller):
        program = controller.program()
        _require_joinable(plant.under(program), verdict.controller)
        try:
            return proven(verdict, controller, best, plant.under(program))
        except Unsuited as unsuited:
            cause = str(unsuited)
    else:
        program, cause = controller, "the controller is written in Python"
    try:
        listed = plant.listed_controller(max_states=budget.states)
    except LimitReached as limit:
        listed, verdict = None, _without_best(verdict, limit)
    verdict = _with_closed_loop(verdict, program, plant, listed, budget)
    if verdict.reason:
        reason = f"{verdict.reason}. The states had to be listed, since {cause}"
        return dataclasses.replace(verdict, reason=reason)
    return verdict


def _without_best(verdict: ControllerVerdict, limit: LimitReached) -> ControllerVerdict:
    # A closed loop can be small where the plant is not, but it needs time as well.
    if seconds_left() <= 0:
        raise limit
    return dataclasses.replace(verdict, reason=f"the best controller is unknown: {limit}")


def _with_closed_loop(
    verdict: ControllerVerdict,
    controller: Program,
    plant: Plant,
    best: BestController | None,
    budget: Budget,
) -> ControllerVerdict:
    findings = _Findings(controller, plant, best, verdict.controller)
    closed_loop = plant.under(controller)
    _require_joinable(closed_loop, verdict.controller)
    # The plant's own graph says what a hang is, or a controller's b-thread could end to excuse one.
    inspections = FINITE if best else WITH_HANGS
    wish = Wish("explicit", findings)
    with activity("checking the closed loop"):
        result = search_and_audit(closed_loop, budget, inspections, _show_progress, wish)
    return findings.completed(verdict, result)


def _with_best(
    verdict: ControllerVerdict, best: Best, rules: Controller | None, plant: Plant
) -> ControllerVerdict:
    if rules:
        require_fitting_rules(rules, plant, best.events)
    warnings = list(dict.fromkeys(likely_typos(rules, best))) if rules else []
    if rules and plant.model:
        warnings += dict.fromkeys(_unknown_symbols(rules, plant.model))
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
    )


def _require_joinable(closed_loop: Program, name: str) -> None:
    try:
        Program().include(closed_loop)
    except InputError:
        raise
    except ValueError as clash:
        raise InputError(f"{name}: does not fit the plant: {clash}") from None


def _show_progress(progress: Progress) -> None:
    note_progress(progress.states, "states")
    ask_to_go_on()


class _Findings:
    """What the closed loop's graph shows. It is read before the audit, which has to pass."""

    def __init__(
        self, controller: Program, plant: Plant, best: BestController | None, name: str
    ) -> None:
        self._controller, self._plant, self._best, self._name = controller, plant, best, name
        self._figures: dict[str, Any] = {}
        self._dead_end: Violation | None = None
        self._hang: Violation | None = None
        self._leaves_best = False
        self._warnings: list[str] = []
        self._left_out: tuple[str, ...] = ()

    def __call__(self, result: CheckResult, seen: Exploration, search: Search) -> CheckResult:
        threads = ControllerThreads(seen, self._controller, self._name)
        threads.require_only_blocking(self._plant, self._best.graph.events if self._best else [])
        self._left_out = left_out_of(seen.space)
        if blind := threads.looking_past_failure(search.failed_steps):
            self._warnings.append(blind)
        if search.cut_short or seen.space.monitor.all_doubts():
            return result
        try:
            self._figures = self._measure(seen, search, threads)
        except LimitReached as limit:
            if not result.violation:
                return dataclasses.replace(result, verdict="incomplete", reason=str(limit))
        return result

    def _measure(
        self, seen: Exploration, search: Search, threads: ControllerThreads
    ) -> dict[str, Any]:
        figures = _in_plants_own_states(seen, threads, search)
        for claim in seen.space.recipe.possibilities:
            goal = Goal(seen.space, claim)
            self._dead_end = self._dead_end or find_no_return(seen, goal, set(), search.heed_limits)
        figures["nonblocking"] = self._dead_end is None
        if self._best:
            found = ProductWalk(seen, threads, self._best, search.heed_limits)
            self._leaves_best, self._hang = found.leaves_best, found.hang
            figures |= {"needless_block": found.needless_block, "rules": found.rules()}
            figures["given_up"] = found.given_up if self._best.exists else None
        return figures

    def completed(self, verdict: ControllerVerdict, result: CheckResult) -> ControllerVerdict:
        """Return the verdict with all that the check has proven."""
        if result.verdict == "incomplete":
            return dataclasses.replace(verdict, reason=result.reason)
        # With a reason, the search was refused, and only plain runs found the violation.
        if not result.reason:
            verdict = dataclasses.replace(verdict, **self._figures)
        failures = [found for found in (result.violation, self._hang) if found]
        failure = min(failures, key=lambda found: len(found.trace), default=None)
        safe: bool | None = failure is None
        if safe and not self._figures and self._best and self._best.graph.hangs:
            safe = None  # Nothing has shown that the closed loop keeps away from them.
        fault = failure or self._dead_end or verdict.needless_block
        maximal = None
        if fault:
            maximal = False
        elif self._best and self._figures:
            maximal = True
        reason = verdict.reason if maximal is None else None
        if maximal and (self._leaves_best or verdict.given_up != 0):
            maximal, reason = None, "the closed loop and the plant's own graph disagree"
        elif maximal is None and not reason:
            reason = "the checker cannot be sure that the controller's steps are pure"
        warnings = [*verdict.warnings, *self._warnings]
        if result:
            warnings += result.warnings
        return dataclasses.replace(
            verdict,
            safe=safe,
            maximal=maximal,
            counterexample=fault,
            reason=reason,
            rests_on=result.rests_on,
            warnings=tuple(warnings),
            left_out=tuple(dict.fromkeys([*verdict.left_out, *self._left_out])),
        )


def _in_plants_own_states(
    seen: Exploration, threads: ControllerThreads, search: Search
) -> dict[str, Any]:
    """Count states and transitions without what the controller remembers."""
    own = threads.plants_own_states()
    _, sources, events, targets = seen.edges(search.heed_limits)
    firsts: dict[Event, int] = {}  # Equal events count as one.
    alike = np.array([firsts.setdefault(event, len(firsts)) for event in seen.space.events], int)
    arrives = targets >= 0
    columns = own[sources[arrives]], alike[events[arrives]], own[targets[arrives]]
    transitions = classes_of(columns, len(columns[0]))
    return {
        "states": int(own.max(initial=-1)) + 1,
        "transitions": int(transitions.max(initial=-1)) + 1,
    }


def require_only_threads(controller: Program, name: str) -> None:
    """Refuse the parts of a program that would change the plant by other means than blocking."""
    recipe = recipe_of(controller)
    parts = {"entities": recipe.entities, "effects": recipe.effects, "an end_on": recipe.endings}
    for part, found in parts.items():
        if found:
            raise InputError(f"{name}: has {part}, but a controller may only wait and block")


def require_fitting_rules(controller: Controller, plant: Plant, events: list[Event]) -> None:
    """Refuse a rule that names an event which cannot be blocked, even if it never applies."""
    for rule, place in zip(controller.rules, controller.rule_origins, strict=True):
        for pattern in rule.block or controller.controllable:
            matching = list(filter(pattern.matches, events))
            for event in matching:
                if not plant.can_block(event):
                    raise InputError(f"{place}: blocks {event}, which is not controllable")
            if not matching and not _is_declared(pattern, plant, events):
                known = dict.fromkeys(event.name for event in events if plant.can_block(event))
                raise InputError(f"{place}: {unknown('event', pattern.name, known)}")


def _is_declared(pattern: Pattern, plant: Plant, events: list[Event]) -> bool:
    keys = [key.name if isinstance(key, Event) else key for key in plant.controllable.keys]
    return None in keys or pattern.name in [*keys, *[event.name for event in events]]


def likely_typos(controller: Controller, best: Best) -> Iterator[str]:
    """Yield a warning for each event, entity or attribute that the plant never has."""
    for rule, place in zip(controller.rules, controller.rule_origins, strict=True):
        patterns = list(rule.block)
        for reading in rule.readings():
            if reading.memory:
                patterns += [pattern for side in reading.subject for pattern in side]
            elif reading.kind == "count":
                if reading.subject[0] not in best.queries:
                    yield f"{place}: the plant has no query {reading.subject[0]!r}"
            elif reading.subject[1] not in best.attributes.get(reading.subject[0], ()):
                advice = spelling_advice(reading, best.attributes)
                yield f"{place}: the plant never has {reading.timed(False)}{advice}"
        for pattern in patterns:
            if not any(map(pattern.matches, best.events)):
                shown = pattern.name if pattern.data is ANY else pattern
                yield f"{place}: the plant never requests {shown}"


def _unknown_symbols(controller: Controller, model: Model) -> Iterator[str]:
    """Yield a warning for each location or literal that a rule asks for, and the model lacks."""
    for rule, place in zip(controller.rules, controller.rule_origins, strict=True):
        for condition in rule.when:
            match condition.terms, condition.value:
                case [(1, Reading(kind="value", subject=(entity, attribute)) as fact)], str(name):
                    values = model.domains.get(Variable(entity, attribute))
                    if values and name not in values:
                        known = [value for value in values if isinstance(value, str)]
                        yield f"{place}: {fact.timed(False)}: {unknown('value', name, known)}"
