"""The excerpt of a program that is made from a model file, alone or under rules without memory.

Its b-threads never change their bids, so a state is only a context. It runs none of a user's code,
so it needs neither the checker's watch nor a process of its own, which are slow on a large model.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from bp import Context, Entity, Event, EventSet, Program, ProgramError
from bp.context import EntityId, id_order
from bp.foresight import Scene
from bp.parts import apply_effects, check_invariants
from bp.program import recipe_of
from bp.threads import instantiate
from verification.excerpts.building import (
    MOST_BRANCHES,
    MOST_STATES,
    Excerpt,
    Node,
    Script,
    Successor,
    build_excerpt,
)
from verification.excerpts.views import ChoiceView, StateView, Viewer

_ALLOWANCE = 100_000
_COST_OF_A_QUESTION = 10
"""Asking a b-thread about an event, against listing one bid, entity or request."""


def model_excerpt(program: Program, scripts: Sequence[Script]) -> Excerpt:
    """Return an excerpt with a path for each script."""
    return build_excerpt(ModelStates(program, scripts), scripts, MOST_STATES)


class _Store:
    """A context that notes which of its entities are read. A model has no queries."""

    def __init__(self, entities: Mapping[EntityId, Entity]) -> None:
        self._entities = entities
        self.reads: set[EntityId] = set()

    def read(self, id: EntityId) -> Entity | None:
        self.reads.add(id)
        return self._entities.get(id)

    def ids(self) -> Iterable[EntityId]:
        return self._entities

    def matches(self, query: str) -> Iterable[EntityId]:
        return ()


class _Answer(NamedTuple):
    """Whether a b-thread blocks an event, and the entities on which that rests."""

    blocks: bool
    read: list[tuple[EntityId, Entity | None]]


class ModelStates:
    """A `StateSource` for a program whose state is all in its context."""

    def __init__(self, program: Program, scripts: Sequence[Script]) -> None:
        self._recipe = recipe = recipe_of(program)
        self._viewer = Viewer(recipe)
        self._bids = {}
        for thread in recipe.threads:
            with contextlib.closing(instantiate(thread)) as generator:
                self._bids[thread.name] = next(generator)
        self._guards: dict[Event, list[str]] = {
            event: [] for bid in self._bids.values() for event in bid.request
        }
        for name, bid in self._bids.items():
            keys = set(bid.block.keys if isinstance(bid.block, EventSet) else bid.block)
            for event, guards in self._guards.items():
                if event in keys or event.name in keys:
                    guards.append(name)
        self._scripts = scripts
        self._contexts: list[dict[EntityId, Entity]] = []
        self._numbers: dict[tuple[int, ...], int] = {}
        self._entities: dict[tuple[object, ...], Entity] = {}
        self._answers: dict[tuple[str, str], _Answer] = {}
        self._views: dict[int, tuple[StateView, list[Event]]] = {}
        self._cost = 0

    @property
    def work(self) -> float:
        return self._cost / _ALLOWANCE

    def view(self, node: Node) -> StateView:
        if isinstance(node, StateView):
            return node
        if node not in self._views:
            context = self._contexts[node]
            blockers = {
                event: {name for name in guards if self._blocks(name, event, context)}
                for event, guards in self._guards.items()
            }
            free = {self._viewer.event(event) for event, names in blockers.items() if not names}
            self._views[node] = self._viewer.state(
                self._bids, Context(_Store(context)), False, free, blockers.__getitem__
            )
            self._cost += len(self._bids) + len(context) + len(blockers)
        return self._views[node][0]

    def printed(self, node: int, request: int) -> str:
        return str(self._views[node][1][request])

    def successors(self, node: int | None, request: int) -> tuple[list[Successor], bool]:
        if node is None:
            return self._starts()
        context, event = self._contexts[node], self._views[node][1][request]
        try:
            changes = apply_effects(self._recipe.effects, _Store(context), event)
        except ProgramError as error:
            return [Successor((), self._viewer.failed_step(context.values(), error))], True
        return [Successor((), self._node(context | self._shared(changes)))], True

    def _starts(self) -> tuple[list[Successor], bool]:
        """Return the scripts' first states and some others, and whether those are all."""
        choices = self._recipe.first_choices
        every = product(*[range(len(options)) for _, options in choices])
        firsts = list(islice(every, MOST_BRANCHES + 1))
        wanted = []
        for script in self._scripts:
            picked = {choice.thread: choice.option for choice in script.steps[0].choices}
            wanted.append(tuple(picked.get(name, 0) for name, _ in choices))
        found = []
        for picks in dict.fromkeys([*firsts, *wanted]):
            views, values = [], []
            for (name, options), at in zip(choices, picks, strict=True):
                views.append(ChoiceView.of(name, at, options[at], is_at_start=True))
                values.append(options[at])
            entities = self._recipe.first_entities(values)
            context = self._shared({id: entities[id] for id in sorted(entities, key=id_order)})
            found.append(Successor(tuple(views), self._node(context)))
        return found, len(firsts) <= MOST_BRANCHES

    def _shared(self, entities: Mapping[EntityId, Entity | None]) -> dict[EntityId, Entity]:
        """Return one object for all equal entities, so that they compare by identity."""
        return {
            id: self._entities.setdefault(tuple(sorted(vars(entity).items())), entity)
            for id, entity in entities.items()
            if entity is not None
        }

    def _node(self, context: dict[EntityId, Entity]) -> Node:
        key = tuple(map(id, context.values()))
        if key not in self._numbers:
            try:
                check_invariants(self._recipe.invariants, _Store(context))
            except ProgramError as error:
                return self._viewer.failed_step(context.values(), error)
            self._cost += _COST_OF_A_QUESTION * len(self._recipe.invariants)
            self._numbers[key] = len(self._contexts)
            self._contexts.append(context)
        return self._numbers[key]

    def _blocks(self, name: str, event: Event, context: Mapping[EntityId, Entity]) -> bool:
        """Ask a b-thread, unless all that its last answer rests on is the same here."""
        last = self._answers.get((name, event.name))
        if last is None or any(context.get(id) is not entity for id, entity in last.read):
            store = _Store(context)
            blocks = Scene(self._recipe, store).blocks(self._bids[name].block, event, name)
            last = _Answer(blocks, [(id, context.get(id)) for id in store.reads])
            self._answers[name, event.name] = last
            self._cost += _COST_OF_A_QUESTION
        return last.blocks
