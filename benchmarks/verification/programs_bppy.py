"""Tic-tac-toe with the `classic` strategy, the philosophers, and `models.py`, in BPpy."""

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
from models import BOXES, DIRECTIONS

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


def counter(states: int) -> BProgram:
    up, down = BEvent("up"), BEvent("down")

    @thread
    def count() -> Iterator[Any]:
        value = 0
        while True:
            event = yield sync(request=[up] * (value < states - 1) + [down] * (value > 0))
            value += 1 if event == up else -1

    return BProgram([count()], event_selection_strategy=SimpleEventSelectionStrategy())


def sokoban(width: int, height: int) -> BProgram:
    floor = {(x, y) for x in range(width) for y in range(height)}

    @thread
    def push_boxes() -> Iterator[Any]:
        x, y, boxes = 0, 0, frozenset(BOXES)
        while True:
            free = floor - boxes
            moves = [
                BEvent(name)
                for name, (dx, dy) in DIRECTIONS.items()
                if (x + dx, y + dy) in free
                or ((x + dx, y + dy) in boxes and (x + 2 * dx, y + 2 * dy) in free)
            ]
            dx, dy = DIRECTIONS[(yield sync(request=moves)).name]
            x, y = x + dx, y + dy
            if (x, y) in boxes:
                boxes = boxes - {(x, y)} | {(x + dx, y + dy)}

    return BProgram([push_boxes()], event_selection_strategy=SimpleEventSelectionStrategy())
