"""An excerpt: the bounded part of a state graph that a report lets its reader step through.

It holds the states along some traces, and then those nearest to them, breadth first, until it has
enough states or text. A `StateSource` supplies them, and knows each by a *node* of its own, which
the excerpt replaces with a number. A step has several *branches* if b-threads make choices in it.
"""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from bp import Trace
from verification.excerpts.views import ChoiceView, StateView, event_text

if TYPE_CHECKING:
    from verification.plants.verdict import RuleUse

Node = int | StateView
"""How a source knows a state: by a number of its own.

What a failed step leaves is no state, so its view stands for it.
"""

_Move = tuple[int, int]
"""The index of a request in its state, and of a branch among that request's."""

START = -1
"""Stands for a state before the program starts. Its only request, 0, leads to the first states."""

MOST_STATES = 500
"""How many states an excerpt holds beside those of the traces."""
MOST_STEPS = 1000
"""How many steps of one trace it holds. A longer one loses its beginning."""
MOST_BRANCHES = 100
"""How many branches of one step it lists."""
MOST_CHARACTERS = 1_000_000
"""Roughly how much text the traces' states may take. The other states get as much again."""
MOST_SECONDS = 8
"""The processor time for finding the other states. Only very slow steps meet this limit first."""

# Estimates of the room that these take in a page.
_CHARACTERS_OF_A_CHANGE = 8
_CHARACTERS_OF_A_BRANCH = 60


class Successor(NamedTuple):
    """Where a step leads if its choices turn out this way."""

    choices: tuple[ChoiceView, ...]
    node: Node


class StateSource(Protocol):
    """Knows a program's states, each by a node. The node `None` is before the start."""

    @property
    def work(self) -> float:
        """Its work so far, without a clock, in units of what the traces' neighbours may take."""

    def view(self, node: Any) -> StateView:
        """Return what there is to see in a node that `successors` gave."""

    def successors(self, node: Any, request: int) -> tuple[list[Successor], bool]:
        """Return where one of a view's requests leads, and whether that list is complete."""

    def printed(self, node: Any, request: int) -> str:
        """Return a request's event as `str` gives it, which is all that a stored verdict has."""


class ScriptStep(NamedTuple):
    """An event, which is empty for the start, and the choices that follow it."""

    event: str
    choices: tuple[ChoiceView, ...] = ()


class Script(NamedTuple):
    """A trace as text, which can be sent to another process. Its first step is the start."""

    steps: list[ScriptStep]
    failure: str | None = None
    """The failure that it ends in."""
    blocker: str | None = None
    """A b-thread that blocks a request at its end, itself or by a live copy."""

    @classmethod
    def of(cls, trace: Trace, failure: str | None = None) -> Script:
        """Return a trace's script."""
        choices = [(choice.step, choice.thread, choice.option) for choice in trace.choices]
        return cls(_script_steps(list(map(event_text, trace)), choices), failure)

    @classmethod
    def of_rule(cls, thread: str, use: RuleUse) -> Script:
        """Return the script of the example in which a controller's b-thread blocks."""
        return cls(_script_steps(use.example, use.choices), blocker=thread)


def _script_steps(
    events: Sequence[str], choices: Iterable[tuple[int, str, int]]
) -> list[ScriptStep]:
    by_step: list[list[ChoiceView]] = [[] for _ in range(len(events) + 1)]
    for step, thread, option in choices:
        by_step[step].append(ChoiceView(thread, option))
    return list(map(ScriptStep, ["", *events], map(tuple, by_step)))


class Branch(NamedTuple):
    """One way in which a step turns out. The state is `None` if it lies beyond the excerpt."""

    choices: tuple[ChoiceView, ...]
    state: int | None


class Branches(NamedTuple):
    """The branches by one event, and whether there are no others."""

    known: list[Branch]
    are_all: bool


