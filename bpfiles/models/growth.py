"""Proving that a Petri net is unbounded, so that no search waits for its end.

If some transitions lead from a reachable marking to one that covers it, with no fewer tokens
anywhere and more somewhere, they can repeat for ever (Karp and Miller). Such a pair is sought
breadth first, and then along random walks. Finding none proves nothing.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from bpfiles.budget import ask_to_go_on
from bpfiles.models.expressions import Constant, Operation, Operator, Variable, evaluate
from bpfiles.models.model import EventStep, Model
from bpfiles.models.starts import first_values

_FIRST_WORK, _MORE_WORK = 50_000, 3_000_000
"""How many transitions and markings are looked at, before and after the test of structure."""
_WALK = 300
_SHOWN = 8

_Marking = tuple[int, ...]


class _Transition(NamedTuple):
    name: str
    takes: tuple[tuple[int, int], ...]
    changes: dict[int, int]


class _Visit(NamedTuple):
    marking: _Marking
    transition: str
    parent: _Visit | None


def growth_of(model: Model | None) -> str | None:
    """Return why a net has no end of markings, naming a place that grows, if that is found."""
    if model is None or not model.is_net:
        return None
    net = _Net(model)
    found = net.search(_FIRST_WORK, net.breadth_first())
    if found or net.is_exhausted or not net.can_grow():
        return found
    return net.search(_MORE_WORK, net.breadth_first()) or net.search(_MORE_WORK, net.walks())


class _Net:
    def __init__(self, model: Model) -> None:
        self._places = {variable: index for index, variable in enumerate(model.domains)}
        self._origins = [component.origin for component in model.components]
        first = first_values(model)
        self._start = _Visit(tuple(int(first[place]) for place in self._places), "", None)
        self._transitions = [self._transition(*named) for named in model.steps.items()]
        self._work = 0
        self.is_exhausted = False

    def _transition(self, name: str, step: EventStep) -> _Transition:
        takes = []
        for need in step.plant:
            match need.condition:
                case Operation(Operator.AT_MOST, (Constant(int(weight)), Variable() as place)):
                    takes.append((self._places[place], weight))
                case other:
                    raise AssertionError(f"a place asks only for tokens, not for {other}")
        changes = {
            self._places[place]: int(evaluate(after, lambda _: 0))
            for place, after in step.updates.items()
        }
        return _Transition(name, tuple(takes), changes)

    def search(self, work: int, visits: Iterator[_Visit]) -> str | None:
        """Compare each marking with those on the way to it."""
        self._work = 0
        for visit in visits:
            ask_to_go_on()
            earlier = visit.parent
            while earlier:
                self._work += 1
                covers = all(map(operator.le, earlier.marking, visit.marking))
                if covers and earlier.marking != visit.marking:
                    return self._proof(earlier, visit)
                earlier = earlier.parent
            if self._work > work:
                break
        return None

    def breadth_first(self) -> Iterator[_Visit]:
        seen, visits = {self._start.marking}, [self._start]
        for visit in visits:
            for transition in self._enabled(visit):
                following = self._fire(visit, transition)
                if following.marking not in seen:
                    seen.add(following.marking)
                    visits.append(following)
                    yield following
        self.is_exhausted = True

    def walks(self) -> Iterator[_Visit]:
        random = Random(0)
        while self._enabled(self._start):
            visit = self._start
            for _ in range(_WALK):
                if enabled := self._enabled(visit):
                    visit = self._fire(visit, random.choice(enabled))
                    yield visit

    def can_grow(self) -> bool:
        """Return whether any mix of transitions adds tokens and removes none, enabled or not."""
        from scipy.optimize import linprog
        from scipy.sparse import dok_array

        losses = dok_array((len(self._places), len(self._transitions)))
        for column, transition in enumerate(self._transitions):
            for place, change in transition.changes.items():
                losses[place, column] = -change
        best = linprog(losses.sum(axis=0), losses, [0] * len(self._places), bounds=(0, 1))
        return bool(not best.success or best.fun < -1e-9)

    def _enabled(self, visit: _Visit) -> list[_Transition]:
        self._work += len(self._transitions)
        marking = visit.marking
        return [
            transition
            for transition in self._transitions
            if all(marking[place] >= weight for place, weight in transition.takes)
        ]

    def _fire(self, visit: _Visit, transition: _Transition) -> _Visit:
        self._work += len(self._places) // 10
        marking = list(visit.marking)
        for place, change in transition.changes.items():
            marking[place] += change
        return _Visit(tuple(marking), transition.name, visit)

    def _proof(self, earlier: _Visit, later: _Visit) -> str:
        stem, whole = _path(earlier), _path(later)
        place, index = next(
            (place, index)
            for place, index in self._places.items()
            if later.marking[index] > earlier.marking[index]
        )
        when = f"after {_some(stem)}" if stem else "from the start"
        return (
            f"{self._origins[index]}: the net is unbounded, as the place {place.entity} grows "
            f"without end: {when}, the sequence {_some(whole[len(stem) :])} can repeat for ever, "
            "and adds to it each time"
        )


def _path(visit: _Visit) -> list[str]:
    names = []
    while visit.parent:
        names.append(visit.transition)
        visit = visit.parent
    return names[::-1]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more
