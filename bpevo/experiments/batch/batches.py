"""Running every variant of a plan on every seed, into one folder."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from bpevo.experiments.batch import statistics
from bpevo.experiments.batch.jobs import (
    Job,
    connect,
    run_here,
    run_in_processes,
    run_on_cluster,
    starts_afresh,
)
from bpevo.experiments.batch.plans import Plan
from bpevo.experiments.batch.summary import Batch
from bpevo.experiments.folder import (
    CHECKPOINT,
    PLAN,
    REPORT,
    SUMMARY,
    claimed,
    default_folder,
    folder_name,
    read_plan,
    write_plan,
)
from bpevo.experiments.packing import pickled
from bpevo.experiments.results import load_run
from bpevo.experiments.running import Progress, is_finished
from bpevo.experiments.stopping import Interrupted, limits_were_raised, signals_noted
from bpevo.subjects.choosing import stored_config
from bpfiles.budget import activity
from bpfiles.errors import InputError, counted
from bpfiles.schema import Document
from bpfiles.writing import Outputs
from gp.plugins import Plugins


def run_batch(
    plan: Plan,
    out: Path | None,
    resume: bool,
    workers: int,
    cluster: str | None,
    plugins: Plugins,
    max_memory: float | None,
    progress: Progress | None,
    latex: Callable[[Batch], str],
) -> Batch:
    """Run or resume a batch. A seed's result does not depend on where it ran.

    `latex` draws the tables of the summary.
    """
    if cluster or (workers > 1 and starts_afresh()):
        pickled(plugins, plan.code)
    with contextlib.ExitStack() as stack:
        client = cluster and stack.enter_context(connect(cluster))
        folder = out or default_folder(f"{plan.base.name}-batch", resume)
        stack.enter_context(claimed(folder, resume, PLAN))
        _require_resumable(plan, folder)
        jobs = list(_jobs(plan, folder, plugins, max_memory))
        left = [job for job in jobs if not is_finished(job.config, job.folder)]
        outputs = Outputs(folder)
        outputs.withdraw(SUMMARY)
        outputs.remove(REPORT)
        configs = {name: config.data() for name, config in plan.variants.items()}
        write_plan(outputs, plan.seeds, configs)
        if client:
            finished = run_on_cluster(left, client)
        elif workers > 1:
            finished = run_in_processes(left, workers)
        else:
            finished = run_here(left)
        fresh: dict[Path, statistics.Row] = {}
        try:
            with signals_noted(folder, at_once=True), contextlib.closing(finished):
                for job, failure in finished:
                    fresh[job.folder] = _row(job, folder, failure)
                    if progress:
                        done = len(jobs) - len(left) + len(fresh)
                        progress({"done": done, "total": len(jobs), **fresh[job.folder]})
        except Interrupted as stop:
            raise Interrupted(stop.number, folder, _kept(jobs, folder, bool(cluster))) from None
        batch = _summary(plan, folder, fresh)
        batch.save(latex)
        return batch


def _summary(plan: Plan, folder: Path, known: dict[Path, statistics.Row]) -> Batch:
    with activity("Summing up the runs"):
        jobs = _jobs(plan, folder, Plugins(), None)
        rows = [known.get(job.folder) or _row(job, folder, None) for job in jobs]
        grouped = {name: [row for row in rows if row["variant"] == name] for name in plan.variants}
        variants = [statistics.describe(name, runs) for name, runs in grouped.items()]
        tests = statistics.rank_tests(rows)
        plant = plan.base.task().plant_name()
        quality = statistics.compare_quality(folder, rows, plan.budget)
        return Batch(folder, plan.base.name, variants, tests, rows, plan.code, plant, quality)


def _kept(jobs: list[Job], folder: Path, on_cluster: bool) -> str:
    """Say what a stopped batch has saved, going by the files that are there."""
    left = [job for job in jobs if not is_finished(job.config, job.folder)]
    begun = [job for job in left if (job.folder / CHECKPOINT).exists()]
    kept = f"{folder} holds {len(jobs) - len(left):,} of {counted(len(jobs), 'run')} finished"
    if begun:
        kept += f", and a checkpoint of {len(begun):,} more"
    if on_cluster:
        kept += "; the cluster's jobs were cancelled, and their work is lost"
    return f"{kept}. Add --resume to continue."


def _require_resumable(plan: Plan, folder: Path) -> None:
    """Refuse a folder that was run with a plan from which this one cannot go on."""
    path = folder / PLAN
    if not path.exists():
        return
    before = read_plan(folder)
    # Some folders have the names in lower case, with spaces for hyphens.
    if list(map(_letters, before["variants"])) != list(map(_letters, plan.variants)):
        raise InputError(f"{folder}: was run with other variants, so it cannot be resumed")
    if not set(before["seeds"]) <= set(plan.seeds):
        raise InputError(f"{folder}: was run with other seeds; seeds can only be added")
    for data, config in zip(before["variants"].values(), plan.variants.values(), strict=True):
        earlier = stored_config(Document.of(data, str(path)), config.task().system)
        limits_were_raised(earlier, config, folder)


def _jobs(plan: Plan, folder: Path, plugins: Plugins, max_memory: float | None) -> Iterator[Job]:
    for number, (name, config) in enumerate(plan.variants.items(), 1):
        home = folder if len(plan.variants) == 1 else _home(folder, number, name)
        for seed in plan.seeds:
            seeded = config.model_copy(update={"seed": seed})
            yield Job(name, seeded, home / f"seed-{seed}", plugins, max_memory)


def _home(folder: Path, number: int, name: str) -> Path:
    """Return a variant's folder. Its number sets it apart where a file system ignores case."""
    wanted = f"{number}-{folder_name(name)}"
    alike = [path for path in folder.glob(f"{number}-*") if _letters(path.name) == _letters(wanted)]
    return min(alike, key=lambda path: (path.name != wanted, path.name), default=folder / wanted)


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.lower())


def _row(job: Job, folder: Path, failure: str | None) -> statistics.Row:
    """Return a run's row of the summary. One that failed has no figures."""
    task = job.config.task()
    figures = ("optimal", "generations", *statistics.COSTS)
    row: statistics.Row = {"variant": job.variant, "seed": job.config.seed, "success": False}
    row |= dict.fromkeys((*figures, task.MEASURE))
    if failure is None:
        try:
            run = load_run(job.folder, task.system)
        except InputError as error:
            failure = str(error)
        else:
            stored = run.stored()
            row |= {key: stored[key] for key in ("success", *figures)}
            row[task.MEASURE] = task.measure(run.verification, run.more_games)
    return {**row, "folder": job.folder.relative_to(folder).as_posix(), "error": failure}
