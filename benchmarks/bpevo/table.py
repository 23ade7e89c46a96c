"""Evolved, handwritten and learned players on each game, as the Markdown table in the docs."""

from typing import Any

import bpevo
from bpevo.reports.runs import duration
from verification.play.figures import percent

GAMES = {
    "cells": ("classic", "michie"),
    "misere": (),
    "cumulative": ("michie",),
    "connect-four-4x4": ("cps",),
    "pop-3x3": ("cps",),
}


def row(game: str, player: str, figures: Any, cost: str) -> None:
    rates = (percent(figures.optimal_play_rate), percent(figures.win_probability))
    print(
        "|",
        " | ".join([game, player, *rates, f"{figures.size:,}" if figures.size else "-", cost]),
        "|",
        flush=True,
    )


print("| Game | Player | Optimal play | Wins | Size | Cost to produce |\n|---|---|---|---|---|---|")
for config, handwritten in GAMES.items():
    run = bpevo.evolve(config, seed=1)
    game = run.config.game
    row(
        f"`{game}`",
        f"evolved, `{config}`",
        run.verification,
        f"{run.candidates:,} candidates, {duration(run.seconds)}",
    )
    for name in (*handwritten, "random"):
        row("", f"`{name}`", bpevo.verify(name, game=game), "written")
    for name in ("q-learning", "td-mix"):
        limits = {"stop": "optimal", "games": 1_000_000, "check_every": 50_000}
        learned = bpevo.train(name, game=game, overrides=limits)
        row(
            "",
            f"learned, `{name}`",
            learned.verification,
            f"{learned.games:,} games, {duration(learned.seconds)}",
        )
