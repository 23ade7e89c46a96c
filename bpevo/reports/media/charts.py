"""A page's plots, as SVG.

Every run writes a page, and loading matplotlib and drawing with it takes about as long as a quick
run's search. So a page's step charts are drawn here, and `figures` serves only papers. An image
holds no text of a user's: the page itself has the legend.
"""

from __future__ import annotations

import base64
import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from bpevo.reports.blocks import Plot, Stair

_WIDTH, _HEIGHT = 480, 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 82, 456, 14, 289
_MARGIN = 0.05
"""The share of an axis that is left free beyond the values, at each end."""
_MOST_INTERVALS = 6
_MOST_DECADES = 7
_LARGEST = 1e300
"""A user's cost may be the largest float there is, which would leave no room for a margin."""
_LINEAR_HEIGHT = 2 / 3
"""The height of a logarithmic scale's linear part, in decades."""
_COLOURS = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd"),
    *("#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"),
)
_DASHES = {"solid": "none", "dashed": "8 3", "dashdot": "13 3 2 3", "dotted": "2 3"}
"""They tell the curves apart in grey print, and once the colours repeat."""


class Stroke(NamedTuple):
    """How a curve's line is drawn, in SVG's terms."""

    colour: str
    dashes: str


class _Axis(NamedTuple):
    """The values that are labelled, and the function that gives a value's coordinate."""

    ticks: list[float]
    at: Callable[[float], float]


def stroke(number: int) -> Stroke:
    """Return the stroke of a plot's curve. The first forty all differ."""
    return Stroke(_COLOURS[number % len(_COLOURS)], _DASHES[line_style(number)])


def line_style(number: int) -> str:
    """Return the name of a curve's dashes, which matplotlib knows too."""
    # Colours and dashes come round together after twenty, so the dashes then shift by one.
    shift = number // math.lcm(len(_COLOURS), len(_DASHES))
    return list(_DASHES)[(number + shift) % len(_DASHES)]


def data_address(plot: Plot) -> str:
    """Return a plot's image as an address that holds it."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg(plot).encode()).decode()}"


def svg(plot: Plot) -> str:
    """Return a plot's image."""
    steps = [step for curve in plot.curves.values() for step in curve]
    values = [value for step in steps for value in (step.lower, step.upper)]
    x = _linear_axis([step.x for step in steps], _LEFT, _RIGHT, counts=True)
    if plot.logarithmic_above is None:
        y = _linear_axis(values, _BOTTOM, _TOP, plot.counts)
    else:
        y = _logarithmic_axis(max(values), plot.logarithmic_above)
    parts = list(_frame(plot, x, y))
    for number, curve in enumerate(plot.curves.values()):
        parts += _curve(curve, x, y, stroke(number), plot.has_dots or len(curve) == 1)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        f'viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="sans-serif" font-size="15" '
        f'text-anchor="middle">{"".join(parts)}</svg>'
    )


def _linear_axis(values: Sequence[float], start: float, end: float, counts: bool) -> _Axis:
    """Return an axis with ticks at the multiples of 1, 2 or 5 times a power of ten."""
    low, high = _clipped(min(values)), _clipped(max(values))
    margin = _MARGIN * ((high - low) or abs(high) or 1)
    low, high = low - margin, high + margin
    least_step = (high - low) / _MOST_INTERVALS
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least_step)
    if counts:
        step = max(step, 1)
    ticks = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]

    def at(value: float) -> float:
        return start + (end - start) * ((_clipped(value) - low) / (high - low))

    return _Axis(ticks, at)


def _clipped(value: float) -> float:
    return max(-_LARGEST, min(value, _LARGEST))


def _logarithmic_axis(largest: float, threshold: float) -> _Axis:
    """Return an upright axis that is linear from 0 to `threshold`, and logarithmic above."""

    def height(value: float) -> float:
        if value <= threshold:
            return _LINEAR_HEIGHT * value / threshold
        return _LINEAR_HEIGHT + math.log10(value / threshold)

    top = max(1.5 * largest, 10 * threshold)
    low, high = height(-threshold / 8), height(top)
    decades = math.floor(math.log10(top / threshold)) + 1
    ticks = [threshold * 10**n for n in range(0, decades, math.ceil(decades / _MOST_DECADES))]
    return _Axis(
        [0, *ticks], lambda value: _BOTTOM + (_TOP - _BOTTOM) * (height(value) - low) / (high - low)
    )


def _frame(plot: Plot, x: _Axis, y: _Axis) -> Iterator[str]:
    """Yield the grid, the axes and their labels."""
    for tick in x.ticks:
        yield f'<path d="M{x.at(tick):.1f} {_TOP}V{_BOTTOM + 5}" stroke="#ddd"/>'
        yield f'<text x="{x.at(tick):.1f}" y="{_BOTTOM + 21}">{tick:,.0f}</text>'
    for tick in y.ticks:
        yield f'<path d="M{_LEFT - 5} {y.at(tick):.1f}H{_RIGHT}" stroke="#ddd"/>'
        yield f'<text x="{_LEFT - 9}" y="{y.at(tick) + 5:.1f}" text-anchor="end">{tick:g}</text>'
    yield f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="#000"/>'
    yield f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 8}">{escape(plot.x_label)}</text>'
    turned = f"translate(18 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    yield f'<text transform="{turned}">{escape(plot.y_label)}</text>'


def _curve(
    steps: Sequence[Stair], x: _Axis, y: _Axis, pen: Stroke, has_dots: bool
) -> Iterator[str]:
    """Yield a curve's band, its line and its dots."""

    def stairs(values: Sequence[float]) -> list[str]:
        corners = []
        for step, following, value in zip(steps, [*steps[1:], steps[-1]], values, strict=True):
            corners += [f"{x.at(edge):.1f},{y.at(value):.1f}" for edge in (step.x, following.x)]
        return corners

    if any(step.lower != step.upper for step in steps):
        upper, lower = stairs([s.upper for s in steps]), stairs([s.lower for s in steps])
        outline = " ".join([*upper, *reversed(lower)])
        yield f'<polygon points="{outline}" fill="{pen.colour}" opacity="0.2"/>'
    line = " ".join(stairs([step.middle for step in steps]))
    yield (
        f'<polyline points="{line}" fill="none" stroke="{pen.colour}" stroke-width="2" '
        f'stroke-dasharray="{pen.dashes}"/>'
    )
    if has_dots:
        for step in steps:
            centre = f'cx="{x.at(step.x):.1f}" cy="{y.at(step.middle):.1f}"'
            yield f'<circle {centre} r="3.5" fill="{pen.colour}"/>'
