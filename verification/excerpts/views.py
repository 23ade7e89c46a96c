"""A state as a reader is shown it: the bids, the context, and what becomes of each request.

Views hold only text and numbers, which are the same in every process.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from bp import Context, Entity, Event, EventSet, ProgramError, spelling
from bp.context import EntityId
from bp.events import as_set, is_listed
from bp.parts import holds_event
from bp.recipe import Recipe
from bp.spelling import DEEPEST
from bp.statements import Sync
from verification.checker.violations import outcome_of_stop

_Runner = Callable[[Callable[[], bool]], bool]


def event_text(event: Event) -> str:
    """Return an event as it prints, with whatever tells it from an equal one."""
    details = sorted(getattr(event, "__dict__", {}).items())
    more = ", ".join(f"{name}={spelling.value_text(value, DEEPEST)}" for name, value in details)
    text = str(event)
    if event.data is not None:  # No part may be left out, since the text stands for the event.
        text = spelling.event_text(event.name, event.data, DEEPEST)
    return f"{text} [{more}]" if more else text


class RoleView(NamedTuple):
    """What a bid requests, waits for, blocks or is interrupted by."""

    events: tuple[str, ...]
    sets: tuple[str, ...] = ()
    """Descriptions of the event sets, whose members cannot be listed."""


class CopyView(NamedTuple):
    """What a live copy is made from: a bound b-thread, its query, and the id of an entity."""

    thread: str
    query: str
    entity: str


class BidView(NamedTuple):
    """A b-thread and its bid."""

    thread: str
    request: RoleView
    wait_for: RoleView
    block: RoleView
    interrupt: RoleView
    priority: float
    hot: bool
    copy_of: CopyView | None = None


class EntityView(NamedTuple):
    """An entity, with the name and value of each attribute."""

    id: str
    kind: str | None
    attributes: tuple[tuple[str, str], ...]
    queries: tuple[str, ...] = ()
    """The queries that it is in, of those to which a b-thread is bound."""


class RequestView(NamedTuple):
    """A requested event. One that is neither selectable nor blocked is outranked."""

    event: str
    requested_by: tuple[str, ...]
    priority: float
    """The highest at which it is requested."""
    blocked_by: tuple[str, ...]
    selectable: bool
    is_environment: bool
    """Whether the program declares it an event of the outside world."""


class StateView(NamedTuple):
    """A state, or what a failed step leaves: a context and a `failure`, but no bids."""

    bids: tuple[BidView, ...]
    context: tuple[EntityView, ...]
    requests: tuple[RequestView, ...] = ()
    outcome: str = "failed"
    """As for a trace: `running`, `ended`, `finished`, `deadlock` or `failed`."""
    failure: str | None = None

    @property
    def is_failed_step(self) -> bool:
        """Whether it shows only what a failed step leaves, which is no state."""
        return bool(self.failure) and not self.bids

    @property
    def selectable(self) -> list[int]:
        """The indices of the requests that can be selected."""
        return [index for index, request in enumerate(self.requests) if request.selectable]

    def failing(self, error: ProgramError | None) -> StateView:
        """Return the view of a state in which the run fails, if there is an error."""
        return self._replace(outcome="failed", failure=error.summary) if error else self

    def is_blocking(self, thread: str) -> bool:
        """Return whether a b-thread, or a live copy of it, blocks a request."""
        copies = [bid.thread for bid in self.bids if bid.copy_of and bid.copy_of.thread == thread]
        names = {thread, *copies}
        return any(names.intersection(request.blocked_by) for request in self.requests)


class ChoiceView(NamedTuple):
    """Which option one `choose` gave."""

    thread: str
    option: int
    text: str = ""
    """The choice in words. A script has none."""

    @classmethod
    def of(cls, thread: str, option: int, value: Any, *, is_at_start: bool) -> ChoiceView:
        """Return the view of a choice that gave this value."""
        return cls(thread, option, spelling.choice_text(thread, value, is_at_start))


class Viewer:
    """Makes views, and spells each bid and entity once. It calls a user's code through `run`."""

    def __init__(self, recipe: Recipe, run: _Runner = operator.call) -> None:
        self._recipe, self._run = recipe, run
        self._order = {thread.name: index for index, thread in enumerate(recipe.threads)}
        self._known: dict[Hashable, tuple[Any, Any]] = {}

    def state(
        self,
        bids: Mapping[str, Sync],
        context: Context,
        has_ended: bool,
        selectable: Container[str],
        blockers: Callable[[Event], Container[str]],
    ) -> tuple[StateView, list[Event]]:
        """Return a view, and the event of each of its requests."""
        names = sorted(bids, key=self._sort_key)
        copies, queries = self._copies(context)
        views = [self._once(_bid_view, bids[name], name, copies.get(name)) for name in names]
        events: dict[str, Event] = {}
        priorities: dict[str, dict[str, float]] = {}
        for bid in () if has_ended else views:
            for text, event in zip(bid.request.events, bids[bid.thread].request, strict=True):
                events.setdefault(text, event)
                priorities.setdefault(text, {})[bid.thread] = bid.priority
        requests = []
        for text, by_thread in priorities.items():
            is_selectable = text in selectable
            against = () if is_selectable else filter(blockers(events[text]).__contains__, names)
            request = RequestView(
                event=text,
                requested_by=tuple(by_thread),
                priority=max(by_thread.values()),
                blocked_by=tuple(against),
                selectable=is_selectable,
                is_environment=self._once(self._is_environment, events[text]),
            )
            requests.append(request)
        outcome = outcome_of_stop(has_ended, bool(requests))
        if any(request.selectable for request in requests):
            outcome = "running"
        entities = [self._once(_entity_view, one, queries.get(one.id, ())) for one in context]
        view = StateView(tuple(views), tuple(entities), tuple(requests), outcome)
        return view, list(events.values())

    def failed_step(self, entities: Iterable[Entity], error: ProgramError) -> StateView:
        """Return the view of what a failed step leaves."""
        context = tuple([self._once(_entity_view, entity, ()) for entity in entities])
        return StateView((), context, failure=error.summary)

    def event(self, event: Event) -> str:
        """Return an event's text."""
        return str(self._once(event_text, event))

    def _copies(
        self, context: Context
    ) -> tuple[dict[str, CopyView], dict[EntityId, tuple[str, ...]]]:
        """Return the live copies that a context calls for, and each entity's bound queries."""
        copies = {}
        queries: dict[EntityId, tuple[str, ...]] = {}
        for binding in self._recipe.bindings:
            for entity in context.query(binding.query):
                copy = CopyView(binding.thread.name, binding.query, _id_text(entity.id))
                copies[binding.copy_name(entity.id)] = copy
                if binding.query not in queries.setdefault(entity.id, ()):
                    queries[entity.id] += (binding.query,)
        return copies, queries

    def _is_environment(self, event: Event) -> bool:
        if self._recipe.environment is None:
            return False
        name, events = self._recipe.environment
        try:
            return self._run(partial(holds_event, as_set(events), event, name))
        except ProgramError:  # The check reports that, if it asks about this event.
            return False

    def _sort_key(self, name: str) -> tuple[int, str, int, str]:
        """The program's own order, and then each kind of live copy, with 2 before 10."""
        return self._order.get(name, len(self._order)), name.partition("[")[0], len(name), name

    def _once(self, spell: Callable[..., Any], value: Any, *more: Hashable) -> Any:
        """Return `spell(value, *more)`, which is worked out only the first time."""
        # By identity, since 1 and True are equal. The value is kept so that its id stays its own.
        key = (spell, id(value), *more)
        if key not in self._known:
            self._known[key] = value, spell(value, *more)
        return self._known[key][1]


