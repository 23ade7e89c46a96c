"""Ending a command that is far over its limit inside one call of compiled code.

No Python runs in a process during such a call, so another process keeps watch. It is this file,
run as a script. It is told each new limit, and ends the command with the status "no verdict".
"""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator

# How far over a limit a command may go. Any work that can be interrupted ends well before.
SPARE_PROCESSOR_SECONDS = 4.0
SPARE_SECONDS = 20.0
SPARE_MEGABYTES = 256
# The number of SIGQUIT, and the exit status too. Windows makes any such number the exit status.
_NO_VERDICT = 3


@contextlib.contextmanager
def last_resort() -> Iterator[None]:
    """Have another process keep watch over the limits that this thread sets inside."""
    from bpfiles.budget import observers

    owner = os.getpid(), threading.get_ident()
    watcher = subprocess.Popen(
        [sys.executable, "-P", __file__, str(os.getpid())],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is not meant for it.
    )

    def tell(seconds: float, megabytes: float) -> None:
        if watcher.stdin and (os.getpid(), threading.get_ident()) == owner:
            with contextlib.suppress(OSError):
                watcher.stdin.write(f"{seconds} {megabytes}\n".encode())

    with watcher, _quitting_without_python():
        observers.append(tell)
        try:
            yield
        finally:
            observers.remove(tell)
            watcher.kill()


@contextlib.contextmanager
def _quitting_without_python() -> Iterator[None]:
    """Let SIGQUIT print where the work is, and then end the process with its own number."""
    if sys.platform == "win32":
        yield
        return
    before, libc = signal.getsignal(signal.SIGQUIT), ctypes.CDLL(None)
    libc.signal(signal.SIGQUIT, libc._exit)
    faulthandler.register(signal.SIGQUIT, file=2, all_threads=False, chain=True)
    try:
        yield
    finally:
        faulthandler.unregister(signal.SIGQUIT)
        signal.signal(signal.SIGQUIT, before or signal.SIG_DFL)


def _keep_watch(number: int) -> None:
    import psutil

    command = psutil.Process(number)
    deadline = most_megabytes = math.inf

    def held() -> float:
        return float(command.memory_info().rss / 2**20)

    def used() -> float:
        return float(sum(command.cpu_times()[:2]))

    def listen() -> None:
        nonlocal deadline, most_megabytes
        with contextlib.suppress(psutil.Error):
            for line in sys.stdin:
                seconds, megabytes = map(float, line.split())
                deadline = time.monotonic() + seconds
                most_megabytes = max(megabytes, held()) + SPARE_MEGABYTES
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with contextlib.suppress(psutil.Error):
        limit, used_in_time = None, used()
        while limit is None:
            time.sleep(0.05)
            late = time.monotonic() - deadline
            if held() > most_megabytes:
                limit = "memory"
            elif late < 0:
                used_in_time = used()
            elif late > SPARE_SECONDS or used() - used_in_time > SPARE_PROCESSOR_SECONDS:
                limit = "time"
        message = f"no result: stopped at the {limit} limit, in a call that cannot be interrupted"
        with contextlib.suppress(OSError):
            print(f"\n{message}", file=sys.stderr, flush=True)
        children = command.children(recursive=True)
        os.kill(number, _NO_VERDICT)
        for child in children:
            if child.pid != os.getpid():
                with contextlib.suppress(psutil.Error):
                    child.kill()
    os._exit(0)


if __name__ == "__main__":
    with contextlib.suppress(Exception):  # The command may have ended already.
        _keep_watch(int(sys.argv[1]))
