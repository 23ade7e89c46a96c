"""Violations: what a counterexample holds, which endings of a run are one, and their messages.

The search and the plain runs of the audit both judge a stop with `inspect_end`, so they cannot
differ on what a deadlock is. Two violations are the same if they have one `cause_of`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from bp import Event, EventSet, ProgramError, Trace
from bp.errors import BrokenInvariant
from bp.machine import Machine
from bp.parts import LeadsTo, Property, is_true
from bp.recipe import Recipe
from bp.spelling import some_of
from bp.statements import Sync
from bp.trace import Choice, choices_by_step
from verification.checker.starvation import why_still_hot

_UNDER_FAIRNESS = ", even under {} fairness"
_AT_REST = "since only the environment's events can be selected"
_LINES_SHOWN = 12


@dataclass(frozen=True)
class Violation:
    """A counterexample. `program.replay(violation.trace)` repeats it on the runtime.

    `kind` is `assertion`, `exception`, `invariant`, `deadlock`, `hang`, `hot-termination`,
    `hot-cycle`, `leads-to`, `unreachable` or `no-return`. If there is a `cycle_start`, the events
    from that index on repeat for ever.
    """

    kind: str
    message: str
    source: str | None = None
    trace: Trace = field(default_factory=Trace)
    cycle_start: int | None = None
    error: ProgramError | None = field(default=None, compare=False)

    def to_json(self) -> dict[str, Any]:
        """Return the violation as plain data."""
        return {
            "kind": self.kind,
            "message": self.message,
            "source": self.source,
            "trace": [str(event) for event in self.trace],
            "choices": [{**c._asdict(), "value": c.value_text} for c in self.trace.choices],
            "cycle_start": self.cycle_start,
        }

    def __str__(self) -> str:
        lines = [f"{self.kind}: {self.message}"]
        chosen = choices_by_step(self.trace.choices)
        lines += map(choice_line, chosen[0])
        for index, event in enumerate(self.trace):
            if index == self.cycle_start:
                lines.append("  then, for ever:")
            lines += [f"  {index + 1:>3}. {event}", *map(choice_line, chosen[index + 1])]
        if not self.trace and self.kind != "unreachable":
            lines.append("  before the first event")
        return "\n".join(lines)


def choice_line(choice: Choice) -> str:
    """Return a choice as it stands under its event, in a numbered trace."""
    return f"       {choice}"


def cause_of(fault: Violation | ProgramError) -> Hashable:
    """Return what makes two violations the same. One line that fails on many values is one."""
    if isinstance(fault, ProgramError):
        return fault.source, type(fault.__cause__).__name__, fault.location or fault.summary
    return cause_of(fault.error) if fault.error else (fault.kind, fault.message)


def distinct(violations: list[Violation]) -> list[Violation]:
    """Return the first violation of each cause, in order."""
    found: dict[Hashable, Violation] = {}
    for violation in violations:
        found.setdefault(cause_of(violation), violation)
    return list(found.values())


def fairness_of(cycle: Violation) -> str | None:
    """Return the fairness under which a loop was found, which its message states."""
    stated = re.search(_UNDER_FAIRNESS.format("(weak|strong)") + "$", cycle.message, re.MULTILINE)
    return stated[1] if stated else None


def explained(violation: Violation, reasons: list[str]) -> Violation:
    """Return the violation with a further line in its message for each reason."""
    lines = _shortened([f"  {reason}" for reason in reasons])
    return replace(violation, message="\n".join([violation.message, *lines]))


class Inspections(NamedTuple):
    """Which violations are looked for, beyond errors."""

    deadlocks: bool = False
    liveness: bool = False
    hot_program: bool = False
    fairness: str | None = None
    all_violations: bool = False
    only_finite: bool = False
    """Leave out what no finite trace shows: hot cycles and goals, and all that a run never asks."""
    hangs: bool = False

    def switched_off(self) -> tuple[str, ...]:
        """Return the options of `check` that are off, and so leave violations out."""
        is_on = {"deadlocks": self.deadlocks, "liveness": self.liveness}
        return tuple(option for option in is_on if not is_on[option])

    def assumed(self, recipe: Recipe, can_stop: bool) -> tuple[str, ...]:
        """Return the assumptions under which some runs count as no violation."""
        assumptions = [f"{self.fairness} fairness"] if self.fairness else []
        is_marked = any(isinstance(claim, Marked) for claim in recipe.possibilities)
        if is_marked and can_stop and self.deadlocks:
            assumptions.append("marked ends")
        return tuple(assumptions)

    def at_stop(self, recipe: Recipe, context: Any) -> Inspections:
        """Return the inspections for a run that stops in this context."""
        if (self.deadlocks or self.hangs) and any(
            _is_met(claim, context) for claim in recipe.possibilities if isinstance(claim, Marked)
        ):
            return self._replace(deadlocks=False, hangs=False)
        return self


class Marked(Property):
    """An `always_possible` goal that names good end states: a stop there is no deadlock or hang."""

    __slots__ = ()


def _is_met(claim: Property, context: Any) -> bool:
    try:
        return not isinstance(claim.test, EventSet) and is_true(context, claim.name, claim.test)
    except ProgramError:  # It is reported where the goal itself is judged.
        return False


def failure(error: ProgramError, trace: Trace) -> Violation:
    """Return the violation for an error at the end of a trace."""
    kind = "assertion" if isinstance(error.__cause__, AssertionError) else "exception"
    if isinstance(error, BrokenInvariant):
        kind = "invariant"
    error.trace = trace
    return Violation(kind, error.summary, error.source, trace, error=error)


def outcome_of_stop(has_ended: bool, has_requests: bool) -> str:
    """Return the outcome of a run in which nothing can be selected."""
    if has_ended:
        return "ended"
    return "deadlock" if has_requests else "finished"


def inspect_end(
    bids: Mapping[str, Sync],
    ended: bool,
    inspections: Inspections,
    trace: Callable[[str], Trace],
    blockers: Callable[[Event], Iterable[str]],
    clean_up: Callable[[], ProgramError | None],
) -> Violation | None:
    """Judge a state in which nothing can be selected. `trace` is given the run's outcome."""
    stuck = not ended and any(bid.request for bid in bids.values())
    outcome = outcome_of_stop(ended, stuck)
    if stuck and inspections.deadlocks:
        return Violation("deadlock", _describe_deadlock(bids, blockers), None, trace(outcome))
    hot = sorted(name for name, bid in bids.items() if bid.hot)
    if hot and inspections.liveness:
        return hot_at_stop(hot, trace(outcome))
    error = clean_up()
    return failure(error, trace(outcome)) if error else None


