"""Scripts: what a plain run has to do and to see, spelled alike in every process."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bp import Context, Event, Trace
from bp.lowlevel import Sync
from verification.checker.flat import EXACT, is_flat_bid
from verification.checker.spelling import spell


class View(NamedTuple):
    """A state as both a search and a run can spell it."""

    bids: dict[str, Sync | str]
    """A flat bid stands for itself, since an equal one asks for the same events."""
    context: tuple[str, ...]
    selectable: frozenset[str]


class Cue(NamedTuple):
    """One step of a script: its event, the choices that follow, and where that should lead."""

    event: str | None
    choices: tuple[tuple[str, int, str], ...]
    """Each has a b-thread, and the index and spelling of its option."""
    requester: tuple[str, int] | None = None
    """Tells apart events that are spelled alike: a b-thread, and a place in its request."""
    view: View | None = None


class Speller:
    """Spells bids and entities, each object once."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Any]] = {}
        self._plain: dict[Any, str] = {}

    def __call__(self, value: Any) -> Any:
        if type(value) is Event and type(value.data) in EXACT:
            return self._plain.get(value) or self._plain.setdefault(value, spell(value))
        if id(value) not in self._known:
            self._known[id(value)] = (
                value,
                self._bid(value) if type(value) is Sync else spell(value),
            )
        return self._known[id(value)][1]

    def view(self, bids: Mapping[str, Sync], context: Context, events: Iterable[Event]) -> View:
        """Return a state's view."""
        spelled = dict(zip(bids, map(self, bids.values()), strict=True))
        return View(spelled, tuple(map(self, context)), frozenset(map(self, events)))

    def difference(
        self, expected: View, bids: dict[str, Sync], context: Context, events: Iterable[Event]
    ) -> str | None:
        """Return how a run's state differs from a view, if it does."""
        for name in sorted(bids.keys() | expected.bids.keys()) if bids != expected.bids else ():
            found, meant = bids.get(name), expected.bids.get(name)
            if found != meant and self._text(found) != self._text(meant):
                return f"b-thread {name} makes another bid"
        if tuple(map(self, context)) != expected.context:
            return "the context is another"
        is_same = frozenset(map(self, events)) == expected.selectable
        return None if is_same else "other events can be selected"

    def _bid(self, bid: Sync) -> Sync | str:
        return bid if is_flat_bid(bid) else self._spelled_bid(bid)

    def _text(self, bid: Any) -> str | None:
        bid = self(bid) if type(bid) is Sync else bid
        return self._spelled_bid(bid) if type(bid) is Sync else bid

    def _spelled_bid(self, bid: Sync) -> str:
        # Of an event set, only the effect on what can be selected and who resumes is compared.
        roles = [sorted(map(self, role)) if type(role) is tuple else "set" for role in bid[:4]]
        return repr((roles, bid.priority, bool(bid.hot)))


def script_of(trace: Trace) -> list[Cue]:
    """Return the script that repeats a trace, and expects nothing on the way."""
    picked: dict[int, list[tuple[str, int, Any]]] = {}
    for choice in trace.choices:
        picked.setdefault(choice.step, []).append(choice[1:])
    events = [None, *map(spell, trace)]
    return [Cue(event, spelled_choices(picked.get(step, ()))) for step, event in enumerate(events)]


def spelled_choices(picked: Iterable[tuple[str, int, Any]]) -> tuple[tuple[str, int, str], ...]:
    """Return a step's choices as a `Cue` holds them."""
    return tuple([(thread, option, spell(value)) for thread, option, value in picked])
