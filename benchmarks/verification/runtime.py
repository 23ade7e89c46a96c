"""Events a second beside BPpy's, and the cost of a step among idle live copies."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import programs_bp
import programs_bppy

from bp import Behaviour, Entity, Event, Program, sync


class Counter:
    """A BPpy listener that counts events, and interrupts the run at a limit."""

    def __init__(self, limit: int) -> None:
        self.events, self.limit = 0, limit

    def starting(self, b_program: Any) -> None: ...
    def ended(self, b_program: Any) -> None: ...

    def event_selected(self, b_program: Any, event: Any) -> bool:
        self.events += 1
        return self.events >= self.limit


def run_bppy(build: Callable[[], Any]) -> int:
    program = build()
    program.listener = Counter(500)
    program.run()
    return program.listener.events


def run_bp(program: Program) -> int:
    return len(program.run(max_steps=500))


def rates(*runs: Callable[[], int]) -> list[float]:
    """Events a second over ten rounds of half a second each, taken in turn."""
    events, seconds = [0] * len(runs), [0.0] * len(runs)
    for _ in range(10):
        for index, run in enumerate(runs):
            began = time.perf_counter()
            while time.perf_counter() - began < 0.5:
                events[index] += run()
            seconds[index] += time.perf_counter() - began
    return [count / taken for count, taken in zip(events, seconds, strict=True)]


def wait_for_own(room: Entity) -> Behaviour:
    while True:
        yield sync(wait_for=Event("visit", room.id), block=Event("demolish", room.id))


def keep_visiting() -> Behaviour:
    while True:
        yield sync(request=Event("visit", 0))


def stepper(rooms: int) -> Callable[[], int]:
    program = Program()
    for number in range(rooms):
        program.entity(number, "room", visits=0)
    program.query("standing", lambda room: room.visits >= 0, kind="room")
    program.bind("standing", wait_for_own)
    program.effect("visit", lambda context, _: context.update(0, visits=context[0].visits + 1))
    program.add(keep_visiting)
    run = program.start()
    return lambda: sum(run.step() is not None for _ in range(100))


for name, arguments in [("tic_tac_toe", ()), ("philosophers", (5,)), ("philosophers", (20,))]:
    ours, theirs = rates(
        partial(run_bp, getattr(programs_bp, name)(*arguments)),
        partial(run_bppy, partial(getattr(programs_bppy, name), *arguments)),
    )
    print(
        f"{name}{arguments or ''}: {ours:,.0f} events/s; "
        f"BPpy {theirs:,.0f}; ratio {ours / theirs:.1f}"
    )

few, many = rates(stepper(1_000), stepper(10_000))
print(
    f"a step among 1,000 idle copies: {1e6 / few:.1f} microseconds; among 10,000: {1e6 / many:.1f}"
)
