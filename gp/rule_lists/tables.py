"""Decision lists in any solved game: the judge that reads its table.

This serves games in Python, OpenSpiel's, and boards with a user's facts. A rule becomes a bitset
over all of O's moves, and one pass over the positions in topological order then hands each one's
chance on to those that can follow. Unlike on a plain board, a line goes on after a wrong move.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.arena import Arena, Side
from games.compiling import compiled_in_place
from gp.rule_lists.judge import (
    AT_FAULT,
    CASE_SHIFT,
    IS_RIGHT,
    LEAST_CHANCE,
    PLAYED,
    RULE_SHIFT,
    Evidence,
    Judge,
    given_up,
)
from gp.rule_lists.move_table import SeatedGraph
from gp.rule_lists.rankings import why_facts_fail
from gp.rule_lists.table_vocabulary import TableVocabulary, vocabulary_of
from gp.rule_lists.vocabulary import (
    Literal,
    Rule,
    Rules,
    number_of,
)
from gp.score import Score
from gp.settings import GameSettings
from verification.kernel.faults import FAULT_COLUMNS, REGRET, WHERE, WRONG

_LEAST_COST = 0.001
"""Added to every fault, or one at the end of a long game would never be worth a rule."""
_SMALL_TABLE = 50_000
_ONE = np.uint64(1)
_UNREACHED = -1
_PATIENCE, _MOST_PATIENCE = 100, 1500
"""Trials for each unit of size, and in all: a table's lists can have hundreds of rules."""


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


class _Verdicts(NamedTuple):
    """What the solution says of each of the table's moves."""

    right: NDArray[np.bool_]
    """Whether it is no error."""
    secure: NDArray[np.bool_]
    """Whether it keeps the search's goal, where that can still be had."""
    regret: NDArray[np.float64]
    """If wins are rewarded, the chance of a win that a right move gives away."""


class _Trace(NamedTuple):
    """The arrays that a walk fills."""

    chances: NDArray[np.float64]
    """For each position; negative if it is not reached, since a chance can round to 0."""
    deciders: NDArray[np.int32]
    """For each of O's positions that is reached, the rule that decides; past the last if none."""
    played: NDArray[np.bool_]
    faults: NDArray[np.float64]


class TableJudge(Judge):
    """Follows every line of play to its end. Each position is a case of its own."""

    vocabulary: TableVocabulary
    simplifying_effort = 20_000  # Walks.

    def __init__(
        self, games: tuple[Arena, ...], seats: tuple[Side, ...], settings: GameSettings
    ) -> None:
        self.vocabulary = vocabulary_of(games, seats, tuple(settings.grammar.without))
        self._table = table = self.vocabulary.table
        self.cases, self.seats = len(table.positions), len(table.graph.roots)
        self.is_small = table.moves < _SMALL_TABLE
        secure = table.keeping(settings.goal)
        # Only optimal play is known to win as often as can be.
        self._errors_are_of_optimality = settings.seeks_wins or settings.goal == "optimal"
        right = table.optimal if self._errors_are_of_optimality else secure
        regret = table.regrets() if settings.fitness.win_reward else np.zeros(table.moves)
        self._verdicts = _Verdicts(right, secure, regret)

    def score(
        self,
        rules: Rules,
        weights: NDArray[np.float64],
        floor: float = 0.0,
        limit: float = math.inf,
    ) -> Score:
        self.effort += 1
        return self._walk(rules, limit)[0]

    def evidence(self, rules: Rules, floor: float) -> Evidence:
        score, trace = self._walk(rules)
        moves = np.flatnonzero(trace.deciders[self._table.sources] != _UNREACHED)
        positions = self._table.sources[moves]
        is_at_fault = np.zeros(self.cases, np.bool_)
        is_at_fault[score.cases] = True
        notes = positions << CASE_SHIFT | trace.deciders[positions].astype(np.int64) << RULE_SHIFT
        notes[self._verdicts.right[moves] & (self._verdicts.regret[moves] == 0)] |= IS_RIGHT
        notes[trace.played[moves]] |= PLAYED
        notes[is_at_fault[positions]] |= AT_FAULT
        return _TableEvidence(rules, notes, moves, self.vocabulary)

    def least_size(self, rules: Rules) -> int:
        return self.vocabulary.size(rules)

    def needs_last_rule(self, rules: Rules) -> bool:
        return self._walk(rules)[0].size > self.least_size(rules)

    def for_threads(self, threads: int) -> list[Judge]:
        return [self] if self.is_small else [self] * threads

    def patience(self, size: int) -> int:
        return min(_PATIENCE * size, _MOST_PATIENCE)

    def obstacle(self) -> str | None:
        return why_facts_fail(self._table, self.vocabulary.ranks)

    def _walk(self, rules: Rules, limit: float = math.inf) -> tuple[Score, _Trace]:
        table, size = self._table, self.least_size(rules)
        bitsets = np.frombuffer(b"".join(map(self.vocabulary.bitset, rules)), "<u8")
        trace = _Trace(
            np.full(self.cases, -1.0),
            np.full(self.cases, _UNREACHED, np.int32),
            np.zeros(table.moves, np.bool_),
            np.empty((self.cases, FAULT_COLUMNS)),
        )
        found, errors, wins, is_secure, uses_last_rule = _follow(
            table.graph, bitsets.reshape(len(rules), table.words), self._verdicts, limit, trace
        )
        if errors > limit:
            return given_up(size), trace
        if uses_last_rule or not rules:
            size += 1
        score = Score(
            errors=errors / self.seats,
            win_probability=wins / self.seats,
            stall_probability=0.0,
            size=size,
            optimal=not errors and self._errors_are_of_optimality,
            faults=trace.faults[:found].copy(),
            secure=is_secure,
        )
        return score, trace


