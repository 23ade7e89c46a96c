"""The search for a decision list, as a `Problem` for the loop.

It is one search for every game. A plain board has a compiled judge that needs no solution, and any
other game one that reads a table of all moves; the genome and the operators are the same.
"""

from __future__ import annotations

import dataclasses
import logging
import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from random import Random
from typing import Any

from bpfiles.errors import InputError
from games.board.game import Game
from games.catalogue import is_plain_board
from gp.problem import Draw, GameProblem
from gp.rule_lists import operators
from gp.rule_lists.boards import BoardJudge
from gp.rule_lists.judge import Evidence, Judge
from gp.rule_lists.operators import Language
from gp.rule_lists.simplify import generalised, simplify
from gp.rule_lists.tables import TableJudge
from gp.rule_lists.vocabulary import BLOCKS, Rule, Rules, is_block
from gp.rule_lists.wins import WinSeeker
from gp.score import Criteria, Faults, Individual, Score, Scorer
from gp.variation import Child, grafted, pooled
from players.conditions import parse_condition
from players.contexts import Context, answer_rule, block_rule, move_rule
from players.player import MoveRule, Player, decision_list
from verification.kernel.faults import WHERE

_FLOOR_AT_NEXT_STAGE = 0.25
_SMALL_WALKS_KEPT, _LARGE_WALKS_KEPT = 256, 4


