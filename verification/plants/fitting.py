"""Whether a controller fits its plant, as far as that shows without running it."""

from __future__ import annotations

from collections.abc import Iterator

from bp import Entity, Event, Program
from bp.lowlevel import recipe_of
from bpfiles import InputError, unknown
from players.controllers import ANY, Controller, Pattern, parts_of
from verification.plants.graph import PlantGraph
from verification.plants.plant import Plant


def require_only_threads(controller: Program, name: str) -> None:
    """Refuse the parts of a program that would change the plant by other means than blocking."""
    recipe = recipe_of(controller)
    parts = {"entities": recipe.entities, "effects": recipe.effects, "an end_on": recipe.endings}
    for part, found in parts.items():
        if found:
            raise InputError(f"{name}: has {part}, but a controller may only wait and block")


def require_fitting_rules(controller: Controller, plant: Plant, events: list[Event]) -> None:
    """Refuse a rule that names an event which cannot be blocked, even if it never applies."""
    for rule, place in zip(controller.rules, controller.rule_places, strict=True):
        for pattern in rule.block or controller.controllable:
            matching = list(filter(pattern.matches, events))
            for event in matching:
                if not plant.can_block(event):
                    raise InputError(f"{place}: blocks {event}, which is not controllable")
            if not matching and not _is_declared(pattern, plant, events):
                known = dict.fromkeys(event.name for event in events if plant.can_block(event))
                raise InputError(f"{place}: {unknown('event', pattern.name, known)}")


def _is_declared(pattern: Pattern, plant: Plant, events: list[Event]) -> bool:
    keys = [key.name if isinstance(key, Event) else key for key in plant.controllable.keys]
    return None in keys or pattern.name in [*keys, *[event.name for event in events]]


def likely_typos(controller: Controller, graph: PlantGraph) -> Iterator[str]:
    """Yield a warning for each event, entity or attribute that the plant never has."""
    for rule, place in zip(controller.rules, controller.rule_places, strict=True):
        patterns = list(rule.block)
        for reading in rule.readings():
            if reading.memory:
                patterns += [pattern for side in reading.subject for pattern in side]
            elif reading.kind == "count":
                if reading.subject[0] not in graph.contexts.queries:
                    yield f"{place}: the plant has no query {reading.subject[0]!r}"
            elif not any(_has(entity, *reading.subject[:2]) for entity in graph.contexts.entities):
                yield f"{place}: the plant never has {reading._replace(is_after=False)}"
        for pattern in patterns:
            if not any(map(pattern.matches, graph.events)):
                shown = pattern.name if pattern.data is ANY else pattern
                yield f"{place}: the plant never requests {shown}"


def _has(entity: Entity, id: str | int, key: object) -> bool:
    return entity.id == id and key in parts_of(entity)
