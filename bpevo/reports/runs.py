"""A run and a training in words: how the search ended, its champion, and its learning curves."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator

from bpevo.experiments.conclusion import RUNTIME_STATES
from bpevo.experiments.folder import REPORT
from bpevo.experiments.results import Run
from bpevo.experiments.training import Training
from bpevo.reports import controllers, curves, guards
from bpevo.reports.blocks import (
    Block,
    Detail,
    Note,
    Paragraph,
    Plots,
    Table,
    Title,
    Verbatim,
    Verdict,
    big_count,
    count_cell,
)
from bpevo.reports.play import families, players, verdicts
from bpevo.subjects.family import by_game
from bpevo.subjects.plant import ControllerExplanation
from bpevo.subjects.plant_task import PlantConfig
from bpevo.subjects.subject import CHAMPION
from bpevo.subjects.task import Config
from bpfiles.errors import counted
from bpfiles.models.reading import is_model_reference, read_model
from verification.plants.plant import Plant
from verification.play.engines import fits_the_kernel
from verification.play.figures import percent

_STOPS = {
    "target": "reached its target",
    "obstacle": "stopped at the most that its facts allow",
    "callback": "was stopped by its callback",
    "seconds": "stopped at its time limit",
}
_TARGETS = {
    "optimal": "optimal play",
    "secure": "the game's value, at worst",
    "never-loses": "never to lose",
    "always-wins": "always to win",
}
_SIZES_NOTE = (
    "The greedy cover is a quick, plain set of rules for the same task. "
    "The table has an entry wherever a state offers a controllable event."
)
_DECISION = "A decision is to allow or block an event, and is wrong if the best controller differs."
_OPERATORS_NOTE = (
    "An operator makes a child from a parent. A better child costs less than its parent."
)


def of_run(run: Run, detail: Detail) -> Iterator[Block]:
    """Yield a run's champion, with how it was found."""
    if isinstance(run.config, PlantConfig):
        yield _outcome(run, confirmer="checker")
        yield from _controller(run, run.config.plant, detail)
    else:
        yield _outcome(run, confirmer="verifier")
        yield from _player(run, detail)
    if detail is Detail.BRIEF:
        beside = f", beside {REPORT}" if (run.folder / REPORT).exists() else ""
        yield Paragraph(f"Saved as {run.folder / CHAMPION}{beside}")
        return
    yield Plots("The search", curves.of_run(run))
    if run.operators:
        yield _operator_table(run)
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    yield Paragraph(versions, "quiet")


def _outcome(run: Run, confirmer: str) -> Verdict:
    """Say how a search ended, what it cost, and whether its champion is what was asked for."""
    ending = _STOPS.get(run.stopped_by, f"stopped at its limit of {run.stopped_by}")
    if run.stopped_by == "target" and not run.success:
        ending = f"stopped at rules that the {confirmer} did not confirm"
    elif run.stopped_by == "target" and run.config.goal != "optimal":
        ending += f", {run.config.goal},"
    text = (
        f"Seed {run.config.seed} {ending} after {counted(run.generations, 'generation')}, "
        f"{counted(run.candidates, 'candidate')} and {duration(run.seconds)} s."
    )
    if run.is_incomplete and not run.success:
        text += f" Its champion is not proven to meet the target: {target_of(run.config)}."
    elif not run.success:
        text += f" Its champion misses the target: {target_of(run.config)}."
    elif run.stopped_by != "target":
        text += f" Its champion meets the target: {target_of(run.config)}."
    return Verdict(text, list(_about_the_search(run)), is_a_pass=run.success)


def _about_the_search(run: Run) -> Iterator[list[str]]:
    if run.restarts:
        yield ["restarts", f"{run.restarts:,}"]
    if run.published_fitness is not None:
        yield ["published fitness", f"{run.published_fitness:.2f} of 100"]
    if run.families is not None:
        yield ["families of tests", f"the champion was found with only: {', '.join(run.families)}"]
    if horizon := run.stored().get("horizon"):
        reach = f"its errors are only those that show within {counted(horizon, 'move')} of X's"
        yield ["look-ahead", f"No oracle judged the search, so {reach}"]


def target_of(config: Config) -> str:
    """Say what a champion has to be for its run to count as a success."""
    if isinstance(config, PlantConfig):
        parts = ["a safe, nonblocking and maximally permissive controller"]
    else:
        parts = [_TARGETS[config.goal]]
    if config.stop.size:
        parts.append(f"at size {config.stop.size} or less")
    if config.stop.win_probability:
        parts.append(f"winning {percent(config.stop.win_probability)} against a random X")
    return ", ".join(parts)


def duration(seconds: float) -> str:
    """Return a number of seconds, which is stored to the millisecond, so that it never reads 0.

    >>> [duration(seconds) for seconds in (0, 0.008, 0.0734, 0.5, 12.34, 4321)]
    ['<0.001', '0.008', '0.073', '0.50', '12.3', '4,321.0']
    """
    if seconds < 0.001:
        return "<0.001"
    if seconds < 0.1:
        return f"{seconds:.3f}"
    return f"{seconds:.2f}" if seconds < 1 else f"{seconds:,.1f}"


