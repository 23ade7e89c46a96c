"""The symbolic search, which gives the verdict that the explicit one would, without listing states.

Two searches take turns. The breadth-first one judges layer after layer, so it finds a shortest
violation, even in an endless program. But its diagrams are large. Chaining finds all reachable
states far sooner, and if nothing is wrong with them, the layers are not needed. Turns are measured
in work and never in seconds, so the result is the same in every process.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from itertools import islice

from oxidd.util import DDMemoryError

from bp import Trace
from bpfiles.budget import Budget, LimitReached, ask_to_go_on, reason_to_stop
from bpfiles.watchdog import outwards
from verification.checker.refusal import Refusal
from verification.checker.search import Progress, Reporter
from verification.checker.space.state_space import StateSpace
from verification.checker.space.tables import Tables
from verification.checker.symbolic.encoding import BYTES_OF_NODE, Crowded, Diagram, Nodes
from verification.checker.symbolic.entries import Entries, Untabled
from verification.checker.symbolic.found import Found, FoundInTables
from verification.checker.symbolic.layers import Layers, Violated
from verification.checker.symbolic.model import Declined, Outgrown, SymbolicModel
from verification.checker.symbolic.relations import Rings, to_and_fro
from verification.checker.symbolic.stops import Claims, SymbolicStops
from verification.checker.symbolic.whole import WholeGraph
from verification.checker.violations import Inspections, Violation

WORK_UNASKED = 400_000_000
"""About a minute. Work is counted in the nodes that operations on diagrams go through."""
_FIRST_TURN = 1_000_000
_CHAINING_SHARE = 8
"""Chaining may do so many times the work of the layers."""
_FIRST_NODES, _MOST_NODES = 2**22, 2**26
_GROWTH, _FILLING_WORK = 4, 5
_FIRST_WALK, _LEAST_PATIENCE = 4000, 50


class SymbolicSearch:
    """One search. `cut_short` says why it is not whole. Close it, to end OxiDD's threads.

    >>> from bp import Event, Program, sync
    >>> def lamp(number):
    ...     while True:
    ...         yield sync(request=Event("on", number))
    ...         yield sync(request=Event("off", number))
    >>> program = Program()
    >>> for number in range(70):
    ...     _ = program.add(lamp, number)
    >>> with StateSpace(program) as space:
    ...     search = SymbolicSearch(space, Budget(), Inspections(deadlocks=True))
    ...     search.run(), search.states == 2**70, search.close()
    (None, True, None)
    """

    def __init__(
        self,
        space: StateSpace,
        budget: Budget,
        inspections: Inspections,
        progress: Callable[[Progress], object] | None = None,
        most_work: float = math.inf,
    ) -> None:
        self.cut_short: str | None = None
        self.states = self.transitions = 0
        self.can_stop = False
        self.still_waiting: tuple[str, ...] = ()
        self.space, self.budget, self.inspections = space, budget, inspections
        self.entries = Entries(Tables(space), budget, self.spend)
        self.claims = Claims(self.entries.tables, inspections)
        self.witnesses = self.claims.witnesses
        self.may_chain = budget.depth == math.inf
        """Whether chaining can still spare the layers."""
        self.work = 0
        self.layers_allowance: float = _FIRST_TURN
        """The work that the layers may do before chaining has its next turn."""
        self._most_work = most_work
        self._nodes: Nodes | None = None
        self._walk_length = _FIRST_WALK
        self._refusal: Refusal | None = None
        self._reporter = Reporter(progress)
        self._attempt: _Attempt | None = None

    def run(self) -> Violation | None:
        """Search until a limit, the first violation or the last state, or raise `Declined`."""
        if self.inspections.all_violations:
            raise Declined("it looks for the first violation only")
        if self.space.recipe.leads_to:
            raise Declined("it does not decide leads_to")
        violation = None
        try:
            self._search()
        except Violated as found:
            violation = found.violation
        except LimitReached as limit:
            self.cut_short = str(limit)
        except Declined:
            if not self._refusal:  # Another engine might never meet it, in the same space.
                raise
        finally:
            self.states = self._standing()[0]
        self._most_work = math.inf  # What is left is to count, and to serve the audit.
        if self._attempt and self._nodes:
            self._nodes.is_final = True
            self.states, self.transitions = self._attempt.extent(violation is not None)
        if self._refusal and (violation is None or violation.kind in ("unreachable", "no-return")):
            raise self._refusal
        if violation and violation.error:
            _release_frames(violation.error)
        return violation

    def searched(self) -> Found:
        """Return what the audit needs of a whole search."""
        assert self._attempt is not None and self._attempt.found is not None
        return self._attempt.found

    def suspect_trace(self) -> Trace:
        """After a refusal, return where plain runs should begin. No one state is to blame here."""
        return Trace()

    def close(self) -> None:
        """Let go of the diagrams."""
        if self._attempt and self._attempt.found:
            self._attempt.found.close()
        self._attempt = self._nodes = None

    def spend(self, work: int = 0) -> None:
        """Count some work, and raise `LimitReached` or `Declined` if there may be no more."""
        self.work += work
        if self.work > self._most_work:
            raise Declined("it would take too long")
        ask_to_go_on()
        self.report()

    def report(self) -> None:
        """Tell how far the search has come, unless that was told a moment ago."""
        self._reporter.report(self._standing)

    @contextlib.contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """Leave it to the layers to judge what goes wrong here, since less deep faults go first."""
        try:
            yield
        except Untabled:
            self.may_chain = False
        except Refusal as refusal:  # It is kept, as it may not be raised a second time.
            self.may_chain, self._refusal = False, self._refusal or refusal

    def walk(self, origin: list[int], most_entries: float) -> None:
        """Learn ahead from a state, a little further each time."""
        patience = _LEAST_PATIENCE + len(self.entries.tables.slots)
        steps = self.entries.walk(origin, self.budget.depth, patience)
        for length, _ in enumerate(islice(steps, self._walk_length), 1):
            if self.entries.asked > most_entries:
                break
            if length == self._walk_length:
                self._walk_length *= 2

    def _search(self) -> None:
        starts = [state for _, state, _ in self.space.start() if isinstance(state, tuple)]
        try:
            firsts = self.entries.firsts = [self.entries.tables.encode(state) for state in starts]
        except Refusal as refusal:
            raise Declined(str(refusal)) from None
        if len(starts) < len(self.space.start()):
            self.may_chain = False
        elif firsts:
            with self.looking_ahead():
                self.walk(firsts[0], self.budget.states / 4 - len(firsts[0]))
        self._nodes = Nodes(_FIRST_NODES, self.spend)
        widths: list[int] = []
        while True:
            is_crowded, self.states = False, self._standing()[0]
            self._attempt = None
            try:
                self._attempt = _Attempt(self, self._nodes, widths)
                widths = self._attempt.encoding.widths
                self.can_stop, self.still_waiting = self._attempt.run()
                return
            except Outgrown:
                pass
            except (Crowded, DDMemoryError):
                is_crowded = True
            if is_crowded:
                self._enlarge(self._nodes.capacity)

    def _enlarge(self, capacity: int) -> None:
        """Replace the store of diagrams, which has run full, by a larger one."""
        self.close()
        if capacity >= _MOST_NODES:
            raise Declined("its decision diagrams grow too large")
        self.spend(_FILLING_WORK * capacity)
        if reason_to_stop(_GROWTH * capacity * BYTES_OF_NODE // 2):  # Listed states may still fit.
            raise Declined("its decision diagrams outgrow the memory limit")
        self._nodes = Nodes(_GROWTH * capacity, self.spend)

    def _standing(self) -> tuple[int, int, int]:
        return self._attempt.standing() if self._attempt else (self.states, 0, 0)


def _release_frames(error: BaseException) -> None:
    """Empty the search's finished frames, through which an error would keep all diagrams alive."""
    for frame in outwards(error.__traceback__.tb_frame) if error.__traceback__ else ():
        if frame.f_globals.get("__package__") == __package__:
            with contextlib.suppress(RuntimeError):  # It is still running.
                frame.clear()


