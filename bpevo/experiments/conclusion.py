"""The end of a run: the champion simplified, saved and confirmed, and the front beside it."""

from __future__ import annotations

import contextlib
import logging
import math
from operator import le
from typing import Any

from bpevo.experiments.folder import FRONT, RESULT, TESTS
from bpevo.experiments.results import Run, present_versions
from bpevo.experiments.stopping import allowance
from bpevo.subjects.subject import CHAMPION
from bpevo.subjects.task import Config
from bpfiles.budget import Budget, LimitReached, activity, ask_to_go_on, clock, seconds_left
from bpfiles.writing import Outputs, json_text, writing
from gp.evolution import Evolution
from gp.rating import Records, undominated

log = logging.getLogger("bpevo")

_SHARE_FOR_CUTS = 0.75
RUNTIME_STATES = 50_000
"""The most that a run lets the runtime engine walk in one seat, to name, confirm or report."""


def conclude(
    config: Config, outputs: Outputs, evolution: Evolution, stopped_by: str, seconds: float
) -> Run:
    """Write the run's last files. The result goes last, since it marks the run as finished.

    What is confirmed is the champion as its file reads back. Simplifying has the run's `allowance`
    of time, and so has all that follows it.
    """
    task, problem, records = config.task(), evolution.problem, evolution.records
    # A result that was cut short for want of memory would depend on the machine.
    with Budget(all_or_nothing=True):
        genome = _simplified(
            evolution.champion.genome, config, records, is_proven=stopped_by == "target"
        )
        outputs.write(CHAMPION, task.text(problem.program(genome)))
        champion = task.read(outputs.folder / CHAMPION)
        score, verdict, elsewhere = evolution.champion.score, None, None
        front: list[dict[str, Any]] = []
        figures: dict[str, Any] = {}
        try:
            with Budget(seconds=allowance(config.stop.seconds)):
                _save_with_names(problem.program(genome), config, outputs)
                champion = task.read(outputs.folder / CHAMPION)
                verdict = task.confirm(champion, RUNTIME_STATES)
                elsewhere = task.confirm_elsewhere(champion, RUNTIME_STATES)
                if records.plugins.fitness:
                    [score] = records.exact_scores([genome])
                figures["obstacle"] = task.obstacle(problem)
                front = _save_front(config, records, outputs)
                figures |= task.figures(problem, champion)
        except LimitReached as limit:
            ask_to_go_on()
            log.warning("The champion is saved, but confirming and measuring it %s.", limit)
            if verdict is None:
                verdict = task.unconfirmed(champion, limit)
            if elsewhere is None:
                elsewhere = task.unconfirmed_elsewhere(champion, limit)
        outputs.tidy(FRONT, keep=[row["file"] for row in front])
    is_enough = config.stop.accepts_size(champion.size) and task.wins_enough(verdict, elsewhere)
    run = Run(
        folder=outputs.folder,
        config=config,
        champion=champion,
        verification=verdict,
        stopped_by=stopped_by,
        success=task.proves_target(verdict, elsewhere) and is_enough,
        generations=evolution.generation,
        candidates=evolution.candidates,
        restarts=evolution.restarts,
        seconds=round(seconds, 3),
        front=front,
        versions=present_versions(),
        more_games=elsewhere,
        cost=score.penalty,
        operators=evolution.operators,
        families=evolution.champion_families,
        **figures,
    )
    if tests := problem.given_tests():  # Formulas may have been invented since the start.
        outputs.write(TESTS, tests)
    outputs.write(RESULT, json_text(run.stored()))
    return run


def _save_with_names(program: object, config: Config, outputs: Outputs) -> None:
    """Save the champion with telling names for its rules, if a third of the time will do."""
    seconds = None if config.stop.seconds is None else seconds_left() / 3
    with contextlib.suppress(LimitReached), Budget(seconds=seconds):
        outputs.write(CHAMPION, config.task().text(program, RUNTIME_STATES))


def _simplified(
    genome: Any, config: Config, records: Records, share: int = 1, is_proven: bool = False
) -> Any:
    """Simplify a genome in a `share`-th of the time, unless that raises a user's cost.

    A champion that `is_proven` by the search may also gain rules that are worth their size.
    """
    if not config.simplify:
        return genome
    most = allowance(config.stop.seconds)
    # Cuts are tried for no longer than the search may take, and the last must have time to end.
    seconds = math.inf if config.stop.seconds is None else config.stop.seconds
    available = min(most or math.inf, seconds_left())
    deadline = clock() + min(seconds, _SHARE_FOR_CUTS * available) / share
    try:
        with Budget(seconds=most), activity("Simplifying"):
            if is_proven:
                simpler = records.problem.polish(genome, config.stop.size, deadline)
            else:
                simpler = records.problem.simplify(genome, share, deadline)
            if records.plugins.has_costs and not _costs_no_more(simpler, genome, records):
                simpler = genome
    except LimitReached as limit:
        ask_to_go_on()
        log.warning("Simplifying %s. The program is kept as it was.", limit)
        return genome
    if clock() >= deadline:
        log.info("Simplifying stopped at the time limit; a higher one may give a smaller program.")
    return simpler


def _costs_no_more(simpler: Any, genome: Any, records: Records) -> bool:
    scores = records.exact_scores([simpler, genome])
    new, old = [(score.penalty or 0, *score.objectives) for score in scores]
    return len(new) == len(old) and all(map(le, new, old))


def _save_front(config: Config, records: Records, outputs: Outputs) -> list[dict[str, Any]]:
    """Save each simplified program that no other matches, and return a row of figures for each."""
    task, rows = config.task(), []
    genomes = [
        _simplified(one.genome, config, records, len(records.front)) for one in records.front
    ]
    scored = zip(records.exact_scores(genomes), genomes, strict=True)
    best = undominated(scored, lambda pair: records.aims(pair[0]))
    for number, (score, genome) in enumerate(best, 1):
        # Under the user's objectives, two programs on the front may have one size.
        name = f"{number}-size-{score.size}" if score.objectives else f"size-{score.size}"
        file = f"{FRONT}/{name}.yaml"
        with writing(outputs.folder / FRONT):
            (outputs.folder / FRONT).mkdir(exist_ok=True)
        outputs.write(file, task.text(records.problem.program(genome)))
        verdict = task.confirm(task.read(outputs.folder / file), 0)
        row: dict[str, Any] = {
            "size": score.size,
            "errors": score.errors,
            "optimal_play_rate": task.optimal_play_rate(verdict),
            "win_probability": score.win_probability,
        }
        if records.plugins.fitness:
            row["cost"] = score.penalty
        if score.objectives:
            row["objectives"] = list(score.objectives)
        rows.append(row | {"file": file})
    return rows