class RuleListProblem(GameProblem[Rules]):
    """Playing by a list of rules. Where no rule matches, any move is played that is not blocked."""

    _criteria: Criteria | None = None
    _floor = 0.0
    _restart = 0

    @cached_property
    def judge(self) -> Judge:
        """The only part of the search that depends on the kind of game."""
        games = (self.game, *self.settings.more_games)
        boards = [game for game in games if is_plain_board(game)]
        if len(boards) == len(games):
            return BoardJudge(boards, self.seats, self.settings)
        return TableJudge(games, self.seats, self.settings)

    @property
    def cases(self) -> int:
        return self.judge.cases

    def given_tests(self) -> str:
        return str(self.judge.vocabulary)

    def draw_of(self, restart: int) -> Draw | None:
        return self.judge.draw_of(restart)

    def obstacle(self) -> str | None:
        grammar = self.settings.grammar
        if grammar.rules == "cells":
            notice = (
                "Rules that list cells cannot read the facts of %s, so this run evolves up to %d "
                "rules over facts. The config own-game is made for that."
            )
            logging.getLogger("bpevo").info(notice, self.game, grammar.contexts)
        judge = self.judge  # Making it refuses a wrong entry of `grammar.without`.
        return judge.obstacle() if self.settings.goal == "optimal" else None

    def random_genome(self, random: Random) -> Rules:
        if not self.judge.vocabulary.tests:
            return ()
        return operators.random_rules(self._language, random)

    def mate(self, parent: Individual, donor: Individual, random: Random) -> Rules:
        return grafted(parent.genome, donor.genome, frozenset, self._language.most_rules, random)

    def mutate(self, genome: Rules, score: Score | None, random: Random) -> Child[Rules]:
        return operators.mutate(genome, self._language, random)

    def repair(self, genome: Rules, fault: Faults, random: Random) -> Child[Rules]:
        evidence = self._evidence(genome, self._floor, self._restart)
        case, greedy = int(fault[WHERE]), self.settings.variation.greedy
        child = operators.repair(genome, self._language, evidence, case, greedy, random)
        # A fault that no rule can mend may still be avoided, by another move earlier in the game.
        return child or self.mutate(genome, None, random)

    def set_restart(self, restart: int) -> None:
        self._restart = restart

    def review(self, generation: int, champion: Score) -> None:
        self.judge.vocabulary.review(generation * self.settings.population, champion)

    def set_criteria(self, criteria: Criteria) -> None:
        self._criteria = criteria
        self._floor = self.settings.fitness.floor * _FLOOR_AT_NEXT_STAGE**criteria.stage

    def scorers(self, threads: int) -> list[Scorer]:
        return [partial(self._score, judge) for judge in self.judge.for_threads(threads)]

    def _score(self, judge: Judge, genomes: Sequence[Rules]) -> list[Score]:
        if self._criteria is None:
            return self.exact_scores(genomes)
        _, weights, allowance = self._criteria
        judge = judge.in_restart(self._restart)
        return [
            judge.score(rules, weights, self._floor, allowance(judge.least_size(rules)))
            for rules in genomes
        ]

    def exact_scores(self, genomes: Sequence[Rules]) -> list[Score]:
        return list(map(self.judge.exact_score, genomes))

    def achieves(self, genome: Rules, score: Score) -> bool:
        return score.secure

    def simplify(self, genome: Rules, share: int, deadline: float = math.inf) -> Rules:
        return simplify(genome, self.judge, self.settings.enough_wins, share, deadline)

    def polish(self, genome: Rules, most_size: int | None, deadline: float = math.inf) -> Rules:
        rules, price = self.simplify(genome, 1, deadline), self.settings.fitness.size_in_wins
        rules = generalised(rules, self.judge, self.settings.enough_wins, most_size, deadline)
        if price == 1 or self.settings.goal == "always-wins":  # No rule could pay.
            return rules
        most_rules = self._language.most_rules
        return WinSeeker(self.judge, price, most_size, most_rules, deadline).improved(rules)

    def program(self, genome: Rules) -> Player:
        rules = sorted(genome, key=lambda rule: not is_block(rule))
        if self.judge.needs_last_rule(genome):
            rules.append(frozenset())
        contexts = [self._context(rule, len(rules) - index) for index, rule in enumerate(rules)]
        return Player(self.game, tuple(contexts), ties=self.settings.grammar.ties)

    def _context(self, rule: Rule, priority: int) -> Context:
        vocabulary = self.judge.vocabulary
        conditions = vocabulary.conditions(rule)
        relation = next((name for key, name in vocabulary.answers.items() if key in rule), None)
        if is_block(rule):
            context = block_rule(conditions, answers=relation)
        elif relation:
            context = answer_rule(relation, conditions, priority)
        else:
            context = move_rule(conditions, priority)
        if isinstance(self.game, Game) and not relation:
            return dataclasses.replace(context, slots=("cell",))
        return context

    def genome(self, program: Any) -> Rules:
        listed = decision_list(self._player(program))
        if listed is None:
            raise InputError(
                "expected contexts over every move, each with one thread that only requests it"
            )
        return _reachable(list(map(self._rule_of, listed)))[: self._language.most_rules]

    def _rule_of(self, given: MoveRule) -> Rule:
        vocabulary = self.judge.vocabulary
        rule = vocabulary.rule(given.conditions)
        if given.blocks:
            if not vocabulary.offers_blocks:
                raise InputError("a rule that blocks needs grammar.blocks")
            rule |= {BLOCKS}
        if given.answers:
            answer = {key for key, name in vocabulary.answers.items() if name == given.answers}
            if not answer:
                needs = "needs grammar.answers, and a board that has such cells"
                raise InputError(f"a rule about the cell {given.answers} {needs}")
            rule |= answer
        return rule

    def write_parts(self, genomes: Sequence[Rules]) -> tuple[Any, list[list[int]]]:
        rules, numbers = pooled(genomes, key=frozenset)
        # Each literal by itself, since a player's conditions drop those that others imply.
        kinds, condition = self.judge.vocabulary.kinds, self.judge.vocabulary.condition
        parts = [[kinds.get(one) or str(condition(one)) for one in sorted(rule)] for rule in rules]
        if rounds := self.judge.vocabulary.rounds:
            return {"rounds": rounds, "rules": parts}, numbers
        return parts, numbers

    def read_parts(self, parts: Any, numbers: list[list[int]], source: str) -> list[Rules]:
        try:
            if isinstance(parts, dict):  # Breeding again gives the same formulas.
                self.judge.vocabulary.breed(parts["rounds"])
                parts = parts["rules"]
            rules = [self._read_rule(part) for part in parts]
        except (InputError, TypeError, AttributeError, KeyError) as error:
            raise InputError(f"{source}: does not fit this search: {error}") from None
        return [_reachable([rules[number] for number in own]) for own in numbers]

    def _read_rule(self, part: Any) -> Rule:
        """Read a list of conditions. For a table, version 0.1 stored a whole context."""
        texts = part.get("when", []) if isinstance(part, dict) else part
        kinds = {word: literal for literal, word in self.judge.vocabulary.kinds.items()}
        conditions = [parse_condition(text) for text in texts if text not in kinds]
        return self.judge.vocabulary.rule(conditions) | {kinds[t] for t in texts if t in kinds}

    @property
    def _language(self) -> Language:
        vocabulary = self.judge.in_restart(self._restart).vocabulary
        # One context is kept for the last rule, which takes any move.
        return Language(vocabulary, max(self.settings.grammar.contexts - 1, 1))

    @cached_property
    def _evidence(self) -> Callable[[Rules, float, int], Evidence]:
        """One parent often has many children, so its evidence is kept."""
        kept = _SMALL_WALKS_KEPT if self.judge.is_small else _LARGE_WALKS_KEPT

        def evidence(rules: Rules, floor: float, restart: int) -> Evidence:
            return self.judge.in_restart(restart).evidence(rules, floor)

        return lru_cache(maxsize=kept)(evidence)


def _reachable(rules: list[Rule]) -> Rules:
    """Return the rules above the first one that takes any move."""
    if frozenset() in rules:
        return tuple(rules[: rules.index(frozenset())])
    return tuple(rules)
