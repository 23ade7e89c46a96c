"""Running a batch's jobs on a Dask cluster. A job's files travel with it, both ways."""

from __future__ import annotations

import contextlib
import logging
import queue
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bpevo.experiments.adoption import adopt_run
from bpevo.experiments.folder import CHAMPION, CHECKPOINT, CONFIG, FRONT, HISTORY, RESULT, claimed
from bpevo.experiments.jobs import Finished, Job, PackedJob, attempt
from bpfiles import InputError, MemoryLimit, Outputs, counted, guarded, write_file, writing

log = logging.getLogger("bpevo")

_CONNECT_SECONDS = 10
_TO_RESUME = (CONFIG, HISTORY, CHECKPOINT)
_LOST = "the scheduler was lost"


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
            stack.callback(_close, client)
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
                files = _read(job.folder, _TO_RESUME)
                packed = tuple(PackedJob.of(job))
                future = client.submit(_work, packed, files, version("bpevo"), pure=False)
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


def _close(client: Any) -> None:
    with contextlib.suppress(OSError):  # Closing on a scheduler that hangs times out.
        client.close(timeout=_CONNECT_SECONDS)


def _work(
    sent: tuple[Any, ...], files: dict[str, bytes], wanted: str
) -> tuple[str | None, dict[str, bytes]]:
    from distributed import get_worker

    if version("bpevo") != wanted:
        return f"the worker has bpevo {version('bpevo')}, not {wanted}", {}
    packed = PackedJob(*sent)
    worker, memory = get_worker(), MemoryLimit(packed.max_memory)
    task = worker.state.tasks[worker.get_current_task()]

    def reason_to_stop(more_bytes: int) -> str | None:
        # Dask cannot stop a running task. It marks it, also when the client was killed.
        return "it was cancelled" if task.state == "cancelled" else memory.exceeded(more_bytes)

    with tempfile.TemporaryDirectory(prefix="bpevo-") as scratch, guarded(reason_to_stop):
        folder = Path(scratch)
        for name, content in files.items():
            write_file(folder / name, content)
        failure = attempt(packed.job(folder)._replace(max_memory=None))
        front = [f"{FRONT}/{path.name}" for path in folder.glob(f"{FRONT}/*")]
        return failure, _read(folder, [*_TO_RESUME, CHAMPION, *front, RESULT])


def _read(folder: Path, names: Sequence[str]) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


def _bring_home(files: dict[str, bytes], job: Job) -> None:
    """Write in an order after any part of which the folder can still be resumed."""
    if CHAMPION not in files:  # The job failed before it saved anything.
        return
    outputs = Outputs(job.folder)
    adopt_run(outputs, job.config.subject)
    outputs.withdraw(RESULT)
    for name, old in _read(outputs.folder, (HISTORY, CHECKPOINT)).items():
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
