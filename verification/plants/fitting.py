"""Whether a controller fits its plant: what is refused, and what is probably misspelt."""

from __future__ import annotations

from collections.abc import Iterator

from bp import Event, Program
from bp.program import recipe_of
from bpfiles.errors import InputError, unknown
from bpfiles.models.expressions import Variable
from bpfiles.models.model import Model
from players.controllers import Controller
from players.plants.facts import Reading, spelling_advice
from players.plants.patterns import ANY, Pattern
from verification.plants.engines import Best
from verification.plants.plant import Plant


def require_only_threads(controller: Program, name: str) -> None:
    """Refuse the parts of a program that would change the plant by other means than blocking."""
    recipe = recipe_of(controller)
    parts = {"entities": recipe.entities, "effects": recipe.effects, "an end_on": recipe.endings}
    for part, found in parts.items():
        if found:
            raise InputError(f"{name}: has {part}, but a controller may only wait and block")


def require_joinable(closed_loop: Program, name: str) -> None:
    """Refuse a controller that cannot be included in the plant, for a clash of names."""
    try:
        Program().include(closed_loop)
    except InputError:
        raise
    except ValueError as clash:
        raise InputError(f"{name}: does not fit the plant: {clash}") from None


def require_fitting_rules(controller: Controller, plant: Plant, events: list[Event]) -> None:
    """Refuse a rule that names an event which cannot be blocked, even if it never applies."""
    for rule, place in zip(controller.rules, controller.rule_origins, strict=True):
        for pattern in controller.events_of(rule):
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


def likely_typos(controller: Controller, best: Best, model: Model | None) -> list[str]:
    """Return a warning for each name in the rules that the plant never has."""
    found = list(_unknown_names(controller, best))
    if model:
        found += _unknown_symbols(controller, model)
    return list(dict.fromkeys(found))


def _unknown_names(controller: Controller, best: Best) -> Iterator[str]:
    """Yield a warning for each event, entity or attribute that the plant never has."""
    for rule, place in zip(controller.rules, controller.rule_origins, strict=True):
        patterns = list(rule.block)
        for reading in rule.readings():
            if reading.memory:
                patterns += reading.remembered
            elif reading.kind == "count":
                if reading.subject[0] not in best.queries:
                    yield f"{place}: the plant has no query {reading.subject[0]!r}"
            elif reading.subject[1] not in best.attributes.get(reading.subject[0], ()):
                advice = spelling_advice(reading, best.attributes)
                yield f"{place}: the plant never has {reading.timed(False)}{advice}"
        for pattern in patterns:
            if not any(map(pattern.matches, best.events)):
                shown = pattern.name if pattern.data is ANY else pattern.in_words()
                yield f"{place}: the plant never requests {shown}"


def _unknown_symbols(controller: Controller, model: Model) -> Iterator[str]:
    """Yield a warning for each location or literal that a rule asks for, and the model lacks."""
    for rule, place in zip(controller.rules, controller.rule_origins, strict=True):
        for condition in rule.when:
            match condition.terms, condition.value:
                case [(1, Reading(kind="value", subject=(entity, attribute)) as fact)], str(name):
                    values = model.domains.get(Variable(entity, attribute))
                    if values and name not in values:
                        known = [value for value in values if isinstance(value, str)]
                        yield f"{place}: {fact.timed(False)}: {unknown('value', name, known)}"
