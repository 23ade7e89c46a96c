"""What no single path can answer, asked of a search that is over: liveness and `always_possible`.

The analyses need NumPy and SciPy, so they are imported only for a program that asks for them.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Protocol

from bp import ProgramError, Trace
from bp.parts import LeadsTo
from bpfiles.budget import Budget, LimitReached
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import Goal, StateSpace
from verification.checker.space.stepping import Step
from verification.checker.violations import Inspections, Violation, failure, unreachable

if TYPE_CHECKING:
    from verification.checker.properties.transitions import Transitions

_RESTS_INSPECTED = 1000


class Findings(Protocol):
    """What a `Search` has found beside its graph."""

    cut_short: str | None
    witnesses: dict[str, Trace]
    failed_steps: list[tuple[int, Step, ProgramError]]

    def heed_limits(self) -> None: ...


class Questions:
    """The questions to one search. Where a trace is too long for the budget, it is `cut_short`."""

    def __init__(
        self, seen: Exploration, search: Findings, budget: Budget, inspections: Inspections
    ) -> None:
        self.rests: list[int] = []
        """After `violations`: the states in which only the environment's events can be selected."""
        self.warnings: list[str] = []
        """After `violations`: what a reader of `holds` should know."""
        self._seen, self._search, self._recipe = seen, search, seen.space.recipe
        self._budget, self._inspections = budget, inspections

    def shorter_than(self, found: Violation) -> list[Violation]:
        """Return the hot b-threads at rest that the search has passed on its way to a violation."""
        if self._inspections.only_finite:
            return []
        with contextlib.suppress(LimitReached, ProgramError):  # Neither may hide what was found.
            return [rest for rest in self._hot_rests() if len(rest.trace) < len(found.trace)]
        return []

    def violations(self) -> Iterator[Violation]:
        """Yield those of hot b-threads, then of `leads_to`, and last the goals that are missed."""
        if self._inspections.only_finite:
            return
        is_whole = not self._search.cut_short
        yield from _or_failure(self._of_hot_threads())
        for claim in self._recipe.leads_to:
            if self._inspections.liveness:
                yield from _or_failure(islice(self._of_triggers(claim), 1))
            else:
                self.warnings.append(f"{claim.name!r} is not checked, as liveness is left out")
        if is_whole:
            yield from self._of_goals()

    @cached_property
    def _graph(self) -> Transitions:
        from verification.checker.properties.transitions import Transitions

        return Transitions(self._seen, self._search.heed_limits)

    def _of_hot_threads(self) -> Iterator[Violation]:
        if self._recipe.environment:
            self.rests = self._graph.is_at_rest.nonzero()[0].tolist()
            self._warn_of_priorities()
        yield from self._hot_rests()
        if self._inspections.liveness and self._seen.space.has_hot_bids:
            from verification.checker.properties.liveness import hot_cycles

            yield from self._within_depth(hot_cycles(self._graph, self._inspections))

    def _hot_rests(self) -> Iterator[Violation]:
        is_asked = self._inspections.liveness and self._recipe.environment
        if is_asked and self._seen.space.has_hot_bids:
            from verification.checker.properties.liveness import hot_rests

            yield from hot_rests(self._graph)

    def _of_triggers(self, claim: LeadsTo) -> Iterator[Violation]:
        from verification.checker.properties.leads_to import Triggers

        triggers = Triggers(self._graph, claim)
        if warning := triggers.vacuity():
            self.warnings.append(warning)
        yield from self._within_depth(triggers.violations(self._inspections.fairness))

    def _of_goals(self) -> Iterator[Violation]:
        search = self._search
        if not search.failed_steps:  # A step that fails may have been the one to meet a goal.
            for claim in self._recipe.goals:
                if claim.name not in search.witnesses:
                    yield unreachable(claim.name)
        failing = {source for source, _, _ in search.failed_steps} - {START}
        for claim in self._recipe.possibilities:
            from verification.checker.properties.reachability import find_no_return

            goal = Goal(self._seen.space, claim)
            if lost := find_no_return(self._seen, goal, failing, search.heed_limits):
                yield lost

    def _within_depth(self, violations: Iterator[Violation]) -> Iterator[Violation]:
        for violation in violations:
            if len(violation.trace) > self._budget.depth:
                self._search.cut_short = self._budget.too_deep
            else:
                yield violation

    def _warn_of_priorities(self) -> None:
        """Say so if the program's own request waits for the world only because it is outranked."""
        space, environment = self._seen.space, self._recipe.environment
        if not (environment and space.has_priorities):
            return
        outside = Goal(space, environment)
        for number in self.rests[:_RESTS_INSPECTED]:
            with contextlib.suppress(ProgramError):  # No run asks about an outranked event.
                first, *others = chain.from_iterable(space.offers(self._seen.states[number]))
                if own := [event for event in others if not outside.is_met_by(event)]:
                    self.warnings.append(
                        f"the environment's {space.events[first]} outranks {space.events[own[0]]}, "
                        "which therefore waits for it. What happens if the program is quicker "
                        "was not checked; to check that, give both the same priority"
                    )
                    return


def require_decidable(space: StateSpace, inspections: Inspections) -> None:
    """Refuse a program whose steps may not be pure, if its verdict rests on what no run asks.

    Plain runs of every path would settle all the rest.
    """
    recipe, asked = space.recipe, None
    if recipe.possibilities:
        asked = "always_possible"
    elif inspections.liveness and not inspections.only_finite:
        if recipe.leads_to:
            asked = "leads_to"
        elif recipe.environment and space.has_hot_bids:
            asked = "what is hot while the environment rests"
    if asked and (doubts := space.monitor.all_doubts()):
        raise Refusal(f"{doubts[0]}, so {asked} cannot be decided")


def _or_failure(violations: Iterator[Violation]) -> Iterator[Violation]:
    """Yield the violations, or the failure of a predicate that was asked to find them."""
    try:
        yield from violations
    except ProgramError as error:
        assert error.trace is not None
        yield failure(error, error.trace)
