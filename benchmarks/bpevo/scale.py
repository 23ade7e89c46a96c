"""The config `cells`: two workers against one, and memory over a run ten times as long."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(*arguments: str) -> tuple[float, float]:
    """Return the command's seconds, and its peak memory in MB."""
    command = [Path(sys.executable).with_name("bpevo"), "evolve", "cells", *arguments]
    with tempfile.TemporaryDirectory() as scratch:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return time.perf_counter() - began, usage.ru_maxrss / 1024


measure()
one, two = (measure("--seeds", "1-20", "--workers", workers)[0] for workers in "12")
print(
    f"20 seeds: {one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f} times as fast",
    flush=True,
)
short, long = (measure("--set", "stop.target=none", "--generations", n)[1] for n in ("200", "2000"))
print(f"peak memory: {short:.0f} MB over 200 generations, {long:.0f} MB over 2,000")
