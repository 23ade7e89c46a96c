"""Choosing a new rule's terms one by one, so that it disturbs few decisions that were right."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from games.lowlevel import compiled_in_place
from gp.lines.walk import AT_FAULT, IS_RIGHT, PLACE_SHIFT, PLAYED, RULE_SHIFT

_SAMPLE = 400


@compiled_in_place
def choose_terms(
    notes: NDArray,
    view: int,
    place: int,
    index: int,
    most: int,
    harmless: float,
    noise: NDArray,
    views: NDArray,
    worths: NDArray,
    sums: NDArray,
) -> int:
    """Return the tests on which a rule at `index` should agree with the right move's `view`.

    Each is chosen by its information gain, times its `noise`.
    """
    count = 0
    for row in range(len(notes)):
        note = notes[row, 1]
        worth = 0.0
        if note & AT_FAULT:
            is_here = note >> PLACE_SHIFT == place
            worth = 1.0 if note & IS_RIGHT else -3.0 if is_here else -0.1
        elif not note & PLAYED:
            worth = -harmless if note & IS_RIGHT else -1.0
        views[count], worths[count] = ~(notes[row, 0] ^ view), worth
        count += (worth != 0) & ((note & (1 << PLACE_SHIFT) - 1) >> RULE_SHIFT >= index)
    chosen = 0
    for _ in range(most):
        step, good, bad = count // _SAMPLE + 1, 1e-9, 0.0
        for row in range(0, count, step):
            good, bad = good + max(worths[row], 0.0), bad + max(-worths[row], 0.0)
        if bad < 0.5:
            break
        good += 1 / step
        best, best_gain = -1, 0.0
        for test in range(len(noise)):
            sums[0, test], sums[1, test] = 1 / step, 0.0
        # With the tests innermost, the processor adds to several of their sums at once.
        for row in range(0, count, step):
            agreed, kind, amount = views[row], 1 if worths[row] < 0 else 0, abs(worths[row])
            for test in range(len(noise)):
                sums[kind, test] += amount if agreed >> test & 1 else 0.0
        for test in range(len(noise)):
            kept_good, kept_bad = sums[0, test], sums[1, test]
            share = kept_good / (kept_good + kept_bad) * (good + bad) / good
            gain = kept_good * np.log(share) * noise[test]
            if gain > best_gain and kept_bad < bad:
                best, best_gain = test, gain
        if best < 0:
            break
        chosen, kept = chosen | 1 << best, 0
        for row in range(count):
            views[kept], worths[kept] = views[row], worths[row]
            kept += views[row] >> best & 1
        count = kept
    return chosen
