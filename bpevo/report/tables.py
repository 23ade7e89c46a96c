"""The tables that the terminal and the report have in common."""

from __future__ import annotations

from collections.abc import Iterable

from bpevo.experiments.comparison import Comparison
from bpevo.experiments.config import Config
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.report.phrases import short_verdict
from verification import Duel, Verification, each_seat, percent

Rows = tuple[list[str], list[list[str]]]
"""A table's headings and its rows."""

_TARGETS = {
    "optimal": "optimal play",
    "secure": "the game's value, at worst",
    "never-loses": "never to lose",
    "always-wins": "always to win",
}


def seat_table(players: list[Verification]) -> Rows:
    """Return several players' figures in one seat."""
    headings = ["player", "verdict", "optimal play", "wins", "losses", "paths", "size"]
    rows = []
    for seat in players:
        rates = [
            percent(seat.optimal_play_rate),
            _rate(seat, "win_probability"),
            _rate(seat, "loss_probability"),
        ]
        counts = ["-" if count is None else f"{count:,}" for count in (seat.paths, seat.size)]
        rows.append([seat.player, short_verdict(seat), *rates, *counts])
    return headings, rows


def family_table(run: Run) -> Rows:
    """Return a champion's figures in each game that it was evolved for."""
    seats = [*each_seat(run.verification), *run.more_games]
    headings, rows = seat_table(seats)
    return ["game", "opens", *headings[1:-1]], [
        [seat.game, seat.first, *row[1:-1]] for seat, row in zip(seats, rows, strict=True)
    ]


def duel_table(comparison: Comparison) -> Rows:
    """Return the results head to head."""
    rows = [
        [
            duel.opener,
            duel.second,
            *[_rate(duel, f"{end}_probability") for end in ("win", "draw", "loss")],
            f"{duel.paths:,}",
            f"{duel.forfeits:,}",
        ]
        for duel in comparison.head_to_head
    ]
    return ["opener", "against", "wins", "draws", "losses", "paths", "forfeits"], rows


def _rate(result: Verification | Duel, key: str) -> str:
    """Return a probability and, if it was sampled, its interval."""
    if not result.intervals:
        return percent(getattr(result, key))
    low, high = result.intervals[key]
    return f"~{percent(getattr(result, key), 0)} ({percent(low, 0)}-{percent(high, 0)})"


def front_table(run: Run) -> Rows:
    """Return the best player of each size."""
    rows = [
        [
            str(row["size"]),
            f"{row['errors']:.4g}",
            percent(row["optimal_play_rate"]),
            percent(row["win_probability"]),
            row["file"],
        ]
        for row in run.front
    ]
    return with_own_costs(run, ["size", "errors a game", "optimal play", "wins", "file"], rows)


def with_own_costs(run: Run, headings: list[str], rows: list[list[str]]) -> Rows:
    """Return a front's table with a column for the user's cost, and for each objective."""
    plugins = [plugin.partition(" ") for plugin in run.config.plugins]
    objectives = [name for role, _, name in plugins if role == "objective"]
    own = ["cost", *objectives] if "cost" in run.front[0] else objectives
    for cells, row in zip(rows, run.front, strict=True):
        values = [row["cost"]] if "cost" in row else []
        cells[-1:-1] = [f"{value:.6g}" for value in (*values, *row.get("objectives", ()))]
    return [*headings[:-1], *own, headings[-1]], rows


def batch_setting(batch: Batch, configs: list[Config]) -> list[list[str]]:
    """Say what a batch's variants played, what they had to reach, and on which seeds."""
    seeds = ["seeds", _ranges(row["seed"] for row in batch.runs)]
    if batch.plant:
        target = "a safe, nonblocking and maximally permissive controller"
        return [["plant", batch.plant], ["target", target], seeds]
    found = {
        "game": [game.name for config in configs for game in (config.game, *config.more_games)],
        "who opens": [config.first.replace("both", "either side") for config in configs],
        "target": list(map(_target, configs)),
    }
    rows = [[label, "; ".join(dict.fromkeys(values))] for label, values in found.items() if values]
    return [*rows, seeds]


def _target(config: Config) -> str:
    size, wins = config.stop.size, config.stop.win_probability
    parts = [_TARGETS[config.goal]]
    parts += [f"at size {size} or less"] if size else []
    parts += [f"winning {percent(wins)} against a random X"] if wins else []
    return ", ".join(parts)


def _ranges(numbers: Iterable[int]) -> str:
    present = set(numbers)
    starts = sorted(number for number in present if number - 1 not in present)
    ends = sorted(number for number in present if number + 1 not in present)
    spans = zip(starts, ends, strict=True)
    return ", ".join(str(low) if low == high else f"{low} to {high}" for low, high in spans)
