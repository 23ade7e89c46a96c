"""Learning curves and fronts, as SVG images that a page can hold."""

from __future__ import annotations

import base64
import contextlib
import io
import os
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bpevo.html.aside import aside
from bpfiles import InputError, collector_paused

if TYPE_CHECKING:
    from matplotlib.figure import Figure

History = Sequence[Mapping[str, float]]

_DRAWING = threading.Lock()
_POINTS = 300
_MARGINS = {"left": 0.17, "right": 0.95, "bottom": 0.15, "top": 0.96}
_STYLE: Any = {
    "font.size": 11,
    "text.parse_math": False,
    "svg.hashsalt": "bpevo",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Words(NamedTuple):
    """What the plots call that which was evolved, and its errors."""

    champion: str
    errors: str
    least: float
    """Below this many errors, their scale is linear."""


OF_PLAYERS = Words("player", "errors a game", 1e-3)
OF_CONTROLLERS = Words("controller", "wrong decisions", 1)


class Plot(NamedTuple):
    """An image as a data address, and what it shows in words."""

    source: str
    caption: str


@contextlib.contextmanager
def _own_settings() -> Iterator[None]:
    """Draw with matplotlib's defaults and our style, and then put the user's settings back."""
    # The settings are global, so two threads at once would put back each other's.
    with _DRAWING, collector_paused():
        matplotlib = _import_matplotlib()
        # rcParamsDefault is free of any matplotlibrc. A backend would outlast rc_context.
        defaults = {
            key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"
        }
        with matplotlib.rc_context(defaults | _STYLE):
            yield


def _import_matplotlib() -> Any:
    # An MPLBACKEND that is not installed, as a notebook can pass on, makes the import fail.
    backend = None if "matplotlib" in sys.modules else os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    except UnicodeDecodeError:
        raise InputError("matplotlib cannot read your matplotlibrc; save it as UTF-8") from None
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with contextlib.suppress(ValueError):
            matplotlib.rcParams["backend"] = backend
    return matplotlib


@aside
@_own_settings()
def learning_curves(
    variants: Mapping[str, Sequence[History]], words: Words = OF_PLAYERS
) -> list[Plot]:
    """Plot the champion's errors and size; over several runs, the median and quartiles."""
    plots = []
    banded = any(len(runs) > 1 for runs in variants.values())
    for key, label in (("errors", words.errors), ("size", "size")):
        figure, axes = _axes("generation", label, has_legend=len(variants) > 1)
        lines = []
        for runs in variants.values():
            last = max(len(run) for run in runs) - 1
            at = np.unique(np.linspace(0, last, _POINTS).round().astype(int))
            # A run that has stopped keeps its last value.
            values = [[run[min(index, len(run) - 1)][key] for index in at] for run in runs]
            lower, median, upper = np.percentile(values, [25, 50, 75], axis=0)
            lines += axes.plot(at, median, marker="o" if not last else "")
            axes.fill_between(at, lower, upper, alpha=0.2, color=lines[-1].get_color(), linewidth=0)
        if len(variants) > 1:
            figure.legend(
                lines,
                [name[:40] for name in variants],
                loc="outside lower center",
                ncols=2 if max(map(len, variants)) <= 20 else 1,
                frameon=False,
            )
        if key == "errors":
            _error_scale(axes, words.least)
        spread = ": median over the seeds, with a band between the quartiles" if banded else ""
        plots.append(
            _image(
                figure, f"The best {words.champion}'s {label} so far, before simplifying{spread}."
            )
        )
    return plots


@aside
@_own_settings()
def front(points: Sequence[Mapping[str, Any]], caption: str, words: Words = OF_PLAYERS) -> Plot:
    """Plot the fewest errors that were reached at each size."""
    kept: list[tuple[float, float]] = []
    for size, errors in sorted((point["size"], point["errors"]) for point in points):
        if not kept or errors < kept[-1][1]:
            kept.append((size, errors))
    figure, axes = _axes("size", words.errors)
    axes.step(*zip(*kept, strict=True), where="post", marker="o", markersize=4, clip_on=False)
    _error_scale(axes, words.least)
    return _image(figure, caption)


@_own_settings()
def load() -> None:
    """Load all that drawing needs."""
    _image(_axes("", "")[0], "")


def _axes(across: str, up: str, has_legend: bool = False) -> tuple[Figure, Any]:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    # Fitting the margins draws everything twice, and only a legend's size is not known.
    figure = Figure(figsize=(4.8, 3.4), layout="constrained" if has_legend else None)
    axes = figure.subplots(gridspec_kw=None if has_legend else _MARGINS)
    axes.set(xlabel=across, ylabel=up)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.grid(alpha=0.25)
    return figure, axes


def _error_scale(axes: Any, least: float) -> None:
    axes.set_yscale("symlog", linthresh=least, linscale=0.6)
    axes.set_ylim(-least / 8, max(axes.dataLim.y1 * 1.5, 10 * least))
    axes.yaxis.set_major_formatter("{x:g}")


def _image(figure: Figure, caption: str) -> Plot:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables have the name in full.
        figure.savefig(
            buffer,
            format="svg",
            backend="svg",
            metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
        )
    return Plot(
        f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}", caption
    )
