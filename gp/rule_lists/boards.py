"""The judge of decision lists on plain boards.

It needs no solution of the game. `board_walk` meets positions as lists reach them, and asks about
the moves that are played: an alpha-beta oracle or, on a large board, a short look-ahead. The latter
misses a mistake until its consequence is near, but it misses no lost game, so a finished walk
without a fault is a proof either way. This file holds the walk's arrays, and makes them larger when
it asks for that.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from bpfiles.compiling import typed_like
from games.arena import Side
from games.board.compiled.bitboards import NEAR_FACTS, board_of, site_table
from games.board.compiled.search import SearchOracle, new_memory
from games.board.facts import cell_mask
from games.board.game import Game, estimated_positions
from games.board.relations import answering_cells
from gp.problem import Draw
from gp.rule_lists import board_walk
from gp.rule_lists.board_vocabulary import BoardVocabulary, keeps_fact, keeps_relation
from gp.rule_lists.board_walk import DONE, UNASKED, Constants, NodeStore, WalkArrays
from gp.rule_lists.judge import CASE_SHIFT, RULE_MASK, RULE_SHIFT, Evidence, Judge, given_up
from gp.rule_lists.vocabulary import BLOCKS, Literal, Rule, Rules
from gp.score import Score
from gp.settings import GameSettings
from players.player import move_ranks
from verification.kernel.faults import FAULT_COLUMNS, WHERE, WRONG
from verification.play.oracles import search_oracle

MOST_POSITIONS = 2**21
"""In one walk. A count rather than a time or a size, so that a seed gives one run anywhere."""
_MOST_WORDS = 2**26
"""A full store of this size is emptied. It grows further only for a walk that needs it all."""
_SMALL_BOARD = 200_000
"""With fewer positions, a walk is too short to be worth handing to another thread."""
_RESULTS = {"O": 1, "draw": 0, "X": -1}
_PATIENCE = 200
"""Trials for each unit of size."""
_PATIENCE_AFTER_DRAWS = 30_000
"""A short restart leaves a list that has had no time to shrink, so it gets this many at least."""
_EFFORT_OF_A_CANDIDATE = 1000
"""Making a list takes about as long as walking so many positions."""
_FIRST_EFFORT = 5_000_000
"""What a restart that draws its families may spend, in the first round of draws."""


class _BoardEvidence(Evidence):
    """Every test is one bit of the views that the walk has stored."""

    def __init__(
        self,
        rules: Rules,
        notes: NDArray[np.int64],
        views: NDArray[np.int64],
        vocabulary: BoardVocabulary,
    ) -> None:
        super().__init__(rules, notes)
        self._views, self._vocabulary, self._true_of = views, vocabulary, vocabulary.true_of
        self._views_by_answer: dict[Literal, NDArray[np.int64]] = {}

    def describe(self, row: int, rival: int) -> Sequence[Literal]:
        literals, answers, _ = self._true_of(self._views[row].tobytes())
        if not answers:
            return literals
        # A rule has one answer at most. Where a move is several, the rival decides which.
        return [*literals, answers[rival % len(answers)]]

    def missed(self, row: int, literals: Rule) -> Rule:
        return literals - self._true_of(self._views[row].tobytes())[2]

    def views(self, description: Sequence[Literal]) -> NDArray[np.int64]:
        answers, first = self._vocabulary.offered_answers, len(self._vocabulary.seen_tests)
        if len(description) == first:
            return self._views
        answer = description[-1]
        if answer not in self._views_by_answer:  # Its bit has to follow those of the tests.
            word, bit = divmod(first + answers.index(answer), 64)
            views = self._views_by_answer[answer] = self._views.copy()
            differs = (views[:, word] >> bit ^ views[:, first // 64] >> first % 64) & 1
            views[:, first // 64] ^= differs << first % 64
        return self._views_by_answer[answer]


class _Seat(NamedTuple):
    """A game with its opener, and the result that a list has to keep there."""

    game: Game
    first: Side
    goal: int
    """1 for a win, 0 for a draw, -1 for a loss, or `UNASKED` for each position's own value."""
    horizon: int
    oracle: SearchOracle | None
    """There is none if the judge looks only as far as a `horizon`."""
    may_settle: bool


class _Packed(NamedTuple):
    """A list as the walk reads it: its blocks, its other rules, and one that takes any move."""

    words: NDArray[np.int64]
    blocks: int


