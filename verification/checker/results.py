"""What a check found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bp import ProgramError, Trace
from bpfiles import counted

if TYPE_CHECKING:
    from verification.checker.graph import StateGraph

_WAITERS_SHOWN = 12


@dataclass(frozen=True)
class Violation:
    """A counterexample. `program.replay(violation.trace)` repeats it on the runtime.

    `kind` is `assertion`, `exception`, `invariant`, `deadlock`, `hang`, `hot-termination`,
    `hot-cycle`, `unreachable` or `no-return`. In a hot cycle, the events from index `cycle_start`
    on repeat for ever.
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
        chosen: dict[int, list[str]] = {}
        for choice in self.trace.choices:
            chosen.setdefault(choice.step, []).append(f"       {choice}")
        lines += chosen.get(0, [])
        for index, event in enumerate(self.trace):
            if index == self.cycle_start:
                lines.append("  then, for ever:")
            lines += [f"  {index + 1:>3}. {event}", *chosen.get(index + 1, [])]
        if not self.trace and self.kind != "unreachable":
            lines.append("  before the first event")
        return "\n".join(lines)


@dataclass(frozen=True)
class CheckResult:
    """`verdict` is `holds`, `violated`, or `incomplete` with the `reason` why there is none.

    A violation has a `reason` too if the search was refused, and plain runs found it instead.
    """

    verdict: str
    states: int
    transitions: int = 0
    violation: Violation | None = None
    reason: str | None = None
    witnesses: dict[str, Trace] = field(default_factory=dict)
    """A shortest trace for each `sometimes` property that was met."""
    unmerged: tuple[str, ...] = ()
    """The b-threads that had states which could not be captured, and so were never merged."""
    graph: StateGraph | None = field(default=None, repr=False, compare=False)
    rests_on: tuple[str, ...] = ()
    """For `holds`: how the search was audited, and what is taken on trust."""
    warnings: tuple[str, ...] = ()
    violations: tuple[Violation, ...] = ()
    """`violation`, and after it the other distinct ones if all were asked for."""
    probabilities: dict[str, float] = field(default_factory=dict)
    """If asked for: the chance that a run meets each `sometimes`. Else `warnings` says why not."""
    can_stop: bool | None = None
    """For `holds`: whether some run comes to a state in which nothing can be selected."""
    still_waiting: tuple[str, ...] = ()
    """For `holds`: the b-threads that are left in any such state."""

    @property
    def stopping(self) -> str | None:
        """For `holds`: whether runs can stop and who still waits then, as a sentence."""
        if not self:
            return None
        if not self.can_stop:
            return "No run stops."
        if not self.still_waiting:
            return "Runs can stop, and no b-thread is left then."
        names = ", ".join(self.still_waiting[:_WAITERS_SHOWN])
        if len(self.still_waiting) > _WAITERS_SHOWN:
            names += f" and {len(self.still_waiting) - _WAITERS_SHOWN:,} more"
        return f"Runs can stop. Still waiting then: {names}."

    def to_json(self) -> dict[str, Any]:
        """Return the result as plain data, without the graph."""
        return {
            "verdict": self.verdict,
            "states": self.states,
            "transitions": self.transitions,
            "violation": self.violation and self.violation.to_json(),
            "violations": [violation.to_json() for violation in self.violations],
            "reason": self.reason,
            "witnesses": {name: list(map(str, trace)) for name, trace in self.witnesses.items()},
            "probabilities": dict(self.probabilities),
            "can_stop": self.can_stop,
            "still_waiting": list(self.still_waiting),
            "unmerged": list(self.unmerged),
            "rests_on": list(self.rests_on),
            "warnings": list(self.warnings),
        }

    def __bool__(self) -> bool:
        """True only for `holds`, so that `assert check(program)` cannot pass by accident."""
        return self.verdict == "holds"

    def __str__(self) -> str:
        extent = counted(self.states, "state"), counted(self.transitions, "transition")
        lines = [f"{self.verdict}: {', '.join(extent)}"]
        lines += [str(part) for part in (self.violation, *self.violations[1:], self.reason) if part]
        lines += [f"{name!r} can happen: {trace}" for name, trace in self.witnesses.items()]
        lines += [f"{name!r} has probability {p:.10g}" for name, p in self.probabilities.items()]
        if self.stopping:
            lines.append(self.stopping)
        if self.unmerged:
            names = ", ".join(self.unmerged)
            lines.append(f"States of {names} could not be captured, so they were never merged.")
        lines += [f"Warning: {warning}" for warning in self.warnings]
        if self.rests_on:
            lines += ["This rests on:", *[f"  - {ground}" for ground in self.rests_on]]
        return "\n".join(lines)
