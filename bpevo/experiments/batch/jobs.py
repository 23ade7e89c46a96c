"""Running a batch's jobs: here, in one local process each, or on a Dask cluster.

Each way yields the jobs as they end, and a job that fails takes no other with it. On a cluster, a
job's files travel with it, both ways.
"""

from __future__ import annotations

import _thread
import contextlib
import logging
import multiprocessing
import os
import queue
import signal
import sys
import tempfile
import threading
from collections.abc import Generator, Iterator, Sequence
from importlib.metadata import version
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from bpevo.experiments.folder import CHECKPOINT, FRONT, HISTORY, RESULT, TESTS, claimed
from bpevo.experiments.packing import pickled
from bpevo.experiments.running import make_evolution, run_experiment
from bpevo.subjects.choosing import code_of, stored_config
from bpevo.subjects.subject import CHAMPION, CONFIG
from bpevo.subjects.task import Config
from bpfiles.budget import Budget, LimitReached
from bpfiles.errors import InputError, counted, described
from bpfiles.schema import Document
from bpfiles.writing import Outputs, write_file, writing
from gp.plugins import Plugins

log = logging.getLogger("bpevo")

_CONNECT_SECONDS = 10
_TO_RESUME = (CONFIG, HISTORY, CHECKPOINT)
_LOST = "the scheduler was lost"
# A fork starts at once, with the kernel and the solved game, but is safe only on Linux.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_MOST_ON_WINDOWS = 60
"""Windows cannot wait on more pipes at once."""


class Job(NamedTuple):
    """One seed of one variant."""

    variant: str
    config: Config
    folder: Path
    plugins: Plugins
    max_memory: float | None


Finished = Generator[tuple[Job, str | None], None, None]
"""Each job as it ends, with the reason if it failed."""


def attempt(job: Job) -> str | None:
    """Run or resume a job, and return why it failed, if it did."""
    try:
        with Budget(megabytes=job.max_memory):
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
        return cls(job.config.data(), pickled(job.plugins, code_of(job.config)), job.max_memory)

    def job(self, folder: Path) -> Job:
        """Unpack the job, to be run in `folder`."""
        plugins, system = cloudpickle.loads(self.code)
        config = stored_config(Document.of(self.config, "config"), system)
        return Job("", config, folder, plugins, self.max_memory)


def run_here(jobs: Sequence[Job]) -> Finished:
    """Run the jobs one after another."""
    for job in jobs:
        yield job, attempt(job)


def starts_afresh() -> bool:
    """Return whether a worker process starts with nothing of this one's."""
    return START_METHOD != "fork"


def run_in_processes(jobs: Sequence[Job], workers: int) -> Finished:
    """Give each job a process of its own, so that even a crash takes no other job with it."""
    context: Any = multiprocessing.get_context(START_METHOD)
    if sys.platform == "win32":
        workers = min(workers, _MOST_ON_WINDOWS)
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
    """Compile what a run needs, so that the workers need not each do it."""
    with contextlib.suppress(LimitReached):  # Each job will meet it again, and say so.
        evolution = make_evolution(config.model_copy(update={"population": 4}), Plugins())
        evolution.step()
        config.task().warm_up(evolution.problem.program(evolution.champion.genome))


def _answer(reader: Any, process: Any) -> str | None:
    """Wait for a worker to end, and return why its job failed, if it did."""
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


