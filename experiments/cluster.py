"""Running a batch's jobs on a Dask cluster. A job's files travel with it, both ways."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bpfiles import Document, InputError, write_file
from bpfiles.storage import writing
from experiments.config import Config
from experiments.folder import CHECKPOINT, CONFIG, HISTORY, RESULT, claimed
from experiments.workers import Finished, Job, attempt
from gp.breeding import Plugins

_CONNECT_SECONDS = 10


def connect(address: str) -> Any:
    """Return a client of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--cluster needs Dask: in a clone, run pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there: {error}") from None
    if not client.nthreads():
        logging.getLogger("bpevo").info("The cluster has no workers yet; waiting for one.")
    return client


def run_on_cluster(jobs: Sequence[Job], client: Any) -> Finished:
    """Run the jobs. If a worker dies, the scheduler repeats its job on another."""
    from distributed import as_completed

    futures = {
        client.submit(
            _work,
            job.config.data(),
            job.plugins,
            _files_in(job.folder),
            version("bpevo"),
            pure=False,
        ): job
        for job in jobs
    }
    for future in as_completed(list(futures), loop=client.loop):
        job = futures.pop(future)
        try:
            failure, files = future.result()
            with claimed(job.folder, True, CONFIG):
                _store(files, job.folder)
        except Exception as error:
            failure = f"{type(error).__name__}: {error}"
        yield job, failure


def _work(
    data: dict[str, Any], plugins: Plugins, files: dict[str, bytes], wanted: str
) -> tuple[str | None, dict[str, bytes]]:
    if version("bpevo") != wanted:
        return f"the worker has bpevo {version('bpevo')}, not {wanted}", {}
    with tempfile.TemporaryDirectory(prefix="bpevo-") as scratch:
        _store(files, Path(scratch))
        config = Document.of(data, "config").validate(Config)
        return attempt(Job("", config, Path(scratch), plugins)), _files_in(Path(scratch))


def _files_in(folder: Path) -> dict[str, bytes]:
    paths = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _store(files: dict[str, bytes], folder: Path) -> None:
    """Write in an order after any part of which the folder can still be resumed."""
    if files:
        with writing(folder):
            (folder / RESULT).unlink(missing_ok=True)
    order = {CONFIG: -2, HISTORY: -1, CHECKPOINT: 1, RESULT: 2}
    for name in sorted(files, key=lambda name: order.get(name, 0)):
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"a worker sent the file name {name!r}, which is outside the run")
        with writing(path):
            path.parent.mkdir(exist_ok=True)
        write_file(path, files[name])
