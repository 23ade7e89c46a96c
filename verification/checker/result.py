"""What a check found, as text and as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from bp import Trace
from bpfiles.errors import counted
from verification.checker.graph_export import StateGraph
from verification.checker.violations import Violation

_WAITERS_SHOWN = 12
_LEFT_OUT = {"deadlocks": "deadlocks and hangs", "liveness": "hot b-threads and leads_to"}
_ASSUMPTIONS = {
    "weak fairness": "weak fairness, so an event that stays selectable is selected in the end",
    "strong fairness": (
        "strong fairness, so an event that is selectable again and again is selected in the end"
    ),
    "marked ends": "a run may stop in a marked state, which is no deadlock",
}


@dataclass(frozen=True)
class CheckResult:
    """What a check found. `verdict` is `holds`, `violated`, or `incomplete` with a `reason`.

    A violation has a `reason` too if the search was refused, and plain runs found it instead.

    >>> from bp import Event, Program, sync
    >>> from verification import check
    >>> def stuck():
    ...     yield sync(request=Event("enter"))
    ...     yield sync(request=Event("leave"), block=Event("leave"))
    >>> program = Program()
    >>> _ = program.add(stuck)
    >>> result = check(program)
    >>> result.verdict, result.states, result.violation.kind, str(result.violation.trace)
    ('violated', 2, 'deadlock', 'enter')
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
    engine: str = "explicit"
    """The engine that gave the verdict. If `symbolic` was tried in vain, `warnings` says why."""
    advice: str | None = None
    """Where running Python was most of the work: which part of the program, and what would help."""
    switched_off: tuple[str, ...] = ()
    """For `holds`: the checks that were left out, of `deadlocks` and `liveness`."""
    assumed: tuple[str, ...] = ()
    """For `holds`: `weak fairness` or `strong fairness`, and `marked ends` if a model can stop."""

    @property
    def provisos(self) -> list[tuple[str, str]]:
        """For `holds`: what was not checked and what was assumed, each as a label and its text."""
        return [
            *[("not checked", _LEFT_OUT[option]) for option in self.switched_off],
            *[("assumed", _ASSUMPTIONS[assumption]) for assumption in self.assumed],
        ]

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
            "switched_off": list(self.switched_off),
            "assumed": list(self.assumed),
            "can_stop": self.can_stop,
            "still_waiting": list(self.still_waiting),
            "unmerged": list(self.unmerged),
            "rests_on": list(self.rests_on),
            "warnings": list(self.warnings),
            "engine": self.engine,
            "advice": self.advice,
        }

    def __bool__(self) -> bool:
        """True only for `holds`, so that `assert check(program)` cannot pass by accident."""
        return self.verdict == "holds"

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        """Show the result in a notebook as the terminal does."""
        printer.text(str(self))

    def __str__(self) -> str:
        extent = counted(self.states, "state"), counted(self.transitions, "transition")
        lines = [f"{self.verdict}: {', '.join(extent)}"]
        if self.engine == "symbolic":
            lines[0] += ", by the symbolic engine"
        lines += [f"{label.capitalize()}: {text}." for label, text in self.provisos]
        lines += [str(part) for part in (self.violation, *self.violations[1:], self.reason) if part]
        lines += [f"{name!r} can happen: {trace}" for name, trace in self.witnesses.items()]
        lines += [f"{name!r} has probability {p:.10g}" for name, p in self.probabilities.items()]
        if self.stopping:
            lines.append(self.stopping)
        if self.unmerged:
            names = ", ".join(self.unmerged)
            lines.append(f"States of {names} could not be captured, so they were never merged.")
        lines += [f"Warning: {warning}" for warning in self.warnings]
        if self.advice:
            lines.append(self.advice)
        if self.rests_on:
            lines += ["This rests on:", *[f"  - {ground}" for ground in self.rests_on]]
        return "\n".join(lines)
