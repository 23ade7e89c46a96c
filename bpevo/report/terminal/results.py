"""Players, verdicts, runs and comparisons, laid out for a terminal."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from rich.columns import Columns
from rich.console import Group, RenderableType

from bpevo.experiments.comparison import Comparison
from bpevo.experiments.folder import CHAMPION, REPORT
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.experiments.training import Training
from bpevo.report import diagrams, phrases, terms
from bpevo.report.tables import duel_table, family_table, front_table, seat_table
from bpevo.report.terminal import controllers, explanations
from bpevo.report.terminal.output import (
    Parts,
    board,
    definitions,
    indented,
    labelled,
    plain,
    table,
    text,
)
from bpfiles import counted
from games import SIDES, Census
from players import AnyPlayer, Player, sentence, strongest_first, ties_sentence
from verification import (
    BothSeats,
    Explanation,
    FaultlessPaths,
    Mistake,
    Verification,
    each_seat,
    examine_mistake,
    percent,
)


def show(result: Any) -> RenderableType:
    """Lay out any result."""
    for kind, draw in _DRAWERS.items():
        if isinstance(result, kind):
            return Group(*draw(result))
    return text(repr(result))


def as_text(result: Any) -> str:
    """Return a result as the command line would print it into a pipe."""
    return plain(show(result))


def rules(player: Player) -> Parts:
    """Yield each rule as a sentence with the cells that it applies to, the strongest first."""
    yield text(f"{player.name or 'player'}: {player.game}, size {player.size}", "bold")
    listed = player.rules
    names = [
        player.thread_name(index, number)
        for index, context in enumerate(player.contexts)
        for number in range(len(context.threads))
    ]
    for index in strongest_first(listed):
        said = sentence(*listed[index], player.game)
        yield indented(text(f"{names[index]}: ", "bold") + text(said), 2)
        if where := phrases.where(*listed[index]):
            yield indented(text(where, "dim"), 6)
    if ties := ties_sentence(player.ties):
        yield indented(text(ties), 2)
    yield from definitions([terms.SIZE])


def verdicts(result: Verification | BothSeats, player: AnyPlayer | None = None) -> Parts:
    """Yield each seat's verdict and figures. With the player, counterexamples are drawn."""
    for index, figures in enumerate(each_seat(result)):
        if index:
            yield text()
        yield text(
            phrases.verdict(figures), "bold green" if phrases.is_a_pass(figures) else "bold yellow"
        )
        if rows := phrases.figure_rows(figures):
            yield labelled(rows)
            if not index:
                yield from _defined([term for term in terms.OF_PLAYERS if term != terms.SIZE])
        if figures.counterexample:
            line = phrases.line_of_play(figures.counterexample)
            yield text(f"\nShortest {phrases.counterexample_label(figures)}: {line}", "bold")
            if player is not None:
                yield from _mistake(examine_mistake(player, figures))


def _defined(sentences: Iterable[str]) -> Parts:
    yield text()
    yield from definitions(sentences)


def faultless_tables(counts: dict[str, FaultlessPaths]) -> Parts:
    """Yield the three readings of each seat's faultless paths, beside the baseline's."""
    for first, count in counts.items():
        yield text(f"\nPaths with no loss, stall or missed win, {first} opening", "bold")
        headings = ["player", "paths", "share", "probability", f"against all {count.games:,} games"]
        rows = [
            [
                one.player,
                f"{one.faultless:,} of {one.paths:,}",
                *map(percent, (one.share_of_paths, one.probability, one.against_all_games)),
            ]
            for one in filter(None, (count, count.baseline))
        ]
        yield indented(table(headings, rows), 2)


def _mistake(mistake: Mistake) -> Parts:
    drawn = [text(f" {frame.title}\n") + board(frame) for frame in diagrams.of_mistake(mistake)]
    yield indented(Columns(drawn, padding=(1, 3)), 2)
    yield from (indented(text(line), 2) for line in phrases.mistake_sentences(mistake))


def _run(run: Run) -> Parts:
    yield text(phrases.run_summary(run) + "\n")
    yield from controllers.run(run) if run.config.plant else _champion(run)
    beside = f", beside {REPORT}" if (run.folder / REPORT).exists() else ""
    yield text(f"\nSaved as {run.folder / CHAMPION}{beside}")


def _champion(run: Run) -> Parts:
    if run.front:
        yield table(*front_table(run), left=0)
        yield text()
    yield from rules(run.champion)
    yield text()
    yield from verdicts(run.verification, run.champion)
    if run.more_games:
        yield text()
        yield table(*family_table(run), left=3)


def _batch(batch: Batch) -> Parts:
    yield text(batch.name, "bold")
    for index, part in enumerate(batch.tables()):
        yield text(f"\n{part.caption}", "bold")
        yield table(part.headings, part.rows, part.left)
        if part.note:
            yield text(part.note, "dim")
        if not index:
            yield from _defined(terms.of_a_batch(batch))
    yield from (text(line, "red") for line in phrases.failures(batch))
    yield text(f"\nSaved in {batch.folder}")


def _comparison(comparison: Comparison) -> Parts:
    yield from (text(note + "\n", "yellow") for note in phrases.comparison_notes(comparison))
    for first in SIDES:
        yield text(
            f"{comparison.game}, {first} opens; each player is O, against a random X", "bold"
        )
        yield table(*seat_table(comparison.seat(first)), left=2)
        if first == SIDES[0]:
            yield from _defined([*terms.OF_PLAYERS, terms.FORFEIT])
        yield text()
    yield text("Head to head", "bold")
    yield table(*duel_table(comparison), left=2)
    if comparison.differences:
        yield text("\nWhere they differ", "bold")
    for difference in comparison.shown_differences():
        yield from explanations.difference(difference)


def _census(census: Census) -> Parts:
    yield text(f"{census.game}, X opening", "bold")
    labels = ("positions", "up to symmetry", "symmetries", "games", "X wins", "O wins", "draws")
    rows = [[label, f"{count:,}"] for label, count in zip(labels, census[1:-1], strict=True)]
    rows = [row for row in rows if census.symmetries > 1 or "symmetr" not in row[0]]
    value = "draw" if census.value == "draw" else f"{census.value} wins"
    yield indented(table(["", ""], [*rows, ["value", value]]), 2)


def _training(training: Training) -> Parts:
    yield text(f"Trained on {counted(training.games, 'game')} in {training.seconds:.2f} s.")
    for goal, games in training.games_until.items():
        yield indented(
            text(f"{goal}: {f'first after {games:,} games' if games else 'not reached'}"), 2
        )
    yield text()
    yield from verdicts(training.verification)
    yield text(f"\nSaved as {training.player}")


_DRAWERS: dict[type, Any] = {
    Player: rules,
    Verification: verdicts,
    BothSeats: verdicts,
    Run: _run,
    Explanation: explanations.explanation,
    Census: _census,
    Training: _training,
    Batch: _batch,
    Comparison: _comparison,
    **controllers.DRAWERS,
}
