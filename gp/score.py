"""A program's figures and faults, and what they are needed for."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verification.kernel import WHERE

OVERSIZED_COST = 1e15


class Score(NamedTuple):
    """A player's figures, averaged over the search's seats. Exact unless fitness is sampled."""

    errors: float
    """The expected number of decisions that are not optimal."""
    win_probability: float
    stall_probability: float
    size: int
    optimal: bool
    faults: NDArray[np.float64]
    """A row for each place where it errs, in the columns of the kernel's list of faults."""

    penalty: float | None = None
    """If set, the cost itself, in place of the weighted faults."""
    blame: tuple[NDArray, NDArray] | None = None
    """From sampled games: each bit's context, instance and thread, and its gains and losses."""
    oversized: bool = False
    """Whether it has too many states to be verified. It then counts as wrong at every move."""
    partial: bool = False
    """Whether unlikely positions were left out, so that it may have more faults."""
    secure: bool = False
    """Whether it is known to reach a goal of the search that is weaker than optimal play."""
    objectives: tuple[float, ...] = ()
    """The values of the user's own objectives."""

    @property
    def places(self) -> NDArray[np.intp]:
        """For each fault, the index of its weight."""
        return self.faults[:, WHERE].astype(np.intp)


class Criteria(NamedTuple):
    """What the scores of one generation are needed for. A problem may use it to save work."""

    stage: int
    """Rises whenever the best program has no faults, but its score is partial."""
    weights: NDArray[np.float64]
    allowance: Callable[[int], float]
    """For a size, the weighted cost of faults beyond which a program cannot survive."""
