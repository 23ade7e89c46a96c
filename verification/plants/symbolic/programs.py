"""A plant in Python as diagrams, from the tables that were learned by running its code."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from bp import Event, EventSet, Program, ProgramError, Trace
from bp.context import id_order
from bpfiles.budget import Budget
from players.plants.facts import Reading
from verification.checker.audit.auditor import Auditor
from verification.checker.audit.routes import Routes
from verification.checker.properties.hangs import CircularWaits
from verification.checker.space.outcomes import trace_of
from verification.checker.space.slots import Holds
from verification.checker.space.tables import Part
from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.found import FoundInTables
from verification.checker.symbolic.model import Declined, Outgrown
from verification.checker.symbolic.relations import Relation
from verification.checker.symbolic.stops import SymbolicStops
from verification.checker.violations import Inspections
from verification.plants.entities import (
    MOST_FOR_AN_ENTITY,
    attributes_of,
    candidates_of,
    readings_of,
    values_in,
)
from verification.plants.listed.assembling import left_out_of
from verification.plants.listed.exploring import watched_controllable, watched_space
from verification.plants.symbolic.arithmetic import any_of, combined, truth_of
from verification.plants.symbolic.learning import Learning, learn
from verification.plants.symbolic.system import (
    Cases,
    SymbolicGoal,
    SymbolicPath,
    SymbolicPlant,
    Unsuited,
)


def learned(program: Program, controllable: EventSet, budget: Budget) -> ProgramPlant:
    """Return a plant's audited diagrams, or raise `Unsuited` or another `LimitReached`."""
    with watched_space(program, "exploring the plant symbolically") as space:
        with contextlib.closing(Auditor(program, space.monitor, Inspections())) as auditor:
            can_block = watched_controllable(space, controllable)
            try:
                plant = ProgramPlant(learn(space, budget), can_block)
            except (Declined, ProgramError) as cause:
                raise Unsuited(str(cause)) from None
            except Outgrown:
                raise Unsuited("a b-thread's clean-up makes new states") from None
            space.monitor.require_no_doubts()
            plant.rests_on += tuple(auditor.audit_along(Routes(plant.found, may_fail=True)))
        space.monitor.is_on = False  # Traces take steps again, when the watch's view is outdated.
        return plant


