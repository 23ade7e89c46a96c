"""The commands as Python functions."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from bp import Program
from bpevo.experiments import comparison, results, training
from bpevo.experiments.batches import run_batch
from bpevo.experiments.comparison import Comparison
from bpevo.experiments.config_files import TRAINING, as_setting, find_config, needs_game, overridden
from bpevo.experiments.editions import chosen_edition, with_method_for
from bpevo.experiments.folder import CONFIG, PLAN, REPORT, RESULT, claimed, default_folder
from bpevo.experiments.plans import listed, with_sweeps
from bpevo.experiments.preparing import board_with, require_room, require_solvable
from bpevo.experiments.results import Run
from bpevo.experiments.running import run_experiment
from bpevo.experiments.summary import Batch, load_batch
from bpevo.experiments.training import Training
from bpevo.html import charts, checks, controllers, pages, sections, templating
from bpevo.plants import judging
from bpevo.plants.judging import ControllerComparison, ControllerExplanation
from bpevo.plants.loading import (
    as_plant,
    is_controller,
    load_controller,
    refuse_controllers,
    refuse_max_states,
    refuse_options,
    rules_in,
)
from bpevo.terminal.results import as_text
from bpfiles import (
    Document,
    InputError,
    Outputs,
    activity,
    described,
    plain_numbers,
    renderers,
    require_writable,
    write_output,
)
from bpfiles import LimitReached as LimitReached
from games import SIDES, FactFunction, load_game, opener_of, solve
from gp import Callback, Crossover, FitnessFunction, Operator, Plugins, Selector
from players import Player, export_player, is_a_player, load_player, seats, with_timeout
from players.controllers import export_controller
from verification import (
    Agent,
    BothSeats,
    ControllerVerdict,
    Explanation,
    FaultlessPaths,
    Verification,
    check_with_excerpt,
    count_faultless,
    explain_player,
    memory_limited,
    verify_seat,
)

renderers.update(text=as_text, html=pages.fragment)


def evolve(
    config: str | Path | Mapping[str, Any] = "quickstart",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    generations: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    game: Any = None,
    facts: Sequence[FactFunction] | Mapping[str, FactFunction] = (),
    plant: Any = None,
    controllable: Any = None,
    max_states: int | None = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    resume: bool = False,
    seeds: Iterable[int] | str | None = None,
    sweep: Mapping[str, Iterable[Any]] | Iterable[str] = (),
    workers: int = 1,
    cluster: str | None = None,
    operators: Sequence[Operator] = (),
    fitness: FitnessFunction | None = None,
    crossovers: Sequence[Crossover] = (),
    objectives: Sequence[FitnessFunction] = (),
    selection: Selector | None = None,
    callback: Callback | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Run | Batch:
    """Evolve into the folder `out`, by default a new one under `runs`, and return the `Run`.

    `config` is a path, a bundled name or a mapping. `overrides` sets any key, as in
    `{"grammar.symmetry": False}`. With seeds, a sweep, variants or a cluster, the result is a
    `Batch`. `progress` is given a row for each generation or, in a batch, for each run.
    `facts` are functions of a position and a move, which `with_facts` adds to the board.
    At `max_memory` megabytes a run raises `LimitReached`, and can be resumed.

    `operators`, `crossovers`, `fitness`, `objectives`, `selection` and `callback` plug in your own
    functions; `gp` has the type of each.

    The config `controller` needs a `plant`: a `Plant`, or `file.py:name` or a `Program` with its
    `controllable` events. One that cannot be explored within `max_states`, `max_seconds` and
    `max_memory` raises `LimitReached`, and one that no controller can save raises `NoController`.
    """
    workers, seeds = plain_numbers(workers), plain_numbers(seeds)
    if type(workers) is not int or workers < 1 or (workers > 1 and cluster):
        raise InputError("give either a number of workers from 1 up, or a cluster")
    if seed is not None and seeds is not None:
        raise InputError("give either one seed or several seeds, not both")
    plugins = Plugins(
        tuple(operators), fitness, tuple(crossovers), tuple(objectives), selection, callback
    )
    options: dict[str, Any] = {
        "seed": seed,
        "generations": generations,
        "stop.seconds": max_seconds,
        "plant": as_plant(plant, controllable, game=game),
        "max_states": plain_numbers(max_states),
        "game": as_setting(game),
    }
    options["seeds"] = seeds if seeds is None or isinstance(seeds, str | int) else list(seeds)
    options["plugins"] = plugins.names() or None

    def changed(document: Document) -> Document:
        document = document if seed is None else document.split(["seeds"])[1]
        document = overridden(with_method_for(plugins, document), overrides, options)
        return with_sweeps(document, sweep)

    # Both are read once for each edition.
    overrides, sweep = (x if isinstance(x, Mapping | str) else list(x) for x in (overrides, sweep))
    if isinstance(sweep, Mapping):
        sweep = {key: listed(values) for key, values in sweep.items()}
    folder = None if out is None else Path(out)
    if facts:
        options["game"] = board_with(facts, chosen_edition(config, changed)[1])
    _, plan = chosen_edition(config, changed, resume and (folder or True))
    result: Run | Batch
    with memory_limited(max_memory):
        for variant in plan.variants.values():
            if variant.plugins != plugins.names():
                needed = ", ".join(variant.plugins)
                raise InputError(f"this config needs {needed} passed from Python")
            if not cluster:
                require_room(variant, max_memory)
            require_solvable(variant, max_seconds, max_memory)
        if plan.is_batch or cluster:
            result = run_batch(
                plan, folder, resume, workers, cluster, plugins, max_memory, progress
            )
        else:
            folder = folder or default_folder(plan.folder_name, resume)
            result = run_experiment(plan.base, folder, resume, plugins=plugins, progress=progress)
        try:
            report(result)
        except Exception as error:
            logging.getLogger("bpevo").warning(
                "The run is saved, but its report could not be written (%s). "
                "Try again with: bpevo report %s",
                described(error),
                result.folder,
            )
    return result


def load_run(
    folder: str | Path, game: Any = None, *, plant: Any = None, controllable: Any = None
) -> Run | Batch:
    """Open the folder of a finished `Run` or `Batch`, given its `plant` or its `game` in Python."""
    plant = as_plant(plant, controllable, game=game)
    arena = None if game is None else load_game(game)
    if Path(folder, PLAN).exists():
        return load_batch(Path(folder), plant or arena)
    run = results.load_run(folder, plant or arena)
    if arena is not None and arena.description() != run.config.game.description():
        raise InputError(f"{folder}: was run on {run.config.game}, not on {arena}")
    return run


def agent(
    player: Any, game: Any = None, first: str | None = None, seed: int | None = None
) -> Agent:
    """Return any player that `verify` takes, ready to be asked for its moves."""
    refuse_controllers(player)
    return Agent(load_player(player, game), first, seed)


def verify(
    player: Any,
    *,
    first: str | None = None,
    game: Any = None,
    plant: Any = None,
    controllable: Any = None,
    engine: str | None = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    timeout: float | None = None,
) -> Verification | BothSeats | ControllerVerdict:
    """Walk every game that a player can play as O, and return its exact figures.

    `player` is a `Player`, a file, a built-in name, `file.py:name`, b-threads or `exec:COMMAND`.
    `first` is `X`, `O` or `both`, by default the seat that the player was made for. `timeout`
    limits each answer of an outside program. At any other limit, such as `max_memory` in
    megabytes, the result's basis is `incomplete`.

    With a `plant`, prove a controller safe, nonblocking and maximal. It is a `Controller`, a file,
    a run folder, `file.py:name` or b-threads. At a limit those three are `None`.
    """
    max_states, max_seconds, timeout = map(plain_numbers, (max_states, max_seconds, timeout))
    if plant := as_plant(
        plant, controllable, game=game, first=first, engine=engine, timeout=timeout
    ):
        return judging.verified(player, plant, max_states, max_seconds, max_memory)
    refuse_controllers(player)
    loaded = with_timeout(load_player(player, game), timeout)
    openers = seats(first or loaded.first)
    with memory_limited(max_memory):
        found = BothSeats(
            {side: verify_seat(loaded, side, engine, max_states, max_seconds) for side in openers}
        )
    return found if len(openers) > 1 else found[openers[0]]


def faultless_paths(
    player: Any,
    *,
    first: str | None = None,
    game: Any = None,
    max_states: int | None = None,
    max_seconds: float | None = None,
    max_memory: float | None = None,
    timeout: float | None = None,
) -> dict[str, FaultlessPaths]:
    """Count the paths with no loss, stall or missed win, by who opens, on a small board.

    The arguments are those of `verify`. At a limit it raises `LimitReached`.
    """
    max_states, max_seconds, timeout = map(plain_numbers, (max_states, max_seconds, timeout))
    refuse_controllers(player)
    loaded = with_timeout(load_player(player, game), timeout)
    with memory_limited(max_memory):
        openers = seats(first or loaded.first)
        return {side: count_faultless(loaded, side, max_states, max_seconds) for side in openers}


def compare(
    *players: Any,
    game: Any = None,
    plant: Any = None,
    controllable: Any = None,
    games: int = 200,
    seed: int = 1,
    timeout: float | None = None,
    max_states: int | None = None,
) -> Comparison | ControllerComparison:
    """Return the players' exact figures in both seats, and their results head to head.

    On a game that is too large to solve, each figure is sampled from `games` games.
    With a `plant`, return the verdict on each controller, and how much it gives up. There
    is no verdict on one that needs more than `max_states`.
    """
    if plant := as_plant(plant, controllable, game=game, timeout=timeout):
        return judging.compared(players, plant, plain_numbers(max_states))
    refuse_max_states(max_states)
    refuse_controllers(*players)
    with memory_limited(None):
        return comparison.compare(players, game, games, seed, timeout)


def train(
    config: str | Path | Mapping[str, Any] = "td-mix",
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    game: Any = None,
    overrides: Mapping[str, Any] | Iterable[str] = (),
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> Training:
    """Train a tabular learner into the folder `out`, by default a new one under `runs`."""
    options = {"seed": seed, "game": as_setting(game)}
    document = overridden(find_config(config, TRAINING), overrides, options)
    resolved = document.validate(training.TrainingConfig)
    solve(resolved.game)
    folder = Path(out or default_folder(f"{resolved.name}-seed{resolved.seed}", resume=False))
    return training.train(resolved, folder, progress)


def explain(
    player: Any,
    *,
    line: str | Sequence[str] | None = None,
    first: str | None = None,
    game: Any = None,
    plant: Any = None,
    controllable: Any = None,
    max_states: int | None = None,
) -> Explanation | ControllerExplanation:
    """Return what each rule does and, for a line such as `X1,O5`, who bid for each move.

    A controller's rules come as sentences and, with its `plant`, with what each blocks there,
    if `max_states` is enough to measure that.
    """
    if not (plant := as_plant(plant, controllable)):
        refuse_max_states(max_states)
    if plant or is_controller(player):
        refuse_options(line=line, first=first, game=game)
        return judging.explained(player, plant, plain_numbers(max_states))
    loaded = load_player(player, game)
    moves = None if line is None else loaded.game.split_line(line)
    usual = seats(first or loaded.first)
    openers = (opener_of(loaded.game, moves, (usual[0], *SIDES)),) if moves and not first else usual
    with memory_limited(None):
        return explain_player(loaded, openers, moves)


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
    Controllers, and the folders of their runs, need their `plant`.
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
    if isinstance(subject, str | Path) and first is None and _is_run(subject, game):
        subject = load_run(subject, game, plant=plant)
    is_program = (
        isinstance(subject, Program)
        and not (plant or game or first)
        and (check is not None or not is_a_player(subject))
    )
    if check is not None and not is_program:
        raise InputError("check= holds the options for checking one bp.Program")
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
    with memory_limited(None), activity("Writing the report"):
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
        in_that_seat: Any = first and verify(subject.champion, first=first)
        return sections.of_run(subject, in_that_seat)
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


def export(player: Any, *, to: str = "bp", game: Any = None) -> str:
    """Return a player file or a controller file as source code.

    `to` is `bp` for a module of b-threads, `bppy` for a program that needs only BPpy, or `python`
    for a module with no dependencies and a function `choices(moves)`.
    """
    if is_controller(player):
        refuse_options(game=game)
        return export_controller(rules_in(player), to.strip().lower())
    loaded = load_player(player, game)
    if not isinstance(loaded, Player):
        raise InputError(f"{loaded.name} is not a player file, so it cannot be exported")
    return export_player(loaded, to.strip().lower())


def _is_run(path: str | Path, game: Any) -> bool:
    """Tell a run from a player's file, and from a run's champion that is tried on another game."""
    if os.path.isfile(Path(path, PLAN)):
        return True
    is_finished = os.path.isfile(Path(path, RESULT))
    return is_finished and (game is None or needs_game(Document.read(Path(path, CONFIG))))
