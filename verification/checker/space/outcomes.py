"""All the ways in which one step can turn out, given the b-threads' choices and children.

`settle` searches one b-thread's choices breadth first, up to its next `sync`. `combine` takes the
product over the b-threads. The choices of one step form a small Markov chain, and `Draws` gives
the chance of each of its ends by state elimination.
"""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from bp import Event, ProgramError, Trace
from bp.parts import FirstChoice
from bp.statements import Choose, Start
from bp.threads import free_name, source_name
from bp.trace import Choice
from verification.checker.refusal import Unrepeatable
from verification.checker.space.contexts import Snapshot
from verification.checker.space.runner import GO, Input
from verification.checker.space.threads import Local, Threads, is_waiting

Rows = dict[Any, dict[Any, float]]
"""For each point, the weights of those that can come next. A point without a row is an end."""

MAX_OUTCOMES = 100_000
_MOST_CHILDREN, _MOST_DESCENDANTS = 10_000, 1000
"""A step that starts more than these is taken to have no end."""
POINTS_AFTER_FAILURE = 1000
"""Once an option has failed, `settle` follows one step's choices to only so many states."""
Picked = tuple[str, int, Any]
"""A b-thread, and the index and value of the option that it chose."""


class Draws:
    """The `choose` points that one b-thread passes in one step, of which the first is `None`.

    Many ways may lead to one point, and back to it, so a single way does not tell its chance.
    """

    def __init__(self) -> None:
        self.options: list[tuple[Hashable, Sequence[float], int, Hashable]] = []
        """A point, the weights there, an option's index, and the point that it leads to."""

    @cached_property
    def chances(self) -> dict[Any, float]:
        """The chance of each end. Only a check that asks for probabilities works it out."""
        rows: Rows = {}
        largest: dict[Hashable, float] = {}
        for source, weights, index, target in self.options:
            if source not in rows:
                rows[source], largest[source] = {}, max(weights)
            # Scaled, since finite weights can have an infinite sum.
            share = weights[index] / largest[source]
            rows[source][target] = rows[source].get(target, 0) + share
        return chances_of_ends(rows, None)


class LastPick(tuple[str, int, Any]):
    """The last choice on a way to an end of `draws`. It stands for all the ways to that end."""

    draws: Draws
    end: Hashable


def first_picks(choices: Sequence[FirstChoice]) -> Iterator[tuple[Picked, ...]]:
    """Return each way to make the choices that come before the b-threads start."""
    if math.prod(len(choice.options) for choice in choices) > MAX_OUTCOMES:
        raise Unrepeatable(f"the program can start in more than {MAX_OUTCOMES:,} contexts")
    ways = []
    for name, options in choices:
        draws, weights = Draws(), [1] * len(options)
        picks = [LastPick((name, index, option)) for index, option in enumerate(options)]
        for index, pick in enumerate(picks):
            draws.options.append((None, weights, index, index))
            pick.draws, pick.end = draws, index
        ways.append(picks)
    return itertools.product(*ways)


def chance_of(choices: Iterable[tuple[str, int, Any]]) -> float:
    """Return the chance of a step's outcome, once its event has been selected."""
    return math.prod(pick.draws.chances[pick.end] for pick in choices if type(pick) is LastPick)


def chances_of_ends(rows: Rows, start: Hashable) -> dict[Any, float]:
    """Return where a walk ends. No row leads to `start`, and from each an end can be reached.

    The points are taken out of `rows` one by one. Nothing is ever subtracted, so even a loop that
    is left once in 1e30 rounds costs no accuracy.
    """
    sources: dict[Any, dict[Any, None]] = {point: {} for point in rows}
    for point, row in rows.items():
        for target in row:
            if target in sources:
                sources[target][point] = None
    for point in [point for point in rows if point != start]:
        row = rows.pop(point)
        row.pop(point, None)
        total = math.fsum(row.values())
        for source in sources.pop(point):
            if source in rows:
                weight = rows[source].pop(point)
                for target, onward in row.items():
                    rows[source][target] = rows[source].get(target, 0) + onward / total * weight
                    if target in sources:
                        sources[target][source] = None
    total = math.fsum(rows[start].values())
    return {end: weight / total for end, weight in rows[start].items()}


class Outcome(NamedTuple):
    """The states that b-threads reach, with the children still to start, or else an error."""

    states: tuple[int, ...] = ()
    choices: tuple[Picked, ...] = ()
    children: tuple[tuple[str, Local], ...] = ()
    """Each is its parent's name, and the parent's state at the `start`."""
    error: ProgramError | None = None


