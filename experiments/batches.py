"""Running every variant of a plan on every seed, into one folder."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bpfiles import Document, InputError, write_json
from bpfiles.storage import writing
from experiments import statistics
from experiments.cluster import connect, run_on_cluster
from experiments.config import Config
from experiments.folder import claimed, default_folder, folder_name
from experiments.plans import Plan
from experiments.results import load_run
from experiments.running import Progress, is_finished
from experiments.stopping import Interrupted, limits_were_raised, signals_noted
from experiments.stored import read_stored
from experiments.summary import SUMMARY, Batch
from experiments.workers import Job, run_here, run_in_processes
from gp.breeding import Plugins

FORMAT = 1
PLAN = "batch.json"


def run_batch(
    plan: Plan,
    out: Path | None,
    resume: bool,
    workers: int,
    cluster: str | None,
    plugins: Plugins,
    progress: Progress | None,
) -> Batch:
    """Run or resume a batch. A seed's result does not depend on where it ran."""
    with contextlib.ExitStack() as stack:
        client = cluster and stack.enter_context(connect(cluster))
        folder = out or default_folder(f"{plan.base.name}-batch", resume)
        stack.enter_context(claimed(folder, resume, PLAN))
        _require_same_plan(plan, folder)
        jobs = list(_jobs(plan, folder, plugins))
        left = [job for job in jobs if not is_finished(job.config, job.folder)]
        _record_plan(plan, folder)
        if client:
            finished = run_on_cluster(left, client)
        else:
            finished = run_in_processes(left, workers) if workers > 1 else run_here(left)
        fresh: dict[Path, statistics.Row] = {}
        try:
            with signals_noted(folder, at_once=True), contextlib.closing(finished):  # type: ignore[type-var]
                for job, failure in finished:
                    fresh[job.folder] = _row(job, folder, failure)
                    if progress:
                        done = len(jobs) - len(left) + len(fresh)
                        progress({"done": done, "total": len(jobs), **fresh[job.folder]})
        except Interrupted as stop:
            raise Interrupted(stop.number, folder) from None
        rows = [fresh.get(job.folder) or _row(job, folder, None) for job in jobs]
        grouped = {name: [row for row in rows if row["variant"] == name] for name in plan.variants}
        variants = [statistics.describe(name, runs) for name, runs in grouped.items()]
        batch = Batch(folder, plan.base.name, variants, statistics.rank_tests(grouped), rows)
        batch.save()
        return batch


class _StoredPlan(BaseModel):
    seeds: list[int]
    variants: dict[str, dict[str, Any]]


def _require_same_plan(plan: Plan, folder: Path) -> None:
    path = folder / PLAN
    if not path.exists():
        return
    before = read_stored(path, FORMAT, _StoredPlan)
    if list(before["variants"]) != list(plan.variants):
        raise InputError(f"{folder}: was run with other variants, so it cannot be resumed")
    if not set(before["seeds"]) <= set(plan.seeds):
        raise InputError(f"{folder}: was run with other seeds; seeds can only be added")
    for name, config in plan.variants.items():
        old = Document.of(before["variants"][name], str(path)).validate(Config)
        limits_were_raised(old, config, folder)


def _record_plan(plan: Plan, folder: Path) -> None:
    with writing(folder):
        (folder / SUMMARY).unlink(missing_ok=True)
    variants = {name: config.data() for name, config in plan.variants.items()}
    write_json(folder / PLAN, {"format": FORMAT, "seeds": plan.seeds, "variants": variants})


def _jobs(plan: Plan, folder: Path, plugins: Plugins) -> Iterator[Job]:
    for number, (name, config) in enumerate(plan.variants.items(), 1):
        home = folder if len(plan.variants) == 1 else folder / f"{number}-{folder_name(name)}"
        for seed in plan.seeds:
            yield Job(
                name, config.model_copy(update={"seed": seed}), home / f"seed-{seed}", plugins
            )


def _row(job: Job, folder: Path, failure: str | None) -> statistics.Row:
    row: statistics.Row = {"variant": job.variant, "seed": job.config.seed, "success": False}
    row |= dict.fromkeys(("optimal", "generations", *statistics.MEASURES))
    if failure is None:
        try:
            run = load_run(job.folder)
        except InputError as error:
            failure = str(error)
        else:
            stored = {**run.stored(), "optimal_play_rate": run.verification.optimal_play_rate}
            row |= {key: stored[key] for key in row if key in stored}
    return {**row, "folder": job.folder.relative_to(folder).as_posix(), "error": failure}
