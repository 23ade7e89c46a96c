"""All that the search for decision lists asks of a game: a list's score, and evidence for repair.

A judge follows a list through the positions that it reaches, against every reply of X's, and has
a verdict on each move. Its figures only steer the search: no run's verdict rests on them.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gp.problem import Draw
from gp.rule_lists.vocabulary import BLOCKS, Literal, Rule, Rules, Vocabulary
from gp.score import Score
from verification.kernel.faults import FAULT_COLUMNS

# A note on a move holds these three bits, then the number of the rule that decides in its position,
# and then that position's fitness case.
IS_RIGHT, PLAYED, AT_FAULT = 1, 2, 4
RULE_SHIFT, CASE_SHIFT = 3, 16
RULE_MASK = (1 << CASE_SHIFT - RULE_SHIFT) - 1
LEAST_CHANCE = 1e-300
"""On a long line of play a chance could round to 0, and its fault would then pass for none."""
_UNKNOWN_FAULTS = np.empty((0, FAULT_COLUMNS))


class FaultyPosition(NamedTuple):
    """The moves of a position in which a list errs, as rows of the evidence."""

    right: list[int]
    wrong: list[int]
    played: list[int]
    """The wrong moves that the list plays. There are none if it stalls."""


class Evidence(ABC):
    """What one list does: a row for each move of each position that it reaches."""

    def __init__(self, rules: Rules, notes: NDArray[np.int64]) -> None:
        self.notes = notes
        decisions = np.bincount(notes >> RULE_SHIFT & RULE_MASK, minlength=len(rules))
        counted = zip(rules, decisions[: len(rules)].tolist(), strict=True)
        self.decides = [count > 0 or BLOCKS in rule for rule, count in counted]
        """For each rule, whether it ever decides, or is a block."""
        self._faulty_rows = (notes & AT_FAULT).nonzero()[0]
        self._faulty_cases = notes[self._faulty_rows] >> CASE_SHIFT
        self._counterexamples: dict[int, FaultyPosition] = {}

    def counterexample(self, case: int) -> FaultyPosition:
        """Return the moves of a fitness case; none if the list does not err there."""
        if case not in self._counterexamples:
            found = self._counterexamples[case] = FaultyPosition([], [], [])
            rows = self._faulty_rows[self._faulty_cases == case]
            for row, note in zip(rows.tolist(), self.notes[rows].tolist(), strict=True):
                if note & IS_RIGHT:
                    found.right.append(row)
                    continue
                found.wrong.append(row)
                if note & PLAYED:
                    found.played.append(row)
        return self._counterexamples[case]

    def decider(self, row: int) -> int:
        """Return the index of the rule that decides in a row's position; past the last if none."""
        return self.notes.item(row) >> RULE_SHIFT & RULE_MASK

    def played_by(self, index: int) -> NDArray[np.intp]:
        """Return the rows of the moves that the rule at `index` plays."""
        is_its = self.notes >> RULE_SHIFT & RULE_MASK == index
        return np.flatnonzero(is_its & (self.notes & PLAYED != 0))

    @abstractmethod
    def describe(self, row: int, rival: int) -> Sequence[Literal]:
        """Return the literals that a rule for a move may use, to tell it from a rival move."""

    @abstractmethod
    def missed(self, row: int, literals: Rule) -> Rule:
        """Return those of the literals that a move does not meet."""

    @abstractmethod
    def views(self, description: Sequence[Literal]) -> NDArray[np.int64]:
        """Return each row's *view*: a bit for each literal, which is set if its test passes."""


class Judge(ABC):
    """Scores lists in all the games and seats of a search."""

    vocabulary: Vocabulary
    cases: int
    """The number of fitness cases. Each position in which a list can err belongs to one."""
    seats: int
    """The number of pairs of a game and an opener. A score's figures are their mean."""
    is_small: bool
    """Whether a walk is so short that the evidence of many lists can be kept."""
    effort = 0
    """The work of all scores so far. A count, so that a seed gives one champion on any machine."""
    simplifying_effort: int

    @abstractmethod
    def score(
        self,
        rules: Rules,
        weights: NDArray[np.float64],
        floor: float = 0.0,
        limit: float = math.inf,
    ) -> Score:
        """Return a list's figures.

        To save work, it may leave out positions whose chance is below `floor`, and it may give up
        a list whose weighted faults cost more than `limit`. It does if their chances alone do.
        """

    @abstractmethod
    def evidence(self, rules: Rules, floor: float) -> Evidence:
        """Return what a list does in the positions that `score` looks at."""

    @abstractmethod
    def least_size(self, rules: Rules) -> int:
        """Return a size, found without a walk, that the list's player has at least."""

    @abstractmethod
    def needs_last_rule(self, rules: Rules) -> bool:
        """Return whether the list's player ends in a rule that takes any move."""

    @abstractmethod
    def for_threads(self, threads: int) -> list[Judge]:
        """Return a judge for each thread that is of use, beginning with this one."""

    @abstractmethod
    def patience(self, size: int, is_proven: bool) -> int:
        """Return after how many trials without a gain it is no longer worth simplifying a list."""

    def exact_score(self, rules: Rules, limit: float = math.inf) -> Score:
        """Return a list's figures in all positions, or give up at more errors than `limit`."""
        return self.score(rules, self._no_weights, 0.0, limit)

    @cached_property
    def _no_weights(self) -> NDArray[np.float64]:
        return np.zeros(self.cases)

    def draw_of(self, restart: int) -> Draw | None:
        """Return what a restart is given, if the families of tests are drawn."""
        return None

    def in_restart(self, restart: int) -> Judge:
        """Return the judge whose vocabulary draws only from a restart's families."""
        return self

    def counting_wins(self) -> Judge:
        """Return a judge whose figure for wins is exact for a list without errors."""
        return self

    def obstacle(self) -> str | None:
        """Say why no list can play optimally, if that is certain."""
        return None


@lru_cache(maxsize=1024)
def given_up(size: int) -> Score:
    """Return the score of a list whose walk was not finished."""
    return Score(errors=1.0, size=size, optimal=False, faults=_UNKNOWN_FAULTS, oversized=True)
