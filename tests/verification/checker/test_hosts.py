"""The checker lives with the threads, signals, descriptors and tracers of whoever calls it."""

import asyncio
import gc
import importlib
import logging
import multiprocessing
import os
import queue
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from bp import Constant, Event, Program, sync
from bp.program import recipe_of
from verification import check
from verification.checker.audit import processes
from verification.checker.purity.monitor import Monitor

pytestmark = pytest.mark.skipif(not processes.CAN_FORK, reason="needs fork")
log = logging.getLogger("hosted")


def counter(name):
    for number in range(3):
        yield sync(request=Event(name, number))
        log.warning("counted %d", number)
        print("counted", number)


def program_of(function, *arguments):
    program = Program()
    for argument in arguments:
        program.add(function, argument)
    return program


def outcome():
    result = check(program_of(counter, "a", "b"))
    return result.verdict, result.states, "in separate processes" in str(result.rests_on)


PROVEN = ("holds", 16, True)


def place(kind=processes.Forked, function=counter):
    program = program_of(function, "job")
    return kind(program, Monitor(recipe_of(program), True).reach)


def answer_of(job):
    forked = place()
    try:
        return forked.run(job, time.monotonic() + 60)
    finally:
        forked.close()


@pytest.fixture
def held_at_the_fork(monkeypatch):
    """Have another thread hold a lock at the very moment of the fork."""
    real, host = os.fork, os.getpid()

    def arrange(lock):
        def fork():
            if os.getpid() != host:
                return real()
            with ThreadPoolExecutor(1) as other:
                other.submit(lock.acquire).result()
                process = real()
                if not process:
                    other.shutdown = lambda wait: None
                    return process
                other.submit(lock.release).result()
            return process

        monkeypatch.setattr(os, "fork", fork)

    over = threading.Event()
    bystander = threading.Thread(target=over.wait)
    bystander.start()
    yield arrange
    over.set()
    bystander.join()


@pytest.mark.parametrize("kind", [threading.Lock, threading.RLock])
def test_a_lock_that_another_thread_holds_at_the_fork(held_at_the_fork, kind):
    lock = kind()

    class Table(Constant):
        def size(self):
            with lock:
                return 2

    def reader(table):
        yield sync(request=Event("size", table.size()))

    held_at_the_fork(lock)
    assert check(program_of(reader, Table())).verdict == "holds"


