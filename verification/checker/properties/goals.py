"""Asking whether an event or a state meets a goal."""

from __future__ import annotations

from functools import partial

from bp import EventSet
from bp.lowlevel import Property, holds_event, is_true
from verification.checker.properties.endings import Inspections, Marked
from verification.checker.space.state_space import State, StateSpace


class Goal:
    """A `sometimes` or an `always_possible`. Its questions may raise `ProgramError`."""

    def __init__(self, space: StateSpace, claim: Property) -> None:
        self.name = claim.name
        self.is_event = isinstance(claim.test, EventSet)
        self._space = space
        self._test = claim.test
        self._label = f"property {claim.name!r}"
        self._answers: dict[int, bool] = {}

    def is_met_by(self, event: int) -> bool:
        """Return whether selecting the event meets the goal."""
        if not isinstance(self._test, EventSet):
            return False
        if event not in self._answers:
            action = partial(holds_event, self._test, self._space.events[event], self._label)
            self._answers[event] = self._space.monitor.run(self._label, action)
        return self._answers[event]

    def is_met_in(self, state: State) -> bool:
        """Return whether the state's context meets the goal."""
        if isinstance(self._test, EventSet):
            return False
        context = self._space.context(state)
        if context.number not in self._answers:
            action = partial(is_true, context, self._label, self._test)
            self._answers[context.number] = self._space.monitor.run(self._label, action)
        return self._answers[context.number]


def inspections_at_stop(space: StateSpace, state: State, inspections: Inspections) -> Inspections:
    """Return `inspections.at_stop` for a state, with the marking's code under watch."""
    for claim in space.recipe.possibilities:
        if isinstance(claim, Marked):
            action = partial(inspections.at_stop, space.recipe, space.context(state))
            return space.monitor.run(f"property {claim.name!r}", action)
    return inspections
