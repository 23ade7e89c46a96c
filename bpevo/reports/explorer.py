"""The explorer, in which one steps through a program: its traces in words, and its script's data.

`bpevo check` imports this, so it loads neither games nor plots.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from bpevo.reports.blocks import (
    Data,
    Explorer,
    printable,
)
from bpfiles.errors import counted
from verification.checker.violations import Violation
from verification.excerpts.building import START, Excerpt
from verification.excerpts.views import BidView, RequestView

if TYPE_CHECKING:
    from verification.plants.verdict import RuleUse

VIOLATIONS = {
    "assertion": ("Failed assertion", "An assert in the program is false."),
    "exception": ("Exception", "The program's code raises an error."),
    "invariant": ("Broken invariant", "Something that must always be true is false."),
    "deadlock": ("Deadlock", "Events are requested, but all of them are blocked."),
    "hang": ("Hang", "Nothing is requested any more, and b-threads wait for ever."),
    "hot-termination": ("Hot termination", "A run stops while a b-thread has to move on."),
    "hot-cycle": ("Hot cycle", "A loop can repeat for ever while a b-thread has to move on."),
    "leads-to": ("Unanswered trigger", "Something happens, and what must follow it never does."),
    "unreachable": ("Unreachable goal", "No run meets a goal that some run must meet."),
    "no-return": ("Point of no return", "A goal that must stay within reach is out of reach."),
    "needless-block": ("Needless block", "An event is blocked that could safely be allowed."),
}
"""For each kind of violation, a title and its meaning."""
_LONGEST_TEXT = 2000


class ControllerThread(NamedTuple):
    """One of a controller's b-threads. `thread` is its name in the closed loop."""

    thread: str
    name: str
    sentence: str | None = None
    use: RuleUse | None = None
    """What it blocks, if that was measured."""


def explorer(
    excerpt: Excerpt,
    violations: Sequence[Violation],
    goals: Iterable[str] = (),
    rules: Sequence[ControllerThread] | None = None,
) -> Explorer:
    """Return the explorer.

    The excerpt has a path for each violation, then for each goal, then for each rule that blocks.
    """
    wanted = [*map(_of_violation, violations), *map(_of_goal, goals)]
    for index, rule in enumerate(rules or ()):
        if rule.use and rule.use.event:
            wanted.append(_of_rule(index, rule.name, rule.use))
    traces, remarks = [], [_extent(excerpt)]
    for trace, path in zip(wanted, excerpt.paths, strict=True):
        if trace and path:
            traces.append(trace._asdict() | path._asdict())
        elif trace and excerpt.states:
            remarks.append(f"“{trace.title}” is not loaded: the program did not repeat it.")
    if any(trace["skipped"] for trace in traces):
        remarks.append("A trace that is too long for this page is loaded without its beginning.")
    data = _graph(excerpt) | {"traces": traces, "rules": list(map(_rule_data, rules or ()))}
    subject = "the program" if rules is None else "the plant with its controller"
    return Explorer(f"Step through {subject}", remarks, _as_text(data))


class _MenuEntry(NamedTuple):
    """What the explorer says about one of its traces."""

    title: str
    ending: str
    is_bad: bool = False
    loop: int | None = None
    """The index of the first event of a lasso's loop."""
    hot: str | None = None
    """The b-thread that stays hot."""
    rule: int | None = None
    """The index of the controller's rule that blocks at its end."""


def _of_violation(violation: Violation) -> _MenuEntry | None:
    if violation.kind == "unreachable":  # No run shows that something never happens.
        return None
    title, _ = VIOLATIONS[violation.kind]
    if violation.source:
        title += f": {violation.source.removeprefix('invariant ')}"
    # The page shows who blocks each request, which is the rest of a deadlock's message.
    is_deadlock = violation.kind == "deadlock"
    return _MenuEntry(
        title,
        ending="This path ends where every request is blocked."
        if is_deadlock
        else violation.message,
        is_bad=True,
        loop=violation.cycle_start,
        hot=violation.source if violation.kind in ("hot-cycle", "hot-termination") else None,
    )