def inspect_run(
    machine: Machine, inspections: Inspections, trace: Callable[[str], Trace]
) -> Violation | None:
    """Judge a plain run in which nothing can be selected, and end its b-threads."""

    def clean_up() -> ProgramError | None:
        try:
            machine.shut_down(quietly=False)
        except ProgramError as error:
            return error
        return None

    bids = {name: thread.statement for name, thread in machine.threads.items()}
    inspections = inspections.at_stop(machine.recipe, machine.store)
    violation = inspect_end(bids, machine.ended, inspections, trace, machine.blockers, clean_up)
    if violation and violation.kind == "hot-termination":
        return explained(violation, why_still_hot(machine, ()))
    if violation or not inspections.hangs:
        return violation
    if machine.ended or machine.agenda.has_requests or machine.has_finished_thread:
        return None
    events = trace("finished")
    return hang(bids, events) if events else None


def hang(bids: Mapping[str, Sync], trace: Trace, *, is_circular: bool = False) -> Violation:
    """Return the violation for b-threads that wait for ever, which says who waits for what."""
    cause = "these b-threads wait for each other" if is_circular else "no b-thread has finished"
    lines = [f"  {name} waits for {_awaited(bids[name])}" for name in sorted(bids)]
    heading = f"nothing is requested, and {cause}"
    return Violation("hang", "\n".join([heading, *_shortened(lines)]), None, trace)


