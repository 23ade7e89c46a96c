"""What a rule on a plain board can say: the tests, by family, and the answers to X's last move.

A restart may see only some families. Its vocabulary numbers all literals as any other does, so a
list means the same in every restart, but it draws only those that it sees.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, lru_cache
from random import Random

from games.arena import Side
from games.board.facts import FIXED_FACTS, Lacking
from games.board.game import Game
from games.board.relations import RELATIONS, answering_cells, relations_of
from gp.rule_lists.vocabulary import (
    BLOCKS,
    NEGATED,
    GivenTest,
    Literal,
    Omissions,
    Rule,
    Vocabulary,
    negation,
    no_test_for,
)
from gp.sections import Grammar
from players.conditions import Condition, Fact

LAST_MOVE = "last move"
"""The family of the answers."""
_TRUTHS = ("odd_row", "pop")
_MOST_NEIGHBOURS = {"under": 1, "beside": 2, "around": 3}
"""For each kind of neighbour, the highest count of marks that is tested."""
_LONGEST_LACK = 5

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
    return all(keeps_fact(game, fact, image) for image in game.symmetries)


def keeps_fact(game: Game, fact: str, image: Sequence[int]) -> bool:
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


def keeps_relation(game: Game, relation: str, image: Sequence[int]) -> bool:
    """Return whether a symmetry takes the answers to each move to the answers to its image."""
    table = answering_cells(game, relation)
    return all(
        {image[cell - 1] for cell in table[last]} == set(table[image[last - 1]]) for last in table
    )


class BoardVocabulary(Vocabulary):
    """Tests that each ask whether one fact reaches a constant, with their layout in a view.

    It sees only the `families` that are named, or else all.
    """

    def __init__(
        self, games: Sequence[Game], grammar: Grammar, families: Collection[str] | None = None
    ) -> None:
        omissions = Omissions(grammar.without)
        tests = [test for test in board_tests(games) if omissions.spare(test)]
        omissions.check(tests)
        relations = []
        if grammar.answers:
            relations = [r for r in RELATIONS if any(r in relations_of(game) for game in games)]
        self.families = [name for name in FAMILIES if any(t.family == name for t in tests)]
        """Those that it sees."""
        if relations:
            self.families.append(LAST_MOVE)
        if families is not None:
            self.families = [name for name in self.families if name in families]
        weighted = [t if t.family in self.families else t._replace(weight=0.0) for t in tests]
        super().__init__(weighted, relations)
        self.offers_blocks = grammar.blocks
        self.offered_answers = list(self.answers) if LAST_MOVE in self.families else []
        self.seen_tests = [number for number, test in enumerate(weighted) if test.weight]
        """A view has a bit for each of these, and then for each of the `offered_answers`."""
        in_a_view = [*self.seen_tests, *self.offered_answers]
        self.width = math.ceil(len(in_a_view) / 64)
        """The words in a view."""
        self._bits = {literal: 1 << bit for bit, literal in enumerate(in_a_view)}
        for number in self.seen_tests:
            self._bits[negation(number)] = self._bits[number] << 64 * self.width
        self._bits[BLOCKS] = 0
        self.seen = frozenset(self._bits)
        """The literals that a walk with its views can follow."""
        self._sites = [site for game in games for site in game.sites.values()]
        self.packed = lru_cache(maxsize=2**14)(self._pack)
        self.true_of = lru_cache(maxsize=2**12)(self._true_of)

    def __str__(self) -> str:
        answers = [f"{relation}  # {LAST_MOVE}\n" for relation in self.answers.values()]
        return super().__str__() + "".join(answers)

    @cached_property
    def turns(self) -> list[tuple[int, list[str]]]:
        """The choices of families in one round of restarts, each after the time when it is due.

        A choice is due at each multiple of its number of tests, so one with few comes early and
        often. Answers alone are no choice, since repair needs some tests.
        """
        sizes = Counter(test.family for test in self.tests)
        sizes[LAST_MOVE] = len(self.answers)
        turns = []
        for count in range(1, len(self.families) + 1):
            for some in itertools.combinations(self.families, count):
                size = sum(sizes[family] for family in some)
                if some != (LAST_MOVE,):
                    turns += [(due, list(some)) for due in range(size, sizes.total() + 1, size)]
        return turns or [(1, self.families)]

    def drawn_round(self, random: Random) -> list[list[str]]:
        """Return the choices of all `turns` in a random order, roughly as they are due."""
        order = sorted(self.turns, key=lambda turn: turn[0] * random.uniform(1, 2))
        return [families for _, families in order]

    def _pack(self, rule: Rule) -> bytes:
        """Return the words of the bits that a view must have, and then of those it must lack."""
        return sum(map(self._bits.__getitem__, rule)).to_bytes(16 * self.width, "little")

    def _true_of(self, view: bytes) -> tuple[list[Literal], list[Literal], Rule]:
        """Return what a move with this view meets: a literal of each test, answers, and both."""
        bits = int.from_bytes(view, "little")
        literals = [n if bits & self._bits[n] else n + NEGATED for n in self.seen_tests]
        answers = [answer for answer in self.offered_answers if bits & self._bits[answer]]
        return literals, answers, frozenset(literals + answers)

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