def _player(run: Run, detail: Detail) -> Iterator[Block]:
    champion = run.champion
    # Each rule is measured by a walk of its own, and a run should not wait minutes for its page.
    walks = 1 if fits_the_kernel(champion) else max(len(champion.rules), 1)
    max_states = RUNTIME_STATES // walks
    if run.more_games:
        in_each = by_game(run.verification, run.more_games)
        yield from families.of_champion(champion, in_each, run.config.goal, detail, max_states)
    else:
        yield from players.of_verified_player(champion, run.verification, detail, max_states)
    if run.front:
        figures = [
            [
                f"{row['errors']:.4g}",
                percent(row["optimal_play_rate"]),
                percent(row["win_probability"]),
            ]
            for row in run.front
        ]
        yield _front_table(run, "players", ["errors a game", "optimal play", "wins"], figures)


def _controller(run: Run, plant: Plant, detail: Detail) -> Iterator[Block]:
    verdict = run.verification
    explanation = ControllerExplanation(run.champion, verdict)
    if detail is Detail.BRIEF:
        yield guards.summary(explanation)
    else:
        yield from guards.rules(explanation, detail)
    yield from guards.hiding(run.config.grammar.hide, plant.model)
    yield from controllers.of_verdict(verdict, confirmed_on=CHAMPION)
    if run.obstacle:
        yield Note(run.obstacle)
    if detail is Detail.INTERACTIVE:
        yield controllers.closed_loop_explorer(run.champion, plant, verdict)
    yield from controllers.traces(verdict)
    if run.front:
        figures = [[f"{row['errors']:,.0f}"] for row in run.front]
        yield _front_table(run, "controllers", ["wrong decisions"], figures, _DECISION)
    if verdict.is_correct:
        if run.champion.rules:
            yield _size_table(run)
        yield Verbatim("To use it", _way_to_use(run, plant))


def _way_to_use(run: Run, plant: Plant) -> str:
    """Return the command that exports a run's controller, or the Python that includes it."""
    if not (plant.model and is_model_reference(plant.name) and os.path.isfile(plant.name)):
        path = json.dumps((run.folder / CHAMPION).as_posix(), ensure_ascii=False)
        return f"program.include(bpevo.controller({path}))"
    words = ["bpevo", "export", run.folder.as_posix(), "--plant", plant.name]
    # A net names no controllable events, and those of a CIF file may have been replaced.
    if plant.model.events != read_model(plant.name).events:
        events = [event for event, can_block in plant.model.events.items() if can_block]
        words += ["--controllable", ",".join(events)]
    return shlex.join([*words, "--to", "st"])


def _front_table(
    run: Run, noun: str, headings: list[str], figures: list[list[str]], note: str = ""
) -> Table:
    """Return the best program of each size: its `figures`, then the user's cost and objectives."""
    plugins = [plugin.partition(" ") for plugin in run.config.plugins]
    own = [name for role, _, name in plugins if role == "objective"]
    if "cost" in run.front[0]:
        own.insert(0, "cost")
    rows = []
    for row, cells in zip(run.front, figures, strict=True):
        values = [row["cost"]] if "cost" in row else []
        values += row.get("objectives", ())
        rows.append([str(row["size"]), *cells, *[f"{one:.6g}" for one in values], row["file"]])
    caption = f"The front: {noun} that no other beats"
    return Table(caption, ["size", *headings, *own, "file"], rows, word_columns=0, note=note)


def _size_table(run: Run) -> Table:
    """Return a controller's size beside a greedy cover's and the best controller's table."""
    verdict, champion = run.verification, run.champion
    rows = [
        [f"evolved, {counted(len(champion.rules), 'rule')}", count_cell(champion.size)],
        ["greedy cover, on the same facts", count_cell(run.greedy_size)],
    ]
    if verdict.best_states:
        table = f"best controller's table, {big_count(verdict.best_states, 'state')}"
        entries = "entry" if verdict.best_decisions == 1 else "entries"
        rows.append([table, f"{count_cell(verdict.best_decisions)} {entries}"])
    return Table("Sizes", (), rows, word_columns=2, note=_SIZES_NOTE)


def _operator_table(run: Run) -> Table:
    rows = []
    for name, record in run.operators.items():
        children, better = record["children"], record["improved"]
        share = percent(better / children, 1) if children else "-"
        rows.append([name, f"{children:,}", f"{better:,}", share])
    headings = ["operator", "children", "better", "share"]
    return Table("What each operator paid", headings, rows, note=_OPERATORS_NOTE)


def of_training(training: Training, detail: Detail) -> Iterator[Block]:
    """Yield what a learner achieved, when it first met each goal, and its verdict."""
    config = training.config
    if detail >= Detail.FULL:
        yield Title(config.name, players.about(config.game))
    rows = [
        [goal, f"first after {counted(games, 'game')}" if games else "not reached"]
        for goal, games in training.games_until.items()
    ]
    effort = f"{counted(training.games, 'game')} and {duration(training.seconds)} s"
    if config.stop == "none":
        yield Verdict(f"{config.name} was trained for {effort}.", rows)
    else:
        is_reached = bool(training.games_until[config.stop])
        ending = "reached" if is_reached else "had not reached"
        text = f"{config.name} {ending} its target, {config.stop}, after {effort}."
        # Stable rates of wins and draws prove nothing.
        yield Verdict(text, rows, None if config.stop == "stable" else is_reached)
    yield from verdicts.of_verification(training.verification, None, detail)
    yield Paragraph(f"Saved as {training.player}")
