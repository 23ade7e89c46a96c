"""Confidence intervals for sampled rates."""

from __future__ import annotations


def interval(successes: int, trials: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for a rate."""
    from scipy import stats  # Slow to load.

    low, high = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)