class BoardJudge(Judge):
    """Follows each line of play up to its first wrong move. Keep it to one thread.

    A position's case is its hash, within an equal share of the cases for each game and seat.
    """

    vocabulary: BoardVocabulary
    _narrowed_for: int | None = None
    simplifying_effort = 600_000_000  # Positions walked.

    def __init__(
        self,
        games: Sequence[Game],
        openers: Sequence[Side],
        settings: GameSettings,
        whole: BoardJudge | None = None,
        families: Sequence[str] | None = None,
    ) -> None:
        """A judge that sees only some `families` leaves other lists to the `whole` one."""
        self._whole = whole
        self._narrow: BoardJudge | None = None
        self._games, self._openers, self._settings = games, openers, settings
        self._plays_to_the_end = settings.seeks_wins
        self._enough_wins = settings.enough_wins
        self._seeks_optimal = settings.goal == "optimal"
        self.vocabulary = BoardVocabulary(games, settings.grammar, families)
        self.is_small = max(map(estimated_positions, games)) < _SMALL_BOARD
        self.seats = len(games) * len(openers)
        self._share = 2**12 if self.is_small else 2**17
        self.cases = self.seats * self._share

    def score(
        self,
        rules: Rules,
        weights: NDArray[np.float64],
        floor: float = 0.0,
        limit: float = math.inf,
    ) -> Score:
        if self._whole and not self._sees(rules):
            return self._whole.score(rules, weights, floor, limit)
        size, effort = self.least_size(rules), _EFFORT_OF_A_CANDIDATE
        if limit < 0:
            return given_up(size)._replace(effort=effort)
        packed, figures, listed = self._packed(rules), _new_figures(limit), []
        for number, walker in enumerate(self._walkers):
            first_case = number * self._share
            own_weights = weights[first_case : first_case + self._share]
            status = walker.follow(packed, own_weights, floor, figures)
            walked = int(figures.item(board_walk.POSITIONS))
            self.effort, effort = self.effort + walked, effort + walked
            if status != DONE:
                return given_up(size)._replace(effort=effort)
            faults = np.zeros((int(figures[board_walk.FAULTS]), FAULT_COLUMNS))
            faults[:, WHERE : WRONG + 1] = walker.work.faults[: len(faults)]
            if first_case:
                faults[:, WHERE] += first_case
            listed.append(faults)
        totals = figures.tolist()
        errors, is_partial = totals[board_walk.ERRORS], totals[board_walk.SKIPPED] > 0
        secure = not errors and not is_partial
        wins = min(totals[board_walk.WINS] / self.seats, 1.0)
        return Score(
            errors=errors / self.seats,
            win_probability=wins,
            wins_missed=max(self._enough_wins - wins, 0.0),
            size=size,
            optimal=secure and self._seeks_optimal,
            faults=np.concatenate(listed) if self.seats > 1 else listed[0],
            partial=is_partial,
            secure=secure,
            effort=effort,
        )

    def evidence(self, rules: Rules, floor: float) -> Evidence:
        if self._whole and not self._sees(rules):
            return self._whole.evidence(rules, floor)
        all_notes, all_views, packed = [], [], self._packed(rules)
        for number, walker in enumerate(self._walkers):
            notes, views = walker.notes(packed, self._no_weights[: self._share], floor)
            all_notes.append(notes + (number * self._share << CASE_SHIFT))
            all_views.append(views)
        notes, views = np.concatenate(all_notes), np.concatenate(all_views)
        if packed.blocks:  # The walk has numbered the rules with the blocks first.
            order = sorted(range(len(rules)), key=lambda index: BLOCKS not in rules[index])
            walked = notes >> RULE_SHIFT & RULE_MASK
            notes += np.array([*order, len(rules)])[walked] - walked << RULE_SHIFT
        return _BoardEvidence(rules, notes, views, self.vocabulary)

    def least_size(self, rules: Rules) -> int:
        return 1 + self.vocabulary.size(rules)

    def needs_last_rule(self, rules: Rules) -> bool:
        """A walk does not see every position, and a player may be tried on a larger board."""
        return True

    def for_threads(self, threads: int) -> list[Judge]:
        helpers = 0 if self.is_small else threads - 1
        more = [BoardJudge(self._games, self._openers, self._settings) for _ in range(helpers)]
        return [self, *more]

    def patience(self, size: int, is_proven: bool) -> int:
        # A list with faults reaches far more positions, so each trial of it takes far longer.
        if is_proven and self._settings.grammar.families == "drawn":
            return max(_PATIENCE * size, _PATIENCE_AFTER_DRAWS)
        return _PATIENCE * size

    def draw_of(self, restart: int) -> Draw | None:
        if self._settings.grammar.families == "all":
            return None
        rounds, index = divmod(restart, len(self.vocabulary.turns))
        choices = self.vocabulary.drawn_round(Random(f"{self._settings.seed}:{rounds}"))
        # The effort doubles with each round, so a search that has to be long gets its time at last.
        return Draw(choices[index], _FIRST_EFFORT * 2**rounds)

    def in_restart(self, restart: int) -> Judge:
        if self._narrowed_for != restart:
            self._narrowed_for, self._narrow = restart, None
            if (draw := self.draw_of(restart)) and draw.families:
                games, openers = self._games, self._openers
                self._narrow = BoardJudge(games, openers, self._settings, self, draw.families)
        return self._narrow or self

    def counting_wins(self) -> Judge:
        if self._plays_to_the_end:
            return self
        twin = BoardJudge(self._games, self._openers, self._settings, self)
        twin._plays_to_the_end = True
        return twin

    def _sees(self, rules: Rules) -> bool:
        return all(map(self.vocabulary.seen.issuperset, rules))

    def _packed(self, rules: Rules) -> _Packed:
        blocks = [rule for rule in rules if BLOCKS in rule]
        if blocks:
            rules = (*blocks, *[rule for rule in rules if BLOCKS not in rule])
        words = b"".join(map(self.vocabulary.packed, (*rules, frozenset())))
        return _Packed(np.frombuffer(words, "<i8"), len(blocks))

    @cached_property
    def _walkers(self) -> list[_SeatWalker]:
        seats = (self._whole or self)._seats
        if self._plays_to_the_end:
            seats = [seat._replace(may_settle=False) for seat in seats]
        return [_SeatWalker(seat, self.vocabulary, self._settings) for seat in seats]

    @cached_property
    def _seats(self) -> list[_Seat]:
        seats = []
        for game in self._games:
            horizon = self._settings.horizon_on(game)
            oracle = None if horizon else SearchOracle(game)
            for first in self._openers:
                goal = self._goal(game, first)
                # With no line open, a block can still stall, and a look-ahead may yet see a draw.
                may_err_later = self.vocabulary.offers_blocks or (horizon > 0 and goal > 0)
                seats.append(_Seat(game, first, goal, horizon, oracle, not may_err_later))
        return seats

    def _goal(self, game: Game, first: Side) -> int:
        """Return the result to keep: the game's value, if an oracle finds no more to be had."""
        if self._seeks_optimal:
            return UNASKED
        wanted = _RESULTS["draw" if self._settings.goal == "never-loses" else "O"]
        if self._settings.horizon_on(game):
            return wanted
        oracle = search_oracle(game, first) or SearchOracle(game)
        return min(_RESULTS[oracle.value(game.start(first))], wanted)


