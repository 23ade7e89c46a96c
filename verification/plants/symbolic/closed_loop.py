"""A controller's closed loop as diagrams, and all that a verdict says of it.

Nothing here comes from the search for rules: they are translated afresh from the `Controller`.
Safety and nonblocking are decided on the states that the closed loop reaches. Only maximality is a
comparison with the supervisor.
"""

from __future__ import annotations

import math
from functools import cached_property

from players.controllers import Controller
from verification.checker.symbolic.encoding import Diagram
from verification.checker.symbolic.relations import System, Union
from verification.checker.symbolic.saturation import saturated
from verification.checker.violations import Violation, no_return
from verification.plants.symbolic.arithmetic import any_of
from verification.plants.symbolic.paths import Paths
from verification.plants.symbolic.rules import RuleDiagrams
from verification.plants.symbolic.supervisor import Supervisor
from verification.plants.symbolic.synthesis import reaching
from verification.plants.symbolic.system import SymbolicPath
from verification.plants.verdict import Prevention, RuleUse, options_in
from verification.plants.violations import needless_block_of


class SymbolicLoop:
    """The plant under some rules. One that diagrams cannot express raises `Unsuited`."""

    def __init__(self, controller: Controller, best: Supervisor) -> None:
        self.plant = plant = best.plant
        self._best, self._encoding = best, plant.encoding
        rules = RuleDiagrams(plant).of_controller(controller)
        self.rules = dict(zip(controller.rule_names, rules, strict=True))
        """For each rule and each of its events, where it blocks that."""
        self.blocked = best.blocked(rules)
        """For each controllable event, where a rule blocks it. It is right in the `states`."""
        self.aims: list[SymbolicPath] = []
        """For each rule that ever blocks, a path to where it does, once `uses` has been called."""
        if self._is_the_best():
            self._system, self.states, self.paths = best.system, best.kept, best.paths
            return
        missed = (states & ~self.blocked[event] for event, states in best.must_block.items())
        stays_within = best.exists and not any(map(Diagram.satisfiable, missed))
        if stays_within:
            self._search()
        if not stays_within or (self.states & ~best.kept).satisfiable():
            for event in plant.decided:
                parts = (rule[event] for rule in rules if event in rule)
                self.blocked[event] = plant.offered[event] & any_of(self._encoding, parts)
            self._search()

    @cached_property
    def selectable(self) -> dict[int, Diagram]:
        """For each event, where it can be selected. It is right in the `states`."""
        nowhere = self._encoding.nothing
        return {e: own & ~self.blocked.get(e, nowhere) for e, own in self.plant.offered.items()}

    def transitions(self) -> int:
        """Return how many steps it has that do not fail."""
        return sum(self._steps(event, self.states) for event in self.plant.relations)

    def given_up(self) -> float:
        """Return the share of the best closed loop's transitions that it never takes."""
        best, taken = self._best, 0
        for event in self.plant.relations:
            taken += self._steps(event, self.states & best.allowed.get(event, best.kept))
        return (best.transitions - taken) / max(best.transitions, 1)

    def failure(self) -> SymbolicPath | None:
        """Return a shortest path that ends with an event which fails, or else in a deadlock."""
        plant, encoding = self.plant, self._encoding
        deadlocks = Union(encoding, self.selectable.values()).outside(self.states) & ~plant.may_stop
        failing = {e: own & self.selectable[e] & self.states for e, own in plant.failing.items()}
        bad = any_of(encoding, [deadlocks, *failing.values()])
        if not bad.satisfiable():
            return None
        # A deadlock has one event fewer than a step that fails from as far.
        if (nearest := self.paths.nearest(bad) & deadlocks).satisfiable():
            return self.paths.to(nearest)
        found = self._nearest(failing)
        assert found is not None
        return found[0].then(found[1])

    def dead_end(self) -> Violation | None:
        """Return a shortest trace to a state from which a goal can no longer be met."""
        for goal in self.plant.goals:
            if (lost := self.states & ~reaching(goal, self._system, self.states)).satisfiable():
                trace = self.plant.trace(self.paths.to(lost))
                return no_return(goal.name, trace)
        return None

    def needless_block(self) -> Violation | None:
        """Return a shortest trace to a state in which it blocks what the best controller allows."""
        needless = {e: self.blocked[e] & own for e, own in self._best.allowed.items()}
        found = self._nearest({event: own & self.states for event, own in needless.items()})
        if found is None:
            return None
        path, event = found
        names = self.blockers(path.states[-1], event)
        return needless_block_of(self.plant.events[event], names, self.plant.trace(path))

    def blockers(self, state: list[int], event: int) -> list[str]:
        """Return the rules that block an event in a state."""
        own = self._by_event[event].items()
        return [name for name, states in own if self._encoding.contains(states, state)]

    def uses(self, most_nodes: float) -> tuple[RuleUse, ...]:
        """Return what each rule blocks and prevents. The search for traces may raise `TooFar`."""
        blocks: dict[str, dict[int, Diagram]] = {name: {} for name in self.rules}
        shared = {}
        for event, rules in self._by_event.items():
            asked = self.states & self.plant.offered[event]
            once = twice = self._encoding.nothing
            for name, states in rules.items():
                self._encoding.nodes.heed_limits()
                own = blocks[name][event] = states & asked
                once, twice = once | own, twice | once & own
            shared[event] = twice
        return tuple(self._use(name, own, shared, most_nodes) for name, own in blocks.items())

    def _use(
        self, name: str, blocks: dict[int, Diagram], shared: dict[int, Diagram], most_nodes: float
    ) -> RuleUse:
        best, events = self._best, self.plant.events
        counts = (
            sum(map(best.count, blocks.values())),
            sum(best.count(states & ~shared[event]) for event, states in blocks.items()),
            sum(best.count(states & best.allowed[event]) for event, states in blocks.items()),
        )
        nearest = self._nearest(blocks, most_nodes)
        if nearest is None:
            return RuleUse(name, *counts, (), None)
        path, event = nearest
        self.aims.append(path)
        harmful = {event: states & best.must_block[event] for event, states in blocks.items()}
        prevented = nearest if harmful == blocks else self._nearest(harmful, most_nodes)
        prevents = self._prevention(*prevented) if prevented else None
        choices = options_in(self.plant.trace(prevented[0] if prevented else path))
        return RuleUse(name, *counts, self._shown(path), str(events[event]), prevents, choices)

    def _prevention(self, path: SymbolicPath, event: int) -> Prevention:
        sequel, violation = self._best.harm_of(path.states[-1], event)
        blocked = str(self.plant.events[event])
        shown = self._shown(path), blocked, self._shown(sequel)
        return Prevention(violation.kind, violation.message, *shown)

    def _shown(self, path: SymbolicPath) -> tuple[str, ...]:
        return tuple(str(self.plant.events[event]) for event in path.events)

    def _nearest(
        self, cases: dict[int, Diagram], most_nodes: float = math.inf
    ) -> tuple[SymbolicPath, int] | None:
        """Return a shortest path to the states of any of some events, and that event."""
        states = any_of(self._encoding, cases.values())
        if not states.satisfiable():
            return None
        path = self.paths.to(states, most_nodes)
        return path, next(e for e in cases if self._encoding.contains(cases[e], path.states[-1]))

    @cached_property
    def _by_event(self) -> dict[int, dict[str, Diagram]]:
        found: dict[int, dict[str, Diagram]] = {event: {} for event in self.plant.decided}
        for name, rule in self.rules.items():
            for event, states in rule.items():
                found[event][name] = states
        return found

    def _steps(self, event: int, states: Diagram) -> int:
        self._encoding.nodes.heed_limits()
        return self.plant.relations[event].count(states & self.selectable[event])

    def _is_the_best(self) -> bool:
        """Return whether it takes just the supervisor's steps, and so reaches the same states."""
        best = self._best
        leaves = self.plant.forced.image(best.kept) & ~best.kept
        return best.exists and self.blocked == best.must_block and not leaves.satisfiable()

    def _search(self) -> None:
        plant, everything = self.plant, self._encoding.everything
        relations = dict(plant.relations)
        for event, blocked in self.blocked.items():
            relations[event] = relations[event].where(~blocked)
        self._system = System(self._encoding, relations)
        self.states = saturated(self._system, plant.first, everything)
        self.paths = Paths(self._system, plant.first, everything)