def _bid_view(bid: Sync, thread: str, copy_of: CopyView | None) -> BidView:
    request, wait_for, block, interrupt = map(_role_view, bid[:4])
    return BidView(
        thread, request, wait_for, block, interrupt, bid.priority, bool(bid.hot), copy_of
    )


def _role_view(events: tuple[Event, ...] | EventSet) -> RoleView:
    if isinstance(events, tuple):
        return RoleView(tuple(map(event_text, events)))
    listed = [key for key in events.keys if isinstance(key, Event) and is_listed(events)]
    return RoleView(tuple(map(event_text, listed)), _set_descriptions(events))


def _set_descriptions(events: EventSet) -> tuple[str, ...]:
    """Describe what a set holds beyond the events that it lists."""
    if not events.keys:
        return ()
    if not is_listed(events):
        return (str(events),)
    names = " or ".join(key for key in events.keys if isinstance(key, str))
    return (f"events named {names}",) if names else ()


def _entity_view(entity: Entity, queries: tuple[str, ...]) -> EntityView:
    own = [(name, value) for name, value in vars(entity).items() if name not in ("id", "kind")]
    kind = None if entity.kind is None else str(entity.kind)
    attributes = tuple((name, spelling.value_text(value, DEEPEST)) for name, value in own)
    return EntityView(_id_text(entity.id), kind, attributes, queries)


def _id_text(id: EntityId) -> str:
    is_like_a_number = str(id).lstrip("-").isdigit()  # The ids 1 and "1" differ.
    return repr(id) if is_like_a_number else str(id)
