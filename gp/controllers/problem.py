"""A plant as a `Problem`: rules must block what the supremal supervisor does, and nothing else.

That makes the search a covering problem on a table, so no candidate is ever model checked.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from bpfiles.errors import InputError
from gp.controllers import variation
from gp.controllers.choosing import new_table, table_to_match
from gp.controllers.growing import greedy_cover
from gp.controllers.rules import Clause, Rulebook, Rules, SumRule, indexes_of, size_of
from gp.controllers.sample import AnyTable, SampledTable
from gp.controllers.simplify import TRIALS, simplify
from gp.controllers.table import NoController, Twins
from gp.problem import Problem
from gp.score import Faults, Individual, Score
from gp.settings import PlantSettings
from gp.variation import Child, pooled
from players.controllers import Controller
from players.plants.conditions import PlantCondition, parse_plant_condition
from players.plants.patterns import parse_pattern
from verification.kernel.faults import FAULT_COLUMNS, WHERE, WRONG

_MOST_FAULTS = 64
_MOST_ERRORS = 10**200
"""A count of decisions can be too large for a float."""


class PlantProblem(Problem[Rules]):
    """The search for a controller. Its fitness cases are the points of a `DecisionTable`.

    With a `SampledTable` they are the events. A score then counts the misjudged among all
    decisions, so it is exact whatever the sample holds. Only the operators read the sample.

    Nothing is explored before it is needed. That first use may raise `NoController`.
    """

    def __init__(self, settings: PlantSettings) -> None:
        self.settings = settings
        self.plant = settings.plant
        self._limit = settings.grammar.contexts

    @property
    def table(self) -> AnyTable:
        """What the rules have to match."""
        return self._found[0]

    @property
    def twins(self) -> Twins | None:
        """Why rules that match the table are not maximal, if they are not."""
        return self._found[1]

    @property
    def cases(self) -> int:
        return len(self.table.events if self.table.is_whole else self.table.target.events)

    def greedy_size(self) -> int | None:
        """Return the size of a greedy cover by conjunctions, unless finding one is given up."""
        # A sample grows, and the search must not learn from the cover's mistakes.
        book = self._book if self.table.is_whole else Rulebook(new_table(self.settings)[0])
        cover = greedy_cover(book)
        return None if cover is None else size_of(cover)

    def obstacle(self) -> str | None:
        if self.twins is None:
            return None
        return f"No controller on these facts is maximal, since {self.twins}"

    def random_genome(self, random: Random) -> Rules:
        return variation.random_rules(self._book, self._limit, random)

    def mate(self, parent: Individual, donor: Individual, random: Random) -> Rules:
        return variation.crossed(self._book, parent.genome, donor.genome, self._limit, random)

    def mutate(self, genome: Rules, score: Score | None, random: Random) -> Child[Rules]:
        return variation.mutated(self._book, genome, self._limit, random)

    def repair(self, genome: Rules, fault: Faults, random: Random) -> Child[Rules]:
        case = int(fault[WHERE])
        event = int(self.table.events[case]) if self.table.is_whole else case
        return variation.repaired(self._book, genome, event, self._limit, random)

    def key(self, genome: Rules) -> Hashable:
        return tuple([rule.key for rule in genome])

    def exact_scores(self, genomes: Sequence[Rules]) -> list[Score]:
        return list(map(self._score, genomes))

    def simplify(self, genome: Rules, share: int, deadline: float = math.inf) -> Rules:
        return simplify(self._book, genome, self._limit, TRIALS // share, deadline)

    def program(self, genome: Rules) -> Controller:
        return Controller(tuple(rule.written for rule in genome), self.table.controllable)

    def genome(self, program: Any) -> Rules:
        if not isinstance(program, Controller):
            raise InputError(f"expected a Controller, not a {type(program).__name__}")
        if len(program.rules) > self._limit:
            raise InputError(
                f"{len(program.rules)} rules are more than grammar.contexts, which is {self._limit}"
            )
        book, rules = self._book, []
        for rule, where in zip(program.rules, program.origins or program.rule_names, strict=False):
            try:
                rules.append(book.read(rule, program.controllable))
            except InputError as error:
                raise InputError(f"{where}: {error}") from None
        return tuple(rules)

    def write_parts(self, genomes: Sequence[Rules]) -> tuple[Any, list[list[int]]]:
        rules, numbers = pooled(genomes)
        parts = {"rules": list(map(_stored, rules))}
        if isinstance(self.table, SampledTable) and not self.table.is_whole:
            return parts | {"sample": self.table.stored()}, numbers
        return parts, numbers

    def read_parts(self, parts: Any, numbers: list[list[int]], source: str) -> list[Rules]:
        if isinstance(parts, list):  # In a checkpoint of format 1, a rule is one sum.
            parts = {"rules": [[events, [[terms, bound]]] for events, terms, bound in parts]}
        try:
            rules = [self._restored(*part) for part in parts["rules"]]
            if "sample" in parts:
                self._book.restore_sample(parts["sample"])
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        return [tuple([rules[number] for number in own]) for own in numbers]

    def is_maximal(self, program: Controller) -> bool:
        """Return whether rules match the supremal supervisor's table, which needs no checker."""
        try:
            return self._score(self.genome(program)).optimal and not self.twins
        except (InputError, NoController):  # No search would give it these rules.
            return False

    def _score(self, rules: Rules) -> Score:
        if self.table.is_whole:
            points = indexes_of(self._book.misjudged(rules))
            errors = len(points)
            # Of many faults an even sample is listed, and each stands for its share of them all.
            cases = points[:: errors // _MOST_FAULTS + 1].tolist()
            amounts = [errors / max(len(cases), 1)] * len(cases)
        else:
            counts = self._book.errors_beyond_sample(rules)
            cases, amounts = list(counts), [min(n, _MOST_ERRORS) for n in counts.values()]
            errors = min(sum(counts.values()), _MOST_ERRORS)
        faults = np.zeros((len(cases), FAULT_COLUMNS))
        faults[:, WHERE], faults[:, WRONG] = cases, amounts
        return Score(float(errors), size_of(rules), optimal=not errors, faults=faults)

    def _restored(self, events: list[str], clauses: list[Any]) -> SumRule:
        def source(text: str, is_condition: bool) -> Any:
            condition: PlantCondition = parse_plant_condition(text)
            # Of facts that say the same, another release may have offered another.
            self._book.features.admit(condition.facts())
            return condition if is_condition else condition.subject

        feature = self._book.features.feature
        parts = [
            Clause(tuple((weight, feature(source(*own))) for weight, *own in terms), bound)
            for terms, bound in clauses
        ]
        return SumRule.of(map(parse_pattern, events), parts)

    @cached_property
    def _found(self) -> tuple[AnyTable, Twins | None]:
        return table_to_match(self.settings)

    @cached_property
    def _book(self) -> Rulebook:
        return Rulebook(self.table)


def _stored(rule: SumRule) -> list[Any]:
    clauses = [
        [[[weight, term.text, term.is_condition] for weight, term in clause.terms], clause.bound]
        for clause in rule.clauses
    ]
    return [list(map(str, rule.events)), clauses]
