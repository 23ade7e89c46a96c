"""The calls that open a run's folder, and write the page of a result or a program."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bp import Program
from bpevo.experiments import results
from bpevo.experiments.batch.summary import Batch, load_batch
from bpevo.experiments.config_files import earlier_config
from bpevo.experiments.folder import PLAN, REPORT, RESULT, claimed
from bpevo.experiments.results import Run
from bpevo.reports.batches import summary_tex
from bpevo.reports.media.figures import formats_in
from bpevo.reports.media.html import is_report, require_page_name
from bpevo.reports.programs import check_page
from bpevo.reports.results import document, save_plots
from bpevo.subjects.choosing import as_it_is_now, code_of, needs_system, subject_for
from bpevo.subjects.game import Comparison
from bpevo.subjects.plant import ControllerComparison, ControllerExplanation
from bpevo.subjects.subject import CONFIG, Options, Subject, System, refuse_max_states
from bpfiles.budget import Budget, activity
from bpfiles.errors import InputError
from bpfiles.models.reading import is_model_reference
from bpfiles.schema import Document
from bpfiles.writing import Outputs, require_writable, write_output
from players.catalogue import TABLE_FILE, is_a_player
from verification.excerpts.making import check_with_excerpt
from verification.loading import load_program
from verification.plants.verdict import ControllerVerdict


def load_run(
    folder: str | os.PathLike[str],
    game: object = None,
    *,
    plant: object = None,
    controllable: object = None,
) -> Run | Batch:
    """Open the folder of a finished `Run` or `Batch`, given its `plant` or its `game` in Python.

    For a run on several games in Python, `game` is a list of them all.
    """
    return _opened(folder, subject_for(Options(game=game, plant=plant, controllable=controllable)))


def report(
    *subjects: object,
    out: str | Path | None = None,
    first: str | None = None,
    game: object = None,
    plant: object = None,
    controllable: object = None,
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

    A model file, or a `Program` that is no player, is checked, with `check` as the options of
    `verification.check`, and its page lets one step through it. `max_states` limits that check, or
    a controller's proof.

    A batch's champions are compared after `budget` candidates; without `out`, its summary files
    are written again to match. The plots of a run or a batch are also saved in the folder `plots`,
    with their data as CSV, in each `format`: `pdf`, which is the default, `svg` or `png`.
    """
    if format is not None and plots is None:
        raise InputError("a format is for plots; name their folder with --plots")
    formats = formats_in("pdf" if format is None else format)
    options = Options(
        game=game, plant=plant, controllable=controllable, first=first, max_states=max_states
    )
    one = subjects[0] if len(subjects) == 1 else None
    title = "program"
    if isinstance(one, str | Path) and is_model_reference(str(one)) and plant is None:
        title, one = str(one), load_program(one)
        subjects, check = (one,), check or {}
    program = _program_to_check(one, options, check is not None)
    if check is not None and program is None:
        raise InputError("check= holds the options for checking one bp.Program")
    if max_states is not None and "max_states" in (check or {}):
        raise InputError("give max_states either by itself or in check=, not both")
    subject = subject_for(options, *subjects)
    result = _finished(one, subject)
    if result is not None:
        refuse_max_states(options)
    if plots is not None and not isinstance(result, Run | Batch):
        raise InputError("only one finished run or batch has plots; name its folder")
    if budget is not None:
        if not isinstance(result, Batch):
            raise InputError("a budget is for comparing the runs of a batch; name its folder")
        result = result.at_budget(budget)
    home = result.folder if isinstance(result, Run | Batch) and not out else None
    path = _page_path(out, home)
    with Budget(), activity("Writing the report"):
        if result is not None:
            content = document(result, first)
        elif len(subjects) != 1:
            content = document(subject.compare(subjects), first)
        elif program is not None:
            limit = {} if max_states is None else {"max_states": max_states}
            checked = check_with_excerpt(program, **(check or {}), **limit)
            content = check_page(title, *checked)
        else:
            content = document(subject.examine(one.champion if isinstance(one, Run) else one))
        if plots is not None and isinstance(result, Run | Batch):
            save_plots(result, Path(plots), formats)
    if home is None:
        write_output(path, content)
        return path
    if budget is not None and isinstance(result, Batch):
        with claimed(home, True, PLAN):
            result.save(summary_tex)
    Outputs(home).write(REPORT, content)
    return path


