"""Running every variant of a plan on every seed, into one folder."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bpevo.experiments import statistics
from bpevo.experiments.cluster import connect, run_on_cluster
from bpevo.experiments.config_files import stored_config, with_keys_of
from bpevo.experiments.folder import (
    CHECKPOINT,
    PLAN,
    REPORT,
    SUMMARY,
    TABLES,
    claimed,
    default_folder,
    folder_name,
    read_stored,
)
from bpevo.experiments.interruption import Interrupted, signals_noted
from bpevo.experiments.jobs import Job, run_here, run_in_processes, starts_afresh
from bpevo.experiments.packing import pickled
from bpevo.experiments.plans import Plan
from bpevo.experiments.results import load_run
from bpevo.experiments.running import Progress, is_finished
from bpevo.experiments.statistics import compare_quality
from bpevo.experiments.stopping import limits_were_raised
from bpevo.experiments.summary import Batch
from bpevo.report import latex
from bpfiles import Document, InputError, Outputs, activity, counted, json_text
from gp import Plugins

FORMAT = 1


def run_batch(
    plan: Plan,
    out: Path | None,
    resume: bool,
    workers: int,
    cluster: str | None,
    plugins: Plugins,
    max_memory: float | None,
    progress: Progress | None,
) -> Batch:
    """Run or resume a batch. A seed's result does not depend on where it ran."""
    if cluster or (workers > 1 and starts_afresh()):
        pickled(plugins, plan.code)
    with contextlib.ExitStack() as stack:
        client = cluster and stack.enter_context(connect(cluster))
        folder = out or default_folder(f"{plan.base.name}-batch", resume)
        stack.enter_context(claimed(folder, resume, PLAN))
        outputs, earlier = Outputs(folder), _earlier_plan(plan, folder)
        jobs = list(_jobs(plan, folder, plugins, max_memory))
        left = [job for job in jobs if not is_finished(job.config, job.folder)]
        if earlier and not outputs.knows(PLAN):
            _adopt(earlier, outputs)
        outputs.withdraw(SUMMARY)
        outputs.remove(REPORT)
        outputs.write(PLAN, json_text(_plan_data(plan)))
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
            raise Interrupted(stop.number, folder, _kept(jobs, folder, bool(cluster))) from None
        batch = _summary(plan, folder, fresh)
        batch.save()
        return batch


def _summary(plan: Plan, folder: Path, known: dict[Path, statistics.Row]) -> Batch:
    with activity("Summing up the runs"):
        jobs = _jobs(plan, folder, Plugins(), None)
        rows = [known.get(job.folder) or _row(job, folder, None) for job in jobs]
        grouped = {name: [row for row in rows if row["variant"] == name] for name in plan.variants}
        variants = [statistics.describe(name, runs) for name, runs in grouped.items()]
        tests = statistics.rank_tests(rows)
        plant = plan.base.plant.name if plan.base.plant else None
        quality = compare_quality(folder, rows, plan.budget)
        return Batch(folder, plan.base.name, variants, tests, rows, plan.code, plant, quality)


def _kept(jobs: list[Job], folder: Path, on_cluster: bool) -> str:
    """Say what a stopped batch has saved, going by the files that are there."""
    left = [job for job in jobs if not is_finished(job.config, job.folder)]
    begun = sum((job.folder / CHECKPOINT).exists() for job in left)
    return (
        f"{folder} holds {len(jobs) - len(left):,} of {counted(len(jobs), 'run')} finished"
        + (f", and a checkpoint of {begun:,} more" if begun else "")
        + ("; the cluster's jobs were cancelled, and their work is lost" if on_cluster else "")
        + ". Add --resume to continue."
    )


class _StoredPlan(BaseModel):
    seeds: list[int]
    variants: dict[str, dict[str, Any]]


def _earlier_plan(plan: Plan, folder: Path) -> Plan | None:
    """Return the plan that a folder was run with, if any; refuse one that `plan` cannot resume."""
    path = folder / PLAN
    if not path.exists():
        return None
    before = read_stored(path, FORMAT, _StoredPlan)
    # Earlier releases stored the names in lower case, with spaces for hyphens.
    if list(map(_letters, before["variants"])) != list(map(_letters, plan.variants)):
        raise InputError(f"{folder}: was run with other variants, so it cannot be resumed")
    if not set(before["seeds"]) <= set(plan.seeds):
        raise InputError(f"{folder}: was run with other seeds; seeds can only be added")
    variants = {}
    for name, config in zip(before["variants"], plan.variants.values(), strict=True):
        variants[name] = stored_config(
            Document.of(before["variants"][name], str(path)), config.subject
        )
        limits_were_raised(variants[name], config, folder)
    return Plan(variants, tuple(before["seeds"]), True)


def _adopt(earlier: Plan, outputs: Outputs) -> None:
    """In a folder without a record, recognise the files that are as its plan would make them."""
    stored = read_stored(outputs.folder / PLAN, FORMAT, _StoredPlan)
    outputs.adopt(PLAN, json_text(with_keys_of(stored, _plan_data(earlier))))
    batch = _summary(earlier, outputs.folder, {})
    tests = statistics.rank_tests(batch.runs, _first_releases_test)
    as_released = dataclasses.replace(batch, tests=tests, quality=None).files()
    as_released[TABLES[-1]] = latex.tabular(*batch.table())
    for name, content in (*batch.files().items(), *as_released.items()):
        outputs.adopt(name, content)


def _first_releases_test(first: Sequence[float], second: Sequence[float]) -> statistics.Row:
    """Its p is wrong with ties, and serves only to recognise that release's files."""
    from scipy import stats

    pairs, all_tied = len(first) * len(second), len({*first, *second}) == 1
    above, p_value = (pairs / 2, 1) if all_tied else stats.mannwhitneyu(first, second)
    return {"first_better": 1 - float(above) / pairs, "p_value": float(p_value)}


def _plan_data(plan: Plan) -> dict[str, Any]:
    variants = {name: config.data() for name, config in plan.variants.items()}
    return {"format": FORMAT, "seeds": plan.seeds, "variants": variants}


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
    row: statistics.Row = {"variant": job.variant, "seed": job.config.seed, "success": False}
    measures = statistics.OF_CONTROLLERS if job.config.plant else statistics.MEASURES
    row |= dict.fromkeys(("optimal", "generations", *measures))
    if failure is None:
        try:
            run = load_run(job.folder, job.config.subject)
        except InputError as error:
            failure = str(error)
        else:
            stored = {**run.stored(), measures[-1]: getattr(run.verification, measures[-1])}
            if job.config.plant and not run.verification.is_correct:
                stored["given_up"] = None  # Blocking nothing would look best.
            row |= {key: stored[key] for key in row if key in stored}
    return {**row, "folder": job.folder.relative_to(folder).as_posix(), "error": failure}
