"""The compiled verifier of player files, which is also evolution's fitness function."""

from verification.kernel.kernel import Assessment, Kernel
from verification.kernel.measures import (
    FAULT_COLUMNS,
    OUTBID,
    REGRET,
    STALLED,
    WHERE,
    WRONG,
    weigh_faults,
)
from verification.kernel.simulator import GAINED, LOST
from verification.kernel.tables import CONTEXT

__all__ = [
    "CONTEXT",
    "FAULT_COLUMNS",
    "GAINED",
    "LOST",
    "OUTBID",
    "REGRET",
    "STALLED",
    "WHERE",
    "WRONG",
    "Assessment",
    "Kernel",
    "weigh_faults",
]
