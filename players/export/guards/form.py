"""The one form that all three languages are written from.

Its expressions are *plain*: a symbol is only compared with a variable or assigned to one, `IF`
never gives a truth value, and no divisor can be 0, even in a branch that is not taken.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bpfiles.models.expressions import Expression, Value, Variable, variables_in


class Signal(NamedTuple):
    """A value that the guards read: an input from the plant, or the controller's own memory."""

    variable: Variable
    label: str
    """What the user calls it."""
    values: Sequence[Value]
    """Truth values, symbols, or a range of whole numbers."""
    start: Value | None = None
    """A memory's first value."""

    @property
    def kind(self) -> type[Value]:
        """`bool`, `int` or `str`."""
        return type(self.values[0])


class GuardClause(NamedTuple):
    """One condition that an event needs: a requirement, or that a rule does not block it."""

    condition: Expression
    sentence: str
    origin: str


class GuardedUpdate(NamedTuple):
    """What an event does to some memory where a condition holds. All is read from before it."""

    condition: Expression
    assignments: tuple[tuple[Variable, Expression], ...]


class Reaction(NamedTuple):
    """How one requirement automaton, or one memory of the rules, follows an event."""

    branches: tuple[GuardedUpdate, ...]
    """The first that holds is taken. If none does, the event should not have happened."""
    origin: str

    def expressions(self) -> list[Expression]:
        """Return all that it works out."""
        values = [value for branch in self.branches for _, value in branch.assignments]
        return [*[branch.condition for branch in self.branches], *values]


@dataclass(frozen=True)
class Guards:
    """A controller with its plant's requirements. No guard includes the plant's own enabling."""

    events: Mapping[str, bool]
    """For each event, whether it is controllable."""
    spellings: Mapping[str, str]
    """For each event, how a trace shows it. Identifiers are made from the keys."""
    inputs: tuple[Signal, ...]
    memory: tuple[Signal, ...]
    clauses: Mapping[str, tuple[GuardClause, ...]]
    """For each controllable event, what must all hold."""
    reactions: Mapping[str, tuple[Reaction, ...]]
    """For each event that the memory follows."""
    bits: int
    """32 or 64: signed integers of this width hold every number, and every step towards one."""

    @property
    def signals(self) -> dict[Variable, Signal]:
        """The inputs and the memory."""
        return {signal.variable: signal for signal in (*self.inputs, *self.memory)}

    @property
    def read_from_before(self) -> list[Signal]:
        """What the reactions read."""
        reactions = [reaction for some in self.reactions.values() for reaction in some]
        read = set(variables_in(*[part for one in reactions for part in one.expressions()]))
        return [signal for variable, signal in self.signals.items() if variable in read]
