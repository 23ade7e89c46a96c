"""Decision lists on plain boards: the tests that a board offers, and the judge that walks it.

The judge needs no solution of the game. `board_walk` meets positions as lists reach them, and asks
an alpha-beta oracle about the moves that are played. This file holds its arrays, and makes them
larger when a walk asks for that.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on
from games.arena import Side
from games.board.compiled.search import SearchOracle
from games.board.facts import FIXED_FACTS, Lacking
from games.board.game import Game, estimated_positions
from games.compiling import typed_like
from gp.rule_lists import board_walk
from gp.rule_lists.board_walk import DONE, UNASKED, Constants, NodeStore, Work
from gp.rule_lists.judge import CASE_SHIFT, Evidence, Judge, given_up
from gp.rule_lists.vocabulary import (
    NEGATED,
    GivenTest,
    Literal,
    Omissions,
    Rule,
    Rules,
    Vocabulary,
    negation,
    no_test_for,
    number_of,
)
from gp.score import Score
from gp.settings import GameSettings
from players.conditions import Condition, Fact
from players.player import Tie, move_ranks
from verification.kernel.faults import FAULT_COLUMNS, WHERE, WRONG
from verification.play.oracles import search_oracle

MOST_POSITIONS = 2**21
"""In one walk. A count rather than a time or a size, so that a seed gives one run anywhere."""
_MOST_WORDS = 2**26
"""A full store of this size is emptied. It grows further only for a walk that needs it all."""
_SMALL_BOARD = 200_000
"""With fewer positions, a walk is too short to be worth handing to another thread."""
_RESULTS = {"O": 1, "draw": 0, "X": -1}
_TRUTHS = ("odd_row", "pop")
_MOST_NEIGHBOURS = {"under": 1, "beside": 2, "around": 3}
"""For each kind of neighbour, the highest count of marks that is tested."""
_LONGEST_LACK = 5
_PATIENCE = 200
"""Trials for each unit of size."""

_Ranked = Iterator[tuple[int, Fact, int]]
"""The tests of one family: how much each takes to explain, its fact, and the least that passes."""


def _open_lines(game: Game) -> _Ranked:
    """Count the lines that lack some marks, through the cell or one of the two above it."""
    longest = max(map(len, game.lines))
    most_through = max(site.lines_through for site in game.sites.values())
    sides: tuple[Side, ...]
    for height in range(3 if game.stacks else 1):
        most_marks = min(longest, _LONGEST_LACK)
        if height:  # Above a cell, a line that lacks all its marks says little.
            most_marks -= 1
        for marks in range(1, most_marks + 1):
            most_lines = 3 - height
            if marks in (1, longest):
                most_lines = max(most_lines - 1, 1)
            # A line that lacks all its marks is open for both sides.
            sides = ("O",) if marks == longest else ("O", "X")
            for lines in range(1, min(most_lines, most_through) + 1):
                for side in sides:
                    yield height + lines + marks, Fact(str(Lacking(side, marks, height))), lines


def _site(game: Game) -> _Ranked:
    """Ask where the cell lies."""
    for name in FIXED_FACTS:
        if not _is_offered(game, name):
            continue
        thresholds = sorted({int(getattr(site, name)) for site in game.sites.values()})[1:]
        if name == "room_above":
            thresholds = thresholds[:1]
        for index, least in enumerate(thresholds):
            rank = 2 if name == "odd_row" else 3 + index // 2
            yield rank, Fact(name), least


def _neighbours(game: Game) -> _Ranked:
    """Count each side's marks next to the cell."""
    for where, most in _MOST_NEIGHBOURS.items():
        exists = any(getattr(site, where) for site in game.sites.values())
        if exists and _is_offered(game, f"O_{where}"):
            for least, side in itertools.product(range(1, most + 1), "OX"):
                yield 3 + least, Fact(f"{side}_{where}"), least


def _whole_board(game: Game) -> _Ranked:
    """Look beyond the cell: a pop changes distant lines, and under misère, cells to avoid count."""
    if game.pops:
        yield 0, Fact("pop"), 1
        for side in "OX":
            yield 2, Fact(f"{side}_lines", "after"), 1
    if game.pops or game.definition or game.scoring == "misere":
        most = 2 if game.pops else 3
        for least, side in itertools.product(range(1, most + 1), "OX"):
            yield 3 + least, Fact(f"{side}_threats", "after"), least
    if game.definition:
        for marks in range(2, len(game.cells) - 1, 2):
            yield 5 + marks // 4, Fact("marks"), marks


