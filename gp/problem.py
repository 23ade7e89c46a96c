"""All that a search and a run know of what they evolve."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from random import Random
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from gp.score import Criteria, Score

Genome = TypeVar("Genome")
Scorer = Callable[[Sequence[Any]], list[Score]]


class Problem(Protocol[Genome]):
    """A genome is an immutable value that is quick to vary; a program is what users see of it."""

    @property
    def places(self) -> int:
        """The number of places at which a program can err."""

    def obstacle(self) -> str | None:
        """Say why no program can be free of faults, if that is certain."""

    def random_genome(self, random: Random) -> Genome:
        """Return a member of the first generation."""

    def cross(
        self, genome: Genome, score: Score, donor: Genome, donors_score: Score, random: Random
    ) -> Genome:
        """Return the genome with a part of the donor."""

    def mutate(self, genome: Genome, score: Score | None, random: Random) -> Genome:
        """Return the genome with a random change. Its score is given if it has one."""

    def repair(self, genome: Genome, fault: NDArray, random: Random) -> Genome:
        """Return the genome with an answer to one row of a score's faults."""

    def key(self, genome: Genome) -> Hashable:
        """Return what is equal for genomes that need be scored only once."""

    def scorers(self, threads: int) -> Sequence[Scorer]:
        """Return what gives the figures to select by: one for each thread that is of use."""

    def set_criteria(self, criteria: Criteria) -> None:
        """Take note of what the next scores are for."""

    def verify(self, genomes: Sequence[Genome]) -> list[Score]:
        """Return exact figures."""

    def achieves(self, genome: Genome, score: Score) -> bool:
        """Return whether a genome with exact figures reaches the goal of the settings."""

    def simplify(self, genome: Genome, share: int, deadline: float = math.inf) -> Genome:
        """Return a genome that is no larger and no worse, for one `share`-th of the usual work.

        It tries nothing new once `bpfiles.clock()` has reached the `deadline`.
        """

    def program(self, genome: Genome) -> Any:
        """Return the program that a genome stands for."""

    def genome(self, program: Any) -> Genome:
        """Return the genome of a user's program, or raise an `InputError`."""

    def write_parts(self, genomes: Sequence[Genome]) -> tuple[Any, list[list[int]]]:
        """Return the genomes' parts as plain data, and the numbers of each genome's parts."""

    def read_parts(self, parts: Any, numbers: list[list[int]], source: str) -> list[Genome]:
        """Undo `write_parts`. Errors name `source`."""

    def text(self, genome: Genome, name: str, max_states: int = 0) -> str:
        """Return a program's file. Its rules are named, if `max_states` are enough to see how."""

    def read(self, path: Path) -> Any:
        """Return the program in a file."""

    def confirm(self, program: Any, max_states: int) -> Any:
        """Return the verdict of the real runtime, if `max_states` allow, and of the fast engine."""

    def confirm_elsewhere(self, program: Any, max_states: int) -> list[Any]:
        """Return the same for each further case that the settings pose, such as another board."""

    def meets_goal(self, verdict: Any) -> bool:
        """Return whether a verdict proves the goal of the settings."""

    def reopen(self, program: Any, stored: Any) -> tuple[Any, str | None]:
        """Return a verdict from its JSON, and any key in which it is untrue of the program."""

    def rates(self, verdict: Any) -> dict[str, Any]:
        """Return a verdict's `optimal_play_rate` and `win_probability`, for tables and targets."""
