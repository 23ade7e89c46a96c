"""Learning curves and fronts, as images for a page or a paper, each with its data."""

from __future__ import annotations

import base64
import contextlib
import io
import os
import sys
import textwrap
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bpevo.report.html.aside import aside
from bpfiles import InputError, collector_paused

if TYPE_CHECKING:
    from matplotlib.figure import Figure

History = Sequence[Mapping[str, float]]

_DRAWING = threading.Lock()
_POINTS = 300
_DASHES = ("-", "--", "-.", ":")
"""They tell the variants apart in grey print, and once the ten colours repeat."""
_PARTS = ("lower", "median", "upper")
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


class Words(NamedTuple):
    """What the plots call that which was evolved, and its errors."""

    champion: str
    errors: str
    least: float
    """Below this many errors, their scale is linear."""
    cost: bool = False
    """Whether a user's fitness function says what is better."""


OF_PLAYERS = Words("player", "errors a game", 1e-3)
OF_CONTROLLERS = Words("controller", "wrong decisions", 1)


class Plot(NamedTuple):
    """An image, what it shows in words, and the figures that are drawn."""

    name: str
    content: bytes
    caption: str
    rows: list[dict[str, Any]]

    @property
    def source(self) -> str:
        """An SVG image as a data address."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self.content).decode()}"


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
    variants: Mapping[str, Sequence[History]],
    words: Words = OF_PLAYERS,
    kind: str = "svg",
    ends: Mapping[str, float] | None = None,
) -> list[Plot]:
    """Plot the champion's errors and size; over several runs, the median and quartiles.

    With `ends` they go by candidates, and a variant that is named there is drawn only so far.
    """
    plots, across = [], "generation" if ends is None else "candidates"
    banded = any(len(runs) > 1 for runs in variants.values())
    labels = {**({"cost": "cost"} if words.cost else {}), "errors": words.errors, "size": "size"}
    for key, label in labels.items():
        figure, axes = _axes(across, label, list(variants) if len(variants) > 1 else [])
        lines, rows = [], []
        for number, (name, runs) in enumerate(variants.items()):
            at, values = _sampled(runs, key, None if ends is None else ends.get(name, np.inf))
            lower, median, upper = spread = np.percentile(values, [25, 50, 75], axis=0)
            style = {
                "marker": "o" if len(at) == 1 else "",
                "linestyle": _DASHES[(number + number // 20) % 4],
            }
            [line] = axes.step(at, median, where="post", **style)
            axes.fill_between(
                at, lower, upper, step="post", alpha=0.2, color=line.get_color(), lw=0
            )
            lines.append(line)
            for place, parts in zip(at.tolist(), spread.T.tolist(), strict=True):
                row = {"variant": name, across: place, **dict(zip(_PARTS, parts, strict=True))}
                rows.append(row if name else {across: place, key: parts[1]})
        if len(variants) > 1:
            _legend(figure, lines, list(variants))
        if key == "errors":
            _error_scale(axes, words.least)
        elif key == "size":
            axes.yaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        band = ": median over the seeds, with a band between the quartiles" if banded else ""
        caption = f"{label.capitalize()} of the leading {words.champion}, before simplifying{band}."
        plots.append(Plot(f"{key}-by-{across}", _image(figure, kind), caption, rows))
    return plots


def _sampled(runs: Sequence[History], key: str, end: float | None) -> tuple[Any, list[Any]]:
    """Return places along the axis, and each run's values there. One that has stopped stays."""
    needed = {key} if end is None else {key, "candidates"}
    if missing := sorted(name for run in runs for name in needed - run[0].keys()):
        raise InputError(f"a run's history.csv is damaged: it has no column {missing[0]}")
    places = [
        range(len(run)) if end is None else [row["candidates"] for row in run] for run in runs
    ]
    first = max(own[0] for own in places)
    last = max(first, min(max(own[-1] for own in places), np.inf if end is None else end))
    at = np.unique(np.linspace(first, last, _POINTS).round().astype(int))
    return at, [
        [run[index - 1][key] for index in np.searchsorted(own, at, "right")]
        for run, own in zip(runs, places, strict=True)
    ]


