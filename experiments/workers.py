"""Running a batch's jobs in this process, or in one local process each."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

from bpfiles import InputError
from experiments.config import Config
from experiments.running import make_evolution, run_experiment
from gp.breeding import Plugins


class Job(NamedTuple):
    """One seed of one variant."""

    variant: str
    config: Config
    folder: Path
    plugins: Plugins


Finished = Iterator[tuple[Job, str | None]]
"""Each job as it ends, with the reason if it failed."""


def attempt(job: Job) -> str | None:
    """Run or resume a job, and return why it failed, if it did."""
    try:
        run_experiment(job.config, job.folder, True, plugins=job.plugins, alone=False)
    except InputError as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def run_here(jobs: Sequence[Job]) -> Finished:
    """Run the jobs one after another."""
    for job in jobs:
        yield job, attempt(job)


def run_in_processes(jobs: Sequence[Job], workers: int) -> Finished:
    """Give each job a process of its own, so that even a crash takes no other job with it."""
    # A fork starts at once, with the kernel and the solved game, and needs no pickling of plugins.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    waiting = list(reversed(jobs))
    running: dict[Any, tuple[Job, Any]] = {}
    if jobs:
        _warm_up(jobs[0].config)
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                job, (reader, writer) = waiting.pop(), context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(job, writer))
                process.start()
                writer.close()
                running[reader] = (job, process)
            for reader in wait(list(running)):
                job, process = running.pop(reader)
                yield job, _answer(reader, process)
    finally:
        for _, process in running.values():
            process.terminate()  # It saves its checkpoint first.
        for reader, (_, process) in running.items():
            _answer(reader, process)


def _warm_up(config: Config) -> None:
    from verification.engines import verify_seat

    evolution = make_evolution(config, Plugins())
    evolution.step()
    verify_seat(evolution.champion.player, "X")


def _answer(reader: Any, process: Any) -> str | None:
    with reader:
        try:
            answer: str | None = reader.recv()
            process.join()
        except EOFError:
            process.join()
            answer = f"its process ended with status {process.exitcode}"
    return answer


def _work(job: Job, writer: Any) -> None:
    # Ctrl-C reaches the parent, which passes it on once; a second signal would skip the save.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    logging.getLogger("bpevo").disabled = True
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    try:
        writer.send(attempt(job))
    except KeyboardInterrupt:
        writer.send("it was interrupted")


def _leave_with_parent() -> None:
    """An orphan would keep its folder locked, and the batch could not be resumed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