FAMILIES: dict[str, Callable[[Game], _Ranked]] = {
    "open lines": _open_lines,
    "site": _site,
    "neighbours": _neighbours,
    "whole board": _whole_board,
}


def board_tests(games: Sequence[Game]) -> list[GivenTest]:
    """Return the tests of all `FAMILIES` for some boards, the plainest first.

    >>> from games import load_game
    >>> [str(test.condition) for test in board_tests([load_game("tic-tac-toe")])[:2]]
    ['O_lines_lacking_1 >= 1', 'X_lines_lacking_1 >= 1']
    """
    ranked = []
    for game, (family, tests_of) in itertools.product(games, FAMILIES.items()):
        for rank, fact, least in tests_of(game):
            ranked.append((rank, _at_least(fact, least, family)))
    ranked.sort(key=lambda pair: pair[0])
    return list(dict.fromkeys(test for _, test in ranked))


def _at_least(fact: Fact, least: int, family: str) -> GivenTest:
    if fact.name in _TRUTHS:
        return GivenTest(Condition.on(fact, "==", True), Condition.on(fact, "==", False), family)
    opposite = Condition.on(fact, "==", 0) if least == 1 else Condition.on(fact, "<", least)
    return GivenTest(Condition.on(fact, ">=", least), opposite, family)


def _is_offered(game: Game, fact: str) -> bool:
    """Return whether a fact of the cell is tested.

    A built-in board gets only what holds in its mirror images too, and on larger boards. The lines
    of a user's own board may say too little, so it gets the rest as well.
    """
    if game.definition:
        return True
    if fact == "column" or ("row" in fact and not game.stacks):
        return False
    return all(_is_kept(game, fact, image) for image in game.symmetries)


def _is_kept(game: Game, fact: str, image: Sequence[int]) -> bool:
    """Return whether a fact is the same for every move and its image under a symmetry."""
    pairs = [(game.sites[cell], game.sites[image[cell - 1]]) for cell in game.cells]
    if fact in FIXED_FACTS:
        return all(getattr(site, fact) == getattr(mirrored, fact) for site, mirrored in pairs)
    where = fact.partition("_")[2]
    if where not in _MOST_NEIGHBOURS:
        return True
    for site, mirrored in pairs:
        neighbours = [cell for cell in game.cells if getattr(site, where) >> (cell - 1) & 1]
        if sum(1 << (image[cell - 1] - 1) for cell in neighbours) != getattr(mirrored, where):
            return False
    return True


class _BoardVocabulary(Vocabulary):
    """Tests that each ask whether one fact reaches a constant, with their layout in a view."""

    def __init__(self, games: Sequence[Game], without: Sequence[str]) -> None:
        omissions = Omissions(without)
        super().__init__([test for test in board_tests(games) if omissions.spare(test)])
        omissions.check(self.tests)
        self._sites = [site for game in games for site in game.sites.values()]
        self.width = math.ceil(len(self.tests) / 64)
        """The words in a view."""
        self.packed = lru_cache(maxsize=2**14)(self._pack)
        self.true_of = lru_cache(maxsize=2**12)(self._true_of)

    def _pack(self, rule: Rule) -> bytes:
        """Return the words of the tests that must pass, and then of those that must fail."""
        bits = 0
        for literal in rule:
            offset = 64 * self.width if literal >= NEGATED else 0
            bits |= 1 << (offset + number_of(literal))
        return bits.to_bytes(16 * self.width, "little")

    def _true_of(self, view: bytes) -> tuple[list[Literal], Rule]:
        """Return for each test the literal that a move with this view meets, also as a set."""
        bits = int.from_bytes(view, "little")
        literals = [n if bits >> n & 1 else n + NEGATED for n in range(len(self.tests))]
        return literals, frozenset(literals)

    def _paraphrase(self, condition: Condition) -> list[Literal]:
        """Say a condition by a lower and an upper bound, leaving out one that every move meets."""
        (weight, fact), *more_terms = condition.terms
        if weight != 1 or more_terms or isinstance(condition.value, str):
            raise no_test_for(condition)
        constant = int(condition.value)
        if fact.name in FIXED_FACTS:
            values = sorted({int(getattr(site, fact.name)) for site in self._sites})
        elif fact.name in _TRUTHS:
            values = [0, 1]
        else:  # A count, whose values matter only around the constant.
            values = sorted({0, max(constant - 1, 0), max(constant, 0), max(constant + 1, 0)})
        meeting = [index for index, value in enumerate(values) if condition.accepts(value)]
        if not meeting or meeting[-1] - meeting[0] >= len(meeting):  # No range can say it.
            raise no_test_for(condition)

        def reaching(least: int) -> Literal:
            for number in self._by_subject.get(condition.terms, []):
                if self.tests[number].condition.value == least:
                    return number
            raise no_test_for(condition)

        literals = []
        if meeting[0] > 0:
            literals.append(reaching(values[meeting[0]]))
        if meeting[-1] + 1 < len(values):
            literals.append(negation(reaching(values[meeting[-1] + 1])))
        return literals


