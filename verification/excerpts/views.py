"""A state as a reader is shown it: the bids, the context, and what becomes of each request.

Views hold only text and numbers, which are the same in every process.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from bp import ALL_EVENTS, Entity, Event, EventSet, spelling
from bp.recipe import Recipe
from bp.spelling import DEEPEST
from bp.statements import Sync
from verification.checker.violations import outcome_of_stop


def event_set_texts(events: EventSet) -> tuple[str, ...]:
    """Describe what a set holds beyond the events that it lists."""
    if None in events.keys:
        return ("every event" if is_listed(events) else f"the events of the set {events!r}",)
    names = " or ".join(key for key in events.keys if isinstance(key, str))
    parts = [f"events named {names}"] if names else []
    if is_listed(events):
        return tuple(parts)
    parts += [event_text(key) for key in events.keys if isinstance(key, Event)]
    return (f"{', '.join(parts)}, if a condition holds",) if parts else ()


def is_listed(events: EventSet) -> bool:
    """Return whether a set holds all that its keys name, with no predicate to ask."""
    return type(events) is type(ALL_EVENTS)


def event_text(event: Event) -> str:
    """Return an event as it prints, with whatever tells it from an equal one."""
    details = sorted(getattr(event, "__dict__", {}).items())
    more = ", ".join(f"{name}={spelling.value_text(value, DEEPEST)}" for name, value in details)
    text = spelling.event_text(event.name, event.data, DEEPEST)
    return f"{text} [{more}]" if more else text


class RoleView(NamedTuple):
    """What a bid requests, waits for, blocks or is interrupted by."""

    events: tuple[str, ...]
    sets: tuple[str, ...] = ()
    """Descriptions of the event sets, whose members cannot be listed."""


class BidView(NamedTuple):
    """A b-thread and its bid."""

    thread: str
    request: RoleView
    wait_for: RoleView
    block: RoleView
    interrupt: RoleView
    priority: float
    hot: bool


class EntityView(NamedTuple):
    """An entity, with the name and value of each attribute."""

    id: str
    kind: str | None
    attributes: tuple[tuple[str, str], ...]


class RequestView(NamedTuple):
    """A requested event. One that is neither selectable nor blocked is outranked."""

    event: str
    requested_by: tuple[str, ...]
    priority: float
    """The highest at which it is requested."""
    blocked_by: tuple[str, ...]
    selectable: bool


class StateView(NamedTuple):
    """A state, or what a failed step leaves: a context and a `failure`, but no bids."""

    bids: tuple[BidView, ...]
    context: tuple[EntityView, ...]
    requests: tuple[RequestView, ...] = ()
    outcome: str = "failed"
    """As for a trace: `running`, `ended`, `finished`, `deadlock` or `failed`."""
    failure: str | None = None

    @property
    def selectable(self) -> list[int]:
        """The indices of the requests that can be selected."""
        return [index for index, request in enumerate(self.requests) if request.selectable]


class ChoiceView(NamedTuple):
    """What one `choose` gave."""

    thread: str
    option: int
    value: str


class Viewer:
    """Makes views, and spells each bid and entity once."""

    def __init__(self, recipe: Recipe) -> None:
        self._order = {thread.name: index for index, thread in enumerate(recipe.threads)}
        self._known: dict[Hashable, tuple[Any, Any]] = {}

    def state(
        self,
        bids: Mapping[str, Sync],
        context: Iterable[Entity],
        has_ended: bool,
        selectable: Container[str],
        blockers: Callable[[Event], Container[str]],
    ) -> tuple[StateView, list[Event]]:
        """Return a view, and the event of each of its requests."""
        names = sorted(bids, key=self._sort_key)
        views = [self._once(_bid_view, bids[name], name) for name in names]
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
            requests.append(
                RequestView(
                    text, tuple(by_thread), max(by_thread.values()), tuple(against), is_selectable
                )
            )
        outcome = outcome_of_stop(has_ended, bool(requests))
        if any(request.selectable for request in requests):
            outcome = "running"
        view = StateView(tuple(views), self.context(context), tuple(requests), outcome)
        return view, list(events.values())

    def context(self, entities: Iterable[Entity]) -> tuple[EntityView, ...]:
        """Return the view of each entity."""
        return tuple([self._once(_entity_view, entity) for entity in entities])

    def event(self, event: Event) -> str:
        """Return `event_text`."""
        return str(self._once(event_text, event))

    def _sort_key(self, name: str) -> tuple[int, str, int, str]:
        """The program's own order, and then each kind of live copy, with 2 before 10."""
        return self._order.get(name, len(self._order)), name.partition("[")[0], len(name), name

    def _once(self, spell: Callable[..., Any], value: Any, *more: str) -> Any:
        # By identity, since 1 and True are equal. The value is kept so that its id stays its own.
        key = (id(value), *more)
        if key not in self._known:
            self._known[key] = value, spell(value, *more)
        return self._known[key][1]


def _bid_view(bid: Sync, thread: str) -> BidView:
    request, wait_for, block, interrupt = map(_role_view, bid[:4])
    return BidView(thread, request, wait_for, block, interrupt, bid.priority, bool(bid.hot))


def _role_view(events: tuple[Event, ...] | EventSet) -> RoleView:
    if isinstance(events, tuple):
        return RoleView(tuple(map(event_text, events)))
    listed = [key for key in events.keys if isinstance(key, Event) and is_listed(events)]
    return RoleView(tuple(map(event_text, listed)), event_set_texts(events))


def _entity_view(entity: Entity) -> EntityView:
    own = [(name, value) for name, value in vars(entity).items() if name not in ("id", "kind")]
    kind = None if entity.kind is None else str(entity.kind)
    is_like_a_number = str(entity.id).lstrip("-").isdigit()  # The ids 1 and "1" differ.
    id = repr(entity.id) if is_like_a_number else str(entity.id)
    return EntityView(
        id, kind, tuple((name, spelling.value_text(value, DEEPEST)) for name, value in own)
    )
