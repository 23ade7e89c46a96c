"""The parts of a program that work on the context, and how each is called."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from types import CoroutineType, GeneratorType
from typing import Any, NamedTuple

from bp.context import CURRENT, Context, Draft, Entity, EntityId, EntityStore, active_store
from bp.errors import BrokenInvariant, ContextError, ProgramError, blame
from bp.events import Event, EventSet
from bp.locations import defined_at
from bp.statements import Start

_NOT_RUN = (GeneratorType, CoroutineType)


class Query(NamedTuple):
    """A named selection of entities."""

    name: str
    predicate: Callable[[Entity], object] | None
    kind: str | None


class Binding(NamedTuple):
    """A b-thread that has one live copy for each entity in a query."""

    query: str
    thread: Start

    def copy_name(self, id: EntityId) -> str:
        """Return the name of the live copy for one entity."""
        return f"{self.thread.name}[{id!r}]"

    def copy_for(self, entity: Entity) -> Start:
        """Return the live copy for one entity."""
        copy = self.thread.named(self.copy_name(entity.id))
        return Start(copy.function, (entity, *copy.arguments), copy.name, copy.stable_name)


class Effect(NamedTuple):
    """A change to the context that follows certain events."""

    name: str
    events: EventSet
    function: Callable[[Context, Event], object]


class FirstChoice(NamedTuple):
    """Ways for the context to begin. An option maps ids of entities to some of their attributes."""

    name: str
    options: tuple[Mapping[EntityId, Mapping[str, Any]], ...]


class Property(NamedTuple):
    """A named claim about the context, or about a set of events."""

    name: str
    test: Callable[[Context], object] | EventSet


class LeadsTo(NamedTuple):
    """The claim that each trigger is followed by a goal. Both bear the claim's name."""

    trigger: Property
    goal: Property

    @property
    def name(self) -> str:
        """The name that the claim was given."""
        return self.goal.name


def call_with(
    store: EntityStore | None, source: str, function: Callable[..., Any], *values: Any
) -> Any:
    """Call the user's function with `store` as the context, and name `source` if it fails."""
    token = active_store.set(store)
    try:
        return function(*values)
    except BaseException as error:
        raise blame(source, error) from error
    finally:
        active_store.reset(token)


def holds_event(events: tuple[Event, ...] | EventSet, event: Event, source: str) -> bool:
    """Return whether `event` is in `events`, and name `source` if a predicate fails."""
    try:
        return event in events
    except BaseException as error:
        raise blame(source, error) from error


def apply_effects(
    effects: Iterable[Effect], store: EntityStore, event: Event
) -> dict[EntityId, Entity | None]:
    """Return what the event's effects change, without touching `store`. `None` is a removal."""
    draft = Draft(store)
    for name, events, function in effects:
        if holds_event(events, event, name):
            result = call_with(draft, name, function, CURRENT, event)
            if type(result) in _NOT_RUN:
                raise _not_run(name, result)
    return draft.changes


def check_invariants(invariants: Iterable[Property], store: EntityStore) -> None:
    """Raise for the first invariant that is false."""
    for invariant in invariants:
        assert callable(invariant.test)
        if not is_true(store, f"invariant {invariant.name!r}", invariant.test):
            raise BrokenInvariant.of(invariant.name)


def is_true(store: EntityStore, source: str, test: Callable[[Context], object]) -> bool:
    """Return whether a claim about the context is true."""
    result = call_with(store, source, test, CURRENT)
    if type(result) is bool:
        return result
    if type(result) in _NOT_RUN:  # It would count as true, whatever it says.
        raise _not_run(source, result)
    return bool(call_with(store, source, bool, result))


def _not_run(source: str, result: Any) -> ProgramError:
    origin = defined_at(result)
    result.close()  # A coroutine warns if it is dropped unclosed.
    return ProgramError(
        source,
        f"returned a {type(result).__name__}, which nothing runs; write a plain function, "
        "without yield or async, and put all(...) or any(...) around a generator expression",
        origin,
    )


class _QueryReads:
    """A store that notes what a query reads, so that only a change there asks it again."""

    def __init__(self, base: EntityStore) -> None:
        self.base = base
        self.seen: list[EntityId | None] = []

    def read(self, id: EntityId) -> Entity | None:
        self.seen.append(id)
        return self.base.read(id)

    def ids(self) -> Iterable[EntityId]:
        self.seen.append(None)
        return self.base.ids()

    def matches(self, query: str) -> Iterable[EntityId]:
        raise ContextError("a query may read entities, but not other queries")


def ask(
    query: Query, entity: Entity | None, store: EntityStore
) -> tuple[bool, list[EntityId | None]]:
    """Return whether `entity` matches, and the other ids that were read (`None`: the id list)."""
    if entity is None or (query.kind is not None and entity.kind != query.kind):
        return False, []
    if query.predicate is None:
        return True, []
    reads = _QueryReads(store)
    token = active_store.set(reads)
    try:
        return bool(query.predicate(entity)), reads.seen
    except BaseException as error:
        raise blame(f"query {query.name!r}", error) from error
    finally:
        active_store.reset(token)


def unknown_query(name: str, known: Iterable[str]) -> ContextError:
    """Return the error for a query that was never defined."""
    return ContextError(f"there is no query {name!r}; known: {', '.join(known) or 'none'}")
