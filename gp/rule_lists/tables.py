"""Decision lists in any solved game: the judge that reads its table.

This serves games in Python, OpenSpiel's, and boards with a user's facts. A rule becomes a bitset
over all of O's moves, and `table_walk` follows those through the positions. Unlike on a plain
board, a line goes on after a wrong move.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.arena import Arena, Side
from gp.rule_lists import table_walk
from gp.rule_lists.judge import (
    AT_FAULT,
    CASE_SHIFT,
    IS_RIGHT,
    PLAYED,
    RULE_SHIFT,
    Evidence,
    Judge,
    given_up,
)
from gp.rule_lists.move_table import table_of
from gp.rule_lists.rankings import why_facts_fail
from gp.rule_lists.table_vocabulary import TableVocabulary
from gp.rule_lists.table_walk import UNREACHED, Trail, Verdicts
from gp.rule_lists.vocabulary import (
    Literal,
    Rule,
    Rules,
    is_block,
    number_of,
)
from gp.score import Score
from gp.settings import GameSettings
from verification.kernel.faults import FAULT_COLUMNS

_SMALL_TABLE = 50_000
_WALKS_TO_SIMPLIFY = 20_000
_PATIENCE, _MOST_PATIENCE = 100, 1500
"""Trials for each unit of size, and in all: a table's lists can have hundreds of rules."""
_LONGER_WITH_LOOPS = 10
"""In a small game with loops, a list goes on shrinking for so many times as long."""


class _TableEvidence(Evidence):
    """Views are worked out for each repair, since there may be far too many tests to keep all."""

    def __init__(
        self,
        rules: Rules,
        notes: NDArray[np.int64],
        moves: NDArray[np.intp],
        vocabulary: TableVocabulary,
    ) -> None:
        super().__init__(rules, notes)
        self._moves, self._vocabulary = moves, vocabulary

    def describe(self, row: int, rival: int) -> Sequence[Literal]:
        return self._vocabulary.describe(self._moves.item(row), self._moves.item(rival))

    def missed(self, row: int, literals: Rule) -> Rule:
        return self._vocabulary.missed(self._moves.item(row), literals)

    def views(self, description: Sequence[Literal]) -> NDArray[np.int64]:
        numbers = list(map(number_of, description))
        numbers += [0] * (-len(numbers) % 64)  # Nothing reads the bits that fill the last word.
        ranks = self._vocabulary.ranks
        columns, lowest, highest = self._vocabulary.spans[numbers].T
        found = ranks.take(self._moves, axis=0).take(columns, axis=1)
        passes = (lowest.astype(ranks.dtype) <= found) & (found <= highest.astype(ranks.dtype))
        return np.packbits(passes, axis=1, bitorder="little").view("<i8")


class _Walked(NamedTuple):
    """What one walk has found."""

    score: Score
    trail: Trail
    components: NDArray[np.int32] | None
    """Those of the won positions, where a cycle could be a fault."""


