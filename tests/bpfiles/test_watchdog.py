"""Work that never asks whether it may go on is held to its limits all the same."""

import logging
import math
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bp import Event, Program, sync
from bpfiles import LimitReached, budget, watchdog
from bpfiles.budget import Budget, ask_to_go_on, clock, seconds_left
from bpfiles.watchdog import held_bytes

needs_signals = pytest.mark.skipif(not hasattr(signal, "SIGURG"), reason="no such signal here")


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(watchdog, "GRACE_SECONDS", 0.05)


def spin():
    while True:
        pass


def nap():
    while True:
        time.sleep(0.01)


def catch_all():
    while True:
        try:
            spin()
        except BaseException:
            continue


def catch_once():
    try:
        spin()
    except BaseException:
        return


def turn_into_error():
    try:
        spin()
    except BaseException:
        raise ValueError("no finding") from None


def reason_for(stuck, seconds=0.05, megabytes=None):
    def door():
        stuck()
        yield sync(request=Event("open"))

    program = Program()
    program.add(door)
    with pytest.raises(LimitReached) as caught, Budget(seconds=seconds, megabytes=megabytes):
        program.run()
    return str(caught.value)


@pytest.mark.parametrize("stuck", [spin, nap, catch_all, catch_once, turn_into_error])
@pytest.mark.parametrize("in_main_thread", [True, False])
def test_a_b_thread_that_never_yields_is_named(stuck, in_main_thread):
    tracer = sys.gettrace()
    if in_main_thread:
        reason = reason_for(stuck)
    else:
        with ThreadPoolExecutor(1) as pool:
            reason = pool.submit(reason_for, stuck).result()
    assert reason.startswith("stopped at the limit of 0.05 seconds; ")
    assert "test_watchdog.py:" in reason
    assert "b-thread door has run for" in reason
    assert sys.gettrace() is tracer
    assert "bpevo watchdog" not in [thread.name for thread in threading.enumerate()]


@needs_signals
def test_one_endless_wait_is_ended():
    assert "b-thread door" in reason_for(threading.Event().wait)
    assert signal.getsignal(signal.SIGURG) == signal.SIG_DFL


@needs_signals
def test_the_hosts_handler_is_neither_called_nor_replaced():
    calls = []
    before = signal.signal(signal.SIGURG, handler := lambda *_: calls.append(1))
    try:
        assert "b-thread door" in reason_for(spin)
        assert signal.getsignal(signal.SIGURG) is handler
    finally:
        signal.signal(signal.SIGURG, before)
    assert not calls


def test_a_step_that_allocates_for_ever_meets_the_memory_limit():
    def hoard():
        kept = []
        while len(kept) < 2000:
            kept.append(b"x" * 2**20)
            time.sleep(0.001)

    assert "memory limit" in reason_for(hoard, None, held_bytes() / 2**20 + 20)


def test_without_a_time_limit_an_endless_step_is_announced_and_given_up(monkeypatch, caplog):
    monkeypatch.setattr(budget, "STEP_SECONDS", math.inf)
    monkeypatch.setattr(watchdog, "NOTICE_SECONDS", 0.01)
    monkeypatch.setattr(logging.getLogger("bpevo"), "handlers", [caplog.handler])

    def until_announced():
        while not caplog.messages:
            time.sleep(0.01)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reason_for(until_announced, None)
    assert "b-thread door has run for" in caplog.messages[0]
    monkeypatch.setattr(budget, "STEP_SECONDS", 0.05)
    assert "without a yield; if a step needs so long" in reason_for(spin, None)


def test_an_inner_block_cannot_outlast_an_outer_one():
    with Budget(seconds=0):
        assert reason_for(spin, 1000).startswith("stopped at the limit of 0 seconds")
        assert seconds_left() == 0
    assert seconds_left() == math.inf
    ask_to_go_on()


def test_time_stands_still_for_compiling():
    clock.pause()
    try:
        with Budget(seconds=0.001):
            time.sleep(0.02)
            ask_to_go_on()
            stood_at = clock()
    finally:
        clock.resume()
    time.sleep(0.02)
    assert clock() > stood_at


def test_tracing_still_works_after_another_thread_was_interrupted():
    code = """
import sys, threading
from bpfiles.budget import Budget, LimitReached

def spin():
    try:
        with Budget(seconds=0):
            while True:
                pass
    except LimitReached:
        print("stopped")

thread = threading.Thread(target=spin)
thread.start()
thread.join()
sys.settrace(lambda *_: None)
(lambda: print("traced"))()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["stopped", "traced"]


def test_a_finalizer_that_runs_during_a_look_does_not_crash_the_process():
    code = """
import gc, threading, time
from bpfiles import watchdog
from bpfiles.budget import Budget

class Litter:
    def __init__(self):
        self.cycle = self
    def __del__(self):
        if threading.current_thread() is not threading.main_thread():
            time.sleep(0.0001)

def narrow(depth):
    return narrow(depth - 1) if depth else (Litter(), time.sleep(0))

def wide(depth, a=1, b=2, c=3):
    return wide(depth - 1, 5, 6) if depth else (Litter(), time.sleep(0))

watchdog._SECONDS_BETWEEN_LOOKS = 0.0001
gc.set_threshold(20)
with Budget(seconds=60):
    for _ in range(2000):
        narrow(40), wide(30)
print(gc.isenabled())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("True\n", "")
