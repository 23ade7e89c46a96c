"""The end of a run: the champion simplified, saved and confirmed, and the front beside it."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import math
from collections.abc import Iterator, Sequence
from operator import le
from typing import Any

from bpevo.experiments.config import Config
from bpevo.experiments.folder import CHAMPION, FRONT, RESULT
from bpevo.experiments.results import Run, present_versions
from bpevo.experiments.stopping import allowance, meets_target
from bpfiles import (
    LimitReached,
    Outputs,
    activity,
    ask_to_go_on,
    clock,
    json_text,
    limited,
    seconds_left,
    whole_or_not_at_all,
    writing,
)
from games import solve
from gp import Evolution, Problem, Records, Score, undominated
from players import seats
from verification import BothSeats, each_seat, unverified

log = logging.getLogger("bpevo")

_SHARE_FOR_CUTS = 0.75
_RUNTIME_STARTS = 100_000
"""The live copies that confirming may start, in a game without cells: a few seconds' worth."""
RUNTIME_STATES = 50_000
"""The most that a run lets the runtime engine walk in one seat, to name, confirm or report."""


def conclude(
    config: Config, outputs: Outputs, evolution: Evolution, stopped_by: str, seconds: float
) -> Run:
    """Write the run's last files. The result goes last, since it marks the run as finished.

    Simplifying has the run's `allowance` of time, and so has all that follows it.
    """
    problem, records = evolution.problem, evolution.records
    # A result that was cut short for want of memory would depend on the machine.
    with whole_or_not_at_all():
        genome = final_champion(evolution.champion.genome, config, records)
        outputs.write(CHAMPION, problem.text(genome, config.label))
        champion = problem.read(outputs.folder / CHAMPION)
        score, verdict, elsewhere = evolution.champion.score, None, None
        rows: list[dict[str, Any]] = []
        extras: dict[str, Any] = {}
        try:
            with limited(allowance(config.stop.seconds)):
                champion = _named(genome, config, problem, outputs)
                verdict = problem.confirm(champion, _runtime_states(config))
                elsewhere = problem.confirm_elsewhere(champion, RUNTIME_STATES)
                if records.plugins.fitness:
                    [score] = records.exact_scores([genome])
                if config.plant:
                    extras["obstacle"] = problem.obstacle()
                if config.fitness.method == "paper":
                    extras["published_fitness"] = _published_fitness(champion, problem)
                front = [entry.genome for entry in records.front]
                rows = _save_front(front, config, records, outputs)
                if config.plant:
                    extras["greedy_size"] = _greedy_size(problem)
        except LimitReached as limit:
            ask_to_go_on()
            log.warning("The champion is saved, but confirming and measuring it %s.", limit)
            if verdict is None:
                verdict = _no_verdict(champion, config, problem, limit)
            if elsewhere is None:
                elsewhere = _no_verdicts_elsewhere(champion, config, limit)
        outputs.tidy(FRONT, keep=[row["file"] for row in rows])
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


def _named(genome: Any, config: Config, problem: Problem, outputs: Outputs) -> Any:
    """Save the champion with telling names, if a third of the time will do, and read it back."""
    seconds = None if config.stop.seconds is None else seconds_left() / 3
    with contextlib.suppress(LimitReached), limited(seconds):
        outputs.write(CHAMPION, problem.text(genome, config.label, RUNTIME_STATES))
    return problem.read(outputs.folder / CHAMPION)


def _runtime_states(config: Config) -> int:
    """Return how many states the runtime engine may walk to confirm what the fast one proved.

    In a game without cells, each move of a state starts b-threads for each move of the next.
    """
    if config.plant or config.game.cells:
        return RUNTIME_STATES
    graph = solve(config.game).opened_by(seats(config.first)[0]).graph
    moves = max(len(graph.edge_target) / len(graph.value), 1)
    return min(RUNTIME_STATES, int(_RUNTIME_STARTS / moves**2))


def _no_verdict(champion: Any, config: Config, problem: Problem, limit: LimitReached) -> Any:
    """Return what stands in the result of a champion that could not be confirmed."""
    if config.plant:
        with limited(0, too_slow=str(limit)):
            return problem.confirm(champion, 0)
    found = BothSeats({first: unverified(champion, first, limit) for first in seats(config.first)})
    return found if len(found) > 1 else each_seat(found)[0]


def _no_verdicts_elsewhere(champion: Any, config: Config, limit: LimitReached) -> list[Any]:
    moved = [dataclasses.replace(champion, game=game) for game in config.more_games]
    return [unverified(one, first, limit) for one in moved for first in seats(config.first)]


def _greedy_size(problem: Any) -> int:
    with activity("Covering the table greedily"):
        return int(problem.greedy_size())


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
    most = allowance(config.stop.seconds)
    # Cuts are tried for no longer than the search may take, and the last must have time to end.
    seconds = math.inf if config.stop.seconds is None else config.stop.seconds
    deadline = (
        clock() + min(seconds, _SHARE_FOR_CUTS * min(most or math.inf, seconds_left())) / share
    )
    try:
        with limited(most), activity("Simplifying"):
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
    new, old = ((s.penalty or 0, *s.objectives) for s in records.exact_scores([simpler, genome]))
    return len(new) == len(old) and all(map(le, new, old))


def _save_front(
    genomes: list[Any], config: Config, records: Records, outputs: Outputs
) -> list[dict[str, Any]]:
    """Save the front, and return the fast engine's figures for it."""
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
    return rows
