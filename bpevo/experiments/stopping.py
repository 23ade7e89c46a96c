"""When a run stops, at its target, at a limit or on a signal, and when it may go on again."""

from __future__ import annotations

import _thread
import contextlib
import math
import signal
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bpevo.experiments.folder import CHECKPOINT
from bpevo.subjects.subject import CHAMPION
from bpevo.subjects.task import TARGETS, Config
from bpfiles.errors import InputError
from gp.evolution import Evolution

_FREE = ("checkpoint_seconds", "max_states")
"""Keys on which a run's course does not depend."""
LEAST_SECONDS = 5.0
"""However short a run's time, each stage around its search may take so long."""
_REMINDER_SECONDS = 0.1
_PATIENCE_FOR_WINS = 1000
"""While a champion lacks wins that are rewarded, so many generations without a gain end a run."""


def allowance(seconds: float | None) -> float | None:
    """Return the time for each stage around a search of so many seconds, such as confirming."""
    return None if seconds is None else max(seconds, LEAST_SECONDS)


def reason_to_stop(
    config: Config,
    evolution: Evolution,
    seconds: float,
    improved: int,
    is_proven: Callable[[Any], bool],
) -> str | None:
    """Return `target`, `obstacle`, `callback` or the key of a limit, or `None` to go on.

    `improved` is the generation that brought the champion. `is_proven` gives the verdict on a
    genome whose score cannot tell whether it reaches the goal.
    """
    if evolution.generation < 0:
        return None
    stop, genome, best = config.stop, evolution.champion.genome, evolution.champion.score
    patience = max(stop.patience, _PATIENCE_FOR_WINS) if best.wins_missed else stop.patience
    is_patient = evolution.generation - improved < patience
    is_enough = stop.accepts_size(best.size) and stop.accepts_wins(best.win_probability)
    if stop.target != "none" and is_enough and not is_patient:
        # Where no program can be proven, one without faults is as good as any can be.
        if best.optimal and config.task().obstacle(evolution.problem):
            return "obstacle"
        achieves = evolution.problem.achieves(genome, best)
        if achieves or (achieves is None and is_proven(genome)):
            return "target"
    if evolution.halted:
        return "callback"
    used = {
        "generations": evolution.generation,
        "candidates": evolution.candidates,
        "seconds": seconds,
    }
    limits = _limits(config)
    return next((key for key, value in used.items() if value >= limits[key]), None)


def limits_were_raised(before: Config, now: Config, folder: Path) -> bool:
    """Return whether `now` goes further than `before`; refuse any other difference."""
    old, new = _flattened(before.data()), _flattened(now.data())
    lowered = [key for key, limit in _limits(before).items() if _limits(now)[key] < limit]
    changed = [key for key in old if old[key] != new.get(key) and key not in _FREE]
    for key in changed:
        if not key.startswith(("stop.", "generations")) or key.removeprefix("stop.") in lowered:
            raise InputError(
                f"{folder}: was run with {key} = {old[key]}, not {new.get(key)}; "
                "a run can be resumed only with the same config, or with raised stopping limits"
            )
    return bool(changed)


def _limits(config: Config) -> dict[str, float]:
    """Return each stopping key as a number that grows as the run goes further."""
    stop = config.stop
    return {
        "generations": config.generations,
        "candidates": stop.candidates or math.inf,
        "seconds": math.inf if stop.seconds is None else stop.seconds,
        "target": TARGETS.index(stop.target),
        "size": -(stop.size or math.inf),
        "patience": stop.patience,
        "win_probability": stop.win_probability or 0,
    }


def _flattened(data: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in data.items():
        nested = isinstance(value, dict) and key != "game"
        flat.update(_flattened(value, f"{prefix}{key}.") if nested else {prefix + key: value})
    return flat


class Interrupted(KeyboardInterrupt):
    """A signal stopped a run. Its folder can be resumed, and `kept` says what it holds."""

    def __init__(self, number: int, folder: Path, kept: str | None = None) -> None:
        super().__init__(number, folder)
        self.number = number
        self.folder = folder
        self.kept = kept or what_is_kept(folder)


def what_is_kept(folder: Path) -> str:
    """Say what a stopped run has saved, and how to go on."""
    if (folder / CHECKPOINT).exists():
        return f"{folder} holds the best up to its last checkpoint; add --resume to continue."
    if (folder / CHAMPION).exists():
        return f"{folder / CHAMPION} holds the best so far, which has no verdict."
    return f"No generation was saved in {folder} yet."


@contextlib.contextmanager
def signals_noted(folder: Path, at_once: bool = False) -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM for the caller to act on. A second one interrupts at once."""
    received: list[int] = []

    raised: list[weakref.finalize[Any, Any]] = []
    reminders: list[threading.Timer] = []

    def note(number: int, frame: object) -> None:
        is_urgent = at_once or bool(received)
        received.append(number)
        if is_urgent:
            raise interruption(number)

    def interruption(number: int) -> Interrupted:
        # Python drops an exception that is raised in a finalizer. The signal then comes again.
        error = Interrupted(number, folder)
        raised.append(weakref.finalize(error, remind, number))
        return error

    def remind(number: int) -> None:
        reminder = threading.Timer(_REMINDER_SECONDS, _thread.interrupt_main, [number])
        reminders.append(reminder)
        reminder.start()

    # Only the main thread can handle signals.
    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, note) for number in heeded}
    try:
        yield received
        if at_once and received:
            raise Interrupted(received[0], folder)
    finally:
        for finalizer in raised:
            finalizer.detach()
        for reminder in reminders:
            reminder.cancel()
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