def report_at_home(result: Run | Batch) -> None:
    """Write the page of a result that has just been made, so that it need not be opened again."""
    with Budget(), activity("Writing the report"):
        content = document(result)
    Outputs(result.folder).write(REPORT, content)


def _program_to_check(given: object, options: Options, is_asked: bool) -> Program | None:
    """Return a `Program` that is to be checked, and not to be taken as a player or a controller."""
    if not isinstance(given, Program) or options.given("plant", "game", "first"):
        return None
    return given if is_asked or not is_a_player(given) else None


def _page_path(out: str | Path | None, home: Path | None) -> Path:
    """Return where a page goes. Refuse a file of the user's that was not named for it."""
    path = home / REPORT if home else Path(out or REPORT)
    require_page_name(path)
    if not (out or home) and os.path.lexists(path) and not is_report(path):
        raise InputError(f"{path}: exists and is not one of bpevo's; name another with --out")
    require_writable(path)
    return path


def _finished(given: object, subject: Subject) -> object | None:
    """Return the finished result to show, or `None` for a program that is yet to be examined.

    A run's verdict is about its own game and seats, so elsewhere it stands for its champion.
    Options that another result cannot follow are refused.
    """
    options = subject.options
    if isinstance(given, Comparison):
        if subject.system() not in (None, given.game):
            raise InputError(
                f"{options.given('plant', 'game')[0]}: this comparison was made on {given.game}; "
                "report the players themselves"
            )
        return given
    if isinstance(given, ControllerComparison | ControllerExplanation | ControllerVerdict):
        if idle := options.given("plant", "game", "first"):
            raise InputError(
                f"{idle[0]}: this result is finished; report the controllers themselves"
            )
        return given
    if not isinstance(given, str | os.PathLike):
        return None
    if isinstance(given, Batch) or os.path.isfile(Path(given, PLAN)):
        if options.first is not None:
            raise InputError("--first is for one run or for players; a batch has its own seats")
        batch = _opened(given, subject)
        return given if isinstance(given, Batch) else batch  # It may have its own budget.
    if isinstance(given, Run):
        return _opened(given, subject) if subject.fits(given.config) else None
    if options.first is not None or not os.path.isfile(Path(given, RESULT)):
        return None
    # A game that the run's config does not need is one to try its champion on.
    if options.game is None or needs_system(Document.read(Path(given, CONFIG))):
        return _opened(given, subject)
    return None


def _opened(folder: str | os.PathLike[str], subject: Subject) -> Run | Batch:
    path, named = Path(folder), subject.system()
    system = named or _code_of(folder)
    if (path / TABLE_FILE).exists():
        raise InputError(f"{path}: holds a trained table, not a run; verify and report take it")
    found: Run | Batch
    if (path / PLAN).exists():
        found = load_batch(path, system)
        # Without its game in Python or its plant, only the summary can be read.
        earlier = earlier_config(path)
        can_open_runs = system is not None or not (earlier and needs_system(earlier))
        runs = found.confirmed_runs() if can_open_runs else []
    else:
        found = results.load_run(path, system)
        runs = [found]
    for run in runs:
        if not subject.fits(run.config):
            raise InputError(f"{path}: was run on {run.config.task().system}, not on {named}")
    return found


def _code_of(opened: object) -> System | None:
    """Return the plant or the game in Python of an open run or batch, as it behaves now."""
    code = None
    if isinstance(opened, Run):
        code = code_of(opened.config)
    elif isinstance(opened, Batch):
        code = opened.code
    return None if code is None else as_it_is_now(code)
