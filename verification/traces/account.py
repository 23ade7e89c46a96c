"""What a replay saw, as data and as text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from bp import Event, Trace
from bp.lowlevel import Choice
from verification.checker.results import Violation


class Offer(NamedTuple):
    """A requested event, and who stood for and against it."""

    event: Event
    requested_by: tuple[str, ...]
    blocked_by: tuple[str, ...]
    outranked: bool

    def to_json(self) -> dict[str, Any]:
        """Return the offer as plain data."""
        return {**self._asdict(), "event": str(self.event)}

    def __str__(self) -> str:
        fate = "outranked" if self.outranked else "also possible"
        if self.blocked_by:
            fate = f"blocked by {', '.join(self.blocked_by)}"
        return f"{self.event}, requested by {', '.join(self.requested_by)}: {fate}"


class ReplayedStep(NamedTuple):
    """A selected event, the `others` that were requested then, and the choices that followed."""

    event: Event
    requested_by: tuple[str, ...]
    external: bool
    others: tuple[Offer, ...]
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Replay:
    """A trace, repeated. `violation` is what it ends in now, and `recorded` what it once did."""

    trace: Trace
    """With the program's own events and options, so that `Program.replay` takes it."""
    steps: tuple[ReplayedStep, ...]
    waiting: tuple[Offer, ...]
    """What is requested after the last step."""
    violation: Violation | None = None
    recorded: Violation | None = None
    note: str | None = None

    def to_json(self) -> dict[str, Any]:
        """Return the replay as plain data."""
        steps = [
            {
                **step._asdict(),
                "event": str(step.event),
                "others": [offer.to_json() for offer in step.others],
                "choices": list(map(_choice_json, step.choices)),
            }
            for step in self.steps
        ]
        return {
            "outcome": self.trace.outcome,
            "choices": [_choice_json(choice) for choice in self.trace.choices if not choice.step],
            "steps": steps,
            "waiting": [offer.to_json() for offer in self.waiting],
            "violation": self.violation and self.violation.to_json(),
            "recorded": self.recorded and self.recorded.kind,
            "note": self.note,
        }

    def __str__(self) -> str:
        lines = [_chosen(choice) for choice in self.trace.choices if not choice.step]
        for index, step in enumerate(self.steps):
            if self.violation and index == self.violation.cycle_start:
                lines.append("then, for ever:")
            origin = f"requested by {', '.join(step.requested_by)}"
            lines.append(f"{index + 1:>3}. {step.event}, {'posted' if step.external else origin}")
            lines += [f"       {offer}" for offer in step.others]
            lines += map(_chosen, step.choices)
        lines.append(f"outcome: {self.trace.outcome}")
        if self.violation:
            lines.append(f"{self.violation.kind}: {self.violation.message}")
        return "\n".join([*lines, self.note] if self.note else lines)


def _chosen(choice: Choice) -> str:
    return f"       {choice}"


def _choice_json(choice: Choice) -> dict[str, Any]:
    return {"thread": choice.thread, "option": choice.option, "value": choice.value_text}
