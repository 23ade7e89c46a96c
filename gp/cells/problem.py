"""Rules that list a board's cells, as a `Problem`. The genome is the player itself.

Variation is by small edits or, in the published method, by blame; repair is the same for both.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from random import Random
from typing import Any

from bpfiles.errors import InputError
from bpfiles.schema import Document
from games.catalogue import solve
from gp.cells.blame import cross_by_blame, mutate_by_blame
from gp.cells.fitness import Evaluator, SamplingEvaluator
from gp.cells.grammar import Builder
from gp.cells.repair import repair
from gp.cells.simplify import BUDGET, simplify
from gp.cells.variation import cross, mutate
from gp.problem import GameProblem
from gp.score import Faults, Individual, Score, Scorer
from gp.settings import GameSettings
from gp.variation import Child, pooled
from players.files import player_data, player_from
from players.player import Player


class CellsProblem(GameProblem[Player]):
    """The search for rules that list cells. `opponents` play X where fitness is sampled."""

    def __init__(self, settings: GameSettings, opponents: Sequence[Player]) -> None:
        super().__init__(settings)
        self._opponents = opponents
        self._by_blame = settings.variation.method == "blame"
        levels = settings.variation.levels.model_dump()
        self._levels, self._level_weights = list(levels), list(accumulate(levels.values()))

    @property
    def cases(self) -> int:
        return len(self.seats) * solve(self.settings.board).positions

    def random_genome(self, random: Random) -> Player:
        return self._builder(random).player()

    def mate(self, parent: Individual, donor: Individual, random: Random) -> Player:
        level, builder = self._level(random), self._builder(random)
        if self._by_blame:
            return cross_by_blame(
                parent.genome, parent.score, donor.genome, donor.score, level, builder
            )
        return cross(parent.genome, donor.genome, level, builder)

    def mutate(self, genome: Player, score: Score | None, random: Random) -> Child[Player]:
        level, builder = self._level(random), self._builder(random)
        if not self._by_blame:
            return mutate(genome, level, builder)
        if score is None:  # The child of a crossover plays games of its own first.
            [score] = self._sampler.score([genome])
        return Child(mutate_by_blame(genome, score, level, builder), f"new_{level}_node")

    def repair(self, genome: Player, fault: Faults, random: Random) -> Child[Player]:
        return repair(genome, self._evaluator.fault(fault), self._builder(random))

    def program(self, genome: Player) -> Player:
        return genome

    def genome(self, program: Any) -> Player:
        player = self._player(program)
        if program.ties or player.reads_a_board:
            raise InputError("a player that reads a board's facts needs grammar.rules: facts")
        return player

    def key(self, genome: Player) -> bytes:
        return genome.packed

    def scorers(self, threads: int) -> list[Scorer]:
        if self.settings.fitness.method != "exhaustive":
            return [SamplingEvaluator(self.settings, self._opponents).score for _ in range(threads)]
        others = [Evaluator(self.settings).exact_scores for _ in range(threads - 1)]
        return [self.exact_scores, *others]

    def exact_scores(self, genomes: Sequence[Player]) -> list[Score]:
        return self._evaluator.exact_scores(genomes)

    def simplify(self, genome: Player, share: int, deadline: float = math.inf) -> Player:
        return simplify(genome, self.seats, BUDGET // share, deadline)

    def write_parts(self, genomes: Sequence[Player]) -> tuple[Any, list[list[int]]]:
        contexts, numbers = pooled([player.contexts for player in genomes])
        return player_data(Player(self.game, tuple(contexts)))["contexts"], numbers

    def read_parts(self, parts: Any, numbers: list[list[int]], source: str) -> list[Player]:
        files = [Document.of({"game": self.game, "contexts": [part]}, source) for part in parts]
        contexts = [player_from(file).contexts[0] for file in files]
        return [Player(self.game, tuple([contexts[n] for n in own])) for own in numbers]

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.settings)

    @cached_property
    def _sampler(self) -> SamplingEvaluator:
        return SamplingEvaluator(self.settings, self._opponents)

    def _builder(self, random: Random) -> Builder:
        return Builder(self.settings.board, self.settings.grammar, random)

    def _level(self, random: Random) -> str:
        return random.choices(self._levels, cum_weights=self._level_weights)[0]
