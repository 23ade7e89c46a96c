"""The parts of a player: contexts, their threads, and the steps of those.

The classes mirror the player file, and evolution varies these same immutable values.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from games.board.game import Game
from players.conditions import Condition

EVENT_KINDS = ("X", "O", "pop_X", "pop_O")
CONDITION_KINDS = ("X", "O", "playable", "empty")
ROLES = ("request", "wait", "block")
EVERY_MOVE = "every move"

# What follows a step in `Context.packed`.
_FIRST_STEP, _NEXT_STEP, _END = 0, -1, -2
_BYTES_IN_A_FLOAT = 8


class Term(NamedTuple):
    """An event or a test of a cell, such as `X(a)`, on the slot with this index."""

    kind: str
    slot: int


class Step(NamedTuple):
    """One bid of a thread, as `sync` makes it."""

    request: tuple[Term, ...] = ()
    wait: tuple[Term, ...] = ()
    block: tuple[Term, ...] = ()
    priority: float = 0

    @property
    def roles(self) -> tuple[tuple[Term, ...], tuple[Term, ...], tuple[Term, ...]]:
        """The events that it requests, waits for and blocks, in the order of `ROLES`."""
        return self.request, self.wait, self.block

    def with_terms(self, role: str, terms: tuple[Term, ...]) -> Step:
        """Return the step with other events in its `request`, `wait` or `block`."""
        roles = list(self.roles)
        roles[ROLES.index(role)] = terms
        request, wait, block = roles
        return Step(request, wait, block, self.priority)


class Thread(NamedTuple):
    """A b-thread with one live copy for each matching instance of its context."""

    steps: tuple[Step, ...]
    repeat: bool = False
    name: str | None = None

    @property
    def only_plays(self) -> bool:
        """Whether its one step requests O's move on the first slot, and does nothing else."""
        return [step.roles for step in self.steps] == [((Term("O", 0),), (), ())]

    @property
    def only_blocks(self) -> bool:
        """Whether its one step blocks O's move on the first slot, and does nothing else."""
        return [step.roles for step in self.steps] == [((), (), (Term("O", 0),))]

    @property
    def only_answers(self) -> bool:
        """Whether it waits for X on the first slot, and then requests or blocks O on the second."""
        waiting, answer = ((), (Term("X", 0),), ()), (Term("O", 1),)
        roles = [step.roles for step in self.steps]
        return roles in ([waiting, (answer, (), ())], [waiting, ((), (), answer)])


@dataclass(frozen=True)
class Context:
    """Tuples of cells, the conditions under which each is live, and the threads bound to them.

    Without instances it ranges over every legal move of O's, and `conditions` say which are live.
    If it `answers`, it ranges over X's moves and their answers, whose facts the conditions test.

    >>> take_the_third = Thread((Step(request=(Term("O", 2),), priority=5),))
    >>> when = Term("X", 0), Term("X", 1)
    >>> context = Context(("a", "b", "c"), ((1, 2, 3),), (take_the_third,), when)
    >>> [context.spell(term) for term in context.when], context.size
    (['X(a)', 'X(b)'], 6)
    """

    slots: tuple[str, ...]
    instances: tuple[tuple[int, ...], ...]
    threads: tuple[Thread, ...]
    when: tuple[Term, ...] = ()
    symmetric: bool = False
    name: str | None = None
    conditions: tuple[Condition, ...] = ()
    answers: str | None = None
    """One of `RELATIONS`. Then it has two slots, no instances, and threads that only answer."""

    def all_instances(self, game: Game) -> tuple[tuple[int, ...], ...]:
        """Return the distinct instances, with their images if the context is symmetric."""
        images = game.symmetries if self.symmetric else game.symmetries[:1]
        return tuple(
            dict.fromkeys(
                tuple([image[cell - 1] for cell in cells])
                for cells in self.instances
                for image in images
            )
        )

    def bid_of(self, thread: Thread) -> Step:
        """Return the step that a thread takes on O's turn, if the context lists no cells.

        A copy on a move lives for one turn of O's, so it never reaches a step after its first.
        """
        return thread.steps[-1] if self.answers else thread.steps[0]

    def spell(self, term: Term) -> str:
        """Return a term as the file writes it."""
        return f"{term.kind}({self.slots[term.slot]})"

    @cached_property
    def size(self) -> int:
        """The cells listed, plus the terms in conditions, plus the events that the steps name."""
        events = sum(
            len(step.request) + len(step.wait) + len(step.block)
            for thread in self.threads
            for step in thread.steps
        )
        terms = sum([condition.size for condition in self.conditions])
        return len(self.slots) * len(self.instances) + len(self.when) + terms + events

    @cached_property
    def packed(self) -> bytes:
        """All but the names as a run of floats, for the kernel.

        Kept here because offspring share most of their contexts with their parents. In order:
        six counts; the cells; (kind, slot) of each condition; then for each step its priority,
        what follows it (-1: the next step, -2: the end, 0: the first step), its number of events,
        and (role, kind, slot) of each.
        """
        steps = b"".join(map(_packed_thread, self.threads))
        count = sum([len(thread.steps) for thread in self.threads])
        shape = (len(self.slots), len(self.instances), self.symmetric, len(self.when))
        numbers = [*shape, count, len(steps) // _BYTES_IN_A_FLOAT]
        for cells in self.instances:
            numbers += cells
        for kind, slot in self.when:
            numbers += (CONDITION_KINDS.index(kind), slot)
        return array("d", numbers).tobytes() + steps


def move_rule(conditions: Iterable[Condition], priority: float, name: str | None = None) -> Context:
    """Return the context that requests every legal move which meets all the conditions."""
    thread = Thread((Step(request=(Term("O", 0),), priority=priority),), name=name)
    return Context(("move",), (), (thread,), conditions=tuple(conditions))


def answer_rule(
    relation: str, conditions: Iterable[Condition], priority: float, name: str | None = None
) -> Context:
    """Return the context that waits for X's move, and requests each answer that meets them all."""
    return _answering(relation, conditions, Step(request=(Term("O", 1),), priority=priority), name)


def block_rule(
    conditions: Iterable[Condition], name: str | None = None, answers: str | None = None
) -> Context:
    """Return the context that blocks every move which meets them all, or only such `answers`."""
    if answers:
        return _answering(answers, conditions, Step(block=(Term("O", 1),)), name)
    thread = Thread((Step(block=(Term("O", 0),)),), name=name)
    return Context(("move",), (), (thread,), conditions=tuple(conditions))


def _answering(
    relation: str, conditions: Iterable[Condition], bid: Step, name: str | None
) -> Context:
    thread = Thread((Step(wait=(Term("X", 0),)), bid), name=name)
    return Context(("last", "cell"), (), (thread,), conditions=tuple(conditions), answers=relation)


@lru_cache(maxsize=1024)
def _packed_thread(thread: Thread) -> bytes:
    numbers: list[float] = []
    for index, step in enumerate(thread.steps, 1):
        if index < len(thread.steps):
            after = _NEXT_STEP
        elif thread.repeat:
            after = _FIRST_STEP
        else:
            after = _END
        numbers += (step.priority, after, sum(map(len, step.roles)))
        for role, terms in enumerate(step.roles):
            for kind, slot in terms:
                numbers += (role, EVENT_KINDS.index(kind), slot)
    return array("d", numbers).tobytes()