class ProgramPlant(SymbolicPlant):
    """A program with a slot for each entity, query match and b-thread."""

    rests_on: tuple[str, ...] = ("decision diagrams of all states, learned from the plant's code",)

    def __init__(self, learning: Learning, can_block: Callable[[Event], bool]) -> None:
        self._model, self._claims = model, claims = learning.model, learning.claims
        self._tables, self._space = model.tables, model.tables.space
        self.encoding, self.first = model.encoding, model.first
        self.reachable = self._reached = learning.rings.all
        stage, failures = learning.finished()
        self.found = FoundInTables(model.entries, stage, learning.rings)
        self._numbers = sorted(stage.selectable)
        """For each event, the checker's number."""
        own = {number: event for event, number in enumerate(self._numbers)}
        self.events = [self._space.events[number] for number in own]
        self.controllable = np.array(list(map(can_block, self.events)), bool)
        self.offered = {own[number]: stage.selectable[number] for number in own}
        self.relations = {own[number]: stage.relations[number] for number in own}
        self.failures = [
            one._replace(
                event=own[one.event],
                states=one.states & stage.selectable[one.event],
                violation=dataclasses.replace(one.violation, error=None),
            )
            for one in failures
        ]
        has_choices = any(len(entry.ways or ()) > 1 for _, entry in model.entries.log)
        self.branching = frozenset(filter(self._branches, self.relations) if has_choices else ())
        self._has_choices = has_choices or len(model.entries.firsts) > 1
        self.goals = [
            SymbolicGoal(
                goal.name,
                self.encoding.nothing if goal.is_event else model.passing(claims.tables[goal]),
                frozenset(own[number] for number in own if goal.is_met_by(number)),
            )
            for goal in claims.possibilities
        ]
        self.may_stop = self._good_stops()
        self.left_out = left_out_of(self._space)
        self.attributes = attributes_of(self._space.contexts.entities)
        self.queries = candidates_of(self._space.recipe.queries, self._space.contexts.entities)
        self._foresight: dict[int, Relation] = {}
        self._values: dict[Reading, list[Any]] = {}
        self._entities = {
            slot.name: (slot.number, [None, *map(self._entity, slot.meanings[1:])])
            for slot in self._tables.slots
            if slot.holds is Holds.ENTITY
        }

    def readings(self) -> list[Reading]:
        found: list[Reading] = []
        for id in sorted(self._entities, key=id_order):
            present = [entity for entity in self._entities[id][1] if entity is not None]
            found += islice(readings_of((id,), present), MOST_FOR_AN_ENTITY)
        return found

    def slot_of(self, reading: Reading) -> tuple[int, Sequence[Any]] | None:
        if reading.subject[0] not in self._entities:
            return None
        slot, entities = self._entities[reading.subject[0]]
        if reading not in self._values:
            self._values[reading] = values_in(entities, reading)
        return slot, self._values[reading]

    def cases(self, reading: Reading) -> Cases:
        if reading.kind != "count":
            return super().cases(reading)
        total: Cases = {0: self.encoding.everything}
        for slot in self._tables.slots.of_query.get(reading.subject[0], ()):
            matches = truth_of(self.encoding.equals(slot.number, 1))
            total = combined(self.encoding, int.__add__, total, matches)
        return total

    def foresight(self, reading: Reading, event: int) -> Relation:
        if reading.kind == "count":
            return super().foresight(reading, event)
        if event not in self._foresight:
            effects = self._model.effects(self._numbers[event])
            # A query that fails hides the outcome as well, and only its failure's source tells.
            sources = [str(f.violation.source) for f in self.failures if f.event == event]
            unknown = self._reached & self.offered[event] & ~effects.sources()
            if unknown.satisfiable() or any(source.startswith("query ") for source in sources):
                raise Unsuited(
                    f"{reading} is unknown where an effect of {self.events[event]} fails"
                )
            self._foresight[event] = effects
        return self._foresight[event]

    def trace(self, path: SymbolicPath, outcome: str = "running") -> Trace:
        events = [self.events[event] for event in path.events]
        if not self._has_choices:
            return Trace(events, outcome=outcome)
        space, states = self._space, list(map(self._tables.decode, path.states))
        chosen = [next(picks for _, end, picks in space.start() if end == states[0])]
        for index, event in enumerate(path.events):
            steps = space.successors(states[index], [self._numbers[event]])
            if index + 1 < len(states):
                steps = [step for step in steps if step[1] == states[index + 1]]
            else:  # After the last event there may be a failure, and no state.
                steps = sorted(steps, key=lambda step: isinstance(step[1], tuple))
            chosen.append(steps[0][2])
        return trace_of(list(zip([None, *events], chosen, strict=True)), outcome)

    def _entity(self, number: int) -> Any:
        return self._space.contexts.entities[number]

    def _branches(self, event: int) -> bool:
        relation = self.relations[event]
        return relation.count(self._reached) > self.encoding.count(
            self._reached & relation.sources()
        )

    def _good_stops(self) -> Diagram:
        """Return where a run may stop. Raise `Declined` unless all other stops are deadlocks."""
        model, encoding = self._model, self.encoding
        stops = SymbolicStops(model, self._claims)
        idle = stops.idle(stops.among(self._reached))
        if idle.satisfiable():
            waits = CircularWaits(self._space, encoding.nodes.heed_limits)
            if (stops.suspects(idle) | stops.knotted(idle & ~self.first, waits)).satisfiable():
                raise Declined("it may hang")
        marked = any_of(encoding, map(model.passing, self._claims.markings))
        good = marked & self._reached | model.requesting().outside(self._reached)
        could_stop = good
        for event, offered in self.offered.items():
            if not self.controllable[event]:
                encoding.nodes.heed_limits(could_stop)
                could_stop &= ~offered
        if model.hot_thread and (could_stop.satisfiable() or self._space.recipe.environment):
            raise Declined(f"it may stop, and {model.hot_thread} has a hot bid")
        closing = [tables[Part.CLOSE] for tables in self._tables.of_thread.values()]
        if model.failing(closing, could_stop).satisfiable():
            raise Declined("the clean-up of a b-thread fails")
        return good
