"""A game in Python, or a board with a user's facts, as a `Problem`. A genome lists rules."""

from __future__ import annotations

import logging
import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import compress
from operator import attrgetter
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games import Side
from gp.facts import variation
from gp.facts.ambiguity import why_facts_fail
from gp.facts.repair import repair
from gp.facts.simplify import TRIALS, simplify
from gp.facts.table import Rules, Table, table_of
from gp.facts.walk import walk
from gp.game_problem import GameProblem, priority_of, ranked_conditions
from gp.problem import Scorer
from gp.score import Score
from gp.sequences import below, grafted, pooled
from gp.settings import Grammar
from players import Player, move_rule
from verification import Policy, Verification, verify_seat
from verification.kernel import WHERE

_MOST_RULES_NAMED = 30
"""Naming takes two more walks on the runtime engine, and nobody reads a longer list."""


class FactsProblem(GameProblem):
    """Of the grammar, only the number of contexts applies."""

    @property
    def places(self) -> int:
        return len(self._table.positions)

    def obstacle(self) -> str | None:
        if self._limit == Grammar().contexts and not self.game.cells:
            notice = "This config allows %d rules. The config own-game is made for such games."
            logging.getLogger("bpevo").info(notice, self._limit)
        if self.settings.goal != "optimal":
            return self._why_goal_fails(self.game, self.game.solve())
        return why_facts_fail(self._table)

    def random_genome(self, random: Random) -> Rules:
        count = 1 + below(min(self._limit, 6), random)
        return tuple([variation.random_rule(self._table, random) for _ in range(count)])

    def cross(
        self, genome: Rules, score: Score, donor: Rules, donors_score: Score, random: Random
    ) -> Rules:
        return grafted(genome, donor, attrgetter("text"), self._limit, random)

    def mutate(self, genome: Rules, score: Score | None, random: Random) -> Rules:
        return variation.mutate(self._table, genome, self._limit, random)

    def repair(self, genome: Rules, fault: NDArray, random: Random) -> Rules:
        return repair(self._table, genome, int(fault[WHERE]), self._best_wins, self._limit, random)

    def key(self, genome: Rules) -> Hashable:
        return tuple([rule.text for rule in genome])

    def scorers(self, threads: int) -> list[Scorer]:
        return [self.verify] * threads

    def verify(self, genomes: Sequence[Rules]) -> list[Score]:
        return [walk(self._table, rules, self._best_wins).score for rules in genomes]

    def simplify(self, genome: Rules, share: int, deadline: float = math.inf) -> Rules:
        return simplify(self._table, genome, self.settings.seeks_wins, TRIALS // share, deadline)

    def program(self, genome: Rules) -> Player:
        contexts = [move_rule(rule.conditions, len(genome) - n) for n, rule in enumerate(genome)]
        return Player(self.game, tuple(contexts))

    def genome(self, program: Any) -> Rules:
        return tuple(map(self._table.rule, self._rule_list(program)))

    def write_parts(self, genomes: Sequence[Rules]) -> tuple[Any, list[list[int]]]:
        rules, numbers = pooled(genomes)
        return self._write_contexts(move_rule(rule.conditions, 0) for rule in rules), numbers

    def read_parts(self, parts: Any, numbers: list[list[int]], source: str) -> list[Rules]:
        rules = [self._table.rule(c.conditions) for c in self._read_contexts(parts, source)]
        return [tuple([rules[number] for number in own]) for own in numbers]

    def text(self, genome: Rules, name: str, max_states: int = 0) -> str:
        return super().text(genome, name, max_states * (len(genome) <= _MOST_RULES_NAMED))

    def _verify_fast(self, player: Player, first: Side, max_states: int | None) -> Verification:
        contexts = player.contexts
        is_list = ranked_conditions(player) and not player.ties
        if not is_list or len(set(map(priority_of, contexts))) < len(contexts):  # It was edited.
            return verify_seat(player, first, max_states=max_states)
        table, seat = self._table, self.seats.index(first)
        chosen, root = walk(table, self.genome(player)).chosen, table.graph.roots[seat]
        solution = table.solutions[seat]

        def ties(place: int) -> Iterable[int]:
            return compress(solution.successors(place), chosen[table.moves_at(root + place)])

        return Policy(solution, first, ties).verified(Verification.of(player, first, "bitsets"))

    @property
    def _limit(self) -> int:
        return self.settings.grammar.contexts

    @cached_property
    def _table(self) -> Table:
        return table_of(self.game, self.seats)

    @cached_property
    def _best_wins(self) -> NDArray:
        if not self.settings.fitness.win_reward:
            return np.empty(0)
        return np.concatenate([self.game.solve().best_wins(first) for first in self.seats])