class _BoardEvidence(Evidence):
    """Every test is one bit of the views that the walk has stored."""

    def __init__(
        self,
        rules: Rules,
        notes: NDArray[np.int64],
        views: NDArray[np.int64],
        vocabulary: _BoardVocabulary,
    ) -> None:
        super().__init__(rules, notes)
        self._views, self._true_of = views, vocabulary.true_of

    def describe(self, row: int, rival: int) -> Sequence[Literal]:
        return self._true_of(self._views[row].tobytes())[0]

    def missed(self, row: int, literals: Rule) -> Rule:
        return literals - self._true_of(self._views[row].tobytes())[1]

    def views(self, description: Sequence[Literal]) -> NDArray[np.int64]:
        return self._views


class _Task(NamedTuple):
    """One of the games that a list has to play, and the result that it has to keep there."""

    game: Game
    first: Side
    goal: int
    """1 for a win, 0 for a draw, -1 for a loss, or `UNASKED` for each position's own value."""


class BoardJudge(Judge):
    """Follows each line of play up to its first wrong move. Keep it to one thread.

    A position's case is its hash, within an equal share of the cases for each game and seat.
    """

    vocabulary: _BoardVocabulary
    simplifying_effort = 600_000_000  # Positions walked.

    def __init__(
        self, games: Sequence[Game], seats: Sequence[Side], settings: GameSettings
    ) -> None:
        self._games, self._openers, self._settings = games, seats, settings
        self._seeks_optimal = settings.goal == "optimal"
        self.vocabulary = _BoardVocabulary(games, settings.grammar.without)
        self.is_small = max(map(estimated_positions, games)) < _SMALL_BOARD
        self.seats = len(games) * len(seats)
        self._share = 2**12 if self.is_small else 2**17
        self.cases = self.seats * self._share

    def score(
        self,
        rules: Rules,
        weights: NDArray[np.float64],
        floor: float = 0.0,
        limit: float = math.inf,
    ) -> Score:
        size = self.least_size(rules)
        if limit < 0:
            return given_up(size)
        packed, figures, listed = self._packed(rules), _new_figures(limit), []
        for number, walker in enumerate(self._walkers):
            first_case = number * self._share
            own_weights = weights[first_case : first_case + self._share]
            status = walker.follow(packed, own_weights, floor, figures)
            self.effort += int(figures.item(board_walk.POSITIONS))
            if status != DONE:
                return given_up(size)
            faults = np.zeros((int(figures[board_walk.FAULTS]), FAULT_COLUMNS))
            faults[:, WHERE : WRONG + 1] = walker.work.faults[: len(faults)]
            if first_case:
                faults[:, WHERE] += first_case
            listed.append(faults)
        totals = figures.tolist()
        errors, is_partial = totals[board_walk.ERRORS], totals[board_walk.SKIPPED] > 0
        secure = not errors and not is_partial
        return Score(
            errors=errors / self.seats,
            win_probability=min(totals[board_walk.WINS] / self.seats, 1.0),
            stall_probability=0.0,
            size=size,
            optimal=secure and self._seeks_optimal,
            faults=np.concatenate(listed) if self.seats > 1 else listed[0],
            partial=is_partial,
            secure=secure,
        )

    def evidence(self, rules: Rules, floor: float) -> Evidence:
        all_notes, all_views = [], []
        for number, walker in enumerate(self._walkers):
            notes, views = walker.notes(self._packed(rules), self._no_weights, floor)
            all_notes.append(notes + (number * self._share << CASE_SHIFT))
            all_views.append(views)
        notes, views = np.concatenate(all_notes), np.concatenate(all_views)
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

    def patience(self, size: int) -> int:
        return _PATIENCE * size

    def _packed(self, rules: Rules) -> NDArray[np.int64]:
        """Return the rules' words, and those of a last rule that takes any move."""
        words = b"".join(map(self.vocabulary.packed, (*rules, frozenset())))
        return np.frombuffer(words, "<i8")

    @cached_property
    def _no_weights(self) -> NDArray[np.float64]:
        return np.zeros(self._share)

    @cached_property
    def _walkers(self) -> list[_SeatWalker]:
        oracles = {game: SearchOracle(game) for game in self._games}
        tasks = itertools.starmap(self._task, itertools.product(self._games, self._openers))
        ties = self._settings.grammar.ties
        return [_SeatWalker(task, self.vocabulary, ties, oracles[task.game]) for task in tasks]

    def _task(self, game: Game, first: Side) -> _Task:
        """A goal that is out of reach becomes the game's value."""
        if self._seeks_optimal:
            return _Task(game, first, UNASKED)
        oracle = search_oracle(game, first) or SearchOracle(game)
        value = _RESULTS[oracle.value(game.start(first))]
        return _Task(game, first, min(value, 0) if self._settings.goal == "never-loses" else value)