def test_only_a_thread_that_is_not_ours_sends_the_copy_looking_for_locks():
    script = """
import sys, threading
from bpevo.cli.shell import working
from verification.checker.audit.forking import has_other_threads

with working("checking"):
    print(has_other_threads(), file=sys.__stdout__)
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    print(has_other_threads(), file=sys.__stdout__)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["False", "True"]


def test_a_log_queue_that_is_locked_at_the_fork_and_has_no_reader_there(held_at_the_fork):
    records = queue.Queue(1)

    class Blocking(logging.Handler):
        def emit(self, record):
            records.put(record)

    reader = threading.Thread(target=lambda: list(iter(records.get, None)))
    reader.start()
    log.addHandler(handler := Blocking())
    held_at_the_fork(records.mutex)
    try:
        assert outcome() == PROVEN
    finally:
        log.removeHandler(handler)
        records.put(None)
        reader.join()


def imported_size(program):
    return importlib.import_module("slow").SIZE


def test_an_import_that_another_thread_is_in_the_middle_of(monkeypatch):
    gate = threading.Barrier(2)
    monkeypatch.setattr(sys, "gate", (os.getpid(), gate), raising=False)
    monkeypatch.syspath_prepend(Path.cwd())
    Path("slow.py").write_text(
        "import os, sys\n"
        "if os.getpid() == sys.gate[0]: sys.gate[1].wait(); sys.gate[1].wait()\n"
        "SIZE = 3"
    )
    with ThreadPoolExecutor(1) as other:
        other.submit(importlib.import_module, "slow")
        gate.wait()
        try:
            assert answer_of(imported_size) == 3
        finally:
            gate.wait()


def test_checks_in_several_threads_leave_the_process_as_it_was():
    before = gc.isenabled(), psutil.Process().children()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: outcome(), range(8))) == [PROVEN] * 8
    assert (gc.isenabled(), psutil.Process().children()) == before


def test_a_check_inside_an_event_loop():
    async def both():
        return outcome(), await asyncio.to_thread(outcome)

    assert asyncio.run(both()) == (PROVEN, PROVEN)


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_check_in_a_daemonic_worker():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(outcome) == PROVEN


def test_a_debuggers_trace_function_stays_in_the_host():
    host, lines, before = os.getpid(), [], sys.gettrace()

    def trace(frame, event, argument):
        if frame.f_code is not counter.__code__:
            return None
        if os.getpid() != host:
            os._exit(1)
        lines.append((time.time(), dict(frame.f_locals)))
        return trace

    sys.settrace(trace)
    try:
        found, after = outcome(), sys.gettrace()
    finally:
        sys.settrace(before)
    assert (found, after) == (PROVEN, trace)
    assert lines


def test_a_signals_handler_is_no_part_of_the_step_that_it_interrupts():
    times = []
    before = signal.signal(signal.SIGVTALRM, lambda number, frame: times.append(time.time()))

    def busy(name):
        yield sync(request=Event(name, sum(number for number in range(100_000))))

    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
    try:
        result = check(program_of(busy, "sum"))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert (result.verdict, result.reason) == ("holds", None)
    assert times


def test_the_audit_keeps_none_of_the_hosts_pipes_open():
    reading, writing = os.pipe()
    forked = place()
    try:
        os.close(writing)
        assert os.read(reading, 1) == b""
    finally:
        forked.close()
        os.close(reading)


def spinner(file):
    yield sync(request=Event("begin"))
    os.symlink(str(os.getpid()), file)
    while True:
        pass


def spinning_process():
    while not os.path.islink("job"):
        time.sleep(0.01)
    return psutil.Process(int(os.readlink("job")))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("kind", [processes.Forked, processes.Spawned])
def test_no_job_runs_past_its_deadline(kind):
    before, where = psutil.Process().children(recursive=True), place(kind, spinner)
    with pytest.raises(processes.Unavailable, match="in time"):
        where.run(Program.run, time.monotonic() + 0.3)
    assert psutil.Process().children(recursive=True) == before
    assert not os.path.islink("job") or not psutil.pid_exists(int(os.readlink("job")))


def script(text):
    here = Path(__file__)
    head = f"import runpy; globals().update(runpy.run_path({str(here)!r}, None, '__main__'))\n"
    return [sys.executable, "-W", "error", "-c", head + textwrap.dedent(text)]


@pytest.mark.parametrize("kind", ["Forked", "Spawned"])
def test_no_job_outlives_a_host_that_is_killed(kind):
    text = f'place(processes.{kind}, spinner).run(Program.run, float("inf"))'
    with subprocess.Popen(script(text)) as host:
        try:
            family = [spinning_process(), *psutil.Process(host.pid).children()]
        finally:
            host.kill()
    while not all(map(has_ended, family)):
        time.sleep(0.01)


def test_unusual_signal_settings_and_closed_streams():
    text = """
        report = open("report", "w")
        host = os.getpid()

        def reap(number, frame):
            if os.getpid() != host:
                os._exit(1)
            try:
                os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                pass

        def try_both(label):
            for processes.CAN_FORK in (False, True):
                print(label, outcome() == PROVEN, file=report, flush=True)

        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        forked = place()
        os.kill(forked._process, signal.SIGKILL)
        while psutil.pid_exists(forked._process):
            time.sleep(0.01)
        with pytest.raises(processes.Unavailable):
            forked.run(bool, float("inf"))
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try_both("ignored and blocked")
        assert signal.SIGTERM in signal.pthread_sigmask(signal.SIG_SETMASK, ())

        signal.signal(signal.SIGCHLD, reap)
        signal.set_wakeup_fd(os.pipe2(os.O_NONBLOCK)[1])
        sys.stdin = sys.stdout = None
        os.close(0), os.close(1)
        try_both("handled and closed")
        report.close()
    """
    done = subprocess.run(script(text), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [line.split()[-1] for line in Path("report").read_text().splitlines()] == ["True"] * 4
