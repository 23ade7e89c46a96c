"""The verdict on any controller, from the listed states of its closed loop.

The general checker searches the closed loop, which decides safety and nonblocking whatever found
the controller. That loop is then compared with the supremal supervisor's, which decides maximality.
"""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from bp import Event, Program
from bpfiles.budget import Budget, LimitReached, activity, ask_to_go_on, note_progress
from verification.checker.check import search_and_audit
from verification.checker.engines import Wish
from verification.checker.graph import Exploration
from verification.checker.properties.reachability import find_no_return
from verification.checker.result import CheckResult
from verification.checker.search import Progress, Search
from verification.checker.space.state_space import Goal
from verification.checker.violations import Violation
from verification.plants.arrays import classes_of
from verification.plants.comparing import ControllerThreads, ProductWalk
from verification.plants.listed.assembling import left_out_of
from verification.plants.listed.best import BestController
from verification.plants.listed.exploring import FINITE, WITH_HANGS
from verification.plants.plant import Plant
from verification.plants.verdict import ControllerVerdict


def proven_by_listing(
    verdict: ControllerVerdict,
    controller: Program,
    plant: Plant,
    best: BestController | None,
    budget: Budget,
) -> ControllerVerdict:
    """Complete a verdict. Without the best controller, it cannot find a controller maximal."""
    findings = _Findings(controller, plant, best, verdict.controller)
    closed_loop = plant.under(controller)
    # The plant's own graph says what a hang is, or a controller's b-thread could end to excuse one.
    inspections = FINITE if best else WITH_HANGS
    wish = Wish("explicit", findings)
    with activity("checking the closed loop"):
        result = search_and_audit(closed_loop, budget, inspections, _show_progress, wish)
    return findings.completed(verdict, result)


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
        if fault or (self._best and self._figures):
            verdict = verdict.concluded(fault, keeps_to_best=not self._leaves_best)
        elif not verdict.reason:
            reason = "the checker cannot be sure that the controller's steps are pure"
            verdict = dataclasses.replace(verdict, reason=reason)
        warnings = [*verdict.warnings, *self._warnings]
        if result:
            warnings += result.warnings
        return dataclasses.replace(
            verdict,
            safe=safe,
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
