"""A player as data.

The classes mirror the player file, and evolution varies these same immutable values.
`live_copies` makes the b-threads that they stand for.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from bp import Program
from bpfiles.display import Displayable
from bpfiles.errors import InputError, InvalidValue, quoted, unknown
from bpfiles.schema import one_of
from games.arena import Arena, Side
from games.board.facts import FIXED_FACTS
from games.board.game import Game, Move
from players.conditions import Condition
from players.live_copies import program_of

EVENT_KINDS = ("X", "O", "pop_X", "pop_O")
CONDITION_KINDS = ("X", "O", "playable", "empty")
ROLES = ("request", "wait", "block")
EVERY_MOVE = "every move"
TIE_FACTS = ("pop", *FIXED_FACTS)
STEPS_IN_A_PRIORITY = 1000
"""A b-thread raises its priority by this fraction for each move that its own is preferred to."""

# What follows a step in `Context.packed`.
_FIRST_STEP, _NEXT_STEP, _END = 0, -1, -2
_BYTES_IN_A_FLOAT = 8


# Seats and ties


def seats(first: str | None) -> tuple[Side, ...]:
    """Return the openers that `X`, `O` or `both` stands for. X opens by default.

    A player is always O, so who opens is all that tells its seats apart.
    """
    openers: dict[str, tuple[Side, ...]] = {"x": ("X",), "o": ("O",), "both": ("X", "O")}
    spelling = str(first or "X").strip().lower()
    if spelling not in openers:
        raise InputError(unknown("opener", str(first), ("X", "O", "both")))
    return openers[spelling]


Seat = Annotated[str, one_of("opener", "X", "O", "both")]


class Tie(NamedTuple):
    """One step of the order that breaks ties: the most, or the least, of a fixed fact.

    >>> parse_tie("Most lines through")
    Tie(most=True, fact='lines_through')
    """

    most: bool
    fact: str

    def __str__(self) -> str:
        return f"{'most' if self.most else 'least'} {self.fact}"


def parse_tie(text: object) -> Tie:
    """Read one step of an order, or raise an `InvalidValue`."""
    end, _, fact = " ".join(str(text).lower().split()).partition(" ")
    if end not in ("most", "least") or not fact:
        raise InvalidValue(f"expected an order such as most lines_through, not {quoted(text)}")
    fact = fact.replace(" ", "_")
    if fact not in TIE_FACTS:
        raise InvalidValue(unknown("fixed fact", fact, TIE_FACTS))
    return Tie(end == "most", fact)


TieField = Annotated[Tie, PlainValidator(parse_tie), PlainSerializer(str)]


def move_ranks(ties: Sequence[Tie], game: Game) -> list[int]:
    """Return a rank for each move's number. Of tied moves, those of the lowest rank are played."""

    def key(move: Move) -> tuple[int, ...]:
        facts = game.sites[move.cell]._asdict() | {"pop": move.pop}
        return tuple(-facts[tie.fact] if tie.most else facts[tie.fact] for tie in ties)

    keys = [key(Move.numbered("O", number)) for number in range(2 * len(game.cells))]
    ranks = {found: rank for rank, found in enumerate(sorted(set(keys)))}
    return [ranks[found] for found in keys]


def tie_bonuses(ties: Sequence[Tie], game: Game) -> dict[Move, float]:
    """Return what each move adds to the priority of a request for it."""
    if not ties:
        return {}
    ranks = move_ranks(ties, game)
    last = max(ranks)
    return {move: (last - ranks[move.number]) / STEPS_IN_A_PRIORITY for move in game.moves("O")}


# The parts of a player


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