def _new_figures(limit: float) -> NDArray[np.float64]:
    figures = np.zeros(board_walk.FIGURES)
    figures[board_walk.LIMIT] = limit
    return figures


class _SeatWalker:
    """Walks lists in one game and seat, and keeps the positions that it has met."""

    def __init__(
        self, task: _Task, vocabulary: _BoardVocabulary, ties: Sequence[Tie], oracle: SearchOracle
    ) -> None:
        self._task, self._oracle, self._width = task, oracle, vocabulary.width
        self._constants = _constants(task, vocabulary.tests, ties, oracle)
        self._words, self._positions = 2**16, 2**13
        self._allocate_store()
        self._fixed = oracle.board, self._constants, oracle.memory
        rules, weights, figures = np.frombuffer(b"", "<i8"), np.zeros(1), np.zeros(1)
        varying = self._store, self.work, self._root, rules, weights, 0.0, figures
        self._walk = typed_like(board_walk.walk, *self._fixed, *varying)

    def follow(
        self,
        rules: NDArray[np.int64],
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
                *self._fixed, self._store, work, self._root, rules, weights, floor, figures
            )
            if status == board_walk.OUT_OF_STEPS:
                self._oracle.allow_more_steps()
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
        self, rules: NDArray[np.int64], weights: NDArray[np.float64], floor: float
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
        o_moves = int(self._task.first == "O")
        board, constants = self._oracle.board, self._constants
        self._root = board_walk.add_replies(board, constants, self._store, 0, 0, 0, o_moves)
        self._allocate_work()

    def _allocate_work(self) -> None:
        queue, faults = np.empty(self._positions, np.int32), np.empty((self._positions, 2))
        matching = np.empty(board_walk.MATCHING_FOR_A_WORD * self._width, np.int64)
        moves = self._positions * self._task.game.most_moves
        notes, views = np.empty(moves, np.int64), np.empty((moves, self._width), np.int64)
        self._noting_work = Work(queue, matching, faults, notes, views)
        self.work = Work(queue, matching, faults, notes[:0], views[:0])


def _constants(
    task: _Task, tests: Sequence[GivenTest], ties: Sequence[Tie], oracle: SearchOracle
) -> Constants:
    game, names = task.game, task.game.fact_names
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
    images = [i for i in game.symmetries[1:] if all(_is_kept(game, name, i) for name in seen)]
    return Constants(
        sites=oracle.sites,
        tests=np.array(thresholds, np.int64),
        ranks=np.array(move_ranks(ties, game), np.int64),
        images=np.array(images, np.int64).reshape(len(images), len(game.cells)) - 1,
        facts=np.zeros(2 * len(names), np.int16),
        looks_ahead=any(fact.time == "after" for fact in facts),
        goal=task.goal,
    )
