"""Choosing the table that a controller's rules must match: listed or sampled, less what is hidden.

If the visible facts cannot tell two states apart, it also says how those twins differ.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from bp import Program, Trace
from bp.context import EntityId, id_order
from bpfiles.budget import LimitReached, ask_to_go_on
from bpfiles.models.model import Model
from gp.controllers.sample import AnyTable, SampledTable
from gp.controllers.table import NoController, Twins, table_of
from gp.settings import PlantSettings
from players.conditions import literal
from players.plants.facts import Reading
from players.plants.hidden import NOTHING_HIDDEN, Hidden, hidden_in, hidden_in_model
from players.plants.patterns import Pattern, parts_of, spelled
from verification.plants.engines import Best
from verification.plants.listed.best import BestController
from verification.plants.symbolic.supervisor import Supervisor

_MOST_STATES_FOR_MEMORIES = 100_000
_MOST_DIFFERENCES = 12


def table_to_match(settings: PlantSettings) -> tuple[AnyTable, Twins | None]:
    """Return a search's table, and why it is not maximal, if it is not. Raise `NoController`."""
    plant = settings.plant
    best = plant.best_controller(max_states=settings.max_states)
    if not best.exists:
        raise NoController(plant.name, best.obstacle())
    table, twins = new_table(settings)
    if twins:
        how = _differences(plant.program, twins.allowed_after, twins.blocked_after)
        twins = twins._replace(differences=how)
    if not table.target.exists:
        raise NoController(plant.name, twins=twins)
    return table, twins


def new_table(settings: PlantSettings) -> tuple[AnyTable, Twins | None]:
    """Return the table of a plant that has a controller. A sample has only its first points."""
    plant, looks_ahead = settings.plant, settings.grammar.lookahead
    best = plant.best_controller(max_states=settings.max_states)
    hidden = _hidden_on(best, settings.grammar.hide, plant.model)
    if isinstance(best, BestController):
        return _listed(best, looks_ahead, hidden)
    assert isinstance(best, Supervisor)
    sampled, twins = _sampled(best, looks_ahead and not hidden.entities, hidden)
    if not twins or best.states > _MOST_STATES_FOR_MEMORIES:
        return sampled, twins
    # A memory of past events may tell the twins apart, and only listed states show which.
    try:
        listing = plant.listed_controller(max_states=_MOST_STATES_FOR_MEMORIES)
    except LimitReached:
        ask_to_go_on()
        return sampled, twins
    return _listed(listing, looks_ahead, hidden)


def _listed(
    best: BestController, looks_ahead: bool, hidden: Hidden
) -> tuple[AnyTable, Twins | None]:
    key = table_of, looks_ahead, hidden
    if key not in best.derived:
        best.derived[key] = table_of(best, looks_ahead, hidden)
    found: tuple[AnyTable, Twins | None] = best.derived[key]
    return found


def _sampled(best: Supervisor, looks_ahead: bool, hidden: Hidden) -> tuple[AnyTable, Twins | None]:
    key = Supervisor.on_visible, looks_ahead, hidden
    if key not in best.derived:
        best.derived[key] = best.on_visible(hidden.entities, looks_ahead)
    target, twins = best.derived[key]
    table = SampledTable(target, best.facts(looks_ahead, hidden.entities))
    return table, Twins(*twins) if twins else None


def _hidden_on(best: Best, names: Sequence[str], model: Model | None) -> Hidden:
    """Return what a user's names hide in a plant."""
    if not names:
        return NOTHING_HIDDEN
    if model:
        return hidden_in_model(names, model)
    events = list(map(Pattern.of, best.events))
    return hidden_in(names, list(best.attributes), events, best.queries)


def _differences(program: Program, first: Trace, second: Trace) -> tuple[str, ...]:
    """Return each attribute that two traces leave with different values, in words."""
    one, other = dict(_attributes(program, first)), dict(_attributes(program, second))
    found = []
    for path in sorted(one | other, key=lambda path: (id_order(path[0]), path[1])):
        values = one.get(path), other.get(path)
        if values[0] != values[1]:
            name = Reading("value", path).noun(says_when=False)
            found.append(f"{name} is {literal(values[0])} against {literal(values[1])}")
    if len(found) > _MOST_DIFFERENCES:
        found[_MOST_DIFFERENCES:] = [f"and {len(found) - _MOST_DIFFERENCES:,} more"]
    return tuple(found)


def _attributes(program: Program, trace: Trace) -> Iterator[tuple[tuple[EntityId, str], Any]]:
    with program.replay(trace) as run:
        entities = list(run.context)
    for entity in entities:
        for attribute, value in parts_of(entity).items():
            yield (entity.id, attribute), spelled(value)
