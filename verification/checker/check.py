"""One check, from its search to its audit.

One of two `Engines` searches the program's states, and gives a verdict. An `Auditor` then repeats
paths on the plain runtime, since the search caches steps and merges states.

Numba, OxiDD, NumPy and SciPy are imported where they are used, as a small check needs none of them.
"""

from __future__ import annotations

import contextlib
import gc
import os
from collections.abc import Callable, Iterator
from dataclasses import replace

from bp import Program
from bpfiles.budget import Budget, LimitReached
from verification.checker.audit.auditor import Auditor
from verification.checker.engines import Engines, Wish
from verification.checker.properties.questions import require_decidable
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal, Unrepeatable
from verification.checker.result import CheckResult
from verification.checker.search import Progress
from verification.checker.space.state_space import StateSpace
from verification.checker.violations import Inspections

DEFAULT_MAX_STATES = 2_000_000
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextlib.contextmanager
def collecting_seldom() -> Iterator[None]:
    """Collect garbage less often: a search keeps nearly all that it makes."""
    usual = gc.get_threshold()
    if usual[0] == _OBJECTS_BETWEEN_COLLECTIONS:  # Another check has set it, and will put it back.
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def search_and_audit(
    program: Program,
    budget: Budget,
    inspections: Inspections,
    progress: Callable[[Progress], object] | None,
    wish: Wish,
) -> CheckResult:
    """Check a program within a budget. A limit or a refusal gives `incomplete`."""
    engines = None
    try:
        with budget, collecting_seldom(), StateSpace(program) as space:
            engines = Engines(space, budget, inspections, progress)
            # The auditor comes first, since it copies the process as it is before the search.
            auditor = Auditor(program, space.monitor, inspections, engines.report)
            with contextlib.closing(engines), contextlib.closing(auditor):
                try:
                    return _audited(engines.judge(wish), engines, auditor, space, inspections)
                except Refusal as refusal:
                    return _refused(refusal, engines, auditor, budget.depth)
    except LimitReached as limit:
        reason = str(limit)
    except Refusal as refusal:
        reason = f"{CANNOT_BE_CHECKED}: {refusal}"
    return engines.unfinished(reason) if engines else CheckResult("incomplete", 0, reason=reason)


def _audited(
    result: CheckResult,
    engines: Engines,
    auditor: Auditor,
    space: StateSpace,
    inspections: Inspections,
) -> CheckResult:
    """Return a verdict that the plain runtime bears out, or raise `Refusal`."""
    if result.violation:
        return _confirmed(result, auditor)
    if result:
        require_decidable(space, inspections)
        return replace(
            result,
            rests_on=tuple(auditor.audit(engines.searched())),
            switched_off=inspections.switched_off(),
            assumed=inspections.assumed(space.recipe, bool(result.can_stop)),
        )
    return result


def _refused(refusal: Refusal, engines: Engines, auditor: Auditor, depth: float) -> CheckResult:
    """Return `incomplete`, unless plain runs find a violation where the search could not go on."""
    violation = None
    if not isinstance(refusal, Unrepeatable):
        violation = auditor.hunt(engines.suspect_trace(), depth)
    if violation is None:
        return engines.unfinished(f"{CANNOT_BE_CHECKED}: {refusal}")
    result = engines.unfinished(f"Plain runs found this; the search was refused: {refusal}")
    return replace(result, verdict="violated", violation=violation, violations=(violation,))


def require_program(program: object, caller: str) -> None:
    """Raise a `TypeError` for anything but a `Program`, with advice for one of BPpy's."""
    if not isinstance(program, Program):
        kind = type(program).__name__
        advice = ""
        if callable(program) or kind == "BProgram":
            advice = f"; for BPpy, write: {caller}(bpevo.from_bppy(function))"
        elif isinstance(program, str | os.PathLike):
            advice = f"; for a file, write: bpevo.load_program({os.fspath(program)!r})"
        raise TypeError(f"{caller}() takes a bp.Program, not {kind}{advice}")


def _confirmed(result: CheckResult, auditor: Auditor) -> CheckResult:
    """Keep the violations that the auditor confirms. Without the first, there is no verdict."""
    first, *others = result.violations
    kept, warnings = [auditor.confirm(first)], list(result.warnings)
    for violation in others:
        try:
            kept.append(auditor.confirm(violation))
        except Refusal as refusal:
            warnings.append(f"one {violation.kind} is left out, as it is not confirmed: {refusal}")
    return replace(result, violation=kept[0], violations=tuple(kept), warnings=tuple(warnings))
