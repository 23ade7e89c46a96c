"""The grammar of rules that list cells: random programs, and the pure edits that operators share.

A `Builder` draws parts within the limits of a config's `grammar`. Of the game it knows only the
cells and the kinds of move.
"""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from string import ascii_lowercase

from games.board.game import Game
from gp.sections import Grammar
from gp.variation import below, pick
from players.contexts import Context, Step, Term, Thread
from players.player import Player

_RARE_FEATURE = 0.15
"""The chance that a random thread blocks, and that it repeats, where the grammar allows it."""
_ONE_MORE = 0.45
"""The chance of each further part, where draws are small."""
_MOST_AT_FIRST = 6
"""The most contexts of a random program, where draws are small."""


def slot_names(count: int) -> tuple[str, ...]:
    """Return `a`, `b` and so on."""
    return (*ascii_lowercase[:count], *[f"s{number + 1}" for number in range(26, count)])


def with_contexts(player: Player, contexts: tuple[Context, ...]) -> Player:
    """Return a player for the same game and seat."""
    return Player(player.game, contexts, None, player.first)


def edited(
    context: Context,
    *,
    instances: tuple[tuple[int, ...], ...] | None = None,
    threads: tuple[Thread, ...] | None = None,
    when: tuple[Term, ...] | None = None,
) -> Context:
    """Return a context with some parts exchanged. It loses its names, which may no longer fit."""
    instances = instances or context.instances
    return Context(
        slot_names(len(instances[0])),
        instances,
        threads or context.threads,
        context.when if when is None else when,
        context.symmetric,
    )


def renumbered(thread: Thread, new_slot: Callable[[int], int]) -> Thread:
    """Return a thread that refers to other slots."""
    steps = [
        Step(
            _renumbered(step.request, new_slot),
            _renumbered(step.wait, new_slot),
            _renumbered(step.block, new_slot),
            step.priority,
        )
        for step in thread.steps
    ]
    return Thread(tuple(steps), thread.repeat)


def without_idle_slots(context: Context) -> Context:
    """Return the context without slots that nothing names, and with equal slots made one."""
    used = {slot for _, slot in context.when}
    for thread in context.threads:
        for step in thread.steps:
            used.update([slot for _, slot in step.request + step.wait + step.block])
    columns = list(zip(*context.instances, strict=True))
    kept = list(dict.fromkeys([columns[slot] for slot in sorted(used)]))
    if len(kept) == len(columns):
        return context
    new_slot = {slot: kept.index(columns[slot]) for slot in used}.__getitem__
    return edited(
        context,
        instances=tuple(dict.fromkeys(zip(*kept, strict=True))),
        threads=tuple([renumbered(thread, new_slot) for thread in context.threads]),
        when=_renumbered(context.when, new_slot),
    )


def _renumbered(terms: tuple[Term, ...], new_slot: Callable[[int], int]) -> tuple[Term, ...]:
    return terms and tuple(dict.fromkeys([Term(kind, new_slot(slot)) for kind, slot in terms]))


class Builder:
    """A source of random programs and parts, within a grammar.

    >>> from games import load_game
    >>> builder = Builder(load_game("tic-tac-toe"), Grammar(contexts=1), Random(1))
    >>> len(builder.player().contexts)
    1
    """

    def __init__(self, game: Game, grammar: Grammar, random: Random) -> None:
        self.game = game
        self.grammar = grammar
        self.random = random
        self._uniform = grammar.draws == "uniform"
        self.own_kinds = ("O", "O", "O", "pop_O") if game.pops else ("O",)
        self.event_kinds = ("X", "O", "X", "O", "pop_X", "pop_O") if game.pops else ("X", "O")
        self.condition_kinds = ("X", "O", "empty", *(["playable"] if game.stacks else []))

    def count(self, low: int, high: int) -> int:
        """Return a number of parts, from `low` to `high`."""
        if self._uniform:
            return low + below(high - low + 1, self.random)
        while low < high and self.random.random() < _ONE_MORE:
            low += 1
        return low

    def chance(self, probability: float) -> bool:
        """Return true with this probability."""
        return self.random.random() < probability

    def player(self) -> Player:
        """Return a random program."""
        most = self.grammar.contexts
        if not self._uniform:
            most = min(most, _MOST_AT_FIRST)
        count = 1 + below(most, self.random)
        return Player(self.game, tuple([self.context() for _ in range(count)]))

    def context(self) -> Context:
        """Return a random context."""
        grammar = self.grammar
        slots = self.count(1, grammar.slots)
        instances = [self.instance(slots) for _ in range(self.count(1, grammar.instances))]
        threads = [self.thread(slots) for _ in range(self.count(1, grammar.threads))]
        conditions = self.count(0, slots - 1) if grammar.conditions else 0
        return Context(
            slot_names(slots),
            tuple(dict.fromkeys(instances)),
            tuple(threads),
            tuple([Term(pick(self.condition_kinds, self.random), n) for n in range(conditions)]),
            grammar.symmetry,
        )

    def instance(self, slots: int) -> tuple[int, ...]:
        """Return random cells."""
        return tuple([pick(self.game.cells, self.random) for _ in range(slots)])

    def thread(self, slots: int) -> Thread:
        """Return some waits and then a request or, where the grammar has them, a block."""
        waits = [self.wait(slots) for _ in range(self.count(0, self.grammar.waits))]
        repeat = self.grammar.repeats and self.chance(_RARE_FEATURE)
        return Thread((*waits, self.action(slots)), repeat)

    def wait(self, slots: int) -> Step:
        """Return a step that waits for moves of either side."""
        return Step(wait=self._terms(self.event_kinds, slots))

    def action(self, slots: int) -> Step:
        """Return a step that requests or blocks O's moves."""
        moves = self._terms(self.own_kinds, slots)
        if self.grammar.blocks and self.chance(_RARE_FEATURE):
            return Step(block=moves, wait=self.wait(slots).wait if self.chance(0.5) else ())
        return Step(request=moves, priority=self.priority())

    def priority(self) -> int:
        """Return a random priority."""
        return 1 + below(self.grammar.priorities, self.random)

    def _terms(self, kinds: tuple[str, ...], slots: int) -> tuple[Term, ...]:
        count, random = self.count(1, self.grammar.events), self.random
        terms = [Term(pick(kinds, random), below(slots, random)) for _ in range(count)]
        return tuple(dict.fromkeys(terms))
