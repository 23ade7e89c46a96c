"""What a condition is made of: the `Operand` protocol, a game's `Fact`, and how constants look."""

from __future__ import annotations

import json
import keyword
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

TRUTHS = {"true": True, "false": False}

_Summand = TypeVar("_Summand")


class Operand(Protocol):
    """What a condition adds up or compares. As text, it is spelled as a file holds it."""

    @property
    def size(self) -> int:
        """What it adds to the size of a rule."""

    @property
    def is_truth(self) -> bool:
        """Whether it is known to be nothing but true or false."""

    @property
    def needs_effects(self) -> bool:
        """Whether it is unknown where an event's effects fail."""

    def facts(self) -> Iterator[Any]:
        """Yield each `Fact` or `Reading` that it names."""

    def with_facts(self, change: Callable[[Any], Any]) -> Operand:
        """Return it with each of its `facts` exchanged for what a function makes of that."""

    def bracketed(self) -> str:
        """Return its text as a part of a sum or a formula."""

    def of(self, state: Any, action: Any, /) -> Any:
        """Return its value for a position and a move, or for a plant's `Situation` and an event."""


class NamedOperand(Operand, Protocol):
    """A `Fact` or a `Reading`: an operand that has a time, and is read aloud in words."""

    @property
    def is_after(self) -> bool:
        """Whether it is read after the move or the event."""

    @property
    def needs_quotes(self) -> bool:
        """Whether it is written with a time of its own, and so cannot share one."""

    def timed(self, is_after: bool) -> NamedOperand:
        """Return the same fact afterwards, or now."""

    def noun(self, says_when: bool) -> str:
        """Return its name in a sentence."""

    def compared_in_words(self, condition: Any, says_when: bool) -> str:
        """Read aloud a `Condition` on this operand alone."""


class Fact(NamedTuple):
    """A game's named value `now`, or `after` the move. The time `move` gives the move's name.

    >>> print(Fact("left"), Fact("left", "after"), Fact("pile 1"))
    left after(left) now("pile 1")
    """

    name: str
    time: str = "now"

    @property
    def size(self) -> int:
        return 1

    @property
    def is_truth(self) -> bool:
        return False

    @property
    def needs_effects(self) -> bool:
        return False

    def facts(self) -> Iterator[Fact]:
        yield self

    def with_facts(self, change: Callable[[Any], Any]) -> Any:
        return change(self)

    @property
    def is_after(self) -> bool:
        """Whether it is read after the move."""
        return self.time == "after"

    @property
    def needs_quotes(self) -> bool:
        """Whether its bare name would be read as something else."""
        return not is_word(self.name) or self.name == "move" or self.name.lower() in TRUTHS

    def timed(self, is_after: bool) -> Fact:
        """Return the same fact after the move, or before it."""
        return self._replace(time="after" if is_after else "now")

    def bracketed(self) -> str:
        return str(self)

    def of(self, position: Any, move: Any, /) -> Any:
        if self.time == "move":
            return move.name
        if self.time == "after":
            position = position.after(move)
        return position.fact(self.name, move)

    def noun(self, says_when: bool) -> str:
        if self.time == "move":
            return "the move"
        return f"{self.name} after the move" if self.time == "after" else self.name

    def compared_in_words(self, condition: Any, says_when: bool) -> str:
        return f"{self.noun(says_when)} {condition.predicate()}"

    def __str__(self) -> str:
        if self.time == "move":
            return "move"
        if self.needs_quotes:
            return f"{self.time}({literal(self.name)})"
        return self.name if self.time == "now" else f"{self.time}({self.name})"


MOVE = Fact("move", "move")


def is_number(value: object) -> bool:
    """Return whether a value is a finite number or a truth value."""
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def is_word(name: object) -> bool:
    """Return whether a name can be written without quotes."""
    if not isinstance(name, str):
        return False
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def literal(value: object) -> str:
    """Write a constant as a file holds it."""
    if isinstance(value, tuple):
        return tuple_text([literal(item) for item in value])
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    return repr(value).lower()


def tuple_text(items: list[str]) -> str:
    """Write `(a, b)` or `(a,)`."""
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def sum_text(
    terms: Iterable[tuple[int, _Summand]], spell: Callable[[_Summand], str], times: str = " * "
) -> str:
    """Write weighted terms as a sum, such as `a - 2 * b`."""
    parts = []
    for weight, term in terms:
        sign = "-" if weight < 0 else "+"
        factor = "" if abs(weight) == 1 else f"{abs(weight)}{times}"
        parts.append(f"{sign} {factor}{spell(term)}")
    return " ".join(parts).removeprefix("+ ")