def settle(
    threads: Threads, local: Local, key: Any, given: Input, context: Snapshot
) -> list[Outcome]:
    """Run one b-thread to its next `sync`, along every option of every `choose` on the way."""
    first = threads.step(local, key, given, context)
    if type(first) is Local and is_waiting(first):  # Nearly all steps are of this kind.
        return [Outcome((first.number,))]
    name = local.thread.name
    outcomes: list[Outcome] = []
    pending: deque[tuple[Local, Any, Input, Outcome, tuple[Any, tuple[float, ...], int]]]
    pending = deque([(local, key, given, Outcome(), (None, (1,), 0))])
    seen: set[Any] = set()
    draws = Draws()
    may_loop, has_failed, repeats = False, False, 0
    while pending:
        local, key, given, so_far, option = pending.popleft()
        result = threads.step(local, key, given, context)
        point = (result, so_far.children)
        draws.options.append((*option, point))
        if point in seen:
            may_loop = may_loop or (type(result) is Local and not is_waiting(result))
            repeats += 1
            if repeats > threads.repeats_kept:
                threads.repeats_dropped += 1
                continue
        seen.add(point)
        if len(seen) > MAX_OUTCOMES or len(so_far.children) > _MOST_CHILDREN:
            raise _endless(name)
        if isinstance(result, ProgramError):
            outcomes.append(so_far._replace(error=result))
            if not threads.goes_on:
                return outcomes  # Nothing else matters now, and the choices may go on for ever.
            has_failed = True
        elif result is None or is_waiting(result):
            choices = so_far.choices
            if choices:
                last = LastPick(choices[-1])
                last.draws, last.end = draws, point
                choices = (*choices[:-1], last)
            outcomes.append(Outcome((result.number,) if result else (), choices, so_far.children))
        elif has_failed and len(seen) > POINTS_AFTER_FAILURE:
            threads.left_unfollowed = source_name(name)
        elif type(result.statement) is Choose:
            weights = result.statement.weights
            for index, value in enumerate(result.statement.options):
                picked = so_far._replace(choices=(*so_far.choices, (name, index, value)))
                pending.append((result, index, ("option", index), picked, (point, weights, index)))
        else:
            started = so_far._replace(children=(*so_far.children, (name, result)))
            pending.append((result, GO, GO, started, (point, (1,), 0)))
    if may_loop and not has_failed and _has_trap(threads, {result for result, _ in seen}, context):
        raise _endless(name)
    return outcomes


def _has_trap(threads: Threads, reached: set[Any], context: Snapshot) -> bool:
    """Whether a b-thread can get to a `choose` from which no options lead on to a `sync`."""
    trapped = {local for local in reached if local and type(local.statement) is Choose}
    sources: dict[Any, list[Local]] = {}
    for local in trapped:
        for index in range(len(local.statement.options)):
            target = threads.step(local, index, ("option", index), context)
            sources.setdefault(target, []).append(local)
    # A loop through a `start` needs no test here: it runs into the limit on children.
    free = list(reached - trapped)
    while free:
        escaping = trapped.intersection(sources.get(free.pop(), ()))
        trapped -= escaping
        free += escaping
    return bool(trapped)


def _endless(name: str) -> Unrepeatable:
    return Unrepeatable(f"{source_name(name)} keeps choosing or starting without a sync")


def combine(first: Iterable[Outcome], second: list[Outcome]) -> list[Outcome]:
    """Return every pairing of two independent sets of outcomes."""
    combined = []
    for a in first:
        if a.error is not None:  # What the others would do no longer matters.
            if second:
                combined.append(a)
            continue
        for b in second:
            combined.append(
                Outcome(
                    a.states + b.states, a.choices + b.choices, a.children + b.children, b.error
                )
            )
    if len(combined) > MAX_OUTCOMES:
        raise Unrepeatable(
            f"one step has more than the limit of {MAX_OUTCOMES:,} outcomes of choose()"
        )
    return combined


def start_children(
    threads: Threads, outcomes: list[Outcome], names: set[str], context: Snapshot
) -> list[Outcome]:
    """Start the children in each outcome, and theirs, under the names that a run gives them."""
    finished: list[Outcome] = []
    pending = [(outcome, names) for outcome in reversed(outcomes)]
    while pending:
        outcome, taken = pending.pop()
        if outcome.error or not outcome.children:
            finished.append(outcome)
            continue
        if len(taken) - len(names) > _MOST_DESCENDANTS:
            raise Unrepeatable(f"{source_name(outcome.children[0][0])} keeps starting b-threads")
        taken = set(taken)
        branches = [outcome._replace(children=())]
        for _, parent in sorted(outcome.children, key=lambda child: child[1].thread.sort_key):
            child: Start = parent.statement
            name = free_name(child.name, taken)
            taken.add(name)
            local = threads.unstarted(child.named(name))
            branches = combine(branches, settle(threads, local, GO, GO, context))
        pending += [(branch, taken) for branch in reversed(branches)]
    return finished


def trace_of(steps: Iterable[tuple[Event | None, Iterable[Picked]]], outcome: str) -> Trace:
    """Return the trace of some steps, each an event or `None` for the start, and its choices."""
    events: list[Event] = []
    choices: list[Choice] = []
    for event, picked in steps:
        if event is not None:
            events.append(event)
        choices += [Choice(len(events), *choice) for choice in picked]
    return Trace(events, choices, outcome=outcome)
