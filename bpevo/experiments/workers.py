"""Running a batch's jobs in one local process each."""

from __future__ import annotations

import _thread
import contextlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Sequence
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from bpevo.experiments.config import Config
from bpevo.experiments.jobs import Finished, Job, PackedJob, attempt
from bpevo.experiments.running import make_evolution
from bpfiles import LimitReached, described
from gp import Plugins

# A fork starts at once, with the kernel and the solved game, but is safe only on Linux.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_MOST_ON_WINDOWS = 60
"""Windows cannot wait on more pipes at once."""


def starts_afresh() -> bool:
    """Return whether a worker process starts with nothing of this one's."""
    return START_METHOD != "fork"


def run_in_processes(jobs: Sequence[Job], workers: int) -> Finished:
    """Give each job a process of its own, so that even a crash takes no other job with it."""
    context: Any = multiprocessing.get_context(START_METHOD)
    workers = min(workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else workers
    waiting = list(reversed(jobs))
    running: dict[Any, tuple[Job, Any]] = {}
    if jobs:
        _warm_up(jobs[0].config)
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                job, (reader, writer) = waiting.pop(), context.Pipe()
                sent = PackedJob.of(job) if starts_afresh() else job
                process = context.Process(target=_work, args=(sent, job.folder, writer))
                process.start()
                writer.close()
                running[reader] = (job, process)
            # With a timeout, since on Windows Ctrl-C does not end a wait.
            for reader in wait(list(running), timeout=0.5):
                job, process = running.pop(reader)
                yield job, _answer(reader, process)
    finally:
        # A message rather than a signal, which on Windows would leave no time to save.
        for reader in running:
            with contextlib.suppress(OSError):
                reader.send("stop")
        for reader, (_, process) in running.items():
            _answer(reader, process)


def _warm_up(config: Config) -> None:
    with contextlib.suppress(LimitReached):  # Each job will meet it again, and say so.
        evolution = make_evolution(config.model_copy(update={"population": 4}), Plugins())
        evolution.step()
        if not config.plant:  # Its checker has nothing to compile.
            evolution.problem.confirm(evolution.problem.program(evolution.champion.genome), 0)


def _answer(reader: Any, process: Any) -> str | None:
    with reader:
        try:
            answer: str | None = reader.recv()
            process.join()
        except (EOFError, OSError):
            process.join()
            answer = f"its process ended with status {process.exitcode}"
            if starts_afresh() and process.exitcode == 1:
                answer += '; a script that uses workers needs `if __name__ == "__main__":`'
    return answer


def _work(job: Job | PackedJob, folder: Path, pipe: Any) -> None:
    # Ctrl-C reaches the parent, which passes it on once; a second signal would skip the save.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    answer: str | None
    try:
        threading.Thread(target=_heed_parent, args=(pipe,), daemon=True).start()
        logging.getLogger("bpevo").setLevel(logging.WARNING)
        answer = attempt(job.job(folder) if isinstance(job, PackedJob) else job)
    except KeyboardInterrupt:
        answer = "it was interrupted"
    except Exception as error:
        answer = f"its functions could not be loaded in its process: {described(error)}"
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pipe.send(answer)


def _heed_parent(pipe: Any) -> None:
    """Stop when asked. Also leave with the parent, since an orphan would keep its folder locked."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    if parent.sentinel not in wait([pipe, parent.sentinel]):
        _thread.interrupt_main(signal.SIGTERM)
        parent.join()
    os._exit(1)