class TracePath(NamedTuple):
    """The moves along a trace, from its start or, if it is too long, from a later state."""

    moves: list[_Move]
    origin: int = START
    skipped: int = 0
    """How many events lead to the origin."""


@dataclass
class Excerpt:
    """States, with the steps between them, for a reader to walk.

    >>> from bp import Event, Program, sync
    >>> from verification.excerpts.making import check_with_excerpt
    >>> def stuck():
    ...     yield sync(request=Event("enter"))
    ...     yield sync(request=Event("leave"), block=Event("leave"))
    >>> program = Program()
    >>> _ = program.add(stuck)
    >>> _, excerpt = check_with_excerpt(program)
    >>> excerpt.is_whole, sorted(state.outcome for state in excerpt.states)
    (True, ['deadlock', 'running'])
    """

    states: list[StateView] = field(default_factory=list)
    branches: dict[tuple[int, int], Branches] = field(default_factory=dict)
    """By state and request; `(START, 0)` is the start. Any that are missing were not worked out."""
    paths: list[TracePath | None] = field(default_factory=list)
    """One for each trace; `None` if the program does not fit it."""
    is_merged: bool = True
    """Whether equal states are one. If not, they come from plain runs, and form a tree."""
    ran_out_of_time: bool = False

    @property
    def size(self) -> int:
        """How many states it holds, without the views that only show the failure of a step."""
        return len([state for state in self.states if not state.is_failed_step])

    @property
    def is_whole(self) -> bool:
        """Whether every step of every run is in it."""
        wanted = 1 + sum(len(state.selectable) for state in self.states)
        return len(self.branches) == wanted and all(
            are_all and all(branch.state is not None for branch in known)
            for known, are_all in self.branches.values()
        )


class _Link(NamedTuple):
    """A step of a script as the source has it, linked to the step before."""

    before: _Link | None
    request: int
    successor: Successor


def build_excerpt(source: StateSource, scripts: Sequence[Script], most_states: int) -> Excerpt:
    """Return the states of each script, and up to `most_states` more, breadth first from those."""
    builder = _Builder(source)
    paths = [builder.add_script(script) for script in scripts]
    if most_states:
        builder.add_neighbours(most_states)
    return Excerpt(builder.states(), builder.branches(), paths, ran_out_of_time=builder.is_late)


