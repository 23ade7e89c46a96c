"""A player as data: its game, its seat, its order of ties, and its `contexts`.

`live_copies` makes the b-threads that it stands for.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from players.contexts import (
    Context,
    Thread,
)
from players.live_copies import program_of

TIE_FACTS = ("pop", *FIXED_FACTS)
STEPS_IN_A_PRIORITY = 1000
"""A b-thread raises its priority by this fraction for each move that its own is preferred to."""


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


# Whole players


@dataclass(frozen=True)
class Player(Displayable):
    """A behavioral program for O, as a player file holds it.

    >>> from games import load_game
    >>> from players import parse_condition
    >>> from players.contexts import move_rule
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
        by_event = {move.event: bonus for move, bonus in bonuses.items()}
        return program_of(self.game, self.contexts, self.thread_name, by_event)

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
    >>> from players.contexts import move_rule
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
