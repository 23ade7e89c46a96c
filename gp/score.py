"""A program's figures: scoring many at once, and the individual that carries them through DEAP.

A `Score` lists a program's faults, each in one fitness case. Faults are what selection weighs, and
they are the counterexamples that repair answers.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from deap import base
from numpy.typing import NDArray

from bpfiles.budget import ask_to_go_on, note_progress
from verification.kernel.faults import WHERE

OVERSIZED_COST = 1e15
"""The cost of a program that is too large to be scored."""
SECONDS_BEFORE_THREADS = 0.005
"""Most generations are scored sooner than this, and threads would only slow them down."""
_BATCH = 16
"""The most genomes that a scorer is given at once. Limits are looked at between two batches."""

Faults = NDArray[np.float64]
"""One fault or a row for each, in the columns of the kernel's list of faults."""


class Score(NamedTuple):
    """A program's figures, averaged over the search's seats. Exact unless fitness is sampled.

    >>> from gp.evolution import make_problem
    >>> from gp.settings import GameSettings
    >>> from players import load_player
    >>> [score] = make_problem(GameSettings()).exact_scores([load_player("random")])
    >>> score.optimal, round(score.win_probability, 3)
    (False, 0.288)
    """

    errors: float
    """The expected number of decisions that are not optimal."""
    size: int
    optimal: bool
    faults: Faults
    """A row for each fitness case in which it errs."""

    win_probability: float = 0.0
    """Against a random X. Only a player wins or stalls."""
    stall_probability: float = 0.0
    wins_missed: float = 0.0
    """How far its wins fall short of enough, if its faults cannot say where they were lost."""
    penalty: float | None = None
    """If set, the cost itself, in place of the weighted faults."""
    blame: tuple[NDArray[Any], NDArray[Any]] | None = None
    """From sampled games: each bit's context, instance and thread, and its gains and losses."""
    oversized: bool = False
    """Whether it has too many states to be verified. It then counts as wrong at every move."""
    partial: bool = False
    """Whether unlikely positions were left out, so that it may have more faults."""
    secure: bool = False
    """Whether it is known to reach a goal of the search that is weaker than optimal play."""
    objectives: tuple[float, ...] = ()
    """The values of the user's own objectives."""
    effort: int = 0
    """The work that it took to find, if the problem counts that."""

    @property
    def cases(self) -> NDArray[np.intp]:
        """For each fault, the number of its fitness case."""
        return self.faults[:, WHERE].astype(np.intp)


Scorer = Callable[[Sequence[Any]], list[Score]]
"""Gives the score of each of some genomes."""


def evaluate(genomes: Sequence[Any], scorers: Sequence[Scorer]) -> list[Score]:
    """Return each genome's score.

    The first scorer begins alone. If that takes long, each scorer gets a thread for the rest.
    Threads change no score.
    """
    if len(scorers) == 1:
        return _gathered(map(scorers[0], _batches(genomes, _BATCH)))
    scores: list[Score] = []
    until = time.perf_counter() + SECONDS_BEFORE_THREADS
    for genome in genomes:
        if time.perf_counter() >= until:
            return scores + _side_by_side(genomes[len(scores) :], scorers)
        scores += scorers[0]([genome])
    ask_to_go_on()
    return scores


def _side_by_side(genomes: Sequence[Any], scorers: Sequence[Scorer]) -> list[Score]:
    # A scorer has memory of its own to work in, so only one thread at a time may hold it.
    idle: SimpleQueue[Scorer] = SimpleQueue()
    for scorer in scorers:
        idle.put(scorer)
    budgets = copy_context()

    def score(batch: Sequence[Any]) -> list[Score]:
        scorer = idle.get()
        try:
            return budgets.copy().run(scorer, batch)
        finally:
            idle.put(scorer)

    # Several batches for each thread, so that all end at about the same time.
    size = max(min(len(genomes) // (3 * len(scorers)), _BATCH), 1)
    pool = ThreadPoolExecutor(len(scorers))  # Compiled scorers release the interpreter's lock.
    try:
        return _gathered(pool.map(score, _batches(genomes, size)))
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(genomes: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [genomes[start : start + size] for start in range(0, len(genomes), size)]


def _gathered(batches: Iterable[list[Score]]) -> list[Score]:
    scores: list[Score] = []
    for batch in batches:
        ask_to_go_on()
        scores += batch
        note_progress(len(scores), "candidates")
    return scores


class Criteria(NamedTuple):
    """What the scores of one generation are needed for. A problem may use it to save work."""

    stage: int
    """Rises whenever the best program has no faults, but its score is partial."""
    weights: NDArray[np.float64]
    allowance: Callable[[int], float]
    """For a size, the weighted cost of faults beyond which a program cannot survive."""


class Costs(base.Fitness):  # type: ignore[misc]  # DEAP has no types.
    """Any number of values, each to be made as small as possible.

    >>> Costs(1, 9) > Costs(2, 3)  # For DEAP, the greater fitness is the better one.
    True
    """

    def __init__(self, *values: float) -> None:
        # DEAP keeps weights on a class made by `creator`; here they need no global class.
        self.weights = (-1.0,) * len(values)
        self.wvalues = tuple([-value for value in values])


_UNRATED = Costs()


@dataclass(slots=True, unsafe_hash=True)
class Individual:
    """An immutable genome, and its fitness under the weights of the present generation."""

    key: Hashable
    genome: Any = field(compare=False)
    score: Score = field(compare=False)
    cost: float = field(default=0.0, compare=False)
    fitness: Costs = field(default=_UNRATED, compare=False)
    origin: tuple[int, int] = field(default=(0, 0), compare=False)
    """The restart and the stage in which it was scored."""

    def with_fitness(self, *values: float) -> Individual:
        """Return a copy with a fitness of its own, for a hall of fame."""
        return Individual(
            self.key, self.genome, self.score, fitness=Costs(*values), origin=self.origin
        )

    def __len__(self) -> int:
        """The program's size, which is how DEAP's `selDoubleTournament` asks for it."""
        return self.score.size

    def __bool__(self) -> bool:
        return True

    def __deepcopy__(self, memo: object) -> Individual:
        return self
