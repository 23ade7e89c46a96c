"""An excerpt's states from the checker's own state space, in which equal states are one."""

from __future__ import annotations

from operator import itemgetter

from bp import Context, Event, ProgramError
from bp.lowlevel import Scene, id_order
from verification.checker.space.state_space import NO_EVENT, State, StateSpace, Step
from verification.excerpts.building import Successor
from verification.excerpts.views import ChoiceView, StateView, Viewer, value_text
from verification.traces.graph import ways

_ALLOWANCE = 600_000
_COST_OF_A_RUN = 100
"""Running the program's code once under watch, against listing one bid, entity or step."""

Node = State | StateView
"""What a failed step leaves is no state, so its view stands for it."""


class SearchedStates:
    """A `StateSource`. Any of its calls may raise `Refusal`."""

    def __init__(self, space: StateSpace) -> None:
        self._space = space
        self._viewer = Viewer(space.recipe)
        self._views: dict[State, tuple[StateView, list[Event]]] = {}
        self._steps: dict[State | None, tuple[dict[str, list[Step]], bool]] = {}
        self._listed = 0
        space.threads.goes_on = True

    @property
    def work(self) -> float:
        return (self._listed + _COST_OF_A_RUN * self._space.monitor.runs) / _ALLOWANCE

    def view(self, node: Node) -> StateView:
        if isinstance(node, StateView):
            return node
        if node not in self._views:
            view, _ = self._views[node] = self._new_view(node)
            self._listed += len(view.bids) + len(view.context) + len(view.requests)
        return self._views[node][0]

    def printed(self, node: State, request: int) -> str:
        return str(self._views[node][1][request])

    def successors(self, node: State | None, request: int) -> tuple[list[Successor], bool]:
        by_event, are_all = self._steps_from(node)
        text = "" if node is None else self.view(node).requests[request].event
        found = []
        for event, target, choices in by_event[text]:
            # The search resumes b-threads in an order of its own.
            ordered = sorted(choices, key=itemgetter(0))
            views = tuple(ChoiceView(name, at, value_text(value)) for name, at, value in ordered)
            end = target if isinstance(target, tuple) else self._failed(node, event, target)
            found.append(Successor(views, end))
        found.sort(key=itemgetter(0))
        return found, are_all or not any(successor.choices for successor in found)

    def _steps_from(self, state: State | None) -> tuple[dict[str, list[Step]], bool]:
        if state not in self._steps:
            steps, are_all = ways(self._space, state)
            self._listed += len(steps)
            by_event: dict[str, list[Step]] = {}
            for step in steps:
                by_event.setdefault(self._text(step[0]), []).append(step)
            self._steps[state] = by_event, are_all and not self._space.threads.left_unfollowed
        return self._steps[state]

    def _text(self, event: int) -> str:
        return "" if event == NO_EVENT else self._viewer.event(self._space.events[event])

    def _new_view(self, state: State) -> tuple[StateView, list[Event]]:
        space, context, error = self._space, self._space.context(state), None
        try:
            selectable = set(map(self._text, next(space.offers(state), ())))
        except ProgramError as failure:  # A blocking predicate has raised.
            selectable, error = set(), failure
        numbers = {self._text(event): event for event in sorted(space.requested(state))}
        blocking = [space.threads.locals[number] for number in state[1:]]
        blocking = [local for local in blocking if local.statement.block != ()]

        def blockers(event: Event) -> set[str]:
            number = numbers[self._viewer.event(event)]
            self._listed += len(blocking)
            found = [one for one in blocking if space.surely_blocks(one.number, number, context)]
            return {local.thread.name for local in found}

        view, events = self._viewer.state(
            space.bids(state), Context(context), space.has_ended(state), selectable, blockers
        )
        if error := error or (None if selectable else space.clean_up_error(state)):
            view = view._replace(outcome="failed", failure=error.summary)
        return view, events

    def _failed(self, state: State | None, event: int, error: ProgramError) -> StateView:
        space = self._space
        if state is None:
            entities = sorted(space.recipe.entities.values(), key=lambda one: id_order(one.id))
        else:
            # The effects come first, and what they leave is what an invariant has refused.
            after = Scene(space.recipe, space.context(state)).after(space.events[event])
            entities = list(after)
        self._listed += len(entities)
        return StateView((), self._viewer.context(entities), failure=error.summary)
