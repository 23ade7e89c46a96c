"""What a plant hides from the rules, and how two states differ that look alike to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from bp import Program, Trace
from bp.context import EntityId, id_order
from bpfiles.models.model import Model
from players.conditions import literal
from players.plants.facts import Reading
from players.plants.hidden import NOTHING_HIDDEN, Hidden, hidden_in, hidden_in_model
from players.plants.patterns import Pattern, parts_of, spelled
from verification.plants.engines import Best

_MOST_DIFFERENCES = 12


def hidden_on(best: Best, names: Sequence[str], model: Model | None) -> Hidden:
    """Return what a user's names hide in a plant."""
    if not names:
        return NOTHING_HIDDEN
    if model:
        return hidden_in_model(names, model)
    events = list(map(Pattern.of, best.events))
    return hidden_in(names, list(best.attributes), events, best.queries)


def differences(program: Program, first: Trace, second: Trace) -> tuple[str, ...]:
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
