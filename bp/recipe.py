"""The parts of a program as plain data, from which runs and checks are made."""

from __future__ import annotations

from dataclasses import dataclass, field

from bp.context import Entity, EntityId
from bp.events import EventSet
from bp.parts import Binding, Effect, Property, Query
from bp.statements import Start


@dataclass
class Recipe:
    """All that a program is made of, as runs and the model checker read it."""

    threads: list[Start] = field(default_factory=list)
    entities: dict[EntityId, Entity] = field(default_factory=dict)
    queries: dict[str, Query] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    invariants: list[Property] = field(default_factory=list)
    goals: list[Property] = field(default_factory=list)
    endings: EventSet | None = None
    possibilities: list[Property] = field(default_factory=list)
