"""Saturation (Ciardo, Lüttgen and Siminiceanu): a fixpoint that is taken from the bottom up.

Each node of a diagram is closed under the events that touch nothing above it, before any higher
event is taken. The diagrams then stay close to their final size, where a sweep over all events
makes ragged sets that are far larger. It gives no paths, and it needs all steps to be known.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Generator

from verification.checker.symbolic.encoding import Diagram, cofactors
from verification.checker.symbolic.relations import Relation, System

_Task = tuple[Diagram, Diagram, int]
"""Some states and the set to stay within, both below some variable."""
_Work = Generator[_Task, Diagram, Diagram]


def saturated(
    system: System, states: Diagram, within: Diagram, *, backwards: bool = False
) -> Diagram:
    """Add to some states all that they lead to, or all that lead to them, within a set.

    >>> from verification.checker.symbolic.encoding import Encoding, Nodes
    >>> bits = Encoding(Nodes(2**20), widths=[1] * 50, order=range(50))
    >>> setting = {n: Relation(bits, bits.becomes(n, 1), frozenset([n])) for n in range(50)}
    >>> bits.count(saturated(System(bits, setting), bits.single([]), bits.everything)) == 2**50
    True
    """
    return _Saturation(system, backwards).run(states, within)


class _Saturation:
    """The recursion, with its own stack, since a diagram may be deeper than Python's."""

    def __init__(self, system: System, backwards: bool) -> None:
        self._encoding = encoding = system.encoding
        self._step = Relation.preimage if backwards else Relation.image
        self._events: dict[int, list[Relation]] = defaultdict(list)
        """By the highest variable that they read or write."""
        for relation in system.relations.values():
            written = [encoding.position(slot) for slot in relation.writes if encoding.widths[slot]]
            if written:
                top = min(written)
                if (read := relation.steps.node_var()) is not None:
                    top = min(top, read - read % 2)  # The even variable of its pair.
                self._events[top].append(relation)
        self._tops = sorted(self._events)
        self._done: dict[_Task, Diagram] = {}

    def run(self, states: Diagram, within: Diagram) -> Diagram:
        stack = [self._closed(states, within, 0)]
        answer: Diagram | None = None
        while stack:
            try:
                task = next(stack[-1]) if answer is None else stack[-1].send(answer)
            except StopIteration as stop:
                stack.pop()
                answer = stop.value
            else:
                stack.append(self._closed(*task))
                answer = None
        assert answer is not None
        return answer

    def _closed(self, states: Diagram, within: Diagram, variable: int) -> _Work:
        """Close some states under the events that begin at a variable or below it."""
        index = bisect_left(self._tops, variable)
        if index == len(self._tops) or not states.satisfiable() or states == within:
            return states
        tops = self._tops[index], states.node_var(), within.node_var()
        variable = min(top for top in tops if top is not None)
        if (found := self._done.get((states, within, variable))) is not None:
            return found
        found = yield from self._closed_below(states, within, variable)
        while variable in self._events:
            grown = found
            for relation in self._events[variable]:
                self._encoding.nodes.heed_limits()
                grown |= self._step(relation, grown) & within
            if grown == found:
                break
            found = yield from self._closed_below(grown, within, variable)
        self._done[states, within, variable] = self._done[found, within, variable] = found
        return found

    def _closed_below(self, states: Diagram, within: Diagram, variable: int) -> _Work:
        self._encoding.nodes.heed_limits()
        high, low = cofactors(states, variable)
        within_high, within_low = cofactors(within, variable)
        high = yield high, within_high, variable + 2
        low = yield low, within_low, variable + 2
        return self._encoding.nodes.manager.var(variable).ite(high, low)
