"""Plots as figures for a paper, drawn by matplotlib, each saved with its data.

Matplotlib is loaded only when a figure is drawn, and a user's own settings are neither taken nor
changed.
"""

from __future__ import annotations

import contextlib
import io
import os
import sys
import textwrap
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from bpevo.reports.blocks import Plot, StripPlot
from bpevo.reports.media.charts import line_style
from bpfiles.budget import collector_paused
from bpfiles.errors import InputError, quoted
from bpfiles.writing import require_writable, to_csv, write_output, writing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

FORMATS = ("pdf", "svg", "png")

_DRAWING = threading.Lock()
_LONGEST_NAME_IN_TWO_COLUMNS = 20
_LEGEND_WIDTH = 40
_NO_DATES: dict[str, Any] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": dict.fromkeys(("CreationDate", "Creator", "Producer")),
    "png": {"Software": None},
}
_MARGINS = {"left": 0.17, "right": 0.95, "bottom": 0.15, "top": 0.96}
_STYLE: Any = {
    "font.size": 11,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # TrueType. Publishers refuse the default, Type 3.
    "savefig.dpi": 300,
    "svg.hashsalt": "bpevo",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def formats_in(given: str | Iterable[str]) -> list[str]:
    """Read `pdf`, `PDF,.svg` or a list."""
    text = given if isinstance(given, str) else ",".join(given)
    formats = [part.strip().lower().removeprefix(".") for part in text.split(",")]
    for kind in formats:
        if kind not in FORMATS:
            raise InputError(f"a plot's format is pdf, svg or png, not {quoted(kind)}")
    return list(dict.fromkeys(formats))


def save(plots: Iterable[Plot | StripPlot], folder: Path, formats: Sequence[str]) -> None:
    """Write each plot in each format, and its data. A user's file of the same name is kept."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for plot in plots:
        files = {kind: image(plot, kind) for kind in formats}
        files["csv"] = to_csv([dict(row) for row in plot.rows]).encode()
        for suffix, content in files.items():
            path = folder / f"{plot.name}.{suffix}"
            require_writable(path)
            write_output(path, content)


def image(plot: Plot | StripPlot, kind: str) -> bytes:
    """Return a plot in one of `FORMATS`. The same plot gives the same bytes."""
    buffer = io.BytesIO()
    with _own_settings(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables have the name in full.
        figure = _step_chart(plot) if isinstance(plot, Plot) else _strip_plot(plot)
        backend = "agg" if kind == "png" else kind
        # Wide letters can make a legend wider than the plot, and then the image grows.
        box = "tight" if figure.legends else None
        figure.savefig(
            buffer, format=kind, backend=backend, metadata=_NO_DATES[kind], bbox_inches=box
        )
    return buffer.getvalue()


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


def _import_matplotlib() -> ModuleType:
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


def _step_chart(plot: Plot) -> Figure:
    from matplotlib.ticker import MaxNLocator

    legend = list(plot.curves) if len(plot.curves) > 1 else []
    figure, axes = _figure_for(legend)
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.25)
    lines = []
    for number, steps in enumerate(plot.curves.values()):
        at, lower, middle, upper = zip(*steps, strict=True)
        marker = "o" if plot.has_dots or len(steps) == 1 else ""
        dashes = line_style(number)
        [line] = axes.step(at, middle, where="post", marker=marker, markersize=4, linestyle=dashes)
        axes.fill_between(at, lower, upper, step="post", alpha=0.2, color=line.get_color(), lw=0)
        lines.append(line)
    if legend:
        _add_legend(figure, lines, legend)
    if plot.logarithmic_above is not None:
        threshold = plot.logarithmic_above
        axes.set_yscale("symlog", linthresh=threshold, linscale=0.6)
        axes.set_ylim(-threshold / 8, max(axes.dataLim.y1 * 1.5, 10 * threshold))
        axes.yaxis.set_major_formatter("{x:g}")
    elif plot.counts:
        axes.locator_params("y", integer=True, min_n_ticks=1)
    return figure


def _strip_plot(plot: StripPlot) -> Figure:
    from matplotlib.figure import Figure

    rows = len(plot.samples)
    figure = Figure(figsize=(6.4, 0.9 + 0.45 * rows), layout="constrained")
    axes = figure.subplots()
    for row, sample in enumerate(plot.samples.values()):
        lower, median, upper = np.percentile(sample, [25, 50, 75])
        axes.barh(row, upper - lower, 0.7, lower, color=f"C{row}", alpha=0.2)
        axes.vlines(median, row - 0.35, row + 0.35, color="black")
        heights = row + np.linspace(-0.3, 0.3, len(sample) + 2)[1:-1]
        axes.plot(sample, heights, "o", color=f"C{row}", markersize=4)
    axes.use_sticky_edges = False
    axes.set_yticks(range(rows), map(_wrapped, plot.samples))
    axes.set(xlabel=plot.label, ylim=(rows - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.25)
    return figure


def _figure_for(legend: Sequence[str]) -> tuple[Figure, Axes]:
    """Return an empty figure, with room for a legend of these names."""
    from matplotlib.figure import Figure

    # Fitting the margins draws everything twice, and only a legend's size is not known.
    lines = sum(_wrapped(name).count("\n") + 1 for name in legend) / _columns(legend)
    figure = Figure(figsize=(4.8, 3.4 + 0.22 * lines), layout="constrained" if legend else None)
    return figure, figure.subplots(gridspec_kw=None if legend else _MARGINS)


def _add_legend(figure: Figure, lines: list[Line2D], names: list[str]) -> None:
    legend = figure.legend(
        lines, ["-"] * len(lines), loc="outside lower center", ncols=_columns(names), frameon=False
    )
    # Given as a label, a name that begins with an underscore would be left out.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(_wrapped(name))


def _columns(names: Sequence[str]) -> int:
    return 2 if max(map(len, names), default=0) <= _LONGEST_NAME_IN_TWO_COLUMNS else 1


def _wrapped(name: str) -> str:
    """Fold a name. Those of a sweep differ at their ends, so none is cut short."""
    return textwrap.fill("".join(c if c.isprintable() else " " for c in name), _LEGEND_WIDTH)
