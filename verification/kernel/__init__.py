"""The compiled verifier of player files, which is also evolution's fitness function."""

from verification.kernel.kernel import Assessment, Kernel
from verification.kernel.layers import LayerWalk
from verification.kernel.measures import (
    FAULT_COLUMNS,
    OUTBID,
    REGRET,
    STALLED,
    WHERE,
    WRONG,
    weigh_faults,
)
from verification.kernel.pairs import likeliest_disagreements, play_out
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
    "LayerWalk",
    "Record",
    "likeliest_disagreements",
    "new_contestant",
    "new_record",
    "play_out",
    "simulate",
    "weigh_faults",
]
