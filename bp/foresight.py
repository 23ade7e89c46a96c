"""Blocking by the context, as it is and as an event would leave it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import NamedTuple

from bp.context import Context, Draft, Entity, EntityId, EntityStore, overlaid_ids
from bp.errors import ContextError, ProgramError
from bp.events import Event, EventSet, PredicateSet
from bp.parts import apply_effects, ask, holds_event, unknown_query
from bp.recipe import Recipe


class Scene(NamedTuple):
    """A program's context at a moment when an event is to be selected."""

    recipe: Recipe
    store: EntityStore
    previews: dict[int, _Preview] | None = None
    """By the id of the event, while the store stays as it is."""

    def still(self) -> Scene:
        """Return a scene that runs an event's effects once, however many bids ask."""
        return Scene(self.recipe, self.store, {})

    def blocks(self, block: tuple[Event, ...] | EventSet, event: Event, source: str) -> bool:
        """Return whether a bid's `block` holds the event, and name `source` if it fails.

        A predicate that looks past a failed effect has no answer. The event is then blocked only if
        it is under every answer, so that neither `~` nor `|` can turn the failure into a block.
        """
        if isinstance(block, tuple) or not block.has_predicate:
            return holds_event(block, event, source)
        guesses: list[bool] = []
        while _Inquiry(self, guesses).holds(block, event, source):
            # Depth first through the combinations: each guess is true, and then false.
            while guesses and not guesses[-1]:
                guesses.pop()
            if not guesses:
                return True
            guesses[-1] = False
        return False

    def looks_past_failure(
        self, block: tuple[Event, ...] | EventSet, event: Event, source: str
    ) -> bool:
        """Return whether a bid's `block` reads what the event would leave, though that fails."""
        guesses: list[bool] = []
        _Inquiry(self, guesses).holds(block, event, source)
        return bool(guesses)

    def after(self, event: Event) -> Context:
        """Return the context as the event's effects would leave it, or as it is if they fail."""
        return Context(self.preview(event))

    def preview(self, event: Event) -> _Preview:
        """Return the store behind `after`. The effects run on its first read."""
        previews = {} if self.previews is None else self.previews
        if id(event) not in previews:
            previews[id(event)] = _Preview(self, event)
        return previews[id(event)]


class _Inquiry:
    """One evaluation of a block, with a guess for each predicate in it that has no answer."""

    def __init__(self, scene: Scene, guesses: list[bool]) -> None:
        self.scene = scene
        self._guesses, self._used = guesses, 0

    def holds(self, block: tuple[Event, ...] | EventSet, event: Event, source: str) -> bool:
        token = _inquiry.set(self)
        try:
            return holds_event(block, event, source)
        finally:
            _inquiry.reset(token)

    def guess(self) -> bool:
        if self._used == len(self._guesses):
            self._guesses.append(True)
        self._used += 1
        return self._guesses[self._used - 1]


_inquiry: ContextVar[_Inquiry | None] = ContextVar("inquiry", default=None)


class _Preview:
    """The context as an event would leave it. Unlike a `Draft`, it cannot be written to."""

    def __init__(self, scene: Scene, event: Event) -> None:
        self._recipe, self._base = scene.recipe, scene.store
        self._event = event
        self._draft: Draft | None = None
        self._has_failed = False
        self.blind_reads = 0
        """How many reads were answered from the present, since an effect or a query failed."""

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
            self.blind_reads += 1
            return self._base.matches(query)

    def _changed(self) -> Draft:
        if self._draft is None:
            self._draft = Draft(self._base)
            try:
                self._draft.changes = apply_effects(self._recipe.effects, self._base, self._event)
            except ProgramError:
                # The event may never be selected. If it is, the failure comes then.
                self._has_failed = True
        if self._has_failed:
            self.blind_reads += 1
        return self._draft


class _InContext(PredicateSet):
    __slots__ = ()

    def __contains__(self, event: Event) -> bool:
        inquiry = _inquiry.get()
        if inquiry is None:
            raise ContextError("in_context() can only be blocked, and is asked by the runtime")
        preview = inquiry.scene.preview(event)
        blind_reads = preview.blind_reads
        answer = bool(self.predicate(event, Context(inquiry.scene.store), Context(preview)))
        return answer if preview.blind_reads == blind_reads else inquiry.guess()

    def __repr__(self) -> str:
        return f"in_context({getattr(self.predicate, '__name__', '...')})"

    def _as_proviso(self) -> str:
        return "if a condition on the context holds"


def in_context(predicate: Callable[[Event, Context, Context], object]) -> EventSet:
    """Return the events for which `predicate(event, now, after)` is true. It can only be blocked.

    `after` is the context as the event's effects would leave it. Where they fail, nobody knows
    what a real machine would do, so a predicate that reads `after` there cannot block the event.
    The predicate is asked anew at each selection, so its b-thread need not wake.
    """
    if not callable(predicate):
        raise TypeError(
            "in_context() takes a function; write: in_context(lambda event, now, after: ...)"
        )
    return _InContext(predicate)
