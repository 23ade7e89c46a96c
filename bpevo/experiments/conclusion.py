"""The end of a run: the champion simplified, saved and confirmed, and the front beside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from bpevo.experiments.config import Config
from bpevo.experiments.folder import CHAMPION, FRONT, RESULT
from bpevo.experiments.results import Run, present_versions
from bpevo.experiments.stopping import meets_target
from bpfiles import Outputs, activity, json_text, whole_or_not_at_all, writing
from gp import Evolution, Problem, Score

RUNTIME_STATES = 50_000
"""The most that a run lets the runtime engine walk in one seat, to name, confirm or report."""


def conclude(
    config: Config, outputs: Outputs, evolution: Evolution, stopped_by: str, seconds: float
) -> Run:
    """Write the run's last files. The result goes last, since it marks the run as finished."""
    problem, front = evolution.problem, [entry.genome for entry in evolution.records.front]
    # A result that was cut short for want of memory would depend on the machine.
    with whole_or_not_at_all():
        outputs.write(CHAMPION, final_champion(evolution.champion.genome, config, problem))
        champion = problem.read(outputs.folder / CHAMPION)
        verdict = problem.confirm(champion, RUNTIME_STATES)
        elsewhere = problem.confirm_elsewhere(champion, RUNTIME_STATES)
        rows = _save_front(front, config, problem, outputs)
        beside = _beside_a_controller(problem) if config.plant else {}
    wins = problem.rates(verdict)["win_probability"]
    run = Run(
        outputs.folder,
        config,
        champion,
        verdict,
        stopped_by,
        meets_target(
            config, all(map(problem.meets_goal, [verdict, *elsewhere])), champion.size, wins
        ),
        evolution.generation,
        evolution.candidates,
        evolution.restarts,
        round(seconds, 3),
        rows,
        present_versions(),
        elsewhere,
        **beside,
    )
    outputs.write(RESULT, json_text(run.stored()))
    return run


def _beside_a_controller(problem: Any) -> dict[str, Any]:
    with activity("Covering the table greedily"):
        return {"greedy_size": problem.greedy_size(), "obstacle": problem.obstacle()}


def final_champion(genome: Any, config: Config, problem: Problem) -> str:
    """Return the file of the search's best program: simplified, and with its rules named."""
    return problem.text(_tidied(genome, config, problem, 1), config.label, RUNTIME_STATES)


def final_front(
    genomes: Sequence[Any], config: Config, problem: Problem
) -> Iterator[tuple[str, str, Score]]:
    """Yield each simplified program that no smaller one matches: its file, its text, its score."""
    tidied = [_tidied(genome, config, problem, len(genomes)) for genome in genomes]
    scored, fewest = zip(tidied and problem.verify(tidied), tidied, strict=True), float("inf")
    for score, genome in sorted(scored, key=lambda pair: (pair[0].size, pair[0].errors)):
        if score.errors < fewest - 1e-12:
            fewest = score.errors
            yield f"{FRONT}/size-{score.size}.yaml", problem.text(genome, config.label), score


def _tidied(genome: Any, config: Config, problem: Problem, share: int) -> Any:
    with activity("Simplifying"):
        return problem.simplify(genome, share) if config.simplify else genome


def _save_front(
    genomes: list[Any], config: Config, problem: Problem, outputs: Outputs
) -> list[dict[str, Any]]:
    """Save the front in place of an earlier one, and return the fast engine's figures for it."""
    rows: list[dict[str, Any]] = []
    for file, text, score in final_front(genomes, config, problem):
        with writing(outputs.folder / FRONT):
            (outputs.folder / FRONT).mkdir(exist_ok=True)
        outputs.write(file, text)
        rates = problem.rates(problem.confirm(problem.read(outputs.folder / file), 0))
        rates["win_probability"] = score.win_probability
        rows.append({"size": score.size, "errors": score.errors, **rates, "file": file})
    outputs.tidy(FRONT, keep=[row["file"] for row in rows])
    return rows