class _Attempt:
    """The search under one encoding. What it learns outlasts it."""

    def __init__(self, search: SymbolicSearch, nodes: Nodes, widths: list[int]) -> None:
        self.found: Found | None = None
        self._search, self._entries = search, search.entries
        self._model = SymbolicModel(search.entries, nodes, widths)
        self.encoding = self._model.encoding
        self._layers = Layers(self._model, search.claims, search.budget)
        self._chained = Rings(self._model.first)

    def run(self) -> tuple[bool, tuple[str, ...]]:
        """Return what `WholeGraph.judge` does, or raise `Violated`, or what is in the way."""
        rings = self._take_turns()
        self._model.learn_steps(rings.all)
        self.found = FoundInTables(self._entries, self._model.stage, rings)
        return self._whole(rings).judge()

    def standing(self) -> tuple[int, int, int]:
        """Return how many states are found, how many are in the last layer, and its depth."""
        count, layers = self.encoding.count, self._layers
        states = max(count(layers.rings.all), count(self._chained.all))
        return states, count(layers.last), layers.depth

    def extent(self, is_violated: bool) -> tuple[int, int]:
        """Return the numbers of states and transitions. Those beyond a violation do not count."""
        states, transitions = self.standing()[0], 0
        if self.found:
            return states, self.found.transitions
        if is_violated:
            states = self.encoding.count(self._layers.rings.all)
        if self._layers.expanded:
            system, sources = self._layers.expanded
            with contextlib.suppress(LimitReached, DDMemoryError):
                transitions = system.count(sources)
        return states, transitions

    def _whole(self, rings: Rings) -> WholeGraph:
        return WholeGraph(self._model, self._search.claims, self._layers, rings.all)

    def _take_turns(self) -> Rings:
        """Return all reachable states, once no path shows a violation and goals have witnesses."""
        search, chaining = self._search, self._chaining()
        limit = None
        while search.may_chain or limit:
            while search.layers_allowance > 0:
                before = search.work
                try:
                    if not self._layers.advance():
                        return self._layers.rings
                finally:
                    search.layers_allowance -= search.work - before
            if limit:
                raise limit
            before = search.work
            try:
                with search.looking_ahead():
                    if not next(chaining, False):
                        break
            except LimitReached as reached:  # A violation may still be within what is learned.
                search.layers_allowance, limit = _FIRST_TURN, reached
            finally:
                search.layers_allowance += (search.work - before) / _CHAINING_SHARE
        whole = self._whole(self._chained)
        if search.may_chain and not whole.has_bad_ending():
            awaited = {goal.name for goal in search.claims.open_goals() if whole.is_settled(goal)}
            while not awaited.issubset(search.witnesses) and self._layers.advance():
                pass
            return self._chained
        search.may_chain = False
        while self._layers.advance():
            pass
        return self._layers.rings

    def _chaining(self) -> Iterator[bool]:
        """Find all reachable states, yielding at the end of each turn, or raise `Untabled`.

        It goes only through states that are known to be sound, so all that it asks is reachable.
        """
        model, rings = self._model, self._chained
        directions, sweeps = to_and_fro(), 1
        while True:
            self._require_sound(rings.all)
            system, asked = model.stage.system, self._entries.asked
            allowed = model.unsound().outside
            for event, states in system.chain(rings.all, allowed, islice(directions, sweeps)):
                rings.add(states, event)
                yield True
            fringe = system.image(rings.all) & ~rings.all
            self._require_sound(fringe)
            self._require_sound(rings.all)
            if model.learn_some_steps(rings.all):
                assert model.witness is not None
                self._search.walk(model.witness, math.inf)
            elif not fringe.satisfiable() and model.stage.system is system:
                return
            # Where entries are missing, each further sweep makes the set more ragged, and larger.
            sweeps = 1 if self._entries.asked > asked else 2 * sweeps
            yield True

    def _require_sound(self, states: Diagram) -> None:
        """Learn the invariants and the blocks in some states, and raise `Untabled` if any fails."""
        unsound = self._model.failing(self._model.tables.invariants, states)
        unsound |= states & self._model.obstructed
        if not unsound.satisfiable():
            self._model.learn_blocks(states)
            unsound = self._model.stage.any_failing.among(states)
        if unsound.satisfiable():
            raise Untabled(self.encoding.pick(unsound))
        SymbolicStops(self._model, self._search.claims).require_cold()