@contextlib.contextmanager
def connect(address: str) -> Iterator[Any]:
    """Give a client of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--cluster needs Dask; run: pip install "dask[distributed]"') from None
    with contextlib.ExitStack() as stack:
        # Dask logs a lost connection as tracebacks, and we report it in a sentence.
        noisy = logging.getLogger("distributed.client"), logging.getLogger("distributed.batched")
        for logger in noisy:
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            stack.callback(_disconnect, client)
            if not client.nthreads():
                log.info("The cluster has no workers yet; waiting for one.")
        except (OSError, ValueError) as error:
            raise InputError(f"{address}: no Dask scheduler answers there: {error}") from None
        yield client


def run_on_cluster(jobs: Sequence[Job], client: Any) -> Finished:
    """Run the jobs, and cancel them if the caller stops. A dead worker's job is repeated."""
    from distributed.comm import CommClosedError

    address, running = client.scheduler.address, dict[Any, Job]()
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    left = dict.fromkeys(job.folder for job in jobs)
    try:
        for job in jobs:
            if client.status == "running":
                files = _files_in(job.folder, _TO_RESUME)
                packed = tuple(PackedJob.of(job))
                future = client.submit(
                    _work_on_cluster, packed, files, version("bpevo"), pure=False
                )
                running[future] = job
                future.add_done_callback(ended.put)
        while running:
            try:
                future = ended.get(timeout=0.2)
            except queue.Empty:
                if client.status == "running":
                    continue
                break
            try:
                failure, files = future.result(timeout=_CONNECT_SECONDS * 6)
                with claimed(running[future].folder, True, CONFIG):
                    _bring_home(files, running[future])
            except Exception as error:
                # Fetching a result can meet the broken connection before the client notices it.
                if client.status != "running" or isinstance(error, CommClosedError):
                    break
                failure = f"{type(error).__name__}: {error}"
            del left[running[future].folder]
            yield running.pop(future), failure
    finally:
        for future in running:
            future.release()
    if left:
        log.warning(
            "The Dask scheduler at %s stopped answering, with %s unfinished. The others "
            "are saved; start it again, and add --resume.",
            address,
            counted(len(left), "run"),
        )
        yield from ((job, _LOST) for job in jobs if job.folder in left)


def _disconnect(client: Any) -> None:
    with contextlib.suppress(OSError):  # Closing on a scheduler that hangs times out.
        client.close(timeout=_CONNECT_SECONDS)


def _work_on_cluster(
    sent: tuple[Any, ...], files: dict[str, bytes], wanted: str
) -> tuple[str | None, dict[str, bytes]]:
    from distributed import get_worker

    if version("bpevo") != wanted:
        return f"the worker has bpevo {version('bpevo')}, not {wanted}", {}
    packed = PackedJob(*sent)
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def reason_to_stop() -> str | None:
        # Dask cannot stop a running task. It marks it, also when the client was killed.
        return "it was cancelled" if task.state == "cancelled" else None

    budget = Budget(megabytes=packed.max_memory, stop_if=reason_to_stop)
    with tempfile.TemporaryDirectory(prefix="bpevo-") as scratch, budget:
        folder = Path(scratch)
        for name, content in files.items():
            write_file(folder / name, content)
        failure = attempt(packed.job(folder)._replace(max_memory=None))
        front = [f"{FRONT}/{path.name}" for path in folder.glob(f"{FRONT}/*")]
        return failure, _files_in(folder, [*_TO_RESUME, TESTS, CHAMPION, *front, RESULT])


def _files_in(folder: Path, names: Sequence[str]) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


def _bring_home(files: dict[str, bytes], job: Job) -> None:
    """Write in an order after any part of which the folder can still be resumed."""
    if CHAMPION not in files:  # The job failed before it saved anything.
        return
    outputs = Outputs(job.folder)
    outputs.withdraw(RESULT)
    for name, old in _files_in(outputs.folder, (HISTORY, CHECKPOINT)).items():
        # The worker went on from the checkpoint, and a history that only grows loses nothing.
        if name == CHECKPOINT or files.get(name, b"").startswith(old):
            outputs.adopt(name, old)
    for name, content in files.items():
        path = outputs.folder / name
        if not path.parent.resolve().is_relative_to(outputs.folder.resolve()):
            raise InputError(f"a worker sent the file name {name!r}, which is outside the run")
        with writing(path):
            path.parent.mkdir(exist_ok=True)
        if name == RESULT:
            outputs.tidy(FRONT, keep=files)
        outputs.write(name, content)
