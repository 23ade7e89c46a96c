"""One run of a batch: running it in this process, and packing it for another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from bpevo.experiments.config import Config
from bpevo.experiments.config_files import stored_config
from bpevo.experiments.packing import pickled
from bpevo.experiments.running import run_experiment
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
