"""Putting a program together, and running it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bp.context import Context, Entity, EntityId
from bp.events import Event, Events, EventSet, as_set, named
from bp.listeners import Listener
from bp.parts import Binding, Effect, FirstChoice, LeadsTo, Property, Query
from bp.recipe import Recipe, callers
from bp.run import Run
from bp.selection import Strategy, random_ties
from bp.statements import Start, ThreadFunction, function_name, start
from bp.threads import free_name
from bp.trace import Trace
from bp.values import freeze


class Program:
    """A behavioral program. It holds functions, not generators, so it can run many times.

    >>> from bp import Event, sync
    >>> def greeter():
    ...     yield sync(request=Event("hello"))
    ...     yield sync(request=Event("world"))
    >>> program = Program()
    >>> program.add(greeter)
    >>> [event.name for event in program.run()]
    ['hello', 'world']
    """

    def __init__(self) -> None:
        self._recipe = Recipe(origins=callers())
        self._names: set[str] = set()

    def add(self, function: ThreadFunction, *arguments: Any, name: str | None = None) -> None:
        """Add the b-thread `function(*arguments)`."""
        self._recipe.threads.append(self._named(start(function, *arguments, name=name)))

    def entity(self, id: EntityId, kind: str | None = None, **attributes: Any) -> None:
        """Put an entity in the context that the program starts with."""
        self._add_entity(Entity(id, kind, **attributes))

    def start_in(self, name: str, options: Iterable[Mapping[Any, Mapping[str, Any]]]) -> None:
        """Let a run begin in any of several contexts, as in `[{"door": {"open": True}}, {}]`.

        An option sets attributes of entities. A run draws one, and records it as a choice under
        `name`. A check follows them all, and every combination if there are several calls.
        """
        frozen = tuple(map(freeze, options))
        if not frozen:
            raise ValueError("start_in() needs at least one option")
        for option in frozen:
            if not isinstance(option, Mapping) or not all(map(_is_attributes, option.values())):
                raise TypeError(f'an option is {option!r}; write: {{"door": {{"open": True}}}}')
            for id in option:
                if id not in self._recipe.entities:
                    raise ValueError(f"add the entity {id!r} before start_in() names it")
        name = free_name(name, self._names)
        self._names.add(name)
        self._recipe.first_choices.append(FirstChoice(name, frozen))

    def query(
        self,
        name: str,
        predicate: Callable[[Entity], object] | None = None,
        *,
        kind: str | None = None,
    ) -> None:
        """Name the entities of `kind` for which `predicate` is true. Either may be left out.

        The predicate may read other entities through `current_context()`.
        """
        if name in self._recipe.queries:
            raise ValueError(f"there is already a query called {name!r}")
        if predicate is not None:
            _require_function(predicate, "query", "lambda entity: entity.ready")
        self._recipe.queries[name] = Query(name, predicate, kind)

    def bind(
        self, query: str, function: ThreadFunction, *arguments: Any, name: str | None = None
    ) -> None:
        """Run `function(entity, *arguments)` for each entity, for as long as it is in `query`."""
        if query not in self._recipe.queries:
            known = ", ".join(self._recipe.queries) or "none"
            raise ValueError(f"define the query {query!r} before binding to it; known: {known}")
        thread = self._named(start(function, *arguments, name=name))
        self._recipe.bindings.append(Binding(query, thread))

    def effect(self, events: Events | str, function: Callable[[Context, Event], object]) -> None:
        """Call `function(context, event)` after each of these events. Text is an event's name."""
        _require_function(function, "effect", "lambda context, event: context.update(...)")
        name = f"effect {function_name(function)}"
        self._recipe.effects.append(Effect(name, _event_set(events), function))

    def end_on(self, events: Events | str) -> None:
        """Declare that the program has ended after any of these events."""
        endings, more = self._recipe.endings, _event_set(events)
        self._recipe.endings = more if endings is None else endings | more

    def environment(self, events: Events | str) -> None:
        """Declare that these events are the outside world's, and so need never happen.

        B-threads request them as usual, and runs select them as usual. A check owes them no
        fairness, and takes it that a run may end wherever only they can be selected.
        """
        declared = _event_set(events, "the environment")
        if earlier := self._recipe.environment:
            declared = as_set(earlier.test) | declared
        self._recipe.environment = Property("environment", declared)

    def always(self, name: str, predicate: Callable[[Context], object]) -> None:
        """Claim that `predicate(context)` is true in every state. Runs and checks both test it."""
        _require_function(predicate, "invariant", "lambda context: ...")
        self._recipe.invariants.append(Property(name, predicate))

    def sometimes(self, name: str, goal: Callable[[Context], object] | Events | str) -> None:
        """Claim that some path selects one of these events, or makes `goal(context)` true."""
        _add_goal(self._recipe.goals, _goal(name, goal))

    def always_possible(self, name: str, goal: Callable[[Context], object] | Events | str) -> None:
        """Claim that from every state, some path still meets a goal, given as for `sometimes`."""
        _add_goal(self._recipe.possibilities, _goal(name, goal))

    def leads_to(
        self,
        name: str,
        trigger: Callable[[Context], object] | Events | str,
        goal: Callable[[Context], object] | Events | str,
    ) -> None:
        """Claim that on every path, each trigger is followed by the goal, at once or later.

        Both are given as for `sometimes`. A path that stops before the goal breaks the claim.
        """
        if not isinstance(name, str):
            raise TypeError(
                f'the name is {name!r}, not text; write: leads_to("served", trigger, goal)'
            )
        name = free_name(name, {claim.name for claim in self._recipe.leads_to})
        claim = LeadsTo(_goal(name, trigger, "the trigger"), _goal(name, goal, "the goal"))
        self._recipe.leads_to.append(claim)

    def include(self, other: Program) -> None:
        """Add all the parts of another program to this one."""
        recipe = other._parts()
        for entity in recipe.entities.values():
            self._add_entity(entity)
        for choice in tuple(recipe.first_choices):
            self.start_in(*choice)
        for query in recipe.queries.values():
            self.query(query.name, query.predicate, kind=query.kind)
        self._recipe.threads += [self._named(thread) for thread in recipe.threads]
        self._recipe.bindings += [Binding(q, self._named(thread)) for q, thread in recipe.bindings]
        self._recipe.origins += recipe.origins
        self._recipe.effects += recipe.effects
        self._recipe.invariants += recipe.invariants
        for goal in tuple(recipe.goals):
            _add_goal(self._recipe.goals, goal)
        for goal in tuple(recipe.possibilities):
            _add_goal(self._recipe.possibilities, goal)
        for claim in tuple(recipe.leads_to):
            self.leads_to(claim.name, claim.trigger.test, claim.goal.test)
        if recipe.environment:
            self.environment(as_set(recipe.environment.test))
        if recipe.endings is not None:
            self.end_on(recipe.endings)

    def start(
        self,
        *,
        seed: int | None = None,
        strategy: Strategy = random_ties,
        listeners: Iterable[Listener | Callable[[Event], object]] = (),
    ) -> Run:
        """Begin a run, to be stepped or served."""
        return Run(self._parts(), seed=seed, strategy=strategy, listeners=listeners)

    def run(
        self,
        seed: int | None = None,
        *,
        max_steps: int | None = None,
        strategy: Strategy = random_ties,
        listeners: Iterable[Listener | Callable[[Event], object]] = (),
    ) -> Trace:
        """Run until nothing can be selected, or for `max_steps` events, and return the trace."""
        return self.start(seed=seed, strategy=strategy, listeners=listeners).finish(max_steps)

    def replay(
        self,
        trace: Iterable[Event],
        *,
        seed: int | None = None,
        listeners: Iterable[Listener | Callable[[Event], object]] = (),
    ) -> Run:
        """Repeat a trace, with its choices and external events, and return the run at its end."""
        script = trace if isinstance(trace, Trace) else Trace(trace)
        run = Run(self._parts(), seed=seed, listeners=listeners, choices=script.choices)
        for index, event in enumerate(script):
            if index not in script.external:
                run.step(event)
                continue
            if run.why_not(event).blocked_by:
                raise ValueError(f"after {index} events, {run.why_not(event)}")
            run.post(event, math.inf)
            run.step()
        return run

    def _parts(self) -> Recipe:
        """Return the parts for one run or check. A converted program makes them afresh."""
        return self._recipe

    def _named(self, thread: Start) -> Start:
        name = free_name(thread.name, self._names)
        self._names.add(name)
        return thread.named(name)

    def _add_entity(self, entity: Entity) -> None:
        if entity.id in self._recipe.entities:
            raise ValueError(f"there is already an entity {entity.id!r}")
        self._recipe.entities[entity.id] = entity


def recipe_of(program: Program) -> Recipe:
    """Return a program's parts, for the model checker and for the guard around a player."""
    return program._parts()


def _goal(
    name: str, goal: Callable[[Context], object] | Events | str, role: str = "the event set"
) -> Property:
    return Property(name, goal if callable(goal) else _event_set(goal, role))


def _add_goal(goals: list[Property], goal: Property) -> None:
    # Witnesses go by name, so a goal that is met would vouch for another of the same name.
    goals.append(goal._replace(name=free_name(goal.name, {other.name for other in goals})))


def _event_set(events: Events | str, role: str = "the event set") -> EventSet:
    return named(events) if isinstance(events, str) else as_set(events, role)


def _is_attributes(value: object) -> bool:
    return isinstance(value, Mapping) and all(type(key) is str and key != "id" for key in value)


def _require_function(value: object, role: str, example: str) -> None:
    if not callable(value):
        raise TypeError(f"the {role} is {value!r}, not a function; write: {example}")
