"""Running jobs on a program as it was before the search touched it.

The best `Executor` is a copy of this process, forked before the search, that forks again for each
job. Without forks, each job gets a new interpreter and the pickled program. If that fails too, it
runs here. Pickles pass only between bpevo's own processes, and never through a file.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import io
import math
import os
import pickle
import random
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import cloudpickle

from bp import Event, Program
from bpfiles import neighbours
from bpfiles.budget import Budget
from verification.checker.audit.forking import (
    Channel,
    fork,
    free_locks,
    has_other_threads,
    leave_host,
    seconds_until,
    silence,
)
from verification.checker.purity.caches import CACHE_WRAPPER
from verification.checker.purity.reach import Reach
from verification.checker.purity.watch import has_changed

_Answer = TypeVar("_Answer")
# Elsewhere there is no fork, or the system's libraries may crash after one.
CAN_FORK = sys.platform == "linux"
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; {pin}"
    "from verification.checker.audit.processes import run_one_job; run_one_job(int(sys.argv[1]))"
)
LOOK_SECONDS = 0.25
"""How often a process looks whether the one that started it is still there."""
_TIDY_SECONDS = 1


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]  # cloudpickle has no types.
    known: Mapping[int, Any] = {}

    def persistent_id(self, value: Any) -> int | None:
        return id(value) if id(value) in self.known else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Event) and type(value) is not Event:
            # A subclass's constructor may take anything.
            return _event, (type(value), tuple(value)), getattr(value, "__dict__", None) or None
        if type(value) is CACHE_WRAPPER and not self.known:
            return _cache, (value.__wrapped__, value.cache_parameters())
        if type(value) is functools.cached_property:
            return type(value), (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def pack(value: Any, known: Mapping[int, Any] = {}, by_value: Iterable[str] = ()) -> bytes:
    """Pickle a value, with the code of the modules in `by_value`.

    A forked process has the objects in `known` too, so their ids are enough.
    """
    modules = {sys.modules[name] for name in by_value}
    modules -= set(map(sys.modules.get, cloudpickle.list_registry_pickle_by_value()))
    with contextlib.ExitStack() as stack, io.BytesIO() as buffer:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        packer = _Packer(buffer)
        packer.known = known
        packer.dump(value)
        return buffer.getvalue()


def unpack(packed: bytes, known: Mapping[int, Any] = {}) -> Any:
    """Undo `pack`."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, number: Any) -> Any:
            return known[number]

    return Unpacker(io.BytesIO(packed)).load()


def _event(kind: type[Event], fields: tuple[Any, ...]) -> Event:
    return tuple.__new__(kind, fields)


