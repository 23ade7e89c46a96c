"""The two engines that can give a verdict, and the choice between them.

The explicit engine lists states, and answers every question. The symbolic one holds sets of states
as binary decision diagrams, and can go far further, but not with every program or question. Unless
one is named, the explicit engine begins, and the other takes over a search that grows large.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeAlias

from bp import Trace
from bpfiles.budget import Budget, LimitReached
from verification.checker.audit.searched import Listed, Searched
from verification.checker.graph import Exploration
from verification.checker.properties.hangs import circular_hangs
from verification.checker.properties.questions import Questions
from verification.checker.purity.self_test import broken_assumption
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal
from verification.checker.result import CheckResult
from verification.checker.search import Progress, Search
from verification.checker.space.outcomes import POINTS_AFTER_FAILURE
from verification.checker.space.state_space import StateSpace
from verification.checker.violations import Inspections, Violation, distinct

ENGINES = ("explicit", "symbolic")
LISTED_FIRST = 1_000_000
"""How many states the explicit engine lists before the symbolic one is tried unasked."""

_NOTHING_HAPPENED = (
    "this proves nothing, since no event was ever selected. If the program waits for events from "
    "outside, add a b-thread that requests them, and declare them with program.environment(...)"
)

Study: TypeAlias = Callable[[CheckResult, Exploration, Search], CheckResult]
"""Sees an explicit search before the audit does, and may add to its result."""


class DiagramSearch(Protocol):
    """A symbolic search. `cut_short` says why it is not whole."""

    cut_short: str | None
    states: int
    transitions: int
    can_stop: bool
    still_waiting: tuple[str, ...]
    witnesses: dict[str, Trace]

    def run(self) -> Violation | None: ...
    def searched(self) -> Searched: ...
    def suspect_trace(self) -> Trace: ...
    def report(self) -> None: ...
    def close(self) -> None: ...


class Direct(NamedTuple):
    """A symbolic search that has no tables to learn, and so pays off after fewer listed states."""

    make: Callable[[StateSpace, Inspections, Callable[[Progress], object] | None], DiagramSearch]
    listed_first: int


class Wish(NamedTuple):
    """The engine that a caller names, if any, and what else it wants of the search."""

    engine: str | None = None
    study: Study | None = None
    """Only listed states can be studied."""
    direct: Direct | None = None


class Engines:
    """The searches of one check. Close it, to free the symbolic engine's diagrams."""

    def __init__(
        self,
        space: StateSpace,
        budget: Budget,
        inspections: Inspections,
        progress: Callable[[Progress], object] | None,
    ) -> None:
        self._space, self._budget, self._inspections = space, budget, inspections
        self._progress = progress
        self._seen = Exploration(space)
        self._explicit = Search(self._seen, budget, inspections, progress)
        self._symbolic: DiagramSearch | None = None
        self._warnings: list[str] = []

    def judge(self, wish: Wish) -> CheckResult:
        """Return the verdict before its audit, or raise `Refusal` or `LimitReached`."""
        if wish.engine == "symbolic" or (wish.engine is None and self._has_grown_large(wish)):
            result = self._symbolically(wish)
            if result is not None:
                return result
        result = self._explicitly()
        return wish.study(result, self._seen, self._explicit) if wish.study else result

    def unfinished(self, reason: str | None) -> CheckResult:
        """Return the result of the search as it stands, without a verdict."""
        workload = self._space.monitor.workload
        if search := self._symbolic:
            result = CheckResult("incomplete", search.states, search.transitions, engine="symbolic")
        else:
            result = CheckResult("incomplete", len(self._seen.states), self._seen.transitions)
        return replace(
            result,
            reason=reason,
            warnings=tuple(self._warnings),
            advice=workload.advice(self._seen.transitions),
        )

    def searched(self) -> Searched:
        """Return what the audit needs of a whole search."""
        return self._symbolic.searched() if self._symbolic else Listed(self._seen)

    def suspect_trace(self) -> Trace:
        """After a refusal, return where plain runs should begin to look for a violation."""
        return (self._symbolic or self._explicit).suspect_trace()

    def report(self) -> None:
        """Tell how far the search has come."""
        (self._symbolic or self._explicit).report()

    def close(self) -> None:
        """Let go of the diagrams. Their counts stay."""
        if self._symbolic:
            self._symbolic.close()

    def _has_grown_large(self, wish: Wish) -> bool:
        """Begin the explicit search, and return whether the symbolic engine should take over."""
        if wish.study or self._inspections.all_violations or self._budget.states <= LISTED_FIRST:
            return False
        if wish.direct:
            return not self._explicit.advance(wish.direct.listed_first)
        is_over = self._explicit.advance(LISTED_FIRST)
        # States are packed once the tables have most steps. Otherwise no engine can spare Python.
        return not is_over and self._seen.is_packed

    def _symbolically(self, wish: Wish) -> CheckResult | None:
        """Return the symbolic engine's verdict, or else note why it has none."""
        from verification.checker.symbolic import search as symbolic
        from verification.checker.symbolic.model import Declined

        try:
            if wish.study:
                raise Declined("probabilities and graphs need every state listed")
            search: DiagramSearch
            if wish.direct:
                search = wish.direct.make(self._space, self._inspections, self._progress)
            else:
                most_work = math.inf if wish.engine else symbolic.WORK_UNASKED
                search = symbolic.SymbolicSearch(
                    self._space, self._budget, self._inspections, self._progress, most_work
                )
            self._symbolic = search
            violation = search.run()
        except Declined as obstacle:
            self.close()
            self._symbolic = None
            self._warnings.append(
                f"the explicit engine ran, as the symbolic one cannot take this: {obstacle}"
            )
            return None
        result = replace(self.unfinished(None), witnesses=search.witnesses)
        if violation:
            return _violated(result, [violation])
        if search.cut_short:
            if len(self._seen.states) > result.states:  # The explicit engine had come further.
                result = replace(
                    result, states=len(self._seen.states), transitions=self._seen.transitions
                )
            return replace(result, reason=search.cut_short)
        return _holding(result, search.can_stop, search.still_waiting)

    def _explicitly(self) -> CheckResult:
        """Run the search to its end, and ask of its graph what no single path can answer."""
        seen, search, threads = self._seen, self._explicit, self._space.threads
        questions = Questions(seen, search, self._budget, self._inspections)
        found = self._violations(questions)
        if not found and not search.cut_short:
            self._warnings += questions.warnings
        if found and search.cut_short and self._inspections.all_violations:
            self._warnings.append(f"there may be more violations: {search.cut_short}")
        if found and threads.left_unfollowed:
            self._warnings.append(
                "there may be more violations: in a step that fails, the choices of "
                f"{threads.left_unfollowed} were followed only up to "
                f"{POINTS_AFTER_FAILURE:,} points"
            )
        if assumption := broken_assumption():
            self._warnings.append(
                f"no states were merged, as this Python fails the test that {assumption}"
            )
        result = replace(
            self.unfinished(None), witnesses=search.witnesses, unmerged=tuple(threads.uncaptured)
        )
        if found:
            return _violated(result, found)
        if search.cut_short:
            return replace(result, reason=search.cut_short)
        stops = [*search.stops, *questions.rests]
        left = {threads.locals[local].thread.name for local in seen.threads_among(stops)}
        return _holding(result, bool(stops), tuple(sorted(left)))

    def _violations(self, questions: Questions) -> list[Violation]:
        """Return the first violation, or all that are found before a limit or a refusal."""
        found: list[Violation] = []
        try:
            for violation in self._each_violation(questions):
                found.append(violation)
                if not self._inspections.all_violations:
                    break
        except LimitReached as limit:
            self._explicit.cut_short = str(limit)
        except Refusal as refusal:
            # Only a search that goes on has any by now. Another would have reported the first.
            found = found or self._explicit.violations()
            if not found:
                raise
            self._explicit.cut_short = f"the rest {CANNOT_BE_CHECKED}: {refusal}"
        return found

    def _each_violation(self, questions: Questions) -> Iterator[Violation]:
        """Yield the failures and hangs, and then the violations that no single path shows."""
        search = self._explicit
        if first := search.run():
            yield from questions.shorter_than(first)
            yield first
            yield from search.violations()
        if not search.cut_short:
            yield from circular_hangs(self._seen, list(search.idle), search.heed_limits)
        yield from questions.violations()


def _violated(result: CheckResult, found: list[Violation]) -> CheckResult:
    return replace(
        result, verdict="violated", violation=found[0], violations=tuple(distinct(found))
    )


def _holding(result: CheckResult, can_stop: bool, still_waiting: tuple[str, ...]) -> CheckResult:
    if not result.transitions:
        result = replace(result, warnings=(*result.warnings, _NOTHING_HAPPENED))
    return replace(result, verdict="holds", can_stop=can_stop, still_waiting=still_waiting)
