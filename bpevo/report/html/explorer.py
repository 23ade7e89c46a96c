"""The part of a page in which one steps through a program. `explorer.html` draws it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from bpevo.report.html.templating import Page
from bpevo.report.terminal.output import printable
from bpfiles import counted
from verification import Excerpt, Violation

VIOLATIONS = {
    "assertion": ("Failed assertion", "An assert in the program is false."),
    "exception": ("Exception", "The program's code raises an error."),
    "invariant": ("Broken invariant", "Something that must always be true is false."),
    "deadlock": ("Deadlock", "Events are requested, but all of them are blocked."),
    "hang": ("Hang", "Nothing is requested any more, and b-threads wait for ever."),
    "hot-termination": ("Hot termination", "A run stops while a b-thread has to move on."),
    "hot-cycle": ("Hot cycle", "A loop can repeat for ever while a b-thread has to move on."),
    "unreachable": ("Unreachable goal", "No run meets a goal that some run must meet."),
    "no-return": ("Point of no return", "A goal that must stay within reach is out of reach."),
    "needless-block": ("Needless block", "An event is blocked that could safely be allowed."),
}
"""For each kind, a title and its meaning."""

_LONGEST_TEXT = 2000


class Rule(NamedTuple):
    """One of a controller's b-threads. `thread` is its name in the closed loop."""

    thread: str
    name: str
    sentence: str | None
    is_bound: bool = False
    """Whether it runs as live copies."""


def of_excerpt(
    excerpt: Excerpt,
    violations: Sequence[Violation],
    goals: Iterable[str] = (),
    rules: Sequence[Rule] | None = None,
) -> Page:
    """Return the explorer. The excerpt has a path for each violation, and then for each goal."""
    traces, remarks = [], [_extent(excerpt)]
    for trace, path in zip(
        [*map(_of_violation, violations), *map(_of_goal, goals)], excerpt.paths, strict=True
    ):
        if trace and path:
            traces.append(trace | path._asdict())
        elif trace and excerpt.states:
            remarks.append(f"“{trace['title']}” is not loaded: the program did not repeat it.")
    if any(trace["skipped"] for trace in traces):
        remarks.append("A trace that is too long for this page is loaded without its beginning.")
    data = _graph(excerpt) | {"traces": traces, "rules": [rule._asdict() for rule in rules or ()]}
    return {"data": _as_text(data), "remarks": remarks, "has_controller": rules is not None}


def _of_violation(violation: Violation) -> Page | None:
    if violation.kind == "unreachable":  # No run shows that something never happens.
        return None
    is_deadlock = violation.kind == "deadlock"
    return {
        "title": VIOLATIONS[violation.kind][0],
        "noun": "counterexample",
        # The page shows who blocks each request, which is the rest of a deadlock's message.
        "ending": "Every request is blocked." if is_deadlock else violation.message,
        "is_bad": True,
        "loop": violation.cycle_start,
    }


def _of_goal(name: str) -> Page:
    ending = f"The goal {name!r} is met at the end of this path."
    return {"title": f"Example of {name!r}", "noun": "example", "ending": ending, "loop": None}


def _extent(excerpt: Excerpt) -> str:
    """Say how much of the program the page holds."""
    late = " The time for making this page ran out." * excerpt.ran_out_of_time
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


def _graph(excerpt: Excerpt) -> Page:
    """States share most of their bids, entities and requests, so they list those by number."""
    tables: dict[str, dict[Any, int]] = {"bids": {}, "entities": {}, "requests": {}}

    def numbers(table: str, values: Iterable[Hashable]) -> list[int]:
        return [tables[table].setdefault(value, len(tables[table])) for value in values]

    states = [
        {
            "bids": numbers("bids", state.bids),
            "context": numbers("entities", state.context),
            "requests": numbers("requests", state.requests),
            "branches": [_branches(excerpt, number, at) for at in range(len(state.requests))],
            "outcome": state.outcome,
            "failure": state.failure,
        }
        for number, state in enumerate(excerpt.states)
    ]
    # JSON has no infinity, and a browser rounds large whole numbers, so priorities go as text.
    return {
        "states": states,
        "start": _branches(excerpt, Excerpt.START, 0),
        "is_whole": excerpt.is_whole,
        "entities": [entity._asdict() for entity in tables["entities"]],
        "bids": [bid._asdict() | {"priority": f"{+bid.priority}"} for bid in tables["bids"]],
        "requests": [
            one._asdict() | {"priority": f"{+one.priority}"} for one in tables["requests"]
        ],
    }


def _branches(excerpt: Excerpt, state: int, request: int) -> Page | None:
    if (found := excerpt.branches.get((state, request))) is None:
        return None
    known = [
        {"state": target, "choices": [[choice.thread, choice.value] for choice in choices]}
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