class _Builder:
    """Numbers the nodes that are added, and estimates how much text they make."""

    def __init__(self, source: StateSource) -> None:
        self.is_late = False
        self._source = source
        self._numbers: dict[Node | None, int] = {None: START}
        self._nodes: list[Node | None] = [None]
        self._ends: list[Node] = []
        self._successors: dict[tuple[int, int], tuple[list[Successor], bool]] = {}
        self._counted_parts: set[Hashable] = set()
        self._last_added = StateView((), ())
        self._characters = 0

    def add_script(self, script: Script) -> TracePath | None:
        """Add a script's states from its end backwards, and return the path along them."""
        # Half of what is left, so that the next script finds room too.
        limit = (self._characters + MOST_CHARACTERS) / 2
        moves: list[_Move] = []
        step = self._last_step(script)
        if step:
            self._ends.append(step.successor.node)
        while step:
            self._add(step.successor.node)
            if step.before and (len(moves) == MOST_STEPS or self._characters > limit):
                skipped = len(script.steps) - 1 - len(moves)
                return TracePath(moves[::-1], self._numbers[step.successor.node], skipped)
            node = step.before.successor.node if step.before else None
            self._add(node)
            known = self._listed(node, step.request)
            if step.successor not in known:
                known.append(step.successor)
            moves.append((step.request, known.index(step.successor)))
            step = step.before
        return TracePath(moves[::-1]) if moves else None

    def add_neighbours(self, most_states: int) -> None:
        """Add states until there are enough, or too much text, or the source has worked enough."""
        most_nodes = len(self._nodes) + most_states
        most_characters = self._characters + MOST_CHARACTERS
        most_work, deadline = self._source.work + 1, time.process_time() + MOST_SECONDS

        def can_go_on() -> bool:
            self.is_late = time.process_time() > deadline
            has_room = self._characters < most_characters and self._source.work < most_work
            return has_room and not self.is_late

        # A reader begins at the start or at a trace's end, so those come first.
        # The list of nodes is also the queue: `_add` appends to it.
        for node in chain([None], self._ends, self._nodes):
            for request in self._requests(node):
                if not can_go_on():
                    return
                for successor in self._listed(node, request):
                    if len(self._nodes) < most_nodes and (node is None or can_go_on()):
                        self._add(successor.node)

    def states(self) -> list[StateView]:
        return list(map(self._source.view, self._nodes[1:]))

    def branches(self) -> dict[tuple[int, int], Branches]:
        found = {}
        for key, (successors, are_all) in self._successors.items():
            known = [Branch(choices, self._numbers.get(node)) for choices, node in successors]
            found[key] = Branches(known, are_all)
        return found

    def _add(self, node: Node | None) -> None:
        if node in self._numbers:
            return
        self._numbers[node] = len(self._nodes) - 1
        self._nodes.append(node)
        view = self._source.view(node)
        last, self._last_added = self._last_added, view
        # A page spells each part once, and lists a state by how it differs from the one before.
        for part in (
            *_changed(last.bids, view.bids),
            *_changed(last.context, view.context),
            *_changed(last.requests, view.requests),
        ):
            self._characters += _CHARACTERS_OF_A_CHANGE
            if part not in self._counted_parts:
                self._counted_parts.add(part)
                self._characters += len(str(part))

    def _requests(self, node: Node | None) -> list[int]:
        return [0] if node is None else self._source.view(node).selectable

    def _listed(self, node: Node | None, request: int) -> list[Successor]:
        """Return the successors that the excerpt lists, whether or not it holds their states."""
        key = self._numbers[node], request
        if key not in self._successors:
            found, are_all = self._source.successors(node, request)
            listed = found[:MOST_BRANCHES]
            self._successors[key] = listed, are_all and listed == found
            self._characters += sum(_CHARACTERS_OF_A_BRANCH + len(str(s.choices)) for s in listed)
        return self._successors[key][0]

    def _last_step(self, script: Script) -> _Link | None:
        """Follow a script in the source, and return its last step, or `None` if it does not fit.

        A step that fails may lack choices, so several branches can fit. An end that has the
        script's failure is preferred.
        """
        reached: dict[Node | None, _Link | None] = {None: None}
        for event, choices in script.steps:
            reached = {
                successor.node: _Link(before, request, successor)
                for node, before in reached.items()
                for request in self._requests_for(node, event)
                for successor in reversed(self._source.successors(node, request)[0])
                if _agree(successor.choices, choices)
            }
        ends = list(reached)
        if script.blocker:
            ends = [node for node in ends if self._source.view(node).is_blocking(script.blocker)]
        ends.sort(key=lambda node: self._source.view(node).failure != script.failure)
        return reached[ends[0]] if ends else None

    def _requests_for(self, node: Node | None, event: str) -> list[int]:
        """Return the indices of a node's selectable requests whose event has this text."""
        if node is None:
            return [0]
        view = self._source.view(node)
        alike = [index for index in view.selectable if view.requests[index].event == event]
        return alike or [at for at in view.selectable if self._source.printed(node, at) == event]


def _changed(old: Sequence[Hashable], new: Sequence[Hashable]) -> Sequence[Hashable]:
    if len(old) != len(new):
        return new
    return [part for part, before in zip(new, old, strict=True) if part != before]


def _agree(some: Sequence[ChoiceView], others: Sequence[ChoiceView]) -> bool:
    """Whether no b-thread chooses differently in the two."""
    for thread in {choice.thread for choice in some}:
        own, theirs = ([c.option for c in side if c.thread == thread] for side in (some, others))
        if any(a != b for a, b in zip(own, theirs, strict=False)):
            return False
    return True