def _cache(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class Unavailable(Exception):
    """A job got no answer. The message says why."""


class Executor(Protocol):
    """A way to run jobs on a program."""

    description: str

    def run(self, job: Callable[[Program], _Answer], deadline: float) -> _Answer:
        """Return the job's answer by a `time.monotonic()`, or raise `Unavailable`."""

    def close(self) -> None:
        """End any process."""


def clean_executor(program: Program, reach: Reach) -> Executor:
    """Return the cleanest executor that can be had. Call this before any of the program has run."""
    with contextlib.suppress(OSError, RuntimeError):  # The system or a library may refuse a fork.
        if CAN_FORK:
            return Forked(program, reach)
    with contextlib.suppress(Unavailable):
        return Spawned(program, reach)
    return Here(program)


class Forked:
    """A copy of this process that only waits, and forks again for each job."""

    description = "in separate processes"

    def __init__(self, program: Program, reach: Reach) -> None:
        self._known = {**reach.shared, **reach.constants}
        self._channel, theirs = Channel.pair()
        self._is_busy = False
        host, drawn, is_threaded = os.getpid(), random.getstate(), has_other_threads()

        def serve() -> None:
            gc.disable()
            self._channel.close()
            leave_host(theirs.fileno())
            if is_threaded:
                free_locks(lambda lock: _is_as_watched(lock, reach))
            gc.freeze()  # The host's garbage is not ours to finalise.
            gc.enable()
            _Server(program, self._known, drawn, theirs, host).serve()

        with contextlib.closing(theirs), contextlib.ExitStack() as on_failure:
            on_failure.callback(self._channel.close)
            self._process = fork(serve)
            on_failure.pop_all()

    def run(self, job: Callable[[Program], _Answer], deadline: float) -> _Answer:
        return self.run_at_once([job], deadline)[0]

    def run_at_once(
        self, jobs: Sequence[Callable[[Program], _Answer]], deadline: float
    ) -> list[_Answer]:
        """Like `run`, for a few jobs side by side."""
        try:
            self._is_busy = True
            self._channel.send(pickle.dumps((jobs, deadline)), deadline)
            answers = [self._channel.receive(deadline) for _ in jobs]
            self._is_busy = False
        except OSError:
            self.close()
            if time.monotonic() >= deadline:
                raise Unavailable("it did not finish in time") from None
            raise Unavailable("its process has ended") from None
        return [_opened(packed, self._known) for packed in answers]

    def close(self) -> None:
        if self._channel.fileno() < 0:
            return
        try:
            if self._is_busy:  # If the copy ends its jobs itself, they leave no zombies.
                self._channel.hang_up(time.monotonic() + _TIDY_SECONDS)
        finally:
            self._channel.close()
            # Until it has a group of its own, it has no jobs. So this order misses none.
            for end in (os.kill, os.killpg):
                with contextlib.suppress(OSError):
                    end(self._process, signal.SIGKILL)
            with contextlib.suppress(OSError):  # The host may collect all children itself.
                os.waitpid(self._process, 0)


class _Server(NamedTuple):
    """The waiting copy. It ends, and its jobs with it, once the host hangs up or is gone."""

    program: Program
    known: dict[int, Any]
    drawn: Any
    """The state of `random`, which a fork seeds afresh."""
    channel: Channel
    host: int

    def serve(self) -> None:
        while True:
            self._wait_for(self.channel, math.inf)
            jobs, deadline = pickle.loads(self.channel.receive())
            for packed in self._answers(jobs, deadline):
                self.channel.send(packed, deadline)

    def _answers(self, jobs: Sequence[Any], deadline: float) -> list[bytes]:
        with contextlib.ExitStack() as stack:
            channels = []
            for job in jobs:
                ours, theirs = Channel.pair()
                stack.callback(ours.close)
                with contextlib.closing(theirs):
                    process = fork(partial(self._work, job, theirs))
                stack.callback(os.waitpid, process, 0)
                stack.callback(os.kill, process, signal.SIGKILL)
                channels.append(ours)
            return [self._answer_from(channel, deadline) for channel in channels]

    def _answer_from(self, channel: Channel, deadline: float) -> bytes:
        self._wait_for(channel, deadline)
        try:
            return channel.receive(deadline)
        except ConnectionError:
            return b""

    def _wait_for(self, channel: Channel, deadline: float) -> None:
        poll = select.poll()
        for watched in (channel, self.channel):
            poll.register(watched, select.POLLIN)
        while os.getppid() == self.host and time.monotonic() < deadline:
            if ready := dict(poll.poll(1000 * LOOK_SECONDS)):
                if channel.fileno() in ready:
                    return
                break  # While it waits for answers, all that the host can do is to hang up.
        raise SystemExit

    def _work(self, job: Callable[[Program], Any], answers: Channel) -> None:
        self.channel.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        random.setstate(self.drawn)
        answers.send(answer(lambda: job(self.program), self.known))


class Spawned:
    """A new interpreter for each job, which gets the program as it is now."""

    description = Forked.description

    def __init__(self, program: Program, reach: Reach) -> None:
        try:
            self._program = pack(program, by_value=reach.own_modules)
        except Exception as error:
            raise Unavailable(f"the program cannot be sent there: {error}") from None

    def run(self, job: Callable[[Program], _Answer], deadline: float) -> _Answer:
        options = ["-O"] * sys.flags.optimize
        # There as here, importing bpevo keeps a user's `games.py` from standing in for ours.
        start = _START.format(pin="import bpevo; " if "bpevo" in sys.modules else "")
        try:
            with (
                _sigpipe_held_back(),
                subprocess.Popen(
                    [sys.executable, *options, "-c", start, str(os.getpid()), *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                ) as process,
            ):
                try:
                    request = pack((neighbours.folders(), self._program, pack(job)))
                    packed, _ = process.communicate(request, seconds_until(deadline))
                finally:
                    process.kill()
                    process.wait()
        except subprocess.TimeoutExpired:
            raise Unavailable("it did not finish in time") from None
        except OSError as error:
            raise Unavailable(f"no process can be started: {error}") from None
        found: _Answer = _opened(packed, {})
        return found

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
        with Budget():
            found = job()
        return pack((found, None), known)
    except Exception as error:
        return pack((None, f"{type(error).__name__}: {error}"))


def _opened(packed: bytes, known: dict[int, Any]) -> Any:
    found, fault = unpack(packed, known) if packed else (None, "its process crashed")
    if fault:
        raise Unavailable(fault)
    return found


def _is_as_watched(lock: Any, reach: Reach) -> bool:
    """Whether the program can reach a lock, and it was no different when the check began."""
    return id(lock) in reach.objects and not has_changed(reach.objects[id(lock)])


@contextlib.contextmanager
def _sigpipe_held_back() -> Iterator[None]:
    """Keep a write to a process that has died from ending a host that does not ignore SIGPIPE."""
    if sys.platform == "win32" or signal.getsignal(signal.SIGPIPE) is signal.SIG_IGN:
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
    try:
        yield
    finally:
        if signal.SIGPIPE in signal.sigpending():
            signal.sigwait([signal.SIGPIPE])
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def run_one_job(host: int) -> None:
    """In a `Spawned` interpreter, answer the job on standard input, unless `host` ends first."""
    threading.Thread(target=_end_with, args=(host,), daemon=True).start()
    request = sys.stdin.buffer.read()
    with os.fdopen(os.dup(1), "wb") as output:
        silence()
        folders, program, job = unpack(request)
        for folder in folders:
            neighbours.folder_at(folder)
        output.write(answer(lambda: unpack(job)(unpack(program)), {}))


def _end_with(host: int) -> None:
    # On Windows a process keeps its parent's number, and a launcher may stand in between.
    while sys.platform == "win32" or os.getppid() == host:
        time.sleep(LOOK_SECONDS)
    os._exit(1)
