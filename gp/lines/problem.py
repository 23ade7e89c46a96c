"""Boards and seats, as a `Problem`. The genome is a list of rules over the facts of a move."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bpfiles import InputError
from games import SearchOracle, estimated_positions
from gp.game_problem import GameProblem
from gp.lines import variation
from gp.lines.fitness import Evaluator
from gp.lines.grammar import Language, Rules, terms_of
from gp.lines.repair import WalkNotes, repair
from gp.lines.simplify import POSITIONS, simplify
from gp.lines.store import UNASKED
from gp.lines.walker import Seat
from gp.problem import Scorer
from gp.score import Criteria, Score
from gp.sequences import below, grafted
from gp.settings import Settings
from players import Context, Player, move_rule, parse_condition
from verification import search_oracle, with_telling_names
from verification.kernel import WHERE

_SMALL = 200_000
"""On boards with fewer positions, a walk is too short to be worth handing to another thread."""
_RESULTS = {"O": 1, "draw": 0, "X": -1}


class LinesProblem(GameProblem):
    """Every program ends in a rule that takes any move, so none can stall."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._games = (self.game, *settings.more_games)
        self._language = Language(self._games)
        self._is_small = max(map(estimated_positions, self._games)) < _SMALL
        self._limit = max(settings.grammar.contexts - 1, 1)
        self._notes = lru_cache(maxsize=256 if self._is_small else 4)(self._new_notes)
        self.set_criteria(Criteria(0, np.zeros(self.places), lambda size: math.inf))

    @property
    def places(self) -> int:
        return len(self._games) * len(self.seats) * (2**12 if self._is_small else 2**17)

    def obstacle(self) -> str | None:
        for game in self._games:
            if (oracle := search_oracle(game, self.seats[0])) is None:
                raise InputError(
                    f"{game} is too large to solve, so no move can be called right or wrong. "
                    "Evolve on a smaller board, such as connect-four:columns=6,rows=4; "
                    "`bpevo compare --game` then plays the champion on this one"
                )
            if reason := self._why_goal_fails(game, oracle):
                return reason
        return None

    def random_genome(self, random: Random) -> Rules:
        count = 1 + below(min(self._limit, 6), random)
        return tuple([variation.random_rule(self._language, random) for _ in range(count)])

    def cross(
        self, genome: Rules, score: Score, donor: Rules, donors_score: Score, random: Random
    ) -> Rules:
        return grafted(genome, donor, int, self._limit, random)

    def mutate(self, genome: Rules, score: Score | None, random: Random) -> Rules:
        return variation.mutate(self._language, genome, self._limit, random)

    def repair(self, genome: Rules, fault: NDArray, random: Random) -> Rules:
        notes, tests = self._notes(genome, self._floor), len(self._language.tests)
        greedy = self.settings.variation.greedy
        child = repair(genome, notes, int(fault[WHERE]), tests, greedy, self._limit, random)
        # A fault that no rule can mend may still be avoided, by another move earlier in the game.
        return self.mutate(genome, None, random) if child is genome else child

    def key(self, genome: Rules) -> Rules:
        return genome

    def scorers(self, threads: int) -> list[Scorer]:
        more = [self._new_evaluator() for _ in range(0 if self._is_small else threads - 1)]
        return [partial(self._score, evaluator) for evaluator in (self._evaluator, *more)]

    def set_criteria(self, criteria: Criteria) -> None:
        self._criteria = criteria
        self._floor = self.settings.fitness.floor * math.pow(0.25, criteria.stage)

    def verify(self, genomes: Sequence[Rules]) -> list[Score]:
        return [self._evaluator.score(rules, np.zeros(self.places), 0) for rules in genomes]

    def achieves(self, genome: Rules, score: Score) -> bool:
        return score.secure

    def simplify(self, genome: Rules, share: int, deadline: float = math.inf) -> Rules:
        weights = np.zeros(self.places)
        return simplify(
            genome, self._language, self._evaluator, weights, POSITIONS // share, deadline
        )

    def program(self, genome: Rules) -> Player:
        rules = (*genome, 0)
        contexts = [self._context(rule, len(rules) - n) for n, rule in enumerate(rules)]
        return Player(self.game, tuple(contexts), ties=self.settings.grammar.ties)

    def genome(self, program: Any) -> Rules:
        rules = [*map(self._language.rule, self._rule_list(program)), 0]
        return tuple(rules[: rules.index(0)][: self._limit])

    def write_parts(self, genomes: Sequence[Rules]) -> tuple[Any, list[list[int]]]:
        # Each term by itself, since a file's conditions drop those that others imply.
        rules = list(dict.fromkeys(rule for genome in genomes for rule in genome))
        numbers = {rule: number for number, rule in enumerate(rules)}
        parts = [list(map(self._language.spell, terms_of(rule))) for rule in rules]
        return parts, [[numbers[rule] for rule in genome] for genome in genomes]

    def read_parts(self, parts: Any, numbers: list[list[int]], source: str) -> list[Rules]:
        try:
            rules = [self._language.rule(map(parse_condition, terms)) for terms in parts]
        except (InputError, TypeError, AttributeError) as error:
            raise InputError(f"{source}: does not fit this search: {error}") from None
        return [tuple([rules[number] for number in own]) for own in numbers]

    def text(self, genome: Rules, name: str, max_states: int = 0) -> str:
        return self._file_of(with_telling_names(self.program(genome), self.seats, 0), name)

    def _context(self, rule: int, priority: int) -> Context:
        context = move_rule(self._language.conditions(rule), priority)
        return dataclasses.replace(context, slots=("cell",))

    def _score(self, evaluator: Evaluator, genomes: Sequence[Rules]) -> list[Score]:
        _, weights, allowance = self._criteria
        floor, sized = self._floor, zip(genomes, map(self._language.size, genomes), strict=True)
        return [
            evaluator.score(rules, weights, floor, allowance(size), size) for rules, size in sized
        ]

    def _new_notes(self, rules: Rules, floor: float) -> WalkNotes:
        return WalkNotes(rules, self._evaluator.notes(rules, self._criteria.weights, floor))

    @cached_property
    def _evaluator(self) -> Evaluator:
        return self._new_evaluator()

    def _new_evaluator(self) -> Evaluator:
        return Evaluator(self._seats, self._language, self.settings.grammar.ties)

    @cached_property
    def _seats(self) -> list[Seat]:
        """A goal that is out of reach becomes the game's value."""
        found = []
        for game, first in itertools.product(self._games, self.seats):
            goal = UNASKED
            if self.settings.goal != "optimal":
                oracle = search_oracle(game, first) or SearchOracle(game)
                value = _RESULTS[oracle.value(game.start(first))]
                goal = min(value, 0) if self.settings.goal == "never-loses" else value
            found.append(Seat(game, first, goal))
        return found
