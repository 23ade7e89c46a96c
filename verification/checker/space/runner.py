"""One real generator, driven by the checker."""

from __future__ import annotations

import contextlib
import itertools
from types import CellType, FunctionType
from typing import Any

from bp import Behaviour, ProgramError
from bp.context import EntityStore, active_store
from bp.errors import blame
from bp.statements import Choose, Start, Sync
from bp.threads import abandon, bad_yield, clean_up, instantiate, source_name
from verification.checker.identity import frames
from verification.checker.identity.copying import Copier, Uncopyable
from verification.checker.identity.fingerprint import (
    Aliases,
    Fingerprint,
    Surroundings,
    fingerprint,
)
from verification.checker.identity.kinds import HiddenCall, Opaque, takes_attributes
from verification.checker.identity.pauses import Pause, pauses_in
from verification.checker.refusal import Refusal, asks_outside

Input = tuple[str, Any]
"""What moves a b-thread on: `("event", event)`, `("option", index)`, `GO` or `CLOSE`."""

GO: Input = ("go", None)
CLOSE: Input = ("close", None)

_SAMPLES: tuple[Any, ...] = ([], (), {}, set(), frozenset(), range(0))
_DROPPED_QUIETLY = frozenset(
    {CellType, FunctionType, *map(type, _SAMPLES), *(type(iter(sample)) for sample in _SAMPLES)}
)


