"""A new interpreter's part: one job from standard input, and its answer to standard output."""

from __future__ import annotations

import os
import sys
import threading
import time

from bpfiles import neighbours
from verification.checker.audit.forking import silence
from verification.checker.audit.processes import LOOK_SECONDS, answer, unpack


def main(host: int) -> None:
    """Run the job, for as long as the process `host` is there to take its answer."""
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
