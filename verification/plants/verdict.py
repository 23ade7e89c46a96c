"""What the checker found out about a controller."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from bp import Event, Trace
from bp.trace import Choice
from bpfiles.display import Displayable
from verification.checker.violations import Violation


class Prevention(NamedTuple):
    """What a rule prevents, shown at the nearest state in which it blocks a harmful event."""

    kind: str
    """The kind of `Violation` that could follow."""
    message: str
    """It names the requirement, the failure or the goal."""
    trace: tuple[str, ...]
    """A shortest trace of the closed loop to that state."""
    event: str
    sequel: tuple[str, ...]
    """What could then follow `event`, up to the violation, and cannot be blocked."""


class RuleUse(NamedTuple):
    """What one of a controller's b-threads blocks in the closed loop."""

    name: str
    blocks: int
    """The pairs of a state and an event that the plant offers there."""
    alone: int
    """Those that no other of its b-threads blocks."""
    needless: int
    """Those that the best controller allows."""
    trace: tuple[str, ...]
    event: str | None
    """With `trace`, the nearest case in which it blocks anything."""
    prevents: Prevention | None = None
    """`None` if it blocks nothing harmful."""
    choices: tuple[tuple[int, str, int], ...] = ()
    """The step, b-thread and option of each choice along the `example`."""

    @property
    def example(self) -> tuple[str, ...]:
        """The trace that shows it blocking: to a harmful event, if it blocks any."""
        return self.prevents.trace if self.prevents else self.trace

    def to_json(self) -> dict[str, Any]:
        """Return it as plain data."""
        data = self._asdict() | {
            "trace": list(self.trace),
            "choices": list(map(list, self.choices)),
        }
        if found := self.prevents:
            traces = {"trace": list(found.trace), "sequel": list(found.sequel)}
            data["prevents"] = found._asdict() | traces
        return data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> RuleUse:
        """Undo `to_json`."""
        data = data | {"trace": tuple(data["trace"])}
        data["choices"] = tuple(map(tuple, data.get("choices", ())))
        if found := data.get("prevents"):
            traces: dict[str, Any] = {key: tuple(found[key]) for key in ("trace", "sequel")}
            data["prevents"] = Prevention(**found | traces)
        return cls(**data)


def options_in(trace: Trace) -> tuple[tuple[int, str, int], ...]:
    """Return a trace's choices as a `RuleUse` holds them."""
    return tuple((choice.step, choice.thread, choice.option) for choice in trace.choices)


@dataclass(frozen=True)
class ControllerVerdict(Displayable):
    """Whether a controller is safe, nonblocking and maximal on its plant, with the evidence.

    Each of the three is `None` where `reason` left it open.
    """

    controller: str
    plant: str
    safe: bool | None = None
    nonblocking: bool | None = None
    maximal: bool | None = None
    states: int | None = None
    """Of the plant's own states, how many the closed loop reaches."""
    transitions: int | None = None
    best_states: int | None = None
    """0 if no controller exists."""
    best_transitions: int | None = None
    best_decisions: int | None = None
    """The entries of the best controller's table: pairs of a state and a controllable event."""
    given_up: float | None = None
    """The share of the best closed loop's transitions that this one never takes."""
    size: int | None = None
    """`None` for b-threads written in Python."""
    counterexample: Violation | None = None
    """A shortest trace to a failure, or else to a dead end, or else the `needless_block`."""
    needless_block: Violation | None = None
    """A shortest trace to a state in which it blocks what the best controller allows."""
    rules: tuple[RuleUse, ...] = ()
    reason: str | None = None
    rests_on: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    fingerprint: str | None = None
    """Of the plant's behaviour."""
    left_out: tuple[str, ...] = ()
    """The plant's hot bids and `sometimes` goals, in words. The verdict says nothing of them."""
    spellings: dict[str, str] = field(default_factory=dict, hash=False)
    """The plant's text for events that rules reduce, as `paint(Color.RED)` for `paint('RED')`."""

    @property
    def is_correct(self) -> bool:
        """Whether it is proven safe and nonblocking."""
        return bool(self.safe and self.nonblocking)

    @property
    def optimal(self) -> bool:
        """Whether it is proven safe, nonblocking and maximal."""
        return bool(self.maximal)

    @property
    def summary(self) -> str:
        """The verdict in a few words."""
        if self.maximal:
            return "proven safe, nonblocking and maximal"
        if self.safe is False:
            return "unsafe"
        if self.nonblocking is False:
            return "blocking"
        if not self.is_correct:
            return "no verdict"
        if self.maximal is None:
            return "safe and nonblocking, but not known to be maximal"
        return "safe and nonblocking, but not maximal"

    @property
    def violations(self) -> list[Violation]:
        """The counterexample, and the needless block if that is another."""
        failure = None if self.counterexample == self.needless_block else self.counterexample
        return [violation for violation in (failure, self.needless_block) if violation]

    def concluded(self, fault: Violation | None, keeps_to_best: bool) -> ControllerVerdict:
        """Decide `maximal`, from a closed loop that has been compared with the best one.

        Without a fault the two must be the same. If they are not, that is no proof either way.
        """
        if fault:
            return replace(self, maximal=False, counterexample=fault, reason=None)
        if keeps_to_best and self.given_up == 0:
            return replace(self, maximal=True, reason=None)
        return replace(self, reason="the closed loop and the best controller disagree")

    def __bool__(self) -> bool:
        """True only with a proof, so that `assert verify(...)` cannot pass by accident."""
        return self.is_correct

    def to_json(self) -> dict[str, Any]:
        """Return the verdict as plain data."""
        data = {one.name: getattr(self, one.name) for one in fields(self)}
        return data | {
            "counterexample": self.counterexample and self.counterexample.to_json(),
            "needless_block": self.needless_block and self.needless_block.to_json(),
            "rules": [use.to_json() for use in self.rules],
            "rests_on": list(self.rests_on),
            "warnings": list(self.warnings),
            "left_out": list(self.left_out),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> ControllerVerdict:
        """Undo `to_json`. The events of a trace are then only text, and cannot be replayed."""
        data = data | {key: _violation(data[key]) for key in ("counterexample", "needless_block")}
        data |= {key: tuple(data[key]) for key in ("rests_on", "warnings")}
        data["left_out"] = tuple(data.get("left_out", ()))
        data["rules"] = tuple(map(RuleUse.from_json, data["rules"]))
        return cls(**data)


class _ShownEvent(Event):
    def __str__(self) -> str:
        return self.name


class _Shown(str):
    def __repr__(self) -> str:
        return str(self)


def _violation(data: dict[str, Any] | None) -> Violation | None:
    if data is None:
        return None
    choices = [Choice(**choice | {"value": _Shown(choice["value"])}) for choice in data["choices"]]
    trace = Trace(list(map(_ShownEvent, data["trace"])), choices)
    return Violation(data["kind"], data["message"], data["source"], trace)
