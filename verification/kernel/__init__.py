"""The kernel: the compiled engine for player files on boards.

`kernel`, `walk` and `tables` walk a player that lists cells through a solved board. `layers` and
`bids` walk any player file without a solution, and `pairs` walks two. `faults` and `simulator`
serve the search for players that list cells.
"""

from verification.kernel.faults import (
    FAULT_COLUMNS,
    OUTBID,
    REGRET,
    STALLED,
    WHERE,
    WRONG,
    weigh_faults,
)
from verification.kernel.kernel import Assessment, Kernel
from verification.kernel.simulator import (
    FAULTS,
    GAINED,
    LOST,
    Contestant,
    Record,
    new_contestant,
    new_record,
    simulate,
)
from verification.kernel.tables import CONTEXT

__all__ = [
    "CONTEXT",
    "FAULTS",
    "FAULT_COLUMNS",
    "GAINED",
    "LOST",
    "OUTBID",
    "REGRET",
    "STALLED",
    "WHERE",
    "WRONG",
    "Assessment",
    "Contestant",
    "Kernel",
    "Record",
    "new_contestant",
    "new_record",
    "simulate",
    "weigh_faults",
]
