"""Sets of text, and of objects, have another order in each process. This tries some of them."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bp import Program
from verification.checker.audit.plain import Deviation
from verification.checker.audit.processes import OutOfTime, Spawned, Unavailable
from verification.checker.reach import Reach
from verification.checker.refusal import Unrepeatable

HASH_SEEDS, _FEWEST_SEEDS = 24, 6
_SORT = "loop over sorted(...)"

Recheck = Callable[[Program], str | None]
"""Searches a program again, and returns what is wrong with it, if anything is."""
Replay = Callable[[Program], Deviation | None]


def vary_order(
    program: Program,
    reach: Reach,
    replay: Replay,
    recheck: Recheck | None,
    deadline: float,
    progress: Callable[[], object],
) -> str:
    """Return what a verdict assumes about the order, or refuse it.

    A program may do other things in another order, provided that `recheck` finds no fault there.
    """
    pool, depends, seed = ThreadPoolExecutor(2), False, 0
    try:
        run = partial(Spawned(program, reach).run, partial(_try, replay, recheck), deadline)
        for seed, (deviates, fault) in enumerate(pool.map(run, range(1, HASH_SEEDS + 1)), 1):
            progress()
            depends |= deviates
            if fault:
                raise Unrepeatable(
                    f"it depends on the order of a set, and with PYTHONHASHSEED={seed}: "
                    f"{fault}; {_SORT}"
                )
    except OutOfTime:
        if seed < _FEWEST_SEEDS:
            raise
    except Unavailable as cause:
        return f"the order that sets have in this process; no other was tried: {cause}"
    finally:
        pool.shutdown(cancel_futures=True)
    if not depends:
        return f"the order of sets making no difference, as under {seed} other hash seeds"
    return (
        "the order of sets, on which the program depends: it holds with this hash seed and "
        f"{seed} others, and may not with all; {_SORT}"
    )


def _try(replay: Replay, recheck: Recheck | None, program: Program) -> tuple[bool, str | None]:
    deviation = replay(program)
    if deviation is None:
        return False, None
    return True, recheck(program) if recheck and not deviation.kind else deviation.what