class Runner:
    """A b-thread's generator, and the statement at which it waits: `None` once it has ended."""

    __slots__ = (
        "_around",
        "_found",
        "_frame",
        "_generator",
        "_lent",
        "_lent_objects",
        "_thread",
        "statement",
    )

    def __init__(self, thread: Start, around: Surroundings) -> None:
        self.statement: Any = None
        self._thread = thread
        self._around = around
        self._generator: Behaviour | None = None
        # Mutable objects that passed between this b-thread and another through start().
        self._lent: list[tuple[Any, tuple[Any, ...]]] = []
        self._lent_objects: dict[int, Any] = {}
        self._found: Fingerprint | None = None
        """That of the present state, for as long as copying may work."""
        self._frame: frames.Frame | None = None

    @property
    def generator(self) -> Behaviour | None:
        """The b-thread's generator, once it has begun."""
        return self._generator

    def feed(self, given: Input, store: EntityStore) -> None:
        """Run to the next `yield`. Raises `ProgramError` if the b-thread fails."""
        token, self._found, self._frame = active_store.set(store), None, None
        try:
            self._feed(*given)
        finally:
            active_store.reset(token)
            if self._lent:
                self._check_lent()
        if type(self.statement) is Start:
            self._lend(self.statement)

    def state(self, aliases: Aliases = Aliases.MUTABLE) -> tuple[Any, ...] | None:
        """Return all that decides the b-thread's future, or `None` if that cannot be captured."""
        try:
            root = (self._generator, self.statement)
            found = fingerprint(root, self._around, self._lent_objects, aliases)
            self._found = None if aliases else found
            return found.key
        except HiddenCall as call:
            source = source_name(self._thread.name)
            raise asks_outside(source, f"can call {call.function_name}()") from None
        except Opaque:
            return None

    def future(self) -> tuple[Any, ...] | None:
        """Return the part of a captured `state` that decides what an event does to the generator.

        That leaves out the bid, unless the bid alone keeps something alive that has a clean-up.
        """
        if self._found is None:
            return None
        found = fingerprint(self._generator, self._around, self._lent_objects)
        held = {*found.private, *map(id, found.frozen)}
        only_in_the_bid = [
            value
            for value in (*self._found.private.values(), *self._found.frozen)
            if id(value) not in held
        ]
        return None if any(map(_has_clean_up, only_in_the_bid)) else found.key

    def copy(self) -> Runner | None:
        """Return a runner in the same state, if `state` has captured it and it can be copied."""
        found = self._found
        if found is None or not frames.can_copy():
            return None
        twin = Runner(self._thread, self._around)
        twin._lent, twin._lent_objects = self._lent.copy(), self._lent_objects.copy()
        own = found.private
        if self._lent or found.frozen:
            own = {key: value for key, value in own.items() if key not in self._lent_objects}
            own |= {id(value): value for value in found.frozen if takes_attributes(value)}
        if len(own) == 1 and (frame := self._frame or frames.read(self._generator)):
            self._frame, twin.statement = frame, self.statement
            twin._generator = frames.blank(frame.function)
            frames.fill(twin._generator, frame, frame.values)
            return twin
        copier = Copier(found, own, self._around.shared)
        with contextlib.suppress(Uncopyable, Opaque, RecursionError):
            twin._generator, twin.statement = copier(self._generator), copier(self.statement)
            if copier.is_certain or (
                twin.state() == found.key and twin._found and not own.keys() & twin._found.private
            ):
                return twin
        copier.undo()
        self._found = None
        return None

    def ignores_input(self) -> bool:
        """Return whether the next step is the same whichever event resumes the b-thread."""
        return bool((pause := self._pause()) and pause.ignores_input)

    def ends_quietly(self) -> bool:
        """Return whether closing the generator, as `state` has captured it, would run no code."""
        if not (self._found and (pause := self._pause())) or pause.is_guarded:
            return False
        if len(self._found.private) == 1 and not self._found.frozen:  # The generator alone.
            return True
        own = [type(one) for one in self._found.private.values() if one is not self._generator]
        return _DROPPED_QUIETLY.issuperset(own) and not any(map(_has_clean_up, self._found.frozen))

    def outline(self) -> tuple[Any, ...]:
        """Return the parts of the bid that can be compared where `state` is `None`."""
        bid = self.statement
        return (bid.request, bid.priority, bid.hot) if type(bid) is Sync else (type(bid),)

    def discard(self, store: EntityStore | None) -> None:
        """End the generator now, rather than whenever the garbage collector gets to it."""
        if self._generator is not None:
            token = active_store.set(store)
            abandon(self._generator)
            active_store.reset(token)

    def _pause(self) -> Pause | None:
        generator: Any = self._generator
        if generator.gi_yieldfrom is not None:
            return None
        return pauses_in(generator.gi_code).get(generator.gi_frame.f_lasti)

    def _feed(self, kind: str, value: Any) -> None:
        name = self._thread.name
        if self._generator is None:
            self._lend(self._thread)
            self._generator = instantiate(self._thread)
        if kind == "close":
            self.statement = None
            clean_up(name, self._generator)
            return
        try:
            self.statement = self._generator.send(
                self.statement.options[value] if kind == "option" else value
            )
        except StopIteration:
            self.statement = None
            return
        except ProgramError:
            raise
        except BaseException as error:
            raise blame(source_name(name), error) from error
        if type(self.statement) not in (Sync, Choose, Start):
            raise bad_yield(name, self._generator, self.statement)

    def _lend(self, thread: Start) -> None:
        call = (thread.function, thread.arguments)
        try:
            key, private, _ = fingerprint(call, self._around)
        except Opaque as opaque:
            raise Refusal(
                f"{source_name(self._thread.name)} passes {opaque} through start(), "
                "and the checker cannot see into it"
            ) from None
        if private:
            self._lent.append((call, key))
            self._lent_objects.update(private)

    def _check_lent(self) -> None:
        for call, key in self._lent:
            try:
                if fingerprint(call, self._around).key == key:
                    continue
            except Opaque:
                pass
            raise Refusal(
                f"{source_name(self._thread.name)} changes an argument or closure variable that it "
                "shares with another b-thread through start(); keep shared state in the context"
            )


def _has_clean_up(value: Any) -> bool:
    """Whether letting go of this object may run code. Its parts are not looked at."""
    return hasattr(type(value), "__del__")


_unique = itertools.count()


def never_equal() -> tuple[Any, ...]:
    """Return a stand-in for a state that cannot be captured, and so must never be merged."""
    return ("uncaptured", next(_unique))
