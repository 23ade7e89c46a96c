"""The one door through which the checker runs a program's code, and numbers its values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from bp.program import Recipe
from bp.threads import source_name
from verification.checker.anatomy import Opaque
from verification.checker.audit import audited
from verification.checker.fingerprint import fingerprint
from verification.checker.watch import Refusal, Watch

_Value = TypeVar("_Value")


class Sandbox:
    """Runs the program's code, and refuses it if it touches anything that it should not."""

    def __init__(self, recipe: Recipe, audit: bool) -> None:
        self.audit = audit
        self._watch = Watch(_roots(recipe))
        self.shared = self._watch.shared

    def run(self, source: str, action: Callable[[], _Value]) -> _Value:
        """Return `action()`. A refusal goes ahead of any error, which it may have caused."""
        if not self.audit:
            return action()
        try:
            return audited(source, action)
        finally:
            self._watch.verify(source)


class Numbering(Generic[_Value]):
    """Gives immutable values small numbers, telling apart even those that compare equal."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.values: list[_Value] = []
        self._sandbox = sandbox
        self._numbers: dict[tuple[Any, ...], int] = {}

    def number(self, value: _Value, source: str) -> int:
        """Return the value's number. `source` is blamed if the value can change."""
        try:
            key, private = fingerprint(value, self._sandbox.shared)
            culprit = private and f"a {type(next(iter(private.values()))).__name__}"
        except Opaque as opaque:
            culprit = str(opaque)
        if culprit:
            raise Refusal(
                f"{source} shares {culprit} through {value!r}, and it could change; "
                "use numbers, text, lists, mappings or a frozen dataclass"
            )
        number = self._numbers.setdefault(key, len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number


def _roots(recipe: Recipe) -> Iterator[tuple[str, Any]]:
    for thread in (*recipe.threads, *(binding.thread for binding in recipe.bindings)):
        yield source_name(thread.name), (thread.function, thread.arguments)
    for effect in recipe.effects:
        yield effect.name, (effect.function, effect.events)
    for query in recipe.queries.values():
        yield f"query {query.name!r}", query.predicate
    for claim in (*recipe.invariants, *recipe.goals):
        yield f"property {claim.name!r}", claim.test
    yield "the context", tuple(recipe.entities.values())
    yield "end_on", recipe.endings
