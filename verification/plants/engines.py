"""The two kinds of best controller, and the choice between them.

A `BestController` lists the plant's states, and serves every program and every controller. A
`Supervisor` holds them as decision diagrams, and goes far further. A model file always gets that
one, if diagrams can express it. A program in Python gets it if it is too large to list.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, Protocol, TypeAlias

from bp import Event
from bp.context import EntityId
from bpfiles.budget import Budget, LimitReached, ask_to_go_on
from bpfiles.models.model import Model
from players.plants.facts import Reading
from verification.checker.symbolic.encoding import Overworked
from verification.checker.violations import Violation
from verification.plants.listed.best import BestController
from verification.plants.symbolic.models import translated
from verification.plants.symbolic.supervisor import Supervisor
from verification.plants.symbolic.system import SymbolicPlant, Unsuited, within_store

Lister: TypeAlias = Callable[[Budget], BestController]
"""Lists a plant, within a budget's limit on states."""

ONLY_LISTED = 100_000
"""With a limit on states that is no higher than this, a program is never tried on diagrams."""
_TRIAL_WORK = 80_000_000
"""Some ten seconds. It is counted in operations, so that every process makes the same choice."""


class Best(Protocol):
    """What either kind of best controller tells of itself and of its plant."""

    exists: bool
    events: list[Event]
    left_out: tuple[str, ...]
    """The plant's claims that it ignores, in words."""
    derived: dict[Hashable, Any]
    """What others have worked out from it at some cost, to be kept as long as it is."""

    @property
    def states(self) -> int:
        """How many of the plant's states its closed loop has."""

    @property
    def transitions(self) -> int:
        """How many of the plant's transitions its closed loop has."""

    @property
    def decision_count(self) -> int:
        """How many pairs there are of such a state and a controllable event that it offers."""

    @property
    def fingerprint(self) -> str:
        """A digest of the plant's behaviour. The two kinds have different ones."""

    @property
    def attributes(self) -> Mapping[Any, Collection[Any]]:
        """For each entity's id, the attributes that it ever has."""

    @property
    def queries(self) -> Mapping[str, Collection[EntityId]]:
        """For each query, the entities that it could match."""

    def obstacle(self) -> Violation | None:
        """If no controller exists, return the trace that none can block, and where it ends."""

    def values_of(self, reading: Reading) -> tuple[Any, ...]:
        """Return all values that a fact of one entity has in its closed loop, and perhaps more."""


@within_store()
def best_of_model(model: Model, listing: Lister, budget: Budget) -> Best:
    """Return the best controller of a model file.

    An order of the variables is as close upside down, yet one of the two may be far slower. So
    each has a short trial, before the first has all the time that is left.
    """
    try:
        for upside_down in (False, True):
            plant = translated(model, upside_down=upside_down)
            plant.nodes.work.most = plant.nodes.work.done + _TRIAL_WORK
            with contextlib.suppress(Overworked):
                best = Supervisor(plant)
                plant.nodes.work.most = math.inf
                return best
        return Supervisor(translated(model))
    except Unsuited as cause:
        return _listed_instead(listing, budget, cause)


@within_store()
def best_of_program(diagrams: Callable[[], SymbolicPlant], listing: Lister, budget: Budget) -> Best:
    """Return the best controller of a program: the listed one, wherever that can be had."""
    # Listing comes first, since learning diagrams can take far longer, as where a goal reads much.
    try:
        return listing(budget)
    except LimitReached as limit:
        if str(limit) != budget.too_large or budget.states <= ONLY_LISTED:
            raise
    try:
        return Supervisor(diagrams())
    except LimitReached as cause:
        ask_to_go_on()
        raise _neither(budget.too_large, cause) from None


def _listed_instead(listing: Lister, budget: Budget, cause: LimitReached) -> BestController:
    try:
        return listing(budget)
    except LimitReached as limit:
        raise _neither(str(limit), cause) from None


def _neither(limit: str, cause: LimitReached) -> LimitReached:
    return LimitReached(f"{limit}. The symbolic engine cannot take over: {cause}")
