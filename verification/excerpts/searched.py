"""An excerpt's states from the checker's own state graph, in which equal states are one."""

from __future__ import annotations

from functools import partial
from operator import itemgetter

from bp import Context, Event, ProgramError
from bp.context import id_order
from bp.foresight import Scene
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT, State
from verification.excerpts.building import Node, Successor
from verification.excerpts.views import ChoiceView, StateView, Viewer
from verification.traces.graph import Way, ways

_ALLOWANCE = 600_000
_COST_OF_A_RUN = 100
"""Running the program's code once under watch, against listing one bid, entity or step."""


class SearchedStates:
    """A `StateSource` on a state space. Any of its calls may raise `Refusal`."""

    def __init__(self, space: StateSpace) -> None:
        self._space, self._seen = space, Exploration(space)
        self._viewer = Viewer(space.recipe, partial(space.monitor.run, "the environment"))
        self._views: dict[int, tuple[StateView, list[Event]]] = {}
        self._steps: dict[int, tuple[dict[str, list[Way]], bool]] = {}
        self._listed = 0
        space.threads.goes_on = True

    @property
    def work(self) -> float:
        return (self._listed + _COST_OF_A_RUN * self._space.monitor.runs) / _ALLOWANCE

    def view(self, node: Node) -> StateView:
        if isinstance(node, StateView):
            return node
        if node not in self._views:
            view, _ = self._views[node] = self._new_view(self._seen.states[node])
            self._listed += len(view.bids) + len(view.context) + len(view.requests)
        return self._views[node][0]

    def printed(self, node: int, request: int) -> str:
        return str(self._views[node][1][request])

    def successors(self, node: int | None, request: int) -> tuple[list[Successor], bool]:
        by_event, are_all = self._steps_from(START if node is None else node)
        text = "" if node is None else self.view(node).requests[request].event
        found = []
        for event, target, choices in by_event[text]:
            # The search resumes b-threads in an order of its own.
            ordered = sorted(choices, key=itemgetter(0))
            views = tuple(ChoiceView.of(*choice, is_at_start=node is None) for choice in ordered)
            end = target if isinstance(target, int) else self._failed(node, event, target)
            found.append(Successor(views, end))
        found.sort(key=itemgetter(0))
        return found, are_all or not any(successor.choices for successor in found)

    def _steps_from(self, number: int) -> tuple[dict[str, list[Way]], bool]:
        if number not in self._steps:
            steps, are_all = ways(self._seen, number)
            self._listed += len(steps)
            by_event: dict[str, list[Way]] = {}
            for step in steps:
                by_event.setdefault(self._text(step[0]), []).append(step)
            self._steps[number] = by_event, are_all and not self._space.threads.left_unfollowed
        return self._steps[number]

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
        if not error and not selectable:
            error = space.clean_up_error(state)
        return view.failing(error), events

    def _failed(self, node: int | None, event: int, error: ProgramError) -> StateView:
        space = self._space
        if node is None:
            entities = sorted(space.recipe.entities.values(), key=lambda one: id_order(one.id))
        else:
            # The effects come first, and what they leave is what an invariant has refused.
            scene = Scene(space.recipe, space.context(self._seen.states[node]))
            entities = list(scene.after(space.events[event]))
        self._listed += len(entities)
        return self._viewer.failed_step(entities, error)
