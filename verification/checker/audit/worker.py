"""A new interpreter's part: one job from standard input, and its answer to standard output."""

from __future__ import annotations

import os
import sys

from verification.checker.audit.processes import answer, silence
from verification.checker.audit.transport import unpack


def main() -> None:
    """Run the job."""
    request = sys.stdin.buffer.read()
    with os.fdopen(os.dup(1), "wb") as output:
        silence()
        program, job = unpack(request)
        output.write(answer(lambda: job(unpack(program)), {}))
