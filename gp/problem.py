"""What the search knows of the programs that it evolves: how to make, vary and score them.

A `Problem` only searches. Its scores guide selection and prove nothing; verdicts and files are the
business of whoever runs the search.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

from bpfiles.errors import InputError
from gp.score import Criteria, Faults, Individual, Score, Scorer
from gp.settings import GameSettings
from gp.variation import Child
from players.player import Player, seats
from players.validation import validate

Genome = TypeVar("Genome")


class Draw(NamedTuple):
    """What one restart is given, in a search whose restarts see different tests."""

    families: list[str]
    effort: int
    """The sum of `Score.effort` at which it is given up."""


class Problem(ABC, Generic[Genome]):
    """A kind of program to evolve, with its operators and its fitness cases.

    A *genome* is an immutable value that is quick to vary; a *program* is what users see of it.

    >>> from gp.evolution import make_problem
    >>> from gp.settings import GameSettings
    >>> problem = make_problem(GameSettings())
    >>> random = Random(1)
    >>> parent = problem.random_genome(random)
    >>> [score] = problem.exact_scores([parent])
    >>> score.optimal
    False
    >>> problem.repair(parent, score.faults[0], random).operator
    'repair_with_context'
    """

    @property
    @abstractmethod
    def cases(self) -> int:
        """The number of fitness cases: the situations in which a program can err."""

    @abstractmethod
    def random_genome(self, random: Random) -> Genome:
        """Return a member of the first generation."""

    @abstractmethod
    def mate(self, parent: Individual, donor: Individual, random: Random) -> Genome:
        """Return the parent's genome with a part of the donor's."""

    @abstractmethod
    def mutate(self, genome: Genome, score: Score | None, random: Random) -> Child[Genome]:
        """Return the genome with a random change. Its score is given if it has one."""

    @abstractmethod
    def repair(self, genome: Genome, fault: Faults, random: Random) -> Child[Genome]:
        """Return the genome with an answer to a counterexample: one row of a score's faults."""

    @abstractmethod
    def exact_scores(self, genomes: Sequence[Genome]) -> list[Score]:
        """Return figures with nothing sampled or left out, unlike those of `scorers`."""

    @abstractmethod
    def program(self, genome: Genome) -> Any:
        """Return the program that a genome stands for."""

    @abstractmethod
    def genome(self, program: Any) -> Genome:
        """Return the genome of a user's program, or raise an `InputError`."""

    @abstractmethod
    def write_parts(self, genomes: Sequence[Genome]) -> tuple[Any, list[list[int]]]:
        """Return the genomes' parts as plain data, and the numbers of each genome's parts."""

    @abstractmethod
    def read_parts(self, parts: Any, numbers: list[list[int]], source: str) -> list[Genome]:
        """Undo `write_parts`. Errors name `source`."""

    def key(self, genome: Genome) -> Hashable:
        """Return what is equal for genomes that need be scored only once."""
        return genome

    def scorers(self, threads: int) -> Sequence[Scorer]:
        """Return what gives the figures to select by: one for each thread that is of use."""
        return [self.exact_scores]

    def set_criteria(self, criteria: Criteria) -> None:
        """Take note of what the next scores are for, if that can save work."""

    def set_restart(self, restart: int) -> None:
        """Take note of the restart that the next genomes and scores are for."""

    def review(self, generation: int, champion: Score) -> None:
        """Take note of how the search stands. A problem may then widen its language."""

    def history_columns(self, champion: Score) -> dict[str, float]:
        """Return the figures that only this kind of program has, for a row of the history."""
        return {}

    def given_tests(self) -> str | None:
        """Return the tests from which rules are made, one a line, if they can be listed."""
        return None

    def draw_of(self, restart: int) -> Draw | None:
        """Return what a restart is given, if restarts differ in that."""
        return None

    def obstacle(self) -> str | None:
        """Say why no genome can reach the goal, if that is certain."""
        return None

    def achieves(self, genome: Genome, score: Score) -> bool | None:
        """Return whether an exact score shows the goal reached; `None` if it cannot tell."""
        return score.optimal

    def simplify(self, genome: Genome, share: int, deadline: float = math.inf) -> Genome:
        """Return a genome that is no larger and no worse, for one `share`-th of the usual work.

        It tries nothing new once `bpfiles.clock()` has reached the `deadline`.
        """
        return genome

    def polish(self, genome: Genome, most_size: int | None, deadline: float = math.inf) -> Genome:
        """Return a champion that has met its target in its final form, of at most `most_size`."""
        return self.simplify(genome, 1, deadline)


class GameProblem(Problem[Genome]):
    """What the searches for a player share. The player is O, and nothing is solved before use."""

    def __init__(self, settings: GameSettings) -> None:
        self.settings = settings
        self.game = settings.game
        self.seats = seats(settings.first)

    def history_columns(self, champion: Score) -> dict[str, float]:
        return {"win_probability": champion.win_probability}

    def achieves(self, genome: Genome, score: Score) -> bool | None:
        return score.optimal if self.settings.goal == "optimal" else None

    def _player(self, program: object) -> Player:
        """Return a user's program as a valid player of this game."""
        if not isinstance(program, Player) or not program.contexts:
            raise InputError("expected a Player with at least one context")
        return validate(Player(self.game, program.contexts))
