"""Judging a replayed violation again by a search, where no single run can show it.

Such are a goal that is never met or is lost, a circular wait, and the closing of a loop.
"""

from __future__ import annotations

from bp import Event, Program, ProgramError, Trace
from bp.trace import choices_by_step
from bpfiles.budget import Budget, LimitReached
from verification.checker.edges import START
from verification.checker.graph import Exploration
from verification.checker.properties.hangs import CircularWaits
from verification.checker.refusal import CANNOT_BE_CHECKED, Refusal
from verification.checker.search import Search
from verification.checker.space.state_space import Goal, StateSpace
from verification.checker.space.stepping import NO_EVENT, State
from verification.checker.violations import (
    Inspections,
    Violation,
    hang,
)
from verification.traces.files import (
    detailed_form,
)
from verification.traces.graph import STATES_AT_ONCE, ways


def judge_again(program: Program, claim: Violation, budget: Budget) -> Violation | None:
    """Return the violation if the program's states still bear it out, or raise `LimitReached`.

    Its trace is one that has just been repeated. Of a cycle, only its closing is judged.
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
        return None if _can_meet(space, None, Goal(space, goal), budget) else claim
    states = _states_along(space, claim.trace)
    if claim.kind == "no-return":
        goal = next(goal for goal in space.recipe.possibilities if goal.name == claim.source)
        return None if _can_meet(space, states[-1], Goal(space, goal), budget) else claim
    if claim.kind == "hang":
        return _circular_wait(space, states[-1], claim.trace, budget)
    # Equal bids do not show a loop, since locals may differ.
    if states[claim.cycle_start or 0] == states[-1]:
        return claim
    if space.threads.uncaptured:
        name = next(iter(space.threads.uncaptured))
        raise Refusal(f"the states of {name} cannot be compared")
    return None


def _can_meet(space: StateSpace, origin: State | None, goal: Goal, budget: Budget) -> bool:
    """Return whether the goal can be met in or after a state, or from the start."""
    seen = Exploration(space)
    if origin is None:
        seen.expand([START])
    else:
        seen.add(origin, START)
    done = 0
    while numbers := range(done, min(done + STATES_AT_ONCE, len(seen.states))):
        for number in numbers:
            budget.spend(number + 1)
            if not goal.is_event and goal.is_met_in(seen.states[number]):
                return True
        _, events, targets = seen.expand(numbers)
        taken = [event for event, target in zip(events, targets, strict=True) if target >= 0]
        if any(map(goal.is_met_by, taken)):
            return True
        done = numbers.stop
    if seen.errors:  # That step may have been the one to meet the goal.
        raise seen.errors[0]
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
    seen, path, chosen = Exploration(space), [START], choices_by_step(trace.choices)
    for step, wanted in enumerate([None, *trace]):
        options = _by_thread([choice[1:3] for choice in chosen[step]])
        for event, target, picked in ways(seen, path[-1])[0]:
            if (
                isinstance(target, int)
                and _by_thread([pick[:2] for pick in picked]) == options
                and (wanted is None or _is_same(space, event, wanted))
            ):
                path.append(target)
                break
        else:
            raise LimitReached(f"a check does not take its step {step}")
    return [seen.states[number] for number in path[1:]]


def _is_same(space: StateSpace, event: int, wanted: Event) -> bool:
    return event != NO_EVENT and detailed_form(space.events[event]) == detailed_form(wanted)


def _by_thread(choices: list[tuple[str, int]]) -> list[tuple[str, int]]:
    return sorted(choices, key=lambda choice: choice[0])
