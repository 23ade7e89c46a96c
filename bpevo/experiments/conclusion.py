"""The end of a run: the champion simplified, saved and confirmed, and the front beside it."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator, Sequence
from operator import le
from typing import Any

from bpevo.experiments.config import Config
from bpevo.experiments.folder import CHAMPION, FRONT, RESULT
from bpevo.experiments.results import Run, present_versions
from bpevo.experiments.stopping import meets_target
from bpfiles import Outputs, activity, json_text, whole_or_not_at_all, writing
from gp import Evolution, Problem, Records, Score, undominated

RUNTIME_STATES = 50_000
"""The most that a run lets the runtime engine walk in one seat, to name, confirm or report."""


def conclude(
    config: Config, outputs: Outputs, evolution: Evolution, stopped_by: str, seconds: float
) -> Run:
    """Write the run's last files. The result goes last, since it marks the run as finished."""
    problem, records = evolution.problem, evolution.records
    # A result that was cut short for want of memory would depend on the machine.
    with whole_or_not_at_all():
        genome = final_champion(evolution.champion.genome, config, records)
        outputs.write(CHAMPION, problem.text(genome, config.label, RUNTIME_STATES))
        score = evolution.champion.score
        if records.plugins.fitness:
            [score] = records.exact_scores([genome])
        champion = problem.read(outputs.folder / CHAMPION)
        verdict = problem.confirm(champion, RUNTIME_STATES)
        elsewhere = problem.confirm_elsewhere(champion, RUNTIME_STATES)
        rows = _save_front([entry.genome for entry in records.front], config, records, outputs)
        extras = _figures_of_a_plant(problem) if config.plant else {}
        if config.fitness.method == "paper":
            extras["published_fitness"] = _published_fitness(champion, problem)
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
        cost=score.penalty,
        **extras,
    )
    outputs.write(RESULT, json_text(run.stored()))
    return run


def _published_fitness(champion: Any, problem: Problem) -> float:
    """Replay the champion's games, since its cost in the search may be a user's own."""
    [score] = problem.scorers(1)[0]([problem.genome(champion)])
    return 0.0 - (score.penalty or 0.0)


def _figures_of_a_plant(problem: Any) -> dict[str, Any]:
    with activity("Covering the table greedily"):
        return {"greedy_size": problem.greedy_size(), "obstacle": problem.obstacle()}


def final_champion(genome: Any, config: Config, records: Records) -> Any:
    """Return the search's best program, simplified."""
    return _simplified(genome, config, records, 1)


def final_front(
    genomes: Sequence[Any], config: Config, records: Records
) -> Iterator[tuple[str, str, Score]]:
    """Yield each simplified program that no other matches: its file, its text, its score."""
    simplified = [_simplified(genome, config, records, len(genomes)) for genome in genomes]
    scored = zip(records.exact_scores(simplified), simplified, strict=True)
    for number, (score, genome) in enumerate(undominated(scored, lambda s: records.aims(s[0])), 1):
        # Under the user's objectives, two programs on the front may have one size.
        name = f"{number}-size-{score.size}" if score.objectives else f"size-{score.size}"
        yield f"{FRONT}/{name}.yaml", records.problem.text(genome, config.label), score


def _simplified(genome: Any, config: Config, records: Records, share: int) -> Any:
    """Simplifying knows only errors and size, so by the user's costs it may do harm."""
    if not config.simplify:
        return genome
    seconds = math.inf if config.stop.seconds is None else config.stop.seconds
    deadline = time.monotonic() + seconds / share
    with activity("Simplifying"):
        simpler = records.problem.simplify(genome, share, deadline)
    if time.monotonic() >= deadline:
        notice = "Simplifying stopped at the time limit; a higher one may give a smaller program."
        logging.getLogger("bpevo").info(notice)
    if not records.plugins.has_costs:
        return simpler
    new, old = ((s.penalty or 0, *s.objectives) for s in records.exact_scores([simpler, genome]))
    return simpler if len(new) == len(old) and all(map(le, new, old)) else genome


def _save_front(
    genomes: list[Any], config: Config, records: Records, outputs: Outputs
) -> list[dict[str, Any]]:
    """Save the front in place of an earlier one, and return the fast engine's figures for it."""
    rows: list[dict[str, Any]] = []
    problem = records.problem
    for file, text, score in final_front(genomes, config, records):
        with writing(outputs.folder / FRONT):
            (outputs.folder / FRONT).mkdir(exist_ok=True)
        outputs.write(file, text)
        rates = problem.rates(problem.confirm(problem.read(outputs.folder / file), 0))
        rates["win_probability"] = score.win_probability
        rates |= {"cost": score.penalty} if records.plugins.fitness else {}
        rates |= {"objectives": list(score.objectives)} if score.objectives else {}
        rows.append({"size": score.size, "errors": score.errors, **rates, "file": file})
    outputs.tidy(FRONT, keep=[row["file"] for row in rows])
    return rows
