"""Ramadge and Wonham's fixpoint on diagrams: the states in which a controller can keep a plant."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.relations import Relation, System
from verification.checker.symbolic.saturation import saturated
from verification.plants.symbolic.system import SymbolicGoal, SymbolicPlant


class Loss(NamedTuple):
    """Some states that were lost because they miss a goal, or else have no way out."""

    goal: SymbolicGoal | None
    lost: Diagram


class Synthesis:
    """Removes states until none is left from which a failure can be forced or a goal is lost.

    `forbidden` has, for some controllable events, states in which they must be blocked anyway.
    """

    def __init__(self, plant: SymbolicPlant, forbidden: Mapping[int, Diagram]) -> None:
        self._plant, self._encoding = plant, plant.encoding
        self._relations = dict(plant.relations)
        for event in plant.decided:
            closed = plant.failing[event] | forbidden.get(event, self._encoding.nothing)
            self._relations[event] = self._relations[event].where(~closed)
        self.losses: list[Loss] = []
        """Why states went, other than for a failure or for an uncontrollable step to a lost one."""
        self.good = self._encoding.everything if plant.reachable is None else plant.reachable
        """The states that are left. They need not be reachable."""
        self.good &= ~plant.doomed
        while True:
            before = self.good
            for loss in self._losses():
                self.losses.append(loss)
                self._lose(loss.lost)
            if self.good == before:
                break

    def system(self) -> System:
        """Return the steps that a controller can allow, if they stay within the `good` states."""
        relations: dict[int, Relation] = dict(self._relations)
        for event in self._plant.branching:
            relations[event] = relations[event].where(~relations[event].preimage(~self.good))
        return System(self._encoding, relations)

    def _losses(self) -> Iterator[Loss]:
        plant = self._plant
        for goal in plant.goals:
            if (lost := self.good & ~reaching(goal, self.system(), self.good)).satisfiable():
                yield Loss(goal, lost)
        # A state that can reach a goal has a step, or else meets the goal.
        if all(
            goal.events or (goal.states & ~plant.may_stop).satisfiable() for goal in plant.goals
        ):
            stuck = self.good & ~plant.may_stop & ~self.system().preimage(self.good)
            if stuck.satisfiable():
                yield Loss(None, stuck)

    def _lose(self, states: Diagram) -> None:
        self.good &= ~saturated(self._plant.forced, states, self.good, backwards=True)


def reaching(goal: SymbolicGoal, system: System, within: Diagram) -> Diagram:
    """Return the states from which a path within a set leads to a goal."""
    meeting = goal.states
    for event in goal.events.intersection(system.relations):
        meeting |= system.relations[event].preimage(within)
    return saturated(system, meeting & within, within, backwards=True)