@compiled_in_place
def _follow(
    graph: SeatedGraph,
    bitsets: NDArray[np.uint64],
    verdicts: _Verdicts,
    limit: float,
    trace: _Trace,
) -> tuple[int, float, float, bool, bool]:
    """Return the number of faults, the errors and wins, and two truths about a list.

    These are whether it is secure, and whether it reaches a position in which no rule matches.
    """
    chances, deciders, played, faults = trace
    found, errors, wins, is_secure, uses_last_rule = 0, 0.0, 0.0, True, False
    for root in graph.roots:
        chances[root] = 1.0
    for position in range(len(chances)):
        chance = chances[position]
        if chance < 0:
            continue
        low, high = graph.move_start[position], graph.move_start[position + 1]
        first, last = graph.edge_start[position], graph.edge_start[position + 1]
        if low == high:  # X is to move, or the game is over.
            if first == last and graph.value[position] > 0:
                wins += chance
            for edge in range(first, last):
                target = graph.edge_target[edge]
                chances[target] = max(chances[target], 0.0) + chance / (last - first)
            continue
        rule = len(bitsets)
        for word in range(low >> 6, (high + 63) >> 6):
            below, above = max(low - 64 * word, 0), max(64 * word + 64 - high, 0)
            own = ~np.uint64(0) >> np.uint64(below + above) << np.uint64(below)
            for earlier in range(rule):
                if bitsets[earlier, word] & own:
                    rule = earlier
                    break
        deciders[position], ties, wrong, regret = rule, 0, 0, 0.0
        uses_last_rule |= rule == len(bitsets)
        for move in range(low, high):
            if rule == len(bitsets) or bitsets[rule, move >> 6] >> np.uint64(move & 63) & _ONE:
                played[move] = True
                ties += 1
        for move in range(low, high):
            if played[move]:
                target = graph.edge_target[first + move - low]
                chances[target] = max(chances[target], 0.0) + chance / ties
                wrong += not verdicts.right[move]
                regret += verdicts.regret[move]
                is_secure &= verdicts.secure[move]
        if wrong or regret:
            share = max(chance / ties, LEAST_CHANCE)
            faults[found] = 0.0
            faults[found, WHERE] = position
            faults[found, WRONG] = share * wrong + _LEAST_COST * (wrong > 0)
            faults[found, REGRET] = share * regret + _LEAST_COST * (regret > 0)
            found, errors = found + 1, errors + share * wrong
            if errors > limit:
                break
    return found, errors, wins, is_secure, uses_last_rule