@dataclass(frozen=True)
class Player(Displayable):
    """A behavioral program for O, as a player file holds it.

    >>> from games import load_game
    >>> from players import parse_condition
    >>> win = move_rule([parse_condition("O_lines_lacking_1 >= 1")], priority=2, name="win")
    >>> player = Player(load_game("tic-tac-toe"), (win, move_rule([], priority=1)))
    >>> player.size, [player.thread_name(context, 0) for context in (0, 1)]
    (3, ['win', 'rule 2.1'])
    """

    game: Arena
    """For contexts that list cells, and for ties, it is a board."""
    contexts: tuple[Context, ...]
    name: str | None = None
    first: str | None = None
    """The seat that it was made for: who opens, `X`, `O` or `both`."""
    ties: tuple[Tie, ...] = ()
    """On a board: which of the moves with the highest priority are preferred."""

    basis = "exhaustive"
    built_in = True
    """Its b-threads are our code, which needs no audit."""

    @property
    def board(self) -> Game:
        """The game, for code that has already found it to be a board."""
        assert isinstance(self.game, Game)
        return self.game

    @property
    def size(self) -> int:
        """The cells listed in instances, plus the conditions, plus the events that steps name."""
        return sum([context.size for context in self.contexts])

    @property
    def packed(self) -> bytes:
        """The kernel's input. Equal for players that differ only in their names."""
        return b"".join([context.packed for context in self.contexts])

    @property
    def lists_cells(self) -> bool:
        """Whether it is tied to one board."""
        return any(context.instances for context in self.contexts)

    @property
    def reads_a_board(self) -> bool:
        """Whether it uses a board's facts, in conditions or to break ties."""
        over_moves = not all(context.instances for context in self.contexts)
        return isinstance(self.game, Game) and (over_moves or bool(self.ties))

    @property
    def rules(self) -> tuple[tuple[Context, Thread], ...]:
        """Each thread, with its context."""
        return tuple((context, thread) for context in self.contexts for thread in context.threads)

    def program(self) -> Program:
        """Return a new program of the player's own b-threads."""
        bonuses = tie_bonuses(self.ties, self.board) if self.ties else {}
        return program_of(self, {move.event: bonus for move, bonus in bonuses.items()})

    def without(self, rule: int) -> Player:
        """Return the player with one thread taken out."""
        contexts = []
        for context in self.contexts:
            kept = tuple(thread for number, thread in enumerate(context.threads) if number != rule)
            if kept:
                contexts.append(replace(context, threads=kept))
            rule -= len(context.threads)
        return replace(self, contexts=tuple(contexts))

    def thread_name(self, context: int, thread: int) -> str:
        """Return a thread's name, or its number if it has none."""
        return self.contexts[context].threads[thread].name or f"rule {context + 1}.{thread + 1}"

    def __deepcopy__(self, memo: object) -> Player:
        return self


class MoveRule(NamedTuple):
    """A rule of a decision list. It requests or blocks each move that meets its conditions."""

    conditions: tuple[Condition, ...]
    priority: float
    """That of a block is infinite."""
    number: int
    """Its index in the player's `rules`."""
    answers: str | None = None
    """If it has a relation, it concerns only the moves that so answer X's last."""
    blocks: bool = False


def decision_list(player: object) -> list[MoveRule] | None:
    """Return a player's rules by falling priority, or `None` if it is no decision list.

    In a decision list, each b-thread ranges over every move, or over the answers to X's move, and
    either requests or blocks it. Blocks come first. Rules of equal priority keep their order,
    though their moves tie. The player's `ties` then narrow those down.

    >>> from games import load_game
    >>> from players.conditions import Fact
    >>> rules = move_rule([], 1), move_rule([Condition.on(Fact("odd_row"))], 2)
    >>> [rule.number for rule in decision_list(Player(load_game("tic-tac-toe"), rules))]
    [1, 0]
    """
    if not isinstance(player, Player) or player.lists_cells:
        return None
    rules = []
    for number, (context, thread) in enumerate(player.rules):
        if not (context.answers or thread.only_plays or thread.only_blocks):
            return None
        bid = thread.steps[-1]
        priority = math.inf if bid.block else bid.priority
        rules.append(
            MoveRule(context.conditions, priority, number, context.answers, bool(bid.block))
        )
    return sorted(rules, key=lambda rule: -rule.priority)