def _of_goal(name: str) -> _MenuEntry:
    return _MenuEntry(f"Example of {name!r}", "The goal is met at the end of this path.")


def _of_rule(index: int, name: str, use: RuleUse) -> _MenuEntry:
    event = use.prevents.event if use.prevents else use.event
    ending = f"It blocks {event} at the end of this path."
    return _MenuEntry(f"Where {name} blocks", ending, rule=index)


def _rule_data(rule: ControllerThread) -> Data:
    is_idle = rule.use is not None and not rule.use.blocks
    return {"thread": rule.thread, "name": rule.name, "sentence": rule.sentence, "is_idle": is_idle}


def _extent(excerpt: Excerpt) -> str:
    """Say how much of the program the page holds."""
    late = " The time for making this page ran out." if excerpt.ran_out_of_time else ""
    if not excerpt.states:
        return f"There is nothing to step through, since no run could be repeated.{late}"
    held = counted(excerpt.size, "state")
    if excerpt.is_whole and not excerpt.size:
        extent = "Every run of the program fails at its start."
    elif excerpt.is_whole:
        extent = f"This page holds every run of the program, in {held}."
    else:
        near = "each trace and the states nearest to it" if any(excerpt.paths) else "the first ones"
        extent = (
            f"This page holds only a part of the program, in {held}: {near}. "
            "An event that leads out of that part is marked “beyond this page”."
        )
    if not excerpt.is_merged:
        extent += (
            " The checker cannot follow this program, so these states come from plain runs, "
            "and one that is reached in two ways appears twice."
        )
    return extent + late


def _graph(excerpt: Excerpt) -> Data:
    """Return the states. They share most bids, entities and requests, so list those by number."""
    tables: dict[str, dict[Any, int]] = {"bids": {}, "context": {}, "requests": {}}
    previous: dict[str, list[int]] = {part: [] for part in tables}
    states = []
    for number, view in enumerate(excerpt.states):
        state: Data = {"outcome": view.outcome, "failure": view.failure}
        for part, table in tables.items():
            numbers = [table.setdefault(value, len(table)) for value in getattr(view, part)]
            state[part] = _changes(previous[part], numbers)
            previous[part] = numbers
        branches = {at: _branches(excerpt, number, at) for at in view.selectable}
        states.append(state | {"branches": {at: one for at, one in branches.items() if one}})
    return {
        "states": states,
        "start": _branches(excerpt, START, 0),
        "is_whole": excerpt.is_whole,
        "entities": [entity._asdict() for entity in tables["context"]],
        "bids": list(map(_with_priority_as_text, tables["bids"])),
        "requests": list(map(_with_priority_as_text, tables["requests"])),
    }


def _changes(old: list[int], new: list[int]) -> list[int] | dict[int, int]:
    """Return the items that differ, by index, or all of them if the lengths differ."""
    if len(old) != len(new):
        return new
    return {index: item for index, item in enumerate(new) if item != old[index]}


def _with_priority_as_text(view: BidView | RequestView) -> Data:
    # JSON has no infinity, and a browser rounds large whole numbers. The plus turns True into 1.
    return view._asdict() | {"priority": f"{+view.priority}"}


def _branches(excerpt: Excerpt, state: int, request: int) -> Data | None:
    if (found := excerpt.branches.get((state, request))) is None:
        return None
    known = [
        {"state": target, "choices": [choice.text for choice in choices]}
        for choices, target in found.known
    ]
    return {"known": known, "are_all": found.are_all}


def _as_text(data: Any) -> Any:
    """Spell out control characters, as the templates do with all else, and cut endless text."""
    if isinstance(data, str):
        shown = data if len(data) <= _LONGEST_TEXT else f"{data[:_LONGEST_TEXT]}…"
        return shown if shown.isprintable() else printable(shown)
    if isinstance(data, dict):
        return {key: _as_text(value) for key, value in data.items()}
    return list(map(_as_text, data)) if isinstance(data, list | tuple) else data