def hot_at_stop(hot: Iterable[str], trace: Trace) -> Violation:
    """Return the violation for b-threads that are hot where nothing can be selected."""
    names = sorted(hot)
    message = f"the program stops while {_still_hot(names)}"
    return Violation("hot-termination", message, names[0], trace)


def hot_at_rest(hot: Iterable[str], trace: Trace) -> Violation:
    """Return the violation for b-threads that are hot where only the environment can act."""
    names = sorted(hot)
    message = f"the program may stop while {_still_hot(names)}, {_AT_REST}"
    return Violation("hot-termination", message, names[0], trace)


def _still_hot(names: list[str]) -> str:
    return f"{', '.join(names)} {'are' if len(names) > 1 else 'is'} still hot"


def unreachable(goal: str) -> Violation:
    """Return the violation for a `sometimes` that no run meets."""
    return Violation("unreachable", f"{goal!r} can never happen", goal)


def no_return(goal: str, trace: Trace) -> Violation:
    """Return the violation for an `always_possible` that is out of reach after a trace."""
    return Violation("no-return", f"{goal!r} can no longer happen", goal, trace)


def hot_cycle(name: str | None, trace: Trace, cycle_start: int, fairness: str | None) -> Violation:
    """Return the violation for a loop on which one b-thread, or always some b-thread, is hot."""
    message = f"{name or 'some b-thread'} can stay hot for ever"
    if fairness:
        message += _UNDER_FAIRNESS.format(fairness)
    return Violation("hot-cycle", message, name, trace, cycle_start)


def unanswered(
    claim: LeadsTo,
    trace: Trace,
    triggered: int,
    cycle_start: int | None = None,
    fairness: str | None = None,
) -> Violation:
    """Return the violation for a trigger, after `triggered` events, that no goal follows."""
    if isinstance(claim.trigger.test, EventSet):
        trigger = f"{trace[triggered - 1]} at step {triggered}"
    else:
        moment = f"after step {triggered}" if triggered else "at the start"
        trigger = f"{_test_name(claim.trigger, 'its trigger')} is true {moment}, and"
    if isinstance(claim.goal.test, EventSet):
        goal = f"is never followed by {claim.goal.test}"
    else:
        goal = f"is never followed by a state in which {_test_name(claim.goal, 'its goal')} is true"
    if cycle_start is not None:
        ending = "a loop can repeat for ever"
        if fairness:
            ending += _UNDER_FAIRNESS.format(fairness)
    elif trace.outcome == "stopped":
        ending = f"the program may stop, {_AT_REST}"
    else:
        ending = "the program stops"
    message = f"in {claim.name!r}, {trigger} {goal}: {ending}"
    return Violation("leads-to", message, claim.name, trace, cycle_start)


def _test_name(claim: Property, otherwise: str) -> str:
    name = str(getattr(claim.test, "__name__", ""))
    return name if name.isidentifier() else otherwise


def _awaited(bid: Sync) -> str:
    if isinstance(bid.wait_for, EventSet):
        return str(bid.wait_for)
    return some_of(bid.wait_for) or "nothing"


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= _LINES_SHOWN:
        return lines
    return [*lines[:_LINES_SHOWN], f"  and {len(lines) - _LINES_SHOWN} more"]


def _describe_deadlock(bids: Mapping[str, Sync], blockers: Callable[[Event], Iterable[str]]) -> str:
    requests = [(name, event) for name in sorted(bids) for event in bids[name].request]
    lines = ["every request is blocked"]
    for name, event in requests[:_LINES_SHOWN]:
        lines.append(f"  {name} requests {event}, blocked by {', '.join(sorted(blockers(event)))}")
    if len(requests) > _LINES_SHOWN:
        lines.append(f"  and {len(requests) - _LINES_SHOWN} more")
    return "\n".join(lines)
