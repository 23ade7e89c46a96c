"""Whether the end of a trace is a loop. Equal bids do not show that, since locals may differ."""

from __future__ import annotations

from bp import Event, Program, Trace
from verification.checker.refusal import Refusal
from verification.checker.space import NO_EVENT, State, StateSpace
from verification.traces.values import event_spelling
from verification.traces.ways import ways


def comes_back(program: Program, trace: Trace, start: int) -> bool | None:
    """Return whether a trace ends in its state after `start` events; `None` if it is not known."""
    chosen: list[list[tuple[str, int]]] = [[] for _ in range(len(trace) + 1)]
    for step, thread, option, _ in trace.choices:
        chosen[step].append((thread, option))
    states: list[State] = []
    try:
        with StateSpace(program) as space:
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
                    return None
            if states[start] == states[-1]:
                return True
            return None if space.threads.uncaptured else False
    except Refusal:
        return None


def _is_same(space: StateSpace, event: int, wanted: Event) -> bool:
    return event != NO_EVENT and event_spelling(space.events[event]) == event_spelling(wanted)


def _by_thread(choices: list[tuple[str, int]]) -> list[tuple[str, int]]:
    return sorted(choices, key=lambda choice: choice[0])
