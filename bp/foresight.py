"""Blocking by the context, as it is and as an event would leave it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import NamedTuple

from bp.context import Context, Draft, Entity, EntityId, Store, overlaid_ids
from bp.errors import ContextError, ProgramError
from bp.events import Event, EventSet
from bp.parts import apply_effects, ask, holds_event, unknown_query
from bp.recipe import Recipe


class Scene(NamedTuple):
    """A program's context at a moment when an event is to be selected."""

    recipe: Recipe
    store: Store
    previews: dict[int, Context] | None = None
    """By the id of the event, while the store stays as it is."""

    def still(self) -> Scene:
        """Return a scene that runs an event's effects once, however many bids ask."""
        return Scene(self.recipe, self.store, {})

    def blocks(self, block: tuple[Event, ...] | EventSet, event: Event, source: str) -> bool:
        """Return whether a bid's `block` holds the event, and name `source` if it fails."""
        token = _scene.set(self)
        try:
            return holds_event(block, event, source)
        finally:
            _scene.reset(token)

    def after(self, event: Event) -> Context:
        """Return the context as the event's effects would leave it. They run on the first read."""
        previews = {} if self.previews is None else self.previews
        if id(event) not in previews:
            previews[id(event)] = Context(_Preview(self, event))
        return previews[id(event)]


_scene: ContextVar[Scene | None] = ContextVar("scene", default=None)


class _Preview:
    """Not a `Draft`, which could be written to."""

    def __init__(self, scene: Scene, event: Event) -> None:
        self._recipe, self._base = scene.recipe, scene.store
        self._event = event
        self._draft: Draft | None = None

    def read(self, id: EntityId) -> Entity | None:
        return self._changed().read(id)

    def ids(self) -> Iterable[EntityId]:
        return overlaid_ids(self._base.ids(), self._changed().changes)

    def matches(self, query: str) -> Iterable[EntityId]:
        if query not in self._recipe.queries:
            raise unknown_query(query, self._recipe.queries)
        question = self._recipe.queries[query]
        try:
            return [id for id in self.ids() if ask(question, self.read(id), self)[0]]
        except ProgramError:
            return self._base.matches(query)

    def _changed(self) -> Draft:
        if self._draft is None:
            self._draft = Draft(self._base)
            try:
                self._draft.changes = apply_effects(self._recipe.effects, self._base, self._event)
            except ProgramError:
                # The event may never be selected. If it is, the failure comes then.
                return self._draft
        return self._draft


class _InContext(EventSet):
    __slots__ = ("predicate",)

    def __init__(self, predicate: Callable[[Event, Context, Context], object]) -> None:
        self.predicate = predicate

    def __contains__(self, event: Event) -> bool:
        scene = _scene.get()
        if scene is None:
            raise ContextError("in_context() can only be blocked, and is asked by the runtime")
        return bool(self.predicate(event, Context(scene.store), scene.after(event)))

    def __repr__(self) -> str:
        return f"in_context({getattr(self.predicate, '__name__', '...')})"


def in_context(predicate: Callable[[Event, Context, Context], object]) -> EventSet:
    """Return the events for which `predicate(event, now, after)` is true. It can only be blocked.

    `after` is the context as the event's effects would leave it; effects that fail change nothing.
    The predicate is asked anew at each selection, so its b-thread need not wake.
    """
    if not callable(predicate):
        raise TypeError(
            "in_context() takes a function; write: in_context(lambda event, now, after: ...)"
        )
    return _InContext(predicate)
