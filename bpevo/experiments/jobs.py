"""One run of a batch: running it in this process, and packing it for another.

Running a batch's jobs in one local process each.
"""

from __future__ import annotations

import _thread
import contextlib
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

import cloudpickle

from bpevo.experiments.config import Config
from bpevo.experiments.config_files import stored_config
from bpevo.experiments.packing import pickled
from bpevo.experiments.running import make_evolution, run_experiment
from bpfiles import Document, InputError, LimitReached, described, limited
from gp import Plugins


class Job(NamedTuple):
    """One seed of one variant."""

    variant: str
    config: Config
    folder: Path
    plugins: Plugins
    max_memory: float | None


Finished = Iterator[tuple[Job, str | None]]
"""Each job as it ends, with the reason if it failed."""


def attempt(job: Job) -> str | None:
    """Run or resume a job, and return why it failed, if it did."""
    try:
        with limited(None, job.max_memory):
            run_experiment(job.config, job.folder, True, plugins=job.plugins, alone=False)
    except (InputError, LimitReached) as error:
        return str(error)
    except Exception as error:
        return described(error)
    return None


class PackedJob(NamedTuple):
    """A job on its way to a process that shares nothing with this one."""

    config: dict[str, Any]
    code: bytes
    max_memory: float | None

    @classmethod
    def of(cls, job: Job) -> PackedJob:
        """Pack a job."""
        code = pickled(job.plugins, job.config.plant or job.config.python_game)
        return cls(job.config.data(), code, job.max_memory)

    def job(self, folder: Path) -> Job:
        """Unpack the job, to be run in `folder`."""
        plugins, subject = cloudpickle.loads(self.code)
        config = stored_config(Document.of(self.config, "config"), subject)
        return Job("", config, folder, plugins, self.max_memory)


def run_here(jobs: Sequence[Job]) -> Finished:
    """Run the jobs one after another."""
    for job in jobs:
        yield job, attempt(job)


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
