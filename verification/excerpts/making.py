"""Making the excerpt that goes with a verdict, in processes of its own.

An excerpt goes beyond what a check saw, where the program's code may hang or crash.
"""

from __future__ import annotations

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from bp import Program
from bp.program import recipe_of
from bpfiles.budget import Budget, LimitReached
from verification.checker.audit.processes import Executor, Unavailable, clean_executor
from verification.checker.check import collecting_seldom, require_program
from verification.checker.purity.monitor import Monitor
from verification.checker.purity.reach import Reach
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal
from verification.checker.result import CheckResult
from verification.checker.space.state_space import StateSpace
from verification.checker.violations import Violation
from verification.checking import check
from verification.excerpts.building import MOST_STATES, Excerpt, Script, build_excerpt
from verification.excerpts.models import model_excerpt
from verification.excerpts.plain import PlainStates
from verification.excerpts.searched import SearchedStates

if TYPE_CHECKING:
    from verification.plants.verdict import ControllerVerdict

PATIENCE_SECONDS = 30
"""How long to wait for the search, and again for plain runs, beyond twice the check's time."""


def check_with_excerpt(program: Program, **options: Any) -> tuple[CheckResult, Excerpt]:
    """Return what `check` does, and an excerpt with a path for each violation and each witness."""
    require_program(program, "check")
    seconds, megabytes = options.get("max_seconds"), options.get("max_memory")
    try:
        with Budget(seconds=seconds, megabytes=megabytes):
            reach = _reach_of(program)
    except LimitReached as limit:
        return CheckResult("incomplete", 0, reason=str(limit)), Excerpt(ran_out_of_time=True)
    # Before the search, which leaves its marks on a program that keeps state outside the context.
    with contextlib.closing(clean_executor(program, reach)) as executor:
        began = time.monotonic()
        result = check(program, **options)
        scripts = [*map(_script, result.violations), *map(Script.of, result.witnesses.values())]
        is_refused = bool(result.violation and result.reason) or any(
            CANNOT_BE_CHECKED in remark for remark in (result.reason or "", *result.warnings)
        )
        patience = PATIENCE_SECONDS + 2 * (time.monotonic() - began)
        if seconds is not None:
            patience = min(patience, seconds)
        return result, _excerpt(executor, scripts, is_refused, bool(result), patience, megabytes)


def closed_loop_excerpt(
    closed_loop: Program,
    verdict: ControllerVerdict,
    examples: Sequence[Script] = (),
    is_a_model: bool = False,
) -> Excerpt:
    """Return an excerpt with a path for each of the verdict's `violations`, and each example.

    `is_a_model` says that the plant is from a model file, and that its rules remember nothing.
    """
    is_unmeasured = verdict.safe is False and verdict.states is None
    is_refused = is_unmeasured or CANNOT_BE_CHECKED in (verdict.reason or "")
    scripts = [*map(_script, verdict.violations), *examples]
    if is_a_model:
        return model_excerpt(closed_loop, scripts)
    with contextlib.closing(clean_executor(closed_loop, _reach_of(closed_loop))) as executor:
        return _excerpt(executor, scripts, is_refused, bool(verdict.safe), PATIENCE_SECONDS)


def _reach_of(program: Program) -> Reach:
    try:
        return Monitor(recipe_of(program), True).reach
    except Refusal:
        return Reach()


def _script(violation: Violation) -> Script:
    is_error = violation.kind in ("assertion", "exception", "invariant")
    return Script.of(violation.trace, violation.message if is_error else None)


def _excerpt(
    executor: Executor,
    scripts: Sequence[Script],
    is_refused: bool,
    is_audited: bool,
    patience: float,
    megabytes: float | None = None,
) -> Excerpt:
    """Return the excerpt from the checker's search if that can be trusted, or from plain runs."""
    if not is_refused:
        job = partial(_search, scripts=scripts, is_audited=is_audited, megabytes=megabytes)
        if excerpt := _from_search(executor, job, len(scripts), patience):
            return excerpt
    source = PlainStates(executor, scripts, time.monotonic() + patience, megabytes)
    excerpt = build_excerpt(source, scripts, MOST_STATES)
    is_late = excerpt.ran_out_of_time or source.ran_out_of_time
    return dataclasses.replace(excerpt, is_merged=False, ran_out_of_time=is_late)


def _from_search(
    executor: Executor, search: Callable[..., Excerpt | None], script_count: int, patience: float
) -> Excerpt | None:
    """Return `None` unless the search's steps are known to be those of the plain runtime."""
    excerpt = Excerpt(paths=[None] * script_count)
    deadline = time.monotonic() + patience
    # First the traces alone, so that they are not lost if some other step never ends.
    sizes = [0, MOST_STATES] if script_count else [MOST_STATES]
    for most_states in sizes:
        try:
            found = executor.run(partial(search, most_states=most_states), deadline)
        except Unavailable:
            if time.monotonic() >= deadline:
                return dataclasses.replace(excerpt, ran_out_of_time=True)
            return None  # A b-thread has ended its process.
        if found is None:
            return None
        excerpt = found
    return excerpt


def _search(
    program: Program,
    scripts: Sequence[Script],
    most_states: int,
    is_audited: bool,
    megabytes: float | None,
) -> Excerpt | None:
    """Build an excerpt in this process. Return `None` if the checker has doubts about its steps."""
    with (
        contextlib.suppress(Refusal, LimitReached),
        # The time is kept by the process that waits for this one.
        Budget(seconds=math.inf, megabytes=megabytes),
        collecting_seldom(),
        StateSpace(program) as space,
    ):
        excerpt = build_excerpt(SearchedStates(space), scripts, most_states)
        space.monitor.raise_suspicion()
        if is_audited or not space.monitor.all_doubts():
            return excerpt
    return None
