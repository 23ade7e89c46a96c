"""The two sources of an excerpt's states.

`SearchedStates` reads the checker's own state graph, in which equal states are one. `PlainStates`
is for a program whose search cannot be trusted. Such a program may keep state anywhere, so each
run has a process of its own, and no two states are taken to be the same.
"""

from __future__ import annotations

import contextlib
import math
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from bp import Context, Event, Program, ProgramError
from bp.context import id_order
from bp.foresight import Scene
from bpfiles.budget import Budget, LimitReached
from verification.checker.audit.plain_run import PlainRun, Scripted
from verification.checker.audit.processes import Executor, Forked, Unavailable
from verification.checker.graph import START, Exploration
from verification.checker.purity.calls import Calls
from verification.checker.refusal import Refusal
from verification.checker.space.state_space import StateSpace
from verification.checker.space.stepping import NO_EVENT, State
from verification.excerpts.building import Script, ScriptStep, Successor
from verification.excerpts.views import ChoiceView, StateView, Viewer
from verification.traces.graph import Way, ways

_ALLOWANCE = 600_000
_COST_OF_A_RUN = 100
"""Running the program's code once under watch, against listing one bid, entity or step."""

Node = int | StateView
"""A state's number. What a failed step leaves is no state, so its view stands for it."""

MOST_RUNS = 60
_Choices = tuple[ChoiceView, ...]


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
            views = tuple(ChoiceView.of(*choice) for choice in ordered)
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
        if error:
            view = view._replace(outcome="failed", failure=error.summary)
        return view, events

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


class _Arrival(NamedTuple):
    """A step that a run took, and what it saw then."""

    step: ScriptStep
    option_counts: tuple[int, ...]
    view: StateView
    printed: tuple[str, ...]


class PlainStates:
    """A `StateSource` whose nodes form a tree. It begins by running each of the `scripts`."""

    def __init__(
        self,
        executor: Executor,
        scripts: Sequence[Script],
        deadline: float,
        megabytes: float | None,
    ) -> None:
        self.ran_out_of_time = False
        self._executor, self._deadline, self._megabytes = executor, deadline, megabytes
        self._nodes: list[tuple[int | None, _Arrival]] = []
        self._children: dict[tuple[int | None, str], dict[_Choices, int]] = {}
        for steps in [script.steps for script in scripts] or [[ScriptStep("")]]:
            self._run(steps)
        # Only forks are cheap enough, and clean enough, to branch off the scripts.
        self._runs = 0 if isinstance(executor, Forked) else MOST_RUNS

    @property
    def work(self) -> float:
        return self._runs / MOST_RUNS

    def view(self, node: int) -> StateView:
        return self._nodes[node][1].view

    def printed(self, node: int, request: int) -> str:
        return self._nodes[node][1].printed[request]

    def successors(self, node: int | None, request: int) -> tuple[list[Successor], bool]:
        event = "" if node is None else self.view(node).requests[request].event
        children = self._children.setdefault((node, event), {})
        are_all = True
        # A run shows how many options each of its choices had, and so which runs are still to do.
        prefixes: deque[_Choices] = deque([()])
        while prefixes:
            prefix = prefixes.popleft()
            if _child_with(prefix, children) is None and self._runs < MOST_RUNS:
                self._runs += 1
                self._run([*self._steps_to(node), ScriptStep(event, prefix)])
            if (child := _child_with(prefix, children)) is None:
                are_all = False
                continue
            (_, choices), counts, *_ = self._nodes[child][1]
            for at in range(len(prefix), len(choices)):
                others = set(range(min(counts[at], MOST_RUNS))) - {choices[at].option}
                prefixes += [(*choices[:at], choices[at]._replace(option=n)) for n in others]
                are_all &= counts[at] <= MOST_RUNS
        return [Successor(choices, children[choices]) for choices in sorted(children)], are_all

    def _steps_to(self, node: int | None) -> list[ScriptStep]:
        steps = []
        while node is not None:
            node, arrival = self._nodes[node]
            steps.append(arrival.step)
        return steps[::-1]

    def _run(self, steps: Sequence[ScriptStep]) -> None:
        job = partial(_follow_within, steps=steps, megabytes=self._megabytes)
        try:
            arrivals = self._executor.run(job, self._deadline)
        except Unavailable:
            self.ran_out_of_time = time.monotonic() >= self._deadline
            return
        node = None
        for arrival in arrivals:
            children = self._children.setdefault((node, arrival.step.event), {})
            child = children.setdefault(arrival.step.choices, len(self._nodes))
            if child == len(self._nodes):
                self._nodes.append((node, arrival))
            elif self.view(child) != arrival.view:
                return  # The program does not repeat itself, so this run branches off nothing.
            node = child


def _child_with(prefix: _Choices, children: dict[_Choices, int]) -> int | None:
    wanted = [choice[:2] for choice in prefix]
    for choices, child in children.items():
        if [choice[:2] for choice in choices[: len(wanted)]] == wanted:
            return child
    return None


def _follow_within(
    program: Program, steps: Sequence[ScriptStep], megabytes: float | None
) -> list[_Arrival]:
    try:
        with Budget(seconds=math.inf, megabytes=megabytes):
            return _follow(program, steps)
    except LimitReached:
        return []


def _follow(program: Program, steps: Sequence[ScriptStep]) -> list[_Arrival]:
    """Take steps as far as they fit, and as far as the program leaves the outside world alone."""
    viewed, arrivals = _ViewedRun(program), []
    with viewed.run, contextlib.suppress(Refusal):
        for step in steps:
            if step.event and step.event not in viewed.selectable:
                break
            arrivals.append(Calls().run("", partial(viewed.take, step)))
    return arrivals


class _ViewedRun:
    """A plain run whose script is text, with a view of each state."""

    def __init__(self, program: Program) -> None:
        self.run = PlainRun(program, self._choose)
        self.selectable: dict[str, Event] = {}
        self._viewer = Viewer(self.run.machine.recipe)
        self._chosen: list[tuple[ChoiceView, int]] = []

    def take(self, step: ScriptStep) -> _Arrival:
        self._chosen = []
        events: list[Event] = []
        try:
            self.run.take(self.selectable[step.event] if step.event else None, step.choices)
            view, events = self._view()
        except ProgramError as error:
            view = self._viewer.failed_step(Context(self.run.machine.store), error)
        self.selectable = {view.requests[at].event: events[at] for at in view.selectable}
        taken = ScriptStep(step.event, tuple(choice for choice, _ in self._chosen))
        counts = tuple(count for _, count in self._chosen)
        return _Arrival(taken, counts, view, tuple(map(str, events)))

    def _view(self) -> tuple[StateView, list[Event]]:
        machine, error = self.run.machine, None
        try:
            selectable = set(map(self._viewer.event, self.run.selectable()))
        except ProgramError as failure:  # A blocking predicate has raised.
            selectable, error = set(), failure
        view, events = self._viewer.state(
            self.run.bids(), Context(machine.store), machine.ended, selectable, machine.blockers
        )
        if not (selectable or error):
            try:
                machine.shut_down(quietly=False)
            except ProgramError as failure:
                error = failure
        if error:
            view = view._replace(outcome="failed", failure=error.summary)
        return view, events

    def _choose(self, thread: str, options: tuple[Any, ...], scripted: Scripted | None) -> int:
        # Without a script, options take turns, so that a retry comes to an end.
        option = (scripted[1] if scripted else len(self._chosen)) % len(options)
        self._chosen.append((ChoiceView.of(thread, option, options[option]), len(options)))
        return option
