"""The player file's model. Evolution varies these same immutable values."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from bp import Program
from bpfiles import Displayable
from games import Game
from players.conditions import Condition
from players.ties import Tie

EVENT_KINDS = ("X", "O", "pop_X", "pop_O")
CONDITION_KINDS = ("X", "O", "playable", "empty")
EVERY_MOVE = "every move"
ROLES = ("request", "wait", "block")


class Term(NamedTuple):
    """An event or a condition, such as `X(a)`, on the slot with this index."""

    kind: str
    slot: int


class Step(NamedTuple):
    """One `sync`."""

    request: tuple[Term, ...] = ()
    wait: tuple[Term, ...] = ()
    block: tuple[Term, ...] = ()
    priority: float = 0

    def with_terms(self, role: str, terms: tuple[Term, ...]) -> Step:
        """Return the step with other events in its `request`, `wait` or `block`."""
        return self._replace(**{role: terms})  # type: ignore[arg-type]


class Thread(NamedTuple):
    """A b-thread with one live copy for each matching instance of its context."""

    steps: tuple[Step, ...]
    repeat: bool = False
    name: str | None = None

    @property
    def only_plays(self) -> bool:
        """Whether its one step requests O's move on the first slot, and does nothing else."""
        return [step[:3] for step in self.steps] == [((Term("O", 0),), (), ())]


@dataclass(frozen=True)
class Context:
    """Tuples of cells, the conditions under which each is live, and the threads bound to them.

    Without instances it ranges over every legal move of O's, and `conditions` say which are live.
    """

    slots: tuple[str, ...]
    instances: tuple[tuple[int, ...], ...]
    threads: tuple[Thread, ...]
    when: tuple[Term, ...] = ()
    symmetric: bool = False
    name: str | None = None
    conditions: tuple[Condition, ...] = ()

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
        terms = sum([len(condition.terms) for condition in self.conditions])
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
        numbers = [*shape, count, len(steps) // 8]
        for cells in self.instances:
            numbers += cells
        for kind, slot in self.when:
            numbers += (CONDITION_KINDS.index(kind), slot)
        return array("d", numbers).tobytes() + steps


def move_rule(conditions: Iterable[Condition], priority: float, name: str | None = None) -> Context:
    """Return the context that requests every legal move which meets all the conditions."""
    thread = Thread((Step(request=(Term("O", 0),), priority=priority),), name=name)
    return Context(("move",), (), (thread,), conditions=tuple(conditions))


@lru_cache(maxsize=1024)
def _packed_thread(thread: Thread) -> bytes:
    numbers: list[float] = []
    for index, step in enumerate(thread.steps, 1):
        after = -1 if index < len(thread.steps) else 0 if thread.repeat else -2
        roles = (step.request, step.wait, step.block)
        numbers += (step.priority, after, sum(map(len, roles)))
        for role, terms in enumerate(roles):
            for kind, slot in terms:
                numbers += (role, EVENT_KINDS.index(kind), slot)
    return array("d", numbers).tobytes()


@dataclass(frozen=True)
class Player(Displayable):
    """A behavioral program for O, as a player file holds it."""

    game: Any
    """An `Arena`. For contexts that list cells, it is a board."""
    contexts: tuple[Context, ...]
    name: str | None = None
    first: str | None = None
    """The seat that it was made for: who opens, `X`, `O` or `both`."""
    ties: tuple[Tie, ...] = ()
    """On a board: which of the moves with the highest priority are preferred."""

    @property
    def size(self) -> int:
        """The cells listed in instances, plus the conditions, plus the events that steps name."""
        return sum([context.size for context in self.contexts])

    @property
    def packed(self) -> bytes:
        """The kernel's input. Equal for players that differ only in their names."""
        return b"".join([context.packed for context in self.contexts])

    basis = "exhaustive"
    has_threads = True
    built_in = True
    """Its b-threads are our code, which needs no audit."""

    @property
    def is_compilable(self) -> bool:
        """Whether the kernel can verify it."""
        reads_own_facts = self.game.own_fact_names and self.reads_a_board
        return bool(self.game.fits_a_bitboard and not reads_own_facts)

    @property
    def lists_cells(self) -> bool:
        """Whether it is tied to one board."""
        return any(context.instances for context in self.contexts)

    @property
    def reads_a_board(self) -> bool:
        """Whether it uses a board's facts, in conditions or to break ties."""
        over_moves = not all(context.instances for context in self.contexts)
        return bool(self.game.cells and (self.ties or over_moves))

    @property
    def rules(self) -> tuple[tuple[Context, Thread], ...]:
        """Each thread, with its context."""
        return tuple((context, thread) for context in self.contexts for thread in context.threads)

    def program(self) -> Program:
        """Return a new program of the player's own b-threads."""
        from players.threads import player_program  # It is built on this module.

        return player_program(self)

    def without(self, rule: int) -> Player:
        """Return the player with one thread taken out."""
        contexts = []
        for context in self.contexts:
            kept = tuple(thread for number, thread in enumerate(context.threads) if number != rule)
            contexts += [replace(context, threads=kept)] if kept else []
            rule -= len(context.threads)
        return replace(self, contexts=tuple(contexts))

    def thread_name(self, context: int, thread: int) -> str:
        """Return a thread's name, or its number if it has none."""
        return self.contexts[context].threads[thread].name or f"rule {context + 1}.{thread + 1}"

    def __deepcopy__(self, memo: object) -> Player:
        return self
