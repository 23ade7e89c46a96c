"""Any result as text, as a page or for a notebook. Only here is a result's type asked for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bpevo.experiments.batch.summary import Batch
from bpevo.experiments.results import Run
from bpevo.experiments.training import Training
from bpevo.reports import batches, controllers, curves, guards, runs
from bpevo.reports.blocks import Block, Detail, Paragraph, Table, Title
from bpevo.reports.media import figures, html, terminal
from bpevo.reports.play import comparisons, families, players, verdicts
from bpevo.subjects.family import EachGame
from bpevo.subjects.game import Comparison, VerifiedInEachGame, VerifiedPlayer
from bpevo.subjects.plant import ClosedLoop, ControllerComparison, ControllerExplanation
from games.solution import Census
from players.controllers import Controller
from players.player import Player
from verification.explain.explanation import Explanation
from verification.plants.verdict import ControllerVerdict
from verification.play.figures import BothSeats, Verification

if TYPE_CHECKING:  # Only `terminal` may load Rich, which it does without a random draw.
    from rich.console import RenderableType


def show(result: object) -> RenderableType:
    """Return a result as a command prints it."""
    return terminal.drawn(blocks_of(result, Detail.BRIEF))


def as_text(result: object) -> str:
    """Return a result as a command prints it into a pipe."""
    return terminal.plain(show(result))


def fragment(result: object) -> str:
    """Return a result for a notebook, with no script."""
    return html.fragment(blocks_of(result, Detail.FULL))


def document(result: object, first: str | None = None) -> str:
    """Return a result's page. `first` chooses the seats of a comparison."""
    return html.document(blocks_of(result, Detail.INTERACTIVE, first))


def save_plots(result: Run | Batch, folder: Path, formats: Sequence[str]) -> None:
    """Write each plot of a run or a batch in each format, and its data."""
    figures.save(curves.for_a_paper(result), folder, formats)


def blocks_of(result: object, detail: Detail, first: str | None = None) -> Iterable[Block]:
    """Put a result into words, tables and pictures.

    >>> from players import load_player
    >>> [rules] = blocks_of(load_player("textbook"), Detail.BRIEF)
    >>> rules.owner
    'textbook: tic-tac-toe, size 33'
    """
    match result:
        case Player():
            return players.of_player(result, detail)
        case Verification() | BothSeats():
            return verdicts.of_verification(result, None, detail)
        case VerifiedPlayer(player, verdict):
            if player is None or detail is Detail.BRIEF:  # `bpevo verify` prints no rules.
                return verdicts.of_verification(verdict, player, detail)
            return players.of_verified_player(player, verdict, detail)
        case EachGame():
            return families.of_verdicts(result, [None] * len(result), detail)
        case VerifiedInEachGame(loaded, in_each):
            return families.of_verdicts(in_each, loaded, detail)
        case Explanation():
            return players.of_explanation(result)
        case Comparison():
            return comparisons.of_comparison(result, detail, first)
        case Controller():
            return guards.rules(ControllerExplanation(result), detail)
        case ControllerVerdict():
            title = [] if detail is Detail.BRIEF else [Title(result.controller)]
            return [*title, *controllers.of_verdict(result), *controllers.traces(result)]
        case ControllerExplanation():
            return controllers.of_explanation(result, detail)
        case ClosedLoop():
            return controllers.of_closed_loop(result, detail)
        case ControllerComparison():
            return controllers.of_comparison(result, detail)
        case Run():
            return runs.of_run(result, detail)
        case Batch():
            return batches.of_batch(result, detail)
        case Training():
            return runs.of_training(result, detail)
        case Census():
            return _of_census(result)
    return [Paragraph(repr(result))]


def _of_census(census: Census) -> Iterator[Block]:
    counts: dict[str, int | None] = {"positions": census.positions}
    if census.symmetries > 1:
        counts |= {
            "up to symmetry": census.positions_up_to_symmetry,
            "symmetries": census.symmetries,
        }
    counts |= {
        "games": census.games,
        "X wins": census.x_wins,
        "O wins": census.o_wins,
        "draws": census.draws,
    }
    rows = [[label, verdicts.count_of_paths(count)] for label, count in counts.items()]
    value = "draw" if census.value == "draw" else f"{census.value} wins"
    yield Table(f"{census.game}, X opening", (), [*rows, ["value", value]])