@_own_settings()
def at_budget(runs: Sequence[Mapping[str, Any]], budget: int, words: Words, kind: str) -> Plot:
    """Plot each run's champion after `budget` candidates, over its variant's quartiles."""
    from matplotlib.figure import Figure

    key, label = ("cost", "cost") if words.cost else ("errors", words.errors)
    names = list(dict.fromkeys(run["variant"] for run in runs))
    samples = [[run[key] for run in runs if run["variant"] == name] for name in names]
    figure = Figure(figsize=(6.4, 0.9 + 0.45 * len(names)), layout="constrained")
    axes = figure.subplots()
    for row, sample in enumerate(samples):
        lower, median, upper = np.percentile(sample, [25, 50, 75])
        axes.barh(row, upper - lower, 0.7, lower, color=f"C{row}", alpha=0.2)
        axes.vlines(median, row - 0.35, row + 0.35, color="black")
        heights = row + np.linspace(-0.3, 0.3, len(sample) + 2)[1:-1]
        axes.plot(sample, heights, "o", color=f"C{row}", markersize=4)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(names)), map(_wrapped, names))
    axes.set(xlabel=f"{label} after {budget:,} candidates", ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.25)
    rows = [
        {"variant": run["variant"], "seed": run["seed"], "budget": budget}
        | {key: run[key], "size": run["size"]}
        for run in runs
    ]
    return Plot(f"{key}-at-budget", _image(figure, kind), "Each run, with the quartiles.", rows)


@aside
@_own_settings()
def front(
    points: Sequence[Mapping[str, Any]], caption: str, words: Words = OF_PLAYERS, kind: str = "svg"
) -> Plot:
    """Plot the fewest errors that were reached at each size."""
    kept: list[tuple[float, float]] = []
    for size, errors in sorted((point["size"], point["errors"]) for point in points):
        if not kept or errors < kept[-1][1]:
            kept.append((size, errors))
    figure, axes = _axes("size", words.errors)
    axes.step(*zip(*kept, strict=True), where="post", marker="o", markersize=4, clip_on=False)
    _error_scale(axes, words.least)
    rows = [{"size": size, "errors": errors} for size, errors in kept]
    return Plot("front", _image(figure, kind), caption, rows)


@_own_settings()
def load() -> None:
    """Load all that drawing needs."""
    _image(_axes("", "")[0], "svg")


def _axes(across: str, up: str, legend: Sequence[str] = ()) -> tuple[Figure, Any]:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    # Fitting the margins draws everything twice, and only a legend's size is not known.
    lines = sum(_wrapped(name).count("\n") + 1 for name in legend) / _columns(legend)
    figure = Figure(figsize=(4.8, 3.4 + 0.22 * lines), layout="constrained" if legend else None)
    axes = figure.subplots(gridspec_kw=None if legend else _MARGINS)
    axes.set(xlabel=across, ylabel=up)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.25)
    return figure, axes


def _legend(figure: Figure, lines: list[Any], names: list[str]) -> None:
    legend = figure.legend(
        lines, ["-"] * len(lines), loc="outside lower center", ncols=_columns(names), frameon=False
    )
    # Given as a label, a name that begins with an underscore would be left out.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(_wrapped(name))


def _columns(names: Sequence[str]) -> int:
    return 2 if max(map(len, names), default=0) <= 20 else 1


def _wrapped(name: str) -> str:
    """The names of a sweep differ at their ends, so they are not cut short."""
    return textwrap.fill("".join(c if c.isprintable() else " " for c in name), 40)


def _error_scale(axes: Any, least: float) -> None:
    axes.set_yscale("symlog", linthresh=least, linscale=0.6)
    axes.set_ylim(-least / 8, max(axes.dataLim.y1 * 1.5, 10 * least))
    axes.yaxis.set_major_formatter("{x:g}")


def _image(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables have the name in full.
        backend = "agg" if kind == "png" else kind
        # Wide letters can make a legend wider than the plot, and then the image grows.
        box = "tight" if figure.legends else None
        figure.savefig(
            buffer, format=kind, backend=backend, metadata=_NO_DATES[kind], bbox_inches=box
        )
    return buffer.getvalue()
