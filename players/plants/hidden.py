"""What no sensor reports: the entities and events that a controller's rules must leave out.

>>> from players.plants.conditions import parse_plant_condition
>>> from players.plants.patterns import Pattern
>>> hidden = hidden_in(["belt"], ["belt.left", "belt.right", "arm"], [Pattern("belt.jam")])
>>> sorted(hidden.entities), hidden.hides(parse_plant_condition("since(belt.jam, reset)").subject)
(['belt.left', 'belt.right'], True)
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from bp import Event
from bp.context import EntityId
from bpfiles.errors import InputError, InvalidValue, listed, unknown
from bpfiles.models.expressions import plainly_holds, variables_in
from bpfiles.models.model import Component, Model
from players.plants.facts import Reading
from players.plants.patterns import Pattern, any_matches, parse_pattern

_MOST_WARNINGS = 5


class Hidden(NamedTuple):
    """The hidden entities and events of one plant."""

    entities: frozenset[EntityId] = frozenset()
    events: frozenset[Pattern] = frozenset()
    """Each event as its narrowest pattern."""
    queries: frozenset[str] = frozenset()
    """Those that can match a hidden entity."""

    def hides(self, reading: Reading) -> bool:
        """Return whether a fact could tell something that is hidden."""
        if reading.memory:
            return any(one.covers(event) for one in reading.remembered for event in self.events)
        if reading.is_after and self.entities:  # An effect can copy a hidden value anywhere.
            return True
        return reading.subject[0] in (self.queries if reading.kind == "count" else self.entities)

    def hides_event(self, event: Event) -> bool:
        """Return whether no rule may remember an event. It may still block it."""
        return any_matches(self.events, event)


NOTHING_HIDDEN = Hidden()


def hidden_in(
    names: Sequence[str],
    ids: Collection[EntityId],
    events: Collection[Pattern],
    queries: Mapping[str, Collection[EntityId]] | None = None,
) -> Hidden:
    """Return what a user's names hide, or raise an `InputError` for one that fits nothing.

    `queries` has the entities that each query can match.
    """
    entities: set[EntityId] = set()
    patterns: set[Pattern] = set()
    known = list(dict.fromkeys([*map(str, ids), *[event.name for event in events]]))
    for name in names:
        meant = _names_meant(name, known)
        fitting = {event for event in events if event.name in meant} or _with_data(name, events)
        if not meant and not fitting:
            groups = [whole.rpartition(".")[0] for whole in known if "." in whole]
            options = dict.fromkeys([*known, *groups])
            raise InputError(f"hide: {unknown('entity, event or group', name, options)}")
        entities |= {id for id in ids if str(id) in meant}
        patterns |= fitting
    counting = [name for name, members in (queries or {}).items() if entities & set(members)]
    return Hidden(frozenset(entities), frozenset(patterns), frozenset(counting))


def _names_meant(name: str, known: Sequence[str]) -> set[str]:
    """Return a name if it is known; else those that fit its wildcards, or are in its group."""
    if name in known:
        return {name}
    matching = {whole for whole in known if fnmatchcase(whole, name)}
    return matching or {whole for whole in known if fnmatchcase(whole, f"{name}.*")}


def _with_data(text: str, events: Iterable[Pattern]) -> set[Pattern]:
    """Return the events that fit a pattern such as `take(0, _)`."""
    try:
        pattern = parse_pattern(text)
    except InvalidValue:
        return set()
    return {event for event in events if pattern.covers(event)}


def hidden_in_model(names: Sequence[str], model: Model) -> Hidden:
    """Return what a user's names hide in a model, with the observers that then lose track.

    No sensor reports a requirement automaton or a monitor: a controller knows its state only by
    following its edges. So it is hidden too, if what is hidden can decide how it moves.
    """
    hidden = _named_in(names, model)
    observers = [one for one in model.components if one.is_requirement or one.monitored]
    while lost := [one.name for one in observers if _loses_track(one, hidden)]:
        hidden = hidden._replace(entities=hidden.entities.union(lost))
    return hidden


def _named_in(names: Sequence[str], model: Model) -> Hidden:
    ids = [component.name for component in model.components]
    return hidden_in(names, ids, [Pattern(name, None) for name in model.events])


def _loses_track(observer: Component, hidden: Hidden) -> bool:
    if observer.name in hidden.entities:
        return False
    for edge in observer.edges:
        if not edge.updates:
            continue
        read = [edge.guard, *[value for _, value in edge.updates]]
        owners = {variable.entity for one in read for variable in variables_in(one)}
        if owners & hidden.entities or hidden.hides_event(Event(edge.event)):
            return True
    return False


def lost_observers(names: Sequence[str], model: Model) -> list[str]:
    """Return the automata that are hidden only because they cannot be followed."""
    lost = hidden_in_model(names, model).entities - _named_in(names, model).entities
    return sorted(map(str, lost))


def names_that_fit(names: Sequence[str], model: Model) -> list[str]:
    """Return the names that hide anything in a model, which a run may not have been made for."""
    fitting = []
    for name in names:
        with contextlib.suppress(InputError):
            _named_in([name], model)
            fitting.append(name)
    return fitting


def warnings_on_hiding(names: Sequence[str], model: Model) -> list[str]:
    """Return a warning for each requirement that holds a controllable event back by what is hidden.

    The model enforces those, and no rule does. But a deployed guard has to evaluate them too.
    """
    entities = hidden_in_model(names, model).entities
    found = []
    for event, step in model.steps.items():
        for need in step.requirements if model.events[event] else ():
            if plainly_holds(need.condition, lambda variable: model.domains[variable] or ()):
                continue
            read = [".".join(one) for one in variables_in(need.condition) if one.entity in entities]
            if read:
                found.append(
                    f"{need.origin}: to hold back {event}, {need.source} reads what is hidden: "
                    f"{listed(read)}"
                )
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [
            f"so do requirements in {len(found) - _MOST_WARNINGS:,} more places"
        ]
    if found:
        found.append(
            "the proof takes those requirements as enforced, which needs the hidden values"
        )
    return found
