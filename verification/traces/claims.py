"""Judging again the violations that no single run can show: loops, goals and circular waits."""

from __future__ import annotations

from collections import deque

from bp import Event, Program, ProgramError, Trace
from bpfiles import Budget, LimitReached
from verification.checker.graph import Exploration
from verification.checker.properties.endings import Inspections, hang
from verification.checker.properties.goals import Goal
from verification.checker.properties.hangs import CircularWaits
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal
from verification.checker.results import Violation
from verification.checker.search import Search
from verification.checker.space.state_space import NO_EVENT, State, StateSpace, Step
from verification.traces.files import event_spelling
from verification.traces.graph import ways


def judge_again(program: Program, claim: Violation, budget: Budget) -> Violation | None:
    """Return the violation if the program's states still bear it out, or raise `LimitReached`.

    Its trace is one that has just been repeated. Of a hot cycle, only the loop is judged.
    """
    try:
        with StateSpace(program) as space:
            found = _judged(space, claim, budget)
            space.monitor.require_no_doubts()
            return found
    except Refusal as refusal:
        reason = f"the program {CANNOT_BE_CHECKED}: {refusal}"
    except ProgramError as error:
        reason = f"another step fails: {error.summary}"
    except LimitReached as limit:
        reason = str(limit)
    raise LimitReached(f"the trace fits, but its {claim.kind} cannot be judged again: {reason}")


def _judged(space: StateSpace, claim: Violation, budget: Budget) -> Violation | None:
    if claim.kind == "unreachable":
        goal = next(goal for goal in space.recipe.goals if goal.name == claim.source)
        return None if _can_meet(space, space.start(), Goal(space, goal), budget) else claim
    states = _states_along(space, claim.trace)
    if claim.kind == "no-return":
        goal = next(goal for goal in space.recipe.possibilities if goal.name == claim.source)
        arrival: Step = (NO_EVENT, states[-1], ())
        return None if _can_meet(space, [arrival], Goal(space, goal), budget) else claim
    if claim.kind == "hang":
        return _circular_wait(space, states[-1], claim.trace, budget)
    # Equal bids do not show a loop, since locals may differ.
    if states[claim.cycle_start or 0] == states[-1]:
        return claim
    for name in space.threads.uncaptured:
        raise Refusal(f"the states of {name} cannot be compared")
    return None


def _can_meet(space: StateSpace, first: list[Step], goal: Goal, budget: Budget) -> bool:
    """Return whether one of these steps, or any after them, meets the goal."""
    pending = deque(first)
    seen: set[State] = set()
    failure = None
    while pending:
        event, target, _ = pending.popleft()
        if isinstance(target, ProgramError):
            failure = failure or target
        elif event != NO_EVENT and goal.is_met_by(event):
            return True
        elif target not in seen:
            budget.spend(len(seen) + 1)
            if goal.is_met_in(target):
                return True
            seen.add(target)
            pending += space.successors(target)
    if failure:  # That step may have been the one to meet the goal.
        raise failure
    return False


def _circular_wait(
    space: StateSpace, stop: State, trace: Trace, budget: Budget
) -> Violation | None:
    # Only the whole program shows who could request what these b-threads wait for.
    search = Search(Exploration(space), budget, Inspections(all_violations=True, only_finite=True))
    search.run()
    if search.cut_short:
        raise LimitReached(search.cut_short)
    knot, bids = CircularWaits(space, search.heed_limits).knot(stop), space.bids(stop)
    return hang({name: bids[name] for name in knot}, trace, is_circular=True) if knot else None


def _states_along(space: StateSpace, trace: Trace) -> list[State]:
    """Return the state at the start of a trace, and the one after each of its events."""
    chosen: list[list[tuple[str, int]]] = [[] for _ in range(len(trace) + 1)]
    for step, thread, option, _ in trace.choices:
        chosen[step].append((thread, option))
    states: list[State] = []
    for wanted, options in zip((None, *trace), chosen, strict=True):
        for event, target, picked in ways(space, states[-1] if states else None)[0]:
            if (
                isinstance(target, tuple)
                and _by_thread([pick[:2] for pick in picked]) == _by_thread(options)
                and (wanted is None or _is_same(space, event, wanted))
            ):
                states.append(target)
                break
        else:
            raise LimitReached(f"a check does not take its step {len(states)}")
    return states


def _is_same(space: StateSpace, event: int, wanted: Event) -> bool:
    return event != NO_EVENT and event_spelling(space.events[event]) == event_spelling(wanted)


def _by_thread(choices: list[tuple[str, int]]) -> list[tuple[str, int]]:
    return sorted(choices, key=lambda choice: choice[0])