class TableJudge(Judge):
    """Follows every line of play to its end. Each position is a case of its own."""

    vocabulary: TableVocabulary

    def __init__(
        self, games: tuple[Arena, ...], seats: tuple[Side, ...], settings: GameSettings
    ) -> None:
        self._table = table = table_of(games, seats)
        self._without = settings.grammar.without
        self.vocabulary = TableVocabulary(table, settings)
        self.vocabulary.offers_blocks = settings.grammar.blocks
        self.cases, self.seats = len(table.positions), len(table.graph.roots)
        self.is_small = table.moves < _SMALL_TABLE
        secure = table.keeping(settings.goal)
        # Only optimal play is known to win as often as can be.
        self._errors_are_of_optimality = settings.seeks_wins or settings.goal == "optimal"
        right = table.optimal if self._errors_are_of_optimality else secure
        regret = table.regrets() if settings.fitness.win_reward else np.zeros(table.moves)
        delays_goal = table.delaying(settings.goal)
        delays = table.delaying("optimal") if self._errors_are_of_optimality else delays_goal
        self._verdicts = Verdicts(right, secure, regret, delays, delays_goal)
        self._can_delay = bool(delays.any())
        self._stamina = _LONGER_WITH_LOOPS if table.graph.has_loops and self.is_small else 1
        self.simplifying_effort = self._stamina * _WALKS_TO_SIMPLIFY
        self._counts_wins = settings.seeks_wins
        """With loops, the exact chance of a win takes many passes. One gives a lower bound."""

    def score(
        self,
        rules: Rules,
        weights: NDArray[np.float64],
        floor: float = 0.0,
        limit: float = math.inf,
    ) -> Score:
        self.effort += 1
        return self._walk(rules, limit).score

    def evidence(self, rules: Rules, floor: float) -> Evidence:
        score, trail, components = self._walk(rules)
        moves = np.flatnonzero(trail.deciders[self._table.sources] != UNREACHED)
        positions = self._table.sources[moves]
        is_at_fault = np.zeros(self.cases, np.bool_)
        is_at_fault[score.cases] = True
        notes = positions << CASE_SHIFT | trail.deciders[positions].astype(np.int64) << RULE_SHIFT
        is_right = self._verdicts.right[moves] & (self._verdicts.regret[moves] == 0)
        if components is not None:
            leads_back = components[self._table.targets[moves]] == components[positions]
            is_right &= ~(self._verdicts.delays[moves] & leads_back)
        notes[is_right] |= IS_RIGHT
        notes[trail.played[moves]] |= PLAYED
        notes[is_at_fault[positions]] |= AT_FAULT
        return _TableEvidence(rules, notes, moves, self.vocabulary)

    def least_size(self, rules: Rules) -> int:
        return self.vocabulary.size(rules)

    def needs_last_rule(self, rules: Rules) -> bool:
        return self._walk(rules).score.size > self.least_size(rules)

    def counting_wins(self) -> TableJudge:
        twin = copy.copy(self)
        twin._counts_wins = True
        return twin

    def for_threads(self, threads: int) -> list[Judge]:
        return [self] if self.is_small else [self] * threads

    def patience(self, size: int, is_proven: bool) -> int:
        return self._stamina * min(_PATIENCE * size, _MOST_PATIENCE)

    def obstacle(self) -> str | None:
        return why_facts_fail(self._table, self.vocabulary.ranks, self._without)

    def _walk(self, rules: Rules, limit: float = math.inf) -> _Walked:
        graph, size = self._table.graph, self.least_size(rules)
        trail = Trail(
            np.full(self.cases, -1.0),
            np.empty(self.cases, np.int32),
            np.full(self.cases, UNREACHED, np.int32),
            np.zeros(self._table.moves, np.bool_),
            np.empty((2 * self.cases, FAULT_COLUMNS)),  # A cycle may be a position's second fault.
        )
        reached, found, errors, wins, stalls, is_secure, uses_last_rule = table_walk.follow(
            graph, self._bitsets(rules), self._verdicts, limit, trail
        )
        components = None
        if self._can_delay and errors <= limit:
            components = table_walk.components_of_wins(graph, trail, reached)
            found, more, ends_wins = table_walk.add_faults_of_cycles(
                graph, self._verdicts, trail, components, reached, found
            )
            errors, is_secure = errors + more, is_secure and ends_wins
        if errors > limit:
            return _Walked(given_up(size), trail, None)
        if graph.has_loops and self._counts_wins:
            wins = table_walk.wins_with_loops(graph, trail, reached)
        if uses_last_rule or all(map(is_block, rules)):
            size += 1
        score = Score(
            errors=errors / self.seats,
            win_probability=min(wins / self.seats, 1.0),
            stall_probability=stalls / self.seats,
            size=size,
            optimal=not errors and self._errors_are_of_optimality,
            faults=trail.faults[:found].copy(),
            secure=is_secure,
        )
        return _Walked(score, trail, components)

    def _bitsets(self, rules: Rules) -> NDArray[np.uint64]:
        """Return the moves that each rule can play, and then those of a last that takes any."""
        words = b"".join(map(self.vocabulary.bitset, (*rules, frozenset())))
        bitsets = np.frombuffer(words, "<u8").reshape(len(rules) + 1, self._table.words).copy()
        if blocks := [index for index, rule in enumerate(rules) if is_block(rule)]:
            bitsets &= ~np.bitwise_or.reduce(bitsets[blocks])
        return bitsets
