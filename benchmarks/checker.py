"""The checker beside BPpy's, and on a million states."""

import resource
import time
from functools import partial

import programs_bp
import programs_bppy
from bppy.analysis.dfs_bprogram_verifier import DFSBProgramVerifier

from verification import check

for name, arguments in [("tic_tac_toe", ()), ("philosophers", (5,))]:
    began = time.perf_counter()
    result = check(getattr(programs_bp, name)(*arguments))
    ours, began = time.perf_counter() - began, time.perf_counter()
    DFSBProgramVerifier(partial(getattr(programs_bppy, name), *arguments)).verify()
    theirs = time.perf_counter() - began
    print(
        f"{name}{arguments or ''}: {result} in {ours:.3f} s; "
        f"BPpy {theirs:.1f} s; ratio {theirs / ours:,.0f}"
    )

began = time.perf_counter()
result = check(programs_bp.philosophers(13))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"13 philosophers: {result} in {time.perf_counter() - began:.0f} s and {peak:.0f} MB")
