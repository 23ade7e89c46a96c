"""Tic-tac-toe with the `classic` strategy, and the dining philosophers, in BPpy."""

from collections.abc import Iterator, Sequence
from typing import Any

from bppy import (
    BEvent,
    BProgram,
    PriorityBasedEventSelectionStrategy,
    SimpleEventSelectionStrategy,
    sync,
    thread,
)
from classic_strategy import CELLS, FORKS, LINES, PREFERENCES

RESULTS = [BEvent("X wins"), BEvent("O wins"), BEvent("draw")]


def moves(side: str, cells: Sequence[int] = CELLS) -> list[BEvent]:
    return [BEvent(f"{side}{cell}") for cell in cells]


@thread
def take_turns(crosses: list[BEvent], noughts: list[BEvent]) -> Iterator[Any]:
    while True:
        yield sync(waitFor=crosses, block=noughts)
        yield sync(waitFor=noughts, block=crosses)


@thread
def block_after(trigger: list[BEvent], blocked: list[BEvent]) -> Iterator[Any]:
    yield sync(waitFor=trigger)
    yield sync(block=blocked)


@thread
def request_after(
    count: int, seen: list[BEvent], wanted: list[BEvent], priority: int
) -> Iterator[Any]:
    for _ in range(count):
        yield sync(waitFor=seen)
    yield sync(request=wanted, priority=priority)


@thread
def keep_requesting(wanted: list[BEvent], priority: int) -> Iterator[Any]:
    while True:
        yield sync(request=wanted, priority=priority)


def tic_tac_toe() -> BProgram:
    everything = moves("X") + moves("O")
    threads = [take_turns(moves("X"), moves("O")), keep_requesting(moves("X"), 0)]
    threads += [
        block_after(RESULTS, everything + RESULTS),
        request_after(9, everything, RESULTS[2:], 90),
    ]
    for cell in CELLS:
        both = moves("X", [cell]) + moves("O", [cell])
        threads.append(block_after(both, both))
    for line in LINES:
        threads.append(request_after(3, moves("X", line), RESULTS[:1], 100))
        threads.append(request_after(3, moves("O", line), RESULTS[1:2], 100))
        threads.append(request_after(2, moves("O", line), moves("O", line), 50))
        threads.append(request_after(2, moves("X", line), moves("O", line), 40))
    threads += [
        request_after(2, moves("X", pair), moves("O", answer), 30) for pair, answer in FORKS
    ]
    threads += [keep_requesting(moves("O", cells), priority) for cells, priority in PREFERENCES]
    return BProgram(threads, event_selection_strategy=PriorityBasedEventSelectionStrategy())


@thread
def philosopher(actions: list[BEvent]) -> Iterator[Any]:
    while True:
        for action in actions:
            yield sync(request=action)


@thread
def fork(takes: list[BEvent], puts: list[BEvent]) -> Iterator[Any]:
    while True:
        yield sync(waitFor=takes)
        yield sync(waitFor=puts, block=takes)


def philosophers(count: int, listener: Any = None) -> BProgram:
    threads = []
    for seat in range(count):
        forks, users = sorted((seat, (seat + 1) % count)), (seat, (seat - 1) % count)
        verbs = ("take", "put")
        threads.append(philosopher([BEvent(f"{verb} {seat} {n}") for verb in verbs for n in forks]))
        threads.append(
            fork(*[[BEvent(f"{verb} {user} {seat}") for user in users] for verb in verbs])
        )
    return BProgram(
        threads, event_selection_strategy=SimpleEventSelectionStrategy(), listener=listener
    )
