"""Proving a controller: the general checker on the closed loop, and then the best one beside it."""

from __future__ import annotations

import dataclasses
from typing import Any

from bp import Program
from bpfiles import InputError, LimitReached, activity, ask_to_go_on, note_progress, seconds_left
from players.controllers import Controller
from verification.checker.check import DEFAULT_MAX_STATES, search_and_audit
from verification.checker.exploration import Exploration
from verification.checker.goals import Goal
from verification.checker.limits import CutShort, Limits, limits_of
from verification.checker.possibility import find_no_return
from verification.checker.results import CheckResult, Violation
from verification.checker.search import Progress, Search
from verification.plants.best import BestController
from verification.plants.comparing import Comparison
from verification.plants.controller_threads import ControllerThreads
from verification.plants.exploring import FINITE, WITH_HANGS, left_out_of
from verification.plants.fitting import likely_typos, require_fitting_rules, require_only_threads
from verification.plants.plant import Plant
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
    limits = limits_of(max_states, None, max_seconds, max_memory)
    rules = controller if isinstance(controller, Controller) else None
    program = controller.program() if isinstance(controller, Controller) else controller
    name = name or (rules and rules.name) or "controller"
    require_only_threads(program, name)
    verdict = ControllerVerdict(name, plant.name, size=rules.size if rules else None)
    try:
        with limits.enforced():
            ask_to_go_on()
            best = None
            try:
                best = plant.best_controller(max_states=max_states, max_seconds=max_seconds)
                verdict = _with_best(verdict, best, rules, plant)
            except LimitReached as limit:
                # A closed loop can be small where the plant is not, but it needs time as well.
                if seconds_left() <= 0:
                    raise
                reason = f"the best controller is unknown: {limit}"
                verdict = dataclasses.replace(verdict, reason=reason)
            return _with_closed_loop(verdict, program, plant, best, limits)
    except LimitReached as limit:
        return dataclasses.replace(verdict, reason=str(limit))


def _with_closed_loop(
    verdict: ControllerVerdict,
    controller: Program,
    plant: Plant,
    best: BestController | None,
    limits: Limits,
) -> ControllerVerdict:
    findings = _Findings(controller, plant, best, verdict.controller)
    closed_loop = plant.under(controller)
    _require_joinable(closed_loop, verdict.controller)
    # The plant's own graph says what a hang is, or a controller's b-thread could end to excuse one.
    inspections = FINITE if best else WITH_HANGS
    with activity("checking the closed loop"):
        result = search_and_audit(closed_loop, limits, inspections, _show_progress, findings)
    return findings.completed(verdict, result)


def _with_best(
    verdict: ControllerVerdict, best: BestController, rules: Controller | None, plant: Plant
) -> ControllerVerdict:
    if rules:
        require_fitting_rules(rules, plant, best.graph.events)
    warnings = list(dict.fromkeys(likely_typos(rules, best.graph))) if rules else []
    if obstacle := best.obstacle():
        warnings.append(f"no controller exists for this plant, since none can prevent: {obstacle}")
    return dataclasses.replace(
        verdict,
        best_states=best.states,
        best_transitions=best.transitions,
        best_decisions=len(best.decisions.moves),
        warnings=tuple(warnings),
        fingerprint=best.graph.fingerprint,
        left_out=best.graph.left_out,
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
        except CutShort as limit:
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
            found = Comparison(seen, threads, self._best, search.heed_limits)
            self._leaves_best, self._hang = found.leaves_best, found.hang
            figures |= {"needless_block": found.needless_block, "rules": found.rules()}
            figures["given_up"] = found.given_up if self._best.exists else None
        return figures

    def completed(self, verdict: ControllerVerdict, result: CheckResult) -> ControllerVerdict:
        """Return the verdict with all that the check has proven."""
        if result.verdict == "incomplete":
            return dataclasses.replace(verdict, reason=result.reason)
        # With a reason, the search was refused, and only plain runs found the violation.
        verdict = dataclasses.replace(verdict, **({} if result.reason else self._figures))
        failures = [found for found in (result.violation, self._hang) if found]
        failure = min(failures, key=lambda found: len(found.trace), default=None)
        safe: bool | None = failure is None
        if safe and not self._figures and self._best and self._best.graph.hangs:
            safe = None  # Nothing has shown that the closed loop keeps away from them.
        fault = failure or self._dead_end or verdict.needless_block
        maximal = False if fault else True if self._best and self._figures else None
        reason = verdict.reason if maximal is None else None
        if maximal and (self._leaves_best or verdict.given_up != 0):
            maximal, reason = None, "the closed loop and the plant's own graph disagree"
        elif maximal is None and not reason:
            reason = "the checker cannot be sure that the controller's steps are pure"
        return dataclasses.replace(
            verdict,
            safe=safe,
            maximal=maximal,
            counterexample=fault,
            reason=reason,
            rests_on=result.rests_on,
            warnings=(*verdict.warnings, *self._warnings, *[w for w in result.warnings if result]),
            left_out=tuple(dict.fromkeys([*verdict.left_out, *self._left_out])),
        )


def _in_plants_own_states(
    seen: Exploration, threads: ControllerThreads, search: Search
) -> dict[str, Any]:
    """Count states and transitions without what the controller remembers."""
    numbers: dict[tuple[int, ...], int] = {}
    own = [
        numbers.setdefault((s[0], *[n for n in s[1:] if n not in threads.owners]), len(numbers))
        for s in seen.states
    ]
    transitions = set()
    for number, source in enumerate(own):
        search.heed_limits()
        for event, target, _ in seen.steps(number):
            if isinstance(target, tuple):
                transitions.add((source, seen.space.events[event], own[seen.numbers[target]]))
    return {"states": len(numbers), "transitions": len(transitions)}
