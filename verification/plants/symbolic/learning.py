"""Learning a Python plant's tables on diagrams, past every failure that a controller could avoid.

The checker's symbolic search ends at the first failure. This one notes the states in which a step
fails, by the few slots that decide it, and goes on with the other steps.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable
from itertools import islice

from bp import ProgramError
from bp.statements import Start
from bpfiles.budget import Budget, ask_to_go_on, note_progress
from verification.checker.space.state_space import StateSpace
from verification.checker.space.tables import Tables
from verification.checker.symbolic.encoding import Diagram, LastingNodes, Overworked
from verification.checker.symbolic.entries import Entries, Untabled
from verification.checker.symbolic.model import Declined, Outgrown, Stage, SymbolicModel
from verification.checker.symbolic.relations import Relation, Rings, to_and_fro
from verification.checker.symbolic.search import WORK_UNASKED
from verification.checker.symbolic.stops import Claims
from verification.checker.violations import failure
from verification.plants.listed.exploring import WITH_HANGS
from verification.plants.stops import only_outcome
from verification.plants.symbolic.arithmetic import all_of
from verification.plants.symbolic.system import Failure

_MOST_WORK = 200_000_000
"""About half a minute, in the nodes that operations on diagrams go through."""
_BITS_EXPECTED = 100
_WALK, _LEAST_PATIENCE = 4000, 50
_WITNESSES, _IDLE_WITNESSES = 64, 3


def learn(space: StateSpace, budget: Budget) -> Learning:
    """Return all that a plant can reach, or raise `Declined` or `LimitReached`."""
    nodes = LastingNodes(_BITS_EXPECTED)
    nodes.work.most = WORK_UNASKED
    entries = Entries(Tables(space), budget, nodes.work.spend)
    starts = [state for _, state, _ in space.start()]
    entries.firsts = [entries.tables.encode(one) for one in starts if isinstance(one, tuple)]
    if len(entries.firsts) < len(starts):
        raise Declined("it can fail before its first event")
    claims, widths = Claims(entries.tables, WITH_HANGS), list[int]()
    try:
        _walk(entries, entries.firsts[0])
        while True:
            learning = Learning(SymbolicModel(entries, nodes, widths), claims, nodes)
            widths = learning.model.encoding.widths
            try:
                learning.run()
                nodes.work.most = math.inf
                return learning
            except Outgrown:
                ask_to_go_on()
    except Overworked:
        raise Declined("learning its steps takes too much work") from None
    except Untabled as untabled:
        cause = entries.obstacle_in(untabled.vector) or "a predicate on events fails"
        raise Declined(cause) from None


class Learning:
    """The search under one encoding. Events go by the checker's numbers."""

    def __init__(self, model: SymbolicModel, claims: Claims, nodes: LastingNodes) -> None:
        self.model, self.claims = model, claims
        self.rings = Rings(model.first)
        self._entries, self._encoding, self._nodes = model.entries, model.encoding, nodes
        self._space = model.tables.space
        self._failures: dict[Hashable, Failure] = {}
        self._failing: dict[int, Diagram] = defaultdict(lambda: model.encoding.nothing)
        self._broken = model.encoding.nothing
        """The vectors to which a step leads, and in which an invariant fails."""

    def run(self) -> None:
        """Find all reachable states, their steps, and the goals that they meet."""
        model, rings, directions, sweeps = self.model, self.rings, to_and_fro(), 1
        self._sound_among(rings.all)
        while True:
            system, known = model.stage.system, self._known()
            allowed = model.unsound().outside
            for event, states in system.chain(rings.all, allowed, islice(directions, sweeps)):
                rings.add(states, event)
                self._require_hope()
            fringe = self._sound_among(system.image(rings.all) & ~rings.all)
            self._sound_among(rings.all)
            if witness := self._learn_steps():
                _walk(self._entries, witness)
            elif not fringe.satisfiable() and model.stage.system is system:
                break
            # Where entries are missing, each further sweep makes the set more ragged, and larger.
            sweeps = 1 if self._known() != known else 2 * sweeps
            note_progress(self._encoding.count(rings.all), "states")
        for table in self.claims.tables.values():
            if model.failing([table], rings.all).satisfiable():
                raise Declined("one of its goals fails")

    def finished(self) -> tuple[Stage, list[Failure]]:
        """Return the steps that do not fail, and the failures."""
        encoding, known = self._encoding, self.model.stage
        stage, failures = Stage(encoding), list(self._failures.values())
        stage.selectable = known.selectable
        for event, relation in known.relations.items():
            encoding.nodes.heed_limits()
            left = self.rings.all & relation.preimage(self._broken)
            if left.satisfiable():
                failures += self._breaches(event, relation, left)
                relation = relation.where(self._keeping_invariants(relation))
            stage.relations[event] = relation
        return stage, failures

    def _keeping_invariants(self, relation: Relation) -> Diagram:
        to_after = self._encoding.variables(relation.writes).to_after
        passing = map(self.model.passing, self.model.tables.invariants)
        return all_of(self._encoding, (states.substitute(to_after) for states in passing))

    def _breaches(self, event: int, relation: Relation, left: Diagram) -> list[Failure]:
        """Return the failures of an event in some states, for each invariant that it breaks."""
        found = []
        for table in self.model.tables.invariants:
            breaking = ~self.model.passing(table)
            if (states := left & relation.preimage(breaking)).satisfiable():
                target = self._encoding.pick(relation.image(states) & breaking)
                error = self._entries.entry(table, target).error
                assert error is not None
                found.append(Failure(event, states, failure(error, only_outcome("failed"))))
                left &= ~states
        return found

    def _sound_among(self, states: Diagram) -> Diagram:
        """Return the vectors that keep the invariants, and learn what can be selected in them."""
        model = self.model
        for table in model.tables.invariants:
            for _, failing in model.answers(table, states):
                self._broken |= failing
            states &= ~self._broken
        unsound = states & model.obstructed
        if not unsound.satisfiable():
            model.learn_blocks(states)
            unsound = model.stage.any_failing.among(states)
        if unsound.satisfiable():
            raise Untabled(self._encoding.pick(unsound))
        return states

    def _learn_steps(self) -> list[int] | None:
        """Learn some missing steps for each event, and return a state that lacked one."""
        encoding, entries, witness = self._encoding, self._entries, None
        known, unlearned = self._known(), self.model.stage.unlearned
        for event, lacking in unlearned.items():
            encoding.nodes.heed_limits(self.rings.all)
            left, idle = lacking & ~self._failing[event] & self.rings.all, 0
            for _ in range(_WITNESSES):
                if not left.satisfiable() or idle == _IDLE_WITNESSES:
                    break
                self._require_hope()
                before, witness = self._known(), encoding.pick(left, entries.random)
                left &= ~self._take(witness, event)
                idle = idle + 1 if self._known() == before else 0
        if witness and self._known() == known:
            raise Declined("its relations lack a step that its tables have")
        return witness

    def _take(self, state: list[int], event: int) -> Diagram:
        """Take a step, and return the states in which it goes the same way."""
        try:
            return self._encoding.having(self._entries.step(state, event)[1])
        except Untabled as untabled:
            states = self._encoding.having(untabled.cells)
        steps = self._space.successors(self.model.tables.decode(state), [event])
        self._require_hope()
        errors = [end for _, end, _ in steps if isinstance(end, ProgramError)]
        if not errors or any(
            type(one.statement) is Start for one in self._space.threads.locals[1:]
        ):
            raise Declined("it starts child b-threads")
        if len(steps) > 1:
            raise Declined("a choice is made in a step that can fail")
        violation = failure(errors[0], only_outcome("failed"))
        cause = event, violation.kind, violation.message
        known = self._failures.get(cause, Failure(event, states, violation))
        self._failures[cause] = known._replace(states=known.states | states)
        self._failing[event] |= states
        return states

    def _known(self) -> tuple[int, list[Diagram]]:
        return self._entries.asked, [one for one in self._failing.values() if one.satisfiable()]

    def _require_hope(self) -> None:
        if self._space.has_priorities:
            raise Declined("it has priorities")
        if self._nodes.work.done > _MOST_WORK:
            raise Declined("it would take too long")


def _walk(entries: Entries, origin: list[int]) -> None:
    """Learn ahead, which costs far less than a round of work on diagrams."""
    patience = _LEAST_PATIENCE + len(entries.tables.slots)
    for _ in islice(entries.walk(origin, float("inf"), patience, past_failures=True), _WALK):
        pass
