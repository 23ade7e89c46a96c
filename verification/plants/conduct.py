"""Refusing a controller that does more than wait, and block controllable events."""

from __future__ import annotations

from collections.abc import Iterator

from bp import Entity, Event, Program
from bp.lowlevel import Sync, recipe_of
from bpfiles import InputError, unknown
from players.controllers import ANY, Controller, Pattern, parts_of
from verification.checker.exploration import Exploration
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


def likely_slips(controller: Controller, graph: PlantGraph) -> Iterator[str]:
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


class Conduct:
    """Tells a controller's b-threads from the plant's in a closed loop, and watches their bids."""

    def __init__(self, seen: Exploration, controller: Program, name: str) -> None:
        self._seen, self._space, self._name = seen, seen.space, name
        own, whole = recipe_of(controller), seen.space.recipe
        threads = whole.threads[len(whole.threads) - len(own.threads) :]
        copies = [b.thread for b in whole.bindings[len(whole.bindings) - len(own.bindings) :]]
        self.names = [thread.name for thread in (*threads, *copies)]
        self.owners: dict[int, str] = {}
        """For each state of one of the controller's b-threads or live copies, its name."""
        by_name = {thread.name: thread for thread in threads}
        for local in seen.space.threads.locals[1:]:
            function, _, called = local.thread
            # A b-thread of the plant's may have a name like these, or take one that has come free.
            owners = [by_name[called]] if called in by_name else []
            owners += [thread for thread in copies if called.startswith(f"{thread.name}[")]
            for owner in owners:
                if owner.function is function:
                    self.owners.setdefault(local.number, owner.name)

    def require_proper(self, plant: Plant, events: list[Event]) -> None:
        """Raise an `InputError` for the first thing that a controller may not do."""
        space = self._space
        for number in self.owners:
            bid = space.threads.locals[number].statement
            if type(bid) is Sync and bid.request:
                raise self._refusal(number, f"requests {bid.request[0]}")
            if bid is not None and type(bid) is not Sync:
                raise self._refusal(number, f"uses {type(bid).__name__.lower()}()")
        free = [e for e in dict.fromkeys([*events, *space.events]) if not plant.can_block(e)]
        free_numbers = {n for n, event in enumerate(space.events) if not plant.can_block(event)}
        asked: set[int] = set()
        for state in self._seen.states[: self._seen.expanded]:
            context, requested = space.context(state), space.requested(state) & free_numbers
            for number in filter(self.owners.__contains__, state[1:]):
                # A block may depend on the context, so each state is asked about its own requests.
                wrong = [
                    space.events[n] for n in requested if space.surely_blocks(number, n, context)
                ]
                if number not in asked:
                    asked.add(number)
                    wrong += [event for event in free if space.blocks(number, event, context)]
                if wrong:
                    raise self._refusal(number, f"blocks {wrong[0]}, which is not controllable")

    def _refusal(self, number: int, deed: str) -> InputError:
        thread = self._space.threads.locals[number].thread.name
        return InputError(
            f"{self._name}: b-thread {thread} {deed}; a controller may only wait, and block "
            "controllable events"
        )
