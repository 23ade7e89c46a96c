"""When a run stops, and when a stopped one may go on."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from bpevo.experiments.config import TARGETS, Config
from bpfiles import InputError
from gp import Evolution

_FREE = ("checkpoint_seconds", "max_states")
"""Keys on which a run's course does not depend."""


LEAST_SECONDS = 5.0
"""However short a run's time, each stage around its search may take so long."""


def allowance(seconds: float | None) -> float | None:
    """Return the time for each stage around a search of so many seconds, such as confirming."""
    return None if seconds is None else max(seconds, LEAST_SECONDS)


def meets_target(config: Config, proven: bool, size: int, win_probability: float) -> bool:
    """Return whether a player is proven, and as small and as winning as the config asks."""
    stop = config.stop
    return (
        proven
        and size <= (stop.size or math.inf)
        and win_probability >= (stop.win_probability or 0) - 1e-12
    )


def reason_to_stop(
    config: Config, evolution: Evolution, seconds: float, improved: int
) -> str | None:
    """Return `target`, `obstacle`, `callback` or the key of a limit, or `None` to go on.

    `improved` is the generation that brought the champion.
    """
    if evolution.generation < 0:
        return None
    genome, best = evolution.champion.genome, evolution.champion.score
    if config.stop.target != "none" and evolution.generation - improved >= config.stop.patience:
        # Where no rules can be maximal, those that match the table are as good as any can be.
        is_barred = bool(config.plant and best.optimal and evolution.problem.obstacle())
        is_met = is_barred or evolution.problem.achieves(genome, best)
        if meets_target(config, is_met, best.size, best.win_probability):
            return "obstacle" if is_barred else "target"
    if evolution.halted:
        return "callback"
    used = {
        "generations": evolution.generation,
        "candidates": evolution.candidates,
        "seconds": seconds,
    }
    return next((key for key, value in used.items() if value >= _limits(config)[key]), None)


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
