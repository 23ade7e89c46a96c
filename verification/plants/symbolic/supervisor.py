"""The best controller as diagrams: where it allows each event, and where it blocks it."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Hashable, Mapping
from functools import cached_property
from random import Random
from typing import Any

from bp import Event, Trace
from bpfiles.budget import activity
from players.conditions import literal
from players.controllers import BlockingRule
from players.plants.facts import Reading
from players.plants.patterns import Pattern
from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.saturation import saturated
from verification.checker.violations import Violation
from verification.plants.stops import only_outcome
from verification.plants.symbolic.arithmetic import any_of
from verification.plants.symbolic.observing import Observer
from verification.plants.symbolic.paths import Paths
from verification.plants.symbolic.rules import RuleDiagrams
from verification.plants.symbolic.sampling import Facts, Points, Stratum, points_among
from verification.plants.symbolic.synthesis import Synthesis
from verification.plants.symbolic.system import SymbolicPath, SymbolicPlant, Unsuited, within_store
from verification.plants.violations import goal_out_of_reach, no_way_out, obstacle_of

SYMBOLIC_FORMAT = "s1-"
_MOST_RETRIES = 20

_Twins = tuple[Event, Trace, Trace]
"""An event, a trace after which it is safe, and one after which it must be blocked."""


class Supervisor:
    """The supremal supervisor of a plant whose states are never listed.

    A *decision* is a state of its closed loop with a controllable event that is offered there.
    `forbidden` has, for some such events, states in which they are to be blocked even if safe.
    """

    @within_store()
    def __init__(
        self, plant: SymbolicPlant, forbidden: Mapping[int, Diagram] | None = None
    ) -> None:
        self.plant, self._encoding = plant, plant.encoding
        self.events, self.controllable = plant.events, plant.controllable
        self.attributes, self.queries = plant.attributes, plant.queries
        self.left_out = plant.left_out
        self.derived: dict[Hashable, Any] = {}
        self._rules = RuleDiagrams(plant)
        with activity("finding the best controller"):
            self._synthesis = synthesis = Synthesis(plant, forbidden or {})
            self.system = synthesis.system()
            """Its steps are those of these that stay among the `kept` states."""
            self.exists = not (plant.first & ~synthesis.good).satisfiable()
            self.kept = self._encoding.nothing
            """The states of its closed loop."""
            if self.exists:
                self.kept = saturated(self.system, plant.first, synthesis.good)
            self.allowed: dict[int, Diagram] = {}
            self.must_block: dict[int, Diagram] = {}
            for event in plant.decided:
                self._decide(event)
        self.paths = Paths(self.system, plant.first, self.kept)

    @cached_property
    def states(self) -> int:
        """How many of the plant's states the closed loop has."""
        return self.count(self.kept)

    @property
    def transitions(self) -> int:
        """How many of the plant's transitions it has."""
        return sum(self._steps.values())

    @property
    def decision_count(self) -> int:
        """How many decisions it makes."""
        allowed = sum(self._steps[e] for e in self.allowed if e not in self.plant.branching)
        allowed += sum(
            self.count(self.allowed[e]) for e in self.allowed if e in self.plant.branching
        )
        return allowed + sum(self._blocks.values())

    @property
    def needs_no_rule(self) -> bool:
        """Whether the plant is safe and nonblocking as it is."""
        return self.exists and not any(states.satisfiable() for states in self.must_block.values())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of how often each event is taken and blocked, and each fact has each value.

        It is the same whatever the slots' order.
        """
        rows = [
            (
                str(Pattern.of(self.events[e])),
                bool(self.controllable[e]),
                steps,
                self._blocks.get(e),
            )
            for e, steps in self._steps.items()
            if steps or self._blocks.get(e)
        ]
        goals = [self.count(goal.states & self.kept) for goal in self.plant.goals]
        counts = self.count(self.plant.first), self.states, goals, sorted(rows, key=repr)
        # An edit that turns a condition around often leaves all of the counts above as they were.
        blocking = self._encoding.nothing
        for states in self.must_block.values():
            blocking |= states
        text = repr((counts, self._census(self.kept), self._census(blocking)))
        return SYMBOLIC_FORMAT + hashlib.sha256(text.encode()).hexdigest()[:16]

    @within_store()
    def _census(self, states: Diagram) -> list[tuple[str, str, int]]:
        """Return each fact's values among some states, and in how many of them it has each."""
        rows = []
        for reading in self.plant.readings():
            for value, where in self.plant.cases(reading).items():
                if count := self.count(states & where):
                    rows.append((str(reading), literal(value), count))
        return sorted(rows)

    def count(self, states: Diagram) -> int:
        """Return the size of a set of states."""
        return self._encoding.count(states)

    @within_store()
    def obstacle(self) -> Violation | None:
        """If no controller exists, return the trace that none can block, and where it ends."""
        if self.exists:
            return None
        first = self.plant.first
        hopeless = first & ~self._synthesis.good
        path, violation = self._doom(hopeless)
        trace = self.plant.trace(path, violation.trace.outcome)
        return obstacle_of(violation, trace, self.count(hopeless), self.count(first))

    def harm_of(self, state: list[int], event: int) -> tuple[SymbolicPath, Violation]:
        """Return what can follow an event that must be blocked, without the events of any trace."""
        plant, source = self.plant, self._encoding.single(state)
        for failure in plant.failures:
            if failure.event == event and self._encoding.contains(failure.states, state):
                return SymbolicPath([], []), failure.violation
        return self._doom(plant.relations[event].image(source) & ~self._synthesis.good)

    def _doom(self, lost: Diagram) -> tuple[SymbolicPath, Violation]:
        """Return a shortest uncontrollable path from some lost states to why they are lost."""
        plant, encoding = self.plant, self._encoding
        ahead = saturated(plant.forced, lost, encoding.everything)
        paths = Paths(plant.forced, lost, ahead)
        if (lost & plant.doomed).satisfiable():
            failures = [one for one in plant.failures if not plant.controllable[one.event]]
            path = paths.to(any_of(encoding, (one.states & ahead for one in failures)))
            failure = next(
                one for one in failures if encoding.contains(one.states, path.states[-1])
            )
            return path.then(failure.event), failure.violation
        goal, states = next(s for s in self._synthesis.losses if (s.lost & ahead).satisfiable())
        path = paths.to(states)
        last = path.states[-1]
        offered = [event for event, own in plant.offered.items() if encoding.contains(own, last)]
        if not offered and not encoding.contains(plant.may_stop, last):
            message = "nothing can happen any more, and the plant may not stop here"
            return path, Violation("deadlock", message, None, only_outcome("deadlock"))
        if goal:
            return path, goal_out_of_reach(goal.name)
        return path, no_way_out([plant.events[event] for event in offered])

    def values_of(self, reading: Reading) -> tuple[Any, ...]:
        """Return all values that a present fact has in its closed loop, and perhaps some more."""
        cases = self.plant.cases(reading.timed(False))
        # Diagrams let any entity be absent, which would make a number seem to be none at times.
        if None in cases and len(cases) > 1 and not (cases[None] & self.kept).satisfiable():
            return tuple(value for value in cases if value is not None)
        return tuple(cases)

    @within_store()
    def facts(
        self, looks_ahead: bool = False, hidden: Collection[Any] = ()
    ) -> dict[Reading, tuple[Any, ...]]:
        """Return the facts that vary, with their domains, but for those of `hidden` entities."""
        readings = [one for one in self.plant.readings() if one.subject[0] not in hidden]
        domains = {reading: tuple(self.plant.cases(reading)) for reading in readings}
        found = {reading: values for reading, values in domains.items() if len(values) > 1}
        if not (looks_ahead and found):
            return found
        try:
            for event in self.plant.decided:
                self.plant.foresight(readings[0], event)
        except Unsuited:
            return found
        return found | {reading.timed(True): values for reading, values in found.items()}

    def sample(self, most: int, random: Random, facts: Facts) -> Points:
        """Return all decisions if there are at most so many, and else a sample of each kind."""
        everywhere = dict.fromkeys(self.allowed, self._encoding.everything)
        return self.points(everywhere, most, random, facts)

    @within_store()
    def points(
        self, among: Mapping[int, Diagram], most: int, random: Random, facts: Facts
    ) -> Points:
        """Return a sample of the decisions on each of some events in some states."""
        strata = []
        for event, states in among.items():
            self._encoding.nodes.heed_limits()
            strata.append(Stratum(event, False, self.allowed[event] & states))
            strata.append(Stratum(event, True, self.must_block[event] & states))
        return points_among(self.plant, strata, most, random, facts)

    @within_store()
    def blocked_by(self, rule: BlockingRule, event: int) -> Diagram:
        """Return the states in which all of a rule's conditions hold, when asked about an event."""
        return self._rules.of_rule(rule, event)

    def blocked(self, rules: list[dict[int, Diagram]]) -> dict[int, Diagram]:
        """Return for each controllable event where any of some rules blocks it, in the loop."""
        found = {}
        for event, allowed in self.allowed.items():
            # Beyond the decisions, a union of many rules could be far larger.
            asked = allowed | self.must_block[event]
            parts = (rule[event] & asked for rule in rules if event in rule)
            found[event] = any_of(self._encoding, parts)
        return found

    @within_store()
    def on_visible(
        self, hidden: Collection[Any] = (), looks_ahead: bool = False
    ) -> tuple[Supervisor, _Twins | None]:
        """Return a supervisor that rules on the `facts` can match, and why it is another, if it is.

        Safe moves that look like unsafe ones are given up. What is left may not exist.
        """
        observer = Observer(self.plant, self.facts(looks_ahead, hidden))
        confused = self._confused(observer)
        if not confused:
            return self, None
        twins, found, given_up = self._twins(observer, confused), self, []
        while confused:
            given_up += confused
            found = self._without(given_up)
            confused = found._confused(observer)
        # Giving up later moves may have put the reason for earlier ones out of reach.
        for moves in given_up[:_MOST_RETRIES] if len(given_up) > 1 else ():
            fewer = [other for other in given_up if other is not moves]
            trial = self._without(fewer)
            if trial.transitions > found.transitions and not trial._confused(observer):
                found, given_up = trial, fewer
        return found, twins

    def _confused(self, observer: Observer) -> list[tuple[int, Diagram]]:
        """Return the events that it allows in states that look like ones where it blocks them."""
        found = []
        for event, blocked in self.must_block.items():
            if (states := observer.alike(blocked, event) & self.allowed[event]).satisfiable():
                found.append((event, states))
        return found

    def _twins(self, observer: Observer, confused: list[tuple[int, Diagram]]) -> _Twins:
        safe = self.paths.to(any_of(self._encoding, (states for _, states in confused)))
        state = self._encoding.single(safe.states[-1])
        event = next(event for event, states in confused if (states & state).satisfiable())
        unsafe = self.paths.to(observer.alike(state, event) & self.must_block[event])
        return self.events[event], self.plant.trace(safe), self.plant.trace(unsafe)

    def _without(self, given_up: list[tuple[int, Diagram]]) -> Supervisor:
        forbidden: dict[int, Diagram] = {}
        for event, states in given_up:
            forbidden[event] = forbidden.get(event, self._encoding.nothing) | states
        return Supervisor(self.plant, forbidden)

    def _decide(self, event: int) -> None:
        self._encoding.nodes.heed_limits(self.kept)
        asked = self.kept & self.plant.offered[event]
        self.allowed[event] = self._encoding.nothing
        if event in self.system.relations:
            self.allowed[event] = asked & self.system.relations[event].preimage(self.kept)
        self.must_block[event] = asked & ~self.allowed[event]

    @cached_property
    def _steps(self) -> dict[int, int]:
        """For each event, how many transitions it has."""
        found = {}
        with within_store():
            for event, relation in self.plant.relations.items():
                self._encoding.nodes.heed_limits()
                found[event] = relation.count(self.allowed.get(event, self.kept))
        return found

    @cached_property
    def _blocks(self) -> dict[int, int]:
        """For each controllable event, in how many states it is blocked."""
        return {event: self.count(states) for event, states in self.must_block.items()}
