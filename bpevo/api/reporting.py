"""`report`: which page a subject gets, and where it is written."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

from bp import Program
from bpevo.api.judging import compare, verify
from bpevo.api.using import load_run
from bpevo.experiments.comparison import Comparison
from bpevo.experiments.config_files import needs_game
from bpevo.experiments.folder import CONFIG, PLAN, REPORT, RESULT, claimed
from bpevo.experiments.results import Run
from bpevo.experiments.summary import Batch
from bpevo.plants.judging import ControllerComparison, ControllerExplanation
from bpevo.plants.loading import (
    as_plant,
    is_controller,
    load_controller,
    refuse_controllers,
    refuse_max_states,
    refuse_options,
)
from bpevo.report.html import charts, checks, controllers, pages, sections, templating
from bpfiles import (
    Document,
    InputError,
    Outputs,
    activity,
    limited,
    plain_numbers,
    require_writable,
    write_output,
)
from games import load_game
from players import is_a_player, load_player, seats
from verification import BothSeats, Verification, check_with_excerpt


def report(
    *subjects: Any,
    out: str | Path | None = None,
    first: str | None = None,
    game: Any = None,
    plant: Any = None,
    controllable: Any = None,
    budget: int | None = None,
    plots: str | Path | None = None,
    format: str | Iterable[str] | None = None,
    max_states: int | None = None,
    check: Mapping[str, Any] | None = None,
) -> Path:
    """Write one self-contained HTML file, and return its path.

    The subject is a player, several players, a comparison, or a run or batch or its folder.
    Controllers, and the folders of their runs, need their `plant`. With another `game` or `first`
    than its own, a run stands for its champion, which is verified there.
    A file of that name which the user wrote or edited is kept beside the new one.

    A `Program` that is no player is checked, with `check` as the options of `verification.check`,
    and its page lets one step through it. `max_states` limits that check, or a controller's proof.

    A batch's champions are compared after `budget` candidates; without `out`, its summary files
    are written again to match. The plots of a run or a batch are also saved in the folder `plots`,
    with their data as CSV, in each `format`: `pdf`, which is the default, `svg` or `png`.
    """
    if format is not None and plots is None:
        raise InputError("a format is for plots; name their folder with --plots")
    formats = charts.formats_in("pdf" if format is None else format)
    plant = as_plant(plant, controllable, game=game, first=first)
    subject = subjects[0] if len(subjects) == 1 else None
    subject = _as_asked(subject, first, game, plant)
    is_program = (
        isinstance(subject, Program)
        and not (plant or game or first)
        and (check is not None or not is_a_player(subject))
    )
    if check is not None and not is_program:
        raise InputError("check= holds the options for checking one bp.Program")
    if max_states is not None and "max_states" in (check or {}):
        raise InputError("give max_states either by itself or in check=, not both")
    if not is_program and (not plant or isinstance(subject, Run | Batch)):
        refuse_max_states(max_states)
    if plots is not None and not isinstance(subject, Run | Batch):
        raise InputError("only one finished run or batch has plots; name its folder")
    if budget is not None:
        if not isinstance(subject, Batch):
            raise InputError("a budget is for comparing the runs of a batch; name its folder")
        subject = subject.at_budget(budget)
    home = subject.folder if isinstance(subject, Run | Batch) and not out else None
    path = home / REPORT if home else Path(out or REPORT)
    templating.require_page_name(path)
    if not (out or home) and os.path.lexists(path) and not pages.is_report(path):
        raise InputError(f"{path}: exists and is not one of bpevo's; name another with --out")
    require_writable(path)
    with limited(), activity("Writing the report"):
        if len(subjects) != 1:
            subject = compare(*subjects, game=game, plant=plant, max_states=max_states)
        if is_program:
            page = _page_of_a_check(cast(Program, subject), max_states, check or {})
        else:
            page = _page(subject, first, game, plant, plain_numbers(max_states))
        content = pages.document(page)
        if plots is not None:
            charts.save(cast(Run | Batch, subject), Path(plots), formats)
    if home and budget is not None:
        with claimed(home, True, PLAN):
            cast(Batch, subject).save()
    if home:
        Outputs(home).write(REPORT, content)
    else:
        write_output(path, content)
    return path


def report_at_home(result: Run | Batch) -> None:
    """Write the page of a result that has just been made, so that it need not be opened again."""
    with limited(), activity("Writing the report"):
        content = pages.document(_page(result, None, None, None, None))
    Outputs(result.folder).write(REPORT, content)


def _page_of_a_check(
    program: Program, max_states: int | None, options: Mapping[str, Any]
) -> templating.Page:
    limit = {} if max_states is None else {"max_states": max_states}
    return checks.of_check("program", *check_with_excerpt(program, **{**options, **limit}))


def _page(
    subject: Any, first: str | None, game: Any, plant: Any, max_states: int | None
) -> templating.Page:
    if isinstance(subject, Run) and subject.config.plant:
        closed_loop = subject.champion, subject.config.plant, subject.verification
        return sections.of_run(subject) | controllers.to_step_through(*closed_loop)
    if isinstance(subject, Run):
        return sections.of_run(subject)
    if isinstance(subject, Batch):
        return sections.of_batch(subject)
    if isinstance(subject, Comparison):
        return sections.of_comparison(subject, first)
    if plant and not isinstance(subject, ControllerComparison | ControllerExplanation):
        return controllers.of_controller(*load_controller(subject), plant, max_states)
    if not is_controller(subject) and (page := controllers.page_of(subject)):
        return {"title": "controller", **page}
    refuse_controllers(subject)
    player = load_player(subject, game)
    return sections.of_player(player, cast(Verification | BothSeats, verify(player, first=first)))


def _as_asked(subject: Any, first: str | None, game: Any, plant: Any) -> Any:
    """Return what to show for these options. Refuse those that a finished result cannot follow."""
    if isinstance(subject, ControllerComparison | ControllerExplanation):
        refuse_options(game=game, first=first)
        if plant:
            raise InputError("plant: this result is finished; report the controllers themselves")
    elif isinstance(subject, Comparison):
        if plant or (game is not None and load_game(game) != subject.game):
            raise InputError(
                f"{'plant' if plant else 'game'}: this comparison was made on {subject.game}; "
                "report the players themselves"
            )
    elif isinstance(subject, Batch) or _holds(subject, PLAN):
        if first is not None:
            raise InputError("--first is for one run or for players; a batch has its own seats")
        batch = load_run(subject, game, plant=plant)
        return subject if isinstance(subject, Batch) else batch  # It may have its own budget.
    elif isinstance(subject, Run):
        return _run_or_champion(subject, first, game, plant)
    elif first is None and _is_run_on(subject, game):
        return load_run(subject, game, plant=plant)
    return subject


def _run_or_champion(run: Run, first: str | None, game: Any, plant: Any) -> Any:
    """A run's verdict is about its own game and seats, so elsewhere only its champion is shown."""
    if plant or run.config.plant:
        refuse_options(game=game, first=first)
        return load_run(run, plant=plant)
    is_own_seat = first is None or seats(first) == seats(run.config.first)
    is_own_game = game is None or load_game(game).description() == run.config.game.description()
    return load_run(run, game) if is_own_seat and is_own_game else run.champion


def _is_run_on(subject: Any, game: Any) -> bool:
    """Tell a run's folder from a player's file, and from a champion to be tried on a board."""
    if not _holds(subject, RESULT):
        return False
    return game is None or needs_game(Document.read(Path(subject, CONFIG)))


def _holds(subject: Any, name: str) -> bool:
    return isinstance(subject, str | os.PathLike) and os.path.isfile(Path(subject, name))
