"""Places in which to run a program as it was before the search touched it."""

from __future__ import annotations

import contextlib
import gc
import math
import os
import random
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing import Pipe
from typing import Any, NamedTuple, Protocol, TypeVar

from bp import Program
from verification.checker.audit.transport import pack, unpack
from verification.checker.reach import Reach

_Answer = TypeVar("_Answer")

# Elsewhere there is no fork, or the system's libraries may crash after one.
CAN_FORK = sys.platform == "linux"
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; {pin}"
    "from verification.checker.audit import worker; worker.main()"
)


class Unavailable(Exception):
    """A job got no answer. The message says why."""


class OutOfTime(Unavailable):
    """A job was still running at its deadline."""


class Place(Protocol):
    """Runs jobs on a program."""

    description: str

    def run(self, job: Callable[[Program], _Answer], deadline: float) -> _Answer:
        """Return the job's answer by a `time.monotonic()`, or raise `Unavailable`."""

    def close(self) -> None:
        """End any process."""


def clean_place(program: Program, reach: Reach) -> Place:
    """Return the cleanest place that can be had. Call this before any of the program has run."""
    with contextlib.suppress(OSError):
        if CAN_FORK:
            return Forked(program, reach)
    with contextlib.suppress(Unavailable):
        return Spawned(program, reach)
    return Here(program)


class _OnObjects(NamedTuple):
    job: Callable[[Program, list[Any]], Any]
    ids: list[int]

    def run(self, known: dict[int, Any], program: Program) -> Any:
        return self.job(program, [known[id] for id in self.ids])


class Forked:
    """A copy of this process that only waits, and forks again for each job."""

    description = "in separate processes"

    def __init__(self, program: Program, reach: Reach) -> None:
        self._known = {**reach.shared, **reach.constants}
        self._connection, theirs = Pipe()
        drawn = random.getstate()
        with theirs:
            self._process = _fork(lambda: self._serve(program, theirs, drawn))

    def run(self, job: Callable[[Program], _Answer], deadline: float) -> _Answer:
        return self.run_at_once([job], deadline)[0]

    def run_on(
        self, job: Callable[[Program, list[Any]], _Answer], ids: list[int], deadline: float
    ) -> _Answer:
        """Like `run`, and give the job its own copies of objects that were known at the fork."""
        if not self._known.keys() >= set(ids):
            raise Unavailable("an object was found only during the search")
        return self.run(_OnObjects(job, ids), deadline)  # type: ignore[arg-type]

    def run_at_once(
        self, jobs: Sequence[Callable[[Program], _Answer]], deadline: float
    ) -> list[_Answer]:
        """Like `run`, for a few jobs side by side."""
        answers = []
        try:
            self._connection.send(jobs)
            for _ in jobs:
                if not self._connection.poll(_seconds_until(deadline)):
                    self.close()
                    raise OutOfTime("it did not finish in time")
                answers.append(self._connection.recv_bytes())
        except (OSError, EOFError):
            raise Unavailable("its process has ended") from None
        return [_opened(packed, self._known) for packed in answers]

    def close(self) -> None:
        if not self._connection.closed:
            self._connection.close()
            for end in (os.killpg, os.kill):
                with contextlib.suppress(OSError):
                    end(self._process, signal.SIGKILL)
            with contextlib.suppress(OSError):
                os.waitpid(self._process, 0)

    def _serve(self, program: Program, connection: Any, drawn: Any) -> None:
        self._connection.close()
        os.setpgid(0, 0)
        gc.freeze()  # The caller's garbage is not ours to finalise.
        silence()

        def work(job: Callable[[Program], Any], answers: Any) -> None:
            random.setstate(drawn)  # A fork seeds it afresh.
            if isinstance(job, _OnObjects):
                job = partial(job.run, self._known)
            answers.send_bytes(answer(lambda: job(program), self._known))

        while True:
            working = []
            for job in connection.recv():
                ours, theirs = Pipe(duplex=False)
                with theirs:
                    working.append((_fork(partial(work, job, theirs)), ours))
            for _, ours in working:
                with ours:
                    try:
                        connection.send_bytes(ours.recv_bytes())
                    except EOFError:
                        connection.send_bytes(b"")
            for process, _ in working:
                os.waitpid(process, 0)


class Spawned:
    """A new interpreter for each job, which gets the program as it is now."""

    description = Forked.description

    def __init__(self, program: Program, reach: Reach) -> None:
        try:
            self._program = pack(program, by_value=reach.own_modules)
        except Exception as error:
            raise Unavailable(f"the program cannot be sent there: {error}") from None

    def run(
        self, job: Callable[[Program], _Answer], deadline: float, hash_seed: int | None = None
    ) -> _Answer:
        seed = {} if hash_seed is None else {"PYTHONHASHSEED": str(hash_seed)}
        options = ["-O"] * sys.flags.optimize
        # There as here, importing bpevo keeps a user's `games.py` from standing in for ours.
        start = _START.format(pin="import bpevo; " if "bpevo" in sys.modules else "")
        try:
            done = subprocess.run(
                [sys.executable, *options, "-c", start, *map(str, sys.path)],
                input=pack((self._program, job)),
                capture_output=True,
                timeout=_seconds_until(deadline),
                env={**os.environ, **seed},
            )
        except subprocess.TimeoutExpired:
            raise OutOfTime("it did not finish in time") from None
        except OSError as error:
            raise Unavailable(f"no process can be started: {error}") from None
        return _opened(done.stdout, {})

    def close(self) -> None:
        pass


class Here:
    """This very process, in which the search may have left its traces."""

    description = "in the search's own process, since no other could be given the program"

    def __init__(self, program: Program) -> None:
        self._program = program

    def run(self, job: Callable[[Program], _Answer], deadline: float) -> _Answer:
        return job(self._program)

    def close(self) -> None:
        pass


def answer(job: Callable[[], Any], known: dict[int, Any]) -> bytes:
    """Run a job, and pack its answer or its fault."""
    try:
        return pack((job(), None), known)
    except Exception as error:
        return pack((None, f"{type(error).__name__}: {error}"))


def silence() -> None:
    """Keep a program that runs once more from printing again, and from taking the user's input."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w", errors="ignore")


def _opened(packed: bytes, known: dict[int, Any]) -> Any:
    found, fault = unpack(packed, known) if packed else (None, "its process crashed")
    if fault:
        raise Unavailable(fault)
    return found


def _seconds_until(deadline: float) -> float | None:
    return None if deadline == math.inf else min(max(deadline - time.monotonic(), 0), 10**6)


def _fork(work: Callable[[], None]) -> int:
    # Python warns of locks that other threads may hold. Every job has a deadline for that.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        process = os.fork()
    if process:
        return process
    status = 1
    try:
        work()
        status = 0
    finally:
        os._exit(status)
