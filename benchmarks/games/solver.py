"""Solving 5 by 4 Connect Four with an empty cache, and then from the cache."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

with tempfile.TemporaryDirectory() as cache:
    for label in ("solved", "from the cache"):
        began = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("bpevo"), "solve", "connect-four:columns=5,rows=4"],
            env={**os.environ, "BPEVO_CACHE": cache},
            check=True,
        )
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"{label}: {time.perf_counter() - began:.1f} s; peak memory so far {peak:.0f} MB")
