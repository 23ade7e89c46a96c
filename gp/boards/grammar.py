"""Random programs and parts of programs. Of the game they know only its cells and kinds of move."""

from __future__ import annotations

from random import Random

from games import Game
from gp.boards.editing import slot_names
from gp.sequences import below, pick
from gp.settings import Grammar
from players import Context, Player, Step, Term, Thread

_RARE_FEATURE = 0.15


class Builder:
    """Draws from a grammar."""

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
        while low < high and self.random.random() < 0.45:
            low += 1
        return low

    def chance(self, probability: float) -> bool:
        """Return true with this probability."""
        return self.random.random() < probability

    def player(self) -> Player:
        """Return a random program."""
        most = self.grammar.contexts
        count = self.count(1, most) if self._uniform else 1 + below(min(most, 6), self.random)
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
