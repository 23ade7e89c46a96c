"""An excerpt's states from plain runs, for a program whose search cannot be trusted.

Such a program may keep state anywhere, so each run has a process of its own, and no two states are
taken to be the same.
"""

from __future__ import annotations

import contextlib
import math
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from bp import Context, Event, Program, ProgramError
from bpfiles.budget import Budget, LimitReached
from verification.checker.audit.plain_run import PlainRun, Scripted
from verification.checker.audit.processes import Executor, Forked, Unavailable
from verification.checker.purity.calls import Calls
from verification.checker.refusal import Refusal
from verification.excerpts.building import Script, ScriptStep, Successor
from verification.excerpts.views import ChoiceView, StateView, Viewer

MOST_RUNS = 60
"""How many runs may branch off the traces."""

_Choices = tuple[ChoiceView, ...]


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
        return view.failing(error), events

    def _choose(self, thread: str, options: tuple[Any, ...], scripted: Scripted | None) -> int:
        # Without a script, options take turns, so that a retry comes to an end.
        option = (scripted[1] if scripted else len(self._chosen)) % len(options)
        view = ChoiceView.of(thread, option, options[option], is_at_start=not self.run.events)
        self._chosen.append((view, len(options)))
        return option
