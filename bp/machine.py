"""What happens to the b-threads and the context once an event is selected."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from bp.agenda import Agenda
from bp.context import active_store, id_order
from bp.errors import ProgramError, blame
from bp.events import Event
from bp.foresight import Scene
from bp.listeners import Listener
from bp.parts import Binding, apply_effects, check_invariants, holds_event
from bp.recipe import Recipe
from bp.statements import Choose, Start, Sync, choose
from bp.store import LiveStore, Match
from bp.threads import (
    IDLE,
    BThread,
    abandon,
    bad_yield,
    clean_up,
    free_name,
    source_name,
)


class Machine:
    """The running b-threads of one run. It never selects: it is told each event."""

    def __init__(
        self, recipe: Recipe, pick: Callable[[str, Choose], Any], listeners: Sequence[Listener]
    ) -> None:
        self.store = LiveStore(recipe.queries)
        self.agenda = Agenda(Scene(recipe, self.store), len(recipe.threads))
        self.threads: dict[str, BThread] = {}
        self.ended = False
        self.has_finished_thread = False
        """Whether a b-thread has ended, in whatever way, after it had made a bid."""
        self.recipe = recipe
        self._pick = pick
        self._listeners = listeners
        self._bindings: dict[str, list[Binding]] = {}
        for binding in recipe.bindings:
            self._bindings.setdefault(binding.query, []).append(binding)
        self._started = 0
        self._children: list[tuple[BThread, Start]] = []
        self._just_ended: list[str] = []

    def begin(self) -> None:
        """Run every b-thread, and the live copies of the first entities, to its first bid."""
        options = [self._pick(name, choose(options)) for name, options in self.recipe.first_choices]
        _, entered = self.store.apply(self.recipe.first_entities(options))
        check_invariants(self.recipe.invariants, self.store)
        token = active_store.set(self.store)
        try:
            for thread in self.recipe.threads:
                self._start(thread)
            self._start_copies(entered)
            self._start_children()
        finally:
            active_store.reset(token)

    def fire(self, event: Event) -> None:
        """Run the effects, end and resume b-threads, and start the new live copies."""
        recipe = self.recipe
        ending, resumed = self.agenda.concerned(event)
        entered: Sequence[Match] = ()
        if recipe.effects and (changes := apply_effects(recipe.effects, self.store, event)):
            left, entered = self.store.apply(changes)
            check_invariants(recipe.invariants, self.store)
            if left:
                gone = dict.fromkeys([*ending, *self._copies(left)])
                ending = list(gone)
                resumed = [thread for thread in resumed if thread not in gone]
        if recipe.endings is not None and holds_event(recipe.endings, event, "end_on"):
            self.ended = True
        if self._just_ended:
            self._just_ended.clear()
        token = active_store.set(self.store)
        try:
            for thread in ending:
                self._end(thread)
            for thread in resumed:
                self._advance(thread, event)
            if entered:
                self._start_copies(entered)
            if self._children:
                self._start_children()
        finally:
            active_store.reset(token)

    def blockers(self, event: Event) -> tuple[str, ...]:
        """Return who blocks the event. A predicate that fails does not; selecting reports that."""
        found = []
        for name, thread in self.threads.items():
            with contextlib.suppress(ProgramError):
                if self.agenda.blocks(thread, event):
                    found.append(name)
        return tuple(found)

    def stable_name(self, chooser: str) -> str:
        """Return the name under which a trace of an earlier release has a chooser."""
        thread = self.threads.get(chooser)
        return thread.start.stable_name if thread else chooser

    def shut_down(self, *, quietly: bool) -> None:
        """End the remaining b-threads. The agenda stays, so the last state can be explained."""
        token = active_store.set(self.store)
        try:
            for thread in self.threads.values():
                if quietly:
                    abandon(thread.generator)
                else:
                    clean_up(thread.name, thread.generator)
        except ProgramError:
            self.shut_down(quietly=True)
            raise
        finally:
            active_store.reset(token)

    def _advance(self, thread: BThread, value: Any) -> None:
        while True:
            try:
                statement = thread.generator.send(value)
            except StopIteration:
                self._forget(thread)
                return
            except BaseException as error:
                raise blame(source_name(thread.name), error) from error
            if type(statement) is Sync:
                # A loop often makes the same bid again, and then there is nothing to file.
                if statement != thread.statement:
                    if thread.statement is not IDLE:
                        self.agenda.remove(thread)
                    self.agenda.add(thread, statement)
                thread.statement = statement
                return
            if type(statement) is Choose:
                value = self._pick(thread.name, statement)
            elif type(statement) is Start:
                self._children.append((thread, statement))
                value = None
            else:
                raise bad_yield(thread.name, thread.generator, statement)

    def _start(self, recipe: Start) -> None:
        self._started += 1
        thread = self.threads[recipe.name] = BThread(recipe, self._started)
        for listener in self._listeners:
            listener.thread_started(recipe.name)
        self._advance(thread, None)

    def _start_copies(self, entered: Iterable[Match]) -> None:
        for query, id in sorted(entered, key=lambda match: id_order(match[1])):
            entity = self.store.read(id)
            assert entity is not None
            for binding in self._bindings.get(query, ()):
                self._start(binding.copy_for(entity))

    def _start_children(self) -> None:
        # Named in an order that history cannot affect, so that the checker's traces replay.
        while self._children:
            batch = sorted(self._children, key=lambda pair: pair[0].start.sort_key)
            self._children = []
            for _, child in batch:
                self._start(child.named(free_name(child.name, self)))

    def __contains__(self, name: object) -> bool:
        """Whether a b-thread has this name, or had it when this step began."""
        return name in self.threads or name in self._just_ended

    def _copies(self, matches: Iterable[Match]) -> list[BThread]:
        names = [b.copy_name(id) for query, id in matches for b in self._bindings.get(query, ())]
        return [self.threads[name] for name in names if name in self.threads]

    def _end(self, thread: BThread) -> None:
        clean_up(thread.name, thread.generator)
        self._forget(thread)

    def _forget(self, thread: BThread) -> None:
        self.agenda.remove(thread)
        del self.threads[thread.name]
        if thread.statement is not IDLE:
            self.has_finished_thread = True
        self._just_ended.append(thread.name)
        for listener in self._listeners:
            listener.thread_ended(thread.name)