def _new_figures(limit: float) -> NDArray[np.float64]:
    figures = np.zeros(board_walk.FIGURES)
    figures[board_walk.LIMIT] = limit
    return figures


class _SeatWalker:
    """Walks lists in one game and seat, and keeps the positions that it has met."""

    def __init__(self, seat: _Seat, vocabulary: BoardVocabulary, settings: GameSettings) -> None:
        self._seat, self._width = seat, vocabulary.width
        self._board, self._constants = board_of(seat.game), _constants(seat, vocabulary, settings)
        self._words, self._positions = 2**16, 2**13
        self._allocate_store()
        memory = seat.oracle.memory if seat.oracle else new_memory(seat.game)
        self._fixed = self._board, self._constants, memory
        rules, weights, figures = np.frombuffer(b"", "<i8"), np.zeros(1), np.zeros(1)
        varying = self._store, self.work, self._root, rules, 0, weights, 0.0, figures
        self._walk = typed_like(board_walk.walk, *self._fixed, *varying)

    def follow(
        self,
        rules: _Packed,
        weights: NDArray[np.float64],
        floor: float,
        figures: NDArray[np.float64],
        noting: bool = False,
    ) -> int:
        """Walk, and return `DONE`, `TOO_COSTLY` or, beyond `MOST_POSITIONS`, `OUT_OF_ROOM`.

        Nothing checks that `weights` and `figures` are contiguous rows of 64-bit floats.
        """
        has_emptied = False
        while True:
            work = self._noting_work if noting else self.work
            status: int = self._walk(
                *self._fixed, self._store, work, self._root, *rules, weights, floor, figures
            )
            if status == board_walk.OUT_OF_STEPS:
                assert self._seat.oracle is not None
                self._seat.oracle.allow_more_steps()
            elif status == board_walk.STORE_FULL:
                if has_emptied or self._words < _MOST_WORDS:
                    self._words *= 4 if self._words < _MOST_WORDS // 4 else 2
                self._allocate_store()
                has_emptied = True
            elif status == board_walk.OUT_OF_ROOM and self._positions < MOST_POSITIONS:
                self._positions *= 2
                self._allocate_work()
            else:
                return status

    def notes(
        self, rules: _Packed, weights: NDArray[np.float64], floor: float
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the notes and views of all moves that are reached, until the next walk."""
        figures = _new_figures(math.inf)
        is_done = self.follow(rules, weights, floor, figures, noting=True) == DONE
        rows = int(figures[board_walk.POSITIONS]) if is_done else 0
        return self._noting_work.notes[:rows], self._noting_work.views[:rows]

    def _allocate_store(self) -> None:
        """Begin an empty store. It is only a cache, so no result depends on when."""
        self.__dict__.pop("_store", None)
        ask_to_go_on(9 * self._words)
        words = np.zeros(self._words, np.int64)
        words[0] = board_walk.FIRST_FREE
        self._store = NodeStore(words, words.view(np.float64), np.zeros(self._words // 4, np.int32))
        o_moves = int(self._seat.first == "O")
        board, constants = self._board, self._constants
        self._root = board_walk.add_replies(board, constants, self._store, 0, 0, 0, o_moves)
        self._allocate_work()

    def _allocate_work(self) -> None:
        queue, faults = np.empty(self._positions, np.int32), np.empty((self._positions, 2))
        matching = np.empty(board_walk.MATCHING_FOR_A_WORD * self._width, np.int64)
        moves = self._positions * self._seat.game.most_moves
        notes, views = np.empty(moves, np.int64), np.empty((moves, self._width), np.int64)
        self._noting_work = WalkArrays(queue, matching, faults, notes, views)
        self.work = WalkArrays(queue, matching, faults, notes[:0], views[:0])


def _constants(seat: _Seat, vocabulary: BoardVocabulary, settings: GameSettings) -> Constants:
    game, names, ties = seat.game, seat.game.fact_names, settings.grammar.ties
    tests = [vocabulary.tests[number] for number in vocabulary.seen_tests]
    facts = [test.subject[0][1] for test in tests]
    thresholds = []
    for fact, test in zip(facts, tests, strict=True):
        if fact.name not in names:  # It counts lines that are longer than any on this board.
            thresholds.append((0, np.iinfo(np.int64).max))
            continue
        index = names.index(fact.name)
        if fact.time == "after":
            index += len(names)
        thresholds.append((index, int(test.condition.value)))
    seen = {fact.name for fact in facts} | {tie.fact for tie in ties}
    relations = [vocabulary.answers[answer] for answer in vocabulary.offered_answers]
    images = [
        image
        for image in game.symmetries[1:]
        if all(keeps_fact(game, name, image) for name in seen)
        and all(keeps_relation(game, relation, image) for relation in relations)
    ]
    answers = np.zeros((len(relations), 1 + len(game.cells)), np.int64)
    for index, relation in enumerate(relations):
        for last, cells in answering_cells(game, relation).items():
            answers[index, last] = cell_mask(cells)
    return Constants(
        sites=site_table(game),
        tests=np.array(thresholds, np.int64),
        answers=answers,
        ranks=np.array(move_ranks(ties, game), np.int64),
        images=np.array(images, np.int64).reshape(len(images), len(game.cells)) - 1,
        facts=np.zeros(2 * len(names), np.int16),
        reads_lines=any(index % len(names) >= NEAR_FACTS for index, _ in thresholds),
        reads_after=any(fact.time == "after" for fact in facts),
        goal=seat.goal,
        samples=settings.fitness.below_floor == "sample",
        may_settle=seat.may_settle,
        horizon=seat.horizon,
    )
